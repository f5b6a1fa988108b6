//! The decorations (SPIR-V §3.2.19) that change what a shader computes, gathered per ID and per structure member.

use rustc_hash::FxHashMap;
use spirv::{BuiltIn, Decoration, FPRoundingMode, Op};

use super::error::{Result, bail};
use super::reader::{Id, Instruction};

/// Declares [`Decorations`] from one list, so that reading and merging cannot miss a field.
macro_rules! decorations {
    (flags { $($flag:ident: $Flag:ident,)* } values { $($value:ident: $Value:ident($Type:ty, $decode:expr),)* }) => {
        /// All that is said about one ID or member.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(super) struct Decorations {
            $(pub $flag: bool,)*
            $(pub $value: Option<$Type>,)*
        }

        impl Decorations {
            pub const NONE: Self = Self { $($flag: false,)* $($value: None,)* };

            /// Adds the decoration in `operands`. Hints, and those of capabilities that are refused, are skipped.
            fn add(&mut self, operands: Instruction<'_>) -> Result<()> {
                match Decoration::from_u32(operands.word(0)?) {
                    $(Some(Decoration::$Flag) => self.$flag = true,)*
                    $(Some(Decoration::$Value) => self.$value = Some(operands.enumerant(1, $decode)?),)*
                    _ => {}
                }
                Ok(())
            }

            /// These decorations, with those of `outer` where these are silent.
            pub fn or(&self, outer: &Self) -> Self {
                Self { $($flag: self.$flag || outer.$flag,)* $($value: self.$value.or(outer.$value),)* }
            }
        }
    };
}

decorations! {
    flags {
        aliased: Aliased,
        buffer_block: BufferBlock,
        centroid: Centroid,
        coherent: Coherent,
        flat: Flat,
        no_contraction: NoContraction,
        no_perspective: NoPerspective,
        non_writable: NonWritable,
        relaxed: RelaxedPrecision,
        row_major: RowMajor,
        sample: Sample,
        volatile: Volatile,
    }
    values {
        array_stride: ArrayStride(u32, Some),
        binding: Binding(u32, Some),
        built_in: BuiltIn(BuiltIn, BuiltIn::from_u32),
        component: Component(u32, Some),
        index: Index(u32, Some),
        location: Location(u32, Some),
        matrix_stride: MatrixStride(u32, Some),
        offset: Offset(u32, Some),
        rounding: FPRoundingMode(FPRoundingMode, FPRoundingMode::from_u32),
        set: DescriptorSet(u32, Some),
        spec_id: SpecId(u32, Some),
    }
}

impl Decorations {
    /// Whether memory so decorated stays as it is while a shader runs.
    pub fn is_read_only(&self) -> bool {
        self.non_writable && !(self.aliased || self.coherent || self.volatile)
    }
}

/// An ID, or a member of a structure type.
type Target = (Id, Option<u32>);

/// The decorations of a whole module. Equal sets are stored once, since most decorated IDs share a few.
#[derive(Clone, Debug, Default)]
pub(super) struct DecorationTable {
    targets: FxHashMap<Target, u32>,
    sets: Vec<Decorations>,
    numbers: FxHashMap<Decorations, u32>,
}

impl DecorationTable {
    pub fn of(&self, id: Id) -> &Decorations {
        self.get((id, None))
    }

    pub fn of_member(&self, structure: Id, member: u32) -> &Decorations {
        self.get((structure, Some(member)))
    }

    fn get(&self, target: Target) -> &Decorations {
        self.targets.get(&target).map_or(&Decorations::NONE, |&number| &self.sets[number as usize])
    }

    fn merge(&mut self, target: Target, added: &Decorations) -> Result<()> {
        let set = added.or(self.get(target));
        let number = *self.numbers.entry(set).or_insert_with(|| {
            self.sets.push(set);
            self.sets.len() as u32 - 1
        });
        self.targets.insert(target, number);
        super::limits::check(self.sets.len() as u64, super::limits::DECLARATIONS, "the number of decoration sets")
    }

    /// Records one annotation instruction.
    pub fn read(&mut self, inst: Instruction<'_>) -> Result<()> {
        let id = inst.id(0)?;
        match inst.op {
            Op::Decorate | Op::MemberDecorate => {
                let member = (inst.op == Op::MemberDecorate).then(|| inst.word(1)).transpose()?;
                let mut added = Decorations::NONE;
                added.add(inst.skip(1 + usize::from(member.is_some())))?;
                self.merge((id, member), &added)
            }
            Op::GroupDecorate => {
                let group = *self.of(id);
                inst.ids(1).try_for_each(|target| self.merge((target, None), &group))
            }
            Op::GroupMemberDecorate => {
                let group = *self.of(id);
                let (pairs, _) = inst.rest(1).as_chunks();
                pairs.iter().try_for_each(|&[target, member]| self.merge((Id(target), Some(member)), &group))
            }
            Op::DecorationGroup | Op::DecorateId | Op::DecorateString | Op::MemberDecorateString => Ok(()),
            _ => bail!(Unsupported, "this annotation is not supported"),
        }
    }
}
