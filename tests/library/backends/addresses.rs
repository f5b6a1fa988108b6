//! Random index arithmetic: whatever shapes are proven or guessed for it, and whichever loads merge, each lane reaches
//! its own place, or none if that is out of bounds.

use fastrand::Rng;
use quadrille::ir::{AtomicOp, Builder, Element, Lanes, Op, Space, U32};

use super::{LANE_COUNTS, compare, random_bytes};

/// The argument has so many bytes of each of: numbers to compute with, memory to load from, and memory to store to.
const AREA: usize = 1024;
const NUMBERS: usize = 8;
const ROUNDS: usize = 6;
const MAX_LOADS: usize = 5;
/// Then come the loaded values, in rows of this size.
const ROW: usize = 4 * Lanes::MAX.count();

/// A number that is the same in all lanes, or in each quad, and that the compiler may or may not know.
fn number<'b>(b: &'b Builder, random: &mut Rng) -> U32<'b> {
    let unknown = b.argument().place(Space::Constant).plus(4 * random.usize(..NUMBERS));
    match random.u8(..4) {
        0 => b.splat(random.u32(..40)),
        1 => unknown.at(b.lane_index() / 4 * 4).load(),
        _ => unknown.load::<u32>() << random.u32(..6),
    }
}

fn index<'b>(b: &'b Builder, random: &mut Rng, depth: u32) -> U32<'b> {
    let Some(below) = depth.checked_sub(1) else { return b.lane_index() };
    let x = index(b, random, below);
    let (shift, mask) = (random.u32(..5), (1 << random.u32(1..7)) - 1);
    match random.u8(..13) {
        0..=2 => x + number(b, random),
        3 => x + index(b, random, below / 2),
        4 => x - (x & mask),
        5 => x * random.u32(1..9),
        6 => x << shift,
        7 => x >> shift,
        8 => (x.signed() >> shift).unsigned(),
        9 => x & mask,
        10 => x | number(b, random),
        11 => x ^ number(b, random),
        _ => x.min(number(b, random)),
    }
}

#[test]
fn random_addresses() {
    for seed in 0..250 {
        let mut random = Rng::with_seed(seed);
        let b = Builder::new(random.choice(LANE_COUNTS));
        let mut input = random_bytes(&mut random, 3 * AREA + ROUNDS * MAX_LOADS * ROW);
        for word in input[..AREA].chunks_mut(4) {
            word.copy_from_slice(&random.i32(-3..12).to_le_bytes());
        }
        for round in 0..ROUNDS {
            let element = random.choice([Element::U8, Element::U16, Element::I32]).unwrap();
            let (depth, limit) = (random.u32(..5), random.u32(..=AREA as u32) >> random.u32(..4));
            let offset = index(&b, &mut random, depth) * element.size();
            let area =
                |space, area: usize| (b.argument() + (area * AREA) as u64).place(space).at(offset).checked(limit);
            let executing = if random.bool() { b.splat(true) } else { index(&b, &mut random, 2).lt(20) };
            b.when(executing, || {
                let (source, by_offset) = (area(Space::Constant, 1), random.bool());
                for i in 0..random.usize(1..=MAX_LOADS) {
                    let distance = i as u32 * element.size();
                    let place = if by_offset { source.at(distance) } else { source.plus(distance as usize) };
                    let record = b.argument().place(Space::Global).plus(3 * AREA + (round * MAX_LOADS + i) * ROW);
                    record.at(b.lane_index() * 4).store_elements(Element::I32, &place.load_elements(element, 1));
                }
                area(Space::Global, 2).store_elements(element, &[(b.lane_index() + 32 * round as u32).value()]);
            });
        }
        let function = b.finish();
        compare(&function, &input).unwrap_or_else(|fault| panic!("seed {seed}: {fault}\n{function}"));
    }
}

#[test]
fn counting_in_a_buffer_loses_nothing() {
    const BINS: u32 = 700;
    let mut random = Rng::with_seed(3);
    for (lanes, op) in LANE_COUNTS.into_iter().flat_map(|lanes| [Op::Add, Op::Xor, Op::SMin].map(|op| (lanes, op))) {
        let b = Builder::new(Some(lanes));
        let bins = b.argument().place(Space::Global).checked(4 * BINS);
        b.batches(60, |batch| {
            let hash = (batch * lanes.get() + b.lane_index()) * 0x9e37_79b9;
            bins.at((hash >> 22) * 4).plus(8).atomic(AtomicOp::Apply(op), &[hash.value()]);
        });
        compare(&b.finish(), &random_bytes(&mut random, 4096)).unwrap();
    }
}
