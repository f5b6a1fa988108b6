//! Image instructions. Each becomes one import, with its operands in the form that [`ImageOperands`] gives.

use smallvec::smallvec;
use spirv::{BuiltIn, Dim, ImageOperands as Mask, Op, StorageClass};

use super::object::Object;
use super::pointer::{Pointer, Root};
use super::{Emitter, Operation, unsupported};
use crate::ir::{self, Value, Values};
use crate::routines::maths::{Int, Real, Signedness};
use crate::spirv::error::{Result, bail, ensure, error};
use crate::spirv::reader::{Id, Instruction};
use crate::spirv::types::{ImageType, Scalar, Type};
use crate::spirv::{Binding, ImageInstruction, ImageOp, ImageOperands, ImageUse, Import, Stage};

const TEXEL_COMPONENTS: usize = 4;
const CUBE_FACES: i32 = 6;

/// One element of a binding's array.
#[derive(Clone, Copy)]
struct Descriptor {
    binding: Binding,
    element: Value,
}

#[derive(Clone, Copy)]
struct Image {
    ty: ImageType,
    descriptor: Descriptor,
}

/// An image, a sampler, or both.
#[derive(Clone, Copy)]
pub(super) struct Handle {
    image: Option<Image>,
    sampler: Option<Descriptor>,
}

impl Handle {
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let descriptors = self.image.iter_mut().map(|image| &mut image.descriptor).chain(&mut self.sampler);
        descriptors.map(|descriptor| &mut descriptor.element)
    }
}

impl ImageType {
    /// The coordinates of a point in one layer.
    fn dimensions(self) -> usize {
        match self.dim {
            Dim::Dim1D | Dim::DimBuffer => 1,
            Dim::Dim3D | Dim::DimCube => 3,
            _ => 2,
        }
    }

    /// The numbers in a size: a cube's are one face's, and then the layers.
    fn extents(self) -> usize {
        self.dimensions() - usize::from(self.dim == Dim::DimCube) + usize::from(self.arrayed)
    }

    /// The integer coordinates of a texel. A cube's face and layer are one.
    fn texel_coordinates(self) -> usize {
        self.dimensions() + usize::from(self.arrayed && self.dim != Dim::DimCube)
    }
}

/// An image instruction whose operands are being gathered.
struct Request {
    op: ImageOp,
    image: Image,
    sampler: Option<Descriptor>,
    operands: ImageOperands<Values>,
}

impl<'a> Emitter<'a> {
    pub(super) fn load_handle(&self, pointer: &Pointer) -> Result<Handle> {
        let Root::Descriptor { variable, element, .. } = pointer.root else {
            bail!(Malformed, "its operand is not an image or sampler variable");
        };
        let descriptor = Descriptor { binding: self.variables.globals[variable].binding(), element };
        let image = |ty| Some(Image { ty, descriptor });
        Ok(match self.types[pointer.pointee] {
            Type::Image(ty) => Handle { image: image(ty), sampler: None },
            Type::SampledImage(ty) => Handle { image: image(ty), sampler: Some(descriptor) },
            Type::Sampler => Handle { image: None, sampler: Some(descriptor) },
            _ => bail!(Unsupported, "{} of descriptors cannot be loaded whole", self.types.describe(pointer.pointee)),
        })
    }

    fn handle(&mut self, id: Id) -> Result<Handle> {
        let Object::Handle(handle) = self.object(id)? else { bail!(Malformed, "{id} is not an image or sampler") };
        Ok(handle)
    }

    pub(super) fn image(&mut self, it: Operation<'a>) -> Result<Object> {
        let handle = self.handle(it.args.id(0)?)?;
        match it.op {
            Op::SampledImage => Ok(Object::Handle(Handle { sampler: self.handle(it.args.id(1)?)?.sampler, ..handle })),
            Op::Image => Ok(Object::Handle(Handle { sampler: None, ..handle })),
            Op::ImageFetch | Op::ImageRead => self.fetch(it, Request::new(ImageOp::Fetch, handle)?),
            Op::ImageQuerySize | Op::ImageQuerySizeLod => self.query_size(it, Request::new(ImageOp::Size, handle)?),
            Op::ImageQueryLevels => self.query(it, Request::new(ImageOp::Levels, handle)?, 1),
            Op::ImageQuerySamples => self.query(it, Request::new(ImageOp::Samples, handle)?, 1),
            Op::ImageQueryLod => {
                self.require_stage(Stage::Fragment)?;
                let mut request = Request::new(ImageOp::Lod, handle)?;
                request.operands.coordinates = self.singles(it.args.id(1)?, request.image.ty.dimensions())?;
                request.operands.coordinates.extend(request.image.ty.arrayed.then(|| self.b.constant(0f32)));
                let levels = self.import_image(&request, &[ir::Type::F32; 2])?;
                self.result(it, levels)
            }
            Op::ImageQueryFormat | Op::ImageQueryOrder | Op::ImageWrite => unsupported(),
            _ => self.sample(it, handle),
        }
    }

    /// Sampling and gathering, in all their forms.
    fn sample(&mut self, it: Operation<'a>, handle: Handle) -> Result<Object> {
        use Op::*;
        let b = self.b;
        let projective_dref = matches!(it.op, ImageSampleProjDrefImplicitLod | ImageSampleProjDrefExplicitLod);
        let projective = projective_dref || matches!(it.op, ImageSampleProjImplicitLod | ImageSampleProjExplicitLod);
        let compares = projective_dref
            || matches!(it.op, ImageSampleDrefImplicitLod | ImageSampleDrefExplicitLod | ImageDrefGather);
        let op = match it.op {
            ImageGather => ImageOp::Gather((self.constant_bits(it.args.id(2)?)? % TEXEL_COMPONENTS as u64) as u8),
            ImageDrefGather => ImageOp::Gather(0),
            _ => ImageOp::Sample,
        };
        let mut request = Request::new(op, handle)?;
        let ty = request.image.ty;
        ensure!(
            op == ImageOp::Sample || matches!(ty.dim, Dim::Dim2D | Dim::DimCube),
            "it gathers from 2D and cube images"
        );
        ensure!(!compares || ty.texel == Scalar::Float(32), "only depths can be compared");

        let count = ty.dimensions() + usize::from(ty.arrayed);
        let operands = &mut request.operands;
        operands.coordinates = self.singles(it.args.id(1)?, count + usize::from(projective))?;
        if compares {
            operands.reference = self.singles(it.args.id(2)?, 1)?;
        }
        if projective && let Some(divisor) = operands.coordinates.pop() {
            let projected = operands.coordinates.iter_mut().chain(&mut operands.reference);
            projected.for_each(|value| *value = b.op(ir::Op::FDiv, &[*value, divisor]));
        }
        self.optional_operands(&mut request, it.args.skip(2 + usize::from(compares || it.op == ImageGather)))?;
        if op == ImageOp::Sample && request.operands.lod.is_empty() && request.operands.gradients.is_empty() {
            self.require_stage(Stage::Fragment)?;
        }
        let count = if compares && op == ImageOp::Sample { 1 } else { TEXEL_COMPONENTS };
        let texel = self.import_image(&request, &[ty.texel.held_as(); TEXEL_COMPONENTS][..count])?;
        self.texel_result(it, &texel)
    }

    fn fetch(&mut self, it: Operation<'a>, mut request: Request) -> Result<Object> {
        let ty = request.image.ty;
        request.operands.coordinates = if ty.dim == Dim::DimSubpassData {
            request.image.ty = ImageType { dim: Dim::Dim2D, arrayed: true, ..ty };
            self.own_texel()?
        } else {
            self.words(it.args.id(1)?, ty.texel_coordinates())?
        };
        self.optional_operands(&mut request, it.args.skip(2))?;
        let texel = self.import_image(&request, &[ty.texel.held_as(); TEXEL_COMPONENTS])?;
        self.texel_result(it, &texel)
    }

    /// The coordinates and layer of the fragment in an input attachment.
    fn own_texel(&mut self) -> Result<Values> {
        self.modes.reads_input_attachments = true;
        let mut coordinates = self.pixel()?;
        coordinates.push(self.built_in_input(BuiltIn::Layer, 0, Scalar::Int(32))?);
        Ok(coordinates)
    }

    /// As many of a texel's components as the result has, at its width.
    fn texel_result(&mut self, it: Operation<'a>, texel: &[Value]) -> Result<Object> {
        let b = self.b;
        let wanted = texel.iter().take(self.types.numeric(it.ty)?.count());
        match b.ty(texel[0]) {
            ir::Type::F32 => self.real_result(it, wanted.map(|&value| Real::new(b, value))),
            _ => self.int_result(it, Signedness::Unsigned, wanted.map(|&value| Int::new(b, value, 32))),
        }
    }

    pub(super) fn image_write(&mut self, inst: Instruction<'a>) -> Result<()> {
        let mut request = Request::new(ImageOp::Write, self.handle(inst.id(0)?)?)?;
        let (ty, texel) = (request.image.ty, inst.id(2)?);
        request.operands.coordinates = self.words(inst.id(1)?, ty.texel_coordinates())?;
        let count = self.shape(texel)?.count();
        let texel = if ty.texel == Scalar::Float(32) { self.singles(texel, count)? } else { self.words(texel, count)? };
        request.operands.texel = texel;
        request.operands.texel.resize(TEXEL_COMPONENTS, self.b.constant(ir::Constant::zero(ty.texel.held_as())));
        self.optional_operands(&mut request, inst.skip(3))?;
        let (image, args) = self.finish_request(&request)?;
        self.with_side_effect(StorageClass::Image, &[], |this| this.import(Import::Image(image), &args, &[]));
        Ok(())
    }

    pub(super) fn texel_pointer(&mut self, it: Operation<'a>) -> Result<Object> {
        let image = self.pointer(it.args.id(0)?)?;
        let mut request = Request::new(ImageOp::TexelPlace, self.load_handle(&image)?)?;
        let ty = request.image.ty;
        request.operands.coordinates = self.words(it.args.id(1)?, ty.texel_coordinates())?;
        request.operands.sample = self.words(it.args.id(2)?, usize::from(ty.multisampled))?;
        let (class, pointee) = self.pointee(it.ty)?;
        let suits = class == StorageClass::Image && self.types.numeric(pointee)?.count() == 1;
        ensure!(suits && self.types.numeric(pointee)?.scalar == ty.texel, "it gives an Image pointer to {}", ty.texel);
        let (image, args) = self.finish_request(&request)?;
        Ok(Object::Pointer(Pointer::new(self.b, it.ty, class, pointee, Root::Texel(image, args))))
    }

    fn query_size(&mut self, it: Operation<'a>, mut request: Request) -> Result<Object> {
        if it.op == Op::ImageQuerySizeLod {
            request.operands.lod = self.words(it.args.id(1)?, 1)?;
        }
        let count = request.image.ty.extents();
        self.query(it, request, count)
    }

    fn query(&mut self, it: Operation<'a>, request: Request, count: usize) -> Result<Object> {
        let answer = self.import_image(&request, &[ir::Type::I32; TEXEL_COMPONENTS][..count])?;
        self.texel_result(it, &answer)
    }

    /// Reads the mask at the start of `args`, and the operands that it announces (SPIR-V §3.2.13).
    fn optional_operands(&mut self, request: &mut Request, args: Instruction<'a>) -> Result<()> {
        let Ok(bits) = args.word(0) else { return Ok(()) };
        let mask = Mask::from_bits(bits).ok_or_else(|| error!(Unsupported, "unknown image operands {bits:#x}"))?;
        let mut ids = args.ids(1);
        let mut next = || ids.next().ok_or_else(|| error!(Malformed, "it has too few image operands"));
        let (ty, filters, operands) = (request.image.ty, request.sampler.is_some(), &mut request.operands);
        let dimensions = ty.dimensions();
        for flag in (0..u32::BITS).map(|bit| Mask::from_bits_truncate(1 << bit)).filter(|&flag| mask.intersects(flag)) {
            match (flag, request.op) {
                (Mask::BIAS, ImageOp::Sample) => operands.bias = self.singles(next()?, 1)?,
                (Mask::MIN_LOD, ImageOp::Sample) => operands.min_lod = self.singles(next()?, 1)?,
                (Mask::LOD, ImageOp::Sample) => operands.lod = self.singles(next()?, 1)?,
                (Mask::LOD, ImageOp::Fetch) => operands.lod = self.words(next()?, 1)?,
                (Mask::GRAD, ImageOp::Sample) => {
                    operands.gradients = self.singles(next()?, dimensions)?;
                    operands.gradients.extend(self.singles(next()?, dimensions)?);
                }
                (Mask::CONST_OFFSET | Mask::OFFSET, _) if ty.dim != Dim::DimCube => {
                    let offsets = self.words(next()?, dimensions)?;
                    if filters {
                        operands.offsets = offsets;
                    } else {
                        let moved = operands.coordinates.iter_mut().zip(offsets);
                        moved.for_each(|(coordinate, offset)| {
                            *coordinate = self.b.op(ir::Op::Add, &[*coordinate, offset])
                        });
                    }
                }
                (Mask::CONST_OFFSETS | Mask::OFFSETS, ImageOp::Gather(_)) if ty.dim != Dim::DimCube => {
                    let pairs = self.data(next()?)?;
                    ensure!(
                        self.scalars(pairs.ty())?[..] == [Scalar::Int(32); 8],
                        "a gather has four pairs of offsets"
                    );
                    operands.offsets = pairs.components().into();
                }
                (Mask::SAMPLE, _) if ty.multisampled => operands.sample = self.words(next()?, 1)?,
                // Texels are always coherent, and a view's format says how to extend them.
                (Mask::MAKE_TEXEL_AVAILABLE | Mask::MAKE_TEXEL_VISIBLE, _) => drop(next()?),
                (Mask::NON_PRIVATE_TEXEL | Mask::VOLATILE_TEXEL | Mask::NONTEMPORAL, _) => {}
                (Mask::SIGN_EXTEND | Mask::ZERO_EXTEND, _) => {}
                _ => bail!(Malformed, "it cannot take the operand {flag:?}"),
            }
        }
        Ok(())
    }

    /// The import of a request and its operands, after any check on the texel that it names.
    fn finish_request(&mut self, request: &Request) -> Result<(ImageUse, Values)> {
        let finished = request.finish(self.b)?;
        if self.request.options.check && matches!(request.op, ImageOp::Fetch | ImageOp::Write | ImageOp::TexelPlace) {
            let (b, Image { ty, descriptor }) = (self.b, request.image);
            let operands = ImageOperands { lod: request.operands.lod.clone(), ..Default::default() };
            let query = Request { op: ImageOp::Size, operands, ..*request };
            let size = self.import_image(&query, &[ir::Type::I32; TEXEL_COMPONENTS][..ty.extents()])?;
            let mut size: Vec<ir::I32> = size.into_iter().map(|extent| b.typed(extent)).collect();
            if ty.dim == Dim::DimCube {
                size.resize(ty.texel_coordinates(), b.splat(1));
                size[2] *= CUBE_FACES;
            }
            self.check_texel(descriptor.binding, &request.operands.coordinates, &size)?;
        }
        Ok(finished)
    }

    fn import_image(&mut self, request: &Request, results: &[ir::Type]) -> Result<Values> {
        let (image, args) = self.finish_request(request)?;
        Ok(self.import(Import::Image(image), &args, results))
    }
}

impl Request {
    fn new(op: ImageOp, handle: Handle) -> Result<Self> {
        let Some(image) = handle.image else { bail!(Malformed, "its operand is a sampler, not an image") };
        let filters = matches!(op, ImageOp::Sample | ImageOp::Gather(_) | ImageOp::Lod);
        if filters {
            ensure!(handle.sampler.is_some(), "its image has no sampler");
            ensure!(!image.ty.multisampled && image.ty.dim != Dim::DimBuffer, "this kind of image cannot be sampled");
        }
        Ok(Self { op, image, sampler: handle.sampler.filter(|_| filters), operands: ImageOperands::default() })
    }

    /// The import, and its statement's operands.
    fn finish(&self, b: &ir::Builder) -> Result<(ImageUse, Values)> {
        let Image { ty: ImageType { texel, dim, arrayed, multisampled }, descriptor } = self.image;
        ensure!(dim != Dim::DimSubpassData, "an input attachment can only be read");
        ensure!(self.op.is_query() || multisampled != self.operands.sample.is_empty(), "it needs a sample's number");
        let sampler_element = self.sampler.map_or_else(|| b.constant(0u32), |sampler| sampler.element);
        let mut args = smallvec![descriptor.element, sampler_element];
        let operands = self.operands.flatten(&mut args);
        let instruction = ImageInstruction { op: self.op, dim, arrayed, multisampled, ty: texel.held_as(), operands };
        let sampler = self.sampler.map(|sampler| sampler.binding);
        Ok((ImageUse { instruction, image: descriptor.binding, sampler }, args))
    }
}
