//! Widening: from one lane's program to the whole batch's.
//!
//! One walk over the lane IR, guided by each value's [shape](super::shape). A value that is uniform, or a base plus a stride
//! over runs of lanes, is computed in scalar registers, and the rest in vectors; where both forms might be wanted both
//! are made, and tidying drops the unused one. Uniform branches stay branches and the others become [masks](control).
//! Shapes turn [loads](load) and [stores](store) into broadcasts and contiguous moves, and [barriers](batches) become switches
//! between batches.

mod atomic;
mod batches;
mod control;
mod frozen;
mod lanes;
mod load;
mod site;
mod store;
mod tally;

use std::cell::OnceCell;
use std::sync::Arc;

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use self::batches::Frames;
use self::control::Control;
use self::tally::Tally;
use super::shape::Shapes;
use crate::ir::wide::{self, Arena, Block, Class, Pattern, Transfer, WORD, has_scalar_form};
use crate::ir::{DataId, Element, Function, Inst, Lanes, Local, Op, Slot, Stmt, Type, Value};

/// Widens a legalised kernel.
pub(super) fn run(function: &Function) -> wide::Function {
    let lanes = function.lanes.expect("only a kernel is widened");
    let shapes = Shapes::proven(function);
    let mut out = wide::Builder::new(lanes);
    out.function.data = function.data.clone();
    let mut used = EntitySet::new();
    used.extend(function.uses());
    let mut widener = Widener {
        function,
        lanes: lanes.get(),
        control: Control::new(function, &shapes),
        shapes,
        guesses: OnceCell::new(),
        frames: Frames::new(&mut out),
        zeros: out.function.data.push(Arc::new([0; 16])),
        out,
        used,
        lowered: SecondaryMap::new(),
        mask: None,
        loop_depth: 0,
        arena: Arena::default(),
        slots: SecondaryMap::new(),
        locals: SecondaryMap::new(),
        rooms: FxHashMap::default(),
        lane_rows: (0, 0),
        tallies: Vec::new(),
    };
    widener.open_tallies();
    widener.region(Function::BODY);
    widener.frames.finish(widener.out, widener.arena)
}

/// The forms that a value of the lane IR has taken. It has at least one.
#[derive(Clone, Default)]
struct Lowered {
    /// Its first lane in each run; none for a varying value or a float, and for other types than `I32` one or none.
    bases: wide::Values,
    vector: Option<wide::Value>,
    /// The block that defines it, and how many loops are around that.
    home: Option<(Block, u32)>,
    /// Where in scratch memory it waits, if it is uniform and used in an inner loop.
    pinned: Option<u32>,
    /// Whether it is defined among barriers, where each batch has its own.
    per_batch: bool,
}

struct Widener<'a> {
    function: &'a Function,
    lanes: u32,
    shapes: Shapes,
    /// Made when an access first has no proven shape.
    guesses: OnceCell<Shapes>,
    out: wide::Builder,
    used: EntitySet<Value>,
    lowered: SecondaryMap<Value, Lowered>,
    control: Control<'a>,
    /// The lanes that are executing, which are never none; `None` if they are known to be all.
    mask: Option<wide::Value>,
    loop_depth: u32,
    /// Scratch memory, but for the batches' frames.
    arena: Arena,
    frames: Frames,
    slots: SecondaryMap<Slot, Option<wide::Spot>>,
    locals: SecondaryMap<Local, Option<u32>>,
    /// What a uniform load reads when it is out of bounds.
    zeros: DataId,
    /// The results of [`Widener::room`].
    rooms: FxHashMap<(Value, u32), wide::Value>,
    /// The position and the number of the rows that a single statement may use.
    lane_rows: (u32, u32),
    tallies: Vec<Tally>,
}

impl Widener<'_> {
    /// Whether a value has bases.
    fn has_bases(&self, value: Value) -> bool {
        match self.function.ty(value) {
            Type::I32 => !self.shapes.of(value).is_varying(),
            ty => !ty.is_float() && self.shapes.is_uniform(value),
        }
    }

    fn define(&mut self, value: Value, bases: wide::Values, vector: Option<wide::Value>) {
        let home = Some((self.out.current(), self.loop_depth));
        self.lowered[value] = Lowered { bases, vector, home, pinned: None, per_batch: self.frames.current().is_some() };
    }

    fn define_scalar(&mut self, value: Value, scalar: wide::Value) {
        self.define(value, smallvec![scalar], None);
    }

    /// Defines a value without a stride by its vector.
    fn define_vector(&mut self, value: Value, vector: wide::Value) {
        let with_bases = self.has_bases(value);
        let firsts = (0..self.lanes).step_by(self.shapes.of(value).run as usize);
        let base = |lane| if lane == 0 { self.out.first(vector) } else { self.out.lane(vector, lane as u8) };
        let bases = firsts.take(if with_bases { usize::MAX } else { 0 }).map(base).collect();
        self.define(value, bases, Some(vector));
    }

    /// A value's first lane in each run of `run` lanes.
    fn bases(&mut self, value: Value, run: u32) -> wide::Values {
        let shape = self.shapes.of(value);
        let base = |this: &mut Self, lane: u32| match this.function.constant(value) {
            Some(constant) => this.out.scalar(constant),
            None => match (this.lowered[value].bases[(lane / shape.run) as usize], lane % shape.run) {
                (base, within) if within == 0 || shape.stride == 0 => base,
                (base, within) => this.out.op_with(Op::Add, base, shape.stride.wrapping_mul(within)),
            },
        };
        (0..self.lanes).step_by(run as usize).map(|lane| base(self, lane)).collect()
    }

    /// Lane 0 of a value that is the same in all lanes: a float's bits.
    fn scalar(&mut self, value: Value) -> wide::Value {
        if self.has_bases(value) {
            return self.bases(value, self.lanes)[0];
        }
        let vector = self.vector(value);
        self.out.first(vector)
    }

    fn vectors(&mut self, values: &[Value]) -> wide::Values {
        values.iter().map(|&value| self.vector(value)).collect()
    }

    fn vector(&mut self, value: Value) -> wide::Value {
        if let Some(constant) = self.function.constant(value) {
            return self.out.vector(constant);
        }
        let Lowered { vector, home, per_batch, .. } = self.lowered[value];
        let ty = self.function.ty(value);
        let outside = home.filter(|home| home.1 < self.loop_depth && ty != Type::Bool).map(|home| home.0);
        match (vector, outside) {
            (_, Some(home)) if ty.bits() == 32 && !per_batch && self.shapes.is_uniform(value) => {
                self.pinned(value, home)
            }
            (Some(vector), _) => vector,
            (None, Some(home)) if !per_batch => {
                let (bases, shape) = (&self.lowered[value].bases, self.shapes.of(value));
                let vector = self.out.at_end_of(home, |out| spread(out, bases, shape.stride));
                *self.lowered[value].vector.insert(vector)
            }
            (None, _) => spread(&mut self.out, &self.lowered[value].bases, self.shapes.of(value).stride),
        }
    }

    /// A uniform value from outside this loop. Shaders have more of those than there are registers, so it waits in
    /// memory as one word, from which x86 instructions broadcast for nothing.
    fn pinned(&mut self, value: Value, home: Block) -> wide::Value {
        let lowered = &mut self.lowered[value];
        let position = *lowered.pinned.get_or_insert_with(|| {
            let position = self.arena.allocate(WORD as usize);
            self.out.at_end_of(home, |out| {
                let word = lowered.bases.first().copied().or_else(|| Some(out.first(lowered.vector?)));
                let spot = out.fixed_spot(position);
                out.save(word.expect("a value has some form"), spot, None);
            });
            position
        });
        let element = if self.function.ty(value) == Type::F32 { Element::F32 } else { Element::I32 };
        let transfer = Transfer { stable: true, ..Transfer::single(Pattern::Broadcast(1), element, position) };
        let offset = self.out.scalar(0u32);
        self.out.load(transfer, self.out.scratch(), &[offset])[0]
    }

    /// The executing lanes, as a vector.
    fn mask(&mut self) -> wide::Value {
        self.mask.unwrap_or_else(|| self.out.vector(true))
    }

    /// The executing lanes in which a vector is true.
    fn masked(&mut self, condition: wide::Value) -> wide::Value {
        self.mask.map_or(condition, |mask| self.out.op(Op::And, &[mask, condition]))
    }

    fn statement(&mut self, stmt: &Stmt) {
        let Stmt { inst, args, results } = stmt;
        match *inst {
            Inst::Op(op) => self.op(op, args, results[0]),
            Inst::Construct(label) => self.construct(label, stmt),
            Inst::Import(..) => panic!("a kernel has no imports"),
            Inst::LaneIndex => {
                let (first, all) = (self.out.scalar(0u32), self.out.lane_constants(|lane| lane));
                self.define(results[0], smallvec![first], Some(all));
            }
            Inst::Active => {
                let mask = self.mask();
                self.define_vector(results[0], mask);
            }
            Inst::Any | Inst::Swizzle(_) | Inst::Shuffle if self.shapes.is_uniform(args[0]) => {
                let vector = self.vector(args[0]);
                self.define_vector(results[0], vector);
            }
            Inst::Any => {
                let condition = self.vector(args[0]);
                let condition = self.masked(condition);
                let any = self.out.any(condition);
                self.define_scalar(results[0], any);
            }
            Inst::First => {
                let vector = self.vector(args[0]);
                let first = self.out.first(vector);
                self.define_scalar(results[0], first);
            }
            Inst::Swizzle(pattern) => self.across_lanes(wide::Inst::Swizzle(pattern), stmt),
            Inst::Shuffle => self.across_lanes(wide::Inst::Shuffle, stmt),
            Inst::Ballot => self.ballot(args[0], results[0]),
            Inst::Alike => {
                let vector = self.vector(args[0]);
                self.define_vector(results[0], vector);
            }
            Inst::Argument => self.define_scalar(results[0], self.out.argument()),
            Inst::DataAddress(data) => {
                let address = self.data_address(data);
                self.define_scalar(results[0], address);
            }
            Inst::LocalAddress(local) => {
                let size = self.function.locals[local] as usize;
                let position = *self.locals[local].get_or_insert_with(|| self.arena.allocate(size.max(64)));
                let address = self.out.op_with(Op::Add, self.out.scratch(), u64::from(position));
                self.define_scalar(results[0], address);
            }
            Inst::Load(access) => self.load(access, stmt),
            Inst::Store(access) => self.store(access, stmt),
            Inst::Atomic(op, access) => self.atomic(op, access, stmt),
            Inst::Prefetch(quads) => self.prefetch(quads.get(), args[0], args[1]),
            Inst::Fence => _ = self.out.emit(wide::Inst::Fence, &[], &[]),
            Inst::Barrier => self.frames.barrier(&mut self.out),
            Inst::Abandon => {
                // This block returns, and what follows it is unreachable.
                let (last, unreachable) = (self.out.current(), self.out.block(&[]));
                self.out.function.blocks[last].cold = true;
                self.out.enter(unreachable);
            }
            Inst::LoadSlot(slot) => self.load_slot(slot, args[0], results[0]),
            Inst::StoreSlot(slot) => self.store_slot(slot, args[0], args[1]),
            Inst::ClearSlot(slot) => self.clear_slot(slot),
            Inst::Call => self.call(args, results),
        }
    }

    fn op(&mut self, op: Op, args: &[Value], result: Value) {
        let run = self.shapes.of(result).run;
        if !(has_scalar_form(op) && args.iter().chain([&result]).all(|&value| self.has_bases(value))) {
            let operands = self.vectors(args);
            let vector = self.out.op(op, &operands);
            return self.define_vector(result, vector);
        }
        let operands: Vec<_> = args.iter().map(|&arg| self.bases(arg, run)).collect();
        let of_run = |i: usize| operands.iter().map(|bases| bases[i]).collect::<wide::Values>();
        let bases = (0..operands[0].len()).map(|i| self.out.op(op, &of_run(i))).collect();
        // Spreading several bases over a vector costs more than one more vector operation.
        let vector = (run < self.lanes).then(|| {
            let operands = self.vectors(args);
            self.out.op(op, &operands)
        });
        self.define(result, bases, vector);
    }

    fn across_lanes(&mut self, inst: wide::Inst, stmt: &Stmt) {
        let operands = self.vectors(&stmt.args);
        let vector = self.out.pure(inst, &operands, Class::Vector(self.function.ty(stmt.results[0])));
        self.define_vector(stmt.results[0], vector);
    }

    fn ballot(&mut self, condition: Value, result: Value) {
        let (condition, size) = (self.vector(condition), Lanes::SUBGROUP.get());
        let bits = self.out.mask_bits(condition);
        let bases = (0..self.lanes).step_by(size as usize).map(|first| {
            let shifted = self.out.op_with(Op::UShr, bits, first);
            self.out.op_with(Op::And, shifted, (1u32 << size) - 1)
        });
        let bases = bases.collect();
        self.define(result, bases, None);
    }

    fn prefetch(&mut self, quads: u8, base: Value, offset: Value) {
        if !self.shapes.is_uniform(base) {
            return;
        }
        let (base, offsets) = (self.scalar(base), self.vector(offset));
        for lane in (0..self.lanes).step_by(4 * usize::from(quads)) {
            let offset = self.out.lane(offsets, lane as u8);
            let address = self.out.address(base, offset, 0);
            self.out.emit(wide::Inst::Prefetch, &[address], &[]);
        }
    }

    fn data_address(&mut self, data: DataId) -> wide::Value {
        self.out.pure(wide::Inst::DataAddress(data), &[], Class::Scalar(Type::I64))
    }
}

/// The vector whose runs start at `bases` and go up by `stride`.
fn spread(out: &mut wide::Builder, bases: &[wide::Value], stride: u32) -> wide::Value {
    let (splat, run) = (out.splat(bases), out.function.lanes.get() / bases.len() as u32);
    if stride == 0 {
        return splat;
    }
    let steps = out.lane_constants(|lane| stride.wrapping_mul(lane % run));
    out.op(Op::Add, &[splat, steps])
}
