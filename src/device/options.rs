//! How a device is set up, and the environment variables that say so by default.

use std::num::NonZero;
use std::time::Duration;

use crate::backend::Backend;
use crate::error::{Error, Result};
use crate::pipeline::graphics::Shortcuts;

/// The most threads of one device.
pub const MAX_THREADS: usize = 1024;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

/// The settings of a [`Device`](super::Device). Neither the back end nor the threads change what it computes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    /// The code generator: `QUADRILLE_BACKEND`, or the widest that the CPU runs. One that it cannot run is an error.
    pub backend: Backend,
    /// How many threads share the work, the caller's among them: `QUADRILLE_THREADS`, or one for each CPU.
    pub threads: NonZero<usize>,
    /// Whether `RelaxedPrecision` arithmetic is done in 16 bits, as a phone may: `QUADRILLE_RELAXED=f16`.
    pub relaxed_to_half: bool,
    /// Whether an index so large that its byte offset overflows counts as outside a buffer, as `robustBufferAccess2`
    /// demands. Otherwise it may wrap round to another place in the same buffer, which is quicker.
    pub exact_bounds: bool,
    /// Whether shaders report accesses out of bounds and NaN colours, as [messages](super::Device::messages):
    /// `QUADRILLE_CHECK=1`.
    pub check: bool,
    /// How long one batch of invocations may run before the device is lost: `QUADRILLE_TIMEOUT` seconds, or 60.
    pub timeout: Option<Duration>,
    /// Which of its fast paths the renderer takes; all of them by default.
    pub shortcuts: Shortcuts,
    pub(super) device_addresses: bool,
}

/// The settings when no variable is set.
impl Default for Options {
    fn default() -> Self {
        let cpus = std::thread::available_parallelism().map_or(1, NonZero::get).min(MAX_THREADS);
        Self {
            backend: Backend::widest(),
            threads: NonZero::new(cpus).unwrap_or(NonZero::<usize>::MIN),
            relaxed_to_half: false,
            exact_bounds: false,
            check: false,
            timeout: Some(DEFAULT_TIMEOUT),
            shortcuts: Shortcuts::ALL,
            device_addresses: false,
        }
    }
}

impl Options {
    /// The defaults, with what the `QUADRILLE_*` variables say. An empty variable counts as unset.
    pub fn from_environment() -> Result<Self> {
        let variable = |name: &str| std::env::var_os(name).map(|value| value.to_string_lossy().into_owned());
        Ok(Self { backend: Backend::from_environment()?, ..Self::from_variables(variable)? })
    }

    /// The same settings with another back end.
    #[must_use]
    pub fn with_backend(self, backend: Backend) -> Self {
        Self { backend, ..self }
    }

    /// The same settings with another number of threads. Zero counts as one.
    #[must_use]
    pub fn with_threads(self, threads: usize) -> Self {
        Self { threads: NonZero::new(threads).unwrap_or(NonZero::<usize>::MIN), ..self }
    }

    /// Lets shaders use raw device addresses (`PhysicalStorageBuffer` pointers).
    ///
    /// # Safety
    ///
    /// Nothing checks such an address. Every one that a shader follows must lie in live memory of the device.
    #[must_use]
    pub unsafe fn allow_device_addresses(self) -> Self {
        Self { device_addresses: true, ..self }
    }

    fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let mut options = Self::default();
        let mut read = |name, expected, apply: fn(&mut Self, &str) -> Option<()>| match variable(name) {
            Some(value) if !value.is_empty() && apply(&mut options, value.trim()).is_none() => {
                Err(Error::Setting { name, value, expected })
            }
            _ => Ok(()),
        };
        read("QUADRILLE_THREADS", "a number from 1 to 1024", |options, text| {
            options.threads = text.parse().ok()?;
            (options.threads.get() <= MAX_THREADS).then_some(())
        })?;
        read("QUADRILLE_RELAXED", "f16 or f32", |options, text| {
            options.relaxed_to_half = text == "f16";
            matches!(text, "f16" | "f32").then_some(())
        })?;
        read("QUADRILLE_CHECK", "1 or 0", |options, text| {
            options.check = text == "1";
            matches!(text, "1" | "0").then_some(())
        })?;
        read("QUADRILLE_TIMEOUT", "a number of seconds, or 0 for no limit", |options, text| {
            let timeout = Duration::try_from_secs_f64(text.parse().ok()?).ok()?;
            options.timeout = (!timeout.is_zero()).then_some(timeout);
            Some(())
        })?;
        Ok(options)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(name: &str, value: &str) -> Result<Options> {
        Options::from_variables(|asked| (asked == name).then(|| value.to_owned()))
    }

    #[test]
    fn variables_override_the_defaults() {
        assert_eq!(with("QUADRILLE_THREADS", "").unwrap(), Options::default());
        assert_eq!(with("QUADRILLE_THREADS", "7").unwrap().threads.get(), 7);
        assert!(with("QUADRILLE_RELAXED", "f16").unwrap().relaxed_to_half);
        assert!(with("QUADRILLE_CHECK", "1").unwrap().check);
        assert_eq!(with("QUADRILLE_TIMEOUT", "0.5").unwrap().timeout, Some(Duration::from_millis(500)));
        assert_eq!(with("QUADRILLE_TIMEOUT", "0").unwrap().timeout, None);
    }

    #[test]
    fn a_bad_value_is_an_error_that_names_its_variable() {
        let bad =
            [("THREADS", ["0", "1025", "two"]), ("RELAXED", ["1", "half", "f64"]), ("TIMEOUT", ["-1", "nan", "1s"])];
        for (name, values) in bad.map(|(name, values)| (format!("QUADRILLE_{name}"), values)) {
            for value in values {
                assert!(with(&name, value).unwrap_err().to_string().starts_with(&format!("{name}={value} ")));
            }
        }
    }
}
