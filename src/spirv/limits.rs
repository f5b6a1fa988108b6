//! What a module may ask for. Below these limits translation takes linear time and memory; past one it is refused.

use super::error::{Result, bail};

/// The words in a module: 16 MiB.
pub const MODULE_WORDS: u64 = 1 << 22;
/// The bound on IDs (SPIR-V §2.17, "Universal Limits").
pub const ID_BOUND: u64 = 4_194_303;
/// The types, constants and global variables in a module.
pub const DECLARATIONS: u64 = 1 << 19;
/// The depth of nested arrays, structures, matrices and vectors.
pub const TYPE_DEPTH: u64 = 255;
/// The depth of nested selections, switches and loops in one function (SPIR-V §2.17).
pub const FLOW_DEPTH: u64 = 1023;
/// The depth of nested constructs and calls once all calls are inlined.
pub const INLINED_DEPTH: u64 = 4096;
/// The instructions, plus the parts of the values that they handle, once all calls are inlined.
pub const INLINED_SIZE: u64 = 3_000_000;
/// The IR values that the instructions become.
pub const IR_VALUES: u64 = 1_200_000;
/// The bytes of one invocation's variables that are indexed at run time.
pub const PRIVATE_BYTES: u64 = 1 << 20;
/// The bytes of one workgroup's variables.
pub const SHARED_BYTES: u64 = 1 << 20;
/// The bytes of push constants.
pub const PUSH_CONSTANT_BYTES: u64 = 256;
/// The clip distances of a vertex, and its cull distances.
pub const CLIP_DISTANCES: u32 = 8;
/// The invocations in a workgroup.
pub const WORKGROUP_INVOCATIONS: u64 = 1024;
/// The numbers in one `debugPrintfEXT`.
pub const PRINTED_NUMBERS: u64 = 128;
/// The locations of a stage's inputs, and of its outputs.
pub const LOCATIONS: u64 = 32;

/// More than the bytes that reading takes for each word of a module.
pub(super) const BYTES_PER_WORD: usize = 32;
/// More than the bytes that translation takes for each IR value.
pub(super) const BYTES_PER_VALUE: usize = 512;

/// Refuses an `amount` of `what` that is past its `limit`.
pub(super) fn check(amount: u64, limit: u64, what: &str) -> Result<()> {
    if amount > limit {
        bail!(TooLarge, "{what} reaches {amount}, and the limit is {limit}");
    }
    Ok(())
}
