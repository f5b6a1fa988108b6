//! Device memory, and buffers as ranges of it.

use std::ops::{Bound, RangeBounds};
use std::sync::{Arc, Weak};

use bytemuck::Pod;
use parking_lot::Mutex;
use quadrille_runtime::image::{Decoded, ImageInfo, Layout};
use quadrille_runtime::memory::Allocation;
use rustc_hash::FxHashMap;

use super::Device;
use crate::error::{Result, ensure};

#[derive(Debug)]
struct Shared {
    allocation: Allocation,
    /// The device's turn to touch memory, which keeps [`Buffer::read`] and [`Buffer::write`] apart from running work.
    turn: Arc<Mutex<()>>,
    /// The decoded copies of its compressed images. Images of one shape at one offset have the same texels.
    decoded: Mutex<FxHashMap<(u64, ImageInfo), Weak<Decoded>>>,
}

/// Bytes that buffers and images are placed in. They start as zeros. A clone refers to the same bytes.
#[derive(Clone, Debug)]
pub struct Memory(Arc<Shared>);

impl Memory {
    /// Allocates `size` bytes.
    pub fn new(device: &Device, size: u64) -> Result<Self> {
        let (allocation, turn) = (Allocation::new(size)?, device.0.turn.clone());
        Ok(Self(Arc::new(Shared { allocation, turn, decoded: Mutex::default() })))
    }

    /// The size in bytes.
    pub fn size(&self) -> u64 {
        self.0.allocation.size() as u64
    }

    /// The address of the first byte, which is a multiple of 64 and never changes.
    pub fn as_ptr(&self) -> *mut u8 {
        self.0.allocation.as_ptr()
    }

    /// Gives the pages back to the system now, though bind groups and command lists may still keep their addresses
    /// alive. The contents may become zeros.
    ///
    /// # Safety
    ///
    /// Nothing may read or write the memory meanwhile.
    pub unsafe fn discard(&self) {
        // SAFETY: the caller's promise is the one that is needed.
        unsafe {
            self.0.allocation.discard();
            self.0.decoded.lock().values().filter_map(Weak::upgrade).for_each(|decoded| decoded.texels().discard());
        }
    }

    /// A buffer over a range of these bytes.
    pub fn buffer(&self, range: impl RangeBounds<u64>) -> Result<Buffer> {
        let (offset, size) = locate(range, self.size())?;
        Ok(Buffer { memory: self.clone(), offset, size })
    }
}

/// A range of [`Memory`], for any use: vertices, indices, uniforms, storage, indirect arguments or copies.
///
/// Commands take whole buffers; [`Buffer::slice`] makes a buffer of a part, and allocates nothing.
#[derive(Clone, Debug)]
pub struct Buffer {
    memory: Memory,
    offset: u64,
    size: u64,
}

impl Buffer {
    /// A buffer of `size` zero bytes in memory of its own.
    pub fn new(device: &Device, size: u64) -> Result<Self> {
        Memory::new(device, size)?.buffer(..)
    }

    /// The decoded copy of the compressed image with `layout` in these bytes.
    pub(super) fn decoded(&self, layout: &Layout) -> Result<Arc<Decoded>> {
        let (mut all, key) = (self.memory.0.decoded.lock(), (self.offset, *layout.info()));
        if let Some(shared) = all.get(&key).and_then(Weak::upgrade) {
            return Ok(shared);
        }
        if all.len() == all.capacity() {
            all.retain(|_, decoded| decoded.strong_count() > 0);
            let live = all.len();
            all.reserve(live);
        }
        let new = Arc::new(Decoded::new(layout, self.as_ptr())?);
        all.insert(key, Arc::downgrade(&new));
        Ok(new)
    }

    /// A buffer that holds a copy of `data`, in memory of its own.
    pub fn with_data<T: Pod>(device: &Device, data: &[T]) -> Result<Self> {
        let buffer = Self::new(device, size_of_val(data) as u64)?;
        buffer.write(0, data)?;
        Ok(buffer)
    }

    /// A buffer over a range of this one's bytes.
    pub fn slice(&self, range: impl RangeBounds<u64>) -> Result<Self> {
        let (offset, size) = locate(range, self.size)?;
        Ok(Self { memory: self.memory.clone(), offset: self.offset + offset, size })
    }

    /// The size in bytes.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// The memory that the buffer lies in.
    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    /// The address of the first byte, which is also the buffer's device address.
    pub fn as_ptr(&self) -> *mut u8 {
        self.memory.as_ptr().wrapping_add(self.offset as usize)
    }

    /// The bytes from the buffer's start to the end of its memory, which a dynamic offset may bring into view.
    pub(super) fn reach(&self) -> u64 {
        self.memory.size() - self.offset
    }

    /// Copies `data` to the bytes from `offset` on. Waits for work that is running on another thread.
    pub fn write<T: Pod>(&self, offset: u64, data: &[T]) -> Result<()> {
        let bytes: &[u8] = bytemuck::cast_slice(data);
        let target = self.slice(offset..offset.saturating_add(bytes.len() as u64))?;
        let _turn = self.memory.0.turn.lock();
        // SAFETY: `target` has the size of `bytes`, and the turn keeps the device's other accesses out.
        unsafe { target.as_ptr().copy_from(bytes.as_ptr(), bytes.len()) };
        Ok(())
    }

    /// The contents, as many whole `T`s as fit. Waits for work that is running on another thread.
    pub fn read<T: Pod>(&self) -> Vec<T> {
        let mut values = vec![T::zeroed(); (self.size as usize).checked_div(size_of::<T>()).unwrap_or(0)];
        let _turn = self.memory.0.turn.lock();
        // SAFETY: `values` is no larger than the buffer, any bytes are a `T`, and the turn keeps writers out.
        unsafe { self.as_ptr().copy_to(values.as_mut_ptr().cast(), size_of_val(values.as_slice())) };
        values
    }
}

/// The offset and size of `range`, if it lies within `whole` bytes.
fn locate(range: impl RangeBounds<u64>, whole: u64) -> Result<(u64, u64)> {
    let start = match range.start_bound() {
        Bound::Included(&start) => start,
        Bound::Excluded(&before) => before.saturating_add(1),
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&last) => last.saturating_add(1),
        Bound::Excluded(&end) => end,
        Bound::Unbounded => whole,
    };
    ensure!(start <= end && end <= whole, "the range {start}..{end} does not lie within {whole} bytes");
    Ok((start, end - start))
}
