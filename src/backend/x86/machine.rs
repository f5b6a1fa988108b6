//! x86 code on virtual registers.
//!
//! The register allocator sees *groups*: a list of operands each. A group's [`Step`]s are machine instructions that name
//! those operands by their position in the list, so nothing can come between a comparison and what uses its flags.

use std::ops::Range;

use iced_x86::{Code, Register};
use regalloc2::{Block, Inst, InstRange, MachineEnv, Operand, PReg, PRegSet, RegClass, VReg};
use smallvec::SmallVec;

/// The allocator's class for general registers.
pub const GENERAL: RegClass = RegClass::Int;
/// The allocator's class for vector registers.
pub const VECTOR: RegClass = RegClass::Float;
/// The allocator's class for AVX-512's mask registers.
pub const MASK: RegClass = RegClass::Vector;

/// Points between the frame, which lies below it, and the scratch memory that the kernel itself asked for.
pub const FRAME: Register = Register::RBP;
/// The System V calling convention's integer arguments.
pub const ARGUMENTS: [Register; 4] = [Register::RDI, Register::RSI, Register::RDX, Register::RCX];
/// The registers that the System V calling convention has a function preserve.
pub const PRESERVED: [Register; 6] = [FRAME, Register::RBX, Register::R12, Register::R13, Register::R14, Register::R15];

/// The bytes of the widest register.
pub const LINE_SIZE: usize = 64;
/// Where in the frame a vector of offsets is put, to be read a lane at a time.
pub const STAGED_OFFSETS: i32 = -(LINE_SIZE as i32);
/// Where in the frame up to four rows are put, to be read a lane at a time. Spill slots lie below.
pub const STAGED_ROWS: i32 = STAGED_OFFSETS - 4 * LINE_SIZE as i32;
/// The bytes of the allocator's unit of spill space.
pub const SLOT_SIZE: usize = 8;
/// The most temporary registers that one group has.
pub const MAX_TEMPORARIES: usize = 5;

/// The allocator's name for a general register.
pub fn physical(register: Register) -> PReg {
    PReg::new(register as usize - Register::RAX as usize, GENERAL)
}

/// Which part of a register an instruction names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    Bits8,
    Bits16,
    Bits32,
    Bits64,
    Xmm,
    Ymm,
    Zmm,
    Mask,
}

impl Size {
    /// The smallest vector register that holds so many bytes.
    pub fn of_vector(bytes: usize) -> Self {
        match bytes {
            ..=16 => Size::Xmm,
            17..=32 => Size::Ymm,
            _ => Size::Zmm,
        }
    }

    pub fn register(self, register: PReg) -> Register {
        let number = register.hw_enc() as u32;
        match self {
            // AH, CH, DH and BH come between BL and SPL.
            Size::Bits8 if number >= 4 => Register::SPL + (number - 4),
            Size::Bits8 => Register::AL + number,
            Size::Bits16 => Register::AX + number,
            Size::Bits32 => Register::EAX + number,
            Size::Bits64 => Register::RAX + number,
            Size::Xmm => Register::XMM0 + number,
            Size::Ymm => Register::YMM0 + number,
            Size::Zmm => Register::ZMM0 + number,
            Size::Mask => Register::K0 + number,
        }
    }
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

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum GroupKind {
    Plain,
    /// It leaves only the [`PRESERVED`] registers as they were.
    Call,
    Jump,
    /// Goes to the block's first successor if the condition holds after the steps, else to the second.
    Branch(Condition),
    Return,
}

#[derive(Default)]
pub struct BlockData {
    pub groups: Range<usize>,
    pub predecessors: SmallVec<[Block; 2]>,
    pub successors: SmallVec<[Block; 2]>,
    pub params: Vec<VReg>,
    /// What its jump passes.
    pub passed: Vec<VReg>,
    pub cold: bool,
}

/// A kernel, whose first block is its entry.
pub struct Function {
    /// The bytes of a vector register.
    pub vector_size: usize,
    pub blocks: Vec<BlockData>,
    pub groups: Vec<Group>,
    pub operands: Vec<Operand>,
    pub steps: Vec<Step>,
    pub virtual_registers: usize,
    /// What [`Base::Constants`] points to.
    pub constants: Vec<u8>,
}

impl Function {
    pub fn is_avx512(&self) -> bool {
        self.vector_size == LINE_SIZE
    }

    pub fn steps(&self, inst: Inst) -> &[Step] {
        let Range { start, end } = self.groups[inst.index()].steps;
        &self.steps[start as usize..end as usize]
    }

    /// The registers that the allocator may use.
    pub fn environment(&self) -> MachineEnv {
        let all = |class, numbers: Range<usize>| numbers.map(move |number| PReg::new(number, class));
        let is_free =
            |register: &PReg| !PRESERVED.iter().chain([&Register::RSP]).any(|&kept| physical(kept) == *register);
        // An instruction cannot be masked by k0.
        let (vectors, masks) = if self.is_avx512() { (0..32, 1..8) } else { (0..16, 0..0) };
        let preserved = PRESERVED.into_iter().filter(|&register| register != FRAME).map(physical).collect();
        MachineEnv {
            preferred_regs_by_class: [
                all(GENERAL, 0..16).filter(is_free).collect(),
                all(VECTOR, vectors).collect(),
                all(MASK, masks).collect(),
            ],
            non_preferred_regs_by_class: [preserved, PRegSet::empty(), PRegSet::empty()],
            scratch_by_class: [None, None, Some(PReg::new(0, MASK))],
            fixed_stack_slots: Vec::new(),
        }
    }
}

impl regalloc2::Function for Function {
    fn num_insts(&self) -> usize {
        self.groups.len()
    }

    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }

    fn entry_block(&self) -> Block {
        Block::new(0)
    }

    fn block_insns(&self, block: Block) -> InstRange {
        let groups = &self.blocks[block.index()].groups;
        InstRange::new(Inst::new(groups.start), Inst::new(groups.end))
    }

    fn block_succs(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].successors
    }

    fn block_preds(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].predecessors
    }

    fn block_params(&self, block: Block) -> &[VReg] {
        &self.blocks[block.index()].params
    }

    fn is_block_cold(&self, block: Block) -> bool {
        self.blocks[block.index()].cold
    }

    fn is_ret(&self, inst: Inst) -> bool {
        self.groups[inst.index()].kind == GroupKind::Return
    }

    fn is_branch(&self, inst: Inst) -> bool {
        matches!(self.groups[inst.index()].kind, GroupKind::Jump | GroupKind::Branch(_))
    }

    fn branch_blockparams(&self, block: Block, _: Inst, _: usize) -> &[VReg] {
        &self.blocks[block.index()].passed
    }

    fn inst_operands(&self, inst: Inst) -> &[Operand] {
        let Range { start, end } = self.groups[inst.index()].operands;
        &self.operands[start as usize..end as usize]
    }

    fn inst_clobbers(&self, inst: Inst) -> PRegSet {
        if self.groups[inst.index()].kind != GroupKind::Call {
            return PRegSet::empty();
        }
        let [general, vectors, masks] = self.environment().preferred_regs_by_class;
        general | vectors | masks
    }

    fn num_vregs(&self) -> usize {
        self.virtual_registers
    }

    fn spillslot_size(&self, class: RegClass) -> usize {
        if class == VECTOR { self.vector_size / SLOT_SIZE } else { 1 }
    }
}
