//! Feeds damaged SPIR-V to the reader, the compiler and each back end, and runs what they accept.

#![no_main]

#[path = "../../tests/library/shaders/fuzzing/mod.rs"]
mod fuzzing;

use std::cell::RefCell;
use std::sync::LazyLock;

use fuzzing::Runner;
use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use quadrille::{Backend, Options};

/// The header's word that names the compiler. The reader ignores it, so it chooses the device.
const GENERATOR: usize = 2;

static SEEDS: LazyLock<Vec<Vec<u32>>> = LazyLock::new(fuzzing::seeds);

thread_local! {
    static RUNNERS: RefCell<Vec<Runner>> = RefCell::new(runners());
}

/// A plain device for each back end, and one with every option that changes a shader's code.
fn runners() -> Vec<Runner> {
    let mut everything = Options::default();
    (everything.relaxed_to_half, everything.check) = (true, true);
    let backends = Backend::ALL.into_iter().filter(|backend| backend.is_available());
    backends.map(|backend| Options::default().with_backend(backend)).chain([everything]).map(Runner::new).collect()
}

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_ne_bytes).collect()
}

fuzz_target!(|bytes: &[u8]| {
    let words = words(bytes);
    RUNNERS.with_borrow_mut(|runners| {
        let chosen = words.get(GENERATOR).map_or(0, |&word| word as usize % runners.len());
        runners[chosen].run(&words);
    });
});

fuzz_mutator!(|bytes: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let mut random = fastrand::Rng::with_seed(seed.into());
    let mut words = match random.u32(..16) {
        0 => return fuzzer_mutate(bytes, size, max_size),
        1 => SEEDS[random.usize(..SEEDS.len())].clone(),
        _ => words(&bytes[..size]),
    };
    fuzzing::mutate(&mut words, &mut random);
    if let Some(word) = words.get_mut(GENERATOR) {
        *word = random.u32(..);
    }
    let mutant: &[u8] = bytemuck::cast_slice(&words);
    let size = mutant.len().min(max_size);
    bytes[..size].copy_from_slice(&mutant[..size]);
    size
});
