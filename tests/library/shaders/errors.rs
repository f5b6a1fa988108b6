//! Bad and oversized modules get an error that names the cause, and never a panic.

use std::panic::{AssertUnwindSafe, catch_unwind};

use quadrille::spirv::{CAPABILITIES, Error, ErrorKind, Module, Request, Shader, Specialisation, Stage, limits};
use quadrille::{Backend, Options};
use quadrille_shaders::Stage as Source;

use super::assembler::Asm;
use super::fuzzing::{self, Runner};
use super::{check, function_source, glsl_words};

/// The stack of a thread that a host program may call from.
const SMALL_STACK: usize = 256 << 10;

pub fn translate(words: &[u32]) -> Result<Shader, Error> {
    let module = Module::parse(words)?;
    let (entry_point, stage) = module.entry_points().next().unwrap_or(("main", Stage::Compute));
    module.translate(&Request {
        entry_point,
        stage,
        specialisation: &Specialisation::default(),
        options: Default::default(),
    })
}

fn on_a_small_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let builder = std::thread::Builder::new().stack_size(SMALL_STACK);
    std::thread::scope(|scope| builder.spawn_scoped(scope, work).unwrap().join().unwrap())
}

pub fn refusal(words: &[u32]) -> Error {
    on_a_small_stack(|| translate(words).err()).expect("the module should be refused")
}

#[track_caller]
fn assert_refused(words: &[u32], kind: ErrorKind, phrases: &[&str]) {
    let error = refusal(words);
    assert!(error.kind() == kind && phrases.iter().all(|phrase| error.to_string().contains(phrase)), "{error}");
}

fn with_body(body: &str) -> Asm<'_> {
    Asm::new("u32", "u32", body)
}

const COPY: &str = "%y = OpCopyObject %u32 %x";

#[test]
fn headers_are_checked() {
    let changed = |index: usize, word| {
        let mut words = with_body(COPY).words();
        words[index] = word;
        words
    };
    assert_refused(&changed(0, 0), ErrorKind::Malformed, &["magic number"]);
    assert_refused(&changed(1, 0x0001_0700), ErrorKind::Unsupported, &["1.7"]);
    assert_refused(&changed(3, u32::MAX), ErrorKind::TooLarge, &["bound on IDs"]);
    assert_refused(&changed(5, 17), ErrorKind::Malformed, &["OpCapability at word 5", "length is zero"]);
}

#[test]
fn every_truncation_is_refused() {
    let words = with_body(COPY).words();
    (0..words.len()).for_each(|length| assert!(translate(&words[..length]).is_err(), "{length} words are accepted"));
}

/// A body that computes `%inner` in a loop, and in a branch after the loop runs `later` and uses it.
fn using_after_a_loop(inner: &str, later: &str) -> String {
    format!(
        "OpBranch %head; %head = OpLabel; %turn = OpPhi %u32 %0 %entry %next %head; %next = OpIAdd %u32 %turn %1
        %inner = {inner}; %again = OpULessThan %bool %next %x; OpLoopMerge %done %head 0
        OpBranchConditional %again %head %done; %done = OpLabel; OpSelectionMerge %end 0
        OpBranchConditional %again %end %arm; %arm = OpLabel; {later}
        %result = OpIAdd %u32 %inner %1; OpBranch %end; %end = OpLabel; %y = OpPhi %u32 %result %arm %0 %done"
    )
}

#[test]
fn an_instruction_that_only_looks_like_a_definition_hides_no_value() {
    let body = using_after_a_loop("OpIMul %u32 %next %3", "OpLine %u32 %inner 0");
    check("a value from a loop", &with_body(&body).stage(), &[1u32, 2, 7], |x| 3 * x + 1);
}

#[test]
fn a_call_needs_its_function_s_result_type() {
    let functions = "%twice = OpFunction %u32 0 %unary; %n = OpFunctionParameter %u32; %start = OpLabel
        %sum = OpIAdd %u32 %n %n; OpReturnValue %sum; OpFunctionEnd";
    for (ty, cause) in [("%x", "is not a type"), ("%f32", "is needed")] {
        let body = using_after_a_loop(&format!("OpFunctionCall {ty} %twice %next"), "");
        let asm = Asm { declarations: "%unary = OpTypeFunction %u32 %u32", functions, ..with_body(&body) };
        assert_refused(&asm.words(), ErrorKind::Malformed, &["OpFunctionCall", cause]);
    }
}

#[test]
fn faults_name_their_instruction() {
    let cases = [
        ("%y = OpFAdd %u32 %x %x", "OpFAdd", "not on int32"),
        ("%y = OpIAdd %u32 %x %ids", "OpIAdd", "a vector of 3 int32, where int32 is needed"),
        ("%y = OpIAdd %u32 %x %y", "OpIAdd", "not defined before"),
        ("%y = OpIAdd %u32 %x", "OpIAdd", "too few operands"),
        ("%y = OpIAdd %u32 %x %u32", "OpIAdd", "is a type"),
        ("%y = OpNot %u32 %x; %y = OpNot %u32 %x", "OpNot", "defined twice"),
        ("%y = OpCompositeExtract %u32 %ids 3", "OpCompositeExtract", "no part 3"),
        ("%y = OpLoad %u32 %x", "OpLoad", "a pointer is needed"),
        ("OpStore %global_id %ids", "OpStore", "cannot write"),
        ("%y = OpFunctionCall %void %main", "OpFunctionCall", "calls itself"),
        ("OpKill; %dead = OpLabel", "OpKill", "Fragment"),
        ("OpBranch %nowhere; %next = OpLabel", "OpBranch", "not a block"),
        ("OpBranch %again; %again = OpLabel; OpBranch %again; %next = OpLabel", "OpBranch", "not structured"),
    ];
    for (body, instruction, cause) in cases {
        assert_refused(&with_body(body).words(), ErrorKind::Malformed, &[&format!("{instruction} at word"), cause]);
    }
    let cyclic = Asm { declarations: "%knot = OpTypeStruct %knot", ..with_body(COPY) };
    assert_refused(&cyclic.words(), ErrorKind::Malformed, &["OpTypeStruct", "not a type"]);
    let declarations = "%endless = OpTypeRuntimeArray %u64; %whole = OpTypePointer Private %endless
        %part = OpTypePointer Private %u64; %cells = OpVariable %whole Private";
    let endless = Asm { declarations, ..with_body("%cell = OpAccessChain %part %cells %x") };
    assert_refused(&endless.words(), ErrorKind::Malformed, &["OpAccessChain", "runtime array"]);
    let capable = Asm { annotations: "OpCapability RayQueryKHR", ..with_body(COPY) };
    assert_refused(&capable.words(), ErrorKind::Unsupported, &["OpCapability", "RayQueryKHR"]);
}

#[test]
fn faults_name_their_source_line() {
    let asm =
        Asm { annotations: "%file = OpString \"sum.comp\"", ..with_body("OpLine %file 12 1; %y = OpFAdd %u32 %x %x") };
    assert_refused(&asm.words(), ErrorKind::Malformed, &["(sum.comp:12)"]);

    let asm = Asm {
        annotations: "%debug = OpExtInstImport \"NonSemantic.Shader.DebugInfo.100\"; %file = OpString \"sum.hlsl\"",
        declarations: "%source = OpExtInst %void %debug 35 %file",
        ..with_body("%line = OpExtInst %void %debug 103 %source %7 %7 %0 %0; %y = OpFAdd %u32 %x %x")
    };
    assert_refused(&asm.words(), ErrorKind::Malformed, &["(sum.hlsl:7)"]);
}

/// `depth` selections, one inside another, that count how deep an invocation gets.
fn nested_selections(depth: u64) -> Vec<u32> {
    let mut body = "%n0 = OpCopyObject %u32 %0; OpBranch %in0;".to_owned();
    for (level, next) in (0..depth).zip(1..) {
        body += &format!(
            "%in{level} = OpLabel; %n{next} = OpIAdd %u32 %n{level} %1; %go{level} = OpULessThan %bool %n{level} %x
            OpSelectionMerge %out{level} 0; OpBranchConditional %go{level} %in{next} %out{level};"
        );
    }
    body += &format!("%in{depth} = OpLabel; OpBranch %out{depth}; %out{depth} = OpLabel;");
    body += &format!("%r{depth} = OpCopyObject %u32 %n{depth};");
    for level in (0..depth).rev() {
        let next = level + 1;
        body += &format!(
            "OpBranch %out{level}; %out{level} = OpLabel; %r{level} = OpPhi %u32 %n{level} %in{level} %r{next} %out{next};"
        );
    }
    with_body(&(body + "%y = OpCopyObject %u32 %r0")).words()
}

#[test]
fn control_flow_nests_as_deep_as_spirv_allows_on_a_small_stack() {
    let stage = quadrille::Shader::new(&nested_selections(limits::FLOW_DEPTH)).unwrap().main();
    on_a_small_stack(|| check("the depth", &stage, &[0u32, 1, 500, 1023, 5000], |x| x.min(1023)));
    assert_refused(&nested_selections(limits::FLOW_DEPTH + 1), ErrorKind::TooLarge, &["nesting of control flow"]);
}

#[test]
fn types_nest_as_deep_as_the_limit_on_a_small_stack() {
    let nested = |depth: u64| {
        let mut declarations = "%t0 = OpTypeInt 32 1; %c0 = OpConstant %t0 5;".to_owned();
        for (inner, outer) in (0..depth).zip(1..) {
            declarations +=
                &format!("%t{outer} = OpTypeStruct %t{inner}; %c{outer} = OpConstantComposite %t{outer} %c{inner};");
        }
        declarations +=
            &format!("%pointer = OpTypePointer Workgroup %t{depth}; %deep = OpVariable %pointer Workgroup;");
        declarations += &format!("%copy = OpSpecConstantOp %t{depth} OpCopyObject %c{depth}");
        Asm { declarations: &declarations, ..with_body(&format!("OpStore %deep %copy; {COPY}")) }.words()
    };
    on_a_small_stack(|| translate(&nested(limits::TYPE_DEPTH)).map(drop)).unwrap();
    assert_refused(&nested(limits::TYPE_DEPTH + 1), ErrorKind::TooLarge, &["nesting of types"]);
}

#[test]
fn small_modules_that_ask_for_too_much_are_refused() {
    let doubling: String = (1..40).map(|n| format!("uint g{n}(uint x) {{ return g{0}(g{0}(x)); }}", n - 1)).collect();
    let cases = [
        (format!("uint g0(uint x) {{ return x; }} {doubling} uint f(uint x) {{ return g39(x); }}"), "calls inlined"),
        ("uint cells[100000000]; uint f(uint x) { return cells[x]; }".to_owned(), "size of a variable"),
        ("uint a[200000], b[200000]; uint f(uint x) { return a[x] + b[x]; }".to_owned(), "private arrays"),
        ("shared uint cells[100000000]; uint f(uint x) { return cells[x]; }".to_owned(), "workgroup memory"),
    ];
    for (source, cause) in cases {
        assert_refused(
            &glsl_words(Source::Compute, &function_source("uint", "uint", &source)),
            ErrorKind::TooLarge,
            &[cause],
        );
    }
    let declarations = "%n = OpConstant %u32 -1; %row = OpTypeArray %u32 %n; %vast = OpTypeArray %row %n";
    let vast = Asm { declarations, ..with_body("%y = OpUndef %vast") };
    assert_refused(&vast.words(), ErrorKind::TooLarge, &["OpUndef"]);
}

#[test]
fn damaged_modules_are_refused_or_run_safely() {
    let setting = |name, default| std::env::var(name).map_or(default, |text: String| text.parse().unwrap());
    let (first, count) = (setting("QUADRILLE_TEST_SEED", 0), setting("QUADRILLE_TEST_MUTANTS", 600u64));
    let backends = Backend::ALL.into_iter().filter(|backend| backend.is_available());
    let mut runners: Vec<Runner> =
        backends.map(|backend| Runner::new(Options::default().with_backend(backend))).collect();
    let (originals, mut survivors) = (fuzzing::seeds(), 0);
    originals.iter().for_each(|words| _ = translate(words).unwrap());
    for seed in first..first + count {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut words = random.choice(&originals).unwrap().clone();
        (0..random.u32(1..4)).for_each(|_| fuzzing::mutate(&mut words, &mut random));
        let runner = random.choice(&mut runners).unwrap();
        let outcome = catch_unwind(AssertUnwindSafe(|| runner.run(&words)));
        survivors += u64::from(outcome.unwrap_or_else(|_| panic!("the mutant of seed {seed} caused a panic")));
    }
    assert!(survivors > 0 && survivors < count, "{survivors} of {count} mutants ran");
}

#[test]
fn the_manual_lists_every_capability() {
    let manual = include_str!("../../../docs/shaders.md");
    let missing: Vec<_> = CAPABILITIES.iter().filter(|name| !manual.contains(&format!("`{name:?}`"))).collect();
    assert!(missing.is_empty(), "docs/shaders.md lacks {missing:?}");
}
