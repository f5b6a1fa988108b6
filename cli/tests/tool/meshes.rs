//! `quadrille render --mesh`: one square, saved in each way that glTF allows, must give one picture.

use base64::prelude::{BASE64_STANDARD, Engine};
use bytemuck::Pod;
use image::{Rgba, RgbaImage};
use serde_json::{Value, json};

use crate::support::{BLACK, Folder, assert_mentions, paint};

const FLOAT: u32 = 5126;
const UNSIGNED_BYTE: u32 = 5121;
const SHORT: u32 = 5122;

/// Counter-clockwise from the bottom left, seen from +z.
const CORNERS: [[f32; 3]; 4] = [[0.0, 0.0, 0.0], [2.0, 0.0, 0.0], [2.0, 2.0, 0.0], [0.0, 2.0, 0.0]];

/// A document with one primitive in one node, and its one buffer.
#[derive(Clone)]
struct File {
    json: Value,
    bytes: Vec<u8>,
}

impl File {
    fn new() -> Self {
        let json = json!({
            "asset": { "version": "2.0" },
            "scenes": [{ "nodes": [0] }],
            "nodes": [{ "mesh": 0 }],
            "meshes": [{ "primitives": [{ "attributes": {} }] }],
            "accessors": [],
            "bufferViews": [],
        });
        Self { json, bytes: Vec::new() }
    }

    fn square() -> Self {
        Self::new().positions(&CORNERS).indices(&[0, 1, 2, 0, 2, 3])
    }

    fn push(&mut self, list: &str, item: Value) -> usize {
        let list = self.json[list].as_array_mut().unwrap();
        list.push(item);
        list.len() - 1
    }

    fn view<T: Pod>(&mut self, data: &[T]) -> usize {
        let view = json!({ "buffer": 0, "byteOffset": self.bytes.len(), "byteLength": size_of_val(data) });
        self.bytes.extend(bytemuck::cast_slice::<_, u8>(data));
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
        self.push("bufferViews", view)
    }

    fn accessor<T: Pod>(&mut self, data: &[T], component: u32, kind: &str) -> usize {
        let view = self.view(data);
        self.push(
            "accessors",
            json!({ "bufferView": view, "componentType": component, "type": kind, "count": data.len() }),
        )
    }

    /// Sets the value at a JSON pointer, whose last step may be new.
    fn with(mut self, pointer: &str, value: Value) -> Self {
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        self.json.pointer_mut(parent).unwrap()[key] = value;
        self
    }

    fn primitive(self, key: &str, value: impl Into<Value>) -> Self {
        self.with(&format!("/meshes/0/primitives/0/{key}"), value.into())
    }

    fn attribute<T: Pod>(mut self, name: &str, data: &[T], component: u32, kind: &str) -> Self {
        let accessor = self.accessor(data, component, kind);
        self.primitive(&format!("attributes/{name}"), accessor)
    }

    fn positions(self, positions: &[[f32; 3]]) -> Self {
        self.attribute("POSITION", positions, FLOAT, "VEC3")
    }

    fn indices(mut self, indices: &[u8]) -> Self {
        let accessor = self.accessor(indices, UNSIGNED_BYTE, "SCALAR");
        self.primitive("indices", accessor)
    }

    fn text(&self, uri: Option<String>) -> String {
        let buffers = json!([{ "byteLength": self.bytes.len(), "uri": uri }]);
        self.clone().with("/buffers", buffers).json.to_string()
    }

    fn embedded(&self) -> String {
        self.text(Some(format!("data:application/octet-stream;base64,{}", BASE64_STANDARD.encode(&self.bytes))))
    }

    fn binary(&self) -> Vec<u8> {
        let sized = |size: usize| (size as u32).to_le_bytes();
        let text = self.text(None);
        let text = format!("{text:0$}", text.len().next_multiple_of(4));
        let chunks =
            [&sized(text.len()), b"JSON", text.as_bytes(), &sized(self.bytes.len()), b"BIN\0", &self.bytes].concat();
        [b"glTF", &sized(2), &sized(12 + chunks.len()), &chunks[..]].concat()
    }
}

/// Draws the mesh in `contents` with its normals as colours.
fn normals(folder: &Folder, contents: impl AsRef<[u8]>) -> RgbaImage {
    folder.write("a.frag", paint("layout(location = 1) in vec3 normal;", "vec4(normal * 0.4 + 0.4, 1)"));
    folder.write("mesh", contents).render("a.frag --mesh mesh --size 32x32")
}

#[test]
fn every_way_of_saving_a_square_gives_one_picture() {
    let (folder, square) = (Folder::new(), File::square());
    let expected = normals(&folder, square.embedded());
    assert_eq!([expected[(0, 0)].0, expected[(16, 16)].0], [BLACK, [102, 102, 204, 255]]);

    let pick = |order: &[usize]| File::new().positions(&Vec::from_iter(order.iter().map(|&corner| CORNERS[corner])));
    let mut sparse = pick(&[0, 1, 2, 3]).indices(&[0, 1, 2, 0, 2, 3]).with("/accessors/0/bufferView", Value::Null);
    let (indices, values) = (sparse.view(&[1u8, 2, 3]), sparse.view(&CORNERS[1..]));
    let changes = json!({ "count": 3, "indices": { "bufferView": indices, "componentType": UNSIGNED_BYTE }, "values": { "bufferView": values } });
    let quantised = File::new()
        .attribute("POSITION", &CORNERS.map(|[x, y, _]| [x as i16, y as i16, 0, -1]), SHORT, "VEC3")
        .with("/bufferViews/0/byteStride", json!(8))
        .with("/extensionsRequired", json!(["KHR_mesh_quantization"]));
    // A wide square that faces away, which its node turns round and its parent makes narrow.
    let nested = File::new().positions(&CORNERS.map(|[x, y, _]| [x * -4.0, y, 0.0])).primitive("mode", 6).with(
        "/nodes",
        json!([
            { "children": [1], "matrix": [0.25, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 8, 8, 8, 1] },
            { "mesh": 0, "rotation": [0, 1, 0, 0], "translation": [1, 2, 3] },
        ]),
    );
    folder.write("my data.bin", &square.bytes);
    let files: [(&str, Vec<u8>); _] = [
        ("binary", square.binary()),
        ("external buffer", square.text(Some("my%20data.bin".into())).into()),
        ("byte order mark", format!("\u{feff}{}", square.embedded()).into()),
        ("no scene", square.clone().with("/scenes", json!([])).binary()),
        ("normals", square.clone().attribute("NORMAL", &[[0.0f32, 0.0, 1.0]; 4], FLOAT, "VEC3").binary()),
        ("no indices", pick(&[0, 1, 2, 0, 2, 3]).binary()),
        ("strip", pick(&[0, 1, 3, 2]).primitive("mode", 5).binary()),
        ("sparse", sparse.with("/accessors/0/sparse", changes).binary()),
        ("quantised fan", quantised.primitive("mode", 6).binary()),
        ("node transforms", nested.binary()),
    ];
    for (name, contents) in files {
        assert!(normals(&folder, contents) == expected, "{name}");
    }
}

#[test]
fn a_base_colour_texture_is_upright_under_either_kind_of_shader() {
    let folder = Folder::new();
    let halves = RgbaImage::from_fn(1, 8, |_, y| Rgba(if y < 4 { [255, 0, 0, 255] } else { [0, 255, 0, 255] }));
    halves.save(folder.path("t.png")).unwrap();
    let file = File::square()
        .attribute("TEXCOORD_0", &CORNERS.map(|[x, y, _]| [x / 2.0, 1.0 - y / 2.0]), FLOAT, "VEC2")
        .primitive("material", 0)
        .with(
            "/materials",
            json!([{ "pbrMetallicRoughness": { "baseColorTexture": { "index": 0 }, "metallicFactor": 0 } }]),
        )
        .with("/textures", json!([{ "source": 0 }]))
        .with("/images", json!([{ "uri": "t.png" }]));
    let sampled = paint("layout(binding = 0) uniform sampler2D t; layout(location = 0) in vec2 uv;", "texture(t, uv)");
    folder.write("a.glb", file.binary()).write("a.frag", sampled);
    for shader in ["a.frag", ""] {
        let picture = folder.render(&format!("{shader} --mesh a.glb --size 32x32"));
        let [[top_red, top_green, ..], [bottom_red, bottom_green, ..]] = [11, 21].map(|y| picture[(16, y)].0);
        assert!(top_red / 2 > top_green && bottom_green / 2 > bottom_red, "{shader}");
    }
}

#[test]
fn a_damaged_file_is_refused_with_the_place_of_the_fault() {
    let square = File::square;
    let cases: [(Vec<u8>, &str); _] = [
        ("{\n\"asset\": [".into(), "line 2"),
        (square().binary()[..100].into(), "cut short"),
        (square().text(Some("absent.bin".into())).into(), "buffer 0: there is no file absent.bin"),
        (square().indices(&[0, 1, 4]).binary(), "mesh 0, primitive 0: the index 4 is past its 4 vertices"),
        (square().primitive("attributes/POSITION", 9).binary(), "there is no accessor 9"),
        (square().with("/accessors/0/count", json!(u64::MAX)).binary(), "accessor 0: buffer view 0 holds 4 of"),
        (square().with("/accessors/0/type", json!("MAT4")).binary(), "does not suit"),
        (square().with("/bufferViews/0/byteOffset", json!(u64::MAX)).binary(), "buffer view 0 ends past"),
        (square().with("/nodes/0/children", json!([0])).binary(), "node 0 is reached twice"),
        (square().with("/scenes/0/nodes", json!([])).binary(), "nothing to draw"),
        (square().with("/extensionsRequired", json!(["KHR_draco_mesh_compression"])).binary(), "KHR_draco"),
    ];
    for (contents, cause) in cases {
        let message = Folder::new().write("a.gltf", contents).error("render --mesh a.gltf -o out.png");
        assert_mentions(&message, &["a.gltf: ", cause]);
    }
}
