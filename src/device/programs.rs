//! Lets a device's pipelines that are made from equal shaders share one program.

use std::hash::Hash;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::error::Result;

/// Locked while its program is built, so that a second thread that wants the same one waits for it.
type Slot<P> = Arc<Mutex<Weak<P>>>;

/// The programs that pipelines hold, by what they were made from. A program is freed with its last pipeline.
pub(super) struct Programs<K, P>(Mutex<Table<K, P>>);

struct Table<K, P> {
    slots: FxHashMap<K, Slot<P>>,
    /// How many slots the last sweep left. Sweeping when there are twice as many costs constant time for each.
    survivors: usize,
}

impl<K, P> Default for Programs<K, P> {
    fn default() -> Self {
        Self(Mutex::new(Table { slots: FxHashMap::default(), survivors: 0 }))
    }
}

impl<K: Eq + Hash, P> Programs<K, P> {
    /// The live program for `key`, or else the one that `build` gives. Programs for other keys are built meanwhile.
    pub(super) fn get(&self, key: K, build: impl FnOnce() -> Result<P>) -> Result<Arc<P>> {
        let slot = self.0.lock().slot(key);
        let mut known = slot.lock();
        let program = known.upgrade().map_or_else(|| build().map(Arc::new), Ok)?;
        *known = Arc::downgrade(&program);
        Ok(program)
    }
}

impl<K: Eq + Hash, P> Table<K, P> {
    fn slot(&mut self, key: K) -> Slot<P> {
        if self.slots.len() > 2 * self.survivors {
            // A slot that another thread holds is about to be filled.
            self.slots.retain(|_, slot| Arc::get_mut(slot).is_none_or(|known| known.get_mut().strong_count() > 0));
            self.survivors = self.slots.len();
        }
        self.slots.entry(key).or_default().clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;

    #[test]
    fn a_program_is_shared_while_it_lives_and_forgotten_afterwards() {
        let programs = Programs::default();
        let first = programs.get(0, || Ok("first")).unwrap();
        for key in 1..100 {
            programs.get(key, || Ok("passing")).unwrap();
            programs.get(-key, || Err(Error::Invalid("failing".into()))).unwrap_err();
        }
        assert!(programs.0.lock().slots.len() <= 3);
        assert_eq!(*programs.get(0, || Ok("second")).unwrap(), "first");
        drop(first);
        assert_eq!(*programs.get(0, || Ok("third")).unwrap(), "third");
    }
}
