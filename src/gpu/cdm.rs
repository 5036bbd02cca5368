//! The control stream of a compute job. The layouts are those of Mesa's `csbgen/rogue/cdm.xml`.

use rustc_hash::FxHashSet;

use super::bits;
use super::memory::Memory;
use super::pds::Program;
use crate::error::{Error, Result};

/// Where the kernel's driver puts the heap that holds PDS programs.
pub const PDS_HEAP: u64 = 0xda_0000_0000;

/// A grid of workgroups, and the registers that each is given.
#[derive(Clone, Copy, Debug)]
pub struct Kernel {
    pub program: Program,
    pub workgroups: [u32; 3],
    pub lanes: usize,
    /// Words of the common store: a workgroup's coefficient registers, or else the shared registers.
    pub common_words: usize,
    /// Whether those are the shared registers, which later kernels read.
    pub is_shared: bool,
    /// For each lane.
    pub vertex_inputs: usize,
}

pub struct Stream<'a> {
    memory: &'a Memory,
    address: u64,
    links_taken: FxHashSet<u64>,
}

impl<'a> Stream<'a> {
    pub fn new(memory: &'a Memory, address: u64) -> Self {
        Self { memory, address, links_taken: FxHashSet::default() }
    }

    fn word(&mut self) -> Result<u32> {
        let word = self.memory.load(self.address)?;
        self.address += 4;
        Ok(word)
    }

    /// An address whose top byte is in one word, and whose rest is in the next.
    fn wide_address(&mut self, first: u32) -> Result<u64> {
        Ok(u64::from(bits(first, 0, 8)) << 32 | u64::from(self.word()? & !3))
    }

    /// Reads on to the next kernel. An earlier one may have written its size.
    pub fn next_kernel(&mut self) -> Result<Option<Kernel>> {
        loop {
            let first = self.word()?;
            match bits(first, 30, 2) {
                0 => return self.kernel(first).map(Some),
                1 => self.address = self.wide_address(first)?,
                2 => return Ok(None),
                _ => return Err(Error::new(format!("{first:#010x} starts no block"))),
            }
            if !self.links_taken.insert(self.address) {
                return Err(Error::new("its links form a circle"));
            }
        }
    }

    fn kernel(&mut self, first: u32) -> Result<Kernel> {
        if bits(first, 27, 2) != 0 {
            return Err(Error::new("global offsets and event objects are not modelled"));
        }
        let (data, code) = (self.word()?, self.word()?);
        let workgroups = if bits(first, 29, 1) == 1 {
            let top = self.word()?;
            let counts = self.wide_address(top)?;
            [self.memory.load(counts)?, self.memory.load(counts + 4)?, self.memory.load(counts + 8)?]
        } else {
            [self.word()?, self.word()?, self.word()?].map(|last| last.saturating_add(1))
        };
        let size = self.word()?;
        if bits(size, 0, 18) != 0 {
            return Err(Error::new("workgroups that the driver has not flattened are not modelled"));
        }
        Ok(Kernel {
            program: Program {
                code: PDS_HEAP + u64::from(code & !15),
                data: PDS_HEAP + u64::from(data & !15),
                data_words: 4 * bits(first, 2, 6),
            },
            workgroups,
            lanes: bits(size, 18, 9) as usize + 1,
            common_words: 16 * bits(first, 18, 9) as usize,
            is_shared: bits(data, 1, 1) == 1,
            vertex_inputs: 4 * bits(first, 12, 6) as usize,
        })
    }
}
