//! Encodes allocated code: the constants, a prologue, the hot blocks, and last the cold ones.

use iced_x86::{Code, Encoder, Instruction, OpKind, Register};
use regalloc2::{Allocation, Block, Edit, Inst, InstOrEdit, Output, SpillSlot};

use super::machine::{
    ARGUMENTS, Address, Arg, Base, Condition, FRAME, Function, GENERAL, GroupKind, LINE_SIZE, MASK, Modifier,
    PRESERVED, SLOT_SIZE, STAGED_ROWS, Size, Step, Var, physical,
};
use super::opcodes::{MOVE, STORE};

const JUMP: u8 = 0xe9;
/// The opcode of a conditional jump, to whose last byte the condition is added.
const BRANCH: [u8; 2] = [0x0f, 0x80];
const TRAP: u8 = 0xcc;

/// A kernel's bytes, to be placed at a multiple of [`LINE_SIZE`].
pub struct Image {
    pub bytes: Vec<u8>,
    /// Where the first instruction is.
    pub entry: usize,
    /// How many bytes at the start of the scratch memory the code keeps for itself.
    pub frame_size: usize,
}

pub fn emit(function: &Function, places: &Output) -> Image {
    let spill_size = (places.num_spillslots * SLOT_SIZE).next_multiple_of(LINE_SIZE);
    let mut bytes = function.constants.clone();
    bytes.resize(bytes.len().next_multiple_of(LINE_SIZE), TRAP);
    let mut emitter = Emitter {
        function,
        places,
        encoder: Encoder::new(64),
        position: bytes.len(),
        frame_size: spill_size + STAGED_ROWS.unsigned_abs() as usize,
        jumps: Vec::new(),
    };
    let entry = bytes.len();
    emitter.encoder.set_buffer(bytes);
    emitter.prologue();

    let blocks = (0..function.blocks.len()).map(Block::new);
    let landings = landings(function, places);
    let mut order: Vec<_> = blocks.filter(|&block| landings[block.index()] == block).collect();
    order[1..].sort_by_key(|block| function.blocks[block.index()].cold);
    let mut starts = vec![0; function.blocks.len()];
    for (index, &block) in order.iter().enumerate() {
        starts[block.index()] = emitter.position;
        emitter.block(block, order.get(index + 1).copied(), &landings);
    }

    let mut bytes = emitter.encoder.take_buffer();
    for (end, target) in emitter.jumps {
        let target = match target {
            Target::Block(block) => starts[block.index()],
            Target::Position(position) => position,
        };
        bytes[end - size_of::<i32>()..end].copy_from_slice(&(target as i32 - end as i32).to_le_bytes());
    }
    Image { bytes, entry, frame_size: emitter.frame_size }
}

/// Where a jump to each block really goes: past any block that does nothing but jump on.
fn landings(function: &Function, places: &Output) -> Vec<Block> {
    let mut landings: Vec<_> = (0..function.blocks.len()).map(Block::new).collect();
    for (index, data) in function.blocks.iter().enumerate().skip(1).rev() {
        // A loop keeps its first block, so that an empty loop still has one.
        let starts_loop = data.predecessors.iter().any(|from| from.index() >= index);
        if let [to] = data.successors[..]
            && !starts_loop
            && places.block_insts_and_edits(function, Block::new(index)).nth(1).is_none()
        {
            landings[index] = landings[to.index()];
        }
    }
    landings
}

enum Target {
    Block(Block),
    Position(usize),
}

struct Emitter<'a> {
    function: &'a Function,
    places: &'a Output,
    encoder: Encoder,
    position: usize,
    frame_size: usize,
    /// Where each jump ends, and where it goes.
    jumps: Vec<(usize, Target)>,
}

impl Emitter<'_> {
    /// Encodes an instruction whose [`Var`]s index `places`.
    fn instruction(&mut self, code: Code, args: &[Arg], modifier: Modifier, places: &[Allocation]) {
        let register = |var: Var, size: Size| {
            size.register(places[usize::from(var.index)].as_reg().expect("this operand was constrained to a register"))
        };
        let mut instruction = Instruction::with(code);
        for (operand, &arg) in (0..).zip(args) {
            let spilled = if let Arg::Var(var) = arg { places[usize::from(var.index)].as_stack() } else { None };
            let kind = match spilled.map_or(arg, |slot| self.spill_address(slot).into()) {
                Arg::None => break,
                Arg::Var(var) => {
                    instruction.set_op_register(operand, register(var, var.size));
                    OpKind::Register
                }
                Arg::Memory(address) => {
                    instruction.set_memory_base(match address.base {
                        Base::Zero => Register::None,
                        Base::Var(var) => register(var, Size::Bits64),
                        Base::Frame => FRAME,
                        Base::Constants => Register::RIP,
                    });
                    if let Some((index, scale)) = address.index {
                        instruction.set_memory_index(register(index, Size::Bits64));
                        instruction.set_memory_index_scale(scale.into());
                    }
                    // A size of 1 asks for the shortest form that holds the displacement.
                    let may_be_short = matches!(address.base, Base::Var(_) | Base::Frame);
                    instruction.set_memory_displ_size(if may_be_short {
                        (address.displacement != 0).into()
                    } else {
                        8
                    });
                    instruction.set_memory_displacement64(i64::from(address.displacement) as u64);
                    instruction.set_is_broadcast(address.broadcast);
                    OpKind::Memory
                }
                Arg::Imm8(value) => {
                    instruction.set_immediate8(value);
                    OpKind::Immediate8
                }
                Arg::Imm32(value) => {
                    instruction.set_immediate32(value as u32);
                    OpKind::Immediate32
                }
                Arg::Imm32To64(value) => {
                    instruction.set_immediate32to64(value.into());
                    OpKind::Immediate32to64
                }
            };
            instruction.set_op_kind(operand, kind);
        }
        match modifier {
            Modifier::None => {}
            Modifier::Merge(mask) | Modifier::Zero(mask) => {
                instruction.set_op_mask(register(mask, Size::Mask));
                instruction.set_zeroing_masking(matches!(modifier, Modifier::Zero(_)));
            }
            Modifier::Lock => instruction.set_has_lock_prefix(true),
        }
        let encoded = self.encoder.encode(&instruction, self.position as u64);
        self.position += encoded.unwrap_or_else(|error| panic!("{code:?} {args:?} was wrongly selected: {error}"));
    }

    /// Encodes an instruction whose first operand, if it has any, is a given general register.
    fn on_register(&mut self, code: Code, register: Register, second: Arg) {
        let args = [Var { index: 0, size: Size::Bits64 }.into(), second];
        self.instruction(code, &args, Modifier::None, &[Allocation::reg(physical(register))]);
    }

    fn spill_address(&self, slot: SpillSlot) -> Address {
        Address::new(Base::Frame, (slot.index() * SLOT_SIZE) as i32 - self.frame_size as i32)
    }

    /// The registers to push. With the return address they make an even number, which aligns the stack for calls.
    fn saved() -> impl DoubleEndedIterator<Item = Register> {
        PRESERVED.into_iter().chain([Register::RAX])
    }

    fn prologue(&mut self) {
        Self::saved().for_each(|register| self.on_register(Code::Push_r64, register, Arg::None));
        let [frame, scratch] = [0, 1].map(|index| Var { index, size: Size::Bits64 });
        let args = [frame.into(), Address::new(Base::Var(scratch), self.frame_size as i32).into()];
        let places = [FRAME, ARGUMENTS[1]].map(|register| Allocation::reg(physical(register)));
        self.instruction(Code::Lea_r64_m, &args, Modifier::None, &places);
    }

    fn epilogue(&mut self) {
        Self::saved().rev().for_each(|register| self.on_register(Code::Pop_r64, register, Arg::None));
        for code in [Code::VEX_Vzeroupper, Code::Retnq] {
            self.instruction(code, &[], Modifier::None, &[]);
        }
    }

    fn block(&mut self, block: Block, next: Option<Block>, landings: &[Block]) {
        for item in self.places.block_insts_and_edits(self.function, block) {
            match item {
                InstOrEdit::Edit(&Edit::Move { from, to }) => self.copy(from, to),
                InstOrEdit::Inst(inst) => self.group(inst),
            }
        }
        let data = &self.function.blocks[block.index()];
        let successor = |side: usize| landings[data.successors[side].index()];
        let last = match self.function.groups[data.groups.end - 1].kind {
            GroupKind::Branch(condition) => {
                let inverted = Some(successor(0)) == next;
                let condition = if inverted { condition.opposite() } else { condition };
                self.jump(Some(condition), Target::Block(successor(inverted.into())));
                successor((!inverted).into())
            }
            GroupKind::Jump => successor(0),
            _ => return self.epilogue(),
        };
        if Some(last) != next {
            self.jump(None, Target::Block(last));
        }
    }

    fn group(&mut self, inst: Inst) {
        for step in self.function.steps(inst) {
            match step {
                Step::Instruction(code, args, modifier) => {
                    self.instruction(*code, args, *modifier, self.places.inst_allocs(inst));
                }
                Step::While => self.jump(Some(Condition::Equal), Target::Position(0)),
                Step::Repeat => {
                    let skip = self.jumps.len() - 1;
                    self.jump(Some(Condition::NotEqual), Target::Position(self.jumps[skip].0));
                    self.jumps[skip].1 = Target::Position(self.position);
                }
            }
        }
    }

    fn jump(&mut self, condition: Option<Condition>, target: Target) {
        let opcode: &[u8] = match condition {
            Some(condition) => &[BRANCH[0], BRANCH[1] + condition as u8],
            None => &[JUMP],
        };
        for &byte in opcode.iter().chain(&[0; size_of::<i32>()]) {
            self.encoder.write_u8(byte);
            self.position += 1;
        }
        self.jumps.push((self.position, target));
    }

    fn copy(&mut self, from: Allocation, to: Allocation) {
        let class = from.as_reg().or(to.as_reg()).expect("the allocator never moves from memory to memory").class();
        let avx512 = self.function.is_avx512();
        let (load, store, size) = match class {
            GENERAL => (Code::Mov_r64_rm64, Code::Mov_rm64_r64, Size::Bits64),
            MASK => (Code::VEX_Kmovw_kr_km16, Code::VEX_Kmovw_m16_kr, Size::Mask),
            _ => (MOVE.code(avx512), STORE.code(avx512), Size::of_vector(self.function.vector_size)),
        };
        let args = [0, 1].map(|index| Var { index, size }.into());
        self.instruction(if to.is_reg() { load } else { store }, &args, Modifier::None, &[to, from]);
    }
}
