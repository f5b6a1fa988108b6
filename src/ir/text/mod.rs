//! The lane IR as text, for dumps and for tests of the passes.
//!
//! ```text
//! lanes 8
//! s0 = slot 4
//! v0: i32 = lane_index
//! v1: bool = ult v0, 3
//! v2: f32 = if l0 v1 {
//!   exit l0 1.5f32
//! } else {
//!   exit l0 -0.0f32
//! }
//! store global trusted f32 +0 4096i64, v0, v2
//! return
//! ```

mod parse;
mod print;

use std::fmt::Display;

/// The items with commas between them.
pub(super) fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
