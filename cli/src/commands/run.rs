//! `quadrille run`: starts a program with the Vulkan loader pointed at this driver alone.
//!
//! The tool replaces itself with the program, so signals, standard streams and the exit status need no forwarding.

use std::env::{self, consts};
use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{fmt, fs};

use anyhow::{Context, Result, ensure};
use quadrille::Options;
use tempfile::NamedTempFile;

/// Where the driver may be, seen from the tool: in a build folder or Cargo's `bin`, or in a package.
const DRIVER_FOLDERS: [&str; 3] = [".", "../lib/quadrille", "../lib"];

/// Where its manifest may be, seen from the driver: beside it, or where a package has it.
const MANIFESTS: [&str; 2] = ["quadrille_icd.json", "../../share/vulkan/icd.d/quadrille_icd.json"];

/// Variables through which the loader would add other drivers, or hide this one.
const OTHER_CHOICES: [&str; 3] = ["VK_ADD_DRIVER_FILES", "VK_LOADER_DRIVERS_SELECT", "VK_LOADER_DRIVERS_DISABLE"];

/// Run a program on Quadrille's Vulkan driver and no other
#[derive(clap::Args)]
pub struct Arguments {
    /// The program, then its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    words: Vec<OsString>,
}

/// The system would not start the program.
#[derive(Debug)]
pub struct NotStarted(OsString, io::Error);

impl NotStarted {
    /// The status that a shell gives for the same failure.
    pub fn status(&self) -> ExitCode {
        ExitCode::from(if self.1.kind() == io::ErrorKind::NotFound { 127 } else { 126 })
    }
}

impl fmt::Display for NotStarted {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "cannot run {}: {}", self.0.display(), self.1)
    }
}

impl std::error::Error for NotStarted {}

/// Returns only if the program does not start.
pub fn run(arguments: &Arguments) -> Result<()> {
    let (program, rest) = arguments.words.split_first().context("there is no program to run")?;
    // Inside the program a bad setting would show only as a device that fails to start.
    Options::from_environment()?;
    let manifest = manifest_for(&find_driver()?)?;

    let mut command = Command::new(program);
    command.args(rest);
    for name in OTHER_CHOICES {
        command.env_remove(name);
    }
    // Loaders before 1.3.207 know only the second name.
    command.env("VK_DRIVER_FILES", &manifest).env("VK_ICD_FILENAMES", &manifest);
    // wgpu hides a driver that claims no conformance version.
    command.env("WGPU_ALLOW_UNDERLYING_NONCOMPLIANT_ADAPTER", "1");
    Err(NotStarted(program.clone(), command.exec()).into())
}

/// The absolute path of the driver's library.
pub fn find_driver() -> Result<PathBuf> {
    if let Some(path) = env::var_os("QUADRILLE_DRIVER").filter(|path| !path.is_empty()) {
        ensure!(Path::new(&path).is_file(), "QUADRILLE_DRIVER={} is not a file", path.display());
        return Ok(fs::canonicalize(path)?);
    }
    let name = format!("{}quadrille_icd{}", consts::DLL_PREFIX, consts::DLL_SUFFIX);
    let tool = env::current_exe().and_then(fs::canonicalize).context("cannot find the tool's own folder")?;
    let home = tool.parent().unwrap_or(&tool);
    let found = DRIVER_FOLDERS.iter().find_map(|folder| home.join(folder).join(&name).canonicalize().ok());
    found.with_context(|| {
        let home = home.to_string_lossy();
        let quoted = shlex::try_quote(&home).expect("a path holds no NUL");
        format!(
            "the Vulkan driver, {name}, is not in {home}. In a clone of Quadrille, run: \
             cargo build --release && cp target/release/{name} {quoted}"
        )
    })
}

/// A loader manifest for `driver`. A new one must outlive the tool, so it is kept beside the driver if it can be.
fn manifest_for(driver: &Path) -> Result<PathBuf> {
    let [beside, packaged] = MANIFESTS.map(|path| driver.with_file_name(path));
    // The loader's variables hold lists, separated by colons.
    if !driver.as_os_str().as_encoded_bytes().contains(&b':') {
        if let Some(found) = [&beside, &packaged].into_iter().find(|path| library_of(path).as_deref() == Some(driver)) {
            return Ok(found.clone());
        }
        let text = manifest_text(&Path::new(".").join(driver.file_name().unwrap_or_default()))?;
        if super::output::write_whole(&beside, text.as_bytes()).is_ok() {
            return Ok(beside);
        }
    }
    let elsewhere = || -> Result<PathBuf> {
        let mut file = NamedTempFile::with_suffix("-quadrille_icd.json")?;
        file.write_all(manifest_text(driver)?.as_bytes())?;
        Ok(file.keep()?.1)
    };
    elsewhere().context("cannot write a manifest for the driver")
}

/// The library that a manifest leads to.
fn library_of(manifest: &Path) -> Option<PathBuf> {
    let contents: serde_json::Value = serde_json::from_slice(&fs::read(manifest).ok()?).ok()?;
    manifest.parent()?.join(contents["ICD"]["library_path"].as_str()?).canonicalize().ok()
}

fn manifest_text(library: &Path) -> Result<String> {
    let library = library.to_str().with_context(|| format!("the path {} is not UTF-8", library.display()))?;
    let manifest = serde_json::json!({
        "file_format_version": "1.0.0",
        "ICD": { "library_path": library, "api_version": "1.3.0" },
    });
    Ok(format!("{manifest:#}\n"))
}
