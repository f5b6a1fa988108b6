//! A graphics pipeline's fixed-function state, as the changes that binding it makes.
//!
//! These are the changes that `vkCmdSet*` commands record, so static and dynamic state have one form. A pointer that
//! the specification says is ignored may be invalid, and is never followed.

use ash::vk::{self, DynamicState as Dynamic, StencilFaceFlags as Face};
use quadrille::{
    Blend, BlendEquation, ColorAttachment, DepthBias, InputRate, Multisample, StateChange as Change, VertexAttribute,
};

use crate::boundary::{Object, array, find};

/// The rate of a vertex buffer binding.
pub fn input_rate(rate: vk::VertexInputRate, divisor: u32) -> InputRate {
    if rate == vk::VertexInputRate::INSTANCE { InputRate::Instance { divisor } } else { InputRate::Vertex }
}

struct Reader<'a> {
    dynamic: &'a [Dynamic],
    changes: Vec<Change>,
}

/// The state of `info` that is not dynamic.
pub unsafe fn read(info: &vk::GraphicsPipelineCreateInfo) -> Vec<Change> {
    let dynamic =
        info.p_dynamic_state.as_ref().map_or(&[][..], |it| array(it.p_dynamic_states, it.dynamic_state_count));
    let mut reader = Reader { dynamic, changes: Vec::new() };
    if reader.is_static(Dynamic::VERTEX_INPUT_EXT) {
        reader.vertex_input(&or_default(info.p_vertex_input_state));
    }
    reader.assembly(&or_default(info.p_input_assembly_state));
    let rasterization = or_default(info.p_rasterization_state);
    reader.rasterization(&rasterization);
    if rasterization.rasterizer_discard_enable == vk::FALSE || !reader.is_static(Dynamic::RASTERIZER_DISCARD_ENABLE) {
        reader.viewports(&or_default(info.p_viewport_state));
        reader.multisample(&or_default(info.p_multisample_state));
        let (has_color, has_depth_stencil) = targets(info);
        reader.depth_stencil(&if has_depth_stencil {
            or_default(info.p_depth_stencil_state)
        } else {
            Default::default()
        });
        reader.color(&if has_color { or_default(info.p_color_blend_state) } else { Default::default() });
    }
    reader.changes
}

unsafe fn or_default<T: Copy + Default>(state: *const T) -> T {
    state.as_ref().copied().unwrap_or_default()
}

/// Whether the pipeline draws to colour attachments, and whether to a depth or stencil attachment.
unsafe fn targets(info: &vk::GraphicsPipelineCreateInfo) -> (bool, bool) {
    if let Some(pass) = info.render_pass.try_get() {
        let subpass = &pass.subpasses[info.subpass as usize];
        return (subpass.colors.iter().any(Option::is_some), subpass.depth_stencil.is_some());
    }
    let formats = find::<vk::PipelineRenderingCreateInfo>(info.p_next).copied().unwrap_or_default();
    let colors = array(formats.p_color_attachment_formats, formats.color_attachment_count);
    let any_given = |formats: &[vk::Format]| formats.iter().any(|&format| format != vk::Format::UNDEFINED);
    (any_given(colors), any_given(&[formats.depth_attachment_format, formats.stencil_attachment_format]))
}

impl Reader<'_> {
    fn is_static(&self, state: Dynamic) -> bool {
        !self.dynamic.contains(&state)
    }

    fn unless_dynamic<const N: usize>(&mut self, changes: [(Dynamic, Change); N]) {
        let dynamic = self.dynamic;
        self.changes
            .extend(changes.into_iter().filter(|(state, _)| !dynamic.contains(state)).map(|(_, change)| change));
    }

    unsafe fn vertex_input(&mut self, info: &vk::PipelineVertexInputStateCreateInfo) {
        let divisors =
            find::<vk::PipelineVertexInputDivisorStateCreateInfoEXT>(info.p_next).copied().unwrap_or_default();
        let divisors = array(divisors.p_vertex_binding_divisors, divisors.vertex_binding_divisor_count);
        for it in array(info.p_vertex_binding_descriptions, info.vertex_binding_description_count) {
            let divisor = divisors.iter().find(|given| given.binding == it.binding).map_or(1, |given| given.divisor);
            self.changes.push(Change::VertexRate(it.binding, input_rate(it.input_rate, divisor)));
            self.unless_dynamic([(Dynamic::VERTEX_INPUT_BINDING_STRIDE, Change::VertexStride(it.binding, it.stride))]);
        }
        self.changes.push(Change::NoVertexAttributes);
        for it in array(info.p_vertex_attribute_descriptions, info.vertex_attribute_description_count) {
            let attribute = VertexAttribute { binding: it.binding, format: it.format, offset: it.offset };
            self.changes.push(Change::VertexAttribute(it.location, attribute));
        }
    }

    fn assembly(&mut self, info: &vk::PipelineInputAssemblyStateCreateInfo) {
        self.unless_dynamic([
            (Dynamic::PRIMITIVE_TOPOLOGY, Change::Topology(info.topology)),
            (Dynamic::PRIMITIVE_RESTART_ENABLE, Change::PrimitiveRestart(info.primitive_restart_enable != 0)),
        ]);
    }

    unsafe fn rasterization(&mut self, info: &vk::PipelineRasterizationStateCreateInfo) {
        let clip = find::<vk::PipelineRasterizationDepthClipStateCreateInfoEXT>(info.p_next);
        let lines = find::<vk::PipelineRasterizationLineStateCreateInfoEXT>(info.p_next).copied().unwrap_or_default();
        let provoking = find::<vk::PipelineRasterizationProvokingVertexStateCreateInfoEXT>(info.p_next);
        self.changes.extend([
            Change::PolygonMode(info.polygon_mode),
            Change::DepthClamp(info.depth_clamp_enable != 0),
            Change::DepthClip(clip.map(|clip| clip.depth_clip_enable != 0)),
            Change::LineMode(lines.line_rasterization_mode),
            Change::ProvokingLast(
                provoking.is_some_and(|it| it.provoking_vertex_mode == vk::ProvokingVertexModeEXT::LAST_VERTEX),
            ),
        ]);
        let bias = DepthBias {
            constant: info.depth_bias_constant_factor,
            clamp: info.depth_bias_clamp,
            slope: info.depth_bias_slope_factor,
        };
        self.unless_dynamic([
            (Dynamic::RASTERIZER_DISCARD_ENABLE, Change::RasterizerDiscard(info.rasterizer_discard_enable != 0)),
            (Dynamic::CULL_MODE, Change::CullMode(info.cull_mode)),
            (Dynamic::FRONT_FACE, Change::FrontFace(info.front_face)),
            (Dynamic::DEPTH_BIAS_ENABLE, Change::DepthBiasEnable(info.depth_bias_enable != 0)),
            (Dynamic::DEPTH_BIAS, Change::DepthBias(bias)),
            (Dynamic::LINE_WIDTH, Change::LineWidth(info.line_width)),
        ]);
    }

    unsafe fn viewports(&mut self, info: &vk::PipelineViewportStateCreateInfo) {
        let control = find::<vk::PipelineViewportDepthClipControlCreateInfoEXT>(info.p_next);
        self.changes.push(Change::NegativeOneToOne(control.is_some_and(|control| control.negative_one_to_one != 0)));
        if self.is_static(Dynamic::VIEWPORT) && self.is_static(Dynamic::VIEWPORT_WITH_COUNT) {
            let viewports = array(info.p_viewports, info.viewport_count);
            self.changes.extend((0..).zip(viewports).map(|(index, &viewport)| Change::Viewport(index, viewport)));
        }
        if self.is_static(Dynamic::SCISSOR) && self.is_static(Dynamic::SCISSOR_WITH_COUNT) {
            let scissors = array(info.p_scissors, info.scissor_count);
            self.changes.extend((0..).zip(scissors).map(|(index, &scissor)| Change::Scissor(index, scissor)));
        }
    }

    unsafe fn multisample(&mut self, info: &vk::PipelineMultisampleStateCreateInfo) {
        self.changes.push(Change::Multisample(Multisample {
            samples: info.rasterization_samples.as_raw().max(1),
            min_sample_shading: (info.sample_shading_enable != 0).then_some(info.min_sample_shading),
            sample_mask: info.p_sample_mask.as_ref().copied().unwrap_or(!0),
            alpha_to_coverage: info.alpha_to_coverage_enable != 0,
            alpha_to_one: info.alpha_to_one_enable != 0,
        }));
    }

    fn depth_stencil(&mut self, info: &vk::PipelineDepthStencilStateCreateInfo) {
        self.unless_dynamic([
            (Dynamic::DEPTH_TEST_ENABLE, Change::DepthTest(info.depth_test_enable != 0)),
            (Dynamic::DEPTH_WRITE_ENABLE, Change::DepthWrite(info.depth_write_enable != 0)),
            (Dynamic::DEPTH_COMPARE_OP, Change::DepthCompare(info.depth_compare_op)),
            (Dynamic::DEPTH_BOUNDS_TEST_ENABLE, Change::DepthBoundsTest(info.depth_bounds_test_enable != 0)),
            (Dynamic::DEPTH_BOUNDS, Change::DepthBounds([info.min_depth_bounds, info.max_depth_bounds])),
            (Dynamic::STENCIL_TEST_ENABLE, Change::StencilTest(info.stencil_test_enable != 0)),
        ]);
        for (faces, it) in [(Face::FRONT, info.front), (Face::BACK, info.back)] {
            let (fail, pass, depth_fail, compare) = (it.fail_op, it.pass_op, it.depth_fail_op, it.compare_op);
            self.unless_dynamic([
                (Dynamic::STENCIL_OP, Change::StencilOps { faces, fail, pass, depth_fail, compare }),
                (Dynamic::STENCIL_COMPARE_MASK, Change::StencilCompareMask(faces, it.compare_mask)),
                (Dynamic::STENCIL_WRITE_MASK, Change::StencilWriteMask(faces, it.write_mask)),
                (Dynamic::STENCIL_REFERENCE, Change::StencilReference(faces, it.reference)),
            ]);
        }
    }

    unsafe fn color(&mut self, info: &vk::PipelineColorBlendStateCreateInfo) {
        self.changes.push(Change::LogicOpEnable(info.logic_op_enable != 0));
        self.unless_dynamic([
            (Dynamic::LOGIC_OP_EXT, Change::LogicOp(info.logic_op)),
            (Dynamic::BLEND_CONSTANTS, Change::BlendConstants(info.blend_constants)),
        ]);
        for (index, it) in (0..).zip(array(info.p_attachments, info.attachment_count)) {
            let equation = |source, destination, op| BlendEquation { source, destination, op };
            let blend = (it.blend_enable != 0).then(|| Blend {
                color: equation(it.src_color_blend_factor, it.dst_color_blend_factor, it.color_blend_op),
                alpha: equation(it.src_alpha_blend_factor, it.dst_alpha_blend_factor, it.alpha_blend_op),
            });
            self.changes
                .push(Change::ColorAttachment(index, ColorAttachment { blend, write_mask: it.color_write_mask }));
        }
    }
}
