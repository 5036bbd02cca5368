//! Tries plans, and keeps the best result. Budgets are counts, so an input always gives the same bytes.

use std::rc::Rc;

use super::options::{Level, Options};
use super::pipeline::{self, Attempt, Exploration, Outcome, Selection};
use super::plan::{PACKER_RESERVE, Plan};
use super::shortage::too_few_temps;
use crate::backend::Repeats;
use crate::egraph::Price;
use crate::error::Result;
use crate::ir::{Shader, Stage};
use crate::isa::{Census, TEMP_STEP};
use crate::mir::Fitter;
use crate::pass::{Pass, Passes};
use crate::prepare::live_words;

/// No budget is lower, since fewer temps than this add few tasks or none.
const LEAST_BUDGET: u32 = 2 * TEMP_STEP;
/// How often a result that is over its budget is tried again with less room.
const RETRIES: usize = 2;
/// The temps that the first attempt to spill leaves for the spill code and for gaps.
const SPILL_MARGIN: u32 = 3;
/// The ops that `-O2` may pack over all its tactics, so a large shader gets fewer. One with more gets no variations.
const TACTIC_OPS: usize = 3000;
/// How many times as many tactics `-O3` gets.
const DEEP_EFFORT: usize = 6;
/// The steps of the exact search in each region, at an effort of 1.
const EXACT_STEPS: usize = 100_000;
/// At `-O3`, a result with more ops than this gets fewer further tactics, and fewer steps in each region.
const DEEP_OPS: usize = 5000;

/// A shader spills only if no level fits it otherwise, and is refused only if none fits it at all.
pub fn search(shader: &Shader, options: &Options) -> Result<Outcome> {
    let naive = Options { level: Level::O0, ..options.clone() };
    let levels = [Some(options), (options.level > Level::O0).then_some(&naive)];
    let mut searches: Vec<_> =
        levels.into_iter().flatten().map(|options| PlanSearch::new(shader, options)).collect();
    for spills in [false, true].into_iter().filter(|&spills| !spills || options.spill_info.is_some()) {
        for search in &mut searches {
            if spills {
                search.fit_with_spills()?
            } else {
                search.fit()?
            }
            search.improve()?;
            if let Some(best) = search.best.take() {
                return Ok(best.outcome);
            }
        }
    }
    let needed = searches.iter().map(|search| search.fewest_temps).min().unwrap_or(0);
    Err(too_few_temps(shader, options, needed))
}

struct Best {
    outcome: Outcome,
    plan: Plan,
    census: Census,
}

impl Best {
    fn figures(&self) -> [u32; 4] {
        [self.census.bytes, self.census.groups, self.census.cycles, self.outcome.assignment.temps]
    }
}

/// A selection, and the settings that led to it.
#[derive(Clone)]
struct Selected {
    burst_room: u32,
    price: Price,
    selection: Rc<Selection>,
}

struct PlanSearch<'a> {
    shader: &'a Shader,
    options: &'a Options,
    fitter: Fitter,
    /// The temps that the shader may have.
    limit: u32,
    /// Those that it should keep to.
    budget: u32,
    /// By burst room. Rooms that gave the same IR share an exploration.
    explorations: Vec<(u32, Rc<Exploration>)>,
    selections: Vec<Selected>,
    /// Each plan, with the temps that it took.
    tried: Vec<(Plan, u32)>,
    fewest_temps: u32,
    best: Option<Best>,
    /// No result may have more of any of [`Best::figures`].
    ceiling: Option<[u32; 4]>,
}

impl<'a> PlanSearch<'a> {
    fn new(shader: &'a Shader, options: &'a Options) -> Self {
        let (explorations, selections, tried) = (Vec::new(), Vec::new(), Vec::new());
        let limit = options.temp_limit(shader);
        Self {
            shader,
            options,
            fitter: Fitter::new(options.forms),
            limit,
            budget: limit,
            explorations,
            selections,
            tried,
            fewest_temps: u32::MAX,
            best: None,
            ceiling: None,
        }
    }

    fn top_of_step(&self, temps: u32) -> u32 {
        self.options.core.top_of_step(temps.max(LEAST_BUDGET)).min(self.limit)
    }

    fn fit(&mut self) -> Result<()> {
        // The input's own order shows how many registers the shader can be expected to take.
        let words = live_words(&pipeline::prepare(self.shader, Passes::NONE, 0));
        self.budget = self.top_of_step(words);
        // The naive lowering fills no room, so less of it would change nothing.
        let retries = if self.options.level == Level::O0 { 0 } else { RETRIES };
        self.fit_to_budget(Plan::new(self.options, self.budget), retries)?;
        if self.best.is_none() {
            self.budget = self.limit;
            self.fit_to_budget(Plan::new(self.options, self.limit).frugal(), 2 * retries)?;
        }
        Ok(())
    }

    fn fit_with_spills(&mut self) -> Result<()> {
        self.budget = self.limit;
        let plan = Plan { spills: true, ..Plan::new(self.options, self.limit).frugal() };
        self.fit_to_budget(plan.with_gaps(SPILL_MARGIN), usize::MAX)
    }

    /// The one feedback in the backend: while the allocator needs more than the budget, the passes get less room.
    fn fit_to_budget(&mut self, mut plan: Plan, retries: usize) -> Result<()> {
        for retry in 0..=retries {
            let excess = self.attempt(plan)?.saturating_sub(plan.budget);
            if excess == 0 || plan.room == 0 {
                break;
            }
            // Ever larger steps keep the attempts few.
            plan = plan.with_gaps(excess.max(1 << retry));
        }
        Ok(())
    }

    /// Does what the level asks for, once some result fits.
    fn improve(&mut self) -> Result<()> {
        let Some(best) = &self.best else { return Ok(()) };
        let ops = best.outcome.selection.program.ops().count().max(1);
        let tactics = (TACTIC_OPS / ops).clamp(3, 12);
        if self.options.level > Level::O1 && self.options.runs(Pass::OtherPlans) {
            self.try_half_the_temps()?;
            self.try_next_step()?;
            if ops <= TACTIC_OPS {
                self.vary()?;
            }
        }
        if self.options.level > Level::O1 {
            self.try_tactics(tactics)?;
        }
        if self.options.level > Level::O2 {
            // Nothing may get worse than at `-O2`.
            self.ceiling = self.best.as_ref().map(Best::figures);
            let size = self.best().outcome.unpacked.ops().count().max(DEEP_OPS);
            self.try_tactics((DEEP_EFFORT * tactics * DEEP_OPS / size).max(tactics))?;
            if self.options.runs(Pass::ExactSearch) {
                self.search_exactly(EXACT_STEPS * DEEP_OPS / size)?;
            }
            self.save_temps()?;
        }
        Ok(())
    }

    fn exploration(&mut self, burst_room: u32) -> Result<Rc<Exploration>> {
        if let Some((_, known)) = self.explorations.iter().find(|(room, _)| *room == burst_room) {
            return Ok(Rc::clone(known));
        }
        let shader = pipeline::prepare(self.shader, self.options.running(), burst_room);
        let exploration = match self.explorations.iter().find(|(_, known)| known.shader == shader) {
            Some((_, alike)) => Rc::clone(alike),
            None => Rc::new(pipeline::explore(shader, self.options)?),
        };
        self.explorations.push((burst_room, Rc::clone(&exploration)));
        Ok(exploration)
    }

    /// Gives the first selection that had the same program.
    fn selection(&mut self, burst_room: u32, price: Price) -> Result<Selected> {
        let exploration = self.exploration(burst_room)?;
        let is_known = |known: &&Selected| {
            known.price == price && Rc::ptr_eq(&known.selection.exploration, &exploration)
        };
        let selection = match self.selections.iter().find(is_known) {
            Some(known) => Rc::clone(&known.selection),
            None => Rc::new(pipeline::select(&exploration, price)?),
        };
        let new = Selected { burst_room, price, selection };
        let is_alike = |known: &&Selected| known.selection.program.ops().eq(new.selection.program.ops());
        let first = self.selections.iter().find(is_alike).unwrap_or(&new).clone();
        self.selections.push(new);
        Ok(first)
    }

    /// Follows a plan, keeps the result if it is the best, and gives its temps.
    fn attempt(&mut self, plan: Plan) -> Result<u32> {
        let Selected { burst_room, price, selection } = self.selection(plan.burst_room, plan.price)?;
        // Plans that come to the same are followed once.
        let mut canonical = Plan { burst_room, price, ..plan };
        if self.shader.stage != Stage::Vertex && plan.repeats != Repeats::Never {
            canonical.repeats = Repeats::InPlace;
        }
        if let Some(&(_, temps)) = self.tried.iter().find(|(tried, _)| *tried == canonical) {
            return Ok(temps);
        }
        let temps = match pipeline::finish(&selection, self.options, &canonical, &self.fitter)? {
            Attempt::Needs(temps) => temps,
            Attempt::Fits(outcome) => self.offer(*outcome, plan),
        };
        self.tried.push((canonical, temps));
        self.fewest_temps = self.fewest_temps.min(temps);
        Ok(temps)
    }

    fn offer(&mut self, outcome: Outcome, plan: Plan) -> u32 {
        let (temps, census) = (outcome.assignment.temps, Census::of(&outcome.code.groups));
        let mut new = Best { outcome, plan, census };
        let is_below = |ceiling| new.figures().into_iter().zip(ceiling).all(|(figure, most)| figure <= most);
        let wins = self.best.as_ref().is_none_or(|best| self.score(&new) < self.score(best));
        if wins && self.ceiling.is_none_or(is_below) {
            self.best = Some(new);
        } else if let Some(best) = self.best.as_mut().filter(|_| plan.exact_fuel > 0) {
            // What the exact search found costs temps or bytes. The regions in which it found nothing keep their proofs.
            for region in new.outcome.regions.iter_mut().filter(|region| region.groups < region.groups_before)
            {
                (region.groups, region.proved) = (region.groups_before, false);
            }
            best.outcome.regions = new.outcome.regions;
        }
        temps
    }

    /// Lower is better. Fewer resident tasks hide less latency: on a board, half as many cost about a sixth more time.
    /// That was measured between 16 and 32 temps only, so no saving justifies more than one step past the budget.
    fn score(&self, result: &Best) -> (u32, u64, u32) {
        let tasks = |temps: u32| u64::from(self.options.core.resident_tasks(temps.max(LEAST_BUDGET)));
        let (cost, tie_break) = self.options.objective.score(&result.census);
        let slowdown = 5 * 1024 + 1024 * tasks(self.budget) / tasks(result.outcome.assignment.temps);
        let step = self.top_of_step(result.outcome.assignment.temps.max(self.budget + 1));
        (step, u64::from(cost) * slowdown, tie_break)
    }

    fn best(&self) -> &Best {
        self.best.as_ref().expect("some result fits")
    }

    /// Whether the best result has nearly all the temps of its budget, or more.
    fn is_tight(&self) -> bool {
        self.best().outcome.assignment.temps + PACKER_RESERVE >= self.best().plan.budget
    }

    /// The order in which a shader is written may keep far more live than it must.
    fn try_half_the_temps(&mut self) -> Result<()> {
        loop {
            let Best { outcome, plan, .. } = self.best();
            let half = self.top_of_step(self.budget / 2);
            let lean = Plan { budget: half, room: half, budget_is_hard: true, ..*plan };
            if self.budget < 2 * LEAST_BUDGET
                || plan.spills
                || pipeline::pressure(&outcome.selection, self.options, &lean) > half
            {
                return Ok(());
            }
            self.fit_to_budget(lean, RETRIES)?;
            if half == self.budget || self.best().outcome.assignment.temps > half {
                return Ok(());
            }
            self.budget = half;
        }
    }

    /// One step more of temps may save more code than it costs in tasks.
    fn try_next_step(&mut self) -> Result<()> {
        let next = self.top_of_step(self.best().outcome.assignment.temps.max(self.budget + 1));
        if next > self.budget && self.is_tight() {
            self.fit_to_budget(Plan::new(self.options, next), 1)?;
        }
        Ok(())
    }

    fn vary(&mut self) -> Result<()> {
        for variation in Plan::VARIATIONS {
            let mut plan = self.best().plan;
            variation(&mut plan);
            self.attempt(plan)?;
        }
        if self.is_tight() {
            // Packing ends many lives early, by passing values over buses, so more may fit than the model allows.
            let plan = self.best().plan;
            self.attempt(Plan { room: plan.room + PACKER_RESERVE + 1, ..plan })?;
        }
        Ok(())
    }

    fn try_tactics(&mut self, tactics: usize) -> Result<()> {
        if !self.options.runs(Pass::PackingOrders) {
            return Ok(());
        }
        self.fit_to_budget(Plan { tactics, ..self.best().plan }, 1)
    }

    fn search_exactly(&mut self, steps: usize) -> Result<()> {
        let exact_fuel = self.options.effort.saturating_mul(steps as u32);
        self.attempt(Plan { exact_fuel, ..self.best().plan }).map(drop)
    }

    /// The allocator stops at the first assignment within its budget. This asks for fewer temps while they cost nothing.
    fn save_temps(&mut self) -> Result<()> {
        let Some(best) = &mut self.best else { return Ok(()) };
        while let Some((assignment, code)) =
            pipeline::with_fewer_temps(&best.outcome, self.options, &self.fitter)?
        {
            let (old, new) = (best.census, Census::of(&code.groups));
            if new.bytes > old.bytes || new.groups > old.groups || new.cycles > old.cycles {
                break;
            }
            (best.outcome.assignment, best.outcome.code, best.census) = (assignment, code, new);
        }
        Ok(())
    }
}
