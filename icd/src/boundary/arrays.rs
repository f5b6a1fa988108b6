//! Arrays and strings as C passes them.

use std::ffi::{CStr, c_char};

use ash::vk;

/// The `count` elements at `first`. A null pointer gives none, whatever the count.
pub unsafe fn array<'a, T>(first: *const T, count: u32) -> &'a [T] {
    if first.is_null() || count == 0 { &[] } else { std::slice::from_raw_parts(first, count as usize) }
}

/// The `count` elements at `first`, to write.
pub unsafe fn out_array<'a, T>(first: *mut T, count: u32) -> &'a mut [T] {
    if first.is_null() || count == 0 { &mut [] } else { std::slice::from_raw_parts_mut(first, count as usize) }
}

/// Answers a query that is made twice: with a null `out` for the count, then for the items.
pub unsafe fn enumerate<T: Copy>(items: &[T], count: &mut u32, out: *mut T) -> vk::Result {
    enumerate_with(items, count, out, |item, out| *out = *item)
}

/// [`enumerate`] for outputs that are not plain copies, such as those that have a `pNext` to keep.
pub unsafe fn enumerate_with<T, U>(
    items: &[T],
    count: &mut u32,
    out: *mut U,
    mut write: impl FnMut(&T, &mut U),
) -> vk::Result {
    let available = items.len() as u32;
    *count = if out.is_null() { available } else { available.min(*count) };
    items.iter().zip(out_array(out, *count)).for_each(|(item, out)| write(item, out));
    if *count < available { vk::Result::INCOMPLETE } else { vk::Result::SUCCESS }
}

/// `text` in a fixed array, cut short if it leaves no room for the terminating zero.
pub fn c_string<const N: usize>(text: impl AsRef<[u8]>) -> [c_char; N] {
    let mut characters = [0; N];
    characters[..N - 1].iter_mut().zip(text.as_ref()).for_each(|(to, &from)| *to = from as c_char);
    characters
}

/// A string that the specification requires to be UTF-8. One that is not gives the empty string, which names nothing.
pub unsafe fn text<'a>(first: *const c_char) -> &'a str {
    CStr::from_ptr(first).to_str().unwrap_or_default()
}
