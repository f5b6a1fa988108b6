//! The relaxed-to-half pass: decides which results are held in f16.
//!
//! Arithmetic is in f16 if it is decorated `RelaxedPrecision`. Instructions that only move values (phis, and those that
//! build or take apart composites) join in when all their operands are in f16, or all their uses, so that a value is
//! converted once, where relaxed code meets full precision. Loads, stores, calls and image instructions never join in:
//! memory, interfaces and depth references keep their types. The emitter does the converting.

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{GlslStd450Op, Op};

use super::module::{ExtendedSet, Module};
use super::reader::{Id, Instruction};

/// The values that an instruction passes on unchanged, if that is all it does.
fn moved(inst: Instruction<'_>) -> Option<Vec<Id>> {
    let operands = inst.ids(2);
    Some(match inst.op {
        Op::Phi => operands.step_by(2).collect(),
        Op::Select => operands.skip(1).collect(),
        Op::CompositeConstruct => operands.collect(),
        Op::CompositeExtract | Op::VectorExtractDynamic | Op::CopyObject | Op::Transpose => operands.take(1).collect(),
        Op::CompositeInsert | Op::VectorInsertDynamic | Op::VectorShuffle => operands.take(2).collect(),
        _ => return None,
    })
}

/// The operands of an instruction that has an f16 form.
fn computed<'a>(module: &Module, inst: Instruction<'a>) -> Option<&'a [u32]> {
    use GlslStd450Op::*;
    match (inst.op, inst.operands) {
        (Op::ExtInst, &[_, _, set, number, ref operands @ ..]) => {
            let glsl = module.extended_sets.get(&Id(set)) == Some(&ExtendedSet::Glsl);
            let packs = (PackSnorm4x8 as u32..=UnpackDouble2x32 as u32).contains(&number);
            let interpolates = (InterpolateAtCentroid as u32..=InterpolateAtOffset as u32).contains(&number);
            (glsl && !packs && !interpolates).then_some(operands)
        }
        (Op::ConvertSToF | Op::ConvertUToF, _) => Some(&[]),
        (op, _)
            if (Op::FNegate..=Op::Dot).contains(&op) || (Op::FOrdEqual..=Op::FUnordGreaterThanEqual).contains(&op) =>
        {
            Some(inst.rest(2))
        }
        (op, _) if (Op::DPdx..=Op::FwidthCoarse).contains(&op) => Some(inst.rest(2)),
        _ => None,
    }
}

/// A moving instruction that may yet join in.
#[derive(Default)]
struct Mover {
    operands: Vec<Id>,
    /// The movers that use it.
    users: Vec<Id>,
    /// How many of its operands, and of its uses, are not known to be in f16.
    full_operands: usize,
    full_uses: usize,
}

/// The results whose 32-bit floats are computed and held in f16.
pub(super) fn half_results(module: &Module) -> FxHashSet<Id> {
    let code = || module.binary.instructions().skip_while(|inst| inst.op != Op::Function);
    let mut movers = FxHashMap::<Id, Mover>::default();
    let mut half = FxHashSet::default();
    for inst in code() {
        let Ok(id) = inst.id(1) else { continue };
        let operands = moved(inst);
        if module.decorations.of(id).relaxed && (operands.is_some() || computed(module, inst).is_some()) {
            half.insert(id);
        } else if let Some(operands) = operands {
            movers.insert(id, Mover { operands, ..Mover::default() });
        }
    }
    for inst in code().filter(|inst| inst.op != Op::Line) {
        let id = inst.id(1).unwrap_or(Id(0));
        let moves = moved(inst);
        if half.contains(&id) && (moves.is_some() || computed(module, inst).is_some()) {
            continue;
        }
        if let (Some(mover), Some(operands)) = (movers.get_mut(&id), &moves) {
            mover.full_operands = operands.iter().filter(|operand| !half.contains(operand)).count();
        }
        let is_mover = moves.is_some();
        let own_operands = inst.ids(if computed(module, inst).is_some() { 2 } else { 0 });
        for operand in moves.unwrap_or_else(|| own_operands.collect()) {
            if let Some(used) = movers.get_mut(&operand) {
                used.full_uses += 1;
                used.users.extend(is_mover.then_some(id));
            }
        }
    }
    spread(movers, &mut half);
    half
}

/// Moves into `half` each mover whose operands or uses are all there, until none is left to move.
fn spread(mut movers: FxHashMap<Id, Mover>, half: &mut FxHashSet<Id>) {
    let mut candidates: Vec<Id> = movers.keys().copied().collect();
    while let Some(id) = candidates.pop() {
        if !movers.get(&id).is_some_and(|mover| mover.full_operands == 0 || mover.full_uses == 0) {
            continue;
        }
        let Some(Mover { operands, users, .. }) = movers.remove(&id) else { continue };
        half.insert(id);
        for operand in &operands {
            movers.entry(*operand).and_modify(|mover| mover.full_uses = mover.full_uses.saturating_sub(1));
        }
        for user in &users {
            movers.entry(*user).and_modify(|mover| mover.full_operands = mover.full_operands.saturating_sub(1));
        }
        candidates.extend(operands.into_iter().chain(users));
    }
}
