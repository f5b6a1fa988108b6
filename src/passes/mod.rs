//! The passes over the lane IR.

#![forbid(unsafe_code)]

mod legalise;

pub use legalise::legalise;
