//! Splits a function into basic blocks.

use std::ops::Range;

use rustc_hash::FxHashMap;
use spirv::Op;

use super::{Step, TypeIndex};
use crate::spirv::error::{Result, bail, ensure, error};
use crate::spirv::reader::{Id, Instruction};

pub(super) struct Block<'a> {
    pub label: Id,
    /// Its instructions between the label and the merge or terminator.
    pub body: Range<usize>,
    /// The assignments to the phis of its successors.
    pub assignments: Vec<Step>,
    pub merge: Option<Instruction<'a>>,
    pub terminator: Instruction<'a>,
}

/// A function's blocks. The first is its entry.
#[derive(Default)]
pub(super) struct Graph<'a> {
    pub parameters: Vec<(Id, Id)>,
    pub blocks: Vec<Block<'a>>,
    indices: FxHashMap<Id, usize>,
}

impl Graph<'_> {
    /// The block that operand `index` of `inst` names.
    pub fn target(&self, inst: Instruction<'_>, index: usize) -> Result<usize> {
        let label = inst.id(index)?;
        let missing = || inst.blame(error!(Malformed, "{label} is not a block of this function"));
        self.indices.get(&label).copied().ok_or_else(missing)
    }
}

/// Reads up to and including `OpFunctionEnd`.
pub(super) fn read<'a>(rest: &mut impl Iterator<Item = Instruction<'a>>, types: &mut TypeIndex) -> Result<Graph<'a>> {
    let mut graph = Graph::default();
    let mut phis = Vec::new();
    loop {
        let Some(inst) = rest.next() else { bail!(Malformed, "the module ends inside this function") };
        types.note(inst);
        match inst.op {
            Op::FunctionEnd => break,
            Op::FunctionParameter => graph.parameters.push((inst.id(0)?, inst.id(1)?)),
            Op::Label => {
                let block = read_block(inst, rest, types, &mut phis).map_err(|error| inst.blame(error))?;
                if graph.indices.insert(block.label, graph.blocks.len()).is_some() {
                    return Err(inst.blame(error!(Malformed, "{} is defined twice", block.label)));
                }
                graph.blocks.push(block);
            }
            Op::Line | Op::NoLine | Op::Nop | Op::ExtInst => {}
            _ => return Err(inst.blame(error!(Malformed, "it is outside any block"))),
        }
    }
    ensure!(!graph.blocks.is_empty(), "the function has no body");
    for phi in phis {
        for operand in (2..phi.operands.len()).step_by(2) {
            let predecessor = graph.target(phi, operand + 1)?;
            graph.blocks[predecessor].assignments.push(Step::Assign { phi: phi.offset, value: phi.id(operand)? });
        }
    }
    Ok(graph)
}

fn read_block<'a>(
    label: Instruction<'a>,
    rest: &mut impl Iterator<Item = Instruction<'a>>,
    types: &mut TypeIndex,
    phis: &mut Vec<Instruction<'a>>,
) -> Result<Block<'a>> {
    let mut merge = None;
    for inst in rest {
        types.note(inst);
        match inst.op {
            Op::Branch
            | Op::BranchConditional
            | Op::Switch
            | Op::Return
            | Op::ReturnValue
            | Op::Kill
            | Op::TerminateInvocation
            | Op::Unreachable => {
                let body = label.end()..merge.unwrap_or(inst).offset;
                return Ok(Block { label: label.id(0)?, body, assignments: Vec::new(), merge, terminator: inst });
            }
            Op::Label | Op::Function | Op::FunctionEnd => break,
            Op::Line | Op::NoLine => {}
            _ if merge.is_some() => return Err(inst.blame(error!(Malformed, "it is between a merge and its branch"))),
            Op::SelectionMerge | Op::LoopMerge => merge = Some(inst),
            Op::Phi => phis.push(inst),
            _ => {}
        }
    }
    bail!(Malformed, "the block does not end in a branch or return")
}
