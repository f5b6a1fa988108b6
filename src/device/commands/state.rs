//! Changes to single parts of the [`GraphicsState`].

use ash::vk;

use crate::device::{ColorAttachment, DepthBias, GraphicsState, InputRate, Multisample, VertexAttribute};
use crate::error::{Error, Result};

/// Defines [`StateChange`]. A variant in the first list assigns to the field of the state that it names.
macro_rules! state_changes {
    ({ $($variant:ident($type:ty) => $part:ident $(. $field:ident)?,)* } { $($others:tt)* }) => {
        /// A new value for one part of the [`GraphicsState`].
        #[derive(Clone, Copy, Debug)]
        pub enum StateChange {
            $(
                #[doc = concat!("Sets `", stringify!($part), $(".", stringify!($field),)? "`.")]
                $variant($type),
            )*
            $($others)*
        }

        impl StateChange {
            pub(super) fn apply(self, state: &mut GraphicsState) -> Result<()> {
                match self {
                    $(Self::$variant(value) => state.$part $(.$field)? = value,)*
                    other => other.apply_to_element(state)?,
                }
                Ok(())
            }
        }
    };
}

state_changes! {
    {
        Topology(vk::PrimitiveTopology) => assembly.topology,
        PrimitiveRestart(bool) => assembly.primitive_restart,
        ProvokingLast(bool) => assembly.provoking_last,
        NegativeOneToOne(bool) => viewports.negative_one_to_one,
        RasterizerDiscard(bool) => rasterization.discard,
        PolygonMode(vk::PolygonMode) => rasterization.polygon_mode,
        CullMode(vk::CullModeFlags) => rasterization.cull_mode,
        FrontFace(vk::FrontFace) => rasterization.front_face,
        DepthClamp(bool) => rasterization.depth_clamp,
        DepthClip(Option<bool>) => rasterization.depth_clip,
        DepthBiasEnable(bool) => rasterization.depth_bias_enable,
        DepthBias(DepthBias) => rasterization.depth_bias,
        LineWidth(f32) => rasterization.line_width,
        LineMode(vk::LineRasterizationModeKHR) => rasterization.line_mode,
        Multisample(Multisample) => multisample,
        DepthTest(bool) => depth.test,
        DepthWrite(bool) => depth.write,
        DepthCompare(vk::CompareOp) => depth.compare,
        DepthBoundsTest(bool) => depth.bounds_test,
        DepthBounds([f32; 2]) => depth.bounds,
        StencilTest(bool) => stencil.test,
        LogicOpEnable(bool) => color.logic_op_enable,
        LogicOp(vk::LogicOp) => color.logic_op,
        BlendConstants([f32; 4]) => color.blend_constants,
    }
    {
        /// Removes every vertex attribute.
        NoVertexAttributes,
        /// Sets the vertex attribute at a location.
        VertexAttribute(u32, VertexAttribute),
        /// Sets the stride of a vertex buffer binding.
        VertexStride(u32, u32),
        /// Sets the rate of a vertex buffer binding.
        VertexRate(u32, InputRate),
        /// Sets one viewport.
        Viewport(u32, vk::Viewport),
        /// Sets one scissor.
        Scissor(u32, vk::Rect2D),
        /// Sets how one colour attachment is written.
        ColorAttachment(u32, ColorAttachment),
        /// Sets the operations of the stencil test.
        StencilOps {
            /// Which faces they are for.
            faces: vk::StencilFaceFlags,
            /// For samples that fail the stencil test.
            fail: vk::StencilOp,
            /// For samples that pass both tests.
            pass: vk::StencilOp,
            /// For samples that fail only the depth test.
            depth_fail: vk::StencilOp,
            /// The test.
            compare: vk::CompareOp,
        },
        /// Sets which stencil bits are tested.
        StencilCompareMask(vk::StencilFaceFlags, u32),
        /// Sets which stencil bits are written.
        StencilWriteMask(vk::StencilFaceFlags, u32),
        /// Sets what stencil is compared with.
        StencilReference(vk::StencilFaceFlags, u32),
    }
}

impl StateChange {
    /// Applies a change that picks elements of an array, or faces.
    fn apply_to_element(self, state: &mut GraphicsState) -> Result<()> {
        let GraphicsState { vertex_input, viewports, color, stencil, .. } = state;
        let mut each_face = |faces: vk::StencilFaceFlags, change: &dyn Fn(&mut vk::StencilOpState)| {
            let both =
                [(vk::StencilFaceFlags::FRONT, &mut stencil.front), (vk::StencilFaceFlags::BACK, &mut stencil.back)];
            both.into_iter().filter(|(face, _)| faces.contains(*face)).for_each(|(_, state)| change(state));
        };
        match self {
            Self::NoVertexAttributes => vertex_input.attributes.fill(None),
            Self::VertexAttribute(at, it) => *element(&mut vertex_input.attributes, at, "vertex attribute")? = Some(it),
            Self::VertexStride(at, it) => element(&mut vertex_input.bindings, at, "vertex binding")?.stride = it,
            Self::VertexRate(at, it) => element(&mut vertex_input.bindings, at, "vertex binding")?.rate = it,
            Self::Viewport(at, it) => *element(&mut viewports.viewports, at, "viewport")? = Some(it),
            Self::Scissor(at, it) => *element(&mut viewports.scissors, at, "scissor")? = Some(it),
            Self::ColorAttachment(at, it) => *element(&mut color.attachments, at, "colour attachment")? = it,
            Self::StencilOps { faces, fail, pass, depth_fail, compare } => each_face(faces, &|face| {
                *face = face.fail_op(fail).pass_op(pass).depth_fail_op(depth_fail).compare_op(compare);
            }),
            Self::StencilCompareMask(faces, mask) => each_face(faces, &|face| face.compare_mask = mask),
            Self::StencilWriteMask(faces, mask) => each_face(faces, &|face| face.write_mask = mask),
            Self::StencilReference(faces, reference) => each_face(faces, &|face| face.reference = reference),
            _ => unreachable!("`apply` assigns plain fields"),
        }
        Ok(())
    }
}

/// The element `index` of a fixed table of `what`s.
pub(super) fn element<'a, T>(table: &'a mut [T], index: u32, what: &str) -> Result<&'a mut T> {
    let count = table.len();
    table
        .get_mut(index as usize)
        .ok_or_else(|| Error::Invalid(format!("there is no {what} {index}: the limit is {count}")))
}
