// Shadows and reflectance, for the floor and for what stands on it.
layout(set = 0, binding = 0) uniform sampler2D base_color;
layout(set = 1, binding = 0) uniform sampler2DShadow shadow_map;

// How much of the sun a point sees.
float sunlit(vec3 point, vec3 facing) {
    const int TAPS = 8;
    const float GOLDEN_ANGLE = 2.39996;
    const float PENUMBRA = 0.0022;

    vec3 seen = seen_from_sun(point + facing * 0.04);
    if (max(abs(seen.x), abs(seen.y)) > 0.99) return 1.0;
    float sum = 0.0;
    for (int tap = 0; tap < TAPS; tap++) {
        float angle = float(tap) * GOLDEN_ANGLE;
        vec2 offset = vec2(cos(angle), sin(angle)) * sqrt((float(tap) + 0.5) / float(TAPS)) * PENUMBRA;
        sum += textureLod(shadow_map, vec3(seen.xy * 0.5 + 0.5 + offset, min(seen.z - 0.001, 1.0)), 0.0);
    }
    return sum / float(TAPS);
}

// Schlick's approximation of the share of light that a surface reflects.
vec3 fresnel(vec3 head_on, float cosine) {
    return mix(head_on, vec3(1), pow(1.0 - clamp(cosine, 0.0, 0.999), 5.0));
}

// The light that a matt surface gathers from the sky and the floor.
vec3 ambient(vec3 facing) {
    return mix(vec3(0.30, 0.22, 0.18), vec3(0.22, 0.25, 0.42), 0.5 + 0.5 * facing.y);
}
