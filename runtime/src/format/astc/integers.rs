//! "Integer Sequence Encoding", and the unquantising of what it holds.

use self::Range::{Bits, Quint, Trit};
use super::bits;

/// The values that an integer can have: so many low bits, under nothing or under one digit of base three or five.
#[derive(Clone, Copy, Debug)]
pub(super) enum Range {
    Bits(u32),
    Trit(u32),
    Quint(u32),
}

/// By the number that a block's mode gives.
#[rustfmt::skip]
pub(super) const WEIGHT_RANGES: [Range; 12] = [
    Bits(1), Trit(0), Bits(2), Quint(0), Trit(1), Bits(3), Quint(1), Trit(2), Bits(4), Quint(2), Trit(3), Bits(5),
];

/// Widest first: a block uses the first that fits.
#[rustfmt::skip]
pub(super) const COLOR_RANGES: [Range; 17] = [
    Bits(8), Trit(6), Quint(5), Bits(7), Trit(5), Quint(4), Bits(6), Trit(4), Quint(3), Bits(5), Trit(3), Quint(2),
    Bits(4), Trit(2), Quint(1), Bits(3), Trit(1),
];

/// An integer's digit and its low bits.
type Integer = (u32, u32);

impl Range {
    /// The number of low bits, and how many bits of a group's packed digits follow each of the group's integers.
    fn layout(self) -> (u32, &'static [u32]) {
        match self {
            Bits(low) => (low, &[0]),
            Trit(low) => (low, &[2, 2, 1, 2, 1]),
            Quint(low) => (low, &[3, 2, 2]),
        }
    }

    /// The bits that `count` integers take.
    pub fn size(self, count: u32) -> u32 {
        let (low, shares) = self.layout();
        count * low + (count * shares.iter().sum::<u32>()).div_ceil(shares.len() as u32)
    }

    /// The `count` integers at the bottom of `stream`.
    pub fn unpack(self, stream: u128, count: u32) -> impl Iterator<Item = Integer> {
        let (low, shares) = self.layout();
        // A last group that is cut short reads zeros.
        let mut stream = stream & ((1 << self.size(count)) - 1);
        let group = move || {
            let (mut lows, mut packed, mut filled) = ([0; 5], 0, 0);
            for (value, &share) in lows.iter_mut().zip(shares) {
                *value = bits(stream, 0, low);
                packed |= bits(stream, low, share) << filled;
                (stream, filled) = (stream >> (low + share), filled + share);
            }
            let digits = if let Quint(_) = self { quints(packed) } else { trits(packed) };
            digits.into_iter().zip(lows).take(shares.len())
        };
        std::iter::repeat_with(group).flatten().take(count as usize)
    }

    /// "Endpoint Unquantization": a value from 0 to 255.
    pub fn color(self, integer: Integer) -> u8 {
        const TRITS: [(&str, u32); 6] =
            [("", 204), ("b000b0bb0", 93), ("cb000cbcb", 44), ("dcb000dcb", 22), ("edcb000ed", 11), ("fedcb000f", 5)];
        const QUINTS: [(&str, u32); 5] =
            [("", 113), ("b0000bb00", 54), ("cb0000cbc", 26), ("dcb0000dc", 13), ("edcb0000e", 6)];
        match self {
            Bits(low) => repeat(integer.1, low, 8),
            Trit(low) => stretch(integer, TRITS[low as usize - 1], 8),
            Quint(low) => stretch(integer, QUINTS[low as usize - 1], 8),
        }
    }

    /// "Weight Unquantization": a value from 0 to 64.
    pub fn weight(self, integer: Integer) -> u8 {
        let value = match self {
            Bits(low) => repeat(integer.1, low, 6),
            Trit(0) => [0, 32, 63][integer.0 as usize],
            Quint(0) => [0, 16, 32, 47, 63][integer.0 as usize],
            Trit(low) => stretch(integer, [("", 50), ("b000b0b", 23), ("cb000cb", 11)][low as usize - 1], 6),
            Quint(low) => stretch(integer, [("", 28), ("b0000b0", 13)][low as usize - 1], 6),
        };
        value + u8::from(value > 32)
    }
}

/// Fills `width` bits with copies of a value of `count` bits.
fn repeat(value: u32, count: u32, width: u32) -> u8 {
    let copies = width.div_ceil(count);
    ((0..copies).fold(0, |all, _| all << count | value) >> (copies * count - width)) as u8
}

/// Scales an integer to `width` bits. `pattern` places its low bits, named from `a` up, and `a` mirrors the result.
fn stretch((digit, low): Integer, (pattern, step): (&str, u32), width: u32) -> u8 {
    let bit = |name: u8| if name == b'0' { 0 } else { bits(low, (name - b'a').into(), 1) };
    let value = (digit * step + pattern.bytes().fold(0, |all, name| all << 1 | bit(name))) >> 2;
    (value ^ (bit(b'a') * ((1 << width) - 1))) as u8
}

/// Five digits of base three from eight bits.
fn trits(packed: u32) -> [u32; 5] {
    let (rest, fourth, fifth) = match (bits(packed, 2, 3), bits(packed, 5, 2)) {
        (7, _) => (bits(packed, 5, 3) << 2 | bits(packed, 0, 2), 2, 2),
        (_, 3) => (bits(packed, 0, 5), bits(packed, 7, 1), 2),
        (_, fourth) => (bits(packed, 0, 5), fourth, bits(packed, 7, 1)),
    };
    match (bits(rest, 0, 2), bits(rest, 2, 2), bits(rest, 4, 1)) {
        (3, first, second) => [first.min(2), second, 2, fourth, fifth],
        (first, 3, _) => [first, 2, 2, fourth, fifth],
        (first, second, third) => [first, second, third, fourth, fifth],
    }
}

/// Three digits of base five from seven bits.
fn quints(packed: u32) -> [u32; 5] {
    let (lowest, middle) = (bits(packed, 0, 1), bits(packed, 3, 2));
    let (first, third) = match (bits(packed, 1, 2), bits(packed, 5, 2)) {
        (3, 0) => return [4, 4, if lowest == 1 { 4 } else { middle }, 0, 0],
        (3, high) => ((high ^ 3) << 1 | lowest, 4),
        (_, third) => (bits(packed, 0, 3), third),
    };
    if first == 5 { [middle, 4, third, 0, 0] } else { [first, middle, third, 0, 0] }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn every_group_of_digits_has_a_code() {
        assert_eq!(
            (0..256).map(trits).filter(|group| group.iter().all(|&t| t < 3)).collect::<BTreeSet<_>>().len(),
            243
        );
        assert_eq!(
            (0..128).map(quints).filter(|group| group.iter().all(|&q| q < 5)).collect::<BTreeSet<_>>().len(),
            125
        );
    }

    #[test]
    fn every_range_spreads_evenly_from_end_to_end() {
        let check = |range: Range, unquantise: fn(Range, Integer) -> u8, max: f32| {
            let digits = [1, 0, 5, 0, 3][range.layout().1.len() - 1];
            let all = (0..digits).flat_map(|digit| (0..1 << range.layout().0).map(move |low| (digit, low)));
            let mut values: Vec<_> = all.map(|integer| unquantise(range, integer)).collect();
            values.sort_unstable();
            for (index, &value) in values.iter().enumerate() {
                assert!((f32::from(value) - max * index as f32 / (values.len() - 1) as f32).abs() < 1.5, "{range:?}");
            }
        };
        COLOR_RANGES.into_iter().for_each(|range| check(range, Range::color, 255.0));
        WEIGHT_RANGES.into_iter().for_each(|range| check(range, Range::weight, 64.0));
    }
}
