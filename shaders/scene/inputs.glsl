// What `quadrille render` tells every shader about a draw.
layout(push_constant) uniform Inputs {
    vec2 resolution;
    float time;
    uint frame;
    mat4 clip_from_model;
    mat4 world_from_model;
    vec4 color;
    vec3 eye;
    float roughness;
    vec3 emission;
    float metallic;
    vec2 texture_size;
    float alpha_cutoff; // Negative if alpha is coverage.
} inputs;
