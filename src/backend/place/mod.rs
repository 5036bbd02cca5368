//! Decides where each value is computed and how long it is kept, within a number of temps.
//!
//! The passes first lower the pressure until it fits, each at a higher price than the last: another order is free,
//! computing a value again costs ops, and a spill costs memory accesses. What room is then left goes to saving ops.

mod coalesce;
mod cse;
mod rematerialize;
mod reorder;
mod repeat;
mod spill;

pub use coalesce::Coalescing;
pub use repeat::Repeats;

use crate::mir::{Kind, Op, Operand, Program, Ranges, drop_dead_ops};

/// The ops with which a value is computed again to keep to the budget, and to fit at all.
const MOST_OPS_FOR_BUDGET: usize = 2;
const MOST_OPS_TO_FIT: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placement {
    /// Off at `-O0`, where the ops stay as they are written unless they would not fit.
    pub reorders: bool,
    /// The temps past which cheap values are computed again, and those past which any is.
    pub rematerialization: Option<[u32; 2]>,
    /// The temps past which values go to memory, and the first shared register that describes the spill area.
    pub spilling: Option<(u32, u16)>,
    /// The temps that CSE may fill.
    pub cse: Option<u32>,
    /// Whether CSE also moves values out of loops.
    pub hoists: bool,
    pub coalescing: Coalescing,
    pub repeats: Repeats,
}

pub struct Placed {
    pub program: Program,
    /// For each lane.
    pub spill_bytes: u32,
}

pub fn place(mut program: Program, placement: &Placement) -> Placed {
    if placement.repeats != Repeats::Never {
        repeat::repeat_outputs(&mut program, placement.repeats);
    }
    if placement.reorders {
        reorder::reorder(&mut program);
    }
    if placement.repeats != Repeats::Never {
        repeat::spread_fills(&mut program);
    }
    let mut has_copies = false;
    if let Some([budget, limit]) = placement.rematerialization
        && program.vreg_count > budget as usize
        && Ranges::new(&program).pressure(&program).peak() > budget
    {
        has_copies |= rematerialize::rematerialize(&mut program, budget, MOST_OPS_FOR_BUDGET);
        has_copies |= rematerialize::rematerialize(&mut program, limit, MOST_OPS_TO_FIT);
    }
    let spill_bytes = placement.spilling.map_or(0, |(temps, info)| spill::spill(&mut program, temps, info));
    if let Some(temps) = placement.cse {
        cse::eliminate_common_values(&mut program, temps, placement.hoists);
        if has_copies {
            drop_dead_ops(&mut program);
        }
    }
    coalesce::coalesce(&mut program, placement.coalescing);
    if placement.repeats != Repeats::Never {
        repeat::repeat_copies(&mut program);
    }
    discard_unread_halves(&mut program);
    Placed { program, spill_bytes }
}

/// The half of a wide result that nothing reads needs neither a register nor an output of its group.
fn discard_unread_halves(program: &mut Program) {
    let reads = program.count(Op::uses);
    for op in program.ops_mut().filter(|op| matches!(op.kind, Kind::Alu(_)) && op.results.len() == 2) {
        let unread =
            op.results.iter_mut().find(|half| half.vreg().is_some_and(|vreg| reads[vreg.index()] == 0));
        unread.into_iter().for_each(|half| *half = Operand::Unused);
    }
}
