//! A floating-point number of either width, and the common functions of GLSL.std.450 on it.

use std::ops;

use super::{Int, Signedness};
use crate::ir::{Bool, Builder, F32, I32, Op, Type, Value, is_power_of_two};

/// An `F32` or an `F64`. Operands of one operation have the same width; a plain `f64` takes its partner's.
#[derive(Clone, Copy)]
pub struct Real<'b> {
    b: &'b Builder,
    value: Value,
}

/// A [`Real`], or a constant.
pub trait RealOperand: Copy {
    /// Its value, at the width of `partner`.
    fn beside(self, partner: Real<'_>) -> Value;
}

impl RealOperand for Real<'_> {
    fn beside(self, _: Real<'_>) -> Value {
        self.value
    }
}

impl RealOperand for f64 {
    fn beside(self, partner: Real<'_>) -> Value {
        if partner.is_double() { partner.b.constant(self) } else { partner.b.constant(self as f32) }
    }
}

impl<'b> From<F32<'b>> for Real<'b> {
    fn from(single: F32<'b>) -> Self {
        Self::new(single.builder(), single.value())
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $op:ident),*) => {$(
        impl<R: RealOperand> ops::$trait<R> for Real<'_> {
            type Output = Self;
            fn $method(self, other: R) -> Self {
                self.binary(Op::$op, other)
            }
        }
    )*};
}

operators!(Add add FAdd, Sub sub FSub, Mul mul FMul, Div div FDiv);

impl ops::Neg for Real<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        self.unary(Op::FNeg)
    }
}

impl<'b> Real<'b> {
    /// Wraps an `F32` or `F64` value.
    pub fn new(b: &'b Builder, value: Value) -> Self {
        Self { b, value }
    }

    /// The builder that it belongs to.
    pub fn builder(self) -> &'b Builder {
        self.b
    }

    /// The untyped value.
    pub fn value(self) -> Value {
        self.value
    }

    /// Whether it is an `F64`.
    pub fn is_double(self) -> bool {
        self.b.ty(self.value) == Type::F64
    }

    /// The nearest f32.
    pub fn single(self) -> F32<'b> {
        self.b.typed(if self.is_double() { self.unary(Op::Demote).value } else { self.value })
    }

    /// The equal f64.
    pub fn double(self) -> Self {
        if self.is_double() { self } else { self.unary(Op::Promote) }
    }

    /// A constant of the same width.
    pub fn like(self, constant: f64) -> Self {
        Self { value: constant.beside(self), ..self }
    }

    /// Applies an operation that gives a float.
    pub fn unary(self, op: Op) -> Self {
        Self { value: self.b.op(op, &[self.value]), ..self }
    }

    fn binary(self, op: Op, other: impl RealOperand) -> Self {
        Self { value: self.b.op(op, &[self.value, other.beside(self)]), ..self }
    }

    /// Applies a comparison.
    pub fn compare(self, op: Op, other: impl RealOperand) -> Bool<'b> {
        self.b.typed(self.binary(op, other).value)
    }

    /// `self < other`.
    pub fn lt(self, other: impl RealOperand) -> Bool<'b> {
        self.compare(Op::FLt, other)
    }

    /// Whether it is a NaN.
    pub fn is_nan(self) -> Bool<'b> {
        self.compare(Op::FNe, self)
    }

    /// Whether it is an infinity.
    pub fn is_infinite(self) -> Bool<'b> {
        self.abs().compare(Op::FEq, f64::INFINITY)
    }

    /// `replacement` where `condition` holds, and `self` elsewhere.
    pub fn unless(self, condition: Bool<'b>, replacement: impl RealOperand) -> Self {
        Self { value: self.b.op(Op::Select, &[condition.value(), replacement.beside(self), self.value]), ..self }
    }

    /// `self * factor + addend`, rounded once.
    pub fn mul_add(self, factor: impl RealOperand, addend: impl RealOperand) -> Self {
        Self { value: self.b.op(Op::Fma, &[self.value, factor.beside(self), addend.beside(self)]), ..self }
    }

    /// The magnitude.
    pub fn abs(self) -> Self {
        self.unary(Op::FAbs)
    }

    /// The square root.
    pub fn sqrt(self) -> Self {
        self.unary(Op::Sqrt)
    }

    /// `1 / sqrt(self)`, with both steps correctly rounded, since estimates differ between processors.
    pub fn inverse_sqrt(self) -> Self {
        self.like(1.0) / self.sqrt()
    }

    /// Applies `FMin` or `FMax`. Of a NaN and a constant it gives the constant, whichever comes first, as GPUs do.
    pub fn extreme(self, op: Op, other: Self) -> Self {
        if self.b.as_constant(self.value).is_some() { other.binary(op, self) } else { self.binary(op, other) }
    }

    /// Applies `FMin` or `FMax`, giving a NaN only if both are NaNs.
    pub fn extreme_number(self, op: Op, other: Self) -> Self {
        self.binary(op, other).unless(other.is_nan(), self)
    }

    /// `min(max(self, low), high)`, so a NaN becomes `low`.
    pub fn clamp(self, low: impl RealOperand, high: impl RealOperand) -> Self {
        self.binary(Op::FMax, low).binary(Op::FMin, high)
    }

    /// 1, 0 or -1.
    pub fn sign(self) -> Self {
        self.like(0.0).unless(self.lt(0.0), -1.0).unless(self.like(0.0).lt(self), 1.0)
    }

    /// `self - floor(self)`.
    pub fn fract(self) -> Self {
        self - self.unary(Op::Floor)
    }

    /// What is left after taking off the multiple of `divisor` that `rounding` picks: `Floor` or `Trunc`.
    pub fn remainder(self, divisor: Self, rounding: Op) -> Self {
        let times = (self / divisor).unary(rounding);
        // Such a product needs no rounding, so it can be fused.
        let is_exact =
            !self.is_double() && divisor.single().as_constant().is_some_and(|k| k >= 1.0 && is_power_of_two(k));
        if is_exact { times.mul_add(-divisor, self) } else { self - times * divisor }
    }

    /// `self * (1 - t) + other * t`, which is exact at both ends.
    pub fn mix(self, other: Self, t: Self) -> Self {
        other.mul_add(t, self * (self.like(1.0) - t))
    }

    /// 0 below `edge`, and otherwise 1.
    pub fn step(self, edge: Self) -> Self {
        self.like(1.0).unless(self.lt(edge), 0.0)
    }

    /// Hermite interpolation from 0 at `low` to 1 at `high`.
    pub fn smooth_step(self, low: Self, high: Self) -> Self {
        let t = ((self - low) / (high - low)).clamp(0.0, 1.0);
        t * t * t.mul_add(-2.0, 3.0)
    }

    /// The fraction and the whole part, both with the sign of `self`.
    pub fn split_whole(self) -> (Self, Self) {
        let whole = self.unary(Op::Trunc);
        // An infinity is all whole part.
        let fraction = (self - whole).abs().unless(self.is_infinite(), 0.0).bits();
        let sign = self.bits().apply(Op::Xor, self.abs().bits());
        (Self::from_bits(fraction.apply(Op::Or, sign)), whole)
    }

    /// The significand, of magnitude in [0.5, 1), and the exponent. Zero gives two zeros.
    pub fn split_exponent(self) -> (Self, I32<'b>) {
        let (fraction_bits, bias) = self.format();
        let denormal = self.abs().lt(2f64.powi(1 - bias));
        let bits = self.unless(denormal, self * 2f64.powi(fraction_bits as i32)).bits();
        let field_mask = bits.like((2 * bias as u64 + 1) << fraction_bits);
        let field = bits.apply(Op::And, field_mask).shift(Op::UShr, fraction_bits).word(Signedness::Unsigned).signed();
        let exponent = field - denormal.select(bias - 1 + fraction_bits as i32, bias - 1);
        let significand = Self::from_bits(bits.apply(Op::AndNot, field_mask).apply(Op::Or, self.like(0.5).bits()));
        let zero = self.compare(Op::FEq, 0.0);
        (significand.unless(zero, self), zero.select(0, exponent))
    }

    /// `self * 2^exponent`. The power is applied in three steps, as it may not fit where the product does. The largest
    /// comes last, so that only it rounds.
    pub fn scale(self, exponent: I32<'b>) -> Self {
        let (fraction_bits, bias) = self.format();
        let step = |exponent: I32<'b>| exponent.clamp(1 - bias, bias);
        let last = step(exponent);
        let middle = step(exponent - last);
        let power = |exponent: I32<'b>| {
            let field = Int::from((exponent + bias).unsigned()).resize(self.bits().width(), Signedness::Unsigned);
            Self::from_bits(field.shift(Op::Shl, fraction_bits))
        };
        self * power(step(exponent - last - middle)) * power(middle) * power(last)
    }

    /// The number of fraction bits, and the exponent's bias.
    fn format(self) -> (u32, i32) {
        if self.is_double() {
            (f64::MANTISSA_DIGITS - 1, f64::MAX_EXP - 1)
        } else {
            (f32::MANTISSA_DIGITS - 1, f32::MAX_EXP - 1)
        }
    }

    fn bits(self) -> Int<'b> {
        Int::new(self.b, self.unary(Op::ToBits).value, self.b.ty(self.value).bits())
    }

    fn from_bits(bits: Int<'b>) -> Self {
        Self::new(bits.builder(), bits.value()).unary(Op::FromBits)
    }
}
