#version 450
// How many rounds each of 1024 x 1024 points lasts.

layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) writeonly buffer Counts { uint counts[]; };

const uint SIDE = 1024;
const uint ROUNDS = 200;

void main() {
    uvec2 pixel = gl_GlobalInvocationID.xy;
    vec2 c = mix(vec2(-1.9, -1), vec2(0.7, 1), vec2(pixel) / float(SIDE));
    vec2 z = vec2(0);
    uint count = 0;
    for (; count < ROUNDS && dot(z, z) <= 4.0; count++) {
        z = vec2(z.x * z.x - z.y * z.y, 2.0 * z.x * z.y) + c;
    }
    counts[pixel.y * SIDE + pixel.x] = count;
}
