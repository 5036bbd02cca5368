//! The choices that no estimate makes well, and the search among them.

use super::pipeline::{Outcome, Selection, schedule, select};
use super::{Level, Objective, Options};
use crate::backend::Repeats;
use crate::backend::prepare::{Lifetimes, drop_dead_code};
use crate::error::{Error, Result};
use crate::ir::Shader;
use crate::isa::Census;

/// Past this many temps, fewer tasks fit on a core.
const FREE_TEMPS: u32 = 24;

#[derive(Clone, Copy, Debug)]
pub struct Strategy {
    /// The temps that a result may use at no cost.
    pub budget: u32,
    /// The registers that sharing and packing may bring into use. Vectors leave gaps, so it may be lower.
    pub limit: u32,
    /// How many of those sharing leaves to the packer.
    pub share_reserve: u32,
    pub reorders: bool,
    pub hoists: bool,
    pub repeats: Repeats,
    pub longest_vector: usize,
    pub tactics: usize,
    pub assign_rounds: usize,
}

struct Search<'a> {
    shader: &'a Shader,
    options: &'a Options,
    budget: u32,
    best: Option<(Outcome, (u32, (u32, u32)))>,
}

pub fn search(shader: &Shader, options: &Options) -> Result<Outcome> {
    let mut live = shader.clone();
    drop_dead_code(&mut live);
    // The input's own order shows how many registers the shader can be expected to take.
    let budget = Lifetimes::new(&live).profile().peak().max(FREE_TEMPS).min(options.temp_limit());
    let mut search = Search { shader, options, budget, best: None };
    let naive = options.level == Level::O0;
    let first = Strategy {
        budget,
        limit: budget,
        share_reserve: 3,
        reorders: !naive,
        hoists: options.objective != Objective::Size,
        repeats: if naive || options.objective == Objective::Speed {
            Repeats::Never
        } else {
            Repeats::InPlace(3)
        },
        longest_vector: 16,
        tactics: if options.level > Level::O1 { 4 } else { 1 },
        assign_rounds: 6,
    };
    let selection = select(shader, options, budget)?;
    search.attempt(&selection, first)?;
    if search.excess() > 0 && !naive {
        let frugal = select(shader, options, 0)?;
        search.attempt(&frugal, Strategy { longest_vector: 0, ..first })?;
        search.squeeze(&frugal, first)?;
    } else {
        search.squeeze(&selection, first)?;
    }
    search.finish()
}

impl Search<'_> {
    fn excess(&self) -> u32 {
        self.best.as_ref().map_or(u32::MAX, |best| best.1.0)
    }

    fn temps(&self) -> u32 {
        self.best.as_ref().map_or(u32::MAX, |best| best.0.assignment.temps)
    }

    fn offer(&mut self, outcome: Outcome) -> u32 {
        let excess = outcome.assignment.temps.saturating_sub(self.budget);
        let score = (excess, self.options.objective.score(&Census::of(&outcome.code.groups)));
        if self.best.as_ref().is_none_or(|best| score < best.1) {
            self.best = Some((outcome, score));
        }
        excess
    }

    /// Lowers the limit for as long as the result overshoots the budget.
    fn attempt(&mut self, selection: &Selection, mut strategy: Strategy) -> Result<()> {
        for _ in 0..if self.options.level == Level::O0 { 1 } else { 3 } {
            let excess = self.offer(schedule(self.shader, selection, self.options, &strategy, None)?);
            if excess == 0 {
                break;
            }
            strategy.limit = strategy.limit.saturating_sub(excess + 1);
        }
        Ok(())
    }

    /// The last resorts, for a shader that does not fit the temps that there are.
    fn squeeze(&mut self, selection: &Selection, strategy: Strategy) -> Result<()> {
        let limit = self.options.temp_limit();
        let mut strategy = Strategy {
            reorders: true,
            limit: 0,
            share_reserve: u32::MAX,
            longest_vector: 0,
            assign_rounds: 12,
            ..strategy
        };
        if self.temps() > limit {
            self.offer(schedule(self.shader, selection, self.options, &strategy, None)?);
        }
        let mut margin = 3;
        while self.temps() > limit && self.options.spill_info.is_some() && margin / 2 <= limit {
            (strategy.limit, strategy.share_reserve) = (limit.saturating_sub(margin), 2);
            let outcome = schedule(self.shader, selection, self.options, &strategy, Some(strategy.limit))?;
            self.offer(outcome);
            margin += 1 + margin / 2;
        }
        Ok(())
    }

    fn finish(self) -> Result<Outcome> {
        let (temps, limit) = (self.temps(), self.options.temp_limit());
        match self.best {
            Some((outcome, _)) if temps <= limit => Ok(outcome),
            _ if self.options.spill_info.is_some() => Err(Error::new(format!(
                "the shader needs {temps} temps even with spills, and may use {limit}"
            ))),
            _ => Err(Error::new(format!("the shader needs {temps} temps, and may use {limit}"))
                .help("allow more with --max-temps, or name the driver's spill area with --spill-info")),
        }
    }
}
