//! X11 windows, reached through the program's own connection.
//!
//! Pixels go through memory shared with the server (MIT-SHM 1.2) where it is on this machine, and otherwise through the
//! socket.

use std::ffi::c_void;
use std::fmt::Display;
use std::fs::File;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use ash::vk;
use memmap2::MmapMut;
use x11rb::connection::{Connection, RequestConnection};
use x11rb::errors::ReplyOrIdError;
use x11rb::protocol::shm::{self, ConnectionExt as _};
use x11rb::protocol::xproto::{ConnectionExt as _, Gcontext, ImageFormat, ImageOrder, VisualClass, Visualid};
use x11rb::xcb_ffi::{XCBConnection, load_libxcb};

use crate::boundary::{Failure, Result};

/// The bytes of a pixel: blue, green, red and alpha.
const PIXEL: usize = 4;
/// The bytes of a `PutImage` request before its pixels, in the form for large requests.
const PUT_IMAGE_HEADER: usize = 28;

fn lost(error: impl Display) -> Failure {
    Failure::new(vk::Result::ERROR_SURFACE_LOST_KHR, format!("the X window cannot be reached: {error}"))
}

/// Wraps an `xcb_connection_t`, which stays the program's and must outlive the result.
pub unsafe fn borrow(connection: *mut c_void) -> Result<XCBConnection> {
    load_libxcb().map_err(lost)?;
    XCBConnection::from_raw_xcb_connection(connection, false).map_err(lost)
}

/// The `xcb_connection_t` under an Xlib display.
pub unsafe fn connection_of(display: *mut vk::Display) -> Result<*mut c_void> {
    type GetConnection = unsafe extern "C" fn(*mut vk::Display) -> *mut c_void;
    let library = libloading::Library::new("libX11-xcb.so.1").map_err(lost)?;
    Ok(library.get::<GetConnection>(b"XGetXCBConnection").map_err(lost)?(display))
}

/// Whether the pixels of windows with this visual have the layout of `B8G8R8A8`.
pub fn supports_visual(connection: &XCBConnection, id: Visualid) -> bool {
    let setup = connection.setup();
    let has_wide_pixels = |depth| setup.pixmap_formats.iter().any(|it| (it.depth, it.bits_per_pixel) == (depth, 32));
    let depths = setup.roots.iter().flat_map(|screen| &screen.allowed_depths).filter(|it| has_wide_pixels(it.depth));
    setup.image_byte_order == ImageOrder::LSB_FIRST
        && depths.flat_map(|depth| &depth.visuals).any(|visual| {
            visual.visual_id == id
                && matches!(visual.class, VisualClass::TRUE_COLOR | VisualClass::DIRECT_COLOR)
                && [visual.red_mask, visual.green_mask, visual.blue_mask] == [0xff_0000, 0xff00, 0xff]
        })
}

/// A window of the program's.
pub struct Window {
    connection: XCBConnection,
    id: u32,
}

impl Window {
    /// The window `id` on `connection`.
    pub fn new(connection: XCBConnection, id: u32) -> Self {
        Self { connection, id }
    }

    /// Its present size.
    pub fn extent(&self) -> Result<vk::Extent2D> {
        Ok(self.geometry().map_err(lost)?.0)
    }

    /// Whether images can be shown in it.
    pub fn is_supported(&self) -> Result<bool> {
        let attributes = self.connection.get_window_attributes(self.id).map_err(lost)?.reply().map_err(lost)?;
        Ok(supports_visual(&self.connection, attributes.visual))
    }

    /// Its size and its bits of depth. The reply also shows that the server has done every earlier request.
    fn geometry(&self) -> Result<(vk::Extent2D, u8), ReplyOrIdError> {
        let geometry = self.connection.get_geometry(self.id)?.reply()?;
        Ok((vk::Extent2D { width: geometry.width.into(), height: geometry.height.into() }, geometry.depth))
    }

    /// `size` bytes that the server maps too, if it can.
    fn share(&self, size: usize) -> Option<(shm::Seg, MmapMut)> {
        let connection = &self.connection;
        // Only a Unix socket carries a file descriptor; on any other, trying would break the connection.
        UnixStream::from(connection.as_fd().try_clone_to_owned().ok()?).local_addr().ok()?;
        connection.extension_information(shm::X11_EXTENSION_NAME).ok()??;
        let version = connection.shm_query_version().ok()?.reply().ok()?;
        if (version.major_version, version.minor_version) < (1, 2) {
            return None;
        }
        let file = File::from(rustix::fs::memfd_create("quadrille-window", rustix::fs::MemfdFlags::CLOEXEC).ok()?);
        file.set_len(size as u64).ok()?;
        // SAFETY: the file is new and has no name, and the server is given it only to read.
        let pixels = unsafe { MmapMut::map_mut(&file) }.ok()?;
        let segment = connection.generate_id().ok()?;
        connection.shm_attach_fd(segment, file, true).ok()?.check().ok()?;
        Some((segment, pixels))
    }
}

/// Shows images of one size in a window.
pub struct Painter {
    window: Arc<Window>,
    extent: vk::Extent2D,
    is_opaque: bool,
    context: Gcontext,
    /// The server's name for `pixels`, if it has them mapped.
    segment: Option<shm::Seg>,
    pixels: MmapMut,
}

impl Painter {
    /// With `is_opaque`, alpha has no effect even on a window that has an alpha channel.
    pub fn new(window: Arc<Window>, extent: vk::Extent2D, is_opaque: bool) -> Result<Self> {
        let size = extent.width as usize * extent.height as usize * PIXEL;
        let context = window.connection.generate_id().map_err(lost)?;
        window.connection.create_gc(context, window.id, &Default::default()).map_err(lost)?.check().map_err(lost)?;
        let (segment, pixels) = match window.share(size) {
            Some((segment, pixels)) => (Some(segment), pixels),
            None => (None, MmapMut::map_anon(size).map_err(|_| vk::Result::ERROR_OUT_OF_HOST_MEMORY)?),
        };
        Ok(Self { window, extent, is_opaque, context, segment, pixels })
    }

    /// Copies `image`, which has the painter's size and which nothing may write meanwhile, to the window.
    pub unsafe fn show(&mut self, image: &quadrille::Image) -> vk::Result {
        // Until this reply comes, the server may still be reading the last image.
        let Ok((extent, depth)) = self.window.geometry() else { return vk::Result::ERROR_SURFACE_LOST_KHR };
        let rows = image.layout().plane(vk::ImageAspectFlags::COLOR).expect("a swapchain's images have colour");
        let source = std::slice::from_raw_parts(image.bytes().as_ptr(), image.bytes().size() as usize);
        let row_bytes = self.row_bytes();
        for (to, from) in self.pixels.chunks_mut(row_bytes).zip(source.chunks(rows.levels[0].row_pitch as usize)) {
            to.copy_from_slice(&from[..row_bytes]);
            if self.is_opaque && depth == 32 {
                to.as_chunks_mut::<PIXEL>().0.iter_mut().for_each(|[.., alpha]| *alpha = u8::MAX);
            }
        }
        match self.send(depth) {
            Ok(()) if extent == self.extent => vk::Result::SUCCESS,
            Ok(()) => vk::Result::SUBOPTIMAL_KHR,
            Err(_) => vk::Result::ERROR_SURFACE_LOST_KHR,
        }
    }

    fn row_bytes(&self) -> usize {
        self.extent.width as usize * PIXEL
    }

    /// Errors are kept out of the program's event queue. A window that is gone is noticed at the next image.
    fn send(&self, depth: u8) -> Result<(), ReplyOrIdError> {
        let (Window { connection, id }, format) = (&*self.window, ImageFormat::Z_PIXMAP);
        let [width, height] = [self.extent.width, self.extent.height].map(|side| side as u16);
        if let Some(shmseg) = self.segment {
            let request = shm::PutImageRequest {
                drawable: *id,
                gc: self.context,
                total_width: width,
                total_height: height,
                src_width: width,
                src_height: height,
                depth,
                format: format.into(),
                shmseg,
                ..Default::default()
            };
            connection.send_trait_request_without_reply(request)?.ignore_error();
        } else {
            let rows = ((connection.maximum_request_bytes() - PUT_IMAGE_HEADER) / self.row_bytes()).max(1);
            for (index, band) in self.pixels.chunks(rows * self.row_bytes()).enumerate() {
                let (top, height) = ((index * rows) as i16, (band.len() / self.row_bytes()) as u16);
                connection.put_image(format, *id, self.context, width, height, 0, top, 0, depth, band)?.ignore_error();
            }
        }
        Ok(connection.flush()?)
    }
}

impl Drop for Painter {
    fn drop(&mut self) {
        let connection = &self.window.connection;
        let detach = self.segment.map(|segment| connection.shm_detach(segment));
        detach.into_iter().chain([connection.free_gc(self.context)]).flatten().for_each(|cookie| cookie.ignore_error());
        let _ = connection.flush();
    }
}
