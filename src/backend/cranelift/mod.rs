//! The Cranelift back end: four lanes to a register, on any CPU that Cranelift knows.
//!
//! Each node of the narrow form becomes a few Cranelift instructions. The lane IR's passes have optimised the kernel
//! already, and its order interleaves registers on purpose, so Cranelift's own optimiser is off.

mod memory;
mod scalars;
mod translate;
mod vectors;

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::__m128i;
use std::sync::LazyLock;

use cranelift_codegen::ir::LibCall;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, ModuleError};
use parking_lot::Mutex;

use super::kernel::{Code, Executable};
use super::narrow::Program;
use crate::ir::Op;
use crate::{Error, Result};

static HOST: LazyLock<Result<OwnedTargetIsa, String>> = LazyLock::new(|| {
    let verify = if cfg!(debug_assertions) { "true" } else { "false" };
    let mut flags = settings::builder();
    for (name, value) in [
        ("opt_level", "none"),
        ("enable_verifier", verify),
        ("unwind_info", "false"),
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
    ] {
        flags.set(name, value).map_err(|error| error.to_string())?;
    }
    cranelift_native::builder()?.finish(settings::Flags::new(flags)).map_err(|error| error.to_string())
});

/// Of the operations that some back end has, whether this one does.
pub(super) fn supports(op: Op) -> bool {
    use Op::*;
    !matches!(op, UToF | FToU | HalfToFloat | FloatToHalf | RoundToHalf | CountOnes | LeadingZeros | UMulHigh16 | Dot8)
}

pub(super) fn compile(program: &Program) -> Result<Code> {
    let isa =
        HOST.clone().map_err(|why| Error::Unsupported(format!("Cranelift cannot compile for this CPU: {why}")))?;
    let mut builder = JITBuilder::with_isa(isa.clone(), Box::new(|call| call.to_string()));
    builder.symbols(library().map(|(call, function)| (call.to_string(), function)));
    #[cfg(target_arch = "x86_64")]
    builder.symbol(LibCall::X86Pshufb.to_string(), permute_bytes as *const u8);
    let mut pages = Pages { module: Mutex::new(Some(JITModule::new(builder))), address: 0, length: 0 };
    let module = pages.module.get_mut().as_mut().expect("it is only taken when dropped");
    let mut context = module.make_context();
    translate::translate(program, &*isa, &mut context.func);

    let id = module.declare_anonymous_function(&context.func.signature).map_err(describe)?;
    module.define_function(id, &mut context).map_err(describe)?;
    module.finalize_definitions().map_err(describe)?;
    pages.address = module.get_finalized_function(id).expose_provenance();
    pages.length = context.compiled_code().map_or(0, |code| code.code_buffer().len());
    Ok(Code { pages: Box::new(pages), scratch_size: program.scratch_size })
}

fn describe(error: ModuleError) -> Error {
    match error {
        ModuleError::Compilation(error) => Error::Unsupported(format!("Cranelift cannot compile a kernel: {error:?}")),
        error => Error::System(format!("the system refused executable memory: {error}")),
    }
}

/// What Cranelift calls, a lane at a time, on a CPU with no instruction for it.
fn library() -> [(LibCall, *const u8); 10] {
    macro_rules! functions {
        ($($call:ident: $ty:ident::$method:ident($($arg:ident),*);)*) => {[$({
            extern "C" fn function($($arg: $ty),*) -> $ty {
                $ty::$method($($arg),*)
            }
            (LibCall::$call, function as *const u8)
        }),*]};
    }
    functions! {
        FmaF32: f32::mul_add(a, b, c);
        FmaF64: f64::mul_add(a, b, c);
        FloorF32: f32::floor(a);
        FloorF64: f64::floor(a);
        CeilF32: f32::ceil(a);
        CeilF64: f64::ceil(a);
        TruncF32: f32::trunc(a);
        TruncF64: f64::trunc(a);
        NearestF32: f32::round_ties_even(a);
        NearestF64: f64::round_ties_even(a);
    }
}

/// What Cranelift calls for `pshufb` on an x86 CPU without SSSE3.
#[cfg(target_arch = "x86_64")]
#[expect(improper_ctypes_definitions, reason = "every x86-64 calling convention knows 128-bit vectors")]
extern "C" fn permute_bytes(bytes: __m128i, indices: __m128i) -> __m128i {
    let [bytes, indices]: [[i8; 16]; 2] = bytemuck::cast([bytes, indices]);
    bytemuck::cast(indices.map(|index| if index < 0 { 0 } else { bytes[index as usize % bytes.len()] }))
}

/// A module with one function. The lock is never taken: it only makes the module `Sync`.
struct Pages {
    module: Mutex<Option<JITModule>>,
    address: usize,
    length: usize,
}

impl Executable for Pages {
    fn instructions(&self) -> &[u8] {
        // SAFETY: these bytes are the module's function, which is readable and unchanged until the module is freed.
        unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(self.address), self.length) }
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        if let Some(module) = self.module.get_mut().take() {
            // SAFETY: whoever calls a kernel keeps it alive meanwhile, so none of its code is running.
            unsafe { module.free_memory() }
        }
    }
}
