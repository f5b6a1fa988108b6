//! Operations on single registers, rewritten on the way into those that the machine does in one instruction.

use super::builder::{Builder, MASK, TRUE, WORDS};
use super::{Class, Inst, Load, Node, QUAD, Reg, Regs, WORD_SIZE};
use crate::backend::Backend;
use crate::ir::{Element, Op, Type};

/// Multiplying a byte by this repeats it all over a word.
const EACH_BYTE: u32 = 0x0101_0101;

impl Builder {
    /// `op` on vectors of words.
    pub fn int(&mut self, op: Op, args: &[Reg]) -> Reg {
        self.vector(op, Type::I32, args)
    }

    /// `op` on a vector of words and a constant.
    pub fn int_with(&mut self, op: Op, a: Reg, b: u32) -> Reg {
        if b == 0 && matches!(op, Op::Shl | Op::UShr) {
            return a;
        }
        let b = self.word(b);
        self.int(op, &[a, b])
    }

    /// `op` on masks.
    pub fn logic(&mut self, op: Op, args: &[Reg]) -> Reg {
        self.vector(op, Type::Bool, args)
    }

    /// `op` on scalars.
    pub fn scalar(&mut self, op: Op, ty: Type, args: &[Reg]) -> Reg {
        let undone = self.inverted(args[0]).filter(|_| op == Op::Not);
        undone.unwrap_or_else(|| self.add(Inst::Op(op, ty), Class::Scalar(result_type(op, ty)), args))
    }

    /// `op` on vectors of a type that is at most 32 bits wide.
    pub fn vector(&mut self, op: Op, ty: Type, args: &[Reg]) -> Reg {
        let simpler = self.without_inversions(op, ty, args).or_else(|| self.in_other_terms(op, args));
        simpler.unwrap_or_else(|| self.add(Inst::Op(op, ty), Class::Vector(result_type(op, ty)), args))
    }

    /// What `reg` is the complement of, if anything.
    fn inverted(&self, reg: Reg) -> Option<Reg> {
        self.program.operands_of(Op::Not, reg).map(|args| args[0])
    }

    /// Lets the operation absorb a `Not` among its operands.
    fn without_inversions(&mut self, op: Op, ty: Type, args: &[Reg]) -> Option<Reg> {
        if !matches!(op, Op::Not | Op::Select | Op::And | Op::AndNot | Op::Or) {
            return None;
        }
        let (first, second) = (self.inverted(args[0]), args.get(1).and_then(|&b| self.inverted(b)));
        let (op, args, invert) = match (op, first, second) {
            (Op::Not, Some(a), _) => return Some(a),
            (Op::Select, Some(mask), _) => return Some(self.vector(op, ty, &[mask, args[2], args[1]])),
            (Op::And, Some(a), Some(b)) => (Op::Or, [a, b], true),
            (Op::Or, Some(a), Some(b)) => (Op::And, [a, b], true),
            (Op::And, Some(a), None) => (Op::AndNot, [args[1], a], false),
            (Op::And, None, Some(b)) => (Op::AndNot, [args[0], b], false),
            (Op::AndNot, _, Some(b)) => (Op::And, [args[0], b], false),
            _ => return None,
        };
        let result = self.vector(op, ty, &args);
        Some(if invert { self.vector(Op::Not, ty, &[result]) } else { result })
    }

    fn in_other_terms(&mut self, op: Op, args: &[Reg]) -> Option<Reg> {
        let few_comparisons = !self.has_mask_registers();
        let is_mask = |reg: Reg| self.program.nodes[reg].class == MASK;
        let is_zero = |reg: Reg| self.program.constant(reg) == Some(0);
        Some(match (op, args) {
            (Op::ToBits | Op::FromBits, &[a]) => a,
            (Op::Select, &[mask, a, b]) if is_mask(a) => {
                let halves = [self.logic(Op::And, &[a, mask]), self.logic(Op::AndNot, &[b, mask])];
                self.logic(Op::Or, &halves)
            }
            // Without mask registers, a mask is a vector of words.
            (Op::Select, &[mask, a, b]) if few_comparisons && is_zero(b) => self.int(Op::And, &[a, mask]),
            (Op::Select, &[mask, a, b]) if few_comparisons && is_zero(a) => self.int(Op::AndNot, &[b, mask]),
            (Op::Ne, &[a, b]) if few_comparisons => self.opposite(Op::Eq, [a, b]),
            (Op::SLe, &[a, b]) if few_comparisons => self.opposite(Op::SLt, [b, a]),
            (Op::ULt, &[a, b]) if few_comparisons => self.opposite(Op::ULe, [b, a]),
            (Op::ULe, &[a, b]) if few_comparisons => {
                let (extreme, kept) = if self.program.constant(a).is_some() { (Op::UMax, b) } else { (Op::UMin, a) };
                let extreme = self.int(extreme, &[a, b]);
                self.int(Op::Eq, &[extreme, kept])
            }
            (Op::UShr16, &[a, count]) if self.program.constant(count).is_none() => self.shift_halves(a, count),
            (Op::PickBytes, &[a, indices]) => self.pick_bytes(a, indices),
            (Op::HalfToFloat, &[a]) if self.program.backend == Backend::Avx2 => return self.widen_halves(a),
            _ => return None,
        })
    }

    /// Converts f16s, unless they can be loaded as they are. The two of a word share their way across the register.
    fn widen_halves(&mut self, a: Reg) -> Option<Reg> {
        let (word, half) = self.program.half_of_word(a);
        if matches!(self.program.nodes[word].inst, Inst::Load { form: Load::Splat | Load::Widened(_), .. }) {
            return None;
        }
        let sorted = self.add_once_in_block(Inst::SortHalves, word);
        Some(self.add(Inst::WidenHalves(half), Class::Vector(Type::F32), &[sorted]))
    }

    fn opposite(&mut self, comparison: Op, args: [Reg; 2]) -> Reg {
        let mask = self.int(comparison, &args);
        self.logic(Op::Not, &[mask])
    }

    fn shift_halves(&mut self, a: Reg, count: Reg) -> Reg {
        let count = self.int_with(Op::And, count, u16::BITS - 1);
        let halves = [0x0000_ffff, 0xffff_0000].map(|half| {
            let alone = self.int_with(Op::And, a, half);
            let shifted = self.int(Op::UShr, &[alone, count]);
            self.int_with(Op::And, shifted, half)
        });
        self.int(Op::Or, &halves)
    }

    fn pick_bytes(&mut self, a: Reg, indices: Reg) -> Reg {
        const MEANINGFUL: u32 = 0x83 * EACH_BYTE;
        let own_word = |lane: usize| (lane % QUAD * WORD_SIZE) as u32 * EACH_BYTE;
        let indices = match self.program.constant(indices) {
            Some(bits) => self.lanes(WORDS, |lane| bits as u32 & MEANINGFUL | own_word(lane)),
            None => {
                let parts = [self.int_with(Op::And, indices, MEANINGFUL), self.lanes(WORDS, own_word)];
                self.int(Op::Or, &parts)
            }
        };
        self.add(Inst::PermuteBytes, WORDS, &[a, indices])
    }

    /// A scalar word or flag in every lane.
    pub fn splat(&mut self, scalar: Reg) -> Reg {
        let node = self.program.nodes[scalar].clone();
        let class = if node.class.ty() == Type::Bool { MASK } else { WORDS };
        match node.inst {
            Inst::Constant(1) if class == MASK => self.constant(class, TRUE.into()),
            Inst::Constant(bits) => self.constant(class, bits),
            Inst::Load { form: Load::Scalar(Element::I32), displacement, stable: true } => {
                self.add(Inst::Load { form: Load::Splat, displacement, stable: true }, class, &node.args)
            }
            _ => self.add(Inst::Splat, class, &[scalar]),
        }
    }

    /// One word of a vector, as a scalar.
    pub fn lane(&mut self, vector: Reg, lane: usize) -> Reg {
        let (node, word) = (self.program.nodes[vector].clone(), Class::Scalar(Type::I32));
        match node.inst {
            Inst::Load { form: Load::Splat, displacement, stable: true } => {
                self.add(Inst::Load { form: Load::Scalar(Element::I32), displacement, stable: true }, word, &node.args)
            }
            Inst::Permute
                if let Some(lanes) = self.program.constant_lanes(node.args[1])
                    && (lanes[lane] as usize).is_multiple_of(QUAD) =>
            {
                self.lane(node.args[0], lanes[lane] as usize % self.width())
            }
            _ => self.add(Inst::Lane(lane as u8), word, &[vector]),
        }
    }

    /// Cuts a register into as many runs as there are vectors, and takes each run from its own vector.
    pub fn blend_runs(&mut self, vectors: &[Reg]) -> Reg {
        let run = self.width() / vectors.len();
        vectors.iter().enumerate().skip(1).fold(vectors[0], |earlier, (index, &vector)| {
            let mask = self.lanes(MASK, |lane| if lane / run == index { TRUE } else { 0 });
            self.add(Inst::Op(Op::Select, Type::I32), WORDS, &[mask, vector, earlier])
        })
    }

    /// `And` or `Or` of two values of type `ty`. Tests for zero become one test of all their bits.
    fn combine(&mut self, op: Op, ty: Type, pair: [Reg; 2]) -> Reg {
        if pair[0] == pair[1] {
            return pair[0];
        }
        let [first, second] = pair.map(|reg| &self.program.nodes[reg]);
        let constant = |node: &Node| self.program.constant(*node.args.get(1)?);
        let shared = constant(first).filter(|&bits| first.inst == second.inst && constant(second) == Some(bits));
        match (op, first.inst, shared) {
            (Op::And, Inst::Op(outer @ Op::Eq, Type::I32), Some(bits @ 0))
            | (Op::Or, Inst::Op(outer @ Op::And, Type::I32), Some(bits)) => {
                let all = self.combine(Op::Or, Type::I32, [first.args[0], second.args[0]]);
                self.int_with(outer, all, bits as u32)
            }
            _ => self.vector(op, ty, &pair),
        }
    }

    /// [`Inst::Any`] or [`Inst::All`] of the lanes of several masks.
    pub fn test(&mut self, inst: Inst, masks: &[Reg]) -> Reg {
        let (op, dual) = if inst == Inst::Any { (Op::Or, Inst::All) } else { (Op::And, Inst::Any) };
        if let Some(masks) = masks.iter().map(|&mask| self.inverted(mask)).collect::<Option<Regs>>() {
            let opposite = self.test(dual, &masks);
            return self.scalar(Op::Not, Type::Bool, &[opposite]);
        }
        let mask = masks[1..].iter().fold(masks[0], |a, &b| self.combine(op, Type::Bool, [a, b]));
        self.add(inst, Class::Scalar(Type::Bool), &[mask])
    }
}

/// The type of the result of [`Inst::Op`] with these fields.
fn result_type(op: Op, ty: Type) -> Type {
    match op {
        Op::Select | Op::Shl | Op::UShr | Op::SShr => ty,
        _ => op.result_type(&[ty; Op::MAX_ARITY][..op.arity()]).expect("the wide form is well typed"),
    }
}
