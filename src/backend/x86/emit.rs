//! Encodes allocated code: the constants, a prologue, the hot blocks, and last the cold ones.

use std::ops::Range;

use iced_x86::{Code, Encoder, Instruction, OpKind, Register};

use super::allocate::{Allocation, Move, Place};
use super::machine::{
    Address, Arg, Base, Condition, Function, Group, GroupKind, LINE_SIZE, Modifier, STAGED_ROWS, Step, Var,
};
use super::opcodes::{MOVE, STORE};
use super::registers::{ARGUMENTS, Class, FRAME, PRESERVED, Size};
use super::shorten::shorten;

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

pub fn emit(function: &Function, allocation: &Allocation) -> Image {
    let spill_size = allocation.slots_size.next_multiple_of(LINE_SIZE);
    let mut bytes = function.constants.clone();
    bytes.resize(bytes.len().next_multiple_of(LINE_SIZE), TRAP);
    let mut emitter = Emitter {
        function,
        allocation,
        encoder: Encoder::new(64),
        position: bytes.len(),
        frame_size: spill_size + STAGED_ROWS.unsigned_abs() as usize,
        run: Vec::new(),
        jumps: Vec::new(),
    };
    let entry = bytes.len();
    emitter.encoder.set_buffer(bytes);
    emitter.prologue();

    let landings = landings(function, allocation);
    let mut order: Vec<_> = (0..function.blocks.len()).filter(|&block| landings[block] == block).collect();
    order[1..].sort_by_key(|&block| function.blocks[block].cold);
    let mut starts = vec![0; function.blocks.len()];
    for (index, &block) in order.iter().enumerate() {
        starts[block] = emitter.end_run();
        emitter.block(block, order.get(index + 1).copied(), &landings);
    }

    emitter.end_run();
    let mut bytes = emitter.encoder.take_buffer();
    for (end, target) in emitter.jumps {
        let target = match target {
            Target::Block(block) => starts[block],
            Target::Position(position) => position,
        };
        bytes[end - size_of::<i32>()..end].copy_from_slice(&(target as i32 - end as i32).to_le_bytes());
    }
    Image { bytes, entry, frame_size: emitter.frame_size }
}

/// Where a jump to each block really goes: past any block that does nothing but jump on.
fn landings(function: &Function, allocation: &Allocation) -> Vec<usize> {
    let mut landings: Vec<_> = (0..function.blocks.len()).collect();
    for (index, data) in function.blocks.iter().enumerate().skip(1).rev() {
        // A loop keeps its first block, so that an empty loop still has one.
        let starts_loop = data.predecessors.iter().any(|&from| from >= index);
        if let [to] = data.successors[..]
            && !starts_loop
            && data.groups.len() == 1
            && moves_in(allocation, &data.groups).is_empty()
        {
            landings[index] = landings[to];
        }
    }
    landings
}

fn moves_in<'a>(allocation: &'a Allocation, groups: &Range<usize>) -> &'a [(usize, Move)] {
    let [start, end] = [groups.start, groups.end].map(|bound| allocation.moves.partition_point(|copy| copy.0 < bound));
    &allocation.moves[start..end]
}

enum Target {
    Block(usize),
    Position(usize),
}

struct Emitter<'a> {
    function: &'a Function,
    allocation: &'a Allocation,
    encoder: Encoder,
    position: usize,
    frame_size: usize,
    /// The instructions since the last jump or landing.
    run: Vec<Instruction>,
    /// Where each jump ends, and where it goes.
    jumps: Vec<(usize, Target)>,
}

impl Emitter<'_> {
    /// Adds to the run an instruction whose [`Var`]s index `places`.
    fn instruction(&mut self, code: Code, args: &[Arg], modifier: Modifier, places: &[Place]) {
        let register = |var: Var| match places[usize::from(var.index)] {
            Place::Register(register) => register.sized(var.size),
            _ => unreachable!("the allocator puts this operand in a register"),
        };
        let whole = |var: Var| register(if var.size.class() == Class::General { var.sized(Size::Bits64) } else { var });
        let mut instruction = Instruction::new();
        instruction.set_code(code);
        for (operand, &arg) in (0..).zip(args) {
            let spilled = if let Arg::Var(var) = arg { self.address(places[usize::from(var.index)]) } else { None };
            let kind = match spilled.map_or(arg, Arg::Memory) {
                Arg::None => break,
                Arg::Var(var) => {
                    instruction.set_op_register(operand, register(var));
                    OpKind::Register
                }
                Arg::Fixed(register) => {
                    instruction.set_op_register(operand, register);
                    OpKind::Register
                }
                Arg::Memory(address) => {
                    instruction.set_memory_base(match address.base {
                        Base::Zero => Register::None,
                        Base::Var(var) => whole(var),
                        Base::Fixed(register) => register,
                        Base::Frame => FRAME,
                        Base::Constants => Register::RIP,
                    });
                    if let Some((index, scale)) = address.index {
                        instruction.set_memory_index(whole(index));
                        instruction.set_memory_index_scale(scale.into());
                    }
                    // A size of 1 asks for the shortest form that holds the displacement.
                    let may_be_short = !matches!(address.base, Base::Zero | Base::Constants);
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
                instruction.set_op_mask(register(mask));
                instruction.set_zeroing_masking(matches!(modifier, Modifier::Zero(_)));
            }
            Modifier::Lock => instruction.set_has_lock_prefix(true),
        }
        self.run.push(instruction);
    }

    /// Encodes the run, and gives the position after it.
    fn end_run(&mut self) -> usize {
        let encode = |instruction: &Instruction| {
            let encoded = self.encoder.encode(instruction, self.position as u64);
            self.position += encoded.unwrap_or_else(|error| panic!("{instruction:?} was wrongly selected: {error}"));
        };
        if self.function.has_cursor() {
            shorten(&self.run, encode);
        } else {
            self.run.iter().for_each(encode);
        }
        self.run.clear();
        self.position
    }

    fn plain(&mut self, code: Code, args: &[Arg]) {
        self.instruction(code, args, Modifier::None, &[]);
    }

    /// Where a place is, if it is in memory.
    fn address(&self, place: Place) -> Option<Address> {
        match place {
            Place::Register(_) => None,
            Place::Slot(name) => Some(self.allocation.slot_offsets[name] as i32 - self.frame_size as i32),
            Place::Spare(line) => Some(STAGED_ROWS + i32::from(line) * LINE_SIZE as i32),
        }
        .map(|displacement| Address::new(Base::Frame, displacement))
    }

    /// The registers to push. With the return address they make an even number, which aligns the stack for calls.
    fn saved() -> impl DoubleEndedIterator<Item = Register> {
        PRESERVED.into_iter().chain([Register::RAX])
    }

    fn prologue(&mut self) {
        Self::saved().for_each(|register| self.plain(Code::Push_r64, &[register.into()]));
        let frame_end = Address::new(Base::Fixed(ARGUMENTS[1]), self.frame_size as i32);
        self.plain(Code::Lea_r64_m, &[FRAME.into(), frame_end.into()]);
    }

    fn epilogue(&mut self) {
        Self::saved().rev().for_each(|register| self.plain(Code::Pop_r64, &[register.into()]));
        self.plain(Code::VEX_Vzeroupper, &[]);
        self.plain(Code::Retnq, &[]);
    }

    fn block(&mut self, block: usize, next: Option<usize>, landings: &[usize]) {
        let data = &self.function.blocks[block];
        let mut moves = moves_in(self.allocation, &data.groups).iter().peekable();
        for position in data.groups.clone() {
            while let Some(&(_, copy)) = moves.next_if(|copy| copy.0 == position) {
                self.copy(copy);
            }
            self.group(&self.function.groups[position]);
        }
        let successor = |side: usize| landings[data.successors[side]];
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

    fn group(&mut self, group: &Group) {
        for step in self.function.steps(group) {
            match step {
                Step::Instruction(code, args, modifier) => {
                    self.instruction(*code, args, *modifier, &self.allocation.places[group.operands()]);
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
        self.end_run();
        for &byte in opcode.iter().chain(&[0; size_of::<i32>()]) {
            self.encoder.write_u8(byte);
            self.position += 1;
        }
        self.jumps.push((self.position, target));
    }

    fn copy(&mut self, Move { from, to }: Move) {
        let ((Place::Register(register), _) | (_, Place::Register(register))) = (from, to) else {
            unreachable!("the allocator never moves from memory to memory")
        };
        let avx512 = self.function.is_avx512();
        let (load, store, size) = match register.class() {
            Class::General => (Code::Mov_r64_rm64, Code::Mov_rm64_r64, Size::Bits64),
            Class::Mask => (Code::VEX_Kmovw_kr_km16, Code::VEX_Kmovw_m16_kr, Size::Mask),
            Class::Vector => (MOVE.code(avx512), STORE.code(avx512), Size::of_vector(self.function.vector_size)),
        };
        let args = [0, 1].map(|index| Var { index, size }.into());
        self.instruction(
            if matches!(to, Place::Register(_)) { load } else { store },
            &args,
            Modifier::None,
            &[to, from],
        );
    }
}
