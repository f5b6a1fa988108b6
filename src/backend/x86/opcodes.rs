//! The tables that give each operation its instruction.

use iced_x86::Code::{self, *};

use super::machine::Condition;
use crate::ir::{Op, Type};

/// One vector instruction, in its AVX2 and AVX-512 forms.
#[derive(Clone, Copy)]
pub struct Opcode {
    avx2: Code,
    avx512: Code,
    /// Whether the AVX-512 form works word by word, so that it takes a mask of lanes and a word for all lanes.
    pub by_words: bool,
}

impl Opcode {
    pub const fn code(self, avx512: bool) -> Code {
        if avx512 { self.avx512 } else { self.avx2 }
    }
}

const fn words(avx2: Code, avx512: Code) -> Opcode {
    Opcode { avx2, avx512, by_words: true }
}

const fn whole(avx2: Code, avx512: Code) -> Opcode {
    Opcode { avx2, avx512, by_words: false }
}

const fn avx2_only(avx2: Code) -> Opcode {
    whole(avx2, INVALID)
}

const fn avx512_only(avx512: Code) -> Opcode {
    words(INVALID, avx512)
}

pub const MOVE: Opcode = whole(VEX_Vmovups_ymm_ymmm256, EVEX_Vmovups_zmm_k1z_zmmm512);
pub const STORE: Opcode = whole(VEX_Vmovups_ymmm256_ymm, EVEX_Vmovups_zmmm512_k1z_zmm);
pub const BROADCAST: Opcode = whole(VEX_Vbroadcastss_ymm_m32, EVEX_Vbroadcastss_zmm_k1z_xmmm32);
pub const WIDEN_BYTES: Opcode = whole(VEX_Vpmovzxbd_ymm_xmmm64, EVEX_Vpmovzxbd_zmm_k1z_xmmm128);
pub const WIDEN_HALVES: Opcode = whole(VEX_Vpmovzxwd_ymm_xmmm128, EVEX_Vpmovzxwd_zmm_k1z_ymmm256);
pub const AND: Opcode = words(VEX_Vpand_ymm_ymm_ymmm256, EVEX_Vpandd_zmm_k1z_zmm_zmmm512b32);
pub const XOR: Opcode = words(VEX_Vpxor_ymm_ymm_ymmm256, EVEX_Vpxord_zmm_k1z_zmm_zmmm512b32);
pub const MAXIMUM: Opcode = words(VEX_Vmaxps_ymm_ymm_ymmm256, EVEX_Vmaxps_zmm_k1z_zmm_zmmm512b32_sae);
pub const ZIP_LOW: Opcode = words(VEX_Vpunpckldq_ymm_ymm_ymmm256, EVEX_Vpunpckldq_zmm_k1z_zmm_zmmm512b32);
pub const ZIP_HIGH: Opcode = words(VEX_Vpunpckhdq_ymm_ymm_ymmm256, EVEX_Vpunpckhdq_zmm_k1z_zmm_zmmm512b32);
pub const PICK: Opcode = words(VEX_Vshufps_ymm_ymm_ymmm256_imm8, EVEX_Vshufps_zmm_k1z_zmm_zmmm512b32_imm8);
pub const SWIZZLE: Opcode = words(VEX_Vpshufd_ymm_ymmm256_imm8, EVEX_Vpshufd_zmm_k1z_zmmm512b32_imm8);
pub const PERMUTE: Opcode = words(VEX_Vpermd_ymm_ymm_ymmm256, EVEX_Vpermd_zmm_k1z_zmm_zmmm512b32);
pub const PERMUTE_BYTES: Opcode = whole(VEX_Vpshufb_ymm_ymm_ymmm256, EVEX_Vpshufb_zmm_k1z_zmm_zmmm512);
pub const PROMOTE: Opcode = whole(VEX_Vcvtps2pd_ymm_xmmm128, EVEX_Vcvtps2pd_zmm_k1z_ymmm256b32_sae);
pub const DEMOTE: Opcode = whole(VEX_Vcvtpd2ps_xmm_ymmm256, EVEX_Vcvtpd2ps_ymm_k1z_zmmm512b64_er);
pub const FROM_HALVES: Opcode = whole(VEX_Vcvtph2ps_ymm_xmmm128, EVEX_Vcvtph2ps_zmm_k1z_ymmm256_sae);
pub const TO_HALVES: Opcode = whole(VEX_Vcvtps2ph_xmmm128_ymm_imm8, EVEX_Vcvtps2ph_ymmm256_k1z_zmm_imm8_sae);
pub const UNSIGNED_PRODUCTS: Opcode = whole(VEX_Vpmuludq_ymm_ymm_ymmm256, EVEX_Vpmuludq_zmm_k1z_zmm_zmmm512b64);
pub const SIGNED_PRODUCTS: Opcode = whole(VEX_Vpmuldq_ymm_ymm_ymmm256, EVEX_Vpmuldq_zmm_k1z_zmm_zmmm512b64);
pub const DOT8: Opcode = words(VEX_Vpdpbusd_ymm_ymm_ymmm256, EVEX_Vpdpbusd_zmm_k1z_zmm_zmmm512b32);
pub const ROUND_F32: Opcode = words(VEX_Vroundps_ymm_ymmm256_imm8, EVEX_Vrndscaleps_zmm_k1z_zmmm512b32_imm8_sae);
pub const ROUND_F64: Opcode = whole(VEX_Vroundpd_ymm_ymmm256_imm8, EVEX_Vrndscalepd_zmm_k1z_zmmm512b64_imm8_sae);
pub const COMPARE_F32: Opcode = words(VEX_Vcmpps_ymm_ymm_ymmm256_imm8, EVEX_Vcmpps_kr_k1_zmm_zmmm512b32_imm8_sae);
pub const COMPARE_F64: Opcode = whole(VEX_Vcmppd_ymm_ymm_ymmm256_imm8, EVEX_Vcmppd_kr_k1_zmm_zmmm512b64_imm8_sae);
pub const COMPARE_SIGNED: Opcode = avx512_only(EVEX_Vpcmpd_kr_k1_zmm_zmmm512b32_imm8);
pub const COMPARE_UNSIGNED: Opcode = avx512_only(EVEX_Vpcmpud_kr_k1_zmm_zmmm512b32_imm8);
pub const EQUAL: Opcode = avx2_only(VEX_Vpcmpeqd_ymm_ymm_ymmm256);
pub const GREATER: Opcode = avx2_only(VEX_Vpcmpgtd_ymm_ymm_ymmm256);
pub const BLEND: Opcode = avx512_only(EVEX_Vpblendmd_zmm_k1z_zmm_zmmm512b32);
pub const TERNARY_LOGIC: Opcode = avx512_only(EVEX_Vpternlogd_zmm_k1z_zmm_zmmm512b32_imm8);
/// Fills half a register with one 16-bit number.
pub const BROADCAST_HALF: Opcode = whole(VEX_Vpbroadcastw_xmm_xmmm16, EVEX_Vpbroadcastw_ymm_k1z_xmmm16);
pub const INSERT_QUAD: Opcode = whole(VEX_Vinserti128_ymm_ymm_xmmm128_imm8, EVEX_Vinserti32x4_zmm_k1z_zmm_xmmm128_imm8);
pub const EXTRACT_QUAD: Opcode = whole(VEX_Vextracti128_xmmm128_ymm_imm8, EVEX_Vextracti32x4_xmmm128_k1z_zmm_imm8);

// Instructions on the low quad of a register. The AVX-512 forms reach all 32 registers.
pub const LOAD_QUAD: Opcode = whole(VEX_Vmovups_xmm_xmmm128, EVEX_Vmovups_xmm_k1z_xmmm128);
pub const STORE_QUAD: Opcode = whole(VEX_Vmovups_xmmm128_xmm, EVEX_Vmovups_xmmm128_k1z_xmm);
pub const LOAD_WORD: Opcode = whole(VEX_Vmovd_xmm_rm32, EVEX_Vmovd_xmm_rm32);
pub const STORE_WORD: Opcode = whole(VEX_Vmovd_rm32_xmm, EVEX_Vmovd_rm32_xmm);
pub const LOAD_PAIR: Opcode = whole(VEX_Vmovq_xmm_xmmm64, EVEX_Vmovq_xmm_xmmm64);
pub const STORE_PAIR: Opcode = whole(VEX_Vmovq_xmmm64_xmm, EVEX_Vmovq_xmmm64_xmm);
pub const LOAD_HIGH_PAIR: Opcode = whole(VEX_Vmovhps_xmm_xmm_m64, EVEX_Vmovhps_xmm_xmm_m64);
pub const INSERT_WORD: Opcode = whole(VEX_Vinsertps_xmm_xmm_xmmm32_imm8, EVEX_Vinsertps_xmm_xmm_xmmm32_imm8);

/// The instruction that does an operation with its operands as they are, if there is one. `AndNot`'s are swapped.
pub fn plain(op: Op, ty: Type) -> Option<Opcode> {
    Some(match (op, ty) {
        (Op::FAdd, Type::F64) => whole(VEX_Vaddpd_ymm_ymm_ymmm256, EVEX_Vaddpd_zmm_k1z_zmm_zmmm512b64_er),
        (Op::FAdd, _) => words(VEX_Vaddps_ymm_ymm_ymmm256, EVEX_Vaddps_zmm_k1z_zmm_zmmm512b32_er),
        (Op::FSub, Type::F64) => whole(VEX_Vsubpd_ymm_ymm_ymmm256, EVEX_Vsubpd_zmm_k1z_zmm_zmmm512b64_er),
        (Op::FSub, _) => words(VEX_Vsubps_ymm_ymm_ymmm256, EVEX_Vsubps_zmm_k1z_zmm_zmmm512b32_er),
        (Op::FMul, Type::F64) => whole(VEX_Vmulpd_ymm_ymm_ymmm256, EVEX_Vmulpd_zmm_k1z_zmm_zmmm512b64_er),
        (Op::FMul, _) => words(VEX_Vmulps_ymm_ymm_ymmm256, EVEX_Vmulps_zmm_k1z_zmm_zmmm512b32_er),
        (Op::FDiv, Type::F64) => whole(VEX_Vdivpd_ymm_ymm_ymmm256, EVEX_Vdivpd_zmm_k1z_zmm_zmmm512b64_er),
        (Op::FDiv, _) => words(VEX_Vdivps_ymm_ymm_ymmm256, EVEX_Vdivps_zmm_k1z_zmm_zmmm512b32_er),
        (Op::FMin, Type::F64) => whole(VEX_Vminpd_ymm_ymm_ymmm256, EVEX_Vminpd_zmm_k1z_zmm_zmmm512b64_sae),
        (Op::FMin, _) => words(VEX_Vminps_ymm_ymm_ymmm256, EVEX_Vminps_zmm_k1z_zmm_zmmm512b32_sae),
        (Op::FMax, Type::F64) => whole(VEX_Vmaxpd_ymm_ymm_ymmm256, EVEX_Vmaxpd_zmm_k1z_zmm_zmmm512b64_sae),
        (Op::FMax, _) => MAXIMUM,
        (Op::Sqrt, Type::F64) => whole(VEX_Vsqrtpd_ymm_ymmm256, EVEX_Vsqrtpd_zmm_k1z_zmmm512b64_er),
        (Op::Sqrt, _) => words(VEX_Vsqrtps_ymm_ymmm256, EVEX_Vsqrtps_zmm_k1z_zmmm512b32_er),
        (Op::Add, _) => words(VEX_Vpaddd_ymm_ymm_ymmm256, EVEX_Vpaddd_zmm_k1z_zmm_zmmm512b32),
        (Op::Sub, _) => words(VEX_Vpsubd_ymm_ymm_ymmm256, EVEX_Vpsubd_zmm_k1z_zmm_zmmm512b32),
        (Op::Mul, _) => words(VEX_Vpmulld_ymm_ymm_ymmm256, EVEX_Vpmulld_zmm_k1z_zmm_zmmm512b32),
        (Op::UMin, _) => words(VEX_Vpminud_ymm_ymm_ymmm256, EVEX_Vpminud_zmm_k1z_zmm_zmmm512b32),
        (Op::UMax, _) => words(VEX_Vpmaxud_ymm_ymm_ymmm256, EVEX_Vpmaxud_zmm_k1z_zmm_zmmm512b32),
        (Op::SMin, _) => words(VEX_Vpminsd_ymm_ymm_ymmm256, EVEX_Vpminsd_zmm_k1z_zmm_zmmm512b32),
        (Op::SMax, _) => words(VEX_Vpmaxsd_ymm_ymm_ymmm256, EVEX_Vpmaxsd_zmm_k1z_zmm_zmmm512b32),
        (Op::Abs, _) => words(VEX_Vpabsd_ymm_ymmm256, EVEX_Vpabsd_zmm_k1z_zmmm512b32),
        (Op::Or, _) => words(VEX_Vpor_ymm_ymm_ymmm256, EVEX_Vpord_zmm_k1z_zmm_zmmm512b32),
        (Op::AndNot, _) => words(VEX_Vpandn_ymm_ymm_ymmm256, EVEX_Vpandnd_zmm_k1z_zmm_zmmm512b32),
        (Op::CountOnes, _) => avx512_only(EVEX_Vpopcntd_zmm_k1z_zmmm512b32),
        (Op::LeadingZeros, _) => avx512_only(EVEX_Vplzcntd_zmm_k1z_zmmm512b32),
        (Op::SToF, _) => words(VEX_Vcvtdq2ps_ymm_ymmm256, EVEX_Vcvtdq2ps_zmm_k1z_zmmm512b32_er),
        (Op::UToF, _) => avx512_only(EVEX_Vcvtudq2ps_zmm_k1z_zmmm512b32_er),
        (Op::FToS, _) => words(VEX_Vcvttps2dq_ymm_ymmm256, EVEX_Vcvttps2dq_zmm_k1z_zmmm512b32_sae),
        (Op::FToSNearest, _) => words(VEX_Vcvtps2dq_ymm_ymmm256, EVEX_Vcvtps2dq_zmm_k1z_zmmm512b32_er),
        (Op::Add16, _) => whole(VEX_Vpaddw_ymm_ymm_ymmm256, EVEX_Vpaddw_zmm_k1z_zmm_zmmm512),
        (Op::Sub16, _) => whole(VEX_Vpsubw_ymm_ymm_ymmm256, EVEX_Vpsubw_zmm_k1z_zmm_zmmm512),
        (Op::AddSat16, _) => whole(VEX_Vpaddusw_ymm_ymm_ymmm256, EVEX_Vpaddusw_zmm_k1z_zmm_zmmm512),
        (Op::SubSat16, _) => whole(VEX_Vpsubusw_ymm_ymm_ymmm256, EVEX_Vpsubusw_zmm_k1z_zmm_zmmm512),
        (Op::Mul16, _) => whole(VEX_Vpmullw_ymm_ymm_ymmm256, EVEX_Vpmullw_zmm_k1z_zmm_zmmm512),
        (Op::UMulHigh16, _) => whole(VEX_Vpmulhuw_ymm_ymm_ymmm256, EVEX_Vpmulhuw_zmm_k1z_zmm_zmmm512),
        (Op::MulRound16, _) => whole(VEX_Vpmulhrsw_ymm_ymm_ymmm256, EVEX_Vpmulhrsw_zmm_k1z_zmm_zmmm512),
        (Op::Dot16, _) => whole(VEX_Vpmaddwd_ymm_ymm_ymmm256, EVEX_Vpmaddwd_zmm_k1z_zmm_zmmm512),
        (Op::PairDot8, _) => whole(VEX_Vpmaddubsw_ymm_ymm_ymmm256, EVEX_Vpmaddubsw_zmm_k1z_zmm_zmmm512),
        (Op::And, _) => AND,
        (Op::Xor, _) => XOR,
        _ => return None,
    })
}

/// A shift by an immediate.
pub fn shift_by_constant(op: Op) -> Opcode {
    match op {
        Op::Shl => words(VEX_Vpslld_ymm_ymm_imm8, EVEX_Vpslld_zmm_k1z_zmmm512b32_imm8),
        Op::UShr => words(VEX_Vpsrld_ymm_ymm_imm8, EVEX_Vpsrld_zmm_k1z_zmmm512b32_imm8),
        Op::SShr => words(VEX_Vpsrad_ymm_ymm_imm8, EVEX_Vpsrad_zmm_k1z_zmmm512b32_imm8),
        _ => whole(VEX_Vpsrlw_ymm_ymm_imm8, EVEX_Vpsrlw_zmm_k1z_zmmm512_imm8),
    }
}

/// A shift of each lane by its own count, which does not wrap.
pub fn shift_by_lane(op: Op) -> Opcode {
    match op {
        Op::Shl => words(VEX_Vpsllvd_ymm_ymm_ymmm256, EVEX_Vpsllvd_zmm_k1z_zmm_zmmm512b32),
        Op::UShr => words(VEX_Vpsrlvd_ymm_ymm_ymmm256, EVEX_Vpsrlvd_zmm_k1z_zmm_zmmm512b32),
        _ => words(VEX_Vpsravd_ymm_ymm_ymmm256, EVEX_Vpsravd_zmm_k1z_zmm_zmmm512b32),
    }
}

/// Which operands of `a * b + c` an instruction overwrites, has in a register, and may read from memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FmaOrder {
    /// `a`, `c`, `b`.
    FactorInMemory,
    /// `a`, `b`, `c`.
    AddendInMemory,
    /// `c`, `a`, `b`.
    Accumulate,
}

/// A fused multiply-add, which may negate the product and the addend of an `F32` one.
pub fn fma(ty: Type, order: FmaOrder, negated_product: bool, negated_addend: bool) -> Opcode {
    let orders = match (ty, negated_product, negated_addend) {
        (Type::F64, ..) => [
            whole(VEX_Vfmadd132pd_ymm_ymm_ymmm256, EVEX_Vfmadd132pd_zmm_k1z_zmm_zmmm512b64_er),
            whole(VEX_Vfmadd213pd_ymm_ymm_ymmm256, EVEX_Vfmadd213pd_zmm_k1z_zmm_zmmm512b64_er),
            whole(VEX_Vfmadd231pd_ymm_ymm_ymmm256, EVEX_Vfmadd231pd_zmm_k1z_zmm_zmmm512b64_er),
        ],
        (_, false, false) => [
            words(VEX_Vfmadd132ps_ymm_ymm_ymmm256, EVEX_Vfmadd132ps_zmm_k1z_zmm_zmmm512b32_er),
            words(VEX_Vfmadd213ps_ymm_ymm_ymmm256, EVEX_Vfmadd213ps_zmm_k1z_zmm_zmmm512b32_er),
            words(VEX_Vfmadd231ps_ymm_ymm_ymmm256, EVEX_Vfmadd231ps_zmm_k1z_zmm_zmmm512b32_er),
        ],
        (_, false, true) => [
            words(VEX_Vfmsub132ps_ymm_ymm_ymmm256, EVEX_Vfmsub132ps_zmm_k1z_zmm_zmmm512b32_er),
            words(VEX_Vfmsub213ps_ymm_ymm_ymmm256, EVEX_Vfmsub213ps_zmm_k1z_zmm_zmmm512b32_er),
            words(VEX_Vfmsub231ps_ymm_ymm_ymmm256, EVEX_Vfmsub231ps_zmm_k1z_zmm_zmmm512b32_er),
        ],
        (_, true, false) => [
            words(VEX_Vfnmadd132ps_ymm_ymm_ymmm256, EVEX_Vfnmadd132ps_zmm_k1z_zmm_zmmm512b32_er),
            words(VEX_Vfnmadd213ps_ymm_ymm_ymmm256, EVEX_Vfnmadd213ps_zmm_k1z_zmm_zmmm512b32_er),
            words(VEX_Vfnmadd231ps_ymm_ymm_ymmm256, EVEX_Vfnmadd231ps_zmm_k1z_zmm_zmmm512b32_er),
        ],
        (_, true, true) => [
            words(VEX_Vfnmsub132ps_ymm_ymm_ymmm256, EVEX_Vfnmsub132ps_zmm_k1z_zmm_zmmm512b32_er),
            words(VEX_Vfnmsub213ps_ymm_ymm_ymmm256, EVEX_Vfnmsub213ps_zmm_k1z_zmm_zmmm512b32_er),
            words(VEX_Vfnmsub231ps_ymm_ymm_ymmm256, EVEX_Vfnmsub231ps_zmm_k1z_zmm_zmmm512b32_er),
        ],
    };
    orders[order as usize]
}

/// The instructions that set a byte, and that move a register, if a condition holds.
pub fn conditional(condition: Condition) -> (Code, Code) {
    match condition {
        Condition::Below => (Setb_rm8, Cmovb_r64_rm64),
        Condition::AboveOrEqual => (Setae_rm8, Cmovae_r64_rm64),
        Condition::Equal => (Sete_rm8, Cmove_r64_rm64),
        Condition::NotEqual => (Setne_rm8, Cmovne_r64_rm64),
        Condition::BelowOrEqual => (Setbe_rm8, Cmovbe_r64_rm64),
        Condition::Above => (Seta_rm8, Cmova_r64_rm64),
        Condition::Less => (Setl_rm8, Cmovl_r64_rm64),
        Condition::GreaterOrEqual => (Setge_rm8, Cmovge_r64_rm64),
        Condition::LessOrEqual => (Setle_rm8, Cmovle_r64_rm64),
        Condition::Greater => (Setg_rm8, Cmovg_r64_rm64),
    }
}
