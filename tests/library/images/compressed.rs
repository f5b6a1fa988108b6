//! When compressed images are decoded: at their first use, and from then on as they are written.

use quadrille::vk::{Filter, Format as F, SamplerAddressMode as Mode};
use quadrille::{Device, Image, ImageInfo, ImageLayout, Memory, Resource, Sampler, SamplerInfo};

use super::{Point, Probe};

/// BC1 blocks whose indices are all zero, which are their first colour throughout, with that colour.
const RED: (u64, [f32; 4]) = (0xf800, [1.0, 0.0, 0.0, 1.0]);
const BLUE: (u64, [f32; 4]) = (0x001f, [0.0, 0.0, 1.0, 1.0]);

/// Large enough for threads to share its decoding, and no multiple of a block.
fn info() -> ImageInfo {
    ImageInfo::new_2d(F::BC1_RGB_UNORM_BLOCK, 301, 403).with_layers(2).with_mipmaps()
}

fn fill(device: &Device, image: &Image, block: u64) {
    for level in 0..info().levels {
        let [width, height, _] = info().level_extent(level);
        image.level(level).write(device, &vec![block; (2 * width.div_ceil(4) * height.div_ceil(4)) as usize]).unwrap();
    }
}

/// Checks points all over every level and layer, by one of a probe's paths.
#[track_caller]
fn assert_color(device: &Device, path: usize, image: &Image, color: [f32; 4]) {
    let mut random = fastrand::Rng::with_seed(1);
    let mut point = || [[1.1, 1.1, 1.0, 0.0].map(|most| most * random.f32()), [9.0 * random.f32().powi(3); 4]];
    let points: Vec<Point> = (0..20_000).map(|_| point()).collect();
    let sampler = Sampler::new(&SamplerInfo::new(Filter::NEAREST, Mode::CLAMP_TO_EDGE)).unwrap();
    let mut probe = Probe::new(device, "uniform sampler2DArray", "textureLod(t, p.xyz, q.x)");
    probe.pipelines.swap(0, path);
    assert!(probe.run(Resource::Sampled(image.view(), sampler), &points).iter().all(|&found| found == color));
}

#[test]
fn shaders_see_the_latest_blocks_whichever_path_is_first() {
    let device = &Device::new().unwrap();
    for path in [0, 1] {
        let image = Image::new(device, &info()).unwrap();
        for (block, color) in [RED, BLUE] {
            fill(device, &image, block);
            assert_color(device, path, &image, color);
        }
    }
}

#[test]
fn images_in_the_same_bytes_share_their_texels() {
    let device = &Device::new().unwrap();
    let memory = Memory::new(device, ImageLayout::new(&info()).unwrap().size()).unwrap();
    let place = || Image::in_memory(&memory, 0, &info()).unwrap();
    let (written, read) = (place(), place());
    for (block, color) in [RED, BLUE] {
        fill(device, &written, block);
        assert_color(device, 0, &read, color);
    }
    drop((written, read));
    assert_color(device, 0, &place(), BLUE.1);
}

#[test]
fn the_first_use_leaves_the_memory_of_the_image_alone() {
    let device = &Device::new().unwrap();
    let image = Image::new(device, &info()).unwrap();
    let blocks = vec![RED.0; image.bytes().size() as usize / 8];
    image.bytes().write(0, &blocks).unwrap();
    assert_color(device, 0, &image, RED.1);
    assert!(image.bytes().read::<u64>() == blocks);
}
