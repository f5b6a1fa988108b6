//! Clipping (Vulkan, "Primitive Clipping") by Sutherland and Hodgman's method, in double precision.
//!
//! A clipped vertex carries its barycentric weights in place of varyings. Filled triangles are cut at the guard band,
//! not at the viewport, so that few ever come here.

use smallvec::SmallVec;

use super::project::{GUARD_BAND, Projected, Rows};
use super::setup::Corner;
use crate::render::layout::{MAX_DISTANCES, Viewport, row};
use crate::render::state::DrawState;

/// The most planes: near, far, four of the guard band, four of the view volume, and the shader's.
const MAX_PLANES: usize = 10 + MAX_DISTANCES;

/// A vertex in clip space.
#[derive(Clone, Copy, Debug)]
pub struct ClipVertex {
    position: [f64; 4],
    weights: [f64; 2],
    distances: [f64; MAX_DISTANCES],
}

impl ClipVertex {
    /// The shaded vertex in `slot`, with the `weights` that pick it among its primitive's source vertices.
    pub fn new(rows: &Rows, slot: u16, weights: [f64; 2], state: &DrawState) -> Self {
        let read = |index: usize| f64::from(rows[index][usize::from(slot)]);
        let mut distances = [0.0; MAX_DISTANCES];
        for (index, distance) in distances.iter_mut().enumerate().take(state.outputs.clip_distances) {
            *distance = read(row::CLIP_DISTANCE + index);
        }
        Self { position: std::array::from_fn(|axis| read(row::POSITION + axis)), weights, distances }
    }

    fn toward(&self, other: &Self, t: f64) -> Self {
        fn mix<const N: usize>(from: [f64; N], to: [f64; N], t: f64) -> [f64; N] {
            std::array::from_fn(|index| from[index] + (to[index] - from[index]) * t)
        }
        Self {
            position: mix(self.position, other.position, t),
            weights: mix(self.weights, other.weights, t),
            distances: mix(self.distances, other.distances, t),
        }
    }
}

/// A half-space that is kept.
#[derive(Clone, Copy)]
enum Plane {
    /// `scale * position[axis] + offset * w >= 0`.
    Axis { axis: usize, scale: f64, offset: f64 },
    /// One of the shader's clip distances.
    Distance(usize),
}

impl Plane {
    fn distance(self, vertex: &ClipVertex) -> f64 {
        match self {
            Self::Axis { axis, scale, offset } => scale * vertex.position[axis] + offset * vertex.position[3],
            Self::Distance(index) => vertex.distances[index],
        }
    }

    /// Where the edge between `a` and `b` crosses, if it does. It is found from the inner end, so that the two
    /// triangles that share the edge find the same point.
    fn crossing(self, a: &ClipVertex, b: &ClipVertex) -> Option<ClipVertex> {
        let (inner, outer) = match (self.keeps(a), self.keeps(b)) {
            (true, false) => (a, b),
            (false, true) => (b, a),
            _ => return None,
        };
        let (near, far) = (self.distance(inner), self.distance(outer));
        Some(inner.toward(outer, near / (near - far)))
    }

    fn keeps(self, vertex: &ClipVertex) -> bool {
        self.distance(vertex) >= 0.0
    }
}

/// The corners of a convex polygon. Each plane adds at most one to a triangle, and few cross more than two.
type Polygon<T> = SmallVec<[T; 8]>;

/// The planes that a primitive is cut by, and the viewport that what is left goes through.
pub struct Volume<'a> {
    planes: SmallVec<[Plane; MAX_PLANES]>,
    viewport: &'a Viewport,
}

impl<'a> Volume<'a> {
    /// The volume for filled triangles.
    pub fn guard_band(state: &DrawState, viewport: &'a Viewport) -> Self {
        let mut planes = SmallVec::new();
        if state.raster.depth_clip {
            let near = if state.raster.negative_one_to_one { 1.0 } else { 0.0 };
            planes.push(Plane::Axis { axis: 2, scale: 1.0, offset: near });
            planes.push(Plane::Axis { axis: 2, scale: -1.0, offset: 1.0 });
        }
        planes.extend((0..state.outputs.clip_distances).map(Plane::Distance));
        for axis in 0..2 {
            let [scale, offset] = [viewport.scale[axis], viewport.offset[axis]].map(f64::from);
            planes.push(Plane::Axis { axis, scale, offset: offset - f64::from(GUARD_BAND[0]) });
            planes.push(Plane::Axis { axis, scale: -scale, offset: f64::from(GUARD_BAND[1]) - offset });
        }
        Self { planes, viewport }
    }

    /// The volume for points and lines, which are widened after clipping.
    pub fn view(state: &DrawState, viewport: &'a Viewport) -> Self {
        let mut volume = Self::guard_band(state, viewport);
        for axis in 0..2 {
            volume.planes.extend([1.0, -1.0].map(|scale| Plane::Axis { axis, scale, offset: 1.0 }));
        }
        volume
    }

    /// A point on the screen, if it is inside.
    pub fn point(&self, vertex: &ClipVertex) -> Option<Corner> {
        self.project(vertex).filter(|_| self.planes.iter().all(|plane| plane.keeps(vertex)))
    }

    /// The part of a line that is inside, on the screen.
    pub fn line(&self, mut ends: [ClipVertex; 2]) -> Option<[Corner; 2]> {
        for plane in &self.planes {
            match (plane.keeps(&ends[0]), plane.keeps(&ends[1])) {
                (true, true) => {}
                (first_is_inside, _) => ends[usize::from(first_is_inside)] = plane.crossing(&ends[0], &ends[1])?,
            }
        }
        Some([self.project(&ends[0])?, self.project(&ends[1])?])
    }

    /// The part of a triangle that is inside, on the screen and with its winding.
    pub fn triangle(&self, corners: [ClipVertex; 3]) -> Polygon<Corner> {
        let (mut polygon, mut cut) = (&mut Polygon::from_slice(&corners), &mut Polygon::new());
        for plane in &self.planes {
            if polygon.iter().all(|corner| plane.keeps(corner)) {
                continue;
            }
            cut.clear();
            for (corner, next) in polygon.iter().zip(polygon[1..].iter().chain(&polygon[..1])) {
                if plane.keeps(corner) {
                    cut.push(*corner);
                }
                if let Some(crossing) = plane.crossing(corner, next) {
                    cut.push(crossing);
                }
            }
            std::mem::swap(&mut polygon, &mut cut);
        }
        polygon.iter().filter_map(|vertex| self.project(vertex)).collect()
    }

    fn project(&self, vertex: &ClipVertex) -> Option<Corner> {
        let projected = Projected::new(vertex.position.map(|value| value as f32), self.viewport)?;
        Some(Corner::new(projected, vertex.weights.map(|value| value as f32)))
    }
}
