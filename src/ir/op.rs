//! Pure operations on one lane's values: their types and their exact meaning.
//!
//! Every operation is total: it gives one result for any operands and never traps. Floating-point operations round to
//! nearest even and keep denormals. Only the sign and payload of a computed NaN are left open. [`Op::eval`] is the
//! definition in code, which the constant folder and the interpreter share and the back ends are tested against.

use super::Type::{self, Bool, F32, F64, I32, I64};

/// The operand and result types that an operation accepts.
#[derive(Clone, Copy)]
enum Signature {
    /// This many operands of one of these types, and a result of the same type.
    Same(usize, &'static [Type]),
    /// Two operands of one of these types, and a `Bool` result.
    Compare(&'static [Type]),
    /// Any one of these lists of operand types, with its result type.
    Listed(&'static [(&'static [Type], Type)]),
}

use Signature::{Compare, Listed, Same};

const WORD: &[Type] = &[I32];
const INT: &[Type] = &[I32, I64];
const BITS: &[Type] = &[Bool, I32, I64];
const FLOAT: &[Type] = &[F32, F64];
const SHIFT: Signature = Listed(&[(&[I32, I32], I32), (&[I64, I32], I64)]);

macro_rules! operations {
    ($($(#[$doc:meta])* $op:ident $name:literal $signature:expr;)*) => {
        /// A pure operation on one lane's values `a`, `b` and `c`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Op {
            $($(#[$doc])* $op,)*
        }

        impl Op {
            /// Every operation.
            pub const ALL: &[Op] = &[$(Op::$op),*];

            /// The name in the text form.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Op::$op => $name,)*
                }
            }

            const fn signature(self) -> Signature {
                match self {
                    $(Op::$op => $signature,)*
                }
            }
        }
    };
}

operations! {
    /// `a + b`, wrapping.
    Add "add" Same(2, INT);
    /// `a - b`, wrapping.
    Sub "sub" Same(2, INT);
    /// `a * b`, wrapping.
    Mul "mul" Same(2, INT);
    /// The high half of the unsigned product.
    UMulHigh "umul_high" Same(2, WORD);
    /// The high half of the signed product.
    SMulHigh "smul_high" Same(2, WORD);
    /// Unsigned `a / b`; all ones if `b` is zero.
    UDiv "udiv" Same(2, INT);
    /// Signed `a / b`, rounded towards zero and wrapping; -1 if `b` is zero.
    SDiv "sdiv" Same(2, INT);
    /// `a - udiv(a, b) * b`, which is `a` if `b` is zero.
    URem "urem" Same(2, INT);
    /// `a - sdiv(a, b) * b`, which is `a` if `b` is zero.
    SRem "srem" Same(2, INT);
    /// The unsigned minimum.
    UMin "umin" Same(2, INT);
    /// The unsigned maximum.
    UMax "umax" Same(2, INT);
    /// The signed minimum.
    SMin "smin" Same(2, INT);
    /// The signed maximum.
    SMax "smax" Same(2, INT);
    /// The absolute value, wrapping.
    Abs "abs" Same(1, INT);

    /// `a & b`.
    And "and" Same(2, BITS);
    /// `a | b`.
    Or "or" Same(2, BITS);
    /// `a ^ b`.
    Xor "xor" Same(2, BITS);
    /// `a & !b`.
    AndNot "and_not" Same(2, BITS);
    /// `!a`.
    Not "not" Same(1, BITS);
    /// `a << b`, with `b` taken modulo the width of `a`.
    Shl "shl" SHIFT;
    /// `a >> b` filling with zeros, with `b` taken modulo the width of `a`.
    UShr "ushr" SHIFT;
    /// `a >> b` filling with the sign, with `b` taken modulo the width of `a`.
    SShr "sshr" SHIFT;
    /// The number of set bits.
    CountOnes "count_ones" Same(1, WORD);
    /// The number of zeros above the highest set bit; 32 for zero.
    LeadingZeros "leading_zeros" Same(1, WORD);
    /// The bits in reverse order.
    ReverseBits "reverse_bits" Same(1, WORD);

    /// `a == b`.
    Eq "eq" Compare(INT);
    /// `a != b`.
    Ne "ne" Compare(INT);
    /// Unsigned `a < b`.
    ULt "ult" Compare(INT);
    /// Unsigned `a <= b`.
    ULe "ule" Compare(INT);
    /// Signed `a < b`.
    SLt "slt" Compare(INT);
    /// Signed `a <= b`.
    SLe "sle" Compare(INT);
    /// `if a { b } else { c }`.
    Select "select" Listed(&[
        (&[Bool, Bool, Bool], Bool),
        (&[Bool, I32, I32], I32),
        (&[Bool, I64, I64], I64),
        (&[Bool, F32, F32], F32),
        (&[Bool, F64, F64], F64),
    ]);

    /// `a + b`.
    FAdd "fadd" Same(2, FLOAT);
    /// `a - b`.
    FSub "fsub" Same(2, FLOAT);
    /// `a * b`.
    FMul "fmul" Same(2, FLOAT);
    /// `a / b`.
    FDiv "fdiv" Same(2, FLOAT);
    /// `a * b + c`, rounded once.
    Fma "fma" Same(3, FLOAT);
    /// The square root.
    Sqrt "sqrt" Same(1, FLOAT);
    /// `a` with its sign bit flipped.
    FNeg "fneg" Same(1, FLOAT);
    /// `a` with its sign bit cleared.
    FAbs "fabs" Same(1, FLOAT);
    /// `if a < b { a } else { b }`: so `b`, when either is a NaN or both are zero.
    FMin "fmin" Same(2, FLOAT);
    /// `if a > b { a } else { b }`: so `b`, when either is a NaN or both are zero.
    FMax "fmax" Same(2, FLOAT);
    /// Rounds down to a whole number.
    Floor "floor" Same(1, FLOAT);
    /// Rounds up to a whole number.
    Ceil "ceil" Same(1, FLOAT);
    /// Rounds towards zero to a whole number.
    Trunc "trunc" Same(1, FLOAT);
    /// Rounds to the nearest whole number, ties to even.
    RoundEven "round_even" Same(1, FLOAT);
    /// `a == b`; false if either is a NaN.
    FEq "feq" Compare(FLOAT);
    /// `a != b`; true if either is a NaN.
    FNe "fne" Compare(FLOAT);
    /// `a < b`; false if either is a NaN.
    FLt "flt" Compare(FLOAT);
    /// `a <= b`; false if either is a NaN.
    FLe "fle" Compare(FLOAT);

    /// The f32 nearest to a signed integer.
    SToF "s_to_f" Listed(&[(&[I32], F32)]);
    /// The f32 nearest to an unsigned integer.
    UToF "u_to_f" Listed(&[(&[I32], F32)]);
    /// The f64 equal to a signed integer.
    SToD "s_to_d" Listed(&[(&[I32], F64)]);
    /// Rounds towards zero to a signed integer; `i32::MIN` for a NaN or a result out of range.
    FToS "f_to_s" Listed(&[(&[F32], I32), (&[F64], I32)]);
    /// Rounds to the nearest signed integer, ties to even; `i32::MIN` for a NaN or a result out of range.
    FToSNearest "f_to_s_nearest" Listed(&[(&[F32], I32)]);
    /// Rounds towards zero to an unsigned integer, saturating; zero for a NaN.
    FToU "f_to_u" Listed(&[(&[F32], I32)]);
    /// The f64 equal to an f32.
    Promote "promote" Listed(&[(&[F32], F64)]);
    /// The f32 nearest to an f64.
    Demote "demote" Listed(&[(&[F64], F32)]);
    /// The f32 equal to the f16 in the low 16 bits.
    HalfToFloat "half_to_float" Listed(&[(&[I32], F32)]);
    /// The bits of the nearest f16, extended with zeros.
    FloatToHalf "float_to_half" Listed(&[(&[F32], I32)]);
    /// `half_to_float(float_to_half(a))`.
    RoundToHalf "round_to_half" Listed(&[(&[F32], F32)]);
    /// The integer with a float's bits.
    ToBits "to_bits" Listed(&[(&[F32], I32), (&[F64], I64)]);
    /// The float with an integer's bits.
    FromBits "from_bits" Listed(&[(&[I32], F32), (&[I64], F64)]);
    /// `a | b << 32`.
    Join "join" Listed(&[(&[I32, I32], I64)]);
    /// The low 32 bits.
    Low "low" Listed(&[(&[I64], I32)]);
    /// The high 32 bits.
    High "high" Listed(&[(&[I64], I32)]);

    /// `a + b` in each 16-bit half, wrapping.
    Add16 "add16" Same(2, WORD);
    /// `a - b` in each 16-bit half, wrapping.
    Sub16 "sub16" Same(2, WORD);
    /// Unsigned `a + b` in each 16-bit half, saturating.
    AddSat16 "add_sat16" Same(2, WORD);
    /// Unsigned `a - b` in each 16-bit half, saturating.
    SubSat16 "sub_sat16" Same(2, WORD);
    /// `a * b` in each 16-bit half, wrapping.
    Mul16 "mul16" Same(2, WORD);
    /// Unsigned `a * b >> 16` in each 16-bit half.
    UMulHigh16 "umul_high16" Same(2, WORD);
    /// Signed `a * b + 0x4000 >> 15` in each 16-bit half, wrapping: a rounded product of Q15 numbers.
    MulRound16 "mul_round16" Same(2, WORD);
    /// Unsigned `a >> (b & 15)` in each 16-bit half of `a`. Fast only when `b` is a constant.
    UShr16 "ushr16" Same(2, WORD);
    /// The sum of the signed products of the 16-bit halves, wrapping.
    Dot16 "dot16" Same(2, WORD);
    /// In each 16-bit half, the sum of its unsigned bytes of `a` times its signed bytes of `b`, saturating as signed.
    PairDot8 "pair_dot8" Same(2, WORD);
    /// `c` plus the sum of the unsigned bytes of `a` times the signed bytes of `b`, wrapping.
    Dot8 "dot8" Same(3, WORD);
    /// Each byte `i` of `b` gives way to byte `i & 3` of `a`, or to zero if `i >= 0x80`. Fast only when `b` is a constant.
    PickBytes "pick_bytes" Same(2, WORD);
}

impl Op {
    /// The most operands that any operation takes.
    pub const MAX_ARITY: usize = 3;

    /// How many operands it takes.
    pub const fn arity(self) -> usize {
        match self.signature() {
            Same(count, _) => count,
            Compare(_) => 2,
            Listed(forms) => forms[0].0.len(),
        }
    }

    /// The type of its result, or `None` if it does not take such operands.
    pub fn result_type(self, operands: &[Type]) -> Option<Type> {
        let alike = |count: usize, types: &[Type]| {
            operands.len() == count && types.contains(&operands[0]) && operands.iter().all(|&ty| ty == operands[0])
        };
        match self.signature() {
            Same(count, types) => alike(count, types).then(|| operands[0]),
            Compare(types) => alike(2, types).then_some(Bool),
            Listed(forms) => forms.iter().find(|form| form.0 == operands).map(|form| form.1),
        }
    }

    /// Every list of operand types that it takes.
    pub fn operand_types(self) -> Vec<Vec<Type>> {
        match self.signature() {
            Same(_, types) | Compare(types) => types.iter().map(|&ty| vec![ty; self.arity()]).collect(),
            Listed(forms) => forms.iter().map(|form| form.0.to_vec()).collect(),
        }
    }

    /// Whether swapping the first two operands leaves the result as it is.
    pub const fn is_commutative(self) -> bool {
        use Op::*;
        matches!(self, Add | Mul | UMulHigh | SMulHigh | UMin | UMax | SMin | SMax | And | Or | Xor | Eq | Ne)
            || matches!(self, FAdd | FMul | Fma | FEq | FNe)
            || matches!(self, Add16 | AddSat16 | Mul16 | UMulHigh16 | MulRound16 | Dot16)
    }
}
