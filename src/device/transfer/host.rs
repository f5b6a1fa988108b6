//! Filling images from the host's memory and reading them back, without a command list.

use bytemuck::Pod;
use quadrille_runtime::memory::filled_slice;

use super::{BufferLayout, Transfer};
use crate::device::{Device, Image, ImageInfo, Region};
use crate::error::{Result, ensure};

impl Transfer {
    fn run_now(&self, device: &Device) -> Result<()> {
        let _turn = device.0.turn.lock();
        device.whole(self.run(device))
    }
}

impl Region<'_> {
    /// Sets one aspect to `texels`: tightly packed rows, slice after slice. Waits for work on other threads.
    pub fn write<T: Pod>(&self, device: &Device, texels: &[T]) -> Result<()> {
        let (given, needed) = (size_of_val(texels), self.packed_size()?);
        ensure!(given == needed, "the region takes {needed} bytes, not {given}");
        let base = texels.as_ptr().cast::<u8>().cast_mut();
        Transfer::upload_raw(base, given as u64, BufferLayout::default(), self)?.run_now(device)
    }

    /// The texels of one aspect: tightly packed rows, slice after slice. Waits for work on other threads.
    pub fn read<T: Pod>(&self, device: &Device) -> Result<Vec<T>> {
        let (size, each) = (self.packed_size()?, size_of::<T>());
        ensure!(each > 0 && size.is_multiple_of(each), "the region's {size} bytes do not divide into values of {each}");
        let mut texels = filled_slice(size / each, |_| T::zeroed())?.into_vec();
        Transfer::download_raw(self, texels.as_mut_ptr().cast(), size as u64, BufferLayout::default())?
            .run_now(device)?;
        Ok(texels)
    }

    fn packed_size(&self) -> Result<usize> {
        Ok(self.surface(self.image.plane(self.aspects)?)?.size())
    }
}

impl Image {
    /// An image whose first level holds `texels`, and whose other levels are filtered from it.
    pub fn with_data<T: Pod>(device: &Device, info: &ImageInfo, texels: &[T]) -> Result<Self> {
        let image = Self::new(device, info)?;
        image.level(0).write(device, texels)?;
        Transfer::mipmaps(&image)?.run_now(device)?;
        Ok(image)
    }

    /// The texels of the first level. See [`Region::read`].
    pub fn read<T: Pod>(&self, device: &Device) -> Result<Vec<T>> {
        self.level(0).read(device)
    }
}
