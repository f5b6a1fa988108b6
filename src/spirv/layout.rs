//! Where the parts of a composite lie.

use spirv::StorageClass;

use super::error::{Result, bail, error};
use super::types::{Member, Scalar, Type, TypeId, Types};

/// The rule that places parts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Rule {
    /// One after another, counted in components: for an invocation's own variables.
    #[default]
    Components,
    /// In bytes, each scalar aligned to its size: for workgroup variables.
    Packed,
    /// In bytes, as the decorations say (SPIR-V §2.16.2): std140, std430 and scalar layouts alike.
    Explicit,
}

/// A rule, with what a structure member's decorations say of the matrices inside it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Layout {
    pub rule: Rule,
    matrix_stride: Option<u32>,
    row_major: bool,
    /// The distance between the components of a row-major matrix's column.
    component_stride: Option<u32>,
}

/// Adjacent scalars of one vector, which one access can move.
#[derive(Clone, Copy, Debug)]
pub(super) struct Run {
    pub offset: u64,
    pub scalar: Scalar,
    pub count: usize,
}

impl Run {
    pub fn end(&self) -> u64 {
        self.offset.saturating_add(u64::from(self.scalar.bytes()) * self.count as u64)
    }
}

impl Layout {
    pub fn new(rule: Rule) -> Self {
        Self { rule, ..Self::default() }
    }

    /// The offset of a structure's member, and the layout inside it.
    pub fn member(self, member: &Member) -> Result<(u64, Self)> {
        let decorations = &member.decorations;
        let offset = match self.rule {
            Rule::Components => member.first,
            Rule::Packed => member.packed_offset,
            Rule::Explicit => {
                decorations.offset.ok_or_else(|| error!(Malformed, "a member of a block has no Offset"))?.into()
            }
        };
        let inner = Self { matrix_stride: decorations.matrix_stride, row_major: decorations.row_major, ..self };
        Ok((offset, inner))
    }

    /// The element type of a vector, matrix or array, the distance between its elements, and the layout inside one.
    pub fn element(self, types: &Types, ty: TypeId) -> Result<(TypeId, u64, Self)> {
        let mut inner = self;
        let (element, explicit) = match types[ty] {
            Type::Array { element, stride, .. } => (element, stride),
            Type::Vector { element, .. } => {
                (element, self.component_stride.or(Some(types.numeric(ty)?.scalar.bytes())))
            }
            Type::Matrix { column, .. } if self.row_major => {
                inner.component_stride = self.matrix_stride;
                (column, self.matrix_stride.and(Some(types.numeric(ty)?.scalar.bytes())))
            }
            Type::Matrix { column, .. } => (column, self.matrix_stride),
            _ => bail!(Malformed, "{} has no elements", types.describe(ty)),
        };
        let stride = match self.rule {
            Rule::Components => types.components(element),
            Rule::Packed => types.measures(element).packed_size,
            Rule::Explicit => {
                explicit.ok_or_else(|| error!(Malformed, "{} in a block has no stride", types.describe(ty)))?.into()
            }
        };
        Ok((element, stride, inner))
    }

    /// The runs that hold each component of `ty` in order, under a rule that counts bytes. The caller has checked that
    /// their number is bearable.
    pub fn runs(self, types: &Types, ty: TypeId) -> Result<Vec<Run>> {
        let mut runs = Vec::new();
        self.push_runs(types, ty, 0, &mut runs)?;
        Ok(runs)
    }

    fn push_runs(self, types: &Types, ty: TypeId, offset: u64, out: &mut Vec<Run>) -> Result<()> {
        match &types[ty] {
            _ if types.components(ty) == 0 => {}
            Type::Scalar { scalar, .. } => out.push(Run { offset, scalar: *scalar, count: 1 }),
            Type::Pointer { class: StorageClass::PhysicalStorageBuffer, .. } => {
                out.push(Run { offset, scalar: Scalar::Int(64), count: 1 });
            }
            Type::Vector { count, .. } if self.rule != Rule::Explicit || self.component_stride.is_none() => {
                out.push(Run { offset, scalar: types.numeric(ty)?.scalar, count: *count as usize });
            }
            Type::Struct { members, .. } => {
                for member in members.iter() {
                    let (within, inner) = self.member(member)?;
                    inner.push_runs(types, member.ty, offset.saturating_add(within), out)?;
                }
            }
            _ => {
                let Some((_, count)) = types.elements(ty) else {
                    bail!(Malformed, "{} cannot be held in memory", types.describe(ty));
                };
                let (element, stride, inner) = self.element(types, ty)?;
                let start = out.len();
                inner.push_runs(types, element, offset, out)?;
                let first = out[start..].to_vec();
                for shift in (1..count).map(|index| stride.saturating_mul(index.into())) {
                    out.extend(first.iter().map(|run| Run { offset: run.offset.saturating_add(shift), ..*run }));
                }
            }
        }
        Ok(())
    }
}
