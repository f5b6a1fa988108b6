//! Operations that name one texel by integers, and queries.
//!
//! Outside the view a read gives a texel of zero bits and a write is dropped, as `robustImageAccess2` asks.

use std::mem::offset_of;

use quadrille_runtime::image::{ImageDescriptor, MAX_BYTES, MAX_LEVELS};
use smallvec::smallvec;

use super::view::{Level, View};
use super::{Request, cube};
use crate::ir::{Bool, Place, Ptr, Space, U32, Values};
use crate::routines::format::{self, Texel};
use crate::spirv::ImageOp;

/// Whether the texel is in the view, and if so its offset.
fn locate<'b>(request: &Request<'b, '_>, view: View<'b>) -> (Bool<'b>, U32<'b>) {
    let (b, operands) = (request.b, &request.operands);
    let lod = request.or_zero(operands.lod, 0);
    let level = view.level(lod);
    let coordinate = |index| request.get::<u32>(operands.coordinates, index);
    // The slice follows the axes of one slice, whether it is a depth, a layer or a face.
    let (y, slice) = if request.axes() == 1 { (None, coordinate(1)) } else { (coordinate(1), coordinate(2)) };
    let mut inside = lod.le(view.last_level());
    let mut index = |value: Option<U32<'b>>, count: U32<'b>| {
        value.inspect(|value| inside &= value.lt(count)).unwrap_or_else(|| b.splat(0))
    };
    let [width, height, slices] = level.extent;
    let row = level.row(index(y, height), index(slice, slices));
    let sample = index(request.get(operands.sample, 0), view.descriptor.field(offset_of!(ImageDescriptor, samples)));
    let sample_pitch: U32 = view.descriptor.field(offset_of!(ImageDescriptor, sample_pitch));
    let offset = row + sample * sample_pitch + index(coordinate(0), width) * view.format.bytes;
    (inside, offset)
}

/// A branch guards the place, rather than a clamp, so that neighbouring texels are still seen to be adjacent.
fn guarded<'b>(view: View<'b>, offset: U32<'b>) -> Place<'b> {
    view.base().place(Space::Global).at(offset).only_executing()
}

pub(super) fn fetch<'b>(request: &Request<'b, '_>, view: View<'b>) -> Texel<'b> {
    let (b, (inside, offset)) = (request.b, locate(request, view));
    let load = || {
        let words = format::load(b, view.format, guarded(view, offset));
        std::array::from_fn(|index| words.get(index).copied().unwrap_or(b.splat(0)))
    };
    let words: [U32; 4] = b.choose(inside, load, || [b.splat(0); 4]);
    view.swizzle(format::decode(view.format, &words))
}

pub(super) fn write<'b>(request: &Request<'b, '_>, view: View<'b>) {
    let (inside, offset) = locate(request, view);
    let words =
        format::encode(view.format, std::array::from_fn(|index| request.or_zero(request.operands.texel, index)));
    request.b.when(inside, || format::store(view.format, guarded(view, offset), &words));
}

/// [`ImageOp::TexelPlace`]. Only a texel of one word, which is aligned, has a place.
pub(super) fn texel_place<'b>(request: &Request<'b, '_>, view: View<'b>) -> (Ptr<'b>, U32<'b>, U32<'b>) {
    let (inside, offset) = locate(request, view);
    let level = view.first_level();
    let offset = (inside & (view.format.bytes == 4)).select(offset, MAX_BYTES as u32);
    (view.base(), offset, level.slice_pitch * level.extent[2])
}

/// The queries need no key: the null descriptor and the levels past a view's last hold zeros.
pub(super) fn query<'b>(request: &Request<'b, '_>, descriptor: Ptr<'b>) -> Values {
    let field = |offset| smallvec![descriptor.field::<u32>(offset).value()];
    match request.instruction.op {
        ImageOp::Levels => field(offset_of!(ImageDescriptor, level_count)),
        ImageOp::Samples => field(offset_of!(ImageDescriptor, samples)),
        _ => {
            let index = request.or_zero::<u32>(request.operands.lod, 0).min(MAX_LEVELS as u32 - 1);
            let extent = Level::load(descriptor, index).extent;
            let layers = if request.is_cube() { extent[2] / cube::FACES } else { extent[2] };
            let sizes = extent.into_iter().take(request.axes()).chain(request.instruction.arrayed.then_some(layers));
            sizes.map(U32::value).collect()
        }
    }
}
