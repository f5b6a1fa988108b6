//! Takes shaders and kernels through the passes and a back end.

use std::ops::Deref;
use std::time::Duration;

use quadrille_runtime::float_mode::StandardFloatMode;
use quadrille_runtime::memory::claim;
use quadrille_runtime::watchdog::{Watch, Watchdog};

use super::Kernel;
use super::dump::{self, Dump, Observer};
use super::messages::{Messages, Sites};
use super::sampling::Routines;
use super::transfer::Transfers;
use crate::backend::Backend;
use crate::ir::{Function, Inst, Lanes};
use crate::spirv::{Shader, Stage};
use crate::{Error, Result, passes};

/// A shader of more statements than this is never interleaved: it has enough to do, and compiles twice as fast.
pub(super) const INTERLEAVE_LIMIT: usize = 3000;

/// The most scratch memory that a kernel may need on each thread.
const SCRATCH_LIMIT: usize = 512 << 20;

/// More than the bytes that the passes take for each value, and that a back end takes for each register of a value.
const PASS_BYTES: usize = 1 << 10;
const BACKEND_BYTES: usize = 1 << 10;

/// Turns kernels into machine code. It holds nothing that they need, so a clone can go anywhere.
#[derive(Clone)]
pub struct Generator {
    backend: Backend,
    observer: Option<Observer>,
}

impl Generator {
    /// A generator for `backend`.
    pub fn new(backend: Backend, observer: Option<Observer>) -> Self {
        Self { backend, observer: observer.or_else(dump::from_environment) }
    }

    /// Compiles a kernel. Dumps and profilers show it under `name`.
    pub fn compile(&self, kernel: Function, name: &str) -> Result<Kernel> {
        let _mode = StandardFloatMode::enter();
        claim(kernel.values.len() * PASS_BYTES)?;
        let wide = passes::lower(kernel, self.backend, &mut |pass, ir| self.show(name, Dump::Pass(pass, ir)));
        if wide.scratch_size > SCRATCH_LIMIT {
            let [needed, most] = [wide.scratch_size, SCRATCH_LIMIT].map(|bytes| bytes >> 20);
            let message = format!("{name} needs {needed} MiB for the variables of one workgroup; the limit is {most}");
            return Err(Error::Unsupported(message));
        }
        let registers = wide.lanes.count().div_ceil(self.backend.register_lanes().count());
        claim(wide.values.len() * registers * BACKEND_BYTES)?;
        let compiled = self.backend.compile(&wide, name)?;
        self.show(name, Dump::Code(compiled.code()));
        Ok(compiled)
    }

    fn show(&self, name: &str, dump: Dump) {
        if let Some(observer) = &self.observer {
            observer(name, dump);
        }
    }
}

/// An optimised shader, with the host's objects that its code points to. It must outlive its kernels.
pub struct Optimised {
    shader: Shader,
    _sites: Sites,
    _watch: Option<Watch>,
}

impl Deref for Optimised {
    type Target = Shader;

    fn deref(&self) -> &Shader {
        &self.shader
    }
}

/// One device's compiler, with the code that all its pipelines share. It must outlive their kernels.
pub struct Compiler {
    generator: Generator,
    watchdog: Option<Watchdog>,
    /// The general path for image operations.
    pub routines: Routines,
    /// Blits and resolves.
    pub transfers: Transfers,
    /// What shaders print, and what checks find.
    pub messages: Messages,
}

impl Compiler {
    /// A compiler that has compiled nothing yet. Its shaders stop when a batch has run for `timeout`.
    pub fn new(generator: Generator, timeout: Option<Duration>) -> Self {
        let (routines, watchdog) = (Routines::new(generator.clone()), timeout.map(Watchdog::new));
        Self { generator, watchdog, routines, transfers: Transfers::default(), messages: Messages::default() }
    }

    /// How many lanes one register holds.
    pub fn lanes(&self) -> Lanes {
        self.generator.backend.register_lanes()
    }

    /// The fewest lanes that a kernel around `shader` can have.
    pub fn fewest_lanes(&self, shader: &Shader) -> Lanes {
        if shader.modes.uses_subgroups { Lanes::SUBGROUP } else { self.lanes().min(Lanes::SUBGROUP) }
    }

    /// How many lanes suit an optimised shader. A loop tends to wait for its own last round, so two or four
    /// registers' worth of lanes take turns in it; straight code keeps the CPU busy as it is.
    pub fn lanes_for(&self, shader: &Shader) -> Lanes {
        let function = &shader.function;
        let waits = function.has_loop() || function.statements().any(|stmt| stmt.inst == Inst::Barrier);
        let registers = match function.statements().count() {
            size if size <= INTERLEAVE_LIMIT / 2 && passes::waits_on_chains(function) => 4,
            size if size <= INTERLEAVE_LIMIT && waits => 2,
            _ => 1,
        };
        Lanes::new(self.lanes().get() * registers).clamp(self.fewest_lanes(shader), Lanes::MAX)
    }

    /// Simplifies a shader, once, for all the kernels that it will be part of.
    pub fn optimise(&self, mut shader: Shader, name: &str) -> Result<Optimised> {
        let _mode = StandardFloatMode::enter();
        claim(shader.function.values.len() * PASS_BYTES)?;
        let sites = self.messages.link(&mut shader, name);
        let Shader { function, imports, stage, .. } = &mut shader;
        let takes_derivatives = |id| *stage == Stage::Fragment && imports[id].takes_derivatives();
        passes::optimise(function, &takes_derivatives, &mut |pass, ir| self.generator.show(name, Dump::Pass(pass, ir)));
        let refused = |error| Error::System(format!("the thread that times shaders cannot be started: {error}"));
        let watchdog = self.watchdog.as_ref().filter(|_| function.has_loop());
        let watch = watchdog.map(|watchdog| watchdog.watch(name)).transpose().map_err(refused)?;
        if let Some(watch) = &watch {
            passes::watch_loops(function, watch);
        }
        Ok(Optimised { shader, _sites: sites, _watch: watch })
    }

    /// Runs `work`, which runs kernels, against the clock. One piece of work runs at a time.
    pub fn timing<R>(&self, work: impl FnOnce() -> R) -> R {
        match &self.watchdog {
            Some(watchdog) => watchdog.during(work),
            None => work(),
        }
    }

    /// Fails if any kernel has left its work undone.
    pub fn check(&self) -> Result<()> {
        self.watchdog.as_ref().map_or(Ok(()), Watchdog::check).map_err(|error| Error::DeviceLost(error.to_string()))?;
        self.routines.check()
    }

    /// As [`Generator::compile`].
    pub fn compile(&self, kernel: Function, name: &str) -> Result<Kernel> {
        self.generator.compile(kernel, name)
    }
}
