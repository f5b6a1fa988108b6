//! What passes between vertex and fragment shaders, and what only fragment shaders do.

use quadrille::{
    Attachment, BindGroup, BindPoint, Buffer, CommandList, Device, Draw, GraphicsPipeline, Image, ImageInfo, Rendering,
    Resource, Shader, vk,
};
use quadrille_shaders::Stage;

use super::{DEVICES, glsl_words};

const CLEAR: [f32; 4] = [-1.0; 4];

/// Covers a target with one triangle, and gives its pixels and the word at binding 0.
///
/// `vertex` may define `void pass(vec2 pixel)`, which is given each vertex's place in pixels.
pub fn draw(device: &Device, vertex: &str, fragment: &str, [width, height]: [u32; 2]) -> (Vec<[f32; 4]>, u32) {
    let vertex = format!(
        "{} void main() {{
            vec2 corner = vec2(gl_VertexIndex == 1, gl_VertexIndex == 2) * 2;
            gl_Position = vec4(corner * 2 - 1, 0, 1);
            pass(corner * vec2({width}, {height}));
        }}",
        if vertex.is_empty() { "void pass(vec2 pixel) {}" } else { vertex }
    );
    let [vertex, fragment] = [(Stage::Vertex, &*vertex), (Stage::Fragment, fragment)]
        .map(|(stage, source)| Shader::new(&glsl_words(stage, source)).unwrap().main());
    let target = Image::new(device, &ImageInfo::new_2d(vk::Format::R32G32B32A32_SFLOAT, width, height)).unwrap();
    let word = Buffer::new(device, 4).unwrap();
    let mut list = CommandList::new();
    list.begin_rendering(Rendering::color(Attachment::clear(target.view(), CLEAR)));
    list.set_graphics_pipeline(&GraphicsPipeline::new(device, &vertex, Some(&fragment)).unwrap());
    list.set_bind_group(BindPoint::Graphics, 0, &BindGroup::new([Resource::Buffer(word.clone())]).unwrap(), &[]);
    list.draw(Draw::vertices(3));
    list.end_rendering();
    device.run(&list).unwrap();
    (target.read(device).unwrap(), word.read()[0])
}

/// Checks each pixel of a 4x4 picture, and the word at binding 0.
#[track_caller]
fn check_pixels(vertex: &str, fragment: &str, word: u32, reference: impl Fn(f32, f32) -> [f32; 4]) {
    let fragment =
        format!("layout(location = 0) out vec4 colour; layout(binding = 0) buffer B {{ uint word; }}; {fragment}");
    let expected: Vec<_> = (0..16).map(|i| reference((i % 4) as f32 + 0.5, (i / 4) as f32 + 0.5)).collect();
    for device in DEVICES.iter() {
        assert_eq!(draw(device, vertex, &fragment, [4, 4]), (expected.clone(), word));
    }
}

#[test]
fn narrow_wide_and_aggregate_varyings_arrive_whole() {
    let declarations = |direction: &str| {
        format!(
            "layout(location = 0) {direction} Block {{ flat dvec3 wide; flat int16_t narrow; f16vec2 halves; }};
            layout(location = 4, component = 2) {direction} float list[3];
            layout(location = 7) {direction} mat2 matrix;"
        )
    };
    let vertex = declarations("out")
        + "void pass(vec2 pixel) {
            wide = dvec3(1, 2, 3.000000000001lf); narrow = -300s; halves = f16vec2(pixel); matrix = mat2(1, 2, 3, 4);
            for (int i = gl_InstanceIndex; i < 3; i++) list[i] = 10 * i;
        }";
    let fragment = declarations("in")
        + "void main() {
            int i = int(gl_FragCoord.x) % 2;
            colour = vec4(round(float((wide.z - 3) * 1e12)), narrow, halves.y, list[i + 1] + matrix[i].y);
        }";
    check_pixels(&vertex, &fragment, 0, |x, y| [1.0, -300.0, y, if x as u32 % 2 == 1 { 24.0 } else { 12.0 }]);
}

#[test]
fn derivatives_and_interpolation_functions() {
    let vertex = "layout(location = 0) out vec2 place; void pass(vec2 pixel) { place = pixel; }";
    let fragment = "layout(location = 0) in vec2 place;
        void main() {
            float area = place.x * place.y;
            colour = vec4(dFdxFine(area), dFdyCoarse(area), fwidth(-place.x), interpolateAtOffset(place, vec2(0.25, 0)).x);
        }";
    check_pixels(vertex, fragment, 0, |x, y| [y, (x / 2.0).floor() * 2.0 + 0.5, 1.0, x + 0.25]);
}

#[test]
fn a_demoted_invocation_helps_its_neighbours_but_leaves_no_trace() {
    let fragment = "void main() {
        if (int(gl_FragCoord.x) % 2 == 1) demote;
        atomicAdd(word, 1);
        colour = vec4(dFdxFine(helperInvocationEXT() ? 5.0 : 0.0));
    }";
    check_pixels("", fragment, 8, |x, _| if x as u32 % 2 == 1 { CLEAR } else { [5.0; 4] });
}

#[test]
fn a_terminated_invocation_leaves_its_loops_and_callers() {
    let fragment = "void visit(int i) { if (i == 2 && gl_FragCoord.y > 1) terminateInvocation; atomicAdd(word, 1); }
        void main() { for (int i = 0; i < 5; i++) visit(i); colour = vec4(1); }";
    check_pixels("", fragment, 4 * 5 + 12 * 2, |_, y| if y > 1.0 { CLEAR } else { [1.0; 4] });
}

#[test]
fn clip_distances_cut_primitives_and_reach_the_fragment_shader() {
    let vertex = "void pass(vec2 pixel) { gl_ClipDistance[0] = 1; gl_ClipDistance[1] = pixel.x - 2 + gl_BaseVertex + gl_DrawID; }";
    let fragment = "void main() { colour = vec4(round(4 * gl_ClipDistance[1])); }";
    check_pixels(vertex, fragment, 0, |x, _| if x < 2.0 { CLEAR } else { [4.0 * (x - 2.0); 4] });
}
