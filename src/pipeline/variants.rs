//! Compiled forms of one thing, by what each is specialised on.

use std::hash::Hash;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::ImageKeys;
use crate::Result;

/// Past so many variants, a new one takes the general path for images: programs that bind ever new kinds of image to one
/// pipeline would otherwise spend their time compiling.
const SPECIALISED_LIMIT: usize = 32;

/// A cache in which each key is compiled once, and different keys at the same time. Entries last as long as it does.
pub struct Variants<K, V>(Mutex<FxHashMap<K, Arc<Entry<V>>>>);

type Entry<V> = OnceLock<Result<Arc<V>>>;

impl<K, V> Default for Variants<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Clone + Eq + Hash, V> Variants<K, V> {
    pub fn is_empty(&self) -> bool {
        self.0.lock().is_empty()
    }

    /// The variant for `key`, made by `compile` if there is none yet.
    pub fn get(&self, key: &K, compile: impl FnOnce() -> Result<V>) -> Result<Arc<V>> {
        let mut entries = self.0.lock();
        let entry = entries.get(key).cloned().unwrap_or_else(|| entries.entry(key.clone()).or_default().clone());
        drop(entries);
        let variant = entry.get_or_init(|| compile().map(Arc::new)).clone();
        if variant.is_err() {
            // The cause may pass, as a lack of memory does.
            self.0.lock().remove(key);
        }
        variant
    }
}

impl<S: Clone + Eq + Hash, V> Variants<(S, ImageKeys), V> {
    /// The variant for some state and the bound images, which may be one that suits any images.
    pub fn get_for_images(
        &self,
        mut key: (S, ImageKeys),
        compile: impl FnOnce(&S, &ImageKeys) -> Result<V>,
    ) -> Result<Arc<V>> {
        let entries = self.0.lock();
        if entries.len() >= SPECIALISED_LIMIT && !entries.contains_key(&key) {
            key.1 = ImageKeys::default();
        }
        drop(entries);
        self.get(&key, || compile(&key.0, &key.1))
    }
}
