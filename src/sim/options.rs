//! What a check is told besides the shader and the binary.

use crate::isa::Core;

/// Where a binary may spill registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spill {
    /// The first of three shared registers: the two halves of the area's address, and the size of a lane's block.
    pub info: u16,
    /// How much of its block a lane may use.
    pub bytes: u32,
}

/// How to run a binary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// The core that it is for.
    pub core: Core,
    /// The driver's spill area, if the binary may use it.
    pub spill: Option<Spill>,
    /// The temps that the driver allocates, if they are known.
    pub temps: Option<u32>,
    /// Picks the inputs.
    pub seed: u64,
    /// Multiplies the number of runs. With 0, there are only a few random ones.
    pub effort: u32,
}

impl Default for Options {
    fn default() -> Self {
        Self { core: Core::default(), spill: None, temps: None, seed: 0, effort: 1 }
    }
}
