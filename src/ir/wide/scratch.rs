//! Keeps values of any class in a kernel's scratch memory.
//!
//! A vector is one *row* of 32-bit words, a word for each lane, or two rows if its type has 64 bits.

use quadrille_runtime::abi::SCRATCH_ALIGNMENT;
use smallvec::smallvec;

use super::{Builder, Class, Pattern, Transfer, Value, Values};
use crate::ir::{Element, Op, Type};

/// The bytes of one lane in a row.
pub const WORD: u32 = Element::I32.size();

/// A place in scratch memory.
#[derive(Clone, Copy, Debug)]
pub struct Spot {
    /// A scalar `I32`; or for a gather or a scatter of rows, a vector with each lane's own word.
    pub offset: Value,
    /// A constant number of bytes to add.
    pub displacement: u32,
}

/// Hands out parts of a range of bytes, from its start.
#[derive(Clone, Copy, Debug, Default)]
pub struct Arena {
    size: usize,
}

impl Arena {
    /// The position of `bytes` new bytes, aligned as a vector of that size needs.
    pub fn allocate(&mut self, bytes: usize) -> u32 {
        let start = self.size.next_multiple_of(bytes.next_power_of_two().min(SCRATCH_ALIGNMENT));
        self.size = start + bytes;
        // A kernel this large is refused by its size; until then its displacements need only be harmless.
        start.min(i32::MAX as usize / 2) as u32
    }

    /// How many bytes have been handed out, rounded up to the alignment.
    pub fn size(self) -> usize {
        self.size.next_multiple_of(SCRATCH_ALIGNMENT)
    }
}

impl Builder {
    /// The bytes of one row.
    pub fn row_size(&self) -> u32 {
        self.function.lanes.get() * WORD
    }

    /// The bytes that a value takes.
    pub fn size_of(&self, class: Class) -> usize {
        (class.ty().cells() * if matches!(class, Class::Scalar(_)) { WORD } else { self.row_size() }) as usize
    }

    /// The spot that is always so many bytes in.
    pub fn fixed_spot(&mut self, displacement: u32) -> Spot {
        Spot { offset: self.scalar(0u32), displacement }
    }

    /// A value as 32-bit words, low first.
    pub fn split_words(&mut self, value: Value) -> Values {
        match self.class(value).ty() {
            Type::Bool => {
                let [one, zero] = [u32::MAX, 0].map(|word| self.like(value, word));
                smallvec![self.op(Op::Select, &[value, one, zero])]
            }
            Type::I32 => smallvec![value],
            Type::I64 => smallvec![self.op(Op::Low, &[value]), self.op(Op::High, &[value])],
            Type::F32 | Type::F64 => {
                let bits = self.op(Op::ToBits, &[value]);
                self.split_words(bits)
            }
        }
    }

    /// The value of type `ty` that [`split_words`](Self::split_words) made `words` of.
    pub fn join_words(&mut self, words: &[Value], ty: Type) -> Value {
        let bits = if ty.cells() == 2 { self.op(Op::Join, words) } else { words[0] };
        match ty {
            Type::Bool => self.op_with(Op::Ne, bits, 0u32),
            Type::I32 | Type::I64 => bits,
            Type::F32 | Type::F64 => self.op(Op::FromBits, &[bits]),
        }
    }

    /// Stores a value: a vector's lanes in `mask`, or all.
    pub fn save(&mut self, value: Value, spot: Spot, mask: Option<Value>) {
        let class = self.class(value);
        for (i, word) in self.split_words(value).into_iter().enumerate() {
            let transfer = Transfer { stable: true, ..self.word_transfer(class, spot, i as u32) };
            self.store(transfer, self.scratch(), &[spot.offset], &[word], mask);
        }
    }

    /// Loads what [`save`](Self::save) stored.
    pub fn restore(&mut self, class: Class, spot: Spot) -> Value {
        let words = (0..class.ty().cells()).map(|i| self.word_transfer(class, spot, i)).collect::<Vec<_>>();
        let words: Values = words.into_iter().map(|word| self.load(word, self.scratch(), &[spot.offset])[0]).collect();
        self.join_words(&words, class.ty())
    }

    fn word_transfer(&self, class: Class, spot: Spot, word: u32) -> Transfer {
        let (pattern, stride) = match (class, self.class(spot.offset)) {
            (Class::Scalar(_), _) => (Pattern::Scalar, WORD),
            (_, Class::Scalar(_)) => (Pattern::Adjacent(1), self.row_size()),
            _ => (Pattern::Scattered, self.row_size()),
        };
        Transfer::single(pattern, Element::I32, spot.displacement + word * stride)
    }
}
