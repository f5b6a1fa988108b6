//! A Vulkan driver on the Quadrille library.
