//! Generates SPIR-V with `OpLine`, which the `glslang` crate has no way to ask for.

use std::ffi::{CStr, CString};
use std::ptr::{from_ref, null, null_mut};

use glslang::limits::DEFAULT_LIMITS;
use glslang::{Compiler, ShaderStage};
use glslang_sys as sys;

/// Compiles preprocessed Vulkan 1.3 GLSL, or gives glslang's log. Holding a [`Compiler`] shows that glslang has started.
pub fn with_lines(_: &Compiler, source: &str, stage: ShaderStage, file: &str) -> Result<Vec<u32>, String> {
    let [source, file] = [source, file].map(|text| CString::new(text.replace('\0', "")).expect("no NUL is left"));
    let messages = sys::glslang_messages_t::VULKAN_RULES | sys::glslang_messages_t::SPV_RULES;
    let limits = DEFAULT_LIMITS;
    let input = sys::glslang_input_t {
        language: sys::glslang_source_t::GLSL,
        stage,
        client: sys::glslang_client_t::Vulkan,
        client_version: sys::glslang_target_client_version_t::Vulkan1_3,
        target_language: sys::glslang_target_language_t::SPIRV,
        target_language_version: sys::glslang_target_language_version_t::SPIRV1_6,
        code: source.as_ptr(),
        default_version: 100,
        default_profile: sys::glslang_profile_t::None,
        force_default_version_and_profile: 0,
        forward_compatible: 0,
        messages,
        // The crate's limits are a transparent wrapper of glslang's.
        resource: from_ref(&limits).cast(),
        callbacks: sys::glsl_include_callbacks_s {
            include_system: None,
            include_local: None,
            free_include_result: None,
        },
        callbacks_ctx: null_mut(),
    };
    let mut options = sys::glslang_spv_options_t {
        generate_debug_info: true,
        strip_debug_info: false,
        disable_optimizer: true,
        optimize_size: false,
        optimize_performance: false,
        disassemble: false,
        validate: false,
        emit_nonsemantic_shader_debug_info: false,
        emit_nonsemantic_shader_debug_source: false,
        compile_only: false,
        optimize_allow_expanded_id_bound: false,
        compiler_signature: null(),
        command_line_arguments: null(),
        current_working_directory: null(),
    };
    // SAFETY: the calls come in the order that glslang's C interface asks for, `input` and all that it points to
    // outlive both objects, and each log and the words are copied before their owner is deleted.
    unsafe {
        let (shader, program) = (sys::glslang_shader_create(&input), sys::glslang_program_create());
        let log = |text| Err(CStr::from_ptr(text).to_string_lossy().into_owned());
        sys::glslang_program_add_shader(program, shader);
        let outcome =
            if sys::glslang_shader_preprocess(shader, &input) == 0 || sys::glslang_shader_parse(shader, &input) == 0 {
                log(sys::glslang_shader_get_info_log(shader))
            } else if sys::glslang_program_link(program, messages.0) == 0 {
                log(sys::glslang_program_get_info_log(program))
            } else {
                sys::glslang_program_set_source_file(program, stage, file.as_ptr());
                sys::glslang_program_SPIRV_generate_with_options(program, stage, &mut options);
                let mut words = vec![0; sys::glslang_program_SPIRV_get_size(program)];
                sys::glslang_program_SPIRV_get(program, words.as_mut_ptr());
                Ok(words)
            };
        sys::glslang_program_delete(program);
        sys::glslang_shader_delete(shader);
        outcome
    }
}
