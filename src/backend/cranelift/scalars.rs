//! Nodes whose results are scalars.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I32X4, I64};
use cranelift_codegen::ir::{InstBuilder, Value};

use super::translate::Translator;
use crate::backend::narrow::{Inst, Node};
use crate::ir::{Op, Type};

const WORD_BITS: i64 = u32::BITS as i64;

impl Translator<'_> {
    pub fn scalar(&mut self, node: &Node) -> Value {
        let Inst::Op(op, ty) = node.inst else { return self.query(node) };
        let [a, b, c] = [0, 1, 2].map(|index| self.get(*node.args.get(index).unwrap_or(&node.args[0])));
        match op {
            Op::Not if ty == Type::Bool => self.builder.ins().bxor_imm_u(a, 1),
            Op::Select => self.builder.ins().select(a, b, c),
            Op::UMulHigh => self.builder.ins().umulhi(a, b),
            Op::Join => {
                let [low, high] = [a, b].map(|word| self.builder.ins().uextend(I64, word));
                if self.program.constant(node.args[1]) == Some(0) {
                    return low;
                }
                let high = self.builder.ins().ishl_imm_u(high, WORD_BITS);
                self.builder.ins().bor(low, high)
            }
            Op::Low => self.builder.ins().ireduce(I32, a),
            Op::High => {
                let high = self.builder.ins().ushr_imm_u(a, WORD_BITS);
                self.builder.ins().ireduce(I32, high)
            }
            _ => self.integer(op, a, b),
        }
    }

    fn query(&mut self, node: &Node) -> Value {
        if node.inst == Inst::LowestBit {
            let bits = self.get(node.args[0]);
            return self.builder.ins().ctz(bits);
        }
        let vector = self.get_as(node.args[0], I32X4);
        match node.inst {
            Inst::Lane(lane) => self.builder.ins().extractlane(vector, lane),
            Inst::MaskBits => self.builder.ins().vhigh_bits(I32, vector),
            Inst::Any => self.builder.ins().vany_true(vector),
            Inst::All => self.builder.ins().vall_true(vector),
            inst => unreachable!("{inst:?} gives no scalar"),
        }
    }

    /// An operation that Cranelift spells the same for scalars and for vectors. A shift's count is a scalar.
    pub fn integer(&mut self, op: Op, a: Value, b: Value) -> Value {
        let ins = self.builder.ins();
        match op {
            Op::Add | Op::Add16 => ins.iadd(a, b),
            Op::Sub | Op::Sub16 => ins.isub(a, b),
            Op::Mul | Op::Mul16 => ins.imul(a, b),
            Op::AddSat16 => ins.uadd_sat(a, b),
            Op::SubSat16 => ins.usub_sat(a, b),
            Op::UMin => ins.umin(a, b),
            Op::UMax => ins.umax(a, b),
            Op::SMin => ins.smin(a, b),
            Op::SMax => ins.smax(a, b),
            Op::Abs => ins.iabs(a),
            Op::And => ins.band(a, b),
            Op::Or => ins.bor(a, b),
            Op::Xor => ins.bxor(a, b),
            Op::AndNot => ins.band_not(a, b),
            Op::Not => ins.bnot(a),
            Op::Shl => ins.ishl(a, b),
            Op::UShr | Op::UShr16 => ins.ushr(a, b),
            Op::SShr => ins.sshr(a, b),
            Op::Eq => ins.icmp(IntCC::Equal, a, b),
            Op::Ne => ins.icmp(IntCC::NotEqual, a, b),
            Op::ULt => ins.icmp(IntCC::UnsignedLessThan, a, b),
            Op::ULe => ins.icmp(IntCC::UnsignedLessThanOrEqual, a, b),
            Op::SLt => ins.icmp(IntCC::SignedLessThan, a, b),
            Op::SLe => ins.icmp(IntCC::SignedLessThanOrEqual, a, b),
            _ => unreachable!("legalising leaves no {op:?}"),
        }
    }
}
