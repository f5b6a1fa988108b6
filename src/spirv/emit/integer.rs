//! Integer arithmetic, bit instructions and integer dot products, at every width.

use spirv::{Op, PackedVectorFormat};

use super::object::Object;
use super::operands::{WORD, int_width};
use super::{Emitter, Operation, unsupported};
use crate::ir;
use crate::routines::maths::Signedness::{self, Signed, Unsigned};
use crate::routines::maths::{Int, dot_product};
use crate::spirv::error::{Result, ensure};
use crate::spirv::types::Numeric;

impl<'a> Emitter<'a> {
    pub(super) fn integer(&mut self, it: Operation<'a>) -> Result<Object> {
        match it.op {
            Op::SNegate => self.map_ints(it, &|[x]| x.like(0).apply(ir::Op::Sub, x)),
            Op::Not => self.map_ints(it, &|[x]| x.unary(ir::Op::Not)),
            Op::IAdd => self.binary(it, ir::Op::Add),
            Op::ISub => self.binary(it, ir::Op::Sub),
            Op::IMul => self.binary(it, ir::Op::Mul),
            Op::UDiv => self.binary(it, ir::Op::UDiv),
            Op::SDiv => self.binary(it, ir::Op::SDiv),
            Op::UMod => self.binary(it, ir::Op::URem),
            Op::SRem => self.binary(it, ir::Op::SRem),
            Op::SMod => self.map_ints(it, &|[x, y]| x.modulo(y)),
            Op::BitwiseAnd => self.binary(it, ir::Op::And),
            Op::BitwiseOr => self.binary(it, ir::Op::Or),
            Op::BitwiseXor => self.binary(it, ir::Op::Xor),
            Op::ShiftLeftLogical => self.shift(it, ir::Op::Shl),
            Op::ShiftRightLogical => self.shift(it, ir::Op::UShr),
            Op::ShiftRightArithmetic => self.shift(it, ir::Op::SShr),
            Op::IAddCarry => {
                self.extended(it, ir::Op::Add, |x, y| x.flag(x.unary(ir::Op::Not).compare(ir::Op::ULt, y)))
            }
            Op::ISubBorrow => self.extended(it, ir::Op::Sub, |x, y| x.flag(x.compare(ir::Op::ULt, y))),
            Op::UMulExtended => self.extended(it, ir::Op::Mul, |x, y| x.mul_high(y, Unsigned)),
            Op::SMulExtended => self.extended(it, ir::Op::Mul, |x, y| x.mul_high(y, Signed)),
            Op::BitFieldUExtract => self.extract_field(it, Unsigned),
            Op::BitFieldSExtract => self.extract_field(it, Signed),
            Op::BitFieldInsert => {
                let (offset, count) = (self.word(it.args.id(2)?, Unsigned)?, self.word(it.args.id(3)?, Unsigned)?);
                self.map_ints(it, &|[base, field]| base.insert(field, offset, count))
            }
            Op::BitReverse => self.map_ints(it, &|[x]| x.reverse_bits()),
            Op::BitCount => self.count_bits(it, Int::count_ones),
            _ => unsupported(),
        }
    }

    pub(super) fn binary(&mut self, it: Operation<'a>, op: ir::Op) -> Result<Object> {
        self.map_ints(it, &|[x, y]| x.apply(op, y))
    }

    /// An instruction that gives a count or a position, at any width, for each component of its operand.
    pub(super) fn count_bits(&mut self, it: Operation<'a>, count: fn(Int<'a>) -> ir::U32<'a>) -> Result<Object> {
        let operand = self.ints(it.args.id(0)?, self.types.numeric(it.ty)?.count())?;
        self.int_result(it, Signed, operand.into_iter().map(count))
    }

    fn shift(&mut self, it: Operation<'a>, op: ir::Op) -> Result<Object> {
        let shape = self.types.numeric(it.ty)?;
        let (bases, counts) = (self.ints_of(it.args.id(0)?, shape)?, self.ints(it.args.id(1)?, shape.count())?);
        self.result(it, bases.iter().zip(counts).map(|(base, count)| base.shift(op, count.word(Unsigned)).value()))
    }

    fn extract_field(&mut self, it: Operation<'a>, signedness: Signedness) -> Result<Object> {
        let (offset, count) = (self.word(it.args.id(1)?, Unsigned)?, self.word(it.args.id(2)?, Unsigned)?);
        self.map_ints(it, &|[base]| base.extract(offset, count, signedness))
    }

    /// An instruction that gives a structure of the wrapped results and what they lose.
    fn extended(&mut self, it: Operation<'a>, op: ir::Op, high: fn(Int<'a>, Int<'a>) -> Int<'a>) -> Result<Object> {
        let shape = self.types.numeric(self.types.part(it.ty, 0)?.0)?;
        let (left, right) = (self.ints_of(it.args.id(0)?, shape)?, self.ints_of(it.args.id(1)?, shape)?);
        let pairs = || left.iter().zip(&right);
        let halves = pairs().map(|(x, &y)| x.apply(op, y)).chain(pairs().map(|(&x, &y)| high(x, y)));
        self.result(it, halves.map(Int::value))
    }

    /// `OpSDot`, `OpUDot`, `OpSUDot`, and their forms that add to an accumulator with saturation.
    pub(super) fn integer_dot(&mut self, it: Operation<'a>) -> Result<Object> {
        let (left_sign, right_sign) = match it.op {
            Op::SDot | Op::SDotAccSat => (Signed, Signed),
            Op::UDot | Op::UDotAccSat => (Unsigned, Unsigned),
            _ => (Signed, Unsigned),
        };
        let accumulates = matches!(it.op, Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat);
        let result = Numeric::vector(self.types.numeric(it.ty)?.scalar, 1);
        let width = int_width(result)?;
        let shape = self.shape(it.args.id(0)?)?;
        let (left, right) = (self.ints_of(it.args.id(0)?, shape)?, self.ints_of(it.args.id(1)?, shape)?);

        let format = it.args.word(2 + usize::from(accumulates)).ok();
        let mut dot = if shape.rows == 1 {
            ensure!(shape == WORD, "a packed operand is an int32, not {shape}");
            let packed = format == Some(PackedVectorFormat::PackedVectorFormat4x8Bit as u32);
            ensure!(packed, "scalar operands need the packed format PackedVectorFormat4x8Bit");
            dot_product::of_packed((left[0].word(Unsigned), left_sign), (right[0].word(Unsigned), right_sign), width)
        } else {
            ensure!(format.is_none(), "vector operands take no packed format");
            ensure!(width >= left[0].width(), "{result} is too narrow for the dot product of {shape}");
            dot_product::of_vectors((&left, left_sign), (&right, right_sign), width)
        };
        if accumulates {
            let accumulator = self.shape(it.args.id(2)?)?;
            ensure!(accumulator == result, "the accumulator is {accumulator}, but the result is {result}");
            dot = dot.saturating_add(self.ints_of(it.args.id(2)?, result)?[0], left_sign);
        }
        self.result(it, [dot.value()])
    }
}
