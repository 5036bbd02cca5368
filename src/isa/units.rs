//! What a group of the main ALU can hold: its units, and the buses between them.
//!
//! ```text
//! s0..s2 ─▶ phase 0 ─ ft0 ─┬─▶ pack ─ ft2 ─┐
//! any slot ────────── fte ─┤               ├─▶ move ─▶ w0, w1 ─▶ registers, backend
//! s3..s5 ─▶ phase 1 ─ ft1 ─┴─▶ test ───────┘
//! ```
//!
//! The router builds groups from this table. Extraction's costs, the packer's priorities and the lower bounds
//! estimate from it.

use super::group::Bus;
use super::phase::Phase;
use super::table::Opcode;

/// A part of a group that ops compete for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// Either of phases 0 and 1.
    Arithmetic,
    /// Phase 0, which alone has the integer ops and the unpack. Taking it takes one of [`Unit::Arithmetic`] too.
    PhaseZero,
    Pack,
    Test,
    /// Either half of the conditional move.
    Move,
    /// Either of w0 and w1.
    Output,
    Backend,
}

pub struct UnitInfo {
    /// How many a group has.
    pub count: u32,
    /// The buses that it takes operands from, in the router's order of preference.
    pub reads: &'static [Bus],
    pub drives: &'static [Bus],
    /// The tenths of a group that an op here can expect to cost, once it is packed with others.
    pub share: u32,
}

const ANY_BUS: &[Bus] = &[Bus::Ft0, Bus::Fte, Bus::Ft1, Bus::Ft2];

impl Unit {
    pub const ALL: [Self; 7] =
        [Self::Arithmetic, Self::PhaseZero, Self::Pack, Self::Test, Self::Move, Self::Output, Self::Backend];

    /// The buses of the test's left operand, and of its right one.
    pub const TEST_SIDES: [&[Bus]; 2] = [&[Bus::Ft0, Bus::Fte], &[Bus::Fte, Bus::Ft1]];

    #[rustfmt::skip]
    pub const fn info(self) -> UnitInfo {
        use Bus::{Ft0, Ft1, Ft2, Fte};
        let (count, reads, drives, share): (_, &[Bus], &[Bus], _) = match self {
            Self::Arithmetic => (2, &[],              &[Ft0, Ft1],  6),
            Self::PhaseZero  => (1, &[],              &[Ft0],       8),
            Self::Pack       => (1, &[Ft0, Fte],      &[Ft2],       6),
            Self::Test       => (1, &[Ft0, Fte, Ft1], &[],         10),
            Self::Move       => (2, ANY_BUS,          &[],          8),
            Self::Output     => (2, ANY_BUS,          &[],          4),
            Self::Backend    => (1, &[],              &[],         10),
        };
        UnitInfo { count, reads, drives, share }
    }

    /// The unit of an op of phase 0 or 1.
    pub fn of(op: Opcode) -> Self {
        if op.info().phases.contains(&Phase::One) { Self::Arithmetic } else { Self::PhaseZero }
    }

    /// Whether a result of this unit can reach the other within a group.
    pub fn feeds(self, user: Self) -> bool {
        let is_on_bus = self.info().drives.iter().any(|bus| user.info().reads.contains(bus));
        is_on_bus || matches!(user, Self::Output | Self::Backend)
    }

    /// Whether an op that takes this unit thereby takes the other.
    pub fn occupies(self, other: Self) -> bool {
        self == other || (self, other) == (Self::PhaseZero, Self::Arithmetic)
    }

    /// The fewest groups that have room for so many uses of each unit.
    pub fn groups_for(uses: impl Fn(Self) -> u32) -> u32 {
        Self::ALL.into_iter().map(|unit| uses(unit).div_ceil(unit.info().count)).fold(0, u32::max)
    }
}

#[cfg(test)]
mod tests {
    use super::{Opcode, Unit};

    #[test]
    fn results_flow_only_toward_the_outputs() {
        assert!(Unit::Arithmetic.feeds(Unit::Test) && Unit::Pack.feeds(Unit::Move));
        assert!(Unit::Move.feeds(Unit::Backend));
        assert!(!Unit::Arithmetic.feeds(Unit::Arithmetic) && !Unit::Pack.feeds(Unit::Test));
    }

    #[test]
    fn a_group_holds_two_float_ops_but_one_integer_op() {
        let groups = |ops: &[Opcode]| {
            Unit::groups_for(|unit| ops.iter().filter(|&&op| Unit::of(op).occupies(unit)).count() as u32)
        };
        assert_eq!(groups(&[Opcode::Fadd, Opcode::Fmad]), 1);
        assert_eq!(groups(&[Opcode::Imadd32, Opcode::Imadd32]), 2);
        assert_eq!(groups(&[Opcode::Imadd32, Opcode::Fadd, Opcode::Fmul]), 2);
    }
}
