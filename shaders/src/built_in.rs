//! The GLSL files in this crate's folders, built into it.

use crate::{Error, Stage, glsl};

macro_rules! files {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../", $name)))),*]
    };
}

const FILES: &[(&str, &str)] = files! {
    "bench/cover.vert",
    "bench/flat.frag",
    "bench/grid.vert",
    "bench/mandelbrot.comp",
    "bench/march.frag",
    "bench/textured.frag",
    "scene/clay.frag",
    "scene/floor.frag",
    "scene/inputs.glsl",
    "scene/lighting.glsl",
    "scene/shadertoy.glsl",
    "scene/shadow.vert",
    "scene/sky.frag",
    "scene/sun.glsl",
    "scene/surface.frag",
    "scene/surface.vert",
    "scene/varyings.glsl",
};

/// The text of a built-in file, such as `scene/sky.frag`.
pub fn built_in(name: &str) -> Option<&'static str> {
    FILES.iter().find(|(own, _)| *own == name).map(|(_, text)| *text)
}

/// Compiles a built-in file for the stage that its extension names.
pub fn compile_built_in(name: &str) -> Result<Vec<u32>, Error> {
    let missing = || Error { file: name.to_owned(), line: None, message: "there is no such built-in shader".into() };
    let stage = match name.rsplit('.').next() {
        Some("vert") => Stage::Vertex,
        Some("frag") => Stage::Fragment,
        Some("comp") => Stage::Compute,
        _ => return Err(missing()),
    };
    glsl::compile_with(built_in(name).ok_or_else(missing)?, stage, name, |name| built_in(name).map(str::to_owned))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_shader_compiles() {
        for (name, _) in FILES.iter().filter(|(name, _)| !name.ends_with(".glsl")) {
            assert_eq!(compile_built_in(name).err(), None);
        }
    }
}
