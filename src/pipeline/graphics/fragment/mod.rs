//! Fragment kernels: a loop over batches of quads, with the shader inlined between the per-fragment operations.
//!
//! `plan` turns state into a kernel's key, `batch` finds the lanes' pixels and inputs, and `merge` tests and writes.
//! A `variant` holds the kernels for one key.

mod batch;
mod merge;
mod plan;
mod variant;

use std::mem::offset_of;

use quadrille_runtime::render::{BLOCK_LANES, FragmentArgs, Mode};
use smallvec::SmallVec;

pub use plan::{Behaviour, FragmentKey, Plan};
pub use variant::{FragmentStage, FragmentVariant};

use self::batch::{Batch, Invocation};
use self::merge::{Merger, Sample};
use self::plan::Order;
use super::linkage::Linkage;
use super::stage::{Outputs, Stage};
use crate::ir::{Bool, Builder, Function, Lanes, U32};
use crate::pipeline::{Compiler, ImageKeys};
use crate::routines::image::FilterPaths;

/// All that a fragment kernel is built from.
struct Recipe<'a> {
    pub compiler: &'a Compiler,
    pub stage: Option<&'a Stage>,
    pub linkage: &'a Linkage,
    pub key: &'a FragmentKey,
    pub images: &'a ImageKeys,
    pub filter_paths: FilterPaths,
}

impl Recipe<'_> {
    /// The kernel, which takes a [`FragmentArgs`].
    pub fn kernel(&self, lanes: Lanes, mode: Mode) -> Function {
        let builder = Builder::new(Some(lanes));
        let (b, format) = (&builder, self.key.format);
        let arguments = b.argument();
        let entries = lanes.get().div_ceil(if mode == Mode::Packed { Lanes::QUAD.get() } else { BLOCK_LANES as u32 });
        b.for_each(0, arguments.field::<u32>(offset_of!(FragmentArgs, count)), entries, |first| {
            let batch = Batch::new(arguments, first, mode, format);
            let sample = |number| Sample { number, live: batch.covers(number) };
            if self.key.per_sample {
                b.for_each(0, format.samples, 1, |number| {
                    let only = sample(number);
                    b.when(only.live.any(), || self.fragment(batch, &mut [only], Some(number)));
                });
            } else {
                let mut all: SmallVec<[_; 4]> = (0..format.samples).map(|number| sample(b.splat(number))).collect();
                self.fragment(batch, &mut all, None);
            }
        });
        builder.finish()
    }

    /// Everything that happens to one fragment in each lane: to all its pixel's samples, or to the one `shaded`.
    fn fragment<'b>(&self, batch: Batch<'b>, samples: &mut [Sample<'b>], shaded: Option<U32<'b>>) {
        let (b, key) = (batch.arguments.builder(), self.key);
        let merger = Merger { batch, key };
        let is_late = matches!(key.order, Order::Late | Order::LateWithPreview);
        if key.order != Order::Late {
            merger.test(samples, &Outputs::none(b), !is_late);
        }
        if key.order == Order::Early {
            merger.count(samples);
        }

        let live: Bool = samples.iter().fold(b.splat(false), |any, sample| any | sample.live);
        let is_wanted = if key.tests.any() && key.order != Order::Late { live.any() } else { b.splat(true) };
        b.when(is_wanted, || {
            let invocation = Invocation::new(batch, self.linkage, shaded, live);
            let table = batch.arguments.field(offset_of!(FragmentArgs, resources));
            let outputs = match self.stage.filter(|_| key.shades) {
                Some(stage) => stage.inline(self.compiler, table, self.images, self.filter_paths, |import, args| {
                    invocation.import(import, args)
                }),
                None => Outputs::none(b),
            };
            merger.apply_coverage(samples, &outputs);
            if is_late {
                merger.test(samples, &outputs, true);
            }
            if key.order != Order::Early {
                merger.count(samples);
            }
            merger.write_colors(samples, &outputs);
        });
    }
}
