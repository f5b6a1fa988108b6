// What surface.vert hands to a fragment shader, and where that puts its result.
layout(location = 0) in vec2 uv;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec3 position;
layout(location = 3) in vec4 tint;

layout(location = 0) out vec4 result;
