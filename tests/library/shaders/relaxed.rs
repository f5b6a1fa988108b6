//! `RelaxedPrecision`: ignored by default, and computed in f16 on request.

use half::f16;
use quadrille::ir::{Inst, Op};
use quadrille::spirv::{self, Module, Request};
use quadrille::{Options, ShaderStage, Stage};

use super::assembler::Asm;
use super::{devices_with, function, glsl_words, map, run_on};

const INPUTS: [f32; 4] = [0.1, 1.0003, 777.7, 300.0];

fn half(x: f32) -> f32 {
    f16::from_f32(x).to_f32()
}

/// The results by default, and with the pass on.
fn both_ways<const N: usize>(stage: &ShaderStage) -> (Vec<[f32; N]>, Vec<[f32; N]>)
where
    [f32; N]: bytemuck::Pod,
{
    let mut options = Options::default();
    options.relaxed_to_half = true;
    (map(stage, &INPUTS), run_on(&devices_with(options), stage, &INPUTS, INPUTS.len(), 1))
}

#[test]
fn only_relaxed_arithmetic_is_rounded() {
    let source = "struct Kept { mediump float member; };
        vec4 f(float x) {
            mediump float low = x;
            mediump mat2 matrix = mat2(x);
            mediump vec2 column = vec2(x, 0);
            Kept kept = Kept(x);
            mediump float square = low * low;
            mediump vec2 product = matrix * column;
            return vec4(square, x * x, kept.member, product.x);
        }";
    let (full, relaxed) = both_ways(&function("float", "vec4", source));
    assert_eq!(full, INPUTS.map(|x| [x * x, x * x, x, x * x]));
    assert_eq!(relaxed, INPUTS.map(|x| [half(half(x) * half(x)), x * x, x, half(half(x) * half(x))]));
}

#[test]
fn relaxedness_spreads_to_phis_and_composites_but_not_past_a_full_use() {
    let asm = Asm {
        annotations: "OpDecorate %low RelaxedPrecision; OpDecorate %sum RelaxedPrecision; OpDecorate %three RelaxedPrecision",
        declarations: "%three = OpConstant %f32 3.0",
        ..Asm::new(
            "f32",
            "f32x2",
            "%low = OpFMul %f32 %x %three; %small = OpFOrdLessThan %bool %x %three
            OpSelectionMerge %done 0; OpBranchConditional %small %then %done
            %then = OpLabel; OpBranch %done
            %done = OpLabel
            %joined = OpPhi %f32 %low %then %x %entry; %mixed = OpPhi %f32 %low %then %x %entry
            %pair = OpCompositeConstruct %f32x2 %joined %x; %part = OpCompositeExtract %f32 %pair 0
            %sum = OpFAdd %f32 %part %three; %y = OpCompositeConstruct %f32x2 %sum %mixed",
        )
    };
    let expected = INPUTS.map(|x| {
        let mixed = if x < 3.0 { half(half(x) * 3.0) } else { x };
        [half(half(mixed) + 3.0), mixed]
    });
    assert_eq!(both_ways(&asm.stage()).1, expected);
}

#[test]
fn interfaces_and_depth_references_keep_their_precision() {
    let fragment = "layout(location = 0) in mediump vec3 place; layout(location = 0) out mediump vec4 colour;
        layout(binding = 0) uniform mediump sampler2DShadow depths;
        void main() { colour.x = texture(depths, place); }";
    let module = Module::parse(&glsl_words(quadrille_shaders::Stage::Fragment, fragment)).unwrap();
    let options = spirv::Options { relaxed_to_half: true, ..Default::default() };
    let request = Request { entry_point: "main", stage: Stage::Fragment, specialisation: &Default::default(), options };
    let function = module.translate(&request).unwrap().function;
    assert!(function.statements().all(|statement| statement.inst != Inst::Op(Op::RoundToHalf)), "{function}");
}
