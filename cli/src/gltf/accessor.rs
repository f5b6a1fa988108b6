//! Accessors: typed, strided and perhaps sparse arrays in buffers (glTF 2.0, "Accessors").

use anyhow::{Context, Result, ensure};
use glam::DVec4;
use gltf::json::accessor::ComponentType;
use gltf::json::buffer::View;
use gltf::json::validation::USize64;
use gltf::json::{Accessor, Index};

use super::{Document, valid};

/// The most elements of an accessor that has no buffer view to bound its size.
const MAX_IMPLICIT_ELEMENTS: u64 = 1 << 24;

/// How one element is stored.
#[derive(Clone, Copy)]
struct Element {
    component: ComponentType,
    components: usize,
    normalized: bool,
}

impl Element {
    /// Missing components are those of (0, 0, 0, 1).
    fn decode(self, bytes: &[u8]) -> DVec4 {
        let mut element = DVec4::W;
        for (index, bytes) in bytes.chunks_exact(self.component.size()).enumerate() {
            let bits = bytes.iter().rfold(0, |bits, &byte| bits << 8 | u32::from(byte));
            let (value, one): (f64, f64) = match self.component {
                ComponentType::I8 => ((bits as i8).into(), i8::MAX.into()),
                ComponentType::U8 => (bits.into(), u8::MAX.into()),
                ComponentType::I16 => ((bits as i16).into(), i16::MAX.into()),
                ComponentType::U16 => (bits.into(), u16::MAX.into()),
                ComponentType::U32 => (bits.into(), u32::MAX.into()),
                ComponentType::F32 => (f32::from_bits(bits).into(), 1.0),
            };
            element[index] = if self.normalized { (value / one).max(-1.0) } else { value };
        }
        element
    }
}

impl Document<'_> {
    /// The bytes of a buffer view.
    pub(super) fn view(&self, index: Index<View>) -> Result<&[u8]> {
        let View { buffer, byte_offset, byte_length, .. } = self.get("buffer view", index)?;
        let bytes = self.buffers.get(buffer.value()).with_context(|| format!("there is no buffer {buffer}"))?;
        let inside = bytes.get(size(*byte_offset)..).and_then(|bytes| bytes.get(..size(Some(*byte_length))));
        inside.with_context(|| format!("buffer view {index} ends past the {} bytes of buffer {buffer}", bytes.len()))
    }

    /// The elements of an accessor whose type has one of the `widths`. An `f64` holds any component exactly.
    pub(super) fn accessor(&self, index: Index<Accessor>, widths: &[usize]) -> Result<Vec<DVec4>> {
        self.elements(self.get("accessor", index)?, widths).with_context(|| format!("accessor {index}"))
    }

    fn elements(&self, accessor: &Accessor, widths: &[usize]) -> Result<Vec<DVec4>> {
        let (component, kind) = (valid("component type", accessor.component_type)?.0, valid("type", accessor.type_)?);
        ensure!(widths.contains(&kind.multiplicity()), "its type, {kind:?}, does not suit its use");
        let element = Element { component, components: kind.multiplicity(), normalized: accessor.normalized };
        let mut elements = match accessor.buffer_view {
            Some(view) => self.array(view, accessor.byte_offset, accessor.count, element)?,
            None => {
                ensure!(accessor.count.0 <= MAX_IMPLICIT_ELEMENTS, "it has too many elements and no buffer view");
                let zero = element.decode(&vec![0; component.size() * element.components]);
                vec![zero; size(Some(accessor.count))]
            }
        };
        if let Some(sparse) = &accessor.sparse {
            let component = valid("sparse index type", sparse.indices.component_type)?.0;
            let index = Element { component, components: 1, normalized: false };
            let indices =
                self.array(sparse.indices.buffer_view, Some(sparse.indices.byte_offset), sparse.count, index)?;
            let values =
                self.array(sparse.values.buffer_view, Some(sparse.values.byte_offset), sparse.count, element)?;
            for (index, value) in indices.into_iter().map(|index| index.x as usize).zip(values) {
                *elements.get_mut(index).with_context(|| format!("its sparse index {index} is past its end"))? = value;
            }
        }
        Ok(elements)
    }

    fn array(
        &self,
        view: Index<View>,
        offset: Option<USize64>,
        count: USize64,
        element: Element,
    ) -> Result<Vec<DVec4>> {
        let (bytes, length) = (self.view(view)?, element.component.size() * element.components);
        let stride = self.get("buffer view", view)?.byte_stride.map_or(0, |stride| stride.0);
        ensure!(stride == 0 || stride >= length, "buffer view {view} has a stride of less than one element");
        let records = bytes.get(size(offset)..).unwrap_or_default().chunks(stride.max(length));
        let elements = records.take(size(Some(count))).map_while(|record| Some(element.decode(record.get(..length)?)));
        let elements = Vec::from_iter(elements);
        ensure!(
            elements.len() as u64 == count.0,
            "buffer view {view} holds {} of its {} elements",
            elements.len(),
            count.0
        );
        Ok(elements)
    }
}

fn size(number: Option<USize64>) -> usize {
    number.map_or(0, |number| number.0.try_into().unwrap_or(usize::MAX))
}
