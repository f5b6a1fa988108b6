//! Spreads numbered tasks (tiles, geometry chunks, workgroups) over a private rayon pool and the calling thread.
//!
//! The caller starts on the tasks at once and invites the pool's threads to join. Whoever is free takes another
//! number, so uneven tasks balance out, and the caller never waits for a thread that is still waking up.

use std::any::Any;
use std::num::NonZero;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, RwLock};
use smallvec::SmallVec;

use crate::abi::{KernelFn, SCRATCH_ALIGNMENT};
use crate::float_mode::StandardFloatMode;
use crate::memory::{ALIGNMENT, Allocation, OutOfMemory};

/// How long the caller spins for the last tasks before it sleeps: about what waking it again would cost, twice over.
const SPIN: Duration = Duration::from_micros(200);

/// The threads of one device.
pub struct Scheduler {
    /// All threads but the caller's; `None` if there are none.
    pool: Option<rayon::ThreadPool>,
    handles: Vec<JoinHandle<()>>,
    workers: Box<[Mutex<Worker>]>,
    failure: Mutex<Option<OutOfMemory>>,
}

/// What a task may use of the thread that runs it.
#[repr(align(128))]
pub struct Worker {
    index: usize,
    scratch: Option<Allocation>,
    failure: Option<OutOfMemory>,
}

impl Worker {
    /// A number below [`Scheduler::threads`] that no other running task has.
    pub fn index(&self) -> usize {
        self.index
    }

    /// Calls a kernel that needs `scratch_bytes`, as an [attempt](Self::attempt).
    ///
    /// # Safety
    /// The kernel must take a `T`, and all that `argument` points to must be as `T` describes.
    #[inline]
    pub unsafe fn call<T>(&mut self, kernel: KernelFn, scratch_bytes: usize, argument: &T) {
        if self.scratch.as_ref().is_none_or(|scratch| scratch.size() < scratch_bytes) {
            self.scratch = None;
            self.scratch = self.attempt(Allocation::new(scratch_bytes as u64));
        }
        if let Some(scratch) = &self.scratch {
            const { assert!(ALIGNMENT.is_multiple_of(SCRATCH_ALIGNMENT)) };
            // SAFETY: the caller vouches for the argument, and the scratch memory has the size asked for.
            unsafe { kernel(std::ptr::from_ref(argument).cast(), scratch.as_ptr()) }
        }
    }

    /// What a task asked for. If there was no memory it goes without, and [`Scheduler::check`] will say so.
    pub fn attempt<T>(&mut self, outcome: Result<T, OutOfMemory>) -> Option<T> {
        outcome.inspect_err(|&error| self.failure = Some(error)).ok()
    }
}

/// A range of tasks, from which any thread can take the next.
#[repr(align(128))]
struct Queue {
    next: AtomicUsize,
    end: usize,
}

impl Queue {
    fn numbers(&self) -> impl Iterator<Item = usize> {
        // Looking first leaves the line of an empty queue shared among the threads that pass by.
        let take = || (self.next.load(Ordering::Relaxed) < self.end).then(|| self.next.fetch_add(1, Ordering::Relaxed));
        std::iter::from_fn(move || take().filter(|&number| number < self.end))
    }
}

/// A standing invitation to help with some tasks.
struct Invitation {
    /// What a helper runs, given its worker's index, while it holds a read lock; `None` once the caller has left.
    work: RwLock<Option<&'static (dyn Fn(usize) + Sync)>>,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

/// Withdraws an invitation and waits for the helpers that took it, even when the caller unwinds.
struct Withdraw<'a>(&'a Invitation);

impl Drop for Withdraw<'_> {
    fn drop(&mut self) {
        let start = Instant::now();
        while self.0.work.is_locked() && start.elapsed() < SPIN {
            std::hint::spin_loop();
        }
        *self.0.work.write() = None;
    }
}

impl Scheduler {
    /// A scheduler that runs tasks on `threads` threads, the caller's among them.
    pub fn new(threads: NonZero<usize>) -> Result<Self, rayon::ThreadPoolBuildError> {
        let mut handles = Vec::new();
        let builder = rayon::ThreadPoolBuilder::new().num_threads(threads.get() - 1).spawn_handler(|worker| {
            handles.push(thread::Builder::new().name(format!("quadrille-{}", worker.index())).spawn(|| worker.run())?);
            Ok(())
        });
        let pool = (threads.get() > 1).then(|| builder.build()).transpose()?;
        let workers =
            (0..threads.get()).map(|index| Mutex::new(Worker { index, scratch: None, failure: None })).collect();
        Ok(Self { pool, handles, workers, failure: Mutex::default() })
    }

    /// How many threads run tasks.
    pub fn threads(&self) -> usize {
        self.workers.len()
    }

    /// Fails if a task has left work undone, for lack of memory, since the last check.
    pub fn check(&self) -> Result<(), OutOfMemory> {
        self.failure.lock().take().map_or(Ok(()), Err)
    }

    /// Runs `work` on the calling thread alone, for jobs too small to be worth waking another.
    pub fn serial<R>(&self, work: impl FnOnce(&mut Worker) -> R) -> R {
        self.with_worker(0, work)
    }

    /// Runs `task` for each number below `count`, and returns when all are done. One task runs on the calling thread,
    /// without waking the pool. A task must not call the scheduler.
    ///
    /// Each thread starts on a range of its own, and then helps with the others. So it mostly gets the same numbers
    /// from call to call, and finds their memory in its cache.
    pub fn for_each(&self, count: usize, task: impl Fn(usize, &mut Worker) + Sync) {
        self.in_ranges(count, count.min(self.threads()), task);
    }

    /// Like [`for_each`](Self::for_each), but the tasks start in order, so that one may wait for an earlier one.
    pub fn in_order(&self, count: usize, task: impl Fn(usize, &mut Worker) + Sync) {
        self.in_ranges(count, 1, task);
    }

    fn in_ranges(&self, count: usize, ranges: usize, task: impl Fn(usize, &mut Worker) + Sync) {
        let start = |range: usize| range * (count / ranges) + range.min(count % ranges);
        let queues: SmallVec<[Queue; 4]> =
            (0..ranges).map(|range| Queue { next: start(range).into(), end: start(range + 1) }).collect();
        self.share(count.min(self.threads()), &|index| {
            let thread = self.pool.as_ref().and_then(|pool| pool.current_thread_index()).map_or(0, |thread| thread + 1);
            let queues = (thread..thread + ranges).map(|range| &queues[range % ranges]);
            self.with_worker(index, |worker| queues.flat_map(Queue::numbers).for_each(|i| task(i, worker)));
        });
    }

    fn with_worker<R>(&self, index: usize, work: impl FnOnce(&mut Worker) -> R) -> R {
        let _mode = StandardFloatMode::enter();
        let mut worker = self.workers[index].lock();
        let result = work(&mut worker);
        worker.failure.take().inspect(|&error| *self.failure.lock() = Some(error));
        result
    }

    /// Runs `work(0)` here, and `work(1)` to `work(threads - 1)` on those of the pool's threads that come in time.
    fn share(&self, threads: usize, work: &(dyn Fn(usize) + Sync)) {
        let Some(pool) = self.pool.as_ref().filter(|_| threads > 1) else { return work(0) };
        // SAFETY: the reference is used only under the read lock, and `Withdraw` takes it back under the write lock
        // before this function returns or unwinds.
        let lent = unsafe { std::mem::transmute::<&(dyn Fn(usize) + Sync), &'static (dyn Fn(usize) + Sync)>(work) };
        let invitation = Arc::new(Invitation { work: RwLock::new(Some(lent)), panic: Mutex::new(None) });
        let withdraw = Withdraw(&invitation);
        for index in 1..threads {
            let invitation = invitation.clone();
            pool.spawn(move || {
                if let Some(work) = *invitation.work.read()
                    && let Err(panic) = panic::catch_unwind(AssertUnwindSafe(|| work(index)))
                {
                    *invitation.panic.lock() = Some(panic);
                }
            });
        }
        work(0);
        drop(withdraw);
        if let Some(panic) = invitation.panic.lock().take() {
            panic::resume_unwind(panic);
        }
    }
}

impl Drop for Scheduler {
    /// Waits for the threads to end, since the code that they run may be unloaded next.
    fn drop(&mut self) {
        self.pool = None;
        for handle in self.handles.drain(..) {
            // A thread of the pool catches its tasks' panics, so there is none to pass on.
            let _ = handle.join();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scheduler(threads: usize) -> Scheduler {
        Scheduler::new(NonZero::new(threads).unwrap()).unwrap()
    }

    #[test]
    fn every_task_runs_once() {
        for (threads, count) in [(1, 5), (2, 0), (2, 1), (2, 1000), (7, 3), (7, 1000)] {
            let runs: Vec<AtomicUsize> = (0..count).map(|_| AtomicUsize::new(0)).collect();
            scheduler(threads).for_each(count, |i, _| _ = runs[i].fetch_add(1, Ordering::Relaxed));
            assert!(runs.iter().all(|runs| runs.load(Ordering::Relaxed) == 1), "{count} tasks on {threads} threads");
        }
    }

    #[test]
    fn tasks_in_order_may_wait_for_earlier_ones() {
        let done = AtomicUsize::new(0);
        scheduler(3).in_order(100, |i, _| {
            while done.load(Ordering::Acquire) != i {
                thread::yield_now();
            }
            done.store(i + 1, Ordering::Release);
        });
        assert_eq!(done.into_inner(), 100);
    }

    #[test]
    fn a_panic_in_any_task_reaches_the_caller() {
        let scheduler = scheduler(3);
        for failing in 0..20 {
            let run = || scheduler.for_each(20, |i, _| assert_ne!(i, failing));
            assert!(panic::catch_unwind(AssertUnwindSafe(run)).is_err());
        }
    }
}
