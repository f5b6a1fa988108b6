//! A device, and short ways to make what tests need. What they make is destroyed with the device.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_void};

use ash::{Device, vk};
use bytemuck::Pod;
use parking_lot::Mutex;
use quadrille_shaders::{Stage, compile_glsl};

pub const RGBA8: vk::Format = vk::Format::R8G8B8A8_UNORM;
pub const SIZE: vk::Extent2D = vk::Extent2D { width: 4, height: 4 };
pub const AREA: vk::Rect2D = vk::Rect2D { offset: vk::Offset2D { x: 0, y: 0 }, extent: SIZE };
pub const PIXELS: usize = (SIZE.width * SIZE.height) as usize;
pub const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;

const COVERING_TRIANGLE: &str =
    "void main() { gl_Position = vec4((gl_VertexIndex & 1) * 4 - 1, (gl_VertexIndex & 2) * 2 - 1, 0.5, 1); }";

pub fn entry() -> ash::Entry {
    unsafe {
        ash::Entry::from_static_fn(ash::StaticFn { get_instance_proc_addr: quadrille_icd::get_instance_proc_addr })
    }
}

pub fn instance(entry: &ash::Entry, version: u32) -> (ash::Instance, vk::PhysicalDevice) {
    let application = vk::ApplicationInfo::default().api_version(version);
    let info = vk::InstanceCreateInfo::default().application_info(&application);
    let instance = unsafe { entry.create_instance(&info, None) }.unwrap();
    let physical = unsafe { instance.enumerate_physical_devices() }.unwrap()[0];
    (instance, physical)
}

/// A buffer of words in mapped memory.
pub struct Buffer {
    pub handle: vk::Buffer,
    mapped: *mut c_void,
    words: usize,
}

impl Buffer {
    pub fn read<T: Pod>(&self) -> Vec<T> {
        bytemuck::cast_slice(unsafe { std::slice::from_raw_parts(self.mapped.cast::<u32>(), self.words) }).to_vec()
    }

    pub fn whole(&self) -> vk::DescriptorBufferInfo {
        vk::DescriptorBufferInfo { buffer: self.handle, offset: 0, range: vk::WHOLE_SIZE }
    }
}

/// An image of [`SIZE`], and the view of all its layers.
pub struct Image {
    pub handle: vk::Image,
    pub view: vk::ImageView,
    pub layers: vk::ImageSubresourceLayers,
}

pub struct Gpu {
    pub instance: ash::Instance,
    pub device: Device,
    pub queue: vk::Queue,
    pool: vk::CommandPool,
    destructors: Mutex<Vec<Destructor>>,
}

type Destructor = Box<dyn FnOnce(&Device) + Send>;
type Destroy<H> = unsafe fn(&Device, H, Option<&vk::AllocationCallbacks>);

impl std::ops::Deref for Gpu {
    type Target = Device;
    fn deref(&self) -> &Device {
        &self.device
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        self.destroy_objects();
        unsafe {
            self.destroy_command_pool(self.pool, None);
            self.destroy_device(None);
            self.instance.destroy_instance(None);
        }
    }
}

impl Gpu {
    pub fn new() -> Self {
        Self::with(vk::API_VERSION_1_3, &[ash::khr::push_descriptor::NAME])
    }

    pub fn with(version: u32, extensions: &[&CStr]) -> Self {
        Self::on(instance(&entry(), version), extensions)
    }

    pub fn on((instance, physical): (ash::Instance, vk::PhysicalDevice), extensions: &[&CStr]) -> Self {
        let names = Vec::from_iter(extensions.iter().map(|name| name.as_ptr()));
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&names);
        let device = unsafe { instance.create_device(physical, &info, None) }.unwrap();
        let pool = unsafe { device.create_command_pool(&Default::default(), None) }.unwrap();
        Self { queue: unsafe { device.get_device_queue(0, 0) }, instance, device, pool, destructors: Mutex::default() }
    }

    /// Takes a new object, to destroy later.
    pub fn own<H: Copy + Send + 'static>(&self, made: Result<H, vk::Result>, destroy: Destroy<H>) -> H {
        let handle = made.unwrap();
        self.destructors.lock().push(Box::new(move |device| unsafe { destroy(device, handle, None) }));
        handle
    }

    pub fn destroy_objects(&self) {
        self.destructors.lock().drain(..).rev().for_each(|destroy| destroy(self));
    }

    fn memory(&self, needs: vk::MemoryRequirements) -> vk::DeviceMemory {
        let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size);
        self.own(unsafe { self.allocate_memory(&info, None) }, Device::free_memory)
    }

    pub fn buffer(&self, words: &[u32]) -> Buffer {
        let usage = vk::BufferUsageFlags::from_raw((vk::BufferUsageFlags::INDIRECT_BUFFER.as_raw() << 1) - 1);
        let info = vk::BufferCreateInfo::default().size(size_of_val(words) as u64).usage(usage);
        unsafe {
            let handle = self.own(self.create_buffer(&info, None), Device::destroy_buffer);
            let memory = self.memory(self.get_buffer_memory_requirements(handle));
            self.bind_buffer_memory(handle, memory, 0).unwrap();
            let mapped = self.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default()).unwrap();
            mapped.cast::<u32>().copy_from(words.as_ptr(), words.len());
            Buffer { handle, mapped, words: words.len() }
        }
    }

    /// An image of [`RGBA8`] texels.
    pub fn image(&self, layer_count: u32) -> Image {
        use vk::ImageUsageFlags as Usage;
        let aspect_mask = vk::ImageAspectFlags::COLOR;
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(RGBA8)
            .extent(SIZE.into())
            .mip_levels(1)
            .array_layers(layer_count)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(Usage::TRANSFER_SRC | Usage::TRANSFER_DST | Usage::COLOR_ATTACHMENT | Usage::INPUT_ATTACHMENT);
        unsafe {
            let handle = self.own(self.create_image(&info, None), Device::destroy_image);
            self.bind_image_memory(handle, self.memory(self.get_image_memory_requirements(handle)), 0).unwrap();
            let view = vk::ImageViewCreateInfo::default()
                .image(handle)
                .view_type(vk::ImageViewType::TYPE_2D_ARRAY)
                .format(RGBA8)
                .subresource_range(vk::ImageSubresourceRange {
                    aspect_mask,
                    level_count: 1,
                    layer_count,
                    ..Default::default()
                });
            let layers = vk::ImageSubresourceLayers { aspect_mask, layer_count, ..Default::default() };
            Image { handle, view: self.own(self.create_image_view(&view, None), Device::destroy_image_view), layers }
        }
    }

    /// The texels of every layer.
    pub fn pixels(&self, image: &Image) -> Vec<[u8; 4]> {
        let buffer = self.buffer(&vec![0; PIXELS * image.layers.layer_count as usize]);
        let region = vk::BufferImageCopy::default().image_subresource(image.layers).image_extent(SIZE.into());
        self.run(|list| unsafe {
            self.cmd_copy_image_to_buffer(list, image.handle, GENERAL, buffer.handle, &[region])
        });
        buffer.read()
    }

    pub fn stage(&self, stage: Stage, source: &str) -> vk::PipelineShaderStageCreateInfo<'static> {
        static COMPILED: Mutex<BTreeMap<String, Vec<u32>>> = Mutex::new(BTreeMap::new());
        let compile = |source: &String| compile_glsl(source, stage, "test").unwrap();
        let words = COMPILED.lock().entry(format!("#version 460\n{source}")).or_insert_with_key(compile).clone();
        let module = unsafe { self.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&words), None) };
        let module = self.own(module, Device::destroy_shader_module);
        vk::PipelineShaderStageCreateInfo::default().module(module).name(c"main").stage(match stage {
            Stage::Vertex => vk::ShaderStageFlags::VERTEX,
            Stage::Fragment => vk::ShaderStageFlags::FRAGMENT,
            Stage::Compute => vk::ShaderStageFlags::COMPUTE,
        })
    }

    /// The layouts of one set whose bindings have these numbers, types and counts, and of a pipeline with that set.
    pub fn layouts(
        &self,
        bindings: &[(u32, vk::DescriptorType, u32)],
    ) -> (vk::DescriptorSetLayout, vk::PipelineLayout) {
        let bindings = Vec::from_iter(bindings.iter().map(|&(binding, descriptor_type, descriptor_count)| {
            vk::DescriptorSetLayoutBinding { binding, descriptor_type, descriptor_count, ..Default::default() }
                .stage_flags(vk::ShaderStageFlags::ALL)
        }));
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        let set =
            [self
                .own(unsafe { self.create_descriptor_set_layout(&info, None) }, Device::destroy_descriptor_set_layout)];
        let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&set);
        (set[0], self.own(unsafe { self.create_pipeline_layout(&info, None) }, Device::destroy_pipeline_layout))
    }

    pub fn set(&self, layout: vk::DescriptorSetLayout) -> vk::DescriptorSet {
        let pool = unsafe { self.create_descriptor_pool(&vk::DescriptorPoolCreateInfo::default().max_sets(1), None) };
        let (pool, layouts) = (self.own(pool, Device::destroy_descriptor_pool), [layout]);
        let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layouts);
        unsafe { self.allocate_descriptor_sets(&info) }.unwrap()[0]
    }

    pub fn compute(&self, layout: vk::PipelineLayout, source: &str) -> vk::Pipeline {
        let info = vk::ComputePipelineCreateInfo::default().layout(layout).stage(self.stage(Stage::Compute, source));
        let made = unsafe { self.create_compute_pipelines(vk::PipelineCache::null(), &[info], None) };
        self.own(Ok(made.unwrap()[0]), Device::destroy_pipeline)
    }

    /// A pipeline whose three vertices cover [`AREA`] of one attachment, in a subpass or else in a dynamic rendering.
    pub fn covering(
        &self,
        fragment: &str,
        subpass: Option<(vk::RenderPass, u32)>,
        dynamic: &[vk::DynamicState],
    ) -> vk::Pipeline {
        let stages = [self.stage(Stage::Vertex, COVERING_TRIANGLE), self.stage(Stage::Fragment, fragment)];
        let input = vk::PipelineVertexInputStateCreateInfo::default();
        let assembly =
            vk::PipelineInputAssemblyStateCreateInfo::default().topology(vk::PrimitiveTopology::TRIANGLE_LIST);
        let viewport = [vk::Viewport::default().width(SIZE.width as f32).height(SIZE.height as f32).max_depth(1.0)];
        let viewports = vk::PipelineViewportStateCreateInfo::default().viewports(&viewport).scissors(&[AREA]);
        let rasterization = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
        let samples =
            vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(vk::SampleCountFlags::TYPE_1);
        let written =
            [vk::PipelineColorBlendAttachmentState::default().color_write_mask(vk::ColorComponentFlags::RGBA)];
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&written);
        let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(dynamic);
        let mut formats = vk::PipelineRenderingCreateInfo::default().color_attachment_formats(&[RGBA8]);
        let (render_pass, subpass) = subpass.unwrap_or_default();
        let mut info = vk::GraphicsPipelineCreateInfo { render_pass, subpass, ..Default::default() }
            .stages(&stages)
            .vertex_input_state(&input)
            .input_assembly_state(&assembly)
            .viewport_state(&viewports)
            .rasterization_state(&rasterization)
            .multisample_state(&samples)
            .color_blend_state(&blend)
            .dynamic_state(&dynamic)
            .push_next(&mut formats);
        // Without a depth attachment the driver must not follow this pointer.
        info.p_depth_stencil_state = std::ptr::dangling();
        let made = unsafe { self.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None) };
        self.own(Ok(made.unwrap()[0]), Device::destroy_pipeline)
    }

    /// Records a dynamic rendering into `image`, which starts as opaque black unless it resumes.
    pub fn rendering(&self, list: vk::CommandBuffer, image: &Image, flags: vk::RenderingFlags, draws: impl FnOnce()) {
        let colors = [vk::RenderingAttachmentInfo::default()
            .image_view(image.view)
            .image_layout(GENERAL)
            .load_op(vk::AttachmentLoadOp::CLEAR)
            .clear_value(color([0.0, 0.0, 0.0, 1.0]))];
        let info =
            vk::RenderingInfo::default().flags(flags).render_area(AREA).layer_count(1).color_attachments(&colors);
        unsafe { self.cmd_begin_rendering(list, &info) };
        draws();
        unsafe { self.cmd_end_rendering(list) };
    }

    /// Records a draw with a pipeline from [`Gpu::covering`].
    pub fn cover(&self, list: vk::CommandBuffer, pipeline: vk::Pipeline) {
        unsafe {
            self.cmd_bind_pipeline(list, vk::PipelineBindPoint::GRAPHICS, pipeline);
            self.cmd_draw(list, 3, 1, 0, 0);
        }
    }

    pub fn record(&self, level: vk::CommandBufferLevel, commands: impl FnOnce(vk::CommandBuffer)) -> vk::CommandBuffer {
        let info =
            vk::CommandBufferAllocateInfo::default().command_pool(self.pool).level(level).command_buffer_count(1);
        unsafe {
            let list = self.allocate_command_buffers(&info).unwrap()[0];
            self.begin_command_buffer(list, &Default::default()).unwrap();
            commands(list);
            self.end_command_buffer(list).unwrap();
            list
        }
    }

    pub fn submit_and_wait(&self, list: vk::CommandBuffer) {
        unsafe {
            self.queue_submit(self.queue, &[vk::SubmitInfo::default().command_buffers(&[list])], vk::Fence::null())
                .unwrap();
            self.queue_wait_idle(self.queue).unwrap();
        }
    }

    pub fn run(&self, commands: impl FnOnce(vk::CommandBuffer)) {
        let list = self.record(vk::CommandBufferLevel::PRIMARY, commands);
        self.submit_and_wait(list);
        unsafe { self.free_command_buffers(self.pool, &[list]) };
    }
}

pub fn color(float32: [f32; 4]) -> vk::ClearValue {
    vk::ClearValue { color: vk::ClearColorValue { float32 } }
}

/// A fragment shader that writes one GLSL expression.
pub fn paint(expression: &str) -> String {
    format!("layout(location = 0) out vec4 color; void main() {{ color = {expression}; }}")
}
