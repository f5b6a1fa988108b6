//! Copying and filling buffers, in pieces that the device's threads share.

use quadrille_runtime::scheduler::Scheduler;

use crate::device::Buffer;
use crate::error::Result;

/// Enough bytes to repay waking a thread.
const PIECE: usize = 512 << 10;

/// Calls `work` with the offset and size of each piece of `size` bytes.
fn each_piece(scheduler: &Scheduler, size: u64, work: impl Fn(usize, usize) + Sync) {
    let size = size as usize;
    scheduler.for_each(size.div_ceil(PIECE), |index, _| work(index * PIECE, PIECE.min(size - index * PIECE)));
}

/// Copies `source` to the start of `target`. The caller holds the device's turn.
pub(super) fn copy(scheduler: &Scheduler, source: &Buffer, target: &Buffer) -> Result<()> {
    let target = target.slice(..source.size())?;
    // SAFETY: both buffers hold the piece, no two pieces overlap, and the turn keeps other work out.
    let copy = |at, size| unsafe { source.as_ptr().add(at).copy_to(target.as_ptr().add(at), size) };
    let overlap = (source.as_ptr().addr().abs_diff(target.as_ptr().addr()) as u64) < source.size();
    if overlap {
        copy(0, source.size() as usize);
    } else {
        each_piece(scheduler, source.size(), copy);
    }
    Ok(())
}

/// Writes `word` to every whole word of `target`. The caller holds the device's turn.
pub(super) fn fill(scheduler: &Scheduler, target: &Buffer, word: u32) {
    each_piece(scheduler, target.size(), |at, size| {
        // SAFETY: the buffer holds the piece, no two pieces overlap, and the turn keeps other work out.
        let bytes = unsafe { std::slice::from_raw_parts_mut(target.as_ptr().add(at), size) };
        bytes.as_chunks_mut().0.fill(word.to_ne_bytes());
    });
}
