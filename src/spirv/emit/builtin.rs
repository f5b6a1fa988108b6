//! Built-in variables (Vulkan, "Built-In Variables"): which stage has each, and those that the shader derives itself.

use spirv::BuiltIn::{self, *};

use super::Emitter;
use crate::ir::{self, U32, Value};
use crate::routines::subgroup;
use crate::spirv::Stage::{Compute, Fragment, Vertex};
use crate::spirv::error::{Result, bail, ensure};
use crate::spirv::types::Scalar;
use crate::spirv::{Import, Output, limits};

const INT: Scalar = Scalar::Int(32);
const FLOAT: Scalar = Scalar::Float(32);

fn check(built_in: BuiltIn, index: u32, found: Scalar, (scalar, count): (Scalar, u32)) -> Result<()> {
    ensure!(found == scalar && index < count, "the built-in {built_in:?} has at most {count} of {scalar}");
    Ok(())
}

impl<'a> Emitter<'a> {
    pub(super) fn built_in_input(&mut self, built_in: BuiltIn, index: u32, scalar: Scalar) -> Result<Value> {
        let form = match (self.request.stage, built_in) {
            (Vertex, VertexIndex | InstanceIndex | BaseVertex | BaseInstance | DrawIndex | ViewIndex) => (INT, 1),
            (Fragment, FragCoord) => (FLOAT, 4),
            (Fragment, PointCoord | SamplePosition) => (FLOAT, 2),
            (Fragment, ClipDistance | CullDistance) => (FLOAT, limits::CLIP_DISTANCES),
            (Fragment, FrontFacing | HelperInvocation) => (Scalar::Bool, 1),
            (Fragment, SampleId | SampleMask | PrimitiveId | Layer | ViewportIndex | ViewIndex) => (INT, 1),
            (Compute, LocalInvocationId | GlobalInvocationId | WorkgroupId | NumWorkgroups | WorkgroupSize) => (INT, 3),
            (Compute, LocalInvocationIndex | SubgroupId | NumSubgroups) => (INT, 1),
            (_, DeviceIndex | SubgroupSize | SubgroupLocalInvocationId) => (INT, 1),
            (_, SubgroupEqMask | SubgroupGeMask | SubgroupGtMask | SubgroupLeMask | SubgroupLtMask) => (INT, 4),
            (stage, _) => bail!(Unsupported, "a {stage:?} shader has no built-in input {built_in:?}"),
        };
        check(built_in, index, scalar, form)?;
        Ok(match built_in {
            HelperInvocation => self.is_helper().value(),
            _ if scalar == INT => self.integer_built_in(built_in, index).value(),
            _ => self.import(Import::BuiltIn(built_in, index), &[], &[scalar.held_as()])[0],
        })
    }

    fn integer_built_in(&mut self, built_in: BuiltIn, index: u32) -> U32<'a> {
        let (b, size) = (self.b, self.modes.workgroup_size);
        match built_in {
            DeviceIndex => b.splat(0),
            SubgroupSize => b.splat(subgroup::SIZE),
            WorkgroupSize => b.splat(size[index as usize]),
            NumSubgroups => b.splat(size.iter().product::<u32>().div_ceil(subgroup::SIZE)),
            SubgroupId => self.integer_built_in(LocalInvocationIndex, 0) / subgroup::SIZE,
            GlobalInvocationId => {
                let first = self.integer_built_in(WorkgroupId, index) * size[index as usize];
                first + self.integer_built_in(LocalInvocationId, index)
            }
            SubgroupLocalInvocationId => {
                self.modes.uses_subgroups = true;
                subgroup::invocation(b)
            }
            SubgroupEqMask | SubgroupGeMask | SubgroupGtMask | SubgroupLeMask | SubgroupLtMask => {
                let own = b.splat(u32::from(index == 0)) << self.integer_built_in(SubgroupLocalInvocationId, 0);
                let everyone = if index == 0 { subgroup::EVERYONE } else { 0 };
                let before = (own - 1) & everyone;
                match built_in {
                    SubgroupEqMask => own,
                    SubgroupLtMask => before,
                    SubgroupLeMask => before | own,
                    SubgroupGeMask => before ^ everyone,
                    _ => (before | own) ^ everyone,
                }
            }
            _ => b.typed(self.import(Import::BuiltIn(built_in, index), &[], &[ir::Type::I32])[0]),
        }
    }

    pub(super) fn built_in_output(
        &mut self,
        built_in: BuiltIn,
        index: u32,
        scalar: Scalar,
        value: Value,
    ) -> Result<()> {
        let form = match (self.request.stage, built_in) {
            (Vertex, Position) => (FLOAT, 4),
            (Vertex, ClipDistance | CullDistance) => (FLOAT, limits::CLIP_DISTANCES),
            (Vertex, PointSize) | (Fragment, FragDepth) => (FLOAT, 1),
            (Vertex, Layer | ViewportIndex) | (Fragment, SampleMask | FragStencilRefEXT) => (INT, 1),
            (stage, _) => bail!(Unsupported, "a {stage:?} shader has no built-in output {built_in:?}"),
        };
        check(built_in, index, scalar, form)?;
        self.export(Output::BuiltIn(built_in, index), value)
    }
}
