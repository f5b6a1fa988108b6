//! Link options for the driver's shared library.

fn main() {
    // The loader unloads and reloads drivers freely. A Rust library that has had threads cannot be unloaded soundly,
    // since thread-local destructors point into it, and its statics would leak each time; so it stays loaded.
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
