//! Interned types (SPIR-V §2.8), and how each one flattens into scalars.
//!
//! A value of any type is a flat list of components in declaration order, matrices column by column. Two declarations
//! with the same structure and decorations get one [`TypeId`], so comparing types is comparing numbers.

use std::fmt;
use std::rc::Rc;

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::{Dim, StorageClass};

use super::decorations::Decorations;
use super::error::{Result, bail};
use super::limits;
use super::reader::Id;

/// An interned type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct TypeId(u32);
entity_impl!(TypeId);

/// The type of one component, with its width in bits. Signedness belongs to instructions, so it is not here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Scalar {
    Bool,
    Int(u32),
    Float(u32),
}

impl Scalar {
    /// The width in memory.
    pub fn bits(self) -> u32 {
        match self {
            Self::Bool => 32,
            Self::Int(bits) | Self::Float(bits) => bits,
        }
    }

    pub fn bytes(self) -> u32 {
        self.bits() / 8
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool => write!(f, "bool"),
            Self::Int(bits) => write!(f, "int{bits}"),
            Self::Float(bits) => write!(f, "float{bits}"),
        }
    }
}

/// A scalar, vector or matrix type. A scalar has one row and a vector has one column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Numeric {
    pub scalar: Scalar,
    pub rows: usize,
    pub columns: usize,
}

impl Numeric {
    pub const fn vector(scalar: Scalar, rows: usize) -> Self {
        Self { scalar, rows, columns: 1 }
    }

    pub fn count(self) -> usize {
        self.rows * self.columns
    }

    /// The same dimensions with other components.
    pub fn of(self, scalar: Scalar) -> Self {
        Self { scalar, ..self }
    }
}

impl fmt::Display for Numeric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self { scalar, rows: 1, .. } => write!(f, "{scalar}"),
            Self { scalar, rows, columns: 1 } => write!(f, "a vector of {rows} {scalar}"),
            Self { scalar, rows, columns } => write!(f, "a {columns}x{rows} matrix of {scalar}"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Member {
    pub ty: TypeId,
    pub decorations: Decorations,
    /// The index of its first component in the structure.
    pub first: u64,
    /// Its offset where the module gives no layout.
    pub packed_offset: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct ImageType {
    pub texel: Scalar,
    pub dim: Dim,
    pub arrayed: bool,
    pub multisampled: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Type {
    Void,
    Scalar {
        scalar: Scalar,
        signed: bool,
    },
    Vector {
        element: TypeId,
        count: u32,
    },
    Matrix {
        column: TypeId,
        count: u32,
    },
    /// A runtime array has no `length`.
    Array {
        element: TypeId,
        length: Option<u32>,
        stride: Option<u32>,
    },
    Struct {
        members: Rc<[Member]>,
        buffer_block: bool,
    },
    /// The pointee stays an ID, since a structure may point to itself.
    Pointer {
        class: StorageClass,
        pointee: Id,
        stride: Option<u32>,
    },
    Image(ImageType),
    Sampler,
    SampledImage(ImageType),
    Function,
}

/// The components of a device address.
const ADDRESS: &[Scalar] = &[Scalar::Int(64)];
/// The components of a variable pointer held as data: which variable, which descriptor, and the offset. Whatever they
/// are, they lead nowhere unsafe.
const VARIABLE_POINTER: &[Scalar] = &[Scalar::Int(32); 3];

/// The components of a pointer of `class` while it is stored, selected or part of a composite.
fn pointer_components(class: StorageClass) -> &'static [Scalar] {
    if class == StorageClass::PhysicalStorageBuffer { ADDRESS } else { VARIABLE_POINTER }
}

/// What follows from a type's structure. Sizes saturate, and the limits refuse them where they are used.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Measures {
    pub components: u64,
    /// The size and alignment where the module gives no layout.
    pub packed_size: u64,
    pub packed_alignment: u64,
    pub numeric: Option<Numeric>,
    /// How many steps a walk over all its parts takes; at least its components.
    pub weight: u64,
    depth: u64,
}

impl Measures {
    /// Whether any component has 64 bits.
    pub fn is_wide(&self) -> bool {
        self.packed_alignment == size_of::<u64>() as u64
    }

    /// The size of a variable that each invocation has.
    pub fn cell_bytes(&self) -> u64 {
        self.components.saturating_mul(self.packed_alignment.max(size_of::<u32>() as u64))
    }
}

#[derive(Debug, Default)]
pub(super) struct Types {
    types: PrimaryMap<TypeId, (Type, Measures)>,
    interned: FxHashMap<Type, TypeId>,
}

impl std::ops::Index<TypeId> for Types {
    type Output = Type;

    fn index(&self, ty: TypeId) -> &Type {
        &self.types[ty].0
    }
}

impl Types {
    pub fn intern(&mut self, ty: Type) -> Result<TypeId> {
        if let Some(&known) = self.interned.get(&ty) {
            return Ok(known);
        }
        let measures = self.measure(&ty)?;
        limits::check(measures.depth, limits::TYPE_DEPTH, "the nesting of types")?;
        let id = self.types.push((ty.clone(), measures));
        self.interned.insert(ty, id);
        Ok(id)
    }

    /// Interns a structure of members with their decorations.
    pub fn intern_struct(&mut self, fields: &[(TypeId, Decorations)], buffer_block: bool) -> Result<TypeId> {
        let (mut first, mut end) = (0u64, 0u64);
        let members = fields.iter().map(|&(ty, decorations)| {
            let measures = self.measures(ty);
            let member = Member { ty, decorations, first, packed_offset: align(end, measures.packed_alignment) };
            first = first.saturating_add(measures.components);
            end = member.packed_offset.saturating_add(measures.packed_size);
            member
        });
        let members = members.collect();
        self.intern(Type::Struct { members, buffer_block })
    }

    pub fn measures(&self, ty: TypeId) -> &Measures {
        &self.types[ty].1
    }

    pub fn components(&self, ty: TypeId) -> u64 {
        self.measures(ty).components
    }

    pub fn numeric(&self, ty: TypeId) -> Result<Numeric> {
        let Some(numeric) = self.measures(ty).numeric else {
            bail!(Malformed, "a scalar, vector or matrix is needed, not {}", self.describe(ty));
        };
        Ok(numeric)
    }

    /// The element type and length of a vector, matrix or sized array.
    pub fn elements(&self, ty: TypeId) -> Option<(TypeId, u32)> {
        match self[ty] {
            Type::Vector { element, count }
            | Type::Matrix { column: element, count }
            | Type::Array { element, length: Some(count), .. } => Some((element, count)),
            _ => None,
        }
    }

    /// How many parts a composite has.
    pub fn part_count(&self, ty: TypeId) -> Option<usize> {
        match &self[ty] {
            Type::Struct { members, .. } => Some(members.len()),
            _ => self.elements(ty).map(|(_, count)| count as usize),
        }
    }

    /// The type of a composite's part `index`, and where the part's components start.
    pub fn part(&self, ty: TypeId, index: u32) -> Result<(TypeId, u64)> {
        let part = match &self[ty] {
            Type::Struct { members, .. } => members.get(index as usize).map(|member| (member.ty, member.first)),
            _ => self
                .elements(ty)
                .filter(|&(_, count)| index < count)
                .map(|(element, _)| (element, self.components(element).saturating_mul(index.into()))),
        };
        let Some(part) = part else { bail!(Malformed, "{} has no part {index}", self.describe(ty)) };
        Ok(part)
    }

    /// The type of each component in order. The caller has checked that their number is bearable.
    pub fn scalars(&self, ty: TypeId) -> SmallVec<[Scalar; 4]> {
        let mut scalars = SmallVec::new();
        self.push_scalars(ty, &mut scalars);
        scalars
    }

    fn push_scalars(&self, ty: TypeId, out: &mut SmallVec<[Scalar; 4]>) {
        match &self[ty] {
            _ if self.components(ty) == 0 => {}
            Type::Scalar { scalar, .. } => out.push(*scalar),
            Type::Pointer { class, .. } => out.extend_from_slice(pointer_components(*class)),
            Type::Struct { members, .. } => members.iter().for_each(|member| self.push_scalars(member.ty, out)),
            _ => {
                let Some((element, count)) = self.elements(ty) else { return };
                let start = out.len();
                self.push_scalars(element, out);
                let first = SmallVec::<[Scalar; 4]>::from_slice(&out[start..]);
                (1..count).for_each(|_| out.extend_from_slice(&first));
            }
        }
    }

    /// A few words for an error message.
    pub fn describe(&self, ty: TypeId) -> String {
        match &self[ty] {
            Type::Scalar { .. } | Type::Vector { .. } | Type::Matrix { .. } => {
                self.measures(ty).numeric.map(|numeric| numeric.to_string()).unwrap_or_default()
            }
            Type::Array { length: Some(length), .. } => format!("an array of {length}"),
            Type::Array { length: None, .. } => "a runtime array".to_owned(),
            Type::Struct { members, .. } => format!("a structure of {}", members.len()),
            Type::Pointer { class, .. } => format!("a {class:?} pointer"),
            Type::Void => "void".to_owned(),
            Type::Image(_) => "an image".to_owned(),
            Type::Sampler => "a sampler".to_owned(),
            Type::SampledImage(_) => "a sampled image".to_owned(),
            Type::Function => "a function".to_owned(),
        }
    }

    fn measure(&self, ty: &Type) -> Result<Measures> {
        let leaves = |scalars: &[Scalar], numeric| Measures {
            components: scalars.len() as u64,
            packed_size: scalars.iter().map(|scalar| u64::from(scalar.bytes())).sum(),
            packed_alignment: scalars[0].bytes().into(),
            numeric,
            weight: scalars.len() as u64,
            depth: 0,
        };
        let repeated = |element, count: u32, numeric: Option<Numeric>| {
            let one: &Measures = self.measures(element);
            Measures {
                components: one.components.saturating_mul(count.into()),
                packed_size: one.packed_size.saturating_mul(count.into()),
                packed_alignment: one.packed_alignment,
                numeric,
                weight: one.weight.max(1).saturating_mul(count.into()).saturating_add(numeric.is_none().into()),
                depth: one.depth + 1,
            }
        };
        Ok(match *ty {
            Type::Scalar { scalar, .. } => leaves(&[scalar], Some(Numeric::vector(scalar, 1))),
            Type::Pointer { class, .. } => leaves(pointer_components(class), None),
            Type::Vector { element, count } => match self.numeric(element)? {
                Numeric { scalar, rows: 1, .. } if (2..=4).contains(&count) => {
                    repeated(element, count, Some(Numeric::vector(scalar, count as usize)))
                }
                other => bail!(Malformed, "a vector has 2 to 4 scalars, not {count} of {other}"),
            },
            Type::Matrix { column, count } => match self.numeric(column)? {
                vector @ Numeric { scalar: Scalar::Float(_), rows: 2.., columns: 1 } if (2..=4).contains(&count) => {
                    repeated(column, count, Some(Numeric { columns: count as usize, ..vector }))
                }
                other => bail!(Malformed, "a matrix has 2 to 4 float vectors, not {count} of {other}"),
            },
            Type::Array { element, length, .. } => repeated(element, length.unwrap_or(0), None),
            Type::Struct { ref members, .. } => members.iter().fold(Measures::default(), |whole, member| {
                let part = self.measures(member.ty);
                let packed_alignment = whole.packed_alignment.max(part.packed_alignment);
                Measures {
                    components: member.first.saturating_add(part.components),
                    packed_size: align(member.packed_offset.saturating_add(part.packed_size), packed_alignment),
                    packed_alignment,
                    numeric: None,
                    weight: whole.weight.saturating_add(part.weight).saturating_add(1),
                    depth: whole.depth.max(part.depth + 1),
                }
            }),
            Type::Void | Type::Image(_) | Type::Sampler | Type::SampledImage(_) | Type::Function => Measures::default(),
        })
    }
}

/// Rounds `offset` up, saturating. Types without components have an alignment of zero.
pub(super) fn align(offset: u64, alignment: u64) -> u64 {
    offset.checked_next_multiple_of(alignment.max(1)).unwrap_or(u64::MAX)
}
