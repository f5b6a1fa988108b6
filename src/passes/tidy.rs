//! Clears away what widening made in case it was wanted: unused forms of values, idle parameters, and empty blocks.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;

use super::dominators::reverse_postorder;
use crate::ir::wide::{Block, Edge, End, Function, Stmt, Value};

/// Removes unreachable blocks, parameters that always get one value, and whatever no effect or branch depends on.
pub(super) fn values(function: &mut Function) {
    function.layout = reverse_postorder(function);
    replace_idle_parameters(function);
    let live = live_values(function);

    for i in 0..function.layout.len() {
        let id = function.layout[i];
        let mut end = std::mem::take(&mut function.blocks[id].end);
        for edge in end.edges_mut() {
            let mut params = function.blocks[edge.to].params.iter();
            edge.args.retain(|_| params.next().is_some_and(|&param| live.contains(param)));
        }
        function.blocks[id].end = end;
    }
    for &id in &function.layout {
        let block = &mut function.blocks[id];
        block.stmts.retain(|stmt| stmt.inst.has_effect() || stmt.results.iter().any(|&result| live.contains(result)));
        if id != function.layout[0] {
            block.params.retain(|&mut param| live.contains(param));
        }
    }
}

fn incoming(function: &Function) -> SecondaryMap<Block, Vec<&Edge>> {
    let mut incoming = SecondaryMap::<Block, Vec<&Edge>>::new();
    function
        .layout
        .iter()
        .flat_map(|&id| function.blocks[id].end.edges())
        .for_each(|edge| incoming[edge.to].push(edge));
    incoming
}

fn replace_idle_parameters(function: &mut Function) {
    let mut replacements = SecondaryMap::<Value, PackedOption<Value>>::new();
    let resolve = |replacements: &SecondaryMap<_, PackedOption<_>>, value: Value| {
        std::iter::successors(Some(value), |&value| replacements[value].expand()).last().unwrap_or(value)
    };
    let (incoming, mut settled) = (incoming(function), false);
    while !std::mem::replace(&mut settled, true) {
        for &id in &function.layout {
            for (i, &param) in function.blocks[id].params.iter().enumerate() {
                let args = incoming[id].iter().map(|edge| resolve(&replacements, edge.args[i]));
                let mut others = args.filter(|&arg| arg != param);
                let only =
                    others.next().filter(|&first| replacements[param].is_none() && others.all(|arg| arg == first));
                if let Some(only) = only {
                    (replacements[param], settled) = (only.into(), false);
                }
            }
        }
    }
    for &id in &function.layout {
        let block = &mut function.blocks[id];
        let uses = block.stmts.iter_mut().flat_map(|stmt| &mut stmt.args).chain(block.end.uses_mut());
        uses.for_each(|value| *value = resolve(&replacements, *value));
    }
}

fn live_values(function: &Function) -> EntitySet<Value> {
    #[derive(Clone, Copy)]
    enum Origin<'a> {
        Statement(&'a Stmt),
        Parameter(Block, usize),
    }

    let (mut origins, mut pending) = (SecondaryMap::<Value, Option<Origin>>::new(), Vec::<Value>::new());
    origins.resize(function.values.len());
    for &id in &function.layout {
        let block = &function.blocks[id];
        block.params.iter().enumerate().for_each(|(i, &param)| origins[param] = Some(Origin::Parameter(id, i)));
        for stmt in &block.stmts {
            stmt.results.iter().for_each(|&result| origins[result] = Some(Origin::Statement(stmt)));
            if stmt.inst.has_effect() {
                pending.extend(&stmt.args);
            }
        }
        if let End::Branch(condition, _) = block.end {
            pending.push(condition);
        }
    }

    let (incoming, mut live) = (incoming(function), EntitySet::new());
    while let Some(value) = pending.pop() {
        match origins[value].filter(|_| live.insert(value)) {
            Some(Origin::Statement(stmt)) => pending.extend(&stmt.args),
            Some(Origin::Parameter(block, i)) => pending.extend(incoming[block].iter().map(|edge| edge.args[i])),
            None => {}
        }
    }
    live
}

/// Among the parameters, those that other blocks use.
fn used_outside_their_blocks(function: &Function) -> EntitySet<Value> {
    let (mut owners, mut used) = (SecondaryMap::<Value, PackedOption<Block>>::new(), EntitySet::new());
    for &id in &function.layout {
        let block = &function.blocks[id];
        block.params.iter().for_each(|&param| owners[param] = id.into());
        let condition = if let End::Branch(condition, _) = &block.end { Some(condition) } else { None };
        let passed = block.end.edges().iter().flat_map(|edge| &edge.args);
        let uses = block.stmts.iter().flat_map(|stmt| &stmt.args).chain(passed).chain(condition);
        used.extend(uses.copied().filter(|&value| owners[value].expand().is_some_and(|owner| owner != id)));
    }
    used
}

/// Skips blocks that only pass values on, joins blocks that always run together, and lays out the rest with the cold
/// ones last. It follows [`values`], so a block with one way in has no parameters.
pub(super) fn blocks(function: &mut Function) {
    let far_used = used_outside_their_blocks(function);
    // Backwards, so that a chain of empty blocks is skipped in one step.
    for &id in function.layout.iter().rev() {
        let mut end = std::mem::take(&mut function.blocks[id].end);
        for edge in end.edges_mut() {
            let target = &function.blocks[edge.to];
            if let (End::Jump(onward), []) = (&target.end, &target.stmts[..])
                && !target.params.iter().any(|&param| far_used.contains(param))
            {
                let passed: FxHashMap<_, _> = target.params.iter().zip(&edge.args).collect();
                let args = onward.args.iter().map(|arg| **passed.get(arg).unwrap_or(&arg)).collect();
                *edge = Edge { to: onward.to, args };
            }
        }
        function.blocks[id].end = end;
    }
    function.layout = reverse_postorder(function);

    let mut ways_in = SecondaryMap::<Block, usize>::new();
    incoming(function).iter().for_each(|(block, edges)| ways_in[block] = edges.len());
    for &id in &function.layout[1..] {
        while let End::Jump(Edge { to, args }) = &function.blocks[id].end
            && args.is_empty()
            && ways_in[*to] == 1
        {
            let to = *to;
            let next = std::mem::take(&mut function.blocks[to]);
            function.blocks[id].stmts.extend(next.stmts);
            function.blocks[id].end = next.end;
        }
    }
    function.layout = reverse_postorder(function);
    function.layout.sort_by_key(|&id| function.blocks[id].cold);
}
