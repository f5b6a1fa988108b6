//! Turns the shaded vertices of one instance of a piece into primitives on the screen.
//!
//! Most primitives take the fast way: projected and culled in vectors, then set up one by one. Those that cross a plane
//! or choose their viewport, and unfilled triangles, take the general way through the clipper, with the same arithmetic.

use ash::vk;
use fearless_simd::Simd;

use super::clip::{ClipVertex, Volume};
use super::cull::{Culler, GROUP};
use super::project::{Rows, Screen, UNPROJECTED};
use super::setup::{Corner, Facing, SampleGrid, area};
use crate::render::arena::Writer;
use crate::render::layout::{Primitive, Rect, TileFormat, Viewport, linear, row};
use crate::render::state::DrawState;

/// The weights at each of a primitive's source vertices.
const WEIGHTS: [[f32; 2]; 3] = [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]];

/// Where one instance's primitives come from and go.
pub struct Emitter<'a, 'arena> {
    pub state: &'a DrawState,
    pub format: &'a TileFormat,
    pub grid: SampleGrid,
    pub rows: &'a Rows,
    /// The layers that the shader can select, or 0 if it cannot.
    pub layers: u32,
    /// Holds the command, the layer, the first primitive's ID, and the offset of the first vertex's varyings.
    pub template: Primitive,
    pub out: &'a mut Writer<'arena, Primitive>,
}

impl Emitter<'_, '_> {
    /// Emits the primitives whose corners are the vertices in `slots`, of which there are `vertices`.
    #[inline(always)]
    pub fn emit<S: Simd>(&mut self, simd: S, slots: &[u16], vertices: usize, screen: &mut Screen) {
        let state = self.state;
        let corners = state.topology.corners;
        if state.outputs.viewport || (corners == 3 && !state.fills_triangles()) {
            return slots.chunks_exact(corners).enumerate().for_each(|(number, slots)| self.general(number, slots));
        }
        screen.project(simd, self.rows, vertices, state);
        if corners == 3 {
            return self.triangles(simd, slots, screen);
        }
        let scissor = state.viewports[0].scissor;
        for (number, slots) in slots.chunks_exact(corners).enumerate() {
            let (first, last) = (slots[0], slots[corners - 1]);
            if screen.position(first)[0] == UNPROJECTED || screen.position(last)[0] == UNPROJECTED {
                self.general(number, slots);
            } else if let Some(mut primitive) = self.start(number, [first, last, first]) {
                primitive.flags = Primitive::FRONT;
                let corner = |index: usize| Corner::new(screen.vertex(slots[index]), WEIGHTS[index]);
                match corners {
                    1 => self.point(primitive, corner(0), Some(self.point_size(first)), scissor, 0.0),
                    _ => self.line(primitive, self.line_order().map(corner), scissor, 0.0),
                }
            }
        }
    }

    #[inline(always)]
    fn triangles<S: Simd>(&mut self, simd: S, slots: &[u16], screen: &Screen) {
        let state = self.state;
        let scissor = state.viewports[0].scissor;
        let culler = Culler { scissor, grid: self.grid, facing: Facing::new(&state.raster) };
        for (group, triangles) in slots.as_chunks::<3>().0.chunks(GROUP).enumerate() {
            let mut last;
            let whole = match triangles.first_chunk() {
                Some(whole) => whole,
                None => {
                    last = [triangles[0]; GROUP];
                    last[..triangles.len()].copy_from_slice(triangles);
                    &last
                }
            };
            let verdict = culler.judge(simd, screen, whole);
            let mut kept = verdict.kept & ((1 << triangles.len()) - 1);
            while kept != 0 {
                let lane = kept.trailing_zeros() as usize % GROUP;
                kept &= kept - 1;
                let (number, slots) = (group * GROUP + lane, whole[lane]);
                if verdict.clipped >> lane & 1 != 0 {
                    self.general(number, &slots);
                } else if let Some(primitive) = self.start(number, slots) {
                    let corner = |index: usize| Corner::new(screen.vertex(slots[index]), WEIGHTS[index]);
                    self.fill(primitive, &[corner(0), corner(1), corner(2)], verdict.bounds(lane));
                }
            }
        }
    }

    /// The primitive with all but its shape; `None` if it is in no layer.
    #[inline(always)]
    fn start(&self, number: usize, slots: [u16; 3]) -> Option<Primitive> {
        let mut primitive = self.template;
        primitive.id += number as u32;
        for (offset, slot) in primitive.varyings.iter_mut().zip(slots) {
            *offset += u32::from(slot) * self.state.outputs.varyings * 4;
        }
        if self.layers != 0 {
            let layer = self.rows[row::LAYER][usize::from(slots[0])].to_bits();
            primitive.layer = (layer < self.layers).then_some(layer as u16)?;
        }
        Some(primitive)
    }

    #[inline(always)]
    fn fill(&mut self, mut primitive: Primitive, corners: &[Corner; 3], bounds: Rect) {
        let outline = [corners[0].position, corners[1].position, corners[2].position];
        let (area, facing) = (area(outline), Facing::new(&self.state.raster));
        if area == 0 || facing.culls(area > 0) {
            return;
        }
        primitive.flags |= facing.flag(area > 0);
        primitive.bounds = bounds;
        primitive.set_outline(outline, area);
        primitive.set_planes(corners, area);
        if let Some(bias) = &self.state.raster.depth_bias {
            primitive.base[linear::DEPTH] += bias.offset(self.format, corners, &primitive);
        }
        self.push(primitive);
    }

    #[inline(always)]
    fn push(&mut self, primitive: Primitive) {
        if !primitive.bounds.is_empty() {
            self.out.push(primitive);
        }
    }

    /// Emits any one primitive.
    #[inline(never)]
    fn general(&mut self, number: usize, slots: &[u16]) {
        let state = self.state;
        let read = |index: usize, slot: u16| self.rows[index][usize::from(slot)];
        let culled = |distance| slots.iter().all(|&slot| read(row::CULL_DISTANCE + distance, slot) < 0.0);
        if (0..state.outputs.cull_distances).any(culled) {
            return;
        }
        let sources = [0, 1, 2].map(|index| *slots.get(index).unwrap_or(&slots[0]));
        let Some(mut primitive) = self.start(number, sources) else { return };
        let selected = if state.outputs.viewport { read(row::VIEWPORT, slots[0]).to_bits() as usize } else { 0 };
        let selected = if selected < state.viewports.len() { selected } else { 0 };
        primitive.flags = (selected as u32) << Primitive::VIEWPORT_SHIFT;
        let viewport = &state.viewports[selected];

        let vertex = |index: usize| ClipVertex::new(self.rows, slots[index], WEIGHTS[index].map(f64::from), state);
        if slots.len() == 3 {
            return self.triangle(primitive, [0, 1, 2].map(vertex), viewport);
        }
        primitive.flags |= Primitive::FRONT;
        let volume = Volume::view(state, viewport);
        if slots.len() == 2 {
            if let Some(ends) = volume.line(self.line_order().map(vertex)) {
                self.line(primitive, ends, viewport.scissor, 0.0);
            }
        } else if let Some(centre) = volume.point(&vertex(0)) {
            self.point(primitive, centre, Some(self.point_size(slots[0])), viewport.scissor, 0.0);
        }
    }

    /// The source vertices that a line starts and ends at, the first of which is always the provoking one.
    fn line_order(&self) -> [usize; 2] {
        if self.state.topology.provoking_last { [1, 0] } else { [0, 1] }
    }

    fn point_size(&self, slot: u16) -> f32 {
        if self.state.outputs.point_size { self.rows[row::POINT_SIZE][usize::from(slot)] } else { 1.0 }
    }

    fn triangle(&mut self, mut primitive: Primitive, vertices: [ClipVertex; 3], viewport: &Viewport) {
        let raster = &self.state.raster;
        let corners = Volume::guard_band(self.state, viewport).triangle(vertices);
        let fan = (2..corners.len()).map(|last| [corners[0], corners[last - 1], corners[last]]);
        if raster.polygon_mode == vk::PolygonMode::FILL {
            return fan.for_each(|corners| {
                let bounds = self.grid.bounds(corners.map(|corner| corner.position), viewport.scissor);
                self.fill(primitive, &corners, bounds);
            });
        }

        // The filled polygon decides the facing and the depth bias of its edges and corners (Vulkan, "Polygon Mode").
        let with_area = |corners: [Corner; 3]| (area(corners.map(|corner| corner.position)), corners);
        let Some((area, corners)) = fan.map(with_area).max_by_key(|(area, _)| area.abs()) else { return };
        let facing = Facing::new(raster);
        let clockwise = if area == 0 { !raster.front_clockwise } else { area > 0 };
        if facing.culls(clockwise) {
            return;
        }
        primitive.flags |= facing.flag(clockwise);
        let mut planes = Primitive::default();
        if area != 0 {
            planes.set_planes(&corners, area);
        }
        let bias = raster.depth_bias.map_or(0.0, |bias| bias.offset(self.format, &corners, &planes));
        let volume = Volume::view(self.state, viewport);
        for (index, vertex) in vertices.iter().enumerate() {
            if raster.polygon_mode != vk::PolygonMode::LINE {
                if let Some(centre) = volume.point(vertex) {
                    self.point(primitive, centre, None, viewport.scissor, bias);
                }
            } else if let Some(ends) = volume.line([*vertex, vertices[(index + 1) % 3]]) {
                self.line(primitive, ends, viewport.scissor, bias);
            }
        }
    }

    #[inline(always)]
    fn line(&mut self, mut primitive: Primitive, ends: [Corner; 2], scissor: Rect, bias: f32) {
        let raster = &self.state.raster;
        if raster.bresenham {
            primitive.set_bresenham(ends, raster.line_width, scissor);
        } else {
            primitive.set_rectangle(ends, raster.line_width, self.grid, scissor);
        }
        primitive.base[linear::DEPTH] += bias;
        self.push(primitive);
    }

    /// A polygon's corner has no `size` of its own, and needs the weights for its varyings.
    #[inline(always)]
    fn point(&mut self, mut primitive: Primitive, centre: Corner, size: Option<f32>, scissor: Rect, bias: f32) {
        primitive.set_point(centre, size.unwrap_or(1.0), size.is_some(), self.grid, scissor);
        primitive.base[linear::DEPTH] += bias;
        self.push(primitive);
    }
}
