//! Descriptor sets, as bind groups of the library.
//!
//! The library needs only how many descriptors each binding has. The driver adds what Vulkan has besides: immutable
//! samplers, inline uniform blocks (a buffer that the set owns), and updates that run on into the next binding.

pub mod layout;
pub mod pool;
mod set;
pub mod update;

pub use set::DescriptorSet;
