//! Copies, blits and clears.

use ash::vk;

use crate::support::{GENERAL, Gpu, PIXELS, SIZE};

#[test]
fn buffer_commands_run_in_order() {
    let gpu = Gpu::new();
    let (source, target) = (gpu.buffer(&[1, 2, 3, 4]), gpu.buffer(&[0; 6]));
    gpu.run(|list| unsafe {
        gpu.cmd_fill_buffer(list, target.handle, 4, vk::WHOLE_SIZE, 9);
        gpu.cmd_update_buffer(list, source.handle, 8, &7u32.to_ne_bytes());
        gpu.cmd_copy_buffer(
            list,
            source.handle,
            target.handle,
            &[vk::BufferCopy { src_offset: 4, dst_offset: 12, size: 8 }],
        );
    });
    assert_eq!(target.read::<u32>(), [0, 9, 9, 2, 7, 9]);
}

#[test]
fn reversed_corners_mirror_a_blit_unless_both_images_reverse_them() {
    let gpu = Gpu::new();
    let (source, target) = (gpu.image(1), gpu.image(1));
    let numbers = gpu.buffer(&Vec::from_iter(0..PIXELS as u32));
    let upload = vk::BufferImageCopy::default().image_subresource(source.layers).image_extent(SIZE.into());
    let corners =
        |[x0, y0, x1, y1]: [i32; 4]| [vk::Offset3D { x: x0, y: y0, z: 0 }, vk::Offset3D { x: x1, y: y1, z: 1 }];
    let blit = vk::ImageBlit {
        src_subresource: source.layers,
        src_offsets: corners([4, 4, 0, 0]),
        dst_subresource: target.layers,
        dst_offsets: corners([0, 4, 4, 0]),
    };
    gpu.run(|list| unsafe {
        gpu.cmd_copy_buffer_to_image(list, numbers.handle, source.handle, GENERAL, &[upload]);
        gpu.cmd_blit_image(list, source.handle, GENERAL, target.handle, GENERAL, &[blit], vk::Filter::NEAREST);
    });
    assert_eq!(gpu.pixels(&target), Vec::from_iter((0..PIXELS as u8).map(|pixel| [pixel ^ 3, 0, 0, 0])));
}

#[test]
fn a_command_that_cannot_be_recorded_fails_the_recording_and_the_next_one_works() {
    let gpu = Gpu::new();
    let buffer = gpu.buffer(&[0]);
    let list = gpu.record(vk::CommandBufferLevel::PRIMARY, |_| ());
    for (offset, outcome) in [(64, Err(vk::Result::ERROR_UNKNOWN)), (0, Ok(()))] {
        unsafe {
            gpu.begin_command_buffer(list, &Default::default()).unwrap();
            gpu.cmd_fill_buffer(list, buffer.handle, offset, 4, 5);
            assert_eq!(gpu.end_command_buffer(list), outcome);
        }
    }
    gpu.submit_and_wait(list);
    assert_eq!(buffer.read::<u32>(), [5]);
}
