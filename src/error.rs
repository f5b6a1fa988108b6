//! The one error type of the public API.

use quadrille_runtime::memory::OutOfMemory;

/// What the library's functions return.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. Each message names the cause and is fit to show to a user.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An argument breaks a rule of the API.
    #[error("{0}")]
    Invalid(String),
    /// The request is valid, but asks for something that the library or this CPU lacks, or passes a limit.
    #[error("{0}")]
    Unsupported(String),
    /// A SPIR-V module is malformed, or needs something that the library lacks.
    #[error(transparent)]
    Shader(#[from] crate::spirv::Error),
    /// An environment variable holds a value that means nothing.
    #[error("{name}={value} is not understood: expected {expected}")]
    Setting {
        /// The variable's name.
        name: &'static str,
        /// What it holds.
        value: String,
        /// What it may hold.
        expected: &'static str,
    },
    /// The system refused memory.
    #[error(transparent)]
    OutOfMemory(#[from] OutOfMemory),
    /// The system refused something other than memory, such as a thread.
    #[error("{0}")]
    System(String),
    /// Work was stopped midway. The device runs nothing more; a new one works.
    #[error("the device is lost: {0}")]
    DeviceLost(String),
}

/// Returns [`Error::Invalid`] with a formatted message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Invalid(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;
