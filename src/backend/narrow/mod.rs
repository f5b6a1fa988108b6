//! The narrow form: SSA in which every value is one machine register. It holds all that the back ends share.
//!
//! [`cut`] makes it from the wide form. A vector of several registers is computed a register at a time, side by side,
//! which hides the latency of each. A 64-bit lane is a low and a high word in two registers, and is only put together
//! for floating-point arithmetic. Constants and stable broadcast loads are made anew at each use, so that they hold no
//! register in between. There is no dead code and no critical edge.

mod builder;
mod cut;
mod loads;
mod ops;
mod prune;
mod stores;
mod transpose;
mod wide_lanes;

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
pub(super) use cut::cut;
use smallvec::SmallVec;

use super::Backend;
pub(super) use crate::ir::wide::Class;
use crate::ir::{Element, Op, Type};

/// The lanes of a quad, which is also the part of a register that cheap shuffles stay inside.
pub const QUAD: usize = 4;
/// The bytes of a 32-bit lane.
pub const WORD_SIZE: usize = 4;
/// The bytes of a quad.
pub const QUAD_SIZE: usize = QUAD * WORD_SIZE;
/// The most gathers that are put side by side, so that a back end can read the offsets that they share once.
pub const MAX_JOINT_GATHERS: usize = 4;

/// Names a [`Node`], and the register that holds its result.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Reg(u32);
entity_impl!(Reg, "n");

/// Names a [`BlockData`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
entity_impl!(Block, "b");

/// A short list of registers.
pub type Regs = SmallVec<[Reg; 4]>;

/// A constant for each lane of a register.
pub type LaneValues = SmallVec<[u32; 16]>;

/// Names some [`LaneValues`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct LanesId(u32);
entity_impl!(LanesId, "c");

/// A kernel in the narrow form.
pub struct Program {
    /// Whose registers it is cut into.
    pub backend: Backend,
    /// The nodes. A node's operands come before it, unless they are parameters.
    pub nodes: PrimaryMap<Reg, Node>,
    /// How many operands, branches and jumps name each node.
    pub uses: SecondaryMap<Reg, u32>,
    /// The blocks.
    pub blocks: PrimaryMap<Block, BlockData>,
    /// The blocks, each after its dominators, and the cold ones among the rest. The first is the entry, whose
    /// parameters are the kernel's argument and scratch memory.
    pub order: Vec<Block>,
    /// The operands of [`Inst::Lanes`].
    pub lane_values: PrimaryMap<LanesId, LaneValues>,
    /// How many bytes of scratch memory the nodes use.
    pub scratch_size: usize,
}

/// A basic block.
#[derive(Default)]
pub struct BlockData {
    /// Its [`Inst::Param`] nodes.
    pub params: Regs,
    /// Its other nodes, in order.
    pub body: Vec<Reg>,
    /// Where it leads.
    pub end: End,
    /// Whether it rarely runs.
    pub cold: bool,
}

/// The end of a block.
#[derive(Default)]
pub enum End {
    /// Goes to a block, with values for its parameters.
    Jump(Block, Regs),
    /// Goes to the first block if a scalar is true, else to the second. Nothing else leads to either.
    Branch(Reg, [Block; 2]),
    /// Leaves the kernel.
    #[default]
    Return,
}

/// An instruction with its operands.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Node {
    /// What it does.
    pub inst: Inst,
    /// Its result's class. Vectors other than masks are only bits: any of them can be an operand of any type.
    pub class: Class,
    /// Its operands.
    pub args: Regs,
    /// Where it is.
    pub block: Block,
}

/// What a node does. Those without a comment on their operands are as in [the wide form](crate::ir::wide::Inst).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Inst {
    /// The parameter of its block with this index.
    Param(u32),
    /// These bits, as a scalar or in every lane. True is 1 in a scalar, and 32 ones in a lane.
    Constant(u64),
    /// A constant vector or mask whose lanes differ.
    Lanes(LanesId),
    /// An operation, and the type of its last operand that is no shift count. Of 64-bit vectors there are only `F64`
    /// ones, with half as many lanes; comparing them gives all ones or all zeros in each, and no mask.
    /// `Promote` takes the low half of a register, and `Demote` gives it.
    Op(Op, Type),
    /// `(scalar)`: that word or flag in every lane.
    Splat,
    Lane(u8),
    MaskBits,
    Any,
    All,
    LowestBit,

    /// `(a, b)`: in each quad `a0 b0 a1 b1`, or from the high half `a2 b2 a3 b3`.
    Zip(Half),
    /// `(a, b)`: in each quad, two lanes of `a` and then two of `b`.
    Pick([u8; QUAD]),
    /// `(a, indices)`: any lanes of `a`. Indices wrap.
    Permute,
    /// `(a, indices)`: in each quad, any of its bytes. An index is below 16, or has its top bit set to give zero.
    PermuteBytes,
    /// `(a)`, with AVX2: the low halves of all its words, and then the high halves.
    SortHalves,
    /// `(a)`, with AVX2: the f16s in one half of a register, as f32s.
    WidenHalves(Half),

    /// `(base, offset, ...)`: reads at the sum of the two and the displacement.
    Load {
        form: Load,
        displacement: i32,
        /// Whether the load may be repeated wherever its result could be used.
        stable: bool,
    },
    /// `(base, offset, ...)`: writes at the sum of the two and the displacement.
    Store {
        form: Store,
        displacement: i32,
    },
    AtomicAdd,
    AtomicCompareExchange,
    Prefetch,
    Fence,
    Call,
}

/// A half of a quad, or of a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Half {
    Low,
    High,
}

/// Some adjacent bytes of a register: a power of two of them, at a multiple of that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Piece {
    pub start: u8,
    pub size: u8,
}

/// What a load reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Load {
    /// A scalar.
    Scalar(Element),
    /// One word for all lanes.
    Splat,
    /// Whole quads. Unless they are the register's first, a further operand gives the ones before them.
    Piece(Piece),
    /// One or two bytes for each lane, extended with zeros.
    Widened(Element),
    /// Each lane's 1, 2 or 4 words at its own offset make as many rows: see `transpose`. This is one of the rows.
    Gather { words: u8, row: u8 },
}

/// What a store writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Store {
    /// `(scalar)`.
    Scalar(Element),
    /// `(vector)`: whole quads, or the register's first 4 or 8 bytes.
    Piece(Piece),
    /// `(vector, mask)`: an element for each lane of some whole quads, if it is in the mask.
    Masked(Piece, Element),
    /// `(mask, rows)`: the first so many bytes of each lane's words at its own offset, if it is in the mask.
    Scatter { size: u8 },
}

impl Inst {
    /// Whether it must run even if its result is unused.
    pub fn has_effect(self) -> bool {
        use Inst::*;
        matches!(self, Store { .. } | AtomicAdd | AtomicCompareExchange | Prefetch | Fence | Call)
    }
}

impl Program {
    /// How many lanes a register has.
    pub fn lanes(&self) -> usize {
        self.backend.register_lanes().count()
    }

    /// The bits of a node, if it is an [`Inst::Constant`].
    pub fn constant(&self, reg: Reg) -> Option<u64> {
        match self.nodes[reg].inst {
            Inst::Constant(bits) => Some(bits),
            _ => None,
        }
    }

    /// The lanes of a vector, if they are constants.
    pub fn constant_lanes(&self, reg: Reg) -> Option<LaneValues> {
        match self.nodes[reg].inst {
            Inst::Constant(bits) => Some(LaneValues::from_elem(bits as u32, self.lanes())),
            Inst::Lanes(id) => Some(self.lane_values[id].clone()),
            _ => None,
        }
    }

    /// Whether two nodes of one block gather as many words, at the same offsets from their bases.
    pub fn are_joint_gathers(&self, a: Reg, b: Reg) -> bool {
        let (a, b) = (&self.nodes[a], &self.nodes[b]);
        let words = |node: &Node| match node.inst {
            Inst::Load { form: Load::Gather { words, .. }, .. } => Some(words),
            _ => None,
        };
        words(a).is_some() && words(a) == words(b) && a.block == b.block && a.args[1] == b.args[1]
    }

    /// Where the low 16 bits of a node come from.
    pub fn half_of_word(&self, reg: Reg) -> (Reg, Half) {
        let part = |op: Op, constant: u64, half: Half| {
            let args = self.operands_of(op, reg)?;
            (self.constant(args[1]) == Some(constant)).then_some((args[0], half))
        };
        let high = part(Op::UShr, u16::BITS.into(), Half::High);
        high.or(part(Op::And, u16::MAX.into(), Half::Low)).unwrap_or((reg, Half::Low))
    }

    /// The operands of a node, if it applies `op`.
    pub fn operands_of(&self, op: Op, reg: Reg) -> Option<&[Reg]> {
        let node = &self.nodes[reg];
        matches!(node.inst, Inst::Op(found, _) if found == op).then_some(&node.args)
    }
}

/// Cuts so many bytes into powers of two, largest first, and gives the start and size of each.
pub fn powers_of_two(size: usize) -> impl Iterator<Item = (usize, usize)> {
    let sizes = (0..=QUAD_SIZE.ilog2()).rev().map(|power| 1 << power);
    sizes.filter(move |part| size & part != 0).map(move |part| (size & !(2 * part - 1), part))
}
