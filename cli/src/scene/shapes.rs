//! Meshes made from formulas.

use std::f32::consts::{PI, TAU};

use glam::{Quat, Vec2, Vec3, Vec4};
use quadrille::vk;

use super::{Mesh, Vertex};

/// One triangle over all of clip space. Its texture coordinates are 0 at the picture's top left and 1 at the far corner.
pub fn cover(clip_runs_up: bool) -> Mesh {
    let corner = |uv: Vec2| {
        let position = (uv * 2.0 - 1.0) * Vec2::new(1.0, if clip_runs_up { -1.0 } else { 1.0 });
        Vertex { position: position.extend(0.0), normal: Vec3::Z, uv, color: Vec4::ONE }
    };
    let vertices = [Vec2::ZERO, Vec2::Y * 2.0, Vec2::X * 2.0].map(corner).into();
    Mesh { vertices, indices: vec![0, 1, 2], topology: vk::PrimitiveTopology::TRIANGLE_LIST }
}

/// A level square from -1 to 1, over which a texture repeats `repeats` times from the middle to a side.
pub fn square(repeats: f32) -> Mesh {
    let turn = Vec2::from_angle(PI / 4.0);
    surface([1, 1], |at| {
        let at = at * 2.0 - 1.0;
        (Vec3::new(at.x, 0.0, at.y), Vec3::Y, turn.rotate(at) * repeats)
    })
}

/// The unit sphere, in `rings` bands from pole to pole.
pub fn sphere(rings: u32) -> Mesh {
    surface([rings * 2, rings], |at| {
        let normal = Quat::from_rotation_y(at.x * TAU) * Quat::from_rotation_x(at.y * PI) * Vec3::Y;
        (normal, normal, at * Vec2::new(2.0, 1.0))
    })
}

/// A tube along an upright trefoil knot of radius 3, in `along` by `around` quads.
pub fn trefoil(along: u32, around: u32) -> Mesh {
    const THICKNESS: f32 = 0.52;
    const STEP: f32 = 1e-2;
    let path = |angle: f32| {
        let [once, twice, thrice] = [1.0, 2.0, 3.0].map(|turns| Vec2::from_angle(angle * turns));
        Vec3::new(once.y + 2.0 * twice.y, 2.0 * twice.x - once.x, -1.2 * thrice.y)
    };
    surface([along, around], |at| {
        let angle = at.x.fract() * TAU;
        let tangent = (path(angle + STEP) - path(angle - STEP)).normalize();
        // The path never runs along z, so this frame turns smoothly and closes.
        let normal = Quat::from_axis_angle(tangent, at.y * TAU) * tangent.cross(Vec3::Z).normalize();
        (path(angle) + normal * THICKNESS, normal, at * Vec2::new(45.0, 1.0))
    })
}

/// A grid over the unit square. `point` gives the position, normal and texture coordinates at each of its corners.
fn surface([columns, rows]: [u32; 2], point: impl Fn(Vec2) -> (Vec3, Vec3, Vec2)) -> Mesh {
    let grid = |columns, rows| (0..rows).flat_map(move |row| (0..columns).map(move |column| (column, row)));
    let vertex = |(column, row)| {
        let (position, normal, uv) = point(Vec2::new(column as f32 / columns as f32, row as f32 / rows as f32));
        Vertex { position, normal, uv, color: Vec4::ONE }
    };
    let quad = |(column, row)| {
        let (above, below) = (row * (columns + 1) + column, (row + 1) * (columns + 1) + column);
        [above, below, above + 1, above + 1, below, below + 1]
    };
    Mesh {
        vertices: grid(columns + 1, rows + 1).map(vertex).collect(),
        indices: grid(columns, rows).flat_map(quad).collect(),
        topology: vk::PrimitiveTopology::TRIANGLE_LIST,
    }
}
