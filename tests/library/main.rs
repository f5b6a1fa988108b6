//! Tests of the library from outside, as one binary.

mod backends;
mod commands;
mod passes;
mod render;
mod timeout;
