//! Shader modules, and the entry points that pipelines are made from.

use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use quadrille_runtime::float_mode::StandardFloatMode;
use rustc_hash::FxBuildHasher;

use super::Device;
use crate::error::Result;
use crate::spirv::{self, Module, Request, Specialisation, Stage};

/// How many hexadecimal digits of a hash stand for a shader that has no name.
const HASH_DIGITS: usize = 6;

/// A SPIR-V module, of version 1.0 to 1.6. It belongs to no device, and a clone refers to the same module.
///
/// Shaders are equal if their words and names are.
#[derive(Clone)]
pub struct Shader {
    module: Arc<Module>,
    /// The hash of the module's words.
    digest: u64,
    name: Option<Arc<str>>,
}

impl Shader {
    /// Reads a module. Its functions are checked later, when a pipeline is made from them.
    pub fn new(words: &[u32]) -> Result<Self> {
        Ok(Self::of(Module::parse(words)?))
    }

    /// Reads a module from the contents of a `.spv` file, in either byte order.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Ok(Self::of(Module::parse_bytes(bytes)?))
    }

    fn of(module: Module) -> Self {
        let (digest, name) = (FxBuildHasher.hash_one(module.words()), module.source_file().map(Arc::from));
        Self { module: Arc::new(module), digest, name }
    }

    /// Sets what messages, dumps and profiles call the shader. By default that is the file in its debug information, or
    /// else a hash.
    #[must_use]
    pub fn named(self, name: &str) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// The name and stage of each entry point.
    pub fn entry_points(&self) -> impl Iterator<Item = (&str, Stage)> {
        self.module.entry_points()
    }

    /// The entry point `name`, with its constants at their defaults.
    pub fn entry_point(&self, name: &str) -> ShaderStage {
        ShaderStage { shader: self.clone(), entry_point: name.to_owned(), specialisation: Specialisation::default() }
    }

    /// The entry point `main`, which is every GLSL shader's.
    pub fn main(&self) -> ShaderStage {
        self.entry_point("main")
    }
}

impl PartialEq for Shader {
    fn eq(&self, other: &Self) -> bool {
        let same_words = || Arc::ptr_eq(&self.module, &other.module) || self.module.words() == other.module.words();
        (self.digest, &self.name) == (other.digest, &other.name) && same_words()
    }
}

impl Eq for Shader {}

impl Hash for Shader {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.digest.hash(state);
    }
}

impl fmt::Debug for Shader {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_map().entries(self.entry_points()).finish()
    }
}

/// One stage of a pipeline.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ShaderStage {
    /// The module.
    pub shader: Shader,
    /// The name of one of its entry points.
    pub entry_point: String,
    /// Values for its specialisation constants.
    pub specialisation: Specialisation,
}

impl ShaderStage {
    /// What messages, dumps and profiles call the stage, such as `main of blur.frag` or `main 3fa91c`.
    pub fn name(&self) -> String {
        let mut name = self.entry_point.clone();
        if let Some(shader) = &self.shader.name {
            name += &format!(" of {shader}");
        }
        if self.shader.name.is_none() || self.specialisation != Specialisation::default() {
            name += &format!(" {:016x}", FxBuildHasher.hash_one(self))[..=HASH_DIGITS];
        }
        name
    }

    /// The entry point in the lane IR, under the device's options.
    pub(super) fn translate(&self, device: &Device, stage: Stage) -> Result<spirv::Shader> {
        let _mode = StandardFloatMode::enter();
        let &super::Options { relaxed_to_half, device_addresses, exact_bounds, check, .. } = device.options();
        let options = spirv::Options { relaxed_to_half, device_addresses, exact_bounds, check };
        let request = Request { entry_point: &self.entry_point, stage, specialisation: &self.specialisation, options };
        Ok(self.shader.module.translate(&request)?)
    }
}
