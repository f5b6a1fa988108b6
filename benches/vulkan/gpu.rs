//! A device on any driver, and short ways to make what cases need. Everything lives until the process ends.

use std::ffi::CStr;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use ash::vk::{self, FormatFeatureFlags as Can, ImageUsageFlags as Usage};
use bytemuck::Pod;
use quadrille::Numeric;
use quadrille_shaders::{Stage, compile_glsl};

use crate::shape::Shape;

pub const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;

/// The first version of the loader's interface in which a driver makes its own surfaces and needs nothing else from it.
const LOADER_INTERFACE: u32 = 5;

/// The driver lacks something that the case needs.
#[derive(Debug, thiserror::Error)]
#[error("unsupported")]
pub struct Unsupported;

/// A case that is ready to be timed.
pub struct Job<'a> {
    pub run: Box<dyn Fn() -> Result<()> + 'a>,
    /// What shows that the work was done.
    pub output: Option<Image>,
}

#[derive(Clone, Copy)]
pub struct Image {
    pub handle: vk::Image,
    pub view: vk::ImageView,
    pub shape: Shape,
}

pub struct Gpu {
    pub entry: ash::Entry,
    pub instance: ash::Instance,
    pub physical: vk::PhysicalDevice,
    pub features: vk::PhysicalDeviceFeatures,
    pub queue: vk::Queue,
    pub can_present: bool,
    device: ash::Device,
    pool: vk::CommandPool,
}

impl std::ops::Deref for Gpu {
    type Target = ash::Device;
    fn deref(&self) -> &ash::Device {
        &self.device
    }
}

/// Opens a driver's library, or the one that a manifest names, and keeps it open.
fn load(driver: &Path) -> Result<ash::Entry> {
    let mut path = driver.canonicalize()?;
    if driver.extension().is_some_and(|extension| extension == "json") {
        let manifest: serde_json::Value = serde_json::from_slice(&fs::read(driver)?)?;
        let name = manifest["ICD"]["library_path"].as_str().context("the manifest names no library")?;
        // A bare name is for the system to find.
        path = if name.contains('/') { path.with_file_name(name) } else { name.into() };
    }
    unsafe {
        let library = Box::leak(Box::new(libloading::Library::new(&path)?));
        let negotiate =
            library.get::<extern "system" fn(&mut u32) -> vk::Result>(b"vk_icdNegotiateLoaderICDInterfaceVersion")?;
        negotiate(&mut { LOADER_INTERFACE }).result()?;
        let get_instance_proc_addr = *library.get(b"vk_icdGetInstanceProcAddr")?;
        Ok(ash::Entry::from_static_fn(ash::StaticFn { get_instance_proc_addr }))
    }
}

fn first_device(entry: &ash::Entry, extensions: &[&CStr]) -> Result<(ash::Instance, vk::PhysicalDevice)> {
    let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
    let names = Vec::from_iter(extensions.iter().map(|name| name.as_ptr()));
    let info = vk::InstanceCreateInfo::default().application_info(&application).enabled_extension_names(&names);
    let instance = unsafe { entry.create_instance(&info, None) }?;
    let physical = *unsafe { instance.enumerate_physical_devices() }?.first().context("the driver has no device")?;
    Ok((instance, physical))
}

/// The first word of the name of a driver's device.
pub fn device_name(driver: &Path) -> Result<String> {
    let (instance, physical) = first_device(&load(driver)?, &[])?;
    let properties = unsafe { instance.get_physical_device_properties(physical) };
    Ok(properties.device_name_as_c_str()?.to_string_lossy().split(' ').take(1).collect())
}

impl Gpu {
    /// A device with every core feature that the driver has, but for robust access, which costs some drivers time.
    pub fn open(driver: &Path) -> Result<Self> {
        let entry = load(driver)?;
        let headless = first_device(&entry, &[ash::khr::surface::NAME, ash::ext::headless_surface::NAME]);
        let can_present = headless.is_ok();
        let (instance, physical) = headless.or_else(|_| first_device(&entry, &[]))?;
        let features = unsafe { instance.get_physical_device_features(physical) }.robust_buffer_access(false);
        let mut newer = vk::PhysicalDeviceVulkan13Features::default()
            .dynamic_rendering(true)
            .shader_demote_to_helper_invocation(true)
            .shader_terminate_invocation(true)
            .maintenance4(true);
        let extensions = Vec::from_iter(can_present.then_some(ash::khr::swapchain::NAME.as_ptr()));
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_features(&features);
        let info = info.enabled_extension_names(&extensions).push_next(&mut newer);
        let device = unsafe { instance.create_device(physical, &info, None) }?;
        let (queue, pool) =
            unsafe { (device.get_device_queue(0, 0), device.create_command_pool(&Default::default(), None)?) };
        Ok(Self { entry, instance, physical, features, queue, can_present, device, pool })
    }

    /// Fails with [`Unsupported`] unless `format` can do all of `needs`.
    pub fn require(&self, format: vk::Format, needs: Can) -> Result<()> {
        let properties = unsafe { self.instance.get_physical_device_format_properties(self.physical, format) };
        Ok(properties.optimal_tiling_features.contains(needs).then_some(()).ok_or(Unsupported)?)
    }

    fn memory(&self, needs: vk::MemoryRequirements, flags: vk::MemoryPropertyFlags) -> Result<vk::DeviceMemory> {
        let types = unsafe { self.instance.get_physical_device_memory_properties(self.physical) }.memory_types;
        let fits = |&index: &u32| {
            needs.memory_type_bits >> index & 1 == 1 && types[index as usize].property_flags.contains(flags)
        };
        let index = (0..u32::BITS).find(fits).ok_or(Unsupported)?;
        let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(index);
        Ok(unsafe { self.allocate_memory(&info, None) }?)
    }

    /// A buffer that holds `data`, and where it is mapped.
    pub fn buffer<T: Pod>(&self, data: &[T]) -> Result<(vk::Buffer, *const u8)> {
        use vk::{BufferUsageFlags as Use, MemoryPropertyFlags as Is};
        let usage =
            Use::TRANSFER_SRC | Use::TRANSFER_DST | Use::STORAGE_BUFFER | Use::VERTEX_BUFFER | Use::INDEX_BUFFER;
        let info = vk::BufferCreateInfo::default().size(size_of_val(data) as u64).usage(usage);
        unsafe {
            let buffer = self.create_buffer(&info, None)?;
            let memory =
                self.memory(self.get_buffer_memory_requirements(buffer), Is::HOST_VISIBLE | Is::HOST_COHERENT)?;
            self.bind_buffer_memory(buffer, memory, 0)?;
            let mapped = self.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default())?;
            mapped.cast::<T>().copy_from(data.as_ptr(), data.len());
            Ok((buffer, mapped.cast()))
        }
    }

    /// An image in the general layout, for transfers and `usage`.
    pub fn image(&self, shape: Shape, usage: Usage) -> Result<Image> {
        let (image_type, flags) = match shape.kind {
            vk::ImageViewType::TYPE_1D => (vk::ImageType::TYPE_1D, vk::ImageCreateFlags::empty()),
            vk::ImageViewType::TYPE_3D => (vk::ImageType::TYPE_3D, vk::ImageCreateFlags::empty()),
            vk::ImageViewType::CUBE => (vk::ImageType::TYPE_2D, vk::ImageCreateFlags::CUBE_COMPATIBLE),
            _ => (vk::ImageType::TYPE_2D, vk::ImageCreateFlags::empty()),
        };
        self.require(shape.format, Can::TRANSFER_SRC | Can::TRANSFER_DST)?;
        let info =
            vk::ImageCreateInfo { flags, image_type, format: shape.format, extent: shape.extent, ..Default::default() }
                .mip_levels(shape.levels)
                .array_layers(shape.layers)
                .samples(vk::SampleCountFlags::from_raw(shape.samples))
                .usage(usage | Usage::TRANSFER_SRC | Usage::TRANSFER_DST);
        let handle = unsafe { self.create_image(&info, None) }?;
        let memory = self.memory(unsafe { self.get_image_memory_requirements(handle) }, Default::default())?;
        unsafe { self.bind_image_memory(handle, memory, 0) }?;
        self.run(
            self.record(|list| self.transition(list, handle, shape.range(), vk::ImageLayout::UNDEFINED, GENERAL))?,
        )?;
        let view = vk::ImageViewCreateInfo::default().image(handle).view_type(shape.kind).format(shape.format);
        let view = view.subresource_range(shape.range());
        let view =
            if usage.is_empty() { vk::ImageView::null() } else { unsafe { self.create_image_view(&view, None) }? };
        Ok(Image { handle, view, shape })
    }

    /// An image with noise in every level.
    pub fn noisy_image(&self, shape: Shape, usage: Usage) -> Result<Image> {
        let (image, (noise, _)) = (self.image(shape, usage)?, self.buffer(&shape.noise())?);
        let levels = Vec::from_iter((0..shape.levels).map(|level| shape.level(level)));
        self.run(
            self.record(|list| unsafe { self.cmd_copy_buffer_to_image(list, noise, image.handle, GENERAL, &levels) })?,
        )?;
        Ok(image)
    }

    /// The mean of the bytes of an image's first level. Of a floating-point number only the top byte counts.
    pub fn mean_byte(&self, image: &Image) -> Result<f64> {
        let (size, format) = (image.shape.bytes(), image.shape.table_row());
        let ((buffer, mapped), region) = (self.buffer(&vec![0u8; size])?, [image.shape.level(0)]);
        self.run(
            self.record(|list| unsafe { self.cmd_copy_image_to_buffer(list, image.handle, GENERAL, buffer, &region) })?,
        )?;
        let is_float = format.codec().is_none() && format.numeric == Numeric::Sfloat;
        let step = format.channels[0].filter(|_| is_float).map_or(1, |channel| channel.bits as usize / 8);
        let bytes = unsafe { std::slice::from_raw_parts(mapped, size) }.chunks(step);
        Ok(bytes.map(|bytes| f64::from(bytes[step - 1])).sum::<f64>() / (size / step) as f64)
    }

    pub fn stage(&self, stage: Stage, source: &str) -> Result<vk::PipelineShaderStageCreateInfo<'static>> {
        self.compiled_stage(stage, &compile_glsl(&format!("#version 460\n{source}"), stage, "case")?)
    }

    pub fn compiled_stage(&self, stage: Stage, words: &[u32]) -> Result<vk::PipelineShaderStageCreateInfo<'static>> {
        let module = unsafe { self.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(words), None) }?;
        Ok(vk::PipelineShaderStageCreateInfo::default().module(module).name(c"main").stage(match stage {
            Stage::Vertex => vk::ShaderStageFlags::VERTEX,
            Stage::Fragment => vk::ShaderStageFlags::FRAGMENT,
            Stage::Compute => vk::ShaderStageFlags::COMPUTE,
        }))
    }

    /// A set with the one descriptor that `write` describes, and a layout with that set and 16 bytes of push constants.
    pub fn bind(&self, write: vk::WriteDescriptorSet) -> Result<(vk::DescriptorSet, vk::PipelineLayout)> {
        let (ty, stages) = (write.descriptor_type, vk::ShaderStageFlags::ALL);
        let binding =
            [vk::DescriptorSetLayoutBinding::default().descriptor_type(ty).descriptor_count(1).stage_flags(stages)];
        let sizes = [vk::DescriptorPoolSize { ty, descriptor_count: 1 }];
        let constants = [vk::PushConstantRange::default().stage_flags(stages).size(size_of::<[f32; 4]>() as u32)];
        unsafe {
            let layouts = [self.create_descriptor_set_layout(
                &vk::DescriptorSetLayoutCreateInfo::default().bindings(&binding),
                None,
            )?];
            let pool = self.create_descriptor_pool(
                &vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes),
                None,
            )?;
            let set = self.allocate_descriptor_sets(
                &vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layouts),
            )?[0];
            self.update_descriptor_sets(&[write.dst_set(set)], &[]);
            let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&layouts).push_constant_ranges(&constants);
            Ok((set, self.create_pipeline_layout(&info, None)?))
        }
    }

    /// Records a full barrier, with a change of layout for an image.
    pub fn transition(
        &self,
        list: vk::CommandBuffer,
        image: vk::Image,
        range: vk::ImageSubresourceRange,
        old_layout: vk::ImageLayout,
        new_layout: vk::ImageLayout,
    ) {
        let barrier = vk::ImageMemoryBarrier { image, old_layout, new_layout, ..Default::default() }
            .subresource_range(range)
            .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
            .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE);
        let all = vk::PipelineStageFlags::ALL_COMMANDS;
        unsafe { self.cmd_pipeline_barrier(list, all, all, Default::default(), &[], &[], &[barrier]) };
    }

    pub fn record(&self, commands: impl FnOnce(vk::CommandBuffer)) -> Result<vk::CommandBuffer> {
        let info = vk::CommandBufferAllocateInfo::default().command_pool(self.pool).command_buffer_count(1);
        let list = unsafe { self.allocate_command_buffers(&info) }?[0];
        unsafe { self.begin_command_buffer(list, &Default::default()) }?;
        commands(list);
        unsafe { self.end_command_buffer(list) }?;
        Ok(list)
    }

    /// Submits `list`, and waits for it.
    pub fn run(&self, list: vk::CommandBuffer) -> Result<()> {
        unsafe {
            self.queue_submit(self.queue, &[vk::SubmitInfo::default().command_buffers(&[list])], vk::Fence::null())
        }?;
        Ok(unsafe { self.queue_wait_idle(self.queue) }?)
    }

    /// The job of running `commands`.
    pub fn job(&self, output: Option<Image>, commands: impl FnOnce(vk::CommandBuffer)) -> Result<Job<'_>> {
        let list = self.record(commands)?;
        Ok(Job { run: Box::new(move || self.run(list)), output })
    }
}
