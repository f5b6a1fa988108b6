//! `wgpu` on the driver that is linked into this process.
//!
//! The functions here are for tests, so they panic where `wgpu` or the driver reports an error.

use ash::vk;
use image::RgbaImage;
pub use wgpu;
use wgpu::hal::{api, vulkan};

/// An instance whose one adapter is Quadrille.
pub fn instance() -> wgpu::Instance {
    const VERSION: u32 = vk::API_VERSION_1_3;
    // wgpu hides a driver that claims no conformance version.
    let flags =
        wgpu::InstanceFlags::ALLOW_UNDERLYING_NONCOMPLIANT_ADAPTER | wgpu::InstanceFlags::VALIDATION_INDIRECT_CALL;
    let entry = crate::entry();
    let extensions = vulkan::Instance::desired_extensions(&entry, VERSION, flags).expect("extensions can be listed");
    let names = Vec::from_iter(extensions.iter().map(|name| name.as_ptr()));
    let application = vk::ApplicationInfo::default().api_version(VERSION);
    let info = vk::InstanceCreateInfo::default().application_info(&application).enabled_extension_names(&names);
    // SAFETY: the Vulkan instance is made from `entry`, with the version and extensions that wgpu is told of, and wgpu
    // becomes its only owner.
    unsafe {
        let raw = entry.create_instance(&info, None).expect("the driver has the extensions that it lists");
        let (thresholds, swapchains) = Default::default();
        let hal = vulkan::Instance::from_raw(
            entry, raw, VERSION, 0, None, extensions, flags, thresholds, false, swapchains, None, None,
        );
        wgpu::Instance::from_hal::<api::Vulkan>(hal.expect("wgpu accepts the instance"))
    }
}

/// The adapter, from which to request a device with particular features or limits.
pub fn adapter() -> wgpu::Adapter {
    pollster::block_on(instance().request_adapter(&Default::default())).expect("the driver has an adapter")
}

/// A device with WebGPU's default features and limits, and its queue.
pub fn device() -> (wgpu::Device, wgpu::Queue) {
    pollster::block_on(adapter().request_device(&Default::default())).expect("the device starts")
}

/// The first level and layer of a texture of 8-bit RGBA or BGRA texels that has the usage `COPY_SRC`.
pub fn picture(device: &wgpu::Device, queue: &wgpu::Queue, texture: &wgpu::Texture) -> RgbaImage {
    let order = match texture.format().remove_srgb_suffix() {
        wgpu::TextureFormat::Rgba8Unorm => [0, 1, 2, 3],
        wgpu::TextureFormat::Bgra8Unorm => [2, 1, 0, 3],
        other => panic!("a picture needs 8-bit RGBA or BGRA texels, not {other:?}"),
    };
    let size = wgpu::Extent3d { depth_or_array_layers: 1, ..texture.size() };
    let pitch = (size.width * 4).next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
    let buffer = device.create_buffer(&wgpu::BufferDescriptor {
        label: Some("picture"),
        size: u64::from(pitch) * u64::from(size.height),
        usage: wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ,
        mapped_at_creation: false,
    });
    let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(pitch), ..Default::default() };
    let mut encoder = device.create_command_encoder(&Default::default());
    encoder.copy_texture_to_buffer(
        texture.as_image_copy(),
        wgpu::TexelCopyBufferInfo { buffer: &buffer, layout },
        size,
    );
    queue.submit([encoder.finish()]);
    buffer.map_async(wgpu::MapMode::Read, .., |mapped| mapped.expect("the buffer can be mapped"));
    device.poll(wgpu::PollType::wait_indefinitely()).expect("the copy ends");

    let bytes = buffer.get_mapped_range(..).expect("the buffer is mapped");
    RgbaImage::from_fn(size.width, size.height, |x, y| {
        order.map(|channel| bytes[y as usize * pitch as usize + x as usize * 4 + channel]).into()
    })
}
