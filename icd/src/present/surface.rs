//! Surfaces, and what can be asked about them.

use std::ffi::c_void;
use std::sync::Arc;

use ash::vk;

use super::x11::{self, Window};
use crate::boundary::{Allocator, Object, Result, entry_points, enumerate, enumerate_with, objects};
use crate::physical::limits;

/// A `VkSurfaceKHR`.
pub enum Surface {
    /// Takes images of any size, and shows them nowhere.
    Headless,
    /// An X11 window, from xcb or Xlib.
    Window(Arc<Window>),
}
objects!(vk::SurfaceKHR => Surface);

/// A window takes the first two, which are in its own byte order.
const FORMATS: [vk::Format; 4] =
    [vk::Format::B8G8R8A8_UNORM, vk::Format::B8G8R8A8_SRGB, vk::Format::R8G8B8A8_UNORM, vk::Format::R8G8B8A8_SRGB];

/// Every image is shown as soon as it is ready, with no wait for a display's refresh.
const MODES: [vk::PresentModeKHR; 3] =
    [vk::PresentModeKHR::IMMEDIATE, vk::PresentModeKHR::MAILBOX, vk::PresentModeKHR::FIFO];

/// The `currentExtent` of a surface that takes its size from the swapchain.
const ANY_EXTENT: vk::Extent2D = vk::Extent2D { width: u32::MAX, height: u32::MAX };

impl Surface {
    fn capabilities(&self) -> Result<vk::SurfaceCapabilitiesKHR> {
        use vk::ImageUsageFlags as Usage;
        let square = |side| vk::Extent2D { width: side, height: side };
        let [current_extent, min_image_extent, max_image_extent] = match self {
            Self::Headless => [ANY_EXTENT, square(1), square(limits::limits().max_image_dimension2_d)],
            Self::Window(window) => [window.extent()?; 3],
        };
        Ok(vk::SurfaceCapabilitiesKHR {
            // The surface keeps no image for itself, so the second only lets recording overlap with rendering.
            min_image_count: 2,
            max_image_count: 0,
            current_extent,
            min_image_extent,
            max_image_extent,
            max_image_array_layers: 1,
            supported_transforms: vk::SurfaceTransformFlagsKHR::IDENTITY,
            current_transform: vk::SurfaceTransformFlagsKHR::IDENTITY,
            supported_composite_alpha: vk::CompositeAlphaFlagsKHR::OPAQUE | vk::CompositeAlphaFlagsKHR::INHERIT,
            supported_usage_flags: Usage::TRANSFER_SRC
                | Usage::TRANSFER_DST
                | Usage::SAMPLED
                | Usage::STORAGE
                | Usage::COLOR_ATTACHMENT
                | Usage::INPUT_ATTACHMENT,
        })
    }

    fn formats(&self) -> Vec<vk::SurfaceFormatKHR> {
        let formats = if matches!(self, Self::Headless) { &FORMATS[..] } else { &FORMATS[..2] };
        let color_space = vk::ColorSpaceKHR::SRGB_NONLINEAR;
        formats.iter().map(|&format| vk::SurfaceFormatKHR { format, color_space }).collect()
    }
}

unsafe fn for_window(connection: *mut c_void, window: u32) -> Result<vk::SurfaceKHR> {
    Ok(vk::SurfaceKHR::owning(Surface::Window(Window::new(x11::borrow(connection)?, window).into())))
}

unsafe fn supports_visual(connection: Result<*mut c_void>, visual: u32) -> vk::Bool32 {
    connection.and_then(|raw| x11::borrow(raw)).is_ok_and(|connection| x11::supports_visual(&connection, visual)).into()
}

entry_points!(
    #[vulkan(EXT_headless_surface)]
    unsafe fn vkCreateHeadlessSurfaceEXT(
        _instance: vk::Instance,
        _info: &vk::HeadlessSurfaceCreateInfoEXT,
        _host: Allocator,
        out: &mut vk::SurfaceKHR,
    ) -> Result {
        vk::SurfaceKHR::create(out, Surface::Headless)
    }

    #[vulkan(KHR_xcb_surface)]
    unsafe fn vkCreateXcbSurfaceKHR(
        _instance: vk::Instance,
        info: &vk::XcbSurfaceCreateInfoKHR,
        _host: Allocator,
        out: &mut vk::SurfaceKHR,
    ) -> Result {
        *out = for_window(info.connection, info.window)?;
        Ok(())
    }

    #[vulkan(KHR_xlib_surface)]
    unsafe fn vkCreateXlibSurfaceKHR(
        _instance: vk::Instance,
        info: &vk::XlibSurfaceCreateInfoKHR,
        _host: Allocator,
        out: &mut vk::SurfaceKHR,
    ) -> Result {
        *out = for_window(x11::connection_of(info.dpy)?, info.window as u32)?;
        Ok(())
    }

    #[vulkan(KHR_surface)]
    unsafe fn vkDestroySurfaceKHR(_instance: vk::Instance, surface: vk::SurfaceKHR, _host: Allocator) {
        surface.destroy();
    }
);

/// Commands whose first parameter is a physical device.
pub mod queries {
    use super::*;

    entry_points!(
        #[vulkan(KHR_xcb_surface)]
        unsafe fn vkGetPhysicalDeviceXcbPresentationSupportKHR(
            _physical: vk::PhysicalDevice,
            _family: u32,
            connection: *mut vk::xcb_connection_t,
            visual: vk::xcb_visualid_t,
        ) -> vk::Bool32 {
            supports_visual(Ok(connection), visual)
        }

        #[vulkan(KHR_xlib_surface)]
        unsafe fn vkGetPhysicalDeviceXlibPresentationSupportKHR(
            _physical: vk::PhysicalDevice,
            _family: u32,
            display: *mut vk::Display,
            visual: vk::VisualID,
        ) -> vk::Bool32 {
            supports_visual(x11::connection_of(display), visual)
        }

        #[vulkan(KHR_surface)]
        unsafe fn vkGetPhysicalDeviceSurfaceSupportKHR(
            _physical: vk::PhysicalDevice,
            _family: u32,
            surface: vk::SurfaceKHR,
            out: &mut vk::Bool32,
        ) -> Result {
            *out = match surface.get() {
                Surface::Headless => vk::TRUE,
                Surface::Window(window) => window.is_supported()?.into(),
            };
            Ok(())
        }

        #[vulkan(KHR_surface)]
        unsafe fn vkGetPhysicalDeviceSurfaceCapabilitiesKHR(
            _physical: vk::PhysicalDevice,
            surface: vk::SurfaceKHR,
            out: &mut vk::SurfaceCapabilitiesKHR,
        ) -> Result {
            *out = surface.get().capabilities()?;
            Ok(())
        }

        #[vulkan(KHR_get_surface_capabilities2)]
        unsafe fn vkGetPhysicalDeviceSurfaceCapabilities2KHR(
            physical: vk::PhysicalDevice,
            info: &vk::PhysicalDeviceSurfaceInfo2KHR,
            out: &mut vk::SurfaceCapabilities2KHR,
        ) -> Result {
            vkGetPhysicalDeviceSurfaceCapabilitiesKHR(physical, info.surface, &mut out.surface_capabilities)
        }

        #[vulkan(KHR_surface)]
        unsafe fn vkGetPhysicalDeviceSurfaceFormatsKHR(
            _physical: vk::PhysicalDevice,
            surface: vk::SurfaceKHR,
            count: &mut u32,
            out: *mut vk::SurfaceFormatKHR,
        ) -> vk::Result {
            enumerate(&surface.get().formats(), count, out)
        }

        #[vulkan(KHR_get_surface_capabilities2)]
        unsafe fn vkGetPhysicalDeviceSurfaceFormats2KHR(
            _physical: vk::PhysicalDevice,
            info: &vk::PhysicalDeviceSurfaceInfo2KHR,
            count: &mut u32,
            out: *mut vk::SurfaceFormat2KHR,
        ) -> vk::Result {
            enumerate_with(&info.surface.get().formats(), count, out, |&format, out| out.surface_format = format)
        }

        #[vulkan(KHR_surface)]
        unsafe fn vkGetPhysicalDeviceSurfacePresentModesKHR(
            _physical: vk::PhysicalDevice,
            _surface: vk::SurfaceKHR,
            count: &mut u32,
            out: *mut vk::PresentModeKHR,
        ) -> vk::Result {
            enumerate(&MODES, count, out)
        }

        #[vulkan(KHR_swapchain)]
        unsafe fn vkGetPhysicalDevicePresentRectanglesKHR(
            _physical: vk::PhysicalDevice,
            surface: vk::SurfaceKHR,
            count: &mut u32,
            out: *mut vk::Rect2D,
        ) -> vk::Result {
            let whole = surface.get().capabilities().map(|capabilities| capabilities.max_image_extent.into());
            enumerate(whole.ok().as_slice(), count, out)
        }
    );
}
