//! Submitting work. Both forms of the command become [`Submission`]s.

use std::ffi::c_void;

use ash::vk;

use super::{Point, Submission, Work};
use crate::boundary::{Object, Result, array, entry_points, find};

/// The point of a timeline semaphore. A binary one has none.
unsafe fn point(semaphore: vk::Semaphore, value: u64) -> Option<Point> {
    semaphore.get().timeline.clone().map(|counter| (counter, value))
}

unsafe fn commands(buffer: vk::CommandBuffer) -> Work {
    Work::Commands(buffer.get().recorded().clone())
}

/// Submits `submissions` in order, and has the last signal `fence`.
unsafe fn submit_all(queue: vk::Queue, submissions: impl Iterator<Item = Submission>, fence: vk::Fence) -> Result {
    let mut last = None;
    for submission in submissions {
        if let Some(earlier) = last.replace(submission) {
            queue.get().submit(earlier)?;
        }
    }
    let mut last = last.unwrap_or_default();
    last.signals.extend(fence.try_get().map(|fence| (fence.clone(), 1)));
    queue.get().submit(last)
}

unsafe fn from_first_form(info: &vk::SubmitInfo) -> Submission {
    let values = find::<vk::TimelineSemaphoreSubmitInfo>(info.p_next).copied().unwrap_or_default();
    let points = |semaphores: &[vk::Semaphore], values: &[u64]| {
        semaphores.iter().zip(values).filter_map(|(&semaphore, &value)| point(semaphore, value)).collect()
    };
    Submission {
        waits: points(
            array(info.p_wait_semaphores, info.wait_semaphore_count),
            array(values.p_wait_semaphore_values, values.wait_semaphore_value_count),
        ),
        work: array(info.p_command_buffers, info.command_buffer_count).iter().map(|&buffer| commands(buffer)).collect(),
        signals: points(
            array(info.p_signal_semaphores, info.signal_semaphore_count),
            array(values.p_signal_semaphore_values, values.signal_semaphore_value_count),
        ),
    }
}

unsafe fn from_second_form(info: &vk::SubmitInfo2) -> Submission {
    let points =
        |infos: &[vk::SemaphoreSubmitInfo]| infos.iter().filter_map(|at| point(at.semaphore, at.value)).collect();
    let buffers = array(info.p_command_buffer_infos, info.command_buffer_info_count);
    Submission {
        waits: points(array(info.p_wait_semaphore_infos, info.wait_semaphore_info_count)),
        work: buffers.iter().map(|buffer| commands(buffer.command_buffer)).collect(),
        signals: points(array(info.p_signal_semaphore_infos, info.signal_semaphore_info_count)),
    }
}

entry_points!(
    unsafe fn vkQueueSubmit(queue: vk::Queue, count: u32, infos: *const vk::SubmitInfo, fence: vk::Fence) -> Result {
        submit_all(queue, array(infos, count).iter().map(|info| from_first_form(info)), fence)
    }

    #[vulkan(1.3, KHR_synchronization2)]
    unsafe fn vkQueueSubmit2(queue: vk::Queue, count: u32, infos: *const vk::SubmitInfo2, fence: vk::Fence) -> Result {
        submit_all(queue, array(infos, count).iter().map(|info| from_second_form(info)), fence)
    }

    unsafe fn vkQueueWaitIdle(queue: vk::Queue) -> Result {
        queue.get().wait_idle()
    }

    /// Every driver has this command, though no valid call can be made without a sparse queue.
    unsafe fn vkQueueBindSparse(
        _queue: vk::Queue,
        _count: u32,
        _infos: *const c_void,
        _fence: vk::Fence,
    ) -> vk::Result {
        vk::Result::ERROR_FEATURE_NOT_PRESENT
    }
);
