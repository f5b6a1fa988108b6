//! Checks a function's invariants. Debug builds do so after every pass.
//!
//! - Each value is defined once, and used only where it is visible.
//! - Operands and results have the types that their instruction takes and gives.
//! - An exit goes to an enclosing construct, not past a `Batches`, and passes values of its results' types.
//! - Only a loop's body repeats, passing values of its parameters' types; only the function's body returns.
//! - A region is `Unreachable` at its end just when its last statement is a construct that nothing exits to.

use cranelift_entity::{EntitySet, SecondaryMap};

use super::{Access, AtomicOp, Element, End, Function, Inst, Kind, Label, RegionId, Stmt, Type, Types, Value, descend};

type Verdict = Result<(), String>;

fn require(holds: bool, complaint: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(complaint()) }
}

impl Function {
    /// Says which invariant the function breaks, if any.
    pub fn verify(&self) -> Result<(), String> {
        let mut verifier = Verifier {
            function: self,
            defined: EntitySet::new(),
            visible: SecondaryMap::new(),
            open: Vec::new(),
            exited: EntitySet::new(),
        };
        verifier.region(Function::BODY, &[])
    }
}

struct Verifier<'a> {
    function: &'a Function,
    defined: EntitySet<Value>,
    visible: SecondaryMap<Value, bool>,
    /// The enclosing constructs, with their results.
    open: Vec<(Label, &'a [Value])>,
    exited: EntitySet<Label>,
}

impl<'a> Verifier<'a> {
    fn types(&self, values: &[Value]) -> Types {
        values.iter().map(|&value| self.function.ty(value)).collect()
    }

    fn define(&mut self, values: &[Value]) -> Verdict {
        values.iter().try_for_each(|&value| {
            self.visible[value] = true;
            let is_new = self.defined.insert(value) && self.function.constant(value).is_none();
            require(is_new, || format!("{value} is defined twice"))
        })
    }

    fn use_all(&self, values: &[Value]) -> Verdict {
        let hidden = values.iter().find(|&&value| !self.visible[value] && self.function.constant(value).is_none());
        hidden.map_or(Ok(()), |value| Err(format!("{value} is used where it is not visible")))
    }

    fn region(&mut self, id: RegionId, params: &[Value]) -> Verdict {
        let region = &self.function.regions[id];
        self.define(params)?;
        let mut reachable = true;
        for stmt in &region.stmts {
            require(reachable, || format!("no lane can reach {} in {id}", stmt.inst))?;
            self.use_all(&stmt.args)?;
            if let Inst::Construct(label) = stmt.inst {
                self.construct(label, stmt)?;
                reachable = self.exited.contains(label);
            }
            let (args, results) = (self.types(&stmt.args), self.types(&stmt.results));
            require(self.is_well_typed(stmt, &args, &results), || {
                format!("{} does not take {args:?} to {results:?}", stmt.inst)
            })?;
            self.define(&stmt.results)?;
        }
        require(reachable != (region.end == End::Unreachable), || format!("{id} wrongly ends in {:?}", region.end))?;
        self.use_all(&region.passed)?;
        let expected = self.destination(id, params)?;
        require(self.types(&region.passed) == self.types(expected), || format!("{id} passes the wrong types"))?;
        for &value in region.stmts.iter().flat_map(|stmt| &stmt.results).chain(params) {
            self.visible[value] = false;
        }
        Ok(())
    }

    /// The values that a region's passed values become.
    fn destination<'p>(&mut self, id: RegionId, params: &'p [Value]) -> Result<&'p [Value], String>
    where
        'a: 'p,
    {
        let kind = |label: Label| self.function.constructs[label].kind;
        match self.function.regions[id].end {
            End::Exit(target) => {
                let mut outwards = self.open.iter().rev();
                let stop = outwards.find(|(label, _)| *label == target || matches!(kind(*label), Kind::Batches(_)));
                self.exited.insert(target);
                stop.filter(|stop| stop.0 == target).map(|stop| stop.1).ok_or(format!("{id} cannot exit to {target}"))
            }
            End::Repeat if self.open.last().is_some_and(|&(label, _)| kind(label) == Kind::Loop(id)) => Ok(params),
            End::Return if id == Function::BODY => Ok(&[]),
            End::Unreachable => Ok(&[]),
            end => Err(format!("{id} cannot end in {end:?}")),
        }
    }

    fn construct(&mut self, label: Label, stmt: &'a Stmt) -> Verdict {
        let construct = &self.function.constructs[label];
        self.open.push((label, &stmt.results));
        construct.kind.regions().try_for_each(|region| descend(|| self.region(region, &construct.params)))?;
        self.open.pop();
        Ok(())
    }

    fn is_well_typed(&self, stmt: &Stmt, args: &[Type], results: &[Type]) -> bool {
        use Type::{Bool, I32, I64};
        let is_word = |ty: &Type| ty.bits() == 32;
        match (stmt.inst, args, results) {
            (Inst::Op(op), _, &[result]) => op.result_type(args) == Some(result),
            (Inst::Construct(label), ..) => {
                let construct = &self.function.constructs[label];
                let params = self.types(&construct.params);
                match construct.kind {
                    Kind::Scope(_) => args.is_empty() && params.is_empty(),
                    Kind::If(..) => args == [Bool] && params.is_empty(),
                    Kind::Loop(_) => args == &params[..],
                    Kind::Batches(_) => args == [I32] && params[..] == [I32] && results.is_empty(),
                }
            }
            (Inst::Import(..), ..)
            | (Inst::LaneIndex, [], [I32])
            | (Inst::Active, [], [Bool])
            | (Inst::Any, [Bool], [Bool])
            | (Inst::Ballot, [Bool], [I32])
            | (Inst::First | Inst::Alike, [I32], [I32])
            | (Inst::Argument | Inst::DataAddress(_) | Inst::LocalAddress(_), [], [I64])
            | (Inst::Fence | Inst::Barrier | Inst::Abandon | Inst::ClearSlot(_), [], [])
            | (Inst::Prefetch(_), [I64, I32], [])
            | (Inst::LoadSlot(_), [I32], [_])
            | (Inst::StoreSlot(_), [I32, _], []) => true,
            (Inst::Swizzle(_), [value], [result]) | (Inst::Shuffle, [value, I32], [result]) => {
                value == result && is_word(value)
            }
            (Inst::Load(access), ..) => moves(access, args, 0) && are_elements(access, results, 1),
            (Inst::Store(access), _, []) => moves(access, args, 1),
            (Inst::Atomic(op, access), ..) => {
                matches!((access.element, access.count), (Element::I32 | Element::I64, 1))
                    && moves(access, args, if op == AtomicOp::CompareExchange { 2 } else { 1 })
                    && are_elements(access, results, 1)
            }
            (Inst::Call, [I64, I64, rest @ ..], _) => rest.iter().chain(results).all(is_word),
            _ => false,
        }
    }
}

/// Whether `args` are the access's place, and then its elements so many times.
fn moves(access: Access, args: &[Type], times: usize) -> bool {
    let place = &[Type::I64, Type::I32, Type::I32][..access.place_operands()];
    args.strip_prefix(place).is_some_and(|rest| are_elements(access, rest, times))
}

fn are_elements(access: Access, types: &[Type], times: usize) -> bool {
    let most = if access.element == Element::I64 { 1 } else { Access::MAX_COUNT };
    (1..=most).contains(&access.count.into())
        && types.len() == times * usize::from(access.count)
        && types.iter().all(|&ty| ty == access.element.ty())
}
