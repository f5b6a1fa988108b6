//! Turns the current state into what the rasterizer takes: kernels, and plain numbers.

use ash::vk;
use quadrille_runtime::abi::READABLE_SLACK;
use quadrille_runtime::format::Format;
use quadrille_runtime::render::{
    DrawState, FragmentConstants, Mode, Raster, Rect, Target, TileFormat, Topology, VertexStream, Viewport,
};

use super::Current;
use crate::device::Device;
use crate::error::{Error, Result, ensure};
use crate::pipeline::ImageKeys;
use crate::pipeline::graphics::{
    Fetch, GraphicsProgram, GraphicsState, InputRate, MAX_VIEWPORTS, Step, VertexAttribute, VertexBinding, VertexKey,
};

/// The most bytes that a vertex shader sees of one buffer. With strides no larger, offsets cannot wrap.
const MAX_STREAM_BYTES: u64 = 1 << 31;

/// What an empty stream points to.
static NOTHING: [u8; READABLE_SLACK] = [0; _];

/// The state of draws into `target`, with kernels for the `images` that each stage has bound.
pub fn state(
    device: &Device,
    current: &Current,
    program: &GraphicsProgram,
    target: &Target,
    [vertex_images, fragment_images]: [ImageKeys; 2],
) -> Result<DrawState> {
    let state = &current.state;
    let assembly = state.assembly;
    let topology = Topology::new(assembly.topology, assembly.primitive_restart, assembly.provoking_last)
        .ok_or_else(|| Error::Unsupported(format!("the topology {:?} is not supported", assembly.topology)))?;
    let mut format = target.format;
    if format.formats.iter().all(Option::is_none) {
        format.samples = state.multisample.samples;
        ensure!(matches!(format.samples, 1 | 4), "a pixel can have 1 or 4 samples, not {}", format.samples);
    }

    let paths = device.options().shortcuts.after(current.changes);
    let plan = program.plan(state, &format, current.occlusion.is_some(), paths);
    let key = plan.key.filter(|_| !state.rasterization.discard);
    let varyings = key.as_ref().is_some_and(|key| key.shades);
    let attributes =
        program.attribute_locations().iter().map(|&location| fetch(state, location)).collect::<Result<_>>()?;
    let vertex_key = VertexKey { attributes, varyings };
    if let Some(key) = key.as_ref().filter(|_| program.is_unused()) {
        // A new pipeline has two kernels to compile. A failure comes back when they are asked for below.
        device.0.scheduler.for_each(2, |stage, _| match stage {
            0 => drop(program.fragment_kernels(key.clone(), fragment_images.clone())),
            _ => drop(program.vertex_kernel(vertex_key.clone(), vertex_images.clone())),
        });
    }
    let fragment = key.map(|key| program.fragment_kernels(key, fragment_images)).transpose()?;
    if let Some(fragment) = fragment.as_ref().filter(|_| paths.tuned && paths.eager) {
        [Mode::Packed, Mode::Strips].into_iter().for_each(|mode| fragment.tune(mode));
    }
    let (vertex, outputs) = program.vertex_kernel(vertex_key, vertex_images)?;

    let viewports = if outputs.viewport { MAX_VIEWPORTS } else { 1 };
    Ok(DrawState {
        vertex,
        packed: fragment.as_ref().map(|fragment| fragment.first.entry()),
        tuned: fragment.filter(|_| paths.tuned).map(|fragment| fragment as _),
        outputs,
        traits: plan.traits,
        topology,
        raster: raster(state, format.samples),
        viewports: (0..viewports).map(|index| viewport(state, index, target)).collect(),
        depth_test: plan.depth_test,
        constants: constants(state, &format),
        uses: plan.uses,
        writes: plan.writes,
        invocations: plan.invocations,
        occlusion: current.occlusion.clone(),
        statistics: current.statistics.clone(),
    })
}

/// The attribute at a location, with its binding.
fn attribute(state: &GraphicsState, location: u32) -> Option<(VertexAttribute, Option<VertexBinding>)> {
    let attribute = (*state.vertex_input.attributes.get(location as usize)?)?;
    Some((attribute, state.vertex_input.bindings.get(attribute.binding as usize).copied()))
}

fn fetch(state: &GraphicsState, location: u32) -> Result<Option<Fetch>> {
    let Some((attribute, binding)) = attribute(state, location) else { return Ok(None) };
    let is_fetched = |format: &&Format| format.buffer_features().contains(vk::FormatFeatureFlags2::VERTEX_BUFFER);
    match (Format::get(as_words(attribute.format)).filter(is_fetched), binding) {
        (Some(format), Some(binding)) => Ok(Some(Fetch { format, step: Step::of(binding.rate) })),
        (None, _) => Err(Error::Unsupported(format!("attribute {location} cannot be {:?}", attribute.format))),
        (_, None) => Err(Error::Invalid(format!(
            "attribute {location} names binding {}, which is past the last",
            attribute.binding
        ))),
    }
}

/// A shader takes a 64-bit component as two words, so such an attribute is fetched as twice as many.
fn as_words(format: vk::Format) -> vk::Format {
    use vk::Format as F;
    match format {
        F::R64_UINT | F::R64_SINT | F::R64_SFLOAT => F::R32G32_UINT,
        F::R64G64_UINT | F::R64G64_SINT | F::R64G64_SFLOAT => F::R32G32B32A32_UINT,
        _ => format,
    }
}

/// Where the attribute at `location` comes from.
pub fn stream(current: &Current, location: u32) -> VertexStream {
    let empty = VertexStream { base: NOTHING.as_ptr(), size: 0, stride: 0, end: 0, divisor: 1 };
    let Some((attribute, Some(binding))) = attribute(&current.state, location) else { return empty };
    let offset = u64::from(attribute.offset);
    let Some(buffer) = current.vertex_buffers[attribute.binding as usize].filter(|buffer| buffer.size > offset) else {
        return empty;
    };
    let size = (buffer.size - offset).min(MAX_STREAM_BYTES) as u32;
    let stride = binding.stride.min(size);
    VertexStream {
        base: buffer.base.wrapping_add(offset as usize),
        size,
        stride,
        end: if stride == 0 { 0 } else { size.div_ceil(stride) },
        divisor: match binding.rate {
            InputRate::Instance { divisor: divisor @ 1.. } => divisor,
            _ => u32::MAX,
        },
    }
}

fn raster(state: &GraphicsState, samples: u32) -> Raster {
    let given = &state.rasterization;
    Raster {
        samples,
        discard: given.discard,
        polygon_mode: given.polygon_mode,
        cull_mode: given.cull_mode,
        front_clockwise: given.front_face == vk::FrontFace::CLOCKWISE,
        depth_clip: given.depth_clip.unwrap_or(!given.depth_clamp),
        negative_one_to_one: state.viewports.negative_one_to_one,
        depth_bias: given.depth_bias_enable.then_some(given.depth_bias),
        line_width: given.line_width,
        bresenham: given.line_mode == vk::LineRasterizationModeKHR::BRESENHAM,
        sample_mask: state.multisample.sample_mask,
    }
}

fn viewport(state: &GraphicsState, index: usize, target: &Target) -> Viewport {
    let area = target.area;
    let viewport = state.viewports.viewports[index].unwrap_or_else(|| {
        let [[x, y], [right, bottom]] = [area.min, area.max].map(|corner| corner.map(f32::from));
        vk::Viewport { x, y, width: right - x, height: bottom - y, min_depth: 0.0, max_depth: 1.0 }
    });
    let scissor = state.viewports.scissors[index].map_or(area, |scissor| area.intersect(Rect::from(scissor)));

    // Vulkan, "Depth Clamping and Range Adjustment". Comparisons are written so that a NaN changes nothing.
    let limits = if target.format.depth_scale().is_some() { [0.0, 1.0] } else { [f32::MIN, f32::MAX] };
    let ends = [viewport.min_depth.min(viewport.max_depth), viewport.min_depth.max(viewport.max_depth)];
    let within = |depth: f32| limits[1].min(limits[0].max(depth));
    let depth_range = if state.rasterization.depth_clamp { ends.map(within) } else { limits };
    Viewport::new(&viewport, scissor, depth_range, state.viewports.negative_one_to_one)
}

fn constants(state: &GraphicsState, format: &TileFormat) -> FragmentConstants {
    let face = |face: vk::StencilOpState| [face.reference, face.compare_mask, face.write_mask].map(|bits| bits & 0xff);
    let stored = |depth: f32| format.depth_scale().map_or(depth, |scale| (depth * scale).round_ties_even());
    FragmentConstants {
        blend: state.color.blend_constants,
        depth_bounds: state.depth.bounds.map(stored),
        stencil: [state.stencil.front, state.stencil.back].map(face),
    }
}
