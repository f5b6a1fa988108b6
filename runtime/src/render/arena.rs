//! The memory that holds a batch's inputs and geometry until its flush ends.
//!
//! A first frame of many triangles would spend longer on page faults than on geometry. So all of it is packed
//! together, where huge pages can hold it with no waste.

use bytemuck::Pod;
use parking_lot::Mutex;

use crate::abi::READABLE_SLACK;
use crate::memory::{ALIGNMENT, Allocation, OutOfMemory};
use crate::prefetch;

/// The size of the first slab: all that a simple pass needs, and too little to repay a huge page.
const FIRST_SLAB: usize = 256 << 10;
/// The size of the others, unless a slice needs more: whole huge pages, with an allocation's padding.
const LATER_SLAB: usize = (8 << 20) - READABLE_SLACK;

/// A [`Writer`]'s blocks double between these sizes. Each wastes part of a chunk, and the last its whole unused end.
const FIRST_BLOCK: usize = 16 << 10;
const LARGEST_BLOCK: usize = 512 << 10;
/// How many items before its turn each one's memory is asked for.
const AHEAD: usize = 16;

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

    /// A copy of `items`, which shares no cache line with what other threads add.
    pub fn keep<T: Copy>(&self, items: &[T]) -> Result<&[T], OutOfMemory> {
        let start = self.0.lock().take(size_of_val(items), ALIGNMENT)?;
        // SAFETY: nothing else gets the bytes before `clear`, which ends this borrow.
        Ok(unsafe { copy(items, start) })
    }

    /// A copy of `items`, right after the last slice.
    #[inline]
    pub fn keep_alone<T: Copy>(&mut self, items: &[T]) -> Result<&[T], OutOfMemory> {
        let start = self.0.get_mut().take(size_of_val(items), align_of::<T>())?;
        // SAFETY: as for `keep`.
        Ok(unsafe { copy(items, start) })
    }
}

/// Makes slices one after another in an [`Arena`], without knowing their lengths beforehand.
pub struct Writer<'a, T> {
    arena: &'a Arena,
    /// The rest of a block, which starts with the slice at hand.
    room: &'a mut [T],
    length: usize,
    /// The least bytes in the next block.
    block: usize,
    failure: Option<OutOfMemory>,
}

impl<'a, T: Pod> Writer<'a, T> {
    pub fn new(arena: &'a Arena) -> Self {
        Self { arena, room: &mut [], length: 0, block: FIRST_BLOCK, failure: None }
    }

    /// The length of the slice at hand.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.length
    }

    /// Room for `count` more items, which holds anything; `None` if there is no memory.
    #[inline(always)]
    pub fn spare(&mut self, count: usize) -> Option<&mut [T]> {
        if self.length + count > self.room.len() {
            self.move_to_new_block(self.length + count);
        }
        self.room.get_mut(self.length..self.length + count)
    }

    /// Appends the first `count` of the [spare](Self::spare) items.
    #[inline(always)]
    pub fn advance(&mut self, count: usize) {
        self.length += count;
    }

    #[inline(always)]
    pub fn push(&mut self, item: T) {
        if let Some([place]) = self.spare(1) {
            prefetch::for_writing(std::ptr::from_ref(place).wrapping_add(AHEAD), 1);
            *place = item;
            self.advance(1);
        }
    }

    /// Ends the slice at hand. Fails if any item was left out.
    pub fn finish(&mut self) -> Result<&'a [T], OutOfMemory> {
        let slice;
        (slice, self.room) = std::mem::take(&mut self.room).split_at_mut(std::mem::take(&mut self.length));
        self.failure.map_or(Ok(slice), Err)
    }

    #[cold]
    fn move_to_new_block(&mut self, least: usize) {
        const { assert!(align_of::<T>() <= ALIGNMENT) };
        let count = (2 * least).max(self.block / size_of::<T>());
        self.block = (2 * self.block).min(LARGEST_BLOCK);
        match self.failure.map_or_else(|| self.arena.0.lock().take(count * size_of::<T>(), ALIGNMENT), Err) {
            Ok(start) => {
                // SAFETY: nothing else gets the bytes while the arena is borrowed, and any bytes make a `T`.
                let block = unsafe { std::slice::from_raw_parts_mut(start.cast(), count) };
                block[..self.length].copy_from_slice(&self.room[..self.length]);
                self.room = block;
            }
            Err(error) => self.failure = Some(error),
        }
    }
}

/// # Safety
/// There must be room for `items` at `start`, aligned for them, which nothing else uses while the copy lives.
unsafe fn copy<'a, T: Copy>(items: &[T], start: *mut u8) -> &'a [T] {
    const { assert!(align_of::<T>() <= ALIGNMENT) };
    // SAFETY: the caller vouches for the memory.
    unsafe {
        start.cast::<T>().copy_from_nonoverlapping(items.as_ptr(), items.len());
        std::slice::from_raw_parts(start.cast(), items.len())
    }
}

impl Slabs {
    /// The start of so many unused bytes.
    #[inline(always)]
    fn take(&mut self, bytes: usize, alignment: usize) -> Result<*mut u8, OutOfMemory> {
        self.used = self.used.next_multiple_of(alignment);
        if !self.has_room(bytes) {
            self.move_on(bytes)?;
        }
        self.used += bytes;
        Ok(self.all[self.current].as_ptr().wrapping_add(self.used - bytes))
    }

    #[inline(always)]
    fn has_room(&self, bytes: usize) -> bool {
        self.all.get(self.current).is_some_and(|slab| self.used + bytes <= slab.size())
    }

    /// Goes to the next slab that holds so many bytes.
    #[cold]
    fn move_on(&mut self, bytes: usize) -> Result<(), OutOfMemory> {
        while !self.has_room(bytes) {
            if self.current < self.all.len() {
                (self.current, self.used) = (self.current + 1, 0);
            } else {
                let size = if self.all.is_empty() { FIRST_SLAB } else { bytes.max(LATER_SLAB) };
                self.all.push(Allocation::new(size as u64)?);
            }
        }
        Ok(())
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

    #[test]
    fn written_slices_stay_whole_across_blocks() {
        let (arena, mut random) = (Arena::default(), fastrand::Rng::with_seed(7));
        let mut writers = [Writer::new(&arena), Writer::new(&arena)];
        let lists: Vec<Vec<u32>> =
            (0..40).map(|size| (0..1 << (size % 19)).map(|_| random.u32(..)).collect()).collect();
        let write = |list: &Vec<u32>| {
            let (writer, (first, rest)) = (&mut writers[random.usize(..2)], list.split_at(list.len() / 3));
            first.iter().for_each(|&item| writer.push(item));
            writer.spare(rest.len() + 5).unwrap()[..rest.len()].copy_from_slice(rest);
            writer.advance(rest.len());
            writer.finish().unwrap()
        };
        assert!(lists.iter().map(write).collect::<Vec<_>>() == lists);
    }

    #[test]
    fn a_writer_that_finds_no_memory_says_so() {
        let arena = Arena::default();
        let mut writer = Writer::<u8>::new(&arena);
        assert!(writer.spare(1 << 60).is_none());
        assert_eq!(writer.finish(), Err(OutOfMemory { size: 1 << 61 }));
    }
}
