//! Command lists, buffers and bind groups through the safe API, with right and wrong arguments.

use std::sync::Arc;

use quadrille::*;
use quadrille_shaders::compile_glsl;

/// Adds a push constant to the word that each workgroup's ID selects.
const ADD: &str = "#version 460
    layout(binding = 0) buffer Words { uint words[]; };
    layout(push_constant) uniform Constants { uint addend; };
    void main() { words[gl_WorkGroupID.x] += addend; }";

/// A list that is ready to dispatch [`ADD`] on `group`.
fn adding(device: &Device, group: &BindGroup, offsets: &[u32], addend: u32) -> CommandList {
    let shader = Shader::new(&compile_glsl(ADD, quadrille_shaders::Stage::Compute, "add").unwrap()).unwrap();
    let mut list = CommandList::new();
    list.set_compute_pipeline(&ComputePipeline::new(device, &shader.main()).unwrap());
    list.set_bind_group(BindPoint::Compute, 0, group, offsets);
    list.push_constants(0, &[addend]);
    list
}

fn dynamic_group(buffer: Buffer) -> BindGroup {
    let layout = BindGroupLayout::new([BindingLayout { binding: 0, count: 1, dynamic: true }]).unwrap();
    BindGroup::with_layout(&layout, [Resource::Buffer(buffer)]).unwrap()
}

#[test]
fn a_list_keeps_its_resources_and_runs_again() {
    let device = Device::new().unwrap();
    let words = Buffer::new(&device, 16).unwrap();
    let mut list = adding(&device, &BindGroup::new([Resource::Buffer(words.clone())]).unwrap(), &[], 5);
    list.dispatch_from([1, 0, 0], [2, 1, 1]);
    list.push_constants(0, &[1u32]);
    list.dispatch_indirect(Buffer::with_data(&device, &[2u32, 1, 1]).unwrap());
    device.run(&list).unwrap();
    device.run(&list).unwrap();
    assert_eq!(words.read::<u32>(), [2, 12, 10, 0]);
}

#[test]
fn nested_lists_share_their_state() {
    let device = Device::new().unwrap();
    let words = Buffer::new(&device, 4).unwrap();
    let mut inner = CommandList::new();
    inner.dispatch([1; 3]);
    for _ in 0..3 {
        let half = Arc::new(std::mem::take(&mut inner));
        inner.execute(&half);
        inner.execute(&half);
    }
    let mut list = adding(&device, &BindGroup::new([Resource::Buffer(words.clone())]).unwrap(), &[], 3);
    list.execute(&Arc::new(inner));
    list.dispatch([1; 3]);
    device.run(&list).unwrap();
    assert_eq!(words.read::<u32>(), [27]);
}

#[test]
fn a_dynamic_offset_never_leaves_the_memory() {
    let device = Device::new().unwrap();
    let words = Buffer::new(&device, 32).unwrap();
    let group = dynamic_group(words.slice(..8).unwrap());
    for offset in [4, 28, 32, 1 << 20, u32::MAX - 3] {
        let mut list = adding(&device, &group, &[offset], 1);
        list.dispatch([64, 1, 1]);
        device.run(&list).unwrap();
    }
    assert_eq!(words.read::<u32>(), [0, 1, 1, 0, 0, 0, 0, 1]);
}

#[test]
fn copies_and_fills_of_any_size_and_overlap_match_slices() {
    let device = Device::with_options(Options::default().with_threads(3)).unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    let mut expected = Vec::from_iter((0..3 << 20).map(|_| random.u8(..)));
    let buffer = Buffer::with_data(&device, &expected).unwrap();
    let part = |start: usize, size: usize| buffer.slice(start as u64..(start + size) as u64).unwrap();
    let mut list = CommandList::new();
    for _ in 0..24 {
        let size = random.usize(..expected.len() / 2) >> (random.u32(..3) * 8);
        let [from, to, filled] = [(); 3].map(|()| random.usize(..expected.len() - size));
        list.copy_buffer(part(from, size), part(to, size));
        expected.copy_within(from..from + size, to);
        let word = random.u32(..);
        list.fill_buffer(part(filled, size / 2), word);
        expected[filled..][..size / 2].as_chunks_mut().0.fill(word.to_ne_bytes());
    }
    list.write_buffer(part(1, 3), &[1u8, 2, 3]);
    expected[1..4].copy_from_slice(&[1, 2, 3]);
    device.run(&list).unwrap();
    assert!(buffer.read::<u8>() == expected);
}

#[test]
fn each_mistake_in_a_list_is_named_and_leaves_the_device_working() {
    let device = Device::new().unwrap();
    let [small, large] = [4, 8].map(|size| Buffer::new(&device, size).unwrap());
    let target = Image::new(&device, &ImageInfo::new_2d(vk::Format::R8_UNORM, 2, 2)).unwrap();
    let begin = |list: &mut CommandList| list.begin_rendering(Rendering::color(Attachment::load(target.view())));
    let [occlusion, times] = [QueryKind::Occlusion, QueryKind::Timestamp].map(|kind| QueryPool::new(kind, 2).unwrap());
    let group = dynamic_group(small.clone());
    type Mistake<'a> = (&'a str, &'a dyn Fn(&mut CommandList));
    let mistakes: [Mistake; 16] = [
        ("needs a rendering", &|list| list.draw(Draw::vertices(3))),
        ("needs a rendering", &|list| list.end_rendering()),
        ("ends inside a rendering", &begin),
        ("must end before", &|list| (0..2).for_each(|_| begin(list))),
        ("needs a compute pipeline", &|list| list.dispatch([1; 3])),
        ("within 4 bytes", &|list| list.dispatch_indirect(small.clone())),
        ("within 4 bytes", &|list| list.copy_buffer(large.clone(), small.clone())),
        ("within 4 bytes", &|list| list.write_buffer(small.clone(), &[0u64])),
        ("limit of 256 bytes", &|list| list.push_constants(254, &[0u32])),
        ("no bind group 8", &|list| list.set_bind_group(BindPoint::Graphics, 8, &group, &[0])),
        ("is given 0 offsets", &|list| list.set_bind_group(BindPoint::Compute, 0, &group, &[])),
        ("no scissor 16", &|list| list.change_state(StateChange::Scissor(16, vk::Rect2D::default()))),
        ("ends inside a query", &|list| list.begin_query(&occlusion)),
        ("has not begun", &|list| list.end_query(&occlusion, 0)),
        ("not among the pool's 2", &|list| list.write_timestamp(&times, 2)),
        ("does not fit", &|list| list.copy_query_results(&times, 0..2, small.clone(), 4, Default::default())),
    ];
    let mut list = CommandList::new();
    for (round, (message, mistake)) in (1u32..).zip(mistakes) {
        mistake(&mut list);
        let error = device.run(&list).unwrap_err().to_string();
        assert!(error.contains(message), "expected `{message}` in `{error}`");
        list.clear();
        list.fill_buffer(small.clone(), round);
        device.run(&list).unwrap();
        assert_eq!(small.read::<u32>(), [round]);
        list.clear();
    }
}

#[test]
fn ranges_and_layouts_that_cannot_be_are_refused() {
    let device = Device::new().unwrap();
    let buffer = Buffer::new(&device, 8).unwrap().slice(2..).unwrap();
    assert!(buffer.slice(..7).is_err() && buffer.slice(7..).is_err() && buffer.slice(1..=u64::MAX).is_err());
    assert!(buffer.write(3, &[0u32]).is_err() && buffer.write(u64::MAX, &[0u8]).is_err());
    assert!(matches!(Buffer::new(&device, 1 << 60), Err(Error::OutOfMemory(_))));

    let binding = BindingLayout { binding: 3, count: 2, dynamic: false };
    assert!(BindGroupLayout::new([binding, binding]).is_err());
    let layout = BindGroupLayout::new([binding]).unwrap();
    assert!(BindGroup::with_layout(&layout, vec![Resource::None; 3]).is_err());
    let short = BindGroup::truncated(&layout, 1).unwrap();
    assert!(short.get(3, 0).is_ok() && short.get(3, 1).is_err() && short.get(0, 0).is_err());
}

#[test]
fn a_pipeline_runs_only_on_its_own_device() {
    let [own, other] = [(); 2].map(|()| Device::new().unwrap());
    let mut list = adding(&own, &BindGroup::new([]).unwrap(), &[], 1);
    list.dispatch([1; 3]);
    assert!(other.run(&list).unwrap_err().to_string().contains("did not make it"));
    own.run(&list).unwrap();
}

#[test]
fn equal_shaders_compile_once_and_under_their_name() {
    let compiled = Arc::new(std::sync::Mutex::new(Vec::new()));
    let names = compiled.clone();
    let observer: Observer = Arc::new(move |name, dump| {
        if let Dump::Code(_) = dump {
            names.lock().unwrap().push(name.to_owned());
        }
    });
    let device = Device::with_observer(Options::default(), observer).unwrap();
    let words = compile_glsl(ADD, quadrille_shaders::Stage::Compute, "add").unwrap();
    let _live = ["one", "two", "one"]
        .map(|name| ComputePipeline::new(&device, &Shader::new(&words).unwrap().named(name).main()).unwrap());
    assert_eq!(*compiled.lock().unwrap(), ["compute shader main of one", "compute shader main of two"]);
}
