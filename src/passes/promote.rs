//! Turns slots into values.
//!
//! Each cell of a slot whose indices are all constant becomes a *variable*. A copy of the function then tracks each
//! variable's current value, and a construct that writes one *carries* it: as one more result, and for a loop one more
//! parameter. On structured control flow that needs no dominance frontiers (Brandis and Mössenböck, "Single-Pass
//! Generation of Static Single-Assignment Form for Structured Languages"). Pruning removes what was carried in vain.

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use rustc_hash::FxHashMap;

use super::tree::Tree;
use crate::ir::{
    Builder, Constant, Copier, End, Function, Inst, Kind, Label, Op, Region, RegionId, Rewrite, Slot, Stmt, Type,
    Value, Values, descend,
};

/// A slot with this few cells, all of one type, is promoted even if its indices vary: selects beat a gather there.
const SELECT_LIMIT: u32 = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Variable(u32);
entity_impl!(Variable);

pub(super) fn run(function: &mut Function) {
    let variables = Variables::find(function);
    if variables.types.is_empty() {
        return;
    }
    let carried = Usage::carried(function, &variables);
    *function =
        function.rewritten(&mut Promoter { variables, carried, current: SecondaryMap::new(), loops: Vec::new() });
}

/// The cells that become variables.
#[derive(Default)]
struct Variables {
    types: PrimaryMap<Variable, Type>,
    by_cell: FxHashMap<(Slot, u32), Variable>,
    /// Empty for a slot that stays. In the order of their cells, for a slot whose indices vary.
    by_slot: SecondaryMap<Slot, Vec<Variable>>,
}

impl Variables {
    fn find(function: &Function) -> Self {
        let mut accesses = SecondaryMap::<Slot, Vec<(Option<u32>, Type)>>::new();
        for stmt in function.statements() {
            if let Inst::LoadSlot(slot) | Inst::StoreSlot(slot) = stmt.inst {
                let moved = stmt.results.first().or(stmt.args.last()).expect("it moves a value");
                accesses[slot].push((cell(function, stmt), function.ty(*moved)));
            }
        }
        let mut variables = Self::default();
        for (slot, accesses) in accesses.iter().filter(|(_, accesses)| !accesses.is_empty()) {
            let (size, ty) = (function.slots[slot], accesses[0].1);
            let mut cells: Vec<(u32, Type)> = match accesses.iter().map(|&(cell, ty)| Some((cell?, ty))).collect() {
                Some(cells) => cells,
                None if size <= SELECT_LIMIT && ty.cells() == 1 && accesses.iter().all(|access| access.1 == ty) => {
                    (0..size).map(|cell| (cell, ty)).collect()
                }
                None => continue,
            };
            cells.sort_unstable();
            cells.dedup();
            if cells.windows(2).all(|pair| pair[0].0 + pair[0].1.cells() <= pair[1].0) {
                for (cell, ty) in cells {
                    let variable = variables.types.push(ty);
                    variables.by_cell.insert((slot, cell), variable);
                    variables.by_slot[slot].push(variable);
                }
            }
        }
        variables
    }

    /// The variables that a statement may read or write.
    fn touched_by(&self, function: &Function, stmt: &Stmt) -> &[Variable] {
        match stmt.inst {
            Inst::LoadSlot(slot) | Inst::StoreSlot(slot) => match cell(function, stmt) {
                Some(cell) => self.by_cell.get(&(slot, cell)).map_or(&[], std::slice::from_ref),
                None => &self.by_slot[slot],
            },
            Inst::ClearSlot(slot) => &self.by_slot[slot],
            _ => &[],
        }
    }
}

/// The cell that a load or store names, if it is a constant.
fn cell(function: &Function, stmt: &Stmt) -> Option<u32> {
    function.constant(stmt.args[0]).map(|index| index.bits() as u32)
}

/// Where a variable is used. Positions count statements in the order that they are written.
#[derive(Clone, Default)]
struct Usage {
    /// The region of its first load or store, if that replaces its whole value.
    opened_in: Option<RegionId>,
    /// The position of its last load or store; zero before the first.
    last: usize,
    writes: Vec<RegionId>,
}

impl Usage {
    /// The variables that each construct carries. One that is set before use inside a region, and not used outside it,
    /// is carried by no construct around that region: so temporaries cost nothing at a large function's many exits.
    fn carried(function: &Function, variables: &Variables) -> SecondaryMap<Label, Vec<Variable>> {
        let mut survey = Survey { function, variables, usage: <_>::default(), spans: <_>::default(), position: 0 };
        survey.region(Function::BODY);
        let (tree, spans) = (Tree::new(function), &survey.spans);

        let mut carried = SecondaryMap::<Label, Vec<Variable>>::new();
        for (variable, usage) in survey.usage.iter() {
            let home = usage.opened_in.filter(|&region| usage.last <= spans[region].1).unwrap_or(Function::BODY);
            let is_inside = |region: RegionId| spans[home].0 <= spans[region].0 && spans[region].1 <= spans[home].1;
            for &write in &usage.writes {
                for label in tree.enclosing(write).take_while(|&label| is_inside(tree.parent(label))) {
                    if carried[label].last() == Some(&variable) {
                        break;
                    }
                    carried[label].push(variable);
                }
            }
        }
        carried
    }
}

struct Survey<'a> {
    function: &'a Function,
    variables: &'a Variables,
    usage: SecondaryMap<Variable, Usage>,
    /// The first and last position in each region.
    spans: SecondaryMap<RegionId, (usize, usize)>,
    position: usize,
}

impl Survey<'_> {
    fn region(&mut self, id: RegionId) {
        self.position += 1;
        let start = self.position;
        for stmt in &self.function.regions[id].stmts {
            self.position += 1;
            if let Inst::Construct(label) = stmt.inst {
                self.function.constructs[label].kind.regions().for_each(|region| descend(|| self.region(region)));
            }
            for &variable in self.variables.touched_by(self.function, stmt) {
                let usage = &mut self.usage[variable];
                if usage.last == 0 && matches!(stmt.inst, Inst::StoreSlot(_)) && cell(self.function, stmt).is_some() {
                    usage.opened_in = Some(id);
                }
                if !matches!(stmt.inst, Inst::ClearSlot(_)) {
                    usage.last = self.position;
                }
                if !matches!(stmt.inst, Inst::LoadSlot(_)) {
                    usage.writes.push(id);
                }
            }
        }
        self.spans[id] = (start, self.position);
    }
}

struct Promoter {
    variables: Variables,
    carried: SecondaryMap<Label, Vec<Variable>>,
    /// `None` stands for zero.
    current: SecondaryMap<Variable, Option<Value>>,
    /// The open loops, innermost last.
    loops: Vec<Label>,
}

impl Promoter {
    fn get(&self, b: &Builder, variable: Variable) -> Value {
        self.current[variable].unwrap_or_else(|| b.constant(Constant::zero(self.variables.types[variable])))
    }

    /// `values`, and then the current values of what `label` carries.
    fn with_carried(&self, copier: &Copier, values: &[Value], label: Label) -> Values {
        let carried = self.carried[label].iter().map(|&variable| self.get(copier.builder, variable));
        values.iter().map(|&value| copier.value(value)).chain(carried).collect()
    }

    fn set_carried(&mut self, label: Label, values: &[Value]) {
        self.carried[label].iter().zip(values).for_each(|(&variable, &value)| self.current[variable] = Some(value));
    }

    fn construct(&mut self, copier: &mut Copier, label: Label, stmt: &Stmt) -> Values {
        let (b, kind) = (copier.builder, copier.source.constructs[label].kind);
        let mut types = copier.types(&stmt.results);
        types.extend(self.carried[label].iter().map(|&variable| self.variables.types[variable]));
        let entry = self.with_carried(copier, &stmt.args, label);
        let (args, before) = entry.split_at(stmt.args.len());
        match kind {
            Kind::Loop(body) => {
                let params = copier.begin(label, &entry);
                self.set_carried(label, &params[args.len()..]);
                self.loops.push(label);
                copier.region(self, body);
                self.loops.pop();
            }
            Kind::If(then, otherwise) => {
                copier.begin(label, args);
                copier.region(self, then);
                b.begin_else();
                self.set_carried(label, before);
                copier.region(self, otherwise);
            }
            Kind::Scope(body) => {
                copier.begin(label, args);
                copier.region(self, body);
            }
            Kind::Batches(_) => {
                // Each batch has its own slots, so nothing that it writes comes out.
                let carried = std::mem::take(&mut self.carried[label]);
                copier.statement(self, stmt);
                self.carried[label] = carried;
                self.set_carried(label, before);
                return Values::new();
            }
        }
        let mut results = b.end(&types);
        self.set_carried(label, &results[stmt.results.len()..]);
        results.truncate(stmt.results.len());
        results
    }
}

impl Rewrite for Promoter {
    fn statement(&mut self, copier: &mut Copier, stmt: &Stmt) -> Values {
        let b = copier.builder;
        let touched = self.variables.touched_by(copier.source, stmt);
        // Chooses `hit` if the statement's index names the `i`th of the variables that it touches.
        let pick = |i: usize, hit: Value, miss: Value| match touched.len() {
            1 => hit,
            _ => b.op(Op::Select, &[b.op(Op::Eq, &[copier.value(stmt.args[0]), b.constant(i as u32)]), hit, miss]),
        };
        match stmt.inst {
            Inst::Construct(label) => return self.construct(copier, label, stmt),
            _ if touched.is_empty() => return copier.statement(self, stmt),
            Inst::LoadSlot(_) => {
                let values = touched.iter().map(|&variable| self.get(b, variable)).enumerate();
                return values
                    .reduce(|(_, miss), (i, hit)| (i, pick(i, hit, miss)))
                    .map(|last| last.1)
                    .into_iter()
                    .collect();
            }
            Inst::StoreSlot(_) => {
                for (i, &variable) in touched.iter().enumerate() {
                    self.current[variable] = Some(pick(i, copier.value(stmt.args[1]), self.get(b, variable)));
                }
            }
            _ => touched.iter().for_each(|&variable| self.current[variable] = None),
        }
        Values::new()
    }

    fn end(&mut self, copier: &mut Copier, region: &Region) {
        let label = match region.end {
            End::Exit(label) => label,
            End::Repeat => *self.loops.last().expect("only a loop repeats"),
            End::Return | End::Unreachable => return,
        };
        copier.end(region.end, &self.with_carried(copier, &region.passed, label));
    }
}
