//! Presentation: surfaces, swapchains, and the X11 windows that show their images.
//!
//! A swapchain's images are ordinary images. Presenting one is a step on the queue, which copies it to the window, so it
//! follows the rendering with no semaphore, and the image is free again when the step has run. X libraries are opened
//! only when a program passes a connection that it made with them.

pub mod surface;
pub mod swapchain;
mod x11;
