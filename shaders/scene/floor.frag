#version 450
#extension GL_GOOGLE_include_directive : require
#include "inputs.glsl"
#include "varyings.glsl"
#include "sun.glsl"
#include "lighting.glsl"

void main() {
    const vec3 UP = vec3(0, 1, 0);
    vec3 stone = texture(base_color, uv).rgb;
    vec3 light = stone * (0.6 * ambient(UP) + 1.0 * SUNLIGHT * TO_SUN.y * sunlit(position, UP));

    // What the floor does not cover is its reflection, and far away that is all there is.
    float reflected = fresnel(vec3(0.16), normalize(inputs.eye - position).y).x;
    float cover = (1.0 - reflected) * exp2(-dot(position, position) / 260.0);
    result = vec4(tone_map(light), 1) * cover;
}
