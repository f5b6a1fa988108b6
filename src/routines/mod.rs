//! Code that kernels are made of, written once against the IR builder.

#![forbid(unsafe_code)]

pub mod format;
pub mod image;
