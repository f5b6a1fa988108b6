//! `quadrille info`: the settings that a device would have here.

use std::io::{self, Write};

use anyhow::Result;
use quadrille::{Backend, Options};

pub fn run() -> Result<()> {
    let options = Options::from_environment()?;
    let available = Backend::ALL.into_iter().filter(|backend| backend.is_available()).map(Backend::name);
    let driver = super::run::find_driver().map_or("not found".into(), |path| path.display().to_string());
    let rows = [
        ("version", env!("CARGO_PKG_VERSION").to_owned()),
        ("back end", format!("{} ({} lanes)", options.backend, options.backend.register_lanes().get())),
        ("available", Vec::from_iter(available).join(", ")),
        ("threads", options.threads.to_string()),
        ("mediump", if options.relaxed_to_half { "f16" } else { "f32" }.to_owned()),
        ("timeout", options.timeout.map_or("none".into(), |timeout| format!("{} s", timeout.as_secs_f64()))),
        ("driver", driver),
    ];
    Ok(rows.iter().try_for_each(|(name, value)| writeln!(io::stdout(), "{name:<10} {value}"))?)
}
