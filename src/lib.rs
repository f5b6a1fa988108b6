//! A CPU rasterizer and SPIR-V shader JIT that gives the same bits on every CPU.
//!
//! A [`Device`] compiles shaders and owns the threads that run them. [`Buffer`]s and [`Image`]s hold data, a
//! [`BindGroup`] shows it to shaders, and a [`CommandList`] records draws, dispatches and copies for [`Device::run`].
//! Formats, blend factors and the like are Vulkan's, from [`vk`], and mean what they mean there.
//!
//! ```
//! use quadrille::*;
//! # use quadrille_shaders::{Stage, compile_glsl};
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let vertex_spirv = compile_glsl("#version 460
//! #     layout(location = 0) in vec2 corner; void main() { gl_Position = vec4(corner, 0, 1); }", Stage::Vertex, "v")?;
//! # let fragment_spirv = compile_glsl("#version 460
//! #     layout(location = 0) out vec4 color; void main() { color = vec4(1, 0, 0, 1); }", Stage::Fragment, "f")?;
//!
//! let device = Device::new()?;
//! let (vertex, fragment) = (Shader::new(&vertex_spirv)?, Shader::new(&fragment_spirv)?);
//! let pipeline = GraphicsPipeline::new(&device, &vertex.main(), Some(&fragment.main()))?;
//! let corners = Buffer::with_data(&device, &[[0.0f32, -0.8], [-0.8, 0.8], [0.8, 0.8]])?;
//! let image = Image::new(&device, &ImageInfo::new_2d(vk::Format::R8G8B8A8_UNORM, 64, 64))?;
//!
//! let mut list = CommandList::new();
//! list.begin_rendering(Rendering::color(Attachment::clear(image.view(), [0.0, 0.0, 1.0, 1.0])));
//! list.set_graphics_pipeline(&pipeline);
//! list.set_state(&GraphicsState {
//!     vertex_input: VertexInput::interleaved(&[vk::Format::R32G32_SFLOAT]),
//!     ..Default::default()
//! });
//! list.set_vertex_buffer(0, corners);
//! list.draw(Draw::vertices(3));
//! list.end_rendering();
//! device.run(&list)?;
//!
//! let pixels: Vec<[u8; 4]> = image.read(&device)?;
//! assert_eq!((pixels[0], pixels[32 * 64 + 32]), ([0, 0, 255, 255], [255, 0, 0, 255]));
//! # Ok(()) }
//! ```
//!
//! The hidden modules are the compiler's inside. They are public for its tests and tools, and may change in any
//! release.

pub use ash::vk;

#[doc(hidden)]
pub mod backend;
mod device;
mod error;
#[doc(hidden)]
pub mod ir;
#[doc(hidden)]
pub mod passes;
#[doc(hidden)]
pub mod pipeline;
#[doc(hidden)]
pub mod routines;
#[doc(hidden)]
pub mod spirv;

/// Compiles and runs the README's example.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

pub use backend::Backend;
pub use device::*;
pub use error::{Error, Result};
pub use pipeline::{Dump, Invocation, Message, Observer};
pub use spirv::{Error as ShaderError, ErrorKind as ShaderErrorKind, SourceLine, Specialisation, Stage};
