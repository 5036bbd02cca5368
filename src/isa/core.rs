//! The cores, and the few ways in which they differ for a compiler.

use super::Opcode;
use crate::choice::choice;
use crate::numerics::Rounding;

choice! {
    /// A PowerVR Rogue core.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum Core {
        /// BXS-4-64, as in TI's AM68.
        #[default]
        Bxs4_64 = 0 "bxs-4-64",
        /// BXM-4-64, as in the TH1520.
        Bxm4_64 = 1 "bxm-4-64",
        /// BXE-2-32, as in SpacemiT's K1.
        Bxe2_32 = 2 "bxe-2-32",
        /// AXE-1-16M, as in TI's AM62.
        Axe1_16m = 3 "axe-1-16m",
        /// GX6250.
        Gx6250 = 4 "gx6250",
        /// GE8300.
        Ge8300 = 5 "ge8300",
    }
}

impl Core {
    pub(crate) fn rounding(self) -> Rounding {
        match self {
            Self::Bxs4_64 | Self::Bxm4_64 | Self::Bxe2_32 => Rounding::NearestEven,
            Self::Axe1_16m | Self::Gx6250 | Self::Ge8300 => Rounding::TowardZero,
        }
    }

    /// How many temporary registers a shader may use.
    pub fn max_temps(self) -> u32 {
        if self == Self::Axe1_16m { 128 } else { 248 }
    }

    /// The op with which Mesa interpolates varyings.
    pub(crate) fn interpolation(self) -> Opcode {
        if matches!(self, Self::Axe1_16m | Self::Gx6250) { Opcode::Fitr } else { Opcode::Ditr }
    }
}
