//! Every element, count, pattern of offsets and kind of mask that a load or a store can have.

use quadrille::ir::{Builder, Element, Lanes, Place, Space, U32};

use super::{LANE_COUNTS, compare, random_bytes, words_of};

/// The bytes that one access has to itself.
const AREA: usize = 1024;

pub const ELEMENTS: [Element; 5] = [Element::U8, Element::U16, Element::I32, Element::F32, Element::I64];

/// How lanes' offsets relate.
#[derive(Clone, Copy, Debug)]
pub enum Pattern {
    /// Runs of so many lanes have one offset each.
    Shared(u32),
    /// Runs of so many lanes have adjacent offsets.
    Adjacent(u32),
    /// Runs of so many lanes have offsets so many bytes further apart than that. Every other run starts at one place.
    Strided(u32, u32),
}

impl Pattern {
    pub fn all(lanes: Lanes) -> impl Iterator<Item = Pattern> {
        let runs = [1, 4, 8, 16, 32].into_iter().filter(move |&run| run <= lanes.get());
        let spaced = |run| [Pattern::Adjacent(run), Pattern::Strided(run, 1), Pattern::Strided(run, 4)];
        runs.clone().map(Pattern::Shared).chain(runs.skip(1).flat_map(spaced))
    }

    /// Offsets below `AREA - size`, at any alignment, given a place with a random byte for each lane. Runs may overlap.
    pub fn offsets<'b>(self, random_bytes: Place<'b>, lane: U32<'b>, size: u32) -> U32<'b> {
        let (run, stride, distinct) = match self {
            Pattern::Shared(run) => (run, 0, Lanes::MAX.get()),
            Pattern::Adjacent(run) => (run, size, Lanes::MAX.get()),
            Pattern::Strided(run, gap) => (run, size + gap, 2),
        };
        (random_bytes.at(lane / run % distinct * 4).load::<u32>() & 0xff) + lane % run * stride
    }
}

/// Calls `access` for each pattern, element and count, with the offsets and the start of an area of its own.
fn check_every_access(access: impl Fn(&Builder, Element, usize, U32, usize)) {
    let mut random = fastrand::Rng::with_seed(2);
    let mut failures = Vec::new();
    for (lanes, element) in LANE_COUNTS.into_iter().flat_map(|lanes| ELEMENTS.map(|element| (lanes, element))) {
        for count in 1..=if element == Element::I64 { 1 } else { 4 } {
            let b = Builder::new(Some(lanes));
            let patterns: Vec<_> = Pattern::all(lanes).collect();
            for (index, pattern) in patterns.iter().enumerate() {
                let size = element.size() * count as u32;
                let offsets = pattern.offsets(b.argument().place(Space::Constant), b.lane_index(), size);
                access(&b, element, count, offsets, (index + 1) * AREA);
            }
            let input = random_bytes(&mut random, (patterns.len() + 1) * AREA);
            let describe = |fault| format!("{count} of {element:?} in {patterns:?}: {fault}");
            failures.extend(compare(&b.finish(), &input).map_err(describe).err());
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn loads() {
    for space in [Space::Constant, Space::Global] {
        check_every_access(|b, element, count, offsets, area| {
            let values = b.argument().place(space).at(offsets).load_elements(element, count);
            for (index, &value) in values.iter().enumerate() {
                let record = b.argument().place(Space::Global).at(b.lane_index() * 32);
                record.plus(area + index * 8).store_array(words_of(b, value));
            }
        });
    }
}

#[test]
fn gathers_at_the_same_offsets_from_several_bases() {
    let mut random = fastrand::Rng::with_seed(3);
    let shapes = [(Element::U8, 1), (Element::U16, 2), (Element::I32, 2), (Element::F32, 3), (Element::I32, 4)];
    for (lanes, (element, count)) in LANE_COUNTS.into_iter().flat_map(|lanes| shapes.map(|shape| (lanes, shape))) {
        for bases in 2..=6 {
            let b = Builder::new(Some(lanes));
            let offsets = Pattern::Shared(1).offsets(b.argument().place(Space::Constant), b.lane_index(), 0);
            let base = |index: usize| b.argument() + (b.argument().field::<u32>(4 * index) & 0xff).to_u64();
            let places: Vec<_> = (0..bases).map(|index| base(index).place(Space::Constant).at(offsets)).collect();
            let loaded: Vec<_> = places.iter().map(|place| place.load_elements(element, count)).collect();
            for (area, values) in (1..).zip(loaded) {
                let record = b.argument().place(Space::Global).at(b.lane_index() * 16);
                record.plus(area * AREA).store_elements(element, &values);
            }
            let outcome = compare(&b.finish(), &random_bytes(&mut random, (bases + 1) * AREA));
            assert_eq!(outcome, Ok(()), "{count} of {element:?} from {bases} bases");
        }
    }
}

/// Stores in the lanes whose random word has none of `excluded`'s bits.
fn check_stores(space: Space, excluded: u32) {
    check_every_access(|b, element, count, offsets, area| {
        let own = b.argument().place(Space::Constant).at(b.lane_index() * 16);
        let values = own.load_elements(if element.size() < 4 { Element::I32 } else { element }, count);
        let chosen = (own.plus(AREA / 2).load::<u32>() & excluded).eq(0);
        b.when(chosen, || b.argument().place(space).at(offsets).plus(area).store_elements(element, &values));
    });
}

#[test]
fn stores() {
    check_stores(Space::Global, 0);
}

#[test]
fn masked_stores() {
    check_stores(Space::Global, 1);
    check_stores(Space::Thread, 1);
}
