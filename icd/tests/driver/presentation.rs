//! Swapchains, on a headless surface and in the windows of a private X server.

use std::ffi::{CStr, CString, c_char, c_int};
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use ash::{ext, khr, vk};
use libloading::Library;
use x11rb::connection::Connection;
use x11rb::protocol::xproto::{ConfigureWindowAux, ConnectionExt, ImageFormat, WindowClass};
use x11rb::xcb_ffi::XCBConnection;

use crate::support::{GENERAL, Gpu, entry};

/// Rows of this width are padded in an image.
const WIDTH: u16 = 256;
const HEIGHT: u16 = 20;
const WINDOW: vk::Extent2D = vk::Extent2D { width: WIDTH as u32, height: HEIGHT as u32 };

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
    let surfaces = [khr::surface::NAME, khr::xcb_surface::NAME, khr::xlib_surface::NAME, ext::headless_surface::NAME];
    let surfaces = surfaces.map(CStr::as_ptr);
    let instance =
        unsafe { entry().create_instance(&vk::InstanceCreateInfo::default().enabled_extension_names(&surfaces), None) }
            .unwrap();
    let physical = unsafe { instance.enumerate_physical_devices() }.unwrap()[0];
    Gpu::on((instance, physical), &[khr::swapchain::NAME])
}

struct Server {
    process: Child,
    display: CString,
}

impl Server {
    /// A new X server, and a connection to it.
    fn start(options: &[&str]) -> Option<(Self, XCBConnection)> {
        let mut command = Command::new("Xvfb");
        command.args(["-displayfd", "1", "-nolisten", "tcp", "-terminate", "-screen", "0", "320x64x24"]).args(options);
        let process = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
        let mut server = Self { process, display: CString::default() };
        let number = BufReader::new(server.process.stdout.take()?).lines().next()?.ok()?;
        server.display = CString::new(format!(":{number}")).ok()?;
        let connection = XCBConnection::connect(Some(&server.display)).unwrap().0;
        Some((server, connection))
    }
}

/// The server ends by itself when its last connection closes.
impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.wait();
    }
}

/// A connection made by Xlib.
struct Xlib {
    library: Library,
    display: *mut vk::Display,
}

impl Xlib {
    fn open(server: &Server) -> Self {
        type Open = unsafe extern "C" fn(*const c_char) -> *mut vk::Display;
        let library = unsafe { Library::new("libX11.so.6") }.unwrap();
        let display = unsafe { library.get::<Open>(b"XOpenDisplay").unwrap()(server.display.as_ptr()) };
        assert!(!display.is_null());
        Self { library, display }
    }
}

impl Drop for Xlib {
    fn drop(&mut self) {
        type Close = unsafe extern "C" fn(*mut vk::Display) -> c_int;
        unsafe { self.library.get::<Close>(b"XCloseDisplay").unwrap()(self.display) };
    }
}

fn open_window(x: &XCBConnection) -> u32 {
    let (window, root) = (x.generate_id().unwrap(), x.setup().roots[0].root);
    x.create_window(0, window, root, 0, 0, WIDTH, HEIGHT, 0, WindowClass::INPUT_OUTPUT, 0, &Default::default())
        .unwrap();
    x.map_window(window).unwrap().check().unwrap();
    window
}

/// Pixels that differ from place to place and from frame to frame.
fn pattern(frame: u32) -> Vec<u32> {
    (0..WINDOW.width * WINDOW.height).map(|pixel| pixel | frame << 16).collect()
}

fn shown(x: &XCBConnection, window: u32) -> Vec<u32> {
    let image = x.get_image(ImageFormat::Z_PIXMAP, window, 0, 0, WIDTH, HEIGHT, 0xff_ffff).unwrap().reply();
    image.unwrap().data.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

#[test]
fn the_image_that_was_shown_last_comes_back_first() {
    let gpu = gpu();
    let headless = ext::headless_surface::Instance::new(&entry(), &gpu.instance);
    let chain = Chain::new(&gpu, unsafe { headless.create_headless_surface(&Default::default(), None) }.unwrap());
    assert_eq!(
        [0, 0, 0, 1000].map(|timeout| chain.acquire(timeout)),
        [Ok((0, false)), Ok((1, false)), Err(vk::Result::NOT_READY), Err(vk::Result::TIMEOUT)]
    );
    chain.present(1);
    chain.present(0);
    assert_eq!([0, 0].map(|timeout| chain.acquire(timeout)), [Ok((0, false)), Ok((1, false))]);
}

#[test]
fn a_window_shows_each_image_with_and_without_shared_memory_and_its_changes_are_noticed() {
    for options in [&[][..], &["-extension", "MIT-SHM"]] {
        let Some((_server, x)) = Server::start(options) else { return eprintln!("skipped: Xvfb does not start") };
        let (window, gpu) = (open_window(&x), gpu());
        let info = vk::XcbSurfaceCreateInfoKHR::default().connection(x.get_raw_xcb_connection()).window(window);
        let surface =
            unsafe { khr::xcb_surface::Instance::new(&entry(), &gpu.instance).create_xcb_surface(&info, None) };
        let chain = Chain::new(&gpu, surface.unwrap());
        for frame in 0..3 {
            chain.show(&pattern(frame));
            assert!(shown(&x, window) == pattern(frame), "frame {frame} with {options:?}");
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

#[test]
fn an_xlib_window_shows_its_image() {
    let Some((server, x)) = Server::start(&[]) else { return eprintln!("skipped: Xvfb does not start") };
    let (xlib, window, gpu) = (Xlib::open(&server), open_window(&x), gpu());
    let info = vk::XlibSurfaceCreateInfoKHR::default().dpy(xlib.display).window(window.into());
    let surface = unsafe { khr::xlib_surface::Instance::new(&entry(), &gpu.instance).create_xlib_surface(&info, None) };
    let chain = Chain::new(&gpu, surface.unwrap());
    // The driver waits for the server to take one image before it sends the next.
    (0..2).for_each(|_| chain.show(&pattern(1)));
    assert!(shown(&x, window) == pattern(1));
}
