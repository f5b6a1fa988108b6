//! The vertex kernel: fetches attributes, runs the shader, and stores what the rasterizer and the fragment shader read.

use std::mem::offset_of;

use quadrille_runtime::format::Format;
use quadrille_runtime::render::{MAX_DISTANCES, ROW_WORDS, VertexArgs, VertexOutputs, VertexStream, row};
use smallvec::SmallVec;
use spirv::BuiltIn;

use super::InputRate;
use super::linkage::{Linkage, Varying, outputs};
use super::stage::{Outputs, Stage};
use crate::ir::{Builder, Element, Function, Lanes, Ptr, Space, Type, U32, Value};
use crate::pipeline::{Compiler, ImageKeys};
use crate::routines::format;
use crate::routines::image::FilterPaths;
use crate::spirv::{Import, Input, Output};

/// How one attribute is fetched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fetch {
    pub format: &'static Format,
    pub step: Step,
}

/// What selects an attribute's record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    Vertex,
    Instance,
    /// The instance over the stream's divisor.
    DividedInstance,
}

impl Step {
    pub fn of(rate: InputRate) -> Self {
        match rate {
            InputRate::Vertex => Self::Vertex,
            InputRate::Instance { divisor: 1 } => Self::Instance,
            InputRate::Instance { .. } => Self::DividedInstance,
        }
    }
}

/// All that a vertex kernel is specialised on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct VertexKey {
    /// One for each of `VertexStage::locations`; `None` if the state has no attribute there.
    pub attributes: SmallVec<[Option<Fetch>; 8]>,
    /// Whether a fragment shader will read the varyings.
    pub varyings: bool,
}

/// A vertex shader, and what is known of it.
pub struct VertexStage {
    pub stage: Stage,
    /// The attribute locations that it reads, in order.
    pub locations: Vec<u32>,
    /// What its kernels write, varyings aside.
    pub outputs: VertexOutputs,
}

/// The row that the rasterizer reads an output from.
fn row_of(output: Output) -> Option<usize> {
    let Output::BuiltIn(built_in, index) = output else { return None };
    let (first, count) = match built_in {
        BuiltIn::Position => (row::POSITION, 4),
        BuiltIn::PointSize => (row::POINT_SIZE, 1),
        BuiltIn::Layer => (row::LAYER, 1),
        BuiltIn::ViewportIndex => (row::VIEWPORT, 1),
        BuiltIn::ClipDistance => (row::CLIP_DISTANCE, MAX_DISTANCES),
        BuiltIn::CullDistance => (row::CULL_DISTANCE, MAX_DISTANCES),
        _ => return None,
    };
    ((index as usize) < count).then_some(first + index as usize)
}

impl VertexStage {
    pub fn new(stage: Stage) -> Self {
        let inputs = stage.shader.uses().filter_map(|(import, _)| match import {
            Import::Input(input) => Some(input.location.location),
            _ => None,
        });
        let mut locations: Vec<u32> = inputs.collect();
        locations.sort_unstable();
        locations.dedup();

        let rows = outputs(&stage.shader).filter_map(row_of).fold(0u32, |rows, row| rows | 1 << row);
        let distances = |first: usize| (u8::BITS - ((rows >> first) as u8).leading_zeros()) as usize;
        let outputs = VertexOutputs {
            varyings: 0,
            point_size: rows >> row::POINT_SIZE & 1 != 0,
            layer: rows >> row::LAYER & 1 != 0,
            viewport: rows >> row::VIEWPORT & 1 != 0,
            clip_distances: distances(row::CLIP_DISTANCE),
            cull_distances: distances(row::CULL_DISTANCE),
            side_effects: stage.shader.modes.has_side_effects,
        };
        Self { stage, locations, outputs }
    }

    /// The kernel for `key`, which takes a [`VertexArgs`].
    pub fn kernel(
        &self,
        compiler: &Compiler,
        lanes: Lanes,
        linkage: &Linkage,
        key: &VertexKey,
        images: &ImageKeys,
    ) -> Function {
        let builder = Builder::new(Some(lanes));
        let b = &builder;
        let arguments = b.argument();
        let count: U32 = arguments.field(offset_of!(VertexArgs, count));
        b.for_each(0, count, lanes.get(), |first| {
            let slot = first + b.lane_index();
            let indices = arguments.field::<u64>(offset_of!(VertexArgs, indices));
            let vertex = Vertex { arguments, index: indices.place(Space::Constant).at(slot * 4).load() };
            // The lanes past the end repeat the last vertex, which only a side effect or another lane can notice.
            let modes = &self.stage.shader.modes;
            let wanted = if modes.has_side_effects || modes.uses_subgroups { slot.lt(count) } else { b.splat(true) };
            b.when(wanted, || {
                let table = arguments.field(offset_of!(VertexArgs, resources));
                let outputs =
                    self.stage.inline(compiler, table, images, FilterPaths::default(), |import, _| match *import {
                        Import::BuiltIn(built_in, _) => vertex.built_in(built_in),
                        Import::Input(input) => self.fetch(&vertex, input, key),
                        _ => None,
                    });
                self.store_rows(arguments, slot, &outputs);
                if key.varyings {
                    store_varyings(arguments, slot, linkage, &outputs);
                }
            });
        });
        builder.finish()
    }

    fn fetch(&self, vertex: &Vertex, input: Input, key: &VertexKey) -> Option<Value> {
        let stream = self.locations.binary_search(&input.location.location).ok()?;
        let component = input.location.component as usize;
        let b = vertex.arguments.builder();
        match key.attributes[stream] {
            Some(fetch) => vertex.attribute(stream, fetch).get(component).map(|bits| bits.value()),
            None if component < 3 => None,
            None => Some(if input.ty == Type::F32 { b.constant(1.0f32) } else { b.constant(1u32) }),
        }
    }

    /// Stores every row that the rasterizer reads, so that none keeps another draw's values.
    fn store_rows<'b>(&self, arguments: Ptr<'b>, slot: U32<'b>, written: &Outputs<'b>) {
        let rows = arguments.field::<u64>(offset_of!(VertexArgs, rows)).place(Space::Thread).at(slot * 4);
        let counts = [
            (BuiltIn::Position, 4),
            (BuiltIn::PointSize, self.outputs.point_size.into()),
            (BuiltIn::Layer, self.outputs.layer.into()),
            (BuiltIn::ViewportIndex, self.outputs.viewport.into()),
            (BuiltIn::ClipDistance, self.outputs.clip_distances),
            (BuiltIn::CullDistance, self.outputs.cull_distances),
        ];
        for (built_in, count) in counts {
            for output in (0..count as u32).map(|index| Output::BuiltIn(built_in, index)) {
                if let Some(row) = row_of(output) {
                    rows.plus(row * ROW_WORDS * 4).store(written.bits_or(output, 0));
                }
            }
        }
    }
}

fn store_varyings<'b>(arguments: Ptr<'b>, slot: U32<'b>, linkage: &Linkage, written: &Outputs<'b>) {
    let output = |varying| match varying {
        Varying::Location(location) => Output::Location(location),
        Varying::ClipDistance(index) => Output::BuiltIn(BuiltIn::ClipDistance, index),
        Varying::CullDistance(index) => Output::BuiltIn(BuiltIn::CullDistance, index),
        Varying::W => Output::BuiltIn(BuiltIn::Position, 3),
    };
    let record: Vec<Value> = linkage.record().map(|varying| written.bits_or(output(varying), 0).value()).collect();
    let records = arguments.field::<u64>(offset_of!(VertexArgs, varyings)).place(Space::Thread);
    records.at(slot * (4 * record.len() as u32)).store_elements(Element::I32, &record);
}

/// A vertex in each lane.
struct Vertex<'b> {
    arguments: Ptr<'b>,
    index: U32<'b>,
}

impl<'b> Vertex<'b> {
    fn built_in(&self, built_in: BuiltIn) -> Option<Value> {
        let field = match built_in {
            BuiltIn::VertexIndex => return Some(self.index.value()),
            BuiltIn::InstanceIndex => offset_of!(VertexArgs, instance),
            BuiltIn::BaseVertex => offset_of!(VertexArgs, base_vertex),
            BuiltIn::BaseInstance => offset_of!(VertexArgs, base_instance),
            BuiltIn::DrawIndex => offset_of!(VertexArgs, draw_index),
            BuiltIn::ViewIndex => offset_of!(VertexArgs, view),
            _ => return None,
        };
        Some(self.arguments.field::<u32>(field).value())
    }

    /// The attribute in a stream (Vulkan, "Vertex Input Address Calculation"). Past the buffer its bits are zeros.
    fn attribute(&self, stream: usize, fetch: Fetch) -> format::Texel<'b> {
        let streams = self.arguments.field::<u64>(offset_of!(VertexArgs, streams));
        let place = |offset: usize| streams.place(Space::Constant).plus(stream * size_of::<VertexStream>() + offset);
        let word = |offset: usize| place(offset).load::<u32>();
        let base: U32 = self.arguments.field(offset_of!(VertexArgs, base_instance));
        let instance: U32 = self.arguments.field(offset_of!(VertexArgs, instance));
        let record = match fetch.step {
            Step::Vertex => self.index,
            Step::Instance => instance,
            Step::DividedInstance => base + (instance - base) / word(offset_of!(VertexStream, divisor)),
        };
        let offset = record.min(word(offset_of!(VertexStream, end))) * word(offset_of!(VertexStream, stride));
        let base = place(offset_of!(VertexStream, base)).load::<u64>();
        let texel = base.place(Space::Constant).at(offset).checked(word(offset_of!(VertexStream, size)));
        let value = format::decode(fetch.format, &format::load(base.builder(), fetch.format, texel));
        // Small integers are mostly the numbers of joints or materials, which neighbouring vertices share.
        let is_small = fetch.format.channels[0].is_some_and(|channel| channel.bits <= u16::BITS);
        if fetch.step == Step::Vertex && fetch.format.numeric.is_integer() && is_small {
            value.map(U32::alike)
        } else {
            value
        }
    }
}
