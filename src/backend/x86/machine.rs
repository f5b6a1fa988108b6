//! x86 code on virtual registers.
//!
//! The register allocator sees *groups*: a list of operands each. A group's [`Step`]s are machine instructions that name
//! those operands by their position in the list, so nothing can come between a comparison and what uses its flags.

use std::ops::Range;

use cranelift_entity::{PrimaryMap, entity_impl};
use iced_x86::{Code, Register};
use smallvec::SmallVec;

use super::registers::{ARGUMENTS, CURSOR, Class, PRESERVED, RegisterSet, Size};

/// The bytes of the widest register.
pub const LINE_SIZE: usize = 64;
/// Where in the frame a vector of offsets is put, to be read a lane at a time.
pub const STAGED_OFFSETS: i32 = -(LINE_SIZE as i32);
/// Where in the frame up to four rows are put, to be read a lane at a time, or anything else that is on its
/// way somewhere. Spill slots lie below.
pub const STAGED_ROWS: i32 = STAGED_OFFSETS - 4 * LINE_SIZE as i32;

/// About so many instructions, with their spills, fit in a CPU's cache of decoded ones.
const CACHED_INSTRUCTIONS: usize = 2000;

/// A virtual register. One group, or the start of one block, defines it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Virtual(u32);
entity_impl!(Virtual, "x");

/// What a group does with a virtual register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Read,
    /// Reads it from a register or from memory.
    ReadAnywhere,
    /// Writes it only after reading all its operands.
    Write,
    /// Writes it at any time.
    WriteEarly,
    /// Writes it at any time, in a register that holds the operand before this one at first.
    Overwrite,
}

impl Role {
    pub fn defines(self) -> bool {
        !matches!(self, Role::Read | Role::ReadAnywhere)
    }
}

#[derive(Clone, Copy)]
pub struct Operand {
    pub value: Virtual,
    pub role: Role,
}

/// An operand of the group, wherever the allocator puts it.
#[derive(Clone, Copy, Debug)]
pub struct Var {
    pub index: u8,
    pub size: Size,
}

impl Var {
    pub fn sized(self, size: Size) -> Self {
        Self { size, ..self }
    }
}

/// What an [`Address`] starts from.
#[derive(Clone, Copy, Debug)]
pub enum Base {
    Zero,
    Var(Var),
    Fixed(Register),
    Frame,
    Constants,
}

/// A memory operand.
#[derive(Clone, Copy, Debug)]
pub struct Address {
    pub base: Base,
    /// A register, and what to multiply it by.
    pub index: Option<(Var, u8)>,
    pub displacement: i32,
    /// Whether it is one element for all lanes.
    pub broadcast: bool,
}

impl Address {
    pub fn new(base: Base, displacement: i32) -> Self {
        Self { base, index: None, displacement, broadcast: false }
    }

    pub fn indexed(self, index: Var, scale: usize) -> Self {
        Self { index: Some((index, scale as u8)), ..self }
    }

    pub fn plus(self, bytes: usize) -> Self {
        Self { displacement: self.displacement.wrapping_add(bytes as i32), ..self }
    }
}

/// An operand of a machine instruction.
#[derive(Clone, Copy, Debug)]
pub enum Arg {
    None,
    Var(Var),
    Fixed(Register),
    Memory(Address),
    Imm8(u8),
    Imm32(i32),
    /// An immediate that a 64-bit instruction extends with its sign.
    Imm32To64(i32),
}

impl From<Var> for Arg {
    fn from(var: Var) -> Self {
        Arg::Var(var)
    }
}

impl From<Register> for Arg {
    fn from(register: Register) -> Self {
        Arg::Fixed(register)
    }
}

impl From<Address> for Arg {
    fn from(address: Address) -> Self {
        Arg::Memory(address)
    }
}

impl From<u8> for Arg {
    fn from(immediate: u8) -> Self {
        Arg::Imm8(immediate)
    }
}

/// What changes how an instruction writes its result.
#[derive(Clone, Copy, Debug)]
pub enum Modifier {
    None,
    /// Lanes outside the mask keep their values; for a comparison they are false.
    Merge(Var),
    /// Lanes outside the mask become zero.
    Zero(Var),
    Lock,
}

/// A part of a group.
#[derive(Clone, Copy, Debug)]
pub enum Step {
    Instruction(Code, [Arg; 4], Modifier),
    /// Goes past the next [`Step::Repeat`] if the zero flag is set.
    While,
    /// Goes back to just after the last [`Step::While`] unless the zero flag is set.
    Repeat,
}

/// A test of the flags, numbered as instructions encode it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Below = 2,
    AboveOrEqual = 3,
    Equal = 4,
    NotEqual = 5,
    BelowOrEqual = 6,
    Above = 7,
    Less = 12,
    GreaterOrEqual = 13,
    LessOrEqual = 14,
    Greater = 15,
}

impl Condition {
    /// The condition that holds when this does not.
    pub fn opposite(self) -> Self {
        use Condition::*;
        match self {
            Below => AboveOrEqual,
            AboveOrEqual => Below,
            Equal => NotEqual,
            NotEqual => Equal,
            BelowOrEqual => Above,
            Above => BelowOrEqual,
            Less => GreaterOrEqual,
            GreaterOrEqual => Less,
            LessOrEqual => Greater,
            Greater => LessOrEqual,
        }
    }
}

/// What the allocator takes for one instruction.
pub struct Group {
    pub operands: Range<u32>,
    pub steps: Range<u32>,
    pub kind: GroupKind,
}

impl Group {
    /// Where its operands are among the function's.
    pub fn operands(&self) -> Range<usize> {
        self.operands.start as usize..self.operands.end as usize
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum GroupKind {
    Plain,
    /// It leaves only the [`PRESERVED`] registers as they were.
    Call,
    /// It changes RAX and the [`ARGUMENTS`].
    Exchange,
    Jump,
    /// Goes to the block's first successor if the condition holds after the steps, else to the second.
    Branch(Condition),
    Return,
}

impl GroupKind {
    /// The registers that it may change once it has read its operands.
    pub fn clobbers(self) -> RegisterSet {
        match self {
            GroupKind::Call => RegisterSet::ALL - RegisterSet::general(&PRESERVED),
            GroupKind::Exchange => RegisterSet::general(&ARGUMENTS) | RegisterSet::general(&[Register::RAX]),
            _ => RegisterSet::EMPTY,
        }
    }
}

#[derive(Default)]
pub struct BlockData {
    pub groups: Range<usize>,
    /// In the order of the code.
    pub predecessors: SmallVec<[usize; 2]>,
    pub successors: SmallVec<[usize; 2]>,
    pub params: Vec<Virtual>,
    /// What its jump passes.
    pub passed: Vec<Virtual>,
    pub cold: bool,
}

/// A kernel. Its first block is the entry, and each other comes after its dominators.
pub struct Function {
    /// The bytes of a vector register.
    pub vector_size: usize,
    pub blocks: Vec<BlockData>,
    pub groups: Vec<Group>,
    pub operands: Vec<Operand>,
    pub steps: Vec<Step>,
    pub classes: PrimaryMap<Virtual, Class>,
    /// What [`Base::Constants`] points to.
    pub constants: Vec<u8>,
}

impl Function {
    pub fn is_avx512(&self) -> bool {
        self.vector_size == LINE_SIZE
    }

    /// Whether it is large enough for [shorter code](super::shorten) to repay the register that this takes.
    pub fn has_cursor(&self) -> bool {
        !self.is_avx512() && self.steps.len() >= CACHED_INSTRUCTIONS
    }

    /// The registers of a class that may hold its values.
    pub fn registers(&self, class: Class) -> RegisterSet {
        class.registers(self.is_avx512()) - RegisterSet::general(if self.has_cursor() { &[CURSOR] } else { &[] })
    }

    pub fn steps(&self, group: &Group) -> &[Step] {
        &self.steps[group.steps.start as usize..group.steps.end as usize]
    }
}
