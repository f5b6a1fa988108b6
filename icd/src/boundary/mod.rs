//! The border between C and Rust: entry points, handles, arrays, structure chains and failures.

mod arrays;
mod chain;
mod entry;
mod failure;
mod handle;

pub use arrays::{array, c_string, enumerate, enumerate_with, out_array, text};
pub use chain::{Chain, fill, find, find_mut, links};
pub(crate) use entry::entry_points;
pub use entry::{Allocator, EntryPoint, Outcome, Void, guard};
pub use failure::{Failure, Result, report};
pub(crate) use handle::objects;
pub use handle::{Object, private_data};
