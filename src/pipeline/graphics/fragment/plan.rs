//! Decides where each per-fragment operation runs: in the rasterizer, before the shader, or after it.

use ash::vk;
use quadrille_runtime::format::Numeric;
use quadrille_runtime::render::{DEPTH, DepthTest, FragmentTraits, STENCIL, TileFormat};
use smallvec::SmallVec;
use spirv::BuiltIn;

use crate::pipeline::graphics::{ColorAttachment, GraphicsState, MAX_COLOR_ATTACHMENTS, Paths};
use crate::routines::depth::{StencilOps, Tests};
use crate::spirv::{Import, Output, Position, Shader};

/// What an image operation counts as.
const IMAGE_OPERATIONS: usize = 80;
/// What the longest shaders count as, and all those with a loop.
const MAX_COST: usize = 2000;

/// What a fragment shader does, as far as the operations around it care. The default is no shader.
#[derive(Clone, Copy, Debug, Default)]
pub struct Behaviour {
    exists: bool,
    /// A bit for each colour location that it writes.
    colors: u32,
    /// Whether it discards or writes the sample mask.
    drops_samples: bool,
    writes_depth: bool,
    writes_stencil: bool,
    /// Whether its result can depend on which of its quad's samples are covered.
    sees_coverage: bool,
    /// Whether it depends on them only when there are several to a pixel.
    uses_centroid: bool,
    side_effects: bool,
    early_tests: bool,
    per_sample: bool,
    subgroups: bool,
    /// How many image operations it has.
    pub images: usize,
    /// About how many operations it takes.
    pub cost: u32,
}

impl Behaviour {
    pub fn new(shader: &Shader) -> Self {
        let modes = &shader.modes;
        let mut behaviour = Self {
            exists: true,
            side_effects: modes.has_side_effects,
            early_tests: modes.early_fragment_tests,
            per_sample: modes.per_sample,
            subgroups: modes.uses_subgroups,
            ..Self::default()
        };
        let operations = if shader.function.has_loop() { MAX_COST } else { shader.function.statements().count() };
        for (import, _) in shader.uses() {
            match *import {
                Import::Output(Output::Location(at)) => behaviour.colors |= 1u32.checked_shl(at.location).unwrap_or(0),
                Import::Output(Output::Discarded | Output::BuiltIn(BuiltIn::SampleMask, _)) => {
                    behaviour.drops_samples = true;
                }
                Import::Output(Output::BuiltIn(BuiltIn::FragDepth, _)) => behaviour.writes_depth = true,
                Import::Output(Output::BuiltIn(BuiltIn::FragStencilRefEXT, _)) => behaviour.writes_stencil = true,
                Import::BuiltIn(BuiltIn::SampleMask | BuiltIn::HelperInvocation, _) => behaviour.sees_coverage = true,
                Import::Input(input) => behaviour.uses_centroid |= input.at == Position::Centroid,
                Import::Image(_) => behaviour.images += 1,
                _ => {}
            }
        }
        Self { cost: (operations + behaviour.images * IMAGE_OPERATIONS).min(MAX_COST) as u32, ..behaviour }
    }
}

/// When a kernel runs its tests and counts the samples that pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    /// Both before the shader, which has asked for that.
    Early,
    /// Tests before the shader, where nothing can tell, and counting after it.
    Inferred,
    /// Both after the shader.
    Late,
    /// Both after the shader, which is skipped where the tests are sure to fail.
    LateWithPreview,
}

/// All that a fragment kernel is specialised on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FragmentKey {
    pub format: TileFormat,
    /// The tests that are left to the kernel.
    pub tests: Tests,
    pub order: Order,
    /// The colour attachments that are written, with their locations.
    pub colors: SmallVec<[(usize, ColorAttachment); 2]>,
    pub logic_op: Option<vk::LogicOp>,
    /// Whether the shader runs at all.
    pub shades: bool,
    /// Whether it runs for each sample.
    pub per_sample: bool,
    pub alpha_to_coverage: bool,
    pub alpha_to_one: bool,
    /// Whether the kernel counts the samples that pass.
    pub counts: bool,
}

/// How the fragments of a draw are handled.
pub struct Plan {
    /// `None` if the rasterizer can do everything.
    pub key: Option<FragmentKey>,
    pub traits: FragmentTraits,
    pub depth_test: Option<DepthTest>,
    /// A bit for each attachment that is read or written.
    pub uses: u32,
    /// A bit for each attachment that is written.
    pub writes: u32,
    /// How many times the shader is said to run for a pixel.
    pub invocations: u32,
}

impl Plan {
    /// `counting` is whether an occlusion query is active. With no `paths` open, the kernel does all the work.
    pub fn new(shader: &Behaviour, state: &GraphicsState, format: &TileFormat, counting: bool, paths: Paths) -> Self {
        let mut tests = tests(state, format);
        let (colors, logic_op) = colors(shader, state, format);
        let multisample = &state.multisample;
        let alpha_to_coverage = multisample.alpha_to_coverage && shader.colors & 1 != 0;
        let drops = shader.drops_samples || alpha_to_coverage;
        let replaces =
            (shader.writes_depth && tests.depth.is_some()) || (shader.writes_stencil && tests.stencil.is_some());
        let tests_write = tests.depth_write || tests.writes_stencil();
        let order = if shader.early_tests {
            Order::Early
        } else if shader.side_effects || replaces || (drops && tests.writes_stencil()) {
            Order::Late
        } else if drops && tests_write {
            Order::LateWithPreview
        } else {
            Order::Inferred
        };

        let color_bits = colors.iter().fold(0, |bits, (location, _)| bits | 1 << location);
        let bit = |wanted: bool, attachment: usize| u32::from(wanted) << attachment;
        let uses =
            color_bits | bit(tests.depth.is_some() || tests.bounds, DEPTH) | bit(tests.stencil.is_some(), STENCIL);
        let writes = color_bits | bit(tests.depth_write, DEPTH) | bit(tests.writes_stencil(), STENCIL);

        // A shader sees the coverage from before the tests (Vulkan, "SampleMask"), so a kernel must be given that.
        let sees_coverage = shader.sees_coverage || (shader.uses_centroid && format.samples > 1);
        let is_plain = !tests.bounds && tests.stencil.is_none() && !(sees_coverage && format.samples > 1);
        let mut depth_test = None;
        if paths.early_depth && is_plain && matches!(order, Order::Early | Order::Inferred) {
            depth_test = tests.depth.and_then(|compare| DepthTest::new(compare, tests.depth_write));
        }
        if depth_test.is_some() {
            tests = Tests::default();
        }

        let drops_counted = drops && order != Order::Early;
        let counts = counting && (tests.any() || drops_counted);
        let shades = !colors.is_empty()
            || shader.side_effects
            || (drops_counted && (counting || tests_write))
            || (replaces && order != Order::Early);
        let sample_shading = multisample.min_sample_shading.is_some_and(|share| share * format.samples as f32 > 1.0);
        let per_sample = shades && format.samples > 1 && (shader.per_sample || sample_shading);
        let overwrites = |(location, color): &(usize, ColorAttachment)| {
            color.blend.is_none()
                && format.formats[*location].is_some_and(|format| writes_all(format, color.write_mask))
        };
        let reads_colors = logic_op.is_some() || !colors.iter().all(overwrites);
        let bound_colors = format.formats[..MAX_COLOR_ATTACHMENTS].iter().flatten().count();
        let traits = FragmentTraits {
            reads_tile: reads_colors || tests.any(),
            tests: tests.any(),
            counts,
            skippable: paths.deferral
                && !(tests.any() || counts || shader.side_effects || sees_coverage || shader.subgroups)
                && !reads_colors,
            opaque: !drops && colors.len() == bound_colors,
            cost: shader.cost,
            pairs_quads: shader.subgroups,
        };
        let key = (shades || tests.any()).then(|| FragmentKey {
            format: *format,
            tests,
            order,
            colors,
            logic_op,
            shades,
            per_sample,
            alpha_to_coverage: alpha_to_coverage && shades,
            alpha_to_one: multisample.alpha_to_one,
            counts,
        });
        let invocations = if per_sample { format.samples } else { shader.exists.into() };
        Self { key, traits, depth_test, uses, writes, invocations }
    }
}

/// Whether `mask` has every channel of `format`.
pub fn writes_all(format: &quadrille_runtime::format::Format, mask: vk::ColorComponentFlags) -> bool {
    format.channels.iter().enumerate().all(|(index, channel)| channel.is_none() || mask.as_raw() >> index & 1 != 0)
}

/// Whether logic operations apply to a format's numbers (Vulkan, "Logical Operations").
pub fn takes_logic(numeric: Numeric) -> bool {
    matches!(numeric, Numeric::Uint | Numeric::Sint | Numeric::Unorm | Numeric::Snorm)
}

/// The tests that have an attachment, with those that can change nothing left out.
fn tests(state: &GraphicsState, format: &TileFormat) -> Tests {
    let (depth, has_depth) = (&state.depth, format.formats[DEPTH].is_some());
    let face = |face: vk::StencilOpState| StencilOps {
        compare: face.compare_op,
        updates: match face.write_mask as u8 {
            0 => [vk::StencilOp::KEEP; 3],
            _ => [face.fail_op, face.depth_fail_op, face.pass_op],
        },
    };
    let idle = StencilOps { compare: vk::CompareOp::ALWAYS, updates: [vk::StencilOp::KEEP; 3] };
    let faces = [state.stencil.front, state.stencil.back].map(face);
    let tests_depth = has_depth && depth.test && (depth.write || depth.compare != vk::CompareOp::ALWAYS);
    Tests {
        bounds: has_depth && depth.bounds_test,
        stencil: (state.stencil.test && format.formats[STENCIL].is_some() && faces != [idle; 2]).then_some(faces),
        depth: tests_depth.then_some(depth.compare),
        depth_write: tests_depth && depth.write,
    }
}

/// The colour attachments that the shader and the state let change, and the logic operation if it changes anything.
fn colors(
    shader: &Behaviour,
    state: &GraphicsState,
    format: &TileFormat,
) -> (SmallVec<[(usize, ColorAttachment); 2]>, Option<vk::LogicOp>) {
    let output = &state.color;
    let written =
        output.attachments.iter().zip(format.formats).enumerate().filter_map(|(location, (color, format))| {
            let format = format.filter(|_| shader.colors >> location & 1 != 0)?;
            let blend = color.blend.filter(|_| !output.logic_op_enable && !format.numeric.is_integer());
            (format.channel_mask(color.write_mask) != [0; 4]).then_some((location, ColorAttachment { blend, ..*color }))
        });
    (written.collect(), Some(output.logic_op).filter(|&op| output.logic_op_enable && op != vk::LogicOp::COPY))
}
