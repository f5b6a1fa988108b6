//! Gives derivatives the same operands on every back end, even where a quad has diverged.
//!
//! A derivative reads lanes that may not be executing. What pure instructions leave there depends on their operands
//! alone, but what loads, image operations and constructs leave there depends on which other quads share the batch. So
//! where such a result flows into a derivative, those lanes get zero. Where all lanes execute, widening drops the select.

use cranelift_entity::{EntitySet, SecondaryMap};

use crate::ir::{Constant, Copier, Effect, End, Function, ImportId, Inst, Kind, Op, Rewrite, Stmt, Value, Values};

pub(super) fn run(function: &mut Function, takes_derivatives: &dyn Fn(ImportId) -> bool) {
    let mut unsettled = Unsettled(find(function, takes_derivatives));
    if !unsettled.0.is_empty() {
        *function = function.rewritten(&mut unsettled);
    }
}

fn find(function: &Function, takes_derivatives: &dyn Fn(ImportId) -> bool) -> EntitySet<Value> {
    let (mut pending, mut sources) = (Vec::<Value>::new(), SecondaryMap::<Value, Values>::new());
    let mut doubtful = EntitySet::new();
    for (id, region) in &function.regions {
        for stmt in &region.stmts {
            match stmt.inst {
                Inst::Swizzle(_) => pending.extend(&stmt.args),
                Inst::Import(import, _) if takes_derivatives(import) => pending.extend(&stmt.args),
                Inst::Construct(label) => {
                    let construct = &function.constructs[label];
                    if let Kind::Loop(body) = construct.kind
                        && function.regions[body].end == End::Repeat
                    {
                        let flows = construct.params.iter().zip(&stmt.args).zip(&function.regions[body].passed);
                        flows.for_each(|((&param, &first), &next)| sources[param].extend([first, next]));
                    }
                }
                _ => {}
            }
            if stmt.inst.effect() == Effect::Pure {
                stmt.results.iter().for_each(|&result| sources[result] = stmt.args.clone());
            } else if id != Function::BODY && stmt.inst != Inst::Active {
                doubtful.extend(stmt.results.iter().copied());
            }
        }
    }

    let (mut seen, mut unsettled) = (EntitySet::new(), EntitySet::new());
    while let Some(value) = pending.pop() {
        if seen.insert(value) {
            pending.extend(&sources[value]);
            unsettled.extend(doubtful.contains(value).then_some(value));
        }
    }
    unsettled
}

struct Unsettled(EntitySet<Value>);

impl Rewrite for Unsettled {
    fn statement(&mut self, copier: &mut Copier, stmt: &Stmt) -> Values {
        let (b, mut copies) = (copier.builder, copier.statement(self, stmt));
        for (copy, _) in copies.iter_mut().zip(&stmt.results).filter(|(_, result)| self.0.contains(**result)) {
            *copy = b.op(Op::Select, &[b.active().value(), *copy, b.constant(Constant::zero(b.ty(*copy)))]);
        }
        copies
    }
}
