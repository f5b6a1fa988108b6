//! Builds functions, and simplifies them on the way.
//!
//! Each pure instruction is [folded](fold), looked up among those already made (value numbering), and placed outside
//! every loop that it does not depend on. Constructs are tidied as they [close](control). Code that no lane can reach
//! is dropped, and its results are zeros. This file has the untyped core; [`typed`], [`structured`] and [`place`] put
//! Rust's types and operators on it, so that a routine reads as the arithmetic it generates.

mod bits;
mod control;
mod copy;
mod fold;
mod place;
mod range;
mod structured;
mod typed;

use std::cell::RefCell;
use std::sync::Arc;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use self::control::Frame;
pub use self::copy::{Copier, Replace, Rewrite};
pub use self::place::{Place, Storable};
pub use self::structured::{Bundle, Exit, Variable};
pub use self::typed::*;
use super::{
    Constant, DataId, Effect, Function, Inst, Label, Lanes, Local, Op, Region, RegionId, Slot, Stmt, Type, Value,
    ValueData, Values,
};

/// A short list of types.
pub type Types = SmallVec<[Type; 4]>;

/// An operation's operands, with the first repeated in unused positions.
type Operands = [Value; Op::MAX_ARITY];

/// Makes one [`Function`]. Its methods take `&self`, so that typed values can carry it along.
///
/// They panic on operands of the wrong type: check anything that comes from outside first.
pub struct Builder(RefCell<State>);

struct State {
    function: Function,
    facts: PrimaryMap<Value, Facts>,
    constants: FxHashMap<Constant, Value>,
    /// The results of each pure instruction made so far. They may have gone out of sight since.
    numbered: FxHashMap<(Inst, Values), Values>,
    tables: FxHashMap<*const u8, DataId>,
    /// The open regions, outermost first.
    frames: Vec<Frame>,
    /// The positions in `frames` of those that repeat.
    loops: Vec<usize>,
    /// The position in `frames` that each region and each construct has, or had.
    region_depth: SecondaryMap<RegionId, usize>,
    label_depth: SecondaryMap<Label, usize>,
}

/// What the builder remembers of a value.
#[derive(Clone, Copy)]
struct Facts {
    /// The region that defines it.
    home: RegionId,
    /// The operation that gives it, if one does.
    definition: Option<(Op, Operands)>,
    /// For an `I32`, a number that no lane exceeds, executing or not.
    max: u32,
    /// For an `I32`, how many low bits are zero in every lane.
    zeros: u32,
}

impl Builder {
    /// Starts a function that `lanes` run; `None` for one that is only ever inlined.
    pub fn new(lanes: Option<Lanes>) -> Self {
        let mut function = Function {
            lanes,
            values: PrimaryMap::new(),
            regions: PrimaryMap::new(),
            constructs: PrimaryMap::new(),
            slots: PrimaryMap::new(),
            locals: PrimaryMap::new(),
            data: PrimaryMap::new(),
        };
        function.regions.push(Region::default());
        Self(RefCell::new(State {
            function,
            facts: PrimaryMap::new(),
            constants: FxHashMap::default(),
            numbered: FxHashMap::default(),
            tables: FxHashMap::default(),
            frames: vec![Frame::body()],
            loops: Vec::new(),
            region_depth: SecondaryMap::new(),
            label_depth: SecondaryMap::new(),
        }))
    }

    /// Makes room for about so many more values, so that a large copy does not grow its tables step by step.
    fn reserve(&self, values: usize) {
        let State { function, facts, numbered, .. } = &mut *self.0.borrow_mut();
        function.values.reserve(values);
        facts.reserve(values);
        numbered.reserve(values);
    }

    /// Ends the function. Every construct must have been ended.
    pub fn finish(self) -> Function {
        self.0.into_inner().finish()
    }

    /// How many lanes run the kernel being built.
    ///
    /// # Panics
    /// If it is no kernel.
    pub fn lanes(&self) -> Lanes {
        self.0.borrow().function.lanes.expect("only a kernel has a lane count")
    }

    /// How many values have been made: a measure of the function's size.
    pub fn size(&self) -> usize {
        self.0.borrow().facts.len()
    }

    /// The type of a value.
    pub fn ty(&self, value: Value) -> Type {
        self.0.borrow().function.ty(value)
    }

    /// The constant that a value is, if it is one.
    pub fn as_constant(&self, value: Value) -> Option<Constant> {
        self.0.borrow().function.constant(value)
    }

    /// Whether a value may be used here. It may not once the construct that defines it has ended, unless the builder
    /// could dissolve that construct.
    pub fn is_visible(&self, value: Value) -> bool {
        self.0.borrow().is_visible(value)
    }

    /// The value that is a constant.
    pub fn constant(&self, constant: impl Into<Constant>) -> Value {
        self.0.borrow_mut().constant(constant.into())
    }

    /// Applies an operation.
    pub fn op(&self, op: Op, args: &[Value]) -> Value {
        self.0.borrow_mut().op(op, args)
    }

    /// Adds any instruction but a construct, with results of the given types.
    pub fn emit(&self, inst: Inst, args: &[Value], types: &[Type]) -> Values {
        self.0.borrow_mut().emit(inst, args, types)
    }

    /// A new slot of at least one cell.
    pub fn slot(&self, cells: u32) -> Slot {
        self.0.borrow_mut().function.slots.push(cells.max(1))
    }

    /// A new block of memory that the lanes share.
    pub fn local(&self, bytes: u32) -> Local {
        self.0.borrow_mut().function.locals.push(bytes)
    }

    /// Adds a constant table. Clones of one `Arc` are one table.
    pub fn table(&self, bytes: &Arc<[u8]>) -> DataId {
        let State { tables, function, .. } = &mut *self.0.borrow_mut();
        *tables.entry(bytes.as_ptr()).or_insert_with(|| function.data.push(bytes.clone()))
    }

    /// Reads a slot's cell.
    pub fn load_slot(&self, slot: Slot, index: Value, ty: Type) -> Value {
        self.emit(Inst::LoadSlot(slot), &[index], &[ty])[0]
    }

    /// Writes a slot's cell.
    pub fn store_slot(&self, slot: Slot, index: Value, value: Value) {
        self.emit(Inst::StoreSlot(slot), &[index, value], &[]);
    }

    /// Sets a slot's cells to zero.
    pub fn clear_slot(&self, slot: Slot) {
        self.emit(Inst::ClearSlot(slot), &[], &[]);
    }
}

impl State {
    fn constant(&mut self, constant: Constant) -> Value {
        if let Some(&value) = self.constants.get(&constant) {
            return value;
        }
        let value = self.define(constant.ty(), Function::BODY);
        self.function.values[value].constant = Some(constant.bits());
        self.facts[value].max = constant.bits() as u32;
        self.facts[value].zeros = (constant.bits() as u32).trailing_zeros();
        self.constants.insert(constant, value);
        value
    }

    fn zeros(&mut self, types: &[Type]) -> Values {
        types.iter().map(|&ty| self.constant(Constant::zero(ty))).collect()
    }

    fn define(&mut self, ty: Type, home: RegionId) -> Value {
        self.facts.push(Facts { home, definition: None, max: u32::MAX, zeros: 0 });
        self.function.values.push(ValueData { ty, constant: None })
    }

    fn is_visible(&self, value: Value) -> bool {
        let home = self.facts[value].home;
        self.frames.get(self.region_depth[home]).is_some_and(|frame| frame.region == home)
    }

    fn op(&mut self, op: Op, args: &[Value]) -> Value {
        let mut operands = [args[0]; Op::MAX_ARITY];
        operands[..args.len()].copy_from_slice(args);
        let types = &operands.map(|value| self.function.ty(value))[..args.len()];
        let ty = op.result_type(types).unwrap_or_else(|| panic!("{op:?} does not take {types:?}"));
        self.fold(op, &mut operands, ty).unwrap_or_else(|| self.append(Inst::Op(op), &operands[..args.len()], &[ty])[0])
    }

    fn emit(&mut self, inst: Inst, args: &[Value], types: &[Type]) -> Values {
        match inst {
            Inst::Op(op) => smallvec![self.op(op, args)],
            Inst::Construct(_) => panic!("constructs have their own methods"),
            Inst::Load(_) | Inst::Store(_) | Inst::Atomic(..) => self.access(inst, args, types),
            Inst::LoadSlot(slot) | Inst::StoreSlot(slot) => {
                let ty = args.get(1).map_or_else(|| types[0], |&stored| self.function.ty(stored));
                let last = self.function.slots[slot].checked_sub(ty.cells()).expect("the slot can hold the type");
                let mut args = Values::from_slice(args);
                args[0] = self.op_with(Op::UMin, args[0], last.into());
                self.append(inst, &args, types)
            }
            Inst::Any | Inst::Swizzle(_) | Inst::Shuffle if self.function.constant(args[0]).is_some() => {
                smallvec![args[0]]
            }
            _ => self.append(inst, args, types),
        }
    }

    /// Adds a statement as it is, unless it is pure and its twin is in sight.
    fn append(&mut self, inst: Inst, args: &[Value], types: &[Type]) -> Values {
        if !self.top().reachable {
            return self.zeros(types);
        }
        debug_assert!(args.iter().all(|&arg| self.is_visible(arg)), "an operand of {inst:?} is out of sight");
        let key = (inst, Values::from_slice(args));
        let pure = inst.effect() == Effect::Pure;
        let mut home = self.top().region;
        if pure {
            if let Some(results) = self.numbered.get(&key)
                && results.iter().all(|&result| self.is_visible(result))
            {
                return results.clone();
            }
            home = self.outside_loops(args).unwrap_or(home);
        }
        let results: Values = types.iter().map(|&ty| self.define(ty, home)).collect();
        for &result in &results {
            self.facts[result].max = self.max_of(inst, args, self.function.ty(result));
            if let Inst::Op(op) = inst {
                self.facts[result].zeros = self.zeros_of(op, args);
                self.facts[result].definition = Some((op, std::array::from_fn(|i| *args.get(i).unwrap_or(&args[0]))));
            }
        }
        self.function.regions[home].stmts.push(Stmt { inst, args: key.1.clone(), results: results.clone() });
        if pure {
            self.numbered.insert(key, results.clone());
        }
        results
    }

    /// The region that holds the outermost open loop inside which none of `args` is defined.
    fn outside_loops(&self, args: &[Value]) -> Option<RegionId> {
        let deepest = args.iter().map(|&arg| self.region_depth[self.facts[arg].home]).max().unwrap_or(0);
        let outermost = self.loops.get(self.loops.partition_point(|&depth| depth <= deepest))?;
        Some(self.frames[outermost - 1].region)
    }
}
