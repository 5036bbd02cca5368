//! Compiles a shader with its uniform work hoisted, and keeps that result only if it is the better one.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::failed_check;
use super::insight::Insight;
use super::options::{Level, Objective, Options};
use super::pipeline::Outcome;
use super::search::search;
use crate::error::Result;
use crate::hoist::{self, Hoist, Room};
use crate::ir::{Shader, Stage, Upload};
use crate::isa::{Bank, Census, Group, Reg, loads};
use crate::sim;

/// How many tasks are taken to share one run of a preamble. A fragment shader's may run again for each tile, and 16 by
/// 16 pixels fill eight tasks. The other figure and the cost of a launch are guesses.
const TASKS_IN_TILE: u32 = 8;
const TASKS_IN_DRAW: u32 = 32;
const LAUNCH_CYCLES: u32 = 8;

/// What must happen before a shader that was compiled with hoisting can run.
#[derive(Clone, Debug)]
pub struct Hoisted {
    /// The first shared register that was taken to be free.
    pub free_shared: u16,
    /// Whether that is a guess, since nobody said.
    pub is_estimate: bool,
    /// How many shared registers the driver must allocate, its own included.
    pub shared_registers: u16,
    pub uploads: Vec<Upload>,
    pub preamble: Option<Preamble>,
}

/// The program that runs once, after the uploads. In the binary it follows the shader.
#[derive(Clone, Debug)]
pub struct Preamble {
    /// In bytes, from the start of the binary.
    pub offset: u32,
    pub groups: Vec<Group>,
    /// For each group, the input lines that it comes from.
    pub lines: Vec<Vec<u32>>,
    pub temps: u32,
}

impl Hoisted {
    pub(super) fn for_check(&self) -> sim::Hoisting {
        let launch =
            |preamble: &Preamble| sim::Launch { offset: preamble.offset as usize, temps: preamble.temps };
        sim::Hoisting {
            registers: self.free_shared.into()..self.shared_registers.into(),
            uploads: self.uploads.clone(),
            preamble: self.preamble.as_ref().map(launch),
        }
    }
}

/// A shader that has lost some of its work, and where that went.
#[derive(Clone)]
struct Split {
    lane: Shader,
    room: Room,
    uploads: Vec<Upload>,
    preamble: Option<Rc<Outcome>>,
}

/// A split with a quick compilation of its lane, which shows what that needs and is worth.
struct Draft(Split, Insight);

/// The best result so far. At first that is the one without hoisting, which may not fit its temps.
struct Contest<'a> {
    options: &'a Options,
    outcome: Result<Outcome>,
    split: Split,
}

/// The code for each lane, and unless hoisting is off, what it relies on.
pub fn search_with_hoisting(shader: &Shader, options: &Options) -> Result<(Outcome, Option<Hoisted>)> {
    if options.hoist == Hoist::None {
        return Ok((search(shader, options)?, None));
    }
    let room = Room::new(shader, options.shared, options.spill_info)?;
    let free_shared = room.registers.start;
    let split = Split { lane: shader.clone(), room, uploads: Vec::new(), preamble: None };
    let mut contest = Contest { options, outcome: search(shader, options), split };
    if !contest.split.room.registers.is_empty() {
        contest.try_splits();
    }

    let (outcome, Split { room, uploads, preamble, .. }) = (contest.outcome?, contest.split);
    if let Some(preamble) = preamble.as_ref().filter(|_| options.verify) {
        preamble.check_registers().map_err(failed_check)?;
    }
    let preamble = preamble.map(|preamble| Preamble {
        offset: Census::of(&outcome.code.groups).bytes,
        groups: preamble.code.groups.clone(),
        lines: preamble.code.lines.clone(),
        temps: preamble.assignment.temps,
    });
    let (is_estimate, shared_registers) = (options.shared.free_shared.is_none(), room.registers.start);
    Ok((outcome, Some(Hoisted { free_shared, is_estimate, shared_registers, uploads, preamble })))
}

impl Contest<'_> {
    fn try_splits(&mut self) {
        let mut uploaded = self.split.clone();
        uploaded.uploads = hoist::upload_loads(&mut uploaded.lane, &mut uploaded.room);
        let with_preamble = (self.options.hoist == Hoist::All).then(|| self.add_preamble(uploaded.clone()));
        let (mut with_preamble, uploaded) =
            (with_preamble.flatten().and_then(|split| self.draft(split)), self.draft(uploaded));

        // Where the drafts show that a preamble pays, the uploads alone need no full compilation.
        let pays = |Draft(split, with): &mut Draft| {
            uploaded.as_ref().is_some_and(|Draft(_, without)| self.is_gain(split, &with.0, &without.0))
        };
        if !with_preamble.take_if(pays).is_some_and(|draft| self.offer(draft)) {
            uploaded.into_iter().chain(with_preamble).for_each(|draft| _ = self.offer(draft));
        }
    }

    fn add_preamble(&self, mut split: Split) -> Option<Split> {
        let preamble = hoist::split_preamble(&mut split.lane, &mut split.room)?;
        // It is no lane, so it has no block of the spill area.
        let options = Options { spill_info: None, ..self.at_most(Level::O2) };
        Some(Split { preamble: Some(Rc::new(search(&preamble, &options).ok()?)), ..split })
    }

    /// Of the lane as it is and with copies of its uniform factors, takes the cheaper.
    fn draft(&self, split: Split) -> Option<Draft> {
        let (copied, quick) = (hoist::copy_factors(&split.lane), self.at_most(Level::O1));
        let lanes = [split.lane].into_iter().chain(copied);
        let compiled = lanes.filter_map(|lane| Some((search(&lane, &quick).ok()?, lane)));
        let (outcome, lane) = compiled.min_by_key(|(outcome, _)| self.cost(outcome))?;
        Some(Draft(Split { lane, ..split }, Insight(outcome)))
    }

    fn cost(&self, outcome: &Outcome) -> u32 {
        self.options.objective.score(&Census::of(&outcome.code.groups)).0
    }

    fn at_most(&self, level: Level) -> Options {
        Options { level: level.min(self.options.level), print_stages: false, ..self.options.clone() }
    }

    /// Compiles a split with its literals, and says whether that is the new best.
    ///
    /// The literals stay constants in the IR, so rules still fold them. To selection, a literal's register is one
    /// more way to get the constant.
    fn offer(&mut self, Draft(mut split, draft): Draft) -> bool {
        let mut values = built_constants(&draft);
        values.truncate(split.room.registers.len().min(Upload::MOST_LITERALS));
        let register = split.room.take(values.len());
        let literals = values.iter().zip(register..).map(|(&bits, at)| (bits, Reg::new(Bank::Shared, at)));
        let options = Options { literals: literals.collect(), ..self.options.clone() };
        split.uploads.extend((!values.is_empty()).then_some(Upload::Literals { register, values }));
        if split.uploads.is_empty() && split.preamble.is_none() {
            return false;
        }
        let is_better =
            |new: &Outcome| self.outcome.as_ref().map_or(true, |old| self.is_gain(&split, new, old));
        let Some(outcome) = search(&split.lane, &options).ok().filter(is_better) else { return false };
        (self.outcome, self.split) = (Ok(outcome), split);
        true
    }

    /// Whether `new`, which is the split's code, improves on `old` by more than the split's preamble costs.
    fn is_gain(&self, split: &Split, new: &Outcome, old: &Outcome) -> bool {
        let time = |outcome: &Outcome| {
            Census::of(&outcome.code.groups).cycles + hoist::LOAD_CYCLES * loads(&outcome.code.groups)
        };
        let tasks = if split.lane.stage == Stage::Fragment { TASKS_IN_TILE } else { TASKS_IN_DRAW };
        let pays =
            |preamble: &Outcome| tasks * time(old).saturating_sub(time(new)) > LAUNCH_CYCLES + time(preamble);
        self.improves(new, old) && split.preamble.as_deref().is_none_or(pays)
    }

    /// Whether a lane is better off in something, and worse off in nothing.
    ///
    /// A high shared register has a longer encoding. So bytes count only as far as the objective weighs them, and unless
    /// that is size, they are a fair price for a load.
    fn improves(&self, new: &Outcome, old: &Outcome) -> bool {
        let spares_load = loads(&new.code.groups) < loads(&old.code.groups);
        let counts_cost = !spares_load || self.options.objective == Objective::Size;
        let figures = |outcome: &Outcome| {
            let Census { groups, cycles, .. } = Census::of(&outcome.code.groups);
            let cost = if counts_cost { self.cost(outcome) } else { 0 };
            let lost_tasks = u32::MAX - self.options.core.resident_tasks(outcome.assignment.temps);
            [cost, groups, cycles, loads(&outcome.code.groups), lost_tasks, outcome.spill_bytes]
        };
        let (new, old) = (figures(new), figures(old));
        new != old && new.into_iter().zip(old).all(|(new, old)| new <= old)
    }
}

/// The constants for which the code spends an op, those with the most users first.
fn built_constants(draft: &Insight) -> Vec<u32> {
    let terms = draft.terms();
    let built = |class| terms[class].constant().filter(|_| terms[class].register().is_none());
    let mut mentions = BTreeMap::<u32, u32>::new();
    for (class, _, tile) in draft.tiles() {
        let constants = tile.inputs().iter().copied().chain([class]).filter_map(built);
        constants.for_each(|bits| *mentions.entry(bits).or_default() += 1);
    }
    let mut constants = Vec::from_iter(mentions.keys().copied());
    constants.sort_by_key(|bits| Reverse(mentions[bits]));
    constants
}
