//! The ways in which descriptors reach a shader.

use ash::vk::{self, DescriptorType as Kind};

use crate::support::{Buffer, Gpu};

const COMPUTE: vk::PipelineBindPoint = vk::PipelineBindPoint::COMPUTE;

/// Copies the first word of bindings 1 and 4, and of binding 4's second element, to binding 0.
const GATHER: &str = "
    layout(binding = 0) buffer Out { uint result[]; };
    layout(binding = 1) buffer One { uint word; } one;
    layout(binding = 4) buffer Two { uint word; } two[2];
    void main() { result[0] = one.word; result[1] = two[0].word; result[2] = two[1].word; }";

/// The `GATHER` pipeline, with its inputs of one kind.
struct Gather {
    gpu: Gpu,
    set_layout: vk::DescriptorSetLayout,
    layout: vk::PipelineLayout,
    pipeline: vk::Pipeline,
    out: Buffer,
}

fn write(
    set: vk::DescriptorSet,
    binding: u32,
    kind: Kind,
    buffers: &[vk::DescriptorBufferInfo],
) -> vk::WriteDescriptorSet<'_> {
    vk::WriteDescriptorSet::default().dst_set(set).dst_binding(binding).descriptor_type(kind).buffer_info(buffers)
}

impl Gather {
    fn new(inputs: Kind) -> Self {
        let gpu = Gpu::new();
        let (set_layout, layout) = gpu.layouts(&[(4, inputs, 2), (0, Kind::STORAGE_BUFFER, 1), (1, inputs, 1)]);
        Self { pipeline: gpu.compute(layout, GATHER), out: gpu.buffer(&[9; 3]), gpu, set_layout, layout }
    }

    /// The output, and then three buffers that hold `words`.
    fn buffers(&self, words: [u32; 3]) -> [vk::DescriptorBufferInfo; 4] {
        let [a, b, c] = words.map(|word| self.gpu.buffer(&[word]).whole());
        [self.out.whole(), a, b, c]
    }

    fn dispatch(&self, list: vk::CommandBuffer) {
        unsafe {
            self.gpu.cmd_bind_pipeline(list, COMPUTE, self.pipeline);
            self.gpu.cmd_dispatch(list, 1, 1, 1);
        }
    }

    fn record(&self, set: vk::DescriptorSet, offsets: &[u32]) -> vk::CommandBuffer {
        self.gpu.record(vk::CommandBufferLevel::PRIMARY, |list| {
            unsafe { self.gpu.cmd_bind_descriptor_sets(list, COMPUTE, self.layout, 0, &[set], offsets) };
            self.dispatch(list);
        })
    }

    fn results(&self, list: vk::CommandBuffer) -> Vec<u32> {
        self.gpu.submit_and_wait(list);
        self.out.read()
    }
}

#[test]
fn writes_and_copies_run_on_into_the_next_bindings() {
    let it = Gather::new(Kind::STORAGE_BUFFER);
    let [source, target] = [(); 2].map(|()| it.gpu.set(it.set_layout));
    let copy = vk::CopyDescriptorSet::default().src_set(source).dst_set(target);
    let copies = [copy.descriptor_count(4), copy.src_binding(4).dst_binding(1).descriptor_count(2)];
    unsafe {
        it.gpu.update_descriptor_sets(&[write(source, 0, Kind::STORAGE_BUFFER, &it.buffers([1, 2, 3]))], &copies)
    };
    assert_eq!(it.results(it.record(source, &[])), [1, 2, 3]);
    assert_eq!(it.results(it.record(target, &[])), [2, 3, 3]);
}

#[test]
fn a_set_is_read_when_the_commands_run_and_a_null_descriptor_reads_zero() {
    let it = Gather::new(Kind::STORAGE_BUFFER);
    let set = it.gpu.set(it.set_layout);
    let list = it.record(set, &[]);
    let mut buffers = it.buffers([1, 2, 3]);
    for expected in [[1, 2, 3], [1, 0, 3]] {
        unsafe { it.gpu.update_descriptor_sets(&[write(set, 0, Kind::STORAGE_BUFFER, &buffers)], &[]) };
        assert_eq!(it.results(list), expected);
        buffers[2].buffer = vk::Buffer::null();
    }
}

#[test]
fn dynamic_offsets_follow_the_order_of_binding_numbers() {
    let it = Gather::new(Kind::STORAGE_BUFFER_DYNAMIC);
    let set = it.gpu.set(it.set_layout);
    let (out, inputs) = ([it.out.whole()], [it.gpu.buffer(&Vec::from_iter(0..16)).whole().range(4); 3]);
    let writes = [write(set, 0, Kind::STORAGE_BUFFER, &out), write(set, 1, Kind::STORAGE_BUFFER_DYNAMIC, &inputs)];
    unsafe { it.gpu.update_descriptor_sets(&writes, &[]) };
    assert_eq!(it.results(it.record(set, &[48, 0, 16])), [12, 0, 4]);
}

#[test]
fn a_template_steps_through_its_data() {
    let it = Gather::new(Kind::STORAGE_BUFFER);
    let set = it.gpu.set(it.set_layout);
    let size = size_of::<vk::DescriptorBufferInfo>();
    let entry = vk::DescriptorUpdateTemplateEntry::default().descriptor_type(Kind::STORAGE_BUFFER).descriptor_count(2);
    let entries = [entry.stride(2 * size), entry.dst_binding(4).offset(size).stride(2 * size)];
    let info = vk::DescriptorUpdateTemplateCreateInfo::default().descriptor_update_entries(&entries);
    unsafe {
        let template = it.gpu.create_descriptor_update_template(&info.descriptor_set_layout(it.set_layout), None);
        it.gpu.update_descriptor_set_with_template(set, template.unwrap(), it.buffers([1, 2, 3]).as_ptr().cast());
    }
    assert_eq!(it.results(it.record(set, &[])), [2, 1, 3]);
}

#[test]
fn pushed_descriptors_add_up_and_leave_earlier_commands_alone() {
    let it = Gather::new(Kind::STORAGE_BUFFER);
    let pushes = ash::khr::push_descriptor::Device::new(&it.gpu.instance, &it.gpu);
    let second = it.gpu.buffer(&[9; 3]);
    it.gpu.run(|list| {
        for buffers in [&it.buffers([1, 2, 3])[..], &[second.whole(), it.gpu.buffer(&[7]).whole()]] {
            let writes = [write(vk::DescriptorSet::null(), 0, Kind::STORAGE_BUFFER, buffers)];
            unsafe { pushes.cmd_push_descriptor_set(list, COMPUTE, it.layout, 0, &writes) };
            it.dispatch(list);
        }
    });
    assert_eq!([it.out.read::<u32>(), second.read()], [[1, 2, 3], [7, 2, 3]]);
}

#[test]
fn an_inline_block_is_written_by_the_byte() {
    let gpu = Gpu::new();
    let (set_layout, layout) = gpu.layouts(&[(0, Kind::STORAGE_BUFFER, 1), (1, Kind::INLINE_UNIFORM_BLOCK, 16)]);
    let source = "layout(binding = 0) buffer Out { uvec4 result; }; layout(binding = 1) uniform In { uvec4 block; };
        void main() { result = block; }";
    let it = Gather { pipeline: gpu.compute(layout, source), out: gpu.buffer(&[9; 4]), gpu, set_layout, layout };
    let (set, out) = (it.gpu.set(set_layout), [it.out.whole()]);
    let mut bytes = vk::WriteDescriptorSetInlineUniformBlock::default().data(bytemuck::cast_slice(&[5u32, 6]));
    let inline =
        write(set, 1, Kind::INLINE_UNIFORM_BLOCK, &[]).dst_array_element(4).descriptor_count(8).push_next(&mut bytes);
    unsafe { it.gpu.update_descriptor_sets(&[write(set, 0, Kind::STORAGE_BUFFER, &out), inline], &[]) };
    assert_eq!(it.results(it.record(set, &[])), [0, 5, 6, 0]);
}
