//! Help for shader authors: `debugPrintfEXT`, and the checks of [`Options::check`](crate::spirv::Options::check).

use spirv::BuiltIn;

use super::Emitter;
use super::pointer::{Pointer, Root};
use crate::ir::{Bool, I32, Op, U32, Value, Values};
use crate::routines::maths::Signedness::Unsigned;
use crate::spirv::debug_info::DebugInfo;
use crate::spirv::error::{Result, error};
use crate::spirv::layout::Run;
use crate::spirv::reader::Instruction;
use crate::spirv::types::Scalar;
use crate::spirv::{Binding, Finding, Import, Printed, Report, Stage, limits};

impl<'a> Emitter<'a> {
    fn debug_info(&self) -> &DebugInfo {
        self.debug_info.get_or_init(|| DebugInfo::new(self.module))
    }

    /// Reports on the instruction in hand, from each invocation where `condition` holds, helpers aside.
    fn report(&mut self, condition: Bool<'a>, finding: Finding, operands: &[Value]) -> Result<()> {
        let b = self.b;
        if condition.as_constant() == Some(false) {
            return Ok(());
        }
        // Even a check must run once for each real vertex. A fragment that is hidden need not run for a check's sake.
        self.modes.has_side_effects |= matches!(finding, Finding::Print { .. }) || self.request.stage == Stage::Vertex;
        let condition = if self.request.stage == Stage::Fragment { condition & !self.is_helper() } else { condition };
        b.begin_if(condition.value());
        let mut args = self.invocation()?;
        args.resize(Report::INVOCATION_WORDS, b.constant(0u32));
        args.extend_from_slice(operands);
        let report = Report { finding, word_offset: self.offset, line: self.debug_info().line(self.offset) };
        self.import(Import::Report(report), &args, &[]);
        b.end(&[]);
        Ok(())
    }

    /// The numbers that tell an invocation from the others.
    fn invocation(&mut self) -> Result<Values> {
        let stage = self.request.stage;
        let mut integer = |built_in, index| self.built_in_input(built_in, index, Scalar::Int(32));
        match stage {
            Stage::Compute => (0..3).map(|axis| integer(BuiltIn::GlobalInvocationId, axis)).collect(),
            Stage::Vertex => {
                [BuiltIn::VertexIndex, BuiltIn::InstanceIndex].into_iter().map(|b| integer(b, 0)).collect()
            }
            Stage::Fragment => self.pixel(),
        }
    }

    /// The one instruction of NonSemantic.DebugPrintf.
    pub(super) fn print(&mut self, inst: Instruction<'a>) -> Result<()> {
        let (b, format) = (self.b, inst.id(4)?);
        let format = self.debug_info().string(format).ok_or_else(|| error!(Malformed, "{format} is not a string"))?;
        self.charge(format.len() as u64)?;
        let (mut kinds, mut words) = (Vec::new(), Values::new());
        for id in inst.ids(5) {
            let (shape, values) = self.numeric(id)?;
            for value in values {
                let (kind, bits) = match shape.scalar {
                    Scalar::Bool => (Printed::Int(32), b.typed::<bool>(value).select(1u64, 0).value()),
                    Scalar::Int(width) => {
                        (Printed::Int(width), self.bits_of(value, shape.scalar).resize(64, Unsigned).value())
                    }
                    Scalar::Float(_) => (Printed::Float, b.op(Op::ToBits, &[self.widened(value).double().value()])),
                };
                kinds.push(kind);
                words.extend([Op::Low, Op::High].map(|half| b.op(half, &[bits])));
            }
            limits::check(kinds.len() as u64, limits::PRINTED_NUMBERS, "the count of numbers printed at once")?;
        }
        self.report(b.splat(true), Finding::Print { format, kinds }, &words)
    }

    pub(super) fn check_index(&mut self, index: U32<'a>, length: u32) -> Result<()> {
        if !self.request.options.check {
            return Ok(());
        }
        self.report(index.ge(length), Finding::Index { length }, &[index.value()])
    }

    /// Checks an access to all that `pointer` points to, in an object of `size` bytes.
    pub(super) fn check_access(&mut self, pointer: &Pointer, size: U32<'a>) -> Result<()> {
        if !self.request.options.check {
            return Ok(());
        }
        let extent = pointer.layout.runs(&self.types, pointer.pointee)?.iter().map(Run::end).max().unwrap_or(0);
        let start = self.b.typed::<u32>(pointer.offset).to_u64() + u64::from(pointer.displacement);
        let binding = match pointer.root {
            Root::Descriptor { variable, .. } => Some(self.variables.globals[variable].binding()),
            _ => None,
        };
        let operands = [start.min(u64::from(u32::MAX)).low(), size].map(U32::value);
        self.report((start + extent.min(u32::MAX.into())).gt(size.to_u64()), Finding::Access(binding), &operands)
    }

    /// Checks that each of `coordinates` is less than its extent in `size`.
    pub(super) fn check_texel(&mut self, binding: Binding, coordinates: &[Value], size: &[I32<'a>]) -> Result<()> {
        let b = self.b;
        let beyond = coordinates.iter().zip(size).map(|(&at, extent)| b.typed::<u32>(at).ge(extent.unsigned()));
        let outside = beyond.fold(b.splat(false), |any, beyond| any | beyond);
        let operands: Values = coordinates.iter().copied().chain(size.iter().map(|extent| extent.value())).collect();
        self.report(outside, Finding::Texel(binding), &operands)
    }

    /// Checks floats on their way to a fragment shader's colour outputs.
    pub(super) fn check_colours(&mut self, floats: &[Value]) -> Result<()> {
        let nan = floats.iter().fold(self.b.splat(false), |any, &value| any | self.widened(value).is_nan());
        self.report(nan, Finding::NanColor, &[])
    }
}
