//! Widens loads, by how the offsets lie within each run of lanes.
//!
//! | Offsets | Load |
//! |---|---|
//! | all alike | a broadcast |
//! | adjacent, or a few elements apart | a contiguous load |
//! | a constant distance apart | a load for each lane, at constant displacements |
//! | anything else | a gather |
//!
//! Lanes with different bases go [one by one](super::lanes).

use smallvec::smallvec;

use super::Widener;
use super::site::{Runs, Site};
use crate::ir::wide::{self, Pattern, Transfer};
use crate::ir::{Access, Bounds, Constant, Element, Op, Space, Stmt, Value};

impl Widener<'_> {
    pub(super) fn load(&mut self, access: Access, stmt: &Stmt) {
        let (site, _) = Site::of(access, stmt);
        let shape = self.shapes.of(site.offset);
        let is_alike = match access.bounds {
            Bounds::Checked | Bounds::Trusted => !shape.is_varying() && shape.stride == 0,
            Bounds::Executing => self.shapes.is_uniform(site.offset),
            Bounds::CheckedEach { .. } => false,
        };
        let vectors = if !self.is_one_object(site) {
            site.parts().into_iter().flat_map(|part| self.load_by_lanes(part)).collect()
        } else {
            let base = self.scalar(site.base);
            if is_alike {
                return self.broadcast(site, base, &stmt.results);
            }
            let words = self.load_words(site, base);
            self.elements(site, words)
        };
        stmt.results.iter().zip(vectors).for_each(|(&result, vector)| self.define_vector(result, vector));
    }

    /// The elements that a [`Site::transfer`] loaded as `words`.
    fn elements(&mut self, site: Site, words: wide::Values) -> wide::Values {
        if site.access.element == Element::I64 { smallvec![self.out.op(Op::Join, &words)] } else { words }
    }

    fn load_words(&mut self, site: Site, base: wide::Value) -> wide::Values {
        let transfer = site.transfer(Pattern::Scattered, site.access.space == Space::Constant);
        let in_runs = |stride: u32, runs: u8| {
            let (size, wanted) = (transfer.element.size(), u32::from(transfer.count));
            if stride == 0 {
                Some(Transfer { pattern: Pattern::Broadcast(runs), ..transfer })
            } else if stride.is_multiple_of(size) && (wanted..=Access::MAX_COUNT as u32).contains(&(stride / size)) {
                // Lanes a little apart load the elements between them too.
                Some(Transfer { pattern: Pattern::Adjacent(runs), count: (stride / size) as u8, ..transfer })
            } else {
                let stride = u16::try_from(stride).ok().filter(|&stride| u32::from(stride) > wanted * size)?;
                Some(Transfer { pattern: Pattern::Strided { runs, stride }, ..transfer })
            }
        };
        if let Some(runs) = self.runs(site, |stride| in_runs(stride, 1).is_some()) {
            let quick = in_runs(runs.shape.stride, runs.bases.len() as u8).expect("the stride suits");
            let whole = |this: &mut Self| this.out.load(quick, base, &runs.bases)[..transfer.count.into()].into();
            return self.if_whole(site, &runs, whole, |this, offsets| this.gather(site, base, offsets));
        }

        let offsets = self.offsets(site);
        let (Bounds::CheckedEach { .. }, Some(inside)) = (site.access.bounds, self.inside(site, offsets)) else {
            return self.gather(site, base, offsets);
        };
        let mask = self.mask();
        let outside = self.out.op(Op::AndNot, &[mask, inside]);
        let all_inside = self.none(outside);
        self.usually(
            &[all_inside],
            |this| this.gather_inside(site, base, offsets, inside),
            |this| this.gather(site, base, offsets),
        )
    }

    /// A load whose offset is the same throughout each run.
    fn broadcast(&mut self, mut site: Site, mut base: wide::Value, results: &[Value]) {
        let run = self.shapes.of(site.offset).run;
        let mut offsets = self.bases(site.offset, run);
        if let (&[offset], Some(_)) = (&offsets[..], site.limit) {
            // No branch is needed: out of bounds, it reads from a table of zeros.
            let (fits, zeros) = (self.fits(site, offset, 0), self.data_address(self.zeros));
            let address = self.out.address(base, offset, site.access.displacement);
            (base, offsets[0]) = (self.out.op(Op::Select, &[fits, address, zeros]), self.out.scalar(0u32));
            (site.limit, site.access.bounds, site.access.displacement) = (None, Bounds::Trusted, 0);
        }

        let with_bases = self.has_bases(results[0]);
        // Two loads of memory that another thread writes might differ, so there the vector comes from the bases.
        let with_vector = !with_bases || (site.access.space != Space::Global && site.access.element != Element::I64);
        let transfer = site.transfer(Pattern::Broadcast(offsets.len() as u8), site.access.space == Space::Constant);
        let load = |this: &mut Self, inside: Option<&[wide::Value]>, vectors: wide::Values| {
            let (vectors, mut forms) = (this.elements(site, vectors), wide::Values::new());
            for i in 0..results.len() {
                for (j, &offset) in offsets.iter().enumerate().filter(|_| with_bases) {
                    forms.push(this.load_scalar(site, i, base, offset, inside.map(|inside| inside[j])));
                }
                forms.extend(with_vector.then(|| vectors[i]));
            }
            forms
        };
        let all_inside = |this: &mut Self| {
            let vectors = this.out.load(transfer, base, &offsets);
            load(this, None, vectors)
        };
        let runs = Runs { shape: self.shapes.of(site.offset), bases: offsets.clone(), guessed_for: None };
        let forms = match site.limit {
            None => all_inside(self),
            Some(_) => self.if_whole(site, &runs, all_inside, |this, all| {
                let inside: wide::Values = offsets.iter().map(|&offset| this.fits(site, offset, 0)).collect();
                let vectors = this.gather(site, base, all);
                load(this, Some(&inside), vectors)
            }),
        };
        for (&result, forms) in results.iter().zip(forms.chunks(forms.len() / results.len())) {
            let (bases, vector) = forms.split_at(forms.len() - usize::from(with_vector));
            self.define(result, bases.into(), vector.first().copied());
        }
    }

    /// Element `i` at one offset; or zero, if there is a condition `inside` and it is false.
    fn load_scalar(
        &mut self,
        site: Site,
        i: usize,
        base: wide::Value,
        offset: wide::Value,
        inside: Option<wide::Value>,
    ) -> wide::Value {
        let transfer = site.scalar_transfer(i);
        let Some(inside) = inside else { return self.out.load(transfer, base, &[offset])[0] };
        let (address, zeros) = (self.out.address(base, offset, transfer.displacement), self.data_address(self.zeros));
        let (address, start) = (self.out.op(Op::Select, &[inside, address, zeros]), self.out.scalar(0u32));
        self.out.load(Transfer { displacement: 0, ..transfer }, address, &[start])[0]
    }

    /// A load at any offsets. Lanes that must not load at their own read somewhere safe.
    fn gather(&mut self, site: Site, base: wide::Value, offsets: wide::Value) -> wide::Values {
        if let Bounds::CheckedEach { .. } = site.access.bounds {
            let each = |part: Site| {
                let offsets = self.out.op_with(Op::Add, offsets, part.step);
                self.gather(part, base, offsets)
            };
            return site.parts().into_iter().flat_map(each).collect();
        }
        let transfer = site.transfer(Pattern::Scattered, site.access.space == Space::Constant);
        let Some(inside) = self.inside(site, offsets) else {
            let offsets = match self.mask.filter(|_| site.access.bounds == Bounds::Executing) {
                Some(mask) => {
                    let safe = self.of_an_executing_lane(offsets);
                    self.out.op(Op::Select, &[mask, offsets, safe])
                }
                None => offsets,
            };
            return self.out.load(transfer, base, &[offsets]);
        };
        let zero = self.out.vector(Constant::zero(transfer.element.ty()));
        let loaded = self.gather_inside(site, base, offsets, inside);
        loaded.into_iter().map(|value| self.out.op(Op::Select, &[inside, value, zero])).collect()
    }

    /// A checked load in the lanes that are `inside`. The others read the start of the object.
    fn gather_inside(
        &mut self,
        site: Site,
        base: wide::Value,
        offsets: wide::Value,
        inside: wide::Value,
    ) -> wide::Values {
        let transfer = site.transfer(Pattern::Scattered, site.access.space == Space::Constant);
        let (displaced, start) = (self.out.op_with(Op::Add, offsets, transfer.displacement), self.out.vector(0u32));
        let safe = self.out.op(Op::Select, &[inside, displaced, start]);
        self.out.load(Transfer { displacement: 0, ..transfer }, base, &[safe])
    }

    fn load_by_lanes(&mut self, site: Site) -> wide::Values {
        let types = vec![site.access.element.ty(); site.access.count.into()];
        self.by_lanes(site, &[], &types, |out, base, offset, _| {
            (0..types.len()).map(|i| out.load(site.scalar_transfer(i), base, &[offset])[0]).collect()
        })
    }
}
