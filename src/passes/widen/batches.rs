//! Widens [`Kind::Batches`](crate::ir::Kind::Batches) and its barriers, as a resumable state machine.
//!
//! Without barriers it is a plain loop. With them, each batch has a *frame* in scratch memory, for its slots and its
//! state: the number of the barrier that it waits at. Rounds then run each batch from its state to its next barrier,
//! until all have ended. A value that was live across a barrier is no longer dominated by its definition; once dead
//! code is gone, each such use is made to read it from the frame.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::Widener;
use crate::ir::wide::{self, Arena, Block, Class, Edge, End, Spot, WORD};
use crate::ir::{Inst, Op, Type, Value};
use crate::passes::dominators::Dominators;
use crate::passes::tidy;

const SCALAR_WORD: Class = Class::Scalar(Type::I32);

/// The state of a batch that has ended. Zero is that of one that has not started.
const ENDED: u32 = u32::MAX;

pub(super) struct Frames {
    /// What each frame holds. The state comes first.
    contents: Arena,
    /// The first frame's offset and the size of each: constants that are filled in last.
    start: wide::Value,
    size: wide::Value,
    /// The most batches that need frames at once.
    count: u32,
    open: Option<Machine>,
    /// The frame of the running batch, in each block of a state machine.
    frame_in: SecondaryMap<Block, Option<wide::Value>>,
}

/// A state machine that is being built.
struct Machine {
    frame: wide::Value,
    /// Goes on to the next batch. Its parameter is not zero if any batch of this round has stopped at a barrier.
    next: Block,
    /// Where a batch resumes, by its state.
    resumptions: Vec<Block>,
}

impl Machine {
    fn suspend(&self, out: &mut wide::Builder, state: u32, waiting: wide::Value) {
        let state = out.scalar(state);
        out.save(state, Spot { offset: self.frame, displacement: 0 }, None);
        out.jump(self.next, smallvec![waiting]);
    }
}

impl Frames {
    pub fn new(out: &mut wide::Builder) -> Self {
        let mut contents = Arena::default();
        contents.allocate(WORD as usize);
        let [start, size] = [(); 2].map(|()| out.placeholder());
        Self { contents, start, size, count: 0, open: None, frame_in: SecondaryMap::new() }
    }

    /// The offset of the running batch's frame, if batches have frames here.
    pub fn current(&self) -> Option<wide::Value> {
        self.open.as_ref().map(|machine| machine.frame)
    }

    /// Bytes in the running batch's frame, if batches have frames here.
    pub fn allocate(&mut self, bytes: usize) -> Option<Spot> {
        Some(Spot { offset: self.current()?, displacement: self.contents.allocate(bytes) })
    }

    pub fn barrier(&mut self, out: &mut wide::Builder) {
        // A batch on its own has nothing to wait for.
        let Some(machine) = &mut self.open else { return };
        let (resumption, waiting) = (out.block(&[]), out.scalar(1u32));
        machine.suspend(out, machine.resumptions.len() as u32, waiting);
        machine.resumptions.push(resumption);
        out.enter(resumption);
        out.forget();
    }

    /// Tidies the function, keeps values across barriers, and places the frames after `arena`.
    pub fn finish(mut self, mut out: wide::Builder, arena: Arena) -> wide::Function {
        tidy::values(&mut out.function);
        if self.count > 0 {
            out.forget_constants();
            self.keep_across_barriers(&mut out);
        }
        out.fill_in(self.start, arena.size() as u32);
        out.fill_in(self.size, self.contents.size() as u32);
        out.function.scratch_size = arena.size() + self.count as usize * self.contents.size();
        tidy::blocks(&mut out.function);
        out.function
    }

    fn keep_across_barriers(&mut self, out: &mut wide::Builder) {
        let (dominators, layout) = (Dominators::new(&out.function), out.function.layout.clone());
        let mut homes = SecondaryMap::<wide::Value, Option<Block>>::new();
        for &id in &layout {
            let block = &out.function.blocks[id];
            block.stmts.iter().flat_map(|stmt| &stmt.results).chain(&block.params).for_each(|&v| homes[v] = Some(id));
        }

        let mut kept = Vec::new();
        let mut spots = FxHashMap::default();
        for id in layout {
            let Some(frame) = self.frame_in[id] else { continue };
            let mut restored = FxHashMap::default();
            let mut restore = |out: &mut wide::Builder, value: &mut wide::Value| {
                let Some(home) = homes[*value].filter(|&home| !dominators.dominates(home, id)) else { return };
                let class = out.class(*value);
                let spot = *spots.entry(*value).or_insert_with(|| {
                    let spot = Spot { offset: frame, displacement: self.contents.allocate(out.size_of(class)) };
                    kept.push((*value, home, spot));
                    spot
                });
                *value = *restored.entry(*value).or_insert_with(|| out.restore(class, spot));
            };
            out.at_end_of(id, |out| {
                let block = &mut out.function.blocks[id];
                let (stmts, mut end) = (std::mem::take(&mut block.stmts), std::mem::take(&mut block.end));
                for mut stmt in stmts {
                    stmt.args.iter_mut().for_each(|arg| restore(out, arg));
                    out.function.blocks[id].stmts.push(stmt);
                }
                end.uses_mut().for_each(|value| restore(out, value));
                out.function.blocks[id].end = end;
            });
        }
        for (value, home, spot) in kept {
            out.at_end_of(home, |out| out.save(value, spot, None));
        }
    }
}

impl Widener<'_> {
    /// Runs `body` for each of `count` batches, whose number is `batch`.
    pub(super) fn batches(&mut self, count: Value, batch: Value, body: impl FnOnce(&mut Self)) {
        let count = self.function.constant(count).expect("a batch count is a constant").bits() as u32;
        let has_barriers = self.function.statements().any(|stmt| stmt.inst == Inst::Barrier);
        let [zero, ones] = [0, u32::MAX].map(|word| self.out.scalar(word));

        // The batch; its frame; whether an earlier one of this round waits; all ones, but zero in the first round.
        let start = self.out.block(&[SCALAR_WORD; 4]);
        self.out.jump(start, smallvec![zero, self.frames.start, zero, zero]);
        let first_block = self.out.function.layout.len();
        let &[number, frame, waiting, started] = &self.out.enter(start)[..] else { unreachable!("it has four") };
        self.loop_depth += 1;
        self.define_scalar(batch, number);
        let next = self.out.block(&[SCALAR_WORD]);

        self.out.open_scope();
        if has_barriers && count > 1 {
            let beginning = self.out.block(&[]);
            self.frames.count = self.frames.count.max(count);
            self.frames.open = Some(Machine { frame, next, resumptions: vec![beginning] });
            let state = self.out.restore(SCALAR_WORD, Spot { offset: frame, displacement: 0 });
            let state = self.out.op(Op::And, &[state, started]);
            self.out.enter(beginning);
            body(self);
            let machine = self.frames.open.take().expect("batches do not nest");
            machine.suspend(&mut self.out, ENDED, waiting);
            self.out.function.layout[first_block..].iter().for_each(|&id| self.frames.frame_in[id] = Some(frame));

            let targets = machine.resumptions.into_iter().map(Edge::from);
            let targets: Vec<Edge> = targets.chain([Edge { to: next, args: smallvec![waiting] }]).collect();
            dispatch(&mut self.out, start, state, 0, &targets);
        } else {
            body(self);
            self.out.jump(next, smallvec![zero]);
        }
        self.out.close_scope();
        self.loop_depth -= 1;

        let waiting = self.out.enter(next)[0];
        let (number, frame) =
            (self.out.op_with(Op::Add, number, 1u32), self.out.op(Op::Add, &[frame, self.frames.size]));
        let is_last = self.out.op_with(Op::Eq, number, count);
        self.out.go_on_if(is_last, Edge { to: start, args: smallvec![number, frame, waiting, started] });
        if has_barriers && count > 1 {
            let all_ended = self.out.op_with(Op::Eq, waiting, 0u32);
            self.out.go_on_if(all_ended, Edge { to: start, args: smallvec![zero, self.frames.start, zero, ones] });
        }
    }
}

/// Ends `block` with a binary search: `targets[i]` is for the state `first + i`, and the last for any beyond too.
fn dispatch(out: &mut wide::Builder, block: Block, state: wide::Value, first: u32, targets: &[Edge]) {
    let (low, high) = targets.split_at(targets.len() / 2);
    let middle = first + low.len() as u32;
    let is_low = out.at_end_of(block, |out| out.op_with(Op::ULt, state, middle));
    let edges = [(first, low), (middle, high)].map(|(first, targets)| match targets {
        [only] => only.clone(),
        _ => {
            let inner = out.block(&[]);
            out.function.layout.push(inner);
            dispatch(out, inner, state, first, targets);
            inner.into()
        }
    });
    out.function.blocks[block].end = End::Branch(is_low, edges);
}
