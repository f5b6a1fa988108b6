//! Widens atomics. Lanes may hit one address, so they take turns.

use smallvec::smallvec;

use super::Widener;
use super::site::Site;
use crate::ir::wide::{self, Edge, Inst, Pattern, Transfer, WORD};
use crate::ir::{Access, AtomicOp, Element, Op, Space, Stmt, Type, Value};

impl Widener<'_> {
    pub(super) fn atomic(&mut self, op: AtomicOp, access: Access, stmt: &Stmt) {
        let ((site, operands), result) = (Site::of(access, stmt), stmt.results[0]);
        if let Some(tally) = self.tally(site) {
            self.by_lanes(site, operands, &[], |out, base, offset, operands| {
                tally.add(out, site, [base, offset], operands);
                smallvec![]
            });
            return;
        }
        let wanted = self.used.contains(result).then_some(access.element.ty());
        let is_one_word =
            self.is_one_object(site) && self.shapes.is_uniform(site.offset) && access.element == Element::I32;
        let old = match (op, access.space) {
            (AtomicOp::Apply(op), Space::Global) if is_one_word => self.combined(op, site, operands, wanted),
            (_, space) => {
                let update = if space == Space::Global { update_atomically } else { update_plainly };
                let each = |out: &mut _, base, offset, operands: &[_]| {
                    let old = update(out, op, site.scalar_transfer(0), [base, offset], operands);
                    wanted.map(|_| old).into_iter().collect()
                };
                self.by_lanes(site, operands, wanted.as_slice(), each).pop()
            }
        };
        old.into_iter().for_each(|old| self.define_vector(result, old));
    }

    /// All lanes update one word that other threads contend for. They take their turns on a private word instead, and
    /// the total goes to memory in one atomic.
    fn combined(&mut self, op: Op, site: Site, operands: &[Value], wanted: Option<Type>) -> Option<wide::Value> {
        let (update, scratch) = (AtomicOp::Apply(op), self.out.scratch());
        let (spot, nothing) = (self.out.fixed_spot(self.arena.allocate(WORD as usize)), self.out.scalar(identity(op)));
        let private = Transfer::single(Pattern::Scalar, Element::I32, spot.displacement);
        self.out.save(nothing, spot, None);
        let earlier = self.by_lanes(site, operands, wanted.as_slice(), |out, _, _, operands| {
            let earlier = update_plainly(out, update, private, [scratch, spot.offset], operands);
            wanted.map(|_| earlier).into_iter().collect()
        });

        let (place, end) =
            ([self.scalar(site.base), self.scalar(site.offset)], self.out.block(&[self.out.class(nothing)]));
        if site.limit.is_some() {
            let (fits, zero) = (self.fits(site, place[1], 0), self.out.scalar(0u32));
            self.out.go_on_if(fits, Edge { to: end, args: smallvec![zero] });
        }
        self.out.open_scope();
        let total = self.out.load(private, scratch, &[spot.offset]);
        let old = update_atomically(&mut self.out, update, site.scalar_transfer(0), place, &total);
        self.out.close_scope();
        self.out.jump(end, smallvec![old]);
        let old = self.out.enter(end);
        let old = self.out.splat(&old);
        earlier.first().map(|&earlier| self.out.op(op, &[old, earlier]))
    }
}

/// The operand with which an atomic changes nothing.
pub(super) fn identity(op: Op) -> u32 {
    match op {
        Op::And | Op::UMin => u32::MAX,
        Op::SMin => i32::MAX as u32,
        Op::SMax => i32::MIN as u32,
        _ => 0,
    }
}

/// What `op` stores in place of `old`.
fn updated(out: &mut wide::Builder, op: AtomicOp, old: wide::Value, operands: &[wide::Value]) -> wide::Value {
    match op {
        AtomicOp::Apply(op) => out.op(op, &[old, operands[0]]),
        AtomicOp::Exchange => operands[0],
        AtomicOp::CompareExchange => {
            let is_expected = out.op(Op::Eq, &[old, operands[1]]);
            out.op(Op::Select, &[is_expected, operands[0], old])
        }
    }
}

pub(super) fn update_plainly(
    out: &mut wide::Builder,
    op: AtomicOp,
    word: Transfer,
    [base, offset]: [wide::Value; 2],
    operands: &[wide::Value],
) -> wide::Value {
    let old = out.load(word, base, &[offset])[0];
    let new = updated(out, op, old, operands);
    out.store(word, base, &[offset], &[new], None);
    old
}

pub(super) fn update_atomically(
    out: &mut wide::Builder,
    op: AtomicOp,
    word: Transfer,
    [base, offset]: [wide::Value; 2],
    operands: &[wide::Value],
) -> wide::Value {
    let (address, class) = (out.address(base, offset, word.displacement), out.class(operands[0]));
    match op {
        AtomicOp::Apply(Op::Add) => out.emit(Inst::AtomicAdd, &[address, operands[0]], &[class])[0],
        AtomicOp::CompareExchange => {
            out.emit(Inst::AtomicCompareExchange, &[address, operands[0], operands[1]], &[class])[0]
        }
        AtomicOp::Apply(_) | AtomicOp::Exchange => {
            let (attempt, guess) = (out.block(&[class]), out.load(word, base, &[offset]));
            out.jump(attempt, guess);
            let expected = out.enter(attempt)[0];
            let new = updated(out, op, expected, operands);
            let old = out.emit(Inst::AtomicCompareExchange, &[address, new, expected], &[class])[0];
            let succeeded = out.op(Op::Eq, &[old, expected]);
            out.go_on_if(succeeded, Edge { to: attempt, args: smallvec![old] });
            old
        }
    }
}
