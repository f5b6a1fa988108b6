//! Graphics programs: a vertex and a fragment shader, and the kernels that state makes of them.
//!
//! A [`GraphicsProgram`] holds no state. A draw reduces its [`GraphicsState`] to a key for each stage, and the kernel
//! for a key is built and compiled at its first use. `linkage` lays out the varyings between the two.

mod fragment;
mod linkage;
pub mod resolve;
mod shortcuts;
mod stage;
mod state;
mod vertex;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use quadrille_runtime::render::{Entry, Strips, TileFormat, VertexOutputs};

pub use fragment::{FragmentKey, Plan};
pub use shortcuts::{Paths, Shortcuts};
pub use state::*;
pub use vertex::{Fetch, Step, VertexKey};

use self::fragment::{Behaviour, Mode, Recipe};
use self::linkage::Linkage;
use self::stage::Stage;
use self::vertex::VertexStage;
use super::{Compiler, ImageKeys, Resources, Variants};
use crate::backend::Kernel;
use crate::error::Result;
use crate::ir::{Function, Lanes};
use crate::spirv::Shader;

/// How many pixels of large primitives a fragment variant shades before its strip kernel is compiled: about as many as
/// take the time of that compile.
const STRIPS_AFTER_PIXELS: u64 = 100_000;

/// The greatest cost of a shader whose strip kernel takes two registers of lanes.
const SHORT_SHADER: u32 = 400;

/// A kernel with its lane count.
pub struct Compiled {
    kernel: Kernel,
    lanes: Lanes,
}

impl Compiled {
    fn new(compiler: &Compiler, lanes: Lanes, function: Function, name: &str) -> Result<Self> {
        Ok(Self { kernel: compiler.compile(function, name)?, lanes })
    }

    /// How the rasterizer calls it, for as long as it lives.
    pub fn entry(&self) -> Entry {
        Entry { function: self.kernel.entry(), scratch_bytes: self.kernel.scratch_size(), lanes: self.lanes.count() }
    }
}

/// The shaders of a graphics pipeline, and every kernel that has been compiled from them.
pub struct GraphicsProgram {
    vertex: VertexStage,
    fragment: Arc<FragmentStage>,
    vertex_variants: Variants<(VertexKey, ImageKeys), Compiled>,
    fragment_variants: Variants<(FragmentKey, ImageKeys), FragmentVariant>,
}

/// What fragment kernels are built from, which a strip kernel needs long after its draw was recorded.
struct FragmentStage {
    compiler: Arc<Compiler>,
    stage: Option<Stage>,
    behaviour: Behaviour,
    linkage: Linkage,
}

impl FragmentStage {
    fn compile(&self, key: &FragmentKey, images: &ImageKeys, mode: Mode) -> Result<Compiled> {
        let (compiler, stage) = (&*self.compiler, self.stage.as_ref());
        let lanes = stage.map_or(compiler.lanes(), |stage| compiler.lanes_for(&stage.shader));
        // A short shader is one chain of dependent operations, so a second register's worth of lanes runs in its gaps.
        let is_short = mode == Mode::Strips && self.behaviour.cost <= SHORT_SHADER;
        let lanes = if is_short { lanes.max(Lanes::new(2 * compiler.lanes().get())) } else { lanes };
        let function = Recipe { compiler, stage, linkage: &self.linkage, key, images }.kernel(lanes, mode);
        let name = stage.map_or("no shader", |stage| &stage.name);
        Compiled::new(compiler, lanes, function, &format!("{name} ({mode:?})"))
    }
}

/// The fragment kernels for one key.
pub struct FragmentVariant {
    /// The kernel that serves every primitive.
    pub packed: Compiled,
    stage: Arc<FragmentStage>,
    key: FragmentKey,
    images: ImageKeys,
    strips: OnceLock<Option<Compiled>>,
    /// How many pixels would have gone to the strip kernel.
    demand: AtomicU64,
}

impl Strips for FragmentVariant {
    fn kernel(&self, pixels: u32) -> Option<Entry> {
        if self.strips.get().is_none() {
            // One worker crosses the line and compiles, while the others go on with the packed kernel. If the compile
            // fails they always will.
            let before = self.demand.fetch_add(pixels.into(), Ordering::Relaxed);
            if (before..before + u64::from(pixels)).contains(&STRIPS_AFTER_PIXELS) {
                self.strips.get_or_init(|| self.stage.compile(&self.key, &self.images, Mode::Strips).ok());
            }
        }
        self.strips.get()?.as_ref().map(Compiled::entry)
    }
}

impl GraphicsProgram {
    /// Optimises and links a vertex shader and perhaps a fragment shader, each with its entry point's name.
    pub fn new(compiler: &Arc<Compiler>, vertex: (Shader, &str), fragment: Option<(Shader, &str)>) -> Result<Self> {
        let vertex = VertexStage::new(Stage::new(compiler, vertex.0, format!("vertex {}", vertex.1))?);
        let stage =
            fragment.map(|(shader, name)| Stage::new(compiler, shader, format!("fragment {name}"))).transpose()?;
        let shader = stage.as_ref().map(|stage| &*stage.shader);
        let fragment = FragmentStage {
            compiler: compiler.clone(),
            behaviour: shader.map(Behaviour::new).unwrap_or_default(),
            linkage: shader.map(|shader| Linkage::new(&vertex.stage.shader, shader)).unwrap_or_default(),
            stage,
        };
        Ok(Self {
            vertex,
            fragment: Arc::new(fragment),
            vertex_variants: Variants::default(),
            fragment_variants: Variants::default(),
        })
    }

    /// The compiler of its kernels.
    pub fn compiler(&self) -> &Compiler {
        &self.fragment.compiler
    }

    /// The optimised shaders.
    pub fn shaders(&self) -> impl Iterator<Item = &Shader> {
        [Some(&self.vertex.stage), self.fragment.stage.as_ref()].into_iter().flatten().map(|stage| &*stage.shader)
    }

    /// The attribute locations that the vertex shader reads, in order.
    pub fn attribute_locations(&self) -> &[u32] {
        &self.vertex.locations
    }

    /// The resource tables of the vertex shader, and of the fragment shader if there is one.
    pub fn resources(&self) -> [Option<&Resources>; 2] {
        [Some(&self.vertex.stage.resources), self.fragment.stage.as_ref().map(|stage| &stage.resources)]
    }

    /// Whether the fragment shader reads input attachments.
    pub fn reads_input_attachments(&self) -> bool {
        self.fragment.stage.as_ref().is_some_and(|stage| stage.shader.modes.reads_input_attachments)
    }

    /// How fragments are handled under some state; see [`Plan::new`].
    pub fn plan(&self, state: &GraphicsState, format: &TileFormat, counting: bool, paths: Paths) -> Plan {
        Plan::new(&self.fragment.behaviour, state, format, counting, paths)
    }

    /// The vertex kernel for `key`, which lives as long as the program, and what it writes.
    pub fn vertex_kernel(&self, key: VertexKey, images: ImageKeys) -> Result<(Entry, VertexOutputs)> {
        let (compiler, linkage) = (&*self.fragment.compiler, &self.fragment.linkage);
        let varyings = if key.varyings { linkage.words() as u32 } else { 0 };
        let compiled = self.vertex_variants.get_for_images((key, images), |key, images| {
            let lanes = compiler.lanes_for(&self.vertex.stage.shader);
            Compiled::new(
                compiler,
                lanes,
                self.vertex.kernel(compiler, lanes, linkage, key, images),
                &self.vertex.stage.name,
            )
        })?;
        Ok((compiled.entry(), VertexOutputs { varyings, ..self.vertex.outputs }))
    }

    /// The fragment kernels for `key`, which live as long as the program.
    pub fn fragment_kernels(&self, key: FragmentKey, images: ImageKeys) -> Result<Arc<FragmentVariant>> {
        self.fragment_variants.get_for_images((key, images), |key, images| {
            Ok(FragmentVariant {
                packed: self.fragment.compile(key, images, Mode::Packed)?,
                stage: self.fragment.clone(),
                key: key.clone(),
                images: images.clone(),
                strips: OnceLock::new(),
                demand: AtomicU64::new(0),
            })
        })
    }
}
