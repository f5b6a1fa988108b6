//! Widens atomics. Lanes may hit one address, so they take turns.

use smallvec::smallvec;

use super::Widener;
use super::memory::Site;
use crate::ir::wide::{self, Edge, Inst};
use crate::ir::{Access, AtomicOp, Op, Space, Stmt};

impl Widener<'_> {
    pub(super) fn atomic(&mut self, op: AtomicOp, access: Access, stmt: &Stmt) {
        let ((site, operands), result) = (Site::of(access, stmt), stmt.results[0]);
        let wanted = self.used.contains(result).then_some(access.element.ty());
        let old = self.by_lanes(site, operands, wanted.as_slice(), |out, base, offset, operands| {
            let update = if access.space == Space::Global { update_atomically } else { update_plainly };
            let old = update(out, op, site, [base, offset], operands);
            wanted.map(|_| old).into_iter().collect()
        });
        old.into_iter().for_each(|old| self.define_vector(result, old));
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

fn update_plainly(
    out: &mut wide::Builder,
    op: AtomicOp,
    site: Site,
    [base, offset]: [wide::Value; 2],
    operands: &[wide::Value],
) -> wide::Value {
    let old = out.load(site.scalar_transfer(0), base, &[offset])[0];
    let new = updated(out, op, old, operands);
    out.store(site.scalar_transfer(0), base, &[offset], &[new], None);
    old
}

fn update_atomically(
    out: &mut wide::Builder,
    op: AtomicOp,
    site: Site,
    [base, offset]: [wide::Value; 2],
    operands: &[wide::Value],
) -> wide::Value {
    let (address, class) = (out.address(base, offset, site.access.displacement), out.class(operands[0]));
    match op {
        AtomicOp::Apply(Op::Add) => out.emit(Inst::AtomicAdd, &[address, operands[0]], &[class])[0],
        AtomicOp::CompareExchange => {
            out.emit(Inst::AtomicCompareExchange, &[address, operands[0], operands[1]], &[class])[0]
        }
        AtomicOp::Apply(_) | AtomicOp::Exchange => {
            let (attempt, guess) = (out.block(&[class]), out.load(site.scalar_transfer(0), base, &[offset]));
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
