//! Vectors and matrices. A matrix is its columns, one after another.

use smallvec::SmallVec;

use super::Real;

/// The components of a vector or matrix.
pub type Reals<'b> = SmallVec<[Real<'b>; 4]>;

/// Whether a product and a sum may be rounded as one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contraction {
    /// They may.
    Fused,
    /// `NoContraction`: they may not.
    Separate,
}

/// The sum of the products of `pairs`, from the first on.
fn sum_of_products<'b>(mut pairs: impl Iterator<Item = (Real<'b>, Real<'b>)>, contraction: Contraction) -> Real<'b> {
    let (x, y) = pairs.next().expect("a vector has components");
    pairs.fold(x * y, |sum, (x, y)| if contraction == Contraction::Fused { x.mul_add(y, sum) } else { x * y + sum })
}

/// The product of two matrices, where `inner` is the number of columns on the left and of rows on the right.
pub fn product<'b>(left: &[Real<'b>], right: &[Real<'b>], inner: usize, contraction: Contraction) -> Reals<'b> {
    let rows = left.len() / inner;
    let entry = |row, column: &[Real<'b>]| {
        sum_of_products(left[row..].iter().step_by(rows).copied().zip(column.iter().copied()), contraction)
    };
    right.chunks(inner).flat_map(|column| (0..rows).map(move |row| entry(row, column))).collect()
}

fn dot<'b>(a: &[Real<'b>], b: &[Real<'b>]) -> Real<'b> {
    product(a, b, a.len(), Contraction::Fused)[0]
}

/// The Euclidean length.
pub fn length<'b>(v: &[Real<'b>]) -> Real<'b> {
    if let [only] = v { only.abs() } else { dot(v, v).sqrt() }
}

/// The vector of length 1 in the same direction.
pub fn normalise<'b>(v: &[Real<'b>]) -> Reals<'b> {
    let scale = dot(v, v).inverse_sqrt();
    v.iter().map(|&x| x * scale).collect()
}

/// The cross product. Nothing is fused, so that of a vector with itself is exactly zero.
pub fn cross<'b>(a: &[Real<'b>], b: &[Real<'b>]) -> Reals<'b> {
    [(1, 2), (2, 0), (0, 1)].into_iter().map(|(i, j)| a[i] * b[j] - a[j] * b[i]).collect()
}

/// `normal` if `incident` runs against `reference`, and otherwise its opposite.
pub fn face_forward<'b>(normal: &[Real<'b>], incident: &[Real<'b>], reference: &[Real<'b>]) -> Reals<'b> {
    let faces = dot(reference, incident).lt(0.0);
    normal.iter().map(|&n| (-n).unless(faces, n)).collect()
}

/// `incident` mirrored in the surface that has `normal`.
pub fn reflect<'b>(incident: &[Real<'b>], normal: &[Real<'b>]) -> Reals<'b> {
    let scale = dot(normal, incident) * -2.0;
    incident.iter().zip(normal).map(|(&i, &n)| n.mul_add(scale, i)).collect()
}

/// `incident` bent by Snell's law with the ratio `eta`; zero where it is wholly reflected.
pub fn refract<'b>(incident: &[Real<'b>], normal: &[Real<'b>], eta: Real<'b>) -> Reals<'b> {
    let (cosine, one) = (dot(normal, incident), eta.like(1.0));
    let k = one - eta * eta * (one - cosine * cosine);
    let scale = -eta.mul_add(cosine, k.sqrt());
    incident.iter().zip(normal).map(|(&i, &n)| n.mul_add(scale, eta * i).unless(k.lt(0.0), 0.0)).collect()
}

/// The signed minor of one entry. Equal minors of different entries meet in the builder's value numbering.
fn cofactor<'b>(matrix: &[Real<'b>], column: usize, row: usize) -> Real<'b> {
    let size = matrix.len().isqrt();
    let kept = matrix.iter().enumerate().filter(|(i, _)| i / size != column && i % size != row);
    let minor = determinant(&kept.map(|(_, &entry)| entry).collect::<Vec<_>>());
    if (column + row).is_multiple_of(2) { minor } else { -minor }
}

/// The determinant of a square matrix, expanded down its first column.
pub fn determinant<'b>(matrix: &[Real<'b>]) -> Real<'b> {
    match *matrix {
        [only] => only,
        [a, b, c, d] => a * d - b * c,
        _ => {
            let terms = (0..matrix.len().isqrt()).map(|row| (matrix[row], cofactor(matrix, 0, row)));
            sum_of_products(terms, Contraction::Fused)
        }
    }
}

/// The inverse of a square matrix.
pub fn inverse<'b>(matrix: &[Real<'b>]) -> Reals<'b> {
    let size = matrix.len().isqrt();
    let scale = matrix[0].like(1.0) / determinant(matrix);
    (0..matrix.len()).map(|i| cofactor(matrix, i % size, i / size) * scale).collect()
}
