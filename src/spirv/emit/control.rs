//! Replays the steps of structured functions, inlining each call. An explicit stack stands in for recursion.
//!
//! Code that constants put out of reach is skipped, so what specialisation turns off costs no time, memory or modes.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::Op;

use super::object::{Cells, Intermediate, Object};
use super::{Emitter, Operation};
use crate::ir::{self, Bool, Value};
use crate::spirv::error::{Result, bail, ensure, error};
use crate::spirv::flow::{Function, Label, Step, Test};
use crate::spirv::limits;
use crate::spirv::reader::{Id, Instruction};
use crate::spirv::types::{Type, TypeId};

/// A result in one inlined call.
struct Local {
    object: Object,
    /// A copy of its IR values, for uses beyond the construct that defines them.
    carried: Option<Cells>,
}

enum Construct {
    If(Value),
    Scope,
    Loop,
}

/// One inlined call.
struct Frame<'a> {
    id: Id,
    function: &'a Function,
    /// The `OpFunctionCall`, except for the entry point.
    call: Option<Instruction<'a>>,
    next_step: usize,
    /// What is left of the block in hand, and that block's number among all that are emitted.
    block: Range<usize>,
    block_number: u32,
    locals: FxHashMap<Id, Local>,
    /// The slot of each phi, and under the function's own ID that of its result.
    merges: FxHashMap<Id, Cells>,
    /// The result, where the function has just one return.
    only_result: Option<Object>,
    labels: FxHashMap<Label, ir::Label>,
    /// Whether a case has taken the invocation, by the offset of the switch.
    claims: FxHashMap<usize, ir::Variable<'a, bool>>,
    open: Vec<Construct>,
    /// The condition of the `If` that ended last.
    last_condition: Option<Value>,
}

#[derive(Default)]
pub(super) struct CallStack<'a> {
    frames: Vec<Frame<'a>>,
    active: FxHashSet<Id>,
    blocks: u32,
}

impl<'a> Emitter<'a> {
    fn frame(&mut self) -> &mut Frame<'a> {
        self.calls.frames.last_mut().expect("instructions run inside a function")
    }

    /// Numbers the block in hand among all that are emitted.
    pub(super) fn block_number(&self) -> u32 {
        self.calls.frames.last().map_or(0, |frame| frame.block_number)
    }

    pub(super) fn local(&mut self, id: Id) -> Result<Option<Object>> {
        let Some(local) = self.calls.frames.last().and_then(|frame| frame.locals.get(&id)) else { return Ok(None) };
        let (b, object) = (self.b, local.object.clone());
        let Some(cells) = local.carried else { return Ok(Some(object)) };
        let values = object.values();
        self.charge(values.len() as u64)?;
        if values.iter().all(|&value| b.is_visible(value)) {
            return Ok(Some(object));
        }
        let mut indices = 0..;
        Ok(Some(object.map_values(|value| {
            let index = indices.next().unwrap_or_default();
            if b.is_visible(value) { value } else { cells.load_one(b, b.constant(0u32), index, b.ty(value)) }
        })))
    }

    /// Binds a result, once.
    pub(super) fn define(&mut self, id: Id, object: Object) -> Result<()> {
        let b = self.b;
        let frame = self.frame();
        let carried = frame.function.escaping.contains(&id).then(|| Cells::holding(b, &object.values()));
        ensure!(frame.locals.insert(id, Local { object, carried }).is_none(), "{id} is defined twice");
        Ok(())
    }

    /// Emits the entry point's function and all that it calls.
    pub(super) fn run(&mut self, entry: Id) -> Result<()> {
        self.discard.open(self.b);
        self.push_frame(entry, None)?;
        while let Some(frame) = self.calls.frames.last_mut() {
            if !frame.block.is_empty() && self.b.is_reachable() {
                let inst = self.module.binary.at(frame.block.start);
                frame.block.start = inst.end();
                let emit = if inst.op == Op::FunctionCall { Self::call } else { Self::execute };
                self.charge(1).and_then(|()| emit(self, inst)).map_err(|error| inst.blame(error))?;
            } else if let Some(step) = frame.function.steps.get(frame.next_step) {
                (frame.next_step, frame.block) = (frame.next_step + 1, 0..0);
                self.charge(1)?;
                self.step(step)?;
            } else {
                self.pop_frame()?;
            }
        }
        self.b.end(&[]);
        Ok(())
    }

    fn step(&mut self, step: &'a Step) -> Result<()> {
        let (b, binary) = (self.b, &self.module.binary);
        match *step {
            Step::Assign { .. } | Step::Finish(_) | Step::Claim { .. } if !b.is_reachable() => {}
            Step::Run(ref block) => {
                self.calls.blocks += 1;
                let number = self.calls.blocks;
                let frame = self.frame();
                (frame.block, frame.block_number) = (block.clone(), number);
            }
            Step::Assign { phi, value } => {
                let phi = binary.at(phi);
                self.assign(phi.id(1)?, phi.id(0)?, value).map_err(|error| phi.blame(error))?;
            }
            Step::Finish(offset) => self.finish(binary.at(offset)).map_err(|error| binary.at(offset).blame(error))?,
            Step::Claim { branch, claimed } => {
                self.frame().claims.entry(branch).or_insert_with(|| b.variable(false)).set(claimed);
            }
            Step::If { branch, ref test } => {
                let branch = binary.at(branch);
                let condition = self.test(branch, test).map_err(|error| branch.blame(error))?.value();
                b.begin_if(condition);
                self.open(Construct::If(condition)).map_err(|error| branch.blame(error))?;
            }
            Step::Else => b.begin_else(),
            Step::Scope(label) => {
                self.frame().labels.insert(label, b.begin_scope());
                self.open(Construct::Scope)?;
            }
            Step::Loop => {
                b.begin_loop(&[]);
                self.open(Construct::Loop)?;
            }
            Step::End => {
                match self.frame().open.pop() {
                    Some(Construct::If(condition)) => self.frame().last_condition = Some(condition),
                    Some(Construct::Loop) => b.repeat(&[]),
                    Some(Construct::Scope) | None => {}
                }
                b.end(&[]);
            }
            Step::Exit(label) => b.exit(self.frame().labels[&label], &[]),
        }
        Ok(())
    }

    fn open(&mut self, construct: Construct) -> Result<()> {
        self.frame().open.push(construct);
        limits::check(self.b.depth() as u64, limits::INLINED_DEPTH, "the nesting of control flow with calls inlined")
    }

    fn test(&mut self, branch: Instruction<'a>, test: &Test) -> Result<Bool<'a>> {
        let (b, operand) = (self.b, branch.id(0)?);
        let (literals, falls_in) = match test {
            _ if !b.is_reachable() => return Ok(b.splat(false)),
            Test::Is(true) => return self.condition(operand),
            Test::Is(false) => return Ok(!self.condition(operand)?),
            Test::Unclaimed => return Ok(!self.frame().claims[&branch.offset].get()),
            Test::Within(range) => {
                let selector = self.ints(operand, 1)?[0];
                let past_start = selector.apply(ir::Op::Sub, selector.like(*range.start()));
                let span = (range.end() - range.start()).min(u64::MAX >> (64 - selector.width()));
                return Ok(past_start.compare(ir::Op::ULe, selector.like(span)));
            }
            Test::AnyOf { literals, falls_in } => (literals, *falls_in),
            Test::NoneOf(literals) => (literals, false),
        };
        self.charge(literals.len() as u64)?;
        let selector = self.ints(operand, 1)?[0];
        let earlier = self.frame().last_condition.filter(|_| falls_in).map_or(b.splat(false), |value| b.typed(value));
        let any =
            literals.iter().fold(earlier, |any, &literal| any | selector.compare(ir::Op::Eq, selector.like(literal)));
        Ok(if matches!(test, Test::NoneOf(_)) { !any } else { any })
    }

    /// The slot through which values from several blocks become the one result `id`.
    fn merge_cells(&mut self, id: Id, ty: TypeId) -> Result<Cells> {
        self.charge_for(ty)?;
        let (b, measures) = (self.b, *self.types.measures(ty));
        let create = || Cells::new(b, measures.components as usize, measures.is_wide());
        Ok(*self.frame().merges.entry(id).or_insert_with(create))
    }

    fn assign(&mut self, merge: Id, ty: Id, value: Id) -> Result<()> {
        let ty = self.type_of(ty)?;
        let mut values = self.data_of(value, ty)?.components().to_vec();
        if self.half_results.contains(&merge) && !self.half_results.contains(&value) {
            self.round_singles(&mut values);
        }
        self.merge_cells(merge, ty)?.store(self.b, self.b.constant(0u32), &values);
        Ok(())
    }

    fn merged(&mut self, id: Id, ty: TypeId) -> Result<Object> {
        let values = self.merge_cells(id, ty)?.load(self.b, self.b.constant(0u32), &self.types.scalars(ty));
        Ok(Object::Data(Intermediate::new(ty, &values[..])))
    }

    pub(super) fn phi(&mut self, it: Operation<'a>, id: Id) -> Result<Object> {
        self.merged(id, it.ty)
    }

    fn finish(&mut self, inst: Instruction<'a>) -> Result<()> {
        let &mut Frame { id, function, ref open, .. } = self.frame();
        match inst.op {
            Op::ReturnValue if open.is_empty() => self.frame().only_result = Some(self.object(inst.id(0)?)?),
            Op::ReturnValue => self.assign(id, function.return_type, inst.id(0)?)?,
            Op::Return => {
                ensure!(self.types[self.type_of(function.return_type)?] == Type::Void, "the function needs a result");
            }
            _ => self.terminate()?,
        }
        Ok(())
    }

    fn call(&mut self, call: Instruction<'a>) -> Result<()> {
        self.charge(call.operands.len() as u64)?;
        self.push_frame(call.id(2)?, Some(call))?;
        let returned = self.frame().function.return_type;
        self.check_type(self.type_of(returned)?, self.type_of(call.id(0)?)?)
    }

    fn push_frame(&mut self, id: Id, call: Option<Instruction<'a>>) -> Result<()> {
        let function = self.module.functions.get(&id).ok_or_else(|| error!(Malformed, "{id} is not a function"))?;
        ensure!(self.calls.active.insert(id), "{id} calls itself, and shaders may not recurse");
        limits::check(self.calls.frames.len() as u64, limits::INLINED_DEPTH, "the nesting of calls")?;
        let arguments: Vec<Id> = call.iter().flat_map(|call| call.ids(3)).collect();
        if arguments.len() != function.parameters.len() {
            bail!(Malformed, "{id} takes {} arguments, not {}", function.parameters.len(), arguments.len());
        }
        let mut locals = FxHashMap::default();
        for (&(ty, parameter), argument) in function.parameters.iter().zip(arguments) {
            let object = self.object(argument)?;
            if let Object::Data(data) = &object {
                self.check_type(data.ty(), self.type_of(ty)?)?;
            }
            locals.insert(parameter, Local { object, carried: None });
        }
        self.calls.frames.push(Frame {
            id,
            function,
            call,
            next_step: 0,
            block: 0..0,
            block_number: 0,
            locals,
            merges: FxHashMap::default(),
            only_result: None,
            labels: FxHashMap::default(),
            claims: FxHashMap::default(),
            open: Vec::new(),
            last_condition: None,
        });
        Ok(())
    }

    fn pop_frame(&mut self) -> Result<()> {
        let &mut Frame { id, function, call, .. } = self.frame();
        let ty = self.type_of(function.return_type)?;
        let result = match self.frame().only_result.take() {
            Some(result) => result,
            None => self.merged(id, ty)?,
        };
        self.calls.frames.pop();
        self.calls.active.remove(&id);
        let Some(call) = call else { return Ok(()) };
        self.define(call.id(1)?, result).map_err(|error| call.blame(error))
    }
}
