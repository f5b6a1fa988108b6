//! WGSL, through naga.

use naga::SourceLocation;
use naga::back::spv;
use naga::valid::{Capabilities, ValidationFlags, Validator};

use crate::{Error, normalise};

/// Compiles WGSL, keeping every entry point under its own name. `file` names the source in errors and debug lines.
///
/// Vertex shaders have their `y` negated, since WGSL's clip space points up and Vulkan's points down.
pub fn compile_wgsl(source: &str, file: &str) -> Result<Vec<u32>, Error> {
    let source = normalise(source, file)?;
    let fault = |place: Option<SourceLocation>, message| Error {
        file: file.to_owned(),
        line: place.map(|place| place.line_number),
        message,
    };
    let module = naga::front::wgsl::parse_str(&source)
        .map_err(|error| fault(error.location(&source), error.message().to_owned()))?;
    let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module).map_err(|error| {
        let innermost = error.spans().last().map(|(span, _)| span.location(&source));
        fault(innermost, with_causes(error.as_inner()))
    })?;
    let (module, info) = naga::back::pipeline_constants::process_overrides(&module, &info, None, &Default::default())
        .map_err(|error| fault(None, with_causes(&error)))?;
    let options = spv::Options {
        lang_version: (1, 3),
        flags: spv::WriterFlags::ADJUST_COORDINATE_SPACE | spv::WriterFlags::DEBUG,
        debug_info: Some(spv::DebugInfo { source_code: &source, file_name: file, language: spv::SourceLanguage::WGSL }),
        force_loop_bounding: false,
        ..spv::Options::default()
    };
    spv::write_vec(&module, &info, &options, None).map_err(|error| fault(None, with_causes(&error)))
}

fn with_causes(error: &dyn std::error::Error) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
