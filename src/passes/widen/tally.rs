//! Gathers a compute kernel's counting in private tables, so that threads do not fight over a histogram's cache lines.
//!
//! It applies where nothing in the kernel could tell: every global atomic is the same kind of update to a buffer that
//! is otherwise untouched, no old value is used, and there is no fence. Each table is a direct-mapped cache of pending
//! updates. An entry goes to memory when another word needs its place, and when the kernel ends.

use smallvec::smallvec;

use super::Widener;
use super::atomic::{identity, update_atomically, update_plainly};
use super::site::Site;
use crate::ir::wide::{self, Class, Edge, Pattern, Transfer, WORD};
use crate::ir::{Access, AtomicOp, Bounds, Element, Function, Inst, Kind, Op, Space, Type, Value};

/// How many words of a buffer may have updates pending, and how many buffers.
const ENTRIES: u32 = 256;
const MAX_TALLIES: usize = 4;

/// The pending updates to one buffer.
#[derive(Clone, Copy)]
pub(super) struct Tally {
    base: Value,
    op: Op,
    /// Where in scratch memory each entry's offset is, and its operand so far.
    offsets: Transfer,
    operands: Transfer,
}

impl Tally {
    /// Sends an entry to memory, unless it would change nothing.
    fn flush(self, out: &mut wide::Builder, base: wide::Value, entry: wide::Value) {
        let [offset, operand] = [self.offsets, self.operands].map(|row| out.load(row, out.scratch(), &[entry])[0]);
        let (is_pending, end) = (out.op_with(Op::Ne, operand, identity(self.op)), out.block(&[]));
        out.go_on_if(is_pending, end.into());
        out.open_scope();
        let word = Transfer::single(Pattern::Scalar, Element::I32, 0);
        update_atomically(out, AtomicOp::Apply(self.op), word, [base, offset], &[operand]);
        out.close_scope();
        out.jump(end, smallvec![]);
        out.enter(end);
    }

    fn reset(self, out: &mut wide::Builder, entry: wide::Value, offset: wide::Value) {
        let nothing = out.scalar(identity(self.op));
        out.store(self.offsets, out.scratch(), &[entry], &[offset], None);
        out.store(self.operands, out.scratch(), &[entry], &[nothing], None);
    }

    /// Notes one lane's update.
    pub fn add(self, out: &mut wide::Builder, site: Site, [base, offset]: [wide::Value; 2], operands: &[wide::Value]) {
        let offset = out.op_with(Op::Add, offset, site.access.displacement);
        let entry = out.op_with(Op::And, offset, (ENTRIES - 1) * WORD);
        let (held, ready) = (out.load(self.offsets, out.scratch(), &[entry])[0], out.block(&[]));
        let is_taken = out.op(Op::Ne, &[held, offset]);
        out.go_on_if(is_taken, ready.into());
        self.flush(out, base, entry);
        self.reset(out, entry, offset);
        out.jump(ready, smallvec![]);
        out.enter(ready);
        update_plainly(out, AtomicOp::Apply(self.op), self.operands, [out.scratch(), entry], operands);
    }
}

fn for_each_entry(out: &mut wide::Builder, body: impl FnOnce(&mut wide::Builder, wide::Value)) {
    let (start, first) = (out.block(&[Class::Scalar(Type::I32)]), out.scalar(0u32));
    out.jump(start, smallvec![first]);
    let entry = out.enter(start)[0];
    body(out, entry);
    let next = out.op_with(Op::Add, entry, WORD);
    let is_last = out.op_with(Op::Eq, next, ENTRIES * WORD);
    out.go_on_if(is_last, Edge { to: start, args: smallvec![next] });
}

impl Widener<'_> {
    /// The base and the update of each buffer, if the kernel can keep tallies.
    fn countings(&self) -> Option<Vec<(Value, Op)>> {
        let (function, mut countings) = (self.function, Vec::new());
        function.constructs.values().find(|construct| matches!(construct.kind, Kind::Batches(_)))?;
        for stmt in function.statements() {
            match stmt.inst {
                Inst::Atomic(
                    AtomicOp::Apply(op),
                    access @ Access { space: Space::Global, element: Element::I32, .. },
                ) if access.bounds == Bounds::Checked && !self.used.contains(stmt.results[0]) => {
                    let counting = (stmt.args[0], op);
                    if !countings.contains(&counting) {
                        countings.push(counting);
                    }
                    (countings.len() <= MAX_TALLIES).then_some(())?;
                }
                Inst::Atomic(_, Access { space: Space::Global, .. }) | Inst::Fence | Inst::Call => return None,
                _ => {}
            }
        }
        let is_suitable = |&(base, op): &(Value, Op)| {
            let mut accesses =
                function.statements().filter(|stmt| stmt.inst.access().is_some() && stmt.args[0] == base);
            self.shapes.is_uniform(base)
                && function.regions[Function::BODY].stmts.iter().any(|stmt| stmt.results.contains(&base))
                && accesses.all(|stmt| matches!(stmt.inst, Inst::Atomic(AtomicOp::Apply(other), _) if other == op))
        };
        countings.iter().all(is_suitable).then_some(countings)
    }

    /// Sets up the kernel's tallies, if it can keep any.
    pub(super) fn open_tallies(&mut self) {
        for (base, op) in self.countings().unwrap_or_default() {
            let [offsets, operands] = [(); 2].map(|()| {
                Transfer::single(Pattern::Scalar, Element::I32, self.arena.allocate((ENTRIES * WORD) as usize))
            });
            let tally = Tally { base, op, offsets, operands };
            for_each_entry(&mut self.out, |out, entry| tally.reset(out, entry, entry));
            self.tallies.push(tally);
        }
    }

    pub(super) fn tally(&self, site: Site) -> Option<Tally> {
        self.tallies.iter().copied().find(|tally| tally.base == site.base)
    }

    pub(super) fn close_tallies(&mut self) {
        for tally in std::mem::take(&mut self.tallies) {
            let base = self.scalar(tally.base);
            for_each_entry(&mut self.out, |out, entry| tally.flush(out, base, entry));
        }
    }
}
