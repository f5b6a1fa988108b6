#version 460
#extension GL_EXT_demote_to_helper_invocation : require

layout(location = 0) in vec3 uv[2];
layout(location = 2) flat in int n;
layout(location = 0) out vec4 colours[2];
layout(binding = 0) buffer Data { uint count; };
layout(binding = 1) uniform sampler2D maps[2];
layout(binding = 3) uniform sampler2DArrayShadow depths;

void main() {
    if (fwidth(uv[n].x) > gl_FragCoord.w) discard;
    if (gl_FragCoord.x > 5) demote;
    colours[n] = textureGather(maps[n], interpolateAtSample(uv[0], n).xy, 1) + texture(depths, uv[1].xyzz);
    for (int i = 0; i < atomicAdd(count, 1) % 3; i++) colours[0] += textureProj(maps[0], uv[i], 1.0);
    gl_FragDepth = pow(texelFetchOffset(maps[1], textureSize(maps[0], n), 0, ivec2(1)).x, uv[1].y);
}
