//! Turns a function's graph of blocks into a flat list of nested constructs.
//!
//! [`blocks`] splits the function, [`structure`] follows its merge instructions (SPIR-V §2.11) and writes [`Step`]s,
//! with [`switch`] laying out cases, and [`escape`] finds the results that outlive the construct that defines them.
//! This is done once per function; the emitter replays the steps for each inlined call. Nothing here recurses.

mod blocks;
mod escape;
mod structure;
mod switch;

use std::ops::{Range, RangeInclusive};

use rustc_hash::FxHashSet;
use spirv::Op;

use super::error::Result;
use super::reader::{Binary, Id, Instruction};

/// Names a scope within one function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Label(u32);

impl Label {
    /// The scope around the whole function, which a return exits.
    pub const FUNCTION: Self = Self(0);
}

/// How a [`Step::If`] tests its operand.
#[derive(Clone, Debug)]
pub(super) enum Test {
    /// A Boolean has this value.
    Is(bool),
    /// A switch's selector is in a range, taken as unsigned.
    Within(RangeInclusive<u64>),
    /// A selector is one of `literals`. With `falls_in`, the `If` that has just ended counts as a match too.
    AnyOf { literals: Box<[u64]>, falls_in: bool },
    /// A selector is none of these.
    NoneOf(Box<[u64]>),
    /// No case of the switch has [claimed](Step::Claim) the invocation.
    Unclaimed,
}

/// One step of a structured function. Offsets locate instructions in the module.
#[derive(Clone, Debug)]
pub(super) enum Step {
    /// Runs a block's instructions, without its label, merge and terminator.
    Run(Range<usize>),
    /// Gives the `OpPhi` at `phi` the value that it takes if control arrives from here.
    Assign {
        phi: usize,
        value: Id,
    },
    /// Runs the return or kill at this offset. The exit that a return needs is a step of its own.
    Finish(usize),
    /// Notes whether a case of the switch at `branch` has taken the invocation.
    Claim {
        branch: usize,
        claimed: bool,
    },
    /// Opens a conditional on the first operand of the branch at `branch`.
    If {
        branch: usize,
        test: Test,
    },
    Else,
    /// Opens a construct that `Exit` can leave.
    Scope(Label),
    /// Opens a construct that repeats until an `Exit` leaves it.
    Loop,
    /// Closes the innermost construct.
    End,
    Exit(Label),
}

#[derive(Clone, Debug)]
pub(super) struct Function {
    pub return_type: Id,
    /// The type and ID of each parameter.
    pub parameters: Vec<(Id, Id)>,
    pub steps: Vec<Step>,
    /// Results that may be used outside the construct that defines them.
    pub escaping: FxHashSet<Id>,
}

impl Function {
    /// Reads the function that `header` starts, taking its instructions from `rest`.
    pub fn read<'a>(
        header: Instruction<'a>,
        rest: &mut impl Iterator<Item = Instruction<'a>>,
        binary: &'a Binary,
        types: &mut TypeIndex,
    ) -> Result<Self> {
        let graph = blocks::read(rest, types)?;
        let steps = structure::steps(&graph, types)?;
        let escaping = escape::find(&steps, binary, types);
        Ok(Self { return_type: header.id(0)?, parameters: graph.parameters, steps, escaping })
    }
}

/// The little that control flow needs to know of types.
#[derive(Debug, Default)]
pub(super) struct TypeIndex {
    types: FxHashSet<Id>,
    /// The 64-bit integer types and their values. A switch on one has literals of two words.
    wide: FxHashSet<Id>,
}

impl TypeIndex {
    pub fn note(&mut self, inst: Instruction<'_>) {
        match (inst.op, inst.operands) {
            (op, &[id, ref rest @ ..]) if op.is_type() => {
                self.types.insert(Id(id));
                if op == Op::TypeInt && rest.first() == Some(&64) {
                    self.wide.insert(Id(id));
                }
            }
            (op, &[ty, id, ..]) if self.wide.contains(&Id(ty)) && !op.is_debug() && self.result(inst).is_some() => {
                self.wide.insert(Id(id));
            }
            _ => {}
        }
    }

    /// The result of an instruction in a function: those that have one start with its type.
    fn result(&self, inst: Instruction<'_>) -> Option<Id> {
        match *inst.operands {
            [ty, id, ..] if self.types.contains(&Id(ty)) => Some(Id(id)),
            _ => None,
        }
    }
}
