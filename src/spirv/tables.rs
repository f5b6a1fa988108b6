//! Finds variables that only ever hold one value.
//!
//! SPIR-V cannot index a constant at run time, so compilers copy a constant table into a variable before each
//! look-up. When nothing else writes that variable, the look-up can read the constant where it lies.

use rustc_hash::FxHashMap;
use spirv::{Op, StorageClass};

use super::reader::{Binary, Id};

/// What has been seen of a variable so far.
#[derive(Clone, Copy)]
enum Seen {
    Nothing {
        private: bool,
    },
    /// Its one value, which is certain only within the block at `within`, if that is given.
    Value {
        value: Id,
        within: Option<usize>,
    },
    Changing,
}

/// Maps each such variable to its value. `only_entry` is the module's entry point, if it has just one.
pub(super) fn find(binary: &Binary, only_entry: Option<Id>) -> FxHashMap<Id, Id> {
    const FUNCTION: u32 = StorageClass::Function as u32;
    const PRIVATE: u32 = StorageClass::Private as u32;

    let mut variables = FxHashMap::<u32, Seen>::default();
    // The variable that each pointer leads into.
    let mut roots = FxHashMap::<u32, u32>::default();
    let mut block = 0;
    let mut blocks_in_function = 0;
    // Whether no other function can have run yet.
    let mut runs_first = false;

    for inst in binary.instructions() {
        let (read, written): (Option<&u32>, &[u32]) = match (inst.op, inst.operands) {
            (Op::Variable, &[_, id, class @ (FUNCTION | PRIVATE), ref initialiser @ ..]) => {
                let seen = initialiser.first().map_or(Seen::Nothing { private: class == PRIVATE }, |&v| Seen::Value {
                    value: Id(v),
                    within: None,
                });
                variables.insert(id, seen);
                roots.insert(id, id);
                continue;
            }
            (Op::Function, &[_, id, ..]) => {
                (blocks_in_function, runs_first) = (0, only_entry == Some(Id(id)));
                continue;
            }
            (Op::Label, _) => {
                (block, blocks_in_function) = (inst.offset, blocks_in_function + 1);
                continue;
            }
            (Op::AccessChain | Op::InBoundsAccessChain, [_, id, base, ..]) => {
                if let Some(&root) = roots.get(base) {
                    roots.insert(*id, root);
                }
                continue;
            }
            (Op::Store, [pointer, value, ..]) => {
                if let Some(seen @ &mut Seen::Nothing { private }) = variables.get_mut(pointer) {
                    let always_first = blocks_in_function == 1 && (runs_first || !private);
                    *seen = Seen::Value { value: Id(*value), within: (!always_first).then_some(block) };
                    continue;
                }
                (None, &inst.operands[..2])
            }
            (Op::Load, [_, _, pointer, ..]) => (Some(pointer), &[]),
            (Op::CopyMemory, [target, source, ..]) => (Some(source), std::slice::from_ref(target)),
            (Op::ExtInst, _) => (None, inst.rest(4)),
            (Op::FunctionCall | Op::CopyObject | Op::PtrAccessChain | Op::Select | Op::Phi | Op::ReturnValue, all) => {
                runs_first &= inst.op != Op::FunctionCall;
                (None, all)
            }
            _ => continue,
        };
        let uses =
            read.map(|pointer| (pointer, false)).into_iter().chain(written.iter().map(|pointer| (pointer, true)));
        for (pointer, writes) in uses {
            let Some(seen) = roots.get(pointer).and_then(|root| variables.get_mut(root)) else { continue };
            if writes || !matches!(*seen, Seen::Value { within, .. } if within.is_none_or(|within| within == block)) {
                *seen = Seen::Changing;
            }
        }
    }
    let value_of = |(id, seen)| if let Seen::Value { value, .. } = seen { Some((Id(id), value)) } else { None };
    variables.into_iter().filter_map(value_of).collect()
}
