//! Capabilities, types and constants, with specialisation applied.

use spirv::{AddressingModel, BuiltIn, Capability, Dim, MemoryModel, Op, StorageClass};

use super::object::Object;
use super::variables::VariableId;
use super::{Emitter, Operation, unsupported};
use crate::spirv::capabilities;
use crate::spirv::constants::{Constant, ConstantId};
use crate::spirv::error::{Result, bail, ensure, error};
use crate::spirv::reader::{Id, Instruction};
use crate::spirv::types::{ImageType, Numeric, Scalar, Type, TypeId};

/// What a global ID stands for.
#[derive(Clone, Copy)]
pub(super) enum Declared {
    Type(TypeId),
    Constant(ConstantId),
    Variable(VariableId),
}

impl<'a> Emitter<'a> {
    pub(super) fn declare_all(&mut self) -> Result<()> {
        let module = self.module;
        for inst in module.declarations.iter().map(|&offset| module.binary.at(offset)) {
            self.declare(inst).map_err(|error| inst.blame(error))?;
        }
        Ok(())
    }

    fn declare(&mut self, inst: Instruction<'a>) -> Result<()> {
        let (id, declared) = match inst.op {
            Op::Capability => return self.capability(inst.enumerant(0, Capability::from_u32)?),
            Op::MemoryModel => return memory_model(inst),
            Op::Variable => (inst.id(1)?, Declared::Variable(self.global_variable(inst)?)),
            Op::TypeForwardPointer => {
                // Until its pointee is known, it only has to give the structures that hold it their size.
                let class = inst.enumerant(1, StorageClass::from_u32)?;
                let ty = self.types.intern(Type::Pointer { class, pointee: inst.id(0)?, stride: None })?;
                self.globals.entry(inst.id(0)?).or_insert(Declared::Type(ty));
                return Ok(());
            }
            op if op.is_type() => (inst.id(0)?, Declared::Type(self.declare_type(inst.id(0)?, inst.skip(1))?)),
            op if op.is_constant() || op == Op::Undef => {
                (inst.id(1)?, Declared::Constant(self.declare_constant(inst)?))
            }
            _ => return unsupported(),
        };
        let forward = |ty| matches!(self.types[ty], Type::Pointer { pointee, .. } if pointee == id);
        match self.globals.insert(id, declared) {
            None => Ok(()),
            Some(Declared::Type(earlier)) if inst.op == Op::TypePointer && forward(earlier) => Ok(()),
            Some(_) => bail!(Malformed, "{id} is defined twice"),
        }
    }

    fn capability(&self, capability: Capability) -> Result<()> {
        if !capabilities::SUPPORTED.contains(&capability) {
            bail!(Unsupported, "the capability {capability:?} is not supported");
        }
        if capability == Capability::PhysicalStorageBufferAddresses {
            self.require_device_addresses()?;
        }
        Ok(())
    }

    pub(super) fn require_device_addresses(&self) -> Result<()> {
        if !self.request.options.device_addresses {
            bail!(Unsupported, "buffer device addresses are not enabled on this device");
        }
        Ok(())
    }

    fn declare_type(&mut self, id: Id, args: Instruction<'a>) -> Result<TypeId> {
        let decorations = self.module.decorations.of(id);
        let stride = decorations.array_stride;
        let operand_type = |index| self.type_of(args.id(index)?);
        let ty = match args.op {
            Op::TypeVoid => Type::Void,
            Op::TypeBool => Type::Scalar { scalar: Scalar::Bool, signed: false },
            Op::TypeInt => match args.word(0)? {
                width @ (8 | 16 | 32 | 64) => Type::Scalar { scalar: Scalar::Int(width), signed: args.word(1)? != 0 },
                width => bail!(Unsupported, "integers have 8, 16, 32 or 64 bits, not {width}"),
            },
            Op::TypeFloat => match *args.operands {
                [width @ (16 | 32 | 64)] => Type::Scalar { scalar: Scalar::Float(width), signed: true },
                _ => bail!(Unsupported, "floats are IEEE 754 numbers of 16, 32 or 64 bits"),
            },
            Op::TypeVector => Type::Vector { element: operand_type(0)?, count: args.word(1)? },
            Op::TypeMatrix => Type::Matrix { column: operand_type(0)?, count: args.word(1)? },
            Op::TypeArray => match u32::try_from(self.constant_bits(args.id(1)?)?) {
                Ok(length @ 1..) => Type::Array { element: operand_type(0)?, length: Some(length), stride },
                _ => bail!(Malformed, "an array's length is from 1 to {}", u32::MAX),
            },
            Op::TypeRuntimeArray => Type::Array { element: operand_type(0)?, length: None, stride },
            Op::TypeStruct => {
                let field = |(ty, index)| Ok((self.type_of(ty)?, *self.module.decorations.of_member(id, index)));
                let fields = args.ids(0).zip(0..).map(field).collect::<Result<Vec<_>>>()?;
                self.charge(fields.len() as u64)?;
                return self.types.intern_struct(&fields, decorations.buffer_block);
            }
            Op::TypePointer => {
                Type::Pointer { class: args.enumerant(0, StorageClass::from_u32)?, pointee: args.id(1)?, stride }
            }
            Op::TypeImage => Type::Image(self.image_type(args)?),
            Op::TypeSampler => Type::Sampler,
            Op::TypeSampledImage => match self.types[operand_type(0)?] {
                Type::Image(image) => Type::SampledImage(image),
                _ => bail!(Malformed, "its operand is not an image type"),
            },
            Op::TypeFunction => Type::Function,
            _ => return unsupported(),
        };
        self.types.intern(ty)
    }

    fn image_type(&self, args: Instruction<'a>) -> Result<ImageType> {
        let texel = self.types.numeric(self.type_of(args.id(0)?)?)?;
        let Numeric { scalar: texel @ (Scalar::Int(32) | Scalar::Float(32)), rows: 1, .. } = texel else {
            bail!(Unsupported, "texels are of int32 or float32, not {texel}");
        };
        let dim = args.enumerant(1, Dim::from_u32)?;
        if matches!(dim, Dim::DimRect | Dim::DimTileImageDataEXT) {
            bail!(Unsupported, "{dim:?} images are not supported");
        }
        let (arrayed, multisampled) = (args.word(3)? != 0, args.word(4)? != 0);
        ensure!(!arrayed || !matches!(dim, Dim::Dim3D | Dim::DimBuffer), "{dim:?} images have no layers");
        ensure!(!multisampled || matches!(dim, Dim::Dim2D | Dim::DimSubpassData), "{dim:?} images have one sample");
        Ok(ImageType { texel, dim, arrayed, multisampled })
    }

    fn declare_constant(&mut self, inst: Instruction<'a>) -> Result<ConstantId> {
        let (ty, args) = (self.type_of(inst.id(0)?)?, inst.skip(2));
        let decorations = self.module.decorations.of(inst.id(1)?);
        let specialisable = matches!(inst.op, Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse);
        let given = decorations.spec_id.filter(|_| specialisable).and_then(|id| self.request.specialisation.get(id));
        let scalar = if let Type::Scalar { scalar, .. } = self.types[ty] { Some(scalar) } else { None };
        let constant = match (inst.op, scalar) {
            (Op::ConstantNull | Op::Undef, _) => Constant::Null,
            (Op::ConstantTrue | Op::SpecConstantTrue, Some(Scalar::Bool)) => {
                Constant::Scalar(given.is_none_or(|bits| bits != 0).into())
            }
            (Op::ConstantFalse | Op::SpecConstantFalse, Some(Scalar::Bool)) => {
                Constant::Scalar(given.is_some_and(|bits| bits != 0).into())
            }
            (Op::Constant | Op::SpecConstant, Some(Scalar::Int(width) | Scalar::Float(width))) => {
                let high = if width == 64 { args.word(1)? } else { 0 };
                Constant::Scalar(given.unwrap_or(u64::from(high) << 32 | u64::from(args.word(0)?)))
            }
            (Op::ConstantComposite | Op::SpecConstantComposite, None) => self.constant_composite(ty, args)?,
            (Op::SpecConstantOp, _) => {
                let op = args.enumerant(0, Op::from_u32)?;
                return self.fold(Operation { op, ty, decorations, half: false, args: args.skip(1) });
            }
            _ => bail!(Malformed, "it cannot give {}", self.types.describe(ty)),
        };
        let constant = self.constants.intern(&self.types, ty, constant);
        if decorations.built_in == Some(BuiltIn::WorkgroupSize) {
            self.fix_workgroup_size(constant)?;
        }
        Ok(constant)
    }

    fn constant_composite(&mut self, ty: TypeId, args: Instruction<'a>) -> Result<Constant> {
        let wanted = self.types.part_count(ty);
        ensure!(wanted == Some(args.operands.len()), "{} has other parts than these", self.types.describe(ty));
        let part = |(id, index): (Id, u32)| {
            let part = self.as_constant(id).ok_or_else(|| error!(Malformed, "{id} is not a constant"))?;
            let (found, wanted) = (self.constants.type_of(part), self.types.part(ty, index)?.0);
            // An aggregate must match exactly, or constants could nest deeper than types may.
            let is_aggregate = matches!(self.types[found], Type::Array { .. } | Type::Struct { .. });
            ensure!(found == wanted || !is_aggregate, "{id} is not of the type of part {index}");
            self.check_type(found, wanted)?;
            Ok(part)
        };
        args.ids(0).zip(0..).map(part).collect::<Result<_>>().map(Constant::Composite)
    }

    /// Runs an instruction's ordinary emitter on constants, which the builder folds, and interns the outcome.
    fn fold(&mut self, it: Operation<'a>) -> Result<ConstantId> {
        let bits = match self.compute(it)? {
            Object::Data(data) => data.components().iter().map(|&v| Some(self.b.as_constant(v)?.bits())).collect(),
            _ => None,
        };
        let bits: Vec<u64> = bits.ok_or_else(|| error!(Malformed, "its operands are not all constants"))?;
        ensure!(bits.len() as u64 == self.types.components(it.ty), "it cannot give {}", self.types.describe(it.ty));
        Ok(self.constants.intern_bits(&self.types, it.ty, &mut bits.into_iter()))
    }
}

fn memory_model(inst: Instruction<'_>) -> Result<()> {
    match (inst.enumerant(0, AddressingModel::from_u32)?, inst.enumerant(1, MemoryModel::from_u32)?) {
        (AddressingModel::Physical32 | AddressingModel::Physical64, _) | (_, MemoryModel::OpenCL) => {
            bail!(Unsupported, "this is a module for OpenCL")
        }
        _ => Ok(()),
    }
}
