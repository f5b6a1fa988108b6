//! The `OpGroupNonUniform` instructions, on subgroups of [`subgroup::SIZE`]. A ballot uses only its first word.

use spirv::{GroupOperation, Op, Scope};

use super::object::Object;
use super::operands::{WORD, rounded};
use super::{Emitter, Operation, unsupported};
use crate::ir::{self, U32, Value, Values};
use crate::routines::maths::Int;
use crate::routines::maths::Signedness::{Signed, Unsigned};
use crate::routines::maths::convert::Rounding;
use crate::routines::subgroup;
use crate::spirv::Stage;
use crate::spirv::error::{Result, bail, ensure};
use crate::spirv::types::{Numeric, Scalar};

const BALLOT: Numeric = Numeric { rows: 4, ..WORD };

impl<'a> Emitter<'a> {
    pub(super) fn group(&mut self, it: Operation<'a>) -> Result<Object> {
        ensure!(self.constant_bits(it.args.id(0)?)? == Scope::Subgroup as u64, "its scope must be Subgroup");
        let in_quad = matches!(it.op, Op::GroupNonUniformQuadBroadcast | Op::GroupNonUniformQuadSwap);
        self.modes.uses_subgroups |= !(in_quad && self.request.stage == Stage::Fragment);
        let (b, it) = (self.b, Operation { args: it.args.skip(1), ..it });
        let own = || subgroup::invocation(b);
        match it.op {
            Op::GroupNonUniformElect => self.result(it, [own().eq(subgroup::first(b)).value()]),
            Op::GroupNonUniformAll => {
                let dissent = subgroup::ballot(!self.condition(it.args.id(0)?)?);
                self.result(it, [dissent.eq(0).value()])
            }
            Op::GroupNonUniformAny => {
                let assent = subgroup::ballot(self.condition(it.args.id(0)?)?);
                self.result(it, [assent.ne(0).value()])
            }
            Op::GroupNonUniformAllEqual => self.all_equal(it),
            Op::GroupNonUniformBallot => {
                let votes = subgroup::ballot(self.condition(it.args.id(0)?)?);
                self.int_result(it, Unsigned, [votes, b.splat(0), b.splat(0), b.splat(0)])
            }
            Op::GroupNonUniformInverseBallot => self.ballot_bit(it, own()),
            Op::GroupNonUniformBallotBitExtract => {
                let index = self.word(it.args.id(1)?, Unsigned)?;
                self.ballot_bit(it, index)
            }
            Op::GroupNonUniformBallotBitCount => {
                let counted = match it.args.enumerant(0, GroupOperation::from_u32)? {
                    GroupOperation::InclusiveScan => (b.splat(2u32) << own()) - 1,
                    GroupOperation::ExclusiveScan => (b.splat(1u32) << own()) - 1,
                    _ => b.splat(subgroup::EVERYONE),
                };
                let votes = self.votes(it, 1)?;
                self.int_result(it, Unsigned, [(votes & counted).count_ones()])
            }
            Op::GroupNonUniformBallotFindLSB | Op::GroupNonUniformBallotFindMSB => {
                let votes = Int::from(self.votes(it, 0)?);
                let lowest = it.op == Op::GroupNonUniformBallotFindLSB;
                self.int_result(it, Signed, [if lowest { votes.lowest_bit() } else { votes.highest_bit(Unsigned) }])
            }
            Op::GroupNonUniformBroadcastFirst => self.move_lanes(it, subgroup::first(b), subgroup::shuffle),
            Op::GroupNonUniformBroadcast
            | Op::GroupNonUniformShuffle
            | Op::GroupNonUniformShuffleXor
            | Op::GroupNonUniformShuffleUp
            | Op::GroupNonUniformShuffleDown
            | Op::GroupNonUniformQuadBroadcast
            | Op::GroupNonUniformQuadSwap => self.shuffle_lanes(it),
            _ => self.combine_lanes(it),
        }
    }

    /// The bits of a ballot operand that stand for invocations.
    fn votes(&mut self, it: Operation<'a>, index: usize) -> Result<U32<'a>> {
        Ok(self.ints_of(it.args.id(index)?, BALLOT)?[0].word(Unsigned) & subgroup::EVERYONE)
    }

    fn ballot_bit(&mut self, it: Operation<'a>, index: U32<'a>) -> Result<Object> {
        let votes = self.votes(it, 0)?;
        self.result(it, [((votes >> index) & 1).ne(0).value()])
    }

    fn all_equal(&mut self, it: Operation<'a>) -> Result<Object> {
        let b = self.b;
        let (shape, values) = self.numeric(it.args.id(0)?)?;
        let differs = values.into_iter().fold(b.splat(false), |any, own| {
            let first = subgroup::shuffle(own, subgroup::first(b));
            any | match shape.scalar {
                Scalar::Float(_) => self.widened(own).compare(ir::Op::FNe, self.widened(first)),
                Scalar::Int(_) => b.typed(b.op(ir::Op::Ne, &[own, first])),
                Scalar::Bool => b.typed(b.op(ir::Op::Xor, &[own, first])),
            }
        });
        self.result(it, [subgroup::ballot(differs).eq(0).value()])
    }

    fn shuffle_lanes(&mut self, it: Operation<'a>) -> Result<Object> {
        let operand = self.word(it.args.id(1)?, Unsigned)?;
        match it.op {
            Op::GroupNonUniformShuffleXor => self.move_lanes(it, operand, subgroup::exchange),
            Op::GroupNonUniformShuffleUp => {
                self.move_lanes(it, subgroup::invocation(self.b) - operand, subgroup::shuffle)
            }
            Op::GroupNonUniformShuffleDown => {
                self.move_lanes(it, subgroup::invocation(self.b) + operand, subgroup::shuffle)
            }
            Op::GroupNonUniformQuadBroadcast => self.move_lanes(it, operand, subgroup::quad_broadcast),
            Op::GroupNonUniformQuadSwap => {
                // The horizontal, vertical and diagonal neighbours differ in bit 0, bit 1 and both.
                ensure!(matches!(operand.as_constant(), Some(0..=2)), "its direction must be the constant 0, 1 or 2");
                self.move_lanes(it, operand + 1, subgroup::exchange)
            }
            _ => self.move_lanes(it, operand, subgroup::shuffle),
        }
    }

    fn move_lanes(&mut self, it: Operation<'a>, by: U32<'a>, route: fn(Value, U32<'a>) -> Value) -> Result<Object> {
        let data = self.data_of(it.args.id(0)?, it.ty)?;
        self.result(it, data.components().iter().map(|&value| route(value, by)))
    }

    /// Reductions and scans.
    fn combine_lanes(&mut self, it: Operation<'a>) -> Result<Object> {
        let b = self.b;
        let shape = self.types.numeric(it.ty)?;
        let values = self.values(it.args.id(1)?, shape)?;
        let op = combiner(it.op, shape.scalar)?;
        let identity = self.identity(op, values[0], shape.scalar);
        let operation = it.args.enumerant(0, GroupOperation::from_u32)?;
        let cluster = match operation {
            GroupOperation::ClusteredReduce => self.constant_bits(it.args.id(2)?)?.min(subgroup::SIZE.into()) as u32,
            _ => subgroup::SIZE,
        };
        ensure!(cluster.is_power_of_two(), "a cluster's size is a power of two, not {cluster}");
        let combine = |x, y| match shape.scalar {
            Scalar::Bool => b.op(op, &[x, y]),
            Scalar::Int(width) => Int::new(b, x, width).apply(op, Int::new(b, y, width)).value(),
            Scalar::Float(width) => {
                let (x, y) = (self.widened(x), self.widened(y));
                let combined = match op {
                    ir::Op::FAdd => x + y,
                    ir::Op::FMul => x * y,
                    _ => x.extreme_number(op, y),
                };
                rounded(combined, width, Rounding::Nearest)
            }
        };
        let combined = values.into_iter().map(|value| match operation {
            GroupOperation::Reduce | GroupOperation::ClusteredReduce => {
                Ok(subgroup::reduce(b, value, identity, cluster, &combine))
            }
            GroupOperation::InclusiveScan => Ok(subgroup::scan(b, value, identity, true, &combine)),
            GroupOperation::ExclusiveScan => Ok(subgroup::scan(b, value, identity, false, &combine)),
            _ => unsupported(),
        });
        let combined = combined.collect::<Result<Values>>()?;
        self.result(it, combined)
    }

    /// The value that leaves another as it is under `op`, of the type that `example` has.
    fn identity(&self, op: ir::Op, example: Value, scalar: Scalar) -> Value {
        use ir::Op::*;
        match scalar {
            Scalar::Bool => self.b.constant(op == And),
            Scalar::Float(width) => {
                let identity = match op {
                    FAdd => 0.0,
                    FMul => 1.0,
                    FMin => f64::INFINITY,
                    _ => f64::NEG_INFINITY,
                };
                rounded(self.widened(example).like(identity), width, Rounding::Nearest)
            }
            Scalar::Int(width) => {
                let int = Int::new(self.b, example, width);
                let identity = match op {
                    Mul => int.like(1),
                    And | UMin => int.range(Unsigned).1,
                    SMin => int.range(Signed).1,
                    SMax => int.range(Signed).0,
                    _ => int.like(0),
                };
                identity.value()
            }
        }
    }
}

fn combiner(op: Op, scalar: Scalar) -> Result<ir::Op> {
    use Scalar::{Bool, Float, Int};
    Ok(match (op, scalar) {
        (Op::GroupNonUniformIAdd, Int(_)) => ir::Op::Add,
        (Op::GroupNonUniformIMul, Int(_)) => ir::Op::Mul,
        (Op::GroupNonUniformSMin, Int(_)) => ir::Op::SMin,
        (Op::GroupNonUniformUMin, Int(_)) => ir::Op::UMin,
        (Op::GroupNonUniformSMax, Int(_)) => ir::Op::SMax,
        (Op::GroupNonUniformUMax, Int(_)) => ir::Op::UMax,
        (Op::GroupNonUniformFAdd, Float(_)) => ir::Op::FAdd,
        (Op::GroupNonUniformFMul, Float(_)) => ir::Op::FMul,
        (Op::GroupNonUniformFMin, Float(_)) => ir::Op::FMin,
        (Op::GroupNonUniformFMax, Float(_)) => ir::Op::FMax,
        (Op::GroupNonUniformBitwiseAnd, Int(_)) | (Op::GroupNonUniformLogicalAnd, Bool) => ir::Op::And,
        (Op::GroupNonUniformBitwiseOr, Int(_)) | (Op::GroupNonUniformLogicalOr, Bool) => ir::Op::Or,
        (Op::GroupNonUniformBitwiseXor, Int(_)) | (Op::GroupNonUniformLogicalXor, Bool) => ir::Op::Xor,
        _ => bail!(Malformed, "it does not work on {scalar}"),
    })
}
