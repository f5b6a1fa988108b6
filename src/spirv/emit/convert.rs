//! Conversions between number types, and bit casts.

use spirv::{FPRoundingMode, Op, StorageClass};

use super::object::Object;
use super::operands::{Ints, float_width, int_width, rounded};
use super::{Emitter, Operation, unsupported};
use crate::ir::{self, Value};
use crate::routines::maths::Signedness::{self, Signed, Unsigned};
use crate::routines::maths::convert::{self, Rounding};
use crate::routines::maths::{Int, Real};
use crate::spirv::error::{Result, bail, ensure};
use crate::spirv::types::{Numeric, Scalar, Type, TypeId};

impl<'a> Emitter<'a> {
    pub(super) fn convert(&mut self, it: Operation<'a>) -> Result<Object> {
        match it.op {
            Op::ConvertFToU => self.float_to_int(it, Unsigned),
            Op::ConvertFToS => self.float_to_int(it, Signed),
            Op::ConvertUToF => self.int_to_float(it, Unsigned),
            Op::ConvertSToF => self.int_to_float(it, Signed),
            Op::UConvert | Op::ConvertPtrToU => self.resize(it, Unsigned),
            Op::SConvert => self.resize(it, Signed),
            Op::ConvertUToPtr => {
                let address = self.ints(it.args.id(0)?, 1)?[0].resize(64, Unsigned);
                self.result(it, [address.value()])
            }
            Op::FConvert => self.float_to_float(it),
            Op::QuantizeToF16 => self.map_reals(it, &|[x]| convert::quantise_to_half(x.single()).into()),
            Op::Bitcast => self.bitcast(it),
            _ => unsupported(),
        }
    }

    fn float_to_int(&mut self, it: Operation<'a>, signedness: Signedness) -> Result<Object> {
        let width = int_width(self.types.numeric(it.ty)?)?;
        let (_, reals) = self.any_reals(it, 0)?;
        self.result(it, reals.into_iter().map(|x| convert::to_int(x, width, signedness).value()))
    }

    /// The step through f32 is harmless for an f16: an integer that f32 must round is past the f16 range.
    fn int_to_float(&mut self, it: Operation<'a>, signedness: Signedness) -> Result<Object> {
        let shape = self.types.numeric(it.ty)?;
        let ints = self.ints(it.args.id(0)?, shape.count())?;
        let real = |n: Int<'a>| match shape.scalar {
            Scalar::Float(64) => Real::new(n.builder(), convert::int_to_double(n, signedness).value()),
            _ => convert::int_to_single(n, signedness).into(),
        };
        self.real_result(it, ints.into_iter().map(real))
    }

    fn resize(&mut self, it: Operation<'a>, signedness: Signedness) -> Result<Object> {
        let ints = match it.op {
            Op::ConvertPtrToU => self.operand_bits(it)?,
            _ => self.ints(it.args.id(0)?, self.types.numeric(it.ty)?.count())?,
        };
        self.int_result(it, signedness, ints)
    }

    fn float_to_float(&mut self, it: Operation<'a>) -> Result<Object> {
        let width = float_width(self.types.numeric(it.ty)?)?;
        let rounding = match it.decorations.rounding {
            None | Some(FPRoundingMode::RTE) => Rounding::Nearest,
            Some(FPRoundingMode::RTZ) => Rounding::TowardsZero,
            Some(mode) => bail!(Unsupported, "Vulkan has no rounding mode {mode:?}"),
        };
        let (_, reals) = self.any_reals(it, 0)?;
        self.result(it, reals.into_iter().map(|x| rounded(x, width, rounding)))
    }

    /// A type as `OpBitcast` sees it: numbers, or a device address.
    fn castable(&self, ty: TypeId) -> Result<Numeric> {
        let shape = match self.types[ty] {
            Type::Pointer { class: StorageClass::PhysicalStorageBuffer, .. } => Numeric::vector(Scalar::Int(64), 1),
            _ => self.types.numeric(ty)?,
        };
        ensure!(shape.scalar != Scalar::Bool && shape.columns == 1, "{shape} has no bit pattern");
        Ok(shape)
    }

    fn operand_bits(&mut self, it: Operation<'a>) -> Result<Ints<'a>> {
        let data = self.data(it.args.id(0)?)?;
        let scalar = self.castable(data.ty())?.scalar;
        Ok(data.components().iter().map(|&value| self.bits_of(value, scalar)).collect())
    }

    /// Regroups the operand's bits, with its first component lowest.
    pub(super) fn bitcast(&mut self, it: Operation<'a>) -> Result<Object> {
        let (shape, source) = (self.castable(it.ty)?, self.operand_bits(it)?);
        let (from, to) = (source[0].width(), shape.scalar.bits());
        ensure!(from * source.len() as u32 == to * shape.rows as u32, "its operand is not the size of {shape}");
        let parts: Ints = if to > from {
            source.chunks((to / from) as usize).map(Int::concatenate).collect()
        } else {
            source.iter().flat_map(|whole| whole.parts(to)).collect()
        };
        let values: Vec<Value> = parts.into_iter().map(|bits| self.with_bits(bits, shape.scalar)).collect();
        self.result(it, values)
    }

    /// The bit pattern of a number.
    pub(super) fn bits_of(&self, value: Value, scalar: Scalar) -> Int<'a> {
        let bits = if scalar.held_as().is_float() { self.b.op(ir::Op::ToBits, &[value]) } else { value };
        Int::new(self.b, bits, scalar.bits())
    }

    /// The number with a bit pattern of its width.
    pub(super) fn with_bits(&self, bits: Int<'a>, scalar: Scalar) -> Value {
        if scalar.held_as().is_float() { self.b.op(ir::Op::FromBits, &[bits.value()]) } else { bits.value() }
    }
}
