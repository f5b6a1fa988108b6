//! Loads of a register's worth of lanes.

use smallvec::{SmallVec, smallvec};

use super::builder::{Builder, WORDS};
use super::transpose::deal;
use super::{Class, Inst, Load, MAX_JOINT_GATHERS, Piece, QUAD, QUAD_SIZE, Reg, Regs, WORD_SIZE};
use crate::ir::wide::{Pattern, Transfer};
use crate::ir::{Element, Op};

/// An address: a scalar base, plus a scalar offset or a vector of them, plus a constant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Place {
    pub base: Reg,
    pub offset: Reg,
    pub displacement: i32,
}

impl Place {
    /// The address so many bytes on. Only an access that never runs can lie 2 GiB from its base, so the sum may wrap.
    pub fn plus(self, bytes: usize) -> Self {
        Self { displacement: self.displacement.wrapping_add(bytes as i32), ..self }
    }
}

/// The places of the runs that share a register.
pub type Places = SmallVec<[Place; 4]>;

/// How many bytes each lane moves.
pub fn lane_size(transfer: Transfer) -> usize {
    transfer.element.size() as usize * usize::from(transfer.count)
}

/// The bytes from one lane of a run to the next.
pub fn stride(transfer: Transfer) -> usize {
    match transfer.pattern {
        Pattern::Adjacent(_) => lane_size(transfer),
        Pattern::Strided { stride, .. } => stride.into(),
        Pattern::Scalar | Pattern::Broadcast(_) | Pattern::Scattered => 0,
    }
}

/// Cuts runs that are `run_size` bytes long into registers: gives the pieces of each register, with their places.
pub fn pieces(places: &[Place], run_size: usize, register_size: usize) -> Vec<SmallVec<[(Piece, Place); 4]>> {
    let size = run_size.min(register_size);
    let piece = |byte: usize| {
        (Piece { start: (byte % register_size) as u8, size: size as u8 }, places[byte / run_size].plus(byte % run_size))
    };
    let registers = (0..places.len() * run_size).step_by(register_size);
    registers.map(|first| (first..first + register_size).step_by(size).map(piece).collect()).collect()
}

impl Builder {
    /// The elements of the lanes of one register. A gather is made from each of the places, and their elements follow
    /// one another.
    pub fn load(&mut self, transfer: Transfer, places: &[Place]) -> Regs {
        let size = lane_size(transfer);
        let (words, loaded_size) = match transfer.pattern {
            Pattern::Scalar => {
                let form = Load::Scalar(transfer.element);
                let inst = Inst::Load { form, displacement: places[0].displacement, stable: transfer.stable };
                return smallvec![self.add(
                    inst,
                    Class::Scalar(transfer.element.ty()),
                    &[places[0].base, places[0].offset]
                )];
            }
            Pattern::Broadcast(_) => {
                (self.load_broadcast(places, size.div_ceil(WORD_SIZE), transfer.stable), QUAD_SIZE)
            }
            Pattern::Adjacent(_) | Pattern::Strided { .. } => match stride(transfer) {
                stride @ (1 | 2) => (smallvec![self.load_widened(places, stride)], stride),
                stride @ (4 | 8 | 16) => (self.load_adjacent(places, stride / WORD_SIZE), stride),
                stride => (self.load_strided(places, stride), QUAD_SIZE),
            },
            Pattern::Scattered => return self.gather(transfer, places),
        };
        self.elements(transfer, &words, loaded_size)
    }

    /// Takes the elements out of `words`, which are zeros past `loaded_size` bytes.
    fn elements(&mut self, transfer: Transfer, words: &[Reg], loaded_size: usize) -> Regs {
        let element_size = transfer.element.size() as usize;
        let element = |byte: usize| {
            let end = byte + element_size;
            let value = self.int_with(Op::UShr, words[byte / WORD_SIZE], (byte % WORD_SIZE * 8) as u32);
            let alone = end.is_multiple_of(WORD_SIZE) || end == loaded_size;
            if alone { value } else { self.int_with(Op::And, value, (1 << (8 * element_size)) - 1) }
        };
        (0..lane_size(transfer)).step_by(element_size).map(element).collect()
    }

    pub fn load_node(&mut self, form: Load, place: Place, stable: bool, earlier: Option<Reg>) -> Reg {
        let args: Regs = [place.base, place.offset].into_iter().chain(earlier).collect();
        self.add(Inst::Load { form, displacement: place.displacement, stable }, WORDS, &args)
    }

    fn load_pieces(&mut self, pieces: impl IntoIterator<Item = (Piece, Place)>) -> Reg {
        let load = |earlier, (piece, place)| Some(self.load_node(Load::Piece(piece), place, false, earlier));
        pieces.into_iter().fold(None, load).expect("a register has pieces")
    }

    /// Fills each quad of the first so many runs from its run's place, moving on by `step` bytes for each of the run.
    fn load_quads(&mut self, places: &[Place], runs: usize, step: usize) -> Reg {
        let run = self.width() / QUAD / places.len();
        self.load_pieces((0..runs * run).map(|quad| {
            let piece = Piece { start: (quad * QUAD_SIZE) as u8, size: QUAD_SIZE as u8 };
            (piece, places[quad / run].plus(quad % run * step))
        }))
    }

    fn load_broadcast(&mut self, places: &[Place], words: usize, stable: bool) -> Regs {
        if places.len() * words > QUAD {
            let quads = self.load_quads(places, places.len(), 0);
            return (0..words as u8).map(|word| self.pick([word; QUAD], [quads; 2])).collect();
        }
        let column = |word: usize| {
            let splat = |place: &Place| self.load_node(Load::Splat, place.plus(word * WORD_SIZE), stable, None);
            let splats: Regs = places.iter().map(splat).collect();
            self.blend_runs(&splats)
        };
        (0..words).map(column).collect()
    }

    pub fn load_widened(&mut self, places: &[Place], size: usize) -> Reg {
        if let &[place] = places {
            return self.load_node(
                Load::Widened(if size == 1 { Element::U8 } else { Element::U16 }),
                place,
                false,
                None,
            );
        }
        let quads = self.load_quads(places, places.len(), QUAD * size);
        self.permute_bytes(quads, |byte| {
            (byte % WORD_SIZE < size).then_some(byte / WORD_SIZE * size + byte % WORD_SIZE)
        })
    }

    fn load_adjacent(&mut self, places: &[Place], words: usize) -> Regs {
        let (width, register_size) = (self.width(), self.width() * WORD_SIZE);
        if words > 1 && width == 2 * QUAD {
            // With two quads, loading each into its place is cheaper than permuting afterwards.
            let rows = self.load_rows(places, places.len(), words * WORD_SIZE, words);
            return self.columns(&rows);
        }
        let registers = pieces(places, register_size * words / places.len(), register_size);
        let rows: Regs = registers.into_iter().map(|pieces| self.load_pieces(pieces)).collect();
        let columns = self.columns(&rows);
        columns
            .iter()
            .map(|&column| self.permute(column, |lane| deal(lane, QUAD / words, width / QUAD, width)))
            .collect()
    }

    /// Loads `count` rows a quad at a time, for the first so many runs of lanes that are `stride` bytes apart.
    fn load_rows(&mut self, places: &[Place], runs: usize, stride: usize, count: usize) -> Regs {
        let row = |row: usize| {
            let places: Places = places.iter().map(|place| place.plus(row * QUAD / count * stride)).collect();
            self.load_quads(&places, runs, QUAD * stride)
        };
        (0..count).map(row).collect()
    }

    /// Loads a quad's worth for each lane, but only once for runs that come round again.
    fn load_strided(&mut self, places: &[Place], stride: usize) -> Regs {
        let repeats = |&period: &usize| places.chunks(period).all(|runs| runs == &places[..period]);
        let period = (1..places.len()).find(repeats).unwrap_or(places.len());
        let rows = self.load_rows(places, period, stride, QUAD);
        let loaded = self.width() / places.len() * period;
        self.columns(&rows).iter().map(|&column| self.permute(column, |lane| lane % loaded)).collect()
    }

    fn gather(&mut self, transfer: Transfer, places: &[Place]) -> Regs {
        let words = lane_size(transfer).div_ceil(WORD_SIZE).next_power_of_two() as u8;
        let mut rows: SmallVec<[Regs; MAX_JOINT_GATHERS]> = smallvec![Regs::new(); places.len()];
        for row in 0..words {
            for (rows, &place) in rows.iter_mut().zip(places) {
                rows.push(self.load_node(Load::Gather { words, row }, place, false, None));
            }
        }
        let elements = |rows: &Regs| {
            let columns = self.columns(rows);
            self.elements(transfer, &columns, QUAD_SIZE)
        };
        rows.iter().flat_map(elements).collect()
    }
}
