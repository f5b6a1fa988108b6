//! Hints that bring memory into the cache before it is needed. They change nothing else, whatever the address.
//!
//! The phases of a pass hand their results from core to core. Between cores that share no cache, a line takes about as
//! long to arrive, or to be taken back for writing, as one from memory.

/// The bytes of a cache line.
const LINE: usize = 64;

/// Starts to fetch the `count` values at `first`.
#[inline(always)]
pub fn for_reading<T>(first: *const T, count: usize) {
    for _line in lines(first, count) {
        // SAFETY: every x86-64 CPU has the instruction, and it has no effect but on the cache.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_line.cast());
        }
    }
}

/// Starts to take the `count` values at `first` from any other core that holds them.
#[inline(always)]
pub fn for_writing<T>(first: *const T, count: usize) {
    for _line in lines(first, count) {
        // SAFETY: it has no effect but on the cache, and Intel's CPUs from before it skip it.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            std::arch::asm!("prefetchw [{}]", in(reg) _line.addr(), options(nostack, preserves_flags, nomem));
        }
    }
}

/// Addresses a line apart. They may miss the last line, which the next values share.
#[inline(always)]
fn lines<T>(first: *const T, count: usize) -> impl Iterator<Item = *const u8> {
    (0..(count * size_of::<T>()).div_ceil(LINE)).map(move |line| first.cast::<u8>().wrapping_add(line * LINE))
}
