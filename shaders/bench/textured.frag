#version 450

layout(binding = 0) uniform sampler2D picture;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 result;

void main() {
    result = texture(picture, mat2(1.1, 0.3, -0.3, 1.1) * uv);
}
