//! Progress on standard error, shown only once the work has proved long.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

/// Work that ends sooner than this shows nothing.
const QUIET: Duration = Duration::from_millis(500);
/// How often a terminal's bar is drawn.
const TICK: Duration = Duration::from_millis(100);
/// How often a log gets a line.
const LOG_INTERVAL: Duration = Duration::from_secs(3);

const TEMPLATE: &str = "{spinner} {elapsed:>3} [{bar:30}] {pos} of {len} frames";

/// Runs `work`, which calls its argument after each of `frames` frames.
pub fn show<T>(frames: u32, work: impl FnOnce(&dyn Fn()) -> T) -> T {
    let style = ProgressStyle::with_template(TEMPLATE).expect("the template is valid").progress_chars("=> ");
    let bar = &ProgressBar::with_draw_target(Some(frames.into()), ProgressDrawTarget::hidden()).with_style(style);
    thread::scope(|scope| {
        let (_running, ended) = mpsc::channel::<()>();
        scope.spawn(move || {
            let lasts = |time| ended.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
            if !io::stderr().is_terminal() {
                while lasts(LOG_INTERVAL) {
                    let (done, seconds) = (bar.position(), bar.elapsed().as_secs());
                    let _ = writeln!(io::stderr(), "rendering: {done} of {frames} frames done after {seconds} s");
                }
            } else if lasts(QUIET) {
                bar.set_draw_target(ProgressDrawTarget::stderr());
                while lasts(TICK) {
                    bar.tick();
                }
                bar.finish_and_clear();
            }
        });
        work(&|| bar.inc(1))
    })
}
