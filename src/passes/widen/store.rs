//! Widens stores: contiguous where lanes are adjacent, scalar where they all agree, and else a scatter.

use super::Widener;
use super::site::Site;
use crate::ir::wide::{self, Edge, Pattern};
use crate::ir::{Access, Element, Space, Stmt, Value};

impl Widener<'_> {
    pub(super) fn store(&mut self, access: Access, stmt: &Stmt) {
        let (site, values) = Site::of(access, stmt);
        if !self.is_one_object(site) || stmt.args.iter().all(|&arg| self.shapes.is_uniform(arg)) {
            return self.store_by_lanes(site, values);
        }
        let (base, mut words) = (self.scalar(site.base), self.vectors(values));
        if access.element == Element::I64 {
            words = self.out.split_words(words[0]);
        }
        let private = access.space == Space::Thread;
        let scatter = |this: &mut Self, offsets| {
            let mask = this.inside(site, offsets).map(|inside| this.masked(inside)).or(this.mask);
            this.out.store(site.transfer(Pattern::Scattered, private), base, &[offsets], &words, mask);
            wide::Values::new()
        };
        if let Some(runs) = self.runs(site, |stride| stride == access.size()) {
            let contiguous = |this: &mut Self| {
                let transfer = site.transfer(Pattern::Adjacent(runs.bases.len() as u8), private);
                this.out.store(transfer, base, &runs.bases, &words, this.mask);
                wide::Values::new()
            };
            self.if_whole(site, &runs, contiguous, scatter);
        } else {
            let offsets = self.offsets(site);
            scatter(self, offsets);
        }
    }

    fn store_by_lanes(&mut self, site: Site, values: &[Value]) {
        let store = |out: &mut wide::Builder, base, offset, values: &[wide::Value]| {
            values
                .iter()
                .enumerate()
                .for_each(|(i, &v)| out.store(site.scalar_transfer(i), base, &[offset], &[v], None));
            wide::Values::new()
        };
        if !self.is_one_object(site) {
            self.by_lanes(site, values, &[], store);
            return;
        }
        // Every lane stores the same to the same place, so one will do.
        let (base, offset, end) = (self.scalar(site.base), self.scalar(site.offset), self.out.block(&[]));
        let values: wide::Values = values.iter().map(|&value| self.scalar(value)).collect();
        if site.limit.is_some() {
            let fits = self.fits(site, offset, 0);
            self.out.go_on_if(fits, Edge::from(end));
        }
        store(&mut self.out, base, offset, &values);
        self.out.jump(end, wide::Values::new());
        self.out.enter(end);
    }
}
