//! Command pools and descriptor pools. Their objects come from the heap, so a pool only remembers what to free.

use std::collections::HashSet;
use std::hash::Hash;

use ash::vk;

use crate::boundary::{Object, Result};

/// The live objects of one pool.
pub struct Pool<H: Object + Eq + Hash>(HashSet<H>);

impl<H: Object + Eq + Hash> Default for Pool<H> {
    fn default() -> Self {
        Self(HashSet::new())
    }
}

impl<H: Object + Eq + Hash> Pool<H> {
    /// Fills `out` with the objects that `make` gives for each index, or with null handles if it fails for one.
    pub fn allocate(&mut self, out: &mut [H], make: impl FnMut(usize) -> Result<H::Value>) -> Result {
        out.fill(H::from_raw(0));
        H::claim(out.len())?;
        self.0.try_reserve(out.len()).map_err(|_| vk::Result::ERROR_OUT_OF_HOST_MEMORY)?;
        let values = (0..out.len()).map(make).collect::<Result<Vec<_>>>()?;
        for (handle, value) in out.iter_mut().zip(values) {
            *handle = H::owning(value);
            self.0.insert(*handle);
        }
        Ok(())
    }

    /// Destroys those of `handles` that are in the pool.
    pub unsafe fn free(&mut self, handles: &[H]) {
        handles.iter().filter(|handle| self.0.remove(handle)).for_each(|handle| handle.destroy());
    }

    /// Destroys every object.
    pub unsafe fn free_all(&mut self) {
        self.0.drain().for_each(|handle| handle.destroy());
    }

    /// Every object.
    pub fn members(&self) -> impl Iterator<Item = H> {
        self.0.iter().copied()
    }
}

impl<H: Object + Eq + Hash> Drop for Pool<H> {
    fn drop(&mut self) {
        // SAFETY: destroying a pool ends the life of its objects.
        unsafe { self.free_all() }
    }
}
