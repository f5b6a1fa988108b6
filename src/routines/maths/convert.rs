//! Conversions between number types that the IR has no single operation for. Each rounds once.

use super::Signedness::{self, Signed, Unsigned};
use super::{Int, Real};
use crate::ir::{F32, F64, Op, U32, U64};

const TWO_TO_31: f64 = (1u64 << 31) as f64;
const TWO_TO_32: f64 = (1u64 << 32) as f64;
const SIGN: u32 = 1 << 31;
/// The least normal f16.
const HALF_MIN_POSITIVE: f32 = half::f16::MIN_POSITIVE.to_f32_const();

/// The direction of a narrowing conversion.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    /// To the nearest, ties to even.
    Nearest,
    /// Towards zero.
    TowardsZero,
}

/// The bits of `x` as an f16.
pub fn to_half(x: Real<'_>, rounding: Rounding) -> U32<'_> {
    let single = if x.is_double() { round_to_odd(x.builder().typed(x.value())) } else { x.single() };
    let nearest = single.to_half();
    match rounding {
        Rounding::Nearest => nearest,
        Rounding::TowardsZero => nearest.half_to_f32().abs().gt(single.abs()).select(nearest - 1, nearest),
    }
}

/// `x` as an f32.
pub fn to_single(x: Real<'_>, rounding: Rounding) -> F32<'_> {
    if rounding == Rounding::Nearest || !x.is_double() {
        return x.single();
    }
    truncate(x.builder().typed(x.value())).bitcast()
}

/// The bits of the f32 next to `x` on the side of zero.
fn truncate(x: F64<'_>) -> U32<'_> {
    let nearest = x.to_f32();
    nearest.to_f64().abs().gt(x.abs()).select(nearest.to_bits() - 1, nearest.to_bits())
}

/// Truncates, and sets the last bit if that lost anything. Rounding the result again to a format at least two bits
/// shorter is the same as rounding `x` once (Boldo and Melquiond, "When double rounding is odd").
fn round_to_odd(x: F64<'_>) -> F32<'_> {
    let truncated = truncate(x);
    x.to_f32().to_f64().eq(x).select(truncated, truncated | 1).bitcast()
}

/// `OpQuantizeToF16`: the nearest f16, with denormals flushed to zero.
pub fn quantise_to_half(x: F32<'_>) -> F32<'_> {
    let rounded = x.round_to_half();
    rounded.abs().lt(HALF_MIN_POSITIVE).select((x.to_bits() & SIGN).bitcast::<f32>(), rounded)
}

/// The nearest f32 to an integer.
pub fn int_to_single(n: Int<'_>, signedness: Signedness) -> F32<'_> {
    /// An f64 cannot hold this many of the low bits of a large 64-bit number.
    const LOST_BITS: u32 = u64::BITS - f64::MANTISSA_DIGITS;
    const LOST: u64 = (1 << LOST_BITS) - 1;
    match (n.width(), signedness) {
        (64, _) => {
            // Folding the lost bits into the one above them rounds to odd, so the step through f64 is exact.
            let bits: U64 = n.builder().typed(n.value());
            let odd = (bits | ((bits & LOST) + LOST)) & !LOST;
            let magnitude = if signedness == Signed { bits.bitcast::<i64>().abs().bitcast() } else { bits };
            let exact = magnitude.lt(1 << f64::MANTISSA_DIGITS).select(bits, odd);
            int_to_double(exact.into(), signedness).to_f32()
        }
        (_, Signed) => n.word(Signed).signed().to_f32(),
        (_, Unsigned) => n.word(Unsigned).to_f32(),
    }
}

/// The nearest f64 to an integer.
pub fn int_to_double(n: Int<'_>, signedness: Signedness) -> F64<'_> {
    match (n.width(), signedness) {
        (64, _) => {
            let bits: U64 = n.builder().typed(n.value());
            let low = int_to_double(bits.low().into(), Unsigned);
            int_to_double(bits.high().into(), signedness).mul_add(TWO_TO_32, low)
        }
        (_, Signed) => n.word(Signed).signed().to_f64(),
        (_, Unsigned) => (n.word(Unsigned) ^ SIGN).signed().to_f64() + TWO_TO_31,
    }
}

/// `x` rounded towards zero to an integer of `width` bits. Out of range the result is arbitrary, but repeatable.
pub fn to_int(x: Real<'_>, width: u32, signedness: Signedness) -> Int<'_> {
    let b = x.builder();
    let word = match (width, signedness) {
        (64, _) => {
            let whole = x.double().unary(Op::Trunc);
            let high = (whole * TWO_TO_32.recip()).unary(Op::Floor);
            let low = high.mul_add(-TWO_TO_32, whole);
            return Int::concatenate(&[to_int(low, 32, Unsigned), to_int(high, 32, signedness)]);
        }
        (32, Unsigned) if x.is_double() => {
            // It saturates, as the conversion of an f32 does.
            let whole = b.splat(f64::from(u32::MAX)).min(b.typed::<f64>(x.value()).trunc());
            (whole - TWO_TO_31).to_i32().unsigned() ^ SIGN
        }
        (32, Unsigned) => x.single().to_u32(),
        _ => b.typed(b.op(Op::FToS, &[x.value()])),
    };
    Int::from(word).resize(width, Unsigned)
}
