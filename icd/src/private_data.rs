//! Private data slots. The values live in the objects that they describe, and go with them.

use std::sync::atomic::{AtomicU64, Ordering};

use ash::vk;

use crate::boundary::{Allocator, Object, Result, entry_points, objects, private_data};

/// A `VkPrivateDataSlot`: a number that no other slot has had, so that a new slot finds no old values.
pub struct Slot(u64);
objects!(vk::PrivateDataSlot => Slot);

entry_points!(
    #[vulkan(1.3, EXT_private_data)]
    unsafe fn vkCreatePrivateDataSlot(
        _device: vk::Device,
        _info: &vk::PrivateDataSlotCreateInfo,
        _host: Allocator,
        out: &mut vk::PrivateDataSlot,
    ) -> Result {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        vk::PrivateDataSlot::create(out, Slot(NEXT.fetch_add(1, Ordering::Relaxed)))
    }

    #[vulkan(1.3, EXT_private_data)]
    unsafe fn vkDestroyPrivateDataSlot(_device: vk::Device, slot: vk::PrivateDataSlot, _host: Allocator) {
        slot.destroy();
    }

    #[vulkan(1.3, EXT_private_data)]
    unsafe fn vkSetPrivateData(
        _device: vk::Device,
        _kind: vk::ObjectType,
        object: u64,
        slot: vk::PrivateDataSlot,
        value: u64,
    ) -> vk::Result {
        let mut values = private_data(object).lock();
        values.retain(|&(number, _)| number != slot.get().0);
        values.push((slot.get().0, value));
        vk::Result::SUCCESS
    }

    #[vulkan(1.3, EXT_private_data)]
    unsafe fn vkGetPrivateData(
        _device: vk::Device,
        _kind: vk::ObjectType,
        object: u64,
        slot: vk::PrivateDataSlot,
        out: &mut u64,
    ) {
        let values = private_data(object).lock();
        *out = values.iter().find(|&&(number, _)| number == slot.get().0).map_or(0, |&(_, value)| value);
    }
);
