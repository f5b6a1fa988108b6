//! Lays out `OpSwitch` as a row of conditionals, so that nesting does not grow with the number of cases.
//!
//! Cases that fall through to one another form a chain. The chain that holds the default goes last, and takes whoever no
//! other has claimed. The others sit under a balanced tree of range tests. A `break` at the end of a chain is no exit,
//! so short cases can become selects.

use rustc_hash::FxHashMap;

use super::blocks::Graph;
use super::structure::{Item, RunId};
use super::{Step, Test};
use crate::spirv::error::{Result, error};
use crate::spirv::reader::Instruction;

/// The most chains that are tested one after another.
const CHAINS_PER_LEAF: usize = 8;
/// The default's index among the cases.
const DEFAULT: usize = 0;

/// One distinct target of a switch.
#[derive(Default)]
pub(super) struct Case {
    pub block: usize,
    /// Whether the block is the case's own, rather than the merge block or another exit.
    pub has_body: bool,
    pub run: RunId,
    literals: Vec<u64>,
    falls_to: Option<usize>,
    falls_from: Option<usize>,
}

pub(super) struct Switch<'a> {
    branch: Instruction<'a>,
    pub cases: Vec<Case>,
}

/// The first case of a chain, and the least and greatest literals in the chain.
#[derive(Clone, Copy)]
struct Chain {
    head: usize,
    low: u64,
    high: u64,
}

impl<'a> Switch<'a> {
    /// Groups the literals by target. Those of a `wide` switch take two words.
    pub fn read(branch: Instruction<'a>, graph: &Graph<'_>, wide: bool) -> Result<Self> {
        let default = graph.target(branch, 1)?;
        let mut cases = vec![Case { block: default, ..Case::default() }];
        let mut indices = FxHashMap::from_iter([(default, DEFAULT)]);
        let words = 1 + usize::from(wide);
        for operand in (2..branch.operands.len()).step_by(words + 1) {
            let block = graph.target(branch, operand + words)?;
            let literal = branch.rest(operand)[..words].iter().rfold(0, |high, &word| high << 32 | u64::from(word));
            let index = *indices.entry(block).or_insert_with(|| {
                cases.push(Case { block, ..Case::default() });
                cases.len() - 1
            });
            cases[index].literals.push(literal);
        }
        Ok(Self { branch, cases })
    }

    pub fn fall_through(&mut self, from: usize, to: usize) -> Result<()> {
        if *self.cases[from].falls_to.get_or_insert(to) != to || *self.cases[to].falls_from.get_or_insert(from) != from
        {
            return Err(self.branch.blame(error!(Malformed, "a case falls through to or from more than one other")));
        }
        Ok(())
    }

    /// Whether a case falls through to no other.
    pub fn ends_chain(&self, case: usize) -> bool {
        self.cases[case].falls_to.is_none()
    }

    pub fn default_block(&self) -> usize {
        self.cases[DEFAULT].block
    }

    /// Appends the tests, with each case's run in its place. With `skips_default` the default is the merge block.
    pub fn lay_out(&self, skips_default: bool, out: &mut Vec<Item>) -> Result<()> {
        let heads: Vec<usize> = (0..self.cases.len()).filter(|&case| self.cases[case].falls_from.is_none()).collect();
        if heads.iter().flat_map(|&head| self.chain(head)).count() != self.cases.len() {
            return Err(self.branch.blame(error!(Malformed, "cases fall through in a cycle")));
        }
        let (last, others): (Vec<_>, Vec<_>) = heads.iter().partition(|&&head| self.chain(head).any(|c| c == DEFAULT));
        let mut chains: Vec<Chain> = others
            .into_iter()
            .map(|head| {
                let (low, high) = self.literals(Some(head)).fold((u64::MAX, 0), |(l, h), x| (l.min(x), h.max(x)));
                Chain { head, low, high }
            })
            .collect();
        chains.sort_by_key(|chain| chain.low);
        if skips_default {
            self.lay_out_tree(&chains, false, out);
            return Ok(());
        }
        out.push(self.claim(false));
        self.lay_out_tree(&chains, true, out);
        out.push(self.test(Test::Unclaimed));
        last.into_iter().for_each(|head| self.lay_out_chain(head, false, out));
        out.push(Item::Step(Step::End));
        Ok(())
    }

    fn lay_out_tree(&self, chains: &[Chain], claims: bool, out: &mut Vec<Item>) {
        if chains.len() <= CHAINS_PER_LEAF {
            return chains.iter().for_each(|chain| self.lay_out_chain(chain.head, claims, out));
        }
        for half in chains.chunks(chains.len().div_ceil(2)) {
            let high = half.iter().fold(0, |high, chain| high.max(chain.high));
            out.push(self.test(Test::Within(half[0].low..=high)));
            self.lay_out_tree(half, claims, out);
            out.push(Item::Step(Step::End));
        }
    }

    fn lay_out_chain(&self, head: usize, claims: bool, out: &mut Vec<Item>) {
        for index in self.chain(head) {
            let case = &self.cases[index];
            let test = match case.falls_to {
                None if index == DEFAULT => {
                    out.push(Item::Include(case.run));
                    return;
                }
                later if index == DEFAULT => Test::NoneOf(self.literals(later).collect()),
                _ => Test::AnyOf { literals: case.literals.as_slice().into(), falls_in: index != head },
            };
            out.push(self.test(test));
            out.extend((claims && self.ends_chain(index)).then(|| self.claim(true)));
            out.extend([Item::Include(case.run), Item::Step(Step::End)]);
        }
    }

    fn claim(&self, claimed: bool) -> Item {
        Item::Step(Step::Claim { branch: self.branch.offset, claimed })
    }

    fn test(&self, test: Test) -> Item {
        Item::Step(Step::If { branch: self.branch.offset, test })
    }

    fn chain(&self, head: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(head), |&case| self.cases[case].falls_to)
    }

    /// The literals of a case and of those that it falls through to.
    fn literals(&self, from: Option<usize>) -> impl Iterator<Item = u64> {
        from.into_iter().flat_map(|from| self.chain(from)).flat_map(|case| self.cases[case].literals.iter().copied())
    }
}
