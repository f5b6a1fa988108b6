//! Comparisons, Boolean instructions and selection.

use spirv::Op;

use super::object::Object;
use super::{Emitter, Operation, unsupported};
use crate::ir::Op::{And, Eq, FEq, FLe, FLt, Ne, Or, SLe, SLt, ULe, ULt};
use crate::ir::{self, Bool};
use crate::routines::maths::Real;
use crate::spirv::error::{Result, ensure};
use crate::spirv::types::{Numeric, Scalar};

/// Which operand a comparison takes first.
const AS_GIVEN: [usize; 2] = [0, 1];
const SWAPPED: [usize; 2] = [1, 0];

impl<'a> Emitter<'a> {
    pub(super) fn logic(&mut self, it: Operation<'a>) -> Result<Object> {
        match it.op {
            Op::Any => self.fold_bools(it, Or),
            Op::All => self.fold_bools(it, And),
            Op::Select => self.select(it),
            Op::LogicalNot => self.map_bools(it, |[x]| !x),
            Op::LogicalOr => self.map_bools(it, |[x, y]| x | y),
            Op::LogicalAnd => self.map_bools(it, |[x, y]| x & y),
            Op::LogicalEqual => self.map_bools(it, |[x, y]| !(x ^ y)),
            Op::LogicalNotEqual => self.map_bools(it, |[x, y]| x ^ y),

            Op::IEqual => self.compare_ints(it, Eq, AS_GIVEN),
            Op::INotEqual => self.compare_ints(it, Ne, AS_GIVEN),
            Op::ULessThan => self.compare_ints(it, ULt, AS_GIVEN),
            Op::SLessThan => self.compare_ints(it, SLt, AS_GIVEN),
            Op::ULessThanEqual => self.compare_ints(it, ULe, AS_GIVEN),
            Op::SLessThanEqual => self.compare_ints(it, SLe, AS_GIVEN),
            Op::UGreaterThan => self.compare_ints(it, ULt, SWAPPED),
            Op::SGreaterThan => self.compare_ints(it, SLt, SWAPPED),
            Op::UGreaterThanEqual => self.compare_ints(it, ULe, SWAPPED),
            Op::SGreaterThanEqual => self.compare_ints(it, SLe, SWAPPED),

            Op::IsNan => self.test_reals(it, &|[x]| x.is_nan()),
            Op::IsInf => self.test_reals(it, &|[x]| x.is_infinite()),
            // An unordered comparison is the negation of the opposite ordered one.
            Op::FOrdEqual => self.test_reals(it, &|[x, y]| x.compare(FEq, y)),
            Op::FUnordNotEqual => self.test_reals(it, &|[x, y]| !x.compare(FEq, y)),
            Op::FOrdNotEqual => self.test_reals(it, &|[x, y]| x.lt(y) | y.lt(x)),
            Op::FUnordEqual => self.test_reals(it, &|[x, y]| !(x.lt(y) | y.lt(x))),
            Op::FOrdLessThan => self.test_reals(it, &|[x, y]| x.compare(FLt, y)),
            Op::FUnordGreaterThanEqual => self.test_reals(it, &|[x, y]| !x.compare(FLt, y)),
            Op::FOrdGreaterThan => self.test_reals(it, &|[x, y]| y.compare(FLt, x)),
            Op::FUnordLessThanEqual => self.test_reals(it, &|[x, y]| !y.compare(FLt, x)),
            Op::FOrdLessThanEqual => self.test_reals(it, &|[x, y]| x.compare(FLe, y)),
            Op::FUnordGreaterThan => self.test_reals(it, &|[x, y]| !x.compare(FLe, y)),
            Op::FOrdGreaterThanEqual => self.test_reals(it, &|[x, y]| y.compare(FLe, x)),
            Op::FUnordLessThan => self.test_reals(it, &|[x, y]| !y.compare(FLe, x)),
            _ => unsupported(),
        }
    }

    fn fold_bools(&mut self, it: Operation<'a>, op: ir::Op) -> Result<Object> {
        let b = self.b;
        let shape = self.shape(it.args.id(0)?)?.of(Scalar::Bool);
        let values = self.values(it.args.id(0)?, shape)?;
        self.result(it, values.into_iter().reduce(|x, y| b.op(op, &[x, y])))
    }

    fn map_bools<const N: usize>(&mut self, it: Operation<'a>, f: fn([Bool<'a>; N]) -> Bool<'a>) -> Result<Object> {
        let b = self.b;
        let shape = self.types.numeric(it.ty)?.of(Scalar::Bool);
        let operands = (0..N).map(|index| self.values(it.args.id(index)?, shape)).collect::<Result<Vec<_>>>()?;
        self.result(it, (0..shape.count()).map(|i| f(std::array::from_fn(|n| b.typed(operands[n][i]))).value()))
    }

    fn compare_ints(&mut self, it: Operation<'a>, op: ir::Op, [first, second]: [usize; 2]) -> Result<Object> {
        let shape = self.shape(it.args.id(first)?)?;
        let (left, right) = (self.ints_of(it.args.id(first)?, shape)?, self.ints_of(it.args.id(second)?, shape)?);
        self.result(it, left.iter().zip(right).map(|(x, y)| x.compare(op, y).value()))
    }

    fn test_reals<const N: usize>(
        &mut self,
        it: Operation<'a>,
        f: &dyn Fn([Real<'a>; N]) -> Bool<'a>,
    ) -> Result<Object> {
        let shape = self.shape(it.args.id(0)?)?;
        let operands = (0..N).map(|index| self.reals(it, index, shape)).collect::<Result<Vec<_>>>()?;
        self.result(it, (0..shape.count()).map(|i| f(std::array::from_fn(|n| operands[n][i])).value()))
    }

    /// Chooses between objects of any type by one Boolean, or between vectors by one for each component.
    fn select(&mut self, it: Operation<'a>) -> Result<Object> {
        let b = self.b;
        let count = self.shape(it.args.id(0)?)?.count();
        let conditions = self.values(it.args.id(0)?, Numeric::vector(Scalar::Bool, count))?;
        let (yes, no) = (self.data_of(it.args.id(1)?, it.ty)?, self.data_of(it.args.id(2)?, it.ty)?);
        ensure!(count == 1 || count == yes.components().len(), "it has {count} conditions for other components");
        let choices = yes.components().iter().zip(no.components()).zip(conditions.iter().cycle());
        self.result(it, choices.map(|((&yes, &no), &condition)| b.op(ir::Op::Select, &[condition, yes, no])))
    }
}
