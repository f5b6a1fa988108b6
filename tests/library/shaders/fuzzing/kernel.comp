#version 460
#extension GL_EXT_integer_dot_product : require
#extension GL_EXT_shader_atomic_float : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_shuffle : require

layout(local_size_x = 6, local_size_y = 3) in;
layout(constant_id = 0) const int N = 3;
layout(push_constant) uniform Push { mat3 m; };
layout(binding = 0) buffer Data { float total; u8vec4 bytes; int64_t wide; uvec2 pairs[]; };
layout(binding = 2, r32ui) uniform uimage2D counts;

struct Mixed { bool flag; double number; };
const ivec2 TABLE[2] = ivec2[](ivec2(1, 0), ivec2(2, 5));
shared float16_t cells[8];

dvec2 work(uvec2 x, inout Mixed mixed) {
    float local[N + 1];
    int exponent;
    for (uint i = 0; i < x.x % 5; i++) {
        local[i] = frexp(inverse(m)[i].x, exponent);
        if (i == x.y) break;
        if (mixed.flag) continue;
        mixed.number += subgroupShuffleXor(local[i], 1);
    }
    switch (x.y) {
        case 1: cells[x.x] = 1.5hf;
        case 9: atomicAdd(total, float(cells[bytes[x.x]])); break;
        default: return dvec2(subgroupInclusiveAdd(x));
    }
    return dvec2(TABLE[exponent]) * local[x.y] + imageAtomicAdd(counts, ivec2(x), dotPacked4x8EXT(x.x, x.y));
}

void main() {
    Mixed mixed[2];
    uint i = gl_LocalInvocationIndex;
    do {
        pairs[i] = uvec2(work(pairs[i] + gl_GlobalInvocationID.xy, mixed[i]));
        barrier();
    } while (++i < 3);
    wide = int64_t(mixed[0].number) / bitfieldExtract(pairs.length(), 1, int(i));
}
