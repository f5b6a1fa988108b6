//! The allocations behind every buffer and image, and the guard that makes running out of memory an error.
//!
//! An [`Allocation`] starts as zeros, never moves, and is followed by [`READABLE_SLACK`] bytes, so that a kernel may
//! load a whole vector register at any address inside it. It hands out raw pointers only: kernels, workers and a Vulkan
//! application's mapping all reach the same bytes.
//!
//! Rust aborts when the ordinary heap fails. So whoever is about to take much of it, or to keep some, makes a [`claim`]
//! first, which is refused while there is still a margin for small things.

use std::alloc::{self, Layout};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering};

use memmap2::{MmapOptions, MmapRaw};

use crate::abi::READABLE_SLACK;

/// The alignment of an allocation's first byte: a cache line, and the widest vector register.
pub const ALIGNMENT: usize = 64;

/// From this size on memory comes from the kernel, which zeroes a page only when it is first touched.
const MAPPED_FROM: usize = 128 << 10;

/// The size of a huge page. A mapping that can hold one is aligned to it.
const HUGE_PAGE: usize = 2 << 20;

/// What claims leave of the memory that the system would give.
const MARGIN: usize = 16 << 20;

/// The system refused an allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("out of memory: the system refused {size} bytes")]
pub struct OutOfMemory {
    /// The number of bytes that was asked for.
    pub size: u64,
}

#[derive(Debug)]
enum Source {
    Heap(Layout),
    Mapping(MmapRaw),
}

/// Zeroed, aligned and padded bytes at a fixed address.
#[derive(Debug)]
pub struct Allocation {
    base: NonNull<u8>,
    size: usize,
    source: Source,
}

// SAFETY: the allocation owns its bytes and is tied to no thread.
unsafe impl Send for Allocation {}
// SAFETY: a shared reference gives only the address; whoever goes through it answers for races.
unsafe impl Sync for Allocation {}

impl Allocation {
    /// Allocates `size` bytes of zeros.
    pub fn new(size: u64) -> Result<Self, OutOfMemory> {
        let allocate = |size: usize| {
            let padded = size.checked_add(READABLE_SLACK)?;
            claim(padded).ok()?;
            let (base, source) = if padded < MAPPED_FROM { from_heap(padded)? } else { from_kernel(padded)? };
            Some(Self { base, size, source })
        };
        usize::try_from(size).ok().and_then(allocate).ok_or(OutOfMemory { size })
    }

    /// The address of the first byte.
    pub fn as_ptr(&self) -> *mut u8 {
        self.base.as_ptr()
    }

    /// The size in bytes, without the padding.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Gives a large allocation's pages back to the system. Its bytes stay accessible, and may become zeros.
    ///
    /// # Safety
    ///
    /// Nothing may read or write the bytes meanwhile.
    pub unsafe fn discard(&self) {
        #[cfg(unix)]
        if let Source::Mapping(mapping) = &self.source {
            // SAFETY: the caller rules out anyone who could see the contents change.
            let _ = unsafe { mapping.unchecked_advise(memmap2::UncheckedAdvice::DontNeed) };
        }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if let Source::Heap(layout) = self.source {
            // SAFETY: `from_heap` allocated `base` with this layout.
            unsafe { alloc::dealloc(self.base.as_ptr(), layout) }
        }
    }
}

/// Fails unless the system would give about `bytes`, and a margin more.
///
/// Asking takes microseconds, so small claims come out of the margin until they add up to a quarter of it.
pub fn claim(bytes: usize) -> Result<(), OutOfMemory> {
    static UNCHECKED: AtomicUsize = AtomicUsize::new(0);
    let counted = bytes.min(MARGIN);
    if UNCHECKED.fetch_add(counted, Ordering::Relaxed) + counted >= MARGIN / 4 {
        MmapOptions::new()
            .len(bytes.saturating_add(MARGIN))
            .map_anon()
            .map_err(|_| OutOfMemory { size: bytes as u64 })?;
        UNCHECKED.store(0, Ordering::Relaxed);
    }
    Ok(())
}

/// Makes room for `more` items in a list whose length a caller chooses.
#[inline]
pub fn reserve<T>(list: &mut Vec<T>, more: usize) -> Result<(), OutOfMemory> {
    if more <= list.capacity() - list.len() { Ok(()) } else { grow(list, more.max(list.len())) }
}

#[cold]
fn grow<T>(list: &mut Vec<T>, more: usize) -> Result<(), OutOfMemory> {
    let bytes = more.saturating_mul(size_of::<T>());
    claim(bytes)?;
    list.try_reserve_exact(more).map_err(|_| OutOfMemory { size: bytes as u64 })
}

/// A table of `count` items whose size a caller chooses.
pub fn filled_slice<T>(count: usize, item: impl FnMut(usize) -> T) -> Result<Box<[T]>, OutOfMemory> {
    let mut items = Vec::new();
    reserve(&mut items, count)?;
    items.extend((0..count).map(item));
    Ok(items.into_boxed_slice())
}

fn from_heap(size: usize) -> Option<(NonNull<u8>, Source)> {
    let layout = Layout::from_size_align(size, ALIGNMENT).ok()?;
    // SAFETY: the size includes the padding, so it is not zero.
    let base = NonNull::new(unsafe { alloc::alloc_zeroed(layout) })?;
    Some((base, Source::Heap(layout)))
}

fn from_kernel(size: usize) -> Option<(NonNull<u8>, Source)> {
    // Huge pages are asked for only as far as they make at most a quarter more resident than the allocation's size.
    let generous = size.checked_add((size / 4).min(HUGE_PAGE - 1))?;
    let huge = generous - generous % HUGE_PAGE;
    let alignment = if huge > 0 { HUGE_PAGE } else { ALIGNMENT };
    let mapping = MmapRaw::from(MmapOptions::new().len(size.max(huge).checked_add(alignment)?).map_anon().ok()?);
    let skipped = mapping.as_mut_ptr().align_offset(alignment);
    // A kernel without them refuses, which costs only speed.
    #[cfg(target_os = "linux")]
    if huge > 0 {
        let _ = mapping.advise_range(memmap2::Advice::HugePage, skipped, huge);
    }
    let base = NonNull::new(mapping.as_mut_ptr().wrapping_add(skipped))?;
    Some((base, Source::Mapping(mapping)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_allocation_is_aligned_zeroed_and_padded() {
        for size in [0, 1, MAPPED_FROM - READABLE_SLACK - 1, MAPPED_FROM, HUGE_PAGE - READABLE_SLACK, HUGE_PAGE + 5] {
            let allocation = Allocation::new(size as u64).unwrap();
            assert_eq!(allocation.size(), size);
            assert_eq!(allocation.as_ptr().addr() % ALIGNMENT, 0);
            // SAFETY: the bytes and their padding are readable, and nothing writes them.
            let bytes = unsafe { std::slice::from_raw_parts(allocation.as_ptr(), size + READABLE_SLACK) };
            assert!(bytes.iter().all(|&byte| byte == 0));
        }
    }

    #[test]
    fn an_impossible_size_is_an_error() {
        for size in [1 << 60, u64::MAX] {
            assert_eq!(Allocation::new(size).unwrap_err(), OutOfMemory { size });
        }
    }
}
