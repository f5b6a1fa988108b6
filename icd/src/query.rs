//! Query pools.

use std::ffi::c_void;
use std::ops::Range;

use ash::vk;
use quadrille::{Error, QueryKind, QueryPool};

use crate::boundary::{Allocator, Object, Result, entry_points, objects};

objects!(vk::QueryPool => QueryPool);

/// `count` queries from `first` on.
pub fn queries(first: u32, count: u32) -> Range<u32> {
    first..first.saturating_add(count)
}

entry_points!(
    unsafe fn vkCreateQueryPool(
        _device: vk::Device,
        info: &vk::QueryPoolCreateInfo,
        _host: Allocator,
        out: &mut vk::QueryPool,
    ) -> Result {
        let kind = match info.query_type {
            vk::QueryType::OCCLUSION => QueryKind::Occlusion,
            vk::QueryType::TIMESTAMP => QueryKind::Timestamp,
            vk::QueryType::PIPELINE_STATISTICS => QueryKind::Statistics(info.pipeline_statistics),
            other => return Err(Error::Unsupported(format!("queries of type {other:?} are not supported")).into()),
        };
        vk::QueryPool::create(out, QueryPool::new(kind, info.query_count)?)
    }

    unsafe fn vkDestroyQueryPool(_device: vk::Device, pool: vk::QueryPool, _host: Allocator) {
        pool.destroy();
    }

    #[vulkan(1.2, EXT_host_query_reset)]
    unsafe fn vkResetQueryPool(_device: vk::Device, pool: vk::QueryPool, first: u32, count: u32) {
        pool.get().reset(queries(first, count));
    }

    unsafe fn vkGetQueryPoolResults(
        device: vk::Device,
        pool: vk::QueryPool,
        first: u32,
        count: u32,
        size: usize,
        out: *mut c_void,
        stride: u64,
        flags: vk::QueryResultFlags,
    ) -> Result<vk::Result> {
        let (pool, range) = (pool.get(), queries(first, count));
        let patience = if flags.contains(vk::QueryResultFlags::WAIT) { u64::MAX } else { 0 };
        let _ = device.get().queue.wait(patience, || pool.is_available(range.clone()))?;
        let complete = pool.write_results(range, std::slice::from_raw_parts_mut(out.cast(), size), stride, flags)?;
        Ok(if complete { vk::Result::SUCCESS } else { vk::Result::NOT_READY })
    }
);
