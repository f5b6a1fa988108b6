//! Bit counts and packed arithmetic.

use crate::ir::U32;

/// Sums ever wider fields (Warren, "Hacker's Delight", 5-1).
pub fn count_ones(a: U32) -> U32 {
    let pairs = a - ((a >> 1) & 0x5555_5555);
    let nibbles = (pairs & 0x3333_3333) + ((pairs >> 2) & 0x3333_3333);
    let bytes = (nibbles + (nibbles >> 4)) & 0x0f0f_0f0f;
    (bytes * 0x0101_0101) >> 24
}

/// Reads the count off a float's exponent.
pub fn leading_zeros(a: U32) -> U32 {
    const TOP_BIT_EXPONENT: i32 = 127 + 31;
    // With the bit below the highest cleared, rounding cannot carry into the exponent.
    let float = (a & !(a >> 1)).signed().to_f32();
    let sign_and_exponent = (float.to_bits() >> (f32::MANTISSA_DIGITS - 1)).signed();
    (TOP_BIT_EXPONENT - sign_and_exponent).clamp(0, 32).unsigned()
}

pub fn reverse(a: U32) -> U32 {
    let swaps = [(4, 0x0f0f_0f0f), (2, 0x3333_3333), (1, 0x5555_5555)];
    swaps.into_iter().fold(a.pick_bytes(0x0001_0203), |a, (width, low)| ((a >> width) & low) | ((a & low) << width))
}

pub fn mul_high16<'b>(a: U32<'b>, b: U32<'b>) -> U32<'b> {
    let (low, high) = ((a & 0xffff) * (b & 0xffff), (a >> 16) * (b >> 16));
    (low >> 16) | (high & 0xffff_0000)
}

/// Takes the even and the odd bytes apart, since a single product cannot saturate.
pub fn dot8<'b>(a: U32<'b>, b: U32<'b>, addend: U32<'b>) -> U32<'b> {
    let [even, odd] = [0x00ff_00ff, 0xff00_ff00].map(|bytes| (a & bytes).pair_dot8(b).dot16(0x0001_0001));
    addend + (even + odd)
}
