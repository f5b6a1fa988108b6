#version 450
// Marches a ray through a lattice of spheres.

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 result;

float clearance(vec3 point) {
    return length(fract(point) - 0.5) - 0.22;
}

void main() {
    vec3 ray = normalize(vec3(uv - 0.4, 1));
    float reach = 0.0;
    int steps = 0;
    for (; steps < 48; steps++) {
        float gap = clearance(ray * reach);
        if (gap < 0.002) break;
        reach += gap;
    }
    result = vec4(vec3(exp(-0.2 * reach), float(steps) / 48.0, sin(reach)), 1);
}
