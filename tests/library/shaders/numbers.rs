//! Integers and floats of every width, conversions, constants and specialisation.

use half::f16;
use quadrille::Shader;

use super::assembler::Asm;
use super::{awkward_bits, awkward_pairs, check, expression, function, map};

/// Checks many operations at one width in one shader, each against Rust's on the same types.
macro_rules! integer_operations {
    ($($test:ident: $width:literal $unsigned:ident $signed:ident;)*) => {$(
        #[test]
        fn $test() {
            type Reference = fn($unsigned, $unsigned, $signed, $signed) -> $unsigned;
            const SHIFT: $unsigned = $width - 1;
            let operations: [(&str, Reference); 16] = [
                ("a + b", |a, b, _, _| a.wrapping_add(b)),
                ("a - b", |a, b, _, _| a.wrapping_sub(b)),
                ("a * b", |a, b, _, _| a.wrapping_mul(b)),
                ("~a ^ -b", |a, b, _, _| !a ^ b.wrapping_neg()),
                ("a / (b | U(1))", |a, b, _, _| a / (b | 1)),
                ("a % (b | U(1))", |a, b, _, _| a % (b | 1)),
                ("s / (t | S(1))", |_, _, s, t| s.wrapping_div(t | 1) as _),
                ("s % (t | S(1))", |_, _, s, t| {
                    let (s, t) = (i128::from(s), i128::from(t | 1));
                    ((s % t + t) % t) as _
                }),
                ("s % S(8)", |_, _, s, _| s.rem_euclid(8) as _),
                ("a << (b & SHIFT)", |a, b, _, _| a << (b & SHIFT)),
                ("a >> (b & SHIFT)", |a, b, _, _| a >> (b & SHIFT)),
                ("s >> (b & SHIFT)", |_, b, s, _| (s >> (b & SHIFT)) as _),
                ("min(s, t) + S(max(a, b))", |a, b, s, t| (s.min(t) as $unsigned).wrapping_add(a.max(b))),
                ("abs(s) + sign(t)", |_, _, s, t| s.wrapping_abs().wrapping_add(t.signum()) as _),
                ("int(s < t) + 2 * int(a >= b)", |a, b, s, t| $unsigned::from(s < t) + 2 * $unsigned::from(a >= b)),
                ("int64_t(s) >> 60", |_, _, s, _| (i64::from(s) >> 60) as _),
            ];
            let results: Vec<String> = operations.iter().map(|(text, _)| format!("U({text})")).collect();
            let source = format!(
                "\n#define U uint{0}_t\n#define S int{0}_t\n#define SHIFT U({SHIFT})
                U[16] f(u64vec2 x) {{ U a = U(x.x), b = U(x.y); S s = S(a), t = S(b); return U[]({1}); }}",
                $width,
                results.join(", "),
            );
            check("the operations", &function("u64vec2", "U[16]", &source), &awkward_pairs(), |[a, b]| {
                operations.map(|(_, reference)| reference(a as _, b as _, a as _, b as _))
            });
        }
    )*};
}

integer_operations! {
    integers_of_8_bits: 8 u8 i8;
    integers_of_16_bits: 16 u16 i16;
    integers_of_32_bits: 32 u32 i32;
    integers_of_64_bits: 64 u64 i64;
}

#[test]
fn extended_arithmetic_gives_the_high_half_at_every_width() {
    for width in [8, 16, 32, 64] {
        let mut body = format!(
            "%both = OpUConvert %u{width}x2 %x; %a = OpCompositeExtract %u{width} %both 0
            %b = OpCompositeExtract %u{width} %both 1;"
        );
        for op in ["IAddCarry", "ISubBorrow", "UMulExtended", "SMulExtended"] {
            body += &format!("%{op}_pair = Op{op} %pair %a %b; %{op} = OpCompositeExtract %u{width} %{op}_pair 1;");
        }
        body += &format!("%all = OpCompositeConstruct %u{width}x4 %IAddCarry %ISubBorrow %UMulExtended %SMulExtended;");
        body += "%y = OpUConvert %u64x4 %all";
        let declarations = &format!("%pair = OpTypeStruct %u{width} %u{width}");
        let stage = Asm { declarations, ..Asm::new("u64x2", "u64x4", &body) }.stage();
        check(&format!("{width} bits"), &stage, &awkward_pairs(), |pair| {
            let mask = u64::MAX >> (64 - width);
            let [a, b] = pair.map(|n| u128::from(n & mask));
            let [s, t] = pair.map(|n| i128::from((n << (64 - width)) as i64 >> (64 - width)));
            [((a + b) >> width) as u64, u64::from(a < b), ((a * b) >> width) as u64, ((s * t) >> width) as u64 & mask]
        });
    }
}

#[test]
fn bit_fields_and_counts() {
    let source = "uint[8] f(uvec4 x) {
        int offset = int(x.z), count = int(x.w);
        return uint[](bitfieldExtract(x.x, offset, count), bitfieldExtract(int(x.x), offset, count),
            bitfieldInsert(x.x, x.y, offset, count), bitfieldReverse(x.x), bitCount(x.x), findLSB(x.x), findMSB(x.x),
            findMSB(int(x.x)));
    }";
    let fields = (0..=32).flat_map(|count| (0..=32 - count).map(move |offset| (offset, count)));
    let inputs: Vec<[u32; 4]> =
        fields.zip(awkward_pairs()).map(|((o, n), [b, a])| [a as u32, b as u32, o, n]).collect();
    check("bit instructions", &function("uvec4", "uint[8]", source), &inputs, |[a, b, offset, count]| {
        let (mask, highest) = ((1u64 << count) - 1, |n: u32| n.checked_ilog2().unwrap_or(u32::MAX));
        let field = u64::from(a) >> offset & mask;
        let signed = if field > mask / 2 { field | !mask } else { field };
        let inserted = u64::from(a) & !(mask << offset) | (u64::from(b) & mask) << offset;
        let (lowest, first_unlike_sign) = (highest(a & a.wrapping_neg()), highest(a ^ (a as i32 >> 31) as u32));
        [
            field as u32,
            signed as u32,
            inserted as u32,
            a.reverse_bits(),
            a.count_ones(),
            lowest,
            highest(a),
            first_unlike_sign,
        ]
    });
}

#[test]
fn wide_integers_round_once_to_floats() {
    // Each is just past a tie in f32, by less than an f64 can hold.
    let past_ties = (54..63).flat_map(|bit| [1u64, 3].map(|odd| (1 << bit) + (odd << (bit - 24))));
    let mut inputs: Vec<u64> = past_ties.flat_map(|tie| [tie + 1, tie - 1, !tie, tie]).collect();
    inputs.extend(awkward_bits(2000));
    let stage = expression("uint64_t", "dvec4", "dvec4(float(x), float(int64_t(x)), double(x), double(int64_t(x)))");
    check("conversion", &stage, &inputs, |n| [(n as f32).into(), (n as i64 as f32).into(), n as f64, n as i64 as f64]);
}

#[test]
fn doubles_truncate_to_wide_integers() {
    let inputs: Vec<f64> = awkward_bits(2000).into_iter().map(|n| n as i64 as f64 / 1.5).collect();
    let source = "u64vec3(int64_t(x), uint64_t(abs(x) * 2.5lf), uint(min(abs(x), 4294967295.5lf)))";
    let reference = |x: f64| [x as i64 as u64, (x.abs() * 2.5) as u64, (x.abs() as u32).into()];
    check("conversion", &expression("double", "u64vec3", source), &inputs, reference);
}

#[test]
fn floats_of_both_widths_saturate_to_unsigned_words() {
    let inputs = [-1e20, -1.5, 7.9, 3e9, 4294967296.0, 4e10, 1e20, f32::INFINITY, f32::NAN];
    let source = expression("float", "uvec2", "uvec2(uint(x), uint(double(x)))");
    check("saturation", &source, &inputs, |x| [x as u32; 2]);
}

#[test]
fn a_double_rounds_to_a_half_in_one_step() {
    // A number a hair from the midpoint of two halves rounds to that midpoint as an f32.
    let cases = (0..f16::MAX.to_bits()).flat_map(|low| {
        let middle = (f16::from_bits(low).to_f64() + f16::from_bits(low + 1).to_f64()) / 2.0;
        [(middle.next_down(), low), (middle, low + low % 2), (-middle.next_up(), (low + 1) | 0x8000)]
    });
    let (inputs, nearest): (Vec<f64>, Vec<u16>) = cases.unzip();
    assert_eq!(map::<f64, u16>(&expression("double", "float16_t", "float16_t(x)"), &inputs), nearest);

    let asm = Asm::new("f64", "f16", "%y = OpFConvert %f16 %x");
    let stage = Asm { annotations: "OpDecorate %y FPRoundingMode RTZ", ..asm }.stage();
    let truncated: Vec<u16> = (0..f16::MAX.to_bits()).flat_map(|low| [low, low, low | 0x8000]).collect();
    assert_eq!(map::<f64, u16>(&stage, &inputs), truncated);
}

#[test]
fn half_arithmetic_rounds_after_each_step() {
    let mut random = fastrand::Rng::with_seed(16);
    let inputs: Vec<[u16; 2]> = (0..4000).map(|_| [random.u16(1..0x5800), random.u16(0x8001..0xd800)]).collect();
    let source = "f16vec4 f(f16vec2 x) { precise f16vec4 y = f16vec4(x.x + x.y, x.x / x.y, x.x * x.y + x.x, sqrt(x.x)); return y; }";
    check("f16 arithmetic", &function("f16vec2", "f16vec4", source), &inputs, |bits| {
        let [a, b] = bits.map(f16::from_bits);
        [a + b, a / b, a * b + a, f16::from_f32(a.to_f32().sqrt())].map(f16::to_bits)
    });
}

#[test]
fn half_angles_convert_by_half_constants() {
    let source = "f16vec2 f(f16vec2 x) { return f16vec2(degrees(x.x), radians(x.y)); }";
    let inputs = Vec::from_iter((1..0x5800u16).step_by(7).map(|bits| [bits; 2]));
    check("f16 angles", &function("f16vec2", "f16vec2", source), &inputs, |[bits, _]| {
        [1f64.to_degrees(), 1f64.to_radians()].map(|factor| (f16::from_bits(bits) * f16::from_f64(factor)).to_bits())
    });
}

#[test]
fn quantising_flushes_denormals_and_overflows() {
    let stage = Asm::new("f32", "f32", "%y = OpQuantizeToF16 %f32 %x").stage();
    let found: Vec<u32> = map(&stage, &[1.0004f32, -1e-5, 6.2e-5, 70_000.0]);
    assert_eq!(found, [1.0, -0.0, f16::from_f32(6.2e-5).to_f32(), f32::INFINITY].map(f32::to_bits));
}

#[test]
fn products_fuse_unless_precise() {
    let source = "vec3 f(vec2 x) { precise float apart = x.x * x.x - x.y; return vec3(x.x * x.x - x.y, apart, x.x * x.y - x.y * x.x); }";
    let inputs: Vec<[f32; 2]> = (1..100).map(|n| 1.0 + n as f32 / 977.0).map(|x| [x, x * x]).collect();
    check("contraction", &function("vec2", "vec3", source), &inputs, |[x, y]| [x.mul_add(x, -y), 0.0, 0.0]);
}

#[test]
fn a_constant_factor_joins_the_scaling_of_an_angle_unless_precise() {
    // Merged, the two constants make exactly one, so whole turns leave no error however many they are.
    let source = "vec3 f(float x) {
        precise float angle = x * 6.2831855;
        float copy = floatBitsToUint(angle) == 1 ? 0.0 : angle;
        return vec3(sin(x * 6.2831855), cos(6.2831855 * x), sin(angle) - sin(copy));
    }";
    let inputs: Vec<f32> = (1..100).map(|n| (n * 1013) as f32).collect();
    check("whole turns", &function("float", "vec3", source), &inputs, |_| [0f32, 1.0, 0.0]);
}

#[test]
fn a_remainder_by_a_power_of_two_is_the_plain_formula_s() {
    let source = "vec2 f(float x) { return vec2(mod(x, 4.0), mod(x, 3.0)); }";
    let inputs = [-1e-9f32, -4.0, -5.5, 0.3, 7.25, 1e30, 16_777_215.0];
    let remainder = |x: f32, divisor: f32| x - (x / divisor).floor() * divisor;
    check("mod", &function("float", "vec2", source), &inputs, |x| [remainder(x, 4.0), remainder(x, 3.0)]);
}

#[test]
fn comparisons_know_ordered_from_unordered() {
    let numbers = [f32::NAN, -1.0, 0.0, -0.0, f32::INFINITY];
    let inputs: Vec<[f32; 2]> = numbers.iter().flat_map(|&a| numbers.map(|b| [a, b])).collect();
    type Test = fn(&f32, &f32) -> bool;
    let tests: [(&str, Test); 6] = [
        ("Equal", f32::eq),
        ("NotEqual", f32::ne),
        ("LessThan", f32::lt),
        ("LessThanEqual", f32::le),
        ("GreaterThan", f32::gt),
        ("GreaterThanEqual", f32::ge),
    ];
    for (name, holds) in tests {
        let body = format!(
            "%a = OpCompositeExtract %f32 %x 0; %b = OpCompositeExtract %f32 %x 1
            %p = OpFOrd{name} %bool %a %b; %q = OpFUnord{name} %bool %a %b
            %m = OpSelect %u32 %p %1 %0; %n = OpSelect %u32 %q %1 %0; %y = OpCompositeConstruct %u32x2 %m %n"
        );
        check(name, &Asm::new("f32x2", "u32x2", &body).stage(), &inputs, |[a, b]| {
            let unordered = a.is_nan() || b.is_nan();
            [!unordered && holds(&a, &b), unordered || holds(&a, &b)].map(u32::from)
        });
    }
}

#[test]
fn constants_keep_their_bits() {
    let declarations = "%zero = OpConstant %f32 0.0; %minus = OpConstant %f32 -0.0
        %nan = OpConstant %f32 2141192193; %other_nan = OpConstant %f32 2141192194
        %all = OpConstantComposite %f32x4 %zero %minus %nan %other_nan";
    let stage = Asm { declarations, ..Asm::new("u32", "u32x4", "%y = OpBitcast %u32x4 %all") }.stage();
    check("constants", &stage, &[0u32], |_| [0u32, 1 << 31, 0x7fa0_0001, 0x7fa0_0002]);
}

#[test]
fn specialisation_reaches_expressions_array_lengths_and_every_width() {
    let mut stage = function(
        "uint",
        "i64vec4",
        "layout(constant_id = 0) const int N = 2;
        layout(constant_id = 1) const bool NEGATE = false;
        layout(constant_id = 2) const int8_t SMALL = int8_t(1);
        layout(constant_id = 3) const int64_t LARGE = 1l;
        layout(constant_id = 4) const int KEPT = 9;
        const int LENGTH = N * 2 + ivec2(KEPT, N).y;
        const int SIGNED = NEGATE ? -LENGTH : LENGTH;
        i64vec4 f(uint x) { int cells[LENGTH]; return i64vec4(cells.length() + KEPT, SIGNED, SMALL, LARGE); }",
    );
    check("the defaults", &stage, &[0u32], |_| [15i64, 6, 1, 1]);
    let values = &mut stage.specialisation;
    values.set(0, &5i32.to_ne_bytes()).set(1, &7u32.to_ne_bytes()).set(2, &[0xfd]).set(3, &(1i64 << 40).to_ne_bytes());
    check("the given values", &stage, &[0u32], |_| [24i64, -15, -3, 1 << 40]);
}

#[test]
fn a_module_of_the_other_byte_order_reads_the_same() {
    let words = Asm::new("u32", "u32", "%y = OpIMul %u32 %x %7").words();
    let bytes: Vec<u8> = words.into_iter().flat_map(u32::to_be_bytes).collect();
    check("a product", &Shader::from_bytes(&bytes).unwrap().main(), &[3u32], |x| x * 7);
}
