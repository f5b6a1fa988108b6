//! Walks a narrow program's blocks, and keeps track of the Cranelift value of each node.

use cranelift_codegen::ir::types::{F32X4, F64X2, I8, I32, I32X4, I64};
use cranelift_codegen::ir::{self, AbiParam, BlockArg, Endianness, InstBuilder, MemFlagsData, Signature, Value};
use cranelift_codegen::isa::TargetIsa;
use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use smallvec::SmallVec;

use super::memory::PerLane;
use crate::backend::narrow::{Block, Class, End, Inst, Program, Reg};
use crate::ir::{Op, Type};

/// An access at any alignment, which does not trap.
pub const PLAIN: MemFlagsData = MemFlagsData::new().with_notrap();

pub fn translate(program: &Program, isa: &dyn TargetIsa, function: &mut ir::Function) {
    function.signature = Signature::new(isa.default_call_conv());
    function.signature.params = vec![AbiParam::new(I64); 2];
    let mut context = FunctionBuilderContext::new();
    let mut translator = Translator {
        program,
        isa,
        builder: FunctionBuilder::new(function, &mut context),
        values: SecondaryMap::with_capacity(program.nodes.len()),
        read_as_floats: read_as_floats(program),
        blocks: SecondaryMap::new(),
        last_gather: None,
    };
    program.order.iter().for_each(|&block| translator.declare(block));
    program.order.iter().for_each(|&block| translator.block(block));
    translator.builder.seal_all_blocks();
    translator.builder.finalize(isa.frontend_config());
}

/// Which nodes are operands of `F32` arithmetic. A load that has its user's type can become a memory operand.
fn read_as_floats(program: &Program) -> SecondaryMap<Reg, bool> {
    let mut floats = SecondaryMap::with_capacity(program.nodes.len());
    for node in program.nodes.values() {
        if matches!(node.inst, Inst::Op(op, Type::F32) if op != Op::Select) {
            node.args.iter().for_each(|&arg| floats[arg] = true);
        }
    }
    floats
}

/// Cranelift's type for a class. A flag is a byte, and a mask is a vector of words.
pub fn type_of(class: Class) -> ir::Type {
    match class {
        Class::Scalar(Type::Bool) => I8,
        Class::Scalar(Type::I64) => I64,
        Class::Scalar(_) => I32,
        Class::Vector(Type::F32) => F32X4,
        Class::Vector(Type::F64) => F64X2,
        Class::Vector(_) => I32X4,
    }
}

pub struct Translator<'a> {
    pub program: &'a Program,
    pub isa: &'a dyn TargetIsa,
    pub builder: FunctionBuilder<'a>,
    values: SecondaryMap<Reg, PackedOption<Value>>,
    pub read_as_floats: SecondaryMap<Reg, bool>,
    blocks: SecondaryMap<Block, PackedOption<ir::Block>>,
    /// The last gather and its offsets, which the next may share.
    pub last_gather: Option<(Reg, PerLane)>,
}

impl Translator<'_> {
    fn declare(&mut self, block: Block) {
        let new = self.builder.create_block();
        self.blocks[block] = new.into();
        for &param in &self.program.blocks[block].params {
            self.values[param] = self.builder.append_block_param(new, type_of(self.program.nodes[param].class)).into();
        }
        if self.program.blocks[block].cold && block != self.program.order[0] {
            self.builder.set_cold_block(new);
        }
    }

    fn block(&mut self, block: Block) {
        let data = &self.program.blocks[block];
        self.builder.switch_to_block(self.blocks[block].unwrap());
        for &reg in &data.body {
            let node = &self.program.nodes[reg];
            let value = match (node.inst, node.class) {
                (Inst::Constant(_) | Inst::Lanes(_), _) => None,
                (Inst::Load { form, displacement, .. }, _) => Some(self.load(reg, form, displacement)),
                (inst, _) if inst.has_effect() => self.effect(node),
                (_, Class::Scalar(_)) => Some(self.scalar(node)),
                (_, Class::Vector(_)) => Some(self.vector(node)),
            };
            self.values[reg] = value.into();
        }
        match &data.end {
            End::Jump(to, args) => {
                let params =
                    self.program.blocks[*to].params.iter().map(|&param| type_of(self.program.nodes[param].class));
                let args: SmallVec<[_; 8]> =
                    args.iter().zip(params).map(|(&arg, ty)| BlockArg::Value(self.get_as(arg, ty))).collect();
                self.builder.ins().jump(self.blocks[*to].unwrap(), &args)
            }
            End::Branch(condition, targets) => {
                let (condition, inverted) = match self.program.operands_of(Op::Not, *condition) {
                    Some(args) => (self.get(args[0]), true),
                    None => (self.get(*condition), false),
                };
                let [then, otherwise] =
                    [inverted, !inverted].map(|side| self.blocks[targets[usize::from(side)]].unwrap());
                self.builder.ins().brif(condition, then, &[], otherwise, &[])
            }
            End::Return => self.builder.ins().return_(&[]),
        };
    }

    /// A node's value, with whatever type it has.
    pub fn get(&mut self, reg: Reg) -> Value {
        self.values[reg].expand().unwrap_or_else(|| self.get_as(reg, type_of(self.program.nodes[reg].class)))
    }

    /// A node's value as a type of its size.
    pub fn get_as(&mut self, reg: Reg, ty: ir::Type) -> Value {
        if let Some(value) = self.values[reg].expand() {
            return self.cast(value, ty);
        }
        let value = match self.program.constant(reg) {
            Some(bits) if !ty.is_vector() => self.builder.ins().iconst(ty, bits as i64),
            _ => self.words(ty, &self.program.constant_lanes(reg).expect("only constants are made at their uses")),
        };
        if self.builder.current_block() == self.blocks[self.program.nodes[reg].block].expand() {
            self.values[reg] = value.into();
        }
        value
    }

    /// A constant vector.
    pub fn words(&mut self, ty: ir::Type, words: &[u32]) -> Value {
        let constant = self.builder.func.dfg.constants.insert(bytemuck::cast_slice::<u32, u8>(words).into());
        self.builder.ins().vconst(ty, constant)
    }

    pub fn type_of(&self, value: Value) -> ir::Type {
        self.builder.func.dfg.value_type(value)
    }

    pub fn cast(&mut self, value: Value, ty: ir::Type) -> Value {
        let little_endian = MemFlagsData::new().with_endianness(Endianness::Little);
        if self.type_of(value) == ty { value } else { self.builder.ins().bitcast(ty, little_endian, value) }
    }
}
