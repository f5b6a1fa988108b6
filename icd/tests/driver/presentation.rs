//! Swapchains, on a headless surface and in the windows of a private X server.

use std::ffi::{CStr, CString};
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use ash::{ext, khr, vk};
use x11rb::connection::Connection;
use x11rb::protocol::xproto::{ConfigureWindowAux, ConnectionExt, ImageFormat, WindowClass};
use x11rb::xcb_ffi::XCBConnection;

use crate::support::{GENERAL, Gpu, entry};

/// Rows of this width are padded in an image.
const WINDOW: vk::Extent2D = vk::Extent2D { width: 256, height: 20 };

struct Chain<'a> {
    gpu: &'a Gpu,
    surface: vk::SurfaceKHR,
    commands: khr::swapchain::Device,
    handle: vk::SwapchainKHR,
    images: Vec<vk::Image>,
}

impl<'a> Chain<'a> {
    fn new(gpu: &'a Gpu, surface: vk::SurfaceKHR) -> Self {
        let commands = khr::swapchain::Device::new(&gpu.instance, gpu);
        let info = vk::SwapchainCreateInfoKHR::default()
            .surface(surface)
            .min_image_count(2)
            .image_format(vk::Format::B8G8R8A8_UNORM)
            .image_extent(WINDOW)
            .image_array_layers(1)
            .image_usage(vk::ImageUsageFlags::TRANSFER_DST)
            .pre_transform(vk::SurfaceTransformFlagsKHR::IDENTITY)
            .composite_alpha(vk::CompositeAlphaFlagsKHR::OPAQUE);
        let handle = unsafe { commands.create_swapchain(&info, None) }.unwrap();
        let images = unsafe { commands.get_swapchain_images(handle) }.unwrap();
        Self { gpu, surface, commands, handle, images }
    }

    /// The index of an image, and whether the swapchain is suboptimal.
    fn acquire(&self, timeout: u64) -> Result<(u32, bool), vk::Result> {
        unsafe {
            let fence = self.gpu.own(self.gpu.create_fence(&Default::default(), None), ash::Device::destroy_fence);
            let acquired = self.commands.acquire_next_image(self.handle, timeout, vk::Semaphore::null(), fence);
            assert_eq!(self.gpu.get_fence_status(fence), Ok(acquired.is_ok()));
            acquired
        }
    }

    fn present(&self, index: u32) {
        let (handles, indices) = ([self.handle], [index]);
        let info = vk::PresentInfoKHR::default().swapchains(&handles).image_indices(&indices);
        // A change to the window may be reported here already; the tests look for it at the next acquire.
        let _ = unsafe { self.commands.queue_present(self.gpu.queue, &info) };
        unsafe { self.gpu.queue_wait_idle(self.gpu.queue) }.unwrap();
    }

    fn show(&self, pixels: &[u32]) {
        let (index, buffer) = (self.acquire(u64::MAX).unwrap().0, self.gpu.buffer(pixels));
        let layers = vk::ImageSubresourceLayers::default().aspect_mask(vk::ImageAspectFlags::COLOR).layer_count(1);
        let region = vk::BufferImageCopy::default().image_subresource(layers).image_extent(WINDOW.into());
        let image = self.images[index as usize];
        self.gpu
            .run(|list| unsafe { self.gpu.cmd_copy_buffer_to_image(list, buffer.handle, image, GENERAL, &[region]) });
        self.present(index);
    }
}

impl Drop for Chain<'_> {
    fn drop(&mut self) {
        unsafe {
            self.commands.destroy_swapchain(self.handle, None);
            khr::surface::Instance::new(&entry(), &self.gpu.instance).destroy_surface(self.surface, None);
        }
    }
}

fn gpu() -> Gpu {
    let surfaces = [khr::surface::NAME, khr::xcb_surface::NAME, ext::headless_surface::NAME].map(CStr::as_ptr);
    let instance =
        unsafe { entry().create_instance(&vk::InstanceCreateInfo::default().enabled_extension_names(&surfaces), None) }
            .unwrap();
    let physical = unsafe { instance.enumerate_physical_devices() }.unwrap()[0];
    Gpu::on((instance, physical), &[khr::swapchain::NAME])
}

struct Server(Child);

impl Server {
    /// A new X server, and a connection to it.
    fn start(options: &[&str]) -> Option<(Self, XCBConnection)> {
        let mut command = Command::new("Xvfb");
        command.args(["-displayfd", "1", "-nolisten", "tcp", "-terminate", "-screen", "0", "320x64x24"]).args(options);
        let mut server = Self(command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?);
        let display = BufReader::new(server.0.stdout.take()?).lines().next()?.ok()?;
        let name = CString::new(format!(":{display}")).ok()?;
        Some((server, XCBConnection::connect(Some(&name)).unwrap().0))
    }
}

/// The server ends by itself when its one connection closes.
impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.wait();
    }
}

#[test]
fn images_come_back_in_the_order_that_they_were_presented() {
    let gpu = gpu();
    let headless = ext::headless_surface::Instance::new(&entry(), &gpu.instance);
    let chain = Chain::new(&gpu, unsafe { headless.create_headless_surface(&Default::default(), None) }.unwrap());
    assert_eq!(
        [0, 0, 0, 1000].map(|timeout| chain.acquire(timeout)),
        [Ok((0, false)), Ok((1, false)), Err(vk::Result::NOT_READY), Err(vk::Result::TIMEOUT)]
    );
    chain.present(1);
    chain.present(0);
    assert_eq!([0, 0].map(|timeout| chain.acquire(timeout)), [Ok((1, false)), Ok((0, false))]);
}

#[test]
fn a_window_shows_each_image_with_and_without_shared_memory_and_its_changes_are_noticed() {
    for options in [&[][..], &["-extension", "MIT-SHM"]] {
        let Some((_server, x)) = Server::start(options) else { return eprintln!("skipped: Xvfb does not start") };
        let (window, [width, height]) = (x.generate_id().unwrap(), [WINDOW.width as u16, WINDOW.height as u16]);
        let (root, class) = (x.setup().roots[0].root, WindowClass::INPUT_OUTPUT);
        x.create_window(0, window, root, 0, 0, width, height, 0, class, 0, &Default::default()).unwrap();
        x.map_window(window).unwrap();

        let gpu = gpu();
        let info = vk::XcbSurfaceCreateInfoKHR::default().connection(x.get_raw_xcb_connection()).window(window);
        let surface =
            unsafe { khr::xcb_surface::Instance::new(&entry(), &gpu.instance).create_xcb_surface(&info, None) };
        let chain = Chain::new(&gpu, surface.unwrap());
        for frame in 0..3 {
            let pixels = Vec::from_iter((0..WINDOW.width * WINDOW.height).map(|pixel| pixel | frame << 16));
            chain.show(&pixels);
            let shown = x.get_image(ImageFormat::Z_PIXMAP, window, 0, 0, width, height, 0xff_ffff).unwrap().reply();
            assert!(shown.unwrap().data == bytemuck::cast_slice::<_, u8>(&pixels), "frame {frame} with {options:?}");
        }

        x.configure_window(window, &ConfigureWindowAux::new().width(100)).unwrap();
        chain.present(chain.acquire(0).unwrap().0);
        let (index, is_suboptimal) = chain.acquire(0).unwrap();
        assert!(is_suboptimal);
        x.destroy_window(window).unwrap();
        chain.present(index);
        assert_eq!(chain.acquire(0), Err(vk::Result::ERROR_SURFACE_LOST_KHR));
        assert!(x.poll_for_event().unwrap().is_none(), "the driver's errors reach the program");
    }
}
