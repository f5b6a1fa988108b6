//! Setup: the shape, bounds and planes of a triangle on the screen, and what points and lines share with it.

use ash::vk;

use super::project::Projected;
use crate::render::layout::{PIXEL, Primitive, Rect, SUBPIXEL_BITS, TileFormat, linear, sample_positions};
use crate::render::state::{DepthBias, Raster};

/// A corner of a shape on the screen.
#[derive(Clone, Copy, Debug)]
pub struct Corner {
    pub position: [i32; 2],
    /// The [`linear`] values there.
    pub values: [f32; 4],
}

impl Corner {
    /// `vertex`, at which the second and third source vertices have `weights`.
    #[inline(always)]
    pub fn new(vertex: Projected, weights: [f32; 2]) -> Self {
        let Projected { position, depth, inverse_w } = vertex;
        Self { position, values: [inverse_w, weights[0] * inverse_w, weights[1] * inverse_w, depth] }
    }
}

/// Which windings face the front, and which are dropped.
#[derive(Clone, Copy)]
pub struct Facing {
    front_clockwise: bool,
    cull_mode: vk::CullModeFlags,
}

impl Facing {
    pub fn new(raster: &Raster) -> Self {
        Self { front_clockwise: raster.front_clockwise, cull_mode: raster.cull_mode }
    }

    /// The primitive flag of a triangle's facing.
    #[inline(always)]
    pub fn flag(self, clockwise: bool) -> u32 {
        if clockwise == self.front_clockwise { Primitive::FRONT } else { 0 }
    }

    #[inline(always)]
    pub fn culls(self, clockwise: bool) -> bool {
        let face = if clockwise == self.front_clockwise { vk::CullModeFlags::FRONT } else { vk::CullModeFlags::BACK };
        self.cull_mode.contains(face)
    }
}

/// Turns the extent of a shape into the pixels that have a sample within it.
#[derive(Clone, Copy)]
pub struct SampleGrid {
    /// Added to the least coordinate before rounding down to pixels.
    pub low_bias: i32,
    /// Added to the greatest coordinate, which the fill rule excludes, to give the first pixel past it.
    pub high_bias: i32,
}

impl SampleGrid {
    pub fn new(samples: u32) -> Self {
        let offsets = sample_positions(samples).as_flattened().iter();
        let (first, last) = offsets.fold((PIXEL, 0), |(first, last), &offset| (offset.min(first), offset.max(last)));
        Self { low_bias: PIXEL - 1 - last, high_bias: PIXEL - 1 - first }
    }

    /// Whether pixels have one sample, at their centre.
    #[inline(always)]
    pub fn is_single(self) -> bool {
        self.low_bias == self.high_bias
    }

    /// The pixels of `scissor` that a shape with these corners may cover.
    #[inline(always)]
    pub fn bounds<const N: usize>(self, corners: [[i32; 2]; N], scissor: Rect) -> Rect {
        let mut bounds = scissor;
        for axis in 0..2 {
            let (mut low, mut high) = (i32::MAX, i32::MIN);
            for corner in corners {
                (low, high) = (low.min(corner[axis]), high.max(corner[axis]));
            }
            // Corners lie near the guard band at most, so the pixels that are not negative fit.
            bounds.min[axis] = ((low + self.low_bias) >> SUBPIXEL_BITS).max(scissor.min[axis].into()) as u16;
            bounds.max[axis] = ((high + self.high_bias) >> SUBPIXEL_BITS).min(scissor.max[axis].into()).max(0) as u16;
        }
        bounds
    }
}

/// Twice the area of a triangle; positive if it is clockwise on the screen.
#[inline(always)]
pub fn area([a, b, c]: [[i32; 2]; 3]) -> i64 {
    i64::from(b[0] - a[0]) * i64::from(c[1] - a[1]) - i64::from(b[1] - a[1]) * i64::from(c[0] - a[0])
}

impl Primitive {
    /// Sets the outline to an origin and its two neighbours, whose triangle has an `area` of that sign.
    #[inline(always)]
    pub(super) fn set_outline(&mut self, [origin, b, c]: [[i32; 2]; 3], area: i64) {
        self.origin = origin;
        self.corners = if area > 0 { [b, c] } else { [c, b] };
    }

    /// Sets the planes to those through three corners, of which the first is the origin.
    #[inline(always)]
    pub(super) fn set_planes(&mut self, [a, b, c]: &[Corner; 3], area: i64) {
        let inverse_area = 1.0 / area as f32;
        let side = |to: &Corner, axis: usize| (to.position[axis] - a.position[axis]) as f32;
        let (ab, ac) = ([side(b, 0), side(b, 1)], [side(c, 0), side(c, 1)]);
        self.base = a.values;
        for index in 0..4 {
            let (to_b, to_c) = (b.values[index] - a.values[index], c.values[index] - a.values[index]);
            self.step_x[index] = (to_b * ac[1] - to_c * ab[1]) * inverse_area;
            self.step_y[index] = (to_c * ab[0] - to_b * ac[0]) * inverse_area;
        }
    }
}

impl DepthBias {
    /// The offset for the triangle with these `corners` and `planes` (Vulkan, "Depth Bias Computation").
    pub(super) fn offset(&self, format: &TileFormat, corners: &[Corner; 3], planes: &Primitive) -> f32 {
        const EXPONENT: u32 = 0xff << 23;
        let resolvable = match format.depth_scale() {
            // One step could be lost in rounding. Two are the most that Vulkan allows.
            Some(scale) => 2.0 / (scale + 1.0),
            None => {
                let deepest = corners.iter().fold(0.0, |most, corner| corner.values[linear::DEPTH].abs().max(most));
                f32::from_bits(deepest.to_bits() & EXPONENT) * f32::EPSILON
            }
        };
        let slope = planes.step_x[linear::DEPTH].abs().max(planes.step_y[linear::DEPTH].abs()) * PIXEL as f32;
        let offset = slope * self.slope + resolvable * self.constant;
        let offset = if offset.is_finite() { offset } else { 0.0 };
        if self.clamp > 0.0 {
            offset.min(self.clamp)
        } else if self.clamp < 0.0 {
            offset.max(self.clamp)
        } else {
            offset
        }
    }
}
