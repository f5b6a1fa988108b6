//! Finds results that are used outside the construct that defines them.
//!
//! SPIR-V lets a result be used wherever its definition dominates, while an IR value is visible only inside its
//! construct. The emitter carries the difference through slots.

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::Op;

use super::{Step, TypeIndex};
use crate::spirv::reader::{Binary, Id};

/// Every operand word is taken for an ID. A literal that happens to match one costs only a dead store.
pub(super) fn find(steps: &[Step], binary: &Binary, types: &TypeIndex) -> FxHashSet<Id> {
    let mut escaping = FxHashSet::default();
    // The results of open constructs, and how many of them were defined before each construct opened.
    let mut visible = Vec::new();
    let mut starts = Vec::new();
    let mut is_visible = FxHashMap::default();
    let mut note = |words: &[u32], is_visible: &FxHashMap<Id, bool>| {
        escaping.extend(words.iter().map(|&word| Id(word)).filter(|id| is_visible.get(id) == Some(&false)));
    };
    for step in steps {
        match step {
            Step::Run(body) => {
                for inst in binary.within(body.clone()) {
                    if !matches!(inst.op, Op::Phi | Op::Line) {
                        note(inst.operands, &is_visible);
                    }
                    if let Some(result) = types.result(inst).filter(|_| !starts.is_empty()) {
                        // In a bad module this may be no definition, so it brings nothing back in sight.
                        is_visible.entry(result).or_insert(true);
                        visible.push(result);
                    }
                }
            }
            Step::Assign { value, .. } => note(&[value.0], &is_visible),
            Step::Finish(offset) => note(binary.at(*offset).operands, &is_visible),
            Step::If { branch, .. } => {
                note(&binary.at(*branch).operands[..1], &is_visible);
                starts.push(visible.len());
            }
            Step::Scope(_) | Step::Loop => starts.push(visible.len()),
            Step::Else | Step::End => {
                let start = starts.pop().expect("constructs nest");
                is_visible.extend(visible.drain(start..).map(|id| (id, false)));
                if matches!(step, Step::Else) {
                    starts.push(start);
                }
            }
            Step::Exit(_) | Step::Claim { .. } => {}
        }
    }
    escaping
}
