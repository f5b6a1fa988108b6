//! The level of detail (Vulkan, "Scale Factor Operation, LOD Operation and Image Level(s) Selection").

use quadrille_runtime::image::{MAX_ANISOTROPY, MAX_LEVELS, MAX_LOD_BIAS, SUBTEXEL_BITS};

use super::axis::{ONE, float};
use super::view::{Sampler, View};
use super::{Request, Vector};
use crate::ir::{Bool, F32, U32};

/// The derivatives of each normalised coordinate along the screen's x, and along its y.
pub(super) type Gradients<'b> = [Vector<F32<'b>>; 2];

/// A footprint this close to round takes one sample, so that rounding does not double the cost of a facing surface.
const ANISOTROPY_SLACK: f32 = 1.0 / 64.0;

/// The differences of `coordinates` across each quad. All its lanes get the same, so they share their levels.
pub(super) fn implicit_gradients<'b>(coordinates: &[F32<'b>]) -> Gradients<'b> {
    [1, 2].map(|lane| coordinates.iter().map(|value| value.swizzle([lane; 4]) - value.swizzle([0; 4])).collect())
}

/// The samples of an anisotropic filter, which are spread along the longer side of the pixel's footprint.
pub(super) struct Line<'b> {
    /// How many samples there are: a whole number, at least one.
    pub count: F32<'b>,
    /// The longer side.
    pub length: Vector<F32<'b>>,
}

/// The level of detail, with its biases and before its bounds.
pub(super) struct Lod<'b> {
    pub value: F32<'b>,
    pub line: Option<Line<'b>>,
}

impl<'b> Lod<'b> {
    /// The level that the instruction names, or else the one that suits `gradients`.
    pub fn new(request: &Request<'b, '_>, view: View<'b>, sampler: Sampler<'b>, gradients: &Gradients<'b>) -> Self {
        let bias = match request.get::<f32>(request.operands.bias, 0) {
            Some(bias) => (bias + sampler.lod_bias()).clamp(-MAX_LOD_BIAS, MAX_LOD_BIAS),
            None => sampler.lod_bias(),
        };
        if let Some(explicit) = request.get::<f32>(request.operands.lod, 0) {
            return Self { value: explicit + bias, line: None };
        }
        let extent = view.first_level().extent;
        let [across, down] = gradients.each_ref().map(|gradient| {
            let texels = gradient.iter().zip(extent).map(|(&derivative, size)| derivative * float(size));
            let mut texels = texels.collect::<Vector<_>>().into_iter();
            let first = texels.next().expect("an image has an axis");
            texels.fold(first * first, |sum, length| length.mul_add(length, sum))
        });
        let mut squared = across.max(down);
        let line = sampler.key.anisotropic.then(|| {
            // A side shorter than a texel is no reason for more samples.
            let most = sampler.max_anisotropy().min(MAX_ANISOTROPY);
            let ratio = (squared / across.min(down).max(1.0)).sqrt().clamp(1.0, most);
            squared /= ratio * ratio;
            let length = gradients[0].iter().zip(&gradients[1]).map(|(&x, &y)| across.gt(down).select(x, y)).collect();
            Line { count: (ratio - ANISOTROPY_SLACK).ceil(), length }
        });
        Self { value: log2(squared).mul_add(0.5, bias), line }
    }

    /// Applies the bounds, and rounds to fixed point.
    pub fn bounded(&self, request: &Request<'b, '_>, view: View<'b>, sampler: Sampler<'b>) -> Depth<'b> {
        let least = request.get::<f32>(request.operands.min_lod, 0);
        let least = least.map_or(sampler.min_lod(), |least| least.max(sampler.min_lod()));
        let [least, most] = [least, sampler.max_lod()].map(|bound| bound.clamp(0.0, MAX_LEVELS as f32));
        let fixed = (self.value.clamp(least, most) * ONE as f32).to_nearest_i32().unsigned();
        // Saying that a quad's lanes agree lets each quad load its level's descriptor once.
        let operands = &request.operands;
        let mut inputs = [operands.bias, operands.min_lod].into_iter().flatten();
        let is_implicit = operands.lod.is_empty() && operands.gradients.is_empty();
        let quads_agree =
            is_implicit && !request.is_cube() && inputs.all(|&input| request.b.as_constant(input).is_some());
        let fixed = if quads_agree { fixed.swizzle([0; 4]) } else { fixed };
        Depth { minified: fixed.ne(0), fixed: fixed.min(view.last_level() * ONE) }
    }
}

/// A place in the mip chain.
#[derive(Clone, Copy)]
pub(super) struct Depth<'b> {
    /// Whether the minification filter applies.
    pub minified: Bool<'b>,
    /// In units of which a level has [`ONE`].
    pub fixed: U32<'b>,
}

impl<'b> Depth<'b> {
    /// The nearest level; a tie goes to the larger image.
    pub fn nearest(self) -> U32<'b> {
        (self.fixed + (ONE / 2 - 1)) >> SUBTEXEL_BITS
    }

    /// The larger of the two levels to blend, and the weight of the other.
    pub fn linear(self) -> (U32<'b>, U32<'b>) {
        (self.fixed >> SUBTEXEL_BITS, self.fixed & (ONE - 1))
    }
}

/// The binary logarithm to within 0.002, and exact at powers of two: the float's bits as a fixed-point number, and a
/// cubic for how the curve bulges between whole numbers.
fn log2(value: F32<'_>) -> F32<'_> {
    const MANTISSA_UNIT: f32 = 1.0 / (1 << (f32::MANTISSA_DIGITS - 1)) as f32;
    const EXPONENT_BIAS: f32 = (f32::MAX_EXP - 1) as f32;
    const BULGE: [f32; 2] = [0.422_86, -0.159_22];
    // The minimum gives every NaN the same level.
    let rough = float(value.min(f32::MAX).to_bits()).mul_add(MANTISSA_UNIT, -EXPONENT_BIAS);
    let fraction = rough - rough.floor();
    (fraction * (1.0 - fraction)).mul_add(fraction.mul_add(BULGE[1], BULGE[0]), rough)
}
