//! Widening picks the cheap form wherever shapes allow it. The back ends' tests check that each form is right.

use insta::assert_snapshot;

use super::widened;

/// The patterns, outside cold blocks, of a load at `offset` that 16 lanes make after `arithmetic`.
fn load_patterns(arithmetic: &str) -> Vec<String> {
    let wide = widened(&format!(
        "lanes 16
         base: i64 = argument
         lane: i32 = lane_index
         n: i32 = load constant trusted i32 +0 base, 0
         {}
         x: f32 = load global checked f32 +0 base, offset, n
         fence
         store global trusted f32 +0 base, lane, x",
        arithmetic.replace(';', "\n")
    ));
    let hot = wide.split(" cold").next().unwrap();
    hot.lines().filter_map(|line| Some(line.split_once("= load ")?.1.split_once(" f32")?.0.to_owned())).collect()
}

#[test]
fn loads_follow_the_shape_of_their_offsets() {
    let cases = [
        ("offset: i32 = mul n, n", "broadcast"),
        ("quad: i32 = ushr lane, 2; offset: i32 = mul quad, n", "broadcast"),
        ("i: i32 = add n, lane; offset: i32 = shl i, 2", "adjacent"),
        ("i: i32 = add n, lane; offset: i32 = mul i, 12", "adjacent"),
        (
            "x: i32 = urem lane, 8; y: i32 = udiv lane, 8; r: i32 = mul y, n; i: i32 = add r, x; offset: i32 = mul i, 4",
            "adjacent",
        ),
        ("m: i32 = shl n, 4; i: i32 = or m, lane; j: i32 = and i, 31; offset: i32 = shl j, 2", "adjacent"),
        ("i: i32 = add n, lane; j: i32 = and i, 31; offset: i32 = shl j, 2", "adjacent"),
        ("offset: i32 = mul lane, n", "scattered"),
    ];
    for (arithmetic, pattern) in cases {
        assert_eq!(load_patterns(arithmetic).first().map(String::as_str), Some(pattern), "{arithmetic}");
    }
}

#[test]
fn a_divergent_loop_keeps_its_counter_scalar() {
    assert_snapshot!(widened(
        "lanes 4
         base: i64 = argument
         lane: i32 = lane_index
         offset: i32 = shl lane, 2
         start: f32 = load global trusted f32 +0 base, offset
         rounds: i32 = loop l 0, start { i: i32, x: f32
           escaped: bool = flt 4.0f32, x
           if k escaped {
             exit l i
           }
           next: i32 = add i, 1
           square: f32 = fmul x, x
           repeat next, square
         }
         store global trusted i32 +0 base, offset, rounds"
    ), @"
    lanes 4, scratch 0
    b0(w0: i64, w1: i64):
      w4: i32 = 0
      w15: <bool> = true
      w17: <i32> = 0
      w18: <f32> = 4.0f32
      w26: i32 = 1
      jump b1()
    b1():
      w7: <f32> = load adjacent f32 x1 +0 w0, w4
      jump b3(w4, w7, w15, w17)
    b3(w10: i32, w11: <f32>, w12: <bool>, w14: <i32>):
      w19: <bool> = flt w18, w11
      w20: <bool> = and w12, w19
      w21: <i32> = splat w10
      w23: <i32> = select w20, w21, w14
      w24: <bool> = and_not w12, w19
      w25: bool = any w24
      branch w25, b4(), b2()
    b4():
      w27: i32 = add w10, w26
      w28: <f32> = fmul w11, w11
      jump b3(w27, w28, w24, w23)
    b2():
      store adjacent i32 x1 +0 w0, w4, w23
      return
    ");
}
