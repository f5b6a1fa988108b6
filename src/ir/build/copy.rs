//! Copies one function into a builder, with changes. Inlining and most passes are such copies.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;

use super::{Builder, Types};
use crate::ir::{
    Construct, End, Function, Inst, Kind, Label, Local, Region, RegionId, Slot, Stmt, Value, Values, descend,
};

/// What a copy changes. The defaults change nothing.
pub trait Rewrite: Sized {
    /// Copies a statement, and gives the copy's results.
    fn statement(&mut self, copier: &mut Copier, stmt: &Stmt) -> Values {
        copier.statement(self, stmt)
    }

    /// Copies the end of a region.
    fn end(&mut self, copier: &mut Copier, region: &Region) {
        copier.end(region.end, &copier.values(&region.passed));
    }
}

/// The plain copy.
impl Rewrite for () {}

/// Offers each instruction but the constructs to a closure.
pub struct Replace<F>(pub F);

impl<F: FnMut(Inst, &[Value]) -> Option<Values>> Rewrite for Replace<F> {
    fn statement(&mut self, copier: &mut Copier, stmt: &Stmt) -> Values {
        let is_leaf = !matches!(stmt.inst, Inst::Construct(_));
        let replaced = is_leaf.then(|| self.0(stmt.inst, &copier.values(&stmt.args))).flatten();
        replaced.unwrap_or_else(|| copier.statement(self, stmt))
    }
}

impl Builder {
    /// Copies the body of `function` here. `replace` sees each instruction but the constructs, with its operands in
    /// this builder, and may give results to use in its stead: that is how imports are resolved.
    pub fn inline(&self, function: &Function, replace: impl FnMut(Inst, &[Value]) -> Option<Values>) {
        Copier::new(self, function).region(&mut Replace(replace), Function::BODY);
    }
}

impl Function {
    /// A copy, simplified by the builder, in which `replace` has had its say as for [`Builder::inline`].
    pub fn replacing(&self, mut replace: impl FnMut(&Builder, Inst, &[Value]) -> Option<Values>) -> Function {
        let builder = Builder::new(self.lanes);
        builder.inline(self, |inst, args| replace(&builder, inst, args));
        builder.finish()
    }

    /// A copy, simplified by the builder and changed by `rewrite`.
    pub fn rewritten(&self, rewrite: &mut impl Rewrite) -> Function {
        let builder = Builder::new(self.lanes);
        Copier::new(&builder, self).region(rewrite, Function::BODY);
        builder.finish()
    }
}

/// A copy under way: what each part of the source has become.
pub struct Copier<'a> {
    /// Where the copy goes.
    pub builder: &'a Builder,
    /// What is copied.
    pub source: &'a Function,
    values: SecondaryMap<Value, PackedOption<Value>>,
    labels: SecondaryMap<Label, PackedOption<Label>>,
    slots: SecondaryMap<Slot, PackedOption<Slot>>,
    locals: SecondaryMap<Local, PackedOption<Local>>,
}

impl<'a> Copier<'a> {
    /// Starts to copy `source` into `builder`.
    pub fn new(builder: &'a Builder, source: &'a Function) -> Self {
        builder.reserve(source.statements().count());
        let mut values = SecondaryMap::new();
        values.resize(source.values.len());
        Self { builder, source, values, labels: <_>::default(), slots: <_>::default(), locals: <_>::default() }
    }

    /// The copy of a value.
    pub fn value(&self, value: Value) -> Value {
        self.copied(value).expect("a value is defined before it is used")
    }

    /// The copy of a value, if it is a constant or has been copied.
    pub fn copied(&self, value: Value) -> Option<Value> {
        self.values[value].expand().or_else(|| Some(self.builder.constant(self.source.constant(value)?)))
    }

    /// The copies of values.
    pub fn values(&self, values: &[Value]) -> Values {
        values.iter().map(|&value| self.value(value)).collect()
    }

    /// The types of values of the source.
    pub fn types(&self, values: &[Value]) -> Types {
        values.iter().map(|&value| self.source.ty(value)).collect()
    }

    /// Says what values of the source have become.
    pub fn bind(&mut self, values: &[Value], copies: &[Value]) {
        for (&value, &copy) in values.iter().zip(copies) {
            debug_assert_eq!(self.source.ty(value), self.builder.ty(copy), "a copy has its original's type");
            self.values[value] = copy.into();
        }
    }

    /// Says what a construct of the source has become.
    pub fn bind_label(&mut self, label: Label, copy: Label) {
        self.labels[label] = copy.into();
    }

    /// Copies a region's statements and its end, as far as lanes can get.
    pub fn region(&mut self, rewrite: &mut impl Rewrite, region: RegionId) {
        let region = &self.source.regions[region];
        self.statements(rewrite, region);
        if self.builder.is_reachable() {
            rewrite.end(self, region);
        }
    }

    /// Copies a region's statements, as far as lanes can get.
    pub fn statements(&mut self, rewrite: &mut impl Rewrite, region: &Region) {
        descend(|| {
            for stmt in region.stmts.iter().take_while(|_| self.builder.is_reachable()) {
                let results = rewrite.statement(self, stmt);
                assert_eq!(results.len(), stmt.results.len(), "a copy of {:?} has its original's results", stmt.inst);
                self.bind(&stmt.results, &results);
            }
        });
    }

    /// Copies a statement as it is, though `rewrite` has its say inside a construct.
    pub fn statement(&mut self, rewrite: &mut impl Rewrite, stmt: &Stmt) -> Values {
        let (b, args) = (self.builder, self.values(&stmt.args));
        let inst = match stmt.inst {
            Inst::Construct(label) => {
                self.begin(label, &args);
                self.regions(rewrite, label);
                return b.end(&self.types(&stmt.results));
            }
            Inst::LoadSlot(slot) => Inst::LoadSlot(self.slot(slot)),
            Inst::StoreSlot(slot) => Inst::StoreSlot(self.slot(slot)),
            Inst::ClearSlot(slot) => Inst::ClearSlot(self.slot(slot)),
            Inst::DataAddress(data) => Inst::DataAddress(b.table(&self.source.data[data])),
            Inst::LocalAddress(local) => {
                let copy = self.locals[local].expand().unwrap_or_else(|| b.local(self.source.locals[local]));
                self.locals[local] = copy.into();
                Inst::LocalAddress(copy)
            }
            inst => inst,
        };
        b.emit(inst, &args, &self.types(&stmt.results))
    }

    /// Opens the copy of a construct, and gives its parameters. A loop may be given more operands than its original.
    pub fn begin(&mut self, label: Label, args: &[Value]) -> Values {
        let (b, Construct { kind, params }) = (self.builder, &self.source.constructs[label]);
        let (copy, copied_params) = match *kind {
            Kind::Scope(_) => (b.begin_scope(), Values::new()),
            Kind::If(..) => (b.begin_if(args[0]), Values::new()),
            Kind::Loop(body) if self.source.regions[body].end != End::Repeat => (b.begin_scope(), args.into()),
            Kind::Loop(body) => {
                // A parameter that never changes is its initial value, so that what depends on it can leave the loop.
                let (copy, mut copied_params) = b.begin_loop(args);
                for (i, &next) in self.source.regions[body].passed.iter().enumerate() {
                    let known = self.source.constant(next);
                    if next == params[i] || (known.is_some() && known == b.as_constant(args[i])) {
                        copied_params[i] = args[i];
                    }
                }
                (copy, copied_params)
            }
            Kind::Batches(_) => {
                let count = b.as_constant(args[0]).expect("a batch count is a constant");
                let (copy, batch) = b.begin_batches(count.bits() as u32);
                (copy, Values::from_slice(&[batch]))
            }
        };
        self.bind_label(label, copy);
        self.bind(params, &copied_params);
        copied_params
    }

    /// Copies the regions of the construct that was just opened.
    fn regions(&mut self, rewrite: &mut impl Rewrite, label: Label) {
        for (i, region) in self.source.constructs[label].kind.regions().enumerate() {
            if i > 0 {
                self.builder.begin_else();
            }
            self.region(rewrite, region);
        }
    }

    /// Ends the current region as one of the source ends, passing values of the copy.
    pub fn end(&self, end: End, passed: &[Value]) {
        match end {
            End::Exit(label) => self.builder.exit(self.labels[label].expect("an exit is inside its construct"), passed),
            End::Repeat => self.builder.repeat(passed),
            End::Return | End::Unreachable => {}
        }
    }

    fn slot(&mut self, slot: Slot) -> Slot {
        let copy = self.slots[slot].expand().unwrap_or_else(|| self.builder.slot(self.source.slots[slot]));
        self.slots[slot] = copy.into();
        copy
    }
}
