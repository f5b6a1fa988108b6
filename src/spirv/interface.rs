//! A translated shader, and what it asks of the world outside it.
//!
//! The shader's function reaches its inputs, outputs and resources only through imports. A pipeline inlines the
//! function into a kernel and gives each import a meaning. Every value that crosses a stage's interface is 32 bits:
//! narrower ones are widened (f16 to f32), and a 64-bit one is two flat `I32` components.

use std::sync::Arc;

use cranelift_entity::PrimaryMap;
use spirv::{BuiltIn, Dim};

use super::SourceLine;
use crate::ir::{Effect, Function, ImportId, Inst, Stmt, Type, Value, Values};

/// The stage that a shader runs in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stage {
    /// Once for each vertex.
    Vertex,
    /// Once for each fragment or sample.
    Fragment,
    /// In workgroups.
    Compute,
}

/// One entry point in the lane IR, with its specialisation constants fixed and its calls inlined.
#[derive(Clone, Debug)]
pub struct Shader {
    /// Its stage.
    pub stage: Stage,
    /// Its code.
    pub function: Function,
    /// What each import is. Some may be unused: see [`Shader::uses`].
    pub imports: PrimaryMap<ImportId, Import>,
    /// What it declares about how it runs.
    pub modes: Modes,
}

impl Shader {
    /// Each statement that is an import, with what it imports.
    pub fn uses(&self) -> impl Iterator<Item = (&Import, &Stmt)> {
        self.function.statements().filter_map(|stmt| match stmt.inst {
            Inst::Import(id, _) => Some((&self.imports[id], stmt)),
            _ => None,
        })
    }
}

/// What a shader declares about how it runs.
#[derive(Clone, Debug, Default)]
pub struct Modes {
    /// A compute shader's workgroup size.
    pub workgroup_size: [u32; 3],
    /// How many bytes [`Import::SharedMemory`] has.
    pub shared_bytes: u32,
    /// How many bytes of [`Import::PushConstants`] it can read.
    pub push_constant_bytes: u32,
    /// `EarlyFragmentTests`.
    pub early_fragment_tests: bool,
    /// Whether it names `SampleId`, `SamplePosition` or a `Sample` input, used or not, and so runs for each sample.
    pub per_sample: bool,
    /// Whether it writes buffers or images, or prints.
    pub has_side_effects: bool,
    /// Whether it has subgroup operations beyond the quad, or asks for its place in the subgroup.
    pub uses_subgroups: bool,
    /// Whether it reads an input attachment.
    pub reads_input_attachments: bool,
}

/// Something outside the shader, with the operands and results of its statement.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Import {
    /// `() -> T`: one component or array element of a built-in input: `Bool` for `FrontFacing` and `HelperInvocation`
    /// (as the invocation starts), else `F32` or `I32` as SPIR-V has it. Of the compute and subgroup built-ins, only
    /// `LocalInvocationIndex`, `LocalInvocationId`, `WorkgroupId` and `NumWorkgroups` are imported: the shader derives
    /// the rest. Lane `i` of a kernel is invocation `i % 8` of its subgroup, and `i % 4` of its quad, in rows.
    BuiltIn(BuiltIn, u32),
    /// `(position) -> T`: one component of a vertex attribute, or of a varying where [`Input::at`] says.
    Input(Input),
    /// `(T) -> ()`: the final value of an output. Each is given once, in the function's outermost region, in all lanes.
    Output(Output),

    /// `() -> I64`: the address of the push constants.
    PushConstants,
    /// `() -> I64`: the address of the workgroup's shared memory, which starts as zeros.
    SharedMemory,
    /// `(array index) -> (base: I64, size: I32)`: a uniform or storage buffer, or an inline uniform block.
    Buffer(Binding),
    /// `(image's array index, sampler's array index, operands) -> results`: see [`ImageOperands`] and [`ImageOp`].
    Image(ImageUse),
    /// `(invocation, operands) -> ()`, all `I32`: a message for the shader's author.
    Report(Report),
}

impl Import {
    /// Whether, in a fragment shader, it compares its operands across the quad.
    pub fn takes_derivatives(&self) -> bool {
        let Import::Image(ImageUse { instruction: ImageInstruction { op, operands, .. }, .. }) = self else {
            return false;
        };
        matches!(op, ImageOp::Sample | ImageOp::Lod) && operands.lod + operands.gradients == 0
    }

    /// The effect of its statement.
    pub fn effect(&self) -> Effect {
        match self {
            Import::Output(_) | Import::Report(_) => Effect::Writes,
            Import::Image(image) if image.instruction.op == ImageOp::Write => Effect::Writes,
            Import::Image(ImageUse { instruction: ImageInstruction { op, .. }, .. }) if op.is_query() => Effect::Pure,
            Import::Image(_) => Effect::Reads,
            _ => Effect::Pure,
        }
    }
}

/// A message that one instruction may give.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Report {
    /// What it says.
    pub finding: Finding,
    /// Where the instruction is in its module.
    pub word_offset: usize,
    /// Where it is in its source.
    pub line: Option<SourceLine>,
}

impl Report {
    /// How many operands name the invocation: its global ID, its vertex and instance, or its pixel, padded with zero.
    pub const INVOCATION_WORDS: usize = 3;
}

/// What a [`Report`] says, with the operands that follow the invocation.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Finding {
    /// `(low and high words of each number)`: `debugPrintfEXT`.
    Print {
        /// The format string.
        format: Arc<str>,
        /// How to read each number.
        kinds: Vec<Printed>,
    },
    /// `(index)`: an index is outside its array, vector or matrix.
    Index {
        /// How many elements there are.
        length: u32,
    },
    /// `(offset, size)`: an access leaves its buffer, or the object of a variable pointer.
    Access(Option<Binding>),
    /// `(coordinates, as many extents)`: a texel is outside its image.
    Texel(Binding),
    /// `()`: a NaN is written to a colour output.
    NanColor,
}

/// How to read the 64 bits of a printed number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Printed {
    /// An integer of this width, extended with zeros.
    Int(u32),
    /// An f64.
    Float,
}

/// One 32-bit component of a stage's interface.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Location {
    /// The `Location`.
    pub location: u32,
    /// The `Component`, 0 to 3.
    pub component: u32,
}

/// One component of a vertex attribute or a varying.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Input {
    /// Which.
    pub location: Location,
    /// `F32` or `I32`.
    pub ty: Type,
    /// How a varying changes across a primitive.
    pub interpolation: Interpolation,
    /// Where in the pixel a varying is taken.
    pub at: Position,
}

/// How a varying changes across a primitive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Interpolation {
    /// Linearly in clip space.
    Perspective,
    /// Linearly on the screen.
    Linear,
    /// Not at all: it is the provoking vertex's.
    Flat,
}

/// Where in the pixel a varying is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Position {
    /// Where the fragment is shaded: the pixel's centre, or its sample when each is shaded.
    Default,
    /// Inside the covered part.
    Centroid,
    /// At the sample whose number is the operand, an `I32`.
    Sample,
    /// At the centre plus the operands, two `F32`.
    Offset,
}

/// What a shader gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Output {
    /// A component of a varying or a colour: `F32` or `I32`.
    Location(Location),
    /// A component of the colour with `Index` 1, for dual-source blending.
    SecondColor(u32),
    /// One component or array element of a built-in that the shader writes somewhere.
    BuiltIn(BuiltIn, u32),
    /// A `Bool`: whether the fragment was terminated or demoted. Absent if the shader never does either.
    Discarded,
}

/// Where a descriptor array is bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Binding {
    /// The `DescriptorSet`.
    pub set: u32,
    /// The `Binding`.
    pub binding: u32,
}

/// An image instruction on particular bindings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageUse {
    /// What is done.
    pub instruction: ImageInstruction,
    /// The image or texel buffer.
    pub image: Binding,
    /// The sampler, which is `image` for a combined one.
    pub sampler: Option<Binding>,
}

/// All that a shader fixes about an image instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageInstruction {
    /// The operation.
    pub op: ImageOp,
    /// The image type's `Dim`: 1D, 2D, 3D, cube or buffer.
    pub dim: Dim,
    /// Whether the last coordinate is a layer.
    pub arrayed: bool,
    /// Whether texels have samples.
    pub multisampled: bool,
    /// The type of a texel's components in the shader: `F32` or `I32`.
    pub ty: Type,
    /// How many values each of the [`ImageOperands`] has.
    pub operands: ImageOperands<u8>,
}

/// An operation on an image. Projection is already divided out, and a fetch's offset added in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageOp {
    /// Filters four components, or one with a `reference`. Without `lod` or `gradients` the level comes from the
    /// coordinates' differences across the quad.
    Sample,
    /// This component of each of four texels, or their comparisons with a `reference`.
    Gather(u8),
    /// Four components of one texel, of a sampled or a storage image or a texel buffer.
    Fetch,
    /// Stores `texel`. No results.
    Write,
    /// `(base: I64, offset: I32, limit: I32)`: the place of a texel, for a checked atomic. Out of the image, the offset
    /// is past the limit.
    TexelPlace,
    /// An `I32` for each dimension (two for a cube), and one for the layers if arrayed.
    Size,
    /// The number of levels, an `I32`.
    Levels,
    /// The number of samples, an `I32`.
    Samples,
    /// The two `F32` of `OpImageQueryLod`.
    Lod,
}

impl ImageOp {
    /// Whether it reads the descriptor alone.
    pub fn is_query(self) -> bool {
        matches!(self, ImageOp::Size | ImageOp::Levels | ImageOp::Samples)
    }
}

/// A `T` for each kind of operand that an image instruction may have. A statement has them in this order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ImageOperands<T> {
    /// `F32` where there is a sampler, else `I32`; with the layer last. A storage cube's are x, y and face-layer.
    pub coordinates: T,
    /// The `F32` to compare depths with.
    pub reference: T,
    /// The level: `F32` where there is a sampler, else `I32`.
    pub lod: T,
    /// An `F32` to add to the implicit level.
    pub bias: T,
    /// An `F32` that the level is at least.
    pub min_lod: T,
    /// `F32` derivatives of each coordinate along x, and then along y.
    pub gradients: T,
    /// An `I32` for each dimension; or for a gather, four such pairs.
    pub offsets: T,
    /// The sample's number, an `I32`.
    pub sample: T,
    /// The four components to write.
    pub texel: T,
}

impl<T> ImageOperands<T> {
    /// Applies `f` to each, in order.
    pub fn map<U>(&self, mut f: impl FnMut(&T) -> U) -> ImageOperands<U> {
        ImageOperands {
            coordinates: f(&self.coordinates),
            reference: f(&self.reference),
            lod: f(&self.lod),
            bias: f(&self.bias),
            min_lod: f(&self.min_lod),
            gradients: f(&self.gradients),
            offsets: f(&self.offsets),
            sample: f(&self.sample),
            texel: f(&self.texel),
        }
    }
}

impl ImageOperands<Values> {
    /// Adds all the values to `args`, and gives how many each kind has.
    pub fn flatten(&self, args: &mut Values) -> ImageOperands<u8> {
        self.map(|values| {
            args.extend_from_slice(values);
            values.len() as u8
        })
    }
}

impl ImageOperands<u8> {
    /// Sorts a statement's operands, less the two array indices, into their kinds.
    pub fn split<'a>(&self, mut args: &'a [Value]) -> ImageOperands<&'a [Value]> {
        self.map(|&count| args.split_off(..count.into()).expect("the statement has the operands that it declares"))
    }
}
