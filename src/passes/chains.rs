//! Finds loops that wait for their own results, and so leave the CPU room for more lanes.
//!
//! The CPU overlaps the rounds of a loop, except along the longest *chain* of operations from one round's parameters to
//! the next's. A ray march is nearly all chain. A sum over an array has a chain of one addition.

use cranelift_entity::{EntitySet, SecondaryMap};

use super::tree::Tree;
use crate::ir::{End, Function, Inst, Kind, Op, Region, Value};

/// With fewer statements than this for each link of the chain, two registers' worth of lanes leave units idle.
const BUSY: usize = 6;
/// The shortest chain whose gaps are worth more than the values that further lanes push out of registers.
const LONG: usize = 8;

/// Whether `function` has loops, and each innermost one is mostly one long chain.
pub fn waits_on_chains(function: &Function) -> bool {
    let tree = Tree::new(function);
    let loops = tree.labels().filter_map(|label| match function.constructs[label].kind {
        Kind::Loop(body) if function.regions[body].end == End::Repeat => Some((label, body)),
        _ => None,
    });
    let (loops, mut outer) = (Vec::from_iter(loops), EntitySet::new());
    for &(label, _) in &loops {
        _ = tree.enclosing(tree.parent(label)).all(|around| outer.insert(around));
    }
    let mut links = SecondaryMap::new();
    let mut innermost = loops.iter().filter(|(label, _)| !outer.contains(*label)).peekable();
    innermost.peek().is_some()
        && innermost.all(|&(label, body)| {
            let body = &function.regions[body];
            let chain = chain(function, &function.constructs[label].params, body, &mut links);
            chain.is_some_and(|chain| chain >= LONG && body.stmts.len() < BUSY * chain)
        })
}

/// The length of a loop's longest chain; `None` if branches or images hide how much work a round is. `links` gets the
/// number of values on the longest chain to each value.
fn chain(
    function: &Function,
    params: &[Value],
    body: &Region,
    links: &mut SecondaryMap<Value, usize>,
) -> Option<usize> {
    params.iter().for_each(|&param| links[param] = 1);
    // A counter runs ahead of the rest, so nothing waits for it.
    for stmt in body.stmts.iter().filter(|stmt| matches!(stmt.inst, Inst::Op(Op::Add | Op::Sub))) {
        let position = params.iter().position(|&param| param == stmt.args[0]);
        if position.is_some_and(|at| body.passed[at] == stmt.results[0]) && function.constant(stmt.args[1]).is_some() {
            links[stmt.args[0]] = 0;
        }
    }
    for stmt in &body.stmts {
        if matches!(stmt.inst, Inst::Construct(_) | Inst::Import(..)) && !stmt.results.is_empty() {
            return None;
        }
        let longest = stmt.args.iter().map(|&arg| links[arg]).max().filter(|&longest| longest > 0);
        stmt.results.iter().for_each(|&result| links[result] = longest.map_or(0, |longest| longest + 1));
    }
    body.passed.iter().map(|&next| links[next].saturating_sub(1)).max()
}
