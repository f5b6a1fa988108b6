//! SPV_KHR_integer_dot_product, against sums in 128 bits.

use super::assembler::Asm;
use super::errors::refusal;
use super::{awkward_bits, map};

/// Each instruction's stem, and whether each of its operands is signed.
const KINDS: [(&str, [bool; 2]); 3] = [("SDot", [true, true]), ("UDot", [false, false]), ("SUDot", [true, false])];

fn extend(bits: u64, width: u32, signed: bool) -> i128 {
    let top = bits << (64 - width);
    if signed { (top as i64 >> (64 - width)).into() } else { (top >> (64 - width)).into() }
}

/// Checks the plain and saturating forms, for `count` components of `width` bits. Packed ones are four bytes.
fn check_forms(width: u32, count: usize, result: u32, packed: bool) {
    // Three inputs in a row hold one invocation's two vectors and accumulator.
    let inputs: Vec<[u64; 4]> = awkward_bits(4 * 300).chunks(4).map(|four| four.try_into().unwrap()).collect();
    let (lanes, vector) = (&"0 1 2 3"[..2 * count - 1], format!("%u{width}x{count}"));
    let mut body = String::new();
    for (name, step) in [("a", 0), ("b", 1), ("c", 2)] {
        body += &format!(
            "%{name}_index = OpIAdd %u32 %id %{step}; %{name}_place = OpAccessChain %src_item %src %0 %{name}_index
            %{name}_all = OpLoad %u64x4 %{name}_place; %{name}_cut = OpUConvert %u{width}x4 %{name}_all
            %{name}_vector = OpVectorShuffle {vector} %{name}_cut %{name}_cut {lanes};"
        );
        let form = if packed { "OpBitcast %u32".to_owned() } else { format!("OpCopyObject {vector}") };
        body += &format!("%{name} = {form} %{name}_vector;");
    }
    body += &format!("%c0 = OpCompositeExtract %u64 %c_all 0; %sum = OpUConvert %u{result} %c0;");
    for (name, signs) in KINDS {
        let format = if packed { "0" } else { "" };
        let body = format!(
            "{body} %plain = Op{name} %u{result} %a %b {format}; %added = Op{name}AccSat %u{result} %a %b %sum {format}
            %both = OpCompositeConstruct %u{result}x2 %plain %added; %y = OpUConvert %u64x2 %both"
        );
        let found: Vec<[u64; 2]> = map(&Asm::new("u64x4", "u64x2", &body).stage(), &inputs);
        let (mask, signed) = (u64::MAX >> (64 - result), signs[0]);
        let (least, greatest) = if signed { (-i128::from(mask / 2) - 1, (mask / 2).into()) } else { (0, mask.into()) };
        for (rows, [plain, added]) in inputs.windows(3).zip(found) {
            let terms = (0..count)
                .map(|i| extend(rows[0][i], width, signs[0]).wrapping_mul(extend(rows[1][i], width, signs[1])));
            let (dot, what) =
                (terms.fold(0, i128::wrapping_add), format!("{name} of {count}x{width} to {result}: {rows:?}"));
            assert_eq!(plain, dot as u64 & mask, "{what}");
            // Overflow before the accumulation is undefined.
            if (least..=greatest).contains(&dot) {
                let total = (dot + extend(rows[2][0], result, signed)).clamp(least, greatest);
                assert_eq!(added, total as u64 & mask, "saturating {what}");
            }
        }
    }
}

#[test]
fn packed_bytes() {
    [8, 16, 32, 64].into_iter().for_each(|result| check_forms(8, 4, result, true));
}

#[test]
fn vectors_of_every_width() {
    for (width, count, result) in
        [(8, 4, 32), (8, 3, 8), (16, 2, 32), (16, 4, 16), (32, 3, 64), (32, 2, 32), (64, 2, 64)]
    {
        check_forms(width, count, result, false);
    }
}

#[test]
fn bad_operands_are_errors_that_name_the_instruction() {
    let cases = [
        ("%y = OpSDot %u32 %x %x", "OpSDot", "packed format"),
        ("%v = OpBitcast %u8x4 %x; %w = OpBitcast %u16x2 %x; %y = OpUDot %u32 %v %w", "OpUDot", "a vector of 4 int8"),
        ("%sum = OpUConvert %u16 %x; %y = OpSUDotAccSat %u32 %x %x %sum 0", "OpSUDotAccSat", "accumulator"),
        ("%v = OpBitcast %u16x2 %x; %y = OpSDot %u8 %v %v", "OpSDot", "too narrow"),
    ];
    for (body, instruction, cause) in cases {
        let message = refusal(&Asm::new("u32", "u32", body).words()).to_string();
        assert!(message.contains(&format!("{instruction} at word")) && message.contains(cause), "{message}");
    }
}
