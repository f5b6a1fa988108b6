//! The arithmetic of shaders, written once against the IR builder.
//!
//! [`Real`] and [`Int`] are numbers whose width is known only when a shader is translated. The [`elementary`]
//! functions work on f32 alone, as GLSL.std.450 defines them for nothing wider.

pub mod convert;
pub mod dot_product;
pub mod elementary;
mod int;
pub mod linear;
pub mod pack;
mod real;

pub use int::{Int, Signedness};
pub use real::Real;
