//! Turns GLSL and WGSL into SPIR-V.
