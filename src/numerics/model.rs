//! The settings of a GPU that results depend on.

use super::float::Rounding;

/// What an op's result depends on, apart from its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Model {
    pub rounding: Rounding,
    /// Samples per pixel, at most 8. Only `pck.cov` shows it.
    pub samples: u8,
}

impl Model {
    pub fn new(rounding: Rounding) -> Self {
        Self { rounding, samples: 1 }
    }
}
