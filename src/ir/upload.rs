//! Words that the driver puts into shared registers before a shader runs.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Effect, Kind, Shader};
use crate::isa::{Bank, Reg};

/// The words of a buffer's descriptor, as Mesa's driver lays them out in shared registers.
pub mod descriptor {
    pub const ADDRESS_LOW: u16 = 0;
    pub const ADDRESS_HIGH: u16 = 1;
    pub const SIZE: u16 = 2;
    pub const DYNAMIC_OFFSET: u16 = 3;
    /// Its size, and its alignment.
    pub const WORDS: u16 = 4;
}

/// A run of shared registers that the driver must fill at each draw or dispatch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
#[non_exhaustive]
pub enum Upload {
    /// Words of a buffer. Any that lie outside the bound range may hold anything, and must not fault.
    Buffer {
        /// The first register that is filled.
        register: u16,
        /// The first of the four shared registers that describe the buffer.
        descriptor: u16,
        /// In bytes, from the buffer's address plus its dynamic offset.
        offset: u32,
        /// How many words are copied.
        words: u16,
    },
    /// Constants.
    Literals {
        /// The first register that is filled.
        register: u16,
        /// One for each register.
        values: Vec<u32>,
    },
}

impl Upload {
    /// How many a shader may have. Each takes a DMA at every draw.
    pub(crate) const MOST: usize = 8;
    /// How many literals it may have.
    pub(crate) const MOST_LITERALS: usize = 64;
    /// The driver keeps its count of shared registers in eight bits, and one past sh255 would need an index.
    pub(crate) const SHARED_LIMIT: u16 = 255;

    /// The numbers of the shared registers that it fills.
    pub fn registers(&self) -> Range<u32> {
        let (first, count) = match self {
            Self::Buffer { register, words, .. } => (u32::from(*register), u32::from(*words)),
            Self::Literals { register, values } => (u32::from(*register), values.len() as u32),
        };
        first..first + count
    }
}

impl fmt::Display for Upload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.registers() {
            Range { start, end } if end > start + 1 => write!(f, "sh{start}..{} = ", end - 1)?,
            Range { start, .. } => write!(f, "sh{start} = ")?,
        }
        match self {
            Self::Buffer { descriptor, offset, .. } => write!(f, "buffer sh{descriptor} from byte {offset}"),
            Self::Literals { values, .. } => {
                f.write_str(&values.iter().map(|bits| format!("{bits:#x}")).collect::<Vec<_>>().join(", "))
            }
        }
    }
}

impl Shader {
    /// The shared registers that its instructions name. An indexed one is the start of an array.
    pub fn shared_registers(&self) -> Vec<Reg> {
        let mut named = Vec::new();
        self.body.for_each_inst(&mut |inst| match inst.kind {
            Kind::Input(reg) => named.push(reg),
            Kind::Effect(Effect::Sample(_, Some(level), _)) => named.extend([level, level.plus(1)]),
            _ => named.extend(inst.effect().and_then(Effect::register)),
        });
        named.retain(|reg| reg.bank == Bank::Shared);
        named
    }
}
