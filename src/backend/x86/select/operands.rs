//! The ways in which a group takes a node: in a register, from memory, or as a part of itself.

use smallvec::SmallVec;

use super::Selector;
use crate::backend::narrow::{Class, Inst, Load, Reg, WORD_SIZE};
use crate::backend::x86::machine::{Address, Arg, Base, Operand, Role, Var, Virtual};
use crate::backend::x86::opcodes::Opcode;
use crate::backend::x86::registers::Size;
use crate::ir::{Op, Type};

impl<'a> Selector<'a> {
    /// A whole vector register.
    pub fn full(&self) -> Size {
        Size::of_vector(self.function.vector_size)
    }

    /// The low half of a vector register.
    pub fn half(&self) -> Size {
        Size::of_vector(self.function.vector_size / 2)
    }

    /// The register that a node fills. A flag or a word is always extended with zeros to 64 bits.
    pub fn size(&self, reg: Reg) -> Size {
        match self.program.nodes[reg].class {
            Class::Scalar(Type::I64) => Size::Bits64,
            Class::Scalar(_) => Size::Bits32,
            Class::Vector(Type::Bool) if self.avx512 => Size::Mask,
            Class::Vector(_) => self.full(),
        }
    }

    /// Asks for a node to be in a register.
    pub fn register(&mut self, reg: Reg) -> Virtual {
        let register =
            self.registers[reg].expand().unwrap_or_else(|| self.function.classes.push(self.size(reg).class()));
        self.registers[reg] = register.into();
        register
    }

    fn operand(&mut self, value: Virtual, role: Role, size: Size) -> Var {
        self.function.operands.push(Operand { value, role });
        Var { index: (self.function.operands.len() - 1 - self.group_start.0) as u8, size }
    }

    /// Makes a node an operand of the group at hand.
    pub fn var(&mut self, reg: Reg, role: Role) -> Var {
        let value = self.register(reg);
        self.operand(value, role, self.size(reg))
    }

    pub fn read(&mut self, reg: Reg) -> Var {
        self.var(reg, Role::Read)
    }

    pub fn read_anywhere(&mut self, reg: Reg) -> Var {
        self.var(reg, Role::ReadAnywhere)
    }

    pub fn write(&mut self, reg: Reg) -> Var {
        self.var(reg, Role::Write)
    }

    /// The group's result, in a register that holds `old` at first.
    pub fn overwrite(&mut self, reg: Reg, old: Reg) -> Var {
        if self.destination.is_some() {
            self.destinations[old] = self.destination.into();
        }
        self.read_anywhere(old);
        self.var(reg, Role::Overwrite)
    }

    pub fn temporary(&mut self, size: Size) -> Var {
        let value = self.function.classes.push(size.class());
        self.operand(value, Role::WriteEarly, size)
    }

    /// Whether the group at hand is probably the last to read a node, counting later turns of a loop.
    pub fn dies_here(&self, reg: Reg) -> bool {
        let position = |block| self.positions[block];
        let is_renewed = position(self.program.nodes[reg].block) >= self.loop_starts[position(self.here.0)];
        self.destination == Some(reg) || self.registers[reg].is_none() && is_renewed
    }

    pub fn is_local(&self, reg: Reg) -> bool {
        self.program.nodes[reg].block == self.here.0
    }

    /// Whether the group at hand can do a node's work in its place, and so save an instruction.
    pub fn can_absorb(&self, reg: Reg) -> bool {
        self.is_local(reg) && self.program.uses[reg] == 1
    }

    /// The operands of a node that applies `op` and can be absorbed.
    pub fn absorb(&self, op: Op, reg: Reg) -> Option<&'a [Reg]> {
        self.program.operands_of(op, reg).filter(|_| self.can_absorb(reg))
    }

    /// What a node loads, if the group at hand can do the loading.
    pub fn movable_load(&self, reg: Reg) -> Option<Load> {
        let Inst::Load { form, stable, .. } = self.program.nodes[reg].inst else { return None };
        let repeatable = stable && form == Load::Splat && self.is_local(reg);
        (repeatable || self.can_absorb(reg) && self.epochs[reg] == self.here.1).then_some(form)
    }

    /// Whether [`Selector::source`] reads a vector from memory of its own.
    pub fn is_in_memory(&self, reg: Reg, opcode: Opcode) -> bool {
        match self.movable_load(reg) {
            Some(Load::Splat) => self.avx512 && opcode.by_words,
            Some(Load::Piece(piece)) => usize::from(piece.size) == self.function.vector_size,
            _ => matches!(self.program.nodes[reg].inst, Inst::Constant(_) | Inst::Lanes(_)),
        }
    }

    /// A vector as the one operand of an instruction that may be in memory.
    pub fn source(&mut self, reg: Reg, opcode: Opcode) -> Arg {
        if !self.is_in_memory(reg, opcode) {
            return self.read_anywhere(reg).into();
        }
        match self.program.nodes[reg].inst {
            Inst::Constant(bits) => self.splat_constant(bits as u32, opcode),
            Inst::Lanes(id) => self.constant(&self.program.lane_values[id]),
            _ => Address { broadcast: self.movable_load(reg) == Some(Load::Splat), ..self.address(reg) },
        }
        .into()
    }

    /// Whether `a` suits the memory operand better than `b`. Of two in registers, the older is likelier to be spilled.
    pub fn suits_memory_better(&self, a: Reg, b: Reg, opcode: Opcode) -> bool {
        let rank = |reg: Reg| (!self.is_in_memory(reg, opcode), self.positions[self.program.nodes[reg].block], reg);
        rank(a) < rank(b)
    }

    /// The address of some constant words.
    pub fn constant(&mut self, words: &[u32]) -> Address {
        let constants = &mut self.function.constants;
        let offset = *self.constant_offsets.entry(SmallVec::from_slice(words)).or_insert_with(|| {
            let offset = constants.len().next_multiple_of(size_of_val(words));
            constants.resize(offset, 0);
            constants.extend_from_slice(bytemuck::cast_slice(words));
            offset
        });
        Address::new(Base::Constants, offset as i32)
    }

    /// A constant vector as the memory operand of an instruction.
    pub fn splat_constant(&mut self, word: u32, opcode: Opcode) -> Address {
        let broadcast = self.avx512 && opcode.by_words;
        let count = if broadcast { 1 } else { self.function.vector_size / WORD_SIZE };
        Address { broadcast, ..self.constant(&[word; 16][..count]) }
    }

    /// A scalar as the start of an address.
    pub fn base(&mut self, reg: Reg) -> Base {
        if reg == self.scratch { Base::Frame } else { Base::Var(self.read(reg)) }
    }

    /// Where a load or a store with a scalar offset goes.
    pub fn address(&mut self, access: Reg) -> Address {
        let (address, offset) = self.address_without_offset(access);
        match self.program.constant(offset) {
            Some(bytes) => address.plus(bytes as usize),
            None => address.indexed(self.read(offset), 1),
        }
    }

    /// The base and the displacement of a load or a store, and its offset.
    pub fn address_without_offset(&mut self, access: Reg) -> (Address, Reg) {
        let node = &self.program.nodes[access];
        let (Inst::Load { displacement, .. } | Inst::Store { displacement, .. }) = node.inst else {
            unreachable!("only loads and stores have addresses")
        };
        (Address::new(self.base(node.args[0]), displacement), node.args[1])
    }
}
