//! Values across a primitive: its planes, and varyings from its source vertices (Vulkan, "Basic Polygon Rasterization").

use std::mem::offset_of;

use quadrille_runtime::render::{Primitive, linear};

use crate::ir::{Element, F32, I32, Place, Ptr, Space, U32};

/// The most words that one load brings.
const GROUP: usize = 4;

/// A [`Primitive`] in each lane.
#[derive(Clone, Copy)]
pub struct Planes<'b> {
    primitive: Place<'b>,
    varyings: Ptr<'b>,
}

/// A point in each lane, in snapped coordinates from its primitive's origin.
pub type Point<'b> = [F32<'b>; 2];

/// Some consecutive words of each vertex's record of varyings, which are loaded together where they can be.
#[derive(Clone, Copy)]
pub struct Words {
    /// The first.
    pub first: usize,
    /// How many.
    pub count: usize,
}

impl<'b> Planes<'b> {
    /// The primitive at a place, whose source vertices count from `varyings`.
    pub fn new(primitive: Place<'b>, varyings: Ptr<'b>) -> Self {
        Self { primitive, varyings }
    }

    /// The origin, the flags and the ID.
    pub fn header(self) -> ([I32<'b>; 2], U32<'b>, U32<'b>) {
        const _: () = assert!(offset_of!(Primitive, flags) == 8 && offset_of!(Primitive, id) == 12);
        let [x, y, flags, id] = self.primitive.plus(offset_of!(Primitive, origin)).load_array::<u32, 4>();
        ([x.signed(), y.signed()], flags, id)
    }

    /// A plane's value at the origin, and its steps in x and y.
    fn coefficients(self, plane: usize) -> [F32<'b>; 3] {
        let fields = [offset_of!(Primitive, base), offset_of!(Primitive, step_x), offset_of!(Primitive, step_y)];
        fields.map(|field| self.primitive.plus(field).load_array::<f32, 4>()[plane])
    }

    /// Depth, by the same unfused steps as the rasterizer's own test.
    pub fn depth(self, [x, y]: Point<'b>) -> F32<'b> {
        let [base, step_x, step_y] = self.coefficients(linear::DEPTH);
        y * step_y + base + x * step_x
    }

    fn evaluate(self, plane: usize, [x, y]: Point<'b>) -> F32<'b> {
        let [base, step_x, step_y] = self.coefficients(plane);
        x.mul_add(step_x, y.mul_add(step_y, base))
    }

    /// 1 / w.
    pub fn inverse_w(self, at: Point<'b>) -> F32<'b> {
        self.evaluate(linear::INVERSE_W, at)
    }

    /// The second and third vertices' weights in clip space.
    pub fn perspective_weights(self, at: Point<'b>) -> [F32<'b>; 2] {
        let w = 1.0 / self.inverse_w(at);
        self.weights_over_w(at).map(|weight| weight * w)
    }

    /// The same, where all lanes have one primitive. In two dimensions its w is 1, and nothing waits for a division.
    pub fn shared_perspective_weights(self, at: Point<'b>) -> [F32<'b>; 2] {
        let [base, step_x, step_y] = self.coefficients(linear::INVERSE_W);
        let (is_affine, plain) = (base.eq(1.0) & step_x.eq(0.0) & step_y.eq(0.0), self.weights_over_w(at));
        is_affine.builder().choose(is_affine, || plain, || self.perspective_weights(at))
    }

    fn weights_over_w(self, at: Point<'b>) -> [F32<'b>; 2] {
        [linear::WEIGHT_1, linear::WEIGHT_2].map(|plane| self.evaluate(plane, at))
    }

    /// Their weights on the screen, given each vertex's own w.
    pub fn screen_weights(self, at: Point<'b>, w: [F32<'b>; 3]) -> [F32<'b>; 2] {
        let [second, third] = self.weights_over_w(at);
        [second * w[1], third * w[2]]
    }

    /// Word `index` of `words` in the record of one source vertex.
    pub fn word(self, vertex: usize, words: Words, index: usize) -> F32<'b> {
        let offset = self.primitive.plus(offset_of!(Primitive, varyings) + 4 * vertex).load::<u32>();
        let group = index - index % GROUP;
        let place = self.varyings.place(Space::Constant).at(offset).plus(4 * (words.first + group));
        let values = place.load_elements(Element::F32, GROUP.min(words.count - group));
        self.varyings.builder().typed(values[index - group])
    }

    /// That word of all three vertices.
    pub fn corners(self, words: Words, index: usize) -> [F32<'b>; 3] {
        [0, 1, 2].map(|vertex| self.word(vertex, words, index))
    }
}

/// The value between three vertices. It is exact where they agree.
pub fn mix<'b>([first, second, third]: [F32<'b>; 3], weights: [F32<'b>; 2]) -> F32<'b> {
    weights[1].mul_add(third - first, weights[0].mul_add(second - first, first))
}
