//! Checks a [`Rendering`] and turns it into the rasterizer's target.

use std::collections::hash_map;

use ash::vk::{self, ImageAspectFlags as Aspect, ResolveModeFlags as Mode};
use quadrille_runtime::format::Format;
use quadrille_runtime::image::{MAX_LAYERS, Surface};
use quadrille_runtime::render::{
    ATTACHMENTS, DEPTH, Entry, MAX_COLORS, MAX_EXTENT, Rect, Reduction, STENCIL, Target, TargetAttachment, TileFormat,
};
use rustc_hash::FxHashMap;

use super::{Attachment, AttachmentSlot, ClearValue, Load, Rendering};
use crate::device::ImageView;
use crate::error::{Error, Result, ensure};
use crate::pipeline::Compiler;
use crate::pipeline::graphics::{Compiled, resolve};
use crate::routines::format;

/// The kernels that average samples, by format.
#[derive(Default)]
pub struct Resolvers(FxHashMap<&'static Format, Compiled>);

impl Resolvers {
    /// The kernel for `format`, which lives as long as these do.
    pub fn get(&mut self, compiler: &Compiler, format: &'static Format) -> Result<Entry> {
        Ok(match self.0.entry(format) {
            hash_map::Entry::Occupied(known) => known.get().entry(),
            hash_map::Entry::Vacant(new) => new.insert(resolve::compile(compiler, format)?).entry(),
        })
    }
}

/// The rasterizer's index of an attachment.
pub fn index(slot: AttachmentSlot) -> Result<usize> {
    match slot {
        AttachmentSlot::Color(location) => {
            ensure!((location as usize) < MAX_COLORS, "colour attachment {location} is past the last of {MAX_COLORS}");
            Ok(location as usize)
        }
        AttachmentSlot::Depth => Ok(DEPTH),
        AttachmentSlot::Stencil => Ok(STENCIL),
    }
}

/// What the planes of an attachment hold for `value`.
pub fn clear_words(tile: &TileFormat, attachment: usize, ClearValue(value): ClearValue) -> [u32; 4] {
    match (attachment, tile.formats[attachment], tile.depth_scale()) {
        (DEPTH, _, Some(scale)) => {
            let depth = f32::from_bits(value[0]);
            [if depth > 0.0 { (depth.min(1.0) * scale).round_ties_even().to_bits() } else { 0 }, 0, 0, 0]
        }
        (STENCIL, ..) => [value[0] & u32::from(u8::MAX), 0, 0, 0],
        (..DEPTH, Some(format), _) => format::pack(format, value),
        _ => value,
    }
}

/// The target of `rendering`. `average` gives the kernel that resolves a format.
pub fn check(rendering: &Rendering, mut average: impl FnMut(&'static Format) -> Result<Entry>) -> Result<Target> {
    let colors = rendering.colors.len();
    ensure!(colors <= MAX_COLORS, "a rendering can have {MAX_COLORS} colour attachments, not {colors}");
    let layers = match rendering.view_mask {
        0 => rendering.layers.max(1),
        mask => u32::BITS - mask.leading_zeros(),
    };
    ensure!(layers <= MAX_LAYERS, "a rendering can have {MAX_LAYERS} layers, not {layers}");

    let given = |index: usize| match index {
        DEPTH => rendering.depth.as_ref(),
        STENCIL => rendering.stencil.as_ref(),
        _ => rendering.colors.get(index)?.as_ref(),
    };
    let mut attachments = [None; ATTACHMENTS];
    for (index, slot) in attachments.iter_mut().enumerate() {
        *slot = given(index).map(|given| attachment(given, index, &mut average)).transpose()?;
    }
    let samples = attachments.iter().flatten().next().map_or(1, |first| first.surface.samples);
    let format = TileFormat { formats: attachments.map(|each| Some(each?.surface.format)), samples };

    let mut extent = None;
    for (index, attachment) in attachments.iter_mut().enumerate() {
        let (Some(attachment), Some(given)) = (attachment, given(index)) else { continue };
        let own = attachment.surface.samples;
        ensure!(own == samples, "{} has {own} samples, but another attachment has {samples}", name(index));
        if let Load::Clear(value) = given.load {
            attachment.clear = Some(clear_words(&format, index, value));
        }
        for [width, height, own] in [Some(attachment.surface), attachment.resolve.map(|(to, _)| to)]
            .map(|s| s.map(|s| s.extent))
            .into_iter()
            .flatten()
        {
            ensure!(own >= layers, "{} has {own} layers, but the rendering needs {layers}", name(index));
            extent = Some(extent.map_or([width, height], |[x, y]: [u32; 2]| [x.min(width), y.min(height)]));
        }
    }
    Ok(Target { format, attachments, area: area(rendering.area, extent)?, layers, view_mask: rendering.view_mask })
}

/// The render area, given the extent that every attachment has.
fn area(wanted: Option<vk::Rect2D>, extent: Option<[u32; 2]>) -> Result<Rect> {
    ensure!(wanted.is_some() || extent.is_some(), "a rendering without attachments needs an area");
    let [width, height] = extent.unwrap_or([MAX_EXTENT; 2]);
    let Some(wanted @ vk::Rect2D { offset, extent }) = wanted else {
        return Ok(Rect::new([0, 0], [width.into(), height.into()]));
    };
    let fits = |start: i32, size: u32, limit: u32| start >= 0 && i64::from(start) + i64::from(size) <= limit.into();
    ensure!(
        fits(offset.x, extent.width, width) && fits(offset.y, extent.height, height),
        "the render area, {}x{} at ({}, {}), is not within {width}x{height}",
        extent.width,
        extent.height,
        offset.x,
        offset.y
    );
    Ok(wanted.into())
}

fn name(index: usize) -> String {
    match index {
        DEPTH => "the depth attachment".into(),
        STENCIL => "the stencil attachment".into(),
        _ => format!("colour attachment {index}"),
    }
}

fn surface(view: &ImageView, index: usize) -> Result<Surface> {
    let (aspect, feature) = match index {
        DEPTH => (Aspect::DEPTH, vk::FormatFeatureFlags2::DEPTH_STENCIL_ATTACHMENT),
        STENCIL => (Aspect::STENCIL, vk::FormatFeatureFlags2::DEPTH_STENCIL_ATTACHMENT),
        _ => (Aspect::COLOR, vk::FormatFeatureFlags2::COLOR_ATTACHMENT),
    };
    let format = view.info().format;
    let is_renderable = |format: &Format| format.image_features(vk::ImageTiling::OPTIMAL).contains(feature);
    let surface = view
        .surface(aspect)
        .filter(|surface| Format::get(format).is_some_and(is_renderable) && surface.format.bytes.is_power_of_two());
    surface.ok_or_else(|| Error::Invalid(format!("a view of {format:?} cannot be {}", name(index))))
}

fn attachment(
    given: &Attachment,
    index: usize,
    average: &mut impl FnMut(&'static Format) -> Result<Entry>,
) -> Result<TargetAttachment> {
    let source = surface(&given.view, index)?;
    let mut attachment = TargetAttachment { surface: source, clear: None, store: given.store, resolve: None };
    if let Some(resolve) = &given.resolve {
        let (target, format) = (surface(&resolve.view, index)?, source.format);
        ensure!(source.samples > 1 && target.samples == 1, "{} can resolve only several samples into one", name(index));
        ensure!(target.format == format, "{} is {format:?} and cannot resolve into {:?}", name(index), target.format);
        let reduction = match resolve.mode {
            Mode::SAMPLE_ZERO => Reduction::First,
            Mode::AVERAGE if index < DEPTH && !format.numeric.is_integer() => Reduction::Kernel(average(format)?),
            Mode::MIN if index >= DEPTH => Reduction::Least,
            Mode::MAX if index >= DEPTH => Reduction::Greatest,
            mode => return Err(Error::Unsupported(format!("{format:?} cannot be resolved with {mode:?}"))),
        };
        attachment.resolve = Some((target, reduction));
    }
    Ok(attachment)
}
