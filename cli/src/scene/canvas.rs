//! The images that a scene is drawn into.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use glam::{UVec2, Vec2};
use image::{RgbaImage, imageops};
use quadrille::{Attachment, CommandList, Device, Image, ImageInfo, Rendering, Resolve, vk};

use super::{Moment, Scene};

const BACKGROUND: [f32; 4] = [0.0, 0.0, 0.0, 1.0];

/// What a scene needs of its canvas.
#[derive(Clone, Copy)]
pub struct Look {
    /// Four channels of eight bits.
    pub format: vk::Format,
    pub samples: u32,
    pub has_depth: bool,
    /// Whether the first row drawn is the picture's last.
    pub bottom_up: bool,
}

/// One frame to record.
pub struct Frame {
    pub moment: Moment,
    pub size: Vec2,
    /// Clears the canvas, and leaves the result in it.
    pub rendering: Rendering,
    /// Whether only the compiler should have work, so that each draw is cut to one vertex.
    pub is_rehearsal: bool,
}

impl Frame {
    /// `rendering`, cut to one pixel in a rehearsal.
    pub fn limit(&self, rendering: Rendering) -> Rendering {
        Rendering { area: self.is_rehearsal.then(|| vk::Extent2D { width: 1, height: 1 }.into()), ..rendering }
    }
}

/// A colour image, with the depth and multisampled images that a scene needs beside it.
pub struct Canvas {
    device: Device,
    size: [u32; 2],
    bottom_up: bool,
    result: Image,
    rendering: Rendering,
}

impl Canvas {
    pub fn new(device: &Device, size: [u32; 2], look: Look) -> Result<Self> {
        let [width, height] = size;
        let image = |format, samples| {
            Image::new(device, &ImageInfo::new_2d(format, width, height).with_samples(samples))
                .with_context(|| format!("cannot render {width}x{height} pixels"))
        };
        let result = image(look.format, 1)?;
        let mut rendering = Rendering::color(if look.samples == 1 {
            Attachment::clear(result.view(), BACKGROUND)
        } else {
            let resolve = Some(Resolve { view: result.view(), mode: vk::ResolveModeFlags::AVERAGE });
            let samples = image(look.format, look.samples)?;
            Attachment { resolve, store: false, ..Attachment::clear(samples.view(), BACKGROUND) }
        });
        if look.has_depth {
            let depth = image(vk::Format::D32_SFLOAT, look.samples)?;
            rendering = rendering.with_depth(Attachment { store: false, ..Attachment::clear(depth.view(), 1.0) });
        }
        Ok(Self { device: device.clone(), size, bottom_up: look.bottom_up, result, rendering })
    }

    /// Has the scene's kernels compiled, which takes a draw with each. Gives the whole time from SPIR-V to code.
    pub fn compile(&self, scene: &dyn Scene) -> Result<Duration> {
        let start = Instant::now();
        self.run(scene, Moment::default(), true)?;
        Ok(scene.compile_time() + start.elapsed())
    }

    /// Draws one frame.
    pub fn draw(&self, scene: &dyn Scene, moment: Moment) -> Result<()> {
        self.run(scene, moment, false)
    }

    /// The last frame.
    pub fn picture(&self) -> Result<RgbaImage> {
        let [width, height] = self.size;
        let texels = self.result.read(&self.device)?;
        let mut picture = RgbaImage::from_raw(width, height, texels).context("the canvas is not RGBA")?;
        if self.bottom_up {
            imageops::flip_vertical_in_place(&mut picture);
        }
        Ok(picture)
    }

    fn run(&self, scene: &dyn Scene, moment: Moment, is_rehearsal: bool) -> Result<()> {
        let size = UVec2::from(self.size).as_vec2();
        let mut list = CommandList::new();
        scene.record(&mut list, &Frame { moment, size, rendering: self.rendering.clone(), is_rehearsal })?;
        self.device.run(&list).with_context(|| scene.files())
    }
}
