//! Chooses what the registers hold when a block starts.

use smallvec::SmallVec;

use super::Allocator;
use super::state::State;
use crate::backend::x86::machine::{Role, Virtual};
use crate::backend::x86::registers::{Class, RegisterSet};

/// How many groups of a loop are searched for values to load before it.
const LOOKAHEAD: usize = 256;
/// How many registers of a class a loop's parameters leave free for its first instructions.
const ELBOW_ROOM: usize = 3;

impl Allocator<'_> {
    pub(super) fn enter(&mut self) {
        let (blocks, index) = (&self.function.blocks, self.block);
        let block = &blocks[index];
        let earlier = block.predecessors.iter().copied().filter(|&from| from < index);
        let model = earlier.clone().max_by_key(|&from| !blocks[from].cold);
        let arriving = model.map_or(State::new(), |from| self.exits[from]);
        let others = earlier.filter(|&from| Some(from) != model);

        self.state = arriving;
        for (register, value) in arriving.contents() {
            // A cold path can afford to load a value again. It may bring one that was never defined, though, which
            // must not find its way into a slot that two values share.
            let may_reload = |from: usize| blocks[from].cold && self.liveness.slot_name(value) == value;
            let arrives = |from: usize| may_reload(from) || self.exits[from].find(value, Some(register)).is_some();
            if self.liveness.is_live_into(value, index) && others.clone().all(arrives) {
                self.last_registers[value] = Some(register);
            } else {
                self.state.clear(register);
            }
        }
        if block.predecessors.len() > 1 {
            self.state.saved = RegisterSet::EMPTY;
        }

        let args = model.map_or(&[][..], |from| &blocks[from].passed);
        for (&param, &arg) in block.params.iter().zip(args) {
            self.last_registers[param] = arriving.find(arg, self.last_registers[arg]);
        }
        let header = self.liveness.innermost(index).header;
        if header == index && index > 0 {
            self.enter_loop();
        } else {
            self.seat(block.params.iter().copied().filter(|&param| self.last_registers[param].is_some()).collect());
        }
        self.entries.push(self.state);
        let start = blocks[header].groups.start;
        let carried = self.entries[header].contents().filter(|&(_, value)| self.liveness.birth(value) == start);
        self.carried = carried.map(|(register, _)| register).collect();
    }

    /// Gives registers to values while any are free: first to those whose last ones are.
    fn seat(&mut self, mut values: Vec<Virtual>) {
        values.retain(|&value| {
            let free = self.last_registers[value].filter(|&register| self.state.holder(register).is_none());
            free.inspect(|&register| self.assign(register, value)).is_none()
        });
        for value in values {
            if let Some(register) = self.find_free(value, RegisterSet::EMPTY) {
                self.assign(register, value);
            }
        }
    }

    /// Keeps only as many values from outside in registers as can stay there all the way round.
    fn enter_loop(&mut self) {
        let function = self.function;
        let around = self.liveness.innermost(self.block);
        let capacity = Class::ALL.map(|class| function.registers(class).count());
        let mut room = Class::ALL.map(|class| capacity[class as usize].saturating_sub(around.demand[class as usize]));
        let fits = |room: &mut [usize], value: Virtual| {
            let left = &mut room[function.classes[value] as usize];
            left.checked_sub(1).inspect(|&less| *left = less).is_some()
        };

        let mut wanted = self.read_from_outside();
        wanted.extend(self.state.contents().map(|(_, value)| value));
        let mut kept = Vec::new();
        for value in wanted {
            if !kept.contains(&value) && fits(&mut room, value) {
                kept.push(value);
            }
        }
        let arriving = self.state;
        arriving
            .contents()
            .filter(|(_, value)| !kept.contains(value))
            .for_each(|(register, _)| self.state.clear(register));

        let mut params = function.blocks[self.block].params.clone();
        params.sort_by_cached_key(|&param| self.liveness.distance(param, self.block, self.position - 1));
        let mut room = capacity.map(|count| count.saturating_sub(ELBOW_ROOM));
        params.retain(|&param| fits(&mut room, param));
        self.seat(params);
        kept.retain(|&value| self.register_of(value).is_none());
        self.seat(kept);
    }

    /// The values from outside that the hot start of the loop reads: first those that it cannot read from memory.
    fn read_from_outside(&self) -> SmallVec<[Virtual; 64]> {
        let (function, around) = (self.function, &self.liveness.innermost(self.block).groups);
        let end = around.end.min(around.start + LOOKAHEAD);
        let blocks = function.blocks[self.block..].iter().take_while(|block| block.groups.start < end);
        let positions =
            blocks.filter(|block| !block.cold).flat_map(|block| block.groups.start..block.groups.end.min(end));
        let operands = positions.flat_map(|position| &function.operands[function.groups[position].operands()]);
        let is_outer = |value| self.liveness.birth(value) < around.start && self.liveness.slot_name(value) == value;
        let mut reads: Vec<_> = operands.filter(|operand| is_outer(operand.value)).collect();
        reads.sort_by_key(|operand| operand.role != Role::Read);
        reads.iter().map(|operand| operand.value).collect()
    }

    pub(super) fn leave(&mut self) {
        let block = &self.function.blocks[self.block];
        // What other paths pass to the same parameters had better be in the same registers.
        if let [to] = block.successors[..]
            && to > self.block
        {
            for (&param, &arg) in self.function.blocks[to].params.iter().zip(&block.passed) {
                self.last_registers[param] = self.last_registers[param].or(self.register_of(arg));
            }
        }
        self.exits.push(self.state);
    }
}
