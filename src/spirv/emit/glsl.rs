//! The extended instructions of GLSL.std.450. Their arithmetic is in [`crate::routines::maths`].

use std::f32::consts::{LOG2_E, TAU};

use spirv::GlslStd450Op::{self, *};

use super::object::Object;
use super::operands::{WORD, float_width, int_width, rounded};
use super::{Emitter, Operation, unsupported};
use crate::ir::{F32, Op, U32, Values};
use crate::routines::maths::Signedness::{self, Signed, Unsigned};
use crate::routines::maths::convert::Rounding;
use crate::routines::maths::linear::{self, Reals};
use crate::routines::maths::{Int, Real, elementary, pack};
use crate::spirv::error::{Result, ensure};
use crate::spirv::types::{Numeric, Scalar};
use crate::spirv::{Position, Stage};

impl<'a> Emitter<'a> {
    pub(super) fn glsl(&mut self, it: Operation<'a>) -> Result<Object> {
        let set = it.args.id(0)?;
        ensure!(self.module.extended_sets.contains_key(&set), "{set} is not an imported instruction set");
        let function = it.args.enumerant(1, GlslStd450Op::from_u32)?;
        self.glsl_function(function, Operation { args: it.args.skip(2), ..it }).map_err(|error| error.within(function))
    }

    fn glsl_function(&mut self, function: GlslStd450Op, it: Operation<'a>) -> Result<Object> {
        match function {
            Round | RoundEven => self.map_reals(it, &|[x]| x.unary(Op::RoundEven)),
            Trunc => self.map_reals(it, &|[x]| x.unary(Op::Trunc)),
            Floor => self.map_reals(it, &|[x]| x.unary(Op::Floor)),
            Ceil => self.map_reals(it, &|[x]| x.unary(Op::Ceil)),
            Fract => self.map_reals(it, &|[x]| x.fract()),
            FAbs => self.map_reals(it, &|[x]| x.abs()),
            FSign => self.map_reals(it, &|[x]| x.sign()),
            Radians => self.times_constant(it, 1f64.to_radians()),
            Degrees => self.times_constant(it, 1f64.to_degrees()),
            Sqrt => self.map_reals(it, &|[x]| x.sqrt()),
            InverseSqrt => self.map_reals(it, &|[x]| x.inverse_sqrt()),
            FMin => self.map_reals(it, &|[x, y]| x.extreme(Op::FMin, y)),
            FMax => self.map_reals(it, &|[x, y]| x.extreme(Op::FMax, y)),
            FClamp => self.map_reals(it, &|[x, low, high]| x.clamp(low, high)),
            NMin => self.map_reals(it, &|[x, y]| x.extreme_number(Op::FMin, y)),
            NMax => self.map_reals(it, &|[x, y]| x.extreme_number(Op::FMax, y)),
            NClamp => {
                self.map_reals(it, &|[x, low, high]| x.extreme_number(Op::FMax, low).extreme_number(Op::FMin, high))
            }
            FMix => self.map_reals(it, &|[x, y, t]| x.mix(y, t)),
            Step => self.map_reals(it, &|[edge, x]| x.step(edge)),
            SmoothStep => self.map_reals(it, &|[low, high, x]| x.smooth_step(low, high)),
            Fma => self.map_reals(it, &|[x, y, z]| x.mul_add(y, z)),
            Modf | ModfStruct | Frexp | FrexpStruct => self.split(function, it),
            Ldexp => self.ldexp(it),

            Sin => self.of_multiple(it, TAU.recip(), elementary::sin),
            Cos => self.of_multiple(it, TAU.recip(), elementary::cos),
            Tan => self.of_multiple(it, TAU.recip(), elementary::tan),
            Asin => self.elementary(it, elementary::asin),
            Acos => self.elementary(it, elementary::acos),
            Atan => self.elementary(it, elementary::atan),
            Sinh => self.elementary(it, elementary::sinh),
            Cosh => self.elementary(it, elementary::cosh),
            Tanh => self.elementary(it, elementary::tanh),
            Asinh => self.elementary(it, elementary::asinh),
            Acosh => self.elementary(it, elementary::acosh),
            Atanh => self.elementary(it, elementary::atanh),
            Exp => self.of_multiple(it, LOG2_E, elementary::exp2),
            Log => self.elementary(it, elementary::log),
            Exp2 => self.elementary(it, elementary::exp2),
            Log2 => self.elementary(it, elementary::log2),
            Atan2 => self.map_singles(it, &|[y, x]| elementary::atan2(y, x)),
            Pow => self.map_singles(it, &|[x, y]| elementary::pow(x, y)),

            SAbs => self.map_ints(it, &|[x]| x.unary(Op::Abs)),
            SSign => self.map_ints(it, &|[x]| x.apply(Op::SMax, x.like(u64::MAX)).apply(Op::SMin, x.like(1))),
            UMin => self.binary(it, Op::UMin),
            SMin => self.binary(it, Op::SMin),
            UMax => self.binary(it, Op::UMax),
            SMax => self.binary(it, Op::SMax),
            UClamp => self.map_ints(it, &|[x, low, high]| x.apply(Op::UMax, low).apply(Op::UMin, high)),
            SClamp => self.map_ints(it, &|[x, low, high]| x.apply(Op::SMax, low).apply(Op::SMin, high)),
            FindILsb => self.count_bits(it, Int::lowest_bit),
            FindUMsb => self.count_bits(it, |x| x.highest_bit(Unsigned)),
            FindSMsb => self.count_bits(it, |x| x.highest_bit(Signed)),

            PackSnorm4x8 => self.pack(it, 4, |x| pack::normalised(x, Signed)),
            PackUnorm4x8 => self.pack(it, 4, |x| pack::normalised(x, Unsigned)),
            PackSnorm2x16 => self.pack(it, 2, |x| pack::normalised(x, Signed)),
            PackUnorm2x16 => self.pack(it, 2, |x| pack::normalised(x, Unsigned)),
            PackHalf2x16 => self.pack(it, 2, |x| x[0].to_half() | x[1].to_half() << 16),
            UnpackSnorm4x8 => self.unpack(it, 4, Signed),
            UnpackUnorm4x8 => self.unpack(it, 4, Unsigned),
            UnpackSnorm2x16 => self.unpack(it, 2, Signed),
            UnpackUnorm2x16 => self.unpack(it, 2, Unsigned),
            UnpackHalf2x16 => {
                let word = self.ints_of(it.args.id(0)?, WORD)?[0].word(Unsigned);
                self.real_result(it, [word, word >> 16].map(|half| half.half_to_f32().into()))
            }
            PackDouble2x32 | UnpackDouble2x32 => self.bitcast(it),

            Length => self.geometric(it, |[v]| [linear::length(v)].into_iter().collect()),
            Distance => self.geometric(it, |[p, q]| {
                [linear::length(&p.iter().zip(q).map(|(&p, &q)| p - q).collect::<Reals>())].into_iter().collect()
            }),
            Normalize => self.geometric(it, |[v]| linear::normalise(v)),
            FaceForward => self.geometric(it, |[n, i, reference]| linear::face_forward(n, i, reference)),
            Reflect => self.geometric(it, |[i, n]| linear::reflect(i, n)),
            Refract => self.refract(it),
            Cross => {
                ensure!(self.shape(it.args.id(0)?)?.count() == 3, "its operands have three components");
                self.geometric(it, |[a, b]| linear::cross(a, b))
            }
            Determinant | MatrixInverse => {
                let (shape, matrix) = self.any_reals(it, 0)?;
                ensure!(shape.columns > 1 && shape.columns == shape.rows, "{shape} is not a square matrix");
                match function {
                    Determinant => self.real_result(it, [linear::determinant(&matrix)]),
                    _ => self.real_result(it, linear::inverse(&matrix)),
                }
            }

            InterpolateAtCentroid => self.interpolate(it, Position::Centroid),
            InterpolateAtSample => self.interpolate(it, Position::Sample),
            InterpolateAtOffset => self.interpolate(it, Position::Offset),
            IMix => unsupported(),
        }
    }

    fn check_narrow(&self, it: Operation<'a>) -> Result<()> {
        ensure!(!self.types.measures(it.ty).is_wide(), "it is defined for floats of 16 and 32 bits only");
        Ok(())
    }

    /// Applies `f` to the operand times `scale`.
    fn of_multiple(&mut self, it: Operation<'a>, scale: f32, f: fn(F32<'a>) -> F32<'a>) -> Result<Object> {
        self.check_narrow(it)?;
        let multiples = self.scaled_operand(it, scale)?;
        self.real_result(it, multiples.into_iter().map(|x| f(x).into()))
    }

    fn map_singles<const N: usize>(
        &mut self,
        it: Operation<'a>,
        f: &dyn Fn([F32<'a>; N]) -> F32<'a>,
    ) -> Result<Object> {
        self.check_narrow(it)?;
        self.map_reals(it, &|operands| f(operands.map(Real::single)).into())
    }

    fn elementary(&mut self, it: Operation<'a>, f: fn(F32<'a>) -> F32<'a>) -> Result<Object> {
        self.map_singles(it, &|[x]| f(x))
    }

    /// A function of `N` vectors of one type.
    fn geometric<const N: usize>(&mut self, it: Operation<'a>, f: fn([&[Real<'a>]; N]) -> Reals<'a>) -> Result<Object> {
        let shape = self.shape(it.args.id(0)?)?;
        let operands = (0..N).map(|index| self.reals(it, index, shape)).collect::<Result<Vec<_>>>()?;
        self.real_result(it, f(std::array::from_fn(|index| &operands[index][..])))
    }

    fn refract(&mut self, it: Operation<'a>) -> Result<Object> {
        let shape = self.types.numeric(it.ty)?;
        let (incident, normal) = (self.reals(it, 0, shape)?, self.reals(it, 1, shape)?);
        let eta = self.any_reals(it, 2)?.1[0];
        let eta = if normal[0].is_double() { eta.double() } else { eta.single().into() };
        self.real_result(it, linear::refract(&incident, &normal, eta))
    }

    /// `Modf` and `Frexp`, whose second result is a structure's second member or goes through a pointer.
    fn split(&mut self, function: GlslStd450Op, it: Operation<'a>) -> Result<Object> {
        let (shape, reals) = self.any_reals(it, 0)?;
        let pointer = matches!(function, Modf | Frexp).then(|| self.pointer(it.args.id(1)?)).transpose()?;
        let second_type = match &pointer {
            Some(pointer) => pointer.pointee,
            None => self.types.part(it.ty, 1)?.0,
        };
        let (width, second_shape) = (float_width(shape)?, self.types.numeric(second_type)?);
        let narrow = |x| rounded(x, width, Rounding::Nearest);
        let (mut first, second): (Values, Values) = if matches!(function, Modf | ModfStruct) {
            reals.iter().map(|x| x.split_whole()).map(|(fraction, whole)| (narrow(fraction), narrow(whole))).unzip()
        } else {
            let exponent_width = int_width(second_shape)?;
            let parts = reals.iter().map(|x| x.split_exponent());
            parts.map(|(x, e)| (narrow(x), Int::from(e.unsigned()).resize(exponent_width, Signed).value())).unzip()
        };
        match pointer {
            Some(pointer) => {
                let second = self.bundle(Operation { ty: second_type, ..it }, second)?;
                self.write(&pointer, second.components())?;
            }
            None => first.extend(second),
        }
        self.result(it, first)
    }

    fn ldexp(&mut self, it: Operation<'a>) -> Result<Object> {
        let (shape, reals) = self.any_reals(it, 0)?;
        let exponents = self.ints(it.args.id(1)?, shape.count())?;
        self.real_result(it, reals.iter().zip(exponents).map(|(x, exponent)| x.scale(exponent.saturated_word())))
    }

    /// The factor is first rounded to the result's type (Vulkan, "Precision of GLSL.std.450 Instructions").
    fn times_constant(&mut self, it: Operation<'a>, factor: f64) -> Result<Object> {
        let is_half = self.types.numeric(it.ty)?.scalar == Scalar::Float(16);
        let factor = if is_half { half::f16::from_f64(factor).to_f64() } else { factor };
        self.map_reals(it, &|[x]| x * factor)
    }

    fn pack(&mut self, it: Operation<'a>, count: usize, f: fn(&[F32<'a>]) -> U32<'a>) -> Result<Object> {
        let numbers = self.reals(it, 0, Numeric::vector(Scalar::Float(32), count))?;
        self.int_result(it, Unsigned, [f(&numbers.into_iter().map(Real::single).collect::<Vec<_>>())])
    }

    fn unpack(&mut self, it: Operation<'a>, count: u32, signedness: Signedness) -> Result<Object> {
        let word = self.ints_of(it.args.id(0)?, WORD)?[0].word(Unsigned);
        self.real_result(it, pack::unpack_normalised(word, count, signedness).map(Real::from))
    }

    fn interpolate(&mut self, it: Operation<'a>, position: Position) -> Result<Object> {
        self.require_stage(Stage::Fragment)?;
        let pointer = self.pointer(it.args.id(0)?)?;
        let operands = match position {
            Position::Sample => vec![self.word(it.args.id(1)?, Unsigned)?.value()],
            Position::Offset => self.singles(it.args.id(1)?, 2)?.to_vec(),
            _ => Vec::new(),
        };
        let values = self.read_input(&pointer, Some((position, &operands)))?;
        self.result(it, values)
    }
}
