//! Tests of the library from outside, as one binary.

mod backends;
mod commands;
mod images;
mod passes;
mod render;
mod shaders;
mod timeout;
