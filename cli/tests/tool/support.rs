//! A scratch folder to run the tool in.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use image::RgbaImage;
use tempfile::TempDir;

pub const BLACK: [u8; 4] = [0, 0, 0, 255];

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        fs::write(self.path(name), contents).unwrap();
        self
    }

    pub fn names(&self) -> Vec<String> {
        let names = fs::read_dir(&self.0).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let mut names = Vec::from_iter(names);
        names.sort();
        names
    }

    /// The tool, with arguments that are separated by spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_quadrille"));
        command.current_dir(&self.0).args(arguments.split_whitespace());
        command
    }

    /// What a run that succeeds prints.
    pub fn output(&self, arguments: &str) -> String {
        succeed(&mut self.command(arguments))
    }

    /// The one line that a run that fails prints. It must leave the folder as it was.
    pub fn error(&self, arguments: &str) -> String {
        let before = self.names();
        let Output { status, stdout, stderr } = self.command(arguments).output().unwrap();
        let message = String::from_utf8(stderr).unwrap();
        assert_eq!((status.code(), message.lines().count(), stdout.len()), (Some(1), 1, 0), "{message}");
        assert_eq!(self.names(), before);
        message.trim_end().strip_prefix("error: ").unwrap().to_owned()
    }

    pub fn render(&self, arguments: &str) -> RgbaImage {
        self.output(&format!("render {arguments} -o out.png"));
        self.picture("out.png")
    }

    pub fn picture(&self, name: &str) -> RgbaImage {
        image::open(self.path(name)).unwrap().into_rgba8()
    }
}

pub fn succeed(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    assert!(status.success(), "{}", String::from_utf8_lossy(&stderr));
    String::from_utf8(stdout).unwrap()
}

/// A GLSL fragment shader that writes `expression`, after `declarations`.
pub fn paint(declarations: &str, expression: &str) -> String {
    format!(
        "#version 450\n{declarations}\nlayout(location = 0) out vec4 color;\nvoid main() {{ color = {expression}; }}\n"
    )
}

#[track_caller]
pub fn assert_mentions(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "{parts:?} are not all in: {text}");
}
