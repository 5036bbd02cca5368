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

use std::rc::Rc;

use crate::mir::{Kind, Liveness, Op, Operand, Program, drop_dead_ops};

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
    pub coalescing: Option<Coalescing>,
    pub repeats: Repeats,
}

#[derive(Clone)]
pub struct Placed {
    pub program: Rc<Program>,
    /// For each lane.
    pub spill_bytes: u32,
    /// The pressure that the passes which lower it have left. Coalescing may still lower it.
    pub pressure: u32,
}

/// Remembers the placements of one program. Many plans share one, and nearly all share its order.
#[derive(Default)]
pub struct Placer {
    ordered: Vec<((bool, Repeats), Program)>,
    placed: Vec<(Placement, Placed)>,
}

/// The value for a key, which is made if it is new.
fn remembered<K: PartialEq, V: Clone>(known: &mut Vec<(K, V)>, key: K, make: impl FnOnce() -> V) -> V {
    let place = known.iter().position(|(other, _)| *other == key).unwrap_or(known.len());
    if place == known.len() {
        known.push((key, make()));
    }
    known[place].1.clone()
}

impl Placer {
    pub fn place(&mut self, program: &Program, placement: &Placement) -> Placed {
        let Placement { reorders, repeats, .. } = *placement;
        // Evict the placements that no result refers to: their plans have lost, and they are large.
        self.placed.retain(|(known, placed)| known == placement || Rc::strong_count(&placed.program) > 1);
        remembered(&mut self.placed, *placement, || {
            let ordered = remembered(&mut self.ordered, (reorders, repeats), || {
                order(program.clone(), reorders, repeats)
            });
            place(ordered, placement)
        })
    }
}

/// The passes that do not depend on the number of temps.
fn order(mut program: Program, reorders: bool, repeats: Repeats) -> Program {
    if repeats != Repeats::Never {
        repeat::repeat_outputs(&mut program, repeats);
    }
    if reorders {
        reorder::reorder(&mut program);
    }
    if repeats != Repeats::Never {
        repeat::spread_fills(&mut program);
    }
    program
}

fn place(mut program: Program, placement: &Placement) -> Placed {
    let (mut liveness, mut has_copies) = (Liveness::of(&program), false);
    if let Some([budget, limit]) = placement.rematerialization
        && liveness.pressure.peak() > budget
    {
        for (temps, most_ops) in [(budget, MOST_OPS_FOR_BUDGET), (limit, MOST_OPS_TO_FIT)] {
            has_copies |= rematerialize::rematerialize(&mut program, &mut liveness, temps, most_ops);
        }
    }
    let spill = |(temps, info)| spill::spill(&mut program, &mut liveness, temps, info);
    let (spill_bytes, pressure) = (placement.spilling.map_or(0, spill), liveness.pressure.peak());
    if let Some(temps) = placement.cse {
        cse::eliminate_common_values(&mut program, liveness, temps, placement.hoists);
        if has_copies {
            drop_dead_ops(&mut program);
        }
    }
    if let Some(coalescing) = placement.coalescing {
        coalesce::coalesce(&mut program, coalescing);
    }
    if placement.repeats != Repeats::Never {
        repeat::repeat_copies(&mut program);
    }
    discard_unread_halves(&mut program);
    Placed { program: Rc::new(program), spill_bytes, pressure }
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
