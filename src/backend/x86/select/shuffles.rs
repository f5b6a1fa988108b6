//! Does two shuffles in a row with one of AVX-512's, which takes any lanes of two registers.

use iced_x86::Code::EVEX_Vpermi2d_zmm_k1z_zmm_zmmm512b32;
use smallvec::SmallVec;

use super::{Selector, put};
use crate::backend::narrow::{Half, Inst, LaneValues, QUAD, Reg};
use crate::backend::x86::machine::Role;
use crate::backend::x86::opcodes::MOVE;

/// For each lane, the node and the lane that it comes from.
type Sources = SmallVec<[(Reg, usize); 16]>;

impl Selector<'_> {
    /// Where a node's lanes come from, if it is a shuffle with a constant pattern.
    fn sources(&self, reg: Reg) -> Option<Sources> {
        let (node, width) = (&self.program.nodes[reg], self.program.lanes());
        let in_quads = |source: &dyn Fn(usize) -> (usize, usize)| {
            let lanes = (0..width).map(|lane| (lane / QUAD * QUAD, source(lane % QUAD)));
            Some(lanes.map(|(quad, (arg, lane))| (node.args[arg], quad + lane)).collect())
        };
        match node.inst {
            Inst::Zip(half) => in_quads(&|lane| (lane % 2, lane / 2 + if half == Half::High { 2 } else { 0 })),
            Inst::Pick(pattern) => in_quads(&|lane| (lane / 2, pattern[lane].into())),
            Inst::Permute => {
                let indices = self.program.constant_lanes(node.args[1])?;
                Some(indices.iter().map(|&index| (node.args[0], index as usize % width)).collect())
            }
            _ => None,
        }
    }

    /// Does a node's work and its operands', if they are all shuffles of at most two registers.
    pub fn double_shuffle(&mut self, reg: Reg) -> bool {
        let Some(outer) = self.sources(reg).filter(|_| self.avx512) else { return false };
        // A zip's operands also serve the zip of the other half, which absorbs them in the same way.
        let users = if matches!(self.program.nodes[reg].inst, Inst::Zip(_)) { 2 } else { 1 };
        let absorbed = |reg: Reg| self.sources(reg).filter(|_| self.is_local(reg) && self.program.uses[reg] <= users);
        let [first, last] = [outer[0].0, outer[QUAD - 1].0];
        let (Some(of_first), Some(of_last)) = (absorbed(first), absorbed(last)) else { return false };
        let sources: Sources =
            outer.iter().map(|&(inner, lane)| if inner == first { of_first[lane] } else { of_last[lane] }).collect();

        let a = sources[0].0;
        let b = sources.iter().map(|source| source.0).find(|&other| other != a).unwrap_or(a);
        let index = |&(from, lane): &(Reg, usize)| {
            Some(([a, b].iter().position(|&reg| reg == from)? * outer.len() + lane) as u32)
        };
        let Some(indices) = sources.iter().map(index).collect::<Option<LaneValues>>() else { return false };
        let result = self.var(reg, Role::WriteEarly);
        put!(self, MOVE, result, self.constant(&indices));
        put!(self, EVEX_Vpermi2d_zmm_k1z_zmm_zmmm512b32, result, self.read(a), self.read_anywhere(b));
        true
    }
}
