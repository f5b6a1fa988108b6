//! Opens and closes constructs, and gives each the simplest form that its exits allow.

use smallvec::smallvec;

use super::{Builder, State};
use crate::ir::{Construct, Effect, End, Function, Inst, Kind, Label, Op, Region, RegionId, Stmt, Type, Value, Values};

/// An `if` becomes selects when its arms are pure and this short together, its selects included.
const SELECT_LIMIT: usize = 12;

/// An open region, with the construct that it belongs to.
pub(super) struct Frame {
    pub region: RegionId,
    /// Whether a lane can be at the region's present end.
    pub reachable: bool,
    /// `None` for the function's body.
    label: Option<Label>,
    args: Values,
    /// The regions that end in an exit to the construct.
    exits: Vec<RegionId>,
}

impl Frame {
    pub fn body() -> Self {
        Self { region: Function::BODY, reachable: true, label: None, args: Values::new(), exits: Vec::new() }
    }
}

impl Builder {
    /// Whether any lane can be here. Nothing is emitted where none can.
    pub fn is_reachable(&self) -> bool {
        self.0.borrow().top().reachable
    }

    /// How many constructs are open.
    pub fn depth(&self) -> usize {
        self.0.borrow().frames.len() - 1
    }

    /// Opens a [`Kind::Scope`].
    pub fn begin_scope(&self) -> Label {
        let state = &mut *self.0.borrow_mut();
        let kind = Kind::Scope(state.new_region());
        state.open(kind, &[])
    }

    /// Opens the first arm of a [`Kind::If`].
    pub fn begin_if(&self, condition: Value) -> Label {
        let state = &mut *self.0.borrow_mut();
        assert_eq!(state.function.ty(condition), Type::Bool, "a condition is a Bool");
        let kind = Kind::If(state.new_region(), state.new_region());
        let label = state.open(kind, &[condition]);
        state.top_mut().reachable &= state.bits(condition) != Some(0);
        label
    }

    /// Goes on to the second arm of the innermost construct, an `if`. Lanes that are still in the first exit to the
    /// `if` with no values.
    pub fn begin_else(&self) {
        self.0.borrow_mut().begin_else();
    }

    /// Opens a [`Kind::Loop`], and gives its parameters.
    pub fn begin_loop(&self, initial: &[Value]) -> (Label, Values) {
        let state = &mut *self.0.borrow_mut();
        let body = state.new_region();
        let label = state.open(Kind::Loop(body), initial);
        let params: Values = initial.iter().map(|&value| state.define(state.function.ty(value), body)).collect();
        state.function.constructs[label].params = params.clone();
        (label, params)
    }

    /// Opens a [`Kind::Batches`] of at least one batch, and gives the batch's number.
    pub fn begin_batches(&self, count: u32) -> (Label, Value) {
        let state = &mut *self.0.borrow_mut();
        let (body, args) = (state.new_region(), [state.constant(count.into())]);
        let label = state.open(Kind::Batches(body), &args);
        let batch = state.define(Type::I32, body);
        state.facts[batch].max = count - 1;
        state.function.constructs[label].params = smallvec![batch];
        (label, if count == 1 { state.constant(0u32.into()) } else { batch })
    }

    /// Ends the current region with an exit to an open construct.
    pub fn exit(&self, label: Label, values: &[Value]) {
        self.0.borrow_mut().exit(label, values);
    }

    /// Ends the current region, a loop's body, by going round again.
    pub fn repeat(&self, values: &[Value]) {
        self.0.borrow_mut().close_region(End::Repeat, values);
    }

    /// Ends the innermost construct, and gives its results, which have these types. Lanes that are still in it exit to
    /// it with no values.
    pub fn end(&self, types: &[Type]) -> Values {
        self.0.borrow_mut().end(types)
    }
}

impl State {
    pub(super) fn top(&self) -> &Frame {
        self.frames.last().expect("the function's body stays open")
    }

    fn top_mut(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("the function's body stays open")
    }

    fn innermost(&self) -> Label {
        self.top().label.expect("a construct is open")
    }

    pub(super) fn finish(mut self) -> Function {
        assert_eq!(self.frames.len(), 1, "every construct has ended");
        self.close_region(End::Return, &[]);
        self.function
    }

    fn new_region(&mut self) -> RegionId {
        let region = self.function.regions.push(Region::default());
        self.region_depth[region] = self.frames.len();
        region
    }

    fn open(&mut self, kind: Kind, args: &[Value]) -> Label {
        let label = self.function.constructs.push(Construct { kind, params: Values::new() });
        self.label_depth[label] = self.frames.len();
        if kind.repeats() {
            self.loops.push(self.frames.len());
        }
        let region = kind.regions().next().expect("a construct has a region");
        let reachable = self.top().reachable;
        self.frames.push(Frame { region, reachable, label: Some(label), args: args.into(), exits: Vec::new() });
        label
    }

    fn begin_else(&mut self) {
        let label = self.innermost();
        let Kind::If(_, otherwise) = self.function.constructs[label].kind else { panic!("only an if has an else") };
        self.exit(label, &[]);
        let reachable = self.frames[self.frames.len() - 2].reachable && self.bits(self.top().args[0]) != Some(1);
        let frame = self.top_mut();
        (frame.region, frame.reachable) = (otherwise, reachable);
    }

    fn exit(&mut self, label: Label, values: &[Value]) {
        let &Frame { region, reachable, .. } = self.top();
        if reachable {
            let target = &mut self.frames[self.label_depth[label]];
            assert_eq!(target.label, Some(label), "an exit goes to an open construct");
            target.exits.push(region);
            self.close_region(End::Exit(label), values);
        }
    }

    fn close_region(&mut self, end: End, values: &[Value]) {
        if std::mem::take(&mut self.top_mut().reachable) {
            debug_assert!(values.iter().all(|&value| self.is_visible(value)), "a passed value is out of sight");
            let region = self.top().region;
            let region = &mut self.function.regions[region];
            (region.end, region.passed) = (end, values.into());
        }
    }

    fn end(&mut self, types: &[Type]) -> Values {
        let label = self.innermost();
        let kind = self.function.constructs[label].kind;
        if matches!(kind, Kind::If(then, _) if then == self.top().region) {
            self.begin_else();
        }
        self.exit(label, &[]);
        let Frame { args, exits, .. } = self.frames.pop().expect("a construct is open");
        if kind.repeats() {
            self.loops.pop();
        }
        if !self.top().reachable {
            return self.zeros(types);
        }
        for &exit in &exits {
            let passed = self.function.regions[exit].passed.iter().map(|&value| self.function.ty(value));
            assert!(passed.eq(types.iter().copied()), "every exit passes values of the results' types");
        }

        match kind {
            Kind::Scope(body) => self.end_scope(label, body, &exits, types),
            Kind::If(then, otherwise) => match self.bits(args[0]) {
                Some(truth) => self.end_scope(label, if truth == 1 { then } else { otherwise }, &exits, types),
                None if exits == [then, otherwise] && self.suits_selects([then, otherwise], types) => {
                    let [if_true, if_false] = [then, otherwise].map(|arm| self.dissolve(arm).passed);
                    if_true.iter().zip(if_false).map(|(&a, b)| self.op(Op::Select, &[args[0], a, b])).collect()
                }
                None if exits == [otherwise]
                    || exits == [then] && [then, otherwise].iter().any(|&arm| self.is_private(arm)) =>
                {
                    // The other arm always leaves, so this one can follow the `if`, where its values stay in sight.
                    self.push_construct(label, args, &[], &[]);
                    self.top_mut().reachable = true;
                    let results = self.dissolve(exits[0]).passed;
                    self.function.regions[exits[0]].end = End::Exit(label);
                    results
                }
                None => self.push_construct(label, args, &exits, types),
            },
            Kind::Loop(_) | Kind::Batches(_) => self.push_construct(label, args, &exits, types),
        }
    }

    /// A scope that nothing leaves early is just its statements.
    fn end_scope(&mut self, label: Label, body: RegionId, exits: &[RegionId], types: &[Type]) -> Values {
        if exits.iter().any(|&exit| exit != body) {
            self.function.constructs[label].kind = Kind::Scope(body);
            return self.push_construct(label, Values::new(), exits, types);
        }
        let Region { end, passed, .. } = self.dissolve(body);
        match end {
            End::Exit(target) if target == label => return passed,
            End::Exit(outer) => {
                self.frames[self.label_depth[outer]].exits.pop();
                self.exit(outer, &passed);
            }
            _ => self.top_mut().reachable = false,
        }
        self.zeros(types)
    }

    fn suits_selects(&self, arms: [RegionId; 2], types: &[Type]) -> bool {
        let is_cheap = |stmt: &Stmt| match stmt.inst {
            Inst::Op(op) => !matches!(op, Op::UDiv | Op::SDiv | Op::URem | Op::SRem | Op::FDiv),
            inst => inst.effect() == Effect::Pure && inst.access().is_none(),
        };
        let arms = arms.map(|arm| &self.function.regions[arm].stmts);
        arms[0].len() + arms[1].len() + types.len() <= SELECT_LIMIT && arms.into_iter().flatten().all(is_cheap)
    }

    /// Whether no other lane could tell when a region runs, so that it may change places with its fellow arm.
    fn is_private(&self, region: RegionId) -> bool {
        self.function.regions[region].stmts.iter().all(|stmt| {
            let is_own_slot = matches!(stmt.inst, Inst::LoadSlot(_) | Inst::StoreSlot(_) | Inst::ClearSlot(_));
            is_own_slot || stmt.inst.effect() == Effect::Pure
        })
    }

    /// Moves a closed region's statements to the end of the current one, and gives what is left of it.
    fn dissolve(&mut self, region: RegionId) -> Region {
        let home = self.top().region;
        let mut taken = std::mem::take(&mut self.function.regions[region]);
        for &result in taken.stmts.iter().flat_map(|stmt| &stmt.results) {
            self.facts[result].home = home;
        }
        self.function.regions[home].stmts.append(&mut taken.stmts);
        taken
    }

    /// Adds the construct's statement. A value that every exit passes, from outside, needs no result.
    fn push_construct(&mut self, label: Label, args: Values, exits: &[RegionId], types: &[Type]) -> Values {
        let home = self.top().region;
        let mut stmt = Stmt { inst: Inst::Construct(label), args, results: Values::new() };
        let Some(&first) = exits.first() else {
            self.function.regions[home].stmts.push(stmt);
            self.top_mut().reachable = false;
            return self.zeros(types);
        };
        let mut outcome = self.function.regions[first].passed.clone();
        let mut needed = Vec::new();
        for (i, value) in outcome.iter_mut().enumerate() {
            let passed = exits.iter().map(|&exit| self.function.regions[exit].passed[i]);
            if !(self.is_visible(*value) && passed.clone().all(|other| other == *value)) {
                *value = self.define(types[i], home);
                stmt.results.push(*value);
                needed.push(i);
            }
        }
        for &exit in exits {
            let passed = &mut self.function.regions[exit].passed;
            *passed = needed.iter().map(|&i| passed[i]).collect();
        }
        self.function.regions[home].stmts.push(stmt);
        outcome
    }
}
