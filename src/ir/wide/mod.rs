//! The wide form: what widening makes of a kernel, and what the back ends take.
//!
//! It is SSA over a control-flow graph with block parameters. Nothing is implicit any more: a value is one scalar or a
//! vector of all lanes, masks are `Bool` vectors, branches test scalars, and no access is checked. A vector may be
//! several machine registers; cutting it up is the back end's job.

mod build;
mod print;
mod scratch;

use std::sync::Arc;

use cranelift_entity::{PrimaryMap, entity_impl};
use smallvec::SmallVec;

pub use self::build::Builder;
pub use self::scratch::{Arena, Spot, WORD};
use super::function::entities;
use super::{Constant, DataId, Element, Lanes, Op, Type};

entities! {
    /// A scalar or a vector, defined once.
    Value "w";
    /// Names a [`BlockData`].
    Block "b";
}

/// A short list of values.
pub type Values = SmallVec<[Value; 4]>;

/// A kernel in the wide form. Compiled, it is a [`KernelFn`](quadrille_runtime::abi::KernelFn).
#[derive(Clone, Debug)]
pub struct Function {
    /// The length of every vector.
    pub lanes: Lanes,
    /// The class of each value.
    pub values: PrimaryMap<Value, Class>,
    /// The blocks. The graph may be irreducible, and may have critical edges.
    pub blocks: PrimaryMap<Block, BlockData>,
    /// The reachable blocks in a good order for the code, each after its dominators. The first is the entry, which no
    /// edge leads to; its parameters are the kernel's argument and its scratch memory, both scalar `I64`.
    pub layout: Vec<Block>,
    /// Constant tables, which live as long as the code, as [`Inst::DataAddress`](super::Inst::DataAddress) describes.
    pub data: PrimaryMap<DataId, Arc<[u8]>>,
    /// How many bytes of scratch memory the kernel needs.
    pub scratch_size: usize,
}

/// Where a value lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    /// One `Bool`, `I32` or `I64`. Floats are always vectors.
    Scalar(Type),
    /// One value for each lane.
    Vector(Type),
}

impl Class {
    /// The type of the value, or of each lane.
    pub const fn ty(self) -> Type {
        match self {
            Class::Scalar(ty) | Class::Vector(ty) => ty,
        }
    }
}

/// A basic block.
#[derive(Clone, Debug, Default)]
pub struct BlockData {
    /// The values that each edge to it defines.
    pub params: Values,
    /// Its statements.
    pub stmts: Vec<Stmt>,
    /// Where it leads.
    pub end: End,
    /// Whether it rarely runs. Cold blocks come last in the layout.
    pub cold: bool,
}

/// An instruction with its operands and results.
#[derive(Clone, Debug)]
pub struct Stmt {
    /// What it does.
    pub inst: Inst,
    /// Its operands.
    pub args: Values,
    /// The values that it defines. Some results of a load may be unused.
    pub results: Values,
}

/// A transfer to a block.
#[derive(Clone, Debug)]
pub struct Edge {
    /// The block.
    pub to: Block,
    /// Its parameters' values.
    pub args: Values,
}

/// The end of a block.
#[derive(Clone, Debug, Default)]
pub enum End {
    /// Takes the edge.
    Jump(Edge),
    /// Takes the first edge if a scalar `Bool` is true, else the second.
    Branch(Value, [Edge; 2]),
    /// Leaves the kernel.
    #[default]
    Return,
}

impl End {
    /// Its edges.
    pub fn edges(&self) -> &[Edge] {
        match self {
            End::Jump(edge) => std::slice::from_ref(edge),
            End::Branch(_, edges) => edges,
            End::Return => &[],
        }
    }

    /// The values that it uses, to change.
    pub fn uses_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let (condition, edges) = match self {
            End::Branch(condition, edges) => (Some(condition), &mut edges[..]),
            other => (None, other.edges_mut()),
        };
        condition.into_iter().chain(edges.iter_mut().flat_map(|edge| &mut edge.args))
    }

    /// Its edges, to change.
    pub fn edges_mut(&mut self) -> &mut [Edge] {
        match self {
            End::Jump(edge) => std::slice::from_mut(edge),
            End::Branch(_, edges) => edges,
            End::Return => &mut [],
        }
    }
}

/// What a statement does. Below, `s` marks a scalar and `v` a vector.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Inst {
    /// A scalar, or a vector with the constant in every lane. Constants are defined in the entry block whatever uses
    /// them, so a back end makes each an immediate or a memory operand at its uses.
    Constant(Constant),
    /// An `I32` vector with these lanes. Like a `Constant`, it is defined in the entry block.
    LaneConstants(Arc<[u32]>),
    /// `() -> s I64`: the address of a constant table.
    DataAddress(DataId),
    /// An operation whose operands and result are all vectors, or all scalars if [`has_scalar_form`].
    Op(Op),

    /// `(s T, ...) -> v T`: cuts the lanes into as many equal runs as there are operands, and fills each with its
    /// operand. Several operands are `I32`, with runs of at least a quad.
    Splat,
    /// `(v T) -> s T` for an integer `T`: one lane, which is the first of its quad.
    Lane(u8),
    /// `(v Bool) -> s I32`: bit `i` is lane `i`.
    MaskBits,
    /// `(v Bool) -> s Bool`: whether any lane is true.
    Any,
    /// `(v Bool) -> s Bool`: whether every lane is true.
    All,
    /// `(s I32) -> s I32`: the position of the lowest set bit of a number that is not zero.
    LowestBit,
    /// As [`Inst::Swizzle`](super::Inst::Swizzle).
    Swizzle([u8; 4]),
    /// As [`Inst::Shuffle`](super::Inst::Shuffle).
    Shuffle,

    /// `(s base, offsets) -> elements`: every lane loads. The results are scalars for [`Pattern::Scalar`].
    Load(Transfer),
    /// `(s base, offsets, elements, [v mask]) -> ()`: every lane stores, in order, or with `masked` those in the mask.
    /// Other lanes' bytes are not written, though for [`Pattern::Adjacent`] they are readable. Never
    /// [`Pattern::Broadcast`], and [`Pattern::Scalar`] is never masked.
    Store {
        /// What goes where.
        transfer: Transfer,
        /// Whether the last operand is a mask.
        masked: bool,
    },
    /// `(s address, s value) -> s old`: a sequentially consistent addition of an `I32` or `I64`.
    AtomicAdd,
    /// `(s address, s value, s expected) -> s old`: a sequentially consistent compare-and-exchange.
    AtomicCompareExchange,
    /// `(s address) -> ()`: a hint to bring it into the cache.
    Prefetch,
    /// A sequentially consistent fence.
    Fence,
    /// `(s function, s arguments) -> ()`: calls a C function with up to four integer arguments.
    Call,
}

/// Adjacent elements that each lane moves from or to `base + its offset + displacement`. Offsets are unsigned `I32`
/// and below 2³¹. No byte outside a lane's elements is written; a load may read up to 16 bytes past them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Transfer {
    /// How the offset operands give each lane's offset.
    pub pattern: Pattern,
    /// What each element is: never `F32` for a scalar, nor `I64` for a vector.
    pub element: Element,
    /// How many elements each lane moves: 1 to 4, and 1 for a scalar.
    pub count: u8,
    /// A constant number of bytes to add, below 2³¹.
    pub displacement: u32,
    /// For a load: nothing writes the memory from here until the kernel returns or comes here again, so a back end may
    /// put off the load until its uses. For a store: no other thread touches the memory, so a masked
    /// [`Pattern::Adjacent`] store may be a load, a select and a store, run after run (runs may overlap).
    pub stable: bool,
}

/// How lanes' offsets relate. A *run* is one of so many equal parts of the lanes, and at least a quad.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pattern {
    /// One scalar offset, and scalar elements.
    Scalar,
    /// One scalar offset for each of this many runs. All lanes of a run load the same elements.
    Broadcast(u8),
    /// One scalar offset for each of this many runs: its first lane's. Each lane's elements follow the previous lane's.
    Adjacent(u8),
    /// For loads only: as `Adjacent`, but with lanes further apart than their elements are long.
    Strided {
        /// How many runs there are.
        runs: u8,
        /// The bytes from one lane of a run to the next.
        stride: u16,
    },
    /// One vector of offsets: a gather or a scatter.
    Scattered,
}

impl Pattern {
    /// How many operands are offsets.
    pub const fn offsets(self) -> usize {
        match self {
            Pattern::Scalar | Pattern::Scattered => 1,
            Pattern::Broadcast(runs) | Pattern::Adjacent(runs) | Pattern::Strided { runs, .. } => runs as usize,
        }
    }
}

impl Inst {
    /// Whether it must run even if its results are unused.
    pub fn has_effect(&self) -> bool {
        use Inst::*;
        matches!(self, Store { .. } | AtomicAdd | AtomicCompareExchange | Prefetch | Fence | Call)
    }
}

/// Whether the back ends do `op` on scalars, of all the integer and `Bool` types that it takes.
pub const fn has_scalar_form(op: Op) -> bool {
    use Op::*;
    matches!(op, Add | Sub | Mul | UMulHigh | UMin | UMax | SMin | SMax | And | Or | Xor | AndNot | Not)
        || matches!(op, Shl | UShr | SShr | Eq | Ne | ULt | ULe | SLt | SLe | Select | Join | Low | High)
}
