//! Unrolls loops whose constants alone decide how often they run, if that adds little code.
//!
//! That folds the counter into addresses and array indices, and lets the promote pass take the arrays. The count comes
//! from running the body on what is constant. Since this pass copies the function, it also simplifies all of it again.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use crate::ir::{Constant, Copier, End, Function, Inst, Kind, Label, RegionId, Rewrite, Stmt, Value, Values, descend};

/// The most that one loop may weigh once unrolled, where an arithmetic operation weighs 1.
const LOOP_LIMIT: usize = 640;
/// The same for a loop that indexes a slot, which may go altogether if it is unrolled.
const SLOT_LOOP_LIMIT: usize = 4000;
/// The most that a `for` loop's test weighs. Such a loop that runs once is unrolled whatever its body weighs.
const TEST_LIMIT: usize = 40;
/// The most that a function may grow by, which keeps compile time linear.
const GROWTH_LIMIT: usize = 12_000;
/// The weight of an import with operands: an image operation becomes far more, but its copies share much.
const IMPORT_WEIGHT: usize = 24;
/// The weight of a memory access, a barrier or a construct.
const EFFECT_WEIGHT: usize = 3;

pub(super) fn run(function: &mut Function) {
    let mut unroller = Unroller { bodies: SecondaryMap::new(), growth: 0 };
    unroller.weigh(function, Function::BODY);
    *function = function.rewritten(&mut unroller);
}

#[derive(Clone, Copy, Default)]
struct Body {
    /// With the loops inside it unrolled.
    weight: usize,
    indexes_slots: bool,
    /// How many of its first statements are within [`TEST_LIMIT`].
    head: usize,
}

struct Unroller {
    bodies: SecondaryMap<RegionId, Body>,
    growth: usize,
}

impl Unroller {
    fn weigh(&mut self, function: &Function, region: RegionId) -> Body {
        let mut body = Body::default();
        for stmt in &function.regions[region].stmts {
            body.weight += match stmt.inst {
                Inst::Construct(label) => {
                    let regions = function.constructs[label].kind.regions();
                    let inner: Vec<Body> = regions.map(|region| descend(|| self.weigh(function, region))).collect();
                    body.indexes_slots |= inner.iter().any(|inner| inner.indexes_slots);
                    let copies = self.rounds(function, label, stmt, &|value| function.constant(value)).unwrap_or(1);
                    EFFECT_WEIGHT + copies * inner.iter().map(|inner| inner.weight).sum::<usize>()
                }
                Inst::Op(_) => 1,
                Inst::Import(..) if stmt.args.len() > 1 => IMPORT_WEIGHT,
                _ => EFFECT_WEIGHT,
            };
            body.head += usize::from(body.weight <= TEST_LIMIT);
            body.indexes_slots |= matches!(stmt.inst, Inst::LoadSlot(_) | Inst::StoreSlot(_));
        }
        self.bodies[region] = body;
        body
    }

    /// How often a loop that is worth unrolling repeats at most, given the constants from outside it.
    fn rounds(&self, function: &Function, label: Label, stmt: &Stmt, outside: Outside) -> Option<usize> {
        let construct = &function.constructs[label];
        let Kind::Loop(region) = construct.kind else { return None };
        let Body { weight, indexes_slots, head } = self.bodies[region];
        let most = if indexes_slots { SLOT_LOOP_LIMIT } else { LOOP_LIMIT } / weight.max(1);

        let mut run = Run { function, outside, known: FxHashMap::default() };
        let mut next = &stmt.args;
        for rounds in 0..=most.max(1) {
            if !run.pass(&construct.params, next) {
                break;
            }
            if let Some(last) = run.last_statement(region) {
                return (rounds <= most || last < head).then_some(rounds);
            }
            next = &function.regions[region].passed;
        }
        None
    }
}

impl Rewrite for Unroller {
    fn statement(&mut self, copier: &mut Copier, stmt: &Stmt) -> Values {
        let (b, source) = (copier.builder, copier.source);
        let Inst::Construct(label) = stmt.inst else { return copier.statement(self, stmt) };
        let Kind::Loop(region) = source.constructs[label].kind else { return copier.statement(self, stmt) };
        let outside = |value| copier.copied(value).and_then(|copy| b.as_constant(copy));
        let rounds = self.rounds(source, label, stmt, &outside);
        let body = &source.regions[region];
        let Some(rounds) = rounds.filter(|_| self.growth < GROWTH_LIMIT && body.end == End::Repeat) else {
            return copier.statement(self, stmt);
        };

        let (growth, size) = (self.growth, b.size());
        copier.bind_label(label, b.begin_scope());
        let mut params = copier.values(&stmt.args);
        for round in 0..=rounds {
            copier.bind(&source.constructs[label].params, &params);
            copier.statements(self, body);
            if !b.is_reachable() {
                break;
            }
            assert!(round < rounds, "the builder folds the constants that counted the rounds");
            params = copier.values(&body.passed);
        }
        self.growth = growth + (b.size() - size);
        b.end(&copier.types(&stmt.results))
    }
}

/// Gives the constant that a value from outside a loop is, if it is one.
type Outside<'a> = &'a dyn Fn(Value) -> Option<Constant>;

/// Runs a loop's body on constants alone. The results of the constructs in it are unknown.
struct Run<'a> {
    function: &'a Function,
    outside: Outside<'a>,
    /// Every value that the run has defined.
    known: FxHashMap<Value, Option<Constant>>,
}

impl Run<'_> {
    fn get(&self, value: Value) -> Option<Constant> {
        self.known.get(&value).copied().unwrap_or_else(|| (self.outside)(value))
    }

    /// Assigns all of `from` to `to` at once, and says whether any is known.
    fn pass(&mut self, to: &[Value], from: &[Value]) -> bool {
        let constants: Vec<_> = from.iter().map(|&value| self.get(value)).collect();
        self.known.extend(to.iter().copied().zip(constants.iter().copied()));
        constants.iter().any(Option::is_some)
    }

    /// Runs the body once, and gives the position at which all lanes have left, unless they may go round again.
    fn last_statement(&mut self, body: RegionId) -> Option<usize> {
        let body = &self.function.regions[body];
        for (position, stmt) in body.stmts.iter().enumerate() {
            let result = match stmt.inst {
                Inst::Op(op) => {
                    let operands: Option<Vec<_>> = stmt.args.iter().map(|&arg| self.get(arg)).collect();
                    operands.map(|operands| op.eval(&operands))
                }
                Inst::Construct(label) if self.leaves(label, stmt) => return Some(position),
                _ => None,
            };
            self.known.extend(stmt.results.iter().map(|&value| (value, result)));
        }
        (body.end != End::Repeat).then_some(body.stmts.len())
    }

    /// Whether a construct is an `if` that is known to take an arm that goes straight out of the loop.
    fn leaves(&self, label: Label, stmt: &Stmt) -> bool {
        let Kind::If(then, otherwise) = self.function.constructs[label].kind else { return false };
        self.get(stmt.args[0]).is_some_and(|condition| {
            let arm = &self.function.regions[if condition.bits() == 1 { then } else { otherwise }];
            arm.end != End::Exit(label) && arm.stmts.iter().all(|stmt| !matches!(stmt.inst, Inst::Construct(_)))
        })
    }
}
