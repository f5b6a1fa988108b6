//! The order and the dominators of a wide function's blocks.

use cranelift_entity::{EntitySet, SecondaryMap};

use crate::ir::wide::{Block, Function};

/// The reachable blocks, each before those that it leads to, back edges aside. Of a branch's two blocks, the one that
/// is earlier in the present layout comes first.
pub(super) fn reverse_postorder(function: &Function) -> Vec<Block> {
    let mut rank = SecondaryMap::<Block, usize>::new();
    function.layout.iter().enumerate().for_each(|(i, &block)| rank[block] = i);
    let (mut order, mut seen) = (Vec::new(), EntitySet::new());
    let mut path = vec![function.layout[0]];
    while let Some(&block) = path.last() {
        let successors = function.blocks[block].end.edges().iter().map(|edge| edge.to);
        match successors.filter(|&next| !seen.contains(next)).max_by_key(|&next| rank[next]) {
            Some(next) => {
                seen.insert(next);
                path.push(next);
            }
            None => order.extend(path.pop()),
        }
    }
    order.reverse();
    order
}

/// Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm", with the tree then numbered for quick queries.
pub(super) struct Dominators {
    /// Each block's position in a preorder of the dominator tree, and the size of its subtree.
    spans: SecondaryMap<Block, (usize, usize)>,
}

impl Dominators {
    pub fn new(function: &Function) -> Self {
        let order = reverse_postorder(function);
        let mut position = SecondaryMap::<Block, usize>::new();
        order.iter().enumerate().for_each(|(i, &block)| position[block] = i);

        // Blocks go by their positions in `order`. Each edge moves its target's parent up to a common ancestor.
        let mut parents = vec![None; order.len()];
        parents[0] = Some(0);
        let mut settled = false;
        while !std::mem::replace(&mut settled, true) {
            for (from, &block) in order.iter().enumerate() {
                for to in function.blocks[block].end.edges().iter().map(|edge| position[edge.to]) {
                    let (mut a, mut b) = (from, parents[to].unwrap_or(from));
                    while a != b {
                        let later = if a > b { &mut a } else { &mut b };
                        *later = parents[*later].expect("a block's parent is known before its edges are taken");
                    }
                    settled &= parents[to].replace(a) == Some(a);
                }
            }
        }

        let parents: Vec<usize> = parents.into_iter().flatten().collect();
        let mut sizes = vec![1; order.len()];
        (1..order.len()).rev().for_each(|i| sizes[parents[i]] += sizes[i]);
        let (mut spans, mut next_free) = (SecondaryMap::new(), vec![0; order.len()]);
        for (i, &block) in order.iter().enumerate() {
            let start = next_free[parents[i]];
            next_free[parents[i]] += sizes[i];
            (spans[block], next_free[i]) = ((start, sizes[i]), start + 1);
        }
        Self { spans }
    }

    /// Whether every path to `b` goes through `a`.
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        let (start, size) = self.spans[a];
        (start..start + size).contains(&self.spans[b].0)
    }
}
