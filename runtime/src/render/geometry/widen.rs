//! Points and lines as parallelograms (Vulkan, "Points" and "Line Segments").

use super::setup::{Corner, SampleGrid, area};
use crate::render::layout::{PIXEL, Primitive, Rect, SUBPIXEL_BITS, linear};

/// The least and the greatest size of a point, in pixels.
pub const POINT_SIZES: [f32; 2] = [1.0, 256.0];
/// The least and the greatest width of a line, in pixels.
pub const LINE_WIDTHS: [f32; 2] = [1.0, 255.0];

/// `size` within `range`; the least if it is NaN.
#[inline(always)]
fn limit(size: f32, range: [f32; 2]) -> f32 {
    if size >= range[0] { size.min(range[1]) } else { range[0] }
}

#[inline(always)]
fn add(a: [i32; 2], b: [i32; 2]) -> [i32; 2] {
    [a[0] + b[0], a[1] + b[1]]
}

#[inline(always)]
fn sub(a: [i32; 2], b: [i32; 2]) -> [i32; 2] {
    [a[0] - b[0], a[1] - b[1]]
}

impl Primitive {
    /// Becomes the square around `centre`. With `coordinates`, the weights run from 0 to 1 across it.
    #[inline(always)]
    pub(super) fn set_point(&mut self, centre: Corner, size: f32, coordinates: bool, grid: SampleGrid, scissor: Rect) {
        let half = (limit(size, POINT_SIZES) * (PIXEL / 2) as f32).round_ties_even() as i32;
        self.set_parallelogram(sub(centre.position, [half; 2]), [[2 * half, 0], [0, 2 * half]], grid, scissor);
        self.base = centre.values;
        if coordinates {
            let step = centre.values[linear::INVERSE_W] / (2 * half) as f32;
            self.step_x[linear::WEIGHT_1] = step;
            self.step_y[linear::WEIGHT_2] = step;
        }
    }

    /// Becomes the rectangle around a line (Vulkan, "Basic Line Segment Rasterization").
    #[inline(always)]
    pub(super) fn set_rectangle(&mut self, ends: [Corner; 2], width: f32, grid: SampleGrid, scissor: Rect) {
        let along = sub(ends[1].position, ends[0].position);
        let [x, y] = along.map(f64::from);
        let squared = x * x + y * y;
        if squared == 0.0 {
            return;
        }
        let scale = f64::from(limit(width, LINE_WIDTHS)) * f64::from(PIXEL / 2) / squared.sqrt();
        let half = [-y, x].map(|value| (value * scale).round_ties_even() as i32);
        self.set_parallelogram(sub(ends[0].position, half), [along, add(half, half)], grid, scissor);
        self.set_gradient(ends, [x / squared, y / squared]);
    }

    /// Becomes the pixels whose diamonds a line leaves (Vulkan, "Bresenham Line Segment Rasterization").
    ///
    /// Between its ends those are the pixels whose centres lie within half a pixel of it along the minor axis, and the
    /// fill rule breaks ties as the specification's perturbation does. So only the ends need the diamonds.
    pub(super) fn set_bresenham(&mut self, ends: [Corner; 2], width: f32, mut scissor: Rect) {
        let along = sub(ends[1].position, ends[0].position);
        let major = usize::from(along[1].abs() > along[0].abs());
        let on_minor = |distance: i32| if major == 0 { [0, distance] } else { [distance, 0] };
        let width = limit(width, LINE_WIDTHS).round() as i32 * PIXEL;
        let forward = along[major] > 0;
        // A wide line repeats the pixels of a thin one along its upper or left side.
        let [from, to] = ends.map(|end| first_column(sub(end.position, on_minor((width - PIXEL) / 2)), major, forward));
        let columns = if forward { [from, to] } else { [to + 1, from + 1] };
        let [low, high] = columns.map(|column| column.max(0) as u16);
        scissor.min[major] = scissor.min[major].max(low);
        scissor.max[major] = scissor.max[major].min(high);
        if along[major] == 0 || scissor.is_empty() {
            return;
        }

        let origin = sub(ends[0].position, on_minor(width / 2));
        let outline = [origin, add(origin, along), add(origin, on_minor(width))];
        self.flags |= Self::BAND;
        self.set_outline(outline, area(outline));
        // The band's sides run along its first corner, whichever way that turns.
        if area(outline) < 0 {
            self.origin = outline[1];
            self.corners = [origin, add(outline[1], on_minor(width))];
        }
        let reach = [width / 2 + PIXEL; 2];
        let [a, b] = ends.map(|end| end.position);
        self.bounds = SampleGrid::new(1).bounds([sub(a, reach), add(a, reach), sub(b, reach), add(b, reach)], scissor);
        let mut direction = [0.0; 2];
        direction[major] = 1.0 / f64::from(along[major]);
        self.set_gradient(ends, direction);
    }

    #[inline(always)]
    fn set_parallelogram(&mut self, origin: [i32; 2], sides: [[i32; 2]; 2], grid: SampleGrid, scissor: Rect) {
        let outline = [origin, add(origin, sides[0]), add(origin, sides[1])];
        self.flags |= Self::PARALLELOGRAM;
        self.set_outline(outline, area(outline));
        self.bounds = grid.bounds([origin, outline[1], outline[2], add(outline[1], sides[1])], scissor);
    }

    /// Sets planes that go from one end's values to the other's, where `direction` is the gradient of the share gone.
    #[inline(always)]
    fn set_gradient(&mut self, [from, to]: [Corner; 2], direction: [f64; 2]) {
        let [x, y] = sub(self.origin, from.position).map(f64::from);
        let at_origin = x * direction[0] + y * direction[1];
        for index in 0..4 {
            let change = f64::from(to.values[index]) - f64::from(from.values[index]);
            self.base[index] = (f64::from(from.values[index]) + change * at_origin) as f32;
            self.step_x[index] = (change * direction[0]) as f32;
            self.step_y[index] = (change * direction[1]) as f32;
        }
    }
}

/// The first pixel along the `major` axis whose diamond a line leaves after `point`, which is first moved a little up
/// and, by much more, left.
fn first_column(point: [i32; 2], major: usize, forward: bool) -> i32 {
    let pixel = point.map(|value| (value - 1) >> SUBPIXEL_BITS);
    let offset = [0, 1].map(|axis| point[axis] - pixel[axis] * PIXEL - PIXEL / 2);
    let distance = offset[0].abs() + offset[1].abs();
    let in_diamond = distance < PIXEL / 2 || (distance == PIXEL / 2 && offset[0] > 0);
    match (in_diamond, forward, offset[major] > 0) {
        (false, true, true) => pixel[major] + 1,
        (false, false, false) => pixel[major] - 1,
        _ => pixel[major],
    }
}
