//! Cases that draw: one rendering that clears its targets and has one pipeline.

use anyhow::Result;
use ash::vk::{self, FormatFeatureFlags as Can, ImageUsageFlags as Usage, PrimitiveTopology as Topology};
use quadrille::Blend;
use quadrille_shaders::Stage;

use crate::gpu::{GENERAL, Gpu, Image, Job, Unsupported};
use crate::shape::Shape;

/// Everything that varies among drawing cases.
#[derive(Clone, Copy)]
pub struct Draw {
    pub geometry: Geometry,
    /// Statements at the end of the vertex shader.
    pub vertex: &'static str,
    /// Statements that change `color`, a `vec4` made from `uv`. They can sample `picture`.
    pub fragment: &'static str,
    /// A built-in shader that takes the place of the whole fragment shader.
    pub built_in: Option<&'static str>,
    pub texture: Texture,
    pub format: vk::Format,
    pub targets: u32,
    pub samples: u32,
    pub blend: Option<Blend>,
    pub logic_op: Option<vk::LogicOp>,
    /// The format of an attachment whose aspects are all tested and written.
    pub depth_stencil: Option<vk::Format>,
    pub polygon_mode: vk::PolygonMode,
    pub cull_mode: vk::CullModeFlags,
    pub line_width: f32,
}

/// What `picture` is. It has about as many texels as the target has pixels.
#[derive(Clone, Copy)]
pub struct Texture {
    /// Its type in GLSL.
    pub glsl: &'static str,
    pub kind: vk::ImageViewType,
    pub format: vk::Format,
    pub filter: vk::Filter,
    pub mipmaps: Option<vk::SamplerMipmapMode>,
    pub wrap: vk::SamplerAddressMode,
    pub anisotropy: f32,
    /// Whether each run uploads it anew, so that the time has its decoding wherever a driver does that.
    pub streamed: bool,
}

/// What is drawn. Its amount grows with the target.
#[derive(Clone, Copy)]
pub enum Geometry {
    /// So many triangles that each cover the target, the nearest last.
    Layers(u32),
    /// Indexed primitives over a grid whose cells have this side in pixels.
    Grid(Topology, u32),
    /// One square of this side in pixels, instanced all over the target.
    Instances(u32),
    /// The same squares, each with a draw and push constants of its own.
    Draws(u32),
}

impl Geometry {
    /// The side of a cell in clip space, and how many cells make a row.
    fn cells(pixels: u32, side: u32) -> (f32, u32) {
        (2.0 * pixels as f32 / side as f32, (side / pixels).max(1))
    }

    fn mesh(self, side: u32) -> (Vec<[f32; 3]>, Vec<u32>) {
        match self {
            Self::Layers(count) => {
                let depths = (0..count).map(|layer| 0.9 - 0.8 * layer as f32 / count as f32);
                (
                    depths.flat_map(|z| [[-1.0, -1.0, z], [-1.0, 3.0, z], [3.0, -1.0, z]]).collect(),
                    (0..count * 3).collect(),
                )
            }
            Self::Grid(topology, pixels) => Self::grid(topology, Self::cells(pixels, side), side),
            Self::Instances(pixels) | Self::Draws(pixels) => {
                Self::grid(Topology::TRIANGLE_LIST, (Self::cells(pixels, side).0, 1), side)
            }
        }
    }

    fn grid(topology: Topology, (step, cells): (f32, u32), side: u32) -> (Vec<[f32; 3]>, Vec<u32>) {
        let row = cells + 1;
        // Off the pixels' edges and centres, where drivers may differ.
        let place = |steps: u32| steps as f32 * step - 1.0 + 0.4 / side as f32;
        let corners: &[u32] = match topology {
            Topology::POINT_LIST => &[0],
            Topology::LINE_LIST => &[0, 1, 0, row + 1],
            _ => &[0, row, 1, 1, row, row + 1],
        };
        let indices =
            (0..cells * cells).flat_map(|cell| corners.iter().map(move |corner| cell + cell / cells + corner));
        ((0..row * row).map(|index| [place(index % row), place(index / row), 0.5]).collect(), indices.collect())
    }
}

impl Texture {
    fn image(&self, gpu: &Gpu, side: u32) -> Result<Image> {
        let (extent, layers) = match self.kind {
            vk::ImageViewType::TYPE_1D => ([side, 1, 1], 1),
            vk::ImageViewType::TYPE_3D => ([side / 4, side / 4, 16.min(side / 4)], 1),
            vk::ImageViewType::TYPE_2D_ARRAY => ([side / 2, side / 2, 1], 4),
            vk::ImageViewType::CUBE => ([side / 2, side / 2, 1], 6),
            _ => ([side, side, 1], 1),
        };
        let extent = vk::Extent3D { width: extent[0], height: extent[1], depth: extent[2] };
        let shape = Shape { kind: self.kind, extent, layers, ..Shape::square(self.format, side) };
        let filters = self.filter == vk::Filter::LINEAR && !self.compares();
        gpu.require(self.format, if filters { Can::SAMPLED_IMAGE_FILTER_LINEAR } else { Can::SAMPLED_IMAGE })?;
        gpu.noisy_image(if self.mipmaps.is_some() { shape.with_mipmaps() } else { shape }, Usage::SAMPLED)
    }

    fn compares(&self) -> bool {
        self.glsl.ends_with("Shadow")
    }

    fn bind(&self, gpu: &Gpu, image: &Image) -> Result<(vk::DescriptorSet, vk::PipelineLayout)> {
        let sampler = vk::SamplerCreateInfo::default()
            .mag_filter(self.filter)
            .min_filter(self.filter)
            .mipmap_mode(self.mipmaps.unwrap_or_default())
            .max_lod(vk::LOD_CLAMP_NONE)
            .address_mode_u(self.wrap)
            .address_mode_v(self.wrap)
            .address_mode_w(self.wrap)
            .anisotropy_enable(self.anisotropy > 1.0)
            .max_anisotropy(self.anisotropy)
            .compare_enable(self.compares())
            .compare_op(vk::CompareOp::LESS);
        let sampler = unsafe { gpu.create_sampler(&sampler, None) }?;
        let info = [vk::DescriptorImageInfo { sampler, image_view: image.view, image_layout: GENERAL }];
        gpu.bind(
            vk::WriteDescriptorSet::default()
                .descriptor_type(vk::DescriptorType::COMBINED_IMAGE_SAMPLER)
                .image_info(&info),
        )
    }
}

impl Draw {
    pub fn prepare<'a>(&self, gpu: &'a Gpu, side: u32) -> Result<Job<'a>> {
        let needs = [
            (self.logic_op.is_some(), gpu.features.logic_op),
            (self.line_width > 1.0, gpu.features.wide_lines),
            (self.polygon_mode != vk::PolygonMode::FILL, gpu.features.fill_mode_non_solid),
            (self.texture.anisotropy > 1.0, gpu.features.sampler_anisotropy),
        ];
        if needs.contains(&(true, vk::FALSE)) {
            return Err(Unsupported.into());
        }
        let target = |format, samples, can, usage| {
            gpu.require(format, can)?;
            gpu.image(Shape { samples, ..Shape::square(format, side) }, usage)
        };
        let color = |samples| target(self.format, samples, Can::COLOR_ATTACHMENT, Usage::COLOR_ATTACHMENT);
        let colors = (0..self.targets).map(|_| color(self.samples)).collect::<Result<Vec<_>>>()?;
        let resolved = (self.samples > 1).then(|| color(1)).transpose()?;
        let depth =
            |format| target(format, self.samples, Can::DEPTH_STENCIL_ATTACHMENT, Usage::DEPTH_STENCIL_ATTACHMENT);
        let depth = self.depth_stencil.map(depth).transpose()?;

        let attachment = |image: &Image, value| {
            let attachment = vk::RenderingAttachmentInfo::default().image_view(image.view).image_layout(GENERAL);
            attachment.load_op(vk::AttachmentLoadOp::CLEAR).clear_value(value)
        };
        let mut attachments = Vec::from_iter(colors.iter().map(|image| attachment(image, Default::default())));
        if let Some(resolved) = resolved {
            let first =
                attachments[0].resolve_mode(vk::ResolveModeFlags::AVERAGE).store_op(vk::AttachmentStoreOp::DONT_CARE);
            attachments[0] = first.resolve_image_view(resolved.view).resolve_image_layout(GENERAL);
        }
        let far = vk::ClearValue { depth_stencil: vk::ClearDepthStencilValue { depth: 1.0, stencil: 0 } };
        let aspect = |aspect| {
            let image = depth.filter(|image| image.shape.range().aspect_mask.contains(aspect));
            image.map_or_else(Default::default, |image| (image.shape.format, attachment(&image, far)))
        };
        let [depth_aspect, stencil_aspect] = [vk::ImageAspectFlags::DEPTH, vk::ImageAspectFlags::STENCIL].map(aspect);
        let area = vk::Extent2D { width: side, height: side }.into();
        let rendering = vk::RenderingInfo::default().render_area(area).layer_count(1).color_attachments(&attachments);
        let rendering = rendering.depth_attachment(&depth_aspect.1).stencil_attachment(&stencil_aspect.1);

        let picture = self.texture.image(gpu, side)?;
        let (set, layout) = self.texture.bind(gpu, &picture)?;
        let stream = self.texture.streamed.then(|| gpu.buffer(&picture.shape.noise())).transpose()?;
        let pipeline = self.pipeline(gpu, layout, area, [depth_aspect.0, stencil_aspect.0])?;
        let (points, indices) = self.geometry.mesh(side);
        let (count, points, indices) = (indices.len() as u32, gpu.buffer(&points)?.0, gpu.buffer(&indices)?.0);
        gpu.job(resolved.or(colors.first().copied()).or(depth), |list| unsafe {
            if let Some((texels, _)) = stream {
                gpu.cmd_copy_buffer_to_image(list, texels, picture.handle, GENERAL, &[picture.shape.level(0)]);
                gpu.transition(list, picture.handle, picture.shape.range(), GENERAL, GENERAL);
            }
            gpu.cmd_begin_rendering(list, &rendering);
            gpu.cmd_bind_pipeline(list, vk::PipelineBindPoint::GRAPHICS, pipeline);
            gpu.cmd_bind_descriptor_sets(list, vk::PipelineBindPoint::GRAPHICS, layout, 0, &[set], &[]);
            gpu.cmd_bind_vertex_buffers(list, 0, &[points], &[0]);
            gpu.cmd_bind_index_buffer(list, indices, 0, vk::IndexType::UINT32);
            let draw = |first_cell: u32, instances, (step, cells): (f32, u32)| {
                let constants = [first_cell, cells, step.to_bits()];
                gpu.cmd_push_constants(list, layout, vk::ShaderStageFlags::ALL, 0, bytemuck::bytes_of(&constants));
                gpu.cmd_draw_indexed(list, count, instances, 0, 0, 0);
            };
            match self.geometry {
                Geometry::Layers(_) | Geometry::Grid(..) => draw(0, 1, (0.0, 1)),
                Geometry::Instances(pixels) => {
                    draw(0, Geometry::cells(pixels, side).1.pow(2), Geometry::cells(pixels, side))
                }
                Geometry::Draws(pixels) => {
                    let cells = Geometry::cells(pixels, side);
                    (0..cells.1.pow(2)).for_each(|cell| draw(cell, 1, cells));
                }
            }
            gpu.cmd_end_rendering(list);
        })
    }

    fn shaders(&self, gpu: &Gpu) -> Result<[vk::PipelineShaderStageCreateInfo<'static>; 2]> {
        let Self { vertex, fragment, targets, texture: Texture { glsl, .. }, .. } = *self;
        let vertex = format!(
            "layout(push_constant) uniform Cells {{ uint first_cell; uint cells; float step; }};
            layout(location = 0) in vec3 point;
            layout(location = 0) out vec2 uv;
            void main() {{
                uint cell = first_cell + gl_InstanceIndex;
                gl_Position = vec4(point.xy + vec2(cell % cells, cell / cells) * step, point.z, 1);
                uv = gl_Position.xy * 0.5 + 0.5;
                {vertex}
            }}"
        );
        let kind = if Shape::square(self.format, 1).table_row().numeric.is_integer() { "uvec4" } else { "vec4" };
        let outputs = String::from_iter((0..targets).map(|at| format!("layout(location = {at}) out {kind} out{at};")));
        let writes = String::from_iter((0..targets).map(|at| format!("out{at} = {kind}(color);")));
        let fragment = format!(
            "layout(binding = 0) uniform {glsl} picture;
            layout(location = 0) in vec2 uv;
            {outputs}
            void main() {{
                vec4 color = vec4(uv, 0.25, 0.5);
                vec2 at = mat2(1.15, 0.35, -0.35, 1.15) * uv;
                {fragment}
                {writes}
            }}"
        );
        let fragment = match self.built_in {
            Some(name) => gpu.compiled_stage(Stage::Fragment, &quadrille_shaders::compile_built_in(name)?)?,
            None => gpu.stage(Stage::Fragment, &fragment)?,
        };
        Ok([gpu.stage(Stage::Vertex, &vertex)?, fragment])
    }

    fn pipeline(
        &self,
        gpu: &Gpu,
        layout: vk::PipelineLayout,
        area: vk::Rect2D,
        [depth, stencil]: [vk::Format; 2],
    ) -> Result<vk::Pipeline> {
        let stages = self.shaders(gpu)?;
        let bindings = [vk::VertexInputBindingDescription::default().stride(size_of::<[f32; 3]>() as u32)];
        let attributes = [vk::VertexInputAttributeDescription::default().format(vk::Format::R32G32B32_SFLOAT)];
        let input = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&bindings)
            .vertex_attribute_descriptions(&attributes);
        let topology = if let Geometry::Grid(topology, _) = self.geometry { topology } else { Topology::TRIANGLE_LIST };
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(topology);
        let side = area.extent.width as f32;
        let (viewport, scissor) = ([vk::Viewport::default().width(side).height(side).max_depth(1.0)], [area]);
        let viewports = vk::PipelineViewportStateCreateInfo::default().viewports(&viewport).scissors(&scissor);
        let raster = vk::PipelineRasterizationStateCreateInfo::default()
            .polygon_mode(self.polygon_mode)
            .cull_mode(self.cull_mode)
            .line_width(self.line_width);
        let samples = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(vk::SampleCountFlags::from_raw(self.samples));
        // Each of the first three fragments of a pixel passes, and is counted.
        let face = vk::StencilOpState { compare_mask: 0xff, write_mask: 0xff, reference: 3, ..Default::default() };
        let face = face.compare_op(vk::CompareOp::GREATER).pass_op(vk::StencilOp::INCREMENT_AND_CLAMP);
        let tests = vk::PipelineDepthStencilStateCreateInfo { front: face, back: face, ..Default::default() }
            .depth_test_enable(depth != vk::Format::UNDEFINED)
            .depth_write_enable(true)
            .depth_compare_op(vk::CompareOp::LESS)
            .stencil_test_enable(stencil != vk::Format::UNDEFINED);
        let Blend { color, alpha } = self.blend.unwrap_or(Blend::ALPHA);
        let written = vk::PipelineColorBlendAttachmentState {
            blend_enable: self.blend.is_some().into(),
            src_color_blend_factor: color.source,
            dst_color_blend_factor: color.destination,
            color_blend_op: color.op,
            src_alpha_blend_factor: alpha.source,
            dst_alpha_blend_factor: alpha.destination,
            alpha_blend_op: alpha.op,
            color_write_mask: vk::ColorComponentFlags::RGBA,
        };
        let (written, formats) = (vec![written; self.targets as usize], vec![self.format; self.targets as usize]);
        let blend = vk::PipelineColorBlendStateCreateInfo::default()
            .attachments(&written)
            .logic_op_enable(self.logic_op.is_some())
            .logic_op(self.logic_op.unwrap_or_default());
        let mut formats = vk::PipelineRenderingCreateInfo::default()
            .color_attachment_formats(&formats)
            .depth_attachment_format(depth)
            .stencil_attachment_format(stencil);
        let info = vk::GraphicsPipelineCreateInfo::default()
            .layout(layout)
            .stages(&stages)
            .vertex_input_state(&input)
            .input_assembly_state(&assembly)
            .viewport_state(&viewports)
            .rasterization_state(&raster)
            .multisample_state(&samples)
            .depth_stencil_state(&tests)
            .color_blend_state(&blend)
            .push_next(&mut formats);
        Ok(unsafe { gpu.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None) }
            .map_err(|(_, error)| error)?[0])
    }
}
