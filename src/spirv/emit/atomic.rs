//! Atomics and barriers.
//!
//! A workgroup runs on one thread and a subgroup runs in step, so only scopes beyond the workgroup need the processor
//! to order anything. The IR's atomic updates are sequentially consistent, which satisfies any semantics.

use smallvec::smallvec;
use spirv::{MemorySemantics, Op, Scope};

use super::object::Object;
use super::{Emitter, Operation, unsupported};
use crate::ir::{self, AtomicOp, Inst, Place, Value};
use crate::routines::maths::Int;
use crate::spirv::Stage;
use crate::spirv::error::{Result, ensure};
use crate::spirv::reader::Instruction;
use crate::spirv::types::{Numeric, Scalar, TypeId};

impl<'a> Emitter<'a> {
    fn atomic_scalar(&self, ty: TypeId) -> Result<Scalar> {
        let shape = self.types.numeric(ty)?;
        let suits = shape.count() == 1 && matches!(shape.scalar, Scalar::Int(32 | 64) | Scalar::Float(32 | 64));
        ensure!(suits, "atomics work on numbers of 32 or 64 bits, not on {shape}");
        Ok(shape.scalar)
    }

    pub(super) fn atomic(&mut self, it: Operation<'a>) -> Result<Object> {
        let pointer = self.pointer(it.args.id(0)?)?;
        let scalar = self.atomic_scalar(pointer.pointee)?;
        if it.op == Op::AtomicLoad {
            let values = self.read(&pointer, true)?;
            self.memory_barrier(it.args.skip(1))?;
            return self.result(it, values);
        }
        let is_float = matches!(scalar, Scalar::Float(_));
        let suits = it.op == Op::AtomicExchange || is_float == (it.op == Op::AtomicFAddEXT);
        ensure!(suits, "it does not work on {scalar}");
        let one = self.b.constant(ir::Constant::new(Scalar::Int(scalar.bits()).held_as(), 1));
        let mut operand = |index| -> Result<Int<'a>> {
            let value = self.values(it.args.id(index)?, Numeric::vector(scalar, 1))?[0];
            Ok(self.bits_of(value, scalar))
        };
        let negated = |x: Int<'a>| x.like(0).apply(ir::Op::Sub, x);
        let (op, operands) = match it.op {
            Op::AtomicExchange => (AtomicOp::Exchange, vec![operand(3)?]),
            Op::AtomicCompareExchange => (AtomicOp::CompareExchange, vec![operand(4)?, operand(5)?]),
            Op::AtomicISub => (AtomicOp::Apply(ir::Op::Add), vec![negated(operand(3)?)]),
            Op::AtomicIIncrement => (AtomicOp::Apply(ir::Op::Add), vec![self.bits_of(one, scalar)]),
            Op::AtomicIDecrement => (AtomicOp::Apply(ir::Op::Add), vec![negated(self.bits_of(one, scalar))]),
            op => (AtomicOp::Apply(update(op)?), vec![operand(3)?]),
        };
        let operands: Vec<Value> = operands.into_iter().map(Int::value).collect();
        let place = self.writable_place(&pointer)?;
        let old = self.with_side_effect(pointer.class, &[self.b.ty(one)], |this| match op {
            AtomicOp::Apply(ir::Op::FAdd) => smallvec![this.add_float(place, operands[0])],
            _ => smallvec![place.atomic(op, &operands)],
        });
        let old = self.with_bits(Int::new(self.b, old[0], scalar.bits()), scalar);
        self.result(it, [old])
    }

    /// Adds the float with the bits `addend` by compare-and-exchange. In each round at least one lane succeeds.
    fn add_float(&self, place: Place<'a>, addend: Value) -> Value {
        let b = self.b;
        let ty = b.ty(addend);
        let element = if ty == ir::Type::I64 { ir::Element::I64 } else { ir::Element::I32 };
        let (label, guess) = b.begin_loop(&place.load_elements(element, 1));
        let sum = b.op(ir::Op::FAdd, &[guess[0], addend].map(|bits| b.op(ir::Op::FromBits, &[bits])));
        let old = place.atomic(AtomicOp::CompareExchange, &[b.op(ir::Op::ToBits, &[sum]), guess[0]]);
        b.when(b.typed(b.op(ir::Op::Eq, &[old, guess[0]])), || b.exit(label, &[old]));
        b.repeat(&[old]);
        b.end(&[ty])[0]
    }

    pub(super) fn atomic_store(&mut self, inst: Instruction<'a>) -> Result<()> {
        let pointer = self.pointer(inst.id(0)?)?;
        let value = self.values(inst.id(3)?, Numeric::vector(self.atomic_scalar(pointer.pointee)?, 1))?;
        self.memory_barrier(inst.skip(1))?;
        self.write(&pointer, &value)
    }

    pub(super) fn control_barrier(&mut self, inst: Instruction<'a>) -> Result<()> {
        self.memory_barrier(inst.skip(1))?;
        if self.request.stage == Stage::Compute && self.constant_bits(inst.id(0)?)? == Scope::Workgroup as u64 {
            self.b.barrier();
        }
        Ok(())
    }

    /// Orders memory as the scope and semantics in the first two of `args` ask.
    pub(super) fn memory_barrier(&mut self, args: Instruction<'a>) -> Result<()> {
        let scope = Scope::from_u32(self.constant_bits(args.id(0)?)? as u32);
        let semantics = MemorySemantics::from_bits_truncate(self.constant_bits(args.id(1)?)? as u32);
        let crosses_threads = !matches!(scope, Some(Scope::Workgroup | Scope::Subgroup | Scope::Invocation));
        if crosses_threads && semantics.intersects(MemorySemantics::UNIFORM_MEMORY | MemorySemantics::IMAGE_MEMORY) {
            self.b.emit(Inst::Fence, &[], &[]);
        }
        Ok(())
    }
}

/// The operation that an atomic applies to the old value and its operand.
fn update(op: Op) -> Result<ir::Op> {
    Ok(match op {
        Op::AtomicIAdd => ir::Op::Add,
        Op::AtomicSMin => ir::Op::SMin,
        Op::AtomicUMin => ir::Op::UMin,
        Op::AtomicSMax => ir::Op::SMax,
        Op::AtomicUMax => ir::Op::UMax,
        Op::AtomicAnd => ir::Op::And,
        Op::AtomicOr => ir::Op::Or,
        Op::AtomicXor => ir::Op::Xor,
        Op::AtomicFAddEXT => ir::Op::FAdd,
        _ => return unsupported(),
    })
}
