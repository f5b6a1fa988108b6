//! A small assembler, for the SPIR-V that no compiler writes.

use std::collections::HashMap;
use std::str::FromStr;
use std::sync::LazyLock;

use quadrille::{Shader, ShaderStage};
use spirv::{BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, FPRoundingMode, Op, StorageClass};

use super::WORKGROUP;

const VERSION_1_6: u32 = 0x0001_0600;

static OPCODES: LazyLock<HashMap<String, Op>> =
    LazyLock::new(|| (0..=u16::MAX.into()).filter_map(Op::from_u32).map(|op| (format!("Op{op:?}"), op)).collect());

/// Assembles instructions that end at a line's end or a semicolon. A number with a point is an f32.
pub fn assemble(text: &str) -> Vec<u32> {
    let mut ids = HashMap::new();
    let mut words = vec![spirv::MAGIC_NUMBER, VERSION_1_6, 0, 0, 0];
    for line in text.split(['\n', ';']) {
        let (op, tokens) = match line.split_whitespace().collect::<Vec<_>>()[..] {
            [] => continue,
            [result, "=", name, ref operands @ ..] => {
                let op = OPCODES[name];
                let typed = !op.is_type() && !matches!(op, Op::Label | Op::String | Op::ExtInstImport);
                let (ty, rest) = operands.split_at(typed.into());
                (op, [ty, &[result], rest].concat())
            }
            [name, ref operands @ ..] => (OPCODES[name], operands.to_vec()),
        };
        let operands: Vec<u32> = tokens.into_iter().flat_map(|token| operand(op, token, &mut ids)).collect();
        words.push((operands.len() as u32 + 1) << 16 | op as u32);
        words.extend(operands);
    }
    words[3] = ids.len() as u32 + 1;
    words
}

fn operand<'a>(op: Op, token: &'a str, ids: &mut HashMap<&'a str, u32>) -> Vec<u32> {
    if token.starts_with('%') {
        let next = ids.len() as u32 + 1;
        return vec![*ids.entry(token).or_insert(next)];
    }
    if let Some(text) = token.strip_prefix('"') {
        let padded = [text.trim_end_matches('"').as_bytes(), &[0; 4]].concat();
        return padded.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    }
    let named = match op {
        Op::Capability => Capability::from_str(token).map(|x| x as u32),
        Op::EntryPoint => ExecutionModel::from_str(token).map(|x| x as u32),
        Op::ExecutionMode => ExecutionMode::from_str(token).map(|x| x as u32),
        Op::Decorate | Op::MemberDecorate => (Decoration::from_str(token).map(|x| x as u32))
            .or(BuiltIn::from_str(token).map(|x| x as u32))
            .or(FPRoundingMode::from_str(token).map(|x| x as u32)),
        Op::SpecConstantOp => OPCODES.get(token).map(|&op| op as u32).ok_or(()),
        _ => StorageClass::from_str(token).map(|x| x as u32),
    };
    let number = || token.parse::<i64>().map(|n| n as u32).or_else(|_| token.parse().map(f32::to_bits));
    vec![named.or_else(|()| number()).unwrap_or_else(|_| panic!("cannot assemble `{token}`"))]
}

/// A compute shader whose `body` takes `%x` from binding 0, as `%input`, and gives `%y` for binding 1, as `%output`.
///
/// It has `%bool`, `%u8` to `%u64`, `%f16` to `%f64`, their vectors such as `%u8x4`, and the constants `%0` to `%8`.
/// The body starts in the block `%entry`, where `%id` is the invocation's number.
#[derive(Clone, Copy, Default)]
pub struct Asm<'a> {
    pub input: &'a str,
    pub output: &'a str,
    pub annotations: &'a str,
    pub declarations: &'a str,
    pub body: &'a str,
    pub functions: &'a str,
}

impl<'a> Asm<'a> {
    pub fn new(input: &'a str, output: &'a str, body: &'a str) -> Self {
        Self { input, output, body, ..Self::default() }
    }

    pub fn words(&self) -> Vec<u32> {
        let Self { input, output, annotations, declarations, body, functions } = self;
        let mut types = String::new();
        for (kind, widths) in [("u", &[8, 16, 32, 64][..]), ("f", &[16, 32, 64])] {
            for width in widths {
                let declaration =
                    if kind == "u" { format!("OpTypeInt {width} 0") } else { format!("OpTypeFloat {width}") };
                types += &format!("%{kind}{width} = {declaration};");
                types.extend((2..=4).map(|n| format!("%{kind}{width}x{n} = OpTypeVector %{kind}{width} {n};")));
            }
        }
        types.extend((0..=8).map(|n| format!("%{n} = OpConstant %u32 {n};")));
        let (mut layouts, mut buffers) = (String::new(), String::new());
        for (binding, name, ty) in [(0, "src", input), (1, "dst", output)] {
            let stride = ty[1..].split('x').map(|n| n.parse::<u32>().unwrap()).product::<u32>() / 8;
            layouts += &format!(
                "OpDecorate %{name}_array ArrayStride {stride}; OpMemberDecorate %{name}_block 0 Offset 0
                OpDecorate %{name}_item ArrayStride {stride}; OpDecorate %{name} Binding {binding};"
            );
            buffers += &format!(
                "%{name}_array = OpTypeRuntimeArray %{ty}; %{name}_block = OpTypeStruct %{name}_array
                %{name}_whole = OpTypePointer StorageBuffer %{name}_block; %{name}_item = OpTypePointer StorageBuffer %{ty}
                %{name} = OpVariable %{name}_whole StorageBuffer;"
            );
        }
        assemble(&format!(
            "OpCapability Shader; OpMemoryModel 0 1; OpEntryPoint GLCompute %main \"main\" %global_id
            OpExecutionMode %main LocalSize {WORKGROUP} 1 1; OpDecorate %global_id BuiltIn GlobalInvocationId
            {layouts} {annotations}
            %void = OpTypeVoid; %bool = OpTypeBool; %procedure = OpTypeFunction %void; {types} {buffers}
            %input_vector = OpTypePointer Input %u32x3; %global_id = OpVariable %input_vector Input
            {declarations}
            %main = OpFunction %void 0 %procedure; %entry = OpLabel
            %ids = OpLoad %u32x3 %global_id; %id = OpCompositeExtract %u32 %ids 0
            %from = OpAccessChain %src_item %src %0 %id; %x = OpLoad %{input} %from
            {body}
            %to = OpAccessChain %dst_item %dst %0 %id; OpStore %to %y; OpReturn; OpFunctionEnd
            {functions}"
        ))
    }

    pub fn stage(&self) -> ShaderStage {
        Shader::new(&self.words()).unwrap().main()
    }
}
