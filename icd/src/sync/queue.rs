//! The queue: runs submissions one after another, and wakes the threads that wait for them.
//!
//! A submission that is small and has nothing to wait for runs on the thread that submits it. Any other goes to the
//! queue's own thread, which starts when it is first needed, unless a thread that waits without a timeout comes first:
//! that one would only sleep, and running the work itself saves two wake-ups. One lock and one condition variable serve
//! every wait on the device, so waiting for any of several fences is no special case.

use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use ash::vk;
use parking_lot::{Condvar, Mutex, MutexGuard};
use quadrille::{CommandList, Error};
use smallvec::SmallVec;

use super::polling::{NAP, Polls};
use crate::boundary::{Result, report};

/// The most work, by [`CommandList::cost`], that is done sooner than it is handed to another thread and back.
const SMALL_COST: u64 = 1 << 16;

/// From this many nanoseconds on (a year), a timeout is a way of saying that there is none.
const ENDLESS_WAIT: u64 = 365 * 24 * 3600 * 1_000_000_000;

/// The value of a fence (0 or 1) or of a timeline semaphore. A clone refers to the same value.
#[derive(Clone)]
pub struct Counter(Arc<AtomicU64>);

impl Counter {
    /// A counter that starts at `value`.
    pub fn new(value: u64) -> Self {
        Self(Arc::new(AtomicU64::new(value)))
    }

    /// The present value.
    pub fn value(&self) -> u64 {
        self.0.load(Ordering::Acquire)
    }

    /// Goes back to zero, which ends nobody's wait.
    pub fn reset(&self) {
        self.0.store(0, Ordering::Release);
    }
}

/// A counter, and a value to wait for or to give it.
pub type Point = (Counter, u64);

/// One step of a submission.
pub enum Work {
    /// A command buffer's commands.
    Commands(Arc<CommandList>),
    /// Work of the driver's own, such as showing an image.
    Call(Box<dyn FnOnce() + Send>),
}

/// What one `VkSubmitInfo` asks for.
#[derive(Default)]
pub struct Submission {
    /// What must be reached first.
    pub waits: SmallVec<[Point; 1]>,
    /// What to do.
    pub work: SmallVec<[Work; 1]>,
    /// What is reached afterwards.
    pub signals: SmallVec<[Point; 1]>,
}

impl Submission {
    fn is_ready(&self) -> bool {
        self.waits.iter().all(|(counter, value)| counter.value() >= *value)
    }

    fn is_small(&self) -> bool {
        let cost = |work: &Work| match work {
            Work::Commands(list) => list.cost(),
            Work::Call(_) => u64::MAX,
        };
        self.work.iter().map(cost).fold(0, u64::saturating_add) <= SMALL_COST
    }
}

#[derive(Default)]
struct State {
    pending: VecDeque<Submission>,
    running: bool,
    lost: bool,
    closed: bool,
    polls: Polls,
    thread: Option<JoinHandle<()>>,
}

impl State {
    fn is_idle(&self) -> bool {
        !self.running && self.pending.is_empty()
    }

    /// The next submission, if it may start now.
    fn take_next(&mut self) -> Option<Submission> {
        self.pending.pop_front_if(|next| !self.running && !self.lost && next.is_ready())
    }

    fn check(&self) -> Result {
        if self.lost { Err(vk::Result::ERROR_DEVICE_LOST.into()) } else { Ok(()) }
    }
}

/// A `VkQueue`.
pub struct Queue {
    device: quadrille::Device,
    state: Mutex<State>,
    /// Notified when a submission ends or a counter rises.
    progress: Condvar,
    /// Notified when the queue's thread may have something to do.
    wanted: Condvar,
}

impl Queue {
    /// An idle queue.
    pub fn new(device: quadrille::Device) -> Self {
        Self { device, state: Mutex::default(), progress: Condvar::new(), wanted: Condvar::new() }
    }

    /// Runs `submission` after all earlier ones.
    pub fn submit(self: &Arc<Self>, submission: Submission) -> Result {
        let mut state = self.state.lock();
        state.check()?;
        state.polls = Polls::default();
        if state.is_idle() && submission.is_ready() && submission.is_small() {
            self.run(&mut state, submission);
            return state.check();
        }
        if state.thread.is_none() {
            let queue = self.clone();
            let thread = thread::Builder::new().name("quadrille-queue".into()).spawn(move || queue.serve());
            let refused = |error| Error::System(format!("the queue's thread cannot start: {error}"));
            state.thread = Some(thread.map_err(refused)?);
        }
        state.pending.push_back(submission);
        drop(state);
        self.wanted.notify_one();
        Ok(())
    }

    /// Raises a counter from the host.
    pub fn signal(&self, counter: &Counter, value: u64) {
        let _state = self.state.lock();
        counter.0.fetch_max(value, Ordering::Release);
        self.progress.notify_all();
        self.wanted.notify_one();
    }

    /// Waits until `done` holds, which only a submission or [`Queue::signal`] may bring about. Gives `TIMEOUT` after
    /// `nanoseconds`.
    pub fn wait(&self, nanoseconds: u64, mut done: impl FnMut() -> bool) -> Result<vk::Result> {
        self.wait_for_state(nanoseconds, |_| done())
    }

    /// Waits until every submission has ended.
    pub fn wait_idle(&self) -> Result {
        self.wait_for_state(u64::MAX, State::is_idle).map(drop)
    }

    /// Whether `done` holds now. Fails if the device is lost.
    pub fn poll(&self, done: impl FnMut() -> bool) -> Result<bool> {
        Ok(self.wait(0, done)? == vk::Result::SUCCESS)
    }

    /// Ends the queue's thread.
    pub fn close(&self) {
        let mut state = self.state.lock();
        state.closed = true;
        let thread = state.thread.take();
        drop(state);
        self.wanted.notify_one();
        if let Some(thread) = thread {
            let _ = thread.join();
        }
    }

    fn wait_for_state(&self, nanoseconds: u64, mut done: impl FnMut(&State) -> bool) -> Result<vk::Result> {
        let mut state = self.state.lock();
        let mut waiting = |state: &mut State| !state.lost && !done(state);
        if nanoseconds >= ENDLESS_WAIT {
            while waiting(&mut state) {
                match state.take_next() {
                    Some(submission) => self.run(&mut state, submission),
                    None => self.progress.wait(&mut state),
                }
            }
        } else if nanoseconds > 0 {
            self.progress.wait_while_for(&mut state, &mut waiting, Duration::from_nanos(nanoseconds));
        } else if waiting(&mut state) && state.running && state.polls.is_spinning(Instant::now()) {
            self.progress.wait_for(&mut state, NAP);
            state.polls.woke(Instant::now());
        }
        state.check()?;
        Ok(if waiting(&mut state) { vk::Result::TIMEOUT } else { vk::Result::SUCCESS })
    }

    /// The body of the queue's thread.
    fn serve(&self) {
        let mut state = self.state.lock();
        while !state.closed {
            match state.take_next() {
                Some(submission) => self.run(&mut state, submission),
                None => self.wanted.wait(&mut state),
            }
        }
    }

    /// Runs a submission with the lock released. Any failure loses the device, since Vulkan has no other way to tell.
    fn run(&self, state: &mut MutexGuard<State>, Submission { work, signals, .. }: Submission) {
        let run_all = || {
            work.into_iter().try_for_each(|work| match work {
                Work::Commands(list) => self.device.run(&list),
                Work::Call(call) => {
                    call();
                    Ok(())
                }
            })
        };
        state.running = true;
        let outcome = MutexGuard::unlocked(state, || panic::catch_unwind(AssertUnwindSafe(run_all)));
        state.running = false;
        match outcome.unwrap_or_else(|_| Err(Error::DeviceLost("the driver panicked".into()))) {
            Ok(()) => signals.iter().for_each(|(counter, value)| _ = counter.0.fetch_max(*value, Ordering::Release)),
            Err(error) => {
                report("vkQueueSubmit", &error);
                state.lost = true;
            }
        }
        self.progress.notify_all();
        if !state.pending.is_empty() {
            self.wanted.notify_one();
        }
    }
}
