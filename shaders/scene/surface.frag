#version 450
#extension GL_GOOGLE_include_directive : require
#include "inputs.glsl"
#include "varyings.glsl"
#include "sun.glsl"
#include "lighting.glsl"

// What a mirror shows: the sky, or the floor's tiles, which fade to their mean as the mirror roughens.
vec3 surroundings(vec3 direction, float roughness) {
    float distance = position.y / max(-direction.y, 1e-3);
    vec2 ground = position.xz + direction.xz * distance;
    vec2 wave = sin(vec2(ground.x - ground.y, ground.x + ground.y) * 1.388);
    float tile = clamp(wave.x * wave.y / (0.05 + roughness * distance), -1.0, 1.0);
    vec3 stone = mix(vec3(0.03, 0.04, 0.07), vec3(0.75, 0.62, 0.52), 0.5 + 0.5 * tile);
    vec3 sharp = mix(sky(direction), stone, smoothstep(0.0, 0.35, -direction.y));
    sharp += vec3(0.75, 0.62, 0.5) * smoothstep(0.45, 0.85, direction.y); // A soft lamp overhead, out of view.
    return mix(sharp, ambient(direction) * 1.5, smoothstep(0.1, 0.9, roughness));
}

// The GGX highlight, with Kelemen's visibility term.
float highlight(vec3 facing, vec3 halfway, float roughness) {
    float spread = pow(max(roughness, 0.08), 4.0);
    float alignment = dot(facing, halfway);
    float falloff = alignment * alignment * (spread - 1.0) + 1.0;
    return spread / (falloff * falloff * 4.0 * max(dot(halfway, TO_SUN) * dot(halfway, TO_SUN), 0.1));
}

void main() {
    vec4 albedo = texture(base_color, uv) * tint;
    vec3 to_eye = normalize(inputs.eye - position);
    // Points and lines may have no normal, and a surface may be seen from behind.
    vec3 facing = normalize(normal + to_eye * 1e-6);
    if (dot(facing, to_eye) < -0.2) facing = -facing;

    vec3 diffuse = albedo.rgb * (1.0 - inputs.metallic);
    vec3 head_on = mix(vec3(0.06), albedo.rgb, inputs.metallic);
    vec3 halfway = normalize(TO_SUN + to_eye);
    vec3 sun = SUNLIGHT * max(dot(facing, TO_SUN), 0.0) * sunlit(position, facing);
    vec3 gloss = fresnel(head_on, dot(halfway, to_eye)) * highlight(facing, halfway, inputs.roughness);
    vec3 mirror = fresnel(head_on, mix(dot(facing, to_eye), 1.0, inputs.roughness * inputs.roughness));

    vec3 light = sun * (0.6 * diffuse + gloss) + diffuse * ambient(facing) + inputs.emission;
    light += mirror * surroundings(reflect(-to_eye, facing), inputs.roughness);
    result = vec4(tone_map(light), inputs.alpha_cutoff < 0.0 ? albedo.a : step(inputs.alpha_cutoff, max(albedo.a, 0.0)));
}
