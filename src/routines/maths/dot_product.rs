//! Integer dot products (SPV_KHR_integer_dot_product), without their accumulation.

use super::Int;
use super::Signedness::{self, Signed, Unsigned};
use crate::ir::{Op, U32};

/// The high bit of each byte. Flipping it adds 128 to a signed byte, or takes 128 from an unsigned one.
const BYTE_SIGNS: u32 = 0x8080_8080;

/// One operand: its components, and how to read them.
pub type Factor<'a, 'b> = (&'a [Int<'b>], Signedness);

/// The dot product of two vectors of equal length and width, wrapped to `width` bits.
pub fn of_vectors<'b>((a, a_sign): Factor<'_, 'b>, (b, b_sign): Factor<'_, 'b>, width: u32) -> Int<'b> {
    let pack = |parts: &[Int<'b>]| Int::concatenate(parts).word(Unsigned);
    if a.len() == 4 && a[0].width() == 8 {
        return of_packed((pack(a), a_sign), (pack(b), b_sign), width);
    }
    let products = a.iter().zip(b).map(|(x, y)| x.resize(width, a_sign).apply(Op::Mul, y.resize(width, b_sign)));
    products.reduce(|sum, product| sum.apply(Op::Add, product)).expect("a vector has components")
}

/// The dot product of the bytes of two words, wrapped to `width` bits.
pub fn of_packed<'b>((a, a_sign): (U32<'b>, Signedness), (b, b_sign): (U32<'b>, Signedness), width: u32) -> Int<'b> {
    // `dot8` takes unsigned bytes and signed ones. An operand of the wrong kind is biased by 128, and the excess, which
    // depends on the other operand alone, is taken off.
    let exact = match (a_sign, b_sign) {
        (Unsigned, Signed) => a.dot8(b, 0),
        (Signed, Unsigned) => b.dot8(a, 0),
        (Signed, Signed) => (a ^ BYTE_SIGNS).dot8(b, -a.builder().splat(BYTE_SIGNS).dot8(b, 0)),
        (Unsigned, Unsigned) => a.dot8(b ^ BYTE_SIGNS, -a.dot8(BYTE_SIGNS, 0)),
    };
    Int::from(exact).resize(width, Signed)
}
