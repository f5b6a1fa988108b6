//! Operations across the lanes of a subgroup, built from the IR's ballot, shuffle and swizzle.

use crate::ir::{Bool, Builder, Lanes, Op, Type, U32, Value};

/// The invocations in a subgroup, on every back end.
pub const SIZE: u32 = Lanes::SUBGROUP.get();
/// A ballot with every invocation's bit set.
pub const EVERYONE: u32 = (1 << SIZE) - 1;

/// Joins the values of two lanes.
pub type Combine<'a> = &'a dyn Fn(Value, Value) -> Value;

/// The invocation's place in its subgroup.
pub fn invocation(b: &Builder) -> U32<'_> {
    b.lane_index() & (SIZE - 1)
}

/// A bit for each executing invocation in which `condition` holds.
pub fn ballot(condition: Bool<'_>) -> U32<'_> {
    (condition & condition.builder().active()).ballot()
}

/// The place of the first executing invocation.
pub fn first(b: &Builder) -> U32<'_> {
    let active = b.active().ballot();
    (!active & (active - 1)).count_ones()
}

/// Moves a value of any type between lanes, given a way to move a word.
fn by_words<'b>(b: &'b Builder, value: Value, move_word: &dyn Fn(U32<'b>) -> U32<'b>) -> Value {
    match b.ty(value) {
        Type::Bool => move_word(b.typed::<bool>(value).select(1, 0)).ne(0).value(),
        Type::I32 => move_word(b.typed(value)).value(),
        Type::I64 => move_word(b.typed::<u64>(value).low()).join(move_word(b.typed::<u64>(value).high())).value(),
        Type::F32 | Type::F64 => b.op(Op::FromBits, &[by_words(b, b.op(Op::ToBits, &[value]), move_word)]),
    }
}

/// The value in invocation `source` of the subgroup.
pub fn shuffle(value: Value, source: U32<'_>) -> Value {
    by_words(source.builder(), value, &|word| word.shuffle(source))
}

/// The value in the invocation whose place differs from this one's in the bits of `mask`.
pub fn exchange(value: Value, mask: U32<'_>) -> Value {
    let b = mask.builder();
    match mask.as_constant() {
        Some(mask @ 0..4) => by_words(b, value, &|word| word.swizzle([0, 1, 2, 3].map(|lane| lane ^ mask as u8))),
        _ => shuffle(value, invocation(b) ^ mask),
    }
}

/// The value in invocation `source` of the quad. It needs no more lanes than a quad.
pub fn quad_broadcast(value: Value, source: U32<'_>) -> Value {
    by_words(source.builder(), value, &|word| {
        (1..4)
            .fold(word.swizzle([0; 4]), |other, lane| source.eq(u32::from(lane)).select(word.swizzle([lane; 4]), other))
    })
}

/// `value` in executing lanes, and `identity` in the others.
fn contribution(b: &Builder, value: Value, identity: Value) -> Value {
    b.op(Op::Select, &[b.active().value(), value, identity])
}

/// 1, 2, 4 and so on, below `end`.
fn strides(end: u32) -> impl Iterator<Item = u32> {
    (0..end.ilog2()).map(|step| 1 << step)
}

/// Combines the executing lanes of each `cluster` of adjacent ones, a power of two up to [`SIZE`].
pub fn reduce(b: &Builder, value: Value, identity: Value, cluster: u32, combine: Combine<'_>) -> Value {
    let start = contribution(b, value, identity);
    strides(cluster).fold(start, |sum, stride| combine(sum, exchange(sum, b.splat(stride))))
}

/// Combines the executing lanes before each lane, and the lane itself if `inclusive`.
pub fn scan(b: &Builder, value: Value, identity: Value, inclusive: bool, combine: Combine<'_>) -> Value {
    let place = invocation(b);
    let earlier =
        |value, stride| b.op(Op::Select, &[place.lt(stride).value(), identity, shuffle(value, place - stride)]);
    let own = contribution(b, value, identity);
    let start = if inclusive { own } else { earlier(own, 1) };
    strides(SIZE).fold(start, |sum, stride| combine(earlier(sum, stride), sum))
}
