#version 450
// Comes before a file that defines Shadertoy's `mainImage`.

layout(push_constant) uniform ShadertoyInputs {
    vec2 shadertoy_resolution;
    float iTime;
    int iFrame;
    layout(offset = 192) vec2 shadertoy_texture_size;
};
layout(binding = 0) uniform sampler2D iChannel0;
layout(binding = 1) uniform sampler2D iChannel1;
layout(binding = 2) uniform sampler2D iChannel2;
layout(binding = 3) uniform sampler2D iChannel3;
layout(location = 0) out vec4 shadertoy_result;

#define HW_PERFORMANCE 0
const float iFrameRate = 60.0;
const float iTimeDelta = 1.0 / iFrameRate;
const float iSampleRate = 44100.0;
const vec4 iMouse = vec4(0);
vec3 iResolution = vec3(shadertoy_resolution, 1);
vec4 iDate = vec4(2000, 0, 1, iTime);
float iChannelTime[4] = float[](iTime, iTime, iTime, iTime);
vec3 shadertoy_channel = vec3(shadertoy_texture_size, 1);
vec3 iChannelResolution[4] = vec3[](shadertoy_channel, shadertoy_channel, shadertoy_channel, shadertoy_channel);

void mainImage(out vec4 color, vec2 coordinate);

void main() {
    vec4 color = vec4(0);
    mainImage(color, gl_FragCoord.xy);
    shadertoy_result = vec4(color.rgb, 1);
}

// Plain names in WebGL that are keywords here.
#define buffer shadertoy_buffer
#define precise shadertoy_precise
#define sampler shadertoy_sampler
#define shared shadertoy_shared
