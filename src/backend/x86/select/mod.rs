//! Instruction selection: each node of the narrow form becomes one group.
//!
//! It runs backwards, so that a node's users come first. A user that can absorb a node, as a memory operand, an
//! immediate, a mask or flags, never asks for its register; and a node whose register nobody asked for is left out. It
//! also means that the first to ask for a register is its last user, which may overwrite it.

mod masks;
mod memory;
mod operands;
mod scalars;
mod shuffles;
mod vectors;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use iced_x86::Code;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::machine::{Address, Arg, Base, BlockData, Function, Group, GroupKind, Modifier, Step, Virtual};
use super::registers::ARGUMENTS;
use crate::backend::narrow::{Block, Class, End, Inst, MAX_JOINT_GATHERS, Program, Reg, WORD_SIZE};
use crate::ir::Type;

/// Adds an instruction to the group at hand.
macro_rules! put {
    ($selector:expr, $code:expr $(, $arg:expr)* $(; $modifier:expr)?) => {{
        let args = [$($crate::backend::x86::machine::Arg::from($arg)),*];
        let modifier = None$(.or(Some($modifier)))?.unwrap_or($crate::backend::x86::machine::Modifier::None);
        let code = $crate::backend::x86::select::Choice::choose($code, $selector.avx512);
        $selector.put(code, &args, modifier)
    }};
}
use put;

/// An instruction, or one for each register width.
trait Choice {
    fn choose(self, avx512: bool) -> Code;
}

impl Choice for Code {
    fn choose(self, _: bool) -> Code {
        self
    }
}

impl Choice for super::opcodes::Opcode {
    fn choose(self, avx512: bool) -> Code {
        self.code(avx512)
    }
}

impl End {
    /// The blocks that it leads to.
    fn successors(&self) -> &[Block] {
        match self {
            End::Jump(to, _) => std::slice::from_ref(to),
            End::Branch(_, targets) => targets,
            End::Return => &[],
        }
    }
}

pub fn select(program: &Program) -> Function {
    let mut selector = Selector::new(program);
    for (position, &block) in program.order.iter().enumerate().rev() {
        selector.block(position, block);
    }
    let mut function = selector.function;
    function.groups.reverse();
    let total = function.groups.len();
    for position in 0..function.blocks.len() {
        let block = &mut function.blocks[position];
        block.groups = total - block.groups.end..total - block.groups.start;
        for to in block.successors.clone() {
            function.blocks[to].predecessors.push(position);
        }
    }
    function
}

struct Selector<'a> {
    program: &'a Program,
    function: Function,
    avx512: bool,
    /// The parameter that points to the scratch memory, which the frame register always holds.
    scratch: Reg,
    /// Each block's place in the order.
    positions: SecondaryMap<Block, usize>,
    /// For each place in the order, the place where the innermost loop around it starts.
    loop_starts: Vec<usize>,
    /// How many effects come before each node in its block.
    epochs: SecondaryMap<Reg, u32>,
    /// The virtual register of each node that some group reads.
    registers: SecondaryMap<Reg, PackedOption<Virtual>>,
    /// The parameter that each node, or what overwrites it, is passed to.
    destinations: SecondaryMap<Reg, PackedOption<Reg>>,
    /// That of the node at hand.
    destination: Option<Reg>,
    constant_offsets: FxHashMap<SmallVec<[u32; 16]>, usize>,
    /// The block and the epoch of the group at hand.
    here: (Block, u32),
    /// Where the operands and the steps of the group at hand start.
    group_start: (usize, usize),
}

impl<'a> Selector<'a> {
    fn new(program: &'a Program) -> Self {
        let function = Function {
            vector_size: program.lanes() * WORD_SIZE,
            blocks: program.order.iter().map(|_| BlockData::default()).collect(),
            groups: Vec::with_capacity(program.nodes.len()),
            operands: Vec::with_capacity(3 * program.nodes.len()),
            steps: Vec::with_capacity(program.nodes.len()),
            classes: PrimaryMap::with_capacity(program.nodes.len()),
            constants: Vec::new(),
        };
        let mut positions = SecondaryMap::new();
        let mut epochs = SecondaryMap::with_capacity(program.nodes.len());
        for (position, &block) in program.order.iter().enumerate() {
            positions[block] = position;
            program.blocks[block].body.iter().fold(0, |epoch, &reg| {
                epochs[reg] = epoch;
                epoch + u32::from(program.nodes[reg].inst.has_effect())
            });
        }
        Self {
            program,
            avx512: function.is_avx512(),
            function,
            scratch: program.blocks[program.order[0]].params[1],
            loop_starts: loop_starts(program, &positions),
            positions,
            epochs,
            registers: SecondaryMap::with_capacity(program.nodes.len()),
            destinations: SecondaryMap::new(),
            destination: None,
            constant_offsets: FxHashMap::default(),
            here: (Block::new(0), 0),
            group_start: (0, 0),
        }
    }

    fn block(&mut self, position: usize, block: Block) {
        let data = &self.program.blocks[block];
        let first_group = self.function.groups.len();
        self.here = (block, u32::MAX);
        let (kind, passed) = match &data.end {
            End::Jump(to, args) => {
                args.iter()
                    .zip(&self.program.blocks[*to].params)
                    .for_each(|(&arg, &to)| self.destinations[arg] = to.into());
                (GroupKind::Jump, args.iter().map(|&arg| self.register(arg)).collect())
            }
            End::Branch(condition, _) => (GroupKind::Branch(self.flags(*condition)), Vec::new()),
            End::Return => (GroupKind::Return, Vec::new()),
        };
        self.end_group(kind);
        let program = self.program;
        let runs = data.body.chunk_by(|&a, &b| program.are_joint_gathers(a, b));
        for regs in runs.flat_map(|regs| regs.chunks(MAX_JOINT_GATHERS)).rev() {
            let (reg, inst) = (regs[0], program.nodes[regs[0]].inst);
            if inst.has_effect() || regs.iter().any(|&reg| self.registers[reg].is_some()) {
                self.here = (block, self.epochs[reg]);
                self.destination = self.destinations[reg].expand();
                self.nodes(regs);
                self.end_group(match inst {
                    Inst::Call => GroupKind::Call,
                    Inst::AtomicCompareExchange => GroupKind::Exchange,
                    _ => GroupKind::Plain,
                });
            }
        }
        let params = if position == 0 {
            self.receive_arguments(data.params[0]);
            Vec::new()
        } else {
            data.params.iter().map(|&param| self.register(param)).collect()
        };
        self.function.blocks[position] = BlockData {
            groups: first_group..self.function.groups.len(),
            predecessors: SmallVec::new(),
            successors: data.end.successors().iter().map(|&to| self.positions[to]).collect(),
            params,
            passed,
            cold: data.cold,
        };
    }

    fn receive_arguments(&mut self, argument: Reg) {
        if self.registers[self.scratch].is_some() {
            put!(self, Code::Lea_r64_m, self.write(self.scratch), Address::new(Base::Frame, 0));
            self.end_group(GroupKind::Plain);
        }
        put!(self, Code::Mov_r64_rm64, self.write(argument), ARGUMENTS[0]);
        self.end_group(GroupKind::Plain);
    }

    /// Selects one node, or several joint gathers.
    fn nodes(&mut self, regs: &[Reg]) {
        let (reg, node) = (regs[0], &self.program.nodes[regs[0]]);
        match (node.inst, node.class) {
            (Inst::Load { form, .. }, _) => self.load(regs, form),
            (Inst::Store { form, .. }, _) => self.store(reg, form),
            (_, Class::Scalar(_)) => self.scalar(reg),
            (_, Class::Vector(Type::Bool)) if self.avx512 => self.mask(reg),
            (_, Class::Vector(_)) => self.vector(reg),
        }
    }

    fn put(&mut self, code: Code, args: &[Arg], modifier: Modifier) {
        let mut padded = [Arg::None; 4];
        padded[..args.len()].copy_from_slice(args);
        self.function.steps.push(Step::Instruction(code, padded, modifier));
    }

    fn end_group(&mut self, kind: GroupKind) {
        let end = (self.function.operands.len(), self.function.steps.len());
        let start = std::mem::replace(&mut self.group_start, end);
        let [operands, steps] = [start.0 as u32..end.0 as u32, start.1 as u32..end.1 as u32];
        self.function.groups.push(Group { operands, steps, kind });
    }
}

/// A loop reaches from a block to the last one that leads back to it.
fn loop_starts(program: &Program, positions: &SecondaryMap<Block, usize>) -> Vec<usize> {
    let mut starts = vec![0; program.order.len()];
    let mut open = std::collections::BinaryHeap::new();
    for (position, &block) in program.order.iter().enumerate().rev() {
        open.extend(program.blocks[block].end.successors().iter().map(|&to| positions[to]));
        while open.peek().is_some_and(|&start| start > position) {
            open.pop();
        }
        starts[position] = open.peek().copied().unwrap_or(0);
    }
    starts
}
