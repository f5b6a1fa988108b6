//! Graphics programs: a vertex and a fragment shader, and the kernels that state makes of them.
//!
//! A [`GraphicsProgram`] holds no state. A draw reduces its [`GraphicsState`] to a key for each stage, and the kernel
//! for a key is built and compiled at its first use. `linkage` lays out the varyings between the two.

mod fragment;
mod linkage;
mod neighbours;
pub mod resolve;
mod shortcuts;
mod stage;
mod state;
mod vertex;

use std::sync::Arc;

use quadrille_runtime::render::{Entry, TileFormat, VertexOutputs};

pub use fragment::{FragmentKey, Plan};
pub use shortcuts::{Paths, Shortcuts};
pub use state::*;
pub use vertex::{Fetch, Step, VertexKey};

use self::fragment::{Behaviour, FragmentStage, FragmentVariant};
use self::linkage::Linkage;
use self::stage::Stage;
use self::vertex::VertexStage;
use super::{Compiler, ImageKeys, Resources, Variants};
use crate::backend::Kernel;
use crate::error::Result;
use crate::ir::{Function, Lanes};
use crate::spirv::Shader;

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

    /// Whether no draw has needed its kernels yet.
    pub fn is_unused(&self) -> bool {
        self.vertex_variants.is_empty()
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
        self.fragment_variants
            .get_for_images((key, images), |key, images| FragmentVariant::new(&self.fragment, key, images))
    }
}
