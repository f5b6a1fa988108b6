//! Runs a kernel's lane IR one lane at a time: the oracle that the passes and back ends are tested against.
//!
//! All lanes take each statement in step, under a mask. In [`Kind::Batches`] the lanes of all the batches do, which
//! makes a barrier hold without any work. It is written to be plainly right, and is no way to run a user's shaders.

mod memory;

use cranelift_entity::{EntityRef, SecondaryMap};
use quadrille_runtime::abi::READABLE_SLACK;

pub use self::memory::Memory;
use super::{
    Access, AtomicOp, Bounds, Constant, Effect, End, Function, Inst, Kind, Label, Lanes, Local, Op, RegionId, Slot,
    Stmt, Value, descend,
};

/// Why the interpreter stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Trap {
    /// An access is not wholly inside a slice of the [`Memory`] that allows it.
    #[error("a stray access to {size} bytes at {address:#x}")]
    Stray {
        /// Its first byte.
        address: u64,
        /// Its length.
        size: usize,
    },
    /// An import, a call or an abandonment, which lead outside the function.
    #[error("the interpreter cannot run `{0}`")]
    External(Inst),
}

/// What uninitialised memory holds, so that a kernel that relies on zeros shows it.
const JUNK: u8 = 0xa5;

/// Runs a kernel once.
///
/// # Panics
/// If the function has no lane count.
pub fn interpret(function: &Function, argument: u64, memory: &mut Memory) -> Result<(), Trap> {
    let batch_lanes = function.lanes.expect("only a kernel can run").count();
    let most_batches = function.statements().filter_map(|stmt| batch_count(function, stmt)).max().unwrap_or(1);
    let stride = batch_lanes * most_batches;

    let mut locals: Vec<_> = function.locals.values().map(|&size| vec![JUNK; size as usize + READABLE_SLACK]).collect();
    let mut memory = memory.reborrow();
    function.data.values().for_each(|table| _ = memory.readable(table));
    let mut machine = Machine {
        function,
        argument,
        locals: locals.iter_mut().map(|local| memory.writable(local)).collect(),
        memory,
        batch_lanes,
        stride,
        values: function.values.values().flat_map(|value| vec![value.constant.unwrap_or(0); stride]).collect(),
        slots: SecondaryMap::new(),
        labels: SecondaryMap::new(),
    };
    for (slot, &cells) in &function.slots {
        machine.slots[slot] = vec![u64::from_ne_bytes([JUNK; 8]); cells as usize * stride];
    }
    machine.region(Function::BODY, &mut vec![true; batch_lanes])
}

fn batch_count(function: &Function, stmt: &Stmt) -> Option<usize> {
    let Inst::Construct(label) = stmt.inst else { return None };
    let Kind::Batches(_) = function.constructs[label].kind else { return None };
    function.constant(stmt.args[0]).map(|count| count.bits() as usize)
}

/// Whether each lane is executing.
type Mask = Vec<bool>;

fn executing(mask: &[bool]) -> impl Iterator<Item = usize> {
    (0..mask.len()).filter(|&lane| mask[lane])
}

struct Machine<'a> {
    function: &'a Function,
    argument: u64,
    memory: Memory<'a>,
    locals: Vec<u64>,
    batch_lanes: usize,
    /// The most lanes that run at once, and so the length of a row of `values` or `slots`.
    stride: usize,
    values: Vec<u64>,
    slots: SecondaryMap<Slot, Vec<u64>>,
    /// For each construct that is running: its results, and the lanes that have exited to it.
    labels: SecondaryMap<Label, (&'a [Value], Mask)>,
}

impl<'a> Machine<'a> {
    fn get(&self, value: Value, lane: usize) -> u64 {
        self.values[value.index() * self.stride + lane]
    }

    fn set(&mut self, value: Value, lane: usize, bits: u64) {
        self.values[value.index() * self.stride + lane] = bits & self.function.ty(value).mask();
    }

    /// Assigns all of `from` to `to` at once.
    fn pass(&mut self, to: &[Value], from: &[Value], mask: &[bool]) {
        for lane in executing(mask) {
            let bits: Vec<u64> = from.iter().map(|&value| self.get(value, lane)).collect();
            to.iter().zip(bits).for_each(|(&value, bits)| self.set(value, lane, bits));
        }
    }

    /// Runs a region. The lanes left in `mask` afterwards are those that repeat.
    fn region(&mut self, id: RegionId, mask: &mut Mask) -> Result<(), Trap> {
        let region = &self.function.regions[id];
        for stmt in &region.stmts {
            match stmt.inst {
                _ if !mask.contains(&true) => return Ok(()),
                Inst::Construct(label) => *mask = descend(|| self.construct(label, stmt, mask))?,
                _ => self.statement(stmt, mask)?,
            }
        }
        if let End::Exit(label) = region.end {
            self.pass(self.labels[label].0, &region.passed, mask);
            executing(mask).for_each(|lane| self.labels[label].1[lane] = true);
            mask.fill(false);
        }
        Ok(())
    }

    /// Runs a construct, and gives the lanes that exit to it.
    fn construct(&mut self, label: Label, stmt: &'a Stmt, mask: &[bool]) -> Result<Mask, Trap> {
        let construct = &self.function.constructs[label];
        let every_lane = vec![true; mask.len()];
        self.labels[label] = (&stmt.results, vec![false; self.stride]);
        self.clear(&stmt.results, mask.len());
        match construct.kind {
            Kind::Scope(body) => self.region(body, &mut mask.to_vec())?,
            Kind::If(then, otherwise) => {
                for (arm, truth) in [(then, 1), (otherwise, 0)] {
                    let takes = |lane: usize| mask[lane] && self.get(stmt.args[0], lane) == truth;
                    self.region(arm, &mut (0..mask.len()).map(takes).collect())?;
                }
            }
            Kind::Loop(body) => {
                let (mut mask, mut next) = (mask.to_vec(), &stmt.args);
                while mask.contains(&true) {
                    self.pass(&construct.params, next, &every_lane);
                    self.region(body, &mut mask)?;
                    next = &self.function.regions[body].passed;
                }
            }
            Kind::Batches(body) => {
                let lanes = self.batch_lanes * batch_count(self.function, stmt).expect("the count is a constant");
                for row in self.values.chunks_mut(self.stride) {
                    (self.batch_lanes..lanes).for_each(|lane| row[lane] = row[lane % self.batch_lanes]);
                }
                (0..lanes).for_each(|lane| self.set(construct.params[0], lane, (lane / self.batch_lanes) as u64));
                self.region(body, &mut vec![true; lanes])?;
            }
        }
        Ok(self.labels[label].1[..mask.len()].to_vec())
    }

    fn clear(&mut self, values: &[Value], lanes: usize) {
        values.iter().for_each(|&value| (0..lanes).for_each(|lane| self.set(value, lane, 0)));
    }

    fn statement(&mut self, stmt: &Stmt, mask: &[bool]) -> Result<(), Trap> {
        let everywhere =
            stmt.inst.effect() == Effect::Pure || matches!(stmt.inst, Inst::Active | Inst::Any | Inst::First);
        self.clear(&stmt.results, mask.len());
        (0..mask.len()).filter(|&lane| everywhere || mask[lane]).try_for_each(|lane| self.lane(stmt, lane, mask))
    }

    fn lane(&mut self, stmt: &Stmt, lane: usize, mask: &[bool]) -> Result<(), Trap> {
        let Stmt { inst, args, results } = stmt;
        let group = |size: usize| lane / size * size..(lane / size + 1) * size;
        let (quad, subgroup) = (group(Lanes::QUAD.count()), group(Lanes::SUBGROUP.count()));
        let cell = || self.get(args[0], lane) as usize * self.stride + lane;
        let result = match *inst {
            Inst::Op(op) => {
                let operand = |i: usize| args.get(i).map_or(args[0], |&arg| arg);
                let operands: [_; Op::MAX_ARITY] = std::array::from_fn(|i| self.constant(operand(i), lane));
                op.eval(&operands[..args.len()]).bits()
            }
            Inst::LaneIndex => (lane % self.batch_lanes) as u64,
            Inst::Active => mask[lane].into(),
            Inst::Any => group(self.batch_lanes).any(|other| mask[other] && self.get(args[0], other) == 1).into(),
            Inst::First => self.get(args[0], group(self.batch_lanes).start),
            Inst::Swizzle(pattern) => self.get(args[0], quad.start + usize::from(pattern[lane - quad.start])),
            Inst::Shuffle => self.get(args[0], subgroup.start + self.get(args[1], lane) as usize % subgroup.len()),
            Inst::Ballot => subgroup.enumerate().map(|(bit, other)| self.get(args[0], other) << bit).sum(),
            Inst::Alike => self.get(args[0], lane),
            Inst::Argument => self.argument,
            Inst::DataAddress(data) => self.function.data[data].as_ptr().addr() as u64,
            Inst::LocalAddress(local) => self.locals[Local::index(local)],
            Inst::LoadSlot(slot) => self.slots[slot][cell()],
            Inst::StoreSlot(slot) => {
                let (cell, bits) = (cell(), self.get(args[1], lane));
                self.slots[slot][cell] = bits;
                return Ok(());
            }
            Inst::ClearSlot(slot) => {
                self.slots[slot].iter_mut().skip(lane).step_by(self.stride).for_each(|cell| *cell = 0);
                return Ok(());
            }
            Inst::Load(access) | Inst::Store(access) | Inst::Atomic(_, access) => {
                return self.access(stmt, access, lane);
            }
            Inst::Prefetch(_) | Inst::Fence | Inst::Barrier => return Ok(()),
            Inst::Import(..) | Inst::Abandon | Inst::Call | Inst::Construct(_) => return Err(Trap::External(*inst)),
        };
        self.set(results[0], lane, result);
        Ok(())
    }

    fn constant(&self, value: Value, lane: usize) -> Constant {
        Constant::new(self.function.ty(value), self.get(value, lane))
    }

    fn access(&mut self, stmt: &Stmt, access: Access, lane: usize) -> Result<(), Trap> {
        let (place, operands) = stmt.args.split_at(access.place_operands());
        let offset = self.get(place[1], lane) + u64::from(access.displacement);
        if access.bounds == Bounds::Checked && offset + u64::from(access.size()) > self.get(place[2], lane) {
            return Ok(());
        }
        let size = access.element.size() as usize;
        for i in 0..usize::from(access.count) {
            let mut start = offset + (i * size) as u64;
            if let Bounds::CheckedEach { wraps } = access.bounds {
                if wraps {
                    start = (self.get(place[1], lane) + (i * size) as u64) % (1 << 32) + u64::from(access.displacement);
                }
                if start + size as u64 > self.get(place[2], lane) {
                    continue;
                }
            }
            let address = self.get(place[0], lane).wrapping_add(start);
            let mut old = Constant::zero(access.element.ty());
            if let Some(&result) = stmt.results.get(i) {
                old = Constant::new(old.ty(), self.memory.read(address, size)?);
                self.set(result, lane, old.bits());
            }
            let new = match stmt.inst {
                Inst::Atomic(AtomicOp::Apply(op), _) => op.eval(&[old, self.constant(operands[0], lane)]).bits(),
                Inst::Atomic(AtomicOp::CompareExchange, _) if old != self.constant(operands[1], lane) => continue,
                Inst::Load(_) => continue,
                _ => self.get(operands[i], lane),
            };
            self.memory.write(address, size, new)?;
        }
        Ok(())
    }
}
