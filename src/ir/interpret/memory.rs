//! The memory that an interpreted kernel may touch.

use super::Trap;

/// Byte slices at their real addresses, so that the interpreter takes the same argument as compiled code, pointers and
/// all, and still catches every access outside them.
#[derive(Default)]
pub struct Memory<'a>(Vec<Bytes<'a>>);

enum Bytes<'a> {
    ReadOnly(&'a [u8]),
    Writable(&'a mut [u8]),
}

impl Bytes<'_> {
    fn as_slice(&self) -> &[u8] {
        match self {
            Bytes::ReadOnly(bytes) => bytes,
            Bytes::Writable(bytes) => bytes,
        }
    }
}

impl<'a> Memory<'a> {
    /// Lets the kernel read `bytes`, and gives their address.
    pub fn readable(&mut self, bytes: &'a [u8]) -> u64 {
        self.0.push(Bytes::ReadOnly(bytes));
        bytes.as_ptr().addr() as u64
    }

    /// Lets the kernel read and write `bytes`, and gives their address.
    pub fn writable(&mut self, bytes: &'a mut [u8]) -> u64 {
        let address = bytes.as_ptr().addr() as u64;
        self.0.push(Bytes::Writable(bytes));
        address
    }

    /// The same slices, for a shorter time.
    pub(super) fn reborrow(&mut self) -> Memory<'_> {
        let slices = self.0.iter_mut().map(|bytes| match bytes {
            Bytes::ReadOnly(bytes) => Bytes::ReadOnly(bytes),
            Bytes::Writable(bytes) => Bytes::Writable(bytes),
        });
        Memory(slices.collect())
    }

    pub(super) fn read(&self, address: u64, size: usize) -> Result<u64, Trap> {
        let (slice, start) = self.locate(address, size)?;
        let mut bits = [0; 8];
        bits[..size].copy_from_slice(&self.0[slice].as_slice()[start..][..size]);
        Ok(u64::from_le_bytes(bits))
    }

    pub(super) fn write(&mut self, address: u64, size: usize, bits: u64) -> Result<(), Trap> {
        let (slice, start) = self.locate(address, size)?;
        let Bytes::Writable(bytes) = &mut self.0[slice] else { return Err(Trap::Stray { address, size }) };
        bytes[start..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
        Ok(())
    }

    fn locate(&self, address: u64, size: usize) -> Result<(usize, usize), Trap> {
        let within = |(index, bytes): (usize, &[u8])| {
            let start = (address as usize).checked_sub(bytes.as_ptr().addr())?;
            (start.checked_add(size)? <= bytes.len()).then_some((index, start))
        };
        self.0.iter().map(Bytes::as_slice).enumerate().find_map(within).ok_or(Trap::Stray { address, size })
    }
}
