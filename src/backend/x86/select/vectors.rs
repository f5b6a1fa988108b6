//! Nodes whose results are in vector registers.

use iced_x86::Code::*;
use smallvec::SmallVec;

use super::masks::{bits_of, predicates};
use super::{Selector, put};
use crate::backend::narrow::{Half, Inst, Load, QUAD, Reg, WORD_SIZE};
use crate::backend::x86::machine::{Arg, Modifier, Var};
use crate::backend::x86::opcodes::{self, *};
use crate::backend::x86::registers::Size;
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

/// An instruction, with the operands that follow its result.
struct Single {
    opcode: Opcode,
    first: Option<Reg>,
    /// The one that may be in memory.
    last: Reg,
    immediate: Option<u8>,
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
            (Inst::Lanes(_), _) => put!(self, MOVE, self.write(reg), self.source(reg, MOVE)),
            (Inst::Splat, &[scalar]) => self.splat(reg, scalar),
            (Inst::SortHalves, &[a]) => {
                let result = self.write(reg);
                self.sort_halves(result, a, Half::Low);
            }
            (Inst::WidenHalves(half), &[sorted]) => self.widen_halves(reg, sorted, half),
            _ if self.double_shuffle(reg) || self.ternary_logic(reg) || self.maskable(Target::Plain(reg), reg) => {}
            (Inst::Op(op, _), args) => self.vector_op(reg, op, args),
            (inst, _) => unreachable!("{inst:?} gives no vector"),
        }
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

    fn vector_op(&mut self, reg: Reg, op: Op, args: &[Reg]) {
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

    /// The one instruction that does a node's work, if there is one.
    fn single(&self, reg: Reg) -> Option<Single> {
        let node = &self.program.nodes[reg];
        let (a, b) = (*node.args.first()?, *node.args.last()?);
        let unary = |opcode, immediate| Single { opcode, first: None, last: a, immediate };
        let binary = |opcode, a, b| Single { opcode, first: Some(a), last: b, immediate: None };
        Some(match node.inst {
            Inst::Zip(half) => binary(if half == Half::Low { ZIP_LOW } else { ZIP_HIGH }, a, b),
            Inst::Pick(lanes) if a == b => unary(SWIZZLE, Some(pattern(lanes))),
            Inst::Pick(lanes) => Single { immediate: Some(pattern(lanes)), ..binary(PICK, a, b) },
            Inst::Permute => binary(PERMUTE, b, a),
            Inst::PermuteBytes => binary(PERMUTE_BYTES, a, b),
            Inst::Op(op @ (Op::RoundEven | Op::Floor | Op::Ceil | Op::Trunc), ty) => {
                const QUIET: u8 = 8;
                let mode = [Op::RoundEven, Op::Floor, Op::Ceil].iter().take_while(|&&other| other != op).count() as u8;
                unary(if ty == Type::F64 { ROUND_F64 } else { ROUND_F32 }, Some(mode | QUIET))
            }
            Inst::Op(Op::Eq, _) => binary(EQUAL, a, b),
            Inst::Op(Op::SLt, _) => binary(GREATER, b, a),
            Inst::Op(op, ty) => match opcodes::plain(op, ty)? {
                opcode if op.arity() == 1 => unary(opcode, None),
                opcode if op == Op::AndNot || op.is_commutative() && self.suits_memory_better(a, b, opcode) => {
                    binary(opcode, b, a)
                }
                opcode => binary(opcode, a, b),
            },
            _ => return None,
        })
    }

    /// Does a node's work in one instruction that writes to `target`, if there is one.
    fn maskable(&mut self, target: Target, reg: Reg) -> bool {
        let node = &self.program.nodes[reg];
        if let Inst::Op(Op::Fma, ty) = node.inst {
            return self.fma(target, ty, &node.args);
        }
        let fits = |single: &Single| single.opcode.by_words || matches!(target, Target::Plain(_));
        let Some(Single { opcode, first, last, immediate }) = self.single(reg).filter(fits) else { return false };
        let (result, modifier) = self.aim(target, None);
        let (first, last) = (first.map(|first| self.read(first).into()), self.source(last, opcode));
        let args = [Some(result.into()), first, Some(last), immediate.map(Arg::Imm8)];
        self.put(opcode.code(self.avx512), &args.into_iter().flatten().collect::<SmallVec<[_; 4]>>(), modifier);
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
                let cost = |&reg: &Reg| match self.is_in_memory(reg, any_order) {
                    _ if self.destination == Some(reg) => 0,
                    false if self.dies_here(reg) => 1,
                    true if in_memory > 1 => 2 + u8::from(!self.dies_here(reg)),
                    false => 4,
                    true => 5,
                };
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
        if self.can_absorb(a) && self.maskable(target, a) {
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

    /// Puts the `first` half of each word in the lower quad, and the other in the upper.
    fn sort_halves(&mut self, result: Var, a: Reg, first: Half) {
        let bytes: [u8; 32] =
            std::array::from_fn(|index| (index / 2 % QUAD * WORD_SIZE + index / 8 % 2 * 2 + index % 2) as u8);
        let order = if first == Half::Low { [0, 2, 1, 3] } else { [1, 3, 0, 2] };
        put!(self, PERMUTE_BYTES, result, self.read(a), self.constant(&bytemuck::cast::<_, [u32; 8]>(bytes)));
        put!(self, VEX_Vpermq_ymm_ymmm256_imm8, result, result, pattern(order));
    }

    fn widen_halves(&mut self, reg: Reg, sorted: Reg, half: Half) {
        let result = self.write(reg);
        let mut halves = result.sized(Size::Xmm);
        if self.can_absorb(sorted) {
            self.sort_halves(result, self.program.nodes[sorted].args[0], half);
        } else if half == Half::High {
            put!(self, EXTRACT_QUAD, halves, self.read(sorted), 1u8);
        } else {
            halves = self.read(sorted).sized(Size::Xmm);
        }
        put!(self, FROM_HALVES, result, halves);
    }

    fn half_to_float(&mut self, reg: Reg, a: Reg) {
        // Picking a word's low or high half costs nothing here.
        let (a, half) = if self.is_local(a) { self.program.half_of_word(a) } else { (a, Half::Low) };
        let result = self.write(reg);
        let halves = result.sized(self.half());
        match (self.movable_load(a), half) {
            (Some(Load::Widened(Element::U16)), Half::Low) => return put!(self, FROM_HALVES, result, self.address(a)),
            (Some(Load::Splat), _) => put!(
                self,
                BROADCAST_HALF,
                halves,
                self.address(a).plus(usize::from(half == Half::High) * size_of::<u16>())
            ),
            (_, Half::Low) if self.avx512 => put!(self, EVEX_Vpmovdw_ymmm256_k1z_zmm, halves, self.read(a)),
            _ if self.avx512 => {
                let odd: [u16; 32] = std::array::from_fn(|index| 2 * index as u16 + 1);
                let indices = self.temporary(Size::Zmm);
                put!(self, MOVE, indices, self.constant(&bytemuck::cast::<_, [u32; 16]>(odd)));
                put!(self, EVEX_Vpermw_zmm_k1z_zmm_zmmm512, result, indices, self.read_anywhere(a));
            }
            _ => self.sort_halves(result, a, half),
        }
        put!(self, FROM_HALVES, result, halves);
    }
}
