//! Reads glTF 2.0 files, as text or binary, into a [`Model`].
//!
//! `gltf-json` parses the document. Every index in it is checked where it is followed, so a fault is reported with its
//! place, and one in a part that is not drawn does no harm. Cameras, lights, skins and animations are ignored.

mod accessor;
mod material;
mod primitive;

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use glam::{Mat4, Quat, Vec3};
use gltf::json::root::Get;
use gltf::json::validation::Checked;
use gltf::json::{self, Index, Root};

use crate::scene::{Model, Part};

/// The extensions that a file may require: wider choices of attribute type, and one that changes only the lighting.
const EXTENSIONS: [&str; 2] = ["KHR_mesh_quantization", "KHR_materials_unlit"];

/// A parsed file, with the contents of its buffers.
struct Document<'a> {
    root: Root,
    buffers: Vec<Vec<u8>>,
    /// What relative URIs start from.
    folder: &'a Path,
}

/// The default scene of the file at `path`.
pub fn read(path: &Path) -> Result<Model> {
    Document::open(path).and_then(|document| document.model()).with_context(|| path.display().to_string())
}

impl<'a> Document<'a> {
    fn open(path: &'a Path) -> Result<Self> {
        let bytes = fs::read(path)?;
        let (text, mut chunk) = if bytes.starts_with(b"glTF") {
            let length = bytes.get(8..12).map(bytemuck::pod_read_unaligned).map(u32::from_le);
            ensure!(
                length.is_some_and(|length| (12..=bytes.len()).contains(&(length as usize))),
                "the file is cut short"
            );
            let binary = gltf::Glb::from_slice(&bytes)?;
            (binary.json, binary.bin)
        } else {
            (bytes.as_slice().into(), None)
        };
        let root: Root =
            serde_json::from_str(&encoding_rs::UTF_8.decode(&text).0).context("not a glTF 2.0 document")?;
        ensure!(root.asset.version.starts_with("2."), "this is glTF {}, and only 2 is read", root.asset.version);
        if let Some(extension) = root.extensions_required.iter().find(|name| !EXTENSIONS.contains(&name.as_str())) {
            bail!("it requires the extension {extension}, which is not supported; export it without");
        }
        let mut document = Self { root, buffers: Vec::new(), folder: path.parent().unwrap_or(path) };
        for (index, buffer) in document.root.buffers.iter().enumerate() {
            let contents = match &buffer.uri {
                Some(uri) => document.fetch(uri),
                None => chunk.take().map(Vec::from).context("it has no URI, and the file no binary chunk"),
            };
            document.buffers.push(contents.with_context(|| format!("buffer {index}"))?);
        }
        Ok(document)
    }

    /// The bytes in a `data:` URI, or in the file that a relative URI names.
    fn fetch(&self, uri: &str) -> Result<Vec<u8>> {
        if let Some(data) = uri.strip_prefix("data:") {
            let (_, data) = data.split_once(";base64,").context("a data URI is not in base64")?;
            return BASE64_STANDARD_NO_PAD.decode(data.trim_end_matches('=')).context("a data URI is damaged");
        }
        ensure!(!uri.contains("://"), "{uri} is not a relative path; save the file beside the model");
        // Exporters on Windows write backslashes, and some leave a percent sign unescaped.
        let literal = self.folder.join(uri.replace('\\', "/"));
        let decoded = urlencoding::decode(uri).map(|name| self.folder.join(name.replace('\\', "/")));
        let path = decoded.ok().filter(|decoded| decoded.exists() || !literal.exists()).unwrap_or(literal);
        ensure!(path.is_file(), "there is no file {}", path.display());
        fs::read(&path).with_context(|| path.display().to_string())
    }

    /// Follows an index to a `what`.
    fn get<T>(&self, what: &str, index: Index<T>) -> Result<&T>
    where
        Root: Get<T>,
    {
        self.root.get(index).with_context(|| format!("there is no {what} {index}"))
    }

    fn model(&self) -> Result<Model> {
        let mut model = Model::default();
        let (mut meshes, mut textures) = (HashMap::new(), HashMap::new());
        for (index, world_from_model) in self.instances()? {
            let parts = match meshes.entry(index) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(self.add_mesh(index, &mut model, &mut textures)?),
            };
            model.parts.extend(parts.iter().map(|&part| Part { world_from_model, ..part }));
        }
        ensure!(!model.parts.is_empty(), "the scene has nothing to draw");
        Ok(model)
    }

    /// Adds a mesh's primitives and textures to `model`, and gives a part for each primitive.
    fn add_mesh(&self, index: Index<json::Mesh>, model: &mut Model, known: &mut material::Known) -> Result<Vec<Part>> {
        let mesh = self.get("mesh", index)?;
        let mut parts = Vec::new();
        for (number, primitive) in mesh.primitives.iter().enumerate() {
            let place = || format!("mesh {index}, primitive {number}");
            let (material, uv_set) = self.material(primitive.material, model, known).with_context(place)?;
            let weights = mesh.weights.as_deref().unwrap_or_default();
            if let Some(mesh) = self.primitive(primitive, uv_set, weights).with_context(place)? {
                parts.push(Part { mesh: model.meshes.len(), material, world_from_model: Mat4::IDENTITY });
                model.meshes.push(mesh);
            }
        }
        Ok(parts)
    }

    /// Each use of a mesh in the default scene, with its transform. A file without scenes shows all that it has.
    fn instances(&self) -> Result<Vec<(Index<json::Mesh>, Mat4)>> {
        let Root { scene, scenes, nodes, meshes, .. } = &self.root;
        let roots = match scene.or((!scenes.is_empty()).then(|| Index::new(0))) {
            Some(scene) => self.get("scene", scene)?.nodes.clone(),
            None if nodes.is_empty() => {
                return Ok((0..meshes.len() as u32).map(|mesh| (Index::new(mesh), Mat4::IDENTITY)).collect());
            }
            None => {
                let children = nodes.iter().flat_map(|node| node.children.iter().flatten());
                let children = std::collections::HashSet::<_>::from_iter(children);
                (0..nodes.len() as u32).map(Index::new).filter(|node| !children.contains(node)).collect()
            }
        };
        let mut pending = Vec::from_iter(roots.into_iter().rev().map(|node| (node, Mat4::IDENTITY)));
        let (mut instances, mut seen) = (Vec::new(), vec![false; nodes.len()]);
        while let Some((index, parent)) = pending.pop() {
            let node = self.get("node", index)?;
            ensure!(
                !std::mem::replace(&mut seen[index.value()], true),
                "node {index} is reached twice: nodes must form trees"
            );
            let transform = parent * local_transform(node);
            // A skinned mesh is shown in its bind pose, which ignores its node (glTF 2.0, "Skins").
            instances
                .extend(node.mesh.map(|mesh| (mesh, if node.skin.is_some() { Mat4::IDENTITY } else { transform })));
            pending.extend(node.children.iter().flatten().rev().map(|&child| (child, transform)));
        }
        Ok(instances)
    }
}

fn local_transform(node: &json::Node) -> Mat4 {
    node.matrix.as_ref().map(Mat4::from_cols_array).unwrap_or_else(|| {
        Mat4::from_scale_rotation_translation(
            node.scale.map_or(Vec3::ONE, Vec3::from),
            node.rotation.map_or(Quat::IDENTITY, |rotation| Quat::from_array(rotation.0)),
            node.translation.map_or(Vec3::ZERO, Vec3::from),
        )
    })
}

/// The value of an enumerated property called `what`.
fn valid<T: Copy>(what: &str, value: Checked<T>) -> Result<T> {
    match value {
        Checked::Valid(value) => Ok(value),
        Checked::Invalid => bail!("its {what} is not one of glTF's"),
    }
}
