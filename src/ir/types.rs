//! The types of lane values, and constants of those types.

/// The type of one lane's value.
///
/// Narrower integers live in [`Type::I32`], and so do the bits of an f16. Integers have no sign: operations do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Type {
    /// True or false.
    Bool,
    /// A 32-bit integer.
    I32,
    /// A 64-bit integer or an address.
    I64,
    /// An IEEE 754 binary32 number.
    F32,
    /// An IEEE 754 binary64 number.
    F64,
}

impl Type {
    /// Every type.
    pub const ALL: [Type; 5] = [Type::Bool, Type::I32, Type::I64, Type::F32, Type::F64];

    /// How many bits a value holds.
    pub const fn bits(self) -> u32 {
        match self {
            Type::Bool => 1,
            Type::I32 | Type::F32 => 32,
            Type::I64 | Type::F64 => 64,
        }
    }

    /// A number with the low [`bits`](Self::bits) bits set.
    pub const fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    /// How many 32-bit cells of a [slot](super::Slot) a value takes.
    pub const fn cells(self) -> u32 {
        self.bits().div_ceil(32)
    }

    /// Whether this is `I32` or `I64`.
    pub const fn is_int(self) -> bool {
        matches!(self, Type::I32 | Type::I64)
    }

    /// Whether this is `F32` or `F64`.
    pub const fn is_float(self) -> bool {
        matches!(self, Type::F32 | Type::F64)
    }

    /// The name in the text form.
    pub const fn name(self) -> &'static str {
        match self {
            Type::Bool => "bool",
            Type::I32 => "i32",
            Type::I64 => "i64",
            Type::F32 => "f32",
            Type::F64 => "f64",
        }
    }
}

/// A type and a bit pattern. So 0.0 and -0.0 differ, as do NaNs with different payloads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Constant {
    ty: Type,
    bits: u64,
}

impl Constant {
    /// The constant of type `ty` that the low bits of `bits` spell.
    pub const fn new(ty: Type, bits: u64) -> Self {
        Self { ty, bits: bits & ty.mask() }
    }

    /// Zero, or false.
    pub const fn zero(ty: Type) -> Self {
        Self::new(ty, 0)
    }

    /// Its type.
    pub const fn ty(self) -> Type {
        self.ty
    }

    /// Its bits, extended with zeros.
    pub const fn bits(self) -> u64 {
        self.bits
    }

    /// Its bits, extended with copies of the highest.
    pub const fn signed(self) -> i64 {
        let unused = 64 - self.ty.bits();
        (self.bits << unused) as i64 >> unused
    }
}

/// A Rust type that stands for a lane type.
pub trait Scalar: Copy {
    /// The lane type.
    const TYPE: Type;
    /// The value's bit pattern.
    fn into_bits(self) -> u64;
    /// The value with the bit pattern in the low bits of `bits`.
    fn with_bits(bits: u64) -> Self;
}

macro_rules! scalars {
    ($($rust:ty: $ty:ident, |$value:ident| $into:expr, |$bits:ident| $with:expr;)*) => {$(
        impl Scalar for $rust {
            const TYPE: Type = Type::$ty;
            fn into_bits(self) -> u64 {
                let $value = self;
                $into
            }
            fn with_bits($bits: u64) -> Self {
                $with
            }
        }
    )*};
}

scalars! {
    bool: Bool, |v| v.into(), |bits| bits & 1 != 0;
    u32: I32, |v| v.into(), |bits| bits as u32;
    i32: I32, |v| (v as u32).into(), |bits| bits as i32;
    u64: I64, |v| v, |bits| bits;
    i64: I64, |v| v as u64, |bits| bits as i64;
    f32: F32, |v| v.to_bits().into(), |bits| f32::from_bits(bits as u32);
    f64: F64, |v| v.to_bits(), |bits| f64::from_bits(bits);
}

impl<T: Scalar> From<T> for Constant {
    fn from(value: T) -> Self {
        Self::new(T::TYPE, value.into_bits())
    }
}

/// Whether a number is normal, and its magnitude a power of two.
pub fn is_power_of_two(number: f32) -> bool {
    number.is_normal() && number.to_bits().trailing_zeros() >= f32::MANTISSA_DIGITS - 1
}
