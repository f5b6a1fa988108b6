//! Why a module was refused, and at which instruction.

use std::fmt;

use quadrille_runtime::memory::OutOfMemory;

use super::SourceLine;

/// The result of reading or translating SPIR-V.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The broad cause of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The module breaks a rule of SPIR-V, or of Vulkan's environment for it.
    Malformed,
    /// The module needs something that Quadrille lacks, or that was not enabled.
    Unsupported,
    /// The module is past a stated limit on size, nesting or memory.
    TooLarge,
    /// The module has no entry point of the name and stage asked for.
    NoEntryPoint,
    /// The system has too little memory left to read the module.
    OutOfMemory,
}

/// A refused module. It prints as one line that names the cause, the instruction, and the source line if known.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    message: String,
    /// The instruction's name and its offset in words.
    instruction: Option<(String, usize)>,
    line: Option<SourceLine>,
}

impl Error {
    #[cold]
    pub(super) fn new(kind: ErrorKind, message: fmt::Arguments<'_>) -> Self {
        Self(Box::new(Details { kind, message: message.to_string(), instruction: None, line: None }))
    }

    /// The broad cause.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The offset of the offending instruction, in words from the start of the module.
    pub fn word_offset(&self) -> Option<usize> {
        self.0.instruction.as_ref().map(|&(_, offset)| offset)
    }

    /// The source line of the offending instruction, if the module has debug information.
    pub fn source_line(&self) -> Option<&SourceLine> {
        self.0.line.as_ref()
    }

    /// Blames an instruction, unless a more exact one is blamed already.
    #[cold]
    pub(super) fn at(mut self, op: spirv::Op, offset: usize) -> Self {
        self.0.instruction.get_or_insert_with(|| (format!("Op{op:?}"), offset));
        self
    }

    /// Names the extended instruction at fault.
    #[cold]
    pub(super) fn within(mut self, function: spirv::GlslStd450Op) -> Self {
        self.0.message = format!("{function:?}: {}", self.0.message);
        self
    }

    pub(super) fn on_line(mut self, line: Option<SourceLine>) -> Self {
        self.0.line = line;
        self
    }
}

impl From<OutOfMemory> for Error {
    fn from(error: OutOfMemory) -> Self {
        Self::new(ErrorKind::OutOfMemory, format_args!("{error}"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.0.kind {
            ErrorKind::Malformed => "malformed SPIR-V: ",
            ErrorKind::Unsupported => "unsupported SPIR-V: ",
            ErrorKind::TooLarge => "the shader is too large: ",
            ErrorKind::NoEntryPoint | ErrorKind::OutOfMemory => "",
        })?;
        if let Some((name, offset)) = &self.0.instruction {
            write!(f, "{name} at word {offset}")?;
            if let Some(line) = &self.0.line {
                write!(f, " ({line})")?;
            }
            f.write_str(": ")?;
        }
        f.write_str(&self.0.message)
    }
}

/// Makes an [`Error`] of a kind from a format string.
macro_rules! error {
    ($kind:ident, $($message:tt)+) => {
        $crate::spirv::Error::new($crate::spirv::ErrorKind::$kind, format_args!($($message)+))
    };
}

/// Returns an [`Error`] of a kind.
macro_rules! bail {
    ($kind:ident, $($message:tt)+) => {
        return Err($crate::spirv::error::error!($kind, $($message)+))
    };
}

/// Returns a [`ErrorKind::Malformed`] error unless a rule holds.
macro_rules! ensure {
    ($rule:expr, $($message:tt)+) => {
        if !$rule {
            $crate::spirv::error::bail!(Malformed, $($message)+);
        }
    };
}

pub(super) use {bail, ensure, error};
