//! Calls from a kernel to the host, which the interpreter cannot make.

use quadrille::ir::{Builder, F32, Inst, Space, Type, U32};
use quadrille_runtime::abi::HostFunction;

use super::{LANE_COUNTS, backends_for, run};

const TURNS: u32 = 3;
const STEP: u32 = 1000;
/// More than any back end has registers for.
const LIVE_VALUES: usize = 40;

/// Adds the context to the one argument of each calling lane.
unsafe extern "C" fn add_context(context: u64, cells: *mut u32, lanes: u32, mask: u32) {
    // SAFETY: a kernel passes a row of `lanes` words for each argument.
    let row = unsafe { std::slice::from_raw_parts_mut(cells, lanes as usize) };
    (0..).zip(row).filter(|(lane, _)| mask >> lane & 1 == 1).for_each(|(_, cell)| *cell += context as u32);
}

#[test]
fn values_outlive_a_call() {
    for lanes in LANE_COUNTS {
        let b = Builder::new(Some(lanes));
        let lane = b.lane_index();
        let place = [b.constant(add_context as HostFunction as usize as u64), b.constant(u64::from(STEP))];
        let floats: [F32; LIVE_VALUES] = std::array::from_fn(|index| (lane + index as u32).to_f32());
        let (word, floats) = b.iterate((b.splat(0u32), lane, floats), |(turn, word, floats), exit| {
            exit.take_if(turn.eq(TURNS), (word, floats));
            let call = || b.typed(b.emit(Inst::Call, &[place[0], place[1], word.value()], &[Type::I32])[0]);
            let word: U32 = b.choose((lane & 1).eq(1), call, || word);
            (turn + 1, word, floats.map(|float| float + 1.0))
        });
        let total = floats.into_iter().fold(word, |total, float| total + float.to_u32());
        b.argument().place(Space::Global).at(lane * 4).store(total);
        let function = b.finish();

        let floats = |lane: u32| (0..LIVE_VALUES as u32).map(|index| lane + index + TURNS).sum::<u32>();
        let totals = (0..lanes.get()).map(|lane| lane + lane % 2 * TURNS * STEP + floats(lane));
        let expected: Vec<_> = totals.flat_map(u32::to_le_bytes).collect();
        for backend in backends_for(lanes) {
            let mut found = vec![0; expected.len()];
            // SAFETY: the kernel writes a word for each lane, and calls a function that does as its type says.
            unsafe { run(backend, &function, &mut found) }.unwrap();
            assert_eq!(found, expected, "{backend} at {lanes:?}");
        }
    }
}
