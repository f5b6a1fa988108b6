//! Compute pipelines.

use std::fmt;
use std::sync::Arc;

use super::{BindingUse, Device, ShaderStage, reflection};
use crate::error::Result;
use crate::pipeline::Bound;
use crate::pipeline::compute::ComputeProgram;
use crate::spirv::Stage;

/// A compute shader, ready to dispatch. A clone refers to the same pipeline.
#[derive(Clone)]
pub struct ComputePipeline(Arc<ComputeProgram>);

impl ComputePipeline {
    /// Checks and compiles `stage`, unless a live pipeline of the device was made from an equal one.
    pub fn new(device: &Device, stage: &ShaderStage) -> Result<Self> {
        let compile =
            || ComputeProgram::new(&device.0.compiler, stage.translate(device, Stage::Compute)?, &stage.name());
        device.0.compute_programs.get(stage.clone(), compile).map(Self)
    }

    /// How many invocations a workgroup has along each axis.
    pub fn workgroup_size(&self) -> [u32; 3] {
        self.0.workgroup_size()
    }

    /// The bindings that the shader uses, in rising order.
    pub fn bindings(&self) -> Vec<BindingUse> {
        reflection::bindings([self.0.shader()])
    }

    pub(super) fn dispatch(&self, device: &Device, bound: &impl Bound, first: [u32; 3], count: [u32; 3]) -> Result<()> {
        device.check_pipeline(self.0.compiler())?;
        self.0.dispatch(&device.0.scheduler, bound, first, count)
    }
}

impl fmt::Debug for ComputePipeline {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("ComputePipeline").field("workgroup_size", &self.workgroup_size()).finish()
    }
}
