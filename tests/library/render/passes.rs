//! Attachments through a rendering: areas, clears, layers, views, and flushes along the way.

use quadrille::{AttachmentSlot, Depth, Error, Load};

use super::*;

fn rect(x: i32, y: i32, width: u32, height: u32) -> vk::Rect2D {
    vk::Rect2D { offset: vk::Offset2D { x, y }, extent: vk::Extent2D { width, height } }
}

#[test]
fn only_the_render_area_changes_whatever_the_texel_size() {
    use vk::Format as F;
    let device = &Device::new().unwrap();
    let pipeline = pipeline(device, "", "", "");
    let formats =
        [(F::R8_UNORM, 1), (F::R8G8_UNORM, 2), (F::R8G8B8A8_UNORM, 4), (F::R16G16B16A16_UNORM, 8), (FLOATS, 16)];
    for (format, bytes) in formats {
        let before: Vec<u8> = (0..SIZE[0] * SIZE[1] * bytes).map(|index| (index % 251) as u8).collect();
        let output = Image::with_data(device, &ImageInfo::new_2d(format, SIZE[0], SIZE[1]), &before).unwrap();
        let mut state = plain_state();
        state.viewports.scissors[0] = Some(rect(-5, 11, 140, 500));
        let rendering =
            Rendering { area: Some(rect(3, 5, 290, 70)), ..Rendering::color(Attachment::load(output.view())) };
        run(device, rendering, &pipeline, |list| {
            draw(device, list, &state, &cover(0.0, [0.0; 4]));
            let cleared = vk::ClearRect { rect: rect(251, 0, 100, 34), base_array_layer: 0, layer_count: 1 };
            list.clear_attachment(AttachmentSlot::Color(0), [0.0; 4], cleared);
        });
        let bytes = bytes as usize;
        assert_pixels(output.read::<u8>(device).unwrap().chunks(bytes), |[x, y]| {
            let is_zeroed =
                (3..135).contains(&x) && (11..75).contains(&y) || (251..293).contains(&x) && (5..34).contains(&y);
            if is_zeroed { &[0; 16][..bytes] } else { &before[(y * SIZE[0] as i32 + x) as usize * bytes..][..bytes] }
        });
    }
}

#[test]
fn what_an_attachment_held_stays_wherever_draws_do_not_replace_it() {
    let device = &Device::new().unwrap();
    let mut only_red = plain_state();
    only_red.color.attachments[0].write_mask = vk::ColorComponentFlags::R;
    let mut one_sample_short = plain_state();
    one_sample_short.multisample.sample_mask = 0b0111;
    let hole = "if (gl_FragCoord.xy == vec2(200.5, 40.5)) discard";
    // What becomes of the pixel at (200, 40), which starts as ones and is drawn with twos.
    let cases = [
        (plain_state(), 1, "", [2.0; 4]),
        (plain_state(), 4, "", [2.0; 4]),
        (plain_state(), 1, hole, [1.0; 4]),
        (adding_state(), 1, "", [3.0; 4]),
        (only_red, 1, "", [2.0, 1.0, 1.0, 1.0]),
        (one_sample_short, 4, "", [1.75; 4]),
    ];
    for (state, samples, fragment, expected) in cases {
        let (output, pipeline) = (image(device, FLOATS, 1), pipeline(device, "", "", fragment));
        let attachment = Attachment { store: true, ..color_attachment(device, &output, samples) };
        let starting = |load| Rendering::color(Attachment { load, ..attachment.clone() });
        run(device, starting(Load::Clear([1.0; 4].into())), &pipeline, |_| {});
        // This leaves other values in the threads' tiles.
        render(device, &pipeline, &plain_state(), samples, &cover(0.0, [7.0; 4]));
        run(device, starting(Load::Keep), &pipeline, |list| draw(device, list, &state, &cover(0.0, [2.0; 4])));
        assert_eq!(output.read::<[f32; 4]>(device).unwrap()[40 * SIZE[0] as usize + 200], expected);
    }
}

#[test]
fn a_pass_that_outgrows_its_batch_keeps_what_it_would_not_store() {
    let device = &Device::new().unwrap();
    let output = image(device, FLOATS, 1);
    let depth = Attachment { store: false, ..Attachment::clear(image(device, vk::Format::D16_UNORM, 4).view(), 1.0) };
    // Each instance is one point, in turn on every pixel, and only the nearer first round passes.
    let place = "int i = gl_InstanceIndex; gl_PointSize = 1.0;
        gl_Position = vec4((vec2(i % 320, i / 320 % 80) + 0.5) / vec2(160, 40) - 1.0, i < 25600 ? 0.2 : 0.7, 1.0)";
    let mut state = GraphicsState { depth: Depth::LESS, ..adding_state() };
    state.assembly.topology = vk::PrimitiveTopology::POINT_LIST;
    let rendering = Rendering::color(color_attachment(device, &output, 4)).with_depth(depth);
    run(device, rendering, &pipeline(device, "", place, "result = vec4(1.0)"), |list| {
        list.set_state(&state);
        list.draw(Draw { instances: 4 * SIZE[0] * SIZE[1], ..Draw::vertices(1) });
    });
    assert_pixels(output.read::<[f32; 4]>(device).unwrap(), |_| [1.0; 4]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_pass_whose_geometry_finds_no_memory_is_an_error_and_the_next_works() {
    let attempt = || {
        let mut options = quadrille::Options::default();
        options.threads = std::num::NonZero::<usize>::MIN;
        let device = &Device::with_options(options).unwrap();
        let pipeline = pipeline(device, "", "", "");
        let triangle = cover(0.0, [2.0; 4]);
        let mut list = CommandList::new();
        list.begin_rendering(Rendering::color(Attachment::load(image(device, FLOATS, 1).view())));
        list.set_graphics_pipeline(&pipeline);
        draw(device, &mut list, &plain_state(), &triangle);
        list.draw(Draw { instances: 10_000, ..Draw::vertices(3) });
        list.end_rendering();
        // No mapping of 8 to 16 MiB, which is what much geometry takes.
        if crate::refusal::refuse(libc::SYS_mmap, 1, 1 << 23) {
            assert!(matches!(device.run(&list), Err(Error::OutOfMemory(_))));
            assert_pixels(render(device, &pipeline, &plain_state(), 1, &triangle), |_| [2.0; 4]);
        }
    };
    std::thread::spawn(attempt).join().unwrap();
}

#[test]
fn views_and_layers_reach_their_own_layer() {
    let device = &Device::new().unwrap();
    let info = ImageInfo::new_2d(vk::Format::R32_SFLOAT, SIZE[0], SIZE[1]).with_layers(3);
    let cases = [
        (0b101, "color.x = 1 + gl_ViewIndex", "result.x += 10 * gl_ViewIndex", [1.0, 0.0, 23.0]),
        (0, "gl_Layer = 1", "result.x = 5 * gl_Layer", [-1.0, 5.0, -1.0]),
    ];
    for (view_mask, vertex, fragment, expected) in cases {
        let output = Image::new(device, &info).unwrap();
        let rendering =
            Rendering { layers: 3, view_mask, ..Rendering::color(Attachment::clear(output.view(), [-1.0; 4])) };
        let pipeline = pipeline(device, "", vertex, fragment);
        run(device, rendering, &pipeline, |list| draw(device, list, &plain_state(), &cover(0.0, [0.0; 4])));
        for (layer, expected) in output.read::<f32>(device).unwrap().chunks(pixels().count()).zip(expected) {
            assert_pixels(layer.iter().copied(), |_| expected);
        }
    }
}

#[test]
fn attachments_that_do_not_fit_together_are_refused() {
    let device = &Device::new().unwrap();
    let attachment = |format, samples| Attachment::load(image(device, format, samples).view());
    let plain = Rendering::color(attachment(FLOATS, 1));
    let cases = [
        (Rendering { area: Some(rect(1, 0, SIZE[0], 1)), ..plain.clone() }, "render area"),
        (Rendering { layers: 2, ..plain.clone() }, "layers"),
        (plain.clone().with_depth(attachment(vk::Format::D32_SFLOAT, 4)), "samples"),
        (plain.with_depth(attachment(FLOATS, 1)), "depth attachment"),
        (Rendering::default(), "needs an area"),
    ];
    for (rendering, cause) in cases {
        let mut list = CommandList::new();
        list.begin_rendering(rendering);
        list.end_rendering();
        assert!(matches!(device.run(&list), Err(Error::Invalid(message)) if message.contains(cause)), "{cause}");
    }
}
