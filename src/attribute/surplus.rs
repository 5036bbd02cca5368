//! The causes that Mesa has in part.
//!
//! To turn one off would give worse code than Mesa's, and so too much credit. So these are on from the start, and each
//! is credited with Mesa's surplus of some kinds of group.

use crate::explain::unread_writes;
use crate::isa::{Bank, Group, Instr, Opcode};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Surplus {
    UnreadMove,
    OperandMove,
    OtherMove,
    Control,
    Test,
}

impl Surplus {
    pub const ALL: [Self; 5] =
        [Self::UnreadMove, Self::OperandMove, Self::OtherMove, Self::Control, Self::Test];

    /// The name of the pass or the rule that is credited.
    pub fn cause(self) -> &'static str {
        match self {
            Self::UnreadMove | Self::OperandMove | Self::OtherMove => "fewer-moves",
            Self::Control => "light-branches",
            Self::Test => "fold-condition",
        }
    }

    /// Its own name and description, if it is only a part of its cause.
    pub fn part(self) -> Option<(&'static str, &'static str)> {
        match self {
            Self::UnreadMove => {
                Some(("unread", "no move that nothing reads, such as those that pad a sample's coordinates"))
            }
            Self::OperandMove => {
                Some(("operands", "an op reads a shared, coefficient or special register itself"))
            }
            Self::OtherMove => Some(("coalescing", "a value is computed in the register where it is needed")),
            Self::Control | Self::Test => None,
        }
    }

    /// The kind of each group, if it is of one.
    pub fn of_each(groups: &[Group]) -> Vec<Option<Self>> {
        let kind = |(group, is_unread): (&Group, bool)| {
            let has = |is_meant: fn(Opcode) -> bool| group.ops().any(|(_, instr)| is_meant(instr.op));
            let is_move = group.ops().map(|(_, instr)| instr).eq([Instr::new(Opcode::Mbyp)]);
            let is_from_lane = group.sources[0]
                .is_some_and(|reg| matches!(reg.bank, Bank::Temp | Bank::VertexIn | Bank::Const));
            let kinds = [
                (is_move && is_unread, Self::UnreadMove),
                (is_move && !is_from_lane, Self::OperandMove),
                (is_move, Self::OtherMove),
                (has(|op| op == Opcode::Br || op.is_mask_op()), Self::Control),
                (has(|op| matches!(op, Opcode::Tst | Opcode::Movc)), Self::Test),
            ];
            kinds.into_iter().find_map(|(fits, kind)| fits.then_some(kind))
        };
        groups.iter().zip(unread_writes(groups)).map(kind).collect()
    }
}
