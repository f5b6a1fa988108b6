//! Moving texels without interpreting them: copies, fills and block decoding.
//!
//! Each function works on one thread; callers cut large surfaces into [bands](Surface::band).

use fearless_simd::{Level, dispatch};

use super::Surface;
use crate::format::{MAX_DECODED_BLOCK, decompress};

/// A multiple of every texel size and of the widest store.
const FILL_PATTERN: usize = 192;

impl Surface {
    /// Every row of every sample of every slice, as the first texel's position and the sample.
    fn rows(&self) -> impl Iterator<Item = ([u32; 3], u32)> + use<> {
        let ([_, height, slices], samples) = (self.extent, self.samples);
        (0..slices)
            .flat_map(move |z| (0..samples).flat_map(move |sample| (0..height).map(move |y| ([0, y, z], sample))))
    }

    /// The same texels with one long row to a sample, if neither this surface nor `other` has gaps between rows.
    fn joined(&self, other: &Surface) -> Surface {
        let [width, height, slices] = self.extent;
        let is_dense = self.row_pitch == self.row_bytes() && other.row_pitch == self.row_pitch;
        if is_dense { Surface { extent: [width * height, 1, slices], ..*self } } else { *self }
    }

    /// Copies the texels of `source`, which has at least this extent and number of samples, and texels of this size.
    ///
    /// # Safety
    /// Both surfaces must be live memory that no reference points into, except that `source` may be borrowed.
    pub unsafe fn copy_from(&self, source: &Surface) {
        let target = self.joined(source);
        for (start, sample) in target.rows() {
            // SAFETY: both rows lie in their surfaces, and `copy_from` allows them to overlap.
            unsafe { target.texel(start, sample).copy_from(source.texel(start, sample), target.row_bytes()) };
        }
    }

    /// Sets every sample to the texel that `words` begin with.
    ///
    /// # Safety
    /// The surface must be live memory that no reference points into.
    pub unsafe fn fill(&self, words: [u32; 4]) {
        let texel = &bytemuck::bytes_of(&words)[..self.format.bytes as usize];
        let mut pattern = [0; FILL_PATTERN];
        pattern.iter_mut().zip(texel.iter().cycle()).for_each(|(to, &from)| *to = from);
        // SAFETY: the caller answers for the surface.
        dispatch!(Level::new(), _simd => unsafe { self.joined(self).repeat_in_rows(pattern) });
    }

    /// Fills each row with copies of `pattern`. It is inlined so that it uses its caller's widest stores.
    ///
    /// # Safety
    /// As for [`Surface::fill`].
    #[inline(always)]
    unsafe fn repeat_in_rows(&self, pattern: [u8; FILL_PATTERN]) {
        let (whole, rest) = (self.row_bytes() / FILL_PATTERN, self.row_bytes() % FILL_PATTERN);
        for (start, sample) in self.rows() {
            let row = self.texel(start, sample).cast::<[u8; FILL_PATTERN]>();
            // SAFETY: the patterns and the rest add up to the row.
            unsafe {
                for index in 0..whole {
                    row.add(index).write(pattern);
                }
                row.add(whole).cast::<u8>().copy_from_nonoverlapping(pattern.as_ptr(), rest);
            }
        }
    }

    /// Fills this surface with the decoded texels of `blocks`, which covers it.
    ///
    /// # Safety
    /// Both surfaces must be live memory that no reference points into, and this one must have the decoded format.
    pub unsafe fn decode_from(&self, blocks: &Surface) {
        let [block_width, block_height] = blocks.format.block;
        let pitch = (block_width * self.format.bytes) as usize;
        let (mut block, mut texels) = ([0; 16], [0; MAX_DECODED_BLOCK]);
        for ([_, row, z], _) in blocks.rows() {
            for column in 0..blocks.extent[0] {
                // SAFETY: the block lies in its surface, and none is larger than 16 bytes.
                unsafe {
                    copy_few(blocks.texel([column, row, z], 0), block.as_mut_ptr(), blocks.format.bytes as usize)
                };
                decompress(blocks.format, &block, &mut texels);
                let (x, top) = (column * block_width, row * block_height);
                let bytes = (block_width.min(self.extent[0] - x) * self.format.bytes) as usize;
                for (y, line) in (top..self.extent[1].min(top + block_height)).zip(texels.chunks(pitch)) {
                    // SAFETY: the line is cut to the surface's right and bottom edges.
                    unsafe { copy_few(line.as_ptr(), self.texel([x, y, z], 0), bytes) };
                }
            }
        }
    }
}

/// Copies a block or one of its rows. The usual sizes take one move, where a call would cost as much as decoding.
///
/// # Safety
/// As for [`std::ptr::copy_nonoverlapping`].
#[inline(always)]
unsafe fn copy_few(source: *const u8, target: *mut u8, bytes: usize) {
    // SAFETY: each arm copies `bytes` bytes.
    unsafe {
        match bytes {
            8 => target.cast::<u64>().write_unaligned(source.cast::<u64>().read_unaligned()),
            16 => target.cast::<u128>().write_unaligned(source.cast::<u128>().read_unaligned()),
            _ => target.copy_from_nonoverlapping(source, bytes),
        }
    }
}
