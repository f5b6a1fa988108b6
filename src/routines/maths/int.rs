//! An integer of 8, 16, 32 or 64 bits.

use crate::ir::{Bool, Builder, Constant, I32, Op, Operand, Type, U32, U64, Value};

/// How an integer's highest bit is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signedness {
    /// As its greatest power of two.
    Unsigned,
    /// As that power's negative.
    Signed,
}

use Signedness::{Signed, Unsigned};

/// An integer of any width. A narrow one is held in an `I32`, extended with zeros.
#[derive(Clone, Copy)]
pub struct Int<'b> {
    b: &'b Builder,
    value: Value,
    width: u32,
}

impl<'b> From<U32<'b>> for Int<'b> {
    fn from(word: U32<'b>) -> Self {
        Self::new(word.builder(), word.value(), 32)
    }
}

impl<'b> From<U64<'b>> for Int<'b> {
    fn from(long: U64<'b>) -> Self {
        Self::new(long.builder(), long.value(), 64)
    }
}

impl<'b> Int<'b> {
    /// Wraps a value that has no bit set beyond `width`.
    pub fn new(b: &'b Builder, value: Value, width: u32) -> Self {
        Self { b, value, width }
    }

    /// The builder that it belongs to.
    pub fn builder(self) -> &'b Builder {
        self.b
    }

    /// The untyped value.
    pub fn value(self) -> Value {
        self.value
    }

    /// The number of bits.
    pub fn width(self) -> u32 {
        self.width
    }

    /// The constant of the same width that the low bits of `bits` spell.
    pub fn like(self, bits: u64) -> Self {
        let ty = if self.width == 64 { Type::I64 } else { Type::I32 };
        Self { value: self.b.constant(Constant::new(ty, bits & self.ones())), ..self }
    }

    /// The least and greatest numbers of this width.
    pub fn range(self, signedness: Signedness) -> (Self, Self) {
        let greatest = self.ones() >> u32::from(signedness == Signed);
        (self.like(!greatest), self.like(greatest))
    }

    fn ones(self) -> u64 {
        u64::MAX >> (64 - self.width)
    }

    /// Cuts a result to this width.
    fn wrap(self, value: Value) -> Self {
        Self { value: self.b.op(Op::And, &[value, self.like(u64::MAX).value]), ..self }
    }

    /// The value as `op` must see it: with its sign extended, if `op` reads a sign.
    fn operand_of(self, op: Op) -> Value {
        let reads_sign =
            matches!(op, Op::SDiv | Op::SRem | Op::SMin | Op::SMax | Op::SLt | Op::SLe | Op::SShr | Op::Abs);
        if reads_sign && self.width < 32 { self.word(Signed).value() } else { self.value }
    }

    /// The number extended or cut to 32 bits.
    pub fn word(self, signedness: Signedness) -> U32<'b> {
        if self.width == 64 {
            return self.b.typed::<u64>(self.value).low();
        }
        let (word, unused) = (self.b.typed::<u32>(self.value), 32 - self.width);
        if signedness == Signed { ((word << unused).signed() >> unused).unsigned() } else { word }
    }

    /// The nearest `i32` to the signed number.
    pub fn saturated_word(self) -> I32<'b> {
        match self.width {
            64 => self.b.typed::<i64>(self.value).clamp(i64::from(i32::MIN), i64::from(i32::MAX)).low().signed(),
            _ => self.word(Signed).signed(),
        }
    }

    /// The number extended or cut to `width` bits.
    pub fn resize(self, width: u32, signedness: Signedness) -> Self {
        match width {
            _ if width == self.width => self,
            64 if signedness == Signed => self.word(Signed).signed().to_i64().bitcast::<u64>().into(),
            64 => self.word(Unsigned).to_u64().into(),
            _ => Self { width, ..self }.wrap(self.word(if width < self.width { Unsigned } else { signedness }).value()),
        }
    }

    /// The low and high words of the number extended with zeros.
    fn words(self) -> (U32<'b>, U32<'b>) {
        let long = self.b.typed::<u64>(self.resize(64, Unsigned).value);
        (long.low(), long.high())
    }

    /// Applies `Not` or `Abs`.
    pub fn unary(self, op: Op) -> Self {
        self.wrap(self.b.op(op, &[self.operand_of(op)]))
    }

    /// Applies an operation on two integers of one width, wrapping.
    pub fn apply(self, op: Op, other: Self) -> Self {
        self.wrap(self.b.op(op, &[self.operand_of(op), other.operand_of(op)]))
    }

    /// Applies a comparison.
    pub fn compare(self, op: Op, other: Self) -> Bool<'b> {
        self.b.typed(self.b.op(op, &[self.operand_of(op), other.operand_of(op)]))
    }

    /// Applies a shift.
    pub fn shift(self, op: Op, count: impl Operand<u32>) -> Self {
        self.wrap(self.b.op(op, &[self.operand_of(op), count.value_in(self.b)]))
    }

    /// `replacement` where `condition` holds, and `self` elsewhere.
    pub fn unless(self, condition: Bool<'b>, replacement: Self) -> Self {
        Self { value: self.b.op(Op::Select, &[condition.value(), replacement.value, self.value]), ..self }
    }

    /// One where `condition` holds and zero elsewhere, at this width.
    pub fn flag(self, condition: Bool<'b>) -> Self {
        self.like(0).unless(condition, self.like(1))
    }

    /// Whether its highest bit is set.
    pub fn is_negative(self) -> Bool<'b> {
        self.compare(Op::SLt, self.like(0))
    }

    /// All ones if it is negative, and otherwise zero.
    fn sign_mask(self) -> Self {
        self.shift(Op::SShr, self.width - 1)
    }

    /// The remainder that has the sign of `divisor`.
    pub fn modulo(self, divisor: Self) -> Self {
        if self.b.as_constant(divisor.value).is_some_and(|k| k.bits().is_power_of_two() && k.bits() <= self.ones() / 2)
        {
            return self.apply(Op::And, divisor.apply(Op::Sub, self.like(1)));
        }
        let remainder = self.apply(Op::SRem, divisor);
        let wrong_sign = remainder.apply(Op::Xor, divisor).is_negative() & remainder.compare(Op::Ne, self.like(0));
        remainder.unless(wrong_sign, remainder.apply(Op::Add, divisor))
    }

    /// The sum, or the nearest number of this width.
    pub fn saturating_add(self, other: Self, signedness: Signedness) -> Self {
        if signedness == Unsigned {
            return self.apply(Op::Add, other.apply(Op::UMin, self.unary(Op::Not)));
        }
        let sum = self.apply(Op::Add, other);
        let overflows = sum.apply(Op::Xor, self).apply(Op::And, sum.apply(Op::Xor, other)).is_negative();
        sum.unless(overflows, self.sign_mask().apply(Op::Xor, self.range(Signed).1))
    }

    /// The high half of the product.
    pub fn mul_high(self, other: Self, signedness: Signedness) -> Self {
        match (self.width, signedness) {
            (32, Unsigned) => self.apply(Op::UMulHigh, other),
            (32, Signed) => self.apply(Op::SMulHigh, other),
            (64, Unsigned) => {
                let ((a_low, a_high), (b_low, b_high)) = (self.words(), other.words());
                let product = |x: U32<'b>, y: U32<'b>| (x * y).join(x.mul_high(y));
                let middle = product(a_high, b_low) + a_low.mul_high(b_low).to_u64();
                let other_middle = product(a_low, b_high) + middle.low().to_u64();
                (product(a_high, b_high) + middle.high().to_u64() + other_middle.high().to_u64()).into()
            }
            // A negative factor, read as unsigned, adds the other factor to the high half.
            (64, Signed) => {
                let excess =
                    self.sign_mask().apply(Op::And, other).apply(Op::Add, other.sign_mask().apply(Op::And, self));
                self.mul_high(other, Unsigned).apply(Op::Sub, excess)
            }
            _ => self.wrap(((self.word(signedness) * other.word(signedness)) >> self.width).value()),
        }
    }

    /// The number of set bits.
    pub fn count_ones(self) -> U32<'b> {
        let (low, high) = self.words();
        low.count_ones() + high.count_ones()
    }

    /// The bits in reverse order.
    pub fn reverse_bits(self) -> Self {
        let (low, high) = self.words();
        match self.width {
            64 => high.reverse_bits().join(low.reverse_bits()).into(),
            _ => Self { value: (low.reverse_bits() >> (32 - self.width)).value(), ..self },
        }
    }

    /// The position of the highest bit that is set, or that differs from the sign; all ones if there is none.
    pub fn highest_bit(self, signedness: Signedness) -> U32<'b> {
        let (low, high) = if signedness == Signed { self.apply(Op::Xor, self.sign_mask()) } else { self }.words();
        high.eq(0).select(31 - low.leading_zeros(), 63 - high.leading_zeros())
    }

    /// The position of the lowest set bit; all ones if there is none.
    pub fn lowest_bit(self) -> U32<'b> {
        self.apply(Op::And, self.like(0).apply(Op::Sub, self)).highest_bit(Unsigned)
    }

    /// The low `count` bits set, for any `count` up to the width.
    fn field_mask(self, count: U32<'b>) -> Self {
        let ones = self.like(u64::MAX);
        ones.shift(Op::Shl, count).unary(Op::Not).unless(count.ge(self.width), ones)
    }

    /// The `count` bits from `offset` on, extended.
    pub fn extract(self, offset: U32<'b>, count: U32<'b>, signedness: Signedness) -> Self {
        if signedness == Unsigned {
            return self.shift(Op::UShr, offset).apply(Op::And, self.field_mask(count));
        }
        let unused = self.width - count;
        self.shift(Op::Shl, unused - offset).shift(Op::SShr, unused).unless(count.eq(0), self.like(0))
    }

    /// This number with the low `count` bits of `field` put in from `offset` on.
    pub fn insert(self, field: Self, offset: U32<'b>, count: U32<'b>) -> Self {
        let mask = self.field_mask(count).shift(Op::Shl, offset);
        self.apply(Op::AndNot, mask).apply(Op::Or, field.shift(Op::Shl, offset).apply(Op::And, mask))
    }

    /// One number from `parts` of equal width, the lowest first.
    pub fn concatenate(parts: &[Self]) -> Self {
        if let [only] = parts {
            return *only;
        }
        let (low, high) = parts.split_at(parts.len() / 2);
        let (low, high) = (Self::concatenate(low), Self::concatenate(high));
        match low.width {
            32 => low.word(Unsigned).join(high.word(Unsigned)).into(),
            width => Self::new(low.b, (low.word(Unsigned) | high.word(Unsigned) << width).value(), 2 * width),
        }
    }

    /// Its parts of `width` bits, the lowest first.
    pub fn parts(self, width: u32) -> impl Iterator<Item = Self> {
        (0..self.width).step_by(width as usize).map(move |first| {
            let (low, high) = self.words();
            let word = if first < 32 { low } else { high };
            if width == self.width { self } else { Self::from(word >> (first % 32)).resize(width, Unsigned) }
        })
    }
}
