//! `quadrille inspect` and `quadrille info`.

use crate::support::{Folder, assert_mentions, paint, succeed};

fn headings(text: &str) -> Vec<&str> {
    text.lines().filter(|line| line.starts_with("; ") && line.contains("main")).collect()
}

#[test]
fn every_listed_pass_can_be_shown_for_every_stage() {
    let folder = Folder::new();
    folder
        .write("vertex.glsl", "layout(location = 0) in vec4 p; void main() { gl_Position = p; }")
        .write("fragment.glsl", paint("", "sqrt(gl_FragCoord)"))
        .write(
            "compute.glsl",
            "layout(local_size_x = 8) in; layout(binding = 0, rgba8) uniform image2D i;
            void main() { imageStore(i, ivec2(gl_GlobalInvocationID), vec4(1)); }",
        );
    for stage in ["vertex", "fragment", "compute"] {
        let list = folder.output(&format!("inspect {stage}.glsl --list"));
        let passes = Vec::from_iter(list.lines().filter_map(|line| line.split(' ').next()));
        assert_eq!((passes[0], passes[passes.len() - 1]), ("translate", "code"), "{stage}");
        let shown = folder.output(&format!("inspect {stage}.glsl --pass {}", passes.join(",")));
        assert_eq!(headings(&shown).len(), passes.len());
        assert!(headings(&shown).iter().all(|heading| heading.contains(stage)));
        assert_eq!(headings(&folder.output(&format!("inspect {stage}.glsl"))).len(), 2);
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn machine_code_has_the_registers_of_its_back_end() {
    let folder = Folder::new();
    folder.write("a.frag", paint("", "sqrt(gl_FragCoord)"));
    for (backend, register) in quadrille::Backend::ALL.into_iter().zip(["xmm", "ymm", "zmm"]) {
        if backend.is_available() {
            let code = folder.output(&format!("inspect a.frag --pass code --backend {backend}"));
            assert_mentions(&code, &[&format!("sqrtps {register}"), "ret"]);
        }
    }
}

#[test]
fn a_wrong_choice_is_answered_with_the_right_ones() {
    let folder = Folder::new();
    folder.write("a.wgsl", "@compute @workgroup_size(1) fn one() {} @compute @workgroup_size(1) fn two() {}");
    assert_mentions(&folder.error("inspect a.wgsl"), &["a.wgsl: there is more than one", "`one`", "`two`"]);
    assert_mentions(&folder.error("inspect a.wgsl --entry two --pass guess"), &["no pass `guess`", "widen"]);
}

#[test]
fn info_shows_the_settings_in_force() {
    let mut command = Folder::new().command("info");
    command.current_dir("/").env("QUADRILLE_BACKEND", "cranelift").env("QUADRILLE_THREADS", "3");
    assert_mentions(&succeed(&mut command), &["back end   cranelift (4 lanes)", "threads    3"]);
    let refused = command.env("QUADRILLE_BACKEND", "mmx").output().unwrap();
    assert_mentions(&String::from_utf8_lossy(&refused.stderr), &["QUADRILLE_BACKEND=mmx"]);
}
