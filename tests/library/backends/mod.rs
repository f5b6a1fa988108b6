//! Every back end, at every lane count, leaves the same bytes in memory as the interpreter.

mod addresses;
mod calls;
mod loops;
mod memory;
mod operations;
#[cfg(target_os = "linux")]
mod pages;
mod programs;

use std::io::Write;
use std::sync::LazyLock;

use quadrille::backend::Backend;
use quadrille::ir::{Builder, Constant, Function, Lanes, Memory, Op, Type, U32, Value, interpret};
use quadrille::pipeline::Generator;
use quadrille_runtime::abi::{READABLE_SLACK, SCRATCH_ALIGNMENT};

const LANE_COUNTS: [Lanes; 4] = [Lanes::QUAD, Lanes::SUBGROUP, Lanes::new(16), Lanes::MAX];

static AVAILABLE: LazyLock<Vec<Backend>> = LazyLock::new(|| {
    let (available, missing): (Vec<_>, _) = Backend::ALL.into_iter().partition(|backend| backend.is_available());
    missing.iter().for_each(|backend| announce_skip(&format!("{backend}: this CPU lacks it")));
    available
});

/// Writes past the test harness, which hides what `eprintln!` prints.
pub fn announce_skip(what: &str) {
    std::io::stderr().write_all(format!("skipping {what}\n").as_bytes()).unwrap();
}

fn backends_for(lanes: Lanes) -> impl Iterator<Item = Backend> {
    AVAILABLE.iter().copied().filter(move |&backend| backend == Backend::Cranelift || lanes >= Lanes::SUBGROUP)
}

/// Compiles a kernel and runs it once.
///
/// # Safety
/// It must touch no memory but its own and `argument`.
unsafe fn run(backend: Backend, function: &Function, argument: &mut [u8]) -> quadrille::Result<()> {
    let kernel = Generator::new(backend, None).compile(function.clone(), "test")?;
    let mut scratch = vec![0xc3u8; kernel.scratch_size() + SCRATCH_ALIGNMENT + READABLE_SLACK];
    let start = scratch.as_ptr().align_offset(SCRATCH_ALIGNMENT);
    // SAFETY: the scratch memory is as the kernel asks, and the caller answers for the rest.
    unsafe { kernel.entry()(argument.as_mut_ptr(), scratch[start..].as_mut_ptr()) };
    Ok(())
}

/// Runs a kernel whose argument is a copy of `input` everywhere, and says where a result differs.
fn compare(function: &Function, input: &[u8]) -> Result<(), String> {
    let padded = [input, &[0x5a; READABLE_SLACK]].concat();
    let mut expected = padded.clone();
    let mut memory = Memory::default();
    let address = memory.writable(&mut expected);
    interpret(function, address, &mut memory).map_err(|trap| trap.to_string())?;

    let lanes = function.lanes.unwrap();
    for backend in backends_for(lanes) {
        let mut found = padded.clone();
        // SAFETY: the interpreter saw the kernel stay inside its argument.
        unsafe { run(backend, function, &mut found) }.map_err(|error| error.to_string())?;
        let words = |bytes: &[u8]| bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect::<Vec<_>>();
        let pairs = words(&found).into_iter().zip(words(&expected));
        if let Some((index, (found, expected))) = pairs.enumerate().find(|(_, pair)| pair.0 != pair.1) {
            let (lanes, byte) = (lanes.get(), 4 * index);
            return Err(format!("{backend} at {lanes} lanes left {found:#x}, not {expected:#x}, at byte {byte}"));
        }
    }
    Ok(())
}

fn random_bytes(random: &mut fastrand::Rng, count: usize) -> Vec<u8> {
    (0..count).map(|_| random.u8(..)).collect()
}

/// The values of a type at which operations are likeliest to go wrong.
fn edge_values(ty: Type) -> Vec<Constant> {
    let floats = [
        0.0,
        0.5,
        1.0,
        1.5,
        2.5,
        0.1,
        3e-8,
        5.97e-8,
        6.1e-5,
        2049.0,
        65504.0,
        65519.9,
        65520.0,
        8388607.5,
        2147483520.0,
        2147483647.5,
        2147483648.0,
        2147483648.5,
        4294967040.0,
        4294967296.0,
        1e-40,
        1e-310,
        3e38,
        1e300,
        f64::INFINITY,
    ];
    let floats = floats.into_iter().flat_map(|x| [x, -x]).chain([f64::NAN]);
    let words = [0, 1, 2, 3, 7, 15, 16, 31, 32, 33, 63, 64, 0x3ff, 0x7c00, 0x7c01, 0x8000, 0x1ff_ffff, 0x7fff_ffff];
    let words =
        words.into_iter().chain([0x8000_8000, 0x8080_8080, 0x0281_0300, 0x9e37_79b9]).flat_map(|x: u32| [x, !x]);
    let longs = [0, 1, 3, 10, (1 << 31), u32::MAX.into(), 1 << 32, (1 << 32) + 1, (1 << 53) + 1, 0x9e37_79b9_7f4a_7c15];
    match ty {
        Type::Bool => vec![false.into(), true.into()],
        Type::I32 => words.map(Constant::from).collect(),
        Type::I64 => longs.into_iter().chain([u64::MAX >> 1]).flat_map(|x| [x, !x]).map(Constant::from).collect(),
        Type::F32 => floats.map(|x| (x as f32).into()).collect(),
        Type::F64 => floats.map(Constant::from).collect(),
    }
}

/// `op` on `args`, with no bit of the result left open, unless the result is itself a NaN.
fn apply(b: &Builder, op: Op, args: &[Value]) -> Value {
    match op {
        Op::ToBits | Op::FloatToHalf => b.op(op, &[without_nan(b, args[0])]),
        _ => b.op(op, args),
    }
}

/// A float, or if it is a NaN, whose sign and payload are open, a number that is unlikely to arise otherwise.
fn without_nan(b: &Builder, float: Value) -> Value {
    let marker = if b.ty(float) == Type::F32 { b.constant(123.25f32) } else { b.constant(123.25f64) };
    b.op(Op::Select, &[b.op(Op::FEq, &[float, float]), float, marker])
}

/// The low and the high word of a value of any type.
fn words_of(b: &Builder, value: Value) -> [U32<'_>; 2] {
    match b.ty(value) {
        Type::Bool => [b.typed::<bool>(value).select(1, 0), b.splat(0)],
        Type::I32 => [b.typed(value), b.splat(0)],
        Type::I64 => [b.typed::<u64>(value).low(), b.typed::<u64>(value).high()],
        Type::F32 | Type::F64 => words_of(b, apply(b, Op::ToBits, &[value])),
    }
}

/// The value of a type that a low and a high word spell.
fn from_words(ty: Type, [low, high]: [U32; 2]) -> Value {
    match ty {
        Type::Bool => (low & 1).ne(0).value(),
        Type::I32 => low.value(),
        Type::I64 => low.join(high).value(),
        Type::F32 => low.bitcast::<f32>().value(),
        Type::F64 => low.join(high).bitcast::<f64>().value(),
    }
}

#[test]
fn back_ends_have_names() {
    for backend in Backend::ALL {
        assert_eq!(backend.to_string().parse::<Backend>().unwrap(), backend);
    }
    let error = "sse".parse::<Backend>().unwrap_err().to_string();
    assert!(error.contains("\"sse\"") && error.contains("cranelift, avx2 or avx512"), "{error}");
}

#[test]
fn only_available_back_ends_can_be_required() {
    assert_eq!(Some(&Backend::widest()), AVAILABLE.last());
    for backend in Backend::ALL {
        assert_eq!(backend.require().is_ok(), AVAILABLE.contains(&backend));
    }
}
