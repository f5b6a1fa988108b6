// The sun, the sky around it, and the view from it that the shadow map holds.
const vec3 TO_SUN = normalize(vec3(-0.72, 0.62, 0.42));
const vec3 SUNLIGHT = vec3(1.0, 0.82, 0.62) * 2.6;
const vec3 HAZE = vec3(0.95, 0.52, 0.32);

// Half the side of the cube that casts shadows.
const float SHADOW_REACH = 5.0;

// From the world to the sun's clip space.
vec3 seen_from_sun(vec3 point) {
    const vec3 RIGHT = normalize(cross(vec3(0, 1, 0), TO_SUN));
    vec3 seen = (point - vec3(0, 1, 0)) * mat3(RIGHT, cross(RIGHT, TO_SUN), -TO_SUN) / SHADOW_REACH;
    return vec3(seen.xy, seen.z * 0.25 + 0.5);
}

// The light from a direction above the horizon.
vec3 sky(vec3 direction) {
    float height = abs(direction.y);
    vec3 dusk = mix(vec3(0.30, 0.17, 0.30), vec3(0.035, 0.075, 0.22), 1.0 - exp2(-9.0 * height));
    float sunward = 0.5 + 0.5 * dot(direction, TO_SUN);
    return mix(dusk, HAZE, exp2(-38.0 * height)) + vec3(1.0, 0.6, 0.35) * (1.3 * pow(sunward, 6.0));
}

// Brings light of any strength into the range of a display (Narkowicz's fit of the ACES curve).
vec3 tone_map(vec3 light) {
    light *= 0.75;
    return light * (2.51 * light + 0.03) / (light * (2.43 * light + 0.59) + 0.14);
}
