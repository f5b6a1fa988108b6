//! Widens constructs.
//!
//! Lanes leave an unmasked construct all at once, so its exits are jumps. An exit to a masked one instead notes the
//! lanes and their values in that construct's [`Arrivals`], and control goes to the nearest place where other lanes
//! wait: the other arm of an `if`, or the end of a masked construct. Whenever the mask may have become empty it is
//! tested, so that some lane always executes and scalar code needs no guard of its own.

use cranelift_entity::{EntitySet, SecondaryMap};

use super::Widener;
use crate::ir::wide::{self, Block, Class, Edge};
use crate::ir::{Constant, Effect, End, Function, Kind, Label, Op, RegionId, Stmt, Type, Value, descend};
use crate::passes::shape::Shapes;
use crate::passes::tree::Tree;

/// A divergent arm of at most so many pure statements runs without first asking whether any lane wants it.
const UNGUARDED_LIMIT: usize = 24;

const MASK: Class = Class::Vector(Type::Bool);

pub(super) struct Control<'a> {
    tree: Tree<'a>,
    /// For each construct, the masked ones around it that lanes exit to from inside it.
    escapes: SecondaryMap<Label, Vec<Label>>,
    arrivals: SecondaryMap<Label, Arrivals>,
    /// The end of each open construct that is not masked.
    ends: SecondaryMap<Label, Option<Join<'a>>>,
    /// Where control goes when no lane is left, innermost last.
    waiting: Vec<Join<'a>>,
    /// The start of each open loop, innermost last.
    starts: Vec<Join<'a>>,
    /// The [frozen](super::frozen) parameters and results.
    frozen: EntitySet<Value>,
}

/// The mask of the lanes that have exited to a masked construct, and then its results in those lanes. It is empty until
/// the first exit.
type Arrivals = wide::Values;

/// A block where paths meet, with the state that may differ between them.
#[derive(Clone)]
struct Join<'a> {
    block: Block,
    /// The values of the lane IR that it defines.
    values: &'a [Value],
    with_mask: bool,
    /// The constructs whose arrivals it takes.
    labels: Vec<Label>,
}

impl<'a> Control<'a> {
    pub fn new(function: &'a Function, shapes: &Shapes) -> Self {
        let tree = Tree::new(function);
        let mut escapes = SecondaryMap::<Label, Vec<Label>>::new();
        for target in tree.labels().filter(|&label| shapes.is_masked(label)) {
            for &exit in tree.exits(target) {
                for left in tree.enclosing(exit).take_while(|&label| label != target) {
                    if escapes[left].last() == Some(&target) {
                        break;
                    }
                    escapes[left].push(target);
                }
            }
        }
        let frozen = super::frozen::find(function, &tree, shapes);
        Self {
            tree,
            escapes,
            frozen,
            arrivals: <_>::default(),
            ends: <_>::default(),
            waiting: Vec::new(),
            starts: Vec::new(),
        }
    }
}

impl<'a> Widener<'a> {
    pub(super) fn region(&mut self, id: RegionId) {
        let region = &self.function.regions[id];
        self.out.open_scope();
        descend(|| region.stmts.iter().for_each(|stmt| self.statement(stmt)));
        match region.end {
            End::Exit(label) if self.shapes.is_masked(label) => {
                self.arrive(label, &region.passed);
                self.jump(self.control.waiting.last().cloned(), &[]);
            }
            End::Exit(label) => self.jump(self.control.ends[label].clone(), &region.passed),
            End::Repeat => self.repeat(&region.passed),
            End::Unreachable => self.jump(self.control.waiting.last().cloned(), &[]),
            End::Return => self.close_tallies(),
        }
        self.out.close_scope();
    }

    pub(super) fn construct(&mut self, label: Label, stmt: &Stmt) {
        let construct = &self.function.constructs[label];
        match construct.kind {
            Kind::Scope(body) => self.enclose(label, |this| this.region(body)),
            Kind::If(then, otherwise) if self.shapes.is_uniform(stmt.args[0]) => {
                self.enclose(label, |this| this.uniform_if(label, stmt.args[0], [then, otherwise]));
            }
            Kind::If(then, otherwise) => self.divergent_if(label, stmt.args[0], [then, otherwise]),
            Kind::Loop(body) => self.enclose(label, |this| {
                let labels = this.changed_arrivals(label);
                let start = this.join(&construct.params, !labels.is_empty(), labels);
                this.jump(Some(start.clone()), &stmt.args);
                this.loop_depth += 1;
                this.enter(&start);
                this.control.starts.push(start);
                this.region(body);
                this.control.starts.pop();
                this.loop_depth -= 1;
            }),
            Kind::Batches(body) => {
                self.batches(stmt.args[0], construct.params[0], |this| this.enclose(label, |this| this.region(body)));
            }
        }
    }

    /// Widens a construct's inside with `inside`, and goes on at its end.
    fn enclose(&mut self, label: Label, inside: impl FnOnce(&mut Self)) {
        let (before, labels) = (self.mask, self.changed_arrivals(label));
        self.control.arrivals[label].clear();
        if self.shapes.is_masked(label) {
            let end = self.join(&[], false, labels);
            self.until(end, inside);
            self.go_on_with_arrivals(label, before);
        } else {
            let end = self.join(&self.control.tree.statement(label).results, !labels.is_empty(), labels);
            self.control.ends[label] = Some(end.clone());
            self.out.open_scope();
            inside(self);
            self.out.close_scope();
            self.mask = before;
            self.enter(&end);
        }
    }

    /// Widens code that goes to `end` when it has no lanes left, and goes on there.
    fn until(&mut self, end: Join<'a>, inside: impl FnOnce(&mut Self)) {
        self.control.waiting.push(end.clone());
        self.out.open_scope();
        inside(self);
        self.out.close_scope();
        self.control.waiting.pop();
        self.enter(&end);
    }

    fn uniform_if(&mut self, label: Label, condition: Value, regions: [RegionId; 2]) {
        let (condition, blocks) = (self.scalar(condition), regions.map(|_| self.out.block(&[])));
        self.out.branch(condition, blocks[0].into(), blocks[1].into());
        let labels = self.changed_arrivals(label);
        let (mask, arrivals): (_, Vec<_>) =
            (self.mask, labels.iter().map(|&l| self.control.arrivals[l].clone()).collect());

        // An arm that leaves comes second, so that the code of a loop runs straight through its tests.
        let first = usize::from(self.function.regions[regions[0]].end != End::Exit(label));
        for arm in [first, 1 - first] {
            self.mask = mask;
            labels.iter().zip(&arrivals).for_each(|(&label, before)| self.control.arrivals[label] = before.clone());
            self.out.enter(blocks[arm]);
            self.region(regions[arm]);
        }
    }

    fn divergent_if(&mut self, label: Label, condition: Value, arms: [RegionId; 2]) {
        let (before, condition) = (self.mask, self.vector(condition));
        let executing = self.mask();
        self.control.arrivals[label].clear();
        for (arm, op) in arms.into_iter().zip([Op::And, Op::AndNot]) {
            let (mask, region) = (self.out.op(op, &[executing, condition]), &self.function.regions[arm]);
            self.mask = Some(mask);
            let is_cheap = region.stmts.len() <= UNGUARDED_LIMIT
                && region.stmts.iter().all(|stmt| stmt.inst.effect() == Effect::Pure && stmt.inst.access().is_none());
            if let (End::Exit(target), true) = (region.end, is_cheap) {
                region.stmts.iter().for_each(|stmt| self.statement(stmt));
                self.arrive(target, &region.passed);
            } else {
                let end = self.join(&[], false, self.changed_arrivals(label));
                self.until(end, |this| {
                    this.go_on_if_any(mask);
                    this.region(arm);
                });
            }
        }
        self.go_on_with_arrivals(label, before);
    }

    /// The constructs whose arrivals may change inside this one.
    fn changed_arrivals(&self, label: Label) -> Vec<Label> {
        self.control.escapes[label].iter().copied().chain(self.shapes.is_masked(label).then_some(label)).collect()
    }

    /// Notes that the executing lanes exit to a masked construct.
    fn arrive(&mut self, label: Label, passed: &[Value]) {
        let (mask, mut arrivals) = (self.mask(), self.vectors(passed));
        arrivals.insert(0, mask);
        let results = &self.control.tree.statement(label).results;
        for (i, (new, &old)) in arrivals.iter_mut().zip(&self.control.arrivals[label]).enumerate() {
            if i == 0 {
                *new = self.out.op(Op::Or, &[old, mask]);
            } else if !self.control.frozen.contains(results[i - 1]) {
                *new = self.out.op(Op::Select, &[mask, *new, old]);
            }
        }
        self.control.arrivals[label] = arrivals;
    }

    /// Goes round the innermost loop again.
    fn repeat(&mut self, passed: &[Value]) {
        let start = self.control.starts.last().cloned().expect("only a loop repeats");
        let Edge { to, mut args } = self.edge(&start, passed);
        let mut end = 0;
        for &param in start.values {
            let (bases, vector) = self.forms(param);
            end += bases + usize::from(vector);
            if self.control.frozen.contains(param) {
                let (mask, old) = (self.mask(), self.vector(param));
                args[end - 1] = self.out.op(Op::Select, &[mask, args[end - 1], old]);
            }
        }
        self.out.jump(to, args);
    }

    /// Goes on after a masked construct, which the lanes `before` entered, with those that exited to it.
    fn go_on_with_arrivals(&mut self, label: Label, before: Option<wide::Value>) {
        if self.control.tree.exits(label).is_empty() {
            return;
        }
        let arrivals = std::mem::take(&mut self.control.arrivals[label]);
        self.mask = before;
        if !self.control.escapes[label].is_empty() {
            self.mask = Some(arrivals[0]);
            self.go_on_if_any(arrivals[0]);
        }
        for (&result, &vector) in self.control.tree.statement(label).results.iter().zip(&arrivals[1..]) {
            self.define_vector(result, vector);
        }
    }

    fn go_on_if_any(&mut self, mask: wide::Value) {
        let waiting = self.control.waiting.last().cloned().expect("lanes that are not executing wait somewhere");
        let (any, none) = (self.out.any(mask), self.edge(&waiting, &[]));
        self.out.go_on_if(any, none);
    }

    /// The classes of a construct's arrivals.
    fn arrival_classes(&self, label: Label) -> impl Iterator<Item = Class> + use<'a> {
        let (function, results) = (self.function, &self.control.tree.statement(label).results);
        [MASK].into_iter().chain(results.iter().map(|&result| Class::Vector(function.ty(result))))
    }

    /// How many bases a value passes between blocks, and whether it passes a vector.
    fn forms(&self, value: Value) -> (usize, bool) {
        let bases = if self.has_bases(value) { (self.lanes / self.shapes.of(value).run) as usize } else { 0 };
        (bases, bases != 1)
    }

    fn join(&mut self, values: &'a [Value], with_mask: bool, labels: Vec<Label>) -> Join<'a> {
        let mut classes = Vec::new();
        for &value in values {
            let (ty, (bases, vector)) = (self.function.ty(value), self.forms(value));
            classes.extend(std::iter::repeat_n(Class::Scalar(ty), bases).chain(vector.then_some(Class::Vector(ty))));
        }
        classes.extend(with_mask.then_some(MASK));
        classes.extend(labels.iter().flat_map(|&label| self.arrival_classes(label)));
        Join { block: self.out.block(&classes), values, with_mask, labels }
    }

    fn edge(&mut self, join: &Join, passed: &[Value]) -> Edge {
        let mut args = wide::Values::new();
        for (&value, &passed) in join.values.iter().zip(passed) {
            let (bases, vector) = self.forms(value);
            if bases > 0 {
                args.extend(self.bases(passed, self.shapes.of(value).run));
            }
            args.extend(vector.then(|| self.vector(passed)));
        }
        args.extend(join.with_mask.then(|| self.mask()));
        for &label in &join.labels {
            if self.control.arrivals[label].is_empty() {
                args.extend(self.arrival_classes(label).map(|class| self.out.vector(Constant::zero(class.ty()))));
            }
            args.extend_from_slice(&self.control.arrivals[label]);
        }
        Edge { to: join.block, args }
    }

    /// With nowhere to go, no lane gets here.
    fn jump(&mut self, join: Option<Join>, passed: &[Value]) {
        if let Some(Edge { to, args }) = join.map(|join| self.edge(&join, passed)) {
            self.out.jump(to, args);
        }
    }

    fn enter(&mut self, join: &Join) {
        let mut params = self.out.enter(join.block).into_iter();
        for &value in join.values {
            let (bases, vector) = self.forms(value);
            let bases = params.by_ref().take(bases).collect();
            self.define(value, bases, if vector { params.next() } else { None });
        }
        if join.with_mask {
            self.mask = params.next();
        }
        for &label in &join.labels {
            self.control.arrivals[label] = params.by_ref().take(self.arrival_classes(label).count()).collect();
        }
    }
}
