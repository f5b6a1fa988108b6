//! Running out of memory is an error, whatever uses it up, and the device works again afterwards.

#![cfg(target_os = "linux")]

use ash::vk;
use quadrille::{BindGroup, BindPoint, Buffer, CommandList, ComputePipeline, Device, Resource, Shader};
use quadrille_shaders::{Stage, compile_glsl};

use crate::lifetime::{alone_with, status, work};
use crate::support::Gpu;

const REFUSED: vk::Result = vk::Result::ERROR_OUT_OF_DEVICE_MEMORY;

/// Runs `test` in a process of its own, where no thread sets a heap aside that a limit would not see.
fn alone(test: impl FnOnce()) {
    alone_with(&[("MALLOC_ARENA_MAX", "1"), ("QUADRILLE_THREADS", "2")], test);
}

/// Runs `body` with only so many more MiB to be had.
fn with_spare<R>(mebibytes: u64, body: impl FnOnce() -> R) -> R {
    let set = |limit: &libc::rlimit| assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_AS, limit) }, 0);
    let mut usual = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    assert_eq!(unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut usual) }, 0);
    set(&libc::rlimit { rlim_cur: (status("VmSize:") << 10) + (mebibytes << 20), ..usual });
    let result = body();
    set(&usual);
    result
}

#[test]
fn an_allocation_that_is_too_large_harms_nothing() {
    alone(|| {
        let gpu = Gpu::new();
        let expected = work(&gpu);
        with_spare(512, || {
            let memory = vk::MemoryAllocateInfo::default().allocation_size(1 << 30);
            let queries = vk::QueryPoolCreateInfo::default().query_count(1 << 30);
            assert_eq!(unsafe { gpu.allocate_memory(&memory, None) }, Err(REFUSED));
            assert_eq!(unsafe { gpu.create_query_pool(&queries, None) }, Err(REFUSED));
            assert_eq!(work(&gpu), expected);
        });
    });
}

#[test]
fn small_objects_without_end() {
    alone(|| {
        let gpu = Gpu::new();
        let expected = work(&gpu);
        let memory = vk::MemoryAllocateInfo::default().allocation_size(1000);
        let makers: [&dyn Fn() -> Option<vk::Result>; 2] =
            [&|| unsafe { gpu.create_event(&Default::default(), None) }.err(), &|| {
                unsafe { gpu.allocate_memory(&memory, None) }.err()
            }];
        for make in makers {
            assert_eq!(with_spare(32, || std::iter::repeat_with(make).flatten().next()), Some(REFUSED));
        }
        assert_eq!(work(&gpu), expected);
    });
}

#[test]
fn commands_without_end() {
    alone(|| unsafe {
        let gpu = Gpu::new();
        let (buffer, list) = (gpu.buffer(&[0; 256]), gpu.record(vk::CommandBufferLevel::PRIMARY, |_| {}));
        let (target, half) = (buffer.whole().buffer, vk::BufferCopy::default().dst_offset(512).size(512));
        let commands: [&dyn Fn(); 3] = [
            &|| gpu.cmd_fill_buffer(list, target, 0, 4, 7),
            &|| gpu.cmd_update_buffer(list, target, 0, &[1; 1024]),
            &|| gpu.cmd_copy_buffer(list, target, target, &[half]),
        ];
        for command in commands {
            gpu.reset_command_buffer(list, vk::CommandBufferResetFlags::RELEASE_RESOURCES).unwrap();
            gpu.begin_command_buffer(list, &Default::default()).unwrap();
            with_spare(24, || (0..1_000_000).for_each(|_| command()));
            assert_eq!(gpu.end_command_buffer(list), Err(REFUSED));
        }
        gpu.begin_command_buffer(list, &Default::default()).unwrap();
        commands[0]();
        gpu.end_command_buffer(list).unwrap();
        gpu.submit_and_wait(list);
        assert_eq!(buffer.read::<u32>()[..2], [7, 0]);
    });
}

/// Gives a compute shader, whose calls double `doublings` times, ever more memory until it runs. It counts the calls
/// in an array of `cells`.
fn starve(doublings: u32, cells: u32) {
    let calls: String =
        (0..doublings).map(|n| format!("uint f{}(uint x) {{ return f{n}(f{n}(x)); }}\n", n + 1)).collect();
    let source = format!(
        "#version 450
        layout(local_size_x = 64) in;
        layout(binding = 0) buffer Words {{ uint step, results[]; }};
        uint f0(uint x) {{ return max(x + step, step); }}
        {calls}
        void main() {{
            uint cells[{cells}];
            cells[step] = f{doublings}(gl_GlobalInvocationID.x);
            barrier();
            results[gl_GlobalInvocationID.x] = cells[step * step];
        }}"
    );
    let words = compile_glsl(&source, Stage::Compute, "hungry").unwrap();
    let attempt = || -> quadrille::Result<Vec<u32>> {
        let device = Device::new()?;
        let pipeline = ComputePipeline::new(&device, &Shader::new(&words)?.main())?;
        let (buffer, mut list) = (Buffer::with_data(&device, &[1u32; 129])?, CommandList::new());
        list.set_compute_pipeline(&pipeline);
        list.set_bind_group(BindPoint::Compute, 0, &BindGroup::new([Resource::Buffer(buffer.clone())])?, &[]);
        list.dispatch([2, 1, 1]);
        device.run(&list)?;
        Ok(buffer.read())
    };
    let mut outcomes = (8..1024).step_by(4).map(|spare| with_spare(spare, attempt)).enumerate();
    let is_refusal = |error: &quadrille::Error| error.to_string().contains("out of memory");
    let (refusals, results) = outcomes.find(|(_, outcome)| !outcome.as_ref().is_err_and(is_refusal)).unwrap();
    assert!(refusals > 4);
    assert!(results.unwrap()[1..].iter().copied().eq((0..128).map(|id| id + (1 << doublings))));
}

#[test]
fn a_long_shader_under_any_limit() {
    alone(|| starve(13, 2));
}

#[test]
fn a_shader_with_large_arrays_under_any_limit() {
    alone(|| starve(1, 250_000));
}
