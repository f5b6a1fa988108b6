struct Corner { @builtin(position) position: vec4f, @location(0) @interpolate(flat) index: u32 }

@group(0) @binding(0) var<uniform> offsets: array<vec4f, 4>;

@vertex fn main(@location(0) p: vec3f, @builtin(vertex_index) i: u32) -> Corner {
    var m = mat2x2f(p.xy, p.zx);
    m[i] = refract(p.xy, p.yz, p.x);
    var k = 0u;
    loop {
        m *= transpose(m);
        continuing { k++; break if k > i; }
    }
    return Corner(vec4f(m[0], unpack2x16float(i / k)) + offsets[i], firstLeadingBit(i));
}
