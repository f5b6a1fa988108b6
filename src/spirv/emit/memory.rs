//! Loads and stores, for each kind of object that a pointer can lead into.

use cranelift_entity::EntityRef;
use spirv::{MemoryAccess, StorageClass};

use super::object::{Cells, Intermediate, Object};
use super::pointer::{Pointer, Root};
use super::variables::{OwnId, VariableId};
use super::{Emitter, Operation};
use crate::ir::{self, Builder, Element, Place, Ptr, Space, U32, Value, Values};
use crate::spirv::constants::{Constant, ConstantId};
use crate::spirv::error::{Result, bail, ensure};
use crate::spirv::layout::Run;
use crate::spirv::reader::Instruction;
use crate::spirv::types::{Scalar, Type};
use crate::spirv::{Import, Stage, limits};

/// Zeroing more bytes of workgroup memory than this takes a loop.
const MAX_UNROLLED_CLEAR: u64 = 256;

impl<'a> Emitter<'a> {
    pub(super) fn load(&mut self, it: Operation<'a>) -> Result<Object> {
        let pointer = self.pointer(it.args.id(0)?)?;
        if pointer.class == StorageClass::UniformConstant {
            return self.load_handle(&pointer).map(Object::Handle);
        }
        self.check_type(pointer.pointee, it.ty)?;
        let access = MemoryAccess::from_bits_truncate(it.args.word(1).unwrap_or(0));
        let values =
            self.read(&pointer, access.intersects(MemoryAccess::VOLATILE | MemoryAccess::NON_PRIVATE_POINTER))?;
        Ok(Object::Data(Intermediate::new(it.ty, &values[..])))
    }

    pub(super) fn store(&mut self, inst: Instruction<'a>) -> Result<()> {
        let (pointer, value) = (self.pointer(inst.id(0)?)?, inst.id(1)?);
        let whole = self.as_constant(value).filter(|&constant| self.constants.type_of(constant) == pointer.pointee);
        let is_null = whole.is_some_and(|constant| *self.constants.get(constant) == Constant::Null);
        let size = self.types.measures(pointer.pointee).packed_size;
        match pointer.root {
            Root::Table(constant) if whole == Some(constant) => Ok(()),
            Root::Shared { .. } if is_null && size > MAX_UNROLLED_CLEAR && size.is_multiple_of(4) => {
                let (b, place) = (self.b, self.place(&pointer, true)?);
                b.for_each(0, size as u32, 4, |offset| place.at(offset).store(b.splat(0u32)));
                Ok(())
            }
            _ => {
                let data = self.data_of(value, pointer.pointee)?;
                self.write(&pointer, data.components())
            }
        }
    }

    pub(super) fn copy_memory(&mut self, inst: Instruction<'a>) -> Result<()> {
        let (target, source) = (self.pointer(inst.id(0)?)?, self.pointer(inst.id(1)?)?);
        self.check_type(source.pointee, target.pointee)?;
        let values = self.read(&source, true)?;
        self.write(&target, &values)
    }

    /// The components at a pointer. With `fresh`, others' writes are seen even in memory that is declared read-only.
    pub(super) fn read(&mut self, pointer: &Pointer, fresh: bool) -> Result<Values> {
        let b = self.b;
        let scalars = self.scalars(pointer.pointee)?;
        match pointer.root {
            Root::Own(variable) => Ok(self.cells(variable, pointer)?.load(b, pointer.position(b).value(), &scalars)),
            Root::Table(constant) => self.read_table(constant, pointer, &scalars),
            Root::Input(_) => self.read_input(pointer, None),
            _ => {
                let runs = pointer.layout.runs(&self.types, pointer.pointee)?;
                let place = match pointer.root {
                    Root::PushConstants => self.push_constant_place(pointer, &runs)?,
                    _ => self.place(pointer, fresh)?,
                };
                Ok(runs
                    .iter()
                    .flat_map(|run| load_run(b, displaced(place, run.offset), run.scalar, run.count))
                    .collect())
            }
        }
    }

    pub(super) fn write(&mut self, pointer: &Pointer, values: &[Value]) -> Result<()> {
        let b = self.b;
        self.charge_for(pointer.pointee)?;
        if let Root::Own(variable) = pointer.root {
            self.cells(variable, pointer)?.store(b, pointer.position(b).value(), values);
            let outputs = self.variables.own[variable].outputs.iter_mut();
            let reached = outputs.skip(pointer.displacement as usize).take(pointer.reach as usize + values.len());
            let checks = self.request.options.check && self.request.stage == Stage::Fragment;
            let mut colours = Values::new();
            for (index, (port, written)) in reached.enumerate() {
                *written = true;
                colours.extend(values.get(index).copied().filter(|_| checks && port.is_float_varying()));
            }
            return self.check_colours(&colours);
        }
        let runs = pointer.layout.runs(&self.types, pointer.pointee)?;
        let place = self.writable_place(pointer)?;
        let mut values = values.iter();
        self.with_side_effect(pointer.class, &[], |_| {
            for run in &runs {
                let stored: Values = values.by_ref().take(run.count).map(|&value| as_stored(b, value)).collect();
                displaced(place, run.offset).store_elements(element(run.scalar), &stored);
            }
            Values::new()
        });
        Ok(())
    }

    /// A variable's cells. One that is indexed at run time may stay in memory, so it counts against the limit.
    fn cells(&mut self, variable: OwnId, pointer: &Pointer) -> Result<Cells> {
        let own = &mut self.variables.own[variable];
        if pointer.reach > 0 && !std::mem::replace(&mut own.indexed, true) {
            self.variables.indexed_bytes += self.types.measures(own.ty).cell_bytes();
            limits::check(self.variables.indexed_bytes, limits::PRIVATE_BYTES, "the size of private arrays in bytes")?;
        }
        Ok(own.cells)
    }

    fn read_table(&mut self, constant: ConstantId, pointer: &Pointer, scalars: &[Scalar]) -> Result<Values> {
        let b = self.b;
        let bytes = self.table_bytes(constant)?;
        let measures = self.types.measures(self.constants.type_of(constant));
        let width = if measures.is_wide() { size_of::<u64>() } else { size_of::<u32>() };
        let first = pointer.position(b).min(measures.components.saturating_sub(scalars.len() as u64) as u32);
        if let Some(first) = first.as_constant() {
            let cells = bytes[first as usize * width..].chunks(width);
            let bits = cells.map(|cell| cell.iter().rfold(0, |high, &byte| high << 8 | u64::from(byte)));
            return Ok(scalars
                .iter()
                .zip(bits)
                .map(|(s, bits)| b.constant(ir::Constant::new(s.held_as(), bits)))
                .collect());
        }
        let place = b.table_place(&bytes).at(first * width as u32);
        let mut values = Values::new();
        for run in scalars.chunk_by(|x, y| x == y && width == size_of::<u32>()) {
            let scalar = if run[0].bits() < u32::BITS { Scalar::Int(32) } else { run[0] };
            values.extend(load_run(b, place.plus(values.len() * width), scalar, run.len()));
        }
        Ok(values)
    }

    fn push_constant_place(&mut self, pointer: &Pointer, runs: &[Run]) -> Result<Place<'a>> {
        let extent = runs.iter().map(Run::end).max().unwrap_or(0);
        let end = extent.saturating_add(u64::from(pointer.displacement) + u64::from(pointer.reach));
        limits::check(end, limits::PUSH_CONSTANT_BYTES, "the size of the push constants in bytes")?;
        self.modes.push_constant_bytes = self.modes.push_constant_bytes.max(end as u32);
        let base: Ptr = self.b.typed(self.import(Import::PushConstants, &[], &[ir::Type::I64])[0]);
        let offset = self.b.typed::<u32>(pointer.offset).min(pointer.reach);
        Ok(base.place(Space::Constant).at(offset).plus(pointer.displacement as usize))
    }

    pub(super) fn writable_place(&mut self, pointer: &Pointer) -> Result<Place<'a>> {
        let writable = match pointer.root {
            Root::Descriptor { variable, .. } => !self.is_uniform_buffer(variable),
            Root::Shared { .. } | Root::Chosen { .. } | Root::Address(_) | Root::Texel(..) => true,
            Root::Own(_) | Root::Table(_) | Root::Input(_) | Root::PushConstants => false,
        };
        ensure!(writable, "it cannot write through a {:?} pointer", pointer.class);
        self.place(pointer, true)
    }

    fn is_uniform_buffer(&self, variable: VariableId) -> bool {
        let global = &self.variables.globals[variable];
        let mut block = global.pointee;
        while let Type::Array { element, .. } = self.types[block] {
            block = element;
        }
        global.class == StorageClass::Uniform && !matches!(self.types[block], Type::Struct { buffer_block: true, .. })
    }

    /// The place of a pointer into memory that invocations share.
    fn place(&mut self, pointer: &Pointer, fresh: bool) -> Result<Place<'a>> {
        let b = self.b;
        let start = match pointer.root {
            Root::Address(address) => b.typed::<u64>(address).place(Space::Global).only_executing(),
            Root::Texel(image, ref operands) => {
                let place = self.import(Import::Image(image), operands, &[ir::Type::I64, ir::Type::I32, ir::Type::I32]);
                b.typed::<u64>(place[0])
                    .place(Space::Global)
                    .at(b.typed::<u32>(place[1]))
                    .checked(b.typed::<u32>(place[2]))
            }
            Root::Shared { start, size, .. } => {
                self.shared_memory().place(Space::Thread).plus(start as usize).checked(start + size)
            }
            _ => {
                let space = match pointer.root {
                    Root::Descriptor { variable, .. } if self.is_constant(variable, pointer, fresh) => Space::Constant,
                    _ if pointer.class == StorageClass::Workgroup => Space::Thread,
                    _ => Space::Global,
                };
                let (base, size) = self.buffer(pointer)?;
                self.check_access(pointer, size)?;
                base.place(space).checked(size)
            }
        };
        Ok(start.at(b.typed::<u32>(pointer.offset)).plus(pointer.displacement as usize))
    }

    /// Whether a load from a buffer may be moved freely.
    fn is_constant(&self, variable: VariableId, pointer: &Pointer, fresh: bool) -> bool {
        let whole = self.variables.globals[variable].decorations;
        let read_only =
            whole.is_read_only() || (pointer.read_only && !(whole.aliased || whole.coherent || whole.volatile));
        self.is_uniform_buffer(variable) || (read_only && !fresh)
    }

    fn shared_memory(&mut self) -> Ptr<'a> {
        self.b.typed(self.import(Import::SharedMemory, &[], &[ir::Type::I64])[0])
    }

    /// The address and size of the buffer or workgroup variable that a pointer leads into.
    pub(super) fn buffer(&mut self, pointer: &Pointer) -> Result<(Ptr<'a>, U32<'a>)> {
        let b = self.b;
        match pointer.root {
            Root::Descriptor { variable, element, in_block: true }
                if pointer.class != StorageClass::UniformConstant =>
            {
                let import = Import::Buffer(self.variables.globals[variable].binding());
                let buffer = self.import(import, &[element], &[ir::Type::I64, ir::Type::I32]);
                Ok((b.typed(buffer[0]), b.typed(buffer[1])))
            }
            Root::Shared { start, size, .. } => Ok((self.shared_memory() + u64::from(start), b.splat(size))),
            Root::Chosen { variable: chosen, element } => {
                // A null pointer gets an empty object, at an address that is safe to probe.
                let mut found = (b.local_address(0), b.splat(0));
                self.charge(self.variables.globals.len() as u64)?;
                for variable in self.variables.globals.keys() {
                    let matches = b.typed::<u32>(chosen).eq(variable.index() as u32 + 1);
                    if self.variables.globals[variable].class == pointer.class && matches.as_constant() != Some(false) {
                        let mut candidate = self.global_pointer(variable)?;
                        if let Root::Descriptor { .. } = candidate.root {
                            candidate.root = Root::Descriptor { variable, element, in_block: true };
                        }
                        let (base, size) = self.buffer(&candidate)?;
                        found = (matches.select(base, found.0), matches.select(size, found.1));
                    }
                }
                Ok(found)
            }
            _ => bail!(Malformed, "this {:?} pointer does not lead into a buffer", pointer.class),
        }
    }
}

fn displaced(place: Place<'_>, offset: u64) -> Place<'_> {
    place.plus(usize::try_from(offset).unwrap_or(usize::MAX))
}

fn element(scalar: Scalar) -> Element {
    match (scalar, scalar.bits()) {
        (Scalar::Float(32), _) => Element::F32,
        (_, 8) => Element::U8,
        (_, 16) => Element::U16,
        (_, 32) => Element::I32,
        _ => Element::I64,
    }
}

fn load_run(b: &Builder, place: Place<'_>, scalar: Scalar, count: usize) -> Values {
    let held = |value| match scalar {
        Scalar::Bool => b.typed::<u32>(value).ne(0).value(),
        Scalar::Float(64) => b.op(ir::Op::FromBits, &[value]),
        _ => value,
    };
    place.load_elements(element(scalar), count).into_iter().map(held).collect()
}

fn as_stored(b: &Builder, value: Value) -> Value {
    match b.ty(value) {
        ir::Type::Bool => b.typed::<bool>(value).select(1u32, 0).value(),
        ir::Type::F64 => b.op(ir::Op::ToBits, &[value]),
        _ => value,
    }
}
