#version 450
// For a vertex shader that comes without a fragment shader: white, and shaded if location 1 holds a normal.

layout(location = 1) in vec3 normal;
layout(location = 0) out vec4 result;

void main() {
    const vec3 TO_LIGHT = normalize(vec3(-1, 2, 2));
    float light = normal == vec3(0) ? 1.0 : 0.6 + 0.4 * dot(normalize(normal), TO_LIGHT);
    result = vec4(vec3(light), 1);
}
