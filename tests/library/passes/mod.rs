//! What the builder and each pass make of small programs in the text form.

mod folding;
mod optimise;
mod widen;

use quadrille::backend::Backend;
use quadrille::ir::Function;
use quadrille::passes;

fn parse(text: &str) -> Function {
    let function: Function = text.parse().unwrap();
    function.verify().unwrap();
    function
}

fn optimised(text: &str) -> Function {
    let mut function = parse(text);
    passes::optimise(&mut function, &|_| false, &mut |_, _| {});
    function
}

fn widened(text: &str) -> String {
    passes::lower(parse(text), Backend::Cranelift, &mut |_, _| {}).to_string()
}

#[test]
fn the_text_form_reads_back_as_it_was_written() {
    let text = "\
lanes 8
s0 = slot 9
m0 = local 64
d0 = table 1, 2, 3, 4
v0: i64 = argument
v1: i32 = lane_index
v2: i64 = data_address d0
v3: i32, v4: i32 = load constant checked u8 +1 v2, v1, 4
v5: f32 = import i3 reads v3, -0.0f32, #2143289345f32, 7i64, 1e300f64, true
v6: f32 = swizzle 1032 v5
clear_slot s0
store_slot s0 v1, v6
v7: i32 = loop l0 v4 { v8: i32
  v9: i32 = atomic compare_exchange global executing i32 +8 v0, v1, v8, v3
  v10: bool = eq v3, v9
  if l1 v10 {
    exit l0 v9
  } else {
    exit l1
  }
  repeat v9
}
batches l2 3 { v11: i32
  barrier
  store thread trusted i32 +0 v0, v11, v7, v11
  exit l2
}
return
";
    assert_eq!(parse(text).to_string(), text);
}

#[test]
fn bad_text_names_its_line() {
    assert!("v0: i32 = lane_index\nv1: i32 = frobnicate v0".parse::<Function>().unwrap_err().starts_with("line 2 "));
}

#[test]
fn the_verifier_finds_a_value_that_is_out_of_sight() {
    let mut function = parse("v0: i32 = import i0 reads\nv1: i32 = add v0, 1\nimport i1 writes v1");
    function.regions[Function::BODY].stmts.swap(0, 1);
    assert!(function.verify().unwrap_err().contains("not visible"));
}

#[test]
fn deep_nesting_needs_little_stack() {
    const DEPTH: usize = 1500;
    let opening = (0..DEPTH).map(|i| format!("c{i}: bool = ult {i}, x\nif l{i} c{i} {{\nfence\n"));
    let start = "lanes 8\na: i64 = argument\ni: i32 = lane_index\nx: i32 = load global trusted i32 +0 a, i\n";
    let text = [start, &opening.collect::<String>(), &"}\n".repeat(DEPTH)].concat();
    let compile = move || passes::lower(optimised(&text), Backend::Cranelift, &mut |_, _| {}).to_string();
    let wide = std::thread::Builder::new().stack_size(128 << 10).spawn(compile).unwrap().join().unwrap();
    assert_eq!(wide.matches("fence").count(), DEPTH);
}
