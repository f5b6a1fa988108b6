//! What an ID can stand for in a function.

use std::rc::Rc;

use super::image::Handle;
use super::pointer::Pointer;
use crate::ir::{self, Builder, Slot, Value, Values};
use crate::spirv::types::{Scalar, TypeId};

/// The result of an instruction that gives data: a bundle of IR values, one for each component.
///
/// It is made whole and never changed. An instruction that "modifies" a composite makes another bundle, which shares
/// the IR values that stay, so moving components about costs no code.
#[derive(Clone)]
pub(super) struct Intermediate {
    ty: TypeId,
    components: Rc<[Value]>,
    product: Option<Rc<Product>>,
}

/// The factors of a multiplication, kept so that an addition in the same block can fuse with it.
pub(super) struct Product {
    /// Numbers the block among all that are emitted.
    pub block: u32,
    pub factors: Vec<[Value; 2]>,
}

impl Intermediate {
    pub fn new(ty: TypeId, components: impl Into<Rc<[Value]>>) -> Self {
        Self { ty, components: components.into(), product: None }
    }

    pub fn with_product(self, product: Product) -> Self {
        Self { product: Some(Rc::new(product)), ..self }
    }

    pub fn ty(&self) -> TypeId {
        self.ty
    }

    pub fn components(&self) -> &[Value] {
        &self.components
    }

    pub fn product(&self) -> Option<&Product> {
        self.product.as_deref()
    }
}

#[derive(Clone)]
pub(super) enum Object {
    Data(Intermediate),
    Pointer(Pointer),
    /// An image, a sampler, or both.
    Handle(Handle),
}

impl Object {
    /// The same object with each of its IR values replaced, in a fixed order.
    pub fn map_values(&self, mut replace: impl FnMut(Value) -> Value) -> Self {
        match self {
            Self::Data(data) => {
                Self::Data(Intermediate::new(data.ty, data.components.iter().copied().map(replace).collect::<Rc<_>>()))
            }
            Self::Pointer(pointer) => {
                let mut pointer = pointer.clone();
                pointer.values_mut().for_each(|value| *value = replace(*value));
                Self::Pointer(pointer)
            }
            Self::Handle(handle) => {
                let mut handle = *handle;
                handle.values_mut().for_each(|value| *value = replace(*value));
                Self::Handle(handle)
            }
        }
    }

    pub fn values(&self) -> Values {
        let mut values = Values::new();
        self.map_values(|value| {
            values.push(value);
            value
        });
        values
    }
}

impl Scalar {
    /// The IR type that holds it.
    pub(super) fn held_as(self) -> ir::Type {
        match self {
            Self::Bool => ir::Type::Bool,
            Self::Int(64) => ir::Type::I64,
            Self::Float(32) => ir::Type::F32,
            Self::Float(64) => ir::Type::F64,
            Self::Int(_) | Self::Float(_) => ir::Type::I32,
        }
    }
}

/// A slot seen as a row of components. If any is 64 bits wide, each takes two cells.
#[derive(Clone, Copy)]
pub(super) struct Cells {
    pub slot: Slot,
    stride: u32,
}

impl Cells {
    pub fn new(b: &Builder, count: usize, wide: bool) -> Self {
        let stride = 1 + u32::from(wide);
        Self { slot: b.slot(count as u32 * stride), stride }
    }

    /// A slot that holds `values`.
    pub fn holding(b: &Builder, values: &[Value]) -> Self {
        let cells = Self::new(b, values.len(), values.iter().any(|&value| b.ty(value).cells() > 1));
        cells.store(b, b.constant(0u32), values);
        cells
    }

    fn cell(self, b: &Builder, first: Value, index: usize) -> Value {
        ((b.typed::<u32>(first) + index as u32) * self.stride).value()
    }

    /// Reads the component `index` places after `first`.
    pub fn load_one(self, b: &Builder, first: Value, index: usize, ty: ir::Type) -> Value {
        b.load_slot(self.slot, self.cell(b, first, index), ty)
    }

    pub fn load(self, b: &Builder, first: Value, scalars: &[Scalar]) -> Values {
        scalars.iter().enumerate().map(|(index, scalar)| self.load_one(b, first, index, scalar.held_as())).collect()
    }

    pub fn store(self, b: &Builder, first: Value, values: &[Value]) {
        for (index, &value) in values.iter().enumerate() {
            b.store_slot(self.slot, self.cell(b, first, index), value);
        }
    }
}
