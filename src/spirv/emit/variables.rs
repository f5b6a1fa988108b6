//! `OpVariable`: where each storage class keeps its variables.

use std::rc::Rc;
use std::sync::Arc;

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::StorageClass;

use super::object::{Cells, Object};
use super::pointer::{Pointer, Root};
use super::ports::Port;
use super::{Emitter, Operation};
use crate::spirv::constants::ConstantId;
use crate::spirv::decorations::Decorations;
use crate::spirv::error::{Result, bail, ensure};
use crate::spirv::reader::{Id, Instruction};
use crate::spirv::types::{Type, TypeId, align};
use crate::spirv::{Binding, Stage, limits};

/// Workgroup variables start at multiples of this, so that vectors do not straddle cache lines needlessly.
const SHARED_ALIGNMENT: u64 = 16;

/// A global variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct VariableId(u32);
entity_impl!(VariableId);

/// A variable of which each invocation has its own copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct OwnId(u32);
entity_impl!(OwnId);

pub(super) struct Global<'a> {
    inst: Instruction<'a>,
    /// The pointer type.
    ty: TypeId,
    pub pointee: TypeId,
    pub class: StorageClass,
    pub decorations: &'a Decorations,
    /// Where it is. A workgroup variable is placed at its first use, and another entry point's interface never.
    root: Option<Root>,
}

impl Global<'_> {
    pub fn binding(&self) -> Binding {
        Binding { set: self.decorations.set.unwrap_or(0), binding: self.decorations.binding.unwrap_or(0) }
    }
}

pub(super) struct Own {
    pub cells: Cells,
    pub ty: TypeId,
    /// Whether it is counted among the variables that are indexed at run time.
    pub indexed: bool,
    /// For an output, where each component goes and whether anything may write it.
    pub outputs: Vec<(Port, bool)>,
}

#[derive(Default)]
pub(super) struct Variables<'a> {
    pub globals: PrimaryMap<VariableId, Global<'a>>,
    pub own: PrimaryMap<OwnId, Own>,
    /// The bytes of the constants that are read through pointers.
    pub tables: FxHashMap<ConstantId, Arc<[u8]>>,
    pub indexed_bytes: u64,
}

impl<'a> Emitter<'a> {
    /// The storage class and pointee of a pointer type.
    pub(super) fn pointee(&self, ty: TypeId) -> Result<(StorageClass, TypeId)> {
        let Type::Pointer { class, pointee, .. } = self.types[ty] else {
            bail!(Malformed, "a pointer is needed, not {}", self.types.describe(ty));
        };
        Ok((class, self.type_of(pointee)?))
    }

    pub(super) fn global_variable(&mut self, inst: Instruction<'a>) -> Result<VariableId> {
        let ty = self.type_of(inst.id(0)?)?;
        let (class, pointee) = self.pointee(ty)?;
        ensure!(inst.word(2)? == class as u32, "its storage class is not its type's");
        let decorations = self.module.decorations.of(inst.id(1)?);
        Ok(self.variables.globals.push(Global { inst, ty, pointee, class, decorations, root: None }))
    }

    /// Places the global variables. Inputs and outputs count only if the entry point lists them in its `interface`.
    pub(super) fn create_globals(&mut self, interface: FxHashSet<Id>) -> Result<()> {
        for variable in self.variables.globals.keys() {
            let inst = self.variables.globals[variable].inst;
            let root = self.place_global(variable, interface.contains(&inst.id(1)?)).map_err(|e| inst.blame(e))?;
            self.variables.globals[variable].root = root;
        }
        Ok(())
    }

    fn place_global(&mut self, variable: VariableId, listed: bool) -> Result<Option<Root>> {
        let Global { inst, pointee, class, decorations, .. } = self.variables.globals[variable];
        let initialiser = inst.id(3).ok();
        Ok(Some(match class {
            StorageClass::Private => self.own_variable(inst.id(1)?, pointee, initialiser, Vec::new())?,
            StorageClass::Input if listed => Root::Input(Rc::from(self.input_ports(pointee, decorations)?)),
            StorageClass::Output if listed => {
                let ports = self.ports(pointee, decorations)?;
                let outputs = ports.into_iter().map(|port| (port, initialiser.is_some())).collect();
                self.own_variable(inst.id(1)?, pointee, initialiser, outputs)?
            }
            StorageClass::PushConstant => Root::PushConstants,
            StorageClass::Uniform | StorageClass::StorageBuffer | StorageClass::UniformConstant => {
                Root::Descriptor { variable, element: self.b.constant(0u32), in_block: false }
            }
            StorageClass::Input | StorageClass::Output | StorageClass::Workgroup => return Ok(None),
            _ => bail!(Unsupported, "a global variable cannot have the storage class {class:?}"),
        }))
    }

    pub(super) fn global_pointer(&mut self, variable: VariableId) -> Result<Pointer> {
        let Global { inst, ty, pointee, class, ref root, .. } = self.variables.globals[variable];
        let root = match root {
            Some(root) => root.clone(),
            None if class == StorageClass::Workgroup => {
                self.require_stage(Stage::Compute)?;
                let start = align(self.modes.shared_bytes.into(), SHARED_ALIGNMENT);
                let end = start.saturating_add(self.types.measures(pointee).packed_size);
                limits::check(end, limits::SHARED_BYTES, "the size of workgroup memory in bytes")?;
                self.modes.shared_bytes = end as u32;
                let root = Root::Shared { variable, start: start as u32, size: (end - start) as u32 };
                self.variables.globals[variable].root.insert(root).clone()
            }
            None => bail!(Malformed, "{} is not in the entry point's interface", inst.id(1)?),
        };
        let mut pointer = Pointer::new(self.b, ty, class, pointee, root);
        self.enter_block(&mut pointer);
        Ok(pointer)
    }

    pub(super) fn function_variable(&mut self, it: Operation<'a>, id: Id) -> Result<Object> {
        let (class, pointee) = self.pointee(it.ty)?;
        ensure!(class == StorageClass::Function, "a variable in a function cannot have the storage class {class:?}");
        let root = self.own_variable(id, pointee, it.args.id(1).ok(), Vec::new())?;
        Ok(Object::Pointer(Pointer::new(self.b, it.ty, class, pointee, root)))
    }

    /// Makes a variable that starts as its initialiser, or as zeros.
    fn own_variable(
        &mut self,
        id: Id,
        ty: TypeId,
        initialiser: Option<Id>,
        outputs: Vec<(Port, bool)>,
    ) -> Result<Root> {
        let only_value = self.module.tables.get(&id).and_then(|&value| self.as_constant(value));
        if let Some(constant) = only_value.filter(|&constant| self.constants.type_of(constant) == ty) {
            return Ok(Root::Table(constant));
        }
        let measures = *self.types.measures(ty);
        limits::check(measures.cell_bytes(), limits::PRIVATE_BYTES, "the size of a variable in bytes")?;
        self.charge_for(ty)?;
        let cells = Cells::new(self.b, measures.components as usize, measures.is_wide());
        match initialiser {
            Some(value) => cells.store(self.b, self.b.constant(0u32), self.data_of(value, ty)?.components()),
            None => self.b.clear_slot(cells.slot),
        }
        Ok(Root::Own(self.variables.own.push(Own { cells, ty, indexed: false, outputs })))
    }

    /// The bytes of a constant, with each component as wide as its cells in a variable.
    pub(super) fn table_bytes(&mut self, constant: ConstantId) -> Result<Arc<[u8]>> {
        if let Some(bytes) = self.variables.tables.get(&constant) {
            return Ok(bytes.clone());
        }
        let measures = *self.types.measures(self.constants.type_of(constant));
        self.charge(measures.weight)?;
        let width = if measures.is_wide() { size_of::<u64>() } else { size_of::<u32>() };
        let bits = self.constants.bits(&self.types, constant);
        let bytes: Arc<[u8]> = bits.into_iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(width)).collect();
        self.variables.tables.insert(constant, bytes.clone());
        Ok(bytes)
    }
}
