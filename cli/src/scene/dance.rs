//! The built-in scene's cast: four marble dancers and a string of pearls, circling a golden knot.
//!
//! Every sine comes from `libm`, so that the picture has the same bits on every platform.

use std::f32::consts::TAU;

use glam::{Mat4, Quat, Vec2, Vec3, Vec4};

use super::{Material, Model, Part, Texture, shapes};

/// What the camera looks at.
pub const CENTRE: Vec3 = Vec3::new(0.0, 1.2, 0.0);
/// How much of the world around [`CENTRE`] it shows.
pub const RADIUS: f32 = 2.75;

// The model's meshes and textures.
const KNOT: usize = 0;
const BALL: usize = 1;
const BEAD: usize = 2;
const MARBLE: usize = 0;
const BRAID: usize = 1;

const DANCERS: [Vec3; 4] =
    [Vec3::new(0.8, 0.06, 0.05), Vec3::new(0.02, 0.45, 0.42), Vec3::new(0.95, 0.5, 0.06), Vec3::new(0.08, 0.18, 0.8)];
const DANCER_RADIUS: f32 = 0.62;
const PEARLS: u32 = 36;

/// The meshes and textures that [`parts`] refers to. The dancers wear `costume`, if there is one.
pub fn model(costume: Option<Texture>) -> Model {
    let marble = || Texture::painted(256, |uv| Vec3::ONE.lerp(Vec3::splat(0.35), veins(uv)));
    let braid = Texture::painted(64, |uv| {
        let is_band = (uv.x + uv.y * 2.0).fract() < 0.22;
        if is_band { Vec3::new(0.72, 0.42, 0.28) } else { Vec3::ONE }
    });
    let meshes = vec![shapes::trefoil(384, 32), shapes::sphere(48), shapes::sphere(12)];
    Model { meshes, textures: vec![costume.unwrap_or_else(marble), braid], parts: Vec::new() }
}

/// Where everyone is at `time`.
pub fn parts(time: f32) -> Vec<Part> {
    let place = |size, turn, at| Mat4::from_scale_rotation_translation(Vec3::splat(size), turn, at);
    let around = |angle, radius, height| Quat::from_rotation_y(angle) * Vec3::new(0.0, height, radius);

    let gold = Vec4::new(1.0, 0.72, 0.28, 1.0);
    let knot = Part {
        mesh: KNOT,
        material: Material { color: gold, texture: Some(BRAID), metallic: 1.0, roughness: 0.24, ..Material::PLAIN },
        world_from_model: place(0.47, Quat::from_rotation_y(0.35 - time * 0.4), Vec3::Y * 1.75),
    };
    let dancers = DANCERS.iter().zip(0u8..).map(|(color, index)| {
        let angle = (f32::from(index) + 0.62) / 4.0 * TAU - time * 0.5;
        let hop = libm::sinf(time * 2.5 + f32::from(index % 2) * TAU / 2.0).max(0.0) * 0.4;
        let spin = Quat::from_rotation_y(time + angle) * Quat::from_rotation_x(0.5);
        Part {
            mesh: BALL,
            material: Material { color: color.extend(1.0), texture: Some(MARBLE), roughness: 0.15, ..Material::PLAIN },
            world_from_model: place(DANCER_RADIUS, spin, around(angle, 3.1, DANCER_RADIUS + hop)),
        }
    });
    let pearls = (0..PEARLS).map(|index| {
        let on_ring = around(index as f32 / PEARLS as f32 * TAU + time * 0.3, 2.15, 0.0);
        let at = Quat::from_rotation_z(0.2) * Quat::from_rotation_x(0.16) * on_ring + Vec3::Y * 1.8;
        let material = Material { metallic: 0.6, roughness: 0.2, ..Material::PLAIN };
        Part { mesh: BEAD, material, world_from_model: place(0.085, Quat::IDENTITY, at) }
    });
    std::iter::once(knot).chain(dancers).chain(pearls).collect()
}

/// Marble's veins, from 0 to 1. The pattern repeats at whole coordinates.
pub fn veins(uv: Vec2) -> f32 {
    let turbulence: f32 = (2..7).map(|octave| noise(uv, 1 << octave) / (1 << (octave - 2)) as f32).sum();
    let wave = ((uv.x + uv.y) * 2.0 + turbulence * 1.1).fract() * 2.0 - 1.0;
    wave * wave * wave * wave
}

/// Value noise from 0 to 1, on a lattice of `cells` by `cells` that repeats at whole coordinates.
fn noise(uv: Vec2, cells: u32) -> f32 {
    let at = uv * cells as f32;
    let corner = |x, y| {
        let (x, y) = ((at.x as u32 + x) % cells, (at.y as u32 + y) % cells);
        // Multiplying by an odd constant and folding the halves together, twice, scatters neighbouring cells.
        let scatter = |bits: u32| (bits ^ bits >> 15).wrapping_mul(0x9e37_79b1);
        scatter(scatter(scatter(x + cells * (y + cells)))) as f32 / u32::MAX as f32
    };
    let weight = at.fract() * at.fract() * (3.0 - 2.0 * at.fract());
    let rows = Vec2::new(corner(0, 0), corner(0, 1)).lerp(Vec2::new(corner(1, 0), corner(1, 1)), weight.x);
    rows.x + (rows.y - rows.x) * weight.y
}
