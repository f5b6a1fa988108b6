//! Fences, semaphores and events.

use ash::vk;

use crate::support::Gpu;

fn timeline(gpu: &Gpu) -> vk::Semaphore {
    let mut kind = vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
    unsafe { gpu.create_semaphore(&vk::SemaphoreCreateInfo::default().push_next(&mut kind), None) }.unwrap()
}

#[test]
fn a_submission_and_those_after_it_wait_for_the_host_to_signal() {
    let gpu = Gpu::new();
    let (semaphore, buffer) = (timeline(&gpu), gpu.buffer(&[0; 2]));
    let fill = |size, word| {
        let fill = |list| unsafe { gpu.cmd_fill_buffer(list, buffer.handle, 0, size, word) };
        [vk::CommandBufferSubmitInfo::default().command_buffer(gpu.record(vk::CommandBufferLevel::PRIMARY, fill))]
    };
    let (first, second) = (fill(8, 1), fill(4, 2));
    let [wait, signal] = [3, 4].map(|value| [vk::SemaphoreSubmitInfo::default().semaphore(semaphore).value(value)]);
    let submissions = [
        vk::SubmitInfo2::default().wait_semaphore_infos(&wait).command_buffer_infos(&first),
        vk::SubmitInfo2::default().command_buffer_infos(&second).signal_semaphore_infos(&signal),
    ];
    unsafe {
        let fence = gpu.create_fence(&Default::default(), None).unwrap();
        gpu.queue_submit2(gpu.queue, &submissions, fence).unwrap();
        gpu.signal_semaphore(&vk::SemaphoreSignalInfo::default().semaphore(semaphore).value(2)).unwrap();
        assert_eq!(gpu.wait_for_fences(&[fence], true, 1_000_000), Err(vk::Result::TIMEOUT));
        assert_eq!(buffer.read::<u32>(), [0, 0]);

        gpu.signal_semaphore(&vk::SemaphoreSignalInfo::default().semaphore(semaphore).value(3)).unwrap();
        // Polling leaves the work to the queue's own thread.
        while !gpu.get_fence_status(fence).unwrap() {
            std::thread::yield_now();
        }
        assert_eq!((buffer.read::<u32>(), gpu.get_semaphore_counter_value(semaphore)), (vec![2, 1], Ok(4)));
    }
}

#[test]
fn a_thread_that_waits_is_woken_by_another() {
    let gpu = Gpu::new();
    let semaphores = [timeline(&gpu), timeline(&gpu)];
    let wait = |flags, timeout| unsafe {
        gpu.wait_semaphores(
            &vk::SemaphoreWaitInfo::default().flags(flags).semaphores(&semaphores).values(&[1, 1]),
            timeout,
        )
    };
    std::thread::scope(|scope| {
        let waiter = scope.spawn(|| wait(vk::SemaphoreWaitFlags::ANY, u64::MAX));
        unsafe { gpu.signal_semaphore(&vk::SemaphoreSignalInfo::default().semaphore(semaphores[1]).value(1)) }.unwrap();
        assert_eq!(waiter.join().unwrap(), Ok(()));
    });
    assert_eq!(wait(vk::SemaphoreWaitFlags::empty(), 0), Err(vk::Result::TIMEOUT));
}

#[test]
fn an_empty_submission_signals_its_fence() {
    let gpu = Gpu::new();
    unsafe {
        let fences = [(); 2].map(|()| gpu.create_fence(&Default::default(), None).unwrap());
        gpu.queue_submit(gpu.queue, &[], fences[1]).unwrap();
        assert_eq!(gpu.wait_for_fences(&fences, false, u64::MAX), Ok(()));
        assert_eq!(gpu.wait_for_fences(&fences, true, 0), Err(vk::Result::TIMEOUT));
        gpu.reset_fences(&fences).unwrap();
        assert_eq!(gpu.get_fence_status(fences[1]), Ok(false));
    }
}

#[test]
fn commands_set_and_reset_events() {
    let gpu = Gpu::new();
    unsafe {
        let events = [(); 2].map(|()| gpu.create_event(&Default::default(), None).unwrap());
        gpu.set_event(events[0]).unwrap();
        gpu.run(|list| {
            gpu.cmd_reset_event(list, events[0], vk::PipelineStageFlags::ALL_COMMANDS);
            gpu.cmd_set_event2(list, events[1], &Default::default());
        });
        assert_eq!(events.map(|event| gpu.get_event_status(event)), [Ok(false), Ok(true)]);
    }
}
