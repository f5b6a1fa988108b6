//! Pointers, and the instructions that derive one from another.
//!
//! A pointer names its object symbolically and holds only indices and offsets as IR values. The object's address and
//! size are looked up at each access, so no value that a shader can forge leads outside an object. Device addresses are
//! the one exception.

use std::rc::Rc;

use cranelift_entity::EntityRef;
use spirv::{Op, StorageClass};

use super::object::{Intermediate, Object};
use super::ports::Port;
use super::variables::{OwnId, VariableId};
use super::{Emitter, Operation};
use crate::ir::{self, Builder, U32, Value, Values};
use crate::routines::maths::Int;
use crate::routines::maths::Signedness::{Signed, Unsigned};
use crate::spirv::ImageUse;
use crate::spirv::constants::ConstantId;
use crate::spirv::error::{Result, bail, ensure, error};
use crate::spirv::layout::{Layout, Rule};
use crate::spirv::reader::Id;
use crate::spirv::types::{Type, TypeId};

/// No object reaches this offset.
const FAR: u32 = i32::MAX as u32;

/// The object that a pointer leads into.
#[derive(Clone)]
pub(super) enum Root {
    Own(OwnId),
    /// A variable that only ever holds this constant.
    Table(ConstantId),
    Input(Rc<[Port]>),
    PushConstants,
    Shared {
        variable: VariableId,
        start: u32,
        size: u32,
    },
    /// An element of a variable's array of descriptors, and the buffer itself once `in_block`.
    Descriptor {
        variable: VariableId,
        element: Value,
        in_block: bool,
    },
    /// A variable pointer: `variable` is one more than a [`VariableId`], and anything else is null.
    Chosen {
        variable: Value,
        element: Value,
    },
    Address(Value),
    /// A texel, with the operands that ask for its place.
    Texel(ImageUse, Values),
}

#[derive(Clone)]
pub(super) struct Pointer {
    pub ty: TypeId,
    pub class: StorageClass,
    pub pointee: TypeId,
    pub root: Root,
    pub layout: Layout,
    /// The place is `offset + displacement` from the object's start, in the layout's unit.
    pub offset: Value,
    pub displacement: u32,
    /// Where indices are clamped, the most that `offset` can be.
    pub reach: u32,
    /// The stride of the last array that it indexed.
    stride: Option<u32>,
    /// Whether the block's member that it leads into is `NonWritable`, and not `Coherent` or `Volatile`.
    pub read_only: bool,
}

impl Pointer {
    pub fn new(b: &Builder, ty: TypeId, class: StorageClass, pointee: TypeId, root: Root) -> Self {
        let layout = Layout::new(match root {
            Root::Own(_) | Root::Table(_) | Root::Input(_) => Rule::Components,
            _ if class == StorageClass::Workgroup => Rule::Packed,
            _ => Rule::Explicit,
        });
        let offset = b.constant(0u32);
        Self { ty, class, pointee, root, layout, offset, displacement: 0, reach: 0, stride: None, read_only: false }
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let of_root = match &mut self.root {
            Root::Descriptor { element: value, .. } | Root::Address(value) => vec![value],
            Root::Chosen { variable, element } => vec![variable, element],
            Root::Texel(_, operands) => operands.iter_mut().collect(),
            _ => Vec::new(),
        };
        of_root.into_iter().chain([&mut self.offset])
    }

    /// The whole distance from the object's start.
    pub fn position<'b>(&self, b: &'b Builder) -> U32<'b> {
        b.typed::<u32>(self.offset) + self.displacement
    }

    fn displace(&mut self, distance: u64) {
        self.displacement = distance.saturating_add(self.displacement.into()).min(FAR.into()) as u32;
    }

    /// Whether an index out of range is clamped, rather than left for the access to check. Clamping keeps each cell of
    /// a variable to its own type.
    fn clamps(&self) -> bool {
        self.layout.rule == Rule::Components || matches!(self.root, Root::PushConstants)
    }
}

impl<'a> Emitter<'a> {
    pub(super) fn pointer(&mut self, id: Id) -> Result<Pointer> {
        let data = match self.object(id)? {
            Object::Pointer(pointer) => return Ok(pointer),
            Object::Data(data) => data,
            Object::Handle(_) => bail!(Malformed, "{id} is not a pointer"),
        };
        let (class, pointee) = self.pointee(data.ty())?;
        match (class, data.components()) {
            (StorageClass::PhysicalStorageBuffer, &[address]) => {
                self.require_device_addresses()?;
                Ok(Pointer::new(self.b, data.ty(), class, pointee, Root::Address(address)))
            }
            (StorageClass::StorageBuffer | StorageClass::Workgroup, &[variable, element, offset]) => {
                let root = Root::Chosen { variable, element };
                Ok(Pointer { offset, ..Pointer::new(self.b, data.ty(), class, pointee, root) })
            }
            _ => bail!(Malformed, "a {class:?} pointer cannot be variable"),
        }
    }

    /// The components that stand for a pointer while it is selected, stored or converted.
    pub(super) fn pointer_as_data(&self, pointer: &Pointer) -> Result<Intermediate> {
        let b = self.b;
        let position = pointer.position(b);
        let number = |variable: VariableId| b.constant(variable.index() as u32 + 1);
        let components = match pointer.root {
            Root::Address(base) => vec![(b.typed::<u64>(base) + position.to_u64()).value()],
            Root::Chosen { variable, element } => vec![variable, element, position.value()],
            Root::Shared { variable, .. } => vec![number(variable), b.constant(0u32), position.value()],
            Root::Descriptor { variable, element, in_block: true } if pointer.class == StorageClass::StorageBuffer => {
                vec![number(variable), element, position.value()]
            }
            _ => bail!(Malformed, "this {:?} pointer cannot be selected or stored", pointer.class),
        };
        Ok(Intermediate::new(pointer.ty, components))
    }

    /// Notes that a pointer has passed any arrays of descriptors and reached a buffer's block.
    pub(super) fn enter_block(&self, pointer: &mut Pointer) {
        if let (Root::Descriptor { in_block, .. }, Type::Struct { .. }) =
            (&mut pointer.root, &self.types[pointer.pointee])
        {
            *in_block = true;
        }
    }

    pub(super) fn access_chain(&mut self, it: Operation<'a>) -> Result<Object> {
        let base = self.pointer(it.args.id(0)?)?;
        self.follow(it, base, 1)
    }

    /// `OpPtrAccessChain`: takes the base for an element of an array, and steps along that first.
    pub(super) fn pointer_access_chain(&mut self, it: Operation<'a>) -> Result<Object> {
        let b = self.b;
        let mut pointer = self.pointer(it.args.id(0)?)?;
        let steps = self.ints(it.args.id(1)?, 1)?[0];
        if b.as_constant(steps.value()).is_none_or(|steps| steps.bits() != 0) {
            match (self.pointer_stride(&pointer), &mut pointer.root) {
                (Ok(stride), Root::Address(base)) => *base = advanced(*base, steps, stride.into()),
                // A block has no stride: its neighbours are the descriptors beside it.
                (Err(_), Root::Descriptor { element, .. } | Root::Chosen { element, .. }) => {
                    *element = (steps.word(Signed) + b.typed::<u32>(*element)).value();
                }
                (Ok(stride), Root::Descriptor { .. } | Root::Chosen { .. } | Root::Shared { .. }) => {
                    // The step may be backwards, so the displacement must wrap with it.
                    pointer.offset = (pointer.position(b) + steps.word(Signed) * stride).value();
                    pointer.displacement = 0;
                }
                (stride, _) => {
                    return stride.and(Err(error!(Malformed, "it cannot move a {:?} pointer", pointer.class)));
                }
            }
        }
        self.follow(it, pointer, 2)
    }

    fn pointer_stride(&self, pointer: &Pointer) -> Result<u32> {
        match self.types[pointer.ty] {
            _ if pointer.layout.rule == Rule::Packed => Ok(self.types.measures(pointer.pointee).packed_size as u32),
            Type::Pointer { stride: Some(stride), .. } => Ok(stride),
            _ => bail!(Malformed, "the pointer's type has no ArrayStride"),
        }
    }

    /// Applies the indices from operand `first` on.
    fn follow(&mut self, it: Operation<'a>, mut pointer: Pointer, first: usize) -> Result<Object> {
        self.charge(it.args.operands.len() as u64)?;
        for index in it.args.ids(first) {
            if let Type::Struct { members, .. } = &self.types[pointer.pointee] {
                let number = self.constant_bits(index)?;
                let Some(member) = usize::try_from(number).ok().and_then(|number| members.get(number)) else {
                    bail!(Malformed, "a structure of {} has no member {number}", members.len());
                };
                let (offset, layout) = pointer.layout.member(member)?;
                pointer.displace(offset);
                (pointer.pointee, pointer.layout) = (member.ty, layout);
                pointer.read_only |= member.decorations.is_read_only();
            } else {
                let index = self.ints(index, 1)?[0];
                self.index(&mut pointer, index)?;
            }
        }
        let (class, declared) = self.pointee(it.ty)?;
        ensure!(class == pointer.class, "it cannot turn a {:?} pointer into a {class:?} one", pointer.class);
        self.check_type(pointer.pointee, declared)?;
        Ok(Object::Pointer(Pointer { ty: it.ty, ..pointer }))
    }

    /// Moves to an element of a vector, matrix or array.
    fn index(&mut self, pointer: &mut Pointer, index: Int<'a>) -> Result<()> {
        let b = self.b;
        let length = self.types.elements(pointer.pointee).map(|(_, length)| length);
        match length {
            Some(length) => self.check_index(index.word(Unsigned), length)?,
            None => ensure!(!pointer.clamps(), "only a buffer can hold a runtime array"),
        }
        if let Root::Descriptor { element, in_block: false, .. } = &mut pointer.root {
            let Type::Array { element: inner, .. } = self.types[pointer.pointee] else {
                bail!(Malformed, "{} is no array of descriptors", self.types.describe(pointer.pointee));
            };
            *element = (b.typed::<u32>(*element) * length.unwrap_or(0) + index.word(Signed)).value();
            pointer.pointee = inner;
            self.enter_block(pointer);
            return Ok(());
        }
        let (element, stride, layout) = pointer.layout.element(&self.types, pointer.pointee)?;
        (pointer.pointee, pointer.layout) = (element, layout);
        if let (Root::Address(base), 64) = (&mut pointer.root, index.width()) {
            *base = advanced(*base, index, stride);
            return Ok(());
        }

        let stride = stride.min(FAR.into()) as u32;
        pointer.stride = Some(stride);
        let mut index =
            if index.width() == 64 { index.apply(ir::Op::UMin, index.like(FAR.into())) } else { index }.word(Unsigned);
        let last = length.map_or(0, |length| length - 1);
        if pointer.clamps() {
            index = index.min(last);
        }
        if let Some(index) = index.as_constant() {
            pointer.displace(u64::from(index) * u64::from(stride));
            return Ok(());
        }
        let offset = b.typed::<u32>(pointer.offset);
        pointer.reach = pointer.reach.saturating_add(last.saturating_mul(stride));
        pointer.offset = match pointer.root {
            Root::Descriptor { .. } if self.request.options.exact_bounds || self.request.options.check => {
                offset.min(FAR) + index.min(FAR / stride.max(1) + 1).min(FAR) * stride
            }
            _ => offset + index * stride,
        }
        .value();
        Ok(())
    }

    pub(super) fn array_length(&mut self, it: Operation<'a>) -> Result<Object> {
        let pointer = self.pointer(it.args.id(0)?)?;
        let member = match &self.types[pointer.pointee] {
            Type::Struct { members, .. } => members.get(it.args.word(1)? as usize),
            _ => None,
        };
        let member = member.ok_or_else(|| error!(Malformed, "its operands name no member of a block"))?;
        let (offset, layout) = pointer.layout.member(member)?;
        let (_, stride, _) = layout.element(&self.types, member.ty)?;
        let start = pointer.position(self.b) + offset as u32;
        let (_, size) = self.buffer(&pointer)?;
        self.int_result(it, Unsigned, [(size.max(start) - start) / stride as u32])
    }

    pub(super) fn pointers_equal(&mut self, it: Operation<'a>) -> Result<Object> {
        let b = self.b;
        let first = self.data(it.args.id(0)?)?;
        self.pointee(first.ty())?;
        let second = self.data_of(it.args.id(1)?, first.ty())?;
        let pairs = first.components().iter().zip(second.components());
        let equal = pairs.fold(b.splat(true), |all, (&x, &y)| all & b.typed::<bool>(b.op(ir::Op::Eq, &[x, y])));
        self.result(it, [if it.op == Op::PtrEqual { equal } else { !equal }.value()])
    }

    pub(super) fn pointer_difference(&mut self, it: Operation<'a>) -> Result<Object> {
        let (first, second) = (self.pointer(it.args.id(0)?)?, self.pointer(it.args.id(1)?)?);
        let stride = self.pointer_stride(&first).or_else(|missing| first.stride.ok_or(missing))?;
        let distance = Int::from(first.position(self.b) - second.position(self.b));
        self.int_result(it, Signed, [distance.apply(ir::Op::SDiv, distance.like(stride.into()))])
    }
}

/// A device address moved by `steps` of `stride` bytes.
fn advanced(address: Value, steps: Int<'_>, stride: u64) -> Value {
    let steps = steps.resize(64, Signed);
    steps.builder().op(ir::Op::Add, &[address, steps.apply(ir::Op::Mul, steps.like(stride)).value()])
}
