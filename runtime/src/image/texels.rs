//! Moving texels without interpreting them: copies, fills and block decoding.
//!
//! Each function works on one thread; callers cut large surfaces into [bands](Surface::band).

use super::Surface;
use crate::format::{MAX_DECODED_BLOCK, decompress};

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
        let is_one_byte = texel.iter().all(|&byte| byte == texel[0]);
        let rows = self.joined(self);
        let size = rows.row_bytes();
        for (index, (start, sample)) in rows.rows().enumerate() {
            let row = rows.texel(start, sample);
            // SAFETY: every write lies in this row, and every read in what has been written.
            unsafe {
                if is_one_byte {
                    row.write_bytes(texel[0], size);
                } else if index > 0 {
                    row.copy_from(rows.base, size);
                } else {
                    row.copy_from(texel.as_ptr(), texel.len().min(size));
                    let doublings = std::iter::successors(Some(texel.len()), |done| Some(2 * done));
                    doublings
                        .take_while(|&done| done < size)
                        .for_each(|done| row.add(done).copy_from(row, done.min(size - done)));
                }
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
                unsafe { blocks.texel([column, row, z], 0).copy_to(block.as_mut_ptr(), blocks.format.bytes as usize) };
                decompress(blocks.format, &block, &mut texels);
                let (x, top) = (column * block_width, row * block_height);
                let bytes = (block_width.min(self.extent[0] - x) * self.format.bytes) as usize;
                for (y, line) in (top..self.extent[1].min(top + block_height)).zip(texels.chunks(pitch)) {
                    // SAFETY: the line is cut to the surface's right and bottom edges.
                    unsafe { self.texel([x, y, z], 0).copy_from_nonoverlapping(line.as_ptr(), bytes) };
                }
            }
        }
    }
}
