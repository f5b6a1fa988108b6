//! Copies, blits, clears and resolves.

use fastrand::Rng;
use quadrille::vk::{self, Filter, Format as F, ImageAspectFlags as Aspect};
use quadrille::{Buffer, BufferLayout, CommandList, Device, Image, ImageInfo, Region, Result, SamplerInfo, Transfer};

use super::assert_close;
use super::reference::{FORMATS, Texture};

pub fn run(device: &Device, transfers: impl IntoIterator<Item = Result<Transfer>>) {
    let mut list = CommandList::new();
    transfers.into_iter().for_each(|transfer| list.transfer(transfer.unwrap()));
    device.run(&list).unwrap();
}

/// The first level of `source` as floats.
fn as_floats(device: &Device, source: &Image, [width, height]: [u32; 2], mirror: bool) -> Vec<[f32; 4]> {
    let target = Image::new(device, &ImageInfo::new_2d(F::R32G32B32A32_SFLOAT, width, height)).unwrap();
    run(device, [Transfer::blit(&source.level(0), &target.level(0), [mirror, false, false], Filter::LINEAR)]);
    target.read(device).unwrap()
}

#[test]
fn a_large_image_survives_a_trip_through_a_buffer_and_a_volume() {
    let device = Device::new().unwrap();
    let texels: Vec<u32> = (0..256 * 301 * 3).collect();
    let array = Image::with_data(&device, &ImageInfo::new_2d(F::R32_UINT, 256, 301).with_layers(3), &texels).unwrap();
    let [first, second] =
        [(); 2].map(|()| Image::new(&device, &ImageInfo::new_3d(F::R16G16_SINT, [256, 301, 3])).unwrap());
    let (buffer, layout) =
        (Buffer::new(&device, 1 << 20).unwrap(), BufferLayout { row_length: 259, image_height: 302 });
    let transfers = [
        Transfer::download(&array.level(0), &buffer, layout),
        Transfer::upload(&buffer, layout, &first.level(0)),
        Transfer::copy(&first.level(0), &second.level(0)),
    ];
    run(&device, transfers);
    assert_eq!(buffer.read::<u32>()[259 * 302 + 259 + 1], 256 * 301 + 256 + 1);
    assert!(second.read::<u32>(&device).unwrap() == texels);
}

#[test]
fn clears_change_only_their_region_and_aspect() {
    let device = Device::new().unwrap();
    let color = Image::new(&device, &ImageInfo::new_2d(F::B8G8R8_UNORM, 70, 2)).unwrap();
    let depth = Image::new(&device, &ImageInfo::new_2d(F::D24_UNORM_S8_UINT, 2, 1)).unwrap();
    let middle = Region { origin: [1, 1, 0], extent: [68, 1, 1], ..color.level(0) };
    let [depths, stencils] = [Aspect::DEPTH, Aspect::STENCIL].map(|aspects| Region { aspects, ..depth.level(0) });
    let transfers = [
        Transfer::clear_color(&middle, [1.0, 0.2, -1.0, 1.0].map(f32::to_bits)),
        Transfer::clear_depth_stencil(&depth.level(0), 1.0, 3),
        Transfer::clear_depth_stencil(&Region { extent: [1; 3], ..stencils.clone() }, 0.0, 0x1fe),
    ];
    run(&device, transfers);
    let expected = (0..140).map(|index| if (71..139).contains(&index) { [0, 51, 255] } else { [0; 3] });
    assert!(color.read::<[u8; 3]>(&device).unwrap().into_iter().eq(expected));
    assert_eq!(depths.read::<u32>(&device).unwrap(), [0xff_ffff; 2]);
    assert_eq!(stencils.read::<u8>(&device).unwrap(), [0xfe, 3]);
}

#[test]
fn a_blit_samples_at_the_centres_of_the_target() {
    let (device, mut random) = (Device::new().unwrap(), Rng::with_seed(1));
    let sampler = SamplerInfo::new(Filter::LINEAR, vk::SamplerAddressMode::CLAMP_TO_EDGE);
    for format in FORMATS {
        let source = Texture::random(&device, &ImageInfo::new_2d(format, 9, 11), &mut random);
        for (index, actual) in as_floats(&device, &source.image, [32, 4], true).into_iter().enumerate() {
            let point = [1.0 - ((index % 32) as f32 + 0.5) / 32.0, ((index / 32) as f32 + 0.5) / 4.0];
            assert_close(actual, source.sample(&sampler, &point, 0, [0; 3], 0.0), 1e-3, (format, point));
        }
    }
}

#[test]
fn mipmaps_average_light_within_each_layer() {
    let device = Device::new().unwrap();
    let info = ImageInfo::new_2d(F::R8_SRGB, 2, 2).with_layers(2).with_mipmaps();
    let image = Image::with_data(&device, &info, &[0u8, 255, 255, 0, 77, 77, 77, 77]).unwrap();
    assert_eq!(image.level(1).read::<u8>(&device).unwrap(), [188, 77]);
}

#[test]
fn a_resolve_averages_floats_and_picks_the_first_integer() {
    let device = Device::new().unwrap();
    for (format, expected) in [(F::R8_UNORM, 40), (F::R8_UINT, 10)] {
        let info = ImageInfo::new_2d(format, 1, 1);
        let [source, target] = [4, 1].map(|samples| Image::new(&device, &info.with_samples(samples)).unwrap());
        source.bytes().write(0, &[10u8, 20, 30, 100]).unwrap();
        run(&device, [Transfer::resolve(&source.level(0), &target.level(0))]);
        assert_eq!(target.read::<u8>(&device).unwrap(), [expected]);
    }
}

#[test]
fn a_resolve_rounds_the_mean_of_each_byte() {
    let (device, mut random) = (Device::new().unwrap(), fastrand::Rng::with_seed(1));
    for (format, bytes) in [(F::R8G8_UNORM, 2), (F::B8G8R8A8_UNORM, 4)] {
        let (info, size) = (ImageInfo::new_2d(format, 64, 1), 64 * bytes);
        let [source, target] = [4, 1].map(|samples| Image::new(&device, &info.with_samples(samples)).unwrap());
        let samples = Vec::from_iter((0..4 * size).map(|_| random.u16(..400).min(255) as u8));
        source.bytes().write(0, &samples).unwrap();
        run(&device, [Transfer::resolve(&source.level(0), &target.level(0))]);
        let mean = |at| (samples[at..].iter().step_by(size).copied().map(f32::from).sum::<f32>() / 4.0).round() as u8;
        assert_eq!(target.read::<u8>(&device).unwrap(), Vec::from_iter((0..size).map(mean)));
    }
}

#[test]
fn copied_blocks_are_decoded_up_to_the_edge() {
    let device = Device::new().unwrap();
    // A BC1 block whose indices are all zero is its first colour throughout.
    let (red, blue) = (0xf800u64, 0x001f);
    let compressed = Image::with_data(&device, &ImageInfo::new_2d(F::BC1_RGB_UNORM_BLOCK, 5, 6), &[red; 4]).unwrap();
    let block = Image::with_data(&device, &ImageInfo::new_2d(F::R32G32_UINT, 1, 1), &[blue]).unwrap();
    run(&device, [Transfer::copy(&block.level(0), &Region { origin: [4, 4, 0], ..compressed.level(0) })]);
    assert_eq!(compressed.read::<u64>(&device).unwrap(), [red, red, red, blue]);
    for (index, texel) in as_floats(&device, &compressed, [5, 6], false).into_iter().enumerate() {
        assert_eq!(texel, if [24, 29].contains(&index) { [0.0, 0.0, 1.0, 1.0] } else { [1.0, 0.0, 0.0, 1.0] });
    }
}

#[test]
fn mistakes_are_errors_that_name_their_cause() {
    let device = Device::new().unwrap();
    let image = |format| Image::new(&device, &ImageInfo::new_2d(format, 8, 8)).unwrap();
    let [color, integer, compressed] = [F::R8_UNORM, F::R16_UINT, F::BC7_UNORM_BLOCK].map(image);
    let (buffer, packed) = (Buffer::new(&device, 63).unwrap(), BufferLayout::default());
    let shifted = |image, x| Region { origin: [x, 0, 0], ..Image::level(image, 0) };
    let mistakes = [
        (Transfer::upload(&buffer, packed, &color.level(0)), "takes 64 bytes"),
        (Transfer::upload(&buffer, packed, &color.level(1)), "no level 1"),
        (Transfer::download(&shifted(&color, u32::MAX), &buffer, packed), "leaves level 0"),
        (Transfer::download(&shifted(&compressed, 2), &buffer, packed), "does not start a block"),
        (Transfer::copy(&color.level(0), &integer.level(0)), "differ in size"),
        (Transfer::blit(&color.level(0), &integer.level(0), [false; 3], Filter::NEAREST), "cannot be blitted"),
        (Transfer::resolve(&color.level(0), &color.level(0)), "several samples"),
        (Transfer::clear_color(&compressed.level(0), [0; 4]), "compressed"),
        (Transfer::clear_depth_stencil(&Region { aspects: Aspect::DEPTH, ..color.level(0) }, 0.0, 0), "DEPTH"),
    ];
    for (result, cause) in mistakes {
        let message = result.unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    let huge = ImageInfo::new_2d(F::R32G32B32A32_SFLOAT, 16384, 16384);
    for (info, cause) in [(huge, "the limit is"), (huge.with_layers(0), "layers"), (huge.with_samples(2), "2 samples")]
    {
        assert!(Image::new(&device, &info).unwrap_err().to_string().contains(cause), "{info:?}");
    }
}
