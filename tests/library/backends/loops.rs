//! Lanes that leave a loop early keep their results, whether or not a parameter of the loop can hold them.

use quadrille::ir::Function;

use super::{LANE_COUNTS, compare, random_bytes};

/// Checks a `body` that makes `result` from each lane's `start`, which is below 64.
fn check(body: &str) {
    for lanes in LANE_COUNTS {
        let text = format!(
            "lanes {}
             base: i64 = argument
             lane: i32 = lane_index
             offset: i32 = shl lane, 2
             word: i32 = load global trusted i32 +0 base, offset
             start: i32 = and word, 63
             {body}
             store global trusted i32 +0 base, offset, result",
            lanes.get()
        );
        let function: Function = text.parse().unwrap();
        compare(&function, &random_bytes(&mut fastrand::Rng::with_seed(9), 4 * lanes.count())).unwrap();
    }
}

/// Checks a loop that steps `x` until it is large, and whose `middle` makes the `term` that is added to `y`.
fn check_sum(middle: &str) {
    check(&format!(
        "a: i32, b: i32 = loop l start, word {{ x: i32, y: i32
           is_large: bool = ult 70, x
           if k is_large {{
             exit l x, y
           }}
           {middle}
           next: i32 = add x, 7
           sum: i32 = add y, term
           repeat next, sum
         }}
         result: i32 = add a, b"
    ));
}

#[test]
fn one_result_is_always_the_same_parameter_and_another_is_not() {
    check_sum(
        "term: i32 = and x, 3
         is_special: bool = eq term, 2
         if j is_special {
           exit l x, x
         }",
    );
}

#[test]
fn a_lane_reads_a_neighbour_that_has_left() {
    check_sum("term: i32 = swizzle 1032 x");
}

#[test]
fn an_inner_loop_starts_again_after_some_lanes_have_left_both() {
    check(
        "result: i32 = loop outer start { first: i32
           loop inner first, 0 { x: i32, round: i32
             is_large: bool = ult 70, x
             if k is_large {
               exit outer x
             }
             is_last: bool = eq round, 2
             if j is_last {
               exit inner
             }
             next: i32 = add x, 3
             next_round: i32 = add round, 1
             repeat next, next_round
           }
           later: i32 = add first, 11
           repeat later
         }",
    );
}
