//! Copies between a tile's planes and linear images.
//!
//! Two blocks side by side are a *group* of sixteen texels in each of two rows. Interleaving halves of quads turns one
//! order into the other, and interleaving words turns planes into texels.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, u8x64, u16x32, u32x16, u64x8};

use super::plane::{BLOCK_WIDTH, Plane, ROW_BLOCKS, Window};
use crate::format::{Class, Numeric};
use crate::image::Surface;
use crate::prefetch;
use crate::render::layout::{TILE_HEIGHT, TILE_WIDTH};

const GROUP_WIDTH: usize = 2 * BLOCK_WIDTH;
/// How many rows before its turn each one's memory is asked for.
const AHEAD: usize = 4;

/// A group's row as a vector for each word of a texel, or as the texels' bytes. Narrow texels leave the last unused.
type Row<S> = [u32x16<S>; 4];
/// The bytes of a [`Row`].
type RowBytes = [[u32; GROUP_WIDTH]; 4];

/// Some columns and rows of a tile.
type Extent = [Range<usize>; 2];
const WHOLE: Extent = [0..TILE_WIDTH as usize, 0..TILE_HEIGHT as usize];

/// One sample of a tile's window in a surface that holds it.
pub struct Texels {
    extent: Extent,
    /// Where the tile's first texel is.
    origin: *mut u8,
    row_pitch: usize,
    bytes: u32,
    /// The mask of a texel's bits if it is normalised depth, which planes hold as floats.
    depth_mask: Option<i32>,
}

/// Calls a copy with the size of a texel as a constant; and the extent too if it is [`WHOLE`], which leaves no edges to
/// look for.
macro_rules! specialise {
    ($texels:ident.$copy:ident($simd:ident, $planes:ident)) => {
        match &$texels.extent {
            extent if *extent == WHOLE => specialise!($texels.$copy($simd, WHOLE, $planes)),
            extent => specialise!($texels.$copy($simd, extent.clone(), $planes)),
        }
    };
    ($texels:ident.$copy:ident($($arg:expr),*)) => {
        match $texels.bytes {
            1 => $texels.$copy::<_, 1>($($arg),*),
            2 => $texels.$copy::<_, 2>($($arg),*),
            4 => $texels.$copy::<_, 4>($($arg),*),
            8 => $texels.$copy::<_, 8>($($arg),*),
            _ => $texels.$copy::<_, 16>($($arg),*),
        }
    };
}

impl Texels {
    /// # Safety
    /// The surface must hold the window and the sample, and nothing else may write those texels while this lives.
    pub unsafe fn new(surface: &Surface, window: &Window, sample: usize) -> Self {
        let format = surface.format;
        let depth = format.channels[0].filter(|_| format.class == Class::Depth && format.numeric == Numeric::Unorm);
        Self {
            extent: [window.range(0), window.range(1)],
            origin: surface.texel([window.origin[0], window.origin[1], window.layer].map(u32::from), sample as u32),
            row_pitch: surface.row_pitch,
            bytes: format.bytes,
            depth_mask: depth.map(|channel| channel.max() as i32),
        }
    }

    /// Reads the texels into a plane for each of their words.
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S, planes: &mut [Plane]) {
        specialise!(self.load_sized(simd, planes));
    }

    /// The reverse of [`load`](Self::load).
    #[inline(always)]
    pub fn store<S: Simd>(&self, simd: S, planes: &[Plane]) {
        specialise!(self.store_sized(simd, planes));
    }

    /// The address of a group's part of row `y`, and those of its bytes that are in the window.
    #[inline(always)]
    fn bytes<const BYTES: usize>(&self, [columns, rows]: &Extent, group: usize, y: usize) -> (*mut u8, Range<usize>) {
        let first = group * GROUP_WIDTH;
        let within = columns.start.saturating_sub(first) * BYTES..(columns.end - first).min(GROUP_WIDTH) * BYTES;
        let address = self.origin.wrapping_add(y * self.row_pitch + first * BYTES + within.start);
        (address, if rows.contains(&y) { within } else { 0..0 })
    }

    #[inline(always)]
    fn load_sized<S: Simd, const BYTES: usize>(&self, simd: S, extent: Extent, planes: &mut [Plane]) {
        let depth_mask = self.depth_mask.filter(|_| BYTES <= 4);
        let ([rows, groups], planes) = (groups(&extent), &mut planes[..BYTES.div_ceil(4)]);
        for row in rows {
            for group in groups.clone() {
                let mut lines = [[u32x16::splat(simd, 0); 4]; 2];
                for (y, line) in (2 * row..).zip(&mut lines) {
                    let (address, within) = self.bytes::<BYTES>(&extent, group, y);
                    // SAFETY: the bytes are in the window, which `new` was promised.
                    let bytes = unsafe { read::<BYTES>(address, within) };
                    for (vector, bytes) in line.iter_mut().zip(bytes) {
                        *vector = u32x16::load_array(simd, bytes);
                    }
                    *line = split::<S, BYTES>(*line);
                    if let Some(mask) = depth_mask {
                        line[0] = (line[0].bitcast::<i32x16<S>>() & mask).to_float::<f32x16<S>>().bitcast();
                    }
                }
                for (word, plane) in planes.iter_mut().enumerate() {
                    let (left, right) =
                        lines[0][word].bitcast::<u64x8<S>>().interleave(lines[1][word].bitcast::<u64x8<S>>());
                    plane.0[row * ROW_BLOCKS + 2 * group] = left.bitcast::<u32x16<S>>().to_array();
                    plane.0[row * ROW_BLOCKS + 2 * group + 1] = right.bitcast::<u32x16<S>>().to_array();
                }
            }
        }
    }

    #[inline(always)]
    fn store_sized<S: Simd, const BYTES: usize>(&self, simd: S, extent: Extent, planes: &[Plane]) {
        let is_depth = self.depth_mask.is_some() && BYTES <= 4;
        let ([rows, groups], planes) = (groups(&extent), &planes[..BYTES.div_ceil(4)]);
        for row in rows {
            for group in groups.clone() {
                let mut lines = [[u32x16::splat(simd, 0); 4]; 2];
                for (word, plane) in planes.iter().enumerate() {
                    let left: u64x8<S> = u32x16::load_array(simd, plane.0[row * ROW_BLOCKS + 2 * group]).bitcast();
                    let right: u64x8<S> = u32x16::load_array(simd, plane.0[row * ROW_BLOCKS + 2 * group + 1]).bitcast();
                    let (upper, lower) = left.deinterleave(right);
                    (lines[0][word], lines[1][word]) = (upper.bitcast(), lower.bitcast());
                }
                for (y, mut line) in (2 * row..).zip(lines) {
                    if is_depth {
                        line[0] = line[0].bitcast::<f32x16<S>>().to_int::<i32x16<S>>().bitcast();
                    }
                    let [a, b, c, d] = join::<S, BYTES>(line);
                    let (address, within) = self.bytes::<BYTES>(&extent, group, y);
                    if y + AHEAD < extent[1].end {
                        prefetch::for_writing(address.wrapping_add(AHEAD * self.row_pitch), GROUP_WIDTH * BYTES);
                    }
                    // SAFETY: the bytes are in the window, which `new` was promised.
                    unsafe {
                        write::<BYTES>(address, within, [a.to_array(), b.to_array(), c.to_array(), d.to_array()])
                    };
                }
            }
        }
    }
}

/// The rows of quads, and the groups along them, that an extent touches.
#[inline(always)]
fn groups([columns, rows]: &Extent) -> Extent {
    [rows.start / 2..rows.end.div_ceil(2), columns.start / GROUP_WIDTH..columns.end.div_ceil(GROUP_WIDTH)]
}

/// A row's bytes: those `within` a range from `address`, and zeros.
///
/// # Safety
/// So many bytes must be readable there.
#[inline(always)]
unsafe fn read<const BYTES: usize>(address: *const u8, within: Range<usize>) -> RowBytes {
    let copy = |within: Range<usize>| {
        let mut row = RowBytes::default();
        let bytes = &mut bytemuck::bytes_of_mut(&mut row)[within];
        // SAFETY: the caller vouches for the source, and the target is new.
        unsafe { address.copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len()) };
        row
    };
    // With a constant length, the usual case stays in registers.
    if within.len() == GROUP_WIDTH * BYTES { copy(0..GROUP_WIDTH * BYTES) } else { copy(within) }
}

/// Writes a row's bytes `within` a range to `address`.
///
/// # Safety
/// So many bytes must be writable there.
#[inline(always)]
unsafe fn write<const BYTES: usize>(address: *mut u8, within: Range<usize>, row: RowBytes) {
    let copy = |row: RowBytes, within: Range<usize>| {
        let bytes = &bytemuck::bytes_of(&row)[within];
        // SAFETY: the caller vouches for the target, and the source is a local.
        unsafe { address.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
    };
    if within.len() == GROUP_WIDTH * BYTES { copy(row, 0..GROUP_WIDTH * BYTES) } else { copy(row, within) }
}

/// From texels' bytes to their words.
#[inline(always)]
fn split<S: Simd, const BYTES: usize>([a, b, c, d]: Row<S>) -> Row<S> {
    match BYTES {
        1 => [a.bitcast::<u8x64<S>>().widen().0.widen().0, b, c, d],
        2 => [a.bitcast::<u16x32<S>>().widen().0, b, c, d],
        4 => [a, b, c, d],
        8 => {
            let (first, second) = a.deinterleave(b);
            [first, second, c, d]
        }
        _ => {
            let ((even_left, odd_left), (even_right, odd_right)) = (a.deinterleave(b), c.deinterleave(d));
            let ((first, third), (second, fourth)) =
                (even_left.deinterleave(even_right), odd_left.deinterleave(odd_right));
            [first, second, third, fourth]
        }
    }
}

/// The reverse of [`split`].
#[inline(always)]
fn join<S: Simd, const BYTES: usize>([first, second, third, fourth]: Row<S>) -> Row<S> {
    match BYTES {
        1 => [first.narrow(first).narrow(first.narrow(first)).bitcast(), second, third, fourth],
        2 => [first.narrow(first).bitcast(), second, third, fourth],
        4 => [first, second, third, fourth],
        8 => {
            let (a, b) = first.interleave(second);
            [a, b, third, fourth]
        }
        _ => {
            let ((even_left, even_right), (odd_left, odd_right)) = (first.interleave(third), second.interleave(fourth));
            let ((a, b), (c, d)) = (even_left.interleave(odd_left), even_right.interleave(odd_right));
            [a, b, c, d]
        }
    }
}
