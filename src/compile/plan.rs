//! The choices that no estimate makes well.

use super::options::{Objective, Options};
use crate::backend::{Coalescing, Repeats};
use crate::egraph::Price;
use crate::pass::Pass;

/// The temps that CSE leaves to the packer, which needs two values live at once to pair their ops.
pub const PACKER_RESERVE: u32 = 2;

/// How to compile a shader once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Plan {
    /// The temps that the result should keep to.
    pub budget: u32,
    /// The temps that the passes may fill, by the pressure model. Fewer than the budget where vectors leave gaps.
    pub room: u32,
    /// The words that the IR may have live once its loads are merged.
    pub burst_room: u32,
    pub price: Price,
    pub reorders: bool,
    pub hoists_from_loops: bool,
    /// Values are computed again at any price to keep to the budget, and not only to fit the limit.
    pub budget_is_hard: bool,
    pub spills: bool,
    pub repeats: Repeats,
    pub coalescing: Coalescing,
    /// How many ways of packing each block are tried.
    pub tactics: usize,
    /// The steps of the exact search in each region.
    pub exact_fuel: u32,
}

pub type Variation = fn(&mut Plan);

impl Plan {
    /// What `-O2` tries, each on top of the best so far. docs/results.md says what each earns.
    pub const VARIATIONS: &[Variation] = &[
        // Only packing shows how well predicated moves pair.
        |plan| plan.price.predicate = Price::PREDICATE_CHEAP,
        // A repeat saves bytes, but no ALU work can go beside it.
        |plan| {
            if plan.repeats == Repeats::InPlace {
                plan.repeats = Repeats::Gathered
            }
        },
    ];

    pub fn new(options: &Options, budget: u32) -> Self {
        Self {
            budget,
            room: budget,
            burst_room: budget,
            price: options.objective.price(),
            reorders: options.runs(Pass::Reorder),
            budget_is_hard: false,
            hoists_from_loops: options.runs(Pass::LoopInvariants) && options.objective != Objective::Size,
            spills: false,
            repeats: if options.runs(Pass::Repeats) { Repeats::InPlace } else { Repeats::Never },
            coalescing: if options.passes.has(Pass::OverlapVectors) {
                Coalescing::Overlapping
            } else {
                Coalescing::Within
            },
            tactics: 1,
            exact_fuel: 0,
        }
    }

    /// For when the allocator needed so many temps more than the pressure model allowed for.
    pub fn with_gaps(self, gaps: u32) -> Self {
        Self {
            room: self.room.saturating_sub(gaps),
            coalescing: self.coalescing.min(Coalescing::Within),
            ..self
        }
    }

    /// For a shader that barely fits: no load is merged, nothing leaves a loop, and vectors stay short.
    pub fn frugal(self) -> Self {
        Self {
            burst_room: 0,
            // A predicated move holds its register from the first copy on.
            price: Price { predicate: Price::PREDICATE_DEAR, ..self.price },
            reorders: true,
            hoists_from_loops: false,
            coalescing: Coalescing::ShortVectors,
            ..self
        }
    }
}
