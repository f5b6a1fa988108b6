//! Where each value is defined and used, by the positions of groups in the order of the code.
//!
//! A loop is the range from a block to the last that jumps back to it. A value is taken to be live from its definition
//! to its last use, or to the end of a loop that uses it from outside, which holds for any graph and needs no iteration.

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;

use crate::backend::x86::machine::{Function, Role, Virtual};
use crate::backend::x86::registers::Class;

/// Further than any two groups are apart.
const FAR: u64 = 1 << 32;
/// How many uses in cold code [`Liveness::distance`] looks past.
const COLD_USES: usize = 4;

#[derive(Clone, Copy, Default)]
struct Use {
    position: u32,
    needs_register: bool,
    cold: bool,
}

#[derive(Clone, Default)]
struct Life {
    block: u32,
    birth: u32,
    /// The last position at which it is live.
    death: u32,
    uses: Range<u32>,
    /// The parameter that it, or what overwrites it, is passed to.
    destination: PackedOption<Virtual>,
    /// Whether it has its destination's slot.
    borrows_slot: bool,
}

pub struct Loop {
    pub header: usize,
    pub groups: Range<usize>,
    parent: usize,
    depth: u32,
    /// For each class, the most values of its own that are live at once.
    pub demand: [usize; Class::ALL.len()],
}

pub struct Liveness<'a> {
    function: &'a Function,
    lives: SecondaryMap<Virtual, Life>,
    uses: Vec<Use>,
    /// The whole function, and then the loops in the order of their starts.
    loops: Vec<Loop>,
    /// The innermost loop around each block.
    loop_of: Vec<usize>,
    /// For each block, a position that no path from it passes without first going round a loop that it is in.
    horizons: Vec<usize>,
}

impl<'a> Liveness<'a> {
    pub fn new(function: &'a Function) -> Self {
        let (loops, loop_of) = find_loops(function);
        let mut lives = SecondaryMap::new();
        lives.resize(function.classes.len());
        let mut this = Self { function, lives, uses: Vec::new(), loops, loop_of, horizons: Vec::new() };
        this.find_uses();
        this.find_horizons();
        this.find_demands();
        this.find_destinations();
        this
    }

    fn find_uses(&mut self) {
        let mut found = Vec::with_capacity(self.function.operands.len());
        for (index, block) in self.function.blocks.iter().enumerate() {
            let mut mention = |value: Virtual, role: Role, position: usize| {
                let (life, position) = (&mut self.lives[value], position as u32);
                life.death = position;
                if role.defines() {
                    (life.block, life.birth) = (index as u32, position);
                    return;
                }
                life.uses.end += 1;
                found.push((value, index, Use { position, needs_register: role == Role::Read, cold: block.cold }));
            };
            block.params.iter().for_each(|&param| mention(param, Role::Write, block.groups.start));
            for position in block.groups.clone() {
                let operands = &self.function.operands[self.function.groups[position].operands()];
                operands.iter().for_each(|operand| mention(operand.value, operand.role, position));
            }
            block.passed.iter().for_each(|&arg| mention(arg, Role::ReadAnywhere, block.groups.end - 1));
        }
        self.lives.values_mut().fold(0, |start, life| start + std::mem::replace(&mut life.uses, start..start).end);
        self.uses.resize(found.len(), Use::default());
        for (value, block, found) in found {
            let life = &mut self.lives[value];
            self.uses[life.uses.end as usize] = found;
            life.uses.end += 1;
            let mut around = &self.loops[self.loop_of[block]];
            while found.position == life.death && around.groups.start > life.birth as usize {
                let outer = &self.loops[around.parent];
                if outer.groups.start <= life.birth as usize {
                    life.death = around.groups.end as u32 - 1;
                }
                around = outer;
            }
        }
    }

    fn find_horizons(&mut self) {
        self.horizons = self.function.blocks.iter().map(|block| block.groups.end).collect();
        for (index, block) in self.function.blocks.iter().enumerate().rev() {
            for &to in block.successors.iter().filter(|&&to| to > index) {
                let around = self.innermost(to);
                let around = if around.header == to { &self.loops[around.parent] } else { around };
                // From the middle of a loop, going round it leads to code that no forward path does.
                let horizon = if around.header > index { usize::MAX } else { self.horizons[to] };
                self.horizons[index] = self.horizons[index].max(horizon);
            }
        }
    }

    fn find_demands(&mut self) {
        if self.loops.len() == 1 {
            return;
        }
        let mut births = vec![[0u32; Class::ALL.len()]; self.function.groups.len()];
        let mut deaths = births.clone();
        for (value, life) in self.lives.iter() {
            let class = self.function.classes[value] as usize;
            births[life.birth as usize][class] += 1;
            deaths[life.death as usize][class] += 1;
        }
        for class in 0..Class::ALL.len() {
            let (mut live, mut from_outside, mut peaks) = (0, vec![0; self.loops.len()], vec![0; self.loops.len()]);
            for (index, block) in self.function.blocks.iter().enumerate() {
                let around = self.loop_of[index];
                if self.loops[around].header == index {
                    from_outside[around] = live;
                }
                for position in block.groups.clone() {
                    live += births[position][class];
                    peaks[around] = peaks[around].max(if block.cold { 0 } else { live });
                    live -= deaths[position][class];
                }
            }
            for (index, around) in self.loops.iter_mut().enumerate().rev() {
                around.demand[class] = peaks[index].saturating_sub(from_outside[index]) as usize;
                peaks[around.parent] = peaks[around.parent].max(peaks[index]);
            }
        }
    }

    fn find_destinations(&mut self) {
        let function = self.function;
        for (index, block) in function.blocks.iter().enumerate().rev() {
            if let [to] = block.successors[..] {
                let is_last_turn = to <= index && function.blocks[to].predecessors.last() == Some(&index);
                for (&arg, &param) in block.passed.iter().zip(&function.blocks[to].params) {
                    if self.lives[arg].destination.is_none() {
                        self.lives[arg].destination = param.into();
                        self.lives[arg].borrows_slot = match to > index {
                            true => self.is_local(arg, index),
                            false => is_last_turn && self.succeeds(arg, param, block.groups.end),
                        };
                    }
                }
            }
            for group in function.groups[block.groups.clone()].iter().rev() {
                for pair in
                    function.operands[group.operands()].windows(2).filter(|pair| pair[1].role == Role::Overwrite)
                {
                    if self.lives[pair[0].value].destination.is_none() {
                        self.lives[pair[0].value].destination = self.lives[pair[1].value].destination;
                    }
                }
            }
        }
    }

    /// Whether a value is computed in a block, and lives no longer.
    fn is_local(&self, value: Virtual, block: usize) -> bool {
        let (Life { birth, death, .. }, groups) = (&self.lives[value], &self.function.blocks[block].groups);
        *birth as usize > groups.start && (*death as usize) < groups.end
    }

    /// Whether a value is computed after a loop's parameter has died, and lives no longer than the turn.
    fn succeeds(&self, value: Virtual, param: Virtual, turn_end: usize) -> bool {
        let Life { block, birth, death, .. } = self.lives[value];
        let is_computed = birth as usize > self.function.blocks[block as usize].groups.start;
        let is_within = birth > self.lives[param].birth && (death as usize) < turn_end;
        is_computed && is_within && self.is_dead(param, block as usize, birth as usize + 1)
    }

    pub fn innermost(&self, block: usize) -> &Loop {
        &self.loops[self.loop_of[block]]
    }

    /// A number that is larger for blocks that probably run more often.
    pub fn frequency(&self, block: usize) -> u32 {
        if self.function.blocks[block].cold { 0 } else { self.innermost(block).depth + 1 }
    }

    pub fn frequency_of_birth(&self, value: Virtual) -> u32 {
        self.frequency(self.lives[value].block as usize)
    }

    pub fn birth(&self, value: Virtual) -> usize {
        self.lives[value].birth as usize
    }

    /// The parameter whose register a value would best be in, or else the value itself.
    pub fn destination(&self, value: Virtual) -> Virtual {
        self.lives[value].destination.expand().unwrap_or(value)
    }

    /// The value that a value's slot is named after.
    pub fn slot_name(&self, value: Virtual) -> Virtual {
        if self.lives[value].borrows_slot { self.destination(value) } else { value }
    }

    /// The first and the last position at which the slot that is named after a value is in use.
    pub fn slot_span(&self, value: Virtual) -> [usize; 2] {
        let Life { block, birth, death, .. } = self.lives[value];
        let (block, own) = (&self.function.blocks[block as usize], [birth as usize, death as usize]);
        // The blocks that jump to a block write its parameters.
        let jumps = [block.predecessors.first(), block.predecessors.last()].into_iter().flatten();
        let jumps = jumps.filter(|_| own[0] == block.groups.start).map(|&from| &self.function.blocks[from].groups);
        jumps.fold(own, |[first, last], groups| [first.min(groups.start), last.max(groups.end - 1)])
    }

    /// A value's uses before a position, and the rest.
    fn uses_around(&self, value: Virtual, position: usize) -> (&[Use], &[Use]) {
        let Range { start, end } = self.lives[value].uses;
        let uses = &self.uses[start as usize..end as usize];
        uses.split_at(uses.partition_point(|found| (found.position as usize) < position))
    }

    /// Whether nothing reads a value from a position in a block on.
    pub fn is_dead(&self, value: Virtual, block: usize, position: usize) -> bool {
        let Life { birth, death, .. } = self.lives[value];
        let (is_renewed, horizon) = (birth as usize >= self.innermost(block).groups.start, self.horizons[block]);
        let is_out_of_reach =
            || self.uses_around(value, position).1.first().is_none_or(|next| next.position as usize >= horizon);
        (death as usize) < position || is_renewed && death as usize >= horizon && is_out_of_reach()
    }

    /// Whether a block may read a value that comes from before it.
    pub fn is_live_into(&self, value: Virtual, block: usize) -> bool {
        let start = self.function.blocks[block].groups.start;
        self.birth(value) < start && !self.is_dead(value, block, start)
    }

    /// About how long a value can do without a register, from a position in a block.
    pub fn distance(&self, value: Virtual, block: usize, position: usize) -> u64 {
        let (earlier, later) = self.uses_around(value, position + 1);
        let around = &self.innermost(block).groups;
        let is_inside = |found: &&Use| around.contains(&(found.position as usize));
        let next = later.iter().take(COLD_USES).find(|found| !found.cold);
        let on_next_turn = earlier.last().filter(is_inside).filter(|_| self.birth(value) < around.start);
        let (found, turn) = match (next.filter(is_inside), on_next_turn) {
            (Some(next), _) => (next, 0),
            (None, Some(earlier)) => (earlier, around.len()),
            (None, None) => return FAR + next.map_or(FAR, |next| next.position.into()),
        };
        ((found.position as usize + turn - position) as u64) << u32::from(!found.needs_register)
    }
}

/// The loops, made to nest where they overlap, and the innermost around each block.
fn find_loops(function: &Function) -> (Vec<Loop>, Vec<usize>) {
    let blocks = &function.blocks;
    // The last block of the loop that each block starts, if it starts one.
    let mut lasts = vec![None; blocks.len()];
    let mut later_loops: Vec<(usize, usize)> = Vec::new();
    for (header, block) in blocks.iter().enumerate().rev() {
        if let Some(&(mut last)) = block.predecessors.last().filter(|&&from| from >= header) {
            while let Some((_, inner_last)) = later_loops.pop_if(|inner| inner.0 <= last) {
                last = last.max(inner_last);
            }
            later_loops.push((header, last));
            lasts[header] = Some(last);
        }
    }
    let demand = [0; Class::ALL.len()];
    let mut loops = vec![Loop { header: 0, groups: 0..function.groups.len(), parent: 0, depth: 0, demand }];
    let mut current = 0;
    let innermost = |(header, last): (usize, Option<usize>)| {
        let start = blocks[header].groups.start;
        while loops[current].groups.end <= start {
            current = loops[current].parent;
        }
        if let Some(last) = last {
            let (groups, depth) = (start..blocks[last].groups.end, loops[current].depth + 1);
            loops.push(Loop { header, groups, parent: current, depth, demand });
            current = loops.len() - 1;
        }
        current
    };
    let loop_of = lasts.into_iter().enumerate().map(innermost).collect();
    (loops, loop_of)
}
