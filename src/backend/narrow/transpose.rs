//! Moves between the two ways to hold several words for each lane.
//!
//! As *columns*, each register has one word of every lane, which is how lanes compute. As *rows*, a lane's words are
//! side by side, which is how memory holds them. Rows keep each lane in its own quad, so that only cheap shuffles lie
//! between the two: of `n` rows, the first has the words of the first `4 / n` lanes of each quad, and so on.

use smallvec::smallvec;

use super::builder::{Builder, WORDS};
use super::{Half, Inst, QUAD, QUAD_SIZE, Reg, Regs, WORD_SIZE};
use crate::ir::{Lanes, Op};

const EVEN: [u8; QUAD] = [0, 2, 0, 2];
const ODD: [u8; QUAD] = [1, 3, 1, 3];

/// An index that makes [`Inst::PermuteBytes`] give zero.
const NO_BYTE: u8 = 0x80;

impl Builder {
    pub fn pick(&mut self, pattern: [u8; QUAD], pair: [Reg; 2]) -> Reg {
        self.add(Inst::Pick(pattern), WORDS, &pair)
    }

    /// Two columns as two rows.
    pub fn zip(&mut self, columns: [Reg; 2]) -> [Reg; 2] {
        let [even, odd] = columns.map(|column| &self.program.nodes[column]);
        if (even.inst, odd.inst) == (Inst::Pick(EVEN), Inst::Pick(ODD)) && even.args == odd.args {
            return [even.args[0], even.args[1]];
        }
        [Half::Low, Half::High].map(|half| self.add(Inst::Zip(half), WORDS, &columns))
    }

    /// Two rows as two columns.
    pub fn unzip(&mut self, rows: [Reg; 2]) -> [Reg; 2] {
        [EVEN, ODD].map(|pattern| self.pick(pattern, rows))
    }

    /// Four rows as four columns, or the reverse.
    fn transpose(&mut self, [a, b, c, d]: [Reg; QUAD]) -> Regs {
        let (first, second) = (self.zip([a, b]), self.zip([c, d]));
        let quarters = [(0, [0, 1, 0, 1]), (0, [2, 3, 2, 3]), (1, [0, 1, 0, 1]), (1, [2, 3, 2, 3])];
        quarters.map(|(half, pattern)| self.pick(pattern, [first[half], second[half]])).into()
    }

    /// Three columns make four rows.
    pub fn rows(&mut self, columns: &[Reg]) -> Regs {
        match *columns {
            [a] => smallvec![a],
            [a, b] => Regs::from_slice(&self.zip([a, b])),
            _ => self.transpose([columns[0], columns[1], columns[2], columns[columns.len() - 1]]),
        }
    }

    pub fn columns(&mut self, rows: &[Reg]) -> Regs {
        match *rows {
            [a] => smallvec![a],
            [a, b] => Regs::from_slice(&self.unzip([a, b])),
            _ => self.transpose([rows[0], rows[1], rows[2], rows[3]]),
        }
    }

    /// Gives each lane the value of the lane that `source` names.
    pub fn permute(&mut self, vector: Reg, source: impl Fn(usize) -> usize) -> Reg {
        if (0..self.width()).all(|lane| source(lane) == lane) {
            return vector;
        }
        let pattern: [usize; QUAD] = std::array::from_fn(&source);
        if pattern.iter().all(|&lane| lane < QUAD)
            && (0..self.width()).all(|lane| source(lane) == lane / QUAD * QUAD + pattern[lane % QUAD])
        {
            return self.pick(pattern.map(|lane| lane as u8), [vector; 2]);
        }
        let indices = self.lanes(WORDS, |lane| source(lane) as u32);
        self.add(Inst::Permute, WORDS, &[vector, indices])
    }

    /// Register `index` of a shuffle within subgroups.
    pub fn shuffle(&mut self, vector: &[Reg], indices: Reg, index: usize) -> Reg {
        const SUBGROUP: usize = Lanes::SUBGROUP.count();
        let width = self.width();
        if width < SUBGROUP {
            let [low, high] =
                [index & !1, index | 1].map(|quad| self.add(Inst::Permute, WORDS, &[vector[quad], indices]));
            let is_low = self.once_in_block(indices, |this| {
                let quad = this.int_with(Op::And, indices, QUAD as u32);
                this.int_with(Op::Eq, quad, 0)
            });
            return self.int(Op::Select, &[is_low, low, high]);
        }
        let first_lane = |lane: usize| lane / SUBGROUP * SUBGROUP;
        if let Some(lanes) = self.program.constant_lanes(indices) {
            return self.permute(vector[index], |lane| first_lane(lane) + lanes[lane] as usize % SUBGROUP);
        }
        let indices = self.once_in_block(indices, |this| {
            if width == SUBGROUP {
                return indices;
            }
            let within = this.int_with(Op::And, indices, SUBGROUP as u32 - 1);
            let firsts = this.lanes(WORDS, |lane| first_lane(lane) as u32);
            this.int(Op::Or, &[within, firsts])
        });
        self.add(Inst::Permute, WORDS, &[vector[index], indices])
    }

    /// Gives each byte of each quad the value of the one that `source` names, or else zero.
    pub fn permute_bytes(&mut self, vector: Reg, source: impl Fn(usize) -> Option<usize>) -> Reg {
        let index = |byte: usize| source(byte % QUAD_SIZE).map_or(NO_BYTE, |index| index as u8);
        let indices =
            self.lanes(WORDS, |lane| u32::from_le_bytes(std::array::from_fn(|i| index(lane * WORD_SIZE + i))));
        self.add(Inst::PermuteBytes, WORDS, &[vector, indices])
    }
}

/// Deals `total` things into `hands` in turn, `together` at a time, and puts the hands end to end: gives where thing
/// `index` lands. Consecutive registers of memory are rows whose lanes have been dealt so among the quads.
pub fn deal(index: usize, together: usize, hands: usize, total: usize) -> usize {
    let turn = index / together;
    turn % hands * (total / hands) + turn / hands * together + index % together
}
