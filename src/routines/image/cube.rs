//! Cube maps: from a direction to a face, and from a face's edge to its neighbour (Vulkan, "Cube Map Face Selection
//! and Transformations" and "Cube Map Edge Handling").

use crate::ir::{Bool, F32, I32, U32};

/// The number of slices in a cube.
pub(super) const FACES: u32 = 6;

const SIGN: u32 = 1 << 31;

/// The face that a direction points at.
#[derive(Clone, Copy)]
pub(super) struct Face<'b> {
    is_y: Bool<'b>,
    is_z: Bool<'b>,
    /// The sign bit of the major coordinate.
    sign: U32<'b>,
}

impl<'b> Face<'b> {
    /// The face of the largest coordinate; a tie goes to z, and then to y.
    pub fn of([x, y, z]: [F32<'b>; 3]) -> Self {
        let is_z = z.abs().ge(x.abs().max(y.abs()));
        let is_y = y.abs().ge(x.abs()) & !is_z;
        let major: F32 = is_z.select(z, is_y.select(y, x));
        Self { is_y, is_z, sign: major.to_bits() & SIGN }
    }

    /// The face's slice within its cube.
    pub fn index(self) -> U32<'b> {
        self.is_z.select(4, self.is_y.select::<u32>(2, 0)) | (self.sign >> 31)
    }

    fn flip(self, value: F32<'b>) -> F32<'b> {
        (value.to_bits() ^ self.sign).bitcast()
    }

    /// Turns a direction, or its derivative, to the face's own axes: right, down and outwards.
    pub fn to_face(self, [x, y, z]: [F32<'b>; 3]) -> [F32<'b>; 3] {
        let Self { is_y, is_z, .. } = self;
        let right = is_z.select(self.flip(x), is_y.select(x, -self.flip(z)));
        [right, is_y.select(self.flip(z), -y), self.flip(is_z.select(z, is_y.select(y, x)))]
    }

    /// The inverse of [`Face::to_face`].
    fn to_cube(self, [right, down, out]: [F32<'b>; 3]) -> [F32<'b>; 3] {
        let (Self { is_y, is_z, .. }, major) = (self, self.flip(out));
        let x = is_z.select(self.flip(right), is_y.select(right, major));
        [x, is_y.select(major, -down), is_z.select(major, self.flip(is_y.select(down, -right)))]
    }

    /// The column, row and face of a texel that may lie one step off this face. Off a corner, where three texels meet
    /// and there is no fourth, it is one of the three.
    pub fn texel(self, [x, y]: [I32<'b>; 2], size: U32<'b>) -> [U32<'b>; 3] {
        let last = (size - 1).signed();
        let y = x.unsigned().lt(size).select(y, y.clamp(0, last));
        // In half texels from the cube's centre, a step off the face is further out than the face itself.
        let [right, down] = [x, y].map(|index| (index + index - last).to_f32());
        let direction = self.to_cube([right, down, size.signed().to_f32()]);
        let face = Face::of(direction);
        let [right, down, _] = face.to_face(direction);
        let [x, y] = [right, down].map(|position| ((position.to_i32() + last) >> 1).clamp(0, last).unsigned());
        [x, y, face.index()]
    }
}
