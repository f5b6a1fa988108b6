//! Widens loads and stores, by the shape of their offsets.
//!
//! | Offsets within each run | Load | Store |
//! |---|---|---|
//! | all alike | a broadcast | a scalar store, if the values are alike too |
//! | adjacent | a contiguous load | a contiguous store |
//! | anything else | a gather | a scatter |
//!
//! The first two rows check bounds once, in scalars, and leave a batch that fails to the third, out of line. Lanes with
//! different bases go [one by one](super::lanes).

use smallvec::smallvec;

use super::{Widener, spread};
use crate::ir::wide::{self, Class, Edge, Pattern, Transfer};
use crate::ir::{Access, Bounds, Constant, Element, Op, Space, Stmt, Type, Value};

/// A statement's place, with how it is accessed.
#[derive(Clone, Copy)]
pub(super) struct Site {
    pub access: Access,
    pub base: Value,
    pub offset: Value,
    pub limit: Option<Value>,
}

impl Site {
    /// The site of a statement, and its other operands.
    pub fn of(access: Access, stmt: &Stmt) -> (Self, &[Value]) {
        let (place, rest) = stmt.args.split_at(access.place_operands());
        (Self { access, base: place[0], offset: place[1], limit: place.get(2).copied() }, rest)
    }

    /// How vectors move: an `I64` as two words.
    fn transfer(self, pattern: Pattern, stable: bool) -> Transfer {
        let Access { element, count, displacement, .. } = self.access;
        let (element, count) = if element == Element::I64 { (Element::I32, 2) } else { (element, count) };
        Transfer { pattern, element, count, displacement, stable }
    }

    /// How its `i`th element moves as a scalar: a float as its bits.
    pub fn scalar_transfer(self, i: usize) -> Transfer {
        let element = if self.access.element == Element::F32 { Element::I32 } else { self.access.element };
        Transfer::single(Pattern::Scalar, element, self.access.displacement + i as u32 * element.size())
    }
}

impl Widener<'_> {
    pub(super) fn is_one_object(&self, site: Site) -> bool {
        self.shapes.is_uniform(site.base) && site.limit.is_none_or(|limit| self.shapes.is_uniform(limit))
    }

    pub(super) fn load(&mut self, access: Access, stmt: &Stmt) {
        let (site, _) = Site::of(access, stmt);
        if !self.is_one_object(site) {
            return self.load_by_lanes(site, &stmt.results);
        }
        let (shape, base) = (self.shapes.of(site.offset), self.scalar(site.base));
        let alike = shape.stride == 0 && (access.bounds != Bounds::Executing || shape.run == self.lanes);
        if !shape.is_varying() && alike {
            return self.broadcast(site, base, &stmt.results);
        }

        // Lanes a little apart load the elements between them too.
        let runs = (self.lanes / shape.run) as u8;
        let mut transfer = site.transfer(Pattern::Adjacent(runs), access.space == Space::Constant);
        let (wanted, spanned) = (transfer.count.into(), (shape.stride / transfer.element.size()) as usize);
        let is_adjacent =
            shape.stride % transfer.element.size() == 0 && (wanted..=Access::MAX_COUNT).contains(&spanned);
        let words = if is_adjacent {
            transfer.count = spanned as u8;
            let offsets = self.bases(site.offset, shape.run);
            let contiguous = |this: &mut Self| this.out.load(transfer, base, &offsets)[..wanted].into();
            self.if_whole(site, &offsets, contiguous, |this, offsets| this.gather(site, base, offsets))
        } else {
            let offsets = self.vector(site.offset);
            self.gather(site, base, offsets)
        };
        match access.element {
            Element::I64 => {
                let joined = self.out.op(Op::Join, &words);
                self.define_vector(stmt.results[0], joined);
            }
            _ => stmt.results.iter().zip(words).for_each(|(&result, vector)| self.define_vector(result, vector)),
        }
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
            let mut forms = wide::Values::new();
            for i in 0..results.len() {
                for (j, &offset) in offsets.iter().enumerate().filter(|_| with_bases) {
                    forms.push(this.load_scalar(site, i, base, offset, inside.map(|inside| inside[j])));
                }
                forms.extend(with_vector.then(|| vectors[i]));
            }
            forms
        };
        let all_inside = |this: &mut Self| {
            let mut vectors = this.out.load(transfer, base, &offsets);
            if site.access.element == Element::I64 {
                vectors = smallvec![this.out.op(Op::Join, &vectors)];
            }
            load(this, None, vectors)
        };
        let forms = match site.limit {
            None => all_inside(self),
            Some(_) => self.if_whole(site, &offsets, all_inside, |this, all| {
                let inside: wide::Values = offsets.iter().map(|&offset| this.fits(site, offset, 0)).collect();
                let mut vectors = this.gather(site, base, all);
                if site.access.element == Element::I64 {
                    vectors = smallvec![this.out.op(Op::Join, &vectors)];
                }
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
        let (displaced, start) = (self.out.op_with(Op::Add, offsets, transfer.displacement), self.out.vector(0u32));
        let safe = self.out.op(Op::Select, &[inside, displaced, start]);
        let zero = self.out.vector(Constant::zero(transfer.element.ty()));
        let loaded = self.out.load(Transfer { displacement: 0, ..transfer }, base, &[safe]);
        loaded.into_iter().map(|value| self.out.op(Op::Select, &[inside, value, zero])).collect()
    }

    pub(super) fn store(&mut self, access: Access, stmt: &Stmt) {
        let (site, values) = Site::of(access, stmt);
        if !self.is_one_object(site) || stmt.args.iter().all(|&arg| self.shapes.is_uniform(arg)) {
            return self.store_by_lanes(site, values);
        }
        let (shape, base, mut words) = (self.shapes.of(site.offset), self.scalar(site.base), self.vectors(values));
        if access.element == Element::I64 {
            words = self.out.split_words(words[0]);
        }
        let private = access.space == Space::Thread;
        let scatter = |this: &mut Self, offsets| {
            let mask = this.inside(site, offsets).map(|inside| this.masked(inside)).or(this.mask);
            this.out.store(site.transfer(Pattern::Scattered, private), base, &[offsets], &words, mask);
            wide::Values::new()
        };
        if shape.stride == access.size() {
            let offsets = self.bases(site.offset, shape.run);
            let contiguous = |this: &mut Self| {
                let transfer = site.transfer(Pattern::Adjacent(offsets.len() as u8), private);
                this.out.store(transfer, base, &offsets, &words, this.mask);
                wide::Values::new()
            };
            self.if_whole(site, &offsets, contiguous, scatter);
        } else {
            let offsets = self.vector(site.offset);
            scatter(self, offsets);
        }
    }

    /// Runs `whole` if every lane of the runs at `offsets` may be accessed, and else `partial` on a vector of offsets.
    fn if_whole(
        &mut self,
        site: Site,
        offsets: &[wide::Value],
        whole: impl FnOnce(&mut Self) -> wide::Values,
        partial: impl FnOnce(&mut Self, wide::Value) -> wide::Values,
    ) -> wide::Values {
        let shape = self.shapes.of(site.offset);
        let condition = match (site.access.bounds, self.mask) {
            (Bounds::Checked, _) => {
                let furthest = offsets[1..].iter().fold(offsets[0], |a, &b| self.out.op(Op::UMax, &[a, b]));
                self.fits(site, furthest, shape.stride * (shape.run - 1))
            }
            (Bounds::Executing, Some(mask)) => self.out.all(mask),
            _ => return whole(self),
        };
        if self.out.as_constant(condition) == Some(true.into()) {
            return whole(self);
        }

        let rare = self.out.block(&[]);
        self.out.function.blocks[rare].cold = site.limit.is_some();
        self.out.go_on_if(condition, rare.into());
        self.out.open_scope();
        let args = whole(self);
        self.out.close_scope();
        let end = self.out.block(&args.iter().map(|&arg| self.out.class(arg)).collect::<Vec<_>>());
        self.out.jump(end, args);

        self.out.enter(rare);
        self.out.open_scope();
        let all = spread(&mut self.out, offsets, shape.stride);
        let args = partial(self, all);
        self.out.close_scope();
        self.out.jump(end, args);
        self.out.enter(end)
    }

    /// Whether a checked access fits at a scalar offset, and also `further` bytes on.
    pub(super) fn fits(&mut self, site: Site, offset: wide::Value, further: u32) -> wide::Value {
        let limit = site.limit.expect("the access is checked");
        let last_byte = site.access.displacement + site.access.size() - 1 + further;
        let (left, right) = match self.out.as_constant(offset) {
            Some(offset) => (self.out.scalar(last_byte.saturating_add(offset.bits() as u32)), self.scalar(limit)),
            None => (offset, self.room(limit, last_byte)),
        };
        self.out.op(Op::ULt, &[left, right])
    }

    /// The lanes in which a checked access fits at `offsets`; none for another access.
    pub(super) fn inside(&mut self, site: Site, offsets: wide::Value) -> Option<wide::Value> {
        let (limit, last_byte) = (site.limit?, site.access.displacement + site.access.size() - 1);
        let room = if self.shapes.is_uniform(limit) {
            let room = self.room(limit, last_byte);
            self.out.splat(&[room])
        } else {
            let limit = self.vector(limit);
            room(&mut self.out, limit, last_byte)
        };
        Some(self.out.op(Op::ULt, &[offsets, room]))
    }

    /// [`room`] for a uniform limit, worked out once, where the limit is.
    fn room(&mut self, limit: Value, last_byte: u32) -> wide::Value {
        let (bytes, home) = (self.scalar(limit), self.lowered[limit].home.map_or(self.out.current(), |home| home.0));
        let known = self.rooms.entry((limit, last_byte));
        *known.or_insert_with(|| self.out.at_end_of(home, |out| room(out, bytes, last_byte)))
    }

    fn load_by_lanes(&mut self, site: Site, results: &[Value]) {
        let types: Vec<Type> = results.iter().map(|&result| self.function.ty(result)).collect();
        let vectors = self.by_lanes(site, &[], &types, |out, base, offset, _| {
            (0..types.len()).map(|i| out.load(site.scalar_transfer(i), base, &[offset])[0]).collect()
        });
        results.iter().zip(vectors).for_each(|(&result, vector)| self.define_vector(result, vector));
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

/// How many offsets there are at which the byte `last_byte` further on is below `limit`.
fn room(out: &mut wide::Builder, limit: wide::Value, last_byte: u32) -> wide::Value {
    debug_assert!(matches!(out.class(limit), Class::Scalar(Type::I32) | Class::Vector(Type::I32)));
    let least = out.op_with(Op::UMin, limit, last_byte);
    out.op(Op::Sub, &[limit, least])
}
