//! A tile's planes, and the blocks that they are made of.

use std::ops::Range;

use crate::render::layout::{BLOCK_LANES, PLANE_BYTES, Rect, TILE_HEIGHT, TILE_WIDTH};

/// The width in pixels of a block.
pub const BLOCK_WIDTH: usize = 8;
/// The blocks in a row of quads.
pub const ROW_BLOCKS: usize = TILE_WIDTH as usize / BLOCK_WIDTH;
/// The rows of quads in a tile.
pub const QUAD_ROWS: usize = TILE_HEIGHT as usize / 2;

/// The blocks in a tile.
pub const TILE_BLOCKS: usize = QUAD_ROWS * ROW_BLOCKS;
/// The column of each lane in its block.
pub const LANE_X: [i32; BLOCK_LANES] = [0, 1, 0, 1, 2, 3, 2, 3, 4, 5, 4, 5, 6, 7, 6, 7];
/// The row of each lane in its block.
pub const LANE_Y: [i32; BLOCK_LANES] = [0, 0, 1, 1, 0, 0, 1, 1, 0, 0, 1, 1, 0, 0, 1, 1];

/// One word of each of a block's pixels.
pub type Block = [u32; BLOCK_LANES];

/// One word of each of a tile's pixels, and padding.
#[derive(Clone, Copy, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct Plane(pub [Block; PLANE_BYTES as usize / size_of::<Block>()]);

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

    /// Whether a side of `area` runs through any block of its tile.
    pub fn has_blocks_cut_by(&self, area: Rect) -> bool {
        let Rect { min, max } = area.intersect(Self::whole(self.origin));
        !(min[0] | max[0]).is_multiple_of(BLOCK_WIDTH as u16) || !(min[1] | max[1]).is_multiple_of(2)
    }

    /// The pixels of the tile at `origin`.
    pub fn whole(origin: [u16; 2]) -> Rect {
        Rect { min: origin, max: [origin[0] + TILE_WIDTH as u16, origin[1] + TILE_HEIGHT as u16] }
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
