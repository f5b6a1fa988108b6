//! What passes from a vertex shader to the rasterizer and to a fragment shader.
//!
//! A vertex's record holds only the varyings that the vertex shader writes and the fragment shader reads. Those that
//! are interpolated come first, so that flat ones are loaded from the provoking vertex alone.

use std::collections::BTreeMap;

use spirv::BuiltIn;

use crate::routines::interpolation::Words;
use crate::spirv::{Import, Interpolation, Location, Output, Shader};

/// One word of a vertex's record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Varying {
    /// A component of a user-defined variable.
    Location(Location),
    /// An element of `ClipDistance`.
    ClipDistance(u32),
    /// An element of `CullDistance`.
    CullDistance(u32),
    /// The vertex's w, for interpolation without perspective.
    W,
}

impl Varying {
    /// The varying that a vertex shader's output is, if it can be one.
    pub fn written_by(output: Output) -> Option<Self> {
        match output {
            Output::Location(location) => Some(Self::Location(location)),
            Output::BuiltIn(BuiltIn::Position, 3) => Some(Self::W),
            Output::BuiltIn(built_in, index) => Self::built_in(built_in, index),
            _ => None,
        }
    }

    /// The varying that an element of a built-in is, if it is one.
    pub fn built_in(built_in: BuiltIn, index: u32) -> Option<Self> {
        match built_in {
            BuiltIn::ClipDistance => Some(Self::ClipDistance(index)),
            BuiltIn::CullDistance => Some(Self::CullDistance(index)),
            _ => None,
        }
    }
}

/// The layout of a vertex's record.
#[derive(Clone, Debug, Default)]
pub struct Linkage {
    /// The interpolated varyings and the flat ones, each in order.
    groups: [Vec<Varying>; 2],
}

impl Linkage {
    pub fn new(vertex: &Shader, fragment: &Shader) -> Self {
        let mut is_flat = BTreeMap::new();
        for (import, _) in fragment.uses() {
            match *import {
                Import::Input(input) => {
                    *is_flat.entry(Varying::Location(input.location)).or_insert(true) &=
                        input.interpolation == Interpolation::Flat;
                    is_flat.extend((input.interpolation == Interpolation::Linear).then_some((Varying::W, false)));
                }
                Import::BuiltIn(built_in, index) => {
                    is_flat.extend(Varying::built_in(built_in, index).map(|varying| (varying, false)));
                }
                _ => {}
            }
        }
        let mut groups = [Vec::new(), Vec::new()];
        for varying in outputs(vertex).filter_map(Varying::written_by) {
            if let Some(flat) = is_flat.remove(&varying) {
                groups[usize::from(flat)].push(varying);
            }
        }
        groups.iter_mut().for_each(|group| group.sort_unstable());
        Self { groups }
    }

    /// The record's words, in order.
    pub fn record(&self) -> impl Iterator<Item = Varying> {
        self.groups.iter().flatten().copied()
    }

    /// The number of words in the record.
    pub fn words(&self) -> usize {
        self.groups[0].len() + self.groups[1].len()
    }

    /// The words that `varying` is among, and its place in them.
    pub fn find(&self, varying: Varying) -> Option<(Words, usize)> {
        self.groups
            .iter()
            .zip([0, self.groups[0].len()])
            .find_map(|(group, first)| Some((Words { first, count: group.len() }, group.binary_search(&varying).ok()?)))
    }
}

/// What a shader writes.
pub fn outputs(shader: &Shader) -> impl Iterator<Item = Output> {
    shader.uses().filter_map(|(import, _)| match import {
        Import::Output(output) => Some(*output),
        _ => None,
    })
}
