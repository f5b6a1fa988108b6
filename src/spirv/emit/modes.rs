//! Execution modes (SPIR-V §3.2.5).

use spirv::{ExecutionMode, Op};

use super::Emitter;
use super::operands::WORD;
use crate::spirv::constants::ConstantId;
use crate::spirv::error::{Result, bail, ensure};
use crate::spirv::reader::{Id, Instruction};
use crate::spirv::types::Numeric;
use crate::spirv::{Stage, limits};

impl<'a> Emitter<'a> {
    /// Takes the workgroup size from a `WorkgroupSize` constant, which overrides the execution mode.
    pub(super) fn fix_workgroup_size(&mut self, constant: ConstantId) -> Result<()> {
        let shape = self.types.numeric(self.constants.type_of(constant))?;
        ensure!(shape == Numeric { rows: 3, ..WORD }, "the workgroup size cannot be {shape}");
        let bits = self.constants.bits(&self.types, constant);
        self.modes.workgroup_size = std::array::from_fn(|axis| bits[axis] as u32);
        Ok(())
    }

    pub(super) fn read_modes(&mut self, function: Id) -> Result<()> {
        let module = self.module;
        for inst in module.modes.iter().map(|&offset| module.binary.at(offset)) {
            if inst.id(0)? == function {
                self.read_mode(inst).map_err(|error| inst.blame(error))?;
            }
        }
        if self.request.stage == Stage::Compute {
            let size = self.modes.workgroup_size;
            let invocations = size.iter().fold(1u64, |product, &extent| product.saturating_mul(extent.into()));
            ensure!(invocations > 0, "the workgroup size is missing or empty: {size:?}");
            limits::check(invocations, limits::WORKGROUP_INVOCATIONS, "the size of a workgroup")?;
        }
        Ok(())
    }

    fn read_mode(&mut self, inst: Instruction<'a>) -> Result<()> {
        use ExecutionMode::*;
        match inst.enumerant(1, ExecutionMode::from_u32)? {
            LocalSize | LocalSizeId if self.modes.workgroup_size == [0; 3] => {
                for axis in 0..3 {
                    self.modes.workgroup_size[axis] = match inst.op {
                        Op::ExecutionModeId => self.constant_bits(inst.id(2 + axis)?)? as u32,
                        _ => inst.word(2 + axis)?,
                    };
                }
            }
            EarlyFragmentTests => self.modes.early_fragment_tests = true,
            DenormPreserve if inst.word(2)? == 32 => {
                bail!(Unsupported, "DenormPreserve is not supported for f32, as exp and log do not keep denormals")
            }
            // What these ask for always holds.
            OriginUpperLeft | DenormPreserve | SignedZeroInfNanPreserve | RoundingModeRTE => {}
            MaximallyReconvergesKHR | SubgroupUniformControlFlowKHR => {}
            // These tell nothing that the code does not.
            LocalSize | LocalSizeId | DepthReplacing | StencilRefReplacingEXT => {}
            DepthGreater | DepthLess | DepthUnchanged => {}
            mode => bail!(Unsupported, "the execution mode {mode:?} is not supported"),
        }
        Ok(())
    }
}
