//! Instructions: all that a statement can do, with the operands and results of each.

use std::num::NonZero;

use super::{DataId, ImportId, Label, Local, Op, Slot, Type};

/// What a statement does.
///
/// A *pure* instruction (see [`Effect::Pure`]) is evaluated in every lane, whether the lane is executing or not, so
/// that [`Swizzle`](Inst::Swizzle), [`Shuffle`](Inst::Shuffle) and [`Ballot`](Inst::Ballot) can read any lane. The
/// others act only in executing lanes, and their results are unspecified in the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Inst {
    /// A pure operation on each lane's own values.
    Op(Op),
    /// Runs a [`Construct`](super::Construct). Its results are what each lane passes when it exits to the label.
    Construct(Label),
    /// Something that the function's user supplies when inlining it. A kernel has none left.
    Import(ImportId, Effect),

    /// `() -> I32`: the lane's number, from 0 to the function's lane count.
    LaneIndex,
    /// `() -> Bool`: true in the lanes that execute this statement, false in the others.
    Active,
    /// `(Bool) -> Bool`: whether the operand is true in any executing lane of the whole batch. The answer depends on
    /// the lane count, so it may only choose between paths that give the same result.
    Any,
    /// `(I32) -> I32`: the operand in the batch's first lane, executing or not. Like [`Any`](Inst::Any), it is only for
    /// finding a short way to the same result.
    First,
    /// `(T) -> T` for a 32-bit `T`: lane `i` of each quad gets the value of that quad's lane `pattern[i]`.
    Swizzle([u8; 4]),
    /// `(T, I32) -> T` for a 32-bit `T`: the value in lane `index & 7` of the same subgroup.
    Shuffle,
    /// `(Bool) -> I32`: bit `i` is the operand in lane `i` of the same subgroup, executing or not.
    Ballot,
    /// `(I32) -> I32`: its operand, which is likely to be the same throughout a subgroup. Accesses look for that.
    Alike,

    /// `() -> I64`: the kernel's argument.
    Argument,
    /// `() -> I64`: the address of a constant table, aligned to 64 bytes, and followed by 64 readable ones.
    DataAddress(DataId),
    /// `() -> I64`: the address of memory that the lanes share, aligned to 64 bytes, and followed by 64 readable ones.
    /// It holds anything when the kernel starts.
    LocalAddress(Local),
    /// `(place) -> elements`. See [`Access`] for the operands that give the place.
    Load(Access),
    /// `(place, elements) -> ()`. Where lanes store to one address, the highest lane's value stays.
    Store(Access),
    /// `(place, operands) -> element`: updates one `I32` or `I64`, lane after lane, and gives the value before.
    /// In [`Space::Global`] it is sequentially consistent.
    Atomic(AtomicOp, Access),
    /// `(base: I64, offset: I32) -> ()`: starts to bring the sum into the cache, for one lane in so many quads. It may
    /// do nothing, and changes nothing else, whatever the address.
    Prefetch(NonZero<u8>),
    /// Orders this thread's memory accesses as other threads see them.
    Fence,
    /// Waits until each batch of the enclosing [`Batches`](super::Kind::Batches) is at a barrier or has ended.
    Barrier,
    /// Returns from the kernel at once, in every lane and batch, with its work undone. It is for rare emergencies.
    Abandon,

    /// `(I32) -> T`: reads the lane's own cell at an index. An index past the slot's end reads its last `T`.
    LoadSlot(Slot),
    /// `(I32, T) -> ()`: writes the lane's own cell at an index. An index past the slot's end writes its last `T`.
    StoreSlot(Slot),
    /// Sets all the lane's own cells to zero.
    ClearSlot(Slot),

    /// `(function: I64, context: I64, 32-bit arguments) -> 32-bit results`: calls a
    /// [`HostFunction`](quadrille_runtime::abi::HostFunction) once for the whole batch. The function and the context
    /// must be the same in every lane.
    Call,
}

/// How freely an instruction may be moved or removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Effect {
    /// The results depend on the operands alone, and it may run where the program would not have run it.
    Pure,
    /// It stays where it is, but goes if its results are unused.
    Reads,
    /// It stays.
    Writes,
}

impl Inst {
    /// How freely it may be moved or removed. A construct is judged by its contents instead.
    pub fn effect(self) -> Effect {
        use Inst::*;
        match self {
            Op(_) | LaneIndex | Swizzle(_) | Shuffle | Ballot | Alike | Argument | DataAddress(_) | LocalAddress(_) => {
                Effect::Pure
            }
            Load(access) if access.space == Space::Constant && access.bounds != Bounds::Executing => Effect::Pure,
            Load(_) | Active | Any | First | LoadSlot(_) => Effect::Reads,
            Construct(_) | Store(_) | Atomic(..) | Fence | Barrier | Abandon | StoreSlot(_) | ClearSlot(_) | Call => {
                Effect::Writes
            }
            // Nothing else would keep it.
            Prefetch(_) => Effect::Writes,
            Import(_, effect) => effect,
        }
    }

    /// The memory access that it makes, if any.
    pub fn access(self) -> Option<Access> {
        match self {
            Inst::Load(access) | Inst::Store(access) | Inst::Atomic(_, access) => Some(access),
            _ => None,
        }
    }
}

/// An access to adjacent elements at `base + offset + displacement`, a sum that does not wrap. Any alignment will do,
/// except for atomics.
///
/// The place's operands are `base: I64`, `offset: I32` (unsigned), and for a checked one `limit: I32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// What each element is.
    pub element: Element,
    /// How many elements: 1 to [`Access::MAX_COUNT`], and 1 for [`Element::I64`].
    pub count: u8,
    /// Who else may touch the memory.
    pub space: Space,
    /// What keeps the access inside its object.
    pub bounds: Bounds,
    /// A constant number of bytes to add, below 2³¹.
    pub displacement: u32,
}

impl Access {
    /// The most elements that one access moves.
    pub const MAX_COUNT: usize = 4;

    /// How many bytes it covers.
    pub const fn size(self) -> u32 {
        self.element.size() * self.count as u32
    }

    /// How many of the statement's operands give the place.
    pub const fn place_operands(self) -> usize {
        if matches!(self.bounds, Bounds::Checked | Bounds::CheckedEach { .. }) { 3 } else { 2 }
    }
}

/// The form of a value in memory, which is little-endian.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Element {
    /// One byte; an `I32` extended with zeros when loaded, cut when stored.
    U8,
    /// Two bytes; an `I32` extended with zeros when loaded, cut when stored.
    U16,
    /// An `I32`.
    I32,
    /// An `F32`.
    F32,
    /// An `I64`.
    I64,
}

impl Element {
    /// Its size in bytes.
    pub const fn size(self) -> u32 {
        match self {
            Element::U8 => 1,
            Element::U16 => 2,
            Element::I32 | Element::F32 => 4,
            Element::I64 => 8,
        }
    }

    /// The type of its value in a lane.
    pub const fn ty(self) -> Type {
        match self {
            Element::U8 | Element::U16 | Element::I32 => Type::I32,
            Element::F32 => Type::F32,
            Element::I64 => Type::I64,
        }
    }
}

/// Who may write some memory while a kernel runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    /// Nobody, so loads are pure.
    Constant,
    /// Only this thread: tiles, shared memory. Atomics are plain updates, and a store may rewrite the bytes at the
    /// places of lanes that are not executing with what they hold.
    Thread,
    /// Any thread.
    Global,
}

/// What keeps an access inside its object, which is at most 2³¹ bytes long.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bounds {
    /// A check: where `offset + displacement + size > limit`, all elements read as zero and none is written. The first
    /// 16 bytes at `base` must be readable whatever the limit.
    Checked,
    /// For a load, a check like that on each element by itself.
    CheckedEach {
        /// Whether an element's distance from the first is added to the offset, where it wraps, or to the displacement.
        wraps: bool,
    },
    /// The offset's arithmetic, in every lane, executing or not, and without the help of any enclosing condition.
    Trusted,
    /// The program, in executing lanes only. For raw device addresses, and places that a condition guards.
    Executing,
}

/// The update that an atomic makes to the `old` value in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    /// `(value)`: stores `op(old, value)`, for `Add`, `And`, `Or`, `Xor` and the four minima and maxima.
    Apply(Op),
    /// `(value)`: stores `value`.
    Exchange,
    /// `(value, expected)`: stores `value` if `old == expected`.
    CompareExchange,
}
