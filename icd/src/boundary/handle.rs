//! Vulkan handles as pointers to boxed Rust values.

use ash::vk::Handle;
use parking_lot::Mutex;
use quadrille::Error;
use quadrille_runtime::memory;

use super::Result;

/// What the loader expects in the first word of a new dispatchable object, before it stores its own table there.
const LOADER_MAGIC: usize = 0x01CD_C0DE;

/// More than a small object keeps on the heap besides itself. Large ones make claims of their own.
const OWNED_BYTES: usize = 2 << 10;

/// Pairs of a private data slot's number and the value that it holds for one object.
pub type PrivateData = Mutex<Vec<(u64, u64)>>;

/// What a handle points to. The fields before `value` lie at the same place for every `T`.
#[repr(C)]
struct Boxed<T> {
    loader: usize,
    private: PrivateData,
    value: T,
}

/// A handle type, and the Rust value behind each of its handles.
///
/// The unsafe methods need a handle that `owning` made and that is not yet destroyed, and the references that they give
/// must not outlive it. `get_mut` and `destroy` also need the external synchronisation that Vulkan asks of the caller.
pub trait Object: Handle + Copy {
    /// What the handle stands for.
    type Value;

    /// A new handle that owns `value`.
    fn owning(value: Self::Value) -> Self {
        let boxed = Box::new(Boxed { loader: LOADER_MAGIC, private: PrivateData::default(), value });
        Self::from_raw(Box::into_raw(boxed) as u64)
    }

    /// Puts such a handle in `out`, unless memory is running out.
    fn create(out: &mut Self, value: Self::Value) -> Result {
        Self::claim(1)?;
        *out = Self::owning(value);
        Ok(())
    }

    /// Fails unless there is memory for `count` more objects.
    fn claim(count: usize) -> Result {
        Ok(memory::claim(count * (size_of::<Boxed<Self::Value>>() + OWNED_BYTES)).map_err(Error::from)?)
    }

    /// The value behind a handle that is not null.
    unsafe fn get<'a>(self) -> &'a Self::Value {
        &(*(self.as_raw() as *const Boxed<Self::Value>)).value
    }

    /// The value behind a handle that may be null.
    unsafe fn try_get<'a>(self) -> Option<&'a Self::Value> {
        (!self.is_null()).then(|| self.get())
    }

    /// The value behind a handle that is not null, to change.
    unsafe fn get_mut<'a>(self) -> &'a mut Self::Value {
        &mut (*(self.as_raw() as *mut Boxed<Self::Value>)).value
    }

    /// Drops the value. Does nothing to a null handle.
    unsafe fn destroy(self) {
        if !self.is_null() {
            drop(Box::from_raw(self.as_raw() as *mut Boxed<Self::Value>));
        }
    }
}

/// The private data of a live object of any type.
pub unsafe fn private_data<'a>(handle: u64) -> &'a PrivateData {
    &(*(handle as *const Boxed<()>)).private
}

/// Ties handle types to Rust types: `objects!(vk::Buffer => Buffer)`.
macro_rules! objects {
    ($($handle:ty => $value:ty),+ $(,)?) => {$(
        impl $crate::boundary::Object for $handle {
            type Value = $value;
        }
    )+};
}
pub(crate) use objects;
