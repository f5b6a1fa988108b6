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
            let mut sequence = Vec::with_capacity(moves.len());
            in_sequence(&moves, parking.map_or(Place::Spare(0), Place::Register), |from, to| {
                sequence.push(Move { from, to });
            });
            through_register(&sequence, carrier.ok_or(borrowed), |from, to| {
                self.moves.push((position, Move { from, to }))
            });
        }
    }
}

/// Makes moves in turn. Those from memory to memory go through a free register, or else through one whose value waits
/// in the frame meanwhile.
fn through_register(moves: &[Move], carrier: Result<Physical, Physical>, mut make: impl FnMut(Place, Place)) {
    let is_indirect = |from, to| !matches!(from, Place::Register(_)) && !matches!(to, Place::Register(_));
    let (Ok(register) | Err(register)) = carrier;
    let (register, aside) = (Place::Register(register), Place::Spare(1));
    let borrows = carrier.is_err() && moves.iter().any(|copy| is_indirect(copy.from, copy.to));
    if borrows {
        make(register, aside);
    }
    for copy in moves {
        let [from, to] = [copy.from, copy.to].map(|place| if borrows && place == register { aside } else { place });
        if is_indirect(from, to) {
            make(from, register);
            make(register, to);
        } else {
            make(from, to);
        }
    }
    if borrows {
        make(aside, register);
    }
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
