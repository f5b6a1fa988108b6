//! Fences, semaphores, events and the queue.

mod polling;
mod queue;
pub mod submit;

use ash::vk;
use quadrille::Event;
pub use queue::{Counter, Point, Queue, Submission, Work};

use crate::boundary::{Allocator, Object, Result, array, entry_points, find, objects};

/// A `VkSemaphore`.
pub struct Semaphore {
    /// The value of a timeline semaphore. A binary one needs no state: its signal must be submitted before its wait,
    /// and the one queue runs submissions in order.
    timeline: Option<Counter>,
}
objects!(vk::Fence => Counter, vk::Semaphore => Semaphore, vk::Event => Event);

impl Semaphore {
    fn value(&self) -> u64 {
        self.timeline.as_ref().map_or(0, Counter::value)
    }
}

/// Whether every one of `conditions` holds, or else whether any does.
fn hold(every: bool, mut conditions: impl Iterator<Item = bool>) -> bool {
    if every { conditions.all(|holds| holds) } else { conditions.any(|holds| holds) }
}

entry_points!(
    unsafe fn vkCreateFence(
        _device: vk::Device,
        info: &vk::FenceCreateInfo,
        _host: Allocator,
        out: &mut vk::Fence,
    ) -> Result {
        vk::Fence::create(out, Counter::new(info.flags.contains(vk::FenceCreateFlags::SIGNALED).into()))
    }

    unsafe fn vkDestroyFence(_device: vk::Device, fence: vk::Fence, _host: Allocator) {
        fence.destroy();
    }

    unsafe fn vkResetFences(_device: vk::Device, count: u32, fences: *const vk::Fence) -> vk::Result {
        array(fences, count).iter().for_each(|fence| fence.get().reset());
        vk::Result::SUCCESS
    }

    unsafe fn vkGetFenceStatus(device: vk::Device, fence: vk::Fence) -> Result<vk::Result> {
        let signalled = device.get().queue.poll(|| fence.get().value() > 0)?;
        Ok(if signalled { vk::Result::SUCCESS } else { vk::Result::NOT_READY })
    }

    unsafe fn vkWaitForFences(
        device: vk::Device,
        count: u32,
        fences: *const vk::Fence,
        every: vk::Bool32,
        timeout: u64,
    ) -> Result<vk::Result> {
        let signalled = || array(fences, count).iter().map(|fence| fence.get().value() > 0);
        device.get().queue.wait(timeout, || hold(every != vk::FALSE, signalled()))
    }

    unsafe fn vkCreateSemaphore(
        _device: vk::Device,
        info: &vk::SemaphoreCreateInfo,
        _host: Allocator,
        out: &mut vk::Semaphore,
    ) -> Result {
        let timeline = find::<vk::SemaphoreTypeCreateInfo>(info.p_next)
            .filter(|kind| kind.semaphore_type == vk::SemaphoreType::TIMELINE)
            .map(|kind| Counter::new(kind.initial_value));
        vk::Semaphore::create(out, Semaphore { timeline })
    }

    unsafe fn vkDestroySemaphore(_device: vk::Device, semaphore: vk::Semaphore, _host: Allocator) {
        semaphore.destroy();
    }

    #[vulkan(1.2, KHR_timeline_semaphore)]
    unsafe fn vkGetSemaphoreCounterValue(device: vk::Device, semaphore: vk::Semaphore, out: &mut u64) -> Result {
        // Which value the program hopes for is not known, so any poll may be one of a spin.
        device.get().queue.poll(|| false)?;
        *out = semaphore.get().value();
        Ok(())
    }

    #[vulkan(1.2, KHR_timeline_semaphore)]
    unsafe fn vkSignalSemaphore(device: vk::Device, info: &vk::SemaphoreSignalInfo) -> vk::Result {
        if let Some(counter) = &info.semaphore.get().timeline {
            device.get().queue.signal(counter, info.value);
        }
        vk::Result::SUCCESS
    }

    #[vulkan(1.2, KHR_timeline_semaphore)]
    unsafe fn vkWaitSemaphores(device: vk::Device, info: &vk::SemaphoreWaitInfo, timeout: u64) -> Result<vk::Result> {
        let semaphores = array(info.p_semaphores, info.semaphore_count);
        let values = array(info.p_values, info.semaphore_count);
        let reached = || semaphores.iter().zip(values).map(|(semaphore, &value)| semaphore.get().value() >= value);
        device.get().queue.wait(timeout, || hold(!info.flags.contains(vk::SemaphoreWaitFlags::ANY), reached()))
    }

    unsafe fn vkCreateEvent(
        _device: vk::Device,
        _info: &vk::EventCreateInfo,
        _host: Allocator,
        out: &mut vk::Event,
    ) -> Result {
        vk::Event::create(out, Event::default())
    }

    unsafe fn vkDestroyEvent(_device: vk::Device, event: vk::Event, _host: Allocator) {
        event.destroy();
    }

    unsafe fn vkGetEventStatus(device: vk::Device, event: vk::Event) -> Result<vk::Result> {
        let is_set = device.get().queue.poll(|| event.get().is_set())?;
        Ok(if is_set { vk::Result::EVENT_SET } else { vk::Result::EVENT_RESET })
    }

    unsafe fn vkSetEvent(_device: vk::Device, event: vk::Event) -> vk::Result {
        event.get().set(true);
        vk::Result::SUCCESS
    }

    unsafe fn vkResetEvent(_device: vk::Device, event: vk::Event) -> vk::Result {
        event.get().set(false);
        vk::Result::SUCCESS
    }
);
