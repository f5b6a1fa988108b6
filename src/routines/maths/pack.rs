//! Normalised numbers packed in a word: `PackUnorm4x8` and its kin.

use super::Int;
use super::Signedness::{self, Signed, Unsigned};
use crate::ir::{F32, U32};

/// The least number that a field stands for, and the field's value for 1.
fn range(width: u32, signedness: Signedness) -> (f32, f32) {
    match signedness {
        Signed => (-1.0, ((1 << (width - 1)) - 1) as f32),
        Unsigned => (0.0, ((1 << width) - 1) as f32),
    }
}

/// Packs two or four numbers, the first lowest.
pub fn normalised<'b>(numbers: &[F32<'b>], signedness: Signedness) -> U32<'b> {
    let width = u32::BITS / numbers.len() as u32;
    let (least, one) = range(width, signedness);
    let field =
        |x: &F32<'b>| Int::from((x.clamp(least, 1.0) * one).to_nearest_i32().unsigned()).resize(width, Unsigned);
    Int::concatenate(&numbers.iter().map(field).collect::<Vec<_>>()).word(Unsigned)
}

/// Unpacks `count` numbers, the lowest first.
pub fn unpack_normalised(word: U32<'_>, count: u32, signedness: Signedness) -> impl Iterator<Item = F32<'_>> {
    let width = u32::BITS / count;
    let (least, one) = range(width, signedness);
    Int::from(word).parts(width).map(move |field| {
        let number = field.word(signedness).signed().to_f32() / one;
        if signedness == Signed { number.max(least) } else { number }
    })
}
