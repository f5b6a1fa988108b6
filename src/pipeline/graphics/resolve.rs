//! The kernel that averages a colour attachment's samples while they are still in the tile.

use std::mem::offset_of;

use quadrille_runtime::format::Format;
use quadrille_runtime::render::{PLANE_BYTES, ResolveArgs, TILE_HEIGHT, TILE_WIDTH};

use super::Compiled;
use crate::error::Result;
use crate::ir::{Builder, Function, Lanes, Space};
use crate::pipeline::Compiler;
use crate::routines::format;

/// The samples of a multisampled pixel.
const SAMPLES: usize = 4;

/// The kernel for `format`, which takes a [`ResolveArgs`].
pub fn compile(compiler: &Compiler, format: &Format) -> Result<Compiled> {
    let lanes = compiler.lanes();
    Compiled::new(compiler, lanes, kernel(lanes, format), &format!("resolve {format:?}"))
}

fn kernel(lanes: Lanes, format: &Format) -> Function {
    let builder = Builder::new(Some(lanes));
    let b = &builder;
    let planes = b.argument().field::<u64>(offset_of!(ResolveArgs, planes)).place(Space::Thread);
    b.for_each(0, TILE_WIDTH * TILE_HEIGHT, lanes.get(), |first| {
        let pixel = planes.at((first + b.lane_index()) * 4);
        let place = |sample: usize, word: usize| pixel.plus((sample * format.words() + word) * PLANE_BYTES as usize);
        let words: [format::Words; SAMPLES] =
            std::array::from_fn(|sample| (0..format.words()).map(|word| place(sample, word).load()).collect());
        // Most pixels lie inside one triangle. They keep their bits, whether or not a neighbour needs the average.
        let pairs = words[1..].iter().flat_map(|other| other.iter().zip(&words[0]));
        let differs = pairs.fold(b.splat(0u32), |bits, (&other, &first)| bits | (other ^ first)).ne(0);
        b.when(differs.any(), || {
            for (word, bits) in format::average(format, &words).into_iter().enumerate() {
                place(0, word).store::<u32>(differs.select(bits, words[0][word]));
            }
        });
    });
    builder.finish()
}
