//! `quadrille render` with shaders and textures.

use image::{Rgba, RgbaImage, imageops};
use quadrille::Backend;
use quadrille_shaders::{Stage, compile_glsl};

use crate::support::{BLACK, Folder, assert_mentions, paint, succeed};

/// Shows each pixel's column and row.
const COORDINATES: &str = "vec4(floor(gl_FragCoord.xy) / 255.0, 0, 1)";

fn coordinates() -> RgbaImage {
    RgbaImage::from_fn(37, 21, |x, y| Rgba([x as u8, y as u8, 0, 255]))
}

fn spirv(source: &str) -> Vec<u32> {
    compile_glsl(source, Stage::Fragment, "test").unwrap()
}

#[test]
fn the_built_in_scene_is_the_one_in_the_manual() {
    let manual = image::open(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/scene.png")).unwrap().into_rgba8();
    let size = format!("--size {}x{}", manual.width(), manual.height());
    let scene = Folder::new().render(&size);
    // A change to the last bits of some routine does not call for a new picture.
    let changed = scene.iter().zip(manual.iter()).filter(|(new, old)| new.abs_diff(**old) > 8).count();
    assert!(changed < manual.len() / 500, "if the scene is meant to change: quadrille render {size} -o docs/scene.png");
}

#[test]
fn the_built_in_scene_has_the_same_bits_on_every_back_end() {
    let (folder, mut pictures) = (Folder::new(), Vec::new());
    for (backend, threads) in Backend::ALL.into_iter().zip(["7", "1", "2"]) {
        if !backend.is_available() {
            eprintln!("skipped: this CPU cannot run {backend}");
            continue;
        }
        let mut command = folder.command("render --size 200x130 --time 2.5 -o out.png");
        let report = succeed(command.env("QUADRILLE_BACKEND", backend.name()).env("QUADRILLE_THREADS", threads));
        assert_mentions(&report, &[backend.name(), "compile", "frame"]);
        pictures.push(folder.picture("out.png"));
        assert!(pictures.last() == pictures.first(), "{backend} differs");
    }
}

#[test]
fn every_kind_of_shader_file_gives_the_same_picture() {
    let glsl = paint("", COORDINATES);
    let wgsl = "@fragment fn paint(@builtin(position) at: vec4f) -> @location(0) vec4f {
        return vec4f(floor(at.xy) / 255, 0, 1);
    }";
    let files: [(&str, Vec<u8>); _] = [
        ("a.frag", glsl.clone().into()),
        ("no version.glsl", glsl.replace("#version 450", "// no #version").into()),
        (
            "notepad.txt",
            format!("\u{feff}{glsl}").replace('\n', "\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        ),
        ("latin-1.frag", [glsl.as_bytes(), b"// caf\xe9"].concat()),
        ("little.spv", spirv(&glsl).into_iter().flat_map(u32::to_le_bytes).collect()),
        ("big", spirv(&glsl).into_iter().flat_map(u32::to_be_bytes).collect()),
        ("A.WGSL", wgsl.into()),
    ];
    for (name, contents) in files {
        let folder = Folder::new();
        succeed(folder.write(name, contents).command("render --size 37x21 -o out.png").arg(name));
        assert_eq!(folder.picture("out.png"), coordinates(), "{name}");
    }
}

#[test]
fn shadertoy_rows_run_upwards_and_alpha_is_ignored() {
    let source = "// No main() here.\nvoid mainImage(out vec4 c, in vec2 at) {
        float shared = iResolution.x * iTime;
        c = vec4(floor(at), shared - 74.0, 0) / 255.0;
    }";
    let picture = Folder::new().write("toy.glsl", source).render("toy.glsl --size 37x21 --time 2");
    assert_eq!(picture, imageops::flip_vertical(&coordinates()));
}

#[test]
fn a_texture_comes_out_upright_and_unchanged_at_any_binding() {
    let folder = Folder::new();
    let texture = RgbaImage::from_fn(8, 4, |x, y| Rgba([x as u8 * 30, y as u8 * 60, 7, 255]));
    texture.save(folder.path("t.png")).unwrap();
    let declarations = "layout(set = 2, binding = 5) uniform sampler2D t; layout(location = 0) in vec2 uv;";
    folder.write("a.frag", paint(declarations, "texture(t, uv)"));
    folder.write(
        "toy.glsl",
        "void mainImage(out vec4 c, vec2 at) { c = texture(iChannel1, at / iChannelResolution[1].xy); }",
    );
    folder.write(
        "a.wgsl",
        "@group(0) @binding(0) var s: sampler; @group(1) @binding(3) var t: texture_2d<f32>;
        @fragment fn main(@location(0) uv: vec2f) -> @location(0) vec4f { return textureSample(t, s, uv); }",
    );
    for shader in ["a.frag", "toy.glsl", "a.wgsl"] {
        assert_eq!(folder.render(&format!("{shader} --texture t.png --size 8x4")), texture, "{shader}");
    }
}

#[test]
fn frames_are_a_sixtieth_of_a_second_apart_in_push_constants_and_in_buffers() {
    for layout in ["push_constant", "set = 1, binding = 4"] {
        let block = format!("layout({layout}) uniform Inputs {{ vec2 resolution; float time; uint frame; }};");
        let folder = Folder::new();
        folder.write("a.frag", paint(&block, "vec4(resolution, time * 60.0, frame) / 255.0"));
        assert_eq!(folder.render("a.frag --size 3x2 --time 1 --frames 5")[(0, 0)].0, [3, 2, 64, 4]);
        folder.output("render a.frag --size 3x2 --frames 2 -o f{}.png");
        assert_eq!(folder.names(), ["a.frag", "f0000.png", "f0001.png", "out.png"]);
        assert_eq!(folder.picture("f0001.png")[(0, 0)].0, [3, 2, 1, 1]);
    }
}

#[test]
fn a_vertex_shader_keeps_its_languages_up() {
    let folder = Folder::new();
    let position = "vec4((gl_VertexIndex & 1) * 8 - 2, (gl_VertexIndex & 2) * 4, 0, 1)";
    folder.write("a.vert", format!("void main() {{ gl_Position = {position}; }}"));
    folder.write(
        "a.wgsl",
        "@vertex fn v(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
            return vec4f(f32(i & 1) * 8 - 2, f32(i & 2) * 4, 0, 1);
        }
        @fragment fn f() -> @location(0) vec4f { return vec4f(1); }",
    );
    assert_eq!(folder.render("--vertex a.vert --size 1x2").as_raw(), &[BLACK, [255; 4]].concat());
    assert_eq!(folder.render("a.wgsl --size 1x2").as_raw(), &[[255; 4], BLACK].concat());
}

#[test]
fn a_fault_is_one_line_that_names_its_place() {
    let words = spirv(&paint("", COORDINATES));
    let folder = Folder::new();
    folder
        .write("good.frag", paint("", COORDINATES))
        .write("bad.frag", paint("", "missing"))
        .write("bare.frag", "\nvoid main() { missing; }")
        .write("toy.glsl", "#version 300 es\nvoid mainImage(out vec4 c, vec2 at) {\n c = missing; }")
        .write("bad.wgsl", "\n\n@fragment fn f() { missing(); }")
        .write("a.comp", "void main() {}")
        .write("empty.frag", "")
        .write("a.GLTF", "{}")
        .write("text.spv", "not SPIR-V at all, as it happens")
        .write("cut.spv", bytemuck::cast_slice::<_, u8>(&words[..words.len() - 3]));
    let cases: [(&str, &[&str]); _] = [
        ("absent.frag", &["absent.frag: No such file"]),
        ("bad.frag", &["bad.frag:4: ", "missing"]),
        ("bare.frag", &["bare.frag:2: "]),
        ("toy.glsl", &["toy.glsl:3: "]),
        ("bad.wgsl", &["bad.wgsl:3: "]),
        ("a.comp", &["a.comp: there is no fragment entry point", "compute"]),
        ("empty.frag", &["empty.frag: the file is empty"]),
        ("a.GLTF", &["a.GLTF: this is a mesh", "--mesh"]),
        ("text.spv", &["text.spv: "]),
        ("cut.spv", &["cut.spv: ", "Op"]),
        ("good.frag --vertex good.frag", &["good.frag: there is no vertex entry point"]),
        ("good.frag --texture bad.frag", &["bad.frag: not a PNG or JPEG"]),
    ];
    for (arguments, parts) in cases {
        assert_mentions(&folder.error(&format!("render {arguments} -o out.png")), parts);
    }
    assert_mentions(&folder.error("render good.frag -o absent/out.png"), &["there is no folder absent"]);
    assert_mentions(&folder.error("render good.frag -o out.jpg"), &["out.jpg", "PNG"]);
}

#[test]
fn a_shader_that_never_ends_is_stopped_and_the_old_output_stays() {
    let folder = Folder::new();
    let source = "layout(location = 0) out vec4 c; void main() { c = gl_FragCoord; while (c.x > 0.0) c.y += 1.0; }";
    folder.write("a.frag", source).write("out.png", "old");
    let output =
        folder.command("render a.frag --size 2x2 -o out.png").env("QUADRILLE_TIMEOUT", "0.1").output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_mentions(&String::from_utf8_lossy(&output.stderr), &["a.frag: the device is lost"]);
    assert_eq!(std::fs::read(folder.path("out.png")).unwrap(), b"old");
}
