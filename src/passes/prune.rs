//! Removes dead code: whatever no store, atomic, barrier, call or output depends on.
//!
//! It marks from those roots, so it also finds cycles through loop parameters, slots that are never read, and whole
//! constructs. A construct that is needed needs its condition, its parent, and every construct that exits to it.

use cranelift_entity::{EntitySet, SecondaryMap};

use super::tree::Tree;
use crate::ir::{Effect, End, Function, Inst, Kind, Label, Region, RegionId, Slot, Stmt, Value, Values};

pub(super) fn run(function: &mut Function) {
    let live = Marker::new(function).mark();
    sweep(function, &live);
}

#[derive(Default)]
struct Live {
    values: EntitySet<Value>,
    labels: EntitySet<Label>,
    slots: EntitySet<Slot>,
}

#[derive(Clone, Copy, Default)]
enum Origin<'a> {
    #[default]
    Constant,
    Statement(RegionId, &'a Stmt),
    Result(Label, usize),
    Parameter(Label, usize),
}

enum Need {
    Value(Value),
    Construct(Label),
}

struct Marker<'a> {
    function: &'a Function,
    tree: Tree<'a>,
    origins: SecondaryMap<Value, Origin<'a>>,
    writes: SecondaryMap<Slot, Vec<(RegionId, &'a Stmt)>>,
    live: Live,
    pending: Vec<Need>,
}

impl<'a> Marker<'a> {
    fn new(function: &'a Function) -> Self {
        let (tree, mut origins) = (Tree::new(function), SecondaryMap::new());
        origins.resize(function.values.len());
        Self { function, tree, origins, writes: SecondaryMap::new(), live: Live::default(), pending: Vec::new() }
    }

    fn mark(mut self) -> Live {
        for (id, region) in &self.function.regions {
            region.stmts.iter().for_each(|stmt| self.survey(id, stmt));
        }
        while let Some(need) = self.pending.pop() {
            match need {
                Need::Value(value) => self.mark_value(value),
                Need::Construct(label) => self.mark_construct(label),
            }
        }
        self.live
    }

    fn survey(&mut self, region: RegionId, stmt: &'a Stmt) {
        stmt.results.iter().for_each(|&result| self.origins[result] = Origin::Statement(region, stmt));
        match stmt.inst {
            Inst::Construct(label) => {
                let construct = &self.function.constructs[label];
                stmt.results.iter().enumerate().for_each(|(i, &v)| self.origins[v] = Origin::Result(label, i));
                construct.params.iter().enumerate().for_each(|(i, &v)| self.origins[v] = Origin::Parameter(label, i));
                // Nothing follows a loop that has no exit of its own, so lanes must not get past it.
                if construct.kind.repeats() && self.tree.exits(label).is_empty() {
                    self.need_construct(Some(label));
                }
            }
            Inst::StoreSlot(slot) | Inst::ClearSlot(slot) => self.writes[slot].push((region, stmt)),
            inst if inst.effect() == Effect::Writes => self.need_statement(region, stmt),
            _ => {}
        }
    }

    fn need_value(&mut self, value: Value) {
        if self.live.values.insert(value) {
            self.pending.push(Need::Value(value));
        }
    }

    fn need_construct(&mut self, label: Option<Label>) {
        self.pending.extend(label.filter(|&label| self.live.labels.insert(label)).map(Need::Construct));
    }

    fn need_statement(&mut self, region: RegionId, stmt: &Stmt) {
        self.need_construct(self.tree.owner(region));
        stmt.args.iter().for_each(|&arg| self.need_value(arg));
    }

    fn mark_value(&mut self, value: Value) {
        let regions = &self.function.regions;
        match self.origins[value] {
            Origin::Constant => {}
            Origin::Statement(region, stmt) => {
                self.need_statement(region, stmt);
                if let Inst::LoadSlot(slot) = stmt.inst {
                    self.live.slots.insert(slot);
                    let writes = std::mem::take(&mut self.writes[slot]);
                    writes.into_iter().for_each(|(region, write)| self.need_statement(region, write));
                }
            }
            Origin::Result(label, i) => {
                self.need_construct(Some(label));
                let passed: Values = self.tree.exits(label).iter().map(|&exit| regions[exit].passed[i]).collect();
                passed.into_iter().for_each(|value| self.need_value(value));
            }
            Origin::Parameter(label, i) => {
                if let Kind::Loop(body) = self.function.constructs[label].kind {
                    self.need_value(self.tree.statement(label).args[i]);
                    if regions[body].end == End::Repeat {
                        self.need_value(regions[body].passed[i]);
                    }
                }
            }
        }
    }

    fn mark_construct(&mut self, label: Label) {
        self.need_construct(self.tree.owner(self.tree.parent(label)));
        for i in 0..self.tree.exits(label).len() {
            self.need_construct(self.tree.owner(self.tree.exits(label)[i]));
        }
        if let Kind::If(..) = self.function.constructs[label].kind {
            self.need_value(self.tree.statement(label).args[0]);
        }
    }
}

fn sweep(function: &mut Function, live: &Live) {
    let keep_for = |values: &mut Values, uses: &[Value]| {
        let mut uses = uses.iter();
        values.retain(|_| uses.next().is_some_and(|&value| live.values.contains(value)));
    };
    let mut swept = function.regions.keys().map(|_| Region::default()).collect();
    std::mem::swap(&mut function.regions, &mut swept);
    // Each label's results before the sweep, which is how its exits' values are still numbered.
    let mut results = SecondaryMap::<Label, Values>::new();
    let mut pending = vec![(Function::BODY, Values::new())];

    while let Some((id, params)) = pending.pop() {
        let mut region = std::mem::take(&mut swept[id]);
        region.stmts.retain_mut(|stmt| match stmt.inst {
            Inst::Construct(label) if live.labels.contains(label) => {
                let construct = &mut function.constructs[label];
                pending.extend(construct.kind.regions().map(|region| (region, construct.params.clone())));
                if let Kind::Loop(_) = construct.kind {
                    keep_for(&mut stmt.args, &construct.params);
                    construct.params.retain(|&mut param| live.values.contains(param));
                }
                results[label] = stmt.results.clone();
                stmt.results.retain(|&mut result| live.values.contains(result));
                true
            }
            Inst::Construct(_) => false,
            Inst::StoreSlot(slot) | Inst::ClearSlot(slot) => live.slots.contains(slot),
            inst => inst.effect() == Effect::Writes || stmt.results.iter().any(|&result| live.values.contains(result)),
        });
        match region.end {
            End::Exit(label) => keep_for(&mut region.passed, &results[label]),
            End::Repeat => keep_for(&mut region.passed, &params),
            End::Return | End::Unreachable => {}
        }
        function.regions[id] = region;
    }
}
