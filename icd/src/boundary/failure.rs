//! Failures, as a code for the program and a message for its user.

use std::fmt::Display;
use std::io::Write;

use ash::vk;
use quadrille::{Error, ShaderErrorKind};

/// What the driver's functions return.
pub type Result<T = (), E = Failure> = std::result::Result<T, E>;

/// An error code, with an explanation unless the code says everything.
#[derive(Clone, Debug)]
pub struct Failure {
    code: vk::Result,
    message: Option<Box<str>>,
}

impl Failure {
    /// A failure that the user is told about.
    pub fn new(code: vk::Result, message: impl Display) -> Self {
        Self { code, message: Some(message.to_string().into()) }
    }

    /// The code for the program.
    pub fn code(&self) -> vk::Result {
        self.code
    }

    /// Tells the user why `command` failed, and gives the code for the program.
    pub fn into_code(self, command: &str) -> vk::Result {
        if let Some(message) = self.message {
            report(command, &message);
        }
        self.code
    }
}

/// A failure that programs expect and handle, such as a format that is not supported.
impl From<vk::Result> for Failure {
    fn from(code: vk::Result) -> Self {
        Self { code, message: None }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let code = match error {
            Error::OutOfMemory(_) => vk::Result::ERROR_OUT_OF_DEVICE_MEMORY,
            Error::Shader(ref error) if error.kind() == ShaderErrorKind::OutOfMemory => {
                vk::Result::ERROR_OUT_OF_HOST_MEMORY
            }
            Error::System(_) => vk::Result::ERROR_OUT_OF_HOST_MEMORY,
            Error::Setting { .. } => vk::Result::ERROR_INITIALIZATION_FAILED,
            Error::DeviceLost(_) => vk::Result::ERROR_DEVICE_LOST,
            _ => vk::Result::ERROR_UNKNOWN,
        };
        Self::new(code, error)
    }
}

/// Writes a message about `command` to the standard error stream, if there is one.
pub fn report(command: &str, message: &dyn Display) {
    let _ = writeln!(std::io::stderr(), "quadrille: {command}: {message}");
}
