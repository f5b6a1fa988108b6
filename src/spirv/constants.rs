//! Interned constants, and the values that specialise them.
//!
//! A constant's key is its type and its bits, never its numeric value: 0.0 and -0.0 stay apart, as do NaNs with
//! different payloads, and an integer and a float with the same bits.

use std::collections::BTreeMap;
use std::rc::Rc;

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;

use super::types::{Type, TypeId, Types};

/// Values for a shader's specialisation constants, by `SpecId`. A constant that has none keeps its default.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Specialisation(BTreeMap<u32, u64>);

impl Specialisation {
    /// Gives constant `id` the value in `bytes`, which are in the host's order. A Boolean is true unless it is zero.
    pub fn set(&mut self, id: u32, bytes: &[u8]) -> &mut Self {
        let bytes = &bytes[..bytes.len().min(size_of::<u64>())];
        let append = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
        let bits =
            if cfg!(target_endian = "little") { bytes.iter().rfold(0, append) } else { bytes.iter().fold(0, append) };
        self.0.insert(id, bits);
        self
    }

    pub(super) fn get(&self, id: u32) -> Option<u64> {
        self.0.get(&id).copied()
    }
}

/// An interned constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct ConstantId(u32);
entity_impl!(ConstantId);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Constant {
    /// A scalar's bits, zero-extended.
    Scalar(u64),
    /// The parts of a composite, whose components are theirs in order.
    Composite(Rc<[ConstantId]>),
    /// Every bit is zero.
    Null,
}

#[derive(Debug, Default)]
pub(super) struct Constants {
    constants: PrimaryMap<ConstantId, (TypeId, Constant)>,
    interned: FxHashMap<(TypeId, Constant), ConstantId>,
}

impl Constants {
    pub fn intern(&mut self, types: &Types, ty: TypeId, constant: Constant) -> ConstantId {
        let constant = match (constant, &types[ty]) {
            (Constant::Null, Type::Scalar { .. }) => Constant::Scalar(0),
            (Constant::Scalar(bits), Type::Scalar { scalar, .. }) => {
                Constant::Scalar(bits & (u64::MAX >> (64 - scalar.bits())))
            }
            (constant, _) => constant,
        };
        *self.interned.entry((ty, constant)).or_insert_with_key(|key| self.constants.push(key.clone()))
    }

    /// Interns the constant of type `ty` whose components are the next of `bits`.
    pub fn intern_bits(&mut self, types: &Types, ty: TypeId, bits: &mut dyn Iterator<Item = u64>) -> ConstantId {
        let mut part = |ty| self.intern_bits(types, ty, bits);
        let constant = match (&types[ty], types.elements(ty)) {
            _ if types.components(ty) == 0 => Constant::Null,
            (Type::Struct { members, .. }, _) => Constant::Composite(members.iter().map(|m| part(m.ty)).collect()),
            (_, Some((element, count))) => Constant::Composite((0..count).map(|_| part(element)).collect()),
            (Type::Scalar { .. }, _) => Constant::Scalar(bits.next().unwrap_or(0)),
            _ => {
                bits.take(types.components(ty) as usize).for_each(drop);
                Constant::Null
            }
        };
        self.intern(types, ty, constant)
    }

    pub fn type_of(&self, id: ConstantId) -> TypeId {
        self.constants[id].0
    }

    pub fn get(&self, id: ConstantId) -> &Constant {
        &self.constants[id].1
    }

    /// The bits of each component in order. The caller has checked that their number is bearable.
    pub fn bits(&self, types: &Types, id: ConstantId) -> Vec<u64> {
        let mut bits = Vec::new();
        self.push_bits(types, id, &mut bits);
        bits
    }

    fn push_bits(&self, types: &Types, id: ConstantId, out: &mut Vec<u64>) {
        let count = types.components(self.type_of(id)) as usize;
        match self.get(id) {
            Constant::Scalar(bits) => out.push(*bits),
            Constant::Composite(parts) if count > 0 => parts.iter().for_each(|&part| self.push_bits(types, part, out)),
            _ => out.resize(out.len() + count, 0),
        }
    }
}

#[cfg(test)]
mod tests {
    use half::f16;
    use rustc_hash::FxHashSet;

    use super::*;
    use crate::spirv::types::Scalar;

    #[test]
    fn the_key_is_the_type_and_the_bits() {
        let (mut types, mut constants) = (Types::default(), Constants::default());
        let mut intern = |scalar, constant| {
            let ty = types.intern(Type::Scalar { scalar, signed: false }).unwrap();
            constants.intern(&types, ty, constant)
        };
        let single = |x: f32| (Scalar::Float(32), u64::from(x.to_bits()));
        let keys = [
            (Scalar::Float(16), f16::ONE.to_bits().into()),
            (Scalar::Float(64), 1f64.to_bits()),
            (Scalar::Int(32), 1f32.to_bits().into()),
            (Scalar::Float(32), 0x7fc0_0001),
            (Scalar::Float(32), 0x7fc0_0002),
            single(1.0),
            single(0.0),
            single(-0.0),
        ];
        let mut all = || keys.map(|(scalar, bits)| intern(scalar, Constant::Scalar(bits)));
        let first = all();
        assert_eq!(first.iter().collect::<FxHashSet<_>>().len(), keys.len());
        assert_eq!(all(), first);
        assert_eq!(intern(Scalar::Float(32), Constant::Null), first[6]);
        // A negative literal of a narrow type arrives sign-extended to a word.
        assert_eq!(
            intern(Scalar::Int(8), Constant::Scalar(0xffff_ffff)),
            intern(Scalar::Int(8), Constant::Scalar(0xff))
        );
    }
}
