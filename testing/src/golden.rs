//! Golden images, kept as `insta`'s binary snapshots.
//!
//! `insta` compares bytes, and runs the review. This module makes equal pixels give equal bytes whichever encoder wrote
//! the stored file, and leaves pictures that show a mismatch.

use std::fs;
use std::io::Cursor;
use std::path::Path;

use image::{ImageFormat, Rgba, RgbaImage};

/// The colour of the pixels that differ.
const CHANGED: Rgba<u8> = Rgba([255, 0, 255, 255]);

/// Asserts that an [`RgbaImage`] has exactly the pixels of `tests/snapshots/NAME.snap.png` in the caller's package.
///
/// A mismatch leaves `NAME.actual.png` and `NAME.diff.png` there. To accept it, or to store a first image, run the test
/// with `INSTA_UPDATE=always`, or use `cargo insta review`. A name is made of letters, digits, `-` and `_`.
#[macro_export]
macro_rules! assert_image {
    ($name:expr, $picture:expr $(,)?) => {{
        use $crate::internal::insta;
        let name: &str = &$name;
        let folder = ::std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/snapshots");
        let png = $crate::internal::prepare(&folder, name, &$picture);
        let file = format!("{name}.png");
        insta::with_settings!({ snapshot_path => folder, prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_binary_snapshot!(file.as_str(), png)
        })
    }};
}

/// The bytes to assert for `actual`. If it is not the image stored in `folder`, this also shows and tells how it differs.
///
/// # Panics
/// If `name` cannot name a file, `actual` is empty, or `folder` cannot be written.
pub fn prepare(folder: &Path, name: &str, actual: &RgbaImage) -> Vec<u8> {
    let is_plain = |character: char| character.is_alphanumeric() || "-_".contains(character);
    assert!(!name.is_empty() && name.chars().all(is_plain), "{name:?} must be made of letters, digits, - and _");
    let [stored, copy, difference] = ["snap", "actual", "diff"].map(|kind| folder.join(format!("{name}.{kind}.png")));
    for stale in [&copy, &difference] {
        let _ = fs::remove_file(stale);
    }
    let bytes = fs::read(&stored).unwrap_or_default();
    let expected = image::load_from_memory(&bytes).ok().map(|image| image.into_rgba8());
    if expected.as_ref() == Some(actual) {
        return bytes;
    }

    let save = |what: &str, path: &Path, picture: &RgbaImage| {
        let mut png = Cursor::new(Vec::new());
        picture.write_to(&mut png, ImageFormat::Png).expect("the picture has pixels");
        let written = fs::create_dir_all(folder).and_then(|()| fs::write(path, png.get_ref()));
        written.unwrap_or_else(|error| panic!("cannot write {}: {error}", path.display()));
        eprintln!("  {what:<10} {}", path.display());
        png.into_inner()
    };
    match expected {
        None => eprintln!("{name}: there is no golden image at {}", stored.display()),
        Some(expected) => {
            eprintln!("{name}: {}\n  {:<10} {}", describe(&expected, actual), "expected", stored.display());
            save("difference", &difference, &highlight(&expected, actual));
        }
    }
    let png = save("actual", &copy, actual);
    eprintln!("To accept the actual image, run this test with INSTA_UPDATE=always.");
    png
}

fn describe(expected: &RgbaImage, actual: &RgbaImage) -> String {
    if expected.dimensions() != actual.dimensions() {
        return format!("the size is {:?}, not {:?}", actual.dimensions(), expected.dimensions());
    }
    let changed = expected.pixels().zip(actual.pixels()).filter(|(old, new)| old != new).count();
    let most = expected.iter().zip(actual.iter()).map(|(old, new)| old.abs_diff(*new)).max().unwrap_or(0);
    format!("{changed} of {} pixels differ, by up to {most} of 255", actual.pixels().len())
}

/// A dim grey copy of the pixels that agree, with the rest in [`CHANGED`].
fn highlight(expected: &RgbaImage, actual: &RgbaImage) -> RgbaImage {
    RgbaImage::from_fn(expected.width().max(actual.width()), expected.height().max(actual.height()), |x, y| {
        match (expected.get_pixel_checked(x, y), actual.get_pixel_checked(x, y)) {
            (Some(old), Some(new)) if old == new => {
                let grey = image::Pixel::to_luma(old)[0] / 3;
                Rgba([grey, grey, grey, u8::MAX])
            }
            _ => CHANGED,
        }
    })
}
