#version 450
#extension GL_GOOGLE_include_directive : require
#include "inputs.glsl"
#include "varyings.glsl"
#include "sun.glsl"

void main() {
    // Below the horizon this is the sky's reflection, which the floor lets through.
    vec3 direction = normalize(position - inputs.eye);
    result = vec4(tone_map(sky(vec3(direction.x, abs(direction.y), direction.z))), 1);
}
