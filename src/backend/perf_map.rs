//! Names generated code for `perf`, which reads `/tmp/perf-PID.map`, when `QUADRILLE_PERF_MAP=1`.

use std::fs::File;
use std::io::Write;
use std::sync::LazyLock;

static MAP: LazyLock<Option<File>> = LazyLock::new(|| {
    std::env::var_os("QUADRILLE_PERF_MAP").filter(|value| value == "1")?;
    let path = format!("/tmp/perf-{}.map", std::process::id());
    // Anyone can write to /tmp, so never open what is already there: it could be a link to some other file.
    let _ = std::fs::remove_file(&path);
    let file = File::options().append(true).create_new(true).open(&path);
    file.inspect_err(|error| eprintln!("quadrille: cannot write {path}: {error}")).ok()
});

/// Adds a line for some code to the map, if there is one.
pub(super) fn record(code: &[u8], name: &str) {
    if let Some(mut map) = MAP.as_ref() {
        let line = format!("{:x} {:x} {}\n", code.as_ptr().addr(), code.len(), name.escape_debug());
        // A profile without a name is no reason to fail a compile.
        let _ = map.write_all(line.as_bytes());
    }
}
