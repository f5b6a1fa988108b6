//! Removes the nodes and parameters that nothing needs, and counts the uses of the rest.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use super::{Block, End, Inst, Program, Reg};

impl Program {
    pub(super) fn prune(&mut self) {
        self.uses = self.count_uses();
        let is_used = |reg: Reg| self.uses[reg] > 0;
        for &block in &self.order {
            let mut end = std::mem::take(&mut self.blocks[block].end);
            if let End::Jump(to, args) = &mut end {
                let mut params = self.blocks[*to].params.iter();
                args.retain(|_| params.next().is_some_and(|&param| is_used(param)));
            }
            self.blocks[block].end = end;
            self.blocks[block].body.retain(|&reg| is_used(reg) || self.nodes[reg].inst.has_effect());
        }
        for &block in &self.order[1..] {
            let params = &mut self.blocks[block].params;
            params.retain(|param| is_used(*param));
            for (index, &param) in params.iter().enumerate() {
                self.nodes[param].inst = Inst::Param(index as u32);
            }
        }
    }

    fn count_uses(&self) -> SecondaryMap<Reg, u32> {
        let mut incoming: SecondaryMap<Block, SmallVec<[&[Reg]; 2]>> = SecondaryMap::new();
        let mut pending = Vec::new();
        for block in self.order.iter().map(|&block| &self.blocks[block]) {
            let effects = block.body.iter().map(|&reg| &self.nodes[reg]).filter(|node| node.inst.has_effect());
            pending.extend(effects.flat_map(|node| &node.args));
            match &block.end {
                End::Jump(to, args) => incoming[*to].push(args),
                End::Branch(condition, _) => pending.push(*condition),
                End::Return => {}
            }
        }
        let mut uses = SecondaryMap::with_capacity(self.nodes.len());
        while let Some(reg) = pending.pop() {
            uses[reg] += 1;
            let node = &self.nodes[reg];
            match node.inst {
                inst if uses[reg] > 1 || inst.has_effect() => {}
                Inst::Param(index) => pending.extend(incoming[node.block].iter().map(|args| args[index as usize])),
                _ => pending.extend(&node.args),
            }
        }
        uses
    }
}
