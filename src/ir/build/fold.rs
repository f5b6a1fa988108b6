//! Algebraic simplification. Every rule is exact: it changes no bit of any result, a NaN's payload aside.

use smallvec::SmallVec;

use super::{Operands, State};
use crate::ir::{Constant, Op, Type, Value, is_power_of_two};

impl State {
    pub(super) fn bits(&self, value: Value) -> Option<u64> {
        self.function.values[value].constant
    }

    /// The operands of `value`, if `op` gives it.
    fn operands(&self, value: Value, op: Op) -> Option<Operands> {
        self.facts[value].definition.filter(|definition| definition.0 == op).map(|definition| definition.1)
    }

    /// `x` and `k`, if `value` is `op(x, k)` for a constant `k`.
    pub(super) fn with_constant(&self, value: Value, op: Op) -> Option<(Value, u64)> {
        let [x, k, _] = self.operands(value, op)?;
        Some((x, self.bits(k)?))
    }

    /// `op(x, k)` for a constant `k` of the type that `op` wants there.
    pub(super) fn op_with(&mut self, op: Op, x: Value, k: u64) -> Value {
        let ty = if matches!(op, Op::Shl | Op::UShr | Op::SShr) { Type::I32 } else { self.function.ty(x) };
        let k = self.constant(Constant::new(ty, k));
        self.op(op, &[x, k])
    }

    /// A simpler value equal to `op(operands)`, which has type `ty`; or none, and the operands in their standard order.
    pub(super) fn fold(&mut self, op: Op, operands: &mut Operands, ty: Type) -> Option<Value> {
        let constants = operands[..op.arity()].iter().map(|&operand| self.function.constant(operand));
        if let Some(constants) = constants.collect::<Option<SmallVec<[_; Op::MAX_ARITY]>>>() {
            return Some(self.constant(op.eval(&constants)));
        }
        let rank = |value: Value| (self.bits(value).is_some(), value);
        if op.is_commutative() && rank(operands[0]) > rank(operands[1]) {
            operands.swap(0, 1);
        }
        let [a, b, c] = *operands;
        if op == Op::Select {
            self.fold_select(a, b, c, ty)
        } else if op.arity() == 1 {
            self.fold_unary(op, a)
        } else if ty.is_float() {
            self.fold_float(op, *operands)
        } else {
            self.bits(b).and_then(|k| self.fold_with_constant(op, a, k)).or_else(|| self.fold_binary(op, a, b, ty))
        }
    }

    fn fold_unary(&mut self, op: Op, a: Value) -> Option<Value> {
        match op {
            Op::UToF if self.is_natural(a) => return Some(self.op(Op::SToF, &[a])),
            Op::Abs if self.is_natural(a) => return Some(a),
            _ => {}
        }
        let (inner, [x, y, _]) = self.facts[a].definition?;
        Some(match (op, inner) {
            (Op::Not, Op::Not) | (Op::FNeg, Op::FNeg) | (Op::Demote, Op::Promote) | (Op::Low, Op::Join) => x,
            (Op::ToBits, Op::FromBits) | (Op::FromBits, Op::ToBits) => x,
            (Op::High, Op::Join) => y,
            (Op::Not, Op::Eq) => self.op(Op::Ne, &[x, y]),
            (Op::Not, Op::Ne) => self.op(Op::Eq, &[x, y]),
            (Op::Not, Op::FEq) => self.op(Op::FNe, &[x, y]),
            (Op::Not, Op::FNe) => self.op(Op::FEq, &[x, y]),
            (Op::Not, Op::ULt) => self.op(Op::ULe, &[y, x]),
            (Op::Not, Op::ULe) => self.op(Op::ULt, &[y, x]),
            (Op::Not, Op::SLt) => self.op(Op::SLe, &[y, x]),
            (Op::Not, Op::SLe) => self.op(Op::SLt, &[y, x]),
            (Op::FAbs, Op::FNeg | Op::FAbs) | (Op::FloatToHalf, Op::RoundToHalf) => self.op(op, &[x]),
            (Op::HalfToFloat, Op::FloatToHalf) => self.op(Op::RoundToHalf, &[x]),
            (Op::RoundToHalf, Op::RoundToHalf | Op::HalfToFloat) => a,
            (Op::HalfToFloat, Op::And) if self.bits(y) == Some(u16::MAX.into()) => self.op(op, &[x]),
            _ => return None,
        })
    }

    fn fold_select(&mut self, condition: Value, a: Value, b: Value, ty: Type) -> Option<Value> {
        if let Some([opposite, ..]) = self.operands(condition, Op::Not) {
            return Some(self.op(Op::Select, &[opposite, b, a]));
        }
        Some(match (self.bits(condition), ty, self.bits(a), self.bits(b)) {
            (Some(truth), ..) => [b, a][truth as usize],
            _ if a == b => a,
            (_, Type::Bool, Some(1), _) => self.op(Op::Or, &[condition, b]),
            (_, Type::Bool, Some(0), _) => self.op(Op::AndNot, &[b, condition]),
            (_, Type::Bool, _, Some(0)) => self.op(Op::And, &[condition, a]),
            (_, Type::Bool, ..) if a == condition => self.op(Op::Or, &[condition, b]),
            (_, Type::Bool, ..) if b == condition => self.op(Op::And, &[condition, a]),
            (_, Type::Bool, _, b_bits)
                if b_bits == Some(1) || self.operands(b, Op::Not).is_some_and(|not| not[0] == condition) =>
            {
                let opposite = self.op(Op::Not, &[condition]);
                self.op(Op::Or, &[opposite, a])
            }
            _ => return None,
        })
    }

    fn float(&self, value: Value) -> Option<f32> {
        self.function.constant(value).filter(|k| k.ty() == Type::F32).map(|k| f32::from_bits(k.bits() as u32))
    }

    /// The least and the greatest that `value` can be, if it has been clamped.
    fn clamp_of(&self, value: Value) -> Option<[Value; 2]> {
        let [raised, high, _] = self.operands(value, Op::FMin)?;
        Some([self.operands(raised, Op::FMax)?[1], high])
    }

    fn fold_float(&mut self, op: Op, [a, b, c]: Operands) -> Option<Value> {
        if let (Op::FAdd | Op::FSub, Some([negated, ..])) = (op, self.operands(b, Op::FNeg)) {
            return Some(self.op(if op == Op::FAdd { Op::FSub } else { Op::FAdd }, &[a, negated]));
        }
        let k = self.float(b)?;
        Some(match op {
            Op::FMul if k == 1.0 => a,
            Op::FMul if k == -1.0 => self.op(Op::FNeg, &[a]),
            Op::FAdd if k == 0.0 && k.is_sign_negative() => a,
            Op::FSub if k == 0.0 && k.is_sign_positive() => a,
            Op::Fma if k == 1.0 => self.op(Op::FAdd, &[a, c]),
            Op::FMax if self.clamp_of(a).is_some_and(|[low, high]| low == b && self.float(high) > Some(k)) => a,
            Op::FMin if self.clamp_of(a).is_some_and(|[_, high]| high == b) => a,
            Op::FDiv if is_power_of_two(k) && k.recip().is_normal() => {
                self.op_with(Op::FMul, a, k.recip().to_bits().into())
            }
            _ => return None,
        })
    }

    /// An integer or `Bool` operation whose second operand is the constant `k`.
    fn fold_with_constant(&mut self, op: Op, a: Value, k: u64) -> Option<Value> {
        let ty = self.function.ty(a);
        let max = if ty == Type::I32 { self.max(a).into() } else { ty.mask() };
        let shift = k & u64::from(ty.bits() - 1);
        let zero = Constant::zero(ty);
        Some(match op {
            Op::Add | Op::Or | Op::Xor | Op::UMax | Op::Add16 | Op::Sub16 if k == 0 => a,
            Op::Shl | Op::UShr | Op::SShr if shift == 0 => a,
            Op::Sub => self.op_with(Op::Add, a, k.wrapping_neg()),
            Op::AndNot => self.op_with(Op::And, a, !k),
            Op::Mul | Op::Mul16 | Op::UMulHigh16 | Op::And | Op::UMin if k == 0 => self.constant(zero),
            Op::Mul if k.is_power_of_two() => self.op_with(Op::Shl, a, k.ilog2().into()),
            Op::And if k == ty.mask() => a,
            Op::Or if k == ty.mask() => self.constant(Constant::new(ty, k)),
            Op::Xor if k == ty.mask() => self.op(Op::Not, &[a]),
            Op::UShr if max >> shift == 0 => self.constant(zero),
            Op::SShr if self.is_natural(a) => self.op_with(Op::UShr, a, k),
            Op::UMin if max <= k => a,
            Op::SMax if k == 0 && self.is_natural(a) => a,
            Op::ULt if max < k || k == 0 => self.truth(k != 0),
            Op::ULe if max <= k => self.truth(true),
            Op::Eq | Op::Ne if max < k => self.truth(op == Op::Ne),
            Op::UDiv if k.is_power_of_two() => self.op_with(Op::UShr, a, k.ilog2().into()),
            Op::URem if k.is_power_of_two() => self.op_with(Op::And, a, k - 1),
            Op::UDiv | Op::URem | Op::SDiv | Op::SRem if ty == Type::I32 && k != 0 => self.divide(op, a, k as u32),
            _ => return self.fold_bits(op, a, k as u32).or_else(|| self.fold_nested(op, a, k, ty)),
        })
    }

    /// `op(inner(x, j), k)` for constants `j` and `k`.
    fn fold_nested(&mut self, op: Op, a: Value, k: u64, ty: Type) -> Option<Value> {
        let (inner, [x, j, other]) = self.facts[a].definition?;
        let (j, bits) = (self.bits(j).filter(|_| inner.arity() > 1)?, u64::from(ty.bits()));
        Some(match (op, inner) {
            (Op::Add | Op::Mul | Op::And | Op::Or | Op::Xor | Op::UMin, _) if op == inner => {
                let both = op.eval(&[Constant::new(ty, j), Constant::new(ty, k)]);
                self.op_with(op, x, both.bits())
            }
            (Op::Shl | Op::UShr, _) if op == inner && j % bits + k % bits < bits => self.op_with(op, x, j + k),
            // A constant term moves outwards, where it meets others or becomes a displacement.
            (Op::Mul | Op::Shl, Op::Add) => {
                let scaled = self.op_with(op, x, k);
                self.op_with(Op::Add, scaled, if op == Op::Mul { j.wrapping_mul(k) } else { j << (k % bits) })
            }
            // A condition that was turned into a number and back.
            (Op::Eq | Op::Ne, Op::Select) => {
                let [if_true, if_false] = [j, self.bits(other)?].map(|n| self.truth((n == k) == (op == Op::Eq)));
                self.op(Op::Select, &[x, if_true, if_false])
            }
            _ => return None,
        })
    }

    fn fold_binary(&mut self, op: Op, a: Value, b: Value, ty: Type) -> Option<Value> {
        let natural = self.is_natural(a) && self.is_natural(b);
        Some(match op {
            Op::And | Op::Or | Op::UMin | Op::UMax | Op::SMin | Op::SMax if a == b => a,
            Op::Sub | Op::Xor | Op::AndNot | Op::Ne | Op::ULt | Op::SLt if a == b => self.constant(Constant::zero(ty)),
            Op::Eq | Op::ULe | Op::SLe if a == b => self.truth(true),
            Op::AndNot if self.bits(a) == Some(ty.mask()) => self.op(Op::Not, &[b]),
            Op::AndNot | Op::Shl | Op::UShr if self.bits(a) == Some(0) => a,
            Op::SMin if natural => self.op(Op::UMin, &[a, b]),
            Op::SDiv if natural && self.bits(b).is_none() => self.op(Op::UDiv, &[a, b]),
            Op::SLt if natural && self.bits(b).is_some_and(|k| u64::from(self.max(a)) < k) => self.truth(true),
            Op::And => {
                let mut orders = [(a, b), (b, a)].into_iter();
                let (kept, negated) = orders.find_map(|(x, y)| Some((x, self.operands(y, Op::Not)?[0])))?;
                self.op(Op::AndNot, &[kept, negated])
            }
            Op::Add if self.bits(b).is_none() => {
                let mut orders = [(a, b), (b, a)].into_iter();
                let (y, (x, k)) = orders.find_map(|(y, sum)| Some((y, self.with_constant(sum, Op::Add)?)))?;
                let variable = self.op(Op::Add, &[x, y]);
                self.op_with(Op::Add, variable, k)
            }
            Op::Sub if self.with_constant(b, Op::And).is_some_and(|masked| masked.0 == a) => {
                let (_, kept) = self.with_constant(b, Op::And)?;
                self.op_with(Op::And, a, !kept)
            }
            Op::Sub => {
                let (x, k) = self.with_constant(a, Op::Add)?;
                let variable = self.op(Op::Sub, &[x, b]);
                self.op_with(Op::Add, variable, k)
            }
            Op::Join => {
                let (low, high) = (self.operands(a, Op::Low)?[0], self.operands(b, Op::High)?[0]);
                (low == high).then_some(low)?
            }
            _ => return None,
        })
    }

    /// A 32-bit quotient or remainder by a constant that is not zero.
    fn divide(&mut self, op: Op, a: Value, divisor: u32) -> Value {
        let magnitude = (divisor as i32).unsigned_abs().into();
        match op {
            Op::UDiv => self.multiply_by_reciprocal(a, divisor),
            Op::SDiv | Op::SRem => {
                let size = self.op(Op::Abs, &[a]);
                let unsigned = self.op_with(if op == Op::SDiv { Op::UDiv } else { Op::URem }, size, magnitude);
                let mut sign = self.op_with(Op::SShr, a, 31);
                if op == Op::SDiv && (divisor as i32) < 0 {
                    sign = self.op(Op::Not, &[sign]);
                }
                let flipped = self.op(Op::Xor, &[unsigned, sign]);
                self.op(Op::Sub, &[flipped, sign])
            }
            _ => {
                let quotient = self.multiply_by_reciprocal(a, divisor);
                let multiple = self.op_with(Op::Mul, quotient, divisor.into());
                let remainder = self.op(Op::Sub, &[a, multiple]);
                // Where no lane can be, the quotient is a dummy, and the difference may be any value in sight.
                if self.top().reachable {
                    self.facts[remainder].max = self.max(remainder).min(divisor - 1);
                }
                remainder
            }
        }
    }

    /// Granlund and Montgomery, "Division by Invariant Integers using Multiplication", for a divisor that is no power of
    /// two: theorem 4.2 where the dividend's range lets a 32-bit multiplier do, and figure 4.1 elsewhere.
    fn multiply_by_reciprocal(&mut self, a: Value, divisor: u32) -> Value {
        let (log, divisor) = (u64::from(divisor.ilog2()), u128::from(divisor));
        let scale = 1u128 << (32 + log);
        let multiplier = scale.div_ceil(divisor);
        let scaled = if (multiplier * divisor - scale) * u128::from(self.max(a)) < scale {
            self.op_with(Op::UMulHigh, a, multiplier as u64)
        } else {
            let high = self.op_with(Op::UMulHigh, a, (2 * scale).div_ceil(divisor) as u64);
            let rest = self.op(Op::Sub, &[a, high]);
            let half = self.op_with(Op::UShr, rest, 1);
            self.op(Op::Add, &[half, high])
        };
        self.op_with(Op::UShr, scaled, log)
    }
}
