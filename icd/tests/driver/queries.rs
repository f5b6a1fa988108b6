//! Queries.

use ash::vk::{self, QueryPipelineStatisticFlags as Statistic, QueryResultFlags as Flags};

use crate::support::{Gpu, PIXELS, paint};

fn pool(gpu: &Gpu, query_type: vk::QueryType, pipeline_statistics: Statistic) -> vk::QueryPool {
    let info = vk::QueryPoolCreateInfo { query_type, query_count: 3, pipeline_statistics, ..Default::default() };
    unsafe { gpu.create_query_pool(&info, None) }.unwrap()
}

#[test]
fn occlusion_queries_count_their_own_draws_and_an_unused_one_stays_unavailable() {
    let gpu = Gpu::new();
    let (image, copied) = (gpu.image(1), gpu.buffer(&[7; 6]));
    let pipeline = gpu.covering(&paint("vec4(1)"), None, &[]);
    let pool = pool(&gpu, vk::QueryType::OCCLUSION, Statistic::empty());
    gpu.run(|list| unsafe {
        gpu.cmd_reset_query_pool(list, pool, 0, 3);
        gpu.rendering(list, &image, Default::default(), || {
            for query in 0..2 {
                gpu.cmd_begin_query(list, pool, query, vk::QueryControlFlags::PRECISE);
                (0..=query).for_each(|_| gpu.cover(list, pipeline));
                gpu.cmd_end_query(list, pool, query);
                gpu.cover(list, pipeline);
            }
        });
        gpu.cmd_copy_query_pool_results(list, pool, 0, 3, copied.handle, 0, 8, Flags::WITH_AVAILABILITY);
    });
    assert_eq!(copied.read::<u32>(), [PIXELS as u32, 1, 2 * PIXELS as u32, 1, 7, 0]);
    let mut results = [7u64; 3];
    assert_eq!(
        unsafe { gpu.get_query_pool_results(pool, 0, &mut results, Flags::TYPE_64) },
        Err(vk::Result::NOT_READY)
    );
    assert_eq!(results, [PIXELS as u64, 2 * PIXELS as u64, 7]);
}

#[test]
fn statistics_come_in_the_order_of_their_bits() {
    let gpu = Gpu::new();
    let image = gpu.image(1);
    let draw = gpu.covering(&paint("vec4(1)"), None, &[]);
    let compute = gpu.compute(gpu.layouts(&[]).1, "layout(local_size_x = 5) in; void main() {}");
    let wanted = Statistic::COMPUTE_SHADER_INVOCATIONS
        | Statistic::INPUT_ASSEMBLY_VERTICES
        | Statistic::INPUT_ASSEMBLY_PRIMITIVES;
    let pool = pool(&gpu, vk::QueryType::PIPELINE_STATISTICS, wanted);
    gpu.run(|list| unsafe {
        gpu.cmd_reset_query_pool(list, pool, 0, 1);
        gpu.cmd_begin_query(list, pool, 0, Default::default());
        gpu.rendering(list, &image, Default::default(), || gpu.cover(list, draw));
        gpu.cmd_bind_pipeline(list, vk::PipelineBindPoint::COMPUTE, compute);
        gpu.cmd_dispatch(list, 2, 3, 1);
        gpu.cmd_end_query(list, pool, 0);
    });
    let mut results = [[0u32; 3]];
    unsafe { gpu.get_query_pool_results(pool, 0, &mut results, Flags::WAIT) }.unwrap();
    assert_eq!(results, [[3, 1, 30]]);
}

#[test]
fn timestamps_never_go_back() {
    let gpu = Gpu::new();
    let pool = pool(&gpu, vk::QueryType::TIMESTAMP, Statistic::empty());
    unsafe { gpu.reset_query_pool(pool, 0, 3) };
    gpu.run(|list| (0..3).for_each(|query| unsafe { gpu.cmd_write_timestamp2(list, Default::default(), pool, query) }));
    let mut times = [0u64; 3];
    unsafe { gpu.get_query_pool_results(pool, 0, &mut times, Flags::TYPE_64) }.unwrap();
    assert!(times[0] > 0 && times.is_sorted(), "{times:?}");
}
