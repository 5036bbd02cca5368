//! The ALUs, and the places for ops in a group of each.

use crate::choice::choice;

choice! {
    /// The unit that a group uses. The codes are the header's.
    pub enum Alu { Main = 0 "main", Bitwise = 2 "bitwise", Control = 3 "control" }
}

choice! {
    /// A place for an op in a group, in the order of execution.
    pub enum Phase {
        Zero = 0 "p0", One = 1 "p1", Pack = 2 "pck", Test = 3 "tst", Move = 4 "mov", Backend = 5 "backend",
        Mask = 6 "b0", Logic = 7 "b1", Shift = 8 "b2",
        Control = 9 "ctrl",
    }
}

impl Phase {
    pub fn alu(self) -> Alu {
        match self {
            Self::Mask | Self::Logic | Self::Shift => Alu::Bitwise,
            Self::Control => Alu::Control,
            _ => Alu::Main,
        }
    }

    /// The phase's place among those of its unit.
    pub(super) fn index(self) -> usize {
        match self {
            Self::Zero | Self::Mask | Self::Control => 0,
            Self::One | Self::Logic => 1,
            Self::Pack | Self::Shift => 2,
            Self::Test => 3,
            Self::Move => 4,
            Self::Backend => 5,
        }
    }
}

impl Alu {
    pub fn phases(self) -> &'static [Phase] {
        match self {
            Self::Main => &[Phase::Zero, Phase::One, Phase::Pack, Phase::Test, Phase::Move, Phase::Backend],
            Self::Bitwise => &[Phase::Mask, Phase::Logic, Phase::Shift],
            Self::Control => &[Phase::Control],
        }
    }
}
