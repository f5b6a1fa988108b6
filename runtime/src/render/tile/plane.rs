//! A tile's planes, and their copying to and from linear images.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, u32x16, u64x8};

use crate::format::{Class, Numeric};
use crate::image::Surface;
use crate::render::layout::{BLOCK_LANES, PLANE_BYTES, Rect, TILE_HEIGHT, TILE_WIDTH};

/// The width in pixels of a block.
pub const BLOCK_WIDTH: usize = 8;
/// The blocks in a row of quads.
pub const ROW_BLOCKS: usize = WIDTH / BLOCK_WIDTH;
/// The rows of quads in a tile.
pub const QUAD_ROWS: usize = TILE_HEIGHT as usize / 2;

/// The blocks in a tile.
pub const TILE_BLOCKS: usize = QUAD_ROWS * ROW_BLOCKS;
/// The column of each lane in its block.
pub const LANE_X: [i32; BLOCK_LANES] = [0, 1, 0, 1, 2, 3, 2, 3, 4, 5, 4, 5, 6, 7, 6, 7];
/// The row of each lane in its block.
pub const LANE_Y: [i32; BLOCK_LANES] = [0, 0, 1, 1, 0, 0, 1, 1, 0, 0, 1, 1, 0, 0, 1, 1];

const WIDTH: usize = TILE_WIDTH as usize;

/// One word of each of a block's pixels.
pub type Block = [u32; BLOCK_LANES];

/// One word of each of a tile's pixels, and padding.
#[derive(Clone, Copy, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct Plane(pub [Block; PLANE_BYTES as usize / size_of::<Block>()]);

/// One word of each pixel in the two rows of a row of quads.
type Lines = [[u32; WIDTH]; 2];

/// Some pixels of one tile in one layer.
#[derive(Clone, Copy)]
pub struct Window {
    /// The tile's first pixel.
    pub origin: [u16; 2],
    pub pixels: Rect,
    pub layer: u16,
}

impl Window {
    /// The columns (axis 0) or rows (axis 1), counted from the tile's first.
    #[inline(always)]
    pub fn range(&self, axis: usize) -> Range<usize> {
        usize::from(self.pixels.min[axis] - self.origin[axis])..usize::from(self.pixels.max[axis] - self.origin[axis])
    }

    /// The rows of quads.
    #[inline(always)]
    pub fn quad_rows(&self) -> Range<usize> {
        self.range(1).start / 2..self.range(1).end.div_ceil(2)
    }

    /// Where the window's part of the tile's row `y` lies in `surface`, if the row is in the window.
    #[inline(always)]
    fn texels(&self, surface: &Surface, y: usize, sample: u32) -> Option<*mut [u8]> {
        let first = [self.pixels.min[0].into(), u32::from(self.origin[1]) + y as u32, self.layer.into()];
        let bytes = self.range(0).len() * surface.format.bytes as usize;
        self.range(1).contains(&y).then(|| std::ptr::slice_from_raw_parts_mut(surface.texel(first, sample), bytes))
    }
}

impl Plane {
    /// Sets every pixel.
    #[inline(always)]
    pub fn fill(&mut self, word: u32) {
        self.0.fill([word; 16]);
    }

    /// Sets the pixels of `window`.
    pub fn fill_window(&mut self, window: &Window, word: u32) {
        for y in window.range(1) {
            let row = self.0[y / 2 * ROW_BLOCKS..].as_flattened_mut();
            window.range(0).for_each(|x| row[x / 2 * 4 + y % 2 * 2 + x % 2] = word);
        }
    }
}

/// The mask of a texel's bits if it is normalised depth, which planes hold as floats.
fn depth_mask(surface: &Surface) -> Option<i32> {
    let format = surface.format;
    let channel = format.channels[0].filter(|_| format.class == Class::Depth && format.numeric == Numeric::Unorm);
    channel.map(|channel| channel.max() as i32)
}

/// Calls `$function::<BYTES>` for the size of a texel.
macro_rules! by_size {
    ($surface:expr, $function:ident $arguments:tt) => {
        match $surface.format.bytes {
            1 => $function::<1> $arguments,
            2 => $function::<2> $arguments,
            4 => $function::<4> $arguments,
            8 => $function::<8> $arguments,
            _ => $function::<16> $arguments,
        }
    };
}

/// Reads one sample of `window` from `surface` into the planes of its words.
///
/// # Safety
/// The surface must hold the window and the sample.
#[inline(always)]
pub unsafe fn load<S: Simd>(simd: S, planes: &mut [Plane], window: &Window, surface: &Surface, sample: u32) {
    let mut lines: [Lines; 4] = bytemuck::Zeroable::zeroed();
    let depth_mask = depth_mask(surface);
    for row in window.quad_rows() {
        for line in 0..2 {
            if let Some(texels) = window.texels(surface, 2 * row + line, sample) {
                // SAFETY: the caller vouches for the texels, and only this tile writes them.
                by_size!(surface, split(unsafe { &*texels }, &mut lines, line, window.range(0)));
            }
        }
        for (plane, [upper, lower]) in planes.iter_mut().zip(&lines) {
            let pairs = plane.0[row * ROW_BLOCKS..][..ROW_BLOCKS].as_chunks_mut::<2>().0;
            for ((pair, upper), lower) in pairs.iter_mut().zip(upper.as_chunks().0).zip(lower.as_chunks().0) {
                let (left, right) = as_pairs(simd, upper).interleave(as_pairs(simd, lower));
                for (block, words) in pair.iter_mut().zip([left, right]) {
                    let words: u32x16<S> = match depth_mask {
                        Some(mask) => (words.bitcast::<i32x16<S>>() & mask).to_float::<f32x16<S>>().bitcast(),
                        None => words.bitcast(),
                    };
                    words.store_slice(block);
                }
            }
        }
    }
}

/// Writes the planes of one sample's words to `window` of `surface`.
///
/// # Safety
/// The surface must hold the window and the sample.
#[inline(always)]
pub unsafe fn store<S: Simd>(simd: S, planes: &[Plane], window: &Window, surface: &Surface, sample: u32) {
    let mut lines: [Lines; 4] = bytemuck::Zeroable::zeroed();
    let is_depth = depth_mask(surface).is_some();
    for row in window.quad_rows() {
        for (plane, [upper, lower]) in planes.iter().zip(&mut lines) {
            let pairs = plane.0[row * ROW_BLOCKS..][..ROW_BLOCKS].as_chunks::<2>().0;
            let targets = upper.as_chunks_mut::<16>().0.iter_mut().zip(lower.as_chunks_mut::<16>().0);
            for ([left, right], (upper, lower)) in pairs.iter().zip(targets) {
                let (first, second) = as_pairs(simd, left).deinterleave(as_pairs(simd, right));
                for (line, words) in [(upper, first), (lower, second)] {
                    let words: u32x16<S> = match is_depth {
                        true => words.bitcast::<f32x16<S>>().to_int::<i32x16<S>>().bitcast(),
                        false => words.bitcast(),
                    };
                    words.store_slice(line);
                }
            }
        }
        for line in 0..2 {
            if let Some(texels) = window.texels(surface, 2 * row + line, sample) {
                // SAFETY: the caller vouches for the texels, and only this tile writes them.
                by_size!(surface, join(unsafe { &mut *texels }, &lines, line, window.range(0)));
            }
        }
    }
}

/// Sixteen words as the eight halves of quads that they are.
#[inline(always)]
fn as_pairs<S: Simd>(simd: S, words: &Block) -> u64x8<S> {
    u32x16::from_slice(simd, words).bitcast()
}

/// Spreads texels' words over `columns` of one line of each word.
#[inline(always)]
fn split<const BYTES: usize>(texels: &[u8], lines: &mut [Lines; 4], line: usize, columns: Range<usize>) {
    let texels = &texels.as_chunks::<BYTES>().0[..columns.len()];
    let mut words = lines.each_mut().map(|lines| &mut lines[line][columns.clone()]);
    for (x, texel) in texels.iter().enumerate() {
        for (words, bytes) in words.iter_mut().zip(texel.chunks(4)) {
            let mut word = [0; 4];
            word[..bytes.len()].copy_from_slice(bytes);
            words[x] = u32::from_le_bytes(word);
        }
    }
}

/// The reverse of [`split`].
#[inline(always)]
fn join<const BYTES: usize>(texels: &mut [u8], lines: &[Lines; 4], line: usize, columns: Range<usize>) {
    let texels = &mut texels.as_chunks_mut::<BYTES>().0[..columns.len()];
    let words = lines.each_ref().map(|lines| &lines[line][columns.clone()]);
    for (x, texel) in texels.iter_mut().enumerate() {
        for (words, bytes) in words.iter().zip(texel.chunks_mut(4)) {
            bytes.copy_from_slice(&words[x].to_le_bytes()[..bytes.len()]);
        }
    }
}
