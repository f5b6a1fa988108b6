//! Finds how each value varies across the lanes, and which constructs need masks.
//!
//! The two depend on each other: a branch on a varying value needs masks, and what lanes carry out of a masked construct
//! varies. So both start at their best and the function is walked until neither gets worse. Karrenberg and Hack,
//! "Whole-Function Vectorization", have uniform and consecutive values; here either may hold over *runs* of lanes, as
//! they do for the quads of a batch of fragments and the rows of a workgroup.
//!
//! The same walk also makes *guesses*, for accesses to test at run time. It then takes it that unknown numbers are well
//! aligned, that clamps change nothing, and that lanes leave a loop together.

use cranelift_entity::{EntitySet, SecondaryMap};

use crate::ir::{Bounds, End, Function, Inst, Kind, Label, Lanes, Op, RegionId, Stmt, Type, Value, descend};

/// In each run of lanes, a value is `base + stride * i` in the run's lane `i`, executing or not.
///
/// Runs of one lane say nothing. Only an `I32` has a stride.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Shape {
    /// The length of a run: a power of two.
    pub run: u32,
    pub stride: u32,
    /// How many low bits of every base are zero.
    zeros: u32,
}

impl Shape {
    const VARYING: Shape = Shape { run: 1, stride: 0, zeros: 0 };

    fn new(run: u32, stride: u32, zeros: u32) -> Self {
        if run < Lanes::QUAD.get() { Self::VARYING } else { Self { run, stride, zeros: zeros.min(u32::BITS) } }
    }

    pub fn is_varying(self) -> bool {
        self.run == 1
    }

    /// The same value, seen in runs no longer than `run`.
    pub fn cut(self, run: u32) -> Self {
        if run >= self.run {
            return self;
        }
        Self::new(run, self.stride, self.zeros.min(self.stride.wrapping_mul(run).trailing_zeros()))
    }

    /// What is true of a value that is sometimes one and sometimes the other.
    fn either(self, other: Self) -> Self {
        let (a, b) = (self.cut(other.run), other.cut(self.run));
        if a.stride == b.stride { Self::new(a.run, a.stride, a.zeros.min(b.zeros)) } else { Self::VARYING }
    }

    /// The bits that tell a run's lanes apart, if the base has none of them, so that adding the two carries nothing.
    fn lane_bits(self) -> Option<u32> {
        let span = self.stride.checked_mul(self.run).filter(|span| span.is_power_of_two())?;
        (span.ilog2() <= self.zeros).then(|| span - self.stride)
    }

    /// The best shape that `rule` gives for some length of run, from that shape and its lane bits.
    fn bitwise(self, rule: impl Fn(Shape, u32) -> Option<Shape>) -> Self {
        let cuts = std::iter::successors(Some(self), |shape| Some(shape.cut(shape.run / 2)));
        cuts.take_while(|cut| !cut.is_varying()).find_map(|cut| rule(cut, cut.lane_bits()?)).unwrap_or(Self::VARYING)
    }
}

pub(super) struct Shapes {
    lanes: u32,
    /// `None` until the walk gets to the value.
    shapes: SecondaryMap<Value, Option<Shape>>,
    masked: EntitySet<Label>,
}

impl Shapes {
    /// The shapes that always hold.
    pub fn proven(function: &Function) -> Self {
        Self::find(function, false)
    }

    /// The shapes that are likely to hold.
    pub fn guessed(function: &Function) -> Self {
        Self::find(function, true)
    }

    fn find(function: &Function, guessing: bool) -> Self {
        let lanes = function.lanes.expect("only a kernel has shapes");
        let mut known = Self { lanes: lanes.get(), shapes: SecondaryMap::new(), masked: EntitySet::new() };
        for (value, data) in &function.values {
            known.shapes[value] = data.constant.map(|bits| Shape::new(lanes.get(), 0, bits.trailing_zeros()));
        }
        let mut walk =
            Walk { function, known, guessing, open: SecondaryMap::new(), exits: SecondaryMap::new(), settled: false };
        while !std::mem::replace(&mut walk.settled, true) {
            walk.region(Function::BODY, &[], Nesting::default());
        }
        walk.known
    }

    pub fn of(&self, value: Value) -> Shape {
        self.shapes[value].expect("the walk gets to every value")
    }

    /// Whether all lanes hold the same value.
    pub fn is_uniform(&self, value: Value) -> bool {
        let shape = self.of(value);
        shape.run == self.lanes && shape.stride == 0
    }

    /// Whether lanes that enter a construct together may get to its end at different times.
    pub fn is_masked(&self, label: Label) -> bool {
        self.masked.contains(label)
    }
}

/// How many constructs are around a region: in all, and out from the innermost masked one.
#[derive(Clone, Copy, Default)]
struct Nesting {
    depth: u32,
    masked_depth: u32,
}

struct Walk<'a> {
    function: &'a Function,
    known: Shapes,
    guessing: bool,
    /// The depth and the results of each construct.
    open: SecondaryMap<Label, (u32, &'a [Value])>,
    /// How many exits to each construct this walk has met.
    exits: SecondaryMap<Label, u32>,
    /// Whether this walk has so far found nothing that an earlier part of it relied on to be wrong.
    settled: bool,
}

impl<'a> Walk<'a> {
    fn region(&mut self, id: RegionId, params: &[Value], nesting: Nesting) {
        let region = &self.function.regions[id];
        for stmt in &region.stmts {
            if let Inst::Construct(label) = stmt.inst {
                descend(|| self.construct(label, stmt, nesting));
                continue;
            }
            for &result in &stmt.results {
                self.known.shapes[result] = Some(self.of_result(stmt));
            }
        }
        match region.end {
            End::Exit(label) => {
                let (depth, results) = self.open[label];
                if nesting.masked_depth >= depth {
                    self.settled &= !self.known.masked.insert(label);
                }
                self.exits[label] += 1;
                self.pass(results, &region.passed);
            }
            End::Repeat => self.settled &= !self.pass(params, &region.passed),
            End::Return | End::Unreachable => {}
        }
    }

    fn construct(&mut self, label: Label, stmt: &'a Stmt, outer: Nesting) {
        let construct = &self.function.constructs[label];
        match construct.kind {
            Kind::If(..) if !self.known.is_uniform(stmt.args[0]) => _ = self.known.masked.insert(label),
            Kind::Loop(_) => _ = self.pass(&construct.params, &stmt.args),
            Kind::Batches(_) => self.known.shapes[construct.params[0]] = Some(Shape::new(self.known.lanes, 0, 0)),
            _ => {}
        }
        let depth = outer.depth + 1;
        let masked_depth = if self.known.is_masked(label) { depth } else { outer.masked_depth };
        (self.open[label], self.exits[label]) = ((depth, &stmt.results[..]), 0);
        construct
            .kind
            .regions()
            .for_each(|region| self.region(region, &construct.params, Nesting { depth, masked_depth }));
        if self.known.is_masked(label) && !(self.guessing && self.exits[label] == 1) {
            stmt.results.iter().for_each(|&result| self.known.shapes[result] = Some(Shape::VARYING));
        }
    }

    /// Lets each of `to` be its counterpart in `from` too, and says whether that changed any.
    fn pass(&mut self, to: &[Value], from: &[Value]) -> bool {
        let mut changed = false;
        for (&to, &from) in to.iter().zip(from) {
            let (before, passed) = (self.known.shapes[to], self.known.of(from));
            self.known.shapes[to] = Some(before.map_or(passed, |before| before.either(passed)));
            changed |= self.known.shapes[to] != before;
        }
        changed
    }

    /// A value that is alike within runs, and of which nothing else is known.
    fn alike(&self, run: u32) -> Shape {
        Shape::new(run, 0, if self.guessing { u32::BITS } else { 0 })
    }

    fn of_result(&self, stmt: &Stmt) -> Shape {
        let (lanes, known) = (self.known.lanes, &self.known);
        let uniform = Shape::new(lanes, 0, 0);
        match stmt.inst {
            Inst::Op(op) => self.of_op(op, &stmt.args),
            Inst::LaneIndex => Shape::new(lanes, 1, u32::BITS),
            Inst::Any | Inst::First | Inst::Argument | Inst::DataAddress(_) | Inst::LocalAddress(_) => uniform,
            Inst::Swizzle(_) | Inst::Shuffle if known.is_uniform(stmt.args[0]) => uniform,
            Inst::Swizzle([a, b, c, d]) if [b, c, d] == [a; 3] => Shape::new(Lanes::QUAD.get(), 0, 0),
            Inst::Shuffle if known.of(stmt.args[1]).stride == 0 => {
                Shape::new(known.of(stmt.args[1]).run.min(Lanes::SUBGROUP.get()), 0, 0)
            }
            Inst::Alike if self.guessing => self.alike(lanes.min(Lanes::SUBGROUP.get())),
            Inst::Ballot => Shape::new(Lanes::SUBGROUP.get(), 0, 0),
            Inst::Load(access) => {
                let offset = known.of(stmt.args[1]);
                let is_one_object =
                    known.is_uniform(stmt.args[0]) && stmt.args[2..].iter().all(|&v| known.is_uniform(v));
                // Some lane always executes, but not one of every run.
                let may_load = access.bounds != Bounds::Executing || offset.run == lanes;
                if is_one_object && may_load && offset.stride == 0 { self.alike(offset.run) } else { Shape::VARYING }
            }
            _ => Shape::VARYING,
        }
    }

    fn of_op(&self, op: Op, args: &[Value]) -> Shape {
        let run = args.iter().map(|&arg| self.known.of(arg).run).min().expect("an operation has operands");
        if run == 1 {
            return Shape::VARYING;
        }
        let [a, b, c] = [0, 1, 2].map(|i| self.known.of(*args.get(i).unwrap_or(&args[0])).cut(run));
        let constant = args.get(1).and_then(|&arg| self.function.constant(arg)).map(|constant| constant.bits() as u32);
        let is_word = self.function.ty(args[0]) == Type::I32;
        let common_zeros = a.zeros.min(b.zeros);
        match (op, constant.filter(|_| is_word)) {
            (Op::Add, _) => Shape::new(run, a.stride.wrapping_add(b.stride), common_zeros),
            (Op::Sub, _) => Shape::new(run, a.stride.wrapping_sub(b.stride), common_zeros),
            (Op::Mul, Some(k)) => Shape::new(run, a.stride.wrapping_mul(k), a.zeros + b.zeros),
            (Op::Shl, Some(k)) => Shape::new(run, a.stride.wrapping_shl(k), a.zeros + k % u32::BITS),
            (Op::Select, _) if self.known.is_uniform(args[0]) => b.either(c),
            _ if a.stride | b.stride | c.stride == 0 => match op {
                Op::Mul => Shape::new(run, 0, a.zeros + b.zeros),
                Op::And => Shape::new(run, 0, a.zeros.max(b.zeros)),
                Op::Or | Op::Xor => Shape::new(run, 0, common_zeros),
                _ => self.alike(run),
            },
            // Rounding down to a multiple of what the stride is a multiple of.
            (Op::And, Some(k)) if (!k).checked_ilog2() < Some(a.stride.trailing_zeros()) => {
                Shape::new(run, a.stride, a.zeros.max(b.zeros))
            }
            (Op::UMin | Op::SMin | Op::UMax | Op::SMax, _) if self.guessing && (a.stride == 0 || b.stride == 0) => {
                if a.stride == 0 { b } else { a }
            }
            (Op::UShr | Op::SShr, Some(k)) if self.guessing && k <= a.stride.trailing_zeros() => {
                Shape::new(run, a.stride >> k, a.zeros.saturating_sub(k))
            }
            (Op::And, Some(k)) => a.bitwise(|a, lane_bits| {
                let stride = [(lane_bits, a.stride), (0, 0)].into_iter().find(|kept| k & lane_bits == kept.0)?.1;
                Some(Shape::new(a.run, stride, a.zeros.max(b.zeros)))
            }),
            (Op::UShr | Op::SShr, Some(k)) if op == Op::UShr || self.guessing => a.bitwise(|a, lane_bits| {
                let k = k % u32::BITS;
                let is_whole = lane_bits >> k == 0 || k <= lane_bits.trailing_zeros();
                is_whole.then(|| Shape::new(a.run, a.stride >> k, a.zeros.saturating_sub(k)))
            }),
            (Op::Or | Op::Xor, _) if a.stride == 0 || b.stride == 0 => {
                let (strided, other) = if a.stride == 0 { (b, a) } else { (a, b) };
                strided.bitwise(|cut, lane_bits| {
                    let is_apart = lane_bits.ilog2() < other.zeros || constant.is_some_and(|k| k & lane_bits == 0);
                    is_apart.then(|| Shape::new(cut.run, cut.stride, cut.zeros.min(other.zeros)))
                })
            }
            _ => Shape::VARYING,
        }
    }
}
