//! Control flow and variables for routines, with closures for regions and Rust types for results.

use std::marker::PhantomData;

use super::{Bool, Builder, Operand, Types, U32, Val};
use crate::ir::{Inst, Label, Scalar, Slot, Value, Values};

/// Typed values that pass through a construct together: nothing, one, or arrays and tuples of bundles.
pub trait Bundle<'b>: Copy {
    /// Adds the type of each of its values.
    fn push_types(types: &mut Types);
    /// Adds each of its values.
    fn push_values(self, values: &mut Values);
    /// Takes its values from the front of `values`.
    fn take(builder: &'b Builder, values: &mut impl Iterator<Item = Value>) -> Self;

    /// Its values, untyped.
    fn values(self) -> Values {
        let mut values = Values::new();
        self.push_values(&mut values);
        values
    }
}

impl<'b, T: Scalar> Bundle<'b> for Val<'b, T> {
    fn push_types(types: &mut Types) {
        types.push(T::TYPE);
    }
    fn push_values(self, values: &mut Values) {
        values.push(self.value());
    }
    fn take(builder: &'b Builder, values: &mut impl Iterator<Item = Value>) -> Self {
        builder.typed(values.next().expect("there is a value for each type"))
    }
}

impl<'b, B: Bundle<'b>, const N: usize> Bundle<'b> for [B; N] {
    fn push_types(types: &mut Types) {
        (0..N).for_each(|_| B::push_types(types));
    }
    fn push_values(self, values: &mut Values) {
        self.into_iter().for_each(|part| part.push_values(values));
    }
    fn take(builder: &'b Builder, values: &mut impl Iterator<Item = Value>) -> Self {
        std::array::from_fn(|_| B::take(builder, values))
    }
}

impl Bundle<'_> for () {
    fn push_types(_: &mut Types) {}
    fn push_values(self, _: &mut Values) {}
    fn take(_: &Builder, _: &mut impl Iterator<Item = Value>) {}
}

macro_rules! tuples {
    ($(($($part:ident $index:tt),*))*) => {$(
        impl<'b, $($part: Bundle<'b>),*> Bundle<'b> for ($($part,)*) {
            fn push_types(types: &mut Types) {
                $($part::push_types(types);)*
            }
            fn push_values(self, values: &mut Values) {
                $(self.$index.push_values(values);)*
            }
            fn take(builder: &'b Builder, values: &mut impl Iterator<Item = Value>) -> Self {
                ($($part::take(builder, values),)*)
            }
        }
    )*};
}

tuples!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));

/// The way out of an open construct whose results are an `R`.
#[derive(Clone, Copy)]
pub struct Exit<'b, R> {
    builder: &'b Builder,
    label: Label,
    results: PhantomData<R>,
}

impl<'b, R: Bundle<'b>> Exit<'b, R> {
    fn new(builder: &'b Builder, label: Label) -> Self {
        Self { builder, label, results: PhantomData }
    }

    /// The executing lanes leave.
    pub fn take(self, results: R) {
        self.builder.exit(self.label, &results.values());
    }

    /// The lanes leave in which `condition` holds.
    pub fn take_if(self, condition: Bool<'b>, results: R) {
        self.builder.when(condition, || self.take(results));
    }

    fn end(self) -> R {
        let mut types = Types::new();
        R::push_types(&mut types);
        R::take(self.builder, &mut self.builder.end(&types).into_iter())
    }
}

impl Builder {
    /// `if condition { then }`.
    pub fn when(&self, condition: Bool, then: impl FnOnce()) {
        self.begin_if(condition.value());
        then();
        self.end(&[]);
    }

    /// `if condition { then } else { otherwise }`. An arm that no lane takes is skipped.
    pub fn choose<'b, R: Bundle<'b>>(
        &'b self,
        condition: Bool<'b>,
        then: impl FnOnce() -> R,
        otherwise: impl FnOnce() -> R,
    ) -> R {
        let exit = Exit::new(self, self.begin_if(condition.value()));
        exit.take(then());
        self.begin_else();
        exit.take(otherwise());
        exit.end()
    }

    /// Runs `body` once; it may leave early.
    pub fn scope<'b, R: Bundle<'b>>(&'b self, body: impl FnOnce(Exit<'b, R>) -> R) -> R {
        let exit = Exit::new(self, self.begin_scope());
        exit.take(body(exit));
        exit.end()
    }

    /// Runs `body` on a state, and again on the state that it gives, until it takes the exit.
    pub fn iterate<'b, S: Bundle<'b>, R: Bundle<'b>>(
        &'b self,
        initial: S,
        body: impl FnOnce(S, Exit<'b, R>) -> S,
    ) -> R {
        let (label, params) = self.begin_loop(&initial.values());
        let exit = Exit::new(self, label);
        self.repeat(&body(S::take(self, &mut params.into_iter()), exit).values());
        exit.end()
    }

    /// `for i in (start..end).step_by(step) { body(i) }`, where `end + step` does not wrap.
    pub fn for_each<'b>(
        &'b self,
        start: impl Operand<u32>,
        end: impl Operand<u32>,
        step: impl Operand<u32>,
        body: impl FnOnce(U32<'b>),
    ) {
        self.iterate(self.typed(start.value_in(self)), |i: U32, exit| {
            exit.take_if(i.ge(end), ());
            body(i);
            i + step
        })
    }

    /// Runs `body` as [`Kind::Batches`](crate::ir::Kind::Batches), given the batch's number.
    pub fn batches<'b>(&'b self, count: u32, body: impl FnOnce(U32<'b>)) {
        let (_, batch) = self.begin_batches(count);
        body(self.typed(batch));
        self.end(&[]);
    }

    /// [`Inst::Barrier`].
    pub fn barrier(&self) {
        self.emit(Inst::Barrier, &[], &[]);
    }

    /// A variable of each lane. It costs nothing: the promote pass turns it into values.
    pub fn variable<T: Scalar>(&self, initial: impl Operand<T>) -> Variable<'_, T> {
        let variable = Variable { builder: self, slot: self.slot(T::TYPE.cells()), scalar: PhantomData };
        variable.set(initial);
        variable
    }
}

/// A `T` of each lane that can be set anywhere, and read anywhere after.
#[derive(Clone, Copy)]
pub struct Variable<'b, T> {
    builder: &'b Builder,
    slot: Slot,
    scalar: PhantomData<T>,
}

impl<'b, T: Scalar> Variable<'b, T> {
    /// Its value now.
    pub fn get(self) -> Val<'b, T> {
        self.builder.typed(self.builder.load_slot(self.slot, self.builder.constant(0u32), T::TYPE))
    }

    /// Sets it in the executing lanes.
    pub fn set(self, value: impl Operand<T>) {
        self.builder.store_slot(self.slot, self.builder.constant(0u32), value.value_in(self.builder));
    }
}
