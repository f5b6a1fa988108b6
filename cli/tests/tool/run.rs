//! `quadrille run`. The programs here load no driver, so any file can stand in for it.

use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use crate::support::{Folder, assert_mentions, succeed};

fn shell(folder: &Folder, script: &str) -> Command {
    let mut command = folder.write("driver.so", "").command("run -- sh -c");
    command.arg(script).env("QUADRILLE_DRIVER", "driver.so");
    command
}

#[test]
fn the_loader_is_pointed_at_this_driver_alone() {
    let folder = Folder::new();
    let script =
        r#"cd /; echo "$VK_ADD_DRIVER_FILES$WGPU_ALLOW_UNDERLYING_NONCOMPLIANT_ADAPTER"; cat "$VK_DRIVER_FILES""#;
    let printed = succeed(shell(&folder, script).env("VK_ADD_DRIVER_FILES", "other.json"));
    let manifest: serde_json::Value = serde_json::from_str(printed.strip_prefix("1\n").unwrap()).unwrap();
    assert_eq!(manifest["ICD"]["library_path"], "./driver.so");
    assert_eq!(folder.names(), ["driver.so", "quadrille_icd.json"]);
}

#[test]
fn a_package_is_used_as_it_lies() {
    let folder = Folder::new();
    for path in ["lib/quadrille", "share/vulkan/icd.d"] {
        std::fs::create_dir_all(folder.path(path)).unwrap();
    }
    let packaged = std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/../packaging/quadrille_icd.json")).unwrap();
    let driver = "lib/quadrille/libquadrille_icd.so";
    folder.write(driver, "").write("share/vulkan/icd.d/quadrille_icd.json", packaged);
    let manifest = succeed(shell(&folder, "echo $VK_DRIVER_FILES").env("QUADRILLE_DRIVER", driver));
    assert_mentions(&manifest, &["/share/vulkan/icd.d/quadrille_icd.json"]);
}

#[test]
fn arguments_status_and_signals_pass_untouched() {
    let folder = Folder::new();
    let printed = succeed(shell(&folder, r#"printf '[%s]' "$@""#).args(["name", "--help", "--", "", "a b"]));
    assert_eq!(printed, "[--help][--][][a b]");
    assert_eq!(shell(&folder, "exit 42").status().unwrap().code(), Some(42));
    assert_eq!(shell(&folder, "kill -TERM $$").status().unwrap().signal(), Some(15));
}

#[test]
fn what_is_missing_is_named() {
    let folder = Folder::new();
    let absent =
        folder.write("driver.so", "").command("run absent").env("QUADRILLE_DRIVER", "driver.so").output().unwrap();
    assert_eq!(absent.status.code(), Some(127));
    assert_mentions(&String::from_utf8_lossy(&absent.stderr), &["cannot run absent"]);

    // A link, since a file that has just been written cannot be run while another thread is starting a process.
    let alone = tempfile::TempDir::with_suffix_in(" $HOME", env!("CARGO_TARGET_TMPDIR")).unwrap();
    std::fs::hard_link(env!("CARGO_BIN_EXE_quadrille"), alone.path().join("quadrille")).unwrap();
    let output =
        Command::new(alone.path().join("quadrille")).args(["run", "true"]).env_remove("QUADRILLE_DRIVER").output();
    let advice = ["cargo build --release && cp target/release/libquadrille_icd.so '", " $HOME'"];
    assert_mentions(&String::from_utf8_lossy(&output.unwrap().stderr), &advice);
}
