//! Tests of the library from outside, as one binary.

mod backends;
mod commands;
mod images;
mod passes;
#[cfg(target_os = "linux")]
mod refusal;
mod render;
mod shaders;
mod timeout;
