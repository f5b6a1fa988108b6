//! Writing files so that each appears whole or not at all.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use image::{ImageFormat, RgbaImage};

/// Stands for the frame's number in the name of the output.
const FRAME_NUMBER: &str = "{}";

/// Where `render` puts its frames.
pub struct Output {
    path: PathBuf,
    frames: u32,
}

impl Output {
    /// Checks what can be known before any time is spent on rendering.
    pub fn new(path: &Path, frames: u32) -> Result<Self> {
        let name = path.display();
        ensure!(!path.is_dir(), "cannot write {name}: it is a folder");
        ensure!(folder_of(path).is_dir(), "cannot write {name}: there is no folder {}", folder_of(path).display());
        let is_png = ImageFormat::from_path(path).ok().is_none_or(|format| format == ImageFormat::Png);
        ensure!(is_png, "cannot write {name}: the output is a PNG image, so name it *.png");
        Ok(Self { path: path.to_owned(), frames })
    }

    /// The file for `frame`, if it has one: every frame has with a numbered name, and otherwise only the last.
    pub fn file(&self, frame: u32) -> Option<PathBuf> {
        match self.path.file_name().and_then(|name| name.to_str()).filter(|name| name.contains(FRAME_NUMBER)) {
            Some(name) => Some(self.path.with_file_name(name.replace(FRAME_NUMBER, &format!("{frame:04}")))),
            None => (frame + 1 == self.frames).then(|| self.path.clone()),
        }
    }
}

/// Saves `picture` as a PNG file.
pub fn save(picture: &RgbaImage, path: &Path) -> Result<()> {
    let mut png = io::Cursor::new(Vec::new());
    picture.write_to(&mut png, ImageFormat::Png)?;
    write_whole(path, png.get_ref()).with_context(|| format!("cannot write {}", path.display()))
}

/// Writes a new file and renames it to `path`. A link is followed, and a device or pipe is written in place.
pub fn write_whole(path: &Path, contents: &[u8]) -> io::Result<()> {
    if path.exists() && !path.is_file() {
        return fs::write(path, contents);
    }
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    // What any new file starts from, before the umask.
    let mut file = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder_of(&path))?;
    file.write_all(contents)?;
    file.persist(path)?;
    Ok(())
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
