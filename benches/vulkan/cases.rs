//! The table of cases. Each differs from a plain one in the feature that it is named for.

use ash::vk::{
    self, BlendFactor, Filter, Format, ImageViewType as Kind, PrimitiveTopology as Topology,
    SamplerAddressMode as Wrap, SamplerMipmapMode,
};
use quadrille::{Blend, BlendEquation};

use crate::draw::{Draw, Geometry, Texture};
use crate::other::Other;

pub const RGBA8: Format = Format::R8G8B8A8_UNORM;
const SRGB: Format = Format::R8G8B8A8_SRGB;
const HALF: Format = Format::R16G16B16A16_SFLOAT;
const FLOAT: Format = Format::R32G32B32A32_SFLOAT;
const DEPTH: Format = Format::D32_SFLOAT;

/// One of each family that can be rendered to and filtered.
const COLOR_FORMATS: [Format; 12] = [
    RGBA8,
    SRGB,
    Format::B8G8R8A8_UNORM,
    Format::R8_UNORM,
    Format::R8G8_UNORM,
    Format::R5G6B5_UNORM_PACK16,
    Format::A2B10G10R10_UNORM_PACK32,
    Format::R16G16B16A16_UNORM,
    Format::B10G11R11_UFLOAT_PACK32,
    HALF,
    Format::R32_SFLOAT,
    FLOAT,
];

const SAMPLED_FORMATS: [Format; 9] = [
    Format::R8G8B8A8_SNORM,
    Format::E5B9G9R9_UFLOAT_PACK32,
    Format::BC1_RGBA_UNORM_BLOCK,
    Format::BC3_UNORM_BLOCK,
    Format::BC5_UNORM_BLOCK,
    Format::BC6H_UFLOAT_BLOCK,
    Format::BC7_UNORM_BLOCK,
    Format::ETC2_R8G8B8A8_UNORM_BLOCK,
    Format::ASTC_4X4_UNORM_BLOCK,
];

/// Samples the texture as a flat picture.
const FLAT: &str = "color = texture(picture, at);";

/// Defines `AROUND(point)`, the mean of nine samples at constant offsets.
macro_rules! around {
    () => {
        "
        #define TAP(point, x, y) textureOffset(picture, point, ivec2(x, y))
        #define ROW(point, y) (TAP(point, -1, y) + TAP(point, 0, y) + TAP(point, 1, y))
        #define AROUND(point) (ROW(point, -1) + ROW(point, 0) + ROW(point, 1)) / 9.0
        "
    };
}

const BILINEAR: Texture = Texture {
    glsl: "sampler2D",
    kind: Kind::TYPE_2D,
    format: RGBA8,
    filter: Filter::LINEAR,
    mipmaps: None,
    wrap: Wrap::REPEAT,
    anisotropy: 1.0,
    streamed: false,
};
const TRILINEAR: Texture = Texture { mipmaps: Some(SamplerMipmapMode::LINEAR), ..BILINEAR };

const PLAIN: Draw = Draw {
    geometry: Geometry::Layers(1),
    vertex: "",
    fragment: "",
    built_in: None,
    texture: BILINEAR,
    format: RGBA8,
    targets: 1,
    samples: 1,
    blend: None,
    logic_op: None,
    depth_stencil: None,
    polygon_mode: vk::PolygonMode::FILL,
    cull_mode: vk::CullModeFlags::NONE,
    line_width: 1.0,
};
const LAYERED: Draw = Draw { geometry: Geometry::Layers(4), ..PLAIN };
const TESTED: Draw = Draw { depth_stencil: Some(DEPTH), ..LAYERED };

pub struct Case {
    pub name: String,
    pub work: Work,
}

pub enum Work {
    Draw(Draw),
    Other(Other),
}

#[derive(Default)]
struct Table(Vec<Case>);

impl Table {
    fn draw(&mut self, name: &str, draw: Draw) {
        self.0.push(Case { name: name.to_lowercase(), work: Work::Draw(draw) });
    }

    fn sample(&mut self, name: &str, texture: Texture, fragment: &'static str) {
        self.draw(&format!("sample/{name}"), Draw { texture, fragment, ..PLAIN });
    }

    fn other(&mut self, name: &str, other: Other) {
        self.0.push(Case { name: name.to_lowercase(), work: Work::Other(other) });
    }
}

pub fn all() -> Vec<Case> {
    let mut table = Table::default();
    [sampling, output, geometry, transfers, compute].iter().for_each(|add| add(&mut table));
    table.0
}

fn sampling(table: &mut Table) {
    for format in COLOR_FORMATS.into_iter().chain(SAMPLED_FORMATS) {
        table.sample(&format!("{format:?}"), Texture { format, ..BILINEAR }, FLAT);
    }
    for wrap in [Wrap::MIRRORED_REPEAT, Wrap::CLAMP_TO_EDGE, Wrap::CLAMP_TO_BORDER] {
        table.sample(&format!("{wrap:?}"), Texture { wrap, ..BILINEAR }, FLAT);
    }
    let nearest = Texture { filter: Filter::NEAREST, ..BILINEAR };
    let integer = Texture { glsl: "usampler2D", format: Format::R32_UINT, ..nearest };
    let shadow = Texture { glsl: "sampler2DShadow", format: DEPTH, ..BILINEAR };
    let kind = |glsl, kind| Texture { glsl, kind, ..BILINEAR };
    let rows = [
        ("nearest", nearest, FLAT),
        ("nearest mip level", Texture { mipmaps: Some(SamplerMipmapMode::NEAREST), ..BILINEAR }, FLAT),
        ("trilinear", TRILINEAR, FLAT),
        ("anisotropic 16", Texture { anisotropy: 16.0, ..TRILINEAR }, "color = texture(picture, at * vec2(1, 8));"),
        ("explicit level", TRILINEAR, "color = textureLod(picture, at, uv.x * 3.0);"),
        ("gradients", TRILINEAR, "color = textureGrad(picture, at, uv * 0.004, uv.yx * 0.002);"),
        ("dependent", BILINEAR, "color = texture(picture, texture(picture, at).xy);"),
        ("gather", BILINEAR, "color = textureGather(picture, at);"),
        ("fetch", nearest, "color = texelFetch(picture, ivec2(gl_FragCoord), 0);"),
        ("integer", integer, "color = vec4(texture(picture, at) & 1u);"),
        ("depth comparison", shadow, "color = vec4(texture(picture, vec3(at, 0.75)));"),
        ("3x3 offsets", BILINEAR, concat!(around!(), "color = AROUND(at);")),
        ("3x3 depth comparisons", shadow, concat!(around!(), "color = vec4(AROUND(vec3(at, 0.75)));")),
        ("1D", kind("sampler1D", Kind::TYPE_1D), "color = texture(picture, at.x);"),
        ("3D", kind("sampler3D", Kind::TYPE_3D), "color = texture(picture, vec3(at, uv.x));"),
        ("array", kind("sampler2DArray", Kind::TYPE_2D_ARRAY), "color = texture(picture, vec3(at, uv.x * 3.0));"),
        ("cube", kind("samplerCube", Kind::CUBE), "color = texture(picture, vec3(at - 0.5, 0.3));"),
    ];
    rows.into_iter().for_each(|(name, texture, fragment)| table.sample(name, texture, fragment));
}

fn output(table: &mut Table) {
    for format in COLOR_FORMATS.into_iter().chain([Format::R32G32_UINT]) {
        table.draw(&format!("target/{format:?}"), Draw { format, ..PLAIN });
    }
    table.draw("target/four", Draw { targets: 4, ..PLAIN });
    for format in [RGBA8, SRGB, HALF, FLOAT] {
        table.draw(&format!("blend/{format:?}"), Draw { format, blend: Some(Blend::ALPHA), ..LAYERED });
    }
    let equation = |source, destination, op| Blend::both(BlendEquation { source, destination, op });
    let blends = [
        ("premultiplied", Blend::PREMULTIPLIED),
        ("additive", Blend::ADDITIVE),
        ("screen", equation(BlendFactor::ONE_MINUS_DST_COLOR, BlendFactor::ONE, vk::BlendOp::ADD)),
        ("maximum", equation(BlendFactor::ONE, BlendFactor::ONE, vk::BlendOp::MAX)),
    ];
    for (name, blend) in blends {
        table.draw(&format!("blend/{name}"), Draw { blend: Some(blend), ..LAYERED });
    }
    table.draw("blend/logic op", Draw { logic_op: Some(vk::LogicOp::OR), ..LAYERED });
    for format in [Format::D16_UNORM, DEPTH, Format::D24_UNORM_S8_UINT, Format::D32_SFLOAT_S8_UINT, Format::S8_UINT] {
        table.draw(&format!("test/{format:?}"), Draw { depth_stencil: Some(format), ..LAYERED });
    }
    let rows = [
        ("test/depth only", Draw { targets: 0, ..TESTED }),
        ("test/discard", Draw { fragment: "if (fract(at.x * 40.0 + gl_FragCoord.z) < 0.5) discard;", ..TESTED }),
        ("test/written depth", Draw { fragment: "gl_FragDepth = gl_FragCoord.z * uv.x;", ..TESTED }),
        ("multisample/opaque", Draw { samples: 4, ..TESTED }),
        ("multisample/blended", Draw { samples: 4, blend: Some(Blend::ALPHA), ..LAYERED }),
        ("multisample/sRGB", Draw { samples: 4, format: SRGB, blend: Some(Blend::ALPHA), ..LAYERED }),
        ("multisample/half float", Draw { samples: 4, format: HALF, ..TESTED }),
        ("multisample/per sample", Draw { samples: 4, fragment: "color.zw = gl_SamplePosition;", ..PLAIN }),
        ("shade/derivatives", Draw { fragment: "color.zw = fwidth(at * at) * 100.0;", ..PLAIN }),
        ("shade/ray march", Draw { built_in: Some("bench/march.frag"), ..PLAIN }),
        ("shade/maths", Draw { fragment: "color = vec4(sin(at * 9.0), pow(uv.x, 2.2), atan(at.y, at.x));", ..PLAIN }),
    ];
    rows.into_iter().for_each(|(name, draw)| table.draw(name, draw));
}

fn geometry(table: &mut Table) {
    let grid = |topology, pixels| Draw { geometry: Geometry::Grid(topology, pixels), ..TESTED };
    let triangles = |pixels| grid(Topology::TRIANGLE_LIST, pixels);
    let rows = [
        ("triangles of 2 pixels", triangles(2)),
        ("triangles of 32 pixels", triangles(8)),
        ("triangles of 512 pixels", triangles(32)),
        ("multisampled triangles", Draw { samples: 4, ..triangles(8) }),
        ("culled", Draw { cull_mode: vk::CullModeFlags::FRONT, ..triangles(4) }),
        ("wireframe", Draw { polygon_mode: vk::PolygonMode::LINE, ..triangles(16) }),
        ("clipped", Draw { vertex: "gl_Position.z -= float(gl_VertexIndex & 1);", ..triangles(16) }),
        ("clip distance", Draw { vertex: "gl_ClipDistance[0] = 0.5 - float(gl_VertexIndex & 1);", ..triangles(16) }),
        ("short lines", grid(Topology::LINE_LIST, 8)),
        ("long lines", grid(Topology::LINE_LIST, 64)),
        ("wide lines", Draw { line_width: 4.0, ..grid(Topology::LINE_LIST, 16) }),
        ("points", Draw { vertex: "gl_PointSize = 1.0;", ..grid(Topology::POINT_LIST, 4) }),
        ("large points", Draw { vertex: "gl_PointSize = 12.0;", ..grid(Topology::POINT_LIST, 16) }),
        ("instances", Draw { geometry: Geometry::Instances(8), ..TESTED }),
        ("draws", Draw { geometry: Geometry::Draws(16), ..TESTED }),
    ];
    rows.into_iter().for_each(|(name, draw)| table.draw(&format!("geometry/{name}"), draw));
}

fn transfers(table: &mut Table) {
    type Command = fn(Format) -> Other;
    let compressed = [
        Format::BC1_RGBA_UNORM_BLOCK,
        Format::BC7_UNORM_BLOCK,
        Format::ETC2_R8G8B8A8_UNORM_BLOCK,
        Format::ASTC_4X4_UNORM_BLOCK,
    ];
    let commands: [(&str, Command, &[Format]); _] = [
        ("clear", Other::Clear, &[RGBA8, HALF, DEPTH]),
        ("upload", Other::Upload, &[RGBA8, FLOAT]),
        ("upload", Other::Upload, &compressed),
        ("download", Other::Download, &[RGBA8, DEPTH]),
        ("copy", Other::Copy, &[RGBA8, FLOAT]),
        ("mipmaps", Other::Mipmaps, &[RGBA8, SRGB, HALF]),
        ("resolve", Other::Resolve, &[RGBA8, SRGB, HALF]),
    ];
    for (name, command, formats) in commands {
        formats.iter().for_each(|format| table.other(&format!("{name}/{format:?}"), command(*format)));
    }
    for format in [RGBA8].into_iter().chain(compressed) {
        let texture = Texture { format, streamed: true, ..BILINEAR };
        table.draw(&format!("upload and draw/{format:?}"), Draw { texture, fragment: FLAT, ..PLAIN });
    }
    let rows = [
        ("blit/same size", Other::Blit(RGBA8, RGBA8, 4, Filter::NEAREST)),
        ("blit/swap channels", Other::Blit(RGBA8, Format::B8G8R8A8_UNORM, 4, Filter::NEAREST)),
        ("blit/half float to sRGB", Other::Blit(HALF, SRGB, 4, Filter::NEAREST)),
        ("blit/magnify", Other::Blit(RGBA8, RGBA8, 1, Filter::LINEAR)),
        ("blit/minify", Other::Blit(RGBA8, RGBA8, 6, Filter::LINEAR)),
        ("buffer/fill", Other::FillBuffer),
        ("buffer/copy", Other::CopyBuffer),
        ("present/headless", Other::Present),
    ];
    rows.into_iter().for_each(|(name, other)| table.other(name, other));
}

fn compute(table: &mut Table) {
    const INVERT: &str = "imageStore(picture, at, 1.0 - imageLoad(picture, at));";
    let rows = [
        ("buffer", Other::OnBuffer("words[index] = words[index] * 3u + 1u;")),
        ("atomics", Other::OnBuffer("atomicAdd(words[index * 2654435761u >> 26], 1u);")),
        (
            "barrier",
            Other::OnBuffer("scratch[lane] = words[index]; barrier(); words[index] = scratch[lane * 9u & 63u];"),
        ),
        ("subgroup", Other::OnBuffer("words[index] = subgroupInclusiveAdd(words[index]);")),
        ("division", Other::OnBuffer("words[index] = (words[index] | 0x10000u) / (lane + 1u) + index;")),
        ("8-bit image", Other::OnImage(RGBA8, "rgba8", INVERT)),
        ("half float image", Other::OnImage(HALF, "rgba16f", INVERT)),
        ("image atomics", Other::OnImage(Format::R32_UINT, "r32ui", "imageAtomicAdd(picture, at / 2, 1u);")),
    ];
    rows.into_iter().for_each(|(name, other)| table.other(&format!("compute/{name}"), other));
}
