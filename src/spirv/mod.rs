//! Reads SPIR-V and translates it to the lane IR.

#![forbid(unsafe_code)]

mod interface;

pub use interface::*;
