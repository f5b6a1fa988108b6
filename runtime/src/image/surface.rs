//! A box of texels in memory.

use std::ops::Range;

use crate::format::Format;

/// A box of texels: one level of one plane of an image, or part of a buffer. It only computes addresses; whoever
/// dereferences them keeps the memory alive.
#[derive(Clone, Copy, Debug)]
pub struct Surface {
    /// The first sample of the first texel.
    pub base: *mut u8,
    /// The format of the texels; never a combined depth-stencil one.
    pub format: &'static Format,
    /// Width and height in blocks of the format, and the number of layers or depth slices.
    pub extent: [u32; 3],
    /// The samples in a texel.
    pub samples: u32,
    /// Bytes from one row to the next.
    pub row_pitch: usize,
    /// Bytes from one sample of a texel to the next.
    pub sample_pitch: usize,
    /// Bytes from one slice to the next.
    pub slice_pitch: usize,
}

// SAFETY: a surface never dereferences its pointer.
unsafe impl Send for Surface {}
// SAFETY: as above.
unsafe impl Sync for Surface {}

impl Surface {
    /// The address of one sample of the texel at column, row and slice.
    pub fn texel(&self, [x, y, slice]: [u32; 3], sample: u32) -> *mut u8 {
        self.base.wrapping_add(
            x as usize * self.format.bytes as usize
                + y as usize * self.row_pitch
                + sample as usize * self.sample_pitch
                + slice as usize * self.slice_pitch,
        )
    }

    /// The bytes of texels in a row.
    pub fn row_bytes(&self) -> usize {
        self.extent[0] as usize * self.format.bytes as usize
    }

    /// The bytes of all its texels, without the gaps between rows.
    pub fn size(&self) -> usize {
        self.row_bytes() * self.extent[1] as usize * self.extent[2] as usize * self.samples as usize
    }

    /// The box of `extent` texels at `origin`, if it lies within this one.
    pub fn crop(&self, origin: [u32; 3], extent: [u32; 3]) -> Option<Surface> {
        let inside =
            (0..3).all(|axis| extent[axis] <= self.extent[axis] && origin[axis] <= self.extent[axis] - extent[axis]);
        inside.then(|| Surface { base: self.texel(origin, 0), extent, ..*self })
    }

    /// Those of `rows` that one slice has.
    pub fn band(&self, slice: u32, rows: Range<u32>) -> Surface {
        let height = rows.end.min(self.extent[1]).saturating_sub(rows.start);
        Surface { base: self.texel([0, rows.start, slice], 0), extent: [self.extent[0], height, 1], ..*self }
    }
}
