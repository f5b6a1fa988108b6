//! Vertex reuse: which vertices to shade for some corners, and which of them each corner is.

use crate::render::layout::MAX_LANES;

/// The entries of the direct-mapped cache. A collision only shades a vertex twice.
const CACHE_SIZE: usize = 4096;

/// The vertices of a piece.
pub struct Reuse {
    /// The index of each vertex to shade, and then [`MAX_LANES`] copies of the last.
    pub indices: Vec<u32>,
    /// For each corner, its vertex's place in `indices`.
    pub slots: Vec<u16>,
    /// The place last given to an index with each hash.
    cache: Box<[u16; CACHE_SIZE]>,
}

impl Default for Reuse {
    fn default() -> Self {
        Self { indices: Vec::new(), slots: Vec::new(), cache: Box::new([0; CACHE_SIZE]) }
    }
}

impl Reuse {
    /// Finds the vertices of `corners`, which is not empty. Unless `exact`, unused ones may be among them.
    #[inline(always)]
    pub fn find(&mut self, corners: &[u32], exact: bool) {
        self.indices.clear();
        self.slots.clear();
        let (least, most) = corners.iter().fold((u32::MAX, 0), |(least, most), &i| (least.min(i), most.max(i)));
        // A mesh in any sensible order uses a narrow range of indices, and shading all of it needs no search.
        if !exact && ((most - least) as usize) < corners.len() {
            self.indices.extend((0..most - least + 1).map(|offset| least + offset));
            self.slots.extend(corners.iter().map(|&index| (index - least) as u16));
        } else {
            self.search(corners);
        }
        self.indices.extend([self.indices[self.indices.len() - 1]; MAX_LANES]);
    }

    /// The cache needs no clearing: an entry counts only if the vertex at its place has the index that is sought.
    fn search(&mut self, corners: &[u32]) {
        for &index in corners {
            let cached = &mut self.cache[index as usize % CACHE_SIZE];
            if self.indices.get(usize::from(*cached)) != Some(&index) {
                *cached = self.indices.len() as u16;
                self.indices.push(index);
            }
            self.slots.push(*cached);
        }
    }

    /// The number of vertices to shade.
    pub fn count(&self) -> usize {
        self.indices.len() - MAX_LANES
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_corner_finds_its_own_vertex() {
        let mut random = fastrand::Rng::with_seed(2);
        let mut reuse = Reuse::default();
        for (spread, exact) in [(50, false), (50, true), (1 << 20, false), (u32::MAX, true), (900, true)] {
            let corners: Vec<u32> = (0..600).map(|_| random.u32(..spread)).collect();
            reuse.find(&corners, exact);
            let found: Vec<u32> = reuse.slots.iter().map(|&slot| reuse.indices[usize::from(slot)]).collect();
            assert_eq!(found, corners);
            assert!(reuse.count() <= corners.len().min(spread as usize));
            assert!(!exact || reuse.indices.iter().all(|index| corners.contains(index)));
        }
    }
}
