//! Tries strategies, and keeps the best result. Budgets are counts, so an input always gives the same bytes.

use std::rc::Rc;

use super::pipeline::{self, Exploration, Outcome, Selection};
use super::strategy::Strategy;
use super::{Level, Options};
use crate::backend::Repeats;
use crate::backend::prepare::Lifetimes;
use crate::egraph::Price;
use crate::error::{Error, Result};
use crate::ir::{Shader, Stage};
use crate::isa::Census;

/// Past this many temps, fewer tasks fit on a core.
const FREE_TEMPS: u32 = 24;
/// Twice the temps of any core. Packing and assignment are slow with more than this live, and cannot succeed.
const HOPELESS: u32 = 496;
/// The registers that the first attempt to spill leaves for the spill code and for gaps.
const SPILL_MARGIN: u32 = 3;
/// The ops that `-O2` may schedule for its variations, and pack for its tactics. A large shader gets fewer tries.
const VARIATION_OPS: usize = 5000;
const TACTIC_OPS: usize = 5000;
/// Past this a program outgrows the processor's caches, and each try costs more an op.
const HUGE_OPS: usize = 20_000;
/// How many times as many tactics `-O3` gets. More variations would gain less, in more time.
const DEEP_EFFORT: usize = 3;
/// The steps of the exact search in each region, at an effort of 1.
const EXACT_STEPS: u32 = 100_000;

struct Best {
    outcome: Outcome,
    strategy: Strategy,
    census: Census,
    score: Score,
}

impl Best {
    fn figures(&self) -> [u32; 4] {
        [self.census.bytes, self.census.groups, self.census.cycles, self.outcome.assignment.temps]
    }
}

/// Lower is better, field by field.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Score {
    temps_past_budget: u32,
    objective: (u32, u32),
}

/// A selection, and the settings that led to it.
#[derive(Clone)]
struct Selected {
    burst_limit: u32,
    price: Price,
    selection: Rc<Selection>,
}

struct Search<'a> {
    shader: &'a Shader,
    options: &'a Options,
    temp_limit: u32,
    /// By burst limit. Those that came out alike are one.
    explorations: Vec<(u32, Rc<Exploration>)>,
    selections: Vec<Selected>,
    tried: Vec<Strategy>,
    /// No result may have more of any of [`Best::figures`].
    ceiling: Option<[u32; 4]>,
}

pub fn search(shader: &Shader, options: &Options) -> Result<Outcome> {
    let mut search = Search {
        shader,
        options,
        temp_limit: options.temp_limit(shader),
        explorations: Vec::new(),
        selections: Vec::new(),
        tried: Vec::new(),
        ceiling: None,
    };
    // The input's own order shows how many registers the shader can be expected to take.
    let needed = Lifetimes::new(&pipeline::prepare(shader, Level::O0, 0)).profile().peak();
    let mut first = Strategy::first(options, needed.max(FREE_TEMPS).min(search.temp_limit));
    if needed > HOPELESS {
        first = search.for_crowded(first)?;
    }
    let mut best = search.attempt(first)?.expect("nothing was tried before");
    if options.level > Level::O0 {
        search.economize(&mut best)?;
    }
    search.squeeze(&mut best)?;
    if options.level > Level::O1 {
        search.vary(&mut best)?;
        search.try_tactics(&mut best, 1)?;
    }
    if options.level > Level::O2 {
        search.deepen(&mut best)?;
    }
    Ok(best.outcome)
}

impl Search<'_> {
    fn exploration(&mut self, burst_limit: u32) -> Result<Rc<Exploration>> {
        if let Some((_, known)) = self.explorations.iter().find(|it| it.0 == burst_limit) {
            return Ok(Rc::clone(known));
        }
        let shader = pipeline::prepare(self.shader, self.options.level, burst_limit);
        let exploration = match self.explorations.iter().find(|it| it.1.shader == shader) {
            Some((_, alike)) => Rc::clone(alike),
            None => Rc::new(pipeline::explore(shader, self.options)?),
        };
        self.explorations.push((burst_limit, Rc::clone(&exploration)));
        Ok(exploration)
    }

    /// Gives the first selection that had the same program.
    fn selection(&mut self, burst_limit: u32, price: Price) -> Result<Selected> {
        let exploration = self.exploration(burst_limit)?;
        let is_known =
            |it: &&Selected| it.price == price && Rc::ptr_eq(&it.selection.exploration, &exploration);
        let selection = match self.selections.iter().find(is_known) {
            Some(known) => Rc::clone(&known.selection),
            None => Rc::new(pipeline::select(&exploration, price)?),
        };
        let new = Selected { burst_limit, price, selection };
        let alike =
            self.selections.iter().find(|it| it.selection.program.ops().eq(new.selection.program.ops()));
        let first = alike.unwrap_or(&new).clone();
        self.selections.push(new);
        Ok(first)
    }

    /// `None` if the strategy comes to the same as one that was tried.
    fn attempt(&mut self, mut strategy: Strategy) -> Result<Option<Best>> {
        let Selected { burst_limit, price, selection } =
            self.selection(strategy.burst_limit, strategy.price)?;
        if self.shader.stage != Stage::Vertex && strategy.repeats != Repeats::Never {
            strategy.repeats = Repeats::InPlace(2);
        }
        let essence = Strategy { burst_limit, price, ..strategy };
        if self.tried.contains(&essence) {
            return Ok(None);
        }
        self.tried.push(essence);
        let outcome = pipeline::schedule(&selection, self.options, &strategy)?;
        let census = Census::of(&outcome.code.groups);
        let score = Score {
            temps_past_budget: outcome.assignment.temps.saturating_sub(strategy.budget),
            objective: self.options.objective.score(&census),
        };
        Ok(Some(Best { outcome, strategy, census, score }))
    }

    fn challenge(&mut self, best: &mut Best, strategy: Strategy) -> Result<()> {
        if let Some(better) = self.attempt(strategy)?.filter(|it| self.beats(it, best)) {
            *best = better;
        }
        Ok(())
    }

    fn economize(&mut self, best: &mut Best) -> Result<()> {
        let mut strategy = best.strategy;
        // A quick compilation accepts a near miss, unless the shader would then not fit.
        let room = self.temp_limit - strategy.budget;
        let slack = if self.options.level == Level::O1 { (strategy.budget / 8).min(room) } else { 0 };
        for change in Strategy::ECONOMIES {
            if best.score.temps_past_budget > slack {
                change(&mut strategy);
                self.challenge(best, strategy)?;
            }
        }
        Ok(())
    }

    /// The last resorts, for a shader that does not fit the temps that there are.
    fn squeeze(&mut self, best: &mut Best) -> Result<()> {
        let (limit, temps) = (self.temp_limit, |best: &Best| best.outcome.assignment.temps);
        let frugal = best.strategy.frugal();
        if temps(best) > limit {
            self.challenge(best, frugal)?;
        }
        let mut margin = SPILL_MARGIN;
        while temps(best) > limit && self.options.spill_info.is_some() && margin / 2 <= limit.max(1) {
            self.challenge(best, frugal.spilling_to(limit.saturating_sub(margin)))?;
            margin += 1 + margin / 2;
        }
        if temps(best) <= limit { Ok(()) } else { Err(self.too_few_temps(temps(best))) }
    }

    /// Says whose limit is in the way, and advises only what can lift it.
    fn too_few_temps(&self, needed: u32) -> Error {
        let (limit, hardware) = (self.temp_limit, self.shader.temp_limit(self.options.core));
        let spills = self.options.spill_info.is_some();
        let mut message = if spills {
            format!("{limit} temps are too few even with spills; the best attempt took {needed}")
        } else {
            format!("the shader needs {needed} temps, and may use {limit}")
        };
        if needed > hardware.temps && limit < self.options.core.max_temps() {
            message += &format!("; the limit of {hardware} is {}", hardware.temps);
        }
        let is_lowered = needed > hardware.temps && needed <= self.options.core.max_temps();
        let remedies = [
            (needed <= hardware.temps, "allow more with --max-temps"),
            (is_lowered && self.shader.workgroup_size.is_some(), "make the workgroup smaller"),
            (
                is_lowered && self.shader.workgroup_size.is_none(),
                "give the workgroup's size (`workgroup_size: X, Y, Z` at the top of PCO IR, \
                 `workgroup-size N` in rogueopt's IR, or a log with NIR)",
            ),
            (!spills, "name the driver's spill area with --spill-info"),
        ];
        let remedies: Vec<&str> =
            remedies.into_iter().filter_map(|(helps, remedy)| helps.then_some(remedy)).collect();
        Error { help: (!remedies.is_empty()).then(|| remedies.join(", or ")), ..Error::new(message) }
    }

    /// A shader that no order can fit must spill from the first attempt on, or else is refused at once.
    fn for_crowded(&mut self, strategy: Strategy) -> Result<Strategy> {
        let selection = self.selection(strategy.burst_limit, strategy.price)?.selection;
        let (needed, limit) = (pipeline::least_registers(&selection), self.temp_limit);
        match self.options.spill_info {
            _ if needed <= HOPELESS => Ok(Strategy { reorders: true, ..strategy }),
            Some(_) => Ok(strategy.frugal().spilling_to(limit.saturating_sub(SPILL_MARGIN))),
            None => Err(self.too_few_temps(needed)),
        }
    }

    fn vary(&mut self, best: &mut Best) -> Result<()> {
        let ops = best.outcome.selection.program.ops().count().max(1);
        let fewest = if ops > HUGE_OPS { 1 } else { 3 };
        let most = self.tried.len() + (VARIATION_OPS / ops).max(fewest);
        for change in Strategy::VARIATIONS {
            if self.tried.len() < most {
                let mut strategy = best.strategy;
                change(&mut strategy);
                self.challenge(best, strategy)?;
            }
        }
        Ok(())
    }

    fn try_tactics(&mut self, best: &mut Best, effort: usize) -> Result<()> {
        let ops = best.outcome.selection.program.ops().count().max(1);
        // A block's best packing may be one that the registers do not allow, so fewer tactics get a turn too.
        let (before, tactics) = (best.strategy.tactics, effort * (TACTIC_OPS / ops).clamp(4, 32));
        for (tactics, spared) in [(tactics, 0), (tactics, 1), (3, 0)] {
            if best.strategy.tactics == before {
                self.challenge(
                    best,
                    Strategy { tactics, limit: best.strategy.limit.saturating_sub(spared), ..best.strategy },
                )?;
            }
        }
        Ok(())
    }

    /// Goes on from `-O2`. Nothing may get worse.
    fn deepen(&mut self, best: &mut Best) -> Result<()> {
        self.ceiling = Some(best.figures());
        self.try_tactics(best, DEEP_EFFORT)?;
        self.search_exactly(best)?;
        self.save_temps(best)
    }

    fn search_exactly(&mut self, best: &mut Best) -> Result<()> {
        let exact_budget = self.options.effort.saturating_mul(EXACT_STEPS);
        let Some(mut exact) = self.attempt(Strategy { exact_budget, ..best.strategy })? else {
            return Ok(());
        };
        if self.beats(&exact, best) {
            *best = exact;
        } else {
            // What was found costs temps or bytes. The regions in which nothing was found keep their proofs.
            for region in exact.outcome.regions.iter_mut().filter(|it| it.groups < it.groups_before) {
                (region.groups, region.proved) = (region.groups_before, false);
            }
            best.outcome.regions = exact.outcome.regions;
        }
        Ok(())
    }

    /// The allocator stops at the first assignment within its budget. This asks for fewer temps while they cost nothing.
    fn save_temps(&self, best: &mut Best) -> Result<()> {
        let orders = best.strategy.assignment_orders;
        while let Some((assignment, code)) = pipeline::with_fewer_temps(&best.outcome, self.options, orders)?
        {
            let (old, new) = (best.census, Census::of(&code.groups));
            if new.bytes > old.bytes || new.groups > old.groups || new.cycles > old.cycles {
                break;
            }
            (best.outcome.assignment, best.outcome.code, best.census) = (assignment, code, new);
        }
        Ok(())
    }

    fn beats(&self, challenger: &Best, best: &Best) -> bool {
        let is_below = |ceiling| challenger.figures().into_iter().zip(ceiling).all(|(it, most)| it <= most);
        challenger.score < best.score && self.ceiling.is_none_or(is_below)
    }
}
