//! Queries and events: what commands leave behind for the host besides memory.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ash::vk::{self, QueryResultFlags as Flags};
use parking_lot::Mutex;
use quadrille_runtime::memory::filled_slice;
use smallvec::SmallVec;

use crate::error::{Error, Result, ensure};

/// What the queries of a pool measure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QueryKind {
    /// How many samples pass every test.
    Occlusion,
    /// Nanoseconds since the device was made.
    Timestamp,
    /// One count for each of the flags, from the lowest bit up.
    Statistics(vk::QueryPipelineStatisticFlags),
}

impl QueryKind {
    /// How many numbers a result has.
    pub fn values(self) -> usize {
        match self {
            Self::Occlusion | Self::Timestamp => 1,
            Self::Statistics(flags) => flags.as_raw().count_ones() as usize,
        }
    }
}

/// The numbers of one query.
pub(super) type Values = SmallVec<[u64; 1]>;

#[derive(Debug)]
struct Shared {
    kind: QueryKind,
    results: Mutex<Box<[Option<Values>]>>,
}

/// Numbered queries of one kind. Each is unavailable until a command writes it. A clone refers to the same pool.
#[derive(Clone, Debug)]
pub struct QueryPool(Arc<Shared>);

impl QueryPool {
    /// A pool of `count` unavailable queries.
    pub fn new(kind: QueryKind, count: u32) -> Result<Self> {
        Ok(Self(Arc::new(Shared { kind, results: Mutex::new(filled_slice(count as usize, |_| None)?) })))
    }

    /// What the queries measure.
    pub fn kind(&self) -> QueryKind {
        self.0.kind
    }

    /// The numbers of one query, if it is available.
    pub fn result(&self, query: u32) -> Option<Vec<u64>> {
        self.0.results.lock().get(query as usize)?.as_deref().map(Vec::from)
    }

    /// Whether none of `queries` is still to be written.
    pub fn is_available(&self, queries: Range<u32>) -> bool {
        self.0.results.lock().iter().skip(queries.start as usize).take(queries.len()).all(Option::is_some)
    }

    /// Makes `queries` unavailable.
    pub fn reset(&self, queries: Range<u32>) {
        self.0.results.lock().iter_mut().skip(queries.start as usize).take(queries.len()).for_each(|it| *it = None);
    }

    /// Writes results `stride` bytes apart as `vkGetQueryPoolResults` does, but never waits. Tells whether all were
    /// available.
    pub fn write_results(&self, queries: Range<u32>, out: &mut [u8], stride: u64, flags: Flags) -> Result<bool> {
        let all = self.0.results.lock();
        let missing = || Error::Invalid(format!("the queries {queries:?} are not among the pool's {}", all.len()));
        let results = all.get(queries.start as usize..queries.end as usize).ok_or_else(missing)?;
        let (values, width) = (self.kind().values(), if flags.contains(Flags::TYPE_64) { 8 } else { 4 });
        let size = width * (values + usize::from(flags.contains(Flags::WITH_AVAILABILITY)));
        for (index, result) in results.iter().enumerate() {
            let record = out.get_mut(index.saturating_mul(stride as usize)..).and_then(|rest| rest.get_mut(..size));
            let record = record.ok_or_else(|| Error::Invalid(format!("the result of query {index} does not fit")))?;
            for (position, bytes) in record.chunks_mut(width).enumerate() {
                let number = match result {
                    _ if position == values => result.is_some().into(),
                    Some(numbers) => numbers[position],
                    None if flags.contains(Flags::PARTIAL) => 0,
                    None => continue,
                };
                bytes.copy_from_slice(&number.to_le_bytes()[..width]);
            }
        }
        Ok(results.iter().all(Option::is_some))
    }

    /// Makes `queries` available, the first with `values`. The rest, which stand for further views, get zeros
    /// ("Query Operation" in the Vulkan specification).
    pub(super) fn finish(&self, queries: Range<u32>, values: Values) -> Result<()> {
        let mut results = self.0.results.lock();
        ensure!(
            queries.end as usize <= results.len(),
            "the queries {queries:?} are not among the pool's {}",
            results.len()
        );
        let zeros = Values::from_elem(0, values.len());
        let numbers = std::iter::once(values).chain(std::iter::repeat(zeros));
        queries.zip(numbers).for_each(|(query, numbers)| results[query as usize] = Some(numbers));
        Ok(())
    }
}

/// A flag that commands and the host can both change, to follow a list's progress. A clone refers to the same flag.
#[derive(Clone, Debug, Default)]
pub struct Event(Arc<AtomicBool>);

impl Event {
    /// Whether the flag is set. If a command set it, all that came before that command is done.
    pub fn is_set(&self) -> bool {
        self.0.load(Ordering::Acquire)
    }

    /// Sets or clears the flag.
    pub fn set(&self, value: bool) {
        self.0.store(value, Ordering::Release);
    }
}
