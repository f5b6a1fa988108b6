//! From shaders and state to kernels.
//!
//! A *kernel* is what the runtime calls: a shader inlined into a loop over batches of vertices, fragments or
//! invocations, with the fixed-function work around it. [`compute`] and [`graphics`] write kernels in the lane IR, and
//! the [`Compiler`] takes them to machine code. What a kernel is specialised on is its key among the [`Variants`].

mod compile;
pub mod compute;
mod dump;
pub mod graphics;
mod messages;
mod printf;
mod resources;
mod sampling;
pub mod transfer;
mod variants;

pub use compile::{Compiler, Generator, Optimised};
pub use dump::{Dump, Observer};
pub use messages::{Invocation, Message};
pub use resources::{Bound, ImageKeys, Linker, MAX_DYNAMIC_ARRAY, Resources};
pub use variants::Variants;

pub use crate::backend::Kernel;
