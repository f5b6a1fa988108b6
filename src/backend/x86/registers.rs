//! The machine's registers, and the calling convention's use of them.

use std::ops::{BitAnd, BitOr, Sub};

use iced_x86::Register;

/// Points between the frame, which lies below it, and the scratch memory that the kernel itself asked for.
pub const FRAME: Register = Register::RBP;
/// In a large kernel, [points among the constants](super::shorten). Calls preserve it, and it needs no extra prefix byte.
pub const CURSOR: Register = Register::RBX;
/// The System V calling convention's first integer arguments.
pub const ARGUMENTS: [Register; 4] = [Register::RDI, Register::RSI, Register::RDX, Register::RCX];
/// The registers that the System V calling convention has a function preserve.
pub const PRESERVED: [Register; 6] = [FRAME, CURSOR, Register::R12, Register::R13, Register::R14, Register::R15];

/// A kind of register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Vector,
    General,
    Mask,
}

impl Class {
    pub const ALL: [Class; 3] = [Class::Vector, Class::General, Class::Mask];

    /// Where its registers start among all [`Physical`] ones.
    const fn first(self) -> u8 {
        [0, 32, 48][self as usize]
    }

    /// Its registers that may hold values.
    pub fn registers(self, avx512: bool) -> RegisterSet {
        let first = |count: u32| RegisterSet(((1 << count) - 1) << self.first());
        match (self, avx512) {
            (Class::Vector, _) => first(if avx512 { 32 } else { 16 }),
            (Class::General, _) => first(16) - RegisterSet::general(&[Register::RSP, FRAME]),
            // An instruction cannot be masked by k0.
            (Class::Mask, true) => first(8) - first(1),
            (Class::Mask, false) => RegisterSet::EMPTY,
        }
    }
}

/// A register of any class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Physical(u8);

impl Physical {
    pub const COUNT: usize = 56;

    pub fn index(self) -> usize {
        self.0.into()
    }

    pub fn class(self) -> Class {
        Class::ALL.into_iter().rfind(|class| class.first() <= self.0).unwrap_or(Class::Vector)
    }

    /// One part of it.
    pub fn sized(self, size: Size) -> Register {
        let number = u32::from(self.0 - size.class().first());
        match size {
            // AH, CH, DH and BH come between BL and SPL.
            Size::Bits8 if number >= 4 => Register::SPL + (number - 4),
            Size::Bits8 => Register::AL + number,
            Size::Bits16 => Register::AX + number,
            Size::Bits32 => Register::EAX + number,
            Size::Bits64 => Register::RAX + number,
            Size::Xmm => Register::XMM0 + number,
            Size::Ymm => Register::YMM0 + number,
            Size::Zmm => Register::ZMM0 + number,
            Size::Mask => Register::K0 + number,
        }
    }
}

/// Which part of a register an instruction names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    Bits8,
    Bits16,
    Bits32,
    Bits64,
    Xmm,
    Ymm,
    Zmm,
    Mask,
}

impl Size {
    /// The smallest vector register that holds so many bytes.
    pub fn of_vector(bytes: usize) -> Self {
        match bytes {
            ..=16 => Size::Xmm,
            17..=32 => Size::Ymm,
            _ => Size::Zmm,
        }
    }

    pub fn class(self) -> Class {
        match self {
            Size::Bits8 | Size::Bits16 | Size::Bits32 | Size::Bits64 => Class::General,
            Size::Xmm | Size::Ymm | Size::Zmm => Class::Vector,
            Size::Mask => Class::Mask,
        }
    }
}

/// Some registers. Iterating gives them from the lowest.
#[derive(Clone, Copy, Debug)]
pub struct RegisterSet(u64);

impl RegisterSet {
    pub const EMPTY: Self = Self(0);
    pub const ALL: Self = Self((1 << Physical::COUNT) - 1);

    /// Some 64-bit general registers.
    pub fn general(registers: &[Register]) -> Self {
        registers
            .iter()
            .map(|&register| Physical(Class::General.first() + (register as u8 - Register::RAX as u8)))
            .collect()
    }

    pub fn contains(self, register: Physical) -> bool {
        self.0 >> register.0 & 1 != 0
    }

    pub fn insert(&mut self, register: Physical) {
        self.0 |= 1 << register.0;
    }

    pub fn remove(&mut self, register: Physical) {
        self.0 &= !(1 << register.0);
    }
}

impl Iterator for RegisterSet {
    type Item = Physical;

    fn next(&mut self) -> Option<Physical> {
        (self.0 != 0).then(|| Physical(self.0.trailing_zeros() as u8)).inspect(|&lowest| self.remove(lowest))
    }
}

impl FromIterator<Physical> for RegisterSet {
    fn from_iter<T: IntoIterator<Item = Physical>>(registers: T) -> Self {
        Self(registers.into_iter().fold(0, |bits, register| bits | 1 << register.0))
    }
}

impl BitAnd for RegisterSet {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for RegisterSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Sub for RegisterSet {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}
