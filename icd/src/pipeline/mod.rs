//! Shader modules and pipelines.

pub mod cache;
pub mod state;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::Instant;

use ash::vk;
use quadrille::{ComputePipeline, Error, GraphicsPipeline, Shader, ShaderStage, StateChange};

use crate::boundary::{Allocator, Chain, Failure, Object, Result, array, entry_points, find, objects, out_array, text};

/// A `VkPipeline`.
pub enum Pipeline {
    /// Shaders, and the state that is not dynamic.
    Graphics(GraphicsPipeline, Arc<[StateChange]>),
    /// A compute shader.
    Compute(ComputePipeline),
}
objects!(vk::ShaderModule => Shader, vk::Pipeline => Pipeline);

unsafe fn shader(info: &vk::ShaderModuleCreateInfo) -> Result<Shader> {
    Ok(Shader::new(std::slice::from_raw_parts(info.p_code, info.code_size / size_of::<u32>()))?)
}

unsafe fn stage(info: &vk::PipelineShaderStageCreateInfo) -> Result<ShaderStage> {
    let shader = match (info.module.try_get(), find(info.p_next)) {
        (Some(module), _) => module.clone(),
        (None, Some(code)) => shader(code)?,
        (None, None) => return Err(Error::Invalid("a shader stage has neither a module nor code".into()).into()),
    };
    let mut stage = shader.entry_point(text(info.p_name));
    if let Some(constants) = info.p_specialization_info.as_ref() {
        for entry in array(constants.p_map_entries, constants.map_entry_count) {
            let bytes = array(constants.p_data.cast::<u8>().wrapping_add(entry.offset as usize), entry.size as u32);
            stage.specialisation.set(entry.constant_id, bytes);
        }
    }
    Ok(stage)
}

/// What the two kinds of `Vk*PipelineCreateInfo` share.
trait Recipe: Sync {
    /// The chain, and the flags unless the chain has others.
    fn header(&self) -> (Chain, vk::PipelineCreateFlags);
    /// Compiles the pipeline.
    unsafe fn build(&self, device: &quadrille::Device) -> Result<Pipeline>;

    unsafe fn has_flag(&self, flag: vk::PipelineCreateFlags) -> bool {
        let (chain, flags) = self.header();
        let wide = find::<vk::PipelineCreateFlags2CreateInfoKHR>(chain);
        wide.map_or(flags.as_raw().into(), |wide| wide.flags.as_raw()) & u64::from(flag.as_raw()) != 0
    }
}

impl Recipe for vk::ComputePipelineCreateInfo<'_> {
    fn header(&self) -> (Chain, vk::PipelineCreateFlags) {
        (self.p_next, self.flags)
    }

    unsafe fn build(&self, device: &quadrille::Device) -> Result<Pipeline> {
        Ok(Pipeline::Compute(ComputePipeline::new(device, &stage(&self.stage)?)?))
    }
}

impl Recipe for vk::GraphicsPipelineCreateInfo<'_> {
    fn header(&self) -> (Chain, vk::PipelineCreateFlags) {
        (self.p_next, self.flags)
    }

    unsafe fn build(&self, device: &quadrille::Device) -> Result<Pipeline> {
        let (mut vertex, mut fragment) = (None, None);
        for info in array(self.p_stages, self.stage_count) {
            match info.stage {
                vk::ShaderStageFlags::VERTEX => vertex = Some(stage(info)?),
                vk::ShaderStageFlags::FRAGMENT => fragment = Some(stage(info)?),
                other => return Err(Error::Unsupported(format!("{other:?} shaders are not supported")).into()),
            }
        }
        let vertex = vertex.ok_or_else(|| Error::Invalid("a graphics pipeline needs a vertex shader".into()))?;
        Ok(Pipeline::Graphics(GraphicsPipeline::new(device, &vertex, fragment.as_ref())?, state::read(self).into()))
    }
}

/// Builds one pipeline, and reports the time that it took to a program that asks.
unsafe fn create(device: &quadrille::Device, recipe: &impl Recipe) -> Result<Pipeline> {
    // Caches hold nothing, so every pipeline needs compiling.
    if recipe.has_flag(vk::PipelineCreateFlags::FAIL_ON_PIPELINE_COMPILE_REQUIRED) {
        return Err(vk::Result::PIPELINE_COMPILE_REQUIRED.into());
    }
    let start = Instant::now();
    let pipeline = recipe.build(device)?;
    if let Some(feedback) = find::<vk::PipelineCreationFeedbackCreateInfo>(recipe.header().0) {
        let duration = start.elapsed().as_nanos() as u64;
        *feedback.p_pipeline_creation_feedback =
            vk::PipelineCreationFeedback { flags: vk::PipelineCreationFeedbackFlags::VALID, duration };
        out_array(feedback.p_pipeline_stage_creation_feedbacks, feedback.pipeline_stage_creation_feedback_count)
            .fill(vk::PipelineCreationFeedback::default());
    }
    Ok(pipeline)
}

/// Calls [`create`] for each recipe, on as many threads as the device may use.
unsafe fn create_each(device: &quadrille::Device, recipes: &[impl Recipe]) -> Vec<Result<Pipeline>> {
    let outcomes = Vec::from_iter(recipes.iter().map(|_| OnceLock::new()));
    let next = AtomicUsize::new(0);
    let work = || {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        indices.take_while(|&i| i < recipes.len()).for_each(|i| _ = outcomes[i].set(create(device, &recipes[i])));
    };
    thread::scope(|scope| {
        for _ in 1..recipes.len().min(device.options().threads.get()) {
            // Whatever a thread that cannot start would have done, the others do.
            let _ = thread::Builder::new().name("quadrille-compiler".into()).spawn_scoped(scope, work);
        }
        work();
    });
    outcomes.into_iter().filter_map(OnceLock::into_inner).collect()
}

/// Builds every pipeline that can be built ("Multiple Pipeline Creation" in the specification).
unsafe fn create_all(device: vk::Device, recipes: &[impl Recipe], out: *mut vk::Pipeline) -> Result {
    let out = out_array(out, recipes.len() as u32);
    out.fill(vk::Pipeline::null());
    let mut failures = Vec::new();
    for ((outcome, recipe), handle) in create_each(&device.get().library, recipes).into_iter().zip(recipes).zip(out) {
        match outcome {
            Ok(pipeline) => *handle = vk::Pipeline::owning(pipeline),
            Err(failure) => {
                failures.push(failure);
                if recipe.has_flag(vk::PipelineCreateFlags::EARLY_RETURN_ON_FAILURE) {
                    break;
                }
            }
        }
    }
    // An error's code is negative, and outranks `VK_PIPELINE_COMPILE_REQUIRED`.
    failures.into_iter().min_by_key(Failure::code).map_or(Ok(()), Err)
}

entry_points!(
    unsafe fn vkCreateShaderModule(
        _device: vk::Device,
        info: &vk::ShaderModuleCreateInfo,
        _host: Allocator,
        out: &mut vk::ShaderModule,
    ) -> Result {
        vk::ShaderModule::create(out, shader(info)?)
    }

    unsafe fn vkDestroyShaderModule(_device: vk::Device, module: vk::ShaderModule, _host: Allocator) {
        module.destroy();
    }

    unsafe fn vkCreateComputePipelines(
        device: vk::Device,
        _cache: vk::PipelineCache,
        count: u32,
        infos: *const vk::ComputePipelineCreateInfo,
        _host: Allocator,
        out: *mut vk::Pipeline,
    ) -> Result {
        create_all(device, array(infos, count), out)
    }

    unsafe fn vkCreateGraphicsPipelines(
        device: vk::Device,
        _cache: vk::PipelineCache,
        count: u32,
        infos: *const vk::GraphicsPipelineCreateInfo,
        _host: Allocator,
        out: *mut vk::Pipeline,
    ) -> Result {
        create_all(device, array(infos, count), out)
    }

    unsafe fn vkDestroyPipeline(_device: vk::Device, pipeline: vk::Pipeline, _host: Allocator) {
        pipeline.destroy();
    }
);
