//! Finds the samples of a shader that differ only in their constant offsets, as those of a blur or a shadow filter do,
//! and emits each such group at once.

use rustc_hash::FxHashMap;

use crate::ir::{Copier, Inst, Rewrite, Stmt, Value, Values};
use crate::pipeline::Linker;
use crate::routines::image::{self, Neighbour};
use crate::spirv::{ImageInstruction, ImageOp, ImageOperands, ImageUse, Import, Shader};

/// Fewer samples than this share too little to repay the test for the image's edges.
const FEWEST: usize = 3;

/// A sample with no offset or a small constant one.
#[derive(Clone, Copy)]
struct Member<'a> {
    stmt: &'a Stmt,
    used: &'a ImageUse,
    offset: [i8; 2],
}

/// Emits each group in the place of its first sample, and leaves all other statements to `rest`.
pub struct Neighbours<'a, R> {
    /// By the first result of their first sample.
    groups: FxHashMap<Value, Vec<Member<'a>>>,
    linker: Linker<'a>,
    rest: R,
}

impl<'a, R> Neighbours<'a, R> {
    pub fn new(shader: &'a Shader, linker: Linker<'a>, rest: R) -> Self {
        let mut groups = FxHashMap::default();
        // Lanes may leave inside a construct, and would not need the samples after it.
        let stretches = shader
            .function
            .regions
            .values()
            .flat_map(|region| region.stmts.split(|stmt| matches!(stmt.inst, Inst::Construct(_))));
        for stretch in stretches {
            let mut families = FxHashMap::<_, Vec<_>>::default();
            for (family, member) in stretch.iter().filter_map(|stmt| classify(shader, stmt)) {
                families.entry(family).or_default().push(member);
            }
            let large = families.into_values().filter(|members| members.len() >= FEWEST);
            groups.extend(large.map(|members| (members[0].stmt.results[0], members)));
        }
        Self { groups, linker, rest }
    }

    fn emit(&self, copier: &mut Copier, members: &[Member<'a>]) {
        let Member { stmt, used, .. } = members[0];
        let Ok(texture) = self.linker.texture(used, &copier.values(&stmt.args)) else { return };
        let sample = |&Member { stmt, used, offset }: &Member<'a>| Neighbour {
            instruction: &used.instruction,
            args: copier.values(&stmt.args[2..]),
            offset,
        };
        let samples: Vec<_> = members.iter().map(sample).collect();
        for (member, results) in members.iter().zip(image::emit_together(&samples, texture).unwrap_or_default()) {
            copier.bind(&member.stmt.results, &results);
        }
    }
}

/// A sample, with all that it is but for its offset.
fn classify<'a>(shader: &'a Shader, stmt: &'a Stmt) -> Option<((ImageUse, &'a [Value]), Member<'a>)> {
    let Inst::Import(id, _) = stmt.inst else { return None };
    let Import::Image(used) = &shader.imports[id] else { return None };
    let ImageInstruction { op: ImageOp::Sample, dim: spirv::Dim::Dim2D, operands, .. } = used.instruction else {
        return None;
    };
    // A sample's offsets are its last operands.
    let (others, offsets) = stmt.args.split_at(stmt.args.len() - usize::from(operands.offsets));
    let mut offset = [0; 2];
    for (offset, &value) in offset.iter_mut().zip(offsets) {
        *offset = (shader.function.constant(value)?.bits() as i32).try_into().ok()?;
    }
    let instruction = ImageInstruction { operands: ImageOperands { offsets: 0, ..operands }, ..used.instruction };
    Some(((ImageUse { instruction, ..*used }, others), Member { stmt, used, offset }))
}

impl<R: Rewrite> Rewrite for Neighbours<'_, R> {
    fn statement(&mut self, copier: &mut Copier, stmt: &Stmt) -> Values {
        if let Inst::Construct(_) = stmt.inst {
            return copier.statement(self, stmt);
        }
        if let Some(&result) = stmt.results.first() {
            self.groups.get(&result).inspect(|members| self.emit(copier, members));
            if copier.copied(result).is_some() {
                return copier.values(&stmt.results);
            }
        }
        self.rest.statement(copier, stmt)
    }
}
