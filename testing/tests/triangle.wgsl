struct Corner { @builtin(position) position: vec4f, @location(0) color: vec3f }

@vertex fn place(@builtin(vertex_index) index: u32) -> Corner {
    let positions = array(vec2f(0.1, 0.8), vec2f(-0.8, -0.6), vec2f(0.8, -0.8));
    return Corner(vec4f(positions[index], 0, 1), vec3f(vec3u(index) == vec3u(0, 1, 2)));
}

@fragment fn paint(corner: Corner) -> @location(0) vec4f {
    return vec4f(corner.color, 1);
}
