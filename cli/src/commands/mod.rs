//! The subcommands, and the helpers of `render`.

pub mod info;
pub mod inspect;
mod output;
mod progress;
pub mod render;
pub mod run;
