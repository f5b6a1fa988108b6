//! Every image operation, specialised on the static state of a view and a sampler.
//!
//! [`emit`] is the way in. Operations without a sampler address one texel and check its bounds (`direct`). Sampling
//! follows the stages of Vulkan's "Image Operations" chapter: project onto a face (`cube`), choose levels (`lod`),
//! wrap each coordinate (`axis`), load the texels around it (`footprint`, or `patch` for several samples) and combine
//! them (`filter`); `sample` joins the stages. Every index is clamped by arithmetic, so no coordinate can lead outside
//! the image's memory, and no texel outside the view has any weight.

mod axis;
mod cube;
mod direct;
mod filter;
mod footprint;
mod lod;
mod patch;
mod sample;
mod view;
mod window;

use quadrille_runtime::format::Format;
use quadrille_runtime::image::{SamplerKey, ViewKey};
use smallvec::{SmallVec, smallvec};
use spirv::Dim;

use self::sample::Sampling;
use self::view::{Sampler, View};
use crate::ir::{Builder, Bundle, Constant, Ptr, Scalar, Type, Types, U32, Val, Value, Values};
use crate::spirv::{ImageInstruction, ImageOp, ImageOperands};

/// One value for each of up to three dimensions.
type Vector<T> = SmallVec<[T; 3]>;

/// An image and a sampler: their static state, and the addresses of their descriptors.
#[derive(Clone, Copy)]
pub struct Texture<'b> {
    /// The key of the [`ImageDescriptor`](quadrille_runtime::image::ImageDescriptor) at `image`.
    pub view_key: ViewKey,
    /// The key of the [`SamplerDescriptor`](quadrille_runtime::image::SamplerDescriptor) at `sampler`.
    pub sampler_key: SamplerKey,
    /// The address of the view's descriptor.
    pub image: Ptr<'b>,
    /// The address of the sampler's descriptor, which only operations that have a sampler read.
    pub sampler: Ptr<'b>,
    /// The quick ways to filter that are worth their code.
    pub paths: FilterPaths,
}

impl<'b> Texture<'b> {
    /// Its view, unless that is null.
    fn view(self) -> Option<View<'b>> {
        let format = Format::get(self.view_key.format)?;
        Some(View { descriptor: self.image, key: self.view_key, format, paths: self.paths })
    }

    fn sampler(self) -> Sampler<'b> {
        Sampler { descriptor: self.sampler, key: self.sampler_key }
    }
}

/// The cases that a filter is ready for, besides that of every lane at the centre of a texel. None changes a result.
#[derive(Clone, Copy, Default)]
pub struct FilterPaths {
    /// Every lane is on the middle of a row, or of a column, as in a separable blur; or in an area of one sRGB colour.
    pub lines: bool,
    /// The lanes of each subgroup are so close that they can share a few rows of texels.
    pub windows: bool,
    /// Samples that differ only in their offsets are so far from the edges that they can share texels and weights.
    pub patches: bool,
    /// The texels of the pixels a few rows further down will soon be needed.
    pub looks_ahead: bool,
}

/// Emits `instruction` on `args`, which are its [`ImageOperands`] in order.
pub fn emit(instruction: &ImageInstruction, texture: Texture, args: &[Value]) -> Values {
    let b = texture.image.builder();
    let request = Request::new(b, instruction, args);
    if instruction.op.is_query() {
        return direct::query(&request, texture.image);
    }
    let Some(view) = texture.view() else {
        let mut zeros: Values = result_types(instruction).iter().map(|&ty| b.constant(Constant::zero(ty))).collect();
        if instruction.op == ImageOp::TexelPlace {
            // Even an empty object needs a readable base.
            zeros[0] = texture.image.value();
        }
        return zeros;
    };
    let sampling = || Sampling::new(&request, view, texture.sampler());
    let texel = match instruction.op {
        ImageOp::Sample => sampling().sample(),
        ImageOp::Gather(component) => sampling().gather(component.into()),
        ImageOp::Fetch => direct::fetch(&request, view),
        ImageOp::Lod => return sampling().query_lod().values(),
        ImageOp::TexelPlace => return direct::texel_place(&request, view).values(),
        _ => {
            direct::write(&request, view);
            return Values::new();
        }
    };
    results(instruction, &texel)
}

/// One of some samples of a 2D image that differ in nothing but their offsets.
pub struct Neighbour<'a> {
    /// The instruction.
    pub instruction: &'a ImageInstruction,
    /// Its [`ImageOperands`] in order.
    pub args: Values,
    /// Its offset, which is zero if it has none.
    pub offset: [i8; 2],
}

/// What [`emit`] gives for each of `samples`, from a shared [patch](FilterPaths::patches); or nothing, if there is no view.
pub fn emit_together(samples: &[Neighbour], texture: Texture) -> Option<Vec<Values>> {
    let (b, view) = (texture.image.builder(), texture.view()?);
    let requests: Vec<_> = samples.iter().map(|sample| Request::new(b, sample.instruction, &sample.args)).collect();
    let offsets: Vec<_> = samples.iter().map(|sample| sample.offset).collect();
    let samplings: Vec<_> = requests.iter().map(|request| Sampling::new(request, view, texture.sampler())).collect();
    let texels = Sampling::sample_together(&samplings, &offsets);
    Some(texels.iter().map(|texel| results(samples[0].instruction, texel)).collect())
}

fn results(instruction: &ImageInstruction, texel: &[U32]) -> Values {
    texel.iter().zip(result_types(instruction)).map(|(&bits, ty)| from_bits(bits, ty)).collect()
}

/// The types of an instruction's results.
pub fn result_types(instruction: &ImageInstruction) -> Types {
    match instruction.op {
        ImageOp::Sample if instruction.operands.reference > 0 => smallvec![instruction.ty],
        ImageOp::Sample | ImageOp::Gather(_) | ImageOp::Fetch => smallvec![instruction.ty; 4],
        ImageOp::Write => smallvec![],
        ImageOp::TexelPlace => smallvec![Type::I64, Type::I32, Type::I32],
        ImageOp::Size => smallvec![Type::I32; axes(instruction.dim) + usize::from(instruction.arrayed)],
        ImageOp::Levels | ImageOp::Samples => smallvec![Type::I32],
        ImageOp::Lod => smallvec![Type::F32; 2],
    }
}

/// The bits of a 32-bit value.
pub fn to_bits(b: &Builder, value: Value) -> U32<'_> {
    if b.ty(value) == Type::F32 { b.typed::<f32>(value).to_bits() } else { b.typed(value) }
}

/// The value of a 32-bit type that has these bits.
pub fn from_bits(bits: U32, ty: Type) -> Value {
    if ty == Type::F32 { bits.bitcast::<f32>().value() } else { bits.value() }
}

/// The number of axes of one layer, or one face.
fn axes(dim: Dim) -> usize {
    match dim {
        Dim::Dim1D | Dim::DimBuffer => 1,
        Dim::Dim3D => 3,
        _ => 2,
    }
}

/// An instruction with its operands.
struct Request<'b, 'a> {
    b: &'b Builder,
    instruction: &'a ImageInstruction,
    operands: ImageOperands<&'a [Value]>,
}

impl<'b, 'a> Request<'b, 'a> {
    fn new(b: &'b Builder, instruction: &'a ImageInstruction, args: &'a [Value]) -> Self {
        Self { b, instruction, operands: instruction.operands.split(args) }
    }

    /// One value of an operand, if it has so many, as a `T`.
    fn get<T: Scalar>(&self, operand: &[Value], index: usize) -> Option<Val<'b, T>> {
        operand.get(index).map(|&value| to_bits(self.b, value).bitcast())
    }

    /// Like [`Request::get`], with zero for an absent value.
    fn or_zero<T: Scalar>(&self, operand: &[Value], index: usize) -> Val<'b, T> {
        self.get(operand, index).unwrap_or_else(|| self.b.splat(T::with_bits(0)))
    }

    fn axes(&self) -> usize {
        axes(self.instruction.dim)
    }

    fn is_cube(&self) -> bool {
        self.instruction.dim == Dim::DimCube
    }
}
