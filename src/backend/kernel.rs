//! A compiled kernel, and the memory that it owns.

use std::fmt;
use std::sync::Arc;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use quadrille_runtime::abi::KernelFn;

use crate::ir::DataId;

/// Machine code with its constant tables. Dropping it frees both.
pub struct Kernel {
    code: Code,
    _tables: Tables,
}

/// What a back end makes.
pub(super) struct Code {
    /// The instructions, entry point first.
    pub pages: Box<dyn Executable>,
    /// The kernel's own scratch memory, and whatever the back end adds to it.
    pub scratch_size: usize,
}

/// Pages that can be run and not written, until this is dropped.
pub(super) trait Executable: Send + Sync {
    /// The instructions of a [`KernelFn`].
    fn instructions(&self) -> &[u8];
}

impl Kernel {
    pub(super) fn new(code: Code, tables: Tables) -> Self {
        Self { code, _tables: tables }
    }

    /// The entry point. It may be called for as long as the kernel lives.
    pub fn entry(&self) -> KernelFn {
        // SAFETY: these are the instructions of a function with this signature, and calling it is itself unsafe.
        unsafe { std::mem::transmute::<*const u8, KernelFn>(self.code().as_ptr()) }
    }

    /// How many bytes of scratch memory a call needs, aligned to 64.
    pub fn scratch_size(&self) -> usize {
        self.code.scratch_size
    }

    /// The machine code.
    pub fn code(&self) -> &[u8] {
        self.code.pages.instructions()
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Kernel").field("code", &self.code().as_ptr_range()).finish_non_exhaustive()
    }
}

const LINE_SIZE: usize = 64;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Line([u8; LINE_SIZE]);

/// A kernel's constant tables, each aligned to a cache line and followed by at least one more.
pub(super) struct Tables {
    lines: Vec<Line>,
    first_line: SecondaryMap<DataId, usize>,
}

impl Tables {
    pub fn new(data: &PrimaryMap<DataId, Arc<[u8]>>) -> Self {
        let mut tables = Self { lines: Vec::new(), first_line: SecondaryMap::new() };
        for (id, bytes) in data {
            tables.first_line[id] = tables.lines.len();
            tables.lines.extend(bytes.chunks(LINE_SIZE).chain([&[][..]]).map(|chunk| {
                let mut line = Line([0; LINE_SIZE]);
                line.0[..chunk.len()].copy_from_slice(chunk);
                line
            }));
        }
        tables
    }

    /// Where a table stays for as long as `self` lives.
    pub fn address(&self, id: DataId) -> u64 {
        self.lines[self.first_line[id]..].as_ptr().expose_provenance() as u64
    }
}
