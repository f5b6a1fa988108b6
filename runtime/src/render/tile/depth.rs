//! The depth test before shading, for draws that need no other test.
//!
//! Fragment kernels hold the general tests. This one computes depth by the same steps, so the two agree bit for bit.

use ash::vk::CompareOp;
use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f32x16, i32x16, mask32x16, u32x16};

use super::place::{COLUMNS, Placed, ROWS};
use super::plane::Plane;
use crate::render::layout::sample_positions;
use crate::render::state::DepthTest;

/// The least number above 0.
const TINY: f32 = f32::from_bits(1);
const SIGN: u32 = 1 << (u32::BITS - 1);

impl DepthTest {
    /// The rasterizer's form of a depth test, if it has one.
    pub fn new(compare: CompareOp, write: bool) -> Option<Self> {
        // Two finite floats differ by 0 only if they are equal, so a bound on their difference stands for each operation.
        let (keep, flip, limit) = match compare {
            CompareOp::LESS => (!0, 0, 0.0),
            CompareOp::LESS_OR_EQUAL => (!0, 0, TINY),
            CompareOp::EQUAL => (!SIGN, 0, TINY),
            CompareOp::GREATER_OR_EQUAL => (!0, SIGN, TINY),
            CompareOp::GREATER => (!0, SIGN, 0.0),
            CompareOp::NEVER => (0, 0, 0.0),
            CompareOp::ALWAYS => (0, 0, TINY),
            _ => return None,
        };
        Some(Self { keep, flip, limit, write })
    }

    /// Whether greater depths pass, rather than lesser ones; `None` if neither do.
    pub(super) fn prefers_greater(self) -> Option<bool> {
        (self.keep == !0).then_some(self.flip != 0)
    }
}

/// The test of one draw.
#[derive(Clone, Copy, Default)]
pub struct EarlyDepth {
    pub test: DepthTest,
    /// What depth 1 is stored as if the attachment is normalised, and otherwise 0. The multiplication may be hoisted
    /// out of its branch, where the payload of a `None` could be a denormal and cost hundreds of cycles.
    pub scale: f32,
}

impl EarlyDepth {
    /// A primitive's depth, as a plane holds it, at each sample of a block.
    #[inline(always)]
    pub fn at<S: Simd, const SAMPLES: usize>(
        &self,
        simd: S,
        primitive: &Placed,
        [column, row]: [usize; 2],
    ) -> [f32x16<S>; SAMPLES] {
        let x = f32x16::load_array_ref(simd, &COLUMNS[column].snapped);
        let y = f32x16::block_splat(f32x4::load_array_ref(simd, &ROWS[row].snapped));
        self.beside(primitive, [x, y], sample_positions(SAMPLES as u32))
    }

    /// The same at each of `positions` from some points of the tile, all in snapped coordinates.
    #[inline(always)]
    pub fn beside<S: Simd, const SAMPLES: usize>(
        &self,
        primitive: &Placed,
        [x, y]: [f32x16<S>; 2],
        positions: &[[i32; 2]],
    ) -> [f32x16<S>; SAMPLES] {
        let Placed { depth: [base, step_x, step_y], depth_range: [least, greatest], distance, .. } = *primitive;
        // Such numbers add exactly.
        let (x, y) = (x + distance[0], y + distance[1]);
        let mut depths = [x; SAMPLES];
        for (depth, position) in depths.iter_mut().zip(positions) {
            *depth = (y + position[1] as f32) * step_y + base + (x + position[0] as f32) * step_x;
            *depth = depth.max(least).min(greatest);
        }
        if self.scale != 0.0 {
            for depth in &mut depths {
                *depth = (*depth * self.scale).round_ties_even();
            }
        }
        depths
    }

    /// Sets the `signs` of the samples of a block whose `depths` fail. If the test writes, the depths of the samples
    /// whose signs stay clear are stored.
    #[inline(always)]
    pub fn apply<S: Simd, const SAMPLES: usize>(
        &self,
        depths: [f32x16<S>; SAMPLES],
        signs: &mut [i32x16<S>; SAMPLES],
        (planes, block): (&mut [Plane], usize),
    ) {
        let (simd, mut stored) = (depths[0].simd, depths);
        for sample in 0..SAMPLES {
            stored[sample] = u32x16::load_array_ref(simd, &planes[sample].0[block]).bitcast();
            let measure = self.measure(depths[sample], stored[sample]);
            signs[sample] = measure.simd_lt(self.test.limit).select(signs[sample], i32x16::splat(simd, -1));
        }
        // The branch also keeps the compiler from making masked stores, which are slow on AMD's CPUs before AVX-512.
        if self.test.write {
            for sample in 0..SAMPLES {
                let depth = signs[sample].simd_lt(0).select(stored[sample], depths[sample]);
                planes[sample].0[block] = depth.bitcast::<u32x16<S>>().to_array();
            }
        }
    }

    /// Whether all the `depths` of a block pass. If so, and if the test writes, they are stored.
    #[inline(always)]
    pub fn admit<S: Simd, const SAMPLES: usize>(
        &self,
        depths: [f32x16<S>; SAMPLES],
        (planes, block): (&mut [Plane], usize),
    ) -> bool {
        let simd = depths[0].simd;
        let mut pass = mask32x16::splat(simd, true);
        for sample in 0..SAMPLES {
            let stored = u32x16::load_array_ref(simd, &planes[sample].0[block]).bitcast();
            pass &= self.measure(depths[sample], stored).simd_lt(self.test.limit);
        }
        let all_pass = pass.all_true();
        if all_pass && self.test.write {
            for sample in 0..SAMPLES {
                planes[sample].0[block] = depths[sample].bitcast::<u32x16<S>>().to_array();
            }
        }
        all_pass
    }

    /// What is below the test's limit where `depth` passes.
    #[inline(always)]
    fn measure<S: Simd>(&self, depth: f32x16<S>, stored: f32x16<S>) -> f32x16<S> {
        (((depth - stored).bitcast::<u32x16<S>>() & self.test.keep) ^ self.test.flip).bitcast()
    }
}
