//! The builder's folds, and the ranges that they rest on, change no result.

use fastrand::Rng;
use quadrille::ir::{Builder, Constant, Lanes, Memory, Op, Space, Type, Value, interpret};

const LANES: Lanes = Lanes::SUBGROUP;

/// A value, with what each lane must hold by [`Op::eval`] alone.
type Known = (Value, Vec<Constant>);

/// Numbers that folds look for, and their neighbours.
fn interesting(random: &mut Rng, ty: Type) -> Constant {
    let floats = [0.0, -0.0, 1.0, -1.0, 0.5, 4.0, 3.0, 1e-38, 2f64.powi(127), 65504.0, f64::INFINITY];
    let power = 1u64 << random.u32(..ty.bits());
    let integers = [0, 1, random.u64(..40), power, power - 1, power + 1, random.u64(..), 0xffff];
    let integer = random.choice(integers).unwrap();
    match ty {
        Type::F32 => (random.choice(floats).unwrap() as f32).into(),
        Type::F64 => random.choice(floats).unwrap().into(),
        _ => Constant::new(ty, if random.u8(..4) == 0 { integer.wrapping_neg() } else { integer }),
    }
}

fn is_nan(constant: Constant) -> bool {
    constant.ty().is_float() && Op::FNe.eval(&[constant; 2]) == true.into()
}

/// Adds a random operation on recent values and constants, unless it makes a NaN, whose bits are open.
fn extend(b: &Builder, random: &mut Rng, values: &mut Vec<Known>) {
    let ops =
        if random.bool() { Op::ALL } else { &Op::ALL[..=Op::ALL.iter().position(|&op| op == Op::Select).unwrap()] };
    let op = *random.choice(ops).unwrap();
    let mut operand = |ty| {
        let earlier = values.iter().rev().filter(|known| b.ty(known.0) == ty).nth(random.usize(..4));
        let constant = interesting(random, ty);
        earlier.filter(|_| random.u8(..3) > 0).cloned().unwrap_or((b.constant(constant), vec![constant; LANES.count()]))
    };
    let forms = op.operand_types();
    let operands: Vec<Known> = forms[values.len() % forms.len()].iter().map(|&ty| operand(ty)).collect();
    let eval = |lane: usize| op.eval(&operands.iter().map(|operand| operand.1[lane]).collect::<Vec<_>>());
    let expected: Vec<Constant> = (0..LANES.count()).map(eval).collect();
    if !expected.iter().copied().any(is_nan) {
        values.push((b.op(op, &operands.iter().map(|operand| operand.0).collect::<Vec<_>>()), expected));
    }
}

fn bits(b: &Builder, value: Value) -> Value {
    match b.ty(value) {
        Type::Bool => b.typed::<bool>(value).select(1u64, 0).value(),
        Type::I32 => b.typed::<u32>(value).to_u64().value(),
        Type::I64 => value,
        Type::F32 | Type::F64 => bits(b, b.op(Op::ToBits, &[value])),
    }
}

#[test]
fn folded_programs_give_what_their_operations_define() {
    for seed in 0..1500 {
        let (mut random, b) = (Rng::with_seed(seed), Builder::new(Some(LANES)));
        let row = |row: usize| b.argument().place(Space::Global).at(b.lane_index() * 8).plus(row * 8 * LANES.count());
        let input: Vec<Constant> = (0..LANES.count()).map(|_| interesting(&mut random, Type::I32)).collect();
        let lanes = (0..LANES.get()).map(Constant::from).collect();
        let mut values = vec![(b.lane_index().value(), lanes), (row(0).load::<u32>().value(), input.clone())];
        (0..60).for_each(|_| extend(&b, &mut random, &mut values));
        values.iter().enumerate().for_each(|(i, known)| row(i).store(b.typed::<u64>(bits(&b, known.0))));

        let mut words: Vec<u64> = input.iter().map(|constant| constant.bits()).collect();
        words.resize(values.len() * LANES.count(), 0);
        let (function, mut memory) = (b.finish(), Memory::default());
        let address = memory.writable(bytemuck::cast_slice_mut(&mut words));
        interpret(&function, address, &mut memory).unwrap();
        for (i, (found, known)) in words.chunks(LANES.count()).zip(&values).enumerate() {
            let expected: Vec<u64> = known.1.iter().map(|constant| constant.bits()).collect();
            assert_eq!(found, expected, "seed {seed}, value {i} of\n{function}");
        }
    }
}

#[test]
fn division_by_a_constant_is_exact() {
    let mut random = Rng::with_seed(1);
    let divisors =
        (1..300).chain([641, 0x7fff_ffff, 0x8000_0000, 0x8000_0001]).flat_map(|k: u32| [k, k.wrapping_neg()]);
    for (divisor, op) in divisors.flat_map(|k| [Op::UDiv, Op::URem, Op::SDiv, Op::SRem].map(|op| (k, op))) {
        let (b, mask) = (Builder::new(Some(LANES)), u32::MAX >> random.u32(..3));
        let place = b.argument().place(Space::Global).at(b.lane_index() * 4);
        place.store(b.typed::<u32>(b.op(op, &[(place.load::<u32>() & mask).value(), b.constant(divisor)])));
        let function = b.finish();
        assert!(!function.to_string().contains(op.name()), "{function}");

        let multiple = mask / divisor * divisor;
        let dividends = [0, divisor - 1, divisor, multiple.wrapping_sub(1), multiple, 1 << 31, mask, random.u32(..)];
        let (mut words, mut memory) = (dividends, Memory::default());
        let address = memory.writable(bytemuck::cast_slice_mut(&mut words));
        interpret(&function, address, &mut memory).unwrap();
        let expected = dividends.map(|n| op.eval(&[(n & mask).into(), divisor.into()]).bits() as u32);
        assert_eq!(words, expected, "{op:?} by {divisor}");
    }
}

#[test]
fn a_second_clamp_is_dropped_only_where_it_changes_nothing() {
    const BOUNDS: [f32; 5] = [-1.0, -0.0, 0.0, 1.0, f32::INFINITY];
    let input = [f32::NAN, -2.0, -1.0, -0.0, 0.0, 0.5, 1.0, f32::INFINITY];
    for choice in 0..BOUNDS.len().pow(4) {
        let bound = |step: u32| BOUNDS[choice / BOUNDS.len().pow(step) % BOUNDS.len()];
        let b = Builder::new(Some(LANES));
        let place = b.argument().place(Space::Global).at(b.lane_index() * 4);
        let once = place.load::<f32>().clamp(bound(0), bound(1));
        let twice = once.clamp(bound(2), bound(3));
        if [0, 1, 2, 3].map(|step| bound(step).to_bits()) == [0f32, 1.0, 0.0, 1.0].map(f32::to_bits) {
            assert_eq!(twice.value(), once.value());
        }
        place.store(twice);

        let (mut found, mut memory) = (input, Memory::default());
        let address = memory.writable(bytemuck::cast_slice_mut(&mut found));
        interpret(&b.finish(), address, &mut memory).unwrap();
        let clamp = |x: f32, step| Some(x).filter(|&x| x > bound(step)).unwrap_or(bound(step));
        let clamp = |x: f32, step| Some(clamp(x, step)).filter(|&x| x < bound(step + 1)).unwrap_or(bound(step + 1));
        assert_eq!(found.map(f32::to_bits), input.map(|x| clamp(clamp(x, 0), 2).to_bits()), "choice {choice}");
    }
}
