//! Which samples triangles, lines and points cover.

use fastrand::Rng;

use super::*;

const STANDARD_SAMPLES: [[i64; 2]; 4] = [[96, 32], [224, 96], [32, 160], [160, 224]];

/// A point in 256ths of a pixel.
type Snapped = [i64; 2];

fn vertex(point: Snapped) -> Vertex {
    Vertex::at(point.map(|value| value as f32 / 256.0), 0.5)
}

/// A point near `centre` on a grid of `step`. Coarse grids put many samples exactly on edges.
fn near(random: &mut Rng, centre: Snapped, reach: i64, step: i64) -> Snapped {
    centre.map(|value| (value + random.i64(-reach..=reach)) / step * step)
}

fn anywhere(random: &mut Rng) -> Snapped {
    SIZE.map(|size| random.i64(0..i64::from(size) * 256))
}

fn hits(pixels: Vec<[f32; 4]>) -> impl Iterator<Item = f32> {
    pixels.into_iter().map(|pixel| pixel[0])
}

/// The top-left rule is the same as moving the sample a little right, and far less down.
fn is_inside(triangle: &[Snapped], sample: Snapped) -> bool {
    let sides = [0, 1, 2].map(|index| {
        let (from, to) = (triangle[index], triangle[(index + 1) % 3]);
        let value = (to[0] - from[0]) * (sample[1] - from[1]) - (to[1] - from[1]) * (sample[0] - from[0]);
        [value, from[1] - to[1], to[0] - from[0]].cmp(&[0; 3])
    });
    sides[0].is_ne() && sides == [sides[0]; 3]
}

/// Draws the triangles with these `corners` additively, and checks the hits on the pixels that `is_kept` names. Of a
/// pixel's `samples`, those at `positions` are drawn.
#[track_caller]
fn assert_hits(
    corners: &[Snapped],
    state: &GraphicsState,
    (samples, positions): (u32, &[Snapped]),
    is_kept: impl Fn([i32; 2]) -> bool,
) {
    let device = &Device::new().unwrap();
    let vertices: Vec<Vertex> = corners.iter().copied().map(vertex).collect();
    assert_pixels(hits(render(device, &pipeline(device, "", "", ""), state, samples, &vertices)), |pixel| {
        let hits = |position: &Snapped| {
            let sample = [0, 1].map(|axis| i64::from(pixel[axis]) * 256 + position[axis]);
            corners.chunks(3).filter(|triangle| is_inside(triangle, sample)).count()
        };
        if is_kept(pixel) { positions.iter().map(hits).sum::<usize>() as f32 / samples as f32 } else { 0.0 }
    });
}

#[test]
fn triangles_cover_the_samples_that_the_fill_rule_says() {
    let (mut random, mut corners, mut state) = (Rng::with_seed(1), Vec::new(), adding_state());
    for _ in 0..300 {
        let (centre, reach, step) = (anywhere(&mut random), 128 << random.u32(0..10), 1 << random.u32(0..9));
        corners.extend([(); 3].map(|()| near(&mut random, centre, reach, step)));
    }
    let cases = STANDARD_SAMPLES.into_iter().enumerate().map(|(index, position)| (4, 1 << index, position));
    for (samples, mask, position) in cases.chain([(1, 1, [128, 128])]) {
        state.multisample.sample_mask = mask;
        assert_hits(&corners, &state, (samples, &[position]), |_| true);
    }
}

#[test]
fn large_triangles_with_level_and_upright_edges_end_at_them_and_at_the_scissor() {
    let (mut random, mut corners, mut state) = (Rng::with_seed(4), Vec::new(), adding_state());
    for _ in 0..100 {
        let [a, b] = [(); 2].map(|()| anywhere(&mut random).map(|value| value / 32 * 32));
        corners.extend([a, [b[0], a[1]], [[a[0], b[0]][random.usize(..2)], b[1]]]);
    }
    for ([left, top], samples) in [([0, 0], 1), ([8, 2], 4), ([13, 2], 1), ([16, 3], 1), ([129, 35], 4)] {
        let extent = vk::Extent2D { width: 296, height: 70 };
        state.viewports.scissors[0] = Some(vk::Rect2D { offset: vk::Offset2D { x: left, y: top }, extent });
        let positions = if samples == 1 { &[[128; 2]][..] } else { &STANDARD_SAMPLES };
        let is_kept = |[x, y]: [i32; 2]| (left..left + 296).contains(&x) && (top..top + 70).contains(&y);
        assert_hits(&corners, &state, (samples, positions), is_kept);
    }
}

#[test]
fn adjoining_triangles_leave_no_gap_and_no_double_hit() {
    let device = &Device::new().unwrap();
    let pipeline = pipeline(device, "", "", "");
    let mut random = Rng::with_seed(2);
    // The outer cells reach far past the guard band, so they are clipped.
    for cell in [0.7, 3.0, 45.0] {
        let counts = SIZE.map(|size| (size as f32 / cell) as usize);
        let mut point = |index: [usize; 2]| {
            let along = [0, 1].map(|axis| match index[axis] {
                0 => -1e6,
                last if last == counts[axis] => 1e6,
                inner => (inner as f32 + 0.4 * random.f32()) * cell,
            });
            Vertex::at(along, 0.5).scaled(0.5 + 4.0 * random.f32())
        };
        let grid: Vec<Vec<Vertex>> =
            (0..=counts[1]).map(|y| (0..=counts[0]).map(|x| point([x, y])).collect()).collect();
        let cells = grid.windows(2).flat_map(|rows| rows[0].windows(2).zip(rows[1].windows(2)));
        let vertices: Vec<Vertex> =
            cells.flat_map(|(up, down)| [up[0], up[1], down[0], down[0], up[1], down[1]]).collect();
        let mut state = adding_state();
        for (samples, mask) in [(1, 1), (4, 1), (4, 2), (4, 4), (4, 8)] {
            state.multisample.sample_mask = mask;
            assert_pixels(hits(render(device, &pipeline, &state, samples, &vertices)), |_| 1.0 / samples as f32);
        }
    }
}

/// The diamond-exit rule as the specification states it, with its perturbation.
fn leaves_diamond(ends: &[Snapped], pixel: [i32; 2]) -> bool {
    let offset = |end: Snapped| {
        let [x, y] = [0, 1].map(|axis| (end[axis] - i64::from(pixel[axis]) * 256 - 128) as f64);
        let (x, y) = (x - 1e-5, y - 1e-10);
        [x + y, x - y]
    };
    // In these coordinates the diamond is a square.
    let (from, to) = (offset(ends[0]), offset(ends[1]));
    let (mut enter, mut leave) = (0.0f64, f64::INFINITY);
    for axis in 0..2 {
        let change = (to[axis] - from[axis]).round();
        let [first, second] = [-128.0, 128.0].map(|side| (side - from[axis]) / change);
        (enter, leave) = (enter.max(first.min(second)), leave.min(first.max(second)));
    }
    enter < leave && leave < 1.0
}

#[test]
fn thin_lines_follow_the_diamond_exit_rule() {
    let device = &Device::new().unwrap();
    let mut random = Rng::with_seed(3);
    let mut ends = Vec::new();
    for _ in 0..300 {
        let centre = [random.i64(30 * 256..290 * 256), random.i64(30 * 256..50 * 256)];
        let (reach, step) = (200 << random.u32(0..6), 1 << random.u32(0..9));
        ends.extend([(); 2].map(|()| near(&mut random, centre, reach, step)));
    }
    let mut state = adding_state();
    state.assembly.topology = vk::PrimitiveTopology::LINE_LIST;
    state.rasterization.line_mode = vk::LineRasterizationModeKHR::BRESENHAM;
    let vertices: Vec<Vertex> = ends.iter().copied().map(vertex).collect();
    let found = render(device, &pipeline(device, "", "", ""), &state, 1, &vertices);
    assert_pixels(hits(found), |pixel| ends.chunks(2).filter(|line| leaves_diamond(line, pixel)).count() as f32);
}

#[test]
fn a_wide_line_and_a_large_point_are_rectangles() {
    let device = &Device::new().unwrap();
    let within =
        |[x, y]: [i32; 2], xs: std::ops::Range<i32>, ys: std::ops::Range<i32>| xs.contains(&x) && ys.contains(&y);
    let mut state = adding_state();
    state.assembly.topology = vk::PrimitiveTopology::LINE_LIST;
    state.rasterization.line_width = 6.0;
    let line = [[200.0, 30.0], [20.0, 30.0]].map(|point| Vertex::at(point, 0.5));
    let found = render(device, &pipeline(device, "", "", ""), &state, 4, &line);
    assert_pixels(hits(found), |pixel| f32::from(within(pixel, 20..200, 27..33)));

    state.assembly.topology = vk::PrimitiveTopology::POINT_LIST;
    let sprite = pipeline(device, "", "gl_PointSize = 16.0", "result.xy = gl_PointCoord");
    let found = render(device, &sprite, &state, 1, &[Vertex::at([128.0, 32.0], 0.5)]);
    assert_pixels(found, |[x, y]| match within([x, y], 120..136, 24..40) {
        true => [(x as f32 - 119.5) / 16.0, (y as f32 - 23.5) / 16.0, 1.0, 1.0],
        false => [0.0; 4],
    });
}

#[test]
fn clip_distances_cut_and_cull_distances_drop() {
    let device = &Device::new().unwrap();
    let pipeline = pipeline(device, "", "gl_ClipDistance[0] = position.x; gl_CullDistance[0] = given.y", "");
    let vertices = [cover(0.5, [1.0; 4]), cover(0.5, [2.0, -1.0, 0.0, 0.0])].concat();
    assert_pixels(hits(render(device, &pipeline, &adding_state(), 1, &vertices)), |[x, _]| f32::from(x >= 160));
}

#[test]
fn wild_positions_stay_within_the_scissor() {
    let device = &Device::new().unwrap();
    let pipeline = pipeline(device, "", "gl_PointSize = position.z", "");
    let mut random = Rng::with_seed(4);
    let values = [0.0, -0.0, 0.3, -0.7, 1.0, 1e-40, -1e-30, 1e9, -1e20, f32::MAX, f32::INFINITY, f32::NAN];
    let wild = |_| Vertex { position: [(); 4].map(|()| values[random.usize(..values.len())]), color: [1.0; 4] };
    let vertices: Vec<Vertex> = (0..3000).map(wild).collect();
    let mut state = plain_state();
    let scissor = vk::Rect2D { offset: vk::Offset2D { x: 33, y: 7 }, extent: vk::Extent2D { width: 201, height: 60 } };
    state.viewports.scissors[0] = Some(scissor);
    for (topology, mode, clamp) in (0..5).flat_map(|t| (0..3).flat_map(move |m| [(t, m, false), (t, m, true)])) {
        state.assembly.topology = vk::PrimitiveTopology::from_raw(topology);
        state.rasterization.polygon_mode = vk::PolygonMode::from_raw(mode);
        state.rasterization.depth_clamp = clamp;
        state.rasterization.line_width = if clamp { 1e9 } else { f32::NAN };
        let found = render(device, &pipeline, &state, 1, &vertices);
        let outside = |&([x, y], _): &([i32; 2], [f32; 4])| !(33..234).contains(&x) || !(7..67).contains(&y);
        assert!(pixels().zip(found).filter(outside).all(|(_, color)| color == [0.0; 4]));
    }
}
