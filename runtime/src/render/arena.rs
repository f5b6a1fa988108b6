//! The memory that holds a batch's inputs and geometry until its flush ends.
//!
//! A first frame of many triangles would spend longer on page faults than on geometry. So all of it is packed
//! together, where huge pages can hold it with no waste.

use parking_lot::Mutex;

use crate::abi::READABLE_SLACK;
use crate::memory::{ALIGNMENT, Allocation, OutOfMemory};

/// The size of the first slab: all that a simple pass needs, and too little to repay a huge page.
const FIRST_SLAB: usize = 256 << 10;
/// The size of the others, unless a slice needs more: whole huge pages, with an allocation's padding.
const LATER_SLAB: usize = (8 << 20) - READABLE_SLACK;

/// Slices that any thread can add, and that all end together. Each is followed by [`READABLE_SLACK`] bytes.
#[derive(Default)]
pub struct Arena(Mutex<Slabs>);

#[derive(Default)]
struct Slabs {
    all: Vec<Allocation>,
    /// The slab that is being filled, and how many of its bytes are taken.
    current: usize,
    used: usize,
}

impl Arena {
    /// Ends every slice, and keeps the memory for new ones.
    pub fn clear(&mut self) {
        let slabs = self.0.get_mut();
        (slabs.current, slabs.used) = (0, 0);
    }

    /// A copy of `items`.
    pub fn keep<T: Copy>(&self, items: &[T]) -> Result<&[T], OutOfMemory> {
        let start = self.0.lock().take(size_of_val(items))?;
        // SAFETY: nothing else gets the bytes before `clear`, which ends this borrow.
        Ok(unsafe { copy(items, start) })
    }

    /// The same, with no need to lock.
    pub fn keep_alone<T: Copy>(&mut self, items: &[T]) -> Result<&[T], OutOfMemory> {
        let start = self.0.get_mut().take(size_of_val(items))?;
        // SAFETY: as for `keep`.
        Ok(unsafe { copy(items, start) })
    }
}

/// # Safety
/// There must be room for `items` at `start`, aligned to [`ALIGNMENT`], which nothing else uses while the copy lives.
unsafe fn copy<'a, T: Copy>(items: &[T], start: *mut u8) -> &'a [T] {
    const { assert!(align_of::<T>() <= ALIGNMENT) };
    // SAFETY: the caller vouches for the memory.
    unsafe {
        start.cast::<T>().copy_from_nonoverlapping(items.as_ptr(), items.len());
        std::slice::from_raw_parts(start.cast(), items.len())
    }
}

impl Slabs {
    /// The start of so many unused bytes, in cache lines of their own.
    fn take(&mut self, bytes: usize) -> Result<*mut u8, OutOfMemory> {
        let bytes = bytes.next_multiple_of(ALIGNMENT);
        loop {
            match self.all.get(self.current) {
                Some(slab) if self.used + bytes <= slab.size() => {
                    self.used += bytes;
                    return Ok(slab.as_ptr().wrapping_add(self.used - bytes));
                }
                Some(_) => (self.current, self.used) = (self.current + 1, 0),
                None => {
                    let size = if self.all.is_empty() { FIRST_SLAB } else { bytes.max(LATER_SLAB) };
                    self.all.push(Allocation::new(size as u64)?);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slices_stay_whole_and_memory_is_reused() {
        let mut arena = Arena::default();
        let lengths = [0, 1, FIRST_SLAB / 4 - 16, 17, LATER_SLAB / 4 + 1, 1000, 0];
        for _ in 0..3 {
            let lists: Vec<_> = (1u32..).zip(lengths).map(|(value, length)| vec![value; length]).collect();
            let kept: Vec<_> = lists.iter().map(|list| arena.keep(list).unwrap()).collect();
            assert!(kept == lists);
            arena.clear();
            assert_eq!(arena.0.get_mut().all.len(), 4);
        }
    }
}
