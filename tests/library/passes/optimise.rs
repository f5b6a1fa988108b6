//! The passes that simplify a shader.

use insta::assert_snapshot;

use super::{optimised, parse};

#[test]
fn equal_work_is_done_once_and_outside_loops() {
    assert_snapshot!(parse(
        "a: f32 = import i0 pure
         loop l a { x: f32
           b: f32 = sqrt a
           c: f32 = sqrt a
           d: f32 = fma x, b, c
           import i1 writes d
           repeat d
         }"
    ), @"
    v0: f32 = import i0 pure
    v1: f32 = sqrt v0
    loop l0 v0 { v2: f32
      v3: f32 = fma v2, v1, v1
      import i1 writes v3
      repeat v3
    }
    unreachable
    ");
}

#[test]
fn a_variable_becomes_a_select() {
    assert_snapshot!(optimised(
        "s0 = slot 1
         clear_slot s0
         c: bool = import i0 pure
         if l c {
           store_slot s0 0, 2.0f32
         }
         x: f32 = load_slot s0 0
         import i1 writes x"
    ), @"
    v0: bool = import i0 pure
    v1: f32 = select v0, 2.0f32, 0.0f32
    import i1 writes v1
    return
    ");
}

#[test]
fn a_loop_carries_only_the_variables_that_matter() {
    assert_snapshot!(optimised(
        "s0 = slot 2
         clear_slot s0
         loop l {
           sum: i32 = load_slot s0 0
           unused: i32 = load_slot s0 1
           next: i32 = import i0 reads sum
           more: i32 = mul unused, next
           store_slot s0 0, next
           store_slot s0 1, more
           done: bool = eq next, 7
           if k done {
             exit l
           }
           repeat
         }
         x: i32 = load_slot s0 0
         import i1 writes x"
    ), @"
    v0: i32 = loop l0 0 { v1: i32
      v2: i32 = import i0 reads v1
      v3: bool = eq v2, 7
      if l1 v3 {
        exit l0 v2
      } else {
        exit l1
      }
      repeat v2
    }
    import i1 writes v0
    return
    ");
}

#[test]
fn unrolling_frees_an_array_from_memory() {
    assert_snapshot!(optimised(
        "s0 = slot 8
         loop l 0 { i: i32
           done: bool = sle 3, i
           if k done {
             exit l
           }
           x: f32 = import i0 reads i
           store_slot s0 i, x
           next: i32 = add i, 1
           repeat next
         }
         y: f32 = load_slot s0 2
         import i1 writes y"
    ), @"
    v0: f32 = import i0 reads 2
    import i1 writes v0
    return
    ");
}

#[test]
fn a_large_loop_goes_only_if_its_body_runs_once() {
    let work = "import i0 writes i\n".repeat(300);
    let test = |rounds: u32| format!("done: bool = sle {rounds}, i\n if k done {{\n exit l\n }}\n");
    for (body, goes) in [(test(1) + &work, true), (test(2) + &work, false), (work.clone() + &test(1), false)] {
        let function = optimised(&format!("loop l 0 {{ i: i32\n {body} next: i32 = add i, 1\n repeat next\n }}"));
        assert_eq!(function.has_loop(), !goes, "{function}");
        assert_eq!(function.to_string().matches("import").count(), 300);
    }
}

#[test]
fn a_long_loop_stays() {
    let function = optimised(
        "loop l 0 { i: i32
           done: bool = sle 100000, i
           if k done {
             exit l
           }
           import i0 writes i
           next: i32 = add i, 1
           repeat next
         }",
    );
    assert!(function.has_loop());
}

#[test]
fn a_derivative_in_a_branch_reads_zero_from_loads_that_did_not_run() {
    assert_snapshot!(optimised(
        "c: bool = import i0 pure
         if l c {
           x: f32 = import i1 reads
           y: f32 = fmul x, x
           z: f32 = swizzle 1133 y
           import i2 writes z, x
         }"
    ), @"
    v0: bool = import i0 pure
    if l0 v0 {
      v1: f32 = import i1 reads
      v2: bool = active
      v3: f32 = select v2, v1, 0.0f32
      v4: f32 = fmul v3, v3
      v5: f32 = swizzle 1133 v4
      import i2 writes v5, v3
      exit l0
    } else {
      exit l0
    }
    return
    ");
}

#[test]
fn a_loop_waits_on_a_chain_only_if_its_work_depends_on_its_last_round() {
    let waits = |start: &str| {
        let squares = String::from_iter((0..8).map(|i| format!("x{}: f32 = fmul x{i}, x{i}\n", i + 1)));
        quadrille::passes::waits_on_chains(&super::parse(&format!(
            "result: f32 = loop l 0, 0.0f32 {{ i: i32, sum: f32
               done: bool = ult 100, i
               if k done {{
                 exit l sum
               }}
               x0: f32 = {start}
               {squares}
               total: f32 = fadd sum, x8
               next: i32 = add i, 1
               repeat next, total
             }}
             import i0 writes result"
        )))
    };
    assert_eq!(["fneg sum", "from_bits i", "import i1 reads sum"].map(waits), [true, false, false]);
}

#[test]
fn arms_that_write_memory_keep_their_order_though_the_second_leaves() {
    let text = optimised(
        "a: i64 = import i0 pure
         c: bool = import i1 pure
         scope s {
           if l c {
             store global trusted i32 +0 a, 0, 111
           } else {
             store global trusted i32 +0 a, 0, 222
             exit s
           }
         }",
    )
    .to_string();
    assert!(text.find("111").unwrap() < text.find("222").unwrap(), "{text}");
}
