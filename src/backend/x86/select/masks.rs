//! Comparisons and tests of masks, and the nodes whose results are in AVX-512's mask registers.

use iced_x86::Code::*;

use super::{Selector, put};
use crate::backend::narrow::{Inst, Reg};
use crate::backend::x86::machine::{Condition, Modifier, Var};
use crate::backend::x86::opcodes::{COMPARE_F32, COMPARE_F64, COMPARE_SIGNED, COMPARE_UNSIGNED, MOVE};
use crate::backend::x86::registers::Size;
use crate::ir::{Op, Type};

/// The bit of a comparison's immediate that negates it.
const NEGATE: u8 = 4;

/// The immediate that selects a comparison, and the one that does for swapped operands.
pub fn predicates(op: Op) -> Option<[u8; 2]> {
    Some(match op {
        Op::Eq | Op::FEq => [0, 0],
        Op::Ne | Op::FNe => [4, 4],
        Op::ULt | Op::SLt => [1, 6],
        Op::ULe | Op::SLe => [2, 5],
        Op::FLt => [1, 14],
        Op::FLe => [2, 13],
        _ => return None,
    })
}

/// A bit for each lane of a constant mask.
pub fn bits_of(lanes: &[u32]) -> u32 {
    lanes.iter().rev().fold(0, |bits, lane| bits << 1 | lane & 1)
}

impl Selector<'_> {
    pub fn mask(&mut self, reg: Reg) {
        let node = &self.program.nodes[reg];
        if let Some(lanes) = self.program.constant_lanes(reg) {
            return put!(self, VEX_Kmovw_kr_km16, self.write(reg), self.constant(&[bits_of(&lanes)]));
        }
        let (code, a, b) = match (node.inst, &node.args[..]) {
            (Inst::Splat, &[flag]) => {
                let bits = self.spread_flag(flag);
                return put!(self, VEX_Kmovw_kr_r32, self.write(reg), bits);
            }
            (Inst::Op(Op::Not, _), &[a]) if self.is_own_comparison(a) => return self.fused(reg, a, NEGATE, None),
            (Inst::Op(Op::Not, _), &[a]) => return put!(self, VEX_Knotw_kr_kr, self.write(reg), self.read(a)),
            (Inst::Op(Op::And, _), &[a, b] | &[b, a]) if self.is_own_comparison(b) => {
                return self.fused(reg, b, 0, Some(a));
            }
            (Inst::Op(Op::AndNot, _), &[a, b]) if self.is_own_comparison(b) => {
                return self.fused(reg, b, NEGATE, Some(a));
            }
            (Inst::Op(Op::And, _), &[a, b]) => (VEX_Kandw_kr_kr_kr, a, b),
            (Inst::Op(Op::AndNot, _), &[a, b]) => (VEX_Kandnw_kr_kr_kr, b, a),
            (Inst::Op(Op::Or, _), &[a, b]) => (VEX_Korw_kr_kr_kr, a, b),
            (Inst::Op(Op::Xor, _), &[a, b]) => (VEX_Kxorw_kr_kr_kr, a, b),
            _ => return self.fused(reg, reg, 0, None),
        };
        put!(self, code, self.write(reg), self.read(a), self.read(b));
    }

    /// A scalar flag as a word of all ones or all zeros.
    pub fn spread_flag(&mut self, flag: Reg) -> Var {
        let bits = self.temporary(Size::Bits32);
        put!(self, Mov_r32_rm32, bits, self.read_anywhere(flag));
        put!(self, Neg_rm32, bits);
        bits
    }

    fn is_own_comparison(&self, reg: Reg) -> bool {
        self.can_absorb(reg) && matches!(self.program.nodes[reg].inst, Inst::Op(op, _) if predicates(op).is_some())
    }

    /// Gives a comparison, perhaps negated, and perhaps only within a mask.
    fn fused(&mut self, reg: Reg, comparison: Reg, negation: u8, within: Option<Reg>) {
        let modifier = within.map_or(Modifier::None, |mask| Modifier::Merge(self.read(mask)));
        let result = self.write(reg);
        self.compare_vectors(result, comparison, negation, modifier);
    }

    /// Does a comparison node's work with an instruction that takes a predicate.
    pub fn compare_vectors(&mut self, result: Var, comparison: Reg, negation: u8, modifier: Modifier) {
        let node = &self.program.nodes[comparison];
        let (Inst::Op(op, ty), &[a, b]) = (node.inst, &node.args[..]) else { unreachable!("this is a comparison") };
        let opcode = match (op, ty) {
            (_, Type::F32) => COMPARE_F32,
            (_, Type::F64) => COMPARE_F64,
            (Op::ULt | Op::ULe, _) => COMPARE_UNSIGNED,
            _ => COMPARE_SIGNED,
        };
        let [straight, swapped] = predicates(op).expect("this is a comparison");
        let (a, b, predicate) = if self.suits_memory_better(a, b, opcode) { (b, a, swapped) } else { (a, b, straight) };
        put!(self, opcode, result, self.read(a), self.source(b, opcode), predicate ^ negation; modifier);
    }

    /// Sets the flags for [`Inst::Any`] or [`Inst::All`], and gives the condition that then means true.
    pub fn test_mask(&mut self, test: Inst, mask: Reg) -> Condition {
        let absorbed = self.absorb(if self.avx512 { Op::Or } else { Op::And }, mask);
        if !self.avx512 && test == Inst::All {
            put!(self, VEX_Vtestps_ymm_ymmm256, self.read(mask), self.splat_constant(u32::MAX, MOVE));
        } else {
            let [a, b] = absorbed.map_or([mask; 2], |args| [args[0], args[1]]).map(|mask| self.read(mask));
            put!(self, if self.avx512 { VEX_Kortestw_kr_kr } else { VEX_Vtestps_ymm_ymmm256 }, a, b);
        }
        if test == Inst::All { Condition::Below } else { Condition::NotEqual }
    }
}
