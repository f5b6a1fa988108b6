#version 450
// Spreads points of the unit square over the target.

layout(location = 0) in vec2 point;
layout(location = 0) out vec2 uv;

void main() {
    uv = point;
    gl_Position = vec4(point * 2.0 - 1.0, point.x * point.y, 1);
}
