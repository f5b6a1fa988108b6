//! The per-fragment operations: their results, and their order between primitives.

use fastrand::Rng;
use quadrille::{Depth, QueryKind, QueryPool, Region};

use super::*;

/// Rectangles of whole pixels as two triangles each, so that a reference needs no rasterizer.
struct Tiles(Vec<([std::ops::Range<i32>; 2], f32, [f32; 4])>);

impl Tiles {
    /// Mostly tiny ones in one corner, so that one vector of lanes often holds several for a pixel.
    fn random(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let mut tile = |_| {
            let (spread, size) = if random.u8(..20) == 0 { (100, 200) } else { (6, 4) };
            let ranges = [(); 2].map(|()| random.i32(0..spread)).map(|start| start..start + random.i32(1..size));
            (ranges, f32::from(random.u8(..8)) / 8.0, [(); 4].map(|()| f32::from(random.u8(..=4)) / 4.0))
        };
        Self((0..400).map(&mut tile).collect())
    }

    fn vertices(&self) -> Vec<Vertex> {
        let corners = self.0.iter().flat_map(|([xs, ys], depth, color)| {
            let corner = |x: i32, y: i32| Vertex::at([x as f32, y as f32], *depth).colored(*color);
            let [a, b, c, d] = [(xs.start, ys.start), (xs.end, ys.start), (xs.start, ys.end), (xs.end, ys.end)];
            [a, b, c, c, b, d].map(|(x, y)| corner(x, y))
        });
        corners.collect()
    }

    /// The depth and colour of each one over a pixel, in order.
    fn over(&self, [x, y]: [i32; 2]) -> impl Iterator<Item = (f32, [f32; 4])> {
        self.0.iter().filter(move |([xs, ys], ..)| xs.contains(&x) && ys.contains(&y)).map(|tile| (tile.1, tile.2))
    }
}

/// A compare operation's number has a bit each for less, equal and greater.
fn passes<T: PartialOrd>(op: i32, new: T, stored: T) -> bool {
    op >> (new.partial_cmp(&stored).unwrap() as i32 + 1) & 1 != 0
}

#[test]
fn blending_keeps_the_order_of_primitives() {
    let device = &Device::new().unwrap();
    let tiles = Tiles::random(1);
    let mut state = plain_state();
    state.color.attachments[0].blend = Some(Blend::PREMULTIPLIED);
    for samples in [1, 4] {
        let found = render(device, &pipeline(device, "", "", ""), &state, samples, &tiles.vertices());
        assert_pixels(found, |pixel| {
            let over = |under: [f32; 4], (_, top): (f32, [f32; 4])| {
                [0, 1, 2, 3].map(|i| under[i].mul_add(1.0 - top[3], top[i]))
            };
            tiles.over(pixel).fold([0.0; 4], over)
        });
    }
}

#[test]
fn srgb_blending_is_the_same_beside_opaque_pixels_as_among_them() {
    let device = &Device::new().unwrap();
    let pipeline = pipeline(device, "", "", "result.a = int(gl_FragCoord.x) % 21 == 0 ? 0.5 : 1.0");
    let output = image(device, vk::Format::R8G8B8A8_SRGB, 1);
    // Light of 0.25, 0.5, 0.625 and 0.75 has the codes 137, 188, 207 and 225.
    for (blend, half) in [(Blend::ALPHA, [207, 188, 0, 255]), (Blend::PREMULTIPLIED, [225, 255, 0, 255])] {
        let mut state = plain_state();
        state.color.attachments[0].blend = Some(blend);
        let rendering = Rendering::color(Attachment::clear(output.view(), [1.0, 0.0, 0.0, 1.0]));
        run(device, rendering, &pipeline, |list| draw(device, list, &state, &cover(0.0, [0.25, 2.0, -1.0, 0.0])));
        let expected = |[x, _]: [i32; 2]| if x % 21 == 0 { half } else { [137, 255, 0, 255] };
        assert_pixels(output.read::<[u8; 4]>(device).unwrap(), expected);
    }
}

#[test]
fn logic_operations_and_write_masks_work_on_stored_bits() {
    let device = &Device::new().unwrap();
    let (pipeline, output) = (pipeline(device, "", "", ""), image(device, vk::Format::R8G8B8A8_UNORM, 1));
    let mut state = plain_state();
    state.color.logic_op_enable = true;
    state.color.attachments[0].write_mask = vk::ColorComponentFlags::R;
    let (s, d) = (0b1100_1100u8, 0b1010_1010u8);
    let results =
        [0, s & d, s & !d, s, !s & d, d, s ^ d, s | d, !(s | d), !(s ^ d), !d, s | !d, !s, !s | d, !(s & d), !0];
    for (op, expected) in (0..).zip(results) {
        state.color.logic_op = vk::LogicOp::from_raw(op);
        let rendering = Rendering::color(Attachment::clear(output.view(), [f32::from(d) / 255.0; 4]));
        run(device, rendering, &pipeline, |list| draw(device, list, &state, &cover(0.0, [f32::from(s) / 255.0; 4])));
        assert_pixels(output.read::<[u8; 4]>(device).unwrap(), |_| [expected, d, d, d]);
    }
}

#[test]
fn the_depth_test_passes_and_counts_the_same_before_and_after_shading() {
    let device = &Device::new().unwrap();
    let tiles = Tiles::random(2);
    let (output, depth) = (image(device, FLOATS, 1), image(device, vk::Format::D32_SFLOAT, 1));
    let pool = QueryPool::new(QueryKind::Occlusion, 1).unwrap();
    for fragment in ["", "gl_FragDepth = gl_FragCoord.z", "if (color.r == 0.0) discard"] {
        let pipeline = pipeline(device, "", "", fragment);
        for op in 0..8 {
            let depth_state = Depth { compare: vk::CompareOp::from_raw(op), ..Depth::LESS };
            let rendering = Rendering::color(color_attachment(device, &output, 1));
            pool.reset(0..1);
            run(device, rendering.with_depth(Attachment::clear(depth.view(), 0.5)), &pipeline, |list| {
                list.begin_query(&pool);
                draw(device, list, &GraphicsState { depth: depth_state, ..plain_state() }, &tiles.vertices());
                list.end_query(&pool, 0);
            });
            let passed = std::cell::Cell::new(0);
            let found = depth.read::<f32>(device).unwrap().into_iter().zip(output.read::<[f32; 4]>(device).unwrap());
            assert_pixels(found, |pixel| {
                let kept = tiles.over(pixel).filter(|(_, color)| !(fragment.contains("discard") && color[0] == 0.0));
                kept.fold((0.5, [0.0; 4]), |stored, new| {
                    passed.set(passed.get() + u64::from(passes(op, new.0, stored.0)));
                    if passes(op, new.0, stored.0) { new } else { stored }
                })
            });
            assert_eq!(pool.result(0), Some(vec![passed.get()]));
        }
    }
}

#[test]
fn a_depth_bias_of_one_unit_wins_at_every_pixel() {
    let (device, mut random) = (&Device::new().unwrap(), Rng::with_seed(4));
    let (pipeline, output) = (pipeline(device, "", "", ""), image(device, FLOATS, 1));
    let plain = GraphicsState { depth: Depth::LESS, ..plain_state() };
    let mut biased = plain;
    (biased.rasterization.depth_bias_enable, biased.rasterization.depth_bias.constant) = (true, -1.0);
    for format in [vk::Format::D16_UNORM, vk::Format::X8_D24_UNORM_PACK32].repeat(4) {
        let mut slope = cover(0.0, [0.5; 4]);
        slope.iter_mut().for_each(|corner| corner.position[2] = 0.2 + 0.6 * random.f32());
        let depth = Attachment::clear(image(device, format, 1).view(), 1.0);
        run(device, Rendering::color(color_attachment(device, &output, 1)).with_depth(depth), &pipeline, |list| {
            draw(device, list, &plain, &slope);
            draw(device, list, &biased, &slope.map(|corner| corner.colored([1.0; 4])));
        });
        assert_pixels(output.read::<[f32; 4]>(device).unwrap(), |_| [1.0; 4]);
    }
}

#[test]
fn stencil_values_follow_their_operations() {
    let device = &Device::new().unwrap();
    let (tiles, mut random) = (Tiles::random(3), Rng::with_seed(3));
    let (pipeline, both) = (pipeline(device, "", "", ""), image(device, vk::Format::D24_UNORM_S8_UINT, 1));
    let mut state = GraphicsState { depth: Depth { write: false, ..Depth::LESS }, ..plain_state() };
    state.stencil.test = true;
    for _ in 0..24 {
        let (ops, compare) = ([(); 3].map(|()| random.i32(0..8)), random.i32(0..8));
        let [start, reference, compare_mask, write_mask] =
            [random.u8(250..), random.u8(..), random.u8(..), random.u8(..) | 0xc1];
        let [fail_op, depth_fail_op, pass_op] = ops.map(vk::StencilOp::from_raw);
        // The tiles are clockwise, so they are back faces.
        state.stencil.back = vk::StencilOpState {
            fail_op,
            depth_fail_op,
            pass_op,
            compare_op: vk::CompareOp::from_raw(compare),
            compare_mask: compare_mask.into(),
            write_mask: write_mask.into(),
            reference: reference.into(),
        };
        let stencil = Some(Attachment::clear(both.view(), u32::from(start)));
        let rendering = Rendering { stencil, ..Rendering::default() }.with_depth(Attachment::clear(both.view(), 0.45));
        run(device, rendering, &pipeline, |list| draw(device, list, &state, &tiles.vertices()));

        let found = Region { aspects: vk::ImageAspectFlags::STENCIL, ..both.level(0) }.read::<u8>(device).unwrap();
        assert_pixels(found, |pixel| {
            tiles.over(pixel).fold(start, |old, (depth, _)| {
                let outcome = if passes(compare, reference & compare_mask, old & compare_mask) {
                    1 + usize::from(depth < 0.45)
                } else {
                    0
                };
                let new = [
                    old,
                    0,
                    reference,
                    old.saturating_add(1),
                    old.saturating_sub(1),
                    !old,
                    old.wrapping_add(1),
                    old.wrapping_sub(1),
                ];
                new[ops[outcome] as usize] & write_mask | old & !write_mask
            })
        });
    }
}

#[test]
fn alpha_covers_its_share_of_the_samples() {
    let device = &Device::new().unwrap();
    let pipeline = pipeline(device, "", "", "");
    let mut state = plain_state();
    state.multisample.alpha_to_coverage = true;
    state.multisample.alpha_to_one = true;
    for alpha in [0.0, 0.25, 0.5, 0.75, 1.0] {
        assert_pixels(render(device, &pipeline, &state, 4, &cover(0.0, [1.0, 1.0, 1.0, alpha])), |_| [alpha; 4]);
    }
}
