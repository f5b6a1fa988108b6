//! The steps of a transfer, each of which fills one surface, and how they are spread over threads.

use std::ops::Range;

use quadrille_runtime::image::Surface;
use quadrille_runtime::scheduler::Worker;

use crate::device::Device;
use crate::error::Result;
use crate::pipeline::transfer::Blit;

// Costs are in units of the time that filling one byte takes.
const FILL_COST: usize = 1;
const COPY_COST: usize = 3;
const CONVERSION_COST: usize = 32;
/// The cost of one task: enough to hide that of handing it out.
const TASK_COST: usize = 1 << 19;
/// The greatest cost that is over before another thread could be of help.
const SERIAL_COST: usize = 2 << 20;

/// Where a step's texels come from. A source has at least the target's extent.
#[derive(Clone, Copy, Debug)]
pub(super) enum Action {
    /// The same bytes, from as many samples as the target has.
    Copy(Surface),
    /// One encoded texel.
    Fill([u32; 4]),
    /// The compressed blocks that cover the target.
    Decode(Surface),
    /// The average of the samples of each texel.
    Average(Surface),
    Blit(Blit),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    pub target: Surface,
    pub action: Action,
}

impl Step {
    /// # Safety
    /// The step's surfaces must be live memory, and no reference may point into the target.
    pub unsafe fn run(&self, device: &Device) -> Result<()> {
        let (target, compiler) = (&self.target, &*device.0.compiler);
        // SAFETY: here and below, a band of a surface is as live as the whole.
        unsafe {
            match &self.action {
                Action::Copy(source) => self.in_bands(device, COPY_COST, |slice, rows, _| {
                    target.band(slice, rows.clone()).copy_from(&source.band(slice, rows));
                }),
                Action::Fill(words) => {
                    self.in_bands(device, FILL_COST, |slice, rows, _| target.band(slice, rows).fill(*words))
                }
                Action::Decode(blocks) => self.in_bands(device, CONVERSION_COST, |slice, rows, _| {
                    let height = blocks.format.block[1];
                    let block_rows = rows.start / height..rows.end / height;
                    target.band(slice, rows).decode_from(&blocks.band(slice, block_rows));
                }),
                Action::Average(source) => {
                    let resolver = compiler.transfers.resolver(compiler, source.format)?;
                    self.in_bands(device, CONVERSION_COST, |slice, rows, worker| {
                        resolver.run(&source.band(slice, rows.clone()), &target.band(slice, rows), worker);
                    });
                }
                Action::Blit(blit) => {
                    let blitter = compiler.transfers.blitter(compiler, blit, target.format)?;
                    self.in_bands(device, CONVERSION_COST, |slice, rows, worker| {
                        blitter.run(target, slice, rows, worker)
                    });
                }
            }
        }
        Ok(())
    }

    /// Calls `work` with each slice and run of rows. A run holds whole blocks, and may pass the last row.
    fn in_bands(&self, device: &Device, cost_of_a_byte: usize, work: impl Fn(u32, Range<u32>, &mut Worker) + Sync) {
        let [_, height, slices] = self.target.extent;
        let row_cost = self.target.row_bytes() * self.target.samples as usize * cost_of_a_byte;
        if row_cost == 0 {
            return;
        }
        let block_height = if let Action::Decode(blocks) = self.action { blocks.format.block[1] } else { 1 };
        let rows = (TASK_COST.div_ceil(row_cost) as u32).next_multiple_of(block_height);
        let bands = height.div_ceil(rows);
        let task = |index: usize, worker: &mut Worker| {
            let first = index as u32 % bands * rows;
            work(index as u32 / bands, first..first + rows, worker);
        };
        let tasks = (bands * slices) as usize;
        if self.target.size() * cost_of_a_byte <= SERIAL_COST {
            device.0.scheduler.serial(|worker| (0..tasks).for_each(|index| task(index, worker)));
        } else {
            device.0.scheduler.for_each(tasks, task);
        }
    }
}
