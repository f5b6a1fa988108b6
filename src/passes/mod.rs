//! The passes, one to a file, and the order that they run in.
//!
//! Folding, value numbering and hoisting are no passes of their own: the [builder](crate::ir::Builder) does them
//! whenever a pass copies a function.

#![forbid(unsafe_code)]

mod chains;
mod dominators;
mod legalise;
mod merge;
mod promote;
mod prune;
mod settle;
mod shape;
mod tidy;
mod tree;
mod unroll;
mod watch;
mod widen;

use std::fmt::Display;

pub use self::chains::waits_on_chains;
pub use self::watch::watch_loops;
use crate::backend::Backend;
use crate::ir::{Function, ImportId, wide};

/// A pass over the lane IR, with its name.
type Pass<'a> = (&'static str, &'a dyn Fn(&mut Function));

/// Is shown the IR after each pass, with the pass's name.
pub type Show<'a> = &'a mut dyn FnMut(&'static str, &dyn Display);

/// Simplifies a shader as it comes from the front end. The result is the same for every back end.
pub fn optimise(function: &mut Function, takes_derivatives: &dyn Fn(ImportId) -> bool, show: Show) {
    let passes: [Pass; _] = [
        ("translate", &|_| {}),
        ("promote", &promote::run),
        ("prune", &prune::run),
        ("unroll", &unroll::run),
        ("promote-arrays", &promote::run),
        ("prune-arrays", &prune::run),
        ("settle", &|function| settle::run(function, takes_derivatives)),
    ];
    run(&passes, function, show);
}

/// Takes a kernel to the wide form, with only the operations that `backend` has.
pub fn lower(mut function: Function, backend: Backend, show: Show) -> wide::Function {
    let passes: [Pass; _] = [
        ("link", &|_| {}),
        ("promote-routines", &promote::run),
        ("prune-routines", &prune::run),
        ("merge", &merge::run),
        ("legalise", &|function| legalise::run(function, backend)),
    ];
    run(&passes, &mut function, show);
    let widened = widen::run(&function);
    show("widen", &widened);
    widened
}

fn run(passes: &[Pass], function: &mut Function, show: Show) {
    for (name, pass) in passes {
        pass(function);
        show(name, function);
        debug_assert_eq!(function.verify(), Ok(()), "after {name}:\n{function}");
    }
}
