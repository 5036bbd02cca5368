//! Conversions between floats and the packed formats of `pck` and `unpck`.

use std::fmt;

use half::f16;
use serde::{Deserialize, Serialize};

use super::Model;
use super::float::{self, Rounding};
use crate::choice::{Choice, choice};

choice! {
    /// The codes are the hardware's.
    #[derive(Serialize, Deserialize)]
    pub enum Format {
        U8888 = 0 "u8888", S8888 = 1 "s8888", O8888 = 2 "o8888",
        U1616 = 3 "u1616", S1616 = 4 "s1616", O1616 = 5 "o1616",
        U32 = 6 "u32", S32 = 7 "s32",
        U1010102 = 8 "u1010102", S1010102 = 9 "s1010102",
        U111110 = 10 "u111110", S111110 = 11 "s111110", F111110 = 12 "f111110",
        F16F16 = 14 "f16f16", F32 = 15 "f32", Coverage = 16 "cov",
        U565U565 = 17 "u565u565", D24S8 = 18 "d24s8", S8D24 = 19 "s8d24", F32Mask = 20 "f32_mask",
        F2F10 = 21 "2f10f10f10", S8888Gl = 22 "s8888ogl", S1616Gl = 23 "s1616ogl",
        Zero = 30 "zero", One = 31 "one",
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Encoding {
    Unsigned,
    Signed,
    Float,
}

impl Format {
    /// The encoding and the elements' widths, for the formats whose meaning is public.
    fn layout(self) -> Option<(Encoding, &'static [u32])> {
        use Encoding::{Float, Signed, Unsigned};
        Some(match self {
            Self::U8888 => (Unsigned, &[8; 4]),
            Self::S8888 => (Signed, &[8; 4]),
            Self::U1616 => (Unsigned, &[16; 2]),
            Self::S1616 => (Signed, &[16; 2]),
            Self::U32 => (Unsigned, &[32]),
            Self::S32 => (Signed, &[32]),
            Self::U1010102 => (Unsigned, &[10, 10, 10, 2]),
            Self::S1010102 => (Signed, &[10, 10, 10, 2]),
            Self::U111110 => (Unsigned, &[11, 11, 10]),
            Self::S111110 => (Signed, &[11, 11, 10]),
            Self::F111110 => (Float, &[11, 11, 10]),
            Self::F16F16 => (Float, &[16; 2]),
            _ => return None,
        })
    }

    pub fn elements(self) -> u8 {
        self.layout().map_or(1, |(_, widths)| widths.len() as u8)
    }

    /// The encoding, first bit and width of an element.
    pub fn element(self, element: u8) -> Option<(Encoding, u32, u32)> {
        let (encoding, widths) = self.layout()?;
        let width = *widths.get(usize::from(element))?;
        Some((encoding, widths[..usize::from(element)].iter().sum(), width))
    }

    /// The bits of a word that an element takes.
    pub fn element_bits(self, element: u8) -> u32 {
        self.element(element).map_or(u32::MAX, |(_, first, width)| ones(width) << first)
    }

    /// The bits that a pack of only this many elements leaves undefined.
    pub fn bits_past(self, elements: u8) -> u32 {
        self.element(elements).map_or(0, |(_, first, _)| u32::MAX << first)
    }
}

fn ones(width: u32) -> u32 {
    u32::MAX >> (32 - width)
}

impl Encoding {
    /// The least and the greatest integer that an element of this width holds.
    pub fn integer_range(self, width: u32) -> (f64, f64) {
        let all = f64::from(ones(width));
        if self == Self::Signed { (-(all + 1.0) / 2.0, (all - 1.0) / 2.0) } else { (0.0, all) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Conversion {
    pub format: Format,
    /// Integers stand for 0..1 or -1..1.
    pub scale: bool,
    pub toward_zero: bool,
}

impl Conversion {
    pub fn plain(format: Format) -> Self {
        Self { format, scale: false, toward_zero: false }
    }

    /// What `unpck` does: its one mode bit means rounding for the 32-bit formats, and scaling for the others.
    pub fn for_unpack(format: Format, mode: bool) -> Self {
        let whole = matches!(format, Format::U32 | Format::S32);
        Self { format, scale: mode && !whole, toward_zero: mode && whole }
    }

    pub fn all() -> impl Iterator<Item = Self> {
        let modes = [(false, false), (true, false), (false, true), (true, true)];
        (Format::ALL.iter())
            .flat_map(move |&format| modes.map(|(scale, toward_zero)| Self { format, scale, toward_zero }))
    }

    /// Whether `unpck` can do this conversion.
    pub fn unpacks(self) -> bool {
        self.format.layout().is_some()
            && self == Self::for_unpack(self.format, self.scale || self.toward_zero)
    }

    /// Converts a float, and moves it to the place of an element.
    pub fn pack(self, bits: u32, element: u8, model: Model) -> u32 {
        let Some((encoding, first, width)) = self.format.element(element) else {
            return match self.format {
                Format::Zero => 0,
                Format::One => float::ONE,
                Format::F32 => bits,
                Format::Coverage => {
                    let covered = float::value(float::saturate(bits)) * f64::from(model.samples);
                    (1 << covered.round_ties_even() as u32) - 1
                }
                _ => self.unknown(bits, element),
            };
        };
        let packed = match encoding {
            Encoding::Float => self.pack_small_float(bits, width),
            _ => {
                let (min, max) = encoding.integer_range(width);
                let x = float::value(bits);
                let x = if self.scale { x.clamp(-1.0, 1.0) * max } else { x };
                (if self.toward_zero { x.trunc() } else { x.round_ties_even() }).clamp(min, max) as i64 as u32
            }
        };
        (packed & ones(width)) << first
    }

    /// A pack of one element. Junk stands for the undefined bits, so that nothing can take them for a constant.
    pub fn pack_first(self, bits: u32, model: Model) -> u32 {
        let (field, undefined) = (self.pack(bits, 0, model), self.format.bits_past(1));
        if undefined == 0 { field } else { field | !self.unknown(field, 0) & undefined }
    }

    fn pack_small_float(self, bits: u32, width: u32) -> u32 {
        let x = f32::from_bits(if float::is_nan(bits) { float::NAN } else { float::flush(bits) });
        let nearest = f16::from_f32(x);
        let half = nearest.to_bits() - u16::from(self.toward_zero && nearest.to_f32().abs() > x.abs());
        match width {
            16 => u32::from(half),
            _ if x.is_sign_negative() => 0,
            _ => u32::from(half) >> (15 - width),
        }
    }

    pub fn unpack(self, word: u32, element: u8) -> u32 {
        let Some((encoding, first, width)) = self.format.element(element) else {
            return self.unknown(word, element);
        };
        let field = word >> first & ones(width);
        let integer = match encoding {
            Encoding::Float => {
                let half = if width == 16 { field } else { field << (15 - width) };
                return float::round(f16::from_bits(half as u16).to_f64(), Rounding::NearestEven);
            }
            Encoding::Unsigned => f64::from(field),
            Encoding::Signed => f64::from((field << (32 - width)) as i32 >> (32 - width)),
        };
        let x = if self.scale { (integer / encoding.integer_range(width).1).max(-1.0) } else { integer };
        float::round(x, if self.toward_zero { Rounding::TowardZero } else { Rounding::NearestEven })
    }

    /// Whether what is public fixes the result of packing these bits.
    pub fn pack_is_known(self, bits: u32) -> bool {
        let x = float::value(bits);
        match self.format.element(0) {
            Some((Encoding::Float, _, width)) => {
                width == 16 && f16::from_f64(x).to_f64() == x && x.abs() >= 1e-4
            }
            Some(_) if self.scale => x == 0.0 || x == 1.0,
            Some((encoding, _, width)) => {
                let (min, max) = encoding.integer_range(width);
                (min..=max).contains(&x)
            }
            None => false,
        }
    }

    /// Stands in for a conversion that is not public: it differs whenever its inputs do.
    fn unknown(self, bits: u32, element: u8) -> u32 {
        let bits = if float::is_nan(bits) { float::NAN } else { bits };
        let mode = self.format as u32 | u32::from(self.scale) << 5 | u32::from(self.toward_zero) << 6;
        (bits ^ mode ^ u32::from(element) << 7).wrapping_mul(0x9e37_79b1).rotate_left(13)
    }
}

impl fmt::Display for Conversion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scale = if self.scale { ".scale" } else { "" };
        write!(f, "{}{scale}{}", self.format, if self.toward_zero { ".rtz" } else { "" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pack(format: Format, scale: bool, values: &[f32]) -> u32 {
        let conversion = Conversion { format, scale, toward_zero: false };
        let model = Model::new(Rounding::NearestEven);
        (0..).zip(values).fold(0, |word, (element, x)| word | conversion.pack(x.to_bits(), element, model))
    }

    #[test]
    fn packs_known_words() {
        assert_eq!(pack(Format::U8888, true, &[0.0, 0.5, 1.0, 7.0]), 0xffff_8000);
        assert_eq!(pack(Format::S1616, true, &[-1.0, 1.0]), 0x7fff_8001);
        assert_eq!(pack(Format::F16F16, false, &[1.0, -2.0]), 0xc000_3c00);
        assert_eq!(pack(Format::S32, false, &[-2.5]), -2_i32 as u32);
    }

    #[test]
    fn unpacks_known_words() {
        let unpack = |format, mode, word, element| {
            f32::from_bits(Conversion::for_unpack(format, mode).unpack(word, element))
        };
        assert_eq!(unpack(Format::U8888, true, 0x00ff_0000, 2), 1.0);
        assert_eq!(unpack(Format::S8888, true, 0x80, 0), -1.0);
        assert_eq!(unpack(Format::U32, false, u32::MAX, 0), 4_294_967_296.0);
        assert_eq!(unpack(Format::U32, true, u32::MAX, 0), 4_294_967_040.0);
    }
}
