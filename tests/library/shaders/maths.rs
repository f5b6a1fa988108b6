//! GLSL.std.450 against f64: dense sweeps of the elementary functions, and spot checks of the rest.

use std::f32::consts::PI;
use std::ops::RangeInclusive;

use super::assembler::Asm;
use super::{check, expression, function, map};

const SWEEP_POINTS: usize = 1 << 18;

/// Points spaced evenly by value, and as many spaced evenly by bit pattern, which reach every magnitude.
fn sweep(range: &RangeInclusive<f32>) -> Vec<f32> {
    let (low, high) = (*range.start(), *range.end());
    let rank = |x: f32| f64::from(x.abs().to_bits()).copysign(x.into());
    let steps = (0..=SWEEP_POINTS).map(|step| step as f64 / SWEEP_POINTS as f64);
    let points = steps.flat_map(|t| {
        let ranked = rank(low) + (rank(high) - rank(low)) * t;
        [
            f64::from(low) * (1.0 - t) + f64::from(high) * t,
            f64::from(f32::from_bits(ranked.abs() as u32)).copysign(ranked),
        ]
    });
    points.map(|x| x as f32).filter(|x| x.is_normal()).collect()
}

fn ulps(found: f32, exact: f64) -> f64 {
    let size = (exact as f32).abs();
    (f64::from(found) - exact).abs() / f64::from(size.next_up() - size)
}

#[derive(Clone, Copy)]
enum Measure {
    Absolute,
    Ulps,
}

struct Sweep {
    expression: &'static str,
    exact: fn(f64) -> f64,
    range: RangeInclusive<f32>,
    measure: Measure,
    /// The most that Vulkan allows at `x`. Where it only says "inherited", this is tighter than any reading of that.
    allowed: fn(f64) -> f64,
}

fn sweeps() -> Vec<Sweep> {
    use Measure::{Absolute, Ulps};
    let sweep = |expression, exact, range, measure, allowed| Sweep { expression, exact, range, measure, allowed };
    let (tiny, huge) = (f32::MIN_POSITIVE, f32::MAX);
    vec![
        sweep("sin(x)", f64::sin, -PI..=PI, Absolute, |_| 2f64.powi(-11)),
        sweep("cos(x)", f64::cos, -PI..=PI, Absolute, |_| 2f64.powi(-11)),
        sweep("sin(x)", f64::sin, -1000.0..=1000.0, Absolute, |_| 2f64.powi(-11)),
        sweep("tan(x)", f64::tan, -1.5..=1.5, Ulps, |_| 4096.0),
        sweep("asin(x)", f64::asin, -1.0..=1.0, Ulps, |_| 4096.0),
        sweep("acos(x)", f64::acos, -1.0..=1.0, Ulps, |_| 4096.0),
        sweep("atan(x)", f64::atan, -1e30..=1e30, Ulps, |_| 4096.0),
        sweep("atan(x, -1.0)", |x| x.atan2(-1.0), -100.0..=100.0, Ulps, |_| 4096.0),
        sweep("exp2(x)", f64::exp2, -126.0..=127.99, Ulps, |x| 3.0 + 2.0 * x.abs()),
        sweep("exp(x)", f64::exp, -87.0..=88.0, Ulps, |x| 3.0 + 2.0 * x.abs()),
        sweep("log2(x)", f64::log2, 0.5..=2.0, Absolute, |_| 2f64.powi(-21)),
        sweep("log2(x)", f64::log2, tiny..=0.5, Ulps, |_| 3.0),
        sweep("log2(x)", f64::log2, 2.0..=huge, Ulps, |_| 3.0),
        sweep("log(x)", f64::ln, 0.5..=2.0, Absolute, |_| 2f64.powi(-21)),
        sweep("log(x)", f64::ln, tiny..=0.5, Ulps, |_| 3.0),
        sweep("log(x)", f64::ln, 2.0..=huge, Ulps, |_| 3.0),
        sweep("pow(x, 2.25)", |x| x.powf(2.25), 0.001..=1000.0, Ulps, |x| 16.0 + 16.0 * x.log2().abs()),
        sweep("pow(x, 21.0)", |x| x.powi(21), 0.1..=10.0, Ulps, |_| 21.0),
        sweep("sqrt(x)", f64::sqrt, tiny..=huge, Ulps, |_| 0.5),
        sweep("inversesqrt(x)", |x| x.sqrt().recip(), tiny..=huge, Ulps, |_| 2.0),
        sweep("sinh(x)", f64::sinh, -88.0..=88.0, Ulps, |x| 16.0 + 2.0 * x.abs()),
        sweep("cosh(x)", f64::cosh, -88.0..=88.0, Ulps, |x| 4.0 + 2.0 * x.abs()),
        sweep("tanh(x)", f64::tanh, -1000.0..=1000.0, Ulps, |_| 16.0),
        sweep("asinh(x)", f64::asinh, -1e30..=1e30, Ulps, |_| 16.0),
        sweep("acosh(x)", f64::acosh, 1.125..=1e30, Ulps, |_| 16.0),
        sweep("atanh(x)", f64::atanh, -0.999..=0.999, Ulps, |_| 16.0),
    ]
}

#[test]
fn elementary_functions_are_as_exact_as_vulkan_asks_and_the_manual_says() {
    let mut table = String::new();
    for Sweep { expression: text, exact, range, measure, allowed } in sweeps() {
        let inputs = sweep(&range);
        let mut worst = 0f64;
        for (&x, found) in inputs.iter().zip(map::<f32, f32>(&expression("float", "float", text), &inputs)) {
            let error = match measure {
                Measure::Absolute => (f64::from(found) - exact(x.into())).abs(),
                Measure::Ulps => ulps(found, exact(x.into())),
            };
            assert!(error <= allowed(x.into()), "{text} at {x:e} is {found:e}, which is off by {error:e}");
            worst = worst.max(error);
        }
        let worst = match measure {
            Measure::Absolute => format!("{worst:.1e}"),
            Measure::Ulps => format!("{worst:.1} ULP"),
        };
        let short = |x: &f32| if (1e-3..1e4).contains(&x.abs()) { format!("{x}") } else { format!("{x:.0e}") };
        table += &format!("| `{text}` | {} to {} | {worst} |\n", short(range.start()), short(range.end()));
    }
    assert!(include_str!("../../../docs/shaders.md").contains(&table), "docs/shaders.md should have:\n{table}");
}

#[test]
fn special_arguments_give_the_results_that_shaders_count_on() {
    let infinity = f32::INFINITY;
    let cases = [
        ("sin(x)", PI / 2.0, 1.0),
        ("cos(x)", 0.0, 1.0),
        ("cos(x)", PI, -1.0),
        ("exp(x)", 0.0, 1.0),
        ("exp(x)", -infinity, 0.0),
        ("exp(x)", 89.0, infinity),
        ("cosh(x)", 89.0, infinity),
        ("sinh(x)", -89.0, -infinity),
        ("exp2(x)", -7.0, 1.0 / 128.0),
        ("log2(x)", 1024.0, 10.0),
        ("log(x)", 1.0, 0.0),
        ("log(x)", 0.0, -infinity),
        ("log(x)", infinity, infinity),
        ("pow(x, 0.01)", 0.0, 0.0),
        ("pow(x, x)", 0.0, 1.0),
        ("pow(x, 2.0)", -3.0, 9.0),
        ("tanh(x)", -1e30, -1.0),
        ("atan(x, x)", 0.0, 0.0),
        ("max(0.0, x) + clamp(x, 0.0, 1.0)", f32::NAN, 0.0),
        ("float(isnan(exp(x)) && isnan(log(x)) && isnan(sin(x)))", f32::NAN, 1.0),
    ];
    for (text, x, expected) in cases {
        check(text, &expression("float", "float", text), &[x], |_| expected);
    }
}

#[test]
fn sines_and_cosines_never_pass_one() {
    let near = |x: f32| (x.to_bits() - 50_000..x.to_bits() + 50_000).map(f32::from_bits);
    let inputs: Vec<f32> = near(PI / 2.0).chain(near(PI)).chain(sweep(&(-f32::MAX..=f32::MAX))).collect();
    let found: Vec<[f32; 2]> = map(&expression("float", "vec2", "vec2(sin(x), cos(x))"), &inputs);
    assert!(found.as_flattened().iter().all(|y| y.abs() <= 1.0));
}

#[test]
fn floats_split_and_scale_exactly_at_both_widths() {
    let inputs = [0.0, 1.0, -2.75, 3e38, 1e-42, -0.3f32];
    for ty in ["float", "double"] {
        let source = format!(
            "dvec4 f(float single) {{
                {ty} x = single, whole; int exponent;
                {ty} significand = frexp(x, exponent), fraction = modf(x, whole);
                return dvec4(significand, ldexp(significand, exponent), fraction, whole);
            }}"
        );
        check(ty, &function("float", "dvec4", &source), &inputs, |x| {
            let x = f64::from(x);
            let significand = if x == 0.0 { 0.0 } else { x / (x.abs().log2().floor() + 1.0).exp2() };
            [significand, x, x.fract(), x.trunc()]
        });
    }
}

#[test]
fn scaling_reaches_across_the_whole_range_and_rounds_once() {
    let mut random = fastrand::Rng::with_seed(2);
    let finite = |_| [random.u32(1..f32::INFINITY.to_bits()), random.i32(-400..400).cast_unsigned()];
    let source = "uint f(uvec2 x) { return floatBitsToUint(ldexp(uintBitsToFloat(x.x), int(x.y))); }";
    check("ldexp", &function("uvec2", "uint", source), &Vec::from_iter((0..4000).map(finite)), |[x, exponent]| {
        ((f64::from(f32::from_bits(x)) * 2f64.powi(exponent.cast_signed())) as f32).to_bits()
    });
}

#[test]
fn an_exponent_of_64_bits_is_not_cut() {
    let stage = Asm {
        annotations: r#"%glsl = OpExtInstImport "GLSL.std.450""#,
        declarations: "%base = OpConstant %f32 1.5",
        ..Asm::new("u64", "f32", &format!("%y = OpExtInst %f32 %glsl {} %base %x", spirv::GlslStd450Op::Ldexp as u32))
    }
    .stage();
    assert_eq!(map::<i64, f32>(&stage, &[3, -1, i64::MIN + 1, -1 << 32]), [12.0, 0.75, 0.0, 0.0]);
}

#[test]
fn common_and_geometric_functions_give_worked_answers() {
    let cases: [(&str, [f32; 4]); 14] = [
        ("vec4(roundEven(-x.x * 2.5), trunc(-x.y / 0.7), fract(-x.x / 4.0), sign(-x.z))", [-2.0, -2.0, 0.75, -1.0]),
        ("vec4(mod(-x.x, x.z), mix(x.y, x.w, 0.25), step(x.y, x.y), smoothstep(x.x, x.z, x.y))", [2.0, 2.5, 1.0, 0.5]),
        ("vec4(length(x.zw), distance(x.xy, x.wy), normalize(x.zw))", [5.0, 3.0, 0.6, 0.8]),
        ("vec4(cross(x.xyz, x.yzw), dot(x, x))", [-1.0, 2.0, -1.0, 30.0]),
        ("vec4(reflect(x.xy, vec2(0, 1)), faceforward(x.xy, x.zw, x.xx))", [1.0, -2.0, -1.0, -2.0]),
        (
            "vec4(refract(x.zw * vec2(0.2, -0.2), vec2(0, 1), 4.0 / 3.0), refract(x.zw / 5.0, vec2(0, 1), 2.0))",
            [0.8, -0.6, 0.0, 0.0],
        ),
        ("vec4(mat2(x) * x.xy, x.xy * mat2(x))", [7.0, 10.0, 5.0, 11.0]),
        ("vec4(mat2(x) * transpose(mat2(x)))", [10.0, 14.0, 14.0, 20.0]),
        ("vec4(outerProduct(x.xyz, x.zw)[1], (mat3x2(x, x.xy) * mat2x3(x, x.xy))[1].y)", [4.0, 8.0, 12.0, 16.0]),
        ("vec4(inverse(mat2(x)))", [-2.0, 1.0, 1.5, -0.5]),
        ("vec4(inverse(mat3(x, x.wzx, x.xx)) * x.wwz, determinant(mat3(x, x.wzx, x.xx)))", [0.0, 1.0, 0.0, -1.0]),
        ("inverse(mat4(x, x.yzwx, x.zwxy, x.wxyz)) * x.zwxy", [0.0, 0.0, 1.0, 0.0]),
        (
            "vec4(unpackSnorm4x8(packSnorm4x8(-x / 3.0)).xw, unpackUnorm2x16(packUnorm2x16(x.xy / 3.0)))",
            [-42.0 / 127.0, -1.0, 1.0 / 3.0, 2.0 / 3.0],
        ),
        (
            "vec4(unpackHalf2x16(packHalf2x16(x.zw)), packUnorm4x8(x / 255.0) >> 16, degrees(radians(x.w)))",
            [3.0, 4.0, 1027.0, 4.0],
        ),
    ];
    for (text, expected) in cases {
        let found = map::<_, [f32; 4]>(&expression("vec4", "vec4", text), &[[1f32, 2.0, 3.0, 4.0]])[0];
        assert!(found.iter().zip(expected).all(|(x, y)| (x - y).abs() < 1e-5), "{text} is {found:?}, not {expected:?}");
    }
}
