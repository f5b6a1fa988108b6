//! Lays out the spill slots. Those that are never in use at once share their bytes.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cranelift_entity::{EntitySet, SecondaryMap};

use super::Place;
use super::liveness::Liveness;
use crate::backend::x86::machine::{Function, Virtual};
use crate::backend::x86::registers::Class;

/// Gives the offset of each slot among `places`, and the size of them all.
pub fn lay_out(
    function: &Function,
    liveness: &Liveness,
    places: impl Iterator<Item = Place>,
) -> (SecondaryMap<Virtual, u32>, usize) {
    let mut seen = EntitySet::new();
    let names = places.filter_map(|place| if let Place::Slot(name) = place { Some(name) } else { None });
    let mut spans: Vec<_> =
        names.filter(|&name| seen.insert(name)).map(|name| (liveness.slot_span(name), name)).collect();
    spans.sort_unstable();

    let (mut offsets, mut total) = (SecondaryMap::new(), 0);
    // Vectors come first, which keeps them aligned.
    for (is_vector, size) in [(true, function.vector_size), (false, size_of::<u64>())] {
        let mut by_last_use = BinaryHeap::new();
        for &([first, last], name) in
            spans.iter().filter(|span| (function.classes[span.1] == Class::Vector) == is_vector)
        {
            offsets[name] = match by_last_use.peek() {
                Some(&Reverse((last_use, offset))) if last_use < first => {
                    by_last_use.pop();
                    offset
                }
                _ => {
                    total += size;
                    (total - size) as u32
                }
            };
            by_last_use.push(Reverse((last, offsets[name])));
        }
    }
    (offsets, total)
}
