//! What the registers hold at one point in the code.

use cranelift_entity::packed_option::ReservedValue;

use crate::backend::x86::machine::Virtual;
use crate::backend::x86::registers::{Physical, RegisterSet};

#[derive(Clone, Copy)]
pub struct State {
    holders: [Virtual; Physical::COUNT],
    occupied: RegisterSet,
    /// The registers whose values are known to be in their slots too.
    pub saved: RegisterSet,
}

impl State {
    pub fn new() -> Self {
        let holders = [Virtual::reserved_value(); Physical::COUNT];
        Self { holders, occupied: RegisterSet::EMPTY, saved: RegisterSet::EMPTY }
    }

    pub fn occupied(&self) -> RegisterSet {
        self.occupied
    }

    pub fn holder(&self, register: Physical) -> Option<Virtual> {
        self.occupied.contains(register).then(|| self.holders[register.index()])
    }

    /// Those of some registers that hold a value, each with it.
    pub fn within(&self, registers: RegisterSet) -> impl Iterator<Item = (Physical, Virtual)> {
        (registers & self.occupied).map(|register| (register, self.holders[register.index()]))
    }

    /// The registers that hold a value, each with it.
    pub fn contents(&self) -> impl Iterator<Item = (Physical, Virtual)> {
        self.within(self.occupied)
    }

    /// The register that holds a value, which is most likely `guess`.
    pub fn find(&self, value: Virtual, guess: Option<Physical>) -> Option<Physical> {
        let search = || self.contents().find(|&(_, holder)| holder == value).map(|(register, _)| register);
        guess.filter(|&register| self.holder(register) == Some(value)).or_else(search)
    }

    pub fn fill(&mut self, register: Physical, value: Virtual) {
        self.holders[register.index()] = value;
        self.occupied.insert(register);
        self.saved.remove(register);
    }

    pub fn clear(&mut self, register: Physical) {
        self.occupied.remove(register);
    }
}
