//! Floating-point arithmetic on scalars, vectors and matrices.
//!
//! A sum or difference is fused with an operand that is a product in the same block, unless either is `NoContraction`;
//! and so is the scaling that starts `sin`, `cos`, `tan` or `exp`, if the product has a constant factor.
//! The rule looks at nothing else, such as how often the product is used, so one expression gives the same bits in
//! every shader, as `Invariant` needs.

use spirv::Op;

use super::object::{Object, Product};
use super::{Emitter, Operation, unsupported};
use crate::ir::{self, F32};
use crate::routines::maths::Real;
use crate::routines::maths::linear::{self, Contraction};
use crate::spirv::error::{Result, ensure};
use crate::spirv::types::Numeric;

impl Operation<'_> {
    fn may_fuse(&self) -> bool {
        !self.decorations.no_contraction && !self.half
    }
}

impl<'a> Emitter<'a> {
    pub(super) fn arithmetic(&mut self, it: Operation<'a>) -> Result<Object> {
        match it.op {
            Op::FNegate => self.map_reals(it, &|[x]| -x),
            Op::FAdd | Op::FSub => self.sum(it),
            Op::FMul | Op::VectorTimesScalar | Op::MatrixTimesScalar => self.product(it),
            Op::FDiv => self.map_reals(it, &|[x, y]| x / y),
            Op::FRem => self.map_reals(it, &|[x, y]| x.remainder(y, ir::Op::Trunc)),
            Op::FMod => self.map_reals(it, &|[x, y]| x.remainder(y, ir::Op::Floor)),
            Op::Dot | Op::OuterProduct | Op::VectorTimesMatrix | Op::MatrixTimesVector | Op::MatrixTimesMatrix => {
                self.matrix_product(it)
            }
            _ => unsupported(),
        }
    }

    fn product(&mut self, it: Operation<'a>) -> Result<Object> {
        let shape = self.types.numeric(it.ty)?;
        let left = self.reals(it, 0, shape)?;
        let right = self.reals(it, 1, if it.op == Op::FMul { shape } else { Numeric::vector(shape.scalar, 1) })?;
        let pairs = || left.iter().zip(right.iter().cycle());
        Ok(match self.real_result(it, pairs().map(|(&x, &y)| x * y))? {
            Object::Data(data) if it.may_fuse() => {
                let factors = pairs().map(|(x, y)| [x.value(), y.value()]).collect();
                Object::Data(data.with_product(Product { block: self.block_number(), factors }))
            }
            object => object,
        })
    }

    /// The factors of operand `index`, if it is a product that `it` may fuse with.
    fn factors(&mut self, it: Operation<'a>, index: usize) -> Result<Option<Vec<[Real<'a>; 2]>>> {
        let data = self.data(it.args.id(index)?)?;
        let product = data.product().filter(|product| it.may_fuse() && product.block == self.block_number());
        Ok(product.map(|product| product.factors.iter().map(|pair| pair.map(|x| Real::new(self.b, x))).collect()))
    }

    /// The first operand times `scale`, in one multiplication if it is itself a product with a constant.
    pub(super) fn scaled_operand(&mut self, it: Operation<'a>, scale: f32) -> Result<Vec<F32<'a>>> {
        let (operand, factors) = (self.reals(it, 0, self.types.numeric(it.ty)?)?, self.factors(it, 0)?);
        let merged = |[x, k]: [Real<'a>; 2]| {
            let both = Some(k.single().as_constant()? * scale).filter(|both| both.is_normal())?;
            Some(x.single() * both)
        };
        let component = |(index, whole): (usize, &Real<'a>)| {
            let pair = factors.as_ref().map(|pairs| pairs[index]);
            pair.and_then(|[a, b]| merged([a, b]).or_else(|| merged([b, a]))).unwrap_or_else(|| whole.single() * scale)
        };
        Ok(operand.iter().enumerate().map(component).collect())
    }

    fn sum(&mut self, it: Operation<'a>) -> Result<Object> {
        let shape = self.types.numeric(it.ty)?;
        let (left, right) = (self.reals(it, 0, shape)?, self.reals(it, 1, shape)?);
        let subtracts = it.op == Op::FSub;
        let signed = |x: Real<'a>| if subtracts { -x } else { x };
        let factors = (self.factors(it, 0)?, self.factors(it, 1)?);
        let component = |i: usize| match &factors {
            // Fusing one side would keep `a * b - b * a` from being zero.
            (Some(_), Some(_)) if subtracts => left[i] - right[i],
            (_, Some(pairs)) => pairs[i][0].mul_add(signed(pairs[i][1]), left[i]),
            (Some(pairs), None) => pairs[i][0].mul_add(pairs[i][1], signed(right[i])),
            (None, None) if subtracts => left[i] - right[i],
            (None, None) => left[i] + right[i],
        };
        self.real_result(it, (0..shape.count()).map(component))
    }

    /// All five are products of matrices, once each vector is seen as a row or a column.
    fn matrix_product(&mut self, it: Operation<'a>) -> Result<Object> {
        let ((left_shape, left), (right_shape, right)) = (self.any_reals(it, 0)?, self.any_reals(it, 1)?);
        let inner = match it.op {
            Op::Dot | Op::VectorTimesMatrix => left_shape.count(),
            _ => left_shape.columns,
        };
        let right_rows = if it.op == Op::OuterProduct { right_shape.columns } else { right_shape.rows };
        let fits = inner == right_rows && left_shape.scalar == right_shape.scalar;
        ensure!(fits, "{left_shape} cannot multiply {right_shape}");
        let contraction = if it.may_fuse() { Contraction::Fused } else { Contraction::Separate };
        self.real_result(it, linear::product(&left, &right, inner, contraction))
    }
}
