//! Stops shaders that never end.
//!
//! While a device runs work, a thread advances a [`Clock`]. Generated code reads it in every loop, and a batch that has
//! seen too many ticks stops the clock, which ends every other loop too. Only ticks count, so time that the process
//! spends suspended does not. The thread starts with the first shader that has a loop, and sleeps while nothing runs.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

/// What generated code reads and writes. It has a cache line to itself.
#[derive(Debug, Default)]
#[repr(C, align(64))]
pub struct Clock {
    /// The ticks of this run so far, or [`Clock::STOPPED`].
    pub ticks: AtomicU32,
    /// The [`Watch::culprit`] of the shader that stopped it.
    pub culprit: AtomicU32,
}

impl Clock {
    /// How many ticks make the timeout.
    pub const PATIENCE: u32 = 8;
    /// Later than any deadline.
    pub const STOPPED: u32 = u32::MAX;
}

/// What one shader's code needs to watch itself. It must outlive that code.
pub struct Watch {
    shared: Arc<Shared>,
    culprit: u32,
}

impl Watch {
    /// The address of the [`Clock`].
    pub fn clock(&self) -> u64 {
        std::ptr::from_ref(&self.shared.clock).expose_provenance() as u64
    }

    /// A number that stands for the shader.
    pub fn culprit(&self) -> u32 {
        self.culprit
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        // A lost device goes on naming its culprit.
        if !self.shared.is_stopped() {
            self.shared.state.lock().unused.push(self.culprit);
        }
    }
}

/// A batch of invocations ran past the timeout.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{shader} did not finish a batch of invocations within {timeout:?}; QUADRILLE_TIMEOUT sets that limit")]
pub struct TimedOut {
    shader: String,
    timeout: Duration,
}

/// The clock of one device.
pub struct Watchdog {
    shared: Arc<Shared>,
    timeout: Duration,
}

#[derive(Default)]
struct Shared {
    clock: Clock,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    thread: Option<JoinHandle<()>>,
    /// The name of each watched shader, by its culprit number.
    names: Vec<String>,
    /// The culprit numbers of shaders that are gone.
    unused: Vec<u32>,
    running: bool,
    asleep: bool,
    closing: bool,
}

impl Watchdog {
    /// A watchdog that lets a batch run for at least `timeout`.
    pub fn new(timeout: Duration) -> Self {
        Self { shared: Arc::default(), timeout }
    }

    /// Starts to watch a shader.
    pub fn watch(&self, name: &str) -> io::Result<Watch> {
        let mut state = self.shared.state.lock();
        if state.thread.is_none() {
            let (shared, period) = (self.shared.clone(), self.timeout / Clock::PATIENCE);
            state.thread =
                Some(thread::Builder::new().name("quadrille-watch".into()).spawn(move || shared.tick(period))?);
        }
        let culprit = state.unused.pop().unwrap_or_else(|| {
            state.names.push(String::new());
            state.names.len() as u32 - 1
        });
        name.clone_into(&mut state.names[culprit as usize]);
        Ok(Watch { shared: self.shared.clone(), culprit })
    }

    /// Runs `work` with the clock going. One piece of work runs at a time.
    pub fn during<R>(&self, work: impl FnOnce() -> R) -> R {
        let mut state = self.shared.state.lock();
        state.running = true;
        self.shared.change_ticks(|_| 0);
        if state.asleep {
            self.shared.changed.notify_one();
        }
        drop(state);
        let result = work();
        self.shared.state.lock().running = false;
        result
    }

    /// Fails once any shader has been stopped. What has run since then is wrong.
    pub fn check(&self) -> Result<(), TimedOut> {
        if !self.shared.is_stopped() {
            return Ok(());
        }
        let culprit = self.shared.clock.culprit.load(Ordering::Relaxed);
        let shader = self.shared.state.lock().names[culprit as usize].clone();
        Err(TimedOut { shader, timeout: self.timeout })
    }
}

impl Shared {
    fn is_stopped(&self) -> bool {
        self.clock.ticks.load(Ordering::Relaxed) == Clock::STOPPED
    }

    fn tick(&self, period: Duration) {
        let mut state = self.state.lock();
        while !state.closing {
            state.asleep = !state.running;
            if state.asleep {
                self.changed.wait(&mut state);
            } else if self.changed.wait_for(&mut state, period).timed_out() {
                self.change_ticks(|ticks| (ticks + 1).min(Clock::STOPPED - 1));
            }
        }
    }

    /// A stopped clock stays stopped.
    fn change_ticks(&self, change: impl Fn(u32) -> u32) {
        let unless_stopped = |ticks| (ticks != Clock::STOPPED).then(|| change(ticks));
        _ = self.clock.ticks.fetch_update(Ordering::Relaxed, Ordering::Relaxed, unless_stopped);
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        let mut state = self.shared.state.lock();
        let thread = state.thread.take();
        state.closing = true;
        drop(state);
        self.shared.changed.notify_one();
        // The thread only waits and counts, so it has no panic to pass on.
        _ = thread.map(JoinHandle::join);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_serves_again_unless_it_may_be_the_culprit() {
        let watchdog = Watchdog::new(Duration::from_secs(1));
        drop(watchdog.watch("gone").unwrap());
        let endless = watchdog.watch("endless").unwrap();
        assert_eq!(endless.culprit(), 0);

        watchdog.shared.clock.ticks.store(Clock::STOPPED, Ordering::Relaxed);
        drop(endless);
        assert_eq!(watchdog.watch("innocent").unwrap().culprit(), 1);
        assert_eq!(watchdog.check().unwrap_err().shader, "endless");
    }
}
