//! The `quadrille` tool.

fn main() {}
