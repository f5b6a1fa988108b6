//! Reading descriptors: the fields of a view, of its levels and of a sampler.

use std::mem::offset_of;

use quadrille_runtime::format::Format;
use quadrille_runtime::image::{ImageDescriptor, LevelDescriptor, SamplerDescriptor, SamplerKey, Swizzle, ViewKey};

use super::FilterPaths;
use crate::ir::{F32, Place, Ptr, Space, U32};
use crate::routines::format::{Texel, missing_channel};

/// A view that is not null.
#[derive(Clone, Copy)]
pub(super) struct View<'b> {
    pub descriptor: Ptr<'b>,
    pub key: ViewKey,
    pub format: &'static Format,
    pub paths: FilterPaths,
}

/// A [`LevelDescriptor`] in each lane.
#[derive(Clone, Copy)]
pub(super) struct Level<'b> {
    pub offset: U32<'b>,
    pub row_pitch: U32<'b>,
    pub slice_pitch: U32<'b>,
    /// Width, height and slices.
    pub extent: [U32<'b>; 3],
}

impl<'b> Level<'b> {
    /// Entry `index`, which is below `MAX_LEVELS`, of the view at `descriptor`.
    pub fn load(descriptor: Ptr<'b>, index: U32<'b>) -> Self {
        let levels = descriptor.place(Space::Constant).plus(offset_of!(ImageDescriptor, levels));
        let level = levels.at(index * size_of::<LevelDescriptor>() as u32);
        let [offset, row_pitch, width, height] = level.plus(offset_of!(LevelDescriptor, offset)).load_array();
        let [slices, slice_pitch] = level.plus(offset_of!(LevelDescriptor, slices)).load_array();
        Self { offset, row_pitch, slice_pitch, extent: [width, height, slices] }
    }

    /// Whether it is known to be the view's first level, which all lanes then share.
    pub fn is_first(&self) -> bool {
        self.offset.as_constant() == Some(0)
    }

    /// The offset of a row's first texel.
    pub fn row(&self, y: U32<'b>, slice: U32<'b>) -> U32<'b> {
        self.offset + slice * self.slice_pitch + y * self.row_pitch
    }
}

impl<'b> View<'b> {
    /// The address of the first texel.
    pub fn base(self) -> Ptr<'b> {
        self.descriptor.field(offset_of!(ImageDescriptor, base))
    }

    /// The texel at `column` of the [row](Level::row) at `row`, for sampling: nothing writes it meanwhile.
    pub fn texel(self, row: U32<'b>, column: U32<'b>) -> Place<'b> {
        self.texel_from(self.base(), row + column * self.format.bytes)
    }

    /// The texel at `offset` from `base`, likewise.
    pub fn texel_from(self, base: Ptr<'b>, offset: U32<'b>) -> Place<'b> {
        base.place(Space::Constant).at(offset)
    }

    /// Starts to fetch what pixels a few rows down will read, where the pixels at hand read at `offset`. The CPU sees
    /// no pattern in such reads, and would wait for each line.
    pub fn prefetch_below(self, level: &Level<'b>, offset: U32<'b>) {
        const ROWS_AHEAD: u32 = 4;
        // Wide texels reach a new line sooner, and their filters are slow enough to hide the cost of asking.
        let quads = match self.format.bytes {
            ..=4 => 8,
            5..=8 => 2,
            _ => 1,
        };
        let below = offset.swizzle([2, 3, 2, 3]);
        let step = (below - offset) * ROWS_AHEAD;
        let second_row = match level.is_first() {
            true => (self.base() + level.row_pitch.to_u64(), offset),
            false => (self.base(), below),
        };
        for (base, offset) in [(self.base(), offset), second_row] {
            base.prefetch(offset + step, quads);
        }
    }

    /// The number of the last level.
    pub fn last_level(self) -> U32<'b> {
        if !self.key.mipmapped {
            return self.descriptor.builder().splat(0);
        }
        self.descriptor.field::<u32>(offset_of!(ImageDescriptor, level_count)) - 1
    }

    /// Level `index`, or the last if there is no such level.
    pub fn level(self, index: U32<'b>) -> Level<'b> {
        let index = index.min(self.last_level());
        let level = Level::load(self.descriptor, index);
        if index.as_constant() == Some(0) { Level { offset: index, ..level } } else { level }
    }

    /// The largest level.
    pub fn first_level(self) -> Level<'b> {
        self.level(self.descriptor.builder().splat(0))
    }

    /// Vulkan, "Component Swizzle".
    pub fn swizzle(self, texel: Texel<'b>) -> Texel<'b> {
        let b = self.descriptor.builder();
        self.key.swizzle.map(|source| match source {
            Swizzle::Zero => b.splat(0),
            Swizzle::One => b.splat(missing_channel(self.format, 3)),
            channel => texel[channel as usize],
        })
    }
}

/// A sampler.
#[derive(Clone, Copy)]
pub(super) struct Sampler<'b> {
    pub descriptor: Ptr<'b>,
    pub key: SamplerKey,
}

impl<'b> Sampler<'b> {
    /// One channel of the border colour, within the range of `format`. A normalised one has no negative zero.
    pub fn border(self, format: &Format, channel: usize) -> U32<'b> {
        let bits: U32 = self.descriptor.field(offset_of!(SamplerDescriptor, border) + channel * size_of::<u32>());
        format
            .numeric
            .normalised_range()
            .map_or(bits, |[low, high]| (bits.bitcast::<f32>().clamp(low, high) + 0.0).to_bits())
    }

    pub fn lod_bias(self) -> F32<'b> {
        self.descriptor.field(offset_of!(SamplerDescriptor, lod_bias))
    }

    pub fn min_lod(self) -> F32<'b> {
        self.descriptor.field(offset_of!(SamplerDescriptor, min_lod))
    }

    pub fn max_lod(self) -> F32<'b> {
        self.descriptor.field(offset_of!(SamplerDescriptor, max_lod))
    }

    pub fn max_anisotropy(self) -> F32<'b> {
        self.descriptor.field(offset_of!(SamplerDescriptor, max_anisotropy))
    }
}
