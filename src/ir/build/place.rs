//! Places in memory, for routines to load from and store to.

use std::num::NonZero;
use std::sync::Arc;

use super::{Builder, Operand, Ptr, U32, Val};
use crate::ir::{Access, AtomicOp, Bounds, Element, Inst, Scalar, Space, Value, Values};

/// A scalar that memory holds as it is.
pub trait Storable: Scalar {
    /// Its form in memory.
    const ELEMENT: Element;
}

macro_rules! storable {
    ($($ty:ty: $element:ident),*) => {$(
        impl Storable for $ty {
            const ELEMENT: Element = Element::$element;
        }
    )*};
}

storable!(u32: I32, i32: I32, f32: F32, u64: I64, i64: I64);

/// An address in each lane, in the parts that an [`Access`] takes.
#[derive(Clone, Copy)]
pub struct Place<'b> {
    base: Ptr<'b>,
    offset: U32<'b>,
    limit: Option<U32<'b>>,
    displacement: u32,
    space: Space,
    bounds: Bounds,
}

impl<'b> Ptr<'b> {
    /// The place at this address, with [`Bounds::Trusted`].
    pub fn place(self, space: Space) -> Place<'b> {
        let offset = self.builder().splat(0);
        Place { base: self, offset, limit: None, displacement: 0, space, bounds: Bounds::Trusted }
    }

    /// [`Inst::Prefetch`].
    pub fn prefetch(self, offset: U32<'b>, quads: u8) {
        let quads = NonZero::new(quads).expect("a prefetch stands for some quads");
        self.builder().emit(Inst::Prefetch(quads), &[self.value(), offset.value()], &[]);
    }

    /// A field, at an `offset_of!`, of a struct that stays as it is while the kernel runs. A pointer is a `u64`.
    pub fn field<T: Storable>(self, offset: usize) -> Val<'b, T> {
        self.place(Space::Constant).plus(offset).load()
    }
}

impl Builder {
    /// The start of a constant table.
    pub fn table_place(&self, bytes: &Arc<[u8]>) -> Place<'_> {
        self.single::<u64>(Inst::DataAddress(self.table(bytes)), &[]).place(Space::Constant)
    }

    /// The address of a new block of memory that the lanes share.
    pub fn local_address(&self, bytes: u32) -> Ptr<'_> {
        self.single(Inst::LocalAddress(self.local(bytes)), &[])
    }
}

impl<'b> Place<'b> {
    /// The place so many bytes on, in each lane. Offsets add up modulo 2³².
    pub fn at(self, offset: impl Operand<u32>) -> Self {
        Self { offset: self.offset + offset, ..self }
    }

    /// The place a constant number of bytes on, which costs no arithmetic.
    pub fn plus(self, displacement: usize) -> Self {
        let sum = displacement.saturating_add(self.displacement as usize);
        Self { displacement: sum.min(i32::MAX as usize) as u32, ..self }
    }

    /// The same place with [`Bounds::Checked`], in an object of `limit` bytes.
    pub fn checked(self, limit: impl Operand<u32>) -> Self {
        let b = self.base.builder();
        Self { limit: Some(b.typed(limit.value_in(b))), bounds: Bounds::Checked, ..self }
    }

    /// The same place with [`Bounds::Executing`].
    pub fn only_executing(self) -> Self {
        Self { limit: None, bounds: Bounds::Executing, ..self }
    }

    /// Loads a `T`.
    pub fn load<T: Storable>(self) -> Val<'b, T> {
        self.load_array::<T, 1>()[0]
    }

    /// Loads adjacent `T`s.
    pub fn load_array<T: Storable, const N: usize>(self) -> [Val<'b, T>; N] {
        let values = self.load_elements(T::ELEMENT, N);
        std::array::from_fn(|i| self.base.builder().typed(values[i]))
    }

    /// Loads any number of adjacent elements, in as few accesses as can be.
    pub fn load_elements(self, element: Element, count: usize) -> Values {
        let (b, operands) = (self.base.builder(), self.operands(&[]));
        let types = [element.ty(); Access::MAX_COUNT];
        let loads = self.accesses(element, count);
        loads.flat_map(|(_, access)| b.emit(Inst::Load(access), &operands, &types[..access.count.into()])).collect()
    }

    /// Stores a `T`.
    pub fn store<T: Storable>(self, value: Val<'b, T>) {
        self.store_array([value]);
    }

    /// Stores adjacent `T`s.
    pub fn store_array<T: Storable, const N: usize>(self, values: [Val<'b, T>; N]) {
        self.store_elements(T::ELEMENT, &values.map(Val::value));
    }

    /// Stores any number of adjacent elements, in as few accesses as can be.
    pub fn store_elements(self, element: Element, values: &[Value]) {
        for (first, access) in self.accesses(element, values.len()) {
            let operands = self.operands(&values[first..][..access.count.into()]);
            self.base.builder().emit(Inst::Store(access), &operands, &[]);
        }
    }

    /// Updates an `I32` or `I64`, as the operands are, and gives its old value.
    pub fn atomic(self, op: AtomicOp, operands: &[Value]) -> Value {
        let b = self.base.builder();
        let ty = b.ty(operands[0]);
        let element = if ty == u64::TYPE { Element::I64 } else { Element::I32 };
        b.emit(Inst::Atomic(op, self.access(element, 1)), &self.operands(operands), &[ty])[0]
    }

    fn access(self, element: Element, count: usize) -> Access {
        Access { element, count: count as u8, space: self.space, bounds: self.bounds, displacement: self.displacement }
    }

    /// The accesses that cover `count` elements, each with the number of its first.
    fn accesses(self, element: Element, count: usize) -> impl Iterator<Item = (usize, Access)> {
        let most = if element == Element::I64 { 1 } else { Access::MAX_COUNT };
        (0..count).step_by(most).map(move |first| {
            (first, self.plus(first * element.size() as usize).access(element, most.min(count - first)))
        })
    }

    fn operands(self, rest: &[Value]) -> Values {
        let place = [self.base.value(), self.offset.value()].into_iter().chain(self.limit.map(Val::value));
        place.chain(rest.iter().copied()).collect()
    }
}
