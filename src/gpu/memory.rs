//! The GPU's addresses: which of them the driver has mapped, and to which part of the shim's file.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU32};

use memmap2::MmapRaw;

use crate::error::{Error, Result};

const PAGE: u64 = 4096;

/// The file that holds all buffers. The application has it mapped too, so every access is atomic.
#[derive(Clone)]
pub struct Storage(Rc<MmapRaw>);

impl Storage {
    pub fn new(file: &File) -> io::Result<Self> {
        MmapRaw::map_raw(file).map(|map| Self(Rc::new(map)))
    }

    fn bytes(&self) -> &[AtomicU8] {
        // SAFETY: the mapping lives as long as `self`, and atomics allow for other writers.
        unsafe { std::slice::from_raw_parts(self.0.as_ptr().cast(), self.0.len()) }
    }

    fn words(&self) -> &[AtomicU32] {
        // SAFETY: as above, and a mapping starts at a page.
        unsafe { std::slice::from_raw_parts(self.0.as_ptr().cast(), self.0.len() / 4) }
    }
}

#[derive(Clone, Copy, Default)]
struct Mapping {
    address: u64,
    size: u64,
    /// In the storage.
    offset: u64,
}

/// The address space of one Vulkan device.
pub struct Memory {
    storage: Storage,
    /// By address.
    mappings: BTreeMap<u64, Mapping>,
    /// The next access is likely to be in the same one.
    latest: Cell<Mapping>,
}

impl Memory {
    pub fn new(storage: Storage) -> Self {
        Self { storage, mappings: BTreeMap::new(), latest: Cell::default() }
    }

    pub fn map(&mut self, address: u64, size: u64, offset: u64) -> Result<()> {
        let fits = offset.saturating_add(size) <= self.storage.bytes().len() as u64;
        if !fits || address.checked_add(size).is_none() || !(address | offset | size).is_multiple_of(PAGE) {
            return Err(Error::new(format!(
                "the {size} bytes at {address:#x} are no whole pages of a buffer"
            )));
        }
        self.unmap(address);
        self.mappings.insert(address, Mapping { address, size, offset });
        Ok(())
    }

    pub fn unmap(&mut self, address: u64) {
        self.mappings.remove(&address);
        self.latest.take();
    }

    /// Where an address lies in the storage, and how many bytes its mapping has from there.
    fn find(&self, address: u64) -> Result<(usize, usize)> {
        let holds = |mapping: &Mapping| address.wrapping_sub(mapping.address) < mapping.size;
        let below = || self.mappings.range(..=address).next_back().map(|(_, &mapping)| mapping);
        let found = Some(self.latest.get()).filter(holds).or_else(|| below().filter(holds));
        let mapping = found.ok_or_else(|| Error::new(format!("no memory is mapped at {address:#x}")))?;
        self.latest.set(mapping);
        let skipped = address - mapping.address;
        Ok(((mapping.offset + skipped) as usize, (mapping.size - skipped) as usize))
    }

    fn word(&self, address: u64) -> Result<&AtomicU32> {
        let (offset, _) = self.find(address)?;
        if offset % 4 != 0 {
            return Err(Error::new(format!("the address {address:#x} is not that of a whole word")));
        }
        Ok(&self.storage.words()[offset / 4])
    }

    pub fn load(&self, address: u64) -> Result<u32> {
        self.word(address).map(|word| word.load(Relaxed))
    }

    pub fn store(&self, address: u64, value: u32) -> Result<()> {
        self.word(address).map(|word| word.store(value, Relaxed))
    }

    /// The bytes from an address to the end of its mapping.
    fn rest(&self, address: u64) -> Result<&[AtomicU8]> {
        let (offset, size) = self.find(address)?;
        Ok(&self.storage.bytes()[offset..][..size])
    }

    /// Up to `most` bytes, or fewer if the mapping ends.
    pub fn read(&self, address: u64, most: usize) -> Result<Vec<u8>> {
        Ok(self.rest(address)?.iter().take(most).map(|byte| byte.load(Relaxed)).collect())
    }

    /// A buffer lies in one mapping.
    fn range(&self, address: u64, size: u64) -> Result<&[AtomicU8]> {
        let range = self.rest(address)?.get(..usize::try_from(size).unwrap_or(usize::MAX));
        range.ok_or_else(|| Error::new(format!("the {size} bytes at {address:#x} run past their mapping")))
    }

    pub fn copy(&self, from: u64, to: u64, size: u64) -> Result<()> {
        let pairs = self.range(from, size)?.iter().zip(self.range(to, size)?);
        pairs.for_each(|(source, dest)| dest.store(source.load(Relaxed), Relaxed));
        Ok(())
    }

    pub fn fill(&self, to: u64, size: u64, word: u32) -> Result<()> {
        let pairs = word.to_le_bytes().into_iter().cycle().zip(self.range(to, size)?);
        pairs.for_each(|(byte, dest)| dest.store(byte, Relaxed));
        Ok(())
    }
}
