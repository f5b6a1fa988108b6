//! The lane IR: what shaders and routines are written in, and what the passes work on.
//!
//! A [`Function`] describes one lane, in scalar SSA, and a batch of lanes runs it together. Control flow is a tree of
//! constructs that lanes leave by exits to enclosing labels, so there are no masks here, and every value that leaves a
//! loop is a result of that loop. Functions are made with a [`Builder`], which simplifies as it goes, and a pass is a
//! [copy](Copier) through a new builder. Widening ends the lane form: it gives the [`wide`] form, for the back ends.

#![forbid(unsafe_code)]

mod build;
mod eval;
mod function;
mod inst;
mod interpret;
mod op;
mod text;
mod types;
mod verify;
pub mod wide;

pub use build::*;
pub use function::*;
pub use inst::*;
pub use interpret::{Memory, Trap, interpret};
pub use op::Op;
pub use types::{Constant, Scalar, Type, is_power_of_two};

/// Runs one level of a walk down the tree of constructs, on a new stack if this one is nearly full. Shaders may nest a
/// thousand deep, and a caller's thread may have little stack.
pub(crate) fn descend<R>(level: impl FnOnce() -> R) -> R {
    const RED_ZONE: usize = 96 << 10;
    const NEW_STACK: usize = 2 << 20;
    stacker::maybe_grow(RED_ZONE, NEW_STACK, level)
}
