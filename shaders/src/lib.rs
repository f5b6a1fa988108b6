//! Turns GLSL and WGSL into SPIR-V, for Quadrille's tool, examples, tests and benchmarks.
//!
//! ```
//! use quadrille_shaders::{Stage, compile_glsl};
//!
//! let source = "#version 450\nlayout(location = 0) out vec4 colour;\nvoid main() { colour = vec4(1); }";
//! let words = compile_glsl(source, Stage::Fragment, "white.frag")?;
//! assert_eq!(words[0], 0x0723_0203);
//! # Ok::<(), quadrille_shaders::Error>(())
//! ```

mod built_in;
mod generate;
mod glsl;
mod wgsl;

use std::fmt;

pub use built_in::{built_in, compile_built_in};
pub use glsl::compile_glsl;
pub use wgsl::compile_wgsl;

/// The stage that a GLSL source is written for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stage {
    /// A vertex shader.
    Vertex,
    /// A fragment shader.
    Fragment,
    /// A compute shader.
    Compute,
}

/// The first fault in a source. It prints as `file:line: message`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Error {
    /// The file that holds the fault.
    pub file: String,
    /// The line of the fault, counted from 1, if it has one.
    pub line: Option<u32>,
    /// What is wrong.
    pub message: String,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.file, self.message),
            None => write!(f, "{}: {}", self.file, self.message),
        }
    }
}

/// Drops a byte order mark and gives every line a Unix ending, as editors differ in both.
fn normalise(source: &str, file: &str) -> Result<String, Error> {
    let text = source.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    match text.split('\n').position(|line| line.contains('\0')) {
        None => Ok(text),
        Some(index) => Err(Error {
            file: file.to_owned(),
            line: u32::try_from(index + 1).ok(),
            message: "the source holds a NUL byte; save it as UTF-8 text".to_owned(),
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GLSL: &str = "#version 450\nlayout(location = 0) out vec4 colour;\nvoid main() {\ncolour = vec4(1);\n}\n";
    const WGSL: &str = "@fragment\nfn main() -> @location(0) vec4f {\nreturn vec4f(1);\n}\n";

    fn as_notepad_saves(source: &str) -> String {
        format!("\u{feff}{}", source.replace('\n', "\r\n"))
    }

    #[test]
    fn byte_order_marks_and_line_endings_change_nothing() {
        let glsl = |source: &str| compile_glsl(source, Stage::Fragment, "a.frag").unwrap();
        assert_eq!(glsl(&as_notepad_saves(GLSL)), glsl(GLSL));
        assert_eq!(compile_wgsl(&as_notepad_saves(WGSL), "a.wgsl").unwrap(), compile_wgsl(WGSL, "a.wgsl").unwrap());
    }

    #[test]
    fn errors_name_the_file_and_the_line() {
        let error = compile_glsl(&GLSL.replace("vec4(1)", "missing"), Stage::Fragment, "a.frag").unwrap_err();
        assert_eq!(error.to_string(), "a.frag:4: 'missing' : undeclared identifier");
        for fault in ["missing", "vec3f(1)"] {
            let error = compile_wgsl(&WGSL.replace("vec4f(1)", fault), "a.wgsl").unwrap_err();
            assert!(error.to_string().starts_with("a.wgsl:3: "), "{error}");
        }
        let error = compile_glsl("#version 450\n\0", Stage::Vertex, "a.vert").unwrap_err();
        assert_eq!(error.line, Some(2));
    }

    #[test]
    fn a_missing_entry_point_is_an_error() {
        let error = compile_glsl("#version 450\n", Stage::Vertex, "a.vert").unwrap_err();
        assert!(error.to_string().contains("entry point"), "{error}");
    }
}
