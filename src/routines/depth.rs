//! The depth bounds, stencil and depth tests of one sample (Vulkan, "Fragment Operations").

use ash::vk;

use crate::ir::{Bool, F32, Number, U32, Val};

/// Which tests run, without their plain numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Tests {
    /// Whether the stored depth must lie within bounds.
    pub bounds: bool,
    /// The stencil test of front faces, and of back faces.
    pub stencil: Option<[StencilOps; 2]>,
    /// How a sample's depth must compare with the stored one.
    pub depth: Option<vk::CompareOp>,
    /// Whether samples that pass store their depth.
    pub depth_write: bool,
}

/// The stencil test of one face.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StencilOps {
    /// How the reference must compare with the stored value.
    pub compare: vk::CompareOp,
    /// The update when the stencil test fails, when only the depth test fails, and when both pass.
    pub updates: [vk::StencilOp; 3],
}

/// The numbers that the tests compare, with depth in the attachment's units.
#[derive(Clone, Copy)]
pub struct Inputs<'b> {
    /// Whether the sample is covered.
    pub covered: Bool<'b>,
    /// Whether its primitive faces the front.
    pub front: Bool<'b>,
    /// The sample's depth.
    pub depth: F32<'b>,
    /// The stored depth.
    pub stored_depth: F32<'b>,
    /// The least and the greatest stored depth that pass.
    pub bounds: [F32<'b>; 2],
    /// The stored stencil value.
    pub stored_stencil: U32<'b>,
    /// The face's reference, compare mask and write mask, of 8 bits each.
    pub stencil: [U32<'b>; 3],
}

/// What the tests decide.
#[derive(Clone, Copy)]
pub struct Outcome<'b> {
    /// Whether the sample passes them all.
    pub passed: Bool<'b>,
    /// Where the stencil value is updated, and its new value.
    pub stencil: Option<(Bool<'b>, U32<'b>)>,
}

const STENCIL_MAX: u32 = u8::MAX as u32;

impl Tests {
    /// Whether any test runs.
    pub fn any(&self) -> bool {
        self.bounds || self.stencil.is_some() || self.depth.is_some()
    }

    /// Whether stencil values can change.
    pub fn writes_stencil(&self) -> bool {
        self.stencil.iter().flatten().any(|face| face.updates != [vk::StencilOp::KEEP; 3])
    }

    /// Runs the tests in the specification's order.
    pub fn run<'b>(&self, inputs: &Inputs<'b>) -> Outcome<'b> {
        let Inputs { mut covered, front, depth, stored_depth, bounds, stored_stencil: stored, stencil } = *inputs;
        if self.bounds {
            covered &= stored_depth.ge(bounds[0]) & stored_depth.le(bounds[1]);
        }
        let depth_passed = compare(self.depth.unwrap_or(vk::CompareOp::ALWAYS), depth, stored_depth);
        let Some(faces) = self.stencil else { return Outcome { passed: covered & depth_passed, stencil: None } };

        let [reference, compare_mask, write_mask] = stencil;
        let [passed_front, passed_back] =
            faces.map(|face| compare(face.compare, reference & compare_mask, stored & compare_mask));
        let stencil_passed = front.select(passed_front, passed_back);
        let [new_front, new_back] = faces.map(|face| {
            let [failed, depth_failed, passed] = face.updates.map(|op| update(op, stored, reference));
            stencil_passed.select::<u32>(depth_passed.select::<u32>(passed, depth_failed), failed)
        });
        let new = stored ^ ((stored ^ front.select::<u32>(new_front, new_back)) & write_mask);
        Outcome {
            passed: covered & stencil_passed & depth_passed,
            stencil: self.writes_stencil().then_some((covered, new)),
        }
    }
}

pub(super) fn compare<'b, T: Number>(op: vk::CompareOp, new: Val<'b, T>, stored: Val<'b, T>) -> Bool<'b> {
    match op {
        vk::CompareOp::LESS => new.lt(stored),
        vk::CompareOp::LESS_OR_EQUAL => new.le(stored),
        vk::CompareOp::GREATER => new.gt(stored),
        vk::CompareOp::GREATER_OR_EQUAL => new.ge(stored),
        vk::CompareOp::EQUAL => new.eq(stored),
        vk::CompareOp::NOT_EQUAL => new.ne(stored),
        _ => new.builder().splat(op == vk::CompareOp::ALWAYS),
    }
}

/// A stencil value's update. The write mask then cuts it to 8 bits, which is what wraps it.
fn update<'b>(op: vk::StencilOp, stored: U32<'b>, reference: U32<'b>) -> U32<'b> {
    match op {
        vk::StencilOp::ZERO => stored.builder().splat(0),
        vk::StencilOp::REPLACE => reference,
        vk::StencilOp::INCREMENT_AND_CLAMP => (stored + 1).min(STENCIL_MAX),
        vk::StencilOp::DECREMENT_AND_CLAMP => stored.max(1) - 1,
        vk::StencilOp::INVERT => !stored,
        vk::StencilOp::INCREMENT_AND_WRAP => stored + 1,
        vk::StencilOp::DECREMENT_AND_WRAP => stored - 1,
        _ => stored,
    }
}
