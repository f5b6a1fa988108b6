//! The one executable definition of each [`Op`].

use half::f16;

use super::{Constant, Op, Scalar, Type};

impl Op {
    /// Applies the operation.
    ///
    /// # Panics
    /// If it does not take operands of these types.
    pub fn eval(self, operands: &[Constant]) -> Constant {
        let mut padded = [operands[0]; Op::MAX_ARITY];
        padded[..operands.len()].copy_from_slice(operands);
        let types = padded.map(Constant::ty);
        let ty = self.result_type(&types[..operands.len()]).expect("an operation's operands have the types it takes");
        let bits = match types[0] {
            Type::F32 => eval_f32(self, padded.map(|c| f32::with_bits(c.bits()))),
            Type::F64 => eval_f64(self, padded.map(|c| f64::with_bits(c.bits()))),
            Type::Bool | Type::I32 | Type::I64 => eval_integer(self, padded),
        };
        Constant::new(ty, bits)
    }
}

/// The caller cuts the result to its type's width.
fn eval_integer(op: Op, operands: [Constant; 3]) -> u64 {
    let [a, b, c] = operands.map(Constant::bits);
    let [sa, sb, _] = operands.map(Constant::signed);
    let shift = b as u32 & (operands[0].ty().bits() - 1);
    match op {
        Op::Add => a.wrapping_add(b),
        Op::Sub => a.wrapping_sub(b),
        Op::Mul => a.wrapping_mul(b),
        Op::UMulHigh => (a * b) >> 32,
        Op::SMulHigh => ((sa * sb) >> 32) as u64,
        Op::UDiv => a.checked_div(b).unwrap_or(u64::MAX),
        Op::URem => a.checked_rem(b).unwrap_or(a),
        Op::SDiv => (if b == 0 { -1 } else { sa.wrapping_div(sb) }) as u64,
        Op::SRem => (if b == 0 { sa } else { sa.wrapping_rem(sb) }) as u64,
        Op::UMin => a.min(b),
        Op::UMax => a.max(b),
        Op::SMin => sa.min(sb) as u64,
        Op::SMax => sa.max(sb) as u64,
        Op::Abs => sa.unsigned_abs(),
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::AndNot => a & !b,
        Op::Not => !a,
        Op::Shl => a << shift,
        Op::UShr => a >> shift,
        Op::SShr => (sa >> shift) as u64,
        Op::CountOnes => a.count_ones().into(),
        Op::LeadingZeros => (a as u32).leading_zeros().into(),
        Op::ReverseBits => (a as u32).reverse_bits().into(),
        Op::Eq => (a == b).into(),
        Op::Ne => (a != b).into(),
        Op::ULt => (a < b).into(),
        Op::ULe => (a <= b).into(),
        Op::SLt => (sa < sb).into(),
        Op::SLe => (sa <= sb).into(),
        Op::Select => [c, b][a as usize],
        Op::SToF => (sa as f32).into_bits(),
        Op::UToF => (a as f32).into_bits(),
        Op::SToD => (sa as f64).into_bits(),
        Op::HalfToFloat => f16::from_bits(a as u16).to_f32().into_bits(),
        Op::FromBits | Op::Low => a,
        Op::Join => a | b << 32,
        Op::High => a >> 32,
        _ => eval_packed(op, a as u32, b as u32, c as u32).into(),
    }
}

fn eval_packed(op: Op, a: u32, b: u32, c: u32) -> u32 {
    let halves = |f: &dyn Fn(u16, u16) -> u16| {
        u32::from(f(a as u16, b as u16)) | u32::from(f((a >> 16) as u16, (b >> 16) as u16)) << 16
    };
    let signed_product = |x: u16, y: u16| i32::from(x as i16) * i32::from(y as i16);
    let byte_dot = |x: &[u8], y: &[u8]| x.iter().zip(y).map(|(&x, &y)| i32::from(x) * i32::from(y as i8)).sum::<i32>();
    match op {
        Op::Add16 => halves(&u16::wrapping_add),
        Op::Sub16 => halves(&u16::wrapping_sub),
        Op::AddSat16 => halves(&u16::saturating_add),
        Op::SubSat16 => halves(&u16::saturating_sub),
        Op::Mul16 => halves(&u16::wrapping_mul),
        Op::UMulHigh16 => halves(&|x, y| ((u32::from(x) * u32::from(y)) >> 16) as u16),
        Op::MulRound16 => halves(&|x, y| ((signed_product(x, y) + 0x4000) >> 15) as u16),
        Op::UShr16 => halves(&|x, _| x >> (b & 15)),
        Op::Dot16 => {
            signed_product(a as u16, b as u16).wrapping_add(signed_product((a >> 16) as u16, (b >> 16) as u16)) as u32
        }
        Op::PairDot8 => {
            halves(&|x, y| byte_dot(&x.to_le_bytes(), &y.to_le_bytes()).clamp(i16::MIN.into(), i16::MAX.into()) as u16)
        }
        Op::Dot8 => c.wrapping_add_signed(byte_dot(&a.to_le_bytes(), &b.to_le_bytes())),
        Op::PickBytes => {
            u32::from_le_bytes(b.to_le_bytes().map(|i| if i < 0x80 { a.to_le_bytes()[usize::from(i & 3)] } else { 0 }))
        }
        _ => unreachable!("{op:?} takes no integers"),
    }
}

/// A whole number as an `i32`, or `i32::MIN` if it is none.
fn whole_to_i32(whole: f64) -> u64 {
    let fits = (f64::from(i32::MIN)..=f64::from(i32::MAX)).contains(&whole);
    (if fits { whole as i32 } else { i32::MIN }).into_bits()
}

macro_rules! eval_float {
    ($name:ident, $float:ty) => {
        fn $name(op: Op, [a, b, c]: [$float; 3]) -> u64 {
            match op {
                Op::FAdd => (a + b).into_bits(),
                Op::FSub => (a - b).into_bits(),
                Op::FMul => (a * b).into_bits(),
                Op::FDiv => (a / b).into_bits(),
                Op::Fma => a.mul_add(b, c).into_bits(),
                Op::Sqrt => a.sqrt().into_bits(),
                Op::FNeg => (-a).into_bits(),
                Op::FAbs => a.abs().into_bits(),
                Op::FMin => (if a < b { a } else { b }).into_bits(),
                Op::FMax => (if a > b { a } else { b }).into_bits(),
                Op::Floor => a.floor().into_bits(),
                Op::Ceil => a.ceil().into_bits(),
                Op::Trunc => a.trunc().into_bits(),
                Op::RoundEven => a.round_ties_even().into_bits(),
                Op::FEq => (a == b).into(),
                Op::FNe => (a != b).into(),
                Op::FLt => (a < b).into(),
                Op::FLe => (a <= b).into(),
                Op::ToBits => a.into_bits(),
                _ => eval_conversion(op, a.into()),
            }
        }
    };
}

eval_float!(eval_f32, f32);
eval_float!(eval_f64, f64);

/// An f32 operand arrives as the equal f64.
fn eval_conversion(op: Op, a: f64) -> u64 {
    match op {
        Op::FToS => whole_to_i32(a.trunc()),
        Op::FToSNearest => whole_to_i32(a.round_ties_even()),
        Op::FToU => (a as u32).into(),
        Op::Promote => a.into_bits(),
        Op::Demote => (a as f32).into_bits(),
        Op::FloatToHalf => f16::from_f32(a as f32).to_bits().into(),
        Op::RoundToHalf => f16::from_f32(a as f32).to_f32().into_bits(),
        _ => unreachable!("{op:?} takes no floats"),
    }
}
