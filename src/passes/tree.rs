//! The links that a function's tree does not hold: from a region up to its construct, and from a label to its exits.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;

use crate::ir::{End, Function, Inst, Label, RegionId, Stmt};

pub(super) struct Tree<'a> {
    function: &'a Function,
    owner: SecondaryMap<RegionId, PackedOption<Label>>,
    site: SecondaryMap<Label, Option<(RegionId, &'a Stmt)>>,
    exits: SecondaryMap<Label, Vec<RegionId>>,
}

impl<'a> Tree<'a> {
    pub fn new(function: &'a Function) -> Self {
        let mut tree = Self { function, owner: <_>::default(), site: <_>::default(), exits: <_>::default() };
        for (id, region) in &function.regions {
            if let End::Exit(label) = region.end {
                tree.exits[label].push(id);
            }
            for stmt in &region.stmts {
                if let Inst::Construct(label) = stmt.inst {
                    tree.site[label] = Some((id, stmt));
                    function.constructs[label].kind.regions().for_each(|inner| tree.owner[inner] = label.into());
                }
            }
        }
        tree
    }

    /// The construct that a region belongs to; none for the function's body.
    pub fn owner(&self, region: RegionId) -> Option<Label> {
        self.owner[region].expand()
    }

    /// The region that holds a construct.
    pub fn parent(&self, label: Label) -> RegionId {
        self.site[label].expect("the construct is in the function").0
    }

    /// The statement that runs a construct.
    pub fn statement(&self, label: Label) -> &'a Stmt {
        self.site[label].expect("the construct is in the function").1
    }

    /// The regions that end in an exit to a construct.
    pub fn exits(&self, label: Label) -> &[RegionId] {
        &self.exits[label]
    }

    /// The constructs around a region, innermost first.
    pub fn enclosing(&self, region: RegionId) -> impl Iterator<Item = Label> {
        std::iter::successors(self.owner(region), |&label| self.owner(self.parent(label)))
    }

    /// The constructs that are in the function.
    pub fn labels(&self) -> impl Iterator<Item = Label> {
        self.function.constructs.keys().filter(|&label| self.site[label].is_some())
    }
}
