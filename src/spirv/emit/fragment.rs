//! What only fragment shaders do: derivatives, helper invocations and discarding.

use spirv::{BuiltIn, Op, StorageClass};

use super::object::Object;
use super::{Emitter, Operation};
use crate::ir::{self, Bool, Builder, Label, Slot, Value, Values};
use crate::routines::maths::Real;
use crate::spirv::error::{Result, ensure};
use crate::spirv::types::Scalar;
use crate::spirv::{Import, Output, Stage};

/// For each lane of a quad, the lanes at the far and the near end of a difference.
type Difference = [[u8; 4]; 2];

const FINE: [Difference; 2] = [[[1, 1, 3, 3], [0, 0, 2, 2]], [[2, 3, 2, 3], [0, 1, 0, 1]]];
const COARSE: [Difference; 2] = [[[1; 4], [0; 4]], [[2; 4], [0; 4]]];

/// Whether the fragment has been demoted or terminated.
pub(super) struct Discard {
    flag: Slot,
    /// The scope around the entry point, which termination exits.
    scope: Option<Label>,
    used: bool,
}

impl Discard {
    pub fn new(b: &Builder) -> Self {
        Self { flag: b.slot(1), scope: None, used: false }
    }

    /// Opens the scope around the entry point.
    pub fn open(&mut self, b: &Builder) {
        b.clear_slot(self.flag);
        self.scope = Some(b.begin_scope());
    }

    fn get<'b>(&self, b: &'b Builder) -> Bool<'b> {
        b.typed(b.load_slot(self.flag, b.constant(0u32), ir::Type::Bool))
    }
}

impl<'a> Emitter<'a> {
    /// Makes the invocation a helper: it runs on for its neighbours' derivatives, with no effect of its own.
    pub(super) fn demote(&mut self) -> Result<()> {
        self.require_stage(Stage::Fragment)?;
        self.discard.used = true;
        self.b.store_slot(self.discard.flag, self.b.constant(0u32), self.b.constant(true));
        Ok(())
    }

    pub(super) fn terminate(&mut self) -> Result<()> {
        self.demote()?;
        self.b.exit(self.discard.scope.expect("the entry point's scope is open"), &[]);
        Ok(())
    }

    pub(super) fn export_discard(&mut self) -> Result<()> {
        if self.discard.used { self.export(Output::Discarded, self.discard.get(self.b).value()) } else { Ok(()) }
    }

    /// The fragment's pixel.
    pub(super) fn pixel(&mut self) -> Result<Values> {
        let b = self.b;
        let position = (0..2).map(|axis| self.built_in_input(BuiltIn::FragCoord, axis, Scalar::Float(32)));
        position.map(|coordinate| Ok(b.op(ir::Op::FToS, &[coordinate?]))).collect()
    }

    pub(super) fn is_helper(&mut self) -> Bool<'a> {
        let from_start = self.import(Import::BuiltIn(BuiltIn::HelperInvocation, 0), &[], &[ir::Type::Bool])[0];
        self.b.typed::<bool>(from_start) | self.discard.get(self.b)
    }

    pub(super) fn is_helper_invocation(&mut self, it: Operation<'a>) -> Result<Object> {
        self.require_stage(Stage::Fragment)?;
        let helper = self.is_helper();
        self.result(it, [helper.value()])
    }

    /// Emits a write to memory of `class`. Helper invocations skip it, and get zeros for its `results`.
    pub(super) fn with_side_effect(
        &mut self,
        class: StorageClass,
        results: &[ir::Type],
        write: impl FnOnce(&mut Self) -> Values,
    ) -> Values {
        let b = self.b;
        self.modes.has_side_effects |= class != StorageClass::Workgroup;
        if self.request.stage != Stage::Fragment {
            return write(self);
        }
        let label = b.begin_if((!self.is_helper()).value());
        b.exit(label, &write(self));
        b.begin_else();
        b.exit(label, &results.iter().map(|&ty| b.constant(ir::Constant::zero(ty))).collect::<Vec<Value>>());
        b.end(results)
    }

    pub(super) fn derivative(&mut self, it: Operation<'a>) -> Result<Object> {
        self.require_stage(Stage::Fragment)?;
        ensure!(!self.types.measures(it.ty).is_wide(), "derivatives are of 32-bit floats");
        let axes = if matches!(it.op, Op::DPdxCoarse | Op::DPdyCoarse | Op::FwidthCoarse) { COARSE } else { FINE };
        self.map_reals(it, &|[p]| {
            let along = |[far, near]: Difference| p.single().swizzle(far) - p.single().swizzle(near);
            Real::from(match it.op {
                Op::DPdx | Op::DPdxFine | Op::DPdxCoarse => along(axes[0]),
                Op::DPdy | Op::DPdyFine | Op::DPdyCoarse => along(axes[1]),
                _ => along(axes[0]).abs() + along(axes[1]).abs(),
            })
        })
    }
}
