//! Reads SPIR-V and translates it to the lane IR.
//!
//! [`Module::parse`] checks the physical layout, gathers decorations and nests each function's control flow.
//! [`Module::translate`] then takes one entry point: it interns types and constants under the given specialisation, and
//! runs one emitter per instruction, inlining every call, to give a [`Shader`].
//!
//! Input is not trusted. Whatever the words, the outcome is an [`Error`] or a shader whose every access stays inside its
//! object, in time and memory that the [`limits`] bound. This is no full validator: a module that breaks a rule without
//! endangering that promise may be accepted.

#![forbid(unsafe_code)]

mod capabilities;
mod constants;
mod debug_info;
mod decorations;
mod emit;
mod error;
mod flow;
mod interface;
mod layout;
pub mod limits;
mod module;
mod reader;
mod relaxed;
mod tables;
mod types;

pub use capabilities::SUPPORTED as CAPABILITIES;
pub use constants::Specialisation;
pub use debug_info::SourceLine;
pub use error::{Error, ErrorKind};
pub use interface::*;
pub use module::Module;

/// Choices that change the code of a shader.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    /// Computes `RelaxedPrecision` arithmetic in f16, as a phone's GPU may.
    pub relaxed_to_half: bool,
    /// Accepts `PhysicalStorageBufferAddresses`. Accesses through raw addresses are not checked.
    pub device_addresses: bool,
    /// `robustBufferAccess2`: an index so large that its offset overflows is out of bounds too. Otherwise it may wrap
    /// round to another place in the same buffer, which lets more accesses be contiguous.
    pub exact_bounds: bool,
    /// Reports each access that is out of bounds, and each NaN that is written to a colour output.
    pub check: bool,
}

/// What to translate.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    /// The entry point's name.
    pub entry_point: &'a str,
    /// The entry point's stage.
    pub stage: Stage,
    /// The values of specialisation constants.
    pub specialisation: &'a Specialisation,
    /// How to translate it.
    pub options: Options,
}

impl Module {
    /// Translates one entry point.
    pub fn translate(&self, request: &Request<'_>) -> Result<Shader, Error> {
        emit::translate(self, request).map_err(|error| self.locate(error))
    }
}
