//! Bind groups: the resources that shaders find at one `set` number.
//!
//! A group is an array of the descriptors that kernels read, and beside it the handles that keep their memory alive.
//! Its layout says which run of the array each binding number has. Pipelines know no layouts: they look their bindings
//! up when they run, and one that is missing or of the wrong kind reads as zeros.

use std::cell::UnsafeCell;
use std::sync::Arc;

use quadrille_runtime::abi::{BufferDescriptor, Descriptor, MAX_BUFFER_RANGE};
use quadrille_runtime::memory::filled_slice;

use super::{Buffer, ImageView, Sampler, TexelView};
use crate::error::{Error, Result, ensure};
use crate::pipeline::MAX_DYNAMIC_ARRAY;

/// What one element of a binding gives to shaders.
#[derive(Clone, Debug, Default)]
pub enum Resource {
    /// Nothing: reads give zeros, and writes are dropped.
    #[default]
    None,
    /// A uniform or storage buffer.
    Buffer(Buffer),
    /// A uniform or storage texel buffer.
    Texels(TexelView),
    /// A sampled image, storage image or input attachment.
    Image(ImageView),
    /// A sampler.
    Sampler(Sampler),
    /// An image with its sampler, as GLSL's `sampler2D` needs.
    Sampled(ImageView, Sampler),
}

impl Resource {
    fn descriptor(&self) -> Descriptor {
        let null = Descriptor::NULL;
        match self {
            Self::None => null,
            Self::Buffer(buffer) => {
                let size = buffer.size().min(MAX_BUFFER_RANGE.into()) as u32;
                let reach = buffer.reach().min(u32::MAX.into()) as u32;
                Descriptor { buffer: BufferDescriptor { base: buffer.as_ptr(), size, reach }, ..null }
            }
            Self::Texels(view) => Descriptor { image: view.descriptor(), ..null },
            Self::Image(view) => Descriptor { image: view.descriptor(), ..null },
            Self::Sampler(sampler) => Descriptor { sampler: sampler.descriptor(), ..null },
            Self::Sampled(view, sampler) => {
                Descriptor { image: view.descriptor(), sampler: sampler.descriptor(), ..null }
            }
        }
    }
}

/// One binding of a [`BindGroupLayout`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BindingLayout {
    /// Its number in shaders.
    pub binding: u32,
    /// How many elements it has: 1, unless it is an array.
    pub count: u32,
    /// Whether each element is a buffer that is moved along its memory by an offset given when the group is bound.
    pub dynamic: bool,
}

#[derive(Debug, PartialEq, Eq)]
struct Entry {
    layout: BindingLayout,
    /// The index of the first element among the group's.
    first: usize,
    /// The index of the first element's offset among the dynamic offsets.
    first_offset: usize,
}

#[derive(Debug, PartialEq, Eq)]
struct Table {
    /// By rising binding number.
    entries: Vec<Entry>,
    elements: usize,
    dynamic_offsets: usize,
}

/// The bindings of a [`BindGroup`]. A clone refers to the same layout.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BindGroupLayout(Arc<Table>);

impl BindGroupLayout {
    /// A layout of bindings with distinct numbers, in any order.
    pub fn new(bindings: impl IntoIterator<Item = BindingLayout>) -> Result<Self> {
        let mut bindings = Vec::from_iter(bindings);
        bindings.sort_by_key(|layout| layout.binding);
        let mut table = Table { entries: Vec::with_capacity(bindings.len()), elements: 0, dynamic_offsets: 0 };
        for layout in bindings {
            let is_new = table.entries.last().is_none_or(|last| last.layout.binding != layout.binding);
            ensure!(is_new, "binding {} appears twice in a layout", layout.binding);
            let fits = !layout.dynamic || layout.count as usize <= MAX_DYNAMIC_ARRAY;
            ensure!(fits, "binding {} has more than {MAX_DYNAMIC_ARRAY} dynamic buffers", layout.binding);
            table.entries.push(Entry { layout, first: table.elements, first_offset: table.dynamic_offsets });
            table.elements += layout.count as usize;
            table.dynamic_offsets += if layout.dynamic { layout.count as usize } else { 0 };
        }
        Ok(Self(Arc::new(table)))
    }

    /// How many dynamic offsets a group takes: one for each element of each dynamic binding, by rising number.
    pub fn dynamic_count(&self) -> usize {
        self.0.dynamic_offsets
    }

    fn entry(&self, binding: u32) -> Option<&Entry> {
        let entries = &self.0.entries;
        // Most layouts number their bindings from 0 without gaps.
        let direct = entries.get(binding as usize).filter(|entry| entry.layout.binding == binding);
        direct.or_else(|| Some(&entries[entries.binary_search_by_key(&binding, |entry| entry.layout.binding).ok()?]))
    }
}

#[derive(Debug)]
struct Shared {
    layout: BindGroupLayout,
    descriptors: Box<[UnsafeCell<Descriptor>]>,
    resources: Box<[UnsafeCell<Resource>]>,
}

// SAFETY: only `BindGroup::set` writes the cells, and its caller keeps everyone else away from the one that it writes.
unsafe impl Sync for Shared {}

/// Resources for shaders, by binding number. The group keeps them alive, and a clone refers to the same group.
#[derive(Clone, Debug)]
pub struct BindGroup(Arc<Shared>);

impl BindGroup {
    /// A group with one resource at each of the bindings 0, 1, 2 and so on.
    pub fn new(resources: impl IntoIterator<Item = Resource>) -> Result<Self> {
        let resources = Vec::from_iter(resources);
        let bindings = (0..resources.len() as u32).map(|binding| BindingLayout { binding, count: 1, dynamic: false });
        Self::with_layout(&BindGroupLayout::new(bindings)?, resources)
    }

    /// A group whose elements are `resources`, in the order of binding numbers. Elements past the last are empty.
    pub fn with_layout(layout: &BindGroupLayout, resources: impl IntoIterator<Item = Resource>) -> Result<Self> {
        let mut resources = resources.into_iter().fuse();
        let group = Self::filled(layout, layout.0.elements, || resources.next().unwrap_or_default())?;
        ensure!(resources.next().is_none(), "there are more resources than the layout's {}", layout.0.elements);
        Ok(group)
    }

    /// An empty group whose last binding has at most `count` elements.
    pub fn truncated(layout: &BindGroupLayout, count: u32) -> Result<Self> {
        let elements = layout.0.entries.last().map_or(0, |last| last.first + count.min(last.layout.count) as usize);
        Self::filled(layout, elements, Resource::default)
    }

    fn filled(layout: &BindGroupLayout, elements: usize, mut next: impl FnMut() -> Resource) -> Result<Self> {
        let mut resources = filled_slice(elements, |_| UnsafeCell::new(next()))?;
        let descriptors = filled_slice(elements, |index| UnsafeCell::new(resources[index].get_mut().descriptor()))?;
        Ok(Self(Arc::new(Shared { layout: layout.clone(), descriptors, resources })))
    }

    /// The group's bindings.
    pub fn layout(&self) -> &BindGroupLayout {
        &self.0.layout
    }

    /// A new group that holds the same resources.
    pub fn duplicate(&self) -> Result<Self> {
        // SAFETY: the caller of `set` rules out a write while the group is duplicated.
        let mut resources = self.0.resources.iter().map(|cell| unsafe { &*cell.get() }.clone());
        Self::filled(self.layout(), resources.len(), || resources.next().unwrap_or_default())
    }

    /// What one element holds.
    pub fn get(&self, binding: u32, element: u32) -> Result<Resource> {
        // SAFETY: the caller of `set` rules out a write while the element is read.
        Ok(unsafe { &*self.0.resources[self.index(binding, element)?].get() }.clone())
    }

    /// Replaces one element. Commands see what the group holds when they run, not when they were recorded.
    ///
    /// # Safety
    ///
    /// No other thread may get, set or duplicate this element meanwhile, and no running shader may use it.
    pub unsafe fn set(&self, binding: u32, element: u32, resource: Resource) -> Result<()> {
        let index = self.index(binding, element)?;
        // SAFETY: the caller keeps everyone else away from the element.
        unsafe {
            *self.0.descriptors[index].get() = resource.descriptor();
            *self.0.resources[index].get() = resource;
        }
        Ok(())
    }

    fn index(&self, binding: u32, element: u32) -> Result<usize> {
        let entry = self.0.layout.entry(binding).filter(|entry| element < entry.layout.count);
        let index = entry.map(|entry| entry.first + element as usize).filter(|&index| index < self.0.resources.len());
        index.ok_or_else(|| Error::Invalid(format!("the bind group has no element {element} at binding {binding}")))
    }

    /// The descriptors of one binding, and those of the group's dynamic `offsets` that go with them.
    pub(super) fn descriptors<'a>(&self, binding: u32, offsets: &'a [u32]) -> (&[Descriptor], &'a [u32]) {
        let Some(Entry { layout, first, first_offset }) = self.0.layout.entry(binding) else { return (&[], &[]) };
        let count = (layout.count as usize).min(self.0.descriptors.len() - first);
        let cells = &self.0.descriptors[*first..][..count];
        // SAFETY: a cell has the layout of its contents, and `set` does not write an element that a shader uses.
        let descriptors = unsafe { std::slice::from_raw_parts(cells.as_ptr().cast(), count) };
        let offsets = offsets.get(*first_offset..first_offset + count).filter(|_| layout.dynamic);
        (descriptors, offsets.unwrap_or_default())
    }
}
