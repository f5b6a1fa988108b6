//! Seeded random programs with nested divergent control flow, slots, memory, atomics, barriers and cross-lane operations.
//!
//! `QUADRILLE_TEST_PROGRAMS=FIRST..END` chooses the seeds. A program keeps a digest of what each lane computes, and does
//! nothing whose result the lane IR leaves open.

use std::ops::Range;
use std::sync::Arc;

use fastrand::Rng;
use quadrille::ir::{
    AtomicOp, Bool, Builder, Element, Function, Inst, Label, Lanes, Op, Place, Ptr, Slot, Space, Type, U32, Value,
    Values, Variable,
};

use super::memory::{ELEMENTS, Pattern};
use super::{LANE_COUNTS, apply, compare, edge_values, from_words, random_bytes, without_nan, words_of};

const DEFAULT_SEEDS: Range<u64> = 0..400;

/// The argument is this many bytes of each of: constants, memory to load and store, atomics, and the digests.
const AREA: usize = 2048;
const MAX_DEPTH: usize = 6;
const MAX_BATCHES: u32 = 3;

#[test]
fn random_programs() {
    let seeds = std::env::var("QUADRILLE_TEST_PROGRAMS").map_or(DEFAULT_SEEDS, |range| {
        let (first, end) = range.split_once("..").expect("QUADRILLE_TEST_PROGRAMS is FIRST..END");
        first.parse().unwrap()..end.parse().unwrap()
    });
    let run = |seed| {
        let mut random = Rng::with_seed(seed);
        let input = random_bytes(&mut random, 4 * AREA);
        let function = program(random);
        let outcome = std::panic::catch_unwind(|| compare(&function, &input)).unwrap_or(Err("a panic".into()));
        outcome.err().map(|fault| (function.statements().count(), seed, fault, function))
    };
    let mut failures: Vec<_> = seeds.filter_map(run).take(20).collect();
    failures.sort_by_key(|failure| failure.0);
    if let Some((.., smallest)) = failures.first() {
        let list: Vec<_> = failures.iter().map(|(_, seed, fault, _)| format!("seed {seed}: {fault}")).collect();
        panic!("{}\nthe first is\n{smallest}", list.join("\n"));
    }
}

fn program(mut random: Rng) -> Function {
    let b = Builder::new(random.choice(LANE_COUNTS));
    let batches = if random.u8(..4) == 0 { random.u32(1..=MAX_BATCHES) } else { 0 };
    let shared = b.local_address(4 * MAX_BATCHES * Lanes::MAX.get());
    if batches == 0 {
        Generator::run(&b, random, None);
    } else {
        b.batches(batches, |batch| Generator::run(&b, random, Some(Workgroup { batch, batches, shared })));
    }
    b.finish()
}

#[derive(Clone, Copy)]
struct Workgroup<'b> {
    batch: U32<'b>,
    batches: u32,
    /// A word for each invocation.
    shared: Ptr<'b>,
}

struct Generator<'b> {
    b: &'b Builder,
    random: Rng,
    workgroup: Option<Workgroup<'b>>,
    invocation: U32<'b>,
    /// The values in sight.
    values: Vec<Value>,
    /// The constructs that lanes may exit to, with the types of their results.
    labels: Vec<(Label, Vec<Type>)>,
    /// Each slot, with its type and how many of those it holds.
    slots: Vec<(Slot, Type, u32)>,
    digest: Variable<'b, u32>,
    /// How many more statements there may be.
    budget: usize,
}

impl<'b> Generator<'b> {
    fn run(b: &'b Builder, mut random: Rng, workgroup: Option<Workgroup<'b>>) {
        let lane = b.lane_index();
        let invocation = workgroup.map_or(lane, |group| group.batch * b.lanes().get() + lane);
        let slot = |_| {
            let (ty, length) = (random.choice(Type::ALL).unwrap(), random.choice([1, 1, 1, 3, 20]).unwrap());
            let slot = b.slot(length * ty.cells());
            b.clear_slot(slot);
            (slot, ty, length)
        };
        let slots = (0..5).map(slot).collect();
        let budget = 2 << random.u32(..7);
        let values = vec![invocation.value()];
        let digest = b.variable(0);
        let mut this = Self { b, random, workgroup, invocation, values, labels: Vec::new(), slots, digest, budget };
        while this.budget > 0 {
            this.statement();
        }
        this.area(3, Space::Global).at(invocation * 4).store(digest.get());
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.random.u32(..count) == 0
    }

    fn choose<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    fn area(&self, index: usize, space: Space) -> Place<'b> {
        self.b.argument().place(space).plus(index * AREA)
    }

    /// A value in sight, most likely a recent one; or else a constant, or something new from memory.
    fn value(&mut self, ty: Type) -> Value {
        let known: Vec<_> = self.values.iter().rev().copied().filter(|&value| self.b.ty(value) == ty).collect();
        if !known.is_empty() && !self.one_in(4) {
            let reach = self.random.usize(1..=known.len());
            return self.choose(&known[..reach]);
        }
        if self.one_in(3) {
            return self.b.constant(self.choose(&edge_values(ty)));
        }
        let offsets = self.offsets(8);
        let words: [U32; 2] = self.area(0, Space::Constant).at(offsets).load_array();
        let value = match ty {
            Type::F32 => (words[0].signed().to_f32() * 1e-9).value(),
            _ => from_words(ty, words),
        };
        self.values.push(value);
        value
    }

    fn word(&mut self) -> U32<'b> {
        self.b.typed(self.value(Type::I32))
    }

    fn condition(&mut self) -> Bool<'b> {
        if self.one_in(2) { self.b.typed(self.value(Type::Bool)) } else { (self.word() & self.random.u32(1..8)).eq(0) }
    }

    fn offsets(&mut self, size: u32) -> U32<'b> {
        let pattern = self.choose(&Pattern::all(self.b.lanes()).collect::<Vec<_>>());
        let starts = self.area(0, Space::Constant).plus(self.random.usize(..AREA / 2));
        let offsets = pattern.offsets(starts, self.b.lane_index(), size);
        let offsets = if self.one_in(4) { offsets + (self.word() & 0xff) } else { offsets };
        if self.one_in(8) {
            self.b.argument().prefetch(self.word(), self.random.u8(1..=8));
        }
        // The hint is sometimes true, and sometimes not.
        if self.one_in(6) { offsets.alike() } else { offsets }
    }

    /// Brings a value in sight, and perhaps into the digest.
    fn keep(&mut self, value: Value) {
        self.values.push(value);
        if self.one_in(2) {
            let [low, high] = words_of(self.b, value);
            self.digest.set((self.digest.get() ^ low) * 0x0100_0193 + high);
        }
    }

    fn statement(&mut self) {
        self.budget -= 1;
        match self.random.u32(..20) {
            0..3 if self.b.depth() < MAX_DEPTH => self.construct(),
            3 if !self.labels.is_empty() => {
                let condition = self.condition();
                self.b.when(condition, || self.nested(|this| this.exit(0)));
            }
            4..7 => self.slot_access(),
            7..9 => self.memory_access(),
            9 => self.atomic(),
            10 => self.cross_lane(),
            11 if self.labels.is_empty() => self.barrier(),
            _ => {
                const COMMON: &[Op] =
                    &[Op::Add, Op::Mul, Op::And, Op::Or, Op::Select, Op::Fma, Op::FNeg, Op::FLt, Op::ULt];
                let ops = self.choose(&[Op::ALL, COMMON]);
                let op = self.choose(ops);
                let args: Values = self.choose(&op.operand_types()).iter().map(|&ty| self.value(ty)).collect();
                self.keep(apply(self.b, op, &args));
            }
        }
    }

    /// Generates code whose values go out of sight afterwards.
    fn nested(&mut self, body: impl FnOnce(&mut Self)) {
        let visible = self.values.len();
        body(self);
        self.values.truncate(visible);
    }

    fn statements(&mut self) {
        for _ in 0..self.random.usize(..10) {
            if self.budget > 0 {
                self.statement();
            }
        }
    }

    fn values_of(&mut self, types: &[Type]) -> Values {
        types.iter().map(|&ty| self.value(ty)).collect()
    }

    fn types(&mut self) -> Vec<Type> {
        (0..self.random.usize(..3)).map(|_| self.choose(&Type::ALL)).collect()
    }

    /// Exits to an open construct, from the one numbered `outermost` inwards.
    fn exit(&mut self, outermost: usize) {
        let (label, types) = self.labels[self.random.usize(outermost..self.labels.len())].clone();
        self.b.exit(label, &self.values_of(&types));
    }

    fn construct(&mut self) {
        let (b, results, own) = (self.b, self.types(), self.labels.len());
        let arm = |this: &mut Self| {
            this.statements();
            let outermost = if this.one_in(6) { 0 } else { own };
            this.exit(outermost);
        };
        match self.random.u32(..5) {
            0 => {
                self.labels.push((b.begin_scope(), results.clone()));
                self.nested(arm);
            }
            1 | 2 => {
                let condition = self.condition().value();
                self.labels.push((b.begin_if(condition), results.clone()));
                self.nested(arm);
                b.begin_else();
                self.nested(arm);
            }
            _ => {
                let (carried, turns) = (self.types(), self.word() & 3);
                let initial = [&[turns.value()], &self.values_of(&carried)[..]].concat();
                let (label, params) = b.begin_loop(&initial);
                self.labels.push((label, results.clone()));
                self.nested(|this| {
                    this.values.extend(&params);
                    let left = b.typed::<u32>(params[0]);
                    this.statements();
                    b.when(left.eq(0), || this.nested(|this| this.exit(own)));
                    this.statements();
                    b.repeat(&[&[(left - 1).value()], &this.values_of(&carried)[..]].concat());
                });
            }
        }
        self.labels.pop();
        b.end(&results).into_iter().for_each(|result| self.keep(result));
    }

    fn slot_access(&mut self) {
        let (slot, ty, length) = self.choose(&self.slots.clone());
        let index = if self.one_in(2) { self.b.splat(self.random.u32(..length)) } else { self.word() % length };
        let cell = (index * ty.cells()).value();
        match self.random.u32(..9) {
            0 => self.b.clear_slot(slot),
            1..5 => self.b.store_slot(slot, cell, self.value(ty)),
            _ => self.keep(self.b.load_slot(slot, cell, ty)),
        }
    }

    fn bounded(&mut self, place: Place<'b>, area: usize) -> Place<'b> {
        match self.random.u32(..3) {
            0 => place,
            1 => place.only_executing(),
            _ => place.checked((self.word() & 0x3ff) + (area * AREA) as u32),
        }
    }

    fn memory_access(&mut self) {
        let element = self.choose(&ELEMENTS);
        let count = if element == Element::I64 { 1 } else { self.random.usize(1..=4) };
        let space = self.choose(&[Space::Constant, Space::Thread, Space::Global]);
        let area = usize::from(space != Space::Constant);
        // The order of batches is open, so each invocation of a workgroup keeps to its own bytes.
        let offsets = match self.workgroup {
            Some(_) if space != Space::Constant => self.invocation * 16,
            _ => self.offsets(element.size() * count as u32),
        };
        let place = if space == Space::Constant && self.one_in(3) {
            self.b.table_place(&Arc::from(random_bytes(&mut self.random, AREA))).at(offsets)
        } else if self.one_in(6) {
            (self.b.argument() + offsets.to_u64()).place(space).plus(area * AREA).only_executing()
        } else {
            self.bounded(self.area(area, space).at(offsets), area)
        };
        if space == Space::Constant || self.one_in(2) {
            place.load_elements(element, count).into_iter().for_each(|value| self.keep(value));
        } else {
            let values = self.values_of(&vec![element.ty(); count]);
            let settled = |&value| if element == Element::F32 { without_nan(self.b, value) } else { value };
            place.store_elements(element, &values.iter().map(settled).collect::<Values>());
        }
    }

    fn atomic(&mut self) {
        let ty = self.choose(&[Type::I32, Type::I64]);
        let (space, spread) = (self.choose(&[Space::Thread, Space::Global]), self.choose(&[0, 8, 0xf8]));
        let offsets = if self.workgroup.is_some() { self.invocation * 8 } else { self.offsets(8) & spread };
        let place = self.bounded(self.area(2, space).at(offsets), 2);
        let op = self.choose(&[Op::Add, Op::Add, Op::And, Op::Or, Op::Xor, Op::UMin, Op::UMax, Op::SMin, Op::SMax]);
        let value = self.value(ty);
        let old = match self.random.u32(..6) {
            0 => place.atomic(AtomicOp::Exchange, &[value]),
            1 => {
                let element = if ty == Type::I32 { Element::I32 } else { Element::I64 };
                place.atomic(AtomicOp::CompareExchange, &[value, place.load_elements(element, 1)[0]])
            }
            _ => place.atomic(AtomicOp::Apply(op), &[value]),
        };
        if self.one_in(2) {
            self.b.emit(Inst::Fence, &[], &[]);
            self.keep(old);
        }
    }

    fn cross_lane(&mut self) {
        let (active, has_subgroups) = (self.b.active(), self.b.lanes() >= Lanes::SUBGROUP);
        let word = active.select(self.word(), 0);
        let result = match self.random.u32(..4) {
            0 if has_subgroups => word.shuffle(self.word()).value(),
            1 if has_subgroups => (active & self.condition()).ballot().value(),
            2 => self.condition().any().value(),
            _ => word.swizzle(std::array::from_fn(|_| self.random.u8(..4))).value(),
        };
        self.keep(result);
    }

    /// Trades words between the invocations of a workgroup, in a loop that all of them go round together.
    fn barrier(&mut self) {
        let Some(Workgroup { batches, shared, .. }) = self.workgroup else { return };
        let (b, shared, traded) = (self.b, shared.place(Space::Thread), self.b.variable(self.word()));
        let turns = self.area(0, Space::Constant).plus(self.random.usize(..AREA / 2)).load::<u32>() & 3;
        b.for_each(0, turns, 1, |turn| {
            self.nested(|this| {
                shared.at(this.invocation * 4).store(traded.get() + turn);
                b.barrier();
                traded.set(shared.at(this.word() % (batches * b.lanes().get()) * 4).load::<u32>());
                b.barrier();
                if this.budget > 0 {
                    this.statement();
                }
            });
        });
        self.keep(traded.get().value());
    }
}
