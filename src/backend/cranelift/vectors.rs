//! Nodes whose results are vectors.
//!
//! Where x86 has one instruction with just the lane IR's meaning, and Cranelift's portable operation is a long sequence
//! there, this asks for that instruction by name.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32X4, I8X16, I16X8, I32, I32X4};
use cranelift_codegen::ir::{InstBuilder, Value};

use super::translate::{Translator, type_of};
use crate::backend::narrow::{Class, Half, Inst, Node, QUAD, QUAD_SIZE, Reg, WORD_SIZE};
use crate::ir::{Op, Type};

/// Where a shuffle's second operand starts, in lanes.
const SECOND: u8 = QUAD as u8;

impl Translator<'_> {
    pub fn vector(&mut self, node: &Node) -> Value {
        match (node.inst, &node.args[..]) {
            (Inst::Splat, &[scalar]) => {
                let scalar = self.get(scalar);
                let word = if self.type_of(scalar) == I32 { scalar } else { self.builder.ins().bmask(I32, scalar) };
                self.builder.ins().splat(I32X4, word)
            }
            (Inst::Zip(Half::Low), &[a, b]) => self.shuffle_nodes(a, b, [0, SECOND, 1, SECOND + 1]),
            (Inst::Zip(Half::High), &[a, b]) => self.shuffle_nodes(a, b, [2, SECOND + 2, 3, SECOND + 3]),
            (Inst::Pick(lanes), &[a, b]) if a == b => self.shuffle_nodes(a, a, lanes),
            (Inst::Pick([x, y, z, w]), &[a, b]) => self.shuffle_nodes(a, b, [x, y, SECOND + z, SECOND + w]),
            (Inst::Permute, &[a, indices]) => self.permute(a, indices),
            (Inst::PermuteBytes, &[a, indices]) => {
                let indices = self.get_as(indices, I8X16);
                self.permute_bytes(a, indices)
            }
            (Inst::Op(Op::Select, _), &[mask, a, b]) => {
                let [mask, a, b] = [mask, a, b].map(|reg| self.get_as(reg, I32X4));
                let has_blend = self.isa.has_blendv_lowering(I32X4);
                if has_blend { self.builder.ins().blendv(mask, a, b) } else { self.builder.ins().bitselect(mask, a, b) }
            }
            (Inst::Op(op, ty), args) if ty.is_float() => self.float(op, ty, args),
            (Inst::Op(op, _), args) => self.on_words(op, args[0], args[args.len() - 1]),
            (inst, _) => unreachable!("{inst:?} gives no vector"),
        }
    }

    fn shuffle_nodes(&mut self, a: Reg, b: Reg, lanes: [u8; QUAD]) -> Value {
        let pair = [a, b].map(|reg| self.get_as(reg, I8X16));
        self.shuffle(pair, lanes)
    }

    /// Any four of the eight words of two vectors.
    pub fn shuffle(&mut self, pair: [Value; 2], lanes: [u8; QUAD]) -> Value {
        let [a, b] = pair.map(|vector| self.cast(vector, I8X16));
        let bytes: [u8; QUAD_SIZE] =
            std::array::from_fn(|i| lanes[i / WORD_SIZE] * WORD_SIZE as u8 + (i % WORD_SIZE) as u8);
        let bytes = self.builder.func.dfg.immediates.push(bytes[..].into());
        self.builder.ins().shuffle(a, b, bytes)
    }

    fn permute(&mut self, a: Reg, indices: Reg) -> Value {
        if let Some(lanes) = self.program.constant_lanes(indices) {
            return self.shuffle_nodes(a, a, std::array::from_fn(|lane| lanes[lane] as u8 % SECOND));
        }
        // A lane's number becomes those of its four bytes.
        let steps = [(Op::And, QUAD as u32 - 1), (Op::Mul, 0x0404_0404), (Op::Add, 0x0302_0100)];
        let bytes = steps.into_iter().fold(self.get_as(indices, I32X4), |vector, (op, word)| {
            let constant = self.words(I32X4, &[word; QUAD]);
            self.integer(op, vector, constant)
        });
        self.permute_bytes(a, bytes)
    }

    fn permute_bytes(&mut self, a: Reg, indices: Value) -> Value {
        let (a, indices) = (self.get_as(a, I8X16), self.cast(indices, I8X16));
        let ins = self.builder.ins();
        if self.isa.has_x86_pshufb_lowering() { ins.x86_pshufb(a, indices) } else { ins.swizzle(a, indices) }
    }

    fn float(&mut self, op: Op, ty: Type, args: &[Reg]) -> Value {
        let ty = type_of(Class::Vector(ty));
        let [a, b, c] = [0, 1, 2].map(|index| self.get_as(*args.get(index).unwrap_or(&args[0]), ty));
        let ins = self.builder.ins();
        match op {
            Op::FAdd => ins.fadd(a, b),
            Op::FSub => ins.fsub(a, b),
            Op::FMul => ins.fmul(a, b),
            Op::FDiv => ins.fdiv(a, b),
            Op::Fma => ins.fma(a, b, c),
            Op::Sqrt => ins.sqrt(a),
            Op::FNeg => ins.fneg(a),
            // Of `F64` vectors, the narrow form only changes signs word by word.
            Op::FAbs => {
                let magnitude = self.words(ty, &[i32::MAX as u32; QUAD]);
                self.builder.ins().band(a, magnitude)
            }
            Op::Floor => ins.floor(a),
            Op::Ceil => ins.ceil(a),
            Op::Trunc => ins.trunc(a),
            Op::RoundEven => ins.nearest(a),
            Op::FEq => ins.fcmp(FloatCC::Equal, a, b),
            Op::FNe => ins.fcmp(FloatCC::NotEqual, a, b),
            Op::FLt => ins.fcmp(FloatCC::LessThan, a, b),
            Op::FLe => ins.fcmp(FloatCC::LessThanOrEqual, a, b),
            Op::Promote => ins.fvpromote_low(a),
            Op::Demote => ins.fvdemote(a),
            Op::FMin | Op::FMax => {
                let [low, high] = if op == Op::FMin { [a, b] } else { [b, a] };
                let picks_first = ins.fcmp(FloatCC::LessThan, low, high);
                let picks_first = self.cast(picks_first, ty);
                self.builder.ins().bitselect(picks_first, a, b)
            }
            Op::FToS => self.truncate(a),
            Op::FToSNearest => {
                let whole = ins.nearest(a);
                self.truncate(whole)
            }
            _ => unreachable!("legalising leaves no {op:?}"),
        }
    }

    fn truncate(&mut self, a: Value) -> Value {
        if cfg!(target_arch = "x86_64") {
            return self.builder.ins().x86_cvtt2dq(I32X4, a);
        }
        let limit = self.words(F32X4, &[(-(i32::MIN as f32)).to_bits(); QUAD]);
        let fits = self.builder.ins().fcmp(FloatCC::LessThan, a, limit);
        let (converted, least) =
            (self.builder.ins().fcvt_to_sint_sat(I32X4, a), self.words(I32X4, &[i32::MIN as u32; QUAD]));
        self.builder.ins().bitselect(fits, converted, least)
    }

    fn on_words(&mut self, op: Op, a: Reg, b: Reg) -> Value {
        let ty = match op {
            Op::Shl | Op::UShr | Op::SShr | Op::UShr16 => return self.shift(op, a, b),
            Op::Add16 | Op::Sub16 | Op::Mul16 | Op::AddSat16 | Op::SubSat16 | Op::MulRound16 | Op::Dot16 => I16X8,
            Op::PairDot8 => I8X16,
            _ => I32X4,
        };
        let [a, b] = [a, b].map(|reg| self.get_as(reg, ty));
        match op {
            Op::SToF => self.builder.ins().fcvt_from_sint(F32X4, a),
            Op::UMulHigh | Op::SMulHigh => {
                let products = self.wide_products(a, b, op == Op::SMulHigh);
                self.shuffle(products, [1, 3, SECOND + 1, SECOND + 3])
            }
            Op::Dot16 => {
                let [low, high] = self.wide_products(a, b, true);
                self.builder.ins().iadd_pairwise(low, high)
            }
            Op::MulRound16 => self.mul_round16(a, b),
            Op::PairDot8 => self.pair_dot8(a, b),
            _ => self.integer(op, a, b),
        }
    }

    fn shift(&mut self, op: Op, a: Reg, count: Reg) -> Value {
        let a = self.get_as(a, if op == Op::UShr16 { I16X8 } else { I32X4 });
        let node = &self.program.nodes[count];
        let uniform = match node.inst {
            Inst::Constant(bits) => self.builder.ins().iconst(I32, bits as i64),
            Inst::Splat => self.get(node.args[0]),
            _ => {
                let counts = self.get_as(count, I32X4);
                return (0..SECOND).fold(a, |result, lane| {
                    let [word, count] = [a, counts].map(|vector| self.builder.ins().extractlane(vector, lane));
                    let shifted = self.integer(op, word, count);
                    self.builder.ins().insertlane(result, shifted, lane)
                });
            }
        };
        self.integer(op, a, uniform)
    }

    /// The products of the low lanes and of the high ones, at twice the width.
    fn wide_products(&mut self, a: Value, b: Value, signed: bool) -> [Value; 2] {
        [Half::Low, Half::High].map(|half| {
            let [a, b] = [a, b].map(|vector| match (half, signed) {
                (Half::Low, true) => self.builder.ins().swiden_low(vector),
                (Half::Low, false) => self.builder.ins().uwiden_low(vector),
                (Half::High, true) => self.builder.ins().swiden_high(vector),
                (Half::High, false) => self.builder.ins().uwiden_high(vector),
            });
            self.builder.ins().imul(a, b)
        })
    }

    fn mul_round16(&mut self, a: Value, b: Value) -> Value {
        if self.isa.has_x86_pmulhrsw_lowering() {
            return self.builder.ins().x86_pmulhrsw(a, b);
        }
        // Only -1 times -1 saturates, to the complement of what wrapping gives.
        let (greater, least) = (self.builder.ins().smax(a, b), self.words(I16X8, &[0x8000_8000; QUAD]));
        let saturates = self.builder.ins().icmp(IntCC::Equal, greater, least);
        let product = self.builder.ins().sqmul_round_sat(a, b);
        self.builder.ins().bxor(product, saturates)
    }

    fn pair_dot8(&mut self, unsigned: Value, signed: Value) -> Value {
        if self.isa.has_x86_pmaddubsw_lowering() {
            return self.builder.ins().x86_pmaddubsw(signed, unsigned);
        }
        let high = [unsigned, signed].map(|bytes| self.cast(bytes, I16X8));
        let low = high.map(|halves| self.builder.ins().ishl_imm_u(halves, 8));
        let [low, high] = [low, high].map(|[unsigned, signed]| {
            let (a, b) = (self.builder.ins().ushr_imm_u(unsigned, 8), self.builder.ins().sshr_imm_u(signed, 8));
            self.builder.ins().imul(a, b)
        });
        self.builder.ins().sadd_sat(low, high)
    }
}
