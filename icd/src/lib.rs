//! A Vulkan 1.3 driver on the Quadrille library.
//!
//! The loader, or a Rust program through [`get_instance_proc_addr`], finds commands by name in `dispatch`. Each command
//! unpacks its C arguments with the helpers of `boundary` and calls the library's public API: a `VkCommandBuffer`
//! records into a [`quadrille::CommandList`], and the queue in `sync` hands that to [`quadrille::Device::run`]. Older
//! forms of a command are converted to the newest, so that each has one body. No rendering happens here.
//!
//! # Safety
//!
//! Unless it says otherwise, an `unsafe fn` of this crate has one contract: the handles and pointers that it is given
//! come from a call that follows Vulkan's valid usage rules. Its body may rely on those rules, and on nothing else
//! without an `unsafe` block that says why.

#![allow(unsafe_op_in_unsafe_fn, reason = "nearly every line that unpacks an argument rests on the contract above")]

#[cfg(not(target_pointer_width = "64"))]
compile_error!("handles are pointers, so the driver needs a 64-bit target");

mod boundary;
mod commands;
mod descriptors;
mod device;
mod dispatch;
mod image;
mod instance;
mod memory;
mod physical;
mod pipeline;
mod pool;
mod present;
mod private_data;
mod query;
mod render_pass;
mod sync;

pub use dispatch::get_instance_proc_addr;
