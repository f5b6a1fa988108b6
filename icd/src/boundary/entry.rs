//! Turns Rust functions into C entry points that no panic can leave.

use std::panic::{self, AssertUnwindSafe};

use ash::vk;

use super::failure::{Result, report};

/// The type of every `pAllocator` parameter. The driver never calls it, as "Host Memory" in the specification permits.
pub type Allocator = *const std::ffi::c_void;

/// One Vulkan command.
pub struct EntryPoint {
    /// Its name. The name that an extension gives to a promoted command is this one and the extension's vendor.
    pub name: &'static str,
    /// What provides it: `"1.1"` or `"KHR_swapchain"`, for example. Empty for a command of Vulkan 1.0.
    pub sources: &'static [&'static str],
    /// Its code.
    pub address: *const (),
}

/// What the Rust side of an entry point returns.
pub trait Outcome {
    /// What the C side returns.
    type C;
    /// What the C side returns after a panic.
    const PANICKED: Self::C;
    /// Converts the outcome of the command `name`, and tells the user about a failure.
    fn into_c(self, name: &str) -> Self::C;
}

macro_rules! plain_outcomes {
    ($($type:ty = $panicked:expr),*) => {$(
        impl Outcome for $type {
            type C = Self;
            const PANICKED: Self = $panicked;
            fn into_c(self, _: &str) -> Self {
                self
            }
        }
    )*};
}
plain_outcomes!(() = (), u32 = 0, u64 = 0, vk::PFN_vkVoidFunction = None, vk::Result = vk::Result::ERROR_UNKNOWN);

impl Outcome for Result<vk::Result> {
    type C = vk::Result;
    const PANICKED: vk::Result = vk::Result::ERROR_UNKNOWN;
    fn into_c(self, name: &str) -> vk::Result {
        self.unwrap_or_else(|failure| failure.into_code(name))
    }
}

impl Outcome for Result {
    type C = vk::Result;
    const PANICKED: vk::Result = vk::Result::ERROR_UNKNOWN;
    fn into_c(self, name: &str) -> vk::Result {
        self.map(|()| vk::Result::SUCCESS).into_c(name)
    }
}

/// The outcome of a command that returns nothing in C, so that only the user can be told of a failure.
pub struct Void(pub Result);

impl Outcome for Void {
    type C = ();
    const PANICKED: () = ();
    fn into_c(self, name: &str) {
        let _ = self.0.into_c(name);
    }
}

/// Runs the body of the command `name`.
#[inline(always)]
pub fn guard<T: Outcome>(name: &str, body: impl FnOnce() -> T) -> T::C {
    panic::catch_unwind(AssertUnwindSafe(|| body().into_c(name))).unwrap_or_else(|_| {
        report(name, &"internal error: the driver panicked");
        T::PANICKED
    })
}

/// Defines `unsafe fn`s that bear the names of Vulkan commands, and `ENTRY_POINTS`, the table of their C sides.
///
/// A parameter has the C type, or a reference in place of a pointer (`Option` of one where it may be null). A function
/// returns an [`Outcome`]. `#[vulkan(1.1, KHR_bind_memory2)]` gives the sources of a command that is not in Vulkan 1.0.
macro_rules! entry_points {
    (@outcome) => { () };
    (@outcome $outcome:ty) => { $outcome };
    ($(
        $(#[doc = $doc:literal])*
        $(#[vulkan($($source:tt),+)])?
        unsafe fn $name:ident($($parameter:ident: $type:ty),* $(,)?) $(-> $outcome:ty)? $body:block
    )*) => {
        $(
            $(#[doc = $doc])*
            #[allow(non_snake_case, clippy::too_many_arguments)]
            pub unsafe fn $name($($parameter: $type),*) $(-> $outcome)? $body
        )*

        /// This module's commands.
        pub const ENTRY_POINTS: &[$crate::boundary::EntryPoint] = &[$({
            unsafe extern "system" fn c_side(
                $($parameter: $type),*
            ) -> <$crate::boundary::entry_points!(@outcome $($outcome)?) as $crate::boundary::Outcome>::C {
                $crate::boundary::guard(stringify!($name), || $name($($parameter),*))
            }
            $crate::boundary::EntryPoint {
                name: stringify!($name),
                sources: &[$($(stringify!($source)),+)?],
                address: c_side as *const (),
            }
        }),*];
    };
}
pub(crate) use entry_points;
