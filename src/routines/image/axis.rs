//! From one coordinate to the texels on either side of it (Vulkan, "(u,v,w,a) to (i,j,k,l,n) Transformation and Array
//! Layer Selection" and "Wrapping Operation").

use quadrille_runtime::image::{SUBTEXEL_BITS, Wrap};

use crate::ir::{Bool, F32, I32, U32};

/// The weight of a whole texel.
pub(super) const ONE: u32 = 1 << SUBTEXEL_BITS;

/// Coordinates beyond this many texels act as this: far outside any image, yet exact in fixed point.
const FAR: f32 = (1 << 20) as f32;

/// One coordinate, and all that decides which texels it names.
#[derive(Clone, Copy)]
pub(super) struct Axis<'b> {
    pub coordinate: F32<'b>,
    /// Whether the coordinate runs from 0 to 1, rather than counts texels.
    pub normalised: bool,
    /// The number of texels, at least one.
    pub size: U32<'b>,
    /// Whole texels to add before wrapping.
    pub offset: Option<I32<'b>>,
    pub wrap: Wrap,
}

/// A wrapped index.
#[derive(Clone, Copy)]
pub(super) struct Tap<'b> {
    /// Always below the size.
    pub index: U32<'b>,
    /// Whether the border colour takes the texel's place.
    pub border: Bool<'b>,
}

/// Where the second tap of a [`Span`] lies in relation to the first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Adjacency {
    /// It follows the first, or else has no weight, and whatever bits follow the first may stand for it.
    NextOrIdle,
    /// It follows the first, or is the same texel.
    NextOrSame,
    /// It follows the first, except at the seam of a repeating image.
    MostlyNext,
    /// Anywhere.
    Unknown,
}

/// The two texels that a linear filter blends.
#[derive(Clone, Copy)]
pub(super) struct Span<'b> {
    pub taps: [Tap<'b>; 2],
    /// Holds [`Span::fraction`] in its low bits.
    pub position: U32<'b>,
    pub adjacency: Adjacency,
}

impl<'b> Span<'b> {
    /// The weight of the second texel, below [`ONE`].
    pub fn fraction(&self) -> U32<'b> {
        self.position & (ONE - 1)
    }

    /// The span, where its fraction is known to be zero.
    pub fn whole(self) -> Self {
        Self { position: self.position.builder().splat(0), ..self }
    }

    /// Whether the second texel is known to have no weight.
    pub fn is_whole(&self) -> bool {
        self.position.as_constant() == Some(0)
    }

    pub fn indices(&self) -> [U32<'b>; 2] {
        self.taps.map(|tap| tap.index)
    }
}

impl<'b> Axis<'b> {
    /// The texel that holds the coordinate.
    pub fn nearest(self) -> Tap<'b> {
        let position = self.reduced() * self.scale();
        match (self.wrap, self.offset) {
            (Wrap::Repeat, None) => self.inside(position.to_i32().unsigned().min(self.last())),
            (Wrap::ClampToEdge, None) => self.inside(position.clamp(0.0, self.edge()).to_i32().unsigned()),
            _ => self.wrapped(self.nearest_unwrapped()),
        }
    }

    /// The index of that texel, before wrapping.
    pub fn nearest_unwrapped(self) -> I32<'b> {
        self.with_offset((self.reduced() * self.scale()).clamp(-FAR, FAR).floor().to_i32())
    }

    /// The texels to blend, where one without weight may be any bits.
    pub fn linear(self) -> Span<'b> {
        if self.wrap != Wrap::ClampToEdge {
            return self.exact();
        }
        // Clamping the position serves for both taps. Rounding it first makes the weights the same at every offset.
        let shift = self.offset.map(|offset| offset.to_f32() * ONE as f32);
        let position = shift.map_or(self.fixed_position(), |shift| self.fixed_position().round_even() + shift);
        let position = position.clamp(0.0, self.edge() * ONE as f32).to_nearest_i32().unsigned();
        let first = position >> SUBTEXEL_BITS;
        let taps = [first, (first + 1).min(self.last())].map(|index| self.inside(index));
        Span { taps, position, adjacency: Adjacency::NextOrIdle }
    }

    /// The very texels that Vulkan names, whatever their weights.
    pub fn exact(self) -> Span<'b> {
        if let (Wrap::Repeat, None) = (self.wrap, self.offset) {
            let position = self.fixed_position().to_nearest_i32().unsigned();
            // The only index out of range is -1, which the unsigned minimum wraps.
            let first = (position >> SUBTEXEL_BITS).min(self.last());
            let taps = [first, first.eq(self.last()).select(0, first + 1)].map(|index| self.inside(index));
            return Span { taps, position, adjacency: Adjacency::MostlyNext };
        }
        let (first, position) = self.unwrapped();
        let adjacency = match self.wrap {
            Wrap::Repeat => Adjacency::MostlyNext,
            Wrap::ClampToEdge | Wrap::ClampToBorder => Adjacency::NextOrSame,
            Wrap::MirroredRepeat | Wrap::MirrorClampToEdge => Adjacency::Unknown,
        };
        Span { taps: [first, first + 1].map(|index| self.wrapped(index)), position, adjacency }
    }

    /// The texels to blend, for a caller that knows them to be within the image.
    pub fn inner(self) -> Span<'b> {
        let (first, position) = self.unwrapped();
        Span {
            taps: [first, first + 1].map(|index| self.inside(index.unsigned())),
            position,
            adjacency: Adjacency::NextOrSame,
        }
    }

    /// The index of the first texel to blend, before wrapping, and the [position](Span::position).
    pub fn unwrapped(self) -> (I32<'b>, U32<'b>) {
        let far = FAR * ONE as f32;
        let position = self.fixed_position().clamp(-far, far).to_nearest_i32();
        (self.with_offset(position >> SUBTEXEL_BITS), position.unsigned())
    }

    /// The coordinate without its whole periods, which would cost it precision.
    fn reduced(self) -> F32<'b> {
        let coordinate = self.coordinate;
        match self.wrap {
            Wrap::Repeat => coordinate - coordinate.floor(),
            Wrap::MirroredRepeat => (coordinate * 0.5).floor().mul_add(-2.0, coordinate),
            _ => coordinate,
        }
    }

    fn scale(self) -> F32<'b> {
        if self.normalised { float(self.size) } else { self.size.builder().splat(1.0) }
    }

    /// The distance from the first texel's centre, in units of which a texel has [`ONE`].
    fn fixed_position(self) -> F32<'b> {
        self.reduced().mul_add(self.scale() * ONE as f32, -0.5 * ONE as f32)
    }

    fn last(self) -> U32<'b> {
        self.size - 1
    }

    /// The last index as an exact float, even where a long texel buffer is bound in place of an image.
    fn edge(self) -> F32<'b> {
        float(self.last().min(FAR as u32))
    }

    fn with_offset(self, index: I32<'b>) -> I32<'b> {
        // A sum that wrapped would part two taps that must be adjacent.
        self.offset.map_or(index, |offset| index + offset.clamp(-FAR as i32, FAR as i32))
    }

    fn inside(self, index: U32<'b>) -> Tap<'b> {
        Tap { index, border: index.builder().splat(false) }
    }

    fn wrapped(self, index: I32<'b>) -> Tap<'b> {
        let (size, last) = (self.size.signed(), self.last());
        let wrapped = match self.wrap {
            Wrap::Repeat => modulo(index, size),
            Wrap::MirroredRepeat => {
                let place = modulo(index, size + size);
                place.min(size + last.signed() - place)
            }
            Wrap::ClampToEdge | Wrap::ClampToBorder => index.max(0),
            Wrap::MirrorClampToEdge => index ^ (index >> 31),
        };
        let border = index.unsigned().gt(last) & (self.wrap == Wrap::ClampToBorder);
        Tap { index: wrapped.unsigned().min(last), border }
    }
}

/// A size or an index as a float.
pub(super) fn float(value: U32<'_>) -> F32<'_> {
    value.signed().to_f32()
}

/// The remainder that is not negative, for an `index` within a few thousand periods of zero.
fn modulo<'b>(index: I32<'b>, period: I32<'b>) -> I32<'b> {
    index - ((index.to_f32() + 0.5) * (1.0 / period.to_f32())).floor().to_i32() * period
}
