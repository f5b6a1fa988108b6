//! Inputs and outputs: the location or built-in of each component (Vulkan, "Location and Component Assignment").

use spirv::BuiltIn;

use super::Emitter;
use super::object::Cells;
use super::pointer::{Pointer, Root};
use crate::ir::{self, Op, Value, Values};
use crate::routines::maths::{Int, Signedness};
use crate::spirv::decorations::Decorations;
use crate::spirv::error::{Result, bail, ensure};
use crate::spirv::types::{Scalar, Type, TypeId};
use crate::spirv::{Import, Input, Interpolation, Location, Output, Position, Stage, limits};

const COMPONENTS_PER_LOCATION: u32 = 4;

/// One component of an input or output variable.
#[derive(Clone, Copy)]
pub(super) struct Port {
    scalar: Scalar,
    signed: bool,
    link: Link,
}

#[derive(Clone, Copy)]
enum Link {
    BuiltIn(BuiltIn, u32),
    /// `word` counts 32-bit components from the start of location 0.
    Location {
        word: u32,
        second_colour: bool,
        interpolation: Interpolation,
        at: Position,
    },
}

impl Port {
    /// Whether it is a float that has a location.
    pub fn is_float_varying(&self) -> bool {
        matches!((self.scalar, self.link), (Scalar::Float(_), Link::Location { .. }))
    }
}

fn location(word: u32) -> Location {
    Location { location: word / COMPONENTS_PER_LOCATION, component: word % COMPONENTS_PER_LOCATION }
}

impl<'a> Emitter<'a> {
    pub(super) fn ports(&mut self, ty: TypeId, decorations: &Decorations) -> Result<Vec<Port>> {
        let most = limits::LOCATIONS * u64::from(COMPONENTS_PER_LOCATION);
        limits::check(self.types.components(ty), most, "the number of components of an input or output")?;
        self.charge_for(ty)?;
        let mut ports = Vec::new();
        self.push_ports(ty, decorations, &mut decorations.location.clone(), &mut ports)?;
        Ok(ports)
    }

    pub(super) fn input_ports(&mut self, ty: TypeId, decorations: &Decorations) -> Result<Vec<Port>> {
        let ports = self.ports(ty, decorations)?;
        let per_sample = |port: &Port| {
            matches!(
                port.link,
                Link::BuiltIn(BuiltIn::SampleId | BuiltIn::SamplePosition, _)
                    | Link::Location { at: Position::Sample, .. }
            )
        };
        self.modes.per_sample |= self.request.stage == Stage::Fragment && ports.iter().any(per_sample);
        Ok(ports)
    }

    /// Assigns the components of `ty`, from the location `next` on.
    fn push_ports(&self, ty: TypeId, outer: &Decorations, next: &mut Option<u32>, out: &mut Vec<Port>) -> Result<()> {
        if let Some(built_in) = outer.built_in {
            let port = |(scalar, index)| Port { scalar, signed: false, link: Link::BuiltIn(built_in, index) };
            out.extend(self.types.scalars(ty).into_iter().zip(0..).map(port));
            return Ok(());
        }
        match (&self.types[ty], self.types.elements(ty)) {
            _ if self.types.components(ty) == 0 => Ok(()),
            (Type::Struct { members, .. }, _) => members.iter().try_for_each(|member| {
                *next = member.decorations.location.or(*next);
                self.push_ports(member.ty, &member.decorations.or(outer), next, out)
            }),
            (Type::Vector { .. }, Some((element, count))) => self.push_vector(element, count, outer, next, out),
            (_, Some((element, count))) => (0..count).try_for_each(|_| self.push_ports(element, outer, next, out)),
            _ => self.push_vector(ty, 1, outer, next, out),
        }
    }

    fn push_vector(
        &self,
        element: TypeId,
        count: u32,
        decorations: &Decorations,
        next: &mut Option<u32>,
        out: &mut Vec<Port>,
    ) -> Result<()> {
        let Type::Scalar { scalar: scalar @ (Scalar::Int(_) | Scalar::Float(_)), signed } = self.types[element] else {
            bail!(Malformed, "an input or output cannot hold {}", self.types.describe(element));
        };
        let Some(first) = *next else { bail!(Malformed, "an input or output has no Location") };
        let (words, component) = (scalar.held_as().cells(), decorations.component.unwrap_or(0));
        ensure!(component < COMPONENTS_PER_LOCATION, "a location has no Component {component}");
        let end = first.saturating_add((component + count * words).div_ceil(COMPONENTS_PER_LOCATION));
        limits::check(end.into(), limits::LOCATIONS, "the number of locations")?;
        *next = Some(end);

        let interpolation = match scalar {
            Scalar::Float(16 | 32) if !decorations.flat && decorations.no_perspective => Interpolation::Linear,
            Scalar::Float(16 | 32) if !decorations.flat => Interpolation::Perspective,
            _ => Interpolation::Flat,
        };
        let at = match (decorations.sample, decorations.centroid) {
            (true, _) => Position::Sample,
            (_, true) => Position::Centroid,
            _ => Position::Default,
        };
        let (start, second_colour) = (first * COMPONENTS_PER_LOCATION + component, decorations.index == Some(1));
        let link = |index| Link::Location { word: start + index * words, second_colour, interpolation, at };
        out.extend((0..count).map(|index| Port { scalar, signed, link: link(index) }));
        Ok(())
    }

    /// The components at a pointer to an input, interpolated `at` a position with its operands or else as declared.
    pub(super) fn read_input(&mut self, pointer: &Pointer, at: Option<(Position, &[Value])>) -> Result<Values> {
        let Root::Input(ports) = &pointer.root else { bail!(Malformed, "its operand is not an input") };
        let scalars = self.scalars(pointer.pointee)?;
        self.charge(pointer.reach.into())?;
        let reached = ports.iter().skip(pointer.displacement as usize).take(pointer.reach as usize + scalars.len());
        let values = reached.map(|port| self.input(port, at)).collect::<Result<Values>>()?;
        Ok(if pointer.reach == 0 {
            values
        } else {
            Cells::holding(self.b, &values).load(self.b, pointer.offset, &scalars)
        })
    }

    fn input(&mut self, port: &Port, requested: Option<(Position, &[Value])>) -> Result<Value> {
        let b = self.b;
        let (word, interpolation, declared) = match port.link {
            Link::BuiltIn(built_in, index) => return self.built_in_input(built_in, index, port.scalar),
            Link::Location { word, interpolation, at, .. } => (word, interpolation, at),
        };
        ensure!(self.request.stage != Stage::Compute, "a compute shader has no inputs but built-ins");
        let (at, operands) = match (requested, declared) {
            _ if interpolation == Interpolation::Flat || self.request.stage == Stage::Vertex => {
                (Position::Default, &[][..])
            }
            (Some(requested), _) => requested,
            // Such an input makes the shader run for each sample, and that is then the default position.
            (None, Position::Sample) => (Position::Default, &[][..]),
            (None, declared) => (declared, &[][..]),
        };
        let mut import = |word, ty| {
            self.import(Import::Input(Input { location: location(word), ty, interpolation, at }), operands, &[ty])[0]
        };
        Ok(match port.scalar {
            Scalar::Float(16) => b.op(Op::FloatToHalf, &[import(word, ir::Type::F32)]),
            Scalar::Float(32) => import(word, ir::Type::F32),
            Scalar::Int(width @ ..=32) => {
                Int::new(b, import(word, ir::Type::I32), 32).resize(width, Signedness::Unsigned).value()
            }
            scalar => {
                let bits = b.op(Op::Join, &[import(word, ir::Type::I32), import(word + 1, ir::Type::I32)]);
                self.with_bits(Int::new(b, bits, 64), scalar)
            }
        })
    }

    /// Hands over the final value of each output that anything may have written.
    pub(super) fn export_outputs(&mut self) -> Result<()> {
        let b = self.b;
        for own in std::mem::take(&mut self.variables.own).values() {
            for (index, (port, _)) in own.outputs.iter().enumerate().filter(|(_, (_, written))| *written) {
                self.output(port, own.cells.load_one(b, b.constant(0u32), index, port.scalar.held_as()))?;
            }
        }
        Ok(())
    }

    fn output(&mut self, port: &Port, value: Value) -> Result<()> {
        let (first, second_colour) = match port.link {
            Link::BuiltIn(built_in, index) => return self.built_in_output(built_in, index, port.scalar, value),
            Link::Location { word, second_colour, .. } => (word, second_colour),
        };
        ensure!(self.request.stage != Stage::Compute, "a compute shader has no outputs");
        let signedness = if port.signed { Signedness::Signed } else { Signedness::Unsigned };
        let words: Values = match port.scalar {
            Scalar::Float(16 | 32) => [self.widened(value).value()].into_iter().collect(),
            scalar => {
                let bits = self.bits_of(value, scalar).resize(scalar.bits().max(32), signedness);
                bits.parts(32).map(Int::value).collect()
            }
        };
        for (value, place) in words.into_iter().zip((first..).map(location)) {
            let output = if second_colour { Output::SecondColor(place.component) } else { Output::Location(place) };
            self.export(output, value)?;
        }
        Ok(())
    }

    pub(super) fn export(&mut self, output: Output, value: Value) -> Result<()> {
        ensure!(!self.import_ids.contains_key(&Import::Output(output)), "two outputs are both {output:?}");
        self.import(Import::Output(output), &[value], &[]);
        Ok(())
    }
}
