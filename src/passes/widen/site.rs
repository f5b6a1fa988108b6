//! Where an access goes: how its lanes' offsets relate, and whether they are in bounds.
//!
//! Offsets that form [`Runs`], by proof or by a guess that is tested, are checked once for the batch. A batch
//! that fails the test or the check takes the path for any offsets, out of line.

use super::{Widener, spread};
use crate::ir::wide::{self, Class, Pattern, Transfer};
use crate::ir::{Access, Bounds, Element, Lanes, Op, Stmt, Type, Value};
use crate::passes::shape::{Shape, Shapes};

/// A statement's place, with how it is accessed.
#[derive(Clone, Copy)]
pub(super) struct Site {
    pub access: Access,
    pub base: Value,
    pub offset: Value,
    pub limit: Option<Value>,
    /// What to add to the offset, for one element of a [`Bounds::CheckedEach`] load.
    pub step: u32,
}

impl Site {
    /// The site of a statement, and its other operands.
    pub fn of(access: Access, stmt: &Stmt) -> (Self, &[Value]) {
        let (place, rest) = stmt.args.split_at(access.place_operands());
        (Self { access, base: place[0], offset: place[1], limit: place.get(2).copied(), step: 0 }, rest)
    }

    /// The parts that are each checked as a whole.
    pub fn parts(self) -> Vec<Self> {
        let Bounds::CheckedEach { wraps } = self.access.bounds else { return vec![self] };
        let part = |bytes: u32| {
            let (step, displacement) = if wraps { (bytes, 0) } else { (0, bytes) };
            let displacement = displacement + self.access.displacement;
            Self { access: Access { count: 1, bounds: Bounds::Checked, displacement, ..self.access }, step, ..self }
        };
        (0..self.access.count.into()).map(|i: u32| part(i * self.access.element.size())).collect()
    }

    /// How vectors move: an `I64` as two words.
    pub fn transfer(self, pattern: Pattern, stable: bool) -> Transfer {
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

/// Offsets that go up in equal steps within each run of lanes.
pub(super) struct Runs {
    pub shape: Shape,
    /// The first offset of each run.
    pub bases: wide::Values,
    /// The true offsets, if the rest is a guess.
    pub guessed_for: Option<wide::Value>,
}

impl Widener<'_> {
    pub fn is_one_object(&self, site: Site) -> bool {
        self.shapes.is_uniform(site.base) && site.limit.is_none_or(|limit| self.shapes.is_uniform(limit))
    }

    /// Each lane's offset.
    pub fn offsets(&mut self, site: Site) -> wide::Value {
        let offsets = self.vector(site.offset);
        self.out.op_with(Op::Add, offsets, site.step)
    }

    /// The runs that a site's offsets form, or are likely to, if their stride `suits` the caller.
    pub fn runs(&mut self, site: Site, suits: impl Fn(u32) -> bool) -> Option<Runs> {
        let shape = self.shapes.of(site.offset);
        if !shape.is_varying() {
            return suits(shape.stride).then(|| Runs {
                shape,
                bases: self.bases(site.offset, shape.run),
                guessed_for: None,
            });
        }
        let guess = self.guesses.get_or_init(|| Shapes::guessed(self.function)).of(site.offset);
        let shape = if guess.run == self.lanes { guess } else { guess.cut(Lanes::SUBGROUP.get()) };
        (!shape.is_varying() && suits(shape.stride)).then(|| {
            let offsets = self.offsets(site);
            let firsts = (0..self.lanes as u8).step_by(shape.run as usize);
            Runs { shape, bases: firsts.map(|lane| self.out.lane(offsets, lane)).collect(), guessed_for: Some(offsets) }
        })
    }

    /// Runs `whole` if the lanes are where `runs` says and may all be accessed, and else `partial` on their offsets.
    pub fn if_whole(
        &mut self,
        site: Site,
        runs: &Runs,
        whole: impl FnOnce(&mut Self) -> wide::Values,
        partial: impl FnOnce(&mut Self, wide::Value) -> wide::Values,
    ) -> wide::Values {
        let Runs { shape, bases, guessed_for } = runs;
        let mut conditions = Vec::from_iter(match (guessed_for, site.limit) {
            (Some(offsets), _) => Some(self.guess_holds(site, runs, *offsets)),
            (None, Some(_)) => {
                let furthest = bases[1..].iter().fold(bases[0], |a, &b| self.out.op(Op::UMax, &[a, b]));
                Some(self.fits(site, furthest, shape.stride * (shape.run - 1)))
            }
            (None, None) => None,
        });
        conditions.extend(self.mask.filter(|_| site.access.bounds == Bounds::Executing).map(|mask| self.out.all(mask)));
        self.usually(&conditions, whole, |this| {
            let offsets = guessed_for.unwrap_or_else(|| spread(&mut this.out, bases, shape.stride));
            partial(this, offsets)
        })
    }

    /// Whether the lanes are where they were guessed to be, and all those places are in bounds.
    fn guess_holds(&mut self, site: Site, runs: &Runs, offsets: wide::Value) -> wide::Value {
        let (Shape { run, stride, .. }, class) = (runs.shape, Class::Vector(Type::I32));
        let firsts = match Lanes::new(run) {
            Lanes::QUAD => self.out.pure(wide::Inst::Swizzle([0; 4]), &[offsets], class),
            _ if run == self.lanes => self.out.splat(&runs.bases),
            _ => {
                let first = self.out.vector(0u32);
                self.out.pure(wide::Inst::Shuffle, &[offsets, first], class)
            }
        };
        let steps = self.out.lane_constants(|lane| stride * (lane % run));
        let expected = self.out.op(Op::Add, &[firsts, steps]);
        let differs = self.out.op(Op::Ne, &[offsets, expected]);
        // Without a check, only a lane's own offset is known to be safe, whether it executes or not.
        let Some(inside) = self.inside(site, expected) else { return self.none(differs) };
        let differs = self.masked(differs);
        let fine = self.out.op(Op::AndNot, &[inside, differs]);
        self.out.all(fine)
    }

    /// Whether a vector is false in every lane.
    pub fn none(&mut self, vector: wide::Value) -> wide::Value {
        let any = self.out.any(vector);
        self.out.op(Op::Not, &[any])
    }

    /// Runs `usual` if all the scalar `conditions` hold, and else `rare`, out of line.
    pub fn usually(
        &mut self,
        conditions: &[wide::Value],
        usual: impl FnOnce(&mut Self) -> wide::Values,
        rare: impl FnOnce(&mut Self) -> wide::Values,
    ) -> wide::Values {
        if conditions.iter().all(|&condition| self.out.as_constant(condition) == Some(true.into())) {
            return usual(self);
        }
        let aside = self.out.block(&[]);
        self.out.function.blocks[aside].cold = true;
        conditions.iter().for_each(|&condition| self.out.go_on_if(condition, aside.into()));
        self.out.open_scope();
        let args = usual(self);
        self.out.close_scope();
        let end = self.out.block(&args.iter().map(|&arg| self.out.class(arg)).collect::<Vec<_>>());
        self.out.jump(end, args);

        self.out.enter(aside);
        self.out.open_scope();
        let args = rare(self);
        self.out.close_scope();
        self.out.jump(end, args);
        self.out.enter(end)
    }

    /// Whether a checked access fits at a scalar offset, and also `further` bytes on.
    pub fn fits(&mut self, site: Site, offset: wide::Value, further: u32) -> wide::Value {
        let limit = site.limit.expect("the access is checked");
        let last_byte = site.access.displacement + site.access.size() - 1 + further;
        let (left, right) = match self.out.as_constant(offset) {
            Some(offset) => (self.out.scalar(last_byte.saturating_add(offset.bits() as u32)), self.scalar(limit)),
            None => (offset, self.room(limit, last_byte)),
        };
        self.out.op(Op::ULt, &[left, right])
    }

    /// The lanes in which a checked access fits at `offsets`; none for another access.
    pub fn inside(&mut self, site: Site, offsets: wide::Value) -> Option<wide::Value> {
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
}

/// How many offsets there are at which the byte `last_byte` further on is below `limit`.
fn room(out: &mut wide::Builder, limit: wide::Value, last_byte: u32) -> wide::Value {
    let least = out.op_with(Op::UMin, limit, last_byte);
    out.op(Op::Sub, &[limit, least])
}
