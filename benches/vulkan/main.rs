//! Times each feature of any Vulkan 1.3 drivers, at a small and a large size, and prints the ratios between them.
//!
//! `cases` is the table. `draw` and `other` record a case on a `gpu::Gpu`, which opens a driver without the loader. Each
//! driver runs each case in a process of its own, right after the others, so that a crash costs one cell and a busy
//! spell slows all alike.

#![allow(clippy::undocumented_unsafe_blocks, reason = "each unsafe call is a Vulkan command, used validly")]

mod cases;
mod draw;
mod gpu;
mod other;
mod report;
mod shape;

use std::env::{self, consts};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::Parser;

use crate::cases::{Case, Work};
use crate::gpu::{Gpu, Job, Unsupported};
use crate::report::Ratio;

/// The fewest runs of which the median is taken.
const RUNS: usize = 5;
/// Outputs whose mean bytes are further apart than this are not the same picture.
const TOLERANCE: f64 = 3.0;

/// Times Vulkan features on Quadrille and on other drivers
#[derive(Parser)]
struct Arguments {
    /// Run only the cases whose names contain one of these
    filters: Vec<String>,
    /// The manifest or library of another driver; give it once for each
    #[arg(long, value_name = "FILE")]
    against: Vec<PathBuf>,
    /// The driver to compare them with [default: Quadrille's, from this build]
    #[arg(long, value_name = "FILE")]
    driver: Option<PathBuf>,
    /// The sides of the square targets
    #[arg(long, value_delimiter = ',', default_value = "64,1024", value_parser = clap::value_parser!(u32).range(8..=8192))]
    sizes: Vec<u32>,
    /// How long each cell is measured for
    #[arg(long, default_value_t = 100)]
    milliseconds: u64,
    /// Draw the mean ratio of each group of cases into this SVG file
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    /// Measure the case of this name on the driver, and print a line for each size
    #[arg(long, hide = true)]
    worker: Option<String>,
    /// Passed by `cargo bench`, and not by `cargo test`
    #[arg(long, hide = true)]
    bench: bool,
}

/// One driver's result for one case and size.
#[derive(Clone, Copy)]
enum Cell {
    Timed { seconds: f64, mean_byte: f64 },
    Unsupported,
    Failed,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let wanted = |case: &Case| arguments.filters.iter().any(|filter| case.name.contains(filter));
    let cases = Vec::from_iter(cases::all().into_iter().filter(|case| arguments.filters.is_empty() || wanted(case)));
    let driver = || arguments.driver.clone().map_or_else(own_driver, Ok);
    if let Some(name) = &arguments.worker {
        work(&driver()?, cases.iter().find(|case| case.name == *name).context("there is no such case")?, &arguments)
    } else if arguments.bench && !cases.is_empty() {
        compare(&[&[driver()?], &arguments.against[..]].concat(), &cases, &arguments)
    } else {
        Ok(())
    }
}

/// Cargo leaves the driver beside this program, among the build's dependencies.
fn own_driver() -> Result<PathBuf> {
    let path = env::current_exe()?.with_file_name(format!("{}quadrille_icd{}", consts::DLL_PREFIX, consts::DLL_SUFFIX));
    ensure!(path.exists(), "there is no {}: run `cargo build --release` first, or pass --driver", path.display());
    Ok(path)
}

fn work(driver: &Path, case: &Case, arguments: &Arguments) -> Result<()> {
    let gpu = Gpu::open(driver)?;
    for &side in &arguments.sizes {
        let job = match &case.work {
            Work::Draw(draw) => draw.prepare(&gpu, side),
            Work::Other(other) => other.prepare(&gpu, side),
        };
        match job {
            Err(error) if error.is::<Unsupported>() => println!("{Unsupported}"),
            job => measure(&gpu, &job?, Duration::from_millis(arguments.milliseconds))?,
        }
    }
    Ok(())
}

/// Prints the median seconds of a run, and the mean byte of the output.
fn measure(gpu: &Gpu, job: &Job, duration: Duration) -> Result<()> {
    // The first run compiles, and touches memory.
    (job.run)()?;
    let (mut times, start) = (Vec::new(), Instant::now());
    while times.len() < RUNS || start.elapsed() < duration {
        let start = Instant::now();
        (job.run)()?;
        times.push(start.elapsed());
    }
    times.sort_unstable();
    let mean_byte = job.output.map_or(Ok(0.0), |image| gpu.mean_byte(&image))?;
    println!("{} {mean_byte}", times[times.len() / 2].as_secs_f64());
    Ok(())
}

/// The cells of one case on one driver, by size.
fn run_worker(driver: &Path, case: &Case, arguments: &Arguments) -> Result<Vec<Cell>> {
    let mut command = Command::new(env::current_exe()?);
    command
        .args(["--worker", &case.name, "--milliseconds", &arguments.milliseconds.to_string(), "--driver"])
        .arg(driver);
    command.args(arguments.sizes.iter().map(|side| format!("--sizes={side}")));
    let printed = String::from_utf8(command.stderr(Stdio::inherit()).output()?.stdout)?;
    let cells = printed.lines().filter_map(Cell::parse);
    Ok(cells.chain(std::iter::repeat(Cell::Failed)).take(arguments.sizes.len()).collect())
}

/// Prints a Markdown table of milliseconds, with the first driver's speed over that of the fastest other.
fn compare(drivers: &[PathBuf], cases: &[Case], arguments: &Arguments) -> Result<()> {
    let names = drivers.iter().map(|driver| gpu::device_name(driver).with_context(|| driver.display().to_string()));
    let names = names.collect::<Result<Vec<_>>>()?;
    println!(
        "| Case | Side | {} | Ratio |",
        Vec::from_iter(names.iter().map(|name| format!("{name}, ms"))).join(" | ")
    );
    println!("|---|--:|{}--:|", "--:|".repeat(drivers.len()));

    let mut ratios = Vec::new();
    for case in cases {
        let columns = drivers.iter().map(|driver| run_worker(driver, case, arguments)).collect::<Result<Vec<_>>>()?;
        for (index, side) in arguments.sizes.iter().enumerate() {
            let row = Vec::from_iter(columns.iter().map(|column| column[index]));
            let texts = Vec::from_iter(row.iter().map(|cell| format!("{:>11}", cell.text())));
            let (ratio, note) = ratio(&row).map_or((None, String::new()), |(ratio, agrees)| {
                (Some(ratio), format!("{ratio:.2}{}", if agrees { "" } else { " (pictures differ)" }))
            });
            println!("| {:<36} | {side:>4} | {} | {note} |", case.name, texts.join(" | "));
            ratios.extend(ratio.map(|value| Ratio { case: &case.name, side: *side, value }));
        }
    }
    report::summary(&ratios).inspect(|line| println!("\n{line}"));
    if let Some(path) = &arguments.chart {
        std::fs::write(path, report::chart(&ratios)?).with_context(|| path.display().to_string())?;
    }
    Ok(())
}

/// How many times faster the first cell is than the fastest other, and whether any other made the same picture.
fn ratio(row: &[Cell]) -> Option<(f64, bool)> {
    let timed = |cell: &Cell| match *cell {
        Cell::Timed { seconds, mean_byte } => Some((seconds, mean_byte)),
        _ => None,
    };
    let ((seconds, mean_byte), others) = (timed(&row[0])?, row[1..].iter().filter_map(timed));
    let fastest = others.clone().map(|other| other.0).min_by(f64::total_cmp)?;
    Some((fastest / seconds, others.into_iter().any(|other| (other.1 - mean_byte).abs() <= TOLERANCE)))
}

impl Cell {
    /// Reads a line of a worker's.
    fn parse(line: &str) -> Option<Self> {
        match line.split_once(' ') {
            Some((seconds, mean)) => {
                Some(Self::Timed { seconds: seconds.parse().ok()?, mean_byte: mean.parse().ok()? })
            }
            None => (line == Unsupported.to_string()).then_some(Self::Unsupported),
        }
    }

    fn text(self) -> String {
        match self {
            Self::Timed { seconds, .. } => format!("{:.3}", seconds * 1e3),
            Self::Unsupported => Unsupported.to_string(),
            Self::Failed => "failed".into(),
        }
    }
}
