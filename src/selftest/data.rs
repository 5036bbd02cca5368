//! The inputs of a shader.

use std::array::from_fn;

use sha2::{Digest, Sha256};

// As in `shaders/main`.
pub const LANES: usize = 256;
pub const SIDE: usize = 16;
pub const WORKGROUP: usize = 32;

pub type Vector = [u32; 4];

/// What a shader takes its inputs for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Data {
    /// A quarter of the bytes are zero, so that tests against zero go both ways.
    Words,
    /// The first half of the lanes get eighths, on which arithmetic is exact, so that every device must give the
    /// same. The rest get all 24 bits, to show whether a form rounds as PCO's code does.
    Floats,
}

#[derive(Clone, Copy)]
pub struct Lane<'a> {
    pub number: usize,
    pub a: Vector,
    pub b: Vector,
    /// Those of all lanes.
    pub inputs: &'a [Vector],
}

impl<'a> Lane<'a> {
    /// The push constant.
    pub const SCALE: f32 = 1.5;

    pub fn new(number: usize, inputs: &'a [Vector]) -> Self {
        Self { number, a: inputs[2 * number], b: inputs[2 * number + 1], inputs }
    }

    /// The lane at this place in the same workgroup.
    pub fn neighbour(&self, column: usize) -> Self {
        Self::new(self.number - self.number % WORKGROUP + column, self.inputs)
    }

    pub fn floats(&self) -> ([f32; 4], [f32; 4]) {
        (self.a.map(f32::from_bits), self.b.map(f32::from_bits))
    }

    pub fn workgroup(&self) -> u32 {
        (self.number / WORKGROUP) as u32
    }
}

impl Data {
    /// Two vectors for each lane, the same each time.
    pub fn inputs(self) -> Vec<Vector> {
        (0..2 * LANES).map(|index| self.input(index)).collect()
    }

    fn input(self, index: usize) -> Vector {
        let noise = Sha256::digest((index as u32).to_le_bytes());
        let word = |byte: &dyn Fn(usize) -> u8, i: usize| u32::from_le_bytes(from_fn(|at| byte(4 * i + at)));
        from_fn(|i| {
            let random = word(&|at| noise[at], i);
            match self {
                Self::Words => word(&|at| if noise[16 + at] < 64 { 0 } else { noise[at] }, i),
                Self::Floats if index / 2 < self.exact_lanes() => {
                    (f32::from(random as i8 | 1) / 8.0).to_bits()
                }
                // Any sign and fraction, from 2 up to 512.
                Self::Floats => random & 0x83ff_ffff | 0x4000_0000,
            }
        })
    }

    pub fn exact_lanes(self) -> usize {
        if self == Self::Floats { LANES / 2 } else { LANES }
    }
}
