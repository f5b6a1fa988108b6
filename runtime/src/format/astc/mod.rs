//! The LDR profile of ASTC (Khronos Data Format Specification, "ASTC Compressed Texture Image Formats").
//!
//! A block starts with its mode and the endpoint modes of up to four partitions. The [`endpoints`] follow, and a grid of
//! weights grows down from the last bit; both are [`integers`] packed in mixed radix. A texel blends the two endpoints
//! of its partition by a weight interpolated from the grid. Illegal blocks and HDR texels take the error colour, which
//! Vulkan requires and the decoder crates do not give.

mod endpoints;
mod integers;

use self::integers::{COLOR_RANGES, Range, WEIGHT_RANGES};

const ERROR_COLOR: [u8; 4] = [0xff, 0, 0xff, 0xff];
/// The low nine bits of a block of one colour.
const VOID_EXTENT: u32 = 0x1fc;
const MAX_WEIGHTS: u32 = 64;
const WEIGHT_BITS: std::ops::RangeInclusive<u32> = 24..=96;
const MAX_COLOR_VALUES: u32 = 18;
/// The weight that picks the second endpoint.
const FULL_WEIGHT: u32 = 64;

/// The `count` bits, at most 32, from bit `first` up.
fn bits(source: impl Into<u128>, first: u32, count: u32) -> u32 {
    (source.into() >> first & ((1 << count) - 1)) as u32
}

/// Decodes a block of `size` texels into rows of RGBA8.
pub(super) fn decode(block: u128, size: [u32; 2], is_srgb: bool, texels: &mut [[u8; 4]]) {
    let narrow = |value: u32| if is_srgb { value >> 8 } else { (value * 0xff + 0x8000) >> 16 } as u8;
    if bits(block, 0, 9) == VOID_EXTENT {
        return texels.fill(void_extent(block).map_or(ERROR_COLOR, |color| color.map(narrow)));
    }
    let Some(block) = Block::parse(block, size) else { return texels.fill(ERROR_COLOR) };
    let widen = |value: u8| u32::from(value) << 8 | if is_srgb { 0x80 } else { value.into() };
    let endpoints = block.endpoints.map(|pair| pair.map(|pair| pair.map(|color| color.map(widen))));
    let steps = [0, 1].map(|axis| (1024 + size[axis] / 2) / (size[axis] - 1) * (block.grid[axis] - 1));
    for (y, row) in (0..).zip(texels.chunks_exact_mut(size[0] as usize)) {
        for (x, texel) in (0..).zip(row) {
            *texel = endpoints[block.partition_at(x, y)].map_or(ERROR_COLOR, |[first, second]| {
                let weights = block.weights_at((steps[0] * x + 32) >> 6, (steps[1] * y + 32) >> 6);
                std::array::from_fn(|channel| {
                    let sum = first[channel] * (FULL_WEIGHT - weights[channel]) + second[channel] * weights[channel];
                    narrow((sum + FULL_WEIGHT / 2) / FULL_WEIGHT)
                })
            });
        }
    }
}

/// The colour of a void-extent block, if it is LDR and its extent is absent or not empty.
fn void_extent(block: u128) -> Option<[u32; 4]> {
    let [left, right, top, bottom] = [0, 1, 2, 3].map(|index| bits(block, 12 + 13 * index, 13));
    let has_no_extent = left & right & top & bottom == 0x1fff;
    let is_legal = bits(block, 9, 1) == 0 && (has_no_extent || (left < right && top < bottom));
    is_legal.then(|| [0, 1, 2, 3].map(|channel| bits(block, 64 + 16 * channel, 16)))
}

/// The table "2D Block Mode Layout": the grid's size, the weights' range, and whether there are two planes of them.
fn block_mode(mode: u32) -> Option<([u32; 2], Range, bool)> {
    let (a, b) = (bits(mode, 5, 2), bits(mode, 7, 2));
    let (mut is_precise, mut is_dual) = (bits(mode, 9, 1), bits(mode, 10, 1));
    let (range, grid) = match (bits(mode, 0, 2), bits(mode, 2, 2), b) {
        (0, 0, _) => return None,
        (0, range, 0) => (range, [12, a + 2]),
        (0, range, 1) => (range, [a + 2, 12]),
        (0, range, 2) => {
            (is_precise, is_dual) = (0, 0);
            (range, [a + 6, bits(mode, 9, 2) + 6])
        }
        (0, range, _) => (range, *[[6, 10], [10, 6]].get(a as usize)?),
        (range, 0, _) => (range, [b + 4, a + 2]),
        (range, 1, _) => (range, [b + 8, a + 2]),
        (range, 2, _) => (range, [a + 2, b + 8]),
        (range, _, 0 | 1) => (range, [a + 2, b + 6]),
        (range, ..) => (range, [b, a + 2]),
    };
    Some((grid, WEIGHT_RANGES[(6 * is_precise + 2 * (range - 1) + bits(mode, 4, 1)) as usize], is_dual == 1))
}

/// A legal block, unpacked.
struct Block {
    grid: [u32; 2],
    /// From 0 to [`FULL_WEIGHT`], in rows, for each plane.
    weights: [[u8; MAX_WEIGHTS as usize]; 2],
    /// The channel that has weights of its own.
    second_plane: Option<usize>,
    sawteeth: [[u32; 3]; 4],
    /// `None` for an HDR partition.
    endpoints: [Option<[[u8; 4]; 2]>; 4],
}

impl Block {
    fn parse(block: u128, size: [u32; 2]) -> Option<Self> {
        let (grid, weight_range, is_dual) = block_mode(bits(block, 0, 11))?;
        let (partitions, weight_count) = (bits(block, 11, 2) + 1, (grid[0] * grid[1]) << u32::from(is_dual));
        let weight_bits = weight_range.size(weight_count);
        let fits = grid[0] <= size[0] && grid[1] <= size[1] && weight_count <= MAX_WEIGHTS;
        if !fits || !WEIGHT_BITS.contains(&weight_bits) || (is_dual && partitions == 4) {
            return None;
        }

        // What the header has no room for lies just below the weights.
        let mut end = u128::BITS - weight_bits;
        let mut take_last = |count: u32| {
            end -= count;
            bits(block, end, count)
        };
        let (start, modes) = match (partitions, bits(block, 23, 2)) {
            (1, _) => (17, [bits(block, 13, 4); 4]),
            (_, 0) => (29, [bits(block, 25, 4); 4]),
            (_, class) => {
                let each = bits(block, 25, 4) | take_last(3 * partitions - 4) << 4;
                (29, [0, 1, 2, 3].map(|i| (class - 1 + bits(each, i, 1)) << 2 | bits(each, partitions + 2 * i, 2)))
            }
        };
        let second_plane = is_dual.then(|| take_last(2) as usize);

        let modes = &modes[..partitions as usize];
        let count = Some(modes.iter().map(|&mode| endpoints::values(mode)).sum()).filter(|&n| n <= MAX_COLOR_VALUES)?;
        let range = COLOR_RANGES.into_iter().find(|range| start + range.size(count) <= end)?;
        let mut values = range.unpack(block >> start, count).map(|value| range.color(value));
        let (mut endpoints, mut weights) = ([None; 4], [[0; MAX_WEIGHTS as usize]; 2]);
        for (pair, &mode) in endpoints.iter_mut().zip(modes) {
            *pair = endpoints::decode(mode, &mut values);
        }
        for (index, value) in weight_range.unpack(block.reverse_bits(), weight_count).enumerate() {
            let (plane, point) = if is_dual { (index % 2, index / 2) } else { (0, index) };
            weights[plane][point] = weight_range.weight(value);
        }
        Some(Self { grid, weights, second_plane, sawteeth: sawteeth(bits(block, 13, 10), partitions, size), endpoints })
    }

    /// "Weight Infill": the weight of each channel at a point of the grid, given in sixteenths of a cell.
    fn weights_at(&self, x: u32, y: u32) -> [u32; 4] {
        let (top, right, down) = (y / 16 * self.grid[0] + x / 16, x % 16, y % 16);
        let (bottom, both) = (top + self.grid[0], (right * down + 8) >> 4);
        let weight = |plane: usize| {
            // A point past the grid's end has no share.
            let at = |point: u32| u32::from(self.weights[plane][(point % MAX_WEIGHTS) as usize]);
            let upper = at(top) * (16 + both - right - down) + at(top + 1) * (right - both);
            (upper + at(bottom) * (down - both) + at(bottom + 1) * both + 8) >> 4
        };
        let mut weights = [weight(0); 4];
        if let Some(channel) = self.second_plane {
            weights[channel] = weight(1);
        }
        weights
    }

    /// The partition whose sawtooth is highest.
    fn partition_at(&self, x: u32, y: u32) -> usize {
        let heights = self.sawteeth.map(|[across, down, phase]| (across * x + down * y + phase) % 64);
        (1..4).fold(0, |best, other| if heights[other] > heights[best] { other } else { best })
    }
}

/// "Partition Pattern Generation": the two slopes and the phase of each partition's sawtooth. An absent one is flat.
fn sawteeth(seed: u32, partitions: u32, size: [u32; 2]) -> [[u32; 3]; 4] {
    let is_small = size[0] * size[1] < 31;
    let random = hash(seed + 1024 * (partitions - 1));
    let mut shifts = [if partitions == 3 { 6 } else { 5 }, 5 - bits(seed, 1, 1)];
    shifts.rotate_left(seed as usize % 2);
    [0, 1, 2, 3].map(|partition| {
        let slope = |axis: u32| {
            bits(random, 8 * partition + 4 * axis, 4).pow(2) >> shifts[axis as usize] << u32::from(is_small)
        };
        if partition < partitions { [slope(0), slope(1), random >> (14 - 4 * partition)] } else { [0; 3] }
    })
}

fn hash(mut value: u32) -> u32 {
    value ^= value >> 15;
    value = value.wrapping_mul(0xeede_0891);
    value ^= value >> 5;
    value = value.wrapping_add(value << 16);
    value ^= value >> 7;
    value ^= value >> 3;
    value ^= value << 6;
    value ^ value >> 17
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decoded(block: u128) -> [[u8; 4]; 16] {
        let mut texels = [[0; 4]; 16];
        decode(block, [4, 4], false, &mut texels);
        texels
    }

    /// A 4x4 grid of 2-bit weights that count 0, 1, 2, 3 along each row, and two 8-bit endpoint values.
    fn ramp(endpoint_mode: u128) -> u128 {
        0x42 | endpoint_mode << 13 | 0x10 << 17 | 0x90 << 25 | 0xe4e4_e4e4u128.reverse_bits()
    }

    #[test]
    fn weights_blend_the_endpoints() {
        // The weights unquantise to 0, 21, 43 and 64 sixty-fourths.
        let row = [0x10, 0x10 + 42, 0x10 + 86, 0x90].map(|grey| [grey, grey, grey, 0xff]);
        assert_eq!(decoded(ramp(0)), [row; 4].as_flattened());
    }

    #[test]
    fn illegal_and_hdr_blocks_take_the_error_colour() {
        let one_colour = 0xffff_0000_8080_4040_ffff_ffff_ffff_fdfc;
        assert_eq!(decoded(one_colour), [[0x40, 0x80, 0, 0xff]; 16]);
        let (hdr, empty_extent, reserved_mode) = (one_colour | 1 << 9, one_colour & !(1 << 25), 0);
        let grid_too_wide = ramp(0) | 1 << 7;
        for block in [hdr, empty_extent, reserved_mode, grid_too_wide, ramp(2)] {
            assert_eq!(decoded(block), [ERROR_COLOR; 16], "{block:x}");
        }
    }
}
