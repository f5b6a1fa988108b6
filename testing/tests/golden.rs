//! A golden-image test through the library, to copy into a project of your own; and tests of this crate.

use quadrille_testing::quadrille::{
    Attachment, CommandList, Device, Draw, GraphicsPipeline, Image, ImageInfo, Rendering, Shader, vk,
};
use quadrille_testing::{RgbaImage, assert_image, entry, internal, picture};

#[test]
fn a_triangle_matches_its_golden_image() -> Result<(), Box<dyn std::error::Error>> {
    let device = Device::new()?;
    let shader = Shader::new(&quadrille_shaders::compile_wgsl(include_str!("triangle.wgsl"), "triangle.wgsl")?)?;
    let pipeline = GraphicsPipeline::new(&device, &shader.entry_point("place"), Some(&shader.entry_point("paint")))?;
    let target = Image::new(&device, &ImageInfo::new_2d(vk::Format::R8G8B8A8_UNORM, 60, 40))?;

    let mut list = CommandList::new();
    list.begin_rendering(Rendering::color(Attachment::clear(target.view(), [0.0, 0.0, 0.0, 1.0])));
    list.set_graphics_pipeline(&pipeline);
    list.draw(Draw::vertices(3));
    list.end_rendering();
    device.run(&list)?;

    assert_image!("triangle", picture(&device, &target)?);
    Ok(())
}

#[test]
fn ash_finds_the_device_without_a_loader() {
    // SAFETY: each is a valid Vulkan command.
    let properties = unsafe {
        let instance = entry().create_instance(&Default::default(), None).unwrap();
        let properties = instance.get_physical_device_properties(instance.enumerate_physical_devices().unwrap()[0]);
        instance.destroy_instance(None);
        properties
    };
    assert_eq!(properties.device_name_as_c_str(), Ok(c"Quadrille"));
}

#[test]
fn a_mismatch_leaves_pictures_until_it_is_gone() {
    let folder = tempfile::tempdir().unwrap();
    let path = |kind| folder.path().join(format!("a.{kind}.png"));
    let grey = RgbaImage::from_pixel(2, 1, [90, 90, 90, 255].into());
    // Without alpha, so that the stored bytes are not what the encoder would make.
    image::DynamicImage::from(grey.clone()).into_rgb8().save(path("snap")).unwrap();
    let stored = std::fs::read(path("snap")).unwrap();

    let mut changed = grey.clone();
    changed[(1, 0)].0[2] += 1;
    assert_ne!(internal::prepare(folder.path(), "a", &changed), stored);
    assert_eq!(image::open(path("actual")).unwrap().into_rgba8(), changed);
    assert_eq!(image::open(path("diff")).unwrap().as_bytes(), [30, 30, 30, 255, 255, 0, 255, 255]);

    assert_eq!(internal::prepare(folder.path(), "a", &grey), stored);
    assert!(!path("actual").exists() && !path("diff").exists());
}
