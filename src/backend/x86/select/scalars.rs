//! Nodes whose results are in general registers.

use iced_x86::Code::{self, *};
use iced_x86::Register;

use super::{Selector, put};
use crate::backend::narrow::{Inst, Load, Piece, QUAD_SIZE, Reg, WORD_SIZE};
use crate::backend::x86::machine::{Address, Arg, Base, Condition, Modifier, Role, STAGED_ROWS, Var};
use crate::backend::x86::opcodes::{self, STORE_WORD};
use crate::backend::x86::registers::{ARGUMENTS, Size};
use crate::ir::{Element, Op};

/// An instruction's 32-bit and 64-bit forms.
type Widths = [Code; 2];

/// An instruction's forms for when its second operand is a register, and for when it is an immediate.
type Forms = [Widths; 2];

const LEA: Widths = [Lea_r32_m, Lea_r64_m];
const COMPARE: Forms = [[Cmp_r32_rm32, Cmp_r64_rm64], [Cmp_rm32_imm32, Cmp_rm64_imm32]];
const TEST: Forms = [[Test_rm32_r32, Test_rm64_r64], [Test_rm32_imm32, Test_rm64_imm32]];

fn sized([narrow, wide]: Widths, size: Size) -> Code {
    if size == Size::Bits64 { wide } else { narrow }
}

/// The condition under which an operation is true, or picks its first operand, after comparing the two.
fn comparison(op: Op) -> Option<Condition> {
    Some(match op {
        Op::Eq => Condition::Equal,
        Op::Ne => Condition::NotEqual,
        Op::ULt | Op::UMin => Condition::Below,
        Op::ULe => Condition::BelowOrEqual,
        Op::SLt | Op::SMin => Condition::Less,
        Op::SLe => Condition::LessOrEqual,
        Op::UMax => Condition::Above,
        Op::SMax => Condition::Greater,
        _ => return None,
    })
}

impl Selector<'_> {
    pub fn scalar(&mut self, reg: Reg) {
        let node = &self.program.nodes[reg];
        match (node.inst, &node.args[..]) {
            (Inst::Constant(bits), _) => {
                let result = self.write(reg);
                match u32::try_from(bits) {
                    Ok(word) => put!(self, Mov_r32_imm32, result.sized(Size::Bits32), Arg::Imm32(word as i32)),
                    Err(_) => put!(self, Mov_r64_rm64, result, self.constant(&[bits as u32, (bits >> 32) as u32])),
                }
            }
            (Inst::Op(Op::Eq | Op::Ne | Op::ULt | Op::ULe | Op::SLt | Op::SLe, _) | Inst::Any | Inst::All, _) => {
                let (set, _) = opcodes::conditional(self.flags(reg));
                let result = self.write(reg);
                put!(self, set, result.sized(Size::Bits8));
                put!(self, Movzx_r32_rm8, result, result.sized(Size::Bits8));
            }
            (Inst::Op(op, _), args) => self.scalar_op(reg, op, args),
            (Inst::Lane(lane), &[vector]) => {
                let (vector, quad) =
                    (self.read(vector), Piece { start: lane * WORD_SIZE as u8, size: QUAD_SIZE as u8 });
                put!(self, STORE_WORD, self.write(reg), self.bring_down(vector, quad));
            }
            (Inst::MaskBits, &[mask]) => put!(self, self.mask_bits_code(), self.write(reg), self.read(mask)),
            (Inst::LowestBit, &[a]) => put!(self, Tzcnt_r32_rm32, self.write(reg), self.read_anywhere(a)),
            (Inst::AtomicAdd, &[address, value]) => {
                let (result, address) = (self.overwrite(reg, value), Address::new(self.base(address), 0));
                put!(self, sized([Xadd_rm32_r32, Xadd_rm64_r64], result.size), address, result; Modifier::Lock);
            }
            (Inst::AtomicCompareExchange, args) => self.exchange(reg, args),
            (Inst::Prefetch, &[address]) => put!(self, Prefetcht1_m8, Address::new(self.base(address), 0)),
            (Inst::Fence, _) => put!(self, Mfence),
            (Inst::Call, args) => self.call(args),
            (inst, _) => unreachable!("{inst:?} gives no scalar"),
        }
    }

    /// The instruction that gives a bit for each lane of a mask.
    pub fn mask_bits_code(&self) -> Code {
        if self.avx512 { VEX_Kmovw_r32_kr } else { VEX_Vmovmskps_r32_ymm }
    }

    /// A constant that an instruction of the node's width can hold.
    fn immediate(&self, reg: Reg) -> Option<i32> {
        let bits = self.program.constant(reg)?;
        if self.size(reg) == Size::Bits64 { i32::try_from(bits as i64).ok() } else { Some(bits as i32) }
    }

    fn immediate_arg(&self, reg: Reg) -> Option<Arg> {
        self.immediate(reg).map(if self.size(reg) == Size::Bits64 { Arg::Imm32To64 } else { Arg::Imm32 })
    }

    fn binary(&mut self, [with_register, with_immediate]: Forms, a: Var, b: Reg) {
        match self.immediate_arg(b) {
            Some(immediate) => put!(self, sized(with_immediate, a.size), a, immediate),
            None => put!(self, sized(with_register, a.size), a, self.read_anywhere(b)),
        }
    }

    fn scalar_op(&mut self, reg: Reg, op: Op, args: &[Reg]) {
        let size = self.size(reg);
        let (mut a, mut b) = (args[0], args[args.len() - 1]);
        let is_constant = |reg| self.program.constant(reg).is_some();
        if op.is_commutative() && !is_constant(b) && (is_constant(a) || !self.dies_here(a) && self.dies_here(b)) {
            (a, b) = (b, a);
        }
        let forms = match (op, self.immediate(b)) {
            (Op::Add, _) => return self.sum(reg, a, b),
            (Op::Shl | Op::UShr | Op::SShr, _) => return self.scalar_shift(reg, op, a, b),
            (Op::Mul, Some(_)) => {
                let (code, factor) = (sized([Imul_r32_rm32_imm32, Imul_r64_rm64_imm32], size), self.immediate_arg(b));
                return put!(self, code, self.write(reg), self.read_anywhere(a), factor.unwrap_or(Arg::None));
            }
            (Op::Mul, None) => [[Imul_r32_rm32, Imul_r64_rm64]; 2],
            (Op::Sub, _) => [[Sub_r32_rm32, Sub_r64_rm64], [Sub_rm32_imm32, Sub_rm64_imm32]],
            (Op::And, _) => [[And_r32_rm32, And_r64_rm64], [And_rm32_imm32, And_rm64_imm32]],
            (Op::Or, _) => [[Or_r32_rm32, Or_r64_rm64], [Or_rm32_imm32, Or_rm64_imm32]],
            (Op::Xor, _) => [[Xor_r32_rm32, Xor_r64_rm64], [Xor_rm32_imm32, Xor_rm64_imm32]],
            (Op::AndNot, _) => {
                let code = sized([VEX_Andn_r32_r32_rm32, VEX_Andn_r64_r64_rm64], size);
                return put!(self, code, self.write(reg), self.read(b), self.read_anywhere(a));
            }
            (Op::Not, _) if self.program.nodes[reg].class.ty().is_int() => {
                return put!(self, sized([Not_rm32, Not_rm64], size), self.overwrite(reg, a));
            }
            (Op::Not, _) => return put!(self, Xor_rm32_imm32, self.overwrite(reg, a), Arg::Imm32(1)),
            (Op::Low, _) => return put!(self, Mov_r32_rm32, self.write(reg), self.read_anywhere(a).sized(size)),
            (Op::High, _) => return put!(self, Shr_rm64_imm8, self.overwrite(reg, a).sized(Size::Bits64), 32),
            (Op::Join, Some(0)) => {
                self.overwrite(reg, a);
                return;
            }
            (Op::Join, _) => {
                let result = self.var(reg, Role::WriteEarly);
                put!(self, VEX_Rorx_r64_rm64_imm8, result, self.read_anywhere(b).sized(size), 32);
                return put!(self, Or_r64_rm64, result, self.read_anywhere(a).sized(size));
            }
            (Op::UMulHigh, _) => {
                let product = self.overwrite(reg, a).sized(Size::Bits64);
                put!(self, Imul_r64_rm64, product, self.read_anywhere(b).sized(Size::Bits64));
                return put!(self, Shr_rm64_imm8, product, 32);
            }
            (Op::Select, _) => {
                let condition = self.flags(a);
                return self.choose(reg, condition, args[1], b);
            }
            _ => {
                let first = self.read(a);
                self.binary(COMPARE, first, b);
                return self.choose(reg, comparison(op).expect("the rest are minima and maxima"), a, b);
            }
        };
        let result = self.overwrite(reg, a);
        match self.movable_load(b) {
            Some(Load::Scalar(Element::I32 | Element::I64)) => {
                put!(self, sized(forms[0], size), result, self.address(b))
            }
            _ => self.binary(forms, result, b),
        }
    }

    /// Gives `a` if the flags meet the condition, else `b`.
    fn choose(&mut self, reg: Reg, condition: Condition, a: Reg, b: Reg) {
        let (condition, a, b) =
            if self.program.constant(a).is_some() { (condition.opposite(), b, a) } else { (condition, a, b) };
        let (result, a) = (self.overwrite(reg, b), self.read_anywhere(a));
        put!(self, opcodes::conditional(condition).1, result.sized(Size::Bits64), a.sized(Size::Bits64));
    }

    /// The node that `reg` shifts left by as little as an address can scale an index, and the scale.
    fn scaled(&self, reg: Reg) -> Option<(Reg, usize)> {
        let args = self.absorb(Op::Shl, reg)?;
        self.program.constant(args[1]).filter(|&count| count <= 3).map(|count| (args[0], 1 << count))
    }

    fn sum(&mut self, reg: Reg, a: Reg, b: Reg) {
        let address = match (self.immediate(b), self.absorb(Op::Add, a)) {
            (Some(displacement), Some(&[a, b])) if self.immediate(b).is_none() => {
                Address { displacement, ..self.sum_address(a, b) }
            }
            (Some(displacement), _) => Address::new(self.base(a), displacement),
            (None, _) => self.sum_address(a, b),
        };
        put!(self, sized(LEA, self.size(reg)), self.write(reg), address);
    }

    fn sum_address(&mut self, a: Reg, b: Reg) -> Address {
        let (base, index) = if self.scaled(a).is_some() || b == self.scratch { (b, a) } else { (a, b) };
        let (index, scale) = self.scaled(index).unwrap_or((index, 1));
        Address::new(self.base(base), 0).indexed(self.read(index), scale)
    }

    fn scalar_shift(&mut self, reg: Reg, op: Op, a: Reg, count: Reg) {
        let size = self.size(reg);
        let [by_register, by_immediate] = match op {
            Op::Shl => [[VEX_Shlx_r32_rm32_r32, VEX_Shlx_r64_rm64_r64], [Shl_rm32_imm8, Shl_rm64_imm8]],
            Op::UShr => [[VEX_Shrx_r32_rm32_r32, VEX_Shrx_r64_rm64_r64], [Shr_rm32_imm8, Shr_rm64_imm8]],
            _ => [[VEX_Sarx_r32_rm32_r32, VEX_Sarx_r64_rm64_r64], [Sar_rm32_imm8, Sar_rm64_imm8]],
        };
        match self.program.constant(count) {
            Some(count @ 1..=3) if op == Op::Shl && !self.dies_here(a) => {
                let address = Address::new(Base::Zero, 0).indexed(self.read(a), 1 << count);
                put!(self, sized(LEA, size), self.write(reg), address);
            }
            Some(count) => put!(self, sized(by_immediate, size), self.overwrite(reg, a), count as u8),
            None => {
                put!(
                    self,
                    sized(by_register, size),
                    self.write(reg),
                    self.read_anywhere(a),
                    self.read(count).sized(size)
                );
            }
        }
    }

    /// Sets the flags from a scalar `Bool`, and gives the condition that then means true.
    pub fn flags(&mut self, flag: Reg) -> Condition {
        let node = &self.program.nodes[flag];
        match (node.inst, &node.args[..]) {
            _ if !self.is_local(flag) => {}
            (Inst::Op(Op::Not, _), &[a]) => return self.flags(a).opposite(),
            (Inst::Any | Inst::All, &[mask]) => return self.test_mask(node.inst, mask),
            (Inst::Op(op, _), &[a, b]) => {
                if let Some(condition) = comparison(op) {
                    return self.compare(condition, a, b);
                }
            }
            _ => {}
        }
        put!(self, Cmp_rm32_imm32, self.read_anywhere(flag), Arg::Imm32(0));
        Condition::NotEqual
    }

    fn compare(&mut self, condition: Condition, a: Reg, b: Reg) -> Condition {
        let (forms, a, b, condition) = match (condition, self.absorb(Op::And, a)) {
            (Condition::Equal | Condition::NotEqual, Some(&[a, bits]))
                if self.immediate(b) == Some(0) && self.immediate(bits).is_some() =>
            {
                (TEST, a, bits, condition)
            }
            _ if self.immediate(a).is_none() => (COMPARE, a, b, condition),
            (Condition::Below, _) => (COMPARE, b, a, Condition::Above),
            (Condition::BelowOrEqual, _) => (COMPARE, b, a, Condition::AboveOrEqual),
            (Condition::Less, _) => (COMPARE, b, a, Condition::Greater),
            (Condition::LessOrEqual, _) => (COMPARE, b, a, Condition::GreaterOrEqual),
            _ => (COMPARE, b, a, condition),
        };
        let first = if self.immediate(b).is_some() { self.read_anywhere(a) } else { self.read(a) };
        self.binary(forms, first, b);
        condition
    }

    /// Puts scalars in given registers. They go by way of the frame, since one may be where another is wanted.
    fn hand_over(&mut self, args: &[Reg], registers: impl IntoIterator<Item = Register>) {
        let cells = (0..args.len()).map(|index| Address::new(Base::Frame, STAGED_ROWS).plus(index * size_of::<u64>()));
        for (&arg, cell) in args.iter().zip(cells.clone()) {
            put!(self, Mov_rm64_r64, cell, self.read(arg).sized(Size::Bits64));
        }
        cells.zip(registers).for_each(|(cell, register)| put!(self, Mov_r64_rm64, register, cell));
    }

    fn exchange(&mut self, reg: Reg, args: &[Reg]) {
        use Register::{EAX, ESI, RAX, RDI, RSI};
        self.hand_over(args, [RDI, RSI, RAX]);
        let result = self.write(reg);
        let (value, old) = if result.size == Size::Bits64 { (RSI, RAX) } else { (ESI, EAX) };
        let address = Address::new(Base::Fixed(RDI), 0);
        put!(self, sized([Cmpxchg_rm32_r32, Cmpxchg_rm64_r64], result.size), address, value; Modifier::Lock);
        put!(self, sized([Mov_r32_rm32, Mov_r64_rm64], result.size), result, old);
    }

    fn call(&mut self, args: &[Reg]) {
        self.hand_over(args, [Register::RAX].into_iter().chain(ARGUMENTS));
        put!(self, VEX_Vzeroupper);
        put!(self, Call_rm64, Register::RAX);
    }
}
