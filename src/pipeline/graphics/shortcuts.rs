//! Switches for the renderer's fast paths, so that tests can compare them with the general one and mix them.

/// Which fast paths each draw may take. They give the same bits, so only a test has reason to turn any off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shortcuts(u64);

impl Shortcuts {
    /// Every draw takes whichever suit it.
    pub const ALL: Self = Self(0x7777_7777_7777_7777);
    /// The same, without waiting for a pipeline to be busy enough to repay its tuned kernels.
    pub const EAGER: Self = Self(u64::MAX);
    /// Every draw takes the general path.
    pub const NONE: Self = Self(0);

    /// Each change of state takes the next few bits of `pattern` as its switches.
    pub fn mixed(pattern: u64) -> Self {
        Self(pattern)
    }

    /// The switches after so many `changes` of state.
    pub(crate) fn after(self, changes: u32) -> Paths {
        let bits = self.0.rotate_right(changes.wrapping_mul(4));
        Paths { early_depth: bits & 1 != 0, deferral: bits & 2 != 0, tuned: bits & 4 != 0, eager: bits & 8 != 0 }
    }
}

/// The fast paths that are open to one draw.
#[derive(Clone, Copy)]
pub struct Paths {
    /// The rasterizer may test depth.
    pub early_depth: bool,
    /// Samples that later draws hide may go unshaded.
    pub deferral: bool,
    /// Tuned fragment kernels may take the first one's place.
    pub tuned: bool,
    /// They are compiled at once.
    pub eager: bool,
}
