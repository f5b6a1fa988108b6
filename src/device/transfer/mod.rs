//! Copies, blits, resolves and clears of images.
//!
//! A [`Transfer`] is checked when it is made, and reduced to [steps](step) on raw surfaces. It keeps their memory
//! alive, so running it needs no further checks. Whatever writes compressed blocks ends by decoding them, if their
//! image is [in use](Decoded).

mod blit;
mod host;
mod step;

use std::sync::Arc;

use ash::vk;
use quadrille_runtime::format::Format;
use quadrille_runtime::image::{Decoded, Surface};
use smallvec::{SmallVec, smallvec};

use self::step::{Action, Step};
use super::{Buffer, Device, Memory, Region};
use crate::error::{Error, Result, ensure};
use crate::routines::format::pack;

/// How the texels of a region lie in a buffer. The default is tightly packed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BufferLayout {
    /// Texels from the start of one row to the next; 0 for the region's width.
    pub row_length: u32,
    /// Rows of texels from the start of one slice to the next; 0 for the region's height.
    pub image_height: u32,
}

impl BufferLayout {
    /// Lays texels like those of `image` out in the `size` bytes at `base`.
    fn surface(self, image: &Surface, base: *mut u8, size: u64) -> Result<Surface> {
        ensure!(image.samples == 1, "a multisampled image cannot be copied to or from a buffer");
        let [width, height, slices] = image.extent.map(u128::from);
        let [row_length, image_height, _] =
            image.format.blocks([self.row_length, self.image_height, 1]).map(u128::from);
        let row_pitch = row_length.max(width) * u128::from(image.format.bytes);
        let slice_pitch = image_height.max(height) * row_pitch;
        let needed = match width * height * slices {
            0 => 0,
            _ => (slices - 1) * slice_pitch + (height - 1) * row_pitch + image.row_bytes() as u128,
        };
        ensure!(needed <= size.into(), "the region takes {needed} bytes, and there are {size}");
        Ok(Surface {
            base,
            row_pitch: row_pitch as usize,
            sample_pitch: 0,
            slice_pitch: slice_pitch as usize,
            ..*image
        })
    }
}

/// One checked operation on images, to be recorded in a command list any number of times.
#[derive(Clone, Debug)]
pub struct Transfer {
    steps: SmallVec<[Step; 1]>,
    /// Holds all that the steps point into.
    _memory: SmallVec<[Memory; 2]>,
    /// The decoded copy that the steps sample, and the one that they keep up to date.
    sampled: Option<Arc<Decoded>>,
    updated: Option<Arc<Decoded>>,
}

impl Transfer {
    /// Copies from a buffer to one aspect of an image.
    pub fn upload(source: &Buffer, layout: BufferLayout, target: &Region) -> Result<Self> {
        let mut transfer = Self::upload_raw(source.as_ptr(), source.size(), layout, target)?;
        transfer._memory.push(source.memory().clone());
        Ok(transfer)
    }

    /// Copies from one aspect of an image to a buffer.
    pub fn download(source: &Region, target: &Buffer, layout: BufferLayout) -> Result<Self> {
        let mut transfer = Self::download_raw(source, target.as_ptr(), target.size(), layout)?;
        transfer._memory.push(target.memory().clone());
        Ok(transfer)
    }

    /// Copies texels, or compressed blocks, between formats of one size. The source's extent and number of slices
    /// count, and the target's do not.
    pub fn copy(source: &Region, target: &Region) -> Result<Self> {
        let mut transfer = Self::between(source, target);
        for (from, to) in aspect_pairs(source, target)? {
            let from = source.surface(source.image.plane(from)?)?;
            let to = target.surface_of_blocks(target.image.plane(to)?, from.extent)?;
            ensure!(from.format.bytes == to.format.bytes, "{:?} and {:?} differ in size", from.format, to.format);
            ensure!(from.samples == to.samples, "{} samples cannot be copied to {}", from.samples, to.samples);
            transfer.write(target, to, Action::Copy(from))?;
        }
        Ok(transfer)
    }

    /// Reduces each texel of a multisampled image to one: the average of float colours, and otherwise the first sample.
    pub fn resolve(source: &Region, target: &Region) -> Result<Self> {
        let mut transfer = Self::between(source, target);
        for (from, to) in aspect_pairs(source, target)? {
            let from = source.surface(source.image.plane(from)?)?;
            let to = target.surface_of_blocks(target.image.plane(to)?, from.extent)?;
            ensure!(from.format == to.format, "{:?} cannot be resolved to {:?}", from.format, to.format);
            ensure!(from.samples > 1 && to.samples == 1, "a resolve goes from several samples to one");
            let averages = from.format.aspects() == vk::ImageAspectFlags::COLOR && !from.format.numeric.is_integer();
            transfer.write(target, to, if averages { Action::Average(from) } else { Action::Copy(from) })?;
        }
        Ok(transfer)
    }

    /// Sets a region to one colour: four integers for an integer format, and otherwise the bits of four floats.
    pub fn clear_color(target: &Region, color: [u32; 4]) -> Result<Self> {
        ensure!(target.aspects == vk::ImageAspectFlags::COLOR, "only the colour aspect can be cleared to a colour");
        Self::clear(target, |_| color)
    }

    /// Sets the region's aspects to one depth and one stencil value.
    pub fn clear_depth_stencil(target: &Region, depth: f32, stencil: u32) -> Result<Self> {
        ensure!(!target.aspects.contains(vk::ImageAspectFlags::COLOR), "the colour aspect has no depth or stencil");
        let value = |format: &Format| if format.numeric.is_integer() { stencil & 0xff } else { depth.to_bits() };
        Self::clear(target, |format| [value(format); 4])
    }

    /// Decodes a region of a compressed image again, after its blocks were written through an uncompressed view.
    pub fn decode(region: &Region) -> Result<Self> {
        let mut transfer = Self::on(region);
        transfer.decode_blocks(region, region.surface(region.image.plane(region.aspects)?)?)?;
        Ok(transfer)
    }

    /// The number of bytes that it writes.
    pub fn bytes(&self) -> u64 {
        self.steps.iter().map(|step| step.target.size() as u64).sum()
    }

    /// Does the work. The caller has the device's turn.
    pub(crate) fn run(&self, device: &Device) -> Result<()> {
        if let Some(sampled) = &self.sampled {
            // SAFETY: `self` holds the source's memory.
            unsafe { sampled.start_use_on(&device.0.scheduler) };
        }
        let decodes = self.updated.as_ref().is_some_and(|decoded| decoded.is_in_use());
        let mut steps = self.steps.iter().filter(|step| decodes || !matches!(step.action, Action::Decode(_)));
        // SAFETY: the steps lie in the memory that `self` holds, and the turn keeps references out of it.
        steps.try_for_each(|step| unsafe { step.run(device) })
    }

    fn on(region: &Region) -> Self {
        let (memory, updated) = (region.image.bytes().memory().clone(), region.image.decoded().cloned());
        Self { steps: SmallVec::new(), _memory: smallvec![memory], sampled: None, updated }
    }

    fn between(source: &Region, target: &Region) -> Self {
        let mut transfer = Self::on(target);
        transfer._memory.push(source.image.bytes().memory().clone());
        transfer
    }

    /// An upload from bytes that the caller keeps alive.
    fn upload_raw(base: *mut u8, size: u64, layout: BufferLayout, target: &Region) -> Result<Self> {
        let texels = target.surface(target.image.plane(target.aspects)?)?;
        let mut transfer = Self::on(target);
        transfer.write(target, texels, Action::Copy(layout.surface(&texels, base, size)?))?;
        Ok(transfer)
    }

    /// A download to bytes that the caller keeps alive.
    fn download_raw(source: &Region, base: *mut u8, size: u64, layout: BufferLayout) -> Result<Self> {
        let texels = source.surface(source.image.plane(source.aspects)?)?;
        let step = Step { target: layout.surface(&texels, base, size)?, action: Action::Copy(texels) };
        Ok(Self { steps: smallvec![step], ..Self::on(source) })
    }

    fn clear(target: &Region, value: impl Fn(&Format) -> [u32; 4]) -> Result<Self> {
        let mut transfer = Self::on(target);
        for aspect in target.image.each_aspect(target.aspects)? {
            let texels = target.surface(target.image.plane(aspect)?)?;
            ensure!(texels.format.codec().is_none(), "a compressed image cannot be cleared");
            transfer.write(target, texels, Action::Fill(pack(texels.format, value(texels.format))))?;
        }
        Ok(transfer)
    }

    /// Adds a step that writes `target`, which starts where `region` does.
    fn write(&mut self, region: &Region, target: Surface, action: Action) -> Result<()> {
        self.steps.push(Step { target, action });
        self.decode_blocks(region, target)
    }

    /// Adds the steps that bring decoded planes up to date with `blocks`, which starts where `region` does.
    fn decode_blocks(&mut self, region: &Region, blocks: Surface) -> Result<()> {
        let level = region.image.info().level_extent(region.level);
        for plane in region.image.layout().decoded_planes() {
            let format = plane.decoded_from.unwrap_or(blocks.format);
            // The last blocks may hang over the level's edges.
            let size = |axis: usize| {
                (blocks.extent[axis] * format.block[axis]).min(level[axis].saturating_sub(region.origin[axis]))
            };
            let target = region.surface_of_blocks(plane, [size(0), size(1), blocks.extent[2]])?;
            self.steps.push(Step { target, action: Action::Decode(Surface { format, ..blocks }) });
        }
        Ok(())
    }
}

/// Each aspect of `source`, with the aspect of `target` that it goes to.
fn aspect_pairs(
    source: &Region,
    target: &Region,
) -> Result<impl Iterator<Item = (vk::ImageAspectFlags, vk::ImageAspectFlags)> + use<>> {
    if source.aspects.as_raw().count_ones() != target.aspects.as_raw().count_ones() {
        let (from, to) = (source.aspects, target.aspects);
        return Err(Error::Invalid(format!("the aspects [{from:?}] do not match [{to:?}]")));
    }
    Ok(source.image.each_aspect(source.aspects)?.zip(target.image.each_aspect(target.aspects)?))
}
