//! Builds the wide form block by block, folding constants and reusing pure results that are in scope.

use std::sync::Arc;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::{Block, BlockData, Class, Edge, End, Function, Inst, Pattern, Stmt, Transfer, Value, Values};
use crate::ir::{Constant, Element, Lanes, Op, Type};

/// Makes or extends one [`Function`]. Its layout lists blocks in the order that they were entered.
pub struct Builder {
    /// The function so far.
    pub function: Function,
    current: Block,
    /// The instruction of each constant.
    known: SecondaryMap<Value, Option<Inst>>,
    constants: FxHashMap<(Inst, Class), Value>,
    /// The operands of each select.
    selects: FxHashMap<Value, [Value; 3]>,
    /// Pure results, each with the scope that it was made in.
    numbered: FxHashMap<(Inst, Values), (Value, usize)>,
    /// Whether each scope so far is open, and which are, innermost last.
    is_open: Vec<bool>,
    scopes: Vec<usize>,
    /// Results from scopes before this one are not to be reused.
    first_scope: usize,
}

impl Builder {
    /// Starts a function, in a block that follows the entry. The entry holds the constants.
    pub fn new(lanes: Lanes) -> Self {
        let mut blocks = PrimaryMap::new();
        let entry = blocks.push(BlockData::default());
        let function = Function {
            lanes,
            values: PrimaryMap::new(),
            blocks,
            layout: vec![entry],
            data: PrimaryMap::new(),
            scratch_size: 0,
        };
        let mut builder = Self {
            function,
            current: entry,
            known: SecondaryMap::new(),
            constants: FxHashMap::default(),
            selects: FxHashMap::default(),
            numbered: FxHashMap::default(),
            is_open: vec![true],
            scopes: vec![0],
            first_scope: 0,
        };
        builder.function.blocks[entry].params = builder.define(&[Class::Scalar(Type::I64); 2]);
        let start = builder.block(&[]);
        builder.jump(start, Values::new());
        builder.enter(start);
        builder
    }

    /// The kernel's argument.
    pub fn argument(&self) -> Value {
        self.function.blocks[self.function.layout[0]].params[0]
    }

    /// The address of the kernel's scratch memory.
    pub fn scratch(&self) -> Value {
        self.function.blocks[self.function.layout[0]].params[1]
    }

    /// The class of a value.
    pub fn class(&self, value: Value) -> Class {
        self.function.values[value]
    }

    fn define(&mut self, classes: &[Class]) -> Values {
        classes.iter().map(|&class| self.function.values.push(class)).collect()
    }

    /// The block that statements go to.
    pub fn current(&self) -> Block {
        self.current
    }

    /// A new block with parameters of these classes.
    pub fn block(&mut self, classes: &[Class]) -> Block {
        let params = self.define(classes);
        self.function.blocks.push(BlockData { params, ..BlockData::default() })
    }

    /// Goes on in a new block, and gives its parameters.
    pub fn enter(&mut self, block: Block) -> Values {
        self.current = block;
        self.function.layout.push(block);
        self.function.blocks[block].params.clone()
    }

    /// Ends the current block with a jump.
    pub fn jump(&mut self, to: Block, args: Values) {
        self.function.blocks[self.current].end = End::Jump(Edge { to, args });
    }

    /// Ends the current block with a branch.
    pub fn branch(&mut self, condition: Value, then: Edge, otherwise: Edge) {
        self.function.blocks[self.current].end = End::Branch(condition, [then, otherwise]);
    }

    /// Takes `otherwise` unless `condition` holds, and goes on in a new block if it does.
    pub fn go_on_if(&mut self, condition: Value, otherwise: Edge) {
        let next = self.block(&[]);
        self.branch(condition, next.into(), otherwise);
        self.enter(next);
    }

    /// Begins code that does not dominate what follows [`close_scope`](Self::close_scope).
    pub fn open_scope(&mut self) {
        self.scopes.push(self.is_open.len());
        self.is_open.push(true);
    }

    /// Ends the innermost scope: its results are not reused after this.
    pub fn close_scope(&mut self) {
        self.is_open[self.scopes.pop().expect("a scope is open")] = false;
    }

    /// Reuses no result from before this point.
    pub fn forget(&mut self) {
        self.close_scope();
        self.first_scope = self.is_open.len();
        self.open_scope();
    }

    /// Runs `emit` at the end of another block, which may have been ended. It must make no blocks.
    pub fn at_end_of<R>(&mut self, block: Block, emit: impl FnOnce(&mut Self) -> R) -> R {
        let before = (self.current, self.first_scope);
        (self.current, self.first_scope) = (block, self.is_open.len());
        self.open_scope();
        let result = emit(self);
        self.close_scope();
        (self.current, self.first_scope) = before;
        result
    }

    /// Adds a statement as it is.
    pub fn emit(&mut self, inst: Inst, args: &[Value], classes: &[Class]) -> Values {
        let results = self.define(classes);
        self.function.blocks[self.current].stmts.push(Stmt { inst, args: args.into(), results: results.clone() });
        results
    }

    /// The result of a pure instruction.
    pub fn pure(&mut self, inst: Inst, args: &[Value], class: Class) -> Value {
        let key = (inst, Values::from_slice(args));
        match self.numbered.get(&key) {
            Some(&(value, scope)) if self.is_open[scope] && scope >= self.first_scope => value,
            _ => {
                let value = self.emit(key.0.clone(), args, &[class])[0];
                self.numbered.insert(key, (value, *self.scopes.last().expect("a scope is open")));
                value
            }
        }
    }

    fn intern(&mut self, inst: Inst, class: Class) -> Value {
        let key = (inst, class);
        if let Some(&value) = self.constants.get(&key) {
            return value;
        }
        let value = self.at_end_of(self.function.layout[0], |builder| builder.emit(key.0.clone(), &[], &[class])[0]);
        self.known[value] = Some(key.0.clone());
        self.constants.insert(key, value);
        value
    }

    /// A scalar constant.
    pub fn scalar(&mut self, constant: impl Into<Constant>) -> Value {
        let constant = constant.into();
        self.intern(Inst::Constant(constant), Class::Scalar(constant.ty()))
    }

    /// A scalar `I32` constant whose value comes later, from [`fill_in`](Self::fill_in).
    pub fn placeholder(&mut self) -> Value {
        let (unknown, class) = (Inst::Constant(0u32.into()), Class::Scalar(Type::I32));
        self.at_end_of(self.function.layout[0], |builder| builder.emit(unknown, &[], &[class])[0])
    }

    /// Gives a placeholder its value, if anything still uses it.
    pub fn fill_in(&mut self, placeholder: Value, value: u32) {
        let entry = &mut self.function.blocks[self.function.layout[0]];
        if let Some(stmt) = entry.stmts.iter_mut().find(|stmt| stmt.results[0] == placeholder) {
            stmt.inst = Inst::Constant(value.into());
        }
    }

    /// Makes constants anew from here on, since those that were unused may have been removed.
    pub fn forget_constants(&mut self) {
        self.constants.clear();
    }

    /// A constant in every lane.
    pub fn vector(&mut self, constant: impl Into<Constant>) -> Value {
        let constant = constant.into();
        self.intern(Inst::Constant(constant), Class::Vector(constant.ty()))
    }

    /// A constant that is a scalar or a vector as `value` is.
    pub fn like(&mut self, value: Value, constant: impl Into<Constant>) -> Value {
        if matches!(self.class(value), Class::Scalar(_)) { self.scalar(constant) } else { self.vector(constant) }
    }

    /// A constant `I32` vector.
    pub fn lane_constants(&mut self, lane: impl Fn(u32) -> u32) -> Value {
        let lanes: Arc<[u32]> = (0..self.function.lanes.get()).map(lane).collect();
        if lanes.iter().all(|&lane| lane == lanes[0]) {
            return self.vector(lanes[0]);
        }
        self.intern(Inst::LaneConstants(lanes), Class::Vector(Type::I32))
    }

    /// The constant that a scalar, or every lane of a vector, is.
    pub fn as_constant(&self, value: Value) -> Option<Constant> {
        match self.known[value] {
            Some(Inst::Constant(constant)) => Some(constant),
            _ => None,
        }
    }

    fn lane_constant(&self, value: Value, lane: u32) -> Option<Constant> {
        match &self.known[value] {
            Some(Inst::LaneConstants(lanes)) => Some(lanes[lane as usize].into()),
            _ => self.as_constant(value),
        }
    }

    /// Applies an operation to scalars, or to vectors.
    pub fn op(&mut self, op: Op, args: &[Value]) -> Value {
        let types: SmallVec<[Type; Op::MAX_ARITY]> = args.iter().map(|&arg| self.class(arg).ty()).collect();
        let ty = op.result_type(&types).unwrap_or_else(|| panic!("{op:?} does not take {types:?}"));
        let class = if matches!(self.class(args[0]), Class::Scalar(_)) { Class::Scalar(ty) } else { Class::Vector(ty) };
        self.fold(op, args, ty).unwrap_or_else(|| {
            let result = self.pure(Inst::Op(op), args, class);
            if op == Op::Select {
                self.selects.insert(result, [args[0], args[1], args[2]]);
            }
            result
        })
    }

    /// `op(value, constant)`.
    pub fn op_with(&mut self, op: Op, value: Value, constant: impl Into<Constant>) -> Value {
        let constant = self.like(value, constant);
        self.op(op, &[value, constant])
    }

    /// What widening's own arithmetic needs; the lane IR's is folded already.
    fn fold(&mut self, op: Op, args: &[Value], ty: Type) -> Option<Value> {
        let eval = |this: &Self, lane| {
            let operands = args.iter().map(|&arg| this.lane_constant(arg, lane));
            operands.collect::<Option<SmallVec<[_; Op::MAX_ARITY]>>>().map(|operands| op.eval(&operands))
        };
        if args.iter().all(|&arg| self.as_constant(arg).is_some()) {
            return Some(self.like(args[0], eval(self, 0)?));
        }
        if ty == Type::I32 && args.iter().all(|&arg| self.known[arg].is_some()) {
            let lanes: Option<Vec<_>> = (0..self.function.lanes.get()).map(|lane| eval(self, lane)).collect();
            return lanes.map(|lanes| self.lane_constants(|lane| lanes[lane as usize].bits() as u32));
        }
        let bits = |i: usize| args.get(i).and_then(|&arg| self.as_constant(arg)).map(Constant::bits);
        match (op, bits(0), bits(1)) {
            (Op::Add | Op::Or | Op::UMax, Some(0), _) => Some(args[1]),
            (Op::Add | Op::Sub | Op::Or | Op::UMax | Op::AndNot | Op::Shl | Op::UShr, _, Some(0)) => Some(args[0]),
            (Op::And, Some(ones), _) if ones == ty.mask() => Some(args[1]),
            (Op::And, _, Some(ones)) if ones == ty.mask() => Some(args[0]),
            (Op::AndNot, Some(ones), _) if ones == ty.mask() => Some(self.op(Op::Not, &args[1..])),
            (Op::Select, Some(truth), _) => Some(args[2 - truth as usize]),
            (Op::Select, ..) if args[1] == args[2] => Some(args[1]),
            (Op::Select, ..) => {
                // A variable that changes on a condition, in the lanes of a mask.
                let &[condition, new, _] = self.selects.get(&args[1]).filter(|inner| inner[2] == args[2])?;
                let both = self.op(Op::And, &[args[0], condition]);
                Some(self.op(Op::Select, &[both, new, args[2]]))
            }
            _ => None,
        }
    }

    /// [`Inst::Splat`].
    pub fn splat(&mut self, runs: &[Value]) -> Value {
        let runs = if runs.iter().all(|&run| run == runs[0]) { &runs[..1] } else { runs };
        let length = self.function.lanes.get() / runs.len() as u32;
        match runs.iter().map(|&run| self.as_constant(run)).collect::<Option<SmallVec<[_; 8]>>>().as_deref() {
            Some(&[constant]) => self.vector(constant),
            Some(constants) => self.lane_constants(|lane| constants[(lane / length) as usize].bits() as u32),
            None => self.pure(Inst::Splat, runs, Class::Vector(self.class(runs[0]).ty())),
        }
    }

    /// One lane of an integer vector, which is the first of its quad.
    pub fn lane(&mut self, vector: Value, index: u8) -> Value {
        self.reduce(Inst::Lane(index), vector, self.class(vector).ty())
    }

    /// Lane 0 of a vector whose lanes are all alike, as a scalar: a float's bits.
    pub fn first(&mut self, vector: Value) -> Value {
        match self.class(vector).ty() {
            ty if ty.is_float() => {
                let bits = self.op(Op::ToBits, &[vector]);
                self.first(bits)
            }
            ty => self.reduce(if ty == Type::Bool { Inst::Any } else { Inst::Lane(0) }, vector, ty),
        }
    }

    /// [`Inst::Any`].
    pub fn any(&mut self, mask: Value) -> Value {
        self.reduce(Inst::Any, mask, Type::Bool)
    }

    /// [`Inst::All`].
    pub fn all(&mut self, mask: Value) -> Value {
        self.reduce(Inst::All, mask, Type::Bool)
    }

    fn reduce(&mut self, inst: Inst, vector: Value, ty: Type) -> Value {
        match self.as_constant(vector) {
            Some(constant) => self.scalar(constant),
            None => self.pure(inst, &[vector], Class::Scalar(ty)),
        }
    }

    /// [`Inst::MaskBits`].
    pub fn mask_bits(&mut self, mask: Value) -> Value {
        match self.as_constant(mask) {
            Some(truth) => self.scalar(truth.bits() as u32 * (u32::MAX >> (u32::BITS - self.function.lanes.get()))),
            None => self.pure(Inst::MaskBits, &[mask], Class::Scalar(Type::I32)),
        }
    }

    /// `base + offset + displacement`, as a scalar address.
    pub fn address(&mut self, base: Value, offset: Value, displacement: u32) -> Value {
        let offset = self.op_with(Op::Join, offset, 0u32);
        let sum = self.op(Op::Add, &[base, offset]);
        self.op_with(Op::Add, sum, u64::from(displacement))
    }

    /// [`Inst::Load`].
    pub fn load(&mut self, transfer: Transfer, base: Value, offsets: &[Value]) -> Values {
        let ty = transfer.element.ty();
        let class = if transfer.pattern == Pattern::Scalar { Class::Scalar(ty) } else { Class::Vector(ty) };
        let args: Values = [base].iter().chain(offsets).copied().collect();
        self.emit(Inst::Load(transfer), &args, &[class; 4][..transfer.count.into()])
    }

    /// [`Inst::Store`].
    pub fn store(&mut self, transfer: Transfer, base: Value, offsets: &[Value], values: &[Value], mask: Option<Value>) {
        let mask = mask.filter(|&mask| self.as_constant(mask) != Some(true.into()));
        let mut args: Values = smallvec![base];
        args.extend(offsets.iter().chain(values).copied().chain(mask));
        self.emit(Inst::Store { transfer, masked: mask.is_some() }, &args, &[]);
    }
}

impl From<Block> for Edge {
    fn from(to: Block) -> Self {
        Self { to, args: Values::new() }
    }
}

impl Transfer {
    /// One element that may change at any time.
    pub const fn single(pattern: Pattern, element: Element, displacement: u32) -> Self {
        Self { pattern, element, count: 1, displacement, stable: false }
    }
}
