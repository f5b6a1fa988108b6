//! Merges loads of neighbouring elements that would each be a gather.
//!
//! A gather costs about the same for four adjacent elements as for one, and shaders often load `a[i]` and `a[i + 1]`,
//! or a struct's members, one by one. The merged load takes the place of the first, with [`Bounds::CheckedEach`] so that
//! each element is in or out of bounds just as before.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::shape::Shapes;
use crate::ir::{Access, Bounds, Copier, Effect, Element, Function, Inst, Op, Rewrite, Space, Stmt, Value, Values};

/// What loads must have in common to merge. The displacement is zero.
type Family = (Access, [Value; 3]);

/// A load in its family.
#[derive(Clone, Copy)]
struct Member {
    /// The constant in its offset, and its displacement. One of them is the same throughout a merged load, and the
    /// other steps.
    term: u32,
    displacement: u32,
    result: Value,
    /// Its position in its region.
    position: usize,
}

pub(super) fn run(function: &mut Function) {
    let mut sums = SecondaryMap::<Value, Option<(Value, u32)>>::new();
    for stmt in function.statements().filter(|stmt| stmt.inst == Inst::Op(Op::Add)) {
        sums[stmt.results[0]] = function.constant(stmt.args[1]).map(|term| (stmt.args[0], term.bits() as u32));
    }

    let mut groups = Vec::new();
    for region in function.regions.values() {
        let mut families = FxHashMap::<(Family, usize), Vec<Member>>::default();
        let mut writes = 0;
        for (position, stmt) in region.stmts.iter().enumerate() {
            writes += usize::from(stmt.inst.effect() == Effect::Writes);
            if let Inst::Load(access @ Access { count: 1, bounds: Bounds::Checked, displacement, .. }) = stmt.inst
                && access.element != Element::I64
                && function.constant(stmt.args[1]).is_none()
            {
                let (variable, term) = sums[stmt.args[1]].unwrap_or((stmt.args[1], 0));
                let family = (Access { displacement: 0, ..access }, [stmt.args[0], variable, stmt.args[2]]);
                let member = Member { term, displacement, result: stmt.results[0], position };
                families
                    .entry((family, if access.space == Space::Constant { 0 } else { writes }))
                    .or_default()
                    .push(member);
            }
        }
        families.into_iter().for_each(|((family, _), members)| neighbours(family, members, &mut groups));
    }
    if groups.is_empty() {
        return;
    }

    let shapes = Shapes::proven(function);
    groups.retain(|((access, [_, variable, _]), _)| {
        let shape = shapes.of(*variable);
        shape.is_varying() || shape.stride > access.element.size()
    });
    let mut merger = Merger { groups: &groups, group_of: SecondaryMap::new() };
    for (i, (_, members)) in groups.iter().enumerate() {
        members.iter().for_each(|member| merger.group_of[member.result] = Some(i));
    }
    if !groups.is_empty() {
        *function = function.rewritten(&mut merger);
    }
}

/// Adds each row of adjacent members to `groups`.
fn neighbours(family: Family, mut members: Vec<Member>, groups: &mut Vec<(Family, Vec<Member>)>) {
    let size = family.0.element.size();
    members.sort_by_key(|member| (member.displacement, member.term as i32));
    let follows = |a: &Member, b: &Member| a.displacement == b.displacement && a.term.wrapping_add(size) == b.term;
    let mut alone = Vec::new();
    for row in members.chunk_by(follows).flat_map(|row| row.chunks(Access::MAX_COUNT)) {
        if let [member] = row { alone.push(*member) } else { groups.push((family, row.to_vec())) }
    }
    alone.sort_by_key(|member| (member.term, member.displacement));
    let follows = |a: &Member, b: &Member| a.term == b.term && a.displacement + size == b.displacement;
    let rows = alone.chunk_by(follows).flat_map(|row| row.chunks(Access::MAX_COUNT));
    groups.extend(rows.filter(|row| row.len() > 1).map(|row| (family, row.to_vec())));
}

struct Merger<'a> {
    groups: &'a [(Family, Vec<Member>)],
    group_of: SecondaryMap<Value, Option<usize>>,
}

impl Rewrite for Merger<'_> {
    fn statement(&mut self, copier: &mut Copier, stmt: &Stmt) -> Values {
        let Some((&result, group)) = stmt.results.first().and_then(|result| Some((result, self.group_of[*result]?)))
        else {
            return copier.statement(self, stmt);
        };
        let ((access, place), members) = &self.groups[group];
        if members.iter().min_by_key(|member| member.position).is_some_and(|first| first.result == result) {
            let (b, mut place) = (copier.builder, copier.values(place));
            place[1] = b.op(Op::Add, &[place[1], b.constant(members[0].term)]);
            let (count, displacement) = (members.len() as u8, members[0].displacement);
            let wraps = members[0].term != members[1].term;
            let merged = Access { count, displacement, bounds: Bounds::CheckedEach { wraps }, ..*access };
            let results: Values = members.iter().map(|member| member.result).collect();
            copier.bind(&results, &b.emit(Inst::Load(merged), &place, &copier.types(&results)));
        }
        smallvec![copier.value(result)]
    }
}
