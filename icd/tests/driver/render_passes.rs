//! Render passes and dynamic renderings.

use ash::vk;

use crate::support::{AREA, GENERAL, Gpu, Image, PIXELS, RGBA8, SIZE, color, paint};

const REFERENCES: [vk::AttachmentReference; 3] = [
    vk::AttachmentReference { attachment: 0, layout: GENERAL },
    vk::AttachmentReference { attachment: 1, layout: GENERAL },
    vk::AttachmentReference { attachment: 2, layout: GENERAL },
];

fn cleared(store_op: vk::AttachmentStoreOp) -> vk::AttachmentDescription {
    let (samples, load_op) = (vk::SampleCountFlags::TYPE_1, vk::AttachmentLoadOp::CLEAR);
    vk::AttachmentDescription { format: RGBA8, samples, load_op, store_op, final_layout: GENERAL, ..Default::default() }
}

/// Runs one instance of `pass`, whose attachments are all cleared to blue.
fn run(gpu: &Gpu, pass: vk::RenderPass, images: &[&Image], subpasses: &[&dyn Fn(vk::CommandBuffer)]) {
    let views = Vec::from_iter(images.iter().map(|image| image.view));
    let info = vk::FramebufferCreateInfo::default().render_pass(pass).width(SIZE.width).height(SIZE.height).layers(1);
    let framebuffer = unsafe { gpu.create_framebuffer(&info.attachments(&views), None) }.unwrap();
    let clears = vec![color([0.0, 0.0, 1.0, 1.0]); images.len()];
    let begin = vk::RenderPassBeginInfo::default().render_pass(pass).framebuffer(framebuffer).render_area(AREA);
    gpu.run(|list| unsafe {
        gpu.cmd_begin_render_pass(list, &begin.clear_values(&clears), vk::SubpassContents::INLINE);
        subpasses[0](list);
        for subpass in &subpasses[1..] {
            gpu.cmd_next_subpass(list, vk::SubpassContents::INLINE);
            subpass(list);
        }
        gpu.cmd_end_render_pass(list);
    });
}

#[test]
fn a_subpass_reads_what_an_earlier_one_drew_and_what_was_only_cleared() {
    let gpu = Gpu::new();
    let [drawn, untouched, result] = [(); 3].map(|()| gpu.image(1));
    let transient = cleared(vk::AttachmentStoreOp::DONT_CARE);
    let attachments = [transient, transient, cleared(vk::AttachmentStoreOp::STORE)];
    let subpasses = [
        vk::SubpassDescription::default().color_attachments(&REFERENCES[..1]),
        vk::SubpassDescription::default().input_attachments(&REFERENCES[..2]).color_attachments(&REFERENCES[2..]),
    ];
    let info = vk::RenderPassCreateInfo::default().attachments(&attachments).subpasses(&subpasses);
    let pass = unsafe { gpu.create_render_pass(&info, None) }.unwrap();

    let (set_layout, layout) = gpu.layouts(&[(0, vk::DescriptorType::INPUT_ATTACHMENT, 2)]);
    let set = gpu.set(set_layout);
    let inputs = [drawn.view, untouched.view].map(|view| vk::DescriptorImageInfo::default().image_view(view));
    let write = vk::WriteDescriptorSet::default().dst_set(set).descriptor_type(vk::DescriptorType::INPUT_ATTACHMENT);
    unsafe { gpu.update_descriptor_sets(&[write.image_info(&inputs)], &[]) };
    let red = gpu.covering(&paint("vec4(1, 0, 0, 0)"), Some((pass, 0)), &[]);
    let sum = "layout(binding = 0, input_attachment_index = 0) uniform subpassInput inputs[2];".to_owned()
        + &paint("subpassLoad(inputs[0]) + subpassLoad(inputs[1])");
    let sum = gpu.covering(&sum, Some((pass, 1)), &[]);
    let second = |list| {
        unsafe { gpu.cmd_bind_descriptor_sets(list, vk::PipelineBindPoint::GRAPHICS, layout, 0, &[set], &[]) };
        gpu.cover(list, sum);
    };
    run(&gpu, pass, &[&drawn, &untouched, &result], &[&|list| gpu.cover(list, red), &second]);
    assert_eq!(gpu.pixels(&result), [[255, 0, 255, 255]; PIXELS]);
}

#[test]
fn each_view_is_cleared_where_it_is_first_used() {
    let gpu = Gpu::new();
    let image = gpu.image(3);
    let attachments = [cleared(vk::AttachmentStoreOp::STORE)];
    let subpasses = [vk::SubpassDescription::default().color_attachments(&REFERENCES[..1]); 2];
    let mut views = vk::RenderPassMultiviewCreateInfo::default().view_masks(&[0b001, 0b101]);
    let info =
        vk::RenderPassCreateInfo::default().attachments(&attachments).subpasses(&subpasses).push_next(&mut views);
    let pass = unsafe { gpu.create_render_pass(&info, None) }.unwrap();
    let red = gpu.covering(&paint("vec4(1, 0, 0, 1)"), Some((pass, 0)), &[]);
    run(&gpu, pass, &[&image], &[&|list| gpu.cover(list, red), &|_| ()]);
    assert_eq!(gpu.pixels(&image), [[255, 0, 0, 255], [0; 4], [0, 0, 255, 255]].map(|layer| [layer; PIXELS]).concat());
}

#[test]
fn a_resumed_rendering_keeps_what_a_secondary_command_buffer_drew() {
    let gpu = Gpu::new();
    let image = gpu.image(1);
    let green = gpu.covering(&paint("vec4(0, 1, 0, 1)"), None, &[]);
    let secondary = gpu.record(vk::CommandBufferLevel::SECONDARY, |list| gpu.cover(list, green));
    gpu.run(|list| {
        let flags = vk::RenderingFlags::SUSPENDING | vk::RenderingFlags::CONTENTS_SECONDARY_COMMAND_BUFFERS;
        gpu.rendering(list, &image, flags, || unsafe { gpu.cmd_execute_commands(list, &[secondary]) });
        gpu.rendering(list, &image, vk::RenderingFlags::RESUMING, || ());
    });
    assert_eq!(gpu.pixels(&image), [[0, 255, 0, 255]; PIXELS]);
}
