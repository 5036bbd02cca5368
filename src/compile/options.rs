//! What a user can ask of a compilation.

use std::sync::Arc;

use crate::backend::Branching;
use crate::choice::choice;
use crate::egraph::{Price, RuleSet};
use crate::hoist::{Hoist, Limits};
use crate::ir::Shader;
use crate::isa::{Census, Core, Forms, Reg};
use crate::pass::{Pass, Passes};

/// How hard the compiler tries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Level {
    /// The naive lowering: no e-graph, and one op a group.
    O0,
    /// One greedy pass.
    O1,
    /// Several extractions and schedules, judged by the code that they give.
    #[default]
    O2,
    /// As `O2`, and then an exact search on small regions.
    O3,
}

impl Level {
    pub(crate) const ALL: &[Self] = &[Self::O0, Self::O1, Self::O2, Self::O3];
}

choice! {
    /// What makes one result better than another.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum Objective {
        /// Groups and bytes alike.
        #[default]
        Balanced = 0 "balanced",
        /// Cycles first.
        Speed = 1 "speed",
        /// Bytes first.
        Size = 2 "size",
    }
}

/// The settings of a compilation. Start from the default, and change fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// How hard to try.
    pub level: Level,
    /// The core to compile for.
    pub core: Core,
    /// Whether cycles or bytes come first.
    pub objective: Objective,
    /// The forms that the code may use, beyond those that Mesa emits.
    pub forms: Forms,
    /// The most temporary registers to use, if fewer than the core has.
    pub max_temps: Option<u32>,
    /// The first of the three shared registers that describe the driver's spill area, if it has one.
    pub spill_info: Option<u16>,
    /// How much uniform work moves out of the lanes.
    pub hoist: Hoist,
    /// The shared registers that it may move to.
    pub shared: Limits,
    /// The constants that are in shared registers from the start. Hoisting sets this.
    pub literals: Vec<(u32, Reg)>,
    /// Whether to simulate the result against the input.
    pub verify: bool,
    /// Multiplies the budget of the search at [`Level::O3`].
    pub effort: u32,
    /// The rewrite rules.
    pub rules: Arc<RuleSet>,
    /// The passes that the level may use.
    pub passes: Passes,
    /// Whether to use rules other than the lowerings.
    pub optional_rules: bool,
    /// Whether to keep the program's text after each stage.
    pub print_stages: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            level: Level::default(),
            core: Core::default(),
            objective: Objective::default(),
            forms: Forms::documented(),
            max_temps: None,
            spill_info: None,
            hoist: Hoist::None,
            shared: Limits::default(),
            literals: Vec::new(),
            verify: true,
            effort: 1,
            rules: RuleSet::shipped(),
            passes: Passes::ALL,
            optional_rules: true,
            print_stages: false,
        }
    }
}

impl Options {
    /// The passes that run. The naive lowering has none.
    pub(super) fn running(&self) -> Passes {
        if self.level == Level::O0 { Passes::NONE } else { self.passes }
    }

    pub(super) fn runs(&self, pass: Pass) -> bool {
        self.running().has(pass)
    }

    pub(super) fn temp_limit(&self, shader: &Shader) -> u32 {
        self.max_temps.unwrap_or(u32::MAX).min(shader.temp_limit(self.core).temps)
    }
}

impl Objective {
    pub(crate) fn price(self) -> Price {
        let group = match self {
            Self::Balanced => 8,
            Self::Speed => 64,
            Self::Size => 1,
        };
        Price { group, predicate: Price::PREDICATE_USUAL }
    }

    /// Boards ran faster with a real branch over uniform code from 5 or 6 ops up.
    pub(super) fn branching(self) -> Branching {
        let (uniform, divergent) = if self == Self::Size { (u32::MAX, u32::MAX) } else { (5, 48) };
        Branching { uniform, divergent }
    }

    /// Lower is better.
    pub(super) fn score(self, census: &Census) -> (u32, u32) {
        match self {
            Self::Balanced => {
                (census.bytes + self.price().group * census.groups + 2 * census.cycles, census.groups)
            }
            Self::Speed => (census.cycles, census.bytes),
            Self::Size => (census.bytes, census.cycles),
        }
    }
}
