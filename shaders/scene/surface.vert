#version 450
#extension GL_GOOGLE_include_directive : require
#include "inputs.glsl"

layout(location = 0) in vec3 model_position;
layout(location = 1) in vec3 model_normal;
layout(location = 2) in vec2 model_uv;
layout(location = 3) in vec4 model_color;

layout(location = 0) out vec2 uv;
layout(location = 1) out vec3 normal;
layout(location = 2) out vec3 position;
layout(location = 3) out vec4 tint;

void main() {
    // Normals transform by the inverse transpose, which is the cofactors over the determinant.
    mat3 m = mat3(inputs.world_from_model);
    m /= length(m[0]) + length(m[1]) + length(m[2]);
    mat3 cofactors = mat3(cross(m[1], m[2]), cross(m[2], m[0]), cross(m[0], m[1]));
    vec3 direction = cofactors * model_normal * (determinant(m) < 0.0 ? -1.0 : 1.0);

    uv = model_uv;
    normal = direction / max(length(direction), 1e-20);
    position = (inputs.world_from_model * vec4(model_position, 1)).xyz;
    tint = model_color * inputs.color;
    gl_Position = inputs.clip_from_model * vec4(model_position, 1);
    gl_PointSize = 2.0;
}
