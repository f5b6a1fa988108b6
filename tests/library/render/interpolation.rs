//! Varyings and fragment coordinates across a triangle.

use super::*;

/// One vertex is behind the eye, so the triangle is clipped.
const POSITIONS: [[f32; 4]; 3] = [[-1.5, -0.9, 0.5, 2.0], [3.5, -2.0, 3.0, 4.0], [0.1, 1.5, -1.0, -0.5]];

fn triangle() -> [Vertex; 3] {
    [0, 1, 2].map(|corner| Vertex { position: POSITIONS[corner], color: [0, 1, 2, 3].map(|i| f32::from(i == corner)) })
}

/// Each vertex's weight over the pixel's w, by solving for the point in clip space.
fn weights_over_w(pixel: [i32; 2]) -> [f64; 3] {
    let [x, y] = [0, 1].map(|axis| (f64::from(pixel[axis]) + 0.5) * 2.0 / f64::from(SIZE[axis]) - 1.0);
    let rows = POSITIONS.map(|[x, y, _, w]| [x, y, w].map(f64::from));
    let determinant = |[a, b, c]: [[f64; 3]; 3]| {
        (0..3).map(|i| a[i] * (b[(i + 1) % 3] * c[(i + 2) % 3] - b[(i + 2) % 3] * c[(i + 1) % 3])).sum::<f64>()
    };
    [0, 1, 2].map(|corner| {
        let mut replaced = rows;
        replaced[corner] = [x, y, 1.0];
        determinant(replaced) / determinant(rows)
    })
}

/// Compares the first three channels of each covered pixel with a function of [`weights_over_w`].
#[track_caller]
fn check(qualifier: &str, fragment: &str, state: &GraphicsState, expected: impl Fn([f64; 3]) -> [f64; 3]) {
    let device = &Device::new().unwrap();
    let pipeline = pipeline(device, qualifier, "", &format!("{fragment}; result.a = 1.0"));
    let found = render(device, &pipeline, state, 1, &triangle());
    let covered: Vec<_> = pixels().zip(found).filter(|(_, color)| color[3] == 1.0).collect();
    assert!(covered.len() > 5000);
    for (pixel, color) in covered {
        let expected = expected(weights_over_w(pixel));
        let is_close = (0..3).all(|i| (f64::from(color[i]) - expected[i]).abs() < 1e-3);
        assert!(is_close, "{color:?} is not {expected:?} at {pixel:?}");
    }
}

#[test]
fn varyings_are_linear_in_clip_space() {
    check("", "", &plain_state(), |weights| weights.map(|weight| weight / weights.iter().sum::<f64>()));
}

#[test]
fn noperspective_varyings_are_linear_on_the_screen() {
    check("noperspective", "", &plain_state(), |weights| [0, 1, 2].map(|i| weights[i] * f64::from(POSITIONS[i][3])));
}

#[test]
fn flat_varyings_come_from_the_provoking_vertex() {
    let mut state = plain_state();
    check("flat", "", &state, |_| [1.0, 0.0, 0.0]);
    state.assembly.provoking_last = true;
    check("flat", "", &state, |_| [0.0, 0.0, 1.0]);
}

#[test]
fn the_fragment_coordinate_has_depth_and_the_inverse_of_w() {
    check("", "result.xyz = vec3(gl_FragCoord.zw, dFdx(gl_FragCoord.x))", &plain_state(), |weights| {
        [(0..3).map(|i| weights[i] * f64::from(POSITIONS[i][2])).sum(), weights.iter().sum(), 1.0]
    });
}

#[test]
fn each_sample_is_shaded_at_its_own_position() {
    let device = &Device::new().unwrap();
    let pipeline = pipeline(device, "", "", "result = vec4(fract(gl_FragCoord.xy), gl_SampleID, gl_SampleMaskIn[0])");
    let mut state = plain_state();
    state.multisample.sample_mask = 0b0110;
    let sums = [0.875 + 0.125, 0.375 + 0.625, 1.0 + 2.0, 2.0 + 4.0];
    assert_pixels(render(device, &pipeline, &state, 4, &cover(0.5, [0.0; 4])), |_| sums.map(|sum| sum / 4.0));
}
