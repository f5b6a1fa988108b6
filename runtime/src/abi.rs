//! What generated code and Rust agree on: how each calls the other, and how a resource is described.

use crate::image::{ImageDescriptor, SamplerDescriptor};

/// A compiled kernel. `argument` points to whatever the kernel was built to read. `scratch` is as many writable bytes
/// as the kernel asked for and [`READABLE_SLACK`] more, aligned to [`SCRATCH_ALIGNMENT`], with any contents.
pub type KernelFn = unsafe extern "C" fn(argument: *const u8, scratch: *mut u8);

/// A function that a kernel calls for a whole batch. `cells` holds a row of `lanes` words for each argument, and the
/// function leaves a row for each result in their place. Bit `i` of `mask` says whether lane `i` made the call.
pub type HostFunction = unsafe extern "C" fn(context: u64, cells: *mut u32, lanes: u32, mask: u32);

/// The alignment of a kernel's scratch memory: that of the widest vector register.
pub const SCRATCH_ALIGNMENT: usize = 64;

/// A kernel may read, and ignore, this many bytes past the end of anything that it loads from.
pub const READABLE_SLACK: usize = 64;

/// The most bytes of push constants.
pub const PUSH_CONSTANT_BYTES: usize = 256;

/// The most bytes that a shader sees of one buffer.
pub const MAX_BUFFER_RANGE: u32 = 1 << 31;

/// One element of a binding. It has room for every kind of resource, so a shader that takes it for the wrong kind
/// finds a null one. All zeros is null throughout.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Descriptor {
    /// A uniform or storage buffer.
    pub buffer: BufferDescriptor,
    /// An image view or texel buffer view, or null.
    pub image: *const ImageDescriptor,
    /// A sampler, or null.
    pub sampler: *const SamplerDescriptor,
}

impl Descriptor {
    /// Describes nothing: reads give zeros and writes are dropped.
    pub const NULL: Self = Self { buffer: BufferDescriptor::NULL, image: std::ptr::null(), sampler: std::ptr::null() };
}

// SAFETY: a descriptor is plain addresses; whoever follows them answers for what they lead to.
unsafe impl Send for Descriptor {}
// SAFETY: as for `Send`.
unsafe impl Sync for Descriptor {}

/// A range of memory that a shader sees as a buffer.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct BufferDescriptor {
    /// The first byte, or null.
    pub base: *mut u8,
    /// How many bytes the shader sees: at most `reach` and [`MAX_BUFFER_RANGE`].
    pub size: u32,
    /// How many bytes from `base` a dynamic offset may bring into view.
    pub reach: u32,
}

impl BufferDescriptor {
    /// No bytes.
    pub const NULL: Self = Self { base: std::ptr::null_mut(), size: 0, reach: 0 };
}
