#version 450
#extension GL_GOOGLE_include_directive : require
#include "inputs.glsl"
#include "sun.glsl"

layout(location = 0) in vec3 model_position;

void main() {
    gl_Position = vec4(seen_from_sun((inputs.world_from_model * vec4(model_position, 1)).xyz), 1);
    gl_PointSize = 1.0;
}
