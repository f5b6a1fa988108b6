//! Recognises a program that spins on a fence or semaphore.
//!
//! Beside a GPU that costs nothing that matters. Here the spinning thread takes a CPU from the very work that it waits
//! for, and every parallel job then waits for the worker that it displaced. So the queue lets such a thread sleep.

use std::time::{Duration, Instant};

/// Polls that are further apart than this have work between them.
const GAP: Duration = Duration::from_micros(200);

/// More polls in a row than a program makes to look over its fences once.
const SPINNING: u32 = 32;

/// The longest that a spinning thread sleeps in one poll. The end of a submission wakes it sooner.
pub const NAP: Duration = Duration::from_millis(2);

/// The polls since the last submission or pause.
#[derive(Default)]
pub struct Polls {
    last: Option<Instant>,
    in_a_row: u32,
}

impl Polls {
    /// Notes a poll at `now`, and tells whether the program is spinning.
    pub fn is_spinning(&mut self, now: Instant) -> bool {
        let follows = self.last.replace(now).is_some_and(|last| now.duration_since(last) < GAP);
        self.in_a_row = if follows { self.in_a_row.saturating_add(1) } else { 0 };
        self.in_a_row >= SPINNING
    }

    /// Notes that the poller slept until `now`, which is no pause of its own.
    pub fn woke(&mut self, now: Instant) {
        self.last = Some(now);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_long_run_of_close_polls_is_spinning() {
        let (mut polls, mut now) = (Polls::default(), Instant::now());
        let mut poll_after = |pause| {
            now += pause;
            polls.is_spinning(now)
        };
        assert!((0..100).all(|_| !poll_after(GAP)));
        assert_eq!((1..100).find(|_| poll_after(GAP / 2)), Some(SPINNING));
        assert!(!poll_after(GAP));
    }
}
