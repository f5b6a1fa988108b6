//! The floating-point mode that all results assume: round to nearest, denormals kept, no traps.

use std::marker::PhantomData;

/// While it lives, its thread is in the standard mode. The mode before, with its status flags, then comes back.
pub struct StandardFloatMode {
    before: register::Mode,
    same_thread: PhantomData<*const ()>,
}

impl StandardFloatMode {
    /// Puts this thread in the standard mode.
    pub fn enter() -> Self {
        Self { before: register::replace(register::STANDARD), same_thread: PhantomData }
    }
}

impl Drop for StandardFloatMode {
    fn drop(&mut self) {
        register::replace(self.before);
    }
}

#[cfg(target_arch = "x86_64")]
mod register {
    pub type Mode = u32;

    /// MXCSR with every exception masked and nothing else set.
    pub const STANDARD: Mode = 0x1f80;

    pub fn replace(mode: Mode) -> Mode {
        let mut before: Mode = 0;
        // SAFETY: both pointers are to locals, and `mode` is the one that Rust assumes or the one that the thread had.
        unsafe {
            std::arch::asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &mut before, in(reg) &mode, options(nostack))
        };
        before
    }
}

#[cfg(target_arch = "aarch64")]
mod register {
    pub type Mode = u64;

    /// FPCR with nothing set.
    pub const STANDARD: Mode = 0;

    pub fn replace(mode: Mode) -> Mode {
        let before;
        // SAFETY: `mode` is the one that Rust assumes or the one that the thread had.
        unsafe { std::arch::asm!("mrs {}, fpcr", "msr fpcr, {}", out(reg) before, in(reg) mode, options(nostack)) };
        before
    }
}

/// Other CPUs have no mode that flushes denormals, and their rounding mode is left to the caller.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod register {
    pub type Mode = ();
    pub const STANDARD: Mode = ();
    pub fn replace(_: Mode) -> Mode {}
}
