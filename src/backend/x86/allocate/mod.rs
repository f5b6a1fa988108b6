//! Register allocation, in one walk over the blocks.
//!
//! It follows Braun and Hack, "Register Spilling and Live-Range Splitting for SSA-Form Programs": when a register is
//! wanted and none is free, the value that is needed furthest ahead gives way, and a loop starts with only those values
//! in registers that it has room for. Unlike them it assigns registers in the same walk, and measures distance along the
//! order of the code, so that the time is linear. Shaders are long runs of arithmetic, where this is near the best that
//! can be done, and where a backtracking allocator takes longer than all the rest of the compiler.
//!
//! A live value that is in no register is in its slot. `liveness` says what is live, `joins` chooses what a block with
//! several predecessors finds in the registers, `moves` makes each jump agree with that, and `slots` lays out the frame.

mod joins;
mod liveness;
mod moves;
mod slots;
mod state;

use cranelift_entity::{EntitySet, SecondaryMap};

use self::liveness::Liveness;
use self::state::State;
use super::machine::{Function, Operand, Role, Virtual};
use super::registers::{Physical, RegisterSet};

/// Where a value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    Register(Physical),
    /// The slot that is named after this value.
    Slot(Virtual),
    /// One of two lines of the frame that hold a value in passing.
    Spare(u8),
}

/// A copy, of which at least one side is a register.
#[derive(Clone, Copy, Debug)]
pub struct Move {
    pub from: Place,
    pub to: Place,
}

/// Where everything goes.
pub struct Allocation {
    /// The place of each of the function's operands.
    pub places: Vec<Place>,
    /// Each move with the group that it comes before, in order.
    pub moves: Vec<(usize, Move)>,
    /// Where each slot starts, from the start of all of them.
    pub slot_offsets: SecondaryMap<Virtual, u32>,
    /// The bytes that the slots take.
    pub slots_size: usize,
}

pub fn allocate(function: &Function) -> Allocation {
    let mut allocator = Allocator {
        function,
        liveness: Liveness::new(function),
        state: State::new(),
        entries: Vec::with_capacity(function.blocks.len()),
        exits: Vec::with_capacity(function.blocks.len()),
        last_registers: SecondaryMap::with_capacity(function.classes.len()),
        stored_at_birth: EntitySet::new(),
        carried: RegisterSet::EMPTY,
        block: 0,
        position: 0,
        places: vec![Place::Spare(0); function.operands.len()],
        moves: Vec::new(),
    };
    for (index, block) in function.blocks.iter().enumerate() {
        (allocator.block, allocator.position) = (index, block.groups.start);
        allocator.enter();
        for position in block.groups.clone() {
            allocator.position = position;
            allocator.group();
        }
        allocator.leave();
    }
    allocator.finish()
}

struct Allocator<'a> {
    function: &'a Function,
    liveness: Liveness<'a>,
    state: State,
    /// What the registers hold at the start and at the end of each block so far.
    entries: Vec<State>,
    exits: Vec<State>,
    /// The register that each value had last, or for a parameter that is yet to come, would best have.
    last_registers: SecondaryMap<Virtual, Option<Physical>>,
    /// The values that go to their slots as soon as they are defined.
    stored_at_birth: EntitySet<Virtual>,
    /// The registers of the innermost loop's parameters, which other values had better leave to their next ones.
    carried: RegisterSet,
    block: usize,
    position: usize,
    places: Vec<Place>,
    moves: Vec<(usize, Move)>,
}

impl Allocator<'_> {
    fn register_of(&self, value: Virtual) -> Option<Physical> {
        self.last_registers[value].filter(|&register| self.state.holder(register) == Some(value))
    }

    fn slot(&self, value: Virtual) -> Place {
        Place::Slot(self.liveness.slot_name(value))
    }

    fn place_of(&self, value: Virtual) -> Place {
        self.register_of(value).map_or(self.slot(value), Place::Register)
    }

    fn assign(&mut self, register: Physical, value: Virtual) {
        self.state.fill(register, value);
        self.last_registers[value] = Some(register);
    }

    fn group(&mut self) {
        let group = &self.function.groups[self.position];
        let operands = || group.operands().zip(&self.function.operands[group.operands()]);
        let reads = || operands().filter(|(_, operand)| !operand.role.defines());
        let mut busy: RegisterSet = reads().filter_map(|(_, operand)| self.register_of(operand.value)).collect();
        for (_, &Operand { value, role }) in reads() {
            if role == Role::Read && self.register_of(value).is_none() {
                let register = self.take(value, busy);
                self.copy(self.slot(value), register);
                self.assign(register, value);
                self.state.saved.insert(register);
                busy.insert(register);
            }
        }
        reads().for_each(|(index, operand)| self.places[index] = self.place_of(operand.value));

        let mut written = RegisterSet::EMPTY;
        for (index, &Operand { value, role }) in operands() {
            let register = match role {
                Role::WriteEarly => self.take(value, busy | written),
                // What it overwrites is the operand before it.
                Role::Overwrite => self.take_over(value, self.function.operands[index - 1].value, busy | written),
                _ => continue,
            };
            self.assign(register, value);
            self.places[index] = Place::Register(register);
            written.insert(register);
        }
        reads().for_each(|(_, operand)| self.release_if_dead(operand.value));
        (group.kind.clobbers() & self.state.occupied()).for_each(|register| self.evict(register));
        for (index, operand) in operands().filter(|(_, operand)| operand.role == Role::Write) {
            let register = self.take(operand.value, written);
            self.assign(register, operand.value);
            self.places[index] = Place::Register(register);
        }
        operands().filter(|(_, operand)| operand.role.defines()).for_each(|(_, def)| self.release_if_dead(def.value));
    }

    fn is_dead_after_this(&self, value: Virtual) -> bool {
        self.liveness.is_dead(value, self.block, self.position + 1)
    }

    fn release_if_dead(&mut self, value: Virtual) {
        if let Some(register) = self.register_of(value).filter(|_| self.is_dead_after_this(value)) {
            self.state.clear(register);
        }
    }

    fn copy(&mut self, from: Place, to: Physical) {
        self.moves.push((self.position, Move { from, to: Place::Register(to) }));
    }

    /// A register for `value` that holds `old` for now.
    fn take_over(&mut self, value: Virtual, old: Virtual, busy: RegisterSet) -> Physical {
        if let Some(register) = self.register_of(old).filter(|_| self.is_dead_after_this(old)) {
            return register;
        }
        let register = self.take(value, busy);
        self.copy(self.place_of(old), register);
        register
    }

    fn usable_for(&self, value: Virtual) -> RegisterSet {
        self.function.registers(self.function.classes[value])
    }

    /// The free register that suits a value best.
    fn find_free(&self, value: Virtual, busy: RegisterSet) -> Option<Physical> {
        let mut free = self.usable_for(value) - self.state.occupied() - busy;
        let wished = self.last_registers[self.liveness.destination(value)];
        wished.filter(|&register| free.contains(register)).or((free - self.carried).next()).or(free.next())
    }

    /// Frees a register for a value.
    fn take(&mut self, value: Virtual, busy: RegisterSet) -> Physical {
        self.find_free(value, busy).unwrap_or_else(|| {
            let dispensability = |&(register, value): &(Physical, Virtual)| {
                let needs_no_store = self.state.saved.contains(register) || self.stored_at_birth.contains(value);
                self.liveness.distance(value, self.block, self.position) << u32::from(needs_no_store)
            };
            let victim = self.state.within(self.usable_for(value) - busy).max_by_key(dispensability);
            let (register, _) = victim.expect("no group needs every register of a class");
            self.evict(register);
            register
        })
    }

    fn evict(&mut self, register: Physical) {
        let state = self.state;
        let store = self.store(&state, register, self.block);
        self.moves.extend(store.map(|store| (self.position, store)));
        self.state.clear(register);
    }

    /// Sees to it that a register's value is in its slot: by a move to make in `block`, if that runs less often than
    /// the value's definition.
    fn store(&mut self, state: &State, register: Physical, block: usize) -> Option<Move> {
        let value = state.holder(register).filter(|_| !state.saved.contains(register))?;
        if self.liveness.frequency(block) >= self.liveness.frequency_of_birth(value) {
            self.stored_at_birth.insert(value);
        }
        (!self.stored_at_birth.contains(value)).then(|| Move { from: Place::Register(register), to: self.slot(value) })
    }

    fn finish(mut self) -> Allocation {
        let function = self.function;
        (0..function.blocks.len()).for_each(|block| self.reconcile_jump(block));

        let mut moves = Vec::new();
        let mut born = |value: Virtual, from: Place, next: usize| {
            if self.stored_at_birth.contains(value) {
                moves.push((next, Move { from, to: self.slot(value) }));
            }
        };
        for (block, entry) in function.blocks.iter().zip(&self.entries) {
            for (register, value) in entry.contents() {
                if self.liveness.birth(value) == block.groups.start {
                    born(value, Place::Register(register), block.groups.start);
                }
            }
            for position in block.groups.clone() {
                let defined = function.groups[position].operands().filter(|&at| function.operands[at].role.defines());
                defined.for_each(|at| born(function.operands[at].value, self.places[at], position + 1));
            }
        }
        moves.append(&mut self.moves);
        moves.sort_by_key(|&(position, _)| position);
        let named = moves.iter().flat_map(|(_, copy)| [copy.from, copy.to]).chain(self.places.iter().copied());
        let (slot_offsets, slots_size) = slots::lay_out(function, &self.liveness, named);
        Allocation { places: self.places, moves, slot_offsets, slots_size }
    }
}
