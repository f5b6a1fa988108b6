//! `pNext` chains.

use std::ffi::c_void;
use std::ptr::NonNull;

use ash::vk::{self, TaggedStructure};

/// The value of a `pNext` member.
pub type Chain = *const c_void;

/// Every structure of a chain, with its type.
pub unsafe fn links(chain: Chain) -> impl Iterator<Item = (vk::StructureType, *mut c_void)> {
    let first = NonNull::new(chain as *mut vk::BaseOutStructure);
    std::iter::successors(first, |link| NonNull::new(link.as_ref().p_next))
        .map(|link| (link.as_ref().s_type, link.as_ptr().cast()))
}

unsafe fn locate<T: TaggedStructure>(chain: Chain) -> Option<*mut T> {
    links(chain).find(|&(tag, _)| tag == T::STRUCTURE_TYPE).map(|(_, link)| link.cast())
}

/// The `T` in an input chain.
pub unsafe fn find<'a, T: TaggedStructure>(chain: Chain) -> Option<&'a T> {
    locate(chain).map(|link| &*link)
}

/// The `T` in an output chain.
pub unsafe fn find_mut<'a, T: TaggedStructure>(chain: *mut c_void) -> Option<&'a mut T> {
    locate(chain).map(|link| &mut *link)
}

/// Overwrites the `T` in an output chain, if there is one, and keeps its link to the next structure.
pub unsafe fn fill<T: TaggedStructure>(chain: *mut c_void, value: T) {
    if let Some(link) = locate::<T>(chain) {
        let header = link.cast::<vk::BaseOutStructure>();
        let next = (*header).p_next;
        link.write(value);
        (*header).p_next = next;
    }
}
