//! Fetches operands with their types checked, and makes results.

use smallvec::SmallVec;

use super::declarations::Declared;
use super::object::{Intermediate, Object};
use super::{Emitter, Operation};
use crate::ir::{self, Bool, U32, Value, Values};
use crate::routines::maths::convert::{self, Rounding};
use crate::routines::maths::linear::Reals;
use crate::routines::maths::{Int, Real, Signedness};
use crate::spirv::constants::{Constant, ConstantId};
use crate::spirv::error::{Result, bail, ensure};
use crate::spirv::reader::Id;
use crate::spirv::types::{Numeric, Scalar, TypeId};

pub(super) type Ints<'a> = SmallVec<[Int<'a>; 4]>;

pub(super) const BOOL: Numeric = Numeric::vector(Scalar::Bool, 1);
pub(super) const WORD: Numeric = Numeric::vector(Scalar::Int(32), 1);

impl<'a> Emitter<'a> {
    pub(super) fn type_of(&self, id: Id) -> Result<TypeId> {
        let Some(&Declared::Type(ty)) = self.globals.get(&id) else { bail!(Malformed, "{id} is not a type") };
        Ok(ty)
    }

    pub(super) fn as_constant(&self, id: Id) -> Option<ConstantId> {
        if let Some(&Declared::Constant(constant)) = self.globals.get(&id) { Some(constant) } else { None }
    }

    /// An operand that must be a scalar constant.
    pub(super) fn constant_bits(&self, id: Id) -> Result<u64> {
        let Some(&Constant::Scalar(bits)) = self.as_constant(id).map(|constant| self.constants.get(constant)) else {
            bail!(Malformed, "{id} is not a scalar constant");
        };
        Ok(bits)
    }

    /// The type of each component, after charging for them.
    pub(super) fn scalars(&mut self, ty: TypeId) -> Result<SmallVec<[Scalar; 4]>> {
        self.charge_for(ty)?;
        Ok(self.types.scalars(ty))
    }

    pub(super) fn constant_data(&mut self, constant: ConstantId) -> Result<Intermediate> {
        let ty = self.constants.type_of(constant);
        let scalars = self.scalars(ty)?;
        let bits = self.constants.bits(&self.types, constant);
        let value = |(scalar, bits): (Scalar, u64)| self.b.constant(ir::Constant::new(scalar.held_as(), bits));
        Ok(Intermediate::new(ty, &scalars.into_iter().zip(bits).map(value).collect::<Values>()[..]))
    }

    pub(super) fn object(&mut self, id: Id) -> Result<Object> {
        if let Some(local) = self.local(id)? {
            return Ok(local);
        }
        match self.globals.get(&id) {
            Some(&Declared::Constant(constant)) => self.constant_data(constant).map(Object::Data),
            Some(&Declared::Variable(variable)) => self.global_pointer(variable).map(Object::Pointer),
            Some(Declared::Type(_)) => bail!(Malformed, "{id} is a type, where a value is needed"),
            None => bail!(Malformed, "{id} is not defined before this use"),
        }
    }

    pub(super) fn data(&mut self, id: Id) -> Result<Intermediate> {
        match self.object(id)? {
            Object::Data(data) => Ok(data),
            Object::Pointer(pointer) => self.pointer_as_data(&pointer),
            Object::Handle(_) => bail!(Unsupported, "{id} is an image or sampler, which cannot be selected or stored"),
        }
    }

    /// Checks that a value of type `found` can stand for one of type `wanted`. Signedness and layout may differ.
    pub(super) fn check_type(&mut self, found: TypeId, wanted: TypeId) -> Result<()> {
        let alike = found == wanted || self.scalars(found)? == self.scalars(wanted)?;
        ensure!(alike, "{} is given where {} is needed", self.types.describe(found), self.types.describe(wanted));
        Ok(())
    }

    pub(super) fn data_of(&mut self, id: Id, ty: TypeId) -> Result<Intermediate> {
        let data = self.data(id)?;
        self.check_type(data.ty(), ty)?;
        Ok(data)
    }

    /// A scalar, vector or matrix of any kind.
    pub(super) fn numeric(&mut self, id: Id) -> Result<(Numeric, Values)> {
        let data = self.data(id)?;
        Ok((self.types.numeric(data.ty())?, data.components().into()))
    }

    pub(super) fn shape(&mut self, id: Id) -> Result<Numeric> {
        Ok(self.numeric(id)?.0)
    }

    pub(super) fn values(&mut self, id: Id, wanted: Numeric) -> Result<Values> {
        let (found, values) = self.numeric(id)?;
        ensure!(found == wanted, "{id} is {found}, where {wanted} is needed");
        Ok(values)
    }

    pub(super) fn condition(&mut self, id: Id) -> Result<Bool<'a>> {
        Ok(self.b.typed(self.values(id, BOOL)?[0]))
    }

    /// `count` integers of any one width.
    pub(super) fn ints(&mut self, id: Id, count: usize) -> Result<Ints<'a>> {
        let found = self.shape(id)?;
        self.ints_of(id, Numeric::vector(found.scalar, count))
    }

    pub(super) fn ints_of(&mut self, id: Id, shape: Numeric) -> Result<Ints<'a>> {
        let width = int_width(shape)?;
        Ok(self.values(id, shape)?.into_iter().map(|value| Int::new(self.b, value, width)).collect())
    }

    /// An integer of any width, as 32 bits.
    pub(super) fn word(&mut self, id: Id, signedness: Signedness) -> Result<U32<'a>> {
        Ok(self.ints(id, 1)?[0].word(signedness))
    }

    /// Operand `index` as floats to compute with: an f16 is widened, and in relaxed arithmetic an f32 is rounded.
    pub(super) fn reals(&mut self, it: Operation<'a>, index: usize, shape: Numeric) -> Result<Reals<'a>> {
        let id = it.args.id(index)?;
        ensure!(matches!(shape.scalar, Scalar::Float(_)), "it works on floats, not on {shape}");
        let mut values = self.values(id, shape)?;
        if it.half && !self.half_results.contains(&id) {
            self.round_singles(&mut values);
        }
        Ok(values.into_iter().map(|value| self.widened(value)).collect())
    }

    /// Operand `index` as floats of any shape.
    pub(super) fn any_reals(&mut self, it: Operation<'a>, index: usize) -> Result<(Numeric, Reals<'a>)> {
        let shape = self.shape(it.args.id(index)?)?;
        Ok((shape, self.reals(it, index, shape)?))
    }

    /// The first `count` components of a float operand, as f32.
    pub(super) fn singles(&mut self, id: Id, count: usize) -> Result<Values> {
        let (shape, values) = self.numeric(id)?;
        float_width(shape)?;
        ensure!(values.len() >= count, "{id} is {shape}, where {count} components are needed");
        Ok(values[..count].iter().map(|&value| self.widened(value).single().value()).collect())
    }

    /// The first `count` components of an integer operand, as signed 32-bit numbers.
    pub(super) fn words(&mut self, id: Id, count: usize) -> Result<Values> {
        let shape = self.shape(id)?;
        ensure!(shape.count() >= count, "{id} is {shape}, where {count} components are needed");
        Ok(self.ints_of(id, shape)?[..count].iter().map(|int| int.word(Signedness::Signed).value()).collect())
    }

    /// A float of any width, as one to compute with.
    pub(super) fn widened(&self, value: Value) -> Real<'a> {
        match self.b.ty(value) {
            ir::Type::I32 => self.b.typed::<u32>(value).half_to_f32().into(),
            _ => Real::new(self.b, value),
        }
    }

    /// Rounds each f32 to the precision and range of an f16.
    pub(super) fn round_singles(&self, values: &mut [Value]) {
        for value in values.iter_mut().filter(|value| self.b.ty(**value) == ir::Type::F32) {
            *value = self.b.op(ir::Op::RoundToHalf, &[*value]);
        }
    }

    /// Bundles an operation's result, which must suit its declared type.
    pub(super) fn bundle(
        &mut self,
        it: Operation<'a>,
        values: impl IntoIterator<Item = Value>,
    ) -> Result<Intermediate> {
        let mut values: Values = values.into_iter().collect();
        let held = self.scalars(it.ty)?.into_iter().map(Scalar::held_as);
        let suits = held.eq(values.iter().map(|&value| self.b.ty(value)));
        ensure!(suits, "its result cannot be {}", self.types.describe(it.ty));
        if it.half {
            self.round_singles(&mut values);
        }
        Ok(Intermediate::new(it.ty, &values[..]))
    }

    pub(super) fn result(&mut self, it: Operation<'a>, values: impl IntoIterator<Item = Value>) -> Result<Object> {
        self.bundle(it, values).map(Object::Data)
    }

    /// A result of floats, rounded to its declared width.
    pub(super) fn real_result(
        &mut self,
        it: Operation<'a>,
        reals: impl IntoIterator<Item = Real<'a>>,
    ) -> Result<Object> {
        let width = float_width(self.types.numeric(it.ty)?)?;
        self.result(it, reals.into_iter().map(|real| rounded(real, width, Rounding::Nearest)))
    }

    /// A result of integers, extended or cut to its declared width.
    pub(super) fn int_result(
        &mut self,
        it: Operation<'a>,
        signedness: Signedness,
        ints: impl IntoIterator<Item: Into<Int<'a>>>,
    ) -> Result<Object> {
        let width = int_width(self.types.numeric(it.ty)?)?;
        self.result(it, ints.into_iter().map(|int| int.into().resize(width, signedness).value()))
    }

    /// Applies `f` to each component of `N` operands that have the result's float type.
    pub(super) fn map_reals<const N: usize>(
        &mut self,
        it: Operation<'a>,
        f: &dyn Fn([Real<'a>; N]) -> Real<'a>,
    ) -> Result<Object> {
        let shape = self.types.numeric(it.ty)?;
        let operands = (0..N).map(|index| self.reals(it, index, shape)).collect::<Result<Vec<_>>>()?;
        self.real_result(it, (0..shape.count()).map(|i| f(std::array::from_fn(|operand| operands[operand][i]))))
    }

    /// Applies `f` to each component of `N` operands that have the result's integer type.
    pub(super) fn map_ints<const N: usize>(
        &mut self,
        it: Operation<'a>,
        f: &dyn Fn([Int<'a>; N]) -> Int<'a>,
    ) -> Result<Object> {
        let shape = self.types.numeric(it.ty)?;
        let operands = (0..N).map(|index| self.ints_of(it.args.id(index)?, shape)).collect::<Result<Vec<_>>>()?;
        self.result(it, (0..shape.count()).map(|i| f(std::array::from_fn(|operand| operands[operand][i])).value()))
    }
}

pub(super) fn int_width(shape: Numeric) -> Result<u32> {
    let Scalar::Int(width) = shape.scalar else { bail!(Malformed, "integers are needed, not {shape}") };
    Ok(width)
}

pub(super) fn float_width(shape: Numeric) -> Result<u32> {
    let Scalar::Float(width) = shape.scalar else { bail!(Malformed, "floats are needed, not {shape}") };
    Ok(width)
}

/// The value that holds `real` as a float of `width` bits.
pub(super) fn rounded(real: Real<'_>, width: u32, rounding: Rounding) -> Value {
    match width {
        16 => convert::to_half(real, rounding).value(),
        32 => convert::to_single(real, rounding).value(),
        _ => real.double().value(),
    }
}
