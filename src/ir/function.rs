//! The container: a function is a tree of regions, held in dense tables.

use std::sync::Arc;

use cranelift_entity::{PrimaryMap, entity_impl};
use smallvec::SmallVec;

use super::{Constant, Inst, Type};

macro_rules! entities {
    ($($(#[$doc:meta])* $name:ident $prefix:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u32);
        entity_impl!($name, $prefix);
    )*};
}
pub(super) use entities;

entities! {
    /// One value in each lane, defined once. It is visible from its definition to the end of that region; a constant is
    /// visible everywhere.
    Value "v";
    /// Names a [`Region`].
    RegionId "r";
    /// Names a [`Construct`].
    Label "l";
    /// An array of 32-bit cells of which each lane has its own copy. A 64-bit value takes two cells. A cell is read as
    /// the type it was written as, and holds anything before it is written or cleared.
    Slot "s";
    /// A block of memory that all lanes share.
    Local "m";
    /// A constant table.
    DataId "d";
    /// Names an import. Its meaning is between the function's maker and its user.
    ImportId "i";
}

/// A short list of values.
pub type Values = SmallVec<[Value; 4]>;

/// A program that a batch of lanes runs together, each lane following its own path.
#[derive(Clone, Debug)]
pub struct Function {
    /// How many lanes run it; `None` for a function that is only ever inlined.
    pub lanes: Option<Lanes>,
    /// What is known of each value.
    pub values: PrimaryMap<Value, ValueData>,
    /// The regions, with [`Function::BODY`] first. Those that the body does not lead to are empty.
    pub regions: PrimaryMap<RegionId, Region>,
    /// The constructs.
    pub constructs: PrimaryMap<Label, Construct>,
    /// The number of cells in each slot.
    pub slots: PrimaryMap<Slot, u32>,
    /// The number of bytes in each local block.
    pub locals: PrimaryMap<Local, u32>,
    /// The constant tables.
    pub data: PrimaryMap<DataId, Arc<[u8]>>,
}

impl Function {
    /// The outermost region.
    pub const BODY: RegionId = RegionId(0);

    /// The type of a value.
    pub fn ty(&self, value: Value) -> Type {
        self.values[value].ty
    }

    /// The constant that a value is, if it is one.
    pub fn constant(&self, value: Value) -> Option<Constant> {
        let data = self.values[value];
        data.constant.map(|bits| Constant::new(data.ty, bits))
    }

    /// Whether any region repeats.
    pub fn has_loop(&self) -> bool {
        self.regions.values().any(|region| region.end == End::Repeat)
    }

    /// Every use of a value.
    pub fn uses(&self) -> impl Iterator<Item = Value> {
        let passed = self.regions.values().flat_map(|region| &region.passed);
        self.statements().flat_map(|stmt| &stmt.args).chain(passed).copied()
    }

    /// Every statement, region by region.
    pub fn statements(&self) -> impl Iterator<Item = &Stmt> {
        self.regions.values().flat_map(|region| &region.stmts)
    }
}

/// How many lanes run a kernel together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Lanes(u32);

impl Lanes {
    /// A quad: the fewest lanes.
    pub const QUAD: Lanes = Lanes(4);
    /// A subgroup: the fewest lanes for a kernel with `Shuffle` or `Ballot`.
    pub const SUBGROUP: Lanes = Lanes(8);
    /// The most lanes that the back ends compile. The interpreter takes any number.
    pub const MAX: Lanes = Lanes(32);

    /// # Panics
    /// Unless `count` is a power of two and at least a quad.
    pub const fn new(count: u32) -> Self {
        assert!(count.is_power_of_two() && count >= Self::QUAD.0, "lanes come in a power of two of quads");
        Self(count)
    }

    /// The number of lanes.
    pub const fn get(self) -> u32 {
        self.0
    }

    /// The number of lanes, as a length.
    pub const fn count(self) -> usize {
        self.0 as usize
    }
}

/// What is known of a value.
#[derive(Clone, Copy, Debug)]
pub struct ValueData {
    /// Its type.
    pub ty: Type,
    /// Its bits, if it is a constant. No statement defines a constant.
    pub constant: Option<u64>,
}

/// Statements that run in order, and where the lanes go after them.
#[derive(Clone, Debug, Default)]
pub struct Region {
    /// The statements.
    pub stmts: Vec<Stmt>,
    /// Where the lanes go.
    pub end: End,
    /// The values that they take there.
    pub passed: Values,
}

/// An instruction with its operands and results.
#[derive(Clone, Debug)]
pub struct Stmt {
    /// What it does.
    pub inst: Inst,
    /// Its operands.
    pub args: Values,
    /// The values that it defines.
    pub results: Values,
}

/// Where lanes go at the end of a region.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum End {
    /// Past any enclosing construct, whose results are the passed values.
    Exit(Label),
    /// To the start of this region, a loop's body, whose parameters are the passed values.
    Repeat,
    /// Out of the function. Only its body ends so.
    Return,
    /// Nowhere: every lane has left from inside the last statement.
    #[default]
    Unreachable,
}

/// Structured control flow. Lanes that enter a construct together and exit to its label go on together.
#[derive(Clone, Debug)]
pub struct Construct {
    /// Which kind, with its regions.
    pub kind: Kind,
    /// The values that are defined on entry to its body.
    pub params: Values,
}

/// The kinds of construct.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `()`: runs the region once. It gives exits somewhere to go.
    Scope(RegionId),
    /// `(Bool)`: runs the first region where the operand is true, and then the second where it is false.
    If(RegionId, RegionId),
    /// `(initial parameters)`: runs the region until every lane has exited.
    Loop(RegionId),
    /// `(count)`: runs the region `count` times, with the batch's number as its parameter, switching between batches
    /// at each [`Inst::Barrier`]. Each batch has its own slots. The count is a constant, all lanes enter, no exit goes
    /// past the label, and there are no results.
    Batches(RegionId),
}

impl Kind {
    /// Its regions, in order.
    pub fn regions(self) -> impl DoubleEndedIterator<Item = RegionId> {
        let (first, second) = match self {
            Kind::Scope(body) | Kind::Loop(body) | Kind::Batches(body) => (body, None),
            Kind::If(then, otherwise) => (then, Some(otherwise)),
        };
        std::iter::once(first).chain(second)
    }

    /// Whether its region may run more than once.
    pub fn repeats(self) -> bool {
        matches!(self, Kind::Loop(_) | Kind::Batches(_))
    }
}
