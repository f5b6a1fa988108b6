//! From clip space to the screen: the viewport transform, snapping, and which vertices need the clipper.

use std::ops::{Add, Div, Mul};

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, mask32x16};

use crate::render::layout::{MAX_EXTENT, PIXEL, ROW_WORDS, Viewport, row};
use crate::render::state::DrawState;

/// The least and the greatest snapped coordinate that is rasterized without clipping. A band any wider around the
/// largest render area would take edge functions past 32 bits.
pub const GUARD_BAND: [f32; 2] = {
    let extent = (MAX_EXTENT as i32 * PIXEL) as f32;
    [-0.25 * extent, 1.25 * extent]
};

/// Depth is held within this, so that its plane stays finite.
const DEPTH_LIMIT: f32 = 1e18;

/// The snapped x of a vertex that only the clipper can handle. Its y has a bit for each plane that it is outside.
pub const UNPROJECTED: i32 = i32::MIN;

/// A power of two that holds a row, so that masking a slot stands in for a bounds check.
const CAPACITY: usize = ROW_WORDS.next_power_of_two();

/// What the vertex kernel writes for the rasterizer; see [`row`].
pub type Rows = [[f32; ROW_WORDS]; row::COUNT];

/// A piece's vertices on the screen.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Screen {
    positions: [[i32; 2]; CAPACITY],
    depths: [f32; CAPACITY],
    inverse_ws: [f32; CAPACITY],
}

// SAFETY: it is nothing but numbers.
unsafe impl bytemuck::Zeroable for Screen {}

/// One vertex on the screen.
#[derive(Clone, Copy, Debug)]
pub struct Projected {
    pub position: [i32; 2],
    pub depth: f32,
    pub inverse_w: f32,
}

/// Unsnapped x and y, depth, and 1 / w. Vectors and scalars share it so that they agree, or meshes would crack.
#[inline(always)]
fn transform<T>([x, y, z, w]: [T; 4], one: T, viewport: &Viewport) -> [T; 4]
where
    T: Copy + Mul<Output = T> + Div<Output = T> + Mul<f32, Output = T> + Add<f32, Output = T>,
{
    let Viewport { scale, offset, .. } = *viewport;
    let inverse_w = one / w;
    // Depth is divided, so that z = w lands exactly on the far plane.
    [
        x * inverse_w * scale[0] + offset[0],
        y * inverse_w * scale[1] + offset[1],
        z / w * scale[2] + offset[2],
        inverse_w,
    ]
}

impl Projected {
    /// Projects a position that has been clipped; `None` if it is at the eye or is not finite.
    pub fn new(position: [f32; 4], viewport: &Viewport) -> Option<Self> {
        let [x, y, depth, inverse_w] = transform(position, 1.0, viewport);
        let snap = |value: f32| value.clamp(GUARD_BAND[0], GUARD_BAND[1]).round_ties_even() as i32;
        (position[3] > 0.0 && x.is_finite() && y.is_finite() && !depth.is_nan()).then(|| Self {
            position: [snap(x), snap(y)],
            depth: depth.clamp(-DEPTH_LIMIT, DEPTH_LIMIT),
            inverse_w,
        })
    }
}

impl Screen {
    /// The snapped position of the vertex in `slot`.
    #[inline(always)]
    pub fn position(&self, slot: u16) -> [i32; 2] {
        self.positions[usize::from(slot) % CAPACITY]
    }

    /// The vertex in `slot`, which must not be [`UNPROJECTED`].
    #[inline(always)]
    pub fn vertex(&self, slot: u16) -> Projected {
        let index = usize::from(slot) % CAPACITY;
        Projected { position: self.positions[index], depth: self.depths[index], inverse_w: self.inverse_ws[index] }
    }

    /// Projects the first `count` vertices of `rows` through the first viewport.
    #[inline(always)]
    pub fn project<S: Simd>(&mut self, simd: S, rows: &Rows, count: usize, state: &DrawState) {
        let positions = self.positions.as_flattened_mut();
        for first in (0..count).step_by(16) {
            let lanes = first..first + 16;
            let row = |index: usize| &rows[index][lanes.clone()];
            let x = f32x16::from_slice(simd, row(row::POSITION));
            let y = f32x16::from_slice(simd, row(row::POSITION + 1));
            let z = f32x16::from_slice(simd, row(row::POSITION + 2));
            let w = f32x16::from_slice(simd, row(row::POSITION + 3));
            let zero = f32x16::splat(simd, 0.0);
            let [screen_x, screen_y, depth, inverse_w] = transform([x, y, z, w], zero + 1.0, &state.viewports[0]);

            let mut outside = Outside { planes: i32x16::splat(simd, 0), next: 1 };
            if state.raster.depth_clip {
                outside.add(z.simd_lt(if state.raster.negative_one_to_one { -w } else { zero }));
                outside.add(z.simd_gt(w));
            }
            for (start, count) in
                [(row::CLIP_DISTANCE, state.outputs.clip_distances), (row::CULL_DISTANCE, state.outputs.cull_distances)]
            {
                for distance in start..start + count {
                    outside.add(f32x16::from_slice(simd, row(distance)).simd_lt(zero));
                }
            }
            let sides = [x.simd_lt(-w), x.simd_gt(w), y.simd_lt(-w), y.simd_gt(w)];
            let mut plain = outside.planes.simd_eq(0)
                & w.simd_gt(zero)
                & depth.abs().simd_le(DEPTH_LIMIT)
                & screen_x.simd_ge(GUARD_BAND[0])
                & screen_x.simd_le(GUARD_BAND[1])
                & screen_y.simd_ge(GUARD_BAND[0])
                & screen_y.simd_le(GUARD_BAND[1]);

            if !state.fills_triangles() {
                plain &= !(sides[0] | sides[1] | sides[2] | sides[3]);
            }

            let mut snapped_x: i32x16<S> = screen_x.round_ties_even().to_int();
            let mut snapped_y: i32x16<S> = screen_y.round_ties_even().to_int();
            if plain.any_false() {
                for beyond in sides {
                    outside.add(beyond);
                }
                snapped_x = plain.select(snapped_x, i32x16::splat(simd, UNPROJECTED));
                snapped_y = plain.select(snapped_y, outside.planes);
            }
            let (low, high) = snapped_x.interleave(snapped_y);
            low.store_slice(&mut positions[2 * first..][..16]);
            high.store_slice(&mut positions[2 * first + 16..][..16]);
            depth.store_slice(&mut self.depths[lanes.clone()]);
            inverse_w.store_slice(&mut self.inverse_ws[lanes]);
        }
    }
}

/// Gathers a bit for each plane that each vertex is outside.
struct Outside<S: Simd> {
    planes: i32x16<S>,
    next: i32,
}

impl<S: Simd> Outside<S> {
    #[inline(always)]
    fn add(&mut self, beyond: mask32x16<S>) {
        self.planes = beyond.select(self.planes | self.next, self.planes);
        self.next <<= 1;
    }
}
