//! Simplifies 32-bit shifts and masks by the bits that matter.
//!
//! Shaders spell out `index / 4 * 16` and sign extensions; with the idle steps gone, neighbouring accesses show as one
//! base plus constants, and bytes take two instructions to unpack.

use super::State;
use super::range::filled;
use crate::ir::{Op, Type, Value};

/// How many operations deep [`State::only_for`] looks.
const DEPTH_LIMIT: u32 = 4;

fn low_bits(count: u32) -> u32 {
    !u32::MAX.unbounded_shl(count)
}

impl State {
    /// How many low bits of an `I32` result are zero in every lane.
    pub(super) fn zeros_of(&self, op: Op, args: &[Value]) -> u32 {
        let zeros = |i: usize| self.facts[args[i]].zeros;
        let shift = || self.bits(args[1]).map(|count| count as u32 % u32::BITS);
        let zeros = match op {
            Op::Add | Op::Sub | Op::Or | Op::Xor | Op::UMin | Op::UMax => zeros(0).min(zeros(1)),
            Op::Mul => zeros(0) + zeros(1),
            Op::And => zeros(0).max(zeros(1)),
            Op::Shl => zeros(0) + shift().unwrap_or(0),
            Op::UShr => shift().map_or(0, |count| zeros(0).saturating_sub(count)),
            Op::Select => zeros(1).min(zeros(2)),
            _ => 0,
        };
        zeros.min(u32::BITS)
    }

    /// The bits that may be set in an `I32`.
    fn possible(&self, value: Value) -> u32 {
        filled(self.max(value)) & !low_bits(self.facts[value].zeros)
    }

    /// `op(a, k)` for an `I32` and a constant.
    pub(super) fn fold_bits(&mut self, op: Op, a: Value, k: u32) -> Option<Value> {
        if self.function.ty(a) != Type::I32 {
            return None;
        }
        let (count, sum) = (k % u32::BITS, self.with_constant(a, Op::Add).map(|(x, c)| (x, c as u32)));
        let wanted = match op {
            Op::And if self.possible(a) & !k == 0 => return Some(a),
            Op::And if self.possible(a) & k == 0 => return Some(self.constant(0u32.into())),
            Op::And => k,
            Op::Shl => u32::MAX >> count,
            Op::UShr | Op::SShr if self.with_constant(a, Op::Shl).is_some() => u32::MAX << count,
            _ => return None,
        };
        let simpler = self.only_for(a, wanted, DEPTH_LIMIT);
        Some(match (op, sum, self.with_constant(a, Op::UShr)) {
            _ if simpler != a => self.op_with(op, simpler, k.into()),
            // Rounding down commutes with adding a multiple.
            (Op::And, Some((x, c)), _) if k == !low_bits(k.trailing_zeros()) && c & !k == 0 => {
                let rounded = self.op_with(Op::And, x, k.into());
                self.op_with(Op::Add, rounded, c.into())
            }
            (Op::Shl, _, Some((x, down))) if down <= count.into() => {
                let rounded = self.op_with(Op::And, x, u64::MAX << down);
                self.op_with(Op::Shl, rounded, u64::from(count) - down)
            }
            _ => return None,
        })
    }

    /// The simplest value in sight that agrees with `value` in the `wanted` bits.
    fn only_for(&mut self, value: Value, wanted: u32, depth: u32) -> Value {
        let Some((op, [x, y, _])) = self.facts[value].definition.filter(|_| depth > 0) else { return value };
        let k = self.bits(y).map(|k| k as u32);
        let inner = match (op, k) {
            (Op::And, Some(k)) if wanted & !k == 0 => x,
            (Op::Add | Op::Sub, _) if self.possible(y) & filled(wanted) == 0 => x,
            (Op::Add, _) if self.possible(x) & filled(wanted) == 0 => y,
            (Op::Or | Op::Xor, _) if self.possible(y) & wanted == 0 => x,
            (Op::Or | Op::Xor, _) if self.possible(x) & wanted == 0 => y,
            (Op::UShr | Op::SShr, Some(count)) if count <= wanted.leading_zeros().min(u32::BITS - 1) => {
                match self.with_constant(x, Op::Shl) {
                    Some((extended, up)) if up == count.into() => extended,
                    _ => {
                        let shifted = self.only_for(x, wanted << count, depth - 1);
                        return if shifted == x { value } else { self.op_with(op, shifted, count.into()) };
                    }
                }
            }
            (Op::Shl, Some(count)) if count < u32::BITS => {
                let shifted = self.only_for(x, wanted >> count, depth - 1);
                return if shifted == x { value } else { self.op_with(op, shifted, count.into()) };
            }
            _ => return value,
        };
        self.only_for(inner, wanted, depth - 1)
    }
}
