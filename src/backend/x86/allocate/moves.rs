//! The moves before a jump that put each value where the next block expects it.

use rustc_hash::FxHashMap;

use super::{Allocator, Move, Place};
use crate::backend::x86::registers::{Class, Physical};

impl Allocator<'_> {
    pub(super) fn reconcile_jump(&mut self, from: usize) {
        let function = self.function;
        let [to] = function.blocks[from].successors[..] else { return };
        let (exit, entry) = (self.exits[from], self.entries[to]);
        let mut moves = Class::ALL.map(|_| Vec::new());
        for (register, value) in exit.contents() {
            if entry.find(value, Some(register)).is_none() && self.liveness.is_live_into(value, to) {
                moves[register.class() as usize].extend(self.store(&exit, register, from));
            }
        }
        let params = function.blocks[to].params.iter().copied().zip(function.blocks[from].passed.iter().copied());
        let kept = entry.contents().filter(|&(_, value)| self.liveness.birth(value) < function.blocks[to].groups.start);
        let params = params.map(|(param, arg)| (param, entry.find(param, None), arg));
        for (value, register, source) in params.chain(kept.map(|(register, value)| (value, Some(register), value))) {
            let to = register.map_or(self.slot(value), Place::Register);
            let from = exit.find(source, register).map_or(self.slot(source), Place::Register);
            let is_there = from == to || to == self.slot(source) && self.stored_at_birth.contains(source);
            moves[function.classes[value] as usize].extend((!is_there).then_some(Move { from, to }));
        }

        let position = function.blocks[from].groups.end - 1;
        for (class, moves) in Class::ALL.into_iter().zip(moves).filter(|(_, moves)| !moves.is_empty()) {
            let mut registers = function.registers(class);
            let mut free = registers - exit.occupied() - entry.occupied();
            let (carrier, parking) = (free.next(), free.next());
            let borrowed = registers.next().expect("a class that has values has registers");
            let mut push = |from, to| self.moves.push((position, Move { from, to }));
            in_sequence(&moves, parking.map_or(Place::Spare(0), Place::Register), |from, to| {
                through_register(from, to, carrier.ok_or(borrowed), &mut push);
            });
        }
    }
}

/// Makes a move. One from memory to memory goes through a free register, or else through one that is put back after.
fn through_register(from: Place, to: Place, carrier: Result<Physical, Physical>, push: &mut impl FnMut(Place, Place)) {
    if matches!(from, Place::Register(_)) || matches!(to, Place::Register(_)) {
        return push(from, to);
    }
    let (Ok(register) | Err(register)) = carrier;
    let register = Place::Register(register);
    let steps = [(register, Place::Spare(1)), (from, register), (register, to), (Place::Spare(1), register)];
    steps[if carrier.is_ok() { 1..3 } else { 0..4 }].iter().for_each(|&(from, to)| push(from, to));
}

/// Makes moves that are meant to happen at once one after another, parking a value to break each cycle.
fn in_sequence(moves: &[Move], parking: Place, mut make: impl FnMut(Place, Place)) {
    let mut sources: FxHashMap<Place, Place> = moves.iter().map(|copy| (copy.to, copy.from)).collect();
    let mut readers: FxHashMap<Place, usize> = FxHashMap::default();
    moves.iter().for_each(|copy| *readers.entry(copy.from).or_default() += 1);
    for &Move { mut to, .. } in moves {
        while readers.get(&to).is_none_or(|&count| count == 0)
            && let Some(from) = sources.remove(&to)
        {
            make(from, to);
            readers.entry(from).and_modify(|count| *count -= 1);
            to = from;
        }
    }
    for &Move { to: first, .. } in moves {
        if sources.contains_key(&first) {
            make(first, parking);
            let mut to = first;
            while let Some(from) = sources.remove(&to) {
                make(if from == first { parking } else { from }, to);
                to = from;
            }
        }
    }
}
