//! The decoded copy of a compressed image, which is what shaders sample.
//!
//! Programs upload many textures that they never draw with, so nothing is decoded before an image's first use. From then
//! on, whoever writes blocks decodes them at once. The copy has memory of its own: at first use the image's memory may
//! have passed to another resource, and then it must not be written.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use parking_lot::RwLock;

use super::{Layout, Surface};
use crate::memory::{Allocation, OutOfMemory};
use crate::scheduler::Scheduler;

/// About how many texels a thread decodes at a time.
const BAND_TEXELS: u32 = 1 << 14;

/// The decoded planes of one image.
#[derive(Debug)]
pub struct Decoded {
    texels: Allocation,
    /// Parts of the planes, each with its blocks.
    bands: Vec<(Surface, Surface)>,
    /// The first band that no thread has taken.
    next: AtomicUsize,
    /// Threads share it while they decode.
    decoding: RwLock<()>,
    in_use: AtomicBool,
}

impl Decoded {
    /// The copy of the image that has `layout` and lies at `base`.
    pub fn new(layout: &Layout, base: *mut u8) -> Result<Self, OutOfMemory> {
        let (texels, mut bands) = (Allocation::new(layout.decoded_size())?, Vec::new());
        let stored = layout.plane(ash::vk::ImageAspectFlags::COLOR);
        for (plane, stored) in layout.decoded_planes().zip(stored.into_iter().cycle()) {
            let format = plane.decoded_from.unwrap_or(stored.format);
            for level in 0..plane.levels.len() {
                let target = layout.surface(plane, level, texels.as_ptr());
                let blocks = Surface { format, ..layout.surface(stored, level, base) };
                let [_, height, slices] = blocks.extent;
                let rows = BAND_TEXELS.div_ceil(target.extent[0] * format.block[1]);
                for (slice, row) in
                    (0..slices).flat_map(|slice| (0..height).step_by(rows as usize).map(move |row| (slice, row)))
                {
                    let texel_rows = row * format.block[1]..(row + rows) * format.block[1];
                    bands.push((target.band(slice, texel_rows), blocks.band(slice, row..row + rows)));
                }
            }
        }
        Ok(Self { texels, bands, next: AtomicUsize::new(0), decoding: RwLock::new(()), in_use: AtomicBool::new(false) })
    }

    /// The memory that the decoded planes' offsets count from.
    pub fn texels(&self) -> &Allocation {
        &self.texels
    }

    /// Whether it has had its first use.
    pub fn is_in_use(&self) -> bool {
        self.in_use.load(Ordering::Acquire)
    }

    /// Decodes the whole image if this is its first use. Threads that call at the same time share the work.
    ///
    /// # Safety
    /// The image's memory must be live.
    pub unsafe fn start_use(&self) {
        if self.is_in_use() {
            return;
        }
        let decoding = self.decoding.read();
        while let Some((texels, blocks)) = self.bands.get(self.next.fetch_add(1, Ordering::Relaxed)) {
            // SAFETY: the caller vouches for the blocks. No other thread has this band, and none reads it yet.
            unsafe { texels.decode_from(blocks) };
        }
        drop(decoding);
        let _all_done = self.decoding.write();
        self.in_use.store(true, Ordering::Release);
    }

    /// [`start_use`](Self::start_use) on all of a scheduler's threads.
    ///
    /// # Safety
    /// As for that.
    pub unsafe fn start_use_on(&self, scheduler: &Scheduler) {
        if !self.is_in_use() {
            let shares = self.texels.size().div_ceil(size_of::<u32>() * BAND_TEXELS as usize);
            // SAFETY: the caller's promise is the one that is needed.
            scheduler.for_each(shares.min(scheduler.threads()), |_, _| unsafe { self.start_use() });
        }
    }
}
