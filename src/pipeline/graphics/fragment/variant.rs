//! The fragment kernels for one key: a first that compiles quickly, and tuned ones that are compiled once they pay.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use quadrille_runtime::render::{Entry, Mode, Tuned};

use super::{Behaviour, FragmentKey, Recipe};
use crate::error::Result;
use crate::ir::Lanes;
use crate::pipeline::compile::INTERLEAVE_LIMIT;
use crate::pipeline::graphics::Compiled;
use crate::pipeline::graphics::linkage::Linkage;
use crate::pipeline::graphics::stage::Stage;
use crate::pipeline::{Compiler, ImageKeys};
use crate::routines::image::FilterPaths;

/// How many pixels a tuned kernel is wanted for before it is compiled: about as many as repay that. Strips gain more.
const fn pixels_before_tuning(mode: Mode) -> u64 {
    match mode {
        Mode::Packed => 1_000_000,
        Mode::Strips => 250_000,
    }
}

/// The greatest cost of a shader whose strip kernel takes four registers of lanes.
const SHORT_SHADER: u32 = 400;

/// With more image operations than this, the code for each one's lines would take too long to compile.
const FEW_IMAGE_OPERATIONS: usize = 20;

/// More image operations than this mostly read the same lines, as a blur's do, and hide one another's waits.
const PREFETCHED_IMAGE_OPERATIONS: usize = 4;

/// What fragment kernels are built from, which a tuned kernel needs long after its draw was recorded.
pub struct FragmentStage {
    pub compiler: Arc<Compiler>,
    pub stage: Option<Stage>,
    pub behaviour: Behaviour,
    pub linkage: Linkage,
}

impl FragmentStage {
    fn first_lanes(&self) -> Lanes {
        self.stage.as_ref().map_or(self.compiler.lanes(), |stage| self.compiler.lanes_for(&stage.shader))
    }

    /// A short shader is one chain of dependent operations, and an image operation waits for its loads. More registers'
    /// worth of lanes run in the gaps.
    fn tuned_lanes(&self, mode: Mode) -> Lanes {
        let register = self.compiler.lanes().get();
        let size = self.stage.as_ref().map_or(0, |stage| stage.shader.function.statements().count());
        let waits_for_images = self.behaviour.images > 0 && size <= INTERLEAVE_LIMIT;
        let lanes = match mode {
            Mode::Strips if self.behaviour.cost <= SHORT_SHADER => (4 * register).min(Lanes::MAX.get()),
            _ if waits_for_images && self.compiler.lanes() <= Lanes::SUBGROUP => 2 * register,
            _ => register,
        };
        self.first_lanes().max(Lanes::new(lanes))
    }

    /// Each subgroup of a strip is a block of pixels, whose lanes are often alike. Sharing texels among them pays where
    /// selects are cheap, as they are with AVX-512.
    fn filter_paths(&self, mode: Mode) -> FilterPaths {
        let in_blocks = mode == Mode::Strips;
        FilterPaths {
            lines: in_blocks && self.behaviour.images <= FEW_IMAGE_OPERATIONS,
            windows: in_blocks && self.compiler.lanes() > Lanes::SUBGROUP,
            patches: in_blocks,
            looks_ahead: in_blocks
                && self.compiler.lanes() >= Lanes::SUBGROUP
                && self.behaviour.images <= PREFETCHED_IMAGE_OPERATIONS,
        }
    }

    fn compile(&self, key: &FragmentKey, images: &ImageKeys, lanes: Lanes, mode: Mode) -> Result<Compiled> {
        let (compiler, stage) = (&*self.compiler, self.stage.as_ref());
        let filter_paths = self.filter_paths(mode);
        let function =
            Recipe { compiler, stage, linkage: &self.linkage, key, images, filter_paths }.kernel(lanes, mode);
        let name = stage.map_or("no shader", |stage| &stage.name);
        Compiled::new(compiler, lanes, function, &format!("{name} ({mode:?}, {} lanes)", lanes.get()))
    }
}

/// The fragment kernels for one key.
pub struct FragmentVariant {
    /// The packed kernel that serves every primitive until there is a better one.
    pub first: Compiled,
    stage: Arc<FragmentStage>,
    key: FragmentKey,
    images: ImageKeys,
    /// The tuned kernel for each [`Mode`].
    tuned: [Awaited; 2],
}

#[derive(Default)]
struct Awaited {
    /// `None` if it would be no better than the first kernel, or failed to compile.
    kernel: OnceLock<Option<Compiled>>,
    /// How many pixels would have gone to it.
    demand: AtomicU64,
}

impl FragmentVariant {
    pub fn new(stage: &Arc<FragmentStage>, key: &FragmentKey, images: &ImageKeys) -> Result<Self> {
        Ok(Self {
            first: stage.compile(key, images, stage.first_lanes(), Mode::Packed)?,
            stage: stage.clone(),
            key: key.clone(),
            images: images.clone(),
            tuned: Default::default(),
        })
    }

    /// Compiles the tuned kernel for `mode`, unless that has been done.
    pub fn tune(&self, mode: Mode) {
        self.tuned[mode as usize].kernel.get_or_init(|| {
            let lanes = self.stage.tuned_lanes(mode);
            let differs = mode == Mode::Strips || lanes != self.first.lanes;
            differs.then(|| self.stage.compile(&self.key, &self.images, lanes, mode).ok())?
        });
    }
}

impl Tuned for FragmentVariant {
    fn kernel(&self, mode: Mode, pixels: u32) -> Option<Entry> {
        let Awaited { kernel, demand } = &self.tuned[mode as usize];
        if pixels > 0 && kernel.get().is_none() {
            // One worker crosses the line and compiles, while the others go on with the first kernel.
            let before = demand.fetch_add(pixels.into(), Ordering::Relaxed);
            if (before..before + u64::from(pixels)).contains(&pixels_before_tuning(mode)) {
                self.tune(mode);
            }
        }
        kernel.get()?.as_ref().map(Compiled::entry)
    }
}
