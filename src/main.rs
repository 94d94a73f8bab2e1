//! The `poolspec` command.

fn main() {}
