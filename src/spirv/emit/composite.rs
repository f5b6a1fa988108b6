//! Instructions that build composites and take them apart. Most only rearrange a bundle, and emit no code.

use std::ops::Range;

use spirv::Op;

use super::object::Object;
use super::{Emitter, Operation, unsupported};
use crate::ir::{self, Values};
use crate::routines::maths::Signedness::Unsigned;
use crate::spirv::constants::Constant;
use crate::spirv::error::{Result, bail, ensure};
use crate::spirv::types::{Numeric, TypeId};

/// The selector of `OpVectorShuffle` that leaves a component undefined.
const UNDEFINED_COMPONENT: u32 = u32::MAX;

impl<'a> Emitter<'a> {
    pub(super) fn composite(&mut self, it: Operation<'a>) -> Result<Object> {
        self.charge(it.args.operands.len() as u64)?;
        match it.op {
            Op::Undef => {
                let null = self.constants.intern(&self.types, it.ty, Constant::Null);
                self.constant_data(null).map(Object::Data)
            }
            Op::CopyObject | Op::CopyLogical | Op::ExpectKHR => self.copy(it),
            Op::CompositeConstruct => self.construct(it),
            Op::CompositeExtract => self.extract(it),
            Op::CompositeInsert => self.insert(it),
            Op::VectorShuffle => self.shuffle(it),
            Op::VectorExtractDynamic => self.extract_dynamic(it),
            Op::VectorInsertDynamic => self.insert_dynamic(it),
            Op::Transpose => {
                let (Numeric { rows, columns, .. }, values) = self.numeric(it.args.id(0)?)?;
                self.result(it, (0..values.len()).map(|i| values[i % columns * rows + i / columns]))
            }
            _ => unsupported(),
        }
    }

    fn copy(&mut self, it: Operation<'a>) -> Result<Object> {
        match self.object(it.args.id(0)?)? {
            Object::Data(data) => {
                self.check_type(data.ty(), it.ty)?;
                self.result(it, data.components().iter().copied())
            }
            pointer_or_handle => Ok(pointer_or_handle),
        }
    }

    fn construct(&mut self, it: Operation<'a>) -> Result<Object> {
        let mut values = Values::new();
        for id in it.args.ids(0) {
            let part = self.data(id)?;
            let fits = (values.len() + part.components().len()) as u64 <= self.types.components(it.ty);
            ensure!(fits, "it has more components than {}", self.types.describe(it.ty));
            self.charge(part.components().len() as u64)?;
            values.extend_from_slice(part.components());
        }
        self.result(it, values)
    }

    /// The type of the part that `indices` lead to, and its components' places in the whole.
    fn locate(&self, whole: TypeId, indices: &[u32]) -> Result<(TypeId, Range<usize>)> {
        let (mut ty, mut first) = (whole, 0);
        for &index in indices {
            let (part, offset) = self.types.part(ty, index)?;
            (ty, first) = (part, first + offset as usize);
        }
        Ok((ty, first..first + self.types.components(ty) as usize))
    }

    fn extract(&mut self, it: Operation<'a>) -> Result<Object> {
        let (id, mut indices) = (it.args.id(0)?, it.args.rest(1));
        let whole = match self.as_constant(id) {
            // Only the part of a large constant is worth bundling.
            Some(mut constant) => {
                while let (Constant::Composite(parts), [index, rest @ ..]) = (self.constants.get(constant), indices)
                    && let Some(&part) = parts.get(*index as usize)
                {
                    (constant, indices) = (part, rest);
                }
                self.constant_data(constant)?
            }
            None => self.data(id)?,
        };
        let (ty, place) = self.locate(whole.ty(), indices)?;
        self.check_type(ty, it.ty)?;
        self.result(it, whole.components()[place].iter().copied())
    }

    fn insert(&mut self, it: Operation<'a>) -> Result<Object> {
        let mut values = self.data_of(it.args.id(1)?, it.ty)?.components().to_vec();
        let (ty, place) = self.locate(it.ty, it.args.rest(2))?;
        values[place].copy_from_slice(self.data_of(it.args.id(0)?, ty)?.components());
        self.result(it, values)
    }

    fn shuffle(&mut self, it: Operation<'a>) -> Result<Object> {
        let (shape, mut both) = self.numeric(it.args.id(0)?)?;
        both.extend(self.numeric(it.args.id(1)?)?.1);
        let zero = self.b.constant(ir::Constant::zero(shape.scalar.held_as()));
        let pick = |&index: &u32| match both.get(index as usize) {
            Some(&value) => Ok(value),
            None if index == UNDEFINED_COMPONENT => Ok(zero),
            None => bail!(Malformed, "its vectors have no component {index}"),
        };
        let values = it.args.rest(2).iter().map(pick).collect::<Result<Values>>()?;
        self.result(it, values)
    }

    /// An index out of range reads the first component.
    fn extract_dynamic(&mut self, it: Operation<'a>) -> Result<Object> {
        let b = self.b;
        let ((_, values), index) = (self.numeric(it.args.id(0)?)?, self.word(it.args.id(1)?, Unsigned)?);
        let others = values[1..].iter().zip(1..);
        self.result(it, [others.fold(values[0], |x, (&y, i)| b.op(ir::Op::Select, &[index.eq(i).value(), y, x]))])
    }

    /// An index out of range changes nothing.
    fn insert_dynamic(&mut self, it: Operation<'a>) -> Result<Object> {
        let b = self.b;
        let (shape, values) = self.numeric(it.args.id(0)?)?;
        let new = self.values(it.args.id(1)?, Numeric::vector(shape.scalar, 1))?[0];
        let index = self.word(it.args.id(2)?, Unsigned)?;
        self.result(it, values.iter().zip(0..).map(|(&old, i)| b.op(ir::Op::Select, &[index.eq(i).value(), new, old])))
    }
}
