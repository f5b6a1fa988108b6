//! Shader files: SPIR-V, GLSL, WGSL, and GLSL in Shadertoy's manner.
//!
//! SPIR-V is known by its first word, WGSL by its extension, and any other text is GLSL.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use quadrille::{Shader, ShaderStage, Stage};
use quadrille_shaders::{self as shaders, compile_glsl, compile_wgsl};

const SPIRV_MAGIC: u32 = 0x0723_0203;

/// The conventions that a shader was written for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// Clip space and pixel rows both run down.
    Vulkan,
    /// Clip space runs up.
    Wgsl,
    /// Pixel rows and texture rows run up.
    Shadertoy,
}

/// A file, compiled to SPIR-V.
pub struct Source {
    file: String,
    module: Shader,
    dialect: Dialect,
}

/// One entry point of a [`Source`].
pub struct Entry {
    /// The name to blame in errors.
    pub file: String,
    pub shader: ShaderStage,
    pub stage: Stage,
    pub dialect: Dialect,
}

impl Source {
    /// Reads `path`. GLSL is compiled for the stage that its extension names, or else for `stage`.
    pub fn open(path: &Path, stage: Option<Stage>) -> Result<Self> {
        let file = path.display().to_string();
        let bytes = fs::read(path).with_context(|| file.clone())?;
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        ensure!(!name.ends_with(".gltf") && !name.ends_with(".glb"), "{file}: this is a mesh; give it with --mesh");
        if name.ends_with(".spv")
            || [SPIRV_MAGIC.to_le_bytes(), SPIRV_MAGIC.to_be_bytes()].iter().any(|magic| bytes.starts_with(magic))
        {
            let module = Shader::from_bytes(&bytes).with_context(|| file.clone())?;
            return Ok(Self { file, module, dialect: Dialect::Vulkan });
        }
        // A byte order mark decides the encoding. Stray bytes can only be in comments, or the compiler refuses them.
        let text = encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n").replace('\r', "\n");
        ensure!(!text.trim().is_empty(), "{file}: the file is empty");
        let (words, dialect) = if name.ends_with(".wgsl") {
            (compile_wgsl(&text, &file)?, Dialect::Wgsl)
        } else {
            let code = without_comments(&text);
            let stage = name.rsplit('.').take(name.matches('.').count()).find_map(stage_of_extension).or(stage);
            let (text, dialect) = complete(&text, &code);
            (compile_glsl(&text, glsl_stage(stage.unwrap_or_else(|| guess_stage(&code))), &file)?, dialect)
        };
        Ok(Self { module: Shader::new(&words).with_context(|| file.clone())?, file, dialect })
    }

    /// One of the tool's own shaders.
    pub fn built_in(name: &str) -> Result<Entry> {
        let module = Shader::new(&shaders::compile_built_in(name)?)?;
        Self { file: name.to_owned(), module, dialect: Dialect::Vulkan }.entry(None, None)
    }

    /// Whether it has an entry point for `stage`.
    pub fn has(&self, stage: Stage) -> bool {
        self.module.entry_points().any(|(_, own)| own == stage)
    }

    /// The entry point that has this stage and name, as far as they are given. Among several, `main` is taken.
    pub fn entry(&self, stage: Option<Stage>, name: Option<&str>) -> Result<Entry> {
        let fits = |&(own_name, own_stage): &(&str, Stage)| {
            stage.is_none_or(|stage| stage == own_stage) && name.is_none_or(|name| name == own_name)
        };
        let mut fitting = Vec::from_iter(self.module.entry_points().filter(fits));
        if fitting.iter().any(|&(name, _)| name == "main") {
            fitting.retain(|&(name, _)| name == "main");
        }
        let [(name, stage)] = fitting[..] else {
            let kind = stage.map_or(String::new(), |stage| format!("{} ", stage_name(stage)));
            let called = name.map_or(String::new(), |name| format!(" `{name}`"));
            let all = self.module.entry_points().map(|(name, stage)| format!("`{name}` ({})", stage_name(stage)));
            let all = Vec::from_iter(all).join(", ");
            let (file, how_many) = (&self.file, if fitting.is_empty() { "no" } else { "more than one" });
            bail!(
                "{file}: there is {how_many} {kind}entry point{called}; it has {}",
                if all.is_empty() { "none" } else { &all }
            );
        };
        Ok(Entry { file: self.file.clone(), shader: self.module.entry_point(name), stage, dialect: self.dialect })
    }
}

/// The stage in a word.
pub fn stage_name(stage: Stage) -> &'static str {
    match stage {
        Stage::Vertex => "vertex",
        Stage::Fragment => "fragment",
        Stage::Compute => "compute",
    }
}

fn glsl_stage(stage: Stage) -> shaders::Stage {
    match stage {
        Stage::Vertex => shaders::Stage::Vertex,
        Stage::Fragment => shaders::Stage::Fragment,
        Stage::Compute => shaders::Stage::Compute,
    }
}

fn stage_of_extension(extension: &str) -> Option<Stage> {
    match extension {
        "vert" | "vs" | "vsh" => Some(Stage::Vertex),
        "frag" | "fs" | "fsh" => Some(Stage::Fragment),
        "comp" | "cs" => Some(Stage::Compute),
        _ => None,
    }
}

fn guess_stage(code: &str) -> Stage {
    if mentions(code, "gl_Position") {
        Stage::Vertex
    } else if code.contains("local_size_") {
        Stage::Compute
    } else {
        Stage::Fragment
    }
}

/// Adds what GLSL `text` leaves out, and keeps its line numbers. `code` is the text without comments.
fn complete(text: &str, code: &str) -> (String, Dialect) {
    let is_version =
        |line: &str| line.trim_start().strip_prefix('#').is_some_and(|rest| rest.trim_start().starts_with("version"));
    let version = code.lines().position(is_version);
    if mentions(code, "mainImage") && !mentions(code, "main") {
        let lines = text.lines().enumerate().map(|(index, line)| if Some(index) == version { "" } else { line });
        let frame = shaders::built_in("scene/shadertoy.glsl").unwrap_or_default();
        (format!("{frame}#line 1\n{}\n", Vec::from_iter(lines).join("\n")), Dialect::Shadertoy)
    } else if version.is_none() {
        (format!("#version 450\n#line 1\n{text}"), Dialect::Vulkan)
    } else {
        (text.to_owned(), Dialect::Vulkan)
    }
}

fn mentions(code: &str, identifier: &str) -> bool {
    code.split(|character: char| !character.is_alphanumeric() && character != '_').any(|word| word == identifier)
}

/// `text` with each comment reduced to its line breaks.
fn without_comments(mut text: &str) -> String {
    let mut code = String::new();
    while let Some((before, after)) = text.split_once('/') {
        code += before;
        text = if after.starts_with('/') {
            &after[after.find('\n').unwrap_or(after.len())..]
        } else if let Some(inside) = after.strip_prefix('*') {
            let (comment, rest) = inside.split_once("*/").unwrap_or((inside, ""));
            code.push(' ');
            code.extend(comment.matches('\n'));
            rest
        } else {
            code.push('/');
            after
        };
    }
    code + text
}
