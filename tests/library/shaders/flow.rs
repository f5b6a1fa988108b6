//! Control flow: random structured programs, and the shapes that only optimisers write.

use std::fmt::Write;

use quadrille::Shader;
use quadrille_shaders::{Stage, compile_wgsl};

use super::assembler::Asm;
use super::errors::translate;
use super::{check, function, function_source, glsl_words};

const LOOP_TRIPS: u32 = 3;
const SWITCH_VALUES: u32 = 12;

/// A statement that changes or tests the one variable `x`.
enum Statement {
    Stir(u32),
    If(u32, Vec<Statement>, Vec<Statement>),
    For(Vec<Statement>),
    DoWhile(Vec<Statement>),
    /// Each case has a label, or none for the default.
    Switch(Vec<(Option<u32>, Vec<Statement>)>),
    Jump(Jump),
}

#[derive(Clone, Copy, PartialEq)]
enum Jump {
    Break,
    Continue,
    Return,
}

fn generate(random: &mut fastrand::Rng, depth: u32, jumps: &[Jump]) -> Vec<Statement> {
    let mut block = Vec::new();
    for _ in 0..random.u32(1..3) {
        let in_loop = [Jump::Break, Jump::Continue, Jump::Return];
        block.push(Statement::Stir(random.u32(..)));
        block.push(match if depth == 0 { break } else { random.u32(..5) } {
            0 => Statement::For(generate(random, depth - 1, &in_loop)),
            1 => Statement::DoWhile(generate(random, depth - 1, &in_loop)),
            2 => {
                let mut labels: Vec<_> = (0..SWITCH_VALUES).map(Some).chain([None]).collect();
                random.shuffle(&mut labels);
                labels.truncate(random.usize(1..labels.len()));
                let jumps = [jumps, &[Jump::Break; 6]].concat();
                Statement::Switch(
                    labels.into_iter().map(|label| (label, generate(random, depth / 3, &jumps))).collect(),
                )
            }
            _ => {
                Statement::If(random.u32(..32), generate(random, depth - 1, jumps), generate(random, depth / 2, jumps))
            }
        });
    }
    block.extend(random.choice(jumps).filter(|_| random.u32(..3) == 0).map(|&jump| Statement::Jump(jump)));
    block
}

fn print(block: &[Statement]) -> String {
    let statement = |statement: &Statement| match statement {
        Statement::Stir(k) => format!("x = (x ^ x >> 15) * 2654435761u + {k}u;\n"),
        Statement::If(bit, yes, no) => {
            format!("if ((x >> {bit} & 1) == 1) {{ {} }} else {{ {} }}", print(yes), print(no))
        }
        Statement::For(body) => format!("for (uint i = 0; i < {LOOP_TRIPS}; i++) {{ {} }}", print(body)),
        Statement::DoWhile(body) => format!("{{ uint i = 0; do {{ {} }} while (++i < {LOOP_TRIPS}); }}", print(body)),
        Statement::Switch(cases) => {
            let mut text = format!("switch (x % {SWITCH_VALUES}) {{");
            for (label, body) in cases {
                write!(text, "{}: {}", label.map_or("default".to_owned(), |k| format!("case {k}")), print(body))
                    .unwrap();
            }
            text + "}"
        }
        Statement::Jump(Jump::Break) => "break;".to_owned(),
        Statement::Jump(Jump::Continue) => "continue;".to_owned(),
        Statement::Jump(Jump::Return) => "return x;".to_owned(),
    };
    block.iter().map(statement).collect()
}

fn evaluate(block: &[Statement], x: &mut u32) -> Result<(), Jump> {
    for statement in block {
        match statement {
            Statement::Stir(k) => *x = (*x ^ *x >> 15).wrapping_mul(2_654_435_761).wrapping_add(*k),
            Statement::If(bit, yes, no) => evaluate(if *x >> bit & 1 == 1 { yes } else { no }, x)?,
            Statement::For(body) | Statement::DoWhile(body) => {
                for _ in 0..LOOP_TRIPS {
                    match evaluate(body, x) {
                        Err(Jump::Break) => break,
                        Err(Jump::Return) => return Err(Jump::Return),
                        _ => {}
                    }
                }
            }
            Statement::Switch(cases) => {
                let find = |wanted| cases.iter().position(|(label, _)| *label == wanted);
                let first = find(Some(*x % SWITCH_VALUES)).or(find(None)).unwrap_or(cases.len());
                match cases[first..].iter().try_for_each(|(_, body)| evaluate(body, x)) {
                    Err(Jump::Break) => {}
                    outcome => outcome?,
                }
            }
            Statement::Jump(jump) => return Err(*jump),
        }
    }
    Ok(())
}

fn counting(count: u32) -> Vec<u32> {
    (0..count).collect()
}

#[test]
fn random_structured_programs_follow_their_source() {
    for seed in 0..40 {
        let program = generate(&mut fastrand::Rng::with_seed(seed), 4, &[Jump::Return]);
        let source = format!("uint g(uint x) {{ {} return x; }} uint f(uint x) {{ return g(g(x)); }}", print(&program));
        check(&format!("program {seed}"), &function("uint", "uint", &source), &counting(256), |mut x| {
            (0..2).for_each(|_| _ = evaluate(&program, &mut x));
            x
        });
    }
}

#[test]
fn phis_change_together_and_values_outlive_their_loop() {
    let body = "OpBranch %loop
        %loop = OpLabel
        %a = OpPhi %u32 %0 %entry %b %loop; %b = OpPhi %u32 %1 %entry %sum %loop; %i = OpPhi %u32 %0 %entry %next %loop
        %sum = OpIAdd %u32 %a %b; %next = OpIAdd %u32 %i %1; %place = OpAccessChain %src_item %src %0 %i
        %more = OpULessThan %bool %i %x
        OpLoopMerge %done %loop 0; OpBranchConditional %more %loop %done
        %done = OpLabel; %last = OpLoad %u32 %place; %y = OpCompositeConstruct %u32x3 %a %sum %last";
    check("Fibonacci", &Asm::new("u32", "u32x3", body).stage(), &counting(40), |n| {
        let (a, b) = (0..n).fold((0, 1), |(a, b), _| (b, a + b));
        [a, a + b, n]
    });
}

#[test]
fn a_wide_switch_may_go_straight_to_its_merge() {
    let body = "OpSelectionMerge %done 0; OpSwitch %x %other 5 1 %high 5 0 %done 6 0 %done
        %high = OpLabel; OpBranch %other
        %other = OpLabel; %came = OpPhi %u32 %2 %entry %3 %high; OpBranch %done
        %done = OpLabel; %y = OpPhi %u32 %1 %entry %came %other";
    check("a switch", &Asm::new("u64", "u32", body).stage(), &[4u64, 5, 6, 1 << 32, 5 + (1 << 32)], |x| match x {
        5 | 6 => 1u32,
        0x1_0000_0005 => 3,
        _ => 2,
    });
}

#[test]
fn a_large_switch_finds_negative_and_sparse_labels() {
    let cases: String = (-150..150).map(|k| format!("case {}: return {};", 3 * k, k * k)).collect();
    let stage = function("int", "int", &format!("int f(int x) {{ switch (x) {{ {cases} }} return -1; }}"));
    let reference = |x: i32| if x % 3 == 0 && (-450..450).contains(&x) { x * x / 9 } else { -1 };
    check("a switch", &stage, &Vec::from_iter(-500..500), reference);
}

#[test]
fn wgsl_loops_continue_and_break() {
    let source = "@group(0) @binding(0) var<storage> src: array<u32>;
        @group(0) @binding(1) var<storage, read_write> dst: array<u32>;
        @compute @workgroup_size(32) fn main(@builtin(global_invocation_id) id: vec3u) {
            var sum = 0u; var i = 0u;
            loop {
                let square = i * i;
                if i % 3 == 1 { continue; }
                sum += i;
                continuing { i++; break if square > src[id.x]; }
            }
            dst[id.x] = sum;
        }";
    let stage = Shader::new(&compile_wgsl(source, "loop.wgsl").unwrap()).unwrap().main();
    check("a loop", &stage, &counting(200), |x| (0..=x.isqrt() + 1).filter(|i| i % 3 != 1).sum::<u32>());
}

#[test]
fn code_that_a_constant_turns_off_asks_for_nothing() {
    let source = "layout(constant_id = 0) const bool SHARE = false; shared uint cells[64];
        uint f(uint x) { return SHARE ? subgroupAdd(cells[x]++) : x; }";
    let modes = translate(&glsl_words(Stage::Compute, &function_source("uint", "uint", source))).unwrap().modes;
    assert_eq!((modes.shared_bytes, modes.uses_subgroups), (0, false));
}
