//! Mesh primitives (glTF 2.0, "Meshes").

use anyhow::{Context, Result, ensure};
use glam::{DVec4, Vec2, Vec3, Vec4};
use gltf::json::mesh::{Mode, Primitive, Semantic};
use gltf::json::validation::Checked;
use quadrille::vk::PrimitiveTopology as Topology;

use super::{Document, valid};
use crate::scene::{Mesh, Vertex};

impl Document<'_> {
    /// A primitive with the texture coordinates of `uv_set` and its morph targets at `weights`, unless it is empty.
    pub(super) fn primitive(&self, primitive: &Primitive, uv_set: u32, weights: &[f32]) -> Result<Option<Mesh>> {
        let attribute = |semantic| primitive.attributes.get(&Checked::Valid(semantic)).copied();
        let Some(positions) = attribute(Semantic::Positions) else { return Ok(None) };
        let blank = Vertex { position: Vec3::ZERO, normal: Vec3::ZERO, uv: Vec2::ZERO, color: Vec4::ONE };
        let place = |position: DVec4| Vertex { position: position.as_vec4().truncate(), ..blank };
        let mut vertices = Vec::from_iter(self.accessor(positions, &[3])?.into_iter().map(place));

        let mut apply = |accessor: Option<_>, widths: &[usize], set: &dyn Fn(&mut Vertex, Vec4)| {
            let Some(accessor) = accessor else { return Ok(()) };
            let values = self.accessor(accessor, widths)?;
            let (has, needs) = (values.len(), vertices.len());
            ensure!(has == needs, "accessor {accessor} has {has} elements for {needs} positions");
            vertices.iter_mut().zip(values).for_each(|(vertex, value)| set(vertex, value.as_vec4()));
            Ok(())
        };
        apply(attribute(Semantic::Normals), &[3], &|vertex, value| vertex.normal = value.truncate())?;
        apply(attribute(Semantic::TexCoords(uv_set)), &[2], &|vertex, value| vertex.uv = Vec2::new(value.x, value.y))?;
        apply(attribute(Semantic::Colors(0)), &[3, 4], &|vertex, value| vertex.color = value)?;
        for (target, &weight) in primitive.targets.iter().flatten().zip(weights) {
            apply(target.positions, &[3], &|vertex, shift| vertex.position += shift.truncate() * weight)?;
            apply(target.normals, &[3], &|vertex, shift| vertex.normal += shift.truncate() * weight)?;
        }

        let indices = match primitive.indices {
            Some(indices) => self.accessor(indices, &[1])?.into_iter().map(|index| index.x as u32).collect(),
            None => Vec::from_iter(0..u32::try_from(vertices.len()).context("it has too many vertices")?),
        };
        if let Some(index) = indices.iter().find(|&&index| index as usize >= vertices.len()) {
            anyhow::bail!("the index {index} is past its {} vertices", vertices.len());
        }
        let (topology, indices) = assemble(valid("mode", primitive.mode)?, indices);
        let mesh = Mesh { vertices, indices, topology };
        let needs_normals = attribute(Semantic::Normals).is_none() && topology == Topology::TRIANGLE_LIST;
        Ok(Some(if needs_normals { faceted(&mesh) } else { mesh }).filter(|mesh| !mesh.indices.is_empty()))
    }
}

/// Makes lists of strips and fans, so that each triangle can have a normal of its own, and closes a loop.
fn assemble(mode: Mode, mut indices: Vec<u32>) -> (Topology, Vec<u32>) {
    let triangles = |corners: fn(usize) -> [usize; 3]| {
        let corners = (0..indices.len().saturating_sub(2)).flat_map(corners);
        (Topology::TRIANGLE_LIST, corners.map(|corner| indices[corner]).collect())
    };
    match mode {
        Mode::TriangleStrip => triangles(|at| [at, at + 1 + at % 2, at + 2 - at % 2]),
        Mode::TriangleFan => triangles(|at| [at + 1, at + 2, 0]),
        Mode::Triangles => (Topology::TRIANGLE_LIST, indices),
        Mode::Points => (Topology::POINT_LIST, indices),
        Mode::Lines => (Topology::LINE_LIST, indices),
        Mode::LineStrip => (Topology::LINE_STRIP, indices),
        Mode::LineLoop => {
            indices.extend(indices.first().copied());
            (Topology::LINE_STRIP, indices)
        }
    }
}

/// The triangles of `mesh`, each with vertices of its own that have its plane's normal.
fn faceted(mesh: &Mesh) -> Mesh {
    let vertices = Vec::from_iter(mesh.indices.as_chunks::<3>().0.iter().flat_map(|triangle| {
        let corners = triangle.map(|index| mesh.vertices[index as usize]);
        let [a, b, c] = corners.map(|corner| corner.position.as_dvec3());
        let normal = (b - a).cross(c - a).normalize_or_zero().as_vec3();
        corners.map(|corner| Vertex { normal, ..corner })
    }));
    Mesh { indices: (0..vertices.len() as u32).collect(), vertices, topology: mesh.topology }
}
