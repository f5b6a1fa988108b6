//! Nodes whose results are in vector registers.

use iced_x86::Code::*;

use super::masks::{bits_of, predicates};
use super::{Selector, put};
use crate::backend::narrow::{Half, Inst, Load, QUAD, Reg};
use crate::backend::x86::machine::{Modifier, Size, Var};
use crate::backend::x86::opcodes::{self, *};
use crate::ir::{Constant, Element, Op, Type};

const SIGN: u32 = 1 << 31;
/// The immediate of a conversion to f16 that rounds to nearest even.
const TO_NEAREST: u8 = 0;

/// The immediate of a shuffle within quads.
fn pattern(lanes: [u8; QUAD]) -> u8 {
    lanes.iter().rev().fold(0, |bits, lane| bits << 2 | lane)
}

/// Where an instruction puts the result of a node, which may be a select that has absorbed it.
#[derive(Clone, Copy)]
enum Target {
    Plain(Reg),
    Zeroing { result: Reg, mask: Reg },
    Merging { result: Reg, mask: Reg, old: Reg },
}

impl Selector<'_> {
    pub fn vector(&mut self, reg: Reg) {
        let node = &self.program.nodes[reg];
        match (node.inst, &node.args[..]) {
            (Inst::Constant(0), _) => {
                let result = self.write(reg);
                put!(self, XOR, result, result, result);
            }
            (Inst::Constant(bits), _) => put!(self, BROADCAST, self.write(reg), self.constant(&[bits as u32])),
            (Inst::Lanes(_), _) => self.unary(reg, MOVE, reg),
            (Inst::Splat, &[scalar]) => self.splat(reg, scalar),
            (Inst::Zip(half), &[a, b]) => self.two(reg, if half == Half::Low { ZIP_LOW } else { ZIP_HIGH }, a, b),
            (Inst::Pick(lanes), &[a, b]) if a == b => {
                put!(self, SWIZZLE, self.write(reg), self.source(a, SWIZZLE), pattern(lanes));
            }
            (Inst::Pick(lanes), &[a, b]) => {
                put!(self, PICK, self.write(reg), self.read(a), self.source(b, PICK), pattern(lanes));
            }
            (Inst::Permute, &[a, indices]) => self.two(reg, PERMUTE, indices, a),
            (Inst::PermuteBytes, &[a, indices]) => self.two(reg, PERMUTE_BYTES, a, indices),
            (Inst::Op(op, ty), args) => self.vector_op(reg, op, ty, args),
            (inst, _) => unreachable!("{inst:?} gives no vector"),
        }
    }

    fn unary(&mut self, reg: Reg, opcode: Opcode, a: Reg) {
        put!(self, opcode, self.write(reg), self.source(a, opcode));
    }

    fn two(&mut self, reg: Reg, opcode: Opcode, a: Reg, b: Reg) {
        put!(self, opcode, self.write(reg), self.read(a), self.source(b, opcode));
    }

    fn with_constant(&mut self, result: Var, opcode: Opcode, a: Reg, word: u32) {
        put!(self, opcode, result, self.read(a), self.splat_constant(word, opcode));
    }

    fn splat(&mut self, reg: Reg, scalar: Reg) {
        let is_flag = self.program.nodes[scalar].class.ty() == Type::Bool;
        let word = if is_flag { self.spread_flag(scalar) } else { self.read(scalar) };
        let result = self.write(reg);
        if self.avx512 {
            put!(self, EVEX_Vpbroadcastd_zmm_k1z_r32, result, word);
        } else {
            put!(self, LOAD_WORD, result.sized(Size::Xmm), word);
            put!(self, VEX_Vpbroadcastd_ymm_xmmm32, result, result.sized(Size::Xmm));
        }
    }

    fn vector_op(&mut self, reg: Reg, op: Op, ty: Type, args: &[Reg]) {
        if self.ternary_logic(reg) || self.maskable(Target::Plain(reg), reg) {
            return;
        }
        let (a, b) = (args[0], args[args.len() - 1]);
        match op {
            Op::Select => self.select(reg, a, args[1], b),
            Op::Not | Op::FNeg | Op::FAbs => {
                let (opcode, word) =
                    if op == Op::FAbs { (AND, !SIGN) } else { (XOR, if op == Op::Not { !0 } else { SIGN }) };
                let result = self.write(reg);
                self.with_constant(result, opcode, a, word);
            }
            Op::Shl | Op::UShr | Op::SShr | Op::UShr16 => self.shift(reg, op, a, b),
            Op::UMulHigh => self.high_products(reg, UNSIGNED_PRODUCTS, a, b),
            Op::SMulHigh => self.high_products(reg, SIGNED_PRODUCTS, a, b),
            Op::Dot8 => put!(self, DOT8, self.overwrite(reg, b), self.read(a), self.source(args[1], DOT8)),
            Op::Eq => self.two(reg, EQUAL, a, b),
            Op::SLt => self.two(reg, GREATER, b, a),
            Op::RoundEven | Op::Floor | Op::Ceil | Op::Trunc => {
                const QUIET: u8 = 8;
                let mode = [Op::RoundEven, Op::Floor, Op::Ceil].iter().take_while(|&&other| other != op).count() as u8;
                let opcode = if ty == Type::F64 { ROUND_F64 } else { ROUND_F32 };
                put!(self, opcode, self.write(reg), self.source(a, opcode), mode | QUIET);
            }
            Op::FToU => {
                let result = self.write(reg);
                self.with_constant(result, MAXIMUM, a, 0);
                put!(self, EVEX_Vcvttps2udq_zmm_k1z_zmmm512b32_sae, result, result);
            }
            Op::Promote => put!(self, PROMOTE, self.write(reg), self.read_anywhere(a).sized(self.half())),
            Op::Demote => put!(self, DEMOTE, self.write(reg).sized(self.half()), self.source(a, DEMOTE)),
            Op::HalfToFloat => self.half_to_float(reg, a),
            Op::FloatToHalf | Op::RoundToHalf => {
                let result = self.write(reg);
                let halves = result.sized(self.half());
                put!(self, TO_HALVES, halves, self.read(a), TO_NEAREST);
                put!(self, if op == Op::FloatToHalf { WIDEN_HALVES } else { FROM_HALVES }, result, halves);
            }
            _ if predicates(op).is_none() => unreachable!("legalising leaves no {op:?}"),
            _ if self.avx512 => {
                let mask = self.temporary(Size::Mask);
                self.compare_vectors(mask, reg, 0, Modifier::None);
                put!(self, EVEX_Vpmovm2q_zmm_kr, self.write(reg), mask);
            }
            _ => {
                let result = self.write(reg);
                self.compare_vectors(result, reg, 0, Modifier::None);
            }
        }
    }

    /// The register that an instruction writes, which holds `overwritten` at first if it needs to.
    fn aim(&mut self, target: Target, overwritten: Option<Reg>) -> (Var, Modifier) {
        let (result, overwritten, modifier) = match target {
            Target::Plain(result) => (result, overwritten, Modifier::None),
            Target::Zeroing { result, mask } => (result, overwritten, Modifier::Zero(self.read(mask))),
            Target::Merging { result, mask, old } => (result, Some(old), Modifier::Merge(self.read(mask))),
        };
        (if let Some(old) = overwritten { self.overwrite(result, old) } else { self.write(result) }, modifier)
    }

    /// Does a node's work in one instruction that writes to `target`, if there is one.
    fn maskable(&mut self, target: Target, reg: Reg) -> bool {
        let node = &self.program.nodes[reg];
        let Inst::Op(op, ty) = node.inst else { return false };
        if op == Op::Fma {
            return self.fma(target, ty, &node.args);
        }
        let fits = |opcode: &Opcode| opcode.by_words || matches!(target, Target::Plain(_));
        let Some(opcode) = opcodes::plain(op, ty).filter(fits) else { return false };
        let (result, modifier) = self.aim(target, None);
        if let [a, b] = node.args[..] {
            let swap = op == Op::AndNot || op.is_commutative() && self.suits_memory_better(a, b, opcode);
            let (a, b) = if swap { (b, a) } else { (a, b) };
            put!(self, opcode, result, self.read(a), self.source(b, opcode); modifier);
        } else {
            put!(self, opcode, result, self.source(node.args[0], opcode); modifier);
        }
        true
    }

    fn fma(&mut self, target: Target, ty: Type, args: &[Reg]) -> bool {
        let negation_of =
            |reg| self.program.operands_of(Op::FNeg, reg).filter(|_| self.is_local(reg)).map(|args| args[0]);
        let [(a, minus_a), (b, minus_b), (c, minus_c)] =
            [0, 1, 2].map(|index| negation_of(args[index]).map_or((args[index], false), |reg| (reg, true)));
        let opcode = |order| opcodes::fma(ty, order, minus_a != minus_b, minus_c);
        let any_order = opcode(FmaOrder::Accumulate);
        let overwritten = match target {
            Target::Merging { old, .. } if ![a, b, c].contains(&old) => return false,
            Target::Merging { old, .. } => old,
            _ => {
                let in_memory = [c, a, b].iter().filter(|&&reg| self.is_in_memory(reg, any_order)).count();
                // A second operand from memory needs a register in any case, and then has no other use for it.
                let is_free = |reg: Reg| self.dies_here(reg) && (in_memory > 1 || !self.is_in_memory(reg, any_order));
                let cost = |&reg: &Reg| (!is_free(reg), self.is_in_memory(reg, any_order) != (in_memory > 1));
                [c, a, b].into_iter().min_by_key(cost).unwrap_or(c)
            }
        };
        let other_factor = if overwritten == a { b } else { a };
        let (order, in_register, in_memory) = if overwritten == c {
            let (a, b) = if self.suits_memory_better(a, b, any_order) { (b, a) } else { (a, b) };
            (FmaOrder::Accumulate, a, b)
        } else if self.suits_memory_better(c, other_factor, any_order) {
            (FmaOrder::AddendInMemory, other_factor, c)
        } else {
            (FmaOrder::FactorInMemory, c, other_factor)
        };
        let (result, modifier) = self.aim(target, Some(overwritten));
        put!(self, opcode(order), result, self.read(in_register), self.source(in_memory, any_order); modifier);
        true
    }

    fn select(&mut self, result: Reg, mask: Reg, a: Reg, b: Reg) {
        if !self.avx512 {
            return match self.program.constant_lanes(mask) {
                Some(lanes) => {
                    let (code, bits) = (VEX_Vpblendd_ymm_ymm_ymmm256_imm8, bits_of(&lanes) as u8);
                    put!(self, code, self.write(result), self.read(b), self.source(a, MOVE), bits);
                }
                None => {
                    let code = VEX_Vblendvps_ymm_ymm_ymmm256_ymm;
                    put!(self, code, self.write(result), self.read(b), self.source(a, MOVE), self.read(mask));
                }
            };
        }
        let zeroes = self.program.constant(b) == Some(0);
        let target = if zeroes { Target::Zeroing { result, mask } } else { Target::Merging { result, mask, old: b } };
        if self.can_absorb(a) && (zeroes || self.dies_here(b)) && self.maskable(target, a) {
            return;
        }
        let (result, mask) = (self.write(result), self.read(mask));
        if zeroes {
            put!(self, MOVE, result, self.source(a, MOVE); Modifier::Zero(mask));
        } else {
            put!(self, BLEND, result, self.read(b), self.source(a, BLEND); Modifier::Merge(mask));
        }
    }

    /// Does two bitwise operations in one AVX-512 instruction, if the node is the second of two.
    fn ternary_logic(&mut self, reg: Reg) -> bool {
        let bitwise = |reg: Reg| match self.program.nodes[reg].inst {
            Inst::Op(op @ (Op::And | Op::Or | Op::Xor | Op::AndNot), _) => Some((op, &self.program.nodes[reg].args)),
            _ => None,
        };
        let Some((outer, args)) = bitwise(reg).filter(|_| self.avx512) else { return false };
        let inner =
            |side: usize| bitwise(args[side]).filter(|_| self.can_absorb(args[side])).map(|found| (side, found));
        let Some((side, (inner, inner_args))) = inner(0).or_else(|| inner(1)) else { return false };
        let leaves = [inner_args[0], inner_args[1], args[1 - side]];
        let mut order = leaves;
        order.sort_by_key(|&leaf| (self.is_in_memory(leaf, TERNARY_LOGIC), !self.dies_here(leaf)));
        if self.is_in_memory(order[1], TERNARY_LOGIC) {
            return false;
        }
        // Each operand's column of the truth table that the immediate spells.
        let column =
            |leaf| order.iter().zip([0xf0u32, 0xcc, 0xaa]).find(|pair| *pair.0 == leaf).map_or(0, |pair| pair.1);
        let [x, y, z] = leaves.map(|leaf| Constant::from(column(leaf)));
        let first = inner.eval(&[x, y]);
        let table = outer.eval(&if side == 0 { [first, z] } else { [z, first] }).bits() as u8;
        let [a, b, c] = order;
        put!(self, TERNARY_LOGIC, self.overwrite(reg, a), self.read(b), self.source(c, TERNARY_LOGIC), table);
        true
    }

    fn shift(&mut self, reg: Reg, op: Op, a: Reg, count: Reg) {
        let largest = if op == Op::UShr16 { u16::BITS } else { u32::BITS } - 1;
        if let Some(count) = self.program.constant(count) {
            let opcode = opcodes::shift_by_constant(op);
            let a = if self.avx512 { self.source(a, opcode) } else { self.read(a).into() };
            return put!(self, opcode, self.write(reg), a, (count as u32 & largest) as u8);
        }
        let is_small = |reg| self.program.constant_lanes(reg).is_some_and(|lanes| lanes.iter().all(|&n| n <= largest));
        if is_small(count) || self.program.operands_of(Op::And, count).is_some_and(|args| is_small(args[1])) {
            return self.two(reg, opcodes::shift_by_lane(op), a, count);
        }
        let wrapped = self.temporary(self.full());
        self.with_constant(wrapped, AND, count, largest);
        put!(self, opcodes::shift_by_lane(op), self.write(reg), self.read(a), wrapped);
    }

    /// The instruction multiplies the even lanes into 64 bits each.
    fn high_products(&mut self, reg: Reg, products: Opcode, a: Reg, b: Reg) {
        let [a, b] = [a, b].map(|reg| self.read(reg));
        let [even, odd] = [(); 2].map(|()| self.temporary(self.full()));
        put!(self, SWIZZLE, even, a, pattern([1, 1, 3, 3]));
        put!(self, SWIZZLE, odd, b, pattern([1, 1, 3, 3]));
        put!(self, products, odd, even, odd);
        put!(self, products, even, a, b);
        put!(self, PICK, even, even, odd, pattern([1, 3, 1, 3]));
        put!(self, SWIZZLE, self.write(reg), even, pattern([0, 2, 1, 3]));
    }

    fn half_to_float(&mut self, reg: Reg, a: Reg) {
        if self.movable_load(a) == Some(Load::Widened(Element::U16)) {
            return put!(self, FROM_HALVES, self.write(reg), self.address(a));
        }
        let (result, a) = (self.write(reg), self.read(a));
        let halves = result.sized(self.half());
        if self.avx512 {
            put!(self, EVEX_Vpmovdw_ymmm256_k1z_zmm, halves, a);
        } else {
            const LOW_HALVES: [u32; 2] = [0x0504_0100, 0x0d0c_0908];
            put!(self, PERMUTE_BYTES, result, a, self.constant([LOW_HALVES; 4].as_flattened()));
            put!(self, VEX_Vpermq_ymm_ymmm256_imm8, result, result, pattern([0, 2, 0, 2]));
        }
        put!(self, FROM_HALVES, result, halves);
    }
}
