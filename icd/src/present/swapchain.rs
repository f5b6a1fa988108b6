//! Swapchains: images that go round from the program, through the queue, and back.

use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};

use ash::vk;
use parking_lot::Mutex;
use quadrille::Memory;
use smallvec::smallvec;

use super::surface::Surface;
use super::x11::Painter;
use crate::boundary::{Allocator, Object, Result, array, entry_points, enumerate, objects, out_array};
use crate::image::Image;
use crate::sync::{Counter, Queue, Submission, Work};

/// A `VkSwapchainKHR`.
pub struct Swapchain {
    queue: Arc<Queue>,
    images: Vec<vk::Image>,
    /// The images that the program does not hold, oldest first, each with the value of `shown` that frees it.
    returned: Vec<(u32, u64)>,
    /// How many images have been presented, and how many of those the queue has shown.
    presented: u64,
    shown: Counter,
    /// `None` for a headless surface.
    output: Option<Arc<Output>>,
}
objects!(vk::SwapchainKHR => Swapchain);

/// What a swapchain shares with its steps on the queue.
struct Output {
    painter: Mutex<Painter>,
    /// The `VkResult` of the last image shown. A program learns of it when it next acquires or presents.
    status: AtomicI32,
}

impl Swapchain {
    unsafe fn new(device: vk::Device, info: &vk::SwapchainCreateInfoKHR) -> Result<Self> {
        let is_opaque = info.composite_alpha == vk::CompositeAlphaFlagsKHR::OPAQUE;
        let output = match info.surface.get() {
            Surface::Headless => None,
            Surface::Window(window) => {
                let painter = Painter::new(window.clone(), info.image_extent, is_opaque)?.into();
                Some(Arc::new(Output { painter, status: AtomicI32::default() }))
            }
        };
        let mut swapchain = Self {
            queue: device.get().queue.clone(),
            images: Vec::new(),
            returned: (0..info.min_image_count).rev().map(|index| (index, 0)).collect(),
            presented: 0,
            shown: Counter::new(0),
            output,
        };
        // Any colour image can be viewed in the other formats of its size, so `MUTABLE_FORMAT` asks for nothing more.
        let description = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(info.image_format)
            .extent(info.image_extent.into())
            .mip_levels(1)
            .array_layers(info.image_array_layers)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(info.image_usage);
        for _ in 0..info.min_image_count {
            let image = Image::new(&description)?;
            image.bind(&Memory::new(&device.get().library, image.size())?, 0)?;
            swapchain.images.push(vk::Image::owning(image));
        }
        Ok(swapchain)
    }

    /// The memory of one image, which the program may bind images of its own to.
    pub unsafe fn memory(&self, index: u32) -> Result<&Memory> {
        Ok(self.images[index as usize].get().bound()?.bytes().memory())
    }

    fn status(&self) -> vk::Result {
        vk::Result::from_raw(self.output.as_ref().map_or(0, |output| output.status.load(Ordering::Relaxed)))
    }

    /// Waits until an image is free. So it is ready at once, and the semaphore of an acquire has nothing to wait for.
    unsafe fn acquire(&mut self, timeout: u64, fence: vk::Fence, out: &mut u32) -> Result<vk::Result> {
        if self.status() == vk::Result::ERROR_SURFACE_LOST_KHR {
            return Ok(self.status());
        }
        // The one that was shown last is the likeliest to be in the cache.
        let last_free = || self.returned.iter().rposition(|&(_, turn)| self.shown.value() >= turn);
        let _ = self.queue.wait(timeout, || last_free().is_some())?;
        let Some(position) = last_free() else {
            return Ok(if timeout == 0 { vk::Result::NOT_READY } else { vk::Result::TIMEOUT });
        };
        *out = self.returned.remove(position).0;
        if let Some(fence) = fence.try_get() {
            self.queue.signal(fence, 1);
        }
        Ok(if self.status() == vk::Result::SUCCESS { vk::Result::SUCCESS } else { vk::Result::SUBOPTIMAL_KHR })
    }

    unsafe fn present(&mut self, index: u32) -> Result<vk::Result> {
        let image = self.images[index as usize].get().bound()?.clone();
        let show = self.output.clone().map(|output| {
            Work::Call(Box::new(move || {
                // SAFETY: the queue has finished the rendering, and the program may not touch the image until this step
                // has ended.
                let status = unsafe { output.painter.lock().show(&image) };
                output.status.store(status.as_raw(), Ordering::Relaxed);
            }))
        });
        let turn = self.presented + 1;
        let signals = smallvec![(self.shown.clone(), turn)];
        self.queue.submit(Submission { work: show.into_iter().collect(), signals, ..Submission::default() })?;
        self.presented = turn;
        self.returned.push((index, turn));
        Ok(self.status())
    }
}

impl Drop for Swapchain {
    fn drop(&mut self) {
        // The program may close its window and connection next. A lost device shows nothing more.
        let _ = self.queue.wait(u64::MAX, || self.shown.value() >= self.presented);
        // SAFETY: the swapchain made these handles, and they end with it.
        self.images.iter().for_each(|image| unsafe { image.destroy() });
    }
}

entry_points!(
    #[vulkan(KHR_swapchain)]
    unsafe fn vkCreateSwapchainKHR(
        device: vk::Device,
        info: &vk::SwapchainCreateInfoKHR,
        _host: Allocator,
        out: &mut vk::SwapchainKHR,
    ) -> Result {
        vk::SwapchainKHR::create(out, Swapchain::new(device, info)?)
    }

    #[vulkan(KHR_swapchain)]
    unsafe fn vkDestroySwapchainKHR(_device: vk::Device, swapchain: vk::SwapchainKHR, _host: Allocator) {
        swapchain.destroy();
    }

    #[vulkan(KHR_swapchain)]
    unsafe fn vkGetSwapchainImagesKHR(
        _device: vk::Device,
        swapchain: vk::SwapchainKHR,
        count: &mut u32,
        out: *mut vk::Image,
    ) -> vk::Result {
        enumerate(&swapchain.get().images, count, out)
    }

    #[vulkan(KHR_swapchain)]
    unsafe fn vkAcquireNextImageKHR(
        _device: vk::Device,
        swapchain: vk::SwapchainKHR,
        timeout: u64,
        _semaphore: vk::Semaphore,
        fence: vk::Fence,
        out: &mut u32,
    ) -> Result<vk::Result> {
        swapchain.get_mut().acquire(timeout, fence, out)
    }

    #[vulkan(KHR_swapchain)]
    unsafe fn vkAcquireNextImage2KHR(
        _device: vk::Device,
        info: &vk::AcquireNextImageInfoKHR,
        out: &mut u32,
    ) -> Result<vk::Result> {
        info.swapchain.get_mut().acquire(info.timeout, info.fence, out)
    }

    #[vulkan(KHR_swapchain)]
    unsafe fn vkQueuePresentKHR(_queue: vk::Queue, info: &vk::PresentInfoKHR) -> Result<vk::Result> {
        let count = info.swapchain_count;
        let each = array(info.p_swapchains, count).iter().zip(array(info.p_image_indices, count));
        let results: Vec<_> =
            each.map(|(swapchain, &index)| swapchain.get_mut().present(index)).collect::<Result<_>>()?;
        out_array(info.p_results, count).iter_mut().zip(&results).for_each(|(out, result)| *out = *result);
        // An error outranks `SUBOPTIMAL`, which outranks success.
        Ok(results.into_iter().max_by_key(|result| (result.as_raw() < 0, result.as_raw())).unwrap_or_default())
    }

    #[vulkan(KHR_swapchain)]
    unsafe fn vkGetDeviceGroupPresentCapabilitiesKHR(
        _device: vk::Device,
        out: &mut vk::DeviceGroupPresentCapabilitiesKHR,
    ) -> vk::Result {
        out.present_mask = std::array::from_fn(|device| (device == 0).into());
        out.modes = vk::DeviceGroupPresentModeFlagsKHR::LOCAL;
        vk::Result::SUCCESS
    }

    #[vulkan(KHR_swapchain)]
    unsafe fn vkGetDeviceGroupSurfacePresentModesKHR(
        _device: vk::Device,
        _surface: vk::SurfaceKHR,
        out: &mut vk::DeviceGroupPresentModeFlagsKHR,
    ) -> vk::Result {
        *out = vk::DeviceGroupPresentModeFlagsKHR::LOCAL;
        vk::Result::SUCCESS
    }
);
