//! The camera, which circles the origin as time passes.

use glam::{Mat4, Quat, Vec3};

use super::Frame;

/// The angle that the shorter side of the picture spans.
const FIELD_OF_VIEW: f32 = 0.56;
/// In radians a second.
const TURN_RATE: f32 = 0.3;
const NEAR: f32 = 0.1;
const FAR: f32 = 400.0;

/// Turns a picture upside down, or reflects the world in its floor.
pub const MIRROR: Mat4 = Mat4::from_diagonal(glam::Vec4::new(1.0, -1.0, 1.0, 1.0));

/// A view of a world whose y axis points up.
#[derive(Clone, Copy, Default)]
pub struct Camera {
    pub eye: Vec3,
    /// To Vulkan's clip space, whose y axis points down.
    pub clip_from_world: Mat4,
}

impl Camera {
    /// Looks at `target` from where all within `radius` of it is in view, `pitch` radians above the horizontal.
    pub fn orbit(frame: &Frame, target: Vec3, radius: f32, pitch: f32) -> Self {
        let direction = Quat::from_rotation_y(frame.moment.time * TURN_RATE) * Quat::from_rotation_x(-pitch) * Vec3::Z;
        let eye = target + direction * radius / libm::sinf(FIELD_OF_VIEW / 2.0);
        let widen = Mat4::from_scale((frame.size.min_element() / frame.size).extend(1.0));
        let projection = MIRROR * widen * Mat4::perspective_rh(FIELD_OF_VIEW, 1.0, NEAR, FAR);
        Self { eye, clip_from_world: projection * Mat4::look_at_rh(eye, target, Vec3::Y) }
    }

    /// The camera that sees what the floor reflects.
    pub fn mirrored(self) -> Self {
        Self { eye: MIRROR.transform_point3(self.eye), clip_from_world: self.clip_from_world * MIRROR }
    }
}
