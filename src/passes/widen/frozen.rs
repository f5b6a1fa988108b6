//! Finds the loop parameters that can also hold what their lanes leave the loop with.
//!
//! Lanes leave a divergent loop one by one, so each result is usually collected in a vector of its own. Where that is
//! always the same parameter, the parameter is *frozen* instead: lanes that have left keep their value in it. That
//! halves the registers that such a loop carries.

use cranelift_entity::{EntitySet, SecondaryMap};

use crate::ir::{Function, Inst, Kind, Label, Value};
use crate::passes::shape::Shapes;
use crate::passes::tree::Tree;

/// The frozen parameters, and the results that they hold.
pub(super) fn find(function: &Function, tree: &Tree, shapes: &Shapes) -> EntitySet<Value> {
    let watched = with_reads_across_lanes(function, tree);
    let mut loops = SecondaryMap::<Value, Option<Label>>::new();
    for label in tree.labels().filter(|&label| !watched.contains(label)) {
        if let Kind::Loop(_) = function.constructs[label].kind {
            function.constructs[label].params.iter().for_each(|&param| loops[param] = Some(label));
        }
    }

    let mut frozen = EntitySet::new();
    for target in tree.labels().filter(|&label| shapes.is_masked(label)) {
        let exits = || tree.exits(target).iter().map(|&exit| &function.regions[exit].passed);
        // A loop that runs again before the target ends would forget the lanes of its last run.
        let runs_once = |label: Label| {
            let stop = tree
                .enclosing(tree.parent(label))
                .find(|&outer| outer == target || function.constructs[outer].kind.repeats());
            label == target || stop == Some(target) && !function.constructs[target].kind.repeats()
        };
        for (index, &value) in exits().next().into_iter().flatten().enumerate() {
            if shapes.of(value).is_varying()
                && loops[value].is_some_and(runs_once)
                && exits().all(|passed| passed[index] == value)
            {
                frozen.extend([value, tree.statement(target).results[index]]);
            }
        }
    }
    frozen
}

/// The constructs in which a lane could see what another keeps after it has left.
fn with_reads_across_lanes(function: &Function, tree: &Tree) -> EntitySet<Label> {
    let mut found = EntitySet::new();
    for (id, region) in &function.regions {
        if region.stmts.iter().any(|it| matches!(it.inst, Inst::Swizzle(_) | Inst::Shuffle | Inst::Ballot | Inst::Call))
        {
            tree.enclosing(id).all(|label| found.insert(label));
        }
    }
    found
}
