//! Loads, stores, atomics and calls.

use std::ops::Range;

use cranelift_codegen::ir::types::{F32X4, I8X16, I32, I32X4, I64, I64X2};
use cranelift_codegen::ir::{self, AbiParam, AtomicRmwOp, InstBuilder, Signature, StackSlotData, StackSlotKind, Value};
use smallvec::{SmallVec, smallvec};

use super::translate::{PLAIN, Translator};
use crate::backend::narrow::{Inst, Load, Node, QUAD, QUAD_SIZE, Reg, Store, WORD_SIZE, powers_of_two};
use crate::ir::Element;

/// A pointer and a displacement.
type Address = (Value, i32);
/// An `I64` for each of some lanes.
pub type PerLane = SmallVec<[Value; QUAD]>;

impl Translator<'_> {
    /// Where a load or a store with a scalar offset goes.
    fn address(&mut self, args: &[Reg], displacement: i32) -> Address {
        let base = self.get(args[0]);
        if let Some(offset) = self.program.constant(args[1]) {
            return (base, displacement.wrapping_add(offset as i32));
        }
        let offset = self.get(args[1]);
        let offset = self.builder.ins().uextend(I64, offset);
        (self.builder.ins().iadd(base, offset), displacement)
    }

    /// The offsets of some pairs of adjacent lanes. Taking both out of the vector at once is the cheaper way.
    fn offset_pairs(&mut self, vector: Reg, pairs: Range<u8>) -> PerLane {
        let vector = self.get_as(vector, I64X2);
        let split = |pair| {
            let both = self.builder.ins().extractlane(vector, pair);
            let low = self.builder.ins().ireduce(I32, both);
            [self.builder.ins().uextend(I64, low), self.builder.ins().ushr_imm_u(both, i64::from(u32::BITS))]
        };
        pairs.flat_map(split).collect()
    }

    /// The offsets of the lanes that a gather reads.
    fn gather_offsets(&mut self, reg: Reg, words: u8, row: u8) -> PerLane {
        let vector = self.program.nodes[reg].args[1];
        let same_row = |last| self.program.nodes[last].inst == self.program.nodes[reg].inst;
        let shared =
            self.last_gather.take().filter(|&(last, _)| self.program.are_joint_gathers(last, reg) && same_row(last));
        let offsets = match (shared, words) {
            (Some((_, offsets)), _) => offsets,
            (None, 1) => self.offset_pairs(vector, 0..2),
            (None, 2) => self.offset_pairs(vector, row..row + 1),
            (None, _) => {
                let vector = self.get_as(vector, I32X4);
                let offset = self.builder.ins().extractlane(vector, row);
                smallvec![self.builder.ins().uextend(I64, offset)]
            }
        };
        self.last_gather = Some((reg, offsets.clone()));
        offsets
    }

    fn pointers(&mut self, base: Reg, offsets: &[Value]) -> PerLane {
        let base = self.get(base);
        offsets.iter().map(|&offset| self.builder.ins().iadd(base, offset)).collect()
    }

    pub fn load(&mut self, reg: Reg, form: Load, displacement: i32) -> Value {
        let args = &self.program.nodes[reg].args;
        let ty = if self.read_as_floats[reg] { F32X4 } else { I32X4 };
        if let Load::Gather { words, row } = form {
            let offsets = self.gather_offsets(reg, words, row);
            let pointers = self.pointers(args[0], &offsets);
            return self.gather(&pointers, displacement, ty);
        }
        let (pointer, displacement) = self.address(args, displacement);
        let ins = self.builder.ins();
        match form {
            Load::Scalar(Element::U8) => ins.uload8(I32, PLAIN, pointer, displacement),
            Load::Scalar(Element::U16) => ins.uload16(I32, PLAIN, pointer, displacement),
            Load::Scalar(Element::I64) => ins.load(I64, PLAIN, pointer, displacement),
            Load::Scalar(_) => ins.load(I32, PLAIN, pointer, displacement),
            Load::Splat => {
                let word = ins.load(ty.lane_type(), PLAIN, pointer, displacement);
                self.builder.ins().splat(ty, word)
            }
            Load::Widened(Element::U8) => {
                let halves = ins.uload8x8(PLAIN, pointer, displacement);
                self.builder.ins().uwiden_low(halves)
            }
            Load::Widened(_) => ins.uload16x4(PLAIN, pointer, displacement),
            Load::Piece(_) | Load::Gather { .. } => ins.load(ty, PLAIN, pointer, displacement),
        }
    }

    /// Fills a vector with an equal part from each pointer.
    fn gather(&mut self, pointers: &[Value], displacement: i32, ty: ir::Type) -> Value {
        let ty = match *pointers {
            [pointer] => return self.builder.ins().load(ty, PLAIN, pointer, displacement),
            [_, _] => I64X2,
            _ => ty,
        };
        let first = self.builder.ins().load(ty.lane_type(), PLAIN, pointers[0], displacement);
        let vector = self.builder.ins().scalar_to_vector(ty, first);
        (1..).zip(&pointers[1..]).fold(vector, |vector, (lane, &pointer): (u8, _)| {
            let element = self.builder.ins().load(ty.lane_type(), PLAIN, pointer, displacement);
            self.builder.ins().insertlane(vector, element, lane)
        })
    }

    pub fn effect(&mut self, node: &Node) -> Option<Value> {
        if let Inst::Store { form, displacement } = node.inst {
            self.store(form, &node.args, displacement);
            return None;
        }
        let args: SmallVec<[Value; 5]> = node.args.iter().map(|&arg| self.get(arg)).collect();
        match (node.inst, &args[..]) {
            (Inst::AtomicAdd, &[address, value]) => {
                let ty = self.type_of(value);
                return Some(self.builder.ins().atomic_rmw(ty, PLAIN, AtomicRmwOp::Add, address, value));
            }
            (Inst::AtomicCompareExchange, &[address, value, expected]) => {
                return Some(self.builder.ins().atomic_cas(PLAIN, address, expected, value));
            }
            (Inst::Call, [function, args @ ..]) => {
                let mut signature = Signature::new(self.isa.default_call_conv());
                signature.params = args.iter().map(|&arg| AbiParam::new(self.type_of(arg))).collect();
                let signature = self.builder.import_signature(signature);
                self.builder.ins().call_indirect(signature, *function, args)
            }
            // Cranelift has no such instruction.
            (Inst::Prefetch, _) => return None,
            _ => self.builder.ins().fence(),
        };
        None
    }

    fn store(&mut self, form: Store, args: &[Reg], displacement: i32) {
        if let Store::Scatter { size } = form {
            return self.scatter(args, displacement, size.into());
        }
        let (address, value) = (self.address(args, displacement), self.get(args[2]));
        match form {
            Store::Scalar(Element::U8) => _ = self.builder.ins().istore8(PLAIN, value, address.0, address.1),
            Store::Scalar(Element::U16) => _ = self.builder.ins().istore16(PLAIN, value, address.0, address.1),
            Store::Scalar(_) => _ = self.builder.ins().store(PLAIN, value, address.0, address.1),
            Store::Piece(piece) => self.store_bytes(address, value, 0, piece.size.into()),
            _ => unreachable!("the narrow form masks no store of Cranelift's"),
        }
    }

    /// Stores a power of two of a vector's bytes.
    fn store_bytes(&mut self, (pointer, displacement): Address, vector: Value, start: usize, size: usize) {
        let value = if size == QUAD_SIZE {
            vector
        } else {
            let lane = ir::Type::int_with_byte_size(size as u16);
            let ty = lane.and_then(|lane| lane.by((QUAD_SIZE / size) as u32)).unwrap_or(I8X16);
            let vector = self.cast(vector, ty);
            self.builder.ins().extractlane(vector, (start / size) as u8)
        };
        self.builder.ins().store(PLAIN, value, pointer, displacement);
    }

    /// Lanes outside the mask store to a spare place on the stack, which is cheaper than mispredicted branches.
    fn scatter(&mut self, args: &[Reg], displacement: i32, size: usize) {
        let rows = &args[3..];
        let masking = self.program.constant(args[2]).is_none_or(|bits| bits == 0).then(|| {
            let slot = self.builder.func.sized_stack_slots.keys().next().unwrap_or_else(|| {
                self.builder.create_sized_stack_slot(StackSlotData::new(
                    StackSlotKind::ExplicitSlot,
                    QUAD_SIZE as u32,
                    0,
                ))
            });
            let (spare, mask) = (self.builder.ins().stack_addr(I64, slot, 0), self.get_as(args[2], I32X4));
            (self.builder.ins().iadd_imm_s(spare, -i64::from(displacement)), self.builder.ins().vhigh_bits(I32, mask))
        });
        let offsets = self.offset_pairs(args[1], 0..2);
        for (lane, pointer) in self.pointers(args[0], &offsets).into_iter().enumerate() {
            let pointer = masking.map_or(pointer, |(spare, bits)| {
                let wanted = self.builder.ins().band_imm_u(bits, 1 << lane);
                self.builder.ins().select(wanted, pointer, spare)
            });
            let first_byte = lane * rows.len() * WORD_SIZE;
            let row = self.get(rows[first_byte / QUAD_SIZE]);
            for (start, size) in powers_of_two(size) {
                let address = (pointer, displacement.wrapping_add(start as i32));
                self.store_bytes(address, row, first_byte % QUAD_SIZE + start, size);
            }
        }
    }
}
