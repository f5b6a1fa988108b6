//! Shader modules, and the entry points that pipelines are made from.

use std::fmt;
use std::sync::Arc;

use quadrille_runtime::float_mode::StandardFloatMode;

use super::Device;
use crate::error::Result;
use crate::spirv::{self, Module, Request, Specialisation, Stage};

/// A SPIR-V module, of version 1.0 to 1.6. It belongs to no device, and a clone refers to the same module.
#[derive(Clone)]
pub struct Shader(Arc<Module>);

impl Shader {
    /// Reads a module. Its functions are checked later, when a pipeline is made from them.
    pub fn new(words: &[u32]) -> Result<Self> {
        Ok(Self(Arc::new(Module::parse(words)?)))
    }

    /// Reads a module from the contents of a `.spv` file, in either byte order.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Ok(Self(Arc::new(Module::parse_bytes(bytes)?)))
    }

    /// The name and stage of each entry point.
    pub fn entry_points(&self) -> impl Iterator<Item = (&str, Stage)> {
        self.0.entry_points()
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

impl fmt::Debug for Shader {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_map().entries(self.entry_points()).finish()
    }
}

/// One stage of a pipeline.
#[derive(Clone, Debug)]
pub struct ShaderStage {
    /// The module.
    pub shader: Shader,
    /// The name of one of its entry points.
    pub entry_point: String,
    /// Values for its specialisation constants.
    pub specialisation: Specialisation,
}

impl ShaderStage {
    /// The entry point in the lane IR, under the device's options.
    pub(super) fn translate(&self, device: &Device, stage: Stage) -> Result<spirv::Shader> {
        let _mode = StandardFloatMode::enter();
        let &super::Options { relaxed_to_half, device_addresses, exact_bounds, .. } = device.options();
        let options = spirv::Options { relaxed_to_half, device_addresses, exact_bounds };
        let request = Request { entry_point: &self.entry_point, stage, specialisation: &self.specialisation, options };
        Ok(self.shader.0.translate(&request)?)
    }
}
