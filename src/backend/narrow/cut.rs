//! Walks a wide function and cuts each of its values into registers.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use smallvec::{SmallVec, smallvec};

use super::builder::{Builder, TRUE, WORDS};
use super::loads::{Place, Places, stride};
use super::stores::Part;
use super::wide_lanes::Pair;
use super::{Block, Class, End, Inst, MAX_JOINT_GATHERS, Program, Reg, Regs};
use crate::backend::{Backend, Tables};
use crate::ir::wide::{self, Pattern, Stmt, Transfer, Value};
use crate::ir::{Op, Type};

const WORD: Class = Class::Scalar(Type::I32);

/// Makes the narrow form of a function, for a back end's registers.
pub(in crate::backend) fn cut(function: &wide::Function, backend: Backend, tables: &Tables) -> Program {
    let builder = Builder::new(backend, function);
    let mut cutter = Cutter {
        function,
        tables,
        parts: function.lanes.count() / builder.width(),
        builder,
        regs: SecondaryMap::with_capacity(function.values.len()),
        blocks: SecondaryMap::new(),
        predecessors: SecondaryMap::new(),
    };
    let order = with_cold_blocks_in_place(function);
    order.iter().for_each(|&block| cutter.declare(block));
    for (index, &block) in order.iter().enumerate() {
        cutter.block(block, order.get(index + 1).copied());
    }
    let mut program = cutter.builder.program;
    program.prune();
    program
}

/// The layout, but with each cold block right after the last block that leads to it. A jump back from the end of the
/// code would look like a loop to the register allocator.
fn with_cold_blocks_in_place(function: &wide::Function) -> Vec<wide::Block> {
    let mut position = SecondaryMap::new();
    function.layout.iter().enumerate().for_each(|(index, &block)| position[block] = index);
    let is_movable = |block: wide::Block| function.blocks[block].cold && position[block] > 0;
    let movable_successors = |from: wide::Block| {
        let targets = function.blocks[from].end.edges().iter().map(|edge| edge.to);
        targets.filter(|&to| is_movable(to)).filter(|&to| position[to] > position[from]).collect::<SmallVec<[_; 2]>>()
    };
    let mut awaited: SecondaryMap<wide::Block, u32> = SecondaryMap::new();
    function.layout.iter().flat_map(|&block| movable_successors(block)).for_each(|to| awaited[to] += 1);
    let mut ready: Vec<_> = function.layout.iter().rev().copied().filter(|&block| awaited[block] == 0).collect();
    let mut order = Vec::with_capacity(function.layout.len());
    while let Some(block) = ready.pop() {
        order.push(block);
        for to in movable_successors(block) {
            awaited[to] -= 1;
            ready.extend((awaited[to] == 0).then_some(to));
        }
    }
    order
}

/// Whether two statements gather alike, at the same offsets from their bases.
fn are_joint_gathers(a: &Stmt, b: &Stmt) -> bool {
    let is_gather = matches!(a.inst, wide::Inst::Load(Transfer { pattern: Pattern::Scattered, .. }));
    is_gather && a.inst == b.inst && a.args[1] == b.args[1]
}

struct Cutter<'a> {
    function: &'a wide::Function,
    tables: &'a Tables,
    builder: Builder,
    /// How many registers make a vector of words.
    parts: usize,
    /// The registers of each value. A 64-bit vector has those of its low words and then those of its high ones.
    regs: SecondaryMap<Value, Regs>,
    blocks: SecondaryMap<wide::Block, PackedOption<Block>>,
    predecessors: SecondaryMap<wide::Block, u32>,
}

impl Cutter<'_> {
    fn declare(&mut self, block: wide::Block) {
        let data = &self.function.blocks[block];
        let new = self.builder.new_block(data.cold);
        self.blocks[block] = new.into();
        for &param in &data.params {
            let (count, class) = match self.function.values[param] {
                Class::Vector(Type::I64 | Type::F64) => (2 * self.parts, WORDS),
                class @ Class::Vector(_) => (self.parts, class),
                class @ Class::Scalar(_) => (1, class),
            };
            self.regs[param] = (0..count).map(|_| self.builder.new_param(new, class)).collect();
        }
        data.end.edges().iter().for_each(|edge| self.predecessors[edge.to] += 1);
    }

    fn block(&mut self, block: wide::Block, next: Option<wide::Block>) {
        let data = &self.function.blocks[block];
        self.builder.enter(self.blocks[block].unwrap());
        for stmts in data.stmts.chunk_by(are_joint_gathers).flat_map(|stmts| stmts.chunks(MAX_JOINT_GATHERS)) {
            self.statements(stmts);
            self.builder.begin_statement();
        }
        match &data.end {
            wide::End::Return => {}
            wide::End::Jump(edge) => self.jump(edge),
            wide::End::Branch(condition, edges) => {
                let own_blocks = edges.each_ref().map(|edge| {
                    let cold = data.cold || self.function.blocks[edge.to].cold;
                    (self.predecessors[edge.to] > 1 || !edge.args.is_empty()).then(|| self.builder.new_block(cold))
                });
                let targets = [0, 1].map(|side| own_blocks[side].unwrap_or(self.blocks[edges[side].to].unwrap()));
                let condition = self.part(*condition, 0);
                self.builder.end(End::Branch(condition, targets));
                // The edge to the next block comes last, so that it needs no jump.
                for side in if Some(edges[0].to) == next { [1, 0] } else { [0, 1] } {
                    if let Some(block) = own_blocks[side] {
                        self.builder.enter(block);
                        self.jump(&edges[side]);
                    }
                }
            }
        }
    }

    fn jump(&mut self, edge: &wide::Edge) {
        let args = edge.args.iter().flat_map(|&arg| self.all(arg)).collect();
        self.builder.end(End::Jump(self.blocks[edge.to].unwrap(), args));
    }

    /// One register of a value, to use here.
    fn part(&mut self, value: Value, index: usize) -> Reg {
        self.builder.refresh(self.regs[value][index])
    }

    fn all(&mut self, value: Value) -> Regs {
        (0..self.regs[value].len()).map(|index| self.part(value, index)).collect()
    }

    /// The same register of each of several values.
    fn across(&mut self, values: &[Value], index: usize) -> Regs {
        values.iter().map(|&value| self.part(value, index)).collect()
    }

    fn each_part(&mut self, mut make: impl FnMut(&mut Self, usize) -> Reg) -> Regs {
        (0..self.parts).map(|index| make(self, index)).collect()
    }

    /// The vector with the same words in each of its parts.
    fn repeated(&self, words: &[Reg]) -> Regs {
        words.iter().flat_map(|&word| std::iter::repeat_n(word, self.parts)).collect()
    }

    /// Cuts one statement, or several [joint gathers](are_joint_gathers).
    fn statements(&mut self, stmts: &[Stmt]) {
        use wide::Inst as Wide;
        let (stmt, args) = (&stmts[0], &stmts[0].args[..]);
        let class = stmt.results.first().map_or(WORD, |&result| self.function.values[result]);
        let on_scalars = |this: &mut Self, inst| -> Regs {
            let args = this.across(args, 0);
            smallvec![this.builder.add(inst, class, &args)]
        };
        let regs = match stmt.inst {
            Wide::Constant(constant) => self.constant(class, constant.bits()),
            Wide::DataAddress(id) => self.constant(class, self.tables.address(id)),
            Wide::LaneConstants(ref values) => {
                let width = self.builder.width();
                self.each_part(|this, index| this.builder.lanes(WORDS, |lane| values[index * width + lane]))
            }
            Wide::Op(op) => self.operation(op, args, class),
            Wide::Splat => self.splat(args, class),
            Wide::Lane(lane) => smallvec![self.lane(args[0], lane.into())],
            Wide::MaskBits => smallvec![self.mask_bits(args[0])],
            Wide::Any | Wide::All => {
                let masks = self.all(args[0]);
                smallvec![self.builder.test(if stmt.inst == Wide::Any { Inst::Any } else { Inst::All }, &masks)]
            }
            Wide::Swizzle(pattern) => self.all(args[0]).iter().map(|&a| self.builder.pick(pattern, [a, a])).collect(),
            Wide::Shuffle => self.each_part(|this, index| this.shuffle(args[0], args[1], index)),
            Wide::Load(transfer) => return self.load(transfer, stmts),
            Wide::Store { transfer, masked } => return self.store(transfer, masked, args),
            Wide::LowestBit => on_scalars(self, Inst::LowestBit),
            Wide::AtomicAdd => on_scalars(self, Inst::AtomicAdd),
            Wide::AtomicCompareExchange => on_scalars(self, Inst::AtomicCompareExchange),
            Wide::Prefetch => on_scalars(self, Inst::Prefetch),
            Wide::Fence => on_scalars(self, Inst::Fence),
            Wide::Call => on_scalars(self, Inst::Call),
        };
        if let Some(&result) = stmt.results.first() {
            self.regs[result] = regs;
        }
    }

    fn constant(&mut self, class: Class, bits: u64) -> Regs {
        let words: Regs = match class {
            Class::Scalar(_) => return smallvec![self.builder.constant(class, bits)],
            Class::Vector(Type::Bool) => smallvec![self.builder.constant(class, bits * u64::from(TRUE))],
            Class::Vector(Type::I32 | Type::F32) => smallvec![self.builder.constant(class, bits)],
            Class::Vector(_) => smallvec![self.builder.word(bits as u32), self.builder.word((bits >> 32) as u32)],
        };
        self.repeated(&words)
    }

    fn operation(&mut self, op: Op, args: &[Value], class: Class) -> Regs {
        let ty = self.function.values[args[usize::from(op == Op::Select)]].ty();
        if let Class::Scalar(_) = class {
            let args = self.across(args, 0);
            return smallvec![self.builder.scalar(op, ty, &args)];
        }
        if ty.cells() == 1 && class.ty().cells() == 1 {
            return self.each_part(|this, index| {
                let args = this.across(args, index);
                this.builder.vector(op, ty, &args)
            });
        }
        let results: SmallVec<[Pair; 4]> = (0..self.parts)
            .map(|index| {
                let pair =
                    |&arg: &Value| [index, self.regs[arg].len() - self.parts + index].map(|at| self.part(arg, at));
                let args: SmallVec<[Pair; 3]> = args.iter().map(pair).collect();
                self.builder.on_pairs(op, ty, &args)
            })
            .collect();
        (0..class.ty().cells() as usize).flat_map(|word| results.iter().map(move |pair| pair[word])).collect()
    }

    fn splat(&mut self, scalars: &[Value], class: Class) -> Regs {
        let scalars = self.across(scalars, 0);
        if class.ty().cells() == 2 {
            let words = [Op::Low, Op::High].map(|op| self.builder.scalar(op, Type::I64, &scalars));
            let words = words.map(|word| self.builder.splat(word));
            return self.repeated(&words);
        }
        self.each_part(|this, index| {
            let splats: Regs = this.runs_of(&scalars, index).iter().map(|&scalar| this.builder.splat(scalar)).collect();
            this.builder.blend_runs(&splats)
        })
    }

    /// Of something for each run of a vector, those of the runs that have lanes in one register.
    fn runs_of<'r, T>(&self, runs: &'r [T], index: usize) -> &'r [T] {
        &runs[index * runs.len() / self.parts..][..runs.len().div_ceil(self.parts)]
    }

    fn lane(&mut self, vector: Value, lane: usize) -> Reg {
        let (vector, width) = (self.all(vector), self.builder.width());
        let words: Regs =
            vector.chunks(self.parts).map(|word| self.builder.lane(word[lane / width], lane % width)).collect();
        if let [word] = words[..] { word } else { self.builder.scalar(Op::Join, Type::I32, &words) }
    }

    fn mask_bits(&mut self, mask: Value) -> Reg {
        let bits: Regs = self.all(mask).iter().map(|&mask| self.builder.add(Inst::MaskBits, WORD, &[mask])).collect();
        let builder = &mut self.builder;
        bits.iter().enumerate().skip(1).fold(bits[0], |earlier, (index, &bits)| {
            let first_lane = builder.constant(WORD, (index * builder.width()) as u64);
            let bits = builder.scalar(Op::Shl, Type::I32, &[bits, first_lane]);
            builder.scalar(Op::Add, Type::I32, &[earlier, bits])
        })
    }

    fn shuffle(&mut self, vector: Value, indices: Value, index: usize) -> Reg {
        let (vector, indices) = (self.all(vector), self.part(indices, index));
        self.builder.shuffle(&vector, indices, index)
    }

    /// Where the runs of one register start, given the operands of a load or a store.
    fn places(&mut self, transfer: Transfer, args: &[Value], index: usize) -> Places {
        let (mut base, mut displacement) = (self.regs[args[0]][0], transfer.displacement as i32);
        let program = &self.builder.program;
        if let Some(&[start, step]) = program.operands_of(Op::Add, base)
            && let Some(step) = program.constant(step).and_then(|bits| i16::try_from(bits as i64).ok())
            && let Some(sum) = displacement.checked_add(step.into()).filter(|&sum| sum < i32::MAX / 2)
        {
            (base, displacement) = (start, sum);
        }
        let base = self.builder.refresh(base);
        let offsets = &args[1..=transfer.pattern.offsets()];
        let lanes_before = index * self.builder.width() % (self.function.lanes.count() / offsets.len());
        let offsets = match transfer.pattern {
            Pattern::Scattered => self.across(offsets, index),
            _ => self.across(self.runs_of(offsets, index), 0),
        };
        offsets
            .iter()
            .map(|&offset| Place { base, offset, displacement }.plus(lanes_before * stride(transfer)))
            .collect()
    }

    fn parts_of(&self, transfer: Transfer) -> std::ops::Range<usize> {
        0..if transfer.pattern == Pattern::Scalar { 1 } else { self.parts }
    }

    fn load(&mut self, transfer: Transfer, stmts: &[Stmt]) {
        for index in self.parts_of(transfer) {
            let places: Places = stmts.iter().flat_map(|stmt| self.places(transfer, &stmt.args, index)).collect();
            let results = stmts.iter().flat_map(|stmt| &stmt.results);
            results.zip(self.builder.load(transfer, &places)).for_each(|(&result, reg)| self.regs[result].push(reg));
        }
    }

    fn store(&mut self, transfer: Transfer, masked: bool, args: &[Value]) {
        let elements = &args[1 + transfer.pattern.offsets()..][..transfer.count.into()];
        let indices = self.parts_of(transfer);
        let part = |index| Part {
            places: self.places(transfer, args, index),
            elements: self.across(elements, index),
            mask: masked.then(|| self.part(args[args.len() - 1], index)),
        };
        let parts: SmallVec<[Part; 2]> = indices.map(part).collect();
        self.builder.store(transfer, &parts);
    }
}
