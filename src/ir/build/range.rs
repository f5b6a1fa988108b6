//! Upper bounds on 32-bit integers, and the memory accesses that they simplify.

use super::State;
use crate::ir::{Access, Bounds, Constant, Element, Inst, Lanes, Op, Type, Value, Values};

/// Offsets and displacements that matter are below this.
const OFFSET_END: u64 = 1 << 31;

impl State {
    pub(super) fn max(&self, value: Value) -> u32 {
        self.facts[value].max
    }

    /// Whether a value is an `I32` that reads the same signed and unsigned.
    pub(super) fn is_natural(&self, value: Value) -> bool {
        self.function.ty(value) == Type::I32 && self.max(value) <= i32::MAX as u32
    }

    /// A number that a result of type `ty` never exceeds.
    pub(super) fn max_of(&self, inst: Inst, args: &[Value], ty: Type) -> u32 {
        let max = match inst {
            _ if ty != Type::I32 => None,
            Inst::Op(op) => self.max_of_op(op, args),
            Inst::LaneIndex => self.function.lanes.map(|lanes| lanes.get() - 1),
            Inst::Alike => Some(self.max(args[0])),
            Inst::Ballot => Some((1 << Lanes::SUBGROUP.get()) - 1),
            Inst::Load(Access { element: Element::U8, .. }) => Some(u8::MAX.into()),
            Inst::Load(Access { element: Element::U16, .. }) => Some(u16::MAX.into()),
            _ => None,
        };
        max.unwrap_or(u32::MAX)
    }

    fn max_of_op(&self, op: Op, args: &[Value]) -> Option<u32> {
        let max = |i: usize| self.max(args[i]);
        let right = args.get(1).and_then(|&right| self.bits(right)).map(|bits| bits as u32);
        match op {
            Op::Add => max(0).checked_add(max(1)),
            Op::Mul => max(0).checked_mul(max(1)),
            Op::UMulHigh => Some(((u64::from(max(0)) * u64::from(max(1))) >> 32) as u32),
            Op::Shl => max(0).checked_mul(1 << (right? & 31)),
            Op::UShr => Some(max(0) >> (right.unwrap_or(0) & 31)),
            Op::And | Op::UMin => Some(max(0).min(max(1))),
            Op::AndNot | Op::URem => Some(max(0)),
            Op::Or | Op::Xor => Some(filled(max(0) | max(1))),
            Op::UMax => Some(max(0).max(max(1))),
            Op::Select => Some(max(1).max(max(2))),
            Op::SMax if self.is_natural(args[1]) => Some(max(0).min(i32::MAX as u32).max(max(1))),
            Op::CountOnes | Op::LeadingZeros => Some(u32::BITS),
            Op::FloatToHalf => Some(u16::MAX.into()),
            _ => None,
        }
    }

    /// Adds a load, store or atomic, with constant parts of its offset moved to the displacement, and without a check
    /// that cannot fail.
    pub(super) fn access(&mut self, mut inst: Inst, args: &[Value], types: &[Type]) -> Values {
        let (Inst::Load(access) | Inst::Store(access) | Inst::Atomic(_, access)) = &mut inst else {
            unreachable!("{inst:?} is no access")
        };
        let mut args = Values::from_slice(args);
        let (variable, fixed) = match (self.bits(args[1]), self.with_constant(args[1], Op::Add)) {
            (Some(offset), _) => (self.constant(0u32.into()), offset),
            (_, Some(sum)) => sum,
            _ => (args[1], 0),
        };
        let displacement = fixed + u64::from(access.displacement);
        let last_step = if access.bounds == (Bounds::CheckedEach { wraps: true }) { access.size().into() } else { 0 };
        if displacement < OFFSET_END && u64::from(self.max(variable)) + fixed + last_step <= u32::MAX.into() {
            (args[1], access.displacement) = (variable, displacement as u32);
        }

        let end = u64::from(self.max(args[1])) + u64::from(access.displacement + access.size());
        if access.bounds == Bounds::Checked && self.bits(args[2]).is_some_and(|limit| end <= limit) {
            access.bounds = Bounds::Trusted;
            args.remove(2);
        }
        self.append(inst, &args, types)
    }

    /// The constant 0 or 1.
    pub(super) fn truth(&mut self, truth: bool) -> Value {
        self.constant(Constant::from(truth))
    }
}

/// `n` with every bit below its highest set.
pub(super) fn filled(n: u32) -> u32 {
    u32::MAX.checked_shr(n.leading_zeros()).unwrap_or(0)
}
