//! The AVX2 and AVX-512 back end.
//!
//! `select` turns the narrow form into `machine` instructions on virtual registers, `allocate` gives those their places,
//! and `emit` encodes the result with iced-x86. A kernel spills into its scratch memory, so it needs next to no stack
//! however large it is.

mod allocate;
mod emit;
mod machine;
mod opcodes;
mod registers;
mod select;
mod shorten;

use std::is_x86_feature_detected as has;

use memmap2::{Mmap, MmapMut};

use super::Backend;
use super::kernel::{Code, Executable};
use super::narrow::Program;
use crate::ir::Op;
use crate::{Error, Result};

pub(super) fn is_available(backend: Backend) -> bool {
    let avx2 = has!("avx2") && has!("fma") && has!("f16c") && has!("bmi1") && has!("bmi2");
    let avx512 = has!("avx512f") && has!("avx512bw") && has!("avx512cd") && has!("avx512dq") && has!("avx512vl");
    avx2 && (backend == Backend::Avx2 || avx512)
}

/// Of the operations that some back end has, whether this one does.
pub(super) fn supports(backend: Backend, op: Op) -> bool {
    let avx512 = backend == Backend::Avx512;
    match op {
        Op::UToF | Op::FToU | Op::LeadingZeros => avx512,
        Op::CountOnes => avx512 && has!("avx512vpopcntdq"),
        Op::Dot8 if avx512 => has!("avx512vnni"),
        Op::Dot8 => has!("avxvnni"),
        _ => true,
    }
}

pub(super) fn compile(program: &Program) -> Result<Code> {
    let function = select::select(program);
    let image = emit::emit(&function, &allocate::allocate(&function));
    let refused = |error| Error::System(format!("the system refused executable memory: {error}"));
    let mut pages = MmapMut::map_anon(image.bytes.len()).map_err(refused)?;
    pages.copy_from_slice(&image.bytes);
    let pages = Pages { map: pages.make_exec().map_err(refused)?, entry: image.entry };
    Ok(Code { pages: Box::new(pages), scratch_size: image.frame_size + program.scratch_size })
}

/// Constants, and then instructions.
struct Pages {
    map: Mmap,
    entry: usize,
}

impl Executable for Pages {
    fn instructions(&self) -> &[u8] {
        &self.map[self.entry..]
    }
}
