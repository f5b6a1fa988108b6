//! The kernels behind blits and resolves. Each turns a band of one surface into a band of another.

use std::mem::offset_of;
use std::ops::Range;
use std::sync::Arc;

use quadrille_runtime::format::Format;
use quadrille_runtime::image::{Filter, ImageDescriptor, SamplerDescriptor, SamplerKey, Surface, Swizzle, ViewKey};
use quadrille_runtime::scheduler::Worker;
use spirv::Dim;

use super::{Compiler, Kernel, Variants};
use crate::Result;
use crate::ir::{Builder, F32, Function, Lanes, Place, Ptr, Space, Type, U32};
use crate::routines::format::{self, Texel, Words};
use crate::routines::image::{self, FilterPaths, Texture};
use crate::spirv::{ImageInstruction, ImageOp, ImageOperands};

/// What a blit reads, and where.
#[derive(Clone, Copy, Debug)]
pub struct Blit {
    /// A whole level.
    pub source: Surface,
    /// Whether its slices are filtered like rows, rather than chosen like layers.
    pub is_volume: bool,
    /// The filter.
    pub filter: Filter,
    /// The point of the source, in texels, at the target's first corner.
    pub origin: [f32; 3],
    /// How far one texel of the target moves in the source.
    pub step: [f32; 3],
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    Blit { source: ViewKey, filter: Filter, target: &'static Format },
    Resolve(&'static Format),
}

/// The transfer kernels that a device has compiled.
#[derive(Default)]
pub struct Transfers(Variants<Key, Kernel>);

impl Transfers {
    /// Prepares `blit` for a target of format `target`.
    pub fn blitter(&self, compiler: &Compiler, blit: &Blit, target: &'static Format) -> Result<Blitter> {
        let source = ImageDescriptor::new(&[blit.source], Swizzle::IDENTITY, blit.is_volume);
        let key = Key::Blit { source: source.key, filter: blit.filter, target };
        Ok(Blitter { kernel: self.kernel(compiler, key)?, blit: *blit, source })
    }

    /// Prepares to average the samples of a format that shaders see as floats.
    pub fn resolver(&self, compiler: &Compiler, format: &'static Format) -> Result<Resolver> {
        self.kernel(compiler, Key::Resolve(format)).map(Resolver)
    }

    fn kernel(&self, compiler: &Compiler, key: Key) -> Result<Arc<Kernel>> {
        // The kernel is one short chain of operations, so a second register's worth of lanes runs in its gaps.
        self.0.get(&key, || compiler.compile(build(key, Lanes::new(2 * compiler.lanes().get())), "transfer"))
    }
}

/// One slice of a surface, as a kernel sees it.
#[repr(C)]
struct Band {
    base: *mut u8,
    width: u32,
    height: u32,
    row_pitch: u32,
    sample_pitch: u32,
}

impl From<&Surface> for Band {
    fn from(surface: &Surface) -> Self {
        let ([width, height, _], base) = (surface.extent, surface.base);
        Self { base, width, height, row_pitch: surface.row_pitch as u32, sample_pitch: surface.sample_pitch as u32 }
    }
}

#[repr(C)]
struct BlitArgument {
    target: Band,
    source: *const ImageDescriptor,
    sampler: *const SamplerDescriptor,
    origin: [f32; 3],
    step: [f32; 3],
    /// The position in the whole target of the band's first texel.
    first: [u32; 3],
}

#[repr(C)]
struct ResolveArgument {
    target: Band,
    source: Band,
}

/// A blit that is ready to run.
pub struct Blitter {
    kernel: Arc<Kernel>,
    blit: Blit,
    source: ImageDescriptor,
}

impl Blitter {
    /// Fills some rows of one slice of `target`.
    ///
    /// # Safety
    /// The blit's source and `target` must be live images, and `target` must have the format that was prepared for.
    pub unsafe fn run(&self, target: &Surface, slice: u32, rows: Range<u32>, worker: &mut Worker) {
        let argument = BlitArgument {
            first: [0, rows.start, slice],
            target: Band::from(&target.band(slice, rows)),
            source: &self.source,
            sampler: SamplerDescriptor::null(),
            origin: self.blit.origin,
            step: self.blit.step,
        };
        // SAFETY: this is the argument that the kernel was built for, and the caller answers for the images.
        unsafe { worker.call(self.kernel.entry(), self.kernel.scratch_size(), &argument) }
    }
}

/// A resolve that is ready to run.
pub struct Resolver(Arc<Kernel>);

impl Resolver {
    /// Sets each texel in the first slice of `target` to the average of its samples in `source`.
    ///
    /// # Safety
    /// Both must be live images of one extent and of the format that was prepared for, `source` with four samples.
    pub unsafe fn run(&self, source: &Surface, target: &Surface, worker: &mut Worker) {
        let argument = ResolveArgument { target: target.into(), source: source.into() };
        // SAFETY: this is the argument that the kernel was built for, and the caller answers for the images.
        unsafe { worker.call(self.0.entry(), self.0.scratch_size(), &argument) }
    }
}

fn build(key: Key, lanes: Lanes) -> Function {
    let builder = Builder::new(Some(lanes));
    let (b, argument) = (&builder, builder.argument());
    let (target, format) = match key {
        Key::Blit { target, .. } => (offset_of!(BlitArgument, target), target),
        Key::Resolve(format) => (offset_of!(ResolveArgument, target), format),
    };
    let width: U32 = argument.field(target + offset_of!(Band, width));
    b.for_each(0, argument.field::<u32>(target + offset_of!(Band, height)), 1, |y| {
        b.for_each(0, width, lanes.get(), |first| {
            let x = first + b.lane_index();
            b.when(x.lt(width), || {
                let words = match key {
                    Key::Blit { source, filter, .. } => {
                        format::encode(format, sample(argument, source, filter, [x, y]))
                    }
                    Key::Resolve(_) => average(argument, format, [x, y]),
                };
                format::store(format, place(argument, target, format, [x, y]), &words);
            });
        });
    });
    builder.finish()
}

/// A texel of the [`Band`] that lies `band` bytes into the argument.
fn place<'b>(argument: Ptr<'b>, band: usize, format: &Format, [x, y]: [U32<'b>; 2]) -> Place<'b> {
    let row = y * argument.field::<u32>(band + offset_of!(Band, row_pitch));
    argument
        .field::<u64>(band + offset_of!(Band, base))
        .place(Space::Global)
        .at(row + x * format.bytes)
        .only_executing()
}

/// Vulkan, "Image Copies With Scaling".
fn sample<'b>(argument: Ptr<'b>, view_key: ViewKey, filter: Filter, [x, y]: [U32<'b>; 2]) -> Texel<'b> {
    let b = argument.builder();
    let mut point: [F32; 3] = std::array::from_fn(|axis| {
        let field = |array: usize| array + axis * size_of::<u32>();
        let texel = [x, y, b.splat(0)][axis] + argument.field::<u32>(field(offset_of!(BlitArgument, first)));
        let [step, origin] = [offset_of!(BlitArgument, step), offset_of!(BlitArgument, origin)]
            .map(|at| argument.field::<f32>(field(at)));
        (texel.signed().to_f32() + 0.5).mul_add(step, origin)
    });
    let is_volume = view_key.is_volume;
    if !is_volume {
        point[2] = point[2].floor();
    }
    let instruction = ImageInstruction {
        op: ImageOp::Sample,
        dim: if is_volume { Dim::Dim3D } else { Dim::Dim2D },
        arrayed: !is_volume,
        multisampled: false,
        ty: Type::I32,
        operands: ImageOperands { coordinates: 3, ..Default::default() },
    };
    let texture = Texture {
        view_key,
        sampler_key: SamplerKey { mag: filter, min: filter, unnormalised: true, ..SamplerKey::NULL },
        image: argument.field(offset_of!(BlitArgument, source)),
        sampler: argument.field(offset_of!(BlitArgument, sampler)),
        paths: FilterPaths::default(),
    };
    let texel = image::emit(&instruction, texture, &point.map(F32::value));
    std::array::from_fn(|channel| b.typed(texel[channel]))
}

fn average<'b>(argument: Ptr<'b>, format: &Format, position: [U32<'b>; 2]) -> Words<'b> {
    let source = offset_of!(ResolveArgument, source);
    let pitch: U32 = argument.field(source + offset_of!(Band, sample_pitch));
    let samples = std::array::from_fn(|sample| {
        format::load(argument.builder(), format, place(argument, source, format, position).at(pitch * sample as u32))
    });
    format::average(format, &samples)
}
