//! Lets people watch the compiler work: through an [`Observer`], or in the files that `QUADRILLE_DUMP` asks for.

use std::fmt::Display;
use std::path::PathBuf;
use std::sync::Arc;

/// What a compiler shows of its work on one shader or kernel.
#[derive(Clone, Copy)]
pub enum Dump<'a> {
    /// The IR after the pass of this name.
    Pass(&'static str, &'a dyn Display),
    /// The finished machine code.
    Code(&'a [u8]),
}

/// Is shown each step of each compilation, with the name of the shader or kernel.
pub type Observer = Arc<dyn Fn(&str, Dump) + Send + Sync>;

/// An observer that writes `NAME.PASS.txt` and `NAME.bin` in the folder that `QUADRILLE_DUMP` names, if it is set.
pub(super) fn from_environment() -> Option<Observer> {
    let folder = PathBuf::from(std::env::var_os("QUADRILLE_DUMP").filter(|folder| !folder.is_empty())?);
    Some(Arc::new(move |name, dump| {
        // The name comes from the shader, and must not become a path.
        let stem = name.replace(|c: char| !c.is_alphanumeric(), "-");
        let (path, contents) = match dump {
            Dump::Pass(pass, ir) => (folder.join(format!("{stem}.{pass}.txt")), ir.to_string().into_bytes()),
            Dump::Code(code) => (folder.join(format!("{stem}.bin")), code.to_vec()),
        };
        if let Err(error) = std::fs::create_dir_all(&folder).and_then(|()| std::fs::write(&path, contents)) {
            eprintln!("quadrille: cannot write {}: {error}", path.display());
        }
    }))
}
