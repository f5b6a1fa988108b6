//! Translates instructions to the lane IR, with one emitter for each and one file for each family.
//!
//! [`declarations`] runs first, and then [`control`] replays the entry point's steps, inlining calls and handing each
//! instruction to [`Emitter::evaluate`] or [`Emitter::execute`]. Each result is bound once to an [`Object`], most often
//! an [`Intermediate`](object::Intermediate): a bundle of IR values, one for each component. Only variables, and the
//! few results that cross a merge, have slots.
//!
//! The builder panics on operands of the wrong type, so every emitter takes its operands through [`operands`], which
//! checks them. Integers narrower than 32 bits, and the bits of an f16, are held in an `I32` extended with zeros.

mod arithmetic;
mod atomic;
mod builtin;
mod composite;
mod control;
mod convert;
mod declarations;
mod fragment;
mod glsl;
mod group;
mod image;
mod integer;
mod logic;
mod memory;
mod modes;
mod object;
mod operands;
mod pointer;
mod ports;
mod report;
mod variables;

use std::cell::OnceCell;

use cranelift_entity::PrimaryMap;
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::Op;

use self::control::CallStack;
use self::declarations::Declared;
use self::fragment::Discard;
use self::object::Object;
use self::variables::Variables;
use super::constants::Constants;
use super::debug_info::DebugInfo;
use super::decorations::Decorations;
use super::error::{Result, bail};
use super::module::ExtendedSet;
use super::reader::{Id, Instruction};
use super::types::{TypeId, Types};
use super::{Import, Modes, Module, Request, Shader, Stage, limits, relaxed};
use crate::ir::{self, Builder, ImportId, Inst, Value, Values};

/// An instruction that gives a result.
#[derive(Clone, Copy)]
struct Operation<'a> {
    op: Op,
    /// The result's type.
    ty: TypeId,
    decorations: &'a Decorations,
    /// Whether it computes in f16 although its type says 32 bits.
    half: bool,
    /// The operands after the result.
    args: Instruction<'a>,
}

struct Emitter<'a> {
    b: &'a Builder,
    module: &'a Module,
    request: &'a Request<'a>,
    types: Types,
    constants: Constants,
    globals: FxHashMap<Id, Declared>,
    variables: Variables<'a>,
    calls: CallStack<'a>,
    discard: Discard,
    /// The results that the relaxed-to-half pass holds in f16.
    half_results: FxHashSet<Id>,
    imports: PrimaryMap<ImportId, Import>,
    import_ids: FxHashMap<Import, ImportId>,
    modes: Modes,
    debug_info: OnceCell<DebugInfo>,
    /// Where the instruction in hand is.
    offset: usize,
    /// How many IR values there is known to be memory for.
    claimed_values: usize,
    /// How much of [`limits::INLINED_SIZE`] is used.
    size: u64,
}

pub(super) fn translate(module: &Module, request: &Request<'_>) -> Result<Shader> {
    let entry = module.entry_point(request.entry_point, request.stage)?;
    let entry_inst = module.binary.at(entry.offset);
    let builder = Builder::new(None);
    let mut emitter = Emitter {
        b: &builder,
        module,
        request,
        types: Types::default(),
        constants: Constants::default(),
        globals: FxHashMap::default(),
        variables: Variables::default(),
        calls: CallStack::default(),
        discard: Discard::new(&builder),
        half_results: if request.options.relaxed_to_half { relaxed::half_results(module) } else { Default::default() },
        imports: PrimaryMap::new(),
        import_ids: FxHashMap::default(),
        modes: Modes::default(),
        debug_info: OnceCell::new(),
        offset: entry.offset,
        claimed_values: 0,
        size: 0,
    };
    emitter.entry_point(entry_inst).map_err(|error| entry_inst.blame(error))?;
    let Emitter { imports, modes, .. } = emitter;
    Ok(Shader { stage: request.stage, function: builder.finish(), imports, modes })
}

impl<'a> Emitter<'a> {
    fn entry_point(&mut self, entry: Instruction<'a>) -> Result<()> {
        let function = entry.id(1)?;
        self.declare_all()?;
        self.read_modes(function)?;
        self.create_globals(entry.ids(entry.string(2)?.1).collect())?;
        self.run(function)?;
        self.export_outputs()?;
        self.export_discard()
    }

    /// Emits any instruction of a block but a call.
    fn execute(&mut self, inst: Instruction<'a>) -> Result<()> {
        self.offset = inst.offset;
        let set = || self.module.extended_sets.get(&inst.id(2).ok()?).copied();
        match inst.op {
            Op::Nop | Op::Line | Op::NoLine | Op::AssumeTrueKHR => Ok(()),
            Op::ExtInst if set() == Some(ExtendedSet::DebugPrintf) => self.print(inst),
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR if set().is_some_and(|set| set != ExtendedSet::Glsl) => Ok(()),
            Op::Store => self.store(inst),
            Op::CopyMemory => self.copy_memory(inst),
            Op::AtomicStore => self.atomic_store(inst),
            Op::ImageWrite => self.image_write(inst),
            Op::ControlBarrier => self.control_barrier(inst),
            Op::MemoryBarrier => self.memory_barrier(inst),
            Op::DemoteToHelperInvocation => self.demote(),
            op => {
                let Ok(ty) = inst.id(0).and_then(|ty| self.type_of(ty)) else {
                    bail!(Unsupported, "it has no result type, and is not supported without one");
                };
                let id = inst.id(1)?;
                let decorations = self.module.decorations.of(id);
                let it = Operation { op, ty, decorations, half: self.half_results.contains(&id), args: inst.skip(2) };
                let object = match op {
                    Op::Variable => self.function_variable(it, id)?,
                    Op::Phi => self.phi(it, id)?,
                    _ => self.evaluate(it)?,
                };
                self.define(id, object)
            }
        }
    }

    /// Emits an instruction that gives a result.
    fn evaluate(&mut self, it: Operation<'a>) -> Result<Object> {
        match it.op {
            Op::Load => self.load(it),
            Op::AccessChain | Op::InBoundsAccessChain => self.access_chain(it),
            Op::PtrAccessChain | Op::InBoundsPtrAccessChain => self.pointer_access_chain(it),
            Op::ArrayLength => self.array_length(it),
            Op::PtrEqual | Op::PtrNotEqual => self.pointers_equal(it),
            Op::PtrDiff => self.pointer_difference(it),
            Op::ExtInst => self.glsl(it),
            Op::IsHelperInvocationEXT => self.is_helper_invocation(it),
            Op::ImageTexelPointer => self.texel_pointer(it),
            op if (Op::SampledImage..=Op::ImageQuerySamples).contains(&op) => self.image(it),
            op if (Op::DPdx..=Op::FwidthCoarse).contains(&op) => self.derivative(it),
            op if (Op::AtomicLoad..=Op::AtomicXor).contains(&op) || op == Op::AtomicFAddEXT => self.atomic(it),
            op if (Op::GroupNonUniformElect..=Op::GroupNonUniformQuadSwap).contains(&op) => self.group(it),
            _ => self.compute(it),
        }
    }

    /// Emits an instruction whose result depends on its operands alone, so that `OpSpecConstantOp` can use it too.
    fn compute(&mut self, it: Operation<'a>) -> Result<Object> {
        match it.op {
            Op::Undef | Op::ExpectKHR | Op::CopyLogical => self.composite(it),
            Op::FNegate | Op::FAdd | Op::FSub | Op::FMul | Op::FDiv => self.arithmetic(it),
            op if (Op::FRem..=Op::Dot).contains(&op) => self.arithmetic(it),
            op if (Op::SNegate..=Op::SMulExtended).contains(&op)
                || (Op::ShiftRightLogical..=Op::BitCount).contains(&op) =>
            {
                self.integer(it)
            }
            op if (Op::SDot..=Op::SUDotAccSat).contains(&op) => self.integer_dot(it),
            op if (Op::VectorExtractDynamic..=Op::Transpose).contains(&op) => self.composite(it),
            op if (Op::ConvertFToU..=Op::Bitcast).contains(&op) => self.convert(it),
            op if (Op::Any..=Op::FUnordGreaterThanEqual).contains(&op) => self.logic(it),
            _ => unsupported(),
        }
    }

    /// Counts work against the limit, before it is done.
    fn charge(&mut self, amount: u64) -> Result<()> {
        self.size = self.size.saturating_add(amount);
        limits::check(self.b.size() as u64, limits::IR_VALUES, "the number of IR values")?;
        if self.b.size() >= self.claimed_values {
            self.claimed_values = self.b.size() * 5 / 4 + 1000;
            quadrille_runtime::memory::claim(self.claimed_values * limits::BYTES_PER_VALUE)?;
        }
        limits::check(self.size, limits::INLINED_SIZE, "the size of the code with its calls inlined")
    }

    /// Counts the work of going through a value of type `ty`.
    fn charge_for(&mut self, ty: TypeId) -> Result<()> {
        self.charge(self.types.measures(ty).weight)
    }

    fn require_stage(&self, stage: Stage) -> Result<()> {
        if self.request.stage != stage {
            bail!(Malformed, "this belongs in a {stage:?} shader, not a {:?} one", self.request.stage);
        }
        Ok(())
    }

    fn import(&mut self, import: Import, args: &[Value], results: &[ir::Type]) -> Values {
        let effect = import.effect();
        let id = *self.import_ids.entry(import).or_insert_with_key(|import| self.imports.push(import.clone()));
        self.b.emit(Inst::Import(id, effect), args, results)
    }
}

fn unsupported<T>() -> Result<T> {
    bail!(Unsupported, "this instruction is not supported here")
}
