//! Compute kernels, and the dispatches that run them.
//!
//! A kernel runs a range of *steps*, in row order. A step is one workgroup, cut into batches; or, where workgroups are
//! smaller than a batch and share nothing, a batch of them side by side along x.

use std::mem::offset_of;
use std::sync::Arc;

use quadrille_runtime::abi::READABLE_SLACK;
use quadrille_runtime::scheduler::{Scheduler, Worker};
use smallvec::{SmallVec, smallvec};
use spirv::BuiltIn;

use super::{Bound, Compiler, ImageKeys, Kernel, Optimised, Resources, Variants};
use crate::Result;
use crate::ir::{Builder, Function, Inst, Lanes, Ptr, Space, U32};
use crate::spirv::{Import, Shader};

/// A dispatch of fewer statements than this, over all its batches, is over before another thread could wake.
const SERIAL_WORK: u64 = 40_000;
/// What a loop is taken to multiply a shader's work by.
const LOOP_FACTOR: u64 = 64;
/// Each thread gets about so many tasks, so that uneven workgroups balance out.
const TASKS_PER_THREAD: u64 = 32;

const WORD: u32 = size_of::<u32>() as u32;

/// What a kernel reads.
#[repr(C)]
struct Argument {
    table: *const u64,
    /// The first step's first workgroup.
    start: [u32; 3],
    steps: u32,
    /// The dispatch's first workgroup, and how many it has.
    first: [u32; 3],
    count: [u32; 3],
}

/// A compute shader with its kernels.
pub struct ComputeProgram {
    compiler: Arc<Compiler>,
    shader: Optimised,
    name: String,
    resources: Resources,
    packing: Packing,
    /// Roughly how many statements a step runs.
    work: u64,
    variants: Variants<((), ImageKeys), Kernel>,
}

/// How invocations are dealt to lanes.
#[derive(Clone, Copy)]
struct Packing {
    lanes: Lanes,
    invocations: u32,
    /// One of these is 1.
    batches_per_step: u32,
    groups_per_step: u32,
}

impl Packing {
    fn new(compiler: &Compiler, shader: &Shader) -> Self {
        let invocations: u32 = shader.modes.workgroup_size.iter().product();
        let least = if shader.modes.uses_subgroups { Lanes::SUBGROUP.get() } else { 1 };
        let (padded, mut lanes) = (invocations.next_power_of_two().max(least), compiler.lanes_for(shader));
        if shader.modes.shared_bytes > 0 {
            lanes = Lanes::new(padded.clamp(compiler.fewest_lanes(shader).get(), lanes.get()));
        }
        let groups_per_step = if shader.modes.shared_bytes > 0 { 1 } else { (lanes.get() / padded).max(1) };
        Self { lanes, invocations, batches_per_step: invocations.div_ceil(lanes.get()), groups_per_step }
    }
}

impl ComputeProgram {
    /// Optimises `shader`, and compiles it unless that depends on the images that will be bound.
    pub fn new(compiler: &Arc<Compiler>, shader: Shader, name: &str) -> Result<Self> {
        let name = format!("compute shader {name}");
        let shader = compiler.optimise(shader, &name)?;
        let (packing, function) = (Packing::new(compiler, &shader), &shader.function);
        let statements = function.statements().count() as u64 + 1;
        let program = Self {
            compiler: compiler.clone(),
            resources: Resources::new(&shader),
            work: statements * u64::from(packing.batches_per_step) * if function.has_loop() { LOOP_FACTOR } else { 1 },
            variants: Variants::default(),
            shader,
            name,
            packing,
        };
        if !program.resources.has_image_keys() {
            program.kernel(ImageKeys::default())?;
        }
        Ok(program)
    }

    /// The compiler of its kernels.
    pub fn compiler(&self) -> &Compiler {
        &self.compiler
    }

    /// The optimised shader.
    pub fn shader(&self) -> &Shader {
        &self.shader
    }

    /// How many invocations a workgroup has along each axis.
    pub fn workgroup_size(&self) -> [u32; 3] {
        self.shader.modes.workgroup_size
    }

    /// Runs `count` workgroups along each axis, numbered from `first`.
    pub fn dispatch(&self, scheduler: &Scheduler, bound: &impl Bound, first: [u32; 3], count: [u32; 3]) -> Result<()> {
        let groups_per_step = self.packing.groups_per_step;
        let extent = [count[0].div_ceil(groups_per_step), count[1], count[2]].map(u64::from);
        let steps = extent.into_iter().fold(1, u64::saturating_mul);
        if steps == 0 {
            return Ok(());
        }
        let (kernel, words) = (self.kernel(self.resources.keys(bound))?, self.resources.table_words());
        let mut table: SmallVec<[u64; 64]> = smallvec![0; words + READABLE_SLACK / size_of::<u64>()];
        self.resources.fill(scheduler, bound, &mut table[..words]);

        let is_small = steps.saturating_mul(self.work) < SERIAL_WORK;
        let tasks = if is_small { 1 } else { scheduler.threads() as u64 * TASKS_PER_THREAD };
        let per_task = steps.div_ceil(tasks).min(u32::MAX.into());
        scheduler.in_order(steps.div_ceil(per_task) as usize, |task, worker: &mut Worker| {
            let step = task as u64 * per_task;
            let row = step / extent[0];
            let start = [step % extent[0] * u64::from(groups_per_step), row % extent[1], row / extent[1]];
            let (start, steps) = (start.map(|group| group as u32), per_task.min(steps - step) as u32);
            let argument = Argument { table: table.as_ptr(), start, steps, first, count };
            // SAFETY: the kernel was built for this argument, this table and the bound images' keys, and `Bound`
            // promises that the resources are live.
            unsafe { worker.call(kernel.entry(), kernel.scratch_size(), &argument) };
        });
        self.compiler.check()
    }

    fn kernel(&self, keys: ImageKeys) -> Result<Arc<Kernel>> {
        self.variants.get_for_images(((), keys), |(), keys| self.compiler.compile(self.build(keys), &self.name))
    }

    fn build(&self, keys: &ImageKeys) -> Function {
        let Packing { lanes, invocations, batches_per_step, groups_per_step } = self.packing;
        let b = Builder::new(Some(lanes));
        let argument = b.argument();
        let triple = |field: usize| argument.place(Space::Constant).plus(field).load_array::<u32, 3>();
        let (first, count) = (triple(offset_of!(Argument, first)), triple(offset_of!(Argument, count)));
        let linker = self.resources.linker(&self.compiler, argument.field(offset_of!(Argument, table)), keys);
        let shared = SharedMemory::new(&b, self.shader.modes.shared_bytes);
        let lanes_per_group = lanes.get() / groups_per_step;

        let start = (triple(offset_of!(Argument, start)), argument.field::<u32>(offset_of!(Argument, steps)));
        b.iterate(start, |([x, y, z], steps), done| {
            done.take_if(steps.eq(0), ());
            shared.clear();
            b.batches(batches_per_step, |batch| {
                let index = batch * lanes.get() + b.lane_index() % lanes_per_group;
                let group = [x + b.lane_index() / lanes_per_group, y, z];
                let local = local_id(index, self.workgroup_size());
                let exists = if groups_per_step > 1 { group[0].lt(count[0]) } else { b.splat(true) };
                b.when(exists & index.lt(invocations), || {
                    b.inline(&self.shader.function, |inst, args| {
                        let Inst::Import(id, _) = inst else { return None };
                        Some(smallvec![match self.shader.imports[id] {
                            Import::SharedMemory => shared.base.value(),
                            Import::BuiltIn(built_in, axis) => match (built_in, axis as usize) {
                                (BuiltIn::LocalInvocationId, axis) => local[axis].value(),
                                (BuiltIn::WorkgroupId, axis) => (first[axis] + group[axis]).value(),
                                (BuiltIn::NumWorkgroups, axis) => count[axis].value(),
                                _ => index.value(),
                            },
                            ref import => return linker.import(import, args),
                        }])
                    });
                });
            });
            let ends_row = (count[0] - x).le(groups_per_step);
            let ends_slice = ends_row & (y + 1).eq(count[1]);
            let y = ends_slice.select(0, ends_row.select(y + 1, y));
            ([ends_row.select(0, x + groups_per_step), y, ends_slice.select(z + 1, z)], steps - 1)
        });
        b.finish()
    }
}

/// `LocalInvocationId` from `LocalInvocationIndex`, written so that widening sees the runs of lanes that share a row.
fn local_id(index: U32, [width, height, depth]: [u32; 3]) -> [U32; 3] {
    let zero = index.builder().splat(0);
    if height * depth == 1 {
        return [index, zero, zero];
    }
    let run = 1 << width.trailing_zeros();
    let (runs, runs_per_row) = (index / run, width / run);
    let (x, row) = (runs % runs_per_row * run + index % run, runs / runs_per_row);
    if depth == 1 { [x, row, zero] } else { [x, row % height, row / height] }
}

/// A workgroup's shared memory.
struct SharedMemory<'b> {
    base: Ptr<'b>,
    /// A whole number of vectors.
    bytes: u32,
}

impl<'b> SharedMemory<'b> {
    fn new(b: &'b Builder, bytes: u32) -> Self {
        let bytes = bytes.next_multiple_of(b.lanes().get() * WORD);
        Self { base: b.local_address(bytes), bytes }
    }

    /// Zeroes it, so that no result depends on which workgroup ran on this thread before.
    fn clear(&self) {
        let b = self.base.builder();
        if self.bytes > 0 {
            b.for_each(0, self.bytes, b.lanes().get() * WORD, |offset| {
                self.base.place(Space::Thread).at(offset + b.lane_index() * WORD).store(b.splat(0u32));
            });
        }
    }
}
