//! Tests of the driver through its real entry points, with no loader in between.

#![allow(clippy::undocumented_unsafe_blocks, reason = "each unsafe call is a Vulkan command, used validly")]

mod descriptors;
mod discovery;
mod documentation;
mod exhaustion;
mod lifetime;
mod pipelines;
mod presentation;
mod queries;
mod render_passes;
mod support;
mod synchronization;
mod transfers;
