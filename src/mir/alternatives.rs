//! The ops that selection could have taken for each value, for a later stage that knows more about the groups.

use super::op::{Op, ValueNumber};

/// By value number, each single op that computes it and leaves p0 alone. The one that the program has comes first.
/// Their virtual registers name values, as [`ValueNumber::word`] makes them.
#[derive(Default)]
pub struct Alternatives(pub Vec<Vec<Op>>);

impl Alternatives {
    pub fn of(&self, value: ValueNumber) -> &[Op] {
        self.0.get(value.0 as usize).map_or(&[], Vec::as_slice)
    }
}
