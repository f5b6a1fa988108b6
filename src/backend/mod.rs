//! The back ends: from a kernel's [wide form](crate::ir::wide) to machine code.
//!
//! Both start from the `narrow` form, in which every vector is cut into machine registers and every memory access into
//! loads, stores and shuffles of one register. `cranelift` hands that to Cranelift, four lanes to a register, on any
//! CPU. `x86` selects AVX2 or AVX-512 instructions itself, since Cranelift stops at 128 bits.

mod cranelift;
mod kernel;
mod narrow;
mod perf_map;
#[cfg(all(target_arch = "x86_64", unix))]
mod x86;
#[cfg(not(all(target_arch = "x86_64", unix)))]
#[path = "x86/absent.rs"]
mod x86;

use std::fmt;
use std::str::FromStr;

pub use kernel::Kernel;
use kernel::Tables;

use crate::ir::{Lanes, Op, Type, wide};
use crate::{Error, Result};

/// The variable that overrides the choice of back end.
const VARIABLE: &str = "QUADRILLE_BACKEND";

/// A code generator. All give the same bits; they differ in speed and in the CPUs that they run on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Backend {
    /// Four lanes to a register, on every CPU that Cranelift knows.
    Cranelift,
    /// Eight lanes to a register, on x86-64 with AVX2, FMA, F16C, BMI1 and BMI2.
    Avx2,
    /// Sixteen lanes to a register, on x86-64 with AVX-512 F, BW, CD, DQ and VL as well.
    Avx512,
}

impl Backend {
    /// Every back end, narrowest first.
    pub const ALL: [Backend; 3] = [Backend::Cranelift, Backend::Avx2, Backend::Avx512];

    /// The widest back end that this CPU runs.
    pub fn widest() -> Self {
        Self::ALL.into_iter().rfind(|backend| backend.is_available()).unwrap_or(Backend::Cranelift)
    }

    /// The back end that `QUADRILLE_BACKEND` names, or else the widest.
    ///
    /// # Errors
    /// If the variable names no back end, or one that this CPU cannot run.
    pub fn from_environment() -> Result<Self> {
        match std::env::var_os(VARIABLE).filter(|value| !value.is_empty()) {
            None => Ok(Self::widest()),
            Some(value) => {
                let value = value.to_string_lossy().into_owned();
                let unknown = |_| Error::Setting { name: VARIABLE, value: value.clone(), expected: Self::NAMES };
                value.parse::<Self>().map_err(unknown)?.require()
            }
        }
    }

    /// Whether this CPU runs its code.
    pub fn is_available(self) -> bool {
        self == Backend::Cranelift || x86::is_available(self)
    }

    /// The back end itself.
    ///
    /// # Errors
    /// If this CPU cannot run its code.
    pub fn require(self) -> Result<Self> {
        let missing = || format!("this CPU cannot run the {self} back end; its widest is {}", Self::widest());
        self.is_available().then_some(self).ok_or_else(|| Error::Unsupported(missing()))
    }

    /// Its name, as `QUADRILLE_BACKEND` spells it.
    pub const fn name(self) -> &'static str {
        match self {
            Backend::Cranelift => "cranelift",
            Backend::Avx2 => "avx2",
            Backend::Avx512 => "avx512",
        }
    }

    const NAMES: &str = "cranelift, avx2 or avx512";

    /// How many 32-bit lanes one register holds.
    pub const fn register_lanes(self) -> Lanes {
        Lanes::new(match self {
            Backend::Cranelift => 4,
            Backend::Avx2 => 8,
            Backend::Avx512 => 16,
        })
    }

    /// The back end that compiles a kernel of so many lanes: half an AVX-512 register is an AVX2 one.
    fn for_lanes(self, lanes: Lanes) -> Self {
        if self == Backend::Avx512 && lanes < self.register_lanes() { Backend::Avx2 } else { self }
    }

    /// Whether a kernel of so many lanes may use `op` with a first operand of type `ty`. Legalising rewrites the rest.
    pub fn supports(self, lanes: Lanes, op: Op, ty: Type) -> bool {
        use Op::*;
        match (op, ty) {
            (UDiv | SDiv | URem | SRem | ReverseBits | SToD, _) | (Abs, Type::I64) | (FToS, Type::F64) => false,
            _ => match self.for_lanes(lanes) {
                Backend::Cranelift => cranelift::supports(op),
                backend => x86::supports(backend, op),
            },
        }
    }

    /// Compiles a legalised kernel. Profilers show it under `name`.
    ///
    /// # Errors
    /// If this CPU cannot run the back end, if the kernel has too few lanes for it or is too large, or if the system
    /// refuses executable memory.
    pub fn compile(self, function: &wide::Function, name: &str) -> Result<Kernel> {
        let backend = self.require()?.for_lanes(function.lanes);
        if function.lanes < backend.register_lanes() {
            let lanes = function.lanes.get();
            return Err(Error::Unsupported(format!("the {self} back end cannot compile a kernel of {lanes} lanes")));
        }
        let tables = Tables::new(&function.data);
        let program = narrow::cut(function, backend, &tables);
        let code = match backend {
            Backend::Cranelift => cranelift::compile(&program)?,
            Backend::Avx2 | Backend::Avx512 => x86::compile(&program)?,
        };
        let kernel = Kernel::new(code, tables);
        perf_map::record(kernel.code(), name);
        Ok(kernel)
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Backend {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let unknown = || Error::Invalid(format!("there is no back end called {name:?}: expected {}", Self::NAMES));
        Self::ALL.into_iter().find(|backend| backend.name().eq_ignore_ascii_case(name)).ok_or_else(unknown)
    }
}
