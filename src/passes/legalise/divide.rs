//! Integer division, which no CPU does on vectors, by way of f64.

use super::convert::{unsigned_to_double, whole_to_word};
use crate::ir::{Builder, Constant, F64, Op, Type, U32, U64, Value};

const TWO_TO_32: f64 = (1u64 << 32) as f64;

/// Any of the four divisions, of either integer type.
pub fn divide(b: &Builder, op: Op, dividend: Value, divisor: Value) -> Value {
    let ty = b.ty(dividend);
    let unsigned = |dividend, divisor| match ty {
        Type::I32 => word_quotient(b.typed(dividend), b.typed(divisor)).value(),
        _ => long_quotient(b.typed(dividend), b.typed(divisor)).value(),
    };
    let quotient = if matches!(op, Op::UDiv | Op::URem) {
        unsigned(dividend, divisor)
    } else {
        let size = unsigned(magnitude(b, dividend), magnitude(b, divisor));
        with_sign_of(b, size, b.op(Op::Xor, &[dividend, divisor]))
    };
    if matches!(op, Op::URem | Op::SRem) {
        return b.op(Op::Sub, &[dividend, b.op(Op::Mul, &[quotient, divisor])]);
    }
    let by_zero = b.op(Op::Eq, &[divisor, b.constant(Constant::zero(ty))]);
    b.op(Op::Select, &[by_zero, b.constant(Constant::new(ty, u64::MAX)), quotient])
}

/// The absolute value, wrapping.
pub fn magnitude(b: &Builder, a: Value) -> Value {
    if b.ty(a) == Type::I32 { b.op(Op::Abs, &[a]) } else { with_sign_of(b, a, a) }
}

/// `a`, negated where `signed` is negative.
fn with_sign_of(b: &Builder, a: Value, signed: Value) -> Value {
    let sign = b.op(Op::SShr, &[signed, b.constant(b.ty(a).bits() - 1)]);
    b.op(Op::Sub, &[b.op(Op::Xor, &[a, sign]), sign])
}

/// A quotient that is not whole is too far from a whole number to round to one.
fn word_quotient<'b>(dividend: U32<'b>, divisor: U32<'b>) -> U32<'b> {
    whole_to_word((unsigned_to_double(dividend) / unsigned_to_double(divisor)).trunc())
}

/// Takes two estimates that are never too large and have 49 good bits each, after which at most one is missing.
fn long_quotient<'b>(dividend: U64<'b>, divisor: U64<'b>) -> U64<'b> {
    /// Further below one than an estimate's four roundings can make up.
    const JUST_UNDER_ONE: f64 = 1.0 - 4.0 * f64::EPSILON;
    let to_double = |a: U64<'b>| unsigned_to_double(a.high()) * TWO_TO_32 + unsigned_to_double(a.low());
    let to_long = |whole: F64<'b>| {
        let high = (whole * TWO_TO_32.recip()).trunc();
        whole_to_word(whole - high * TWO_TO_32).join(whole_to_word(high))
    };
    let reciprocal = JUST_UNDER_ONE / to_double(divisor);
    let step = |rest: U64<'b>| {
        let estimate = to_long((to_double(rest) * reciprocal).trunc());
        (estimate, rest - estimate * divisor)
    };
    let (first, rest) = step(dividend);
    let (second, rest) = step(rest);
    first + second + rest.ge(divisor).select(1, 0)
}
