//! Seeded choices, and bit patterns weighted toward the edges of floats and integers.

use quickcheck::{Arbitrary, Gen};

use crate::numerics::float::{INFINITY, NAN, ONE, SIGN};

/// The words at which rules most often fail, the likeliest first.
pub const EDGES: [u32; 32] = [
    0,
    SIGN,
    ONE,
    u32::MAX,
    1,
    ONE | SIGN,
    INFINITY,
    31,
    NAN,
    INFINITY | SIGN,
    SIGN | 1,
    32,
    0x3f00_0000, // 0.5
    0x7f7f_ffff, // the largest float
    0x0080_0000, // the smallest normal float
    !SIGN,
    0xbf00_0000, // -0.5
    0x4000_0000, // 2.0
    0xff7f_ffff,
    0x8080_0000,
    0x007f_ffff,
    ONE - 1,
    ONE + 1,
    INFINITY + 1,
    0x3380_0000, // half a unit in the last place of 1.0
    0x4b00_0000, // 2^23, from which on every float is whole
    0x4f00_0000, // 2^31
    0xcf00_0000,
    0x4f80_0000, // 2^32
    33,
    0xff,
    0xffff,
];

pub trait Draw {
    /// Evenly from `0..limit`, for a limit of 1 to 256.
    fn below(&mut self, limit: usize) -> usize;

    /// Evenly from a list that is not empty.
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T;

    fn noise(&mut self) -> u32;

    fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    fn float(&mut self) -> u32 {
        let sign = self.pick(&[0, SIGN]);
        let (exponent, fraction) = (self.below(256) as u32, self.noise() >> 9);
        sign | match self.below(10) {
            0 | 1 => self.pick(&EDGES),
            2 => self.pick(&[0, INFINITY]) | fraction,
            3 | 4 => (119 + exponent % 8) << 23 | fraction,
            // Whole numbers, and the ties between them.
            5 => ((exponent >> self.below(8)) as f32 / 2.0).to_bits(),
            // Sums and products of short fractions are often exact, or ties.
            6 => (102 + exponent % 52) << 23 | fraction & u32::MAX << self.below(24),
            7 => (124 + exponent % 12) << 23 | fraction,
            // Sums or products of these leave the range of normal floats.
            8 => (self.pick(&[1, 62, 189, 251]) + exponent % 4) << 23 | fraction,
            _ => exponent << 23 | fraction,
        }
    }

    fn integer(&mut self) -> u32 {
        let bit = 1_u32 << self.below(32);
        match self.below(12) {
            0 => self.pick(&EDGES),
            1 | 2 => self.below(36) as u32,
            3 => self.pick(&[0, 8, 16, 24, 32, 64, 256_u32]).wrapping_add_signed(self.pick(&[-1, 0, 0, 1])),
            4 => (self.below(36) as u32).wrapping_neg(),
            5 => bit,
            6 => bit - 1,
            7 => (bit - 1).rotate_left(self.below(32) as u32),
            8 => u32::from_le_bytes(std::array::from_fn(|_| self.pick(&[0, 0, 0xff, 0xff, 0x80, 0x7f]))),
            9 => self.noise() & (bit - 1),
            _ => self.noise(),
        }
    }

    fn word(&mut self) -> u32 {
        if self.one_in(2) { self.float() } else { self.integer() }
    }
}

impl Draw for Gen {
    fn below(&mut self, limit: usize) -> usize {
        // quickcheck's integers lean toward their extremes, so an even choice needs a list.
        static BYTES: [u8; 256] = {
            let (mut bytes, mut at) = ([0; 256], 0);
            while at < 256 {
                bytes[at] = at as u8;
                at += 1;
            }
            bytes
        };
        usize::from(self.pick(&BYTES[..limit]))
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *self.choose(choices).expect("there is something to choose from")
    }

    fn noise(&mut self) -> u32 {
        u32::arbitrary(self)
    }
}
