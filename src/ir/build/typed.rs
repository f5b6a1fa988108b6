//! Values with Rust types, operators and methods.
//!
//! `x * 2.0 + y` emits a multiplication and an addition, each rounded: nothing is fused unless it is written as
//! [`mul_add`](Val::mul_add). Each method has the exact meaning of the [`Op`] that it names.

use std::marker::PhantomData;
use std::ops;

use super::Builder;
use crate::ir::{Inst, Op, Scalar, Type, Value};

/// A [`Value`] that stands for a `T` in each lane, with the builder that it belongs to.
#[derive(Clone, Copy)]
pub struct Val<'b, T> {
    builder: &'b Builder,
    value: Value,
    scalar: PhantomData<T>,
}

/// A `bool` in each lane.
pub type Bool<'b> = Val<'b, bool>;
/// A `u32` in each lane.
pub type U32<'b> = Val<'b, u32>;
/// An `i32` in each lane.
pub type I32<'b> = Val<'b, i32>;
/// A `u64` in each lane.
pub type U64<'b> = Val<'b, u64>;
/// An `i64` in each lane.
pub type I64<'b> = Val<'b, i64>;
/// An `f32` in each lane.
pub type F32<'b> = Val<'b, f32>;
/// An `f64` in each lane.
pub type F64<'b> = Val<'b, f64>;
/// An address in each lane.
pub type Ptr<'b> = U64<'b>;

/// A `Val<T>`, or a plain `T` to use as a constant.
pub trait Operand<T>: Copy {
    /// Its value in `builder`.
    fn value_in(self, builder: &Builder) -> Value;
}

impl<T: Scalar> Operand<T> for T {
    fn value_in(self, builder: &Builder) -> Value {
        builder.constant(self)
    }
}

impl<T: Scalar> Operand<T> for Val<'_, T> {
    fn value_in(self, _: &Builder) -> Value {
        self.value
    }
}

impl Builder {
    /// Gives a value its Rust type.
    pub fn typed<T: Scalar>(&self, value: Value) -> Val<'_, T> {
        debug_assert_eq!(self.ty(value), T::TYPE, "a value has the type that it is given");
        Val { builder: self, value, scalar: PhantomData }
    }

    /// A constant in every lane.
    pub fn splat<T: Scalar>(&self, constant: T) -> Val<'_, T> {
        self.typed(self.constant(constant))
    }

    /// [`Inst::LaneIndex`].
    pub fn lane_index(&self) -> U32<'_> {
        self.single(Inst::LaneIndex, &[])
    }

    /// [`Inst::Active`].
    pub fn active(&self) -> Bool<'_> {
        self.single(Inst::Active, &[])
    }

    /// [`Inst::Argument`].
    pub fn argument(&self) -> Ptr<'_> {
        self.single(Inst::Argument, &[])
    }

    /// Adds an instruction that has one result.
    pub fn single<T: Scalar>(&self, inst: Inst, args: &[Value]) -> Val<'_, T> {
        self.typed(self.emit(inst, args, &[T::TYPE])[0])
    }
}

impl<'b, T: Scalar> Val<'b, T> {
    /// The builder that it belongs to.
    pub fn builder(self) -> &'b Builder {
        self.builder
    }

    /// The untyped value.
    pub fn value(self) -> Value {
        self.value
    }

    /// The constant that it is, if it is one.
    pub fn as_constant(self) -> Option<T> {
        self.builder.as_constant(self.value).map(|constant| T::with_bits(constant.bits()))
    }

    /// The same bits as another type of the same width.
    pub fn bitcast<U: Scalar>(self) -> Val<'b, U> {
        match (T::TYPE.is_float(), U::TYPE.is_float()) {
            (true, false) => self.unary(Op::ToBits),
            (false, true) => self.unary(Op::FromBits),
            _ => self.builder.typed(self.value),
        }
    }

    /// [`Inst::Swizzle`].
    pub fn swizzle(self, pattern: [u8; 4]) -> Self {
        self.builder.single(Inst::Swizzle(pattern), &[self.value])
    }

    /// [`Inst::Shuffle`].
    pub fn shuffle(self, lane: impl Operand<u32>) -> Self {
        self.builder.single(Inst::Shuffle, &[self.value, lane.value_in(self.builder)])
    }

    fn unary<R: Scalar>(self, op: Op) -> Val<'b, R> {
        self.builder.typed(self.builder.op(op, &[self.value]))
    }

    fn binary<U, R: Scalar>(self, op: Op, other: impl Operand<U>) -> Val<'b, R> {
        self.builder.typed(self.builder.op(op, &[self.value, other.value_in(self.builder)]))
    }

    fn ternary<U, R: Scalar>(self, op: Op, second: impl Operand<U>, third: impl Operand<U>) -> Val<'b, R> {
        let b = self.builder;
        b.typed(b.op(op, &[self.value, second.value_in(b), third.value_in(b)]))
    }
}

impl<'b> Bool<'b> {
    /// [`Op::Select`].
    pub fn select<T: Scalar>(self, if_true: impl Operand<T>, if_false: impl Operand<T>) -> Val<'b, T> {
        self.ternary(Op::Select, if_true, if_false)
    }

    /// [`Inst::Any`].
    pub fn any(self) -> Self {
        self.builder.single(Inst::Any, &[self.value])
    }

    /// Whether it is true in every executing lane of the batch. See [`Inst::Any`] for when to ask.
    pub fn all(self) -> Self {
        !(!self).any()
    }

    /// [`Inst::Ballot`].
    pub fn ballot(self) -> U32<'b> {
        self.builder.single(Inst::Ballot, &[self.value])
    }
}

/// A scalar with an order, and the operations that its type calls for.
pub trait Number: Scalar {
    #[doc(hidden)]
    const OPS: NumberOps;
}

#[doc(hidden)]
pub struct NumberOps {
    add: Op,
    sub: Op,
    mul: Op,
    div: Op,
    min: Op,
    max: Op,
    eq: Op,
    ne: Op,
    lt: Op,
    le: Op,
}

macro_rules! numbers {
    ($($($ty:ty),*: $($op:ident)*;)*) => {$(numbers!(@each [$($op)*] $($ty),*);)*};
    (@each $ops:tt $($ty:ty),*) => {$(numbers!(@one $ops $ty);)*};
    (@one [$($op:ident)*] $ty:ty) => {
        impl Number for $ty {
            const OPS: NumberOps = {
                let [add, sub, mul, div, min, max, eq, ne, lt, le] = [$(Op::$op),*];
                NumberOps { add, sub, mul, div, min, max, eq, ne, lt, le }
            };
        }
    };
}

numbers! {
    u32, u64: Add Sub Mul UDiv UMin UMax Eq Ne ULt ULe;
    i32, i64: Add Sub Mul SDiv SMin SMax Eq Ne SLt SLe;
    f32, f64: FAdd FSub FMul FDiv FMin FMax FEq FNe FLt FLe;
}

impl<'b, T: Number> Val<'b, T> {
    /// The lesser; for floats, `other` if either is a NaN.
    pub fn min(self, other: impl Operand<T>) -> Self {
        self.binary(T::OPS.min, other)
    }

    /// The greater; for floats, `other` if either is a NaN.
    pub fn max(self, other: impl Operand<T>) -> Self {
        self.binary(T::OPS.max, other)
    }

    /// `self.max(low).min(high)`, so a NaN becomes `low`.
    pub fn clamp(self, low: impl Operand<T>, high: impl Operand<T>) -> Self {
        self.max(low).min(high)
    }

    /// `self == other`.
    pub fn eq(self, other: impl Operand<T>) -> Bool<'b> {
        self.binary(T::OPS.eq, other)
    }

    /// `self != other`.
    pub fn ne(self, other: impl Operand<T>) -> Bool<'b> {
        self.binary(T::OPS.ne, other)
    }

    /// `self < other`.
    pub fn lt(self, other: impl Operand<T>) -> Bool<'b> {
        self.binary(T::OPS.lt, other)
    }

    /// `self <= other`.
    pub fn le(self, other: impl Operand<T>) -> Bool<'b> {
        self.binary(T::OPS.le, other)
    }

    /// `self > other`.
    pub fn gt(self, other: impl Operand<T>) -> Bool<'b> {
        self.builder.typed::<T>(other.value_in(self.builder)).lt(self)
    }

    /// `self >= other`.
    pub fn ge(self, other: impl Operand<T>) -> Bool<'b> {
        self.builder.typed::<T>(other.value_in(self.builder)).le(self)
    }
}

impl<T: Number> ops::Neg for Val<'_, T> {
    type Output = Self;
    fn neg(self) -> Self {
        if T::TYPE.is_float() { self.unary(Op::FNeg) } else { self.builder.splat(T::with_bits(0)) - self }
    }
}

/// `Val op operand`, its assigning form, and `constant op Val`, for each of the types.
macro_rules! operator {
    ($trait:ident $method:ident, $assign:ident $assign_method:ident, $($ty:ty: $op:expr),*) => {$(
        operator!(@right $trait $method, $assign $assign_method, $ty, $ty, $op);
        impl<'b> ops::$trait<Val<'b, $ty>> for $ty {
            type Output = Val<'b, $ty>;
            fn $method(self, other: Val<'b, $ty>) -> Val<'b, $ty> {
                other.builder.splat(self).binary::<$ty, $ty>($op, other)
            }
        }
    )*};
    (@right $trait:ident $method:ident, $assign:ident $assign_method:ident, $ty:ty, $right:ty, $op:expr) => {
        impl<R: Operand<$right>> ops::$trait<R> for Val<'_, $ty> {
            type Output = Self;
            fn $method(self, other: R) -> Self {
                self.binary($op, other)
            }
        }
        impl<R: Operand<$right>> ops::$assign<R> for Val<'_, $ty> {
            fn $assign_method(&mut self, other: R) {
                *self = self.binary($op, other);
            }
        }
    };
}

macro_rules! arithmetic {
    ($($trait:ident $method:ident, $assign:ident $assign_method:ident;)*) => {$(
        impl<T: Number, R: Operand<T>> ops::$trait<R> for Val<'_, T> {
            type Output = Self;
            fn $method(self, other: R) -> Self {
                self.binary(T::OPS.$method, other)
            }
        }
        impl<T: Number, R: Operand<T>> ops::$assign<R> for Val<'_, T> {
            fn $assign_method(&mut self, other: R) {
                *self = self.binary(T::OPS.$method, other);
            }
        }
        arithmetic!(@left $trait $method: u32 i32 u64 i64 f32 f64);
    )*};
    (@left $trait:ident $method:ident: $($ty:ty)*) => {$(
        impl<'b> ops::$trait<Val<'b, $ty>> for $ty {
            type Output = Val<'b, $ty>;
            fn $method(self, other: Val<'b, $ty>) -> Val<'b, $ty> {
                ops::$trait::$method(other.builder.splat(self), other)
            }
        }
    )*};
}

arithmetic! {
    Add add, AddAssign add_assign;
    Sub sub, SubAssign sub_assign;
    Mul mul, MulAssign mul_assign;
    Div div, DivAssign div_assign;
}
operator!(Rem rem, RemAssign rem_assign, u32: Op::URem, u64: Op::URem, i32: Op::SRem, i64: Op::SRem);

macro_rules! bitwise {
    ($($ty:ty $(: $right_shift:ident)?),*) => {$(
        operator!(BitAnd bitand, BitAndAssign bitand_assign, $ty: Op::And);
        operator!(BitOr bitor, BitOrAssign bitor_assign, $ty: Op::Or);
        operator!(BitXor bitxor, BitXorAssign bitxor_assign, $ty: Op::Xor);
        impl ops::Not for Val<'_, $ty> {
            type Output = Self;
            fn not(self) -> Self {
                self.unary(Op::Not)
            }
        }
        $(
            operator!(@right Shl shl, ShlAssign shl_assign, $ty, u32, Op::Shl);
            operator!(@right Shr shr, ShrAssign shr_assign, $ty, u32, Op::$right_shift);
        )?
    )*};
}

bitwise!(bool, u32: UShr, u64: UShr, i32: SShr, i64: SShr);

/// Methods that are one operation each, on operands of the receiver's type.
macro_rules! methods {
    ($($($ty:ty),+ => $list:tt)*) => {$($(methods!(@impl $ty, $list);)+)*};
    (@impl $ty:ty, {$($name:ident($($arg:ident),*) -> $result:ty = $op:ident;)*}) => {
        impl<'b> Val<'b, $ty> {$(
            #[doc = concat!("[`Op::", stringify!($op), "`].")]
            pub fn $name(self $(, $arg: impl Operand<$ty>)*) -> $result {
                self.builder.typed(self.builder.op(Op::$op, &[self.value $(, $arg.value_in(self.builder))*]))
            }
        )*}
    };
}

methods! {
    f32, f64 => {
        mul_add(factor, addend) -> Self = Fma;
        sqrt() -> Self = Sqrt;
        abs() -> Self = FAbs;
        floor() -> Self = Floor;
        ceil() -> Self = Ceil;
        trunc() -> Self = Trunc;
        round_even() -> Self = RoundEven;
        to_i32() -> I32<'b> = FToS;
    }
    f32 => {
        to_bits() -> U32<'b> = ToBits;
        to_nearest_i32() -> I32<'b> = FToSNearest;
        to_u32() -> U32<'b> = FToU;
        to_f64() -> F64<'b> = Promote;
        to_half() -> U32<'b> = FloatToHalf;
        round_to_half() -> Self = RoundToHalf;
    }
    f64 => {
        to_bits() -> U64<'b> = ToBits;
        to_f32() -> F32<'b> = Demote;
    }
    i32, i64 => {
        abs() -> Self = Abs;
    }
    i32 => {
        mul_high(other) -> Self = SMulHigh;
        to_f32() -> F32<'b> = SToF;
        to_f64() -> F64<'b> = SToD;
    }
    u64, i64 => {
        low() -> U32<'b> = Low;
        high() -> U32<'b> = High;
    }
    u32 => {
        mul_high(other) -> Self = UMulHigh;
        count_ones() -> Self = CountOnes;
        leading_zeros() -> Self = LeadingZeros;
        reverse_bits() -> Self = ReverseBits;
        to_f32() -> F32<'b> = UToF;
        half_to_f32() -> F32<'b> = HalfToFloat;
        join(high) -> U64<'b> = Join;
        add16(other) -> Self = Add16;
        sub16(other) -> Self = Sub16;
        add_sat16(other) -> Self = AddSat16;
        sub_sat16(other) -> Self = SubSat16;
        mul16(other) -> Self = Mul16;
        mul_high16(other) -> Self = UMulHigh16;
        mul_round16(other) -> Self = MulRound16;
        shr16(count) -> Self = UShr16;
        dot16(other) -> Self = Dot16;
        pair_dot8(signed) -> Self = PairDot8;
        dot8(signed, addend) -> Self = Dot8;
        pick_bytes(pattern) -> Self = PickBytes;
    }
}

impl<'b> U32<'b> {
    /// [`Inst::First`].
    pub fn first(self) -> Self {
        self.builder.single(Inst::First, &[self.value])
    }

    /// [`Inst::Alike`].
    pub fn alike(self) -> Self {
        if self.as_constant().is_some() { self } else { self.builder.single(Inst::Alike, &[self.value]) }
    }

    /// The same bits, as a signed number.
    pub fn signed(self) -> I32<'b> {
        self.bitcast()
    }

    /// The same number in 64 bits.
    pub fn to_u64(self) -> U64<'b> {
        self.join(0)
    }
}

impl<'b> I32<'b> {
    /// The same bits, as an unsigned number.
    pub fn unsigned(self) -> U32<'b> {
        self.bitcast()
    }

    /// The same number in 64 bits.
    pub fn to_i64(self) -> I64<'b> {
        self.unsigned().join((self >> (Type::I32.bits() - 1)).unsigned()).bitcast()
    }
}
