//! Commands that set dynamic state.

use ash::vk;
use quadrille::{DepthBias, StateChange, VertexAttribute};

use super::list;
use crate::boundary::{array, entry_points};
use crate::pipeline::state::input_rate;

unsafe fn set(buffer: vk::CommandBuffer, change: StateChange) {
    list(buffer).change_state(change);
}

entry_points!(
    unsafe fn vkCmdSetViewport(buffer: vk::CommandBuffer, first: u32, count: u32, viewports: *const vk::Viewport) {
        (first..).zip(array(viewports, count)).for_each(|(index, &it)| set(buffer, StateChange::Viewport(index, it)));
    }

    #[vulkan(1.3, EXT_extended_dynamic_state)]
    unsafe fn vkCmdSetViewportWithCount(buffer: vk::CommandBuffer, count: u32, viewports: *const vk::Viewport) {
        vkCmdSetViewport(buffer, 0, count, viewports);
    }

    unsafe fn vkCmdSetScissor(buffer: vk::CommandBuffer, first: u32, count: u32, scissors: *const vk::Rect2D) {
        (first..).zip(array(scissors, count)).for_each(|(index, &it)| set(buffer, StateChange::Scissor(index, it)));
    }

    #[vulkan(1.3, EXT_extended_dynamic_state)]
    unsafe fn vkCmdSetScissorWithCount(buffer: vk::CommandBuffer, count: u32, scissors: *const vk::Rect2D) {
        vkCmdSetScissor(buffer, 0, count, scissors);
    }

    unsafe fn vkCmdSetLineWidth(buffer: vk::CommandBuffer, width: f32) {
        set(buffer, StateChange::LineWidth(width));
    }

    unsafe fn vkCmdSetDepthBias(buffer: vk::CommandBuffer, constant: f32, clamp: f32, slope: f32) {
        set(buffer, StateChange::DepthBias(DepthBias { constant, clamp, slope }));
    }

    unsafe fn vkCmdSetBlendConstants(buffer: vk::CommandBuffer, constants: &[f32; 4]) {
        set(buffer, StateChange::BlendConstants(*constants));
    }

    unsafe fn vkCmdSetDepthBounds(buffer: vk::CommandBuffer, least: f32, greatest: f32) {
        set(buffer, StateChange::DepthBounds([least, greatest]));
    }

    unsafe fn vkCmdSetStencilCompareMask(buffer: vk::CommandBuffer, faces: vk::StencilFaceFlags, mask: u32) {
        set(buffer, StateChange::StencilCompareMask(faces, mask));
    }

    unsafe fn vkCmdSetStencilWriteMask(buffer: vk::CommandBuffer, faces: vk::StencilFaceFlags, mask: u32) {
        set(buffer, StateChange::StencilWriteMask(faces, mask));
    }

    unsafe fn vkCmdSetStencilReference(buffer: vk::CommandBuffer, faces: vk::StencilFaceFlags, reference: u32) {
        set(buffer, StateChange::StencilReference(faces, reference));
    }

    #[vulkan(1.3, EXT_extended_dynamic_state)]
    unsafe fn vkCmdSetCullMode(buffer: vk::CommandBuffer, mode: vk::CullModeFlags) {
        set(buffer, StateChange::CullMode(mode));
    }

    #[vulkan(1.3, EXT_extended_dynamic_state)]
    unsafe fn vkCmdSetFrontFace(buffer: vk::CommandBuffer, face: vk::FrontFace) {
        set(buffer, StateChange::FrontFace(face));
    }

    #[vulkan(1.3, EXT_extended_dynamic_state)]
    unsafe fn vkCmdSetPrimitiveTopology(buffer: vk::CommandBuffer, topology: vk::PrimitiveTopology) {
        set(buffer, StateChange::Topology(topology));
    }

    #[vulkan(1.3, EXT_extended_dynamic_state)]
    unsafe fn vkCmdSetDepthTestEnable(buffer: vk::CommandBuffer, on: vk::Bool32) {
        set(buffer, StateChange::DepthTest(on != 0));
    }

    #[vulkan(1.3, EXT_extended_dynamic_state)]
    unsafe fn vkCmdSetDepthWriteEnable(buffer: vk::CommandBuffer, on: vk::Bool32) {
        set(buffer, StateChange::DepthWrite(on != 0));
    }

    #[vulkan(1.3, EXT_extended_dynamic_state)]
    unsafe fn vkCmdSetDepthCompareOp(buffer: vk::CommandBuffer, op: vk::CompareOp) {
        set(buffer, StateChange::DepthCompare(op));
    }

    #[vulkan(1.3, EXT_extended_dynamic_state)]
    unsafe fn vkCmdSetDepthBoundsTestEnable(buffer: vk::CommandBuffer, on: vk::Bool32) {
        set(buffer, StateChange::DepthBoundsTest(on != 0));
    }

    #[vulkan(1.3, EXT_extended_dynamic_state)]
    unsafe fn vkCmdSetStencilTestEnable(buffer: vk::CommandBuffer, on: vk::Bool32) {
        set(buffer, StateChange::StencilTest(on != 0));
    }

    #[vulkan(1.3, EXT_extended_dynamic_state)]
    unsafe fn vkCmdSetStencilOp(
        buffer: vk::CommandBuffer,
        faces: vk::StencilFaceFlags,
        fail: vk::StencilOp,
        pass: vk::StencilOp,
        depth_fail: vk::StencilOp,
        compare: vk::CompareOp,
    ) {
        set(buffer, StateChange::StencilOps { faces, fail, pass, depth_fail, compare });
    }

    #[vulkan(1.3, EXT_extended_dynamic_state2)]
    unsafe fn vkCmdSetRasterizerDiscardEnable(buffer: vk::CommandBuffer, on: vk::Bool32) {
        set(buffer, StateChange::RasterizerDiscard(on != 0));
    }

    #[vulkan(1.3, EXT_extended_dynamic_state2)]
    unsafe fn vkCmdSetDepthBiasEnable(buffer: vk::CommandBuffer, on: vk::Bool32) {
        set(buffer, StateChange::DepthBiasEnable(on != 0));
    }

    #[vulkan(1.3, EXT_extended_dynamic_state2)]
    unsafe fn vkCmdSetPrimitiveRestartEnable(buffer: vk::CommandBuffer, on: vk::Bool32) {
        set(buffer, StateChange::PrimitiveRestart(on != 0));
    }

    #[vulkan(EXT_extended_dynamic_state2)]
    unsafe fn vkCmdSetLogicOpEXT(buffer: vk::CommandBuffer, op: vk::LogicOp) {
        set(buffer, StateChange::LogicOp(op));
    }

    #[vulkan(EXT_vertex_input_dynamic_state)]
    unsafe fn vkCmdSetVertexInputEXT(
        buffer: vk::CommandBuffer,
        binding_count: u32,
        bindings: *const vk::VertexInputBindingDescription2EXT,
        attribute_count: u32,
        attributes: *const vk::VertexInputAttributeDescription2EXT,
    ) {
        for it in array(bindings, binding_count) {
            set(buffer, StateChange::VertexStride(it.binding, it.stride));
            set(buffer, StateChange::VertexRate(it.binding, input_rate(it.input_rate, it.divisor)));
        }
        set(buffer, StateChange::NoVertexAttributes);
        for &vk::VertexInputAttributeDescription2EXT { location, binding, format, offset, .. } in
            array(attributes, attribute_count)
        {
            set(buffer, StateChange::VertexAttribute(location, VertexAttribute { binding, format, offset }));
        }
    }

    /// Stippled lines are not advertised, so no pipeline heeds the pattern.
    #[vulkan(EXT_line_rasterization)]
    unsafe fn vkCmdSetLineStippleEXT(_buffer: vk::CommandBuffer, _factor: u32, _pattern: u16) {}

    /// Tessellation is not advertised, so no pipeline draws patches.
    #[vulkan(EXT_extended_dynamic_state2)]
    unsafe fn vkCmdSetPatchControlPointsEXT(_buffer: vk::CommandBuffer, _count: u32) {}
);
