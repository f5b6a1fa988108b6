//! Makes a shader's loops stop the kernel when its batch has run too long.
//!
//! A [watchdog](quadrille_runtime::watchdog) counts ticks in memory. The shader works out its deadline as it starts,
//! and each round of each loop compares the count with it: one scalar load, and a branch that is never taken.

use std::mem::offset_of;

use quadrille_runtime::watchdog::{Clock, Watch};

use crate::ir::{Builder, Copier, End, Function, Inst, Place, Region, Rewrite, Space, U32};

/// Has every loop of `function` look at the clock.
pub fn watch_loops(function: &mut Function, watch: &Watch) {
    let b = Builder::new(function.lanes);
    let clock = b.splat(watch.clock()).place(Space::Global);
    let now: U32 = clock.plus(offset_of!(Clock, ticks)).load();
    let deadline = now.min(Clock::STOPPED - Clock::PATIENCE - 1) + Clock::PATIENCE;
    Copier::new(&b, function).region(&mut Watcher { clock, deadline, culprit: watch.culprit() }, Function::BODY);
    *function = b.finish();
}

struct Watcher<'b> {
    clock: Place<'b>,
    deadline: U32<'b>,
    culprit: u32,
}

impl Rewrite for Watcher<'_> {
    fn end(&mut self, copier: &mut Copier, region: &Region) {
        if region.end == End::Repeat {
            let (b, ticks) = (self.deadline.builder(), self.clock.plus(offset_of!(Clock, ticks)));
            let now: U32 = ticks.load();
            b.when(now.gt(self.deadline), || {
                let culprit = self.clock.plus(offset_of!(Clock, culprit));
                culprit.store(now.eq(Clock::STOPPED).select(culprit.load::<u32>(), self.culprit));
                ticks.store(b.splat(Clock::STOPPED));
                b.emit(Inst::Abandon, &[], &[]);
            });
        }
        copier.end(region.end, &copier.values(&region.passed));
    }
}
