//! Tests that run the `quadrille` binary, as a user does.

mod inspect;
mod meshes;
mod render;
mod run;
mod support;
