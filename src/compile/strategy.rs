//! The choices that no estimate makes well.

use super::{Level, Objective, Options};
use crate::backend::{Coalescing, Repeats};
use crate::egraph::Price;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Strategy {
    /// The temps that a result may use at no cost.
    pub budget: u32,
    /// The registers that the IR may need once its loads are merged.
    pub burst_limit: u32,
    pub price: Price,
    /// The registers that sharing and packing may bring into use. Vectors leave gaps, and vertex inputs
    /// add room, so it may differ from the budget.
    pub limit: u32,
    /// How many of those sharing leaves to the packer.
    pub share_reserve: u32,
    pub reorders: bool,
    pub hoists: bool,
    /// Spills until no more than `limit` registers are live.
    pub spills: bool,
    pub repeats: Repeats,
    pub coalescing: Coalescing,
    /// How many ways of packing each block are tried.
    pub tactics: usize,
    /// In how many orders registers may be handed out.
    pub assignment_orders: usize,
    /// The steps of the exact search in each region.
    pub exact_budget: u32,
}

pub type Change = fn(&mut Strategy);

impl Strategy {
    /// What `-O2` tries, each on top of the best so far. Those that most often help come first.
    pub const VARIATIONS: &[Change] = &[
        |it| it.price.predicate = Price::PREDICATE_CHEAP,
        |it| it.repeats = Repeats::Gathered,
        // Longer bursts, at the risk of a result that is over its budget.
        |it| it.burst_limit += 12,
        // The profile overestimates where vertex inputs can serve as temps.
        |it| it.limit += 2,
        |it| it.share_reserve = 0,
        |it| it.reorders = false,
        // Shorter bursts leave more registers for sharing and pairing.
        |it| it.burst_limit = it.budget.saturating_sub(6),
        |it| it.repeats = Repeats::InPlace(4),
        |it| it.price.predicate = Price::PREDICATE_DEAR,
        |it| it.coalescing = Coalescing::Within,
        |it| it.share_reserve = 7,
        // Another balance of groups and bytes gives another extraction.
        |it| it.price.group = if it.price.group < 32 { 2 + 4 * it.price.group } else { 2 },
        |it| it.limit += 4,
        |it| it.repeats = Repeats::Never,
    ];

    /// What is tried, each on top of the last, while a result needs more temps than the budget.
    pub const ECONOMIES: &[Change] = &[
        |it| it.limit = it.limit.saturating_sub(2),
        |it| (it.limit, it.coalescing) = (it.limit.saturating_sub(2), Coalescing::Within),
        |it| it.coalescing = Coalescing::ShortVectors,
        |it| it.burst_limit = 0,
        // A predicated move holds its register from the first copy on.
        |it| (it.limit, it.price.predicate) = (it.limit / 2, Price::PREDICATE_DEAR),
    ];

    /// Trades no register for code.
    pub fn frugal(self) -> Self {
        Self { reorders: true, limit: 0, coalescing: Coalescing::ShortVectors, hoists: false, ..self }
    }

    pub fn spilling_to(self, limit: u32) -> Self {
        Self { spills: true, burst_limit: 0, limit, ..self }
    }

    pub fn first(options: &Options, budget: u32) -> Self {
        let naive = options.level == Level::O0;
        Self {
            budget,
            burst_limit: budget,
            price: options.objective.price(),
            limit: budget,
            share_reserve: 3,
            reorders: !naive,
            hoists: options.objective != Objective::Size,
            spills: false,
            repeats: if naive { Repeats::Never } else { Repeats::InPlace(2) },
            coalescing: Coalescing::Overlapping,
            tactics: 1,
            assignment_orders: if options.level > Level::O1 { 40 } else { 6 },
            exact_budget: 0,
        }
    }
}
