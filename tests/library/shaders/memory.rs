//! Layouts, pointers, atomics, and accesses that stray.

use quadrille::{BindGroup, BindGroupLayout, BindingLayout, Buffer, Options, Resource};

use super::assembler::Asm;
use super::{DEVICES, WORKGROUP, check, devices_with, dispatch, function, glsl, map, run_on};

#[test]
fn each_layout_puts_members_where_its_rules_say() {
    // Each word of the input holds its own index.
    let inputs: Vec<f32> = (0..64).map(|n| n as f32).collect();
    let layouts = [
        ("std140", [4.0, 12.0, 21.0, 24.0, 29.0, 33.0]),
        ("std430", [4.0, 8.0, 17.0, 20.0, 23.0, 25.0]),
        ("scalar", [1.0, 5.0, 10.0, 12.0, 15.0, 17.0]),
    ];
    for (layout, offsets) in layouts {
        let stage = glsl(&format!(
            "layout(binding = 0, {layout}) buffer Input {{ float a; vec3 b; float c[2]; mat2x3 m; layout(row_major) mat2x3 r; }};
            layout(binding = 1) buffer Output {{ float dst[6]; }};
            void main() {{
                uint one = gl_NumWorkGroups.x;
                mat2x3 whole = r;
                dst = float[](b.x, c[one], m[one][one], whole[0][0], r[one].y, r[1][one + 1]);
            }}"
        ));
        assert_eq!(run_on::<f32, f32>(&DEVICES, &stage, &inputs, 6, 1), offsets, "{layout}");
    }
}

#[test]
fn narrow_stores_leave_their_neighbours_alone() {
    let stage = glsl(
        "layout(local_size_x = 8) in;
        struct Item { uint8_t a, kept; i16vec2 b; uint16_t also_kept; };
        layout(binding = 0, scalar) buffer Input { int8_t src[]; };
        layout(binding = 1, scalar) buffer Output { Item dst[]; };
        void main() { uint i = gl_LocalInvocationIndex; dst[i].a = uint8_t(src[i]); dst[i].b = i16vec2(src[i], -1); }",
    );
    let inputs = [-1i8, 2, -3, 4, -5, 6, -7, 8];
    let expected = inputs.map(|n| [i16::from(n as u8), n.into(), -1, 0]);
    assert_eq!(run_on::<i8, [i16; 4]>(&DEVICES, &stage, &inputs, 8, 1), expected);
}

#[test]
fn private_arrays_tables_and_structures_take_any_index() {
    let source = "struct Mixed { bool flag; double wide; u8vec2 narrow; };
        const Mixed TABLE[3] = Mixed[](Mixed(true, 0.5, u8vec2(1, 2)), Mixed(false, 1.5, u8vec2(3, 4)), Mixed(true, 2.5, u8vec2(5, 6)));
        const vec2 PAIRS[3] = vec2[](vec2(1, 2), vec2(3, 4), vec2(5, 6));
        vec4 f(uint i) {
            Mixed cells[3];
            cells[i] = TABLE[i];
            return vec4(cells[2].wide, TABLE[i].narrow[i % 2], PAIRS[i].y, cells[i].flag);
        }";
    // An index past the end is clamped, and a variable starts as zeros.
    check("indexing", &function("uint", "vec4", source), &[0u32, 1, 2, 3, u32::MAX], |i| match i {
        0 => [0f32, 1.0, 2.0, 1.0],
        1 => [0.0, 4.0, 4.0, 0.0],
        _ => [2.5, 5.0 + (i % 2) as f32, 6.0, 1.0],
    });
}

#[test]
fn a_variable_is_a_table_only_if_nothing_else_can_be_read_from_it() {
    let source = "void spoil(inout uint t[2]) { t[1] = 7; }
        uvec3 f(uint i) {
            uint sometimes[2], patched[2] = uint[](1, 2), passed[2] = uint[](3, 4);
            if (i == 1) sometimes = uint[](5, 6);
            patched[0] = 9;
            spoil(passed);
            return uvec3(sometimes[i], patched[i], passed[i]);
        }";
    check("tables", &function("uint", "uvec3", source), &[0u32, 1], |i| [[0u32, 9, 3], [6, 2, 7]][i as usize]);
}

#[test]
fn stray_accesses_read_zero_and_write_nothing() {
    let source = "shared uint before[4], cells[4], after[4];
        layout(binding = 0) buffer Again { uint words[]; };
        uvec3 f(uint i) {
            if (i != 0) cells[i] = 1;
            barrier();
            return uvec3(cells[i], before[3] + after[0], words[i]);
        }";
    check("a stray index", &function("uint", "uvec3", source), &[4u32, 5, 1 << 20, u32::MAX], |_| [0u32; 3]);
}

#[test]
fn workgroup_memory_starts_as_zeros_and_barriers_order_it() {
    let source = "shared uint cells[256] = {}; shared bool seen;
        uint f(uint x) {
            uint i = gl_LocalInvocationIndex;
            cells[i] += x;
            if (i == 9) seen = true;
            barrier();
            return cells[i ^ 31] + uint(seen);
        }";
    check("an exchange", &function("uint", "uint", source), &Vec::from_iter(0..4 * WORKGROUP as u32), |x| (x ^ 31) + 1);
}

#[test]
fn atomics_of_every_type_count_each_invocation_once() {
    let stage = glsl(
        "#pragma use_vulkan_memory_model
        layout(local_size_x = 20) in;
        layout(binding = 1) buffer Output { uint64_t sum; int64_t least; double wide; float single; uint shared_total; };
        shared uint count;
        void main() {
            uint i = gl_GlobalInvocationID.x;
            atomicAdd(sum, uint64_t(i) << 32 | 1);
            atomicMin(least, -(int64_t(i) << 33));
            atomicAdd(wide, 0.5lf);
            atomicAdd(single, 2.0);
            atomicAdd(count, 1);
            controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, gl_StorageSemanticsShared, gl_SemanticsAcquireRelease);
            if (gl_LocalInvocationIndex == 0) {
                atomicAdd(shared_total, atomicLoad(count, gl_ScopeWorkgroup, gl_StorageSemanticsShared, gl_SemanticsAcquire));
            }
        }",
    );
    let pair = u64::from(400f32.to_bits()) | 200 << 32;
    let expected = [(199 * 200 / 2) << 32 | 200, (-199i64 << 33) as u64, 100f64.to_bits(), pair];
    assert_eq!(run_on::<u32, u64>(&DEVICES, &stage, &[0], 4, 10), expected);
}

#[test]
fn variable_pointers_choose_buffers_and_null_reads_zero() {
    let asm = Asm {
        declarations: "%null = OpConstantNull %src_item; %back = OpConstant %u32 -1",
        ..Asm::new(
            "u32",
            "u32",
            "%mine = OpAccessChain %dst_item %dst %0 %id; OpStore %mine %7
            %first = OpAccessChain %src_item %src %0 %4; %behind = OpPtrAccessChain %src_item %first %back
            %is0 = OpIEqual %bool %x %0; %is1 = OpIEqual %bool %x %1
            %other = OpSelect %src_item %is1 %behind %null; %chosen = OpSelect %src_item %is0 %mine %other
            %y = OpLoad %u32 %chosen",
        )
    };
    assert_eq!(map::<u32, u32>(&asm.stage(), &[0, 1, 2, 42]), [7, 42, 0, 0]);
}

#[test]
fn pointers_compare_and_subtract_by_the_stride_of_their_array() {
    let body = "%mine = OpAccessChain %plain %src %0 %id; %third = OpAccessChain %plain %src %0 %2
        %same = OpPtrEqual %bool %mine %third; %apart = OpPtrDiff %u32 %mine %third; %y = OpSelect %u32 %same %7 %apart";
    let asm = Asm { declarations: "%plain = OpTypePointer StorageBuffer %u64", ..Asm::new("u64", "u32", body) };
    assert_eq!(map::<u64, i32>(&asm.stage(), &[0; 4]), [-2, -1, 7, 1]);
}

#[test]
fn each_invocation_may_pick_its_own_descriptor() {
    let stage = glsl(
        "layout(local_size_x = 8) in;
        layout(binding = 0) buffer Each { uint value; uint rest[]; } buffers[];
        void main() {
            uint i = gl_LocalInvocationIndex;
            buffers[nonuniformEXT(i)].value = 10 * i + buffers[nonuniformEXT(i)].rest.length();
        }",
    );
    for device in DEVICES.iter() {
        let buffers: Vec<Buffer> = (1..=5).map(|words| Buffer::new(device, 4 * words).unwrap()).collect();
        let layout = BindGroupLayout::new([BindingLayout { binding: 0, count: 5, dynamic: false }]).unwrap();
        dispatch(
            device,
            &stage,
            &BindGroup::with_layout(&layout, buffers.iter().cloned().map(Resource::Buffer)).unwrap(),
            1,
        );
        assert_eq!(Vec::from_iter(buffers.iter().map(|buffer| buffer.read::<u32>()[0])), [0, 11, 22, 33, 44]);
    }
}

#[test]
fn device_addresses_are_followed_only_where_allowed() {
    let stage = glsl(
        "layout(buffer_reference) buffer Node;
        layout(buffer_reference, buffer_reference_align = 8) buffer Node { Node next; uint64_t value; };
        layout(binding = 0) buffer Head { Node head; };
        void main() {
            uint64_t sum = 0;
            for (Node node = head; uint64_t(node) != 0; node = node.next) sum += node.value;
            (head + 1).value = sum;
        }",
    );
    assert!(quadrille::ComputePipeline::new(&DEVICES[0], &stage).unwrap_err().to_string().contains("not enabled"));
    // SAFETY: the list below stays inside its buffer.
    for device in devices_with(unsafe { Options::default().allow_device_addresses() }) {
        let nodes = Buffer::new(&device, 48).unwrap();
        let address = nodes.as_ptr() as u64;
        nodes.write(0, &[address + 32, 1, 0, 20, address + 16, 300]).unwrap();
        let head = Buffer::with_data(&device, &[address]).unwrap();
        dispatch(&device, &stage, &BindGroup::new([Resource::Buffer(head)]).unwrap(), 1);
        assert_eq!(nodes.read::<u64>()[3], 321);
    }
}
