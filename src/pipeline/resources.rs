//! How a shader finds its push constants, buffers and images.
//!
//! A kernel knows nothing of sets and layouts. It reads a *table* with just what its shader uses: the push constants,
//! then an entry for each descriptor that it names with a constant index, or for each array that it indexes freely.
//! [`Resources`] lays the table out, fills it when a draw or dispatch runs, and emits the loads that read it.

use std::collections::BTreeMap;
use std::mem::offset_of;

use quadrille_runtime::abi::{BufferDescriptor, Descriptor, PUSH_CONSTANT_BYTES, READABLE_SLACK};
use quadrille_runtime::image::{ImageDescriptor, SamplerDescriptor, SamplerKey, ViewKey};
use quadrille_runtime::scheduler::Scheduler;
use smallvec::{SmallVec, smallvec};

use super::Compiler;
use crate::ir::{Place, Ptr, Space, U32, Value, Values};
use crate::routines::image::{self, FilterPaths, Texture};
use crate::spirv::{Binding, ImageUse, Import, Shader};

/// What is bound when a draw or dispatch runs.
///
/// # Safety
/// The descriptors, and all that they point to, stay valid until the work that they are resolved for has run.
pub unsafe trait Bound {
    /// A binding's descriptors, with an offset for each if they are dynamic. Both are empty if nothing is bound.
    fn descriptors(&self, binding: Binding) -> (&[Descriptor], &[u32]);
    /// The push constants.
    fn push_constants(&self) -> &[u8; PUSH_CONSTANT_BYTES];
}

/// The most dynamic offsets of one array.
pub const MAX_DYNAMIC_ARRAY: usize = 16;

/// What a null buffer or an empty array points to: a checked load may read its start whatever the limit.
static NOTHING: [u64; READABLE_SLACK / WORD] = [0; _];

const WORD: usize = size_of::<u64>();

/// A descriptor that a shader uses: one element of a binding, or with `None` any.
type Element = (Binding, Option<u32>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Entry {
    /// Two words: the base, and the size.
    Buffer(Binding, u32),
    /// One word: an [`ImageDescriptor`].
    Image(Binding, u32),
    /// One word: a [`SamplerDescriptor`].
    Sampler(Binding, u32),
    /// Two words: the first [`Descriptor`], and how many there are.
    Array(Binding),
    /// [`MAX_DYNAMIC_ARRAY`] offsets of 32 bits.
    DynamicOffsets(Binding),
}

impl Entry {
    fn words(self) -> usize {
        match self {
            Entry::Image(..) | Entry::Sampler(..) => 1,
            Entry::Buffer(..) | Entry::Array(_) => 2,
            Entry::DynamicOffsets(_) => MAX_DYNAMIC_ARRAY * size_of::<u32>() / WORD,
        }
    }
}

/// The static state of each image and sampler that a shader names with constant indices. A kernel built for these keys
/// has its image operations inlined, and suits only bindings with the same keys. The default suits any bindings.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ImageKeys(SmallVec<[(ViewKey, SamplerKey); 2]>);

/// An image, and the sampler that goes with it, both named with constant indices.
type Pair = ((Binding, u32), Option<(Binding, u32)>);

/// The layout of one shader's table.
#[derive(Clone, Debug, Default)]
pub struct Resources {
    push_words: usize,
    /// Each entry with its first word, in order.
    entries: Vec<(Entry, usize)>,
    /// What each of the [`ImageKeys`] describes, in order.
    pairs: Vec<Pair>,
}

impl Resources {
    /// The table for an optimised shader.
    pub fn new(shader: &Shader) -> Self {
        let (mut entries, mut pairs) = (BTreeMap::new(), Vec::new());
        let mut add = |(binding, index): Element, single: fn(Binding, u32) -> Entry| {
            entries.insert(index.map_or(Entry::Array(binding), |index| single(binding, index)), 0);
        };
        let mut dynamic = Vec::new();
        for (import, stmt) in shader.uses() {
            let index = |arg: usize| shader.function.constant(stmt.args[arg]).map(|index| index.bits() as u32);
            match *import {
                Import::Buffer(binding) => {
                    add((binding, index(0)), Entry::Buffer);
                    dynamic.extend(index(0).is_none().then_some((Entry::DynamicOffsets(binding), 0)));
                }
                Import::Image(ImageUse { image, sampler, .. }) => {
                    let (image, sampler) = ((image, index(0)), sampler.map(|sampler| (sampler, index(1))));
                    add(image, Entry::Image);
                    sampler.into_iter().for_each(|sampler| add(sampler, Entry::Sampler));
                    pairs.extend(pair(image, sampler));
                }
                _ => {}
            }
        }
        entries.extend(dynamic);
        pairs.sort_unstable();
        pairs.dedup();

        let push_words = (shader.modes.push_constant_bytes as usize).min(PUSH_CONSTANT_BYTES).div_ceil(WORD);
        let placed = entries
            .into_keys()
            .scan(push_words, |next, entry| Some((entry, std::mem::replace(next, *next + entry.words()))));
        Self { push_words, entries: placed.collect(), pairs }
    }

    /// The table's length. A kernel may read [`READABLE_SLACK`] bytes past it.
    pub fn table_words(&self) -> usize {
        self.entries.last().map_or(self.push_words, |(entry, start)| start + entry.words())
    }

    /// Fills a table of [`table_words`](Self::table_words) words. It may be moved afterwards. Compressed images that it
    /// names are decoded at their first use.
    pub fn fill(&self, scheduler: &Scheduler, bound: &impl Bound, table: &mut [u64]) {
        let push_constants = &bound.push_constants()[..self.push_words * WORD];
        bytemuck::cast_slice_mut(&mut table[..self.push_words]).copy_from_slice(push_constants);
        for &(entry, start) in &self.entries {
            let words = &mut table[start..][..entry.words()];
            match entry {
                Entry::Buffer(binding, index) => words.copy_from_slice(&bound_buffer(bound, binding, index)),
                Entry::Image(binding, index) => {
                    let image = bound_image(bound, (binding, index));
                    // SAFETY: `Bound` promises that what a descriptor points to is valid.
                    image.decoded.iter().for_each(|decoded| unsafe { decoded.start_use_on(scheduler) });
                    words[0] = address(image);
                }
                Entry::Sampler(binding, index) => words[0] = address(bound_sampler(bound, Some((binding, index)))),
                Entry::Array(binding) => words.copy_from_slice(&match bound.descriptors(binding).0 {
                    [] => [address(&NOTHING), 0],
                    all => [address(all.as_ptr()), all.len() as u64],
                }),
                Entry::DynamicOffsets(binding) => {
                    let offsets = bound.descriptors(binding).1.iter().chain(std::iter::repeat(&0));
                    bytemuck::cast_slice_mut(words).iter_mut().zip(offsets).for_each(|(to, &from)| *to = from);
                }
            }
        }
    }

    /// Whether kernels are specialised on what is bound.
    pub fn has_image_keys(&self) -> bool {
        !self.pairs.is_empty()
    }

    /// The keys of what is bound.
    pub fn keys(&self, bound: &impl Bound) -> ImageKeys {
        ImageKeys(self.each_key(bound).collect())
    }

    /// Whether what is bound has these `keys`.
    pub fn has_keys(&self, bound: &impl Bound, keys: &ImageKeys) -> bool {
        self.each_key(bound).eq(keys.0.iter().copied())
    }

    fn each_key(&self, bound: &impl Bound) -> impl Iterator<Item = (ViewKey, SamplerKey)> {
        self.pairs.iter().map(|&(image, sampler)| (bound_image(bound, image).key, bound_sampler(bound, sampler).key))
    }

    /// Gives push constants, buffers and images their meaning in a kernel whose table is at `table`.
    pub fn linker<'a>(&'a self, compiler: &'a Compiler, table: Ptr<'a>, keys: &'a ImageKeys) -> Linker<'a> {
        Linker { resources: self, compiler, table, keys, paths: FilterPaths::default() }
    }
}

fn pair(image: Element, sampler: Option<Element>) -> Option<Pair> {
    let fixed = |(binding, index): Element| Some((binding, index?));
    Some((fixed(image)?, sampler.map_or(Some(None), |sampler| fixed(sampler).map(Some))?))
}

fn address<T>(pointer: *const T) -> u64 {
    pointer.expose_provenance() as u64
}

fn bound_descriptor(bound: &impl Bound, (binding, index): (Binding, u32)) -> &Descriptor {
    bound.descriptors(binding).0.get(index as usize).unwrap_or(&Descriptor::NULL)
}

/// A buffer's base and size, with its dynamic offset applied. [`Linker::indexed_buffer`] does the same in a kernel.
fn bound_buffer(bound: &impl Bound, binding: Binding, index: u32) -> [u64; 2] {
    let (descriptors, offsets) = bound.descriptors(binding);
    match descriptors.get(index as usize).map(|descriptor| descriptor.buffer) {
        Some(BufferDescriptor { base, size, reach }) if !base.is_null() => {
            let offset = offsets.get(index as usize).map_or(0, |&offset| offset.min(reach));
            [address(base) + u64::from(offset), size.min(reach - offset).into()]
        }
        _ => [address(&NOTHING), 0],
    }
}

fn bound_image(bound: &impl Bound, element: (Binding, u32)) -> &ImageDescriptor {
    // SAFETY: `Bound` promises that what a descriptor points to is valid.
    unsafe { bound_descriptor(bound, element).image.as_ref() }.unwrap_or_else(|| ImageDescriptor::null())
}

fn bound_sampler(bound: &impl Bound, element: Option<(Binding, u32)>) -> &SamplerDescriptor {
    // SAFETY: as in `bound_image`.
    let sampler = element.and_then(|element| unsafe { bound_descriptor(bound, element).sampler.as_ref() });
    sampler.unwrap_or_else(|| SamplerDescriptor::null())
}

/// Emits the code that reads one table.
#[derive(Clone, Copy)]
pub struct Linker<'a> {
    resources: &'a Resources,
    compiler: &'a Compiler,
    table: Ptr<'a>,
    keys: &'a ImageKeys,
    paths: FilterPaths,
}

impl<'a> Linker<'a> {
    /// Lets linear filters take `paths`.
    pub fn with_filter_paths(self, paths: FilterPaths) -> Self {
        Self { paths, ..self }
    }

    /// The results of an import, if it is one that the table serves.
    pub fn import(self, import: &Import, args: &[Value]) -> Option<Values> {
        let b = self.table.builder();
        Some(match *import {
            Import::PushConstants => smallvec![self.table.value()],
            Import::Buffer(binding) => {
                let index = b.typed(args[0]);
                let (base, size) = match self.single(binding, index, Entry::Buffer) {
                    Some(entry) => (entry.load(), entry.plus(WORD).load()),
                    None => self.indexed_buffer(binding, index),
                };
                smallvec![base.value(), size.value()]
            }
            Import::Image(used) => match self.texture(&used, args) {
                Ok(texture) => image::emit(&used.instruction, texture, &args[2..]),
                Err([image, sampler]) => self.compiler.routines.call(b, &used.instruction, image, sampler, &args[2..]),
            },
            _ => return None,
        })
    }

    fn entry(self, entry: Entry) -> Option<Place<'a>> {
        let entries = &self.resources.entries;
        let found = entries.binary_search_by_key(&entry, |placed| placed.0).ok()?;
        Some(self.table.place(Space::Constant).plus(entries[found].1 * WORD))
    }

    /// The entry for one element, if it has its own.
    fn single(self, binding: Binding, index: U32, kind: fn(Binding, u32) -> Entry) -> Option<Place<'a>> {
        self.entry(kind(binding, index.as_constant()?))
    }

    /// The place of a [`Descriptor`] in its array. Past the end it reads as null.
    fn descriptor(self, binding: Binding, index: U32<'a>) -> Place<'a> {
        let array = self.entry(Entry::Array(binding)).expect("the table has every array that the shader indexes");
        let (count, stride) = (array.plus(WORD).load::<u32>(), size_of::<Descriptor>() as u32);
        array.load::<u64>().place(Space::Constant).at(index.min(count) * stride).checked(count * stride)
    }

    fn indexed_buffer(self, binding: Binding, index: U32<'a>) -> (Ptr<'a>, U32<'a>) {
        let buffer = self.descriptor(binding, index).plus(offset_of!(Descriptor, buffer));
        let base = buffer.plus(offset_of!(BufferDescriptor, base)).load::<u64>();
        let size = buffer.plus(offset_of!(BufferDescriptor, size)).load::<u32>();
        let reach = buffer.plus(offset_of!(BufferDescriptor, reach)).load::<u32>();
        let offsets = self.entry(Entry::DynamicOffsets(binding)).expect("an indexed buffer array has offsets");
        let offset = offsets.at(index.min(MAX_DYNAMIC_ARRAY as u32 - 1) * size_of::<u32>() as u32).load::<u32>();
        let offset = offset.min(reach);
        (base.eq(0).select(address(&NOTHING), base + offset.to_u64()), size.min(reach - offset))
    }

    /// The image and sampler that `used` names with the first two of `args`, if their keys are known; and otherwise the
    /// addresses of their descriptors.
    pub fn texture(self, used: &ImageUse, args: &[Value]) -> Result<Texture<'a>, [Ptr<'a>; 2]> {
        let b = self.table.builder();
        let indices: [U32; 2] = [args[0], args[1]].map(|index| b.typed(index));
        let pointer = |binding, index, kind, field| {
            self.single(binding, index, kind).unwrap_or_else(|| self.descriptor(binding, index).plus(field)).load()
        };
        let image = pointer(used.image, indices[0], Entry::Image, offset_of!(Descriptor, image));
        let sampler = used.sampler.map_or(b.splat(address(SamplerDescriptor::null())), |sampler| {
            pointer(sampler, indices[1], Entry::Sampler, offset_of!(Descriptor, sampler))
        });

        let elements =
            pair((used.image, indices[0].as_constant()), used.sampler.map(|s| (s, indices[1].as_constant())));
        let position = elements.and_then(|pair| self.resources.pairs.binary_search(&pair).ok());
        let &(view_key, sampler_key) =
            position.and_then(|position| self.keys.0.get(position)).ok_or([image, sampler])?;
        Ok(Texture { view_key, sampler_key, image, sampler, paths: self.paths })
    }
}
