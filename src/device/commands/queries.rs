//! The queries of a running list.
//!
//! The renderer defers its draws, so a query that ends inside a rendering waits here until they are finished.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use ash::vk::{self, QueryPipelineStatisticFlags as Statistic};

use crate::device::query::Values;
use crate::device::render::{Counters, Renderer};
use crate::device::{Buffer, QueryKind, QueryPool};
use crate::error::{Error, Result, ensure};

/// The arguments of [`CommandList::copy_query_results`](super::CommandList::copy_query_results).
pub(super) struct Copy {
    pub pool: QueryPool,
    pub queries: Range<u32>,
    pub target: Buffer,
    pub stride: u64,
    pub flags: vk::QueryResultFlags,
}

/// What one query has counted.
#[derive(Default)]
struct Tally {
    draws: Arc<Counters>,
    compute_invocations: u64,
}

impl Tally {
    fn statistic(&self, statistic: Statistic) -> u64 {
        match statistic {
            Statistic::INPUT_ASSEMBLY_VERTICES => self.draws.input_vertices.load(Relaxed),
            Statistic::INPUT_ASSEMBLY_PRIMITIVES => self.draws.input_primitives.load(Relaxed),
            Statistic::VERTEX_SHADER_INVOCATIONS => self.draws.vertex_invocations.load(Relaxed),
            Statistic::CLIPPING_INVOCATIONS => self.draws.clipping_invocations.load(Relaxed),
            Statistic::CLIPPING_PRIMITIVES => self.draws.clipping_primitives.load(Relaxed),
            Statistic::FRAGMENT_SHADER_INVOCATIONS => self.draws.fragment_invocations.load(Relaxed),
            Statistic::COMPUTE_SHADER_INVOCATIONS => self.compute_invocations,
            _ => 0,
        }
    }

    fn values(&self, kind: QueryKind) -> Values {
        match kind {
            QueryKind::Statistics(wanted) => {
                let every = (0..u32::BITS).map(|bit| Statistic::from_raw(1 << bit));
                every.filter(|&it| wanted.contains(it)).map(|it| self.statistic(it)).collect()
            }
            _ => Values::from([self.draws.samples_passed.load(Relaxed)]),
        }
    }
}

/// The queries that are counting, and those that have ended but are not yet available.
#[derive(Default)]
pub(super) struct Queries<'a> {
    occlusion: Option<Tally>,
    statistics: Option<Tally>,
    /// A timestamp has no tally.
    ended: Vec<(&'a QueryPool, Range<u32>, Option<Tally>)>,
}

impl<'a> Queries<'a> {
    /// Makes `tally` the one that counts for queries of `kind`, and gives the one that did.
    fn swap(&mut self, kind: QueryKind, tally: Option<Tally>, renderer: &mut Renderer) -> Result<Option<Tally>> {
        let counters = tally.as_ref().map(|tally| tally.draws.clone());
        let active = match kind {
            QueryKind::Occlusion => {
                renderer.set_occlusion_counters(counters);
                &mut self.occlusion
            }
            QueryKind::Statistics(_) => {
                renderer.set_statistics_counters(counters);
                &mut self.statistics
            }
            QueryKind::Timestamp => return Err(Error::Invalid("a timestamp query has no beginning or end".into())),
        };
        Ok(std::mem::replace(active, tally))
    }

    pub(super) fn begin(&mut self, pool: &QueryPool, renderer: &mut Renderer) -> Result<()> {
        let earlier = self.swap(pool.kind(), Some(Tally::default()), renderer)?;
        ensure!(earlier.is_none(), "a query begins while another of its kind is counting");
        Ok(())
    }

    pub(super) fn end(&mut self, pool: &'a QueryPool, queries: Range<u32>, renderer: &mut Renderer) -> Result<()> {
        let tally = self.swap(pool.kind(), None, renderer)?;
        ensure!(tally.is_some(), "a query ends that has not begun");
        self.ended.push((pool, queries, tally));
        Ok(())
    }

    pub(super) fn timestamp(&mut self, pool: &'a QueryPool, queries: Range<u32>) -> Result<()> {
        ensure!(pool.kind() == QueryKind::Timestamp, "a timestamp is written to a pool of {:?} queries", pool.kind());
        self.ended.push((pool, queries, None));
        Ok(())
    }

    pub(super) fn count_compute_invocations(&mut self, invocations: u64) {
        if let Some(tally) = &mut self.statistics {
            tally.compute_invocations = tally.compute_invocations.wrapping_add(invocations);
        }
    }

    pub(super) fn is_counting(&self) -> bool {
        self.occlusion.is_some() || self.statistics.is_some()
    }

    /// Makes the queries that have ended available. Every draw must be finished.
    pub(super) fn publish(&mut self, epoch: Instant) -> Result<()> {
        self.ended.drain(..).try_for_each(|(pool, queries, tally)| {
            let now = || Values::from([epoch.elapsed().as_nanos() as u64]);
            pool.finish(queries, tally.map_or_else(now, |tally| tally.values(pool.kind())))
        })
    }
}
