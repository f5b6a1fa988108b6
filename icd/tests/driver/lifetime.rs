//! The driver as a guest in a process: what it leaves behind, and what it needs of its host's threads.
//!
//! Tests that measure the whole process run in one of their own.

#![cfg(target_os = "linux")]

use std::ffi::CString;
use std::process::Command;
use std::time::Duration;

use ash::vk;

use crate::support::{Gpu, PIXELS, entry, instance, paint};

/// Runs `test` in a new process that runs no other.
pub fn alone(test: impl FnOnce()) {
    alone_with(&[], test);
}

/// [`alone`], with some environment variables set.
pub fn alone_with(variables: &[(&str, &str)], test: impl FnOnce()) {
    const MARK: &str = "QUADRILLE_TEST_IS_ALONE";
    if std::env::var_os(MARK).is_some() {
        return test();
    }
    let thread = std::thread::current();
    let mut child = Command::new(std::env::current_exe().unwrap());
    child.envs(variables.iter().copied());
    let output = child.args(["--exact", thread.name().unwrap(), "--include-ignored"]).env(MARK, "1").output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && text.contains("1 passed"), "{}: {text}", output.status);
}

pub fn status(field: &str) -> u64 {
    let text = std::fs::read_to_string("/proc/self/status").unwrap();
    text.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next()?.parse().ok()).unwrap()
}

/// Checks that `rounds` calls use no more memory, mappings or threads than the first tenth of them did.
fn assert_flat(rounds: u32, mut round: impl FnMut()) {
    const SLACK: [u64; 3] = [1024, 16, 0];
    let mut footprint_after = |rounds| {
        (0..rounds).for_each(|_| round());
        let mappings = std::fs::read_to_string("/proc/self/maps").unwrap().lines().count() as u64;
        [status("RssAnon:"), mappings, status("Threads:")]
    };
    let (early, late) = (footprint_after(rounds / 10), footprint_after(rounds));
    assert!(
        (0..3).all(|i| late[i] <= early[i] + SLACK[i]),
        "KiB, mappings and threads went from {early:?} to {late:?}"
    );
}

/// Makes pipelines and resources, draws and dispatches enough for several threads, and gives what came out.
pub fn work(gpu: &Gpu) -> (Vec<[u8; 4]>, Vec<u32>) {
    const SUM: &str = "layout(local_size_x = 256) in; layout(binding = 0) buffer Words { float small, third, tiny; };
        void main() { if (gl_GlobalInvocationID.x == 70000) { third = small / 3.0 + 1.0 / 3.0; tiny *= 0.5; } }";
    let (image, words) = (gpu.image(1), gpu.buffer(&[1f32.to_bits(), 0, 2]));
    let (set_layout, layout) = gpu.layouts(&[(0, vk::DescriptorType::STORAGE_BUFFER, 1)]);
    let (set, infos) = (gpu.set(set_layout), [words.whole()]);
    let write = vk::WriteDescriptorSet::default().dst_set(set).descriptor_type(vk::DescriptorType::STORAGE_BUFFER);
    unsafe { gpu.update_descriptor_sets(&[write.buffer_info(&infos)], &[]) };
    let (draw, compute) = (gpu.covering(&paint("vec4(0.3, 0.7, 0, 1)"), None, &[]), gpu.compute(layout, SUM));
    gpu.run(|list| unsafe {
        gpu.rendering(list, &image, Default::default(), || gpu.cover(list, draw));
        gpu.cmd_bind_pipeline(list, vk::PipelineBindPoint::COMPUTE, compute);
        gpu.cmd_bind_descriptor_sets(list, vk::PipelineBindPoint::COMPUTE, layout, 0, &[set], &[]);
        gpu.cmd_dispatch(list, 300, 1, 1);
    });
    let results = (gpu.pixels(&image), words.read());
    gpu.destroy_objects();
    results
}

fn reuse_one_device(rounds: u32) {
    alone(|| {
        let gpu = Gpu::new();
        assert_flat(rounds, || assert_eq!(work(&gpu).0.len(), PIXELS));
    });
}

#[test]
fn pipelines_and_resources_leave_nothing_behind() {
    reuse_one_device(500);
}

#[test]
#[ignore = "takes ten seconds or more"]
fn ten_thousand_rounds_leave_nothing_behind() {
    reuse_one_device(10_000);
}

#[test]
fn freed_memory_goes_back_though_a_command_buffer_refers_to_it() {
    alone(|| {
        let gpu = Gpu::new();
        let buffer = gpu.buffer(&vec![1; 8 << 20]);
        gpu.record(vk::CommandBufferLevel::PRIMARY, |list| unsafe {
            gpu.cmd_fill_buffer(list, buffer.handle, 0, 4, 0)
        });
        let before = status("RssAnon:");
        gpu.destroy_objects();
        assert!(status("RssAnon:") + (30 << 10) < before);
    });
}

#[test]
fn loading_and_unloading_the_driver_leaves_nothing_behind() {
    let library = std::env::current_exe().unwrap().with_file_name("libquadrille_icd.so");
    let path = CString::new(library.into_os_string().into_encoded_bytes()).unwrap();
    alone(|| {
        assert_flat(200, || unsafe {
            let library = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
            assert!(!library.is_null(), "{path:?} does not load");
            let symbol = libc::dlsym(library, c"vk_icdGetInstanceProcAddr".as_ptr());
            let get_instance_proc_addr =
                std::mem::transmute::<*mut libc::c_void, vk::PFN_vkGetInstanceProcAddr>(symbol);
            let entry = ash::Entry::from_static_fn(ash::StaticFn { get_instance_proc_addr });
            work(&Gpu::on(instance(&entry, vk::API_VERSION_1_3), &[]));
            assert_eq!(libc::dlclose(library), 0);
        });
    });
}

#[test]
fn an_idle_device_sleeps() {
    let busy_threads = || {
        let tasks = std::fs::read_dir("/proc/self/task").unwrap();
        let states = tasks.map(|task| std::fs::read_to_string(task.unwrap().path().join("stat")).unwrap());
        states.filter(|state| state.contains("(quadrille") && !state.contains(") S ")).count()
    };
    alone(|| {
        let gpu = Gpu::new();
        work(&gpu);
        let looks = std::iter::repeat_with(|| std::thread::sleep(Duration::from_millis(5))).map(|()| busy_threads());
        let mut quiet_runs = looks.take(2000).scan(0, |run, busy| {
            *run = if busy == 0 { *run + 1 } else { 0 };
            Some(*run)
        });
        assert!(quiet_runs.any(|run| run == 20), "the device's threads keep running");
    });
}

#[test]
fn an_endless_shader_ends_every_wait_and_a_new_device_works() {
    alone_with(&[("QUADRILLE_TIMEOUT", "0.5")], || unsafe {
        let gpu = Gpu::new();
        let endless = "layout(binding = 0) buffer Flag { volatile uint flag; }; void main() { while (flag == 0) {} }";
        let pipeline = gpu.compute(gpu.layouts(&[]).1, endless);
        let lists = [gpu.record(vk::CommandBufferLevel::PRIMARY, |list| {
            gpu.cmd_bind_pipeline(list, vk::PipelineBindPoint::COMPUTE, pipeline);
            gpu.cmd_dispatch(list, 1000, 1000, 1);
        })];
        let fences = [(); 2].map(|()| gpu.own(gpu.create_fence(&Default::default(), None), ash::Device::destroy_fence));
        gpu.queue_submit(gpu.queue, &[vk::SubmitInfo::default().command_buffers(&lists)], fences[0]).unwrap();
        let lost = Err(vk::Result::ERROR_DEVICE_LOST);
        std::thread::scope(|scope| {
            let waits = fences.map(|fence| {
                scope.spawn({
                    let gpu = &gpu;
                    move || gpu.wait_for_fences(&[fence], true, u64::MAX)
                })
            });
            assert_eq!(waits.map(|wait| wait.join().unwrap()), [lost; 2]);
        });
        assert_eq!((gpu.device_wait_idle(), gpu.queue_submit(gpu.queue, &[], fences[1])), (lost, lost));
        assert_eq!(work(&Gpu::new()).0.len(), PIXELS);
    });
}

#[test]
fn a_bad_setting_fails_the_creation_of_a_device() {
    alone_with(&[("QUADRILLE_THREADS", "many")], || {
        let (instance, physical) = instance(&entry(), vk::API_VERSION_1_3);
        let device = unsafe { instance.create_device(physical, &Default::default(), None) };
        assert_eq!(device.err(), Some(vk::Result::ERROR_INITIALIZATION_FAILED));
    });
}

#[test]
fn many_threads_with_small_stacks_use_their_own_devices_and_one_that_they_share() {
    let shared = Gpu::new();
    let expected = work(&shared);
    let record_alone = || unsafe {
        let pool = shared.own(shared.create_command_pool(&Default::default(), None), ash::Device::destroy_command_pool);
        let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
        let (list, image) = (shared.allocate_command_buffers(&info).unwrap()[0], shared.image(1));
        let pipeline = shared.covering(&paint("vec4(0.3, 0.7, 0, 1)"), None, &[]);
        shared.begin_command_buffer(list, &Default::default()).unwrap();
        shared.rendering(list, &image, Default::default(), || (0..100).for_each(|_| shared.cover(list, pipeline)));
        shared.end_command_buffer(list).unwrap();
        (list, image)
    };
    std::thread::scope(|scope| {
        let threads = [(); 8].map(|()| {
            let builder = std::thread::Builder::new().stack_size(256 << 10);
            builder.spawn_scoped(scope, || (work(&Gpu::new()), record_alone())).unwrap()
        });
        for (results, (list, image)) in threads.map(|thread| thread.join().unwrap()) {
            shared.submit_and_wait(list);
            assert_eq!((&results, &shared.pixels(&image)), (&expected, &expected.0));
        }
    });
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_callers_floating_point_mode_changes_nothing_and_is_kept() {
    /// Every exception masked, rounding toward zero, and denormals flushed on input and output.
    const UNUSUAL: u32 = 0x1f80 | 0x6000 | 0x8040;
    const EXCEPTION_FLAGS: u32 = 0x3f;
    let exchange_mode = |new: u32| {
        let mut old = 0u32;
        unsafe { std::arch::asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &mut old, in(reg) &new) };
        old
    };
    let expected = work(&Gpu::new());
    let usual = exchange_mode(UNUSUAL);
    let results = work(&Gpu::new());
    assert_eq!(exchange_mode(usual) & !EXCEPTION_FLAGS, UNUSUAL);
    assert_eq!(results, expected);
    assert_eq!(results.1[2], 1, "half of a denormal");
}
