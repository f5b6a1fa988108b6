//! Index reading and primitive assembly (Vulkan, "Primitive Topologies").
//!
//! Restart indices cut a draw into *runs*. Within a run every topology is arithmetic on the primitive's number, so a
//! [`Cursor`] is all that a worker needs to start in the middle of a draw.

use std::ops::Range;

use ash::vk::{self, PrimitiveTopology as Kind};

/// An index buffer. Positions past its end read as 0.
#[derive(Clone, Copy, Debug)]
pub struct Indices {
    base: *const u8,
    length: u32,
    size: u32,
}

/// Runs `$body` with `$slice` as the in-bounds part of a range of indices, in their own type.
macro_rules! with_slice {
    ($indices:expr, $range:expr, |$slice:ident| $body:expr) => {
        match $indices.size {
            1 => with_slice!(@ u8, $indices, $range, $slice, $body),
            2 => with_slice!(@ u16, $indices, $range, $slice, $body),
            _ => with_slice!(@ u32, $indices, $range, $slice, $body),
        }
    };
    (@ $type:ty, $indices:expr, $range:expr, $slice:ident, $body:expr) => {{
        let $slice = $indices.slice::<$type>($range);
        $body
    }};
}

impl Indices {
    /// The indices of `bytes` bytes at `base`, from the one at position `first`; `None` if the type is unknown or
    /// `base` is not aligned to it.
    ///
    /// # Safety
    /// The bytes must be readable, and stay so until the draws that use them have been flushed.
    pub unsafe fn new(base: *const u8, bytes: u64, kind: vk::IndexType, first: u32) -> Option<Self> {
        let size = match kind {
            vk::IndexType::UINT8_KHR => 1,
            vk::IndexType::UINT16 => 2,
            vk::IndexType::UINT32 => 4,
            _ => return None,
        };
        let length = (bytes / size).saturating_sub(first.into()).min(u32::MAX.into()) as u32;
        let base = base.wrapping_add(first as usize * size as usize);
        base.addr().is_multiple_of(size as usize).then_some(Self { base, length, size: size as u32 })
    }

    #[inline(always)]
    fn slice<T>(&self, range: Range<u32>) -> &[T] {
        let range = range.start as usize..range.end.min(self.length) as usize;
        if range.is_empty() {
            return &[];
        }
        // SAFETY: `T` has the indices' size, and `new` was promised `length` of them at an aligned address.
        unsafe { std::slice::from_raw_parts(self.base.cast::<T>().add(range.start), range.len()) }
    }

    /// Appends the indices at `range`, plus `offset`, to `out`.
    #[inline(always)]
    fn read(&self, range: Range<u32>, offset: u32, out: &mut Vec<u32>) {
        let end = out.len() + range.len();
        with_slice!(self, range, |slice| out.extend(slice.iter().map(|&index| widen(index).wrapping_add(offset))));
        out.resize(end, offset);
    }

    /// The position of the first restart index in `range`.
    fn find_restart(&self, range: Range<u32>) -> Option<u32> {
        let start = range.start;
        with_slice!(self, range, |slice| slice.iter().position(|&index| !index == 0)).map(|found| start + found as u32)
    }
}

#[inline(always)]
fn widen(index: impl Into<u32>) -> u32 {
    index.into()
}

/// How vertices form primitives.
#[derive(Clone, Copy, Debug)]
pub struct Topology {
    kind: Kind,
    /// The vertices that the first primitive of a run takes.
    span: u32,
    /// The vertices that each further one takes.
    step: u32,
    /// The corners of a primitive: 1, 2 or 3.
    pub(in crate::render) corners: usize,
    restart: bool,
    pub(super) provoking_last: bool,
}

impl Topology {
    /// `None` for patches and unknown topologies.
    pub fn new(kind: Kind, restart: bool, provoking_last: bool) -> Option<Self> {
        let (corners, span, step) = match kind {
            Kind::POINT_LIST => (1, 1, 1),
            Kind::LINE_LIST => (2, 2, 2),
            Kind::LINE_STRIP => (2, 2, 1),
            Kind::LINE_LIST_WITH_ADJACENCY => (2, 4, 4),
            Kind::LINE_STRIP_WITH_ADJACENCY => (2, 4, 1),
            Kind::TRIANGLE_LIST => (3, 3, 3),
            Kind::TRIANGLE_STRIP | Kind::TRIANGLE_FAN => (3, 3, 1),
            Kind::TRIANGLE_LIST_WITH_ADJACENCY => (3, 6, 6),
            Kind::TRIANGLE_STRIP_WITH_ADJACENCY => (3, 6, 2),
            _ => return None,
        };
        Some(Self { kind, span, step, corners, restart, provoking_last })
    }

    /// The primitives in a run of `vertices`.
    fn primitives(&self, vertices: u32) -> u32 {
        vertices.checked_sub(self.span).map_or(0, |rest| rest / self.step + 1)
    }

    /// The positions in its run of the corners of primitive `number`: the provoking one first, the winding kept.
    #[inline(always)]
    fn positions(&self, number: u32) -> [u32; 3] {
        let (first, odd) = (number * self.step, number & 1);
        let (offsets, last) = match self.kind {
            Kind::POINT_LIST => ([0, 0, 0], 0),
            Kind::LINE_LIST | Kind::LINE_STRIP => ([0, 1, 0], 1),
            Kind::LINE_LIST_WITH_ADJACENCY | Kind::LINE_STRIP_WITH_ADJACENCY => ([1, 2, 1], 1),
            Kind::TRIANGLE_STRIP => ([0, 1 + odd, 2 - odd], 2 - odd),
            Kind::TRIANGLE_FAN => ([1, 2, first.wrapping_neg()], 1),
            Kind::TRIANGLE_LIST_WITH_ADJACENCY => ([0, 2, 4], 2),
            Kind::TRIANGLE_STRIP_WITH_ADJACENCY => ([0, 2 + 2 * odd, 4 - 2 * odd], 2 - odd),
            _ => ([0, 1, 2], 2),
        };
        let turn = if self.provoking_last { last as usize } else { 0 };
        [0, 1, 2].map(|corner| first.wrapping_add(offsets[(corner + turn) % 3]))
    }
}

/// The vertices of one instance of a draw.
#[derive(Clone, Copy)]
pub struct Source {
    pub topology: Topology,
    pub indices: Option<Indices>,
    pub count: u32,
    pub base_vertex: u32,
}

/// A place between two primitives of a draw.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cursor {
    /// The position of the current run's first vertex.
    run: u32,
    /// How many of that run's primitives lie behind.
    done: u32,
}

impl Source {
    /// Moves `cursor` over at most `limit` primitives and returns how many there were. `visit` gets each run's position
    /// and the numbers of its primitives.
    #[inline(always)]
    pub fn advance(&self, cursor: &mut Cursor, limit: u32, mut visit: impl FnMut(u32, Range<u32>)) -> u32 {
        let Topology { span, step, restart, .. } = self.topology;
        let mut found = 0;
        while found < limit && cursor.run < self.count {
            let next = cursor.run + cursor.done * step;
            let needed = next.saturating_add((limit - found - 1) * step + span).min(self.count);
            let cut = self.indices.filter(|_| restart).and_then(|indices| indices.find_restart(next..needed));
            let end = self.topology.primitives(cut.unwrap_or(needed) - cursor.run);
            visit(cursor.run, cursor.done..end);
            found += end - cursor.done;
            let Some(cut) = cut else {
                cursor.done = end;
                break;
            };
            *cursor = Cursor { run: cut + 1, done: 0 };
        }
        found
    }

    /// Replaces `corners` with the vertex indices of the `count` primitives after `cursor`.
    #[inline(always)]
    pub fn assemble(&self, mut cursor: Cursor, count: u32, corners: &mut Vec<u32>) {
        let topology = &self.topology;
        let in_order = topology.step as usize == topology.corners && topology.span == topology.step;
        corners.clear();
        self.advance(
            &mut cursor,
            count,
            #[inline(always)]
            |run, numbers| {
                if in_order && !topology.provoking_last {
                    return self.read(run + numbers.start * topology.step..run + numbers.end * topology.step, corners);
                }
                for number in numbers {
                    let positions = topology.positions(number);
                    corners.extend(positions[..topology.corners].iter().map(|&position| self.vertex(run + position)));
                }
            },
        );
    }

    #[inline(always)]
    fn read(&self, positions: Range<u32>, out: &mut Vec<u32>) {
        match &self.indices {
            Some(indices) => indices.read(positions, self.base_vertex, out),
            None => out.extend(positions.map(|position| position.wrapping_add(self.base_vertex))),
        }
    }

    #[inline(always)]
    fn vertex(&self, position: u32) -> u32 {
        let index = match &self.indices {
            Some(indices) => with_slice!(indices, position..position + 1, |one| one.first().map_or(0, |&i| widen(i))),
            None => position,
        };
        index.wrapping_add(self.base_vertex)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RESTART: u16 = u16::MAX;

    /// Assembles `indices` in pieces of at most `piece` primitives.
    fn assemble(kind: Kind, provoking_last: bool, indices: &[u16], piece: u32) -> Vec<u32> {
        let source = Source {
            topology: Topology::new(kind, true, provoking_last).unwrap(),
            // SAFETY: the slice outlives the source.
            indices: unsafe {
                Indices::new(indices.as_ptr().cast(), size_of_val(indices) as u64, vk::IndexType::UINT16, 0)
            },
            count: indices.len() as u32,
            base_vertex: 0,
        };
        let (mut cursor, mut all, mut corners) = (Cursor::default(), Vec::new(), Vec::new());
        loop {
            let start = cursor;
            let count = source.advance(&mut cursor, piece, |_, _| {});
            if count == 0 {
                return all;
            }
            source.assemble(start, count, &mut corners);
            all.extend(&corners);
        }
    }

    #[test]
    fn corners_follow_the_specification_with_the_provoking_vertex_first() {
        let indices = [0, 1, 2, 3, 4, 5, 6, 7];
        let cases: [(Kind, usize, [&[u32]; 2]); 6] = [
            (Kind::LINE_STRIP, 3, [&[0, 1, 1, 2], &[1, 0, 2, 1]]),
            (Kind::LINE_LIST_WITH_ADJACENCY, 8, [&[1, 2, 5, 6], &[2, 1, 6, 5]]),
            (Kind::TRIANGLE_LIST, 7, [&[0, 1, 2, 3, 4, 5], &[2, 0, 1, 5, 3, 4]]),
            (Kind::TRIANGLE_STRIP, 4, [&[0, 1, 2, 1, 3, 2], &[2, 0, 1, 3, 2, 1]]),
            (Kind::TRIANGLE_FAN, 4, [&[1, 2, 0, 2, 3, 0], &[2, 0, 1, 3, 0, 2]]),
            (Kind::TRIANGLE_STRIP_WITH_ADJACENCY, 8, [&[0, 2, 4, 2, 6, 4], &[4, 0, 2, 6, 4, 2]]),
        ];
        for (kind, count, [first, last]) in cases {
            assert_eq!(assemble(kind, false, &indices[..count], 100), first, "{kind:?}");
            assert_eq!(assemble(kind, true, &indices[..count], 100), last, "{kind:?}");
        }
    }

    #[test]
    fn pieces_of_any_size_give_the_primitives_of_each_run() {
        let mut random = fastrand::Rng::with_seed(1);
        for kind in (0..10).map(Kind::from_raw) {
            let indices: Vec<u16> = (0..300).map(|index| if random.u8(..8) == 0 { RESTART } else { index }).collect();
            let runs = indices.split(|&index| index == RESTART);
            let expected: Vec<u32> = runs.flat_map(|run| assemble(kind, false, run, 1000)).collect();
            for piece in [1, 2, 5, 1000] {
                assert_eq!(assemble(kind, false, &indices, piece), expected, "{kind:?} by {piece}");
            }
        }
    }
}
