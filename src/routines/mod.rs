//! Code that kernels are made of, written once against the IR builder.

#![forbid(unsafe_code)]

pub mod blend;
pub mod depth;
pub mod format;
pub mod image;
pub mod interpolation;
pub mod maths;
pub mod subgroup;
