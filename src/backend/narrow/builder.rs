//! Adds nodes and blocks to a narrow program.

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;

use super::{Block, BlockData, Class, End, Inst, LaneValues, LanesId, Load, Node, Program, Reg, Regs};
use crate::backend::Backend;
use crate::ir::{Type, wide};

/// The class of a vector of words.
pub const WORDS: Class = Class::Vector(Type::I32);
/// The class of a mask.
pub const MASK: Class = Class::Vector(Type::Bool);
/// A true lane of a mask.
pub const TRUE: u32 = u32::MAX;

/// A program in the making.
pub struct Builder {
    pub program: Program,
    current: Block,
    /// The nodes of the statement at hand. Reusing them is what computes a uniform vector once for all its registers.
    recent: FxHashMap<Node, Reg>,
    /// What [`Builder::once_in_block`] has made.
    derived: FxHashMap<(Block, Reg), Reg>,
    /// The nodes of [`Builder::add_once_in_block`].
    shared: FxHashMap<Node, Reg>,
    lane_ids: FxHashMap<LaneValues, LanesId>,
}

impl Builder {
    pub fn new(backend: Backend, function: &wide::Function) -> Self {
        let parts = function.lanes.count() / backend.register_lanes().count();
        let program = Program {
            backend,
            // A statement is about a node for each register, and a constant.
            nodes: PrimaryMap::with_capacity(function.values.len() * (parts + 1)),
            uses: SecondaryMap::new(),
            blocks: PrimaryMap::with_capacity(2 * function.layout.len()),
            order: Vec::new(),
            lane_values: PrimaryMap::new(),
            scratch_size: function.scratch_size,
        };
        Self {
            program,
            current: Block::new(0),
            recent: FxHashMap::default(),
            derived: FxHashMap::default(),
            shared: FxHashMap::default(),
            lane_ids: FxHashMap::default(),
        }
    }

    /// How many lanes a register has.
    pub fn width(&self) -> usize {
        self.program.lanes()
    }

    /// Whether masks have registers of their own, which all comparisons and stores work with.
    pub fn has_mask_registers(&self) -> bool {
        self.program.backend == Backend::Avx512
    }

    pub fn new_block(&mut self, cold: bool) -> Block {
        self.program.blocks.push(BlockData { cold, ..BlockData::default() })
    }

    pub fn new_param(&mut self, block: Block, class: Class) -> Reg {
        let params = &mut self.program.blocks[block].params;
        let reg =
            self.program.nodes.push(Node { inst: Inst::Param(params.len() as u32), class, args: Regs::new(), block });
        params.push(reg);
        reg
    }

    /// Makes `block` the next in order, and the one that nodes go to.
    pub fn enter(&mut self, block: Block) {
        self.current = block;
        self.program.order.push(block);
        self.begin_statement();
    }

    pub fn begin_statement(&mut self) {
        self.recent.clear();
    }

    pub fn end(&mut self, end: End) {
        self.program.blocks[self.current].end = end;
    }

    /// Builds `usual` for when `condition` holds and `rare` for when it does not, and goes on after both.
    pub fn either(&mut self, condition: Reg, usual: impl FnOnce(&mut Self), rare: impl FnOnce(&mut Self)) {
        let cold = self.program.blocks[self.current].cold;
        let [usual_block, rare_block, join] = [cold, true, cold].map(|cold| self.new_block(cold));
        self.end(End::Branch(condition, [usual_block, rare_block]));
        self.enter(usual_block);
        usual(self);
        self.end(End::Jump(join, Regs::new()));
        self.enter(rare_block);
        rare(self);
        self.end(End::Jump(join, Regs::new()));
        self.enter(join);
    }

    pub fn add(&mut self, inst: Inst, class: Class, args: &[Reg]) -> Reg {
        let node = Node { inst, class, args: Regs::from_slice(args), block: self.current };
        let mut append = |node: &Node| {
            let reg = self.program.nodes.push(node.clone());
            self.program.blocks[self.current].body.push(reg);
            reg
        };
        if inst.has_effect() {
            self.recent.clear();
            return append(&node);
        }
        *self.recent.entry(node).or_insert_with_key(append)
    }

    /// What `derive` makes of a shuffle's indices, which many shuffles may share.
    pub fn once_in_block(&mut self, indices: Reg, derive: impl FnOnce(&mut Self) -> Reg) -> Reg {
        let key = (self.current, indices);
        let derived = self.derived.get(&key).copied().unwrap_or_else(|| derive(self));
        *self.derived.entry(key).or_insert(derived)
    }

    /// Adds a node of one operand that several statements may share.
    pub fn add_once_in_block(&mut self, inst: Inst, arg: Reg) -> Reg {
        let node = Node { inst, class: WORDS, args: Regs::from_slice(&[arg]), block: self.current };
        let reg = self.shared.get(&node).copied().unwrap_or_else(|| self.add(inst, WORDS, &[arg]));
        *self.shared.entry(node).or_insert(reg)
    }

    /// Adds a node that has no result.
    pub fn add_effect(&mut self, inst: Inst, args: &[Reg]) {
        self.add(inst, Class::Scalar(Type::Bool), args);
    }

    /// A register with the value of `reg`, to use here: a new one if that is cheaper than keeping the old.
    pub fn refresh(&mut self, reg: Reg) -> Reg {
        let Node { inst, class, ref args, .. } = self.program.nodes[reg];
        match inst {
            Inst::Constant(_) | Inst::Lanes(_) => self.add(inst, class, &[]),
            Inst::Load { form: Load::Splat, stable: true, .. } => {
                let place = [args[0], args[1]].map(|arg| self.refresh(arg));
                self.add(inst, class, &place)
            }
            _ => reg,
        }
    }

    pub fn constant(&mut self, class: Class, bits: u64) -> Reg {
        self.add(Inst::Constant(bits), class, &[])
    }

    /// A vector with a word in every lane.
    pub fn word(&mut self, bits: u32) -> Reg {
        self.constant(WORDS, bits.into())
    }

    /// A constant vector or mask, given the value of each lane.
    pub fn lanes(&mut self, class: Class, value: impl FnMut(usize) -> u32) -> Reg {
        let values: LaneValues = (0..self.width()).map(value).collect();
        if values.iter().all(|&value| value == values[0]) {
            return self.constant(class, values[0].into());
        }
        let id =
            *self.lane_ids.entry(values).or_insert_with_key(|values| self.program.lane_values.push(values.clone()));
        self.add(Inst::Lanes(id), class, &[])
    }
}
