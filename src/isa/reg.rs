//! Registers: their banks, the slots that can read them, and their codes.

use std::fmt;

use super::constants::{constant_number, constant_value};
use crate::choice::{Choice, choice};

choice! {
    pub enum Bank {
        Temp = 0 "r", VertexIn = 1 "vi", Coeff = 2 "cf", Shared = 3 "sh", Const = 4 "sc", Special = 5 "sr",
        PixelOut = 6 "po", Internal = 7 "i", Index = 8 "idx", CoeffAlt = 9 "cfa",
    }
}

impl Bank {
    /// How many registers of the bank can be written down. A shader may be given fewer.
    pub fn size(self) -> u16 {
        match self {
            Self::Temp | Self::VertexIn => 248,
            Self::Coeff | Self::CoeffAlt | Self::Shared => 16384,
            Self::Const | Self::Special => 240,
            Self::PixelOut | Self::Internal => 8,
            Self::Index => 2,
        }
    }
}

/// Numbers of special registers.
pub mod special {
    /// The same for a whole workgroup, which finds its memory by it when that lies outside the coefficient bank.
    pub const CLUSTER: u16 = 45;
    pub const OUTPUT_PART: u16 = 46;
    pub const SLOT: u16 = 48;
    pub const INSTANCE: u16 = 51;
    pub const SAMPLE_NUMBER: u16 = 53;
    /// No core has more samples in a pixel, so the sample's number is below this.
    pub const MOST_SAMPLES: u32 = 8;
    /// The number that selects a lane's own block of scratch or spill memory.
    pub const LOCAL_INSTANCE: u16 = 112;

    /// Whether the register holds a pixel's offset in a tile buffer.
    pub fn is_tile_offset(number: u16) -> bool {
        matches!(number, 54..=61 | 119..=126)
    }
}

/// A register, or with `index`, the one that lies `idx0` or `idx1` registers past it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reg {
    pub bank: Bank,
    pub number: u16,
    pub index: Option<u8>,
}

/// The banks by their three-bit codes. Code 0 is shared by several banks, and 6 and 7 mean indexing.
const DIRECT: [(Bank, u32); 5] =
    [(Bank::Temp, 1), (Bank::VertexIn, 2), (Bank::Coeff, 3), (Bank::Shared, 4), (Bank::CoeffAlt, 5)];
const FIRST_INDEXED: u32 = 6;

/// The codes in the low three bits of an indexed operand's number.
const INDEXED: [(Bank, u32); 7] = [
    (Bank::Temp, 0),
    (Bank::VertexIn, 1),
    (Bank::Coeff, 2),
    (Bank::Shared, 3),
    (Bank::Index, 5),
    (Bank::CoeffAlt, 6),
    (Bank::PixelOut, 7),
];

impl Reg {
    pub const ZERO: Self = Self::new(Bank::Const, 0);
    /// One past the highest number that an operand can hold.
    pub const DIRECT_LIMIT: u16 = 2048;
    /// One past the highest offset from an index register, and the highest number that is safe without one.
    pub const OFFSET_LIMIT: u16 = 256;

    pub const fn new(bank: Bank, number: u16) -> Self {
        Self { bank, number, index: None }
    }

    pub const fn temp(number: u16) -> Self {
        Self::new(Bank::Temp, number)
    }

    pub fn indexed(self, index: u8) -> Self {
        Self { index: Some(index), ..self }
    }

    pub fn plus(self, registers: usize) -> Self {
        Self { number: self.number.saturating_add(registers as u16), ..self }
    }

    /// Whether `count` registers from this one go past 255, so that they must be reached through an index.
    pub fn is_far(self, count: usize) -> bool {
        matches!(self.bank, Bank::Shared | Bank::Coeff | Bank::CoeffAlt)
            && usize::from(self.number) + count > Self::OFFSET_LIMIT.into()
    }

    /// Divides the number into a part for an index, and a register from which `count` are not far.
    /// Neighbours get the same index where they can.
    pub fn split(self, count: usize) -> (u16, Self) {
        let near = Self { number: self.number % Self::OFFSET_LIMIT, ..self };
        let near = if near.is_far(count) { Self { number: 0, ..self } } else { near };
        (self.number - near.number, near)
    }

    /// Whether source slot `slot` can read the register.
    pub fn fits_slot(self, slot: usize) -> bool {
        match self.bank {
            Bank::Temp | Bank::VertexIn | Bank::Const | Bank::Internal if self.index.is_none() => true,
            Bank::Special => matches!(slot, 1 | 2 | 4),
            _ => matches!(slot, 0 | 2 | 3),
        }
    }

    /// Whether a fragment shader must wait for overlapping fragments before it touches the register.
    pub fn needs_overlap_check(self) -> bool {
        self.bank == Bank::PixelOut
            || self.bank == Bank::Special
                && (self.number == special::OUTPUT_PART || special::is_tile_offset(self.number))
    }

    /// The bank code and the number as an operand holds them, if the register exists.
    #[inline]
    pub(super) fn code(self) -> Option<(u32, u32)> {
        match DIRECT.iter().find(|(bank, _)| *bank == self.bank) {
            Some(&(bank, code)) if self.index.is_none() && self.number < bank.size() => {
                Some((code, self.number.into()))
            }
            _ => self.shared_code(),
        }
    }

    /// For a register whose bank code serves other banks too.
    fn shared_code(self) -> Option<(u32, u32)> {
        let number = u32::from(self.number);
        let indexed =
            || INDEXED.iter().find(|(bank, _)| *bank == self.bank).map(|&(_, code)| number << 3 | code);
        if self.number >= self.bank.size() {
            return None;
        }
        match (self.bank, self.index) {
            (Bank::Index, None) => Some((FIRST_INDEXED + number, indexed()?)),
            (Bank::Index, Some(_)) | (_, Some(2..)) => None,
            (_, Some(index)) => Some((FIRST_INDEXED + u32::from(index), indexed()?)),
            (Bank::Const | Bank::Special, None) => {
                (Self::in_bank_zero(self.number) == self).then_some((0, number))
            }
            (Bank::PixelOut, None) => Some((0, number + if number < 4 { 32 } else { 160 })),
            (Bank::Internal, None) => Some((0, number + 36)),
            (_, None) => None,
        }
    }

    /// Constants, specials, pixel outputs and internal registers share one run of numbers.
    pub fn in_bank_zero(number: u16) -> Self {
        match number {
            32..36 => Self::new(Bank::PixelOut, number - 32),
            164..168 => Self::new(Bank::PixelOut, number - 160),
            36..44 => Self::new(Bank::Internal, number - 36),
            _ if constant_value(number).is_some() => Self::new(Bank::Const, number),
            _ => Self::new(Bank::Special, number),
        }
    }

    pub(super) fn from_code(bank: u32, number: u32) -> Option<Self> {
        let find =
            |codes: &[(Bank, u32)], code| codes.iter().find(|&&(_, own)| own == code).map(|&(bank, _)| bank);
        let reg = match bank {
            0 => Self::in_bank_zero(number as u16),
            1..FIRST_INDEXED => Self::new(find(&DIRECT, bank)?, number as u16),
            _ => match Self::new(find(&INDEXED, number & 7)?, number as u16 >> 3) {
                reg if reg.bank == Bank::Index => reg,
                reg => reg.indexed((bank - FIRST_INDEXED) as u8),
            },
        };
        (reg.code() == Some((bank, number))).then_some(reg)
    }

    /// Reads a direct register such as `sh12`, whether or not its number exists.
    pub fn from_name(name: &str) -> Option<Self> {
        let (bank, number) = name.split_at(name.find(|c: char| c.is_ascii_digit())?);
        Some(Self::new(Bank::from_name(bank)?, number.parse().ok()?))
    }

    /// Whether the bank has a register with this number.
    pub fn exists(self) -> bool {
        self.code().is_some()
    }
}

impl fmt::Display for Reg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.bank, self.number)?;
        self.index.map_or(Ok(()), |index| write!(f, "[idx{index}]"))
    }
}

/// The constant register that holds these bits.
pub fn constant_register(bits: u32) -> Option<Reg> {
    constant_number(bits).map(|number| Reg::new(Bank::Const, number))
}

/// Three shared registers from `first` describe the driver's spill area.
pub fn check_spill_info(first: u16) -> Result<(), String> {
    let last = Bank::Shared.size() - 3;
    if first > last {
        return Err(format!("a spill area is described by a shared register from sh0 to sh{last}"));
    }
    Ok(())
}
