//! Cases that do not draw: transfers, dispatches and presentation.

use anyhow::Result;
use ash::vk::{self, FormatFeatureFlags as Can, ImageUsageFlags as Usage};
use quadrille_shaders::Stage;

use crate::cases::RGBA8;
use crate::gpu::{GENERAL, Gpu, Image, Job, Unsupported};
use crate::shape::Shape;

/// The side of a workgroup.
const GROUP: u32 = 8;

/// One command, on a square image or on a buffer with a word for each of its pixels.
#[derive(Clone, Copy)]
pub enum Other {
    Clear(vk::Format),
    Upload(vk::Format),
    Download(vk::Format),
    Copy(vk::Format),
    /// From the first format to the second, from an image of this many quarters of the side.
    Blit(vk::Format, vk::Format, u32, vk::Filter),
    Mipmaps(vk::Format),
    Resolve(vk::Format),
    FillBuffer,
    CopyBuffer,
    /// Statements for each `index` of `uint words[]`.
    OnBuffer(&'static str),
    /// Statements for each pixel `at` of the storage image `picture`, with its format as Vulkan and GLSL name it.
    OnImage(vk::Format, &'static str, &'static str),
    /// Acquires, clears and presents an image on a headless surface.
    Present,
}

impl Other {
    pub fn prepare<'a>(self, gpu: &'a Gpu, side: u32) -> Result<Job<'a>> {
        let image = |format| gpu.noisy_image(Shape::square(format, side), Usage::empty());
        let buffer = |format| Ok::<_, anyhow::Error>(gpu.buffer(&Shape::square(format, side).noise())?.0);
        let bytes = u64::from(side * side * 4);
        match self {
            Self::Clear(format) => {
                let image = gpu.image(Shape::square(format, side), Usage::empty())?;
                gpu.job(Some(image), |list| clear(gpu, list, image.handle, image.shape))
            }
            Self::Upload(format) | Self::Download(format) => {
                let (buffer, image) = (buffer(format)?, image(format)?);
                let region = [image.shape.level(0)];
                gpu.job(Some(image), |list| match self {
                    Self::Upload(_) => unsafe {
                        gpu.cmd_copy_buffer_to_image(list, buffer, image.handle, GENERAL, &region)
                    },
                    _ => unsafe { gpu.cmd_copy_image_to_buffer(list, image.handle, GENERAL, buffer, &region) },
                })
            }
            Self::Copy(format) => {
                let (from, to) = (image(format)?, gpu.image(Shape::square(format, side), Usage::empty())?);
                let layers = to.shape.level(0).image_subresource;
                let region =
                    [vk::ImageCopy::default().src_subresource(layers).dst_subresource(layers).extent(to.shape.extent)];
                gpu.job(Some(to), |list| unsafe {
                    gpu.cmd_copy_image(list, from.handle, GENERAL, to.handle, GENERAL, &region)
                })
            }
            Self::Blit(from, to, quarters, filter) => {
                gpu.require(from, Can::BLIT_SRC).and(gpu.require(to, Can::BLIT_DST))?;
                let from = gpu.noisy_image(Shape::square(from, side * quarters / 4), Usage::empty())?;
                let to = gpu.image(Shape::square(to, side), Usage::empty())?;
                gpu.job(Some(to), |list| blit(gpu, list, (&from, 0), (&to, 0), filter))
            }
            Self::Mipmaps(format) => {
                let image = gpu.noisy_image(Shape::square(format, side).with_mipmaps(), Usage::empty())?;
                gpu.job(None, |list| {
                    for level in 1..image.shape.levels {
                        blit(gpu, list, (&image, level - 1), (&image, level), vk::Filter::LINEAR);
                        gpu.transition(list, image.handle, image.shape.range(), GENERAL, GENERAL);
                    }
                })
            }
            Self::Resolve(format) => {
                let from = gpu.image(Shape { samples: 4, ..Shape::square(format, side) }, Usage::COLOR_ATTACHMENT)?;
                gpu.run(gpu.record(|list| clear(gpu, list, from.handle, from.shape))?)?;
                let (to, layers) = (image(format)?, from.shape.level(0).image_subresource);
                let region = [vk::ImageResolve::default()
                    .src_subresource(layers)
                    .dst_subresource(layers)
                    .extent(to.shape.extent)];
                gpu.job(Some(to), |list| unsafe {
                    gpu.cmd_resolve_image(list, from.handle, GENERAL, to.handle, GENERAL, &region)
                })
            }
            Self::FillBuffer => {
                let buffer = buffer(RGBA8)?;
                gpu.job(None, |list| unsafe { gpu.cmd_fill_buffer(list, buffer, 0, bytes, 0x0102_0304) })
            }
            Self::CopyBuffer => {
                let (from, to) = (buffer(RGBA8)?, buffer(RGBA8)?);
                gpu.job(None, |list| unsafe {
                    gpu.cmd_copy_buffer(list, from, to, &[vk::BufferCopy::default().size(bytes)])
                })
            }
            Self::OnBuffer(body) => {
                let info = [vk::DescriptorBufferInfo::default().buffer(buffer(RGBA8)?).range(bytes)];
                let write = vk::WriteDescriptorSet::default().descriptor_type(vk::DescriptorType::STORAGE_BUFFER);
                dispatch(
                    gpu,
                    side,
                    write.buffer_info(&info),
                    "layout(binding = 0) buffer Words { uint words[]; };",
                    body,
                )
            }
            Self::OnImage(format, name, body) => {
                let image = gpu.noisy_image(Shape::square(format, side), Usage::STORAGE)?;
                let info = [vk::DescriptorImageInfo::default().image_view(image.view).image_layout(GENERAL)];
                let write = vk::WriteDescriptorSet::default().descriptor_type(vk::DescriptorType::STORAGE_IMAGE);
                let sign = if image.shape.table_row().numeric.is_integer() { "u" } else { "" };
                let declaration = format!("layout(binding = 0, {name}) uniform {sign}image2D picture;");
                dispatch(gpu, side, write.image_info(&info), &declaration, body)
            }
            Self::Present => present(gpu, side),
        }
    }
}

fn clear(gpu: &Gpu, list: vk::CommandBuffer, image: vk::Image, shape: Shape) {
    let range = [shape.range()];
    if range[0].aspect_mask == vk::ImageAspectFlags::COLOR {
        let color = vk::ClearColorValue { float32: [0.2, 0.4, 0.6, 0.8] };
        unsafe { gpu.cmd_clear_color_image(list, image, GENERAL, &color, &range) };
    } else {
        let value = vk::ClearDepthStencilValue { depth: 0.7, stencil: 1 };
        unsafe { gpu.cmd_clear_depth_stencil_image(list, image, GENERAL, &value, &range) };
    }
}

/// Stretches one level of an image over one level of another.
fn blit(gpu: &Gpu, list: vk::CommandBuffer, from: (&Image, u32), to: (&Image, u32), filter: vk::Filter) {
    let [(src_subresource, src_offsets), (dst_subresource, dst_offsets)] = [from, to].map(|(image, level)| {
        let vk::BufferImageCopy { image_subresource, image_extent, .. } = image.shape.level(level);
        let end = vk::Offset3D { x: image_extent.width as i32, y: image_extent.height as i32, z: 1 };
        (image_subresource, [vk::Offset3D::default(), end])
    });
    let region = [vk::ImageBlit { src_subresource, src_offsets, dst_subresource, dst_offsets }];
    unsafe { gpu.cmd_blit_image(list, from.0.handle, GENERAL, to.0.handle, GENERAL, &region, filter) };
}

fn dispatch<'a>(
    gpu: &'a Gpu,
    side: u32,
    write: vk::WriteDescriptorSet,
    declaration: &str,
    body: &str,
) -> Result<Job<'a>> {
    let source = format!(
        "#extension GL_KHR_shader_subgroup_arithmetic : require
        layout(local_size_x = {GROUP}, local_size_y = {GROUP}) in;
        {declaration}
        shared uint scratch[{GROUP} * {GROUP}];
        void main() {{
            ivec2 at = ivec2(gl_GlobalInvocationID);
            uint lane = gl_LocalInvocationIndex, index = at.y * {side} + at.x;
            {body}
        }}"
    );
    let (set, layout) = gpu.bind(write)?;
    let info = vk::ComputePipelineCreateInfo::default().layout(layout).stage(gpu.stage(Stage::Compute, &source)?);
    let pipelines = unsafe { gpu.create_compute_pipelines(vk::PipelineCache::null(), &[info], None) };
    let pipeline = pipelines.map_err(|(_, error)| error)?[0];
    gpu.job(None, |list| unsafe {
        gpu.cmd_bind_pipeline(list, vk::PipelineBindPoint::COMPUTE, pipeline);
        gpu.cmd_bind_descriptor_sets(list, vk::PipelineBindPoint::COMPUTE, layout, 0, &[set], &[]);
        gpu.cmd_dispatch(list, side / GROUP, side / GROUP, 1);
    })
}

fn present(gpu: &Gpu, side: u32) -> Result<Job<'_>> {
    gpu.can_present.then_some(()).ok_or(Unsupported)?;
    let shape = Shape::square(vk::Format::B8G8R8A8_UNORM, side);
    let surfaces = ash::ext::headless_surface::Instance::new(&gpu.entry, &gpu.instance);
    let swapchains = ash::khr::swapchain::Device::new(&gpu.instance, gpu);
    let info = vk::SwapchainCreateInfoKHR::default()
        .surface(unsafe { surfaces.create_headless_surface(&Default::default(), None) }?)
        .min_image_count(4)
        .image_format(shape.format)
        .image_extent(vk::Extent2D { width: side, height: side })
        .image_array_layers(1)
        .image_usage(Usage::TRANSFER_DST)
        .pre_transform(vk::SurfaceTransformFlagsKHR::IDENTITY)
        .composite_alpha(vk::CompositeAlphaFlagsKHR::OPAQUE)
        .present_mode(vk::PresentModeKHR::FIFO);
    let swapchain = [unsafe { swapchains.create_swapchain(&info, None) }?];
    let record = |image| {
        gpu.record(|list| {
            gpu.transition(list, image, shape.range(), vk::ImageLayout::UNDEFINED, GENERAL);
            clear(gpu, list, image, shape);
            gpu.transition(list, image, shape.range(), GENERAL, vk::ImageLayout::PRESENT_SRC_KHR);
        })
    };
    let lists = unsafe { swapchains.get_swapchain_images(swapchain[0]) }?
        .into_iter()
        .map(record)
        .collect::<Result<Vec<_>>>()?;
    let fence = [unsafe { gpu.create_fence(&Default::default(), None) }?];
    let run = move || unsafe {
        let index = [swapchains.acquire_next_image(swapchain[0], u64::MAX, vk::Semaphore::null(), fence[0])?.0];
        gpu.wait_for_fences(&fence, true, u64::MAX)?;
        gpu.reset_fences(&fence)?;
        gpu.run(lists[index[0] as usize])?;
        swapchains
            .queue_present(gpu.queue, &vk::PresentInfoKHR::default().swapchains(&swapchain).image_indices(&index))?;
        Ok(gpu.queue_wait_idle(gpu.queue)?)
    };
    Ok(Job { run: Box::new(run), output: None })
}
