//! Stands in for the x86 back end on other CPUs.

use super::Backend;
use super::kernel::Code;
use super::narrow::Program;
use crate::ir::Op;
use crate::{Error, Result};

pub(super) fn is_available(_: Backend) -> bool {
    false
}

pub(super) fn supports(_: Backend, _: Op) -> bool {
    false
}

pub(super) fn compile(program: &Program) -> Result<Code> {
    Err(Error::Unsupported(format!("the {} back end needs an x86-64 CPU", program.backend)))
}
