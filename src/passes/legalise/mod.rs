//! Rewrites the operations that a back end lacks in terms of those that it has. Every rewrite is exact.

mod bits;
mod convert;
mod divide;

use crate::backend::Backend;
use crate::ir::{Builder, Function, Inst, Lanes, Op, Type, Value, Values};

/// Leaves a kernel only the operations that `backend` [supports](Backend::supports).
pub(super) fn run(function: &mut Function, backend: Backend) {
    let lanes = function.lanes.unwrap_or(Lanes::MAX);
    let lacking = |inst: Inst, ty: &dyn Fn() -> Type| match inst {
        Inst::Op(op) if !backend.supports(lanes, op, ty()) => Some(op),
        _ => None,
    };
    // The builder's folds can bring in new operations, so one round may not be enough.
    while function.statements().any(|stmt| lacking(stmt.inst, &|| function.ty(stmt.args[0])).is_some()) {
        *function = function.replacing(|b, inst, args| {
            lacking(inst, &|| b.ty(args[0])).map(|op| Values::from_slice(&[rewrite(b, op, args)]))
        });
    }
}

fn rewrite(b: &Builder, op: Op, args: &[Value]) -> Value {
    let a = args[0];
    match op {
        Op::UDiv | Op::SDiv | Op::URem | Op::SRem => divide::divide(b, op, a, args[1]),
        Op::Abs => divide::magnitude(b, a),
        Op::CountOnes => bits::count_ones(b.typed(a)).value(),
        Op::LeadingZeros => bits::leading_zeros(b.typed(a)).value(),
        Op::ReverseBits => bits::reverse(b.typed(a)).value(),
        Op::UMulHigh16 => bits::mul_high16(b.typed(a), b.typed(args[1])).value(),
        Op::Dot8 => bits::dot8(b.typed(a), b.typed(args[1]), b.typed(args[2])).value(),
        Op::UToF => convert::unsigned_to_float(b.typed(a)).value(),
        Op::FToU => convert::float_to_unsigned(b.typed(a)).value(),
        Op::SToD => convert::signed_to_double(b.typed(a)).value(),
        Op::FToS => convert::double_to_signed(b.typed(a)).value(),
        Op::HalfToFloat => convert::half_to_float(b.typed(a)).value(),
        Op::FloatToHalf => convert::float_to_half(b.typed(a)).value(),
        Op::RoundToHalf => convert::round_to_half(b.typed(a)).value(),
        _ => unreachable!("every back end has {op:?}"),
    }
}
