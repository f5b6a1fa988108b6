//! The general path for image operations, which suits any descriptors.
//!
//! A kernel that is not specialised on an image's keys calls the host instead. The host sorts the lanes by their
//! descriptors, and for each group runs a *routine*: a small kernel made of the very code that would have been
//! inlined, so both paths give the same bits. Routines are compiled at first use and found again without a lock.

use std::hash::BuildHasher;
use std::mem::offset_of;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use quadrille_runtime::abi::{HostFunction, READABLE_SLACK};
use quadrille_runtime::image::{ImageDescriptor, SamplerDescriptor, SamplerKey, ViewKey};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::{Generator, Kernel};
use crate::ir::{Builder, Function, Inst, Lanes, Ptr, Space, Type, Types, U32, Value, Values};
use crate::routines::image::{self, FilterPaths, Texture, from_bits, to_bits};
use crate::spirv::ImageInstruction;
use crate::{Error, Result};

/// The rows of a call that come before the operands: the two halves of each descriptor's address.
const ADDRESS_ROWS: usize = 4;
/// The most rows that the results of any image operation fill.
const RESULT_ROWS: usize = 4;
/// How many ways the tree of routines branches.
const BRANCHES: usize = 4;

type Keys = (ViewKey, SamplerKey);

/// A routine's scratch memory: on the stack, since the worker's is in use by the kernel that calls.
type Scratch = SmallVec<[Line; 128]>;

#[repr(C, align(64))]
struct Line([u8; 64]);

/// The routines of one device.
pub struct Routines {
    shared: Arc<Shared>,
    /// Kernels hold the addresses of these, so none is ever removed.
    callees: Mutex<FxHashMap<(ImageInstruction, Lanes), Box<Callee>>>,
}

struct Shared {
    generator: Generator,
    failure: Mutex<Option<Error>>,
}

/// What the calls of one kind of instruction have as their context.
struct Callee {
    instruction: ImageInstruction,
    lanes: Lanes,
    shared: Arc<Shared>,
    routines: Link,
}

/// A tree that only grows. The hash of some keys spells the path to their routine.
type Link = OnceLock<Box<Node>>;

struct Node {
    keys: Keys,
    routine: Result<Kernel>,
    children: [Link; BRANCHES],
}

/// What a routine reads.
#[repr(C)]
struct Argument {
    image: *const ImageDescriptor,
    sampler: *const SamplerDescriptor,
    /// A row of lanes for each operand.
    operands: *const u32,
    /// A row of lanes for each word of the results.
    results: *mut u32,
    /// The lanes that have these descriptors.
    mask: u32,
}

impl Routines {
    /// No routines yet; `generator` compiles them when they are first needed.
    pub fn new(generator: Generator) -> Self {
        Self { shared: Arc::new(Shared { generator, failure: Mutex::new(None) }), callees: Mutex::default() }
    }

    /// Emits `instruction` for descriptors whose addresses may be null, and may differ from lane to lane.
    pub fn call<'b>(
        &self,
        b: &'b Builder,
        instruction: &ImageInstruction,
        image: Ptr<'b>,
        sampler: Ptr<'b>,
        operands: &[Value],
    ) -> Values {
        if instruction.op.is_query() {
            let image = image.eq(0).select(address(ImageDescriptor::null()), image);
            let texture = Texture {
                view_key: ViewKey::NULL,
                sampler_key: SamplerKey::NULL,
                image,
                sampler,
                paths: FilterPaths::default(),
            };
            return image::emit(instruction, texture, operands);
        }
        let (instruction, lanes) = (*instruction, b.lanes());
        let new = || Box::new(Callee { instruction, lanes, shared: self.shared.clone(), routines: Link::new() });
        let callee = address::<Callee>(&**self.callees.lock().entry((instruction, lanes)).or_insert_with(new));

        let function = (serve as HostFunction as *const ()).expose_provenance() as u64;
        let mut args: Values = [function, callee].into_iter().map(|word| b.constant(word)).collect();
        args.extend([image.low(), image.high(), sampler.low(), sampler.high()].map(U32::value));
        args.extend(operands.iter().map(|&operand| to_bits(b, operand).value()));
        let types = image::result_types(&instruction);
        let rows: Types = types.iter().flat_map(|ty| (0..ty.cells()).map(|_| Type::I32)).collect();
        let mut words = b.emit(Inst::Call, &args, &rows).into_iter().map(|word| b.typed::<u32>(word));
        let mut word = || words.next().expect("there is a row for each word of the results");
        types
            .iter()
            .map(|&ty| if ty == Type::I64 { word().join(word()).value() } else { from_bits(word(), ty) })
            .collect()
    }

    /// Fails if any routine has failed to compile. Its calls did nothing, so the work that made them is wrong.
    pub fn check(&self) -> Result<()> {
        self.shared.failure.lock().clone().map_or(Ok(()), Err)
    }
}

fn address<T>(pointer: *const T) -> u64 {
    pointer.expose_provenance() as u64
}

impl Callee {
    fn routine(&self, keys: Keys) -> Option<&Kernel> {
        let (mut link, mut path) = (&self.routines, FxBuildHasher.hash_one(keys) as usize);
        loop {
            let node = link.get_or_init(|| {
                let routine = self.shared.generator.compile(self.build(keys), "image routine");
                Box::new(Node { keys, routine, children: Default::default() })
            });
            if node.keys == keys {
                return node
                    .routine
                    .as_ref()
                    .inspect_err(|&error| *self.shared.failure.lock() = Some(error.clone()))
                    .ok();
            }
            (link, path) = (&node.children[path % BRANCHES], path / BRANCHES);
        }
    }

    fn build(&self, (view_key, sampler_key): Keys) -> Function {
        let builder = Builder::new(Some(self.lanes));
        let (b, argument) = (&builder, builder.argument());
        let cell = |rows: usize, row: usize, space| {
            let word = size_of::<u32>();
            argument
                .field::<u64>(rows)
                .place(space)
                .at(b.lane_index() * word as u32)
                .plus(row * self.lanes.count() * word)
        };
        // Every lane loads its operands, since derivatives read those of the whole quad.
        let mut count = 0;
        self.instruction.operands.map(|&values| count += usize::from(values));
        let load = |row| cell(offset_of!(Argument, operands), row, Space::Constant).load::<u32>().value();
        let operands: Values = (0..count).map(load).collect();

        let (image, sampler) =
            (argument.field(offset_of!(Argument, image)), argument.field(offset_of!(Argument, sampler)));
        let mask: U32 = argument.field(offset_of!(Argument, mask));
        b.when(((mask >> b.lane_index()) & 1).ne(0), || {
            let texture = Texture { view_key, sampler_key, image, sampler, paths: FilterPaths::default() };
            let results = image::emit(&self.instruction, texture, &operands);
            let words = results.into_iter().flat_map(|value| match b.ty(value) {
                Type::I64 => vec![b.typed::<u64>(value).low(), b.typed::<u64>(value).high()],
                _ => vec![to_bits(b, value)],
            });
            words
                .enumerate()
                .for_each(|(row, word)| cell(offset_of!(Argument, results), row, Space::Thread).store(word));
        });
        builder.finish()
    }
}

/// The [`HostFunction`] behind [`Routines::call`].
///
/// # Safety
/// `context` must be a live [`Callee`], and `cells` the rows that `call` gave it, with live descriptors in `mask`.
unsafe extern "C" fn serve(context: u64, cells: *mut u32, lanes: u32, mask: u32) {
    // SAFETY: the caller promises it.
    let (callee, lanes) = (unsafe { &*std::ptr::with_exposed_provenance::<Callee>(context as usize) }, lanes as usize);
    // SAFETY: every call starts with these rows.
    let rows = unsafe { std::slice::from_raw_parts(cells, ADDRESS_ROWS * lanes) };
    let addresses = |lane: usize| {
        [0, 2]
            .map(|row| (u64::from(rows[row * lanes + lane]) | u64::from(rows[(row + 1) * lanes + lane]) << 32) as usize)
    };
    let mut results = [0; RESULT_ROWS * Lanes::MAX.count()];
    let mut waiting = mask;
    while waiting != 0 {
        let first = addresses(waiting.trailing_zeros() as usize);
        let mask = waiting & (0..lanes).fold(0, |alike, lane| alike | u32::from(addresses(lane) == first) << lane);
        waiting &= !mask;
        // SAFETY: the descriptors of the lanes that called are live or null.
        let (image, sampler) = unsafe {
            (
                std::ptr::with_exposed_provenance::<ImageDescriptor>(first[0])
                    .as_ref()
                    .unwrap_or(ImageDescriptor::null()),
                std::ptr::with_exposed_provenance::<SamplerDescriptor>(first[1])
                    .as_ref()
                    .unwrap_or(SamplerDescriptor::null()),
            )
        };
        // SAFETY: a live descriptor's memory is live.
        image.decoded.iter().for_each(|decoded| unsafe { decoded.start_use() });
        let operands = cells.wrapping_add(ADDRESS_ROWS * lanes);
        let argument = Argument { image, sampler, operands, results: results.as_mut_ptr(), mask };
        if let Some(routine) = callee.routine((image.key, sampler.key)) {
            let mut scratch =
                Scratch::with_capacity((routine.scratch_size() + READABLE_SLACK).div_ceil(size_of::<Line>()));
            // SAFETY: the routine was built for this argument, this lane count and these keys.
            unsafe { routine.entry()(std::ptr::from_ref(&argument).cast(), scratch.as_mut_ptr().cast()) };
        }
    }
    // SAFETY: the results have no more rows than the addresses had.
    unsafe { cells.copy_from_nonoverlapping(results.as_ptr(), RESULT_ROWS * lanes) };
}
