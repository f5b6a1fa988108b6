//! Operations on 64-bit lanes, which are a register of low words and a register of high ones.

use super::builder::{Builder, WORDS};
use super::{Class, Inst, QUAD, Reg};
use crate::ir::{Op, Type};

/// The low and high words of a register's worth of lanes. A narrower value is the same register twice.
pub type Pair = [Reg; 2];

const DOUBLES: Class = Class::Vector(Type::F64);

impl Builder {
    /// An operation that takes or gives 64-bit lanes. `ty` is as for [`Inst::Op`].
    pub fn on_pairs(&mut self, op: Op, ty: Type, args: &[Pair]) -> Pair {
        let width = self.width();
        match (op, args) {
            (Op::Join, [low, high]) => [low[0], high[0]],
            (Op::Low, [a]) => [a[0]; 2],
            (Op::High, [a]) => [a[1]; 2],
            (Op::ToBits | Op::FromBits, &[a]) => a,
            (Op::Select, &[mask, a, b]) => self.select_pair(mask[0], a, b),
            (Op::FNeg, [a]) => [a[0], self.int_with(Op::Xor, a[1], 1 << 31)],
            (Op::FAbs, [a]) => [a[0], self.int_with(Op::And, a[1], !(1 << 31))],
            (Op::Promote, [a]) => {
                let doubles = [0, 1].map(|half| {
                    let floats = self.permute(a[0], |lane| (lane / 2 * QUAD + half * 2 + lane % 2) % width);
                    self.add(Inst::Op(op, ty), DOUBLES, &[floats])
                });
                self.unzip(doubles)
            }
            _ if ty == Type::F64 => self.on_doubles(op, args),
            (Op::Not, [a]) => a.map(|word| self.int(op, &[word])),
            (_, &[a, b]) => self.on_longs(op, a, b),
            _ => unreachable!("legalising leaves no 64-bit {op:?}"),
        }
    }

    fn select_pair(&mut self, mask: Reg, a: Pair, b: Pair) -> Pair {
        [0, 1].map(|word| self.int(Op::Select, &[mask, a[word], b[word]]))
    }

    fn on_doubles(&mut self, op: Op, args: &[Pair]) -> Pair {
        let zipped: Vec<_> = args.iter().map(|&pair| self.zip(pair)).collect();
        if op == Op::Demote {
            let halves = zipped[0].map(|doubles| {
                let floats = self.add(Inst::Op(op, Type::F64), Class::Vector(Type::F32), &[doubles]);
                self.permute(floats, |lane| if lane % QUAD < 2 { lane / QUAD * 2 + lane % 2 } else { lane })
            });
            return [self.pick([0, 1, 0, 1], halves); 2];
        }
        let halves = [0, 1].map(|half| {
            let args: Vec<_> = zipped.iter().map(|doubles| doubles[half]).collect();
            self.add(Inst::Op(op, Type::F64), DOUBLES, &args)
        });
        let words = self.unzip(halves);
        if matches!(op, Op::FEq | Op::FNe | Op::FLt | Op::FLe) {
            [self.int_with(Op::SLt, words[0], 0); 2]
        } else {
            words
        }
    }

    fn on_longs(&mut self, op: Op, a: Pair, b: Pair) -> Pair {
        let wordwise = |this: &mut Self, op| [0, 1].map(|word| this.int(op, &[a[word], b[word]]));
        match op {
            Op::And | Op::Or | Op::Xor | Op::AndNot => wordwise(self, op),
            Op::Add | Op::Sub => {
                let [low, high] = wordwise(self, op);
                let carries = self.int(Op::ULt, &if op == Op::Add { [low, a[0]] } else { [a[0], b[0]] });
                let carried = self.int_with(op, high, 1);
                [low, self.int(Op::Select, &[carries, carried, high])]
            }
            Op::Mul => {
                let terms = [(Op::UMulHigh, a[0], b[0]), (Op::Mul, a[0], b[1]), (Op::Mul, a[1], b[0])];
                let [carry, first, second] = terms.map(|(op, a, b)| self.int(op, &[a, b]));
                let cross = self.int(Op::Add, &[first, second]);
                [self.int(Op::Mul, &[a[0], b[0]]), self.int(Op::Add, &[cross, carry])]
            }
            Op::Eq | Op::Ne => {
                let differences = wordwise(self, Op::Xor);
                let difference = self.int(Op::Or, &differences);
                [self.int_with(op, difference, 0); 2]
            }
            Op::ULt | Op::ULe | Op::SLt | Op::SLe => {
                let low = self.int(if matches!(op, Op::ULt | Op::SLt) { Op::ULt } else { Op::ULe }, &[a[0], b[0]]);
                let [tie, high] = [Op::Eq, op].map(|op| self.int(op, &[a[1], b[1]]));
                [self.logic(Op::Select, &[tie, low, high]); 2]
            }
            Op::UMin | Op::UMax | Op::SMin | Op::SMax => {
                let [less, _] = self.on_longs(if matches!(op, Op::UMin | Op::UMax) { Op::ULt } else { Op::SLt }, a, b);
                let (if_less, otherwise) = if matches!(op, Op::UMin | Op::SMin) { (a, b) } else { (b, a) };
                self.select_pair(less, if_less, otherwise)
            }
            Op::Shl | Op::UShr | Op::SShr => self.shift_long(op, a, b[0]),
            _ => unreachable!("legalising leaves no 64-bit {op:?}"),
        }
    }

    /// Bits move from the `source` word towards the `sink` word.
    fn shift_long(&mut self, op: Op, [low, high]: Pair, count: Reg) -> Pair {
        let (source, sink, forwards, backwards) =
            if op == Op::Shl { (low, high, Op::Shl, Op::UShr) } else { (high, low, Op::UShr, Op::Shl) };
        let constant = self.program.constant(count).map(|bits| bits as u32);
        // Two shifts, because one by `32 - count` would wrap when the count is zero.
        let complement = match constant {
            Some(count) => self.word(!count),
            None => self.int(Op::Not, &[count]),
        };
        let crossing = self.int_with(backwards, source, 1);
        let parts = [self.int(backwards, &[crossing, complement]), self.int(forwards, &[sink, count])];
        let shifted = self.int(op, &[source, count]);
        let fill = if op == Op::SShr { self.int_with(op, source, u32::BITS - 1) } else { self.constant(WORDS, 0) };
        let (short, long) = ([shifted, self.int(Op::Or, &parts)], [fill, shifted]);
        let [source, sink] = match constant {
            Some(count) if count & u32::BITS == 0 => short,
            Some(_) => long,
            None => {
                let whole_word = self.int_with(Op::And, count, u32::BITS);
                let is_short = self.int_with(Op::Eq, whole_word, 0);
                self.select_pair(is_short, short, long)
            }
        };
        if op == Op::Shl { [source, sink] } else { [sink, source] }
    }
}
