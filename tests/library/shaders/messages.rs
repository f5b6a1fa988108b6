//! `debugPrintfEXT` and the checking mode.

use quadrille::{BindGroup, Buffer, Device, Image, ImageInfo, Invocation, Message, Options, Resource, vk};

use super::stages::draw;
use super::{devices_with, dispatch, glsl};

fn checking_devices() -> Vec<Device> {
    let mut options = Options::default();
    options.check = true;
    devices_with(options)
}

/// The messages of some work, in the order of their invocations and then of their instructions.
fn messages_of(device: &Device, work: impl FnOnce()) -> Vec<Message> {
    let receiver = device.messages();
    work();
    let mut messages: Vec<Message> = receiver.try_iter().collect();
    messages.sort_by_key(|message| (message.invocation, message.word_offset));
    messages
}

#[test]
fn each_executing_invocation_prints() {
    let stage = glsl(
        r#"layout(local_size_x = 40) in;
        void main() {
            int i = int(gl_LocalInvocationIndex);
            if (i % 35 == 2) debugPrintfEXT("%d: %1.1v2f, %lx", -i, vec2(i, 0.5), uint64_t(i) << 40);
        }"#,
    );
    for device in devices_with(Options::default()) {
        let messages = messages_of(&device, || dispatch(&device, &stage, &BindGroup::new([]).unwrap(), 1));
        let texts: Vec<&str> = messages.iter().map(|message| message.text.as_str()).collect();
        assert_eq!(texts, ["-2: 2.0, 0.5, 20000000000", "-37: 37.0, 0.5, 250000000000"]);
    }
}

#[test]
fn helper_invocations_do_not_print() {
    let fragment = r#"void main() { if (gl_FragCoord.x > 1) demote; debugPrintfEXT("here"); }"#;
    for device in devices_with(Options::default()) {
        let messages = messages_of(&device, || drop(draw(&device, "", fragment, [3, 1])));
        assert_eq!(Vec::from_iter(messages.iter().map(|message| message.invocation)), [Invocation::Pixel(0, 0)]);
    }
}

#[test]
fn stray_accesses_are_reported_with_their_line_and_invocation() {
    let stage = glsl(
        "layout(local_size_x = 4) in;
        layout(binding = 0) buffer Words { uint words[]; };
        layout(binding = 1, r32ui) uniform uimage2D picture;
        void main() {
            int i = int(gl_LocalInvocationIndex), cells[4];
            cells[i - 1] = 1;
            words[i] = cells[i];
            imageStore(picture, ivec2(i, i == 2), uvec4(1));
        }",
    );
    let run = |device: &Device| {
        let picture = Image::new(device, &ImageInfo::new_2d(vk::Format::R32_UINT, 4, 1)).unwrap();
        let resources = [Resource::Buffer(Buffer::new(device, 12).unwrap()), Resource::Image(picture.view())];
        messages_of(device, || dispatch(device, &stage, &BindGroup::new(resources).unwrap(), 1))
    };
    let expected = [
        (6, "index -1 is outside an array of 4", 0),
        (8, "texel [2, 1] is outside the image of size [4, 1] at set 0, binding 1", 2),
        (7, "an access at byte 12 leaves the 12 bytes at set 0, binding 0", 3),
    ];
    let expected = expected.map(|(line, text, x)| {
        format!("test.glsl:{line}: {text} (compute shader main of test.glsl, invocation {x}, 0, 0)")
    });
    for device in checking_devices() {
        assert_eq!(Vec::from_iter(run(&device).iter().map(Message::to_string)), expected);
    }
    assert_eq!(run(&Device::with_options(Options::default()).unwrap()), []);
}

#[test]
fn a_nan_colour_is_reported_a_few_times() {
    let fragment = "layout(location = 0) out vec4 colour;
        void main() { colour = vec4(1, sqrt(gl_FragCoord.x - 1), 0, 1); }";
    for device in checking_devices() {
        let messages = messages_of(&device, || drop(draw(&device, "", fragment, [8, 8])));
        assert_eq!(messages.len(), 4);
        for message in messages {
            assert!(message.is_fault && matches!(message.invocation, Invocation::Pixel(0, _)), "{message}");
            assert!(message.to_string().starts_with("test.glsl:2: NaN is written"), "{message}");
        }
    }
}
