//! Command pools and command buffers. Each `vkCmd*` command is recorded at once into a [`CommandList`].

pub mod binding;
pub mod ordering;
pub mod rendering;
pub mod state;
pub mod transfer;
pub mod work;

use std::ffi::c_void;
use std::mem;
use std::sync::Arc;

use ash::vk;
use quadrille::CommandList;

use crate::boundary::{Allocator, Failure, Object, Result, array, entry_points, objects, out_array};
use crate::pool::Pool;
use crate::render_pass::lowering;

/// A `VkCommandBuffer`.
pub struct CommandBuffer {
    device: quadrille::Device,
    /// The commands while they are recorded.
    list: CommandList,
    /// The commands afterwards, shared with the queue and with primary command buffers.
    recorded: Arc<CommandList>,
    /// The first command that failed. `vkEndCommandBuffer` reports it.
    failure: Option<Failure>,
    render_pass: Option<lowering::Instance>,
    pushed: binding::Pushed,
}
objects!(vk::CommandPool => Pool<vk::CommandBuffer>, vk::CommandBuffer => CommandBuffer);

impl CommandBuffer {
    fn new(device: &quadrille::Device) -> Self {
        let (list, recorded, pushed) = Default::default();
        Self { device: device.clone(), list, recorded, failure: None, render_pass: None, pushed }
    }

    /// The commands of the last recording that ended.
    pub fn recorded(&self) -> &Arc<CommandList> {
        &self.recorded
    }

    /// Drops the commands, and keeps the memory that held them unless `release` says otherwise.
    fn reset(&mut self, release: bool) {
        match Arc::get_mut(&mut self.recorded) {
            Some(recorded) if !recorded.is_empty() => self.list = mem::take(recorded),
            Some(_) => {}
            None => self.recorded = Arc::default(),
        }
        if release {
            self.list = CommandList::new();
        }
        self.list.clear();
        (self.failure, self.render_pass, self.pushed) = Default::default();
    }

    fn end(&mut self) -> Result {
        *Arc::get_mut(&mut self.recorded).expect("beginning a recording leaves no other owner") =
            mem::take(&mut self.list);
        self.failure.take().map_or_else(|| Ok(self.recorded.check()?), Err)
    }
}

/// The list that `buffer` records into.
unsafe fn list<'a>(buffer: vk::CommandBuffer) -> &'a mut CommandList {
    &mut buffer.get_mut().list
}

/// Records commands whose arguments may be found wrong.
unsafe fn record(buffer: vk::CommandBuffer, commands: impl FnOnce(&mut CommandBuffer) -> Result) {
    let buffer = buffer.get_mut();
    if let Err(failure) = commands(buffer) {
        buffer.failure.get_or_insert(failure);
    }
}

entry_points!(
    unsafe fn vkCreateCommandPool(
        _device: vk::Device,
        _info: *const c_void,
        _host: Allocator,
        out: &mut vk::CommandPool,
    ) -> Result {
        vk::CommandPool::create(out, Pool::default())
    }

    unsafe fn vkDestroyCommandPool(_device: vk::Device, pool: vk::CommandPool, _host: Allocator) {
        pool.destroy();
    }

    unsafe fn vkResetCommandPool(
        _device: vk::Device,
        pool: vk::CommandPool,
        flags: vk::CommandPoolResetFlags,
    ) -> vk::Result {
        let release = flags.contains(vk::CommandPoolResetFlags::RELEASE_RESOURCES);
        pool.get().members().for_each(|buffer| buffer.get_mut().reset(release));
        vk::Result::SUCCESS
    }

    /// A pool holds no memory beside that of its command buffers.
    #[vulkan(1.1, KHR_maintenance1)]
    unsafe fn vkTrimCommandPool(_device: vk::Device, _pool: vk::CommandPool, _flags: u32) {}

    unsafe fn vkAllocateCommandBuffers(
        device: vk::Device,
        info: &vk::CommandBufferAllocateInfo,
        out: *mut vk::CommandBuffer,
    ) -> Result {
        let out = out_array(out, info.command_buffer_count);
        info.command_pool.get_mut().allocate(out, |_| Ok(CommandBuffer::new(&device.get().library)))
    }

    unsafe fn vkFreeCommandBuffers(
        _device: vk::Device,
        pool: vk::CommandPool,
        count: u32,
        buffers: *const vk::CommandBuffer,
    ) {
        pool.get_mut().free(array(buffers, count));
    }

    /// What a secondary command buffer inherits is not needed: its commands run inside the primary's state.
    unsafe fn vkBeginCommandBuffer(buffer: vk::CommandBuffer, _info: *const c_void) -> vk::Result {
        buffer.get_mut().reset(false);
        vk::Result::SUCCESS
    }

    unsafe fn vkEndCommandBuffer(buffer: vk::CommandBuffer) -> Result {
        buffer.get_mut().end()
    }

    unsafe fn vkResetCommandBuffer(buffer: vk::CommandBuffer, flags: vk::CommandBufferResetFlags) -> vk::Result {
        buffer.get_mut().reset(flags.contains(vk::CommandBufferResetFlags::RELEASE_RESOURCES));
        vk::Result::SUCCESS
    }

    unsafe fn vkCmdExecuteCommands(buffer: vk::CommandBuffer, count: u32, secondaries: *const vk::CommandBuffer) {
        array(secondaries, count).iter().for_each(|secondary| list(buffer).execute(secondary.get().recorded()));
    }

    /// The only valid mask is that of the one device.
    #[vulkan(1.1, KHR_device_group)]
    unsafe fn vkCmdSetDeviceMask(_buffer: vk::CommandBuffer, _mask: u32) {}
);
