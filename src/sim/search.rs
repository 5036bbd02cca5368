//! Picks the runs of a check: random ones first, then ones steered toward what those left untried.
//!
//! The IR is the cheaper side, so a steered run goes to the binary only if it showed something new. Work is counted
//! in ops times lanes, never by the clock, so that a verdict can be repeated.

mod arms;
mod comparisons;
mod loops;
mod run;

use std::rc::Rc;

use self::run::Witness;
use super::binary::Binary;
use super::clamp::Clamp;
use super::inputs::{Case, Mixer};
use super::lanes::{QUAD, TASK_SIZE};
use super::paths::{Paths, dead_feedback, feedback_condition};
use super::program::{Program, Step};
use super::usage::Usage;
use super::{Faulty, Options, Verdict};
use crate::ir::Effect;
use crate::isa::{Instr, Opcode};
use crate::numerics::Model;

/// The random runs get this much work, or enough for [`FEWEST_RUNS`] of one task through straight code.
const RANDOM_WORK: u64 = 100_000;
const FEWEST_RUNS: u64 = 4;
/// However long a run is, the tame inputs are followed by signed ones and by edge cases.
const FEWEST_STYLES: usize = 3;
const MOST_RANDOM_RUNS: usize = 20;

const MOST_CLEARER_RUNS: u32 = 12;
/// More clamps than this, steered at once, undo each other.
const CLAMPS_PER_RUN: usize = 4;
/// A run that takes more than this counts as one that never ends.
const LONGEST_RUN: u64 = 1 << 26;
/// The most words that the values of a whole workgroup may take.
const LARGEST_WORKGROUP: usize = 1 << 22;

struct Search<'a> {
    program: &'a Program<'a>,
    paths: &'a Paths,
    usages: &'a [Usage],
    binary: &'a Binary,
    options: &'a Options,
    random: Mixer,
    work: u64,
    /// The work after which a run of the IR is given up.
    patience: u64,
    clamps: Vec<Clamp>,
    /// The run whose clamps hid least.
    clearest: Option<Rc<Witness<'a>>>,
    /// The steps at which a run can be steered.
    forks: Vec<Fork<'a>>,
    /// By step, the outcomes in runs on which the two sides agreed.
    seen: Vec<u8>,
    /// By group, whether such a run had it.
    reached: Vec<bool>,
    effects: usize,
    /// How many feedbacks no input can make take place. The binary must have them all the same.
    dead_feedbacks: usize,
    /// The step and the line of each effect that no such run has had.
    unreached_effects: Vec<(usize, u32)>,
    runs: usize,
}

/// An `if`, a feedback, a comparison or a loop, and runs that got there.
struct Fork<'a> {
    step: usize,
    latest: Option<Rc<Witness<'a>>>,
    /// The one in which a wrong outcome is likeliest to show.
    plainest: Option<Rc<Witness<'a>>>,
}

pub fn search(program: &Program, usages: &[Usage], binary: &Binary, options: &Options) -> Faulty<Verdict> {
    let paths = Paths::new(program);
    let mut search = Search::new(program, &paths, usages, binary, options);
    let one_run = 16 * program.steps.len() as u64;
    let is_spot_check = options.effort == 0;
    let budget =
        if is_spot_check { one_run } else { RANDOM_WORK.max(FEWEST_RUNS * one_run) * search.effort() };
    search.run_random(budget)?;
    if search.runs > 0 && !is_spot_check {
        let unit = search.work.clamp(budget, 4 * budget);
        if program.cooperates() {
            search.run_whole_tasks(Case { coherent: false, ..Case::new(options.seed, 0) }, true)?;
        }
        search.run_clearer(budget)?;
        search.run_untaken_arms(unit)?;
        search.run_while_unreached(unit)?;
        search.run_comparisons(budget)?;
        search.run_longer_loops(budget)?;
    }
    Ok(search.verdict())
}

fn effects(program: &Program, dead_feedback: &[usize]) -> Vec<(usize, u32)> {
    let visible = |(at, step): (usize, &Step)| match *step {
        Step::Inst(inst) if inst.effect().is_some_and(Effect::has_side_effect) => Some((at, inst.line)),
        _ => None,
    };
    program
        .steps
        .iter()
        .enumerate()
        .filter_map(visible)
        .filter(|(step, _)| dead_feedback.binary_search(step).is_err())
        .collect()
}

impl<'a> Search<'a> {
    fn new(
        program: &'a Program<'a>,
        paths: &'a Paths,
        usages: &'a [Usage],
        binary: &'a Binary,
        options: &'a Options,
    ) -> Self {
        let is_fork = |&step: &usize| match program.steps[step] {
            Step::If { .. } | Step::EndLoop { .. } => true,
            Step::Inst(inst) => {
                comparisons::compared_type(inst).is_some() || feedback_condition(program, step).is_some()
            }
            _ => false,
        };
        let forks = (0..program.steps.len()).filter(is_fork);
        let dead_feedback = dead_feedback(program, Model::new(options.core.rounding()));
        let unreached_effects = effects(program, &dead_feedback);
        Self {
            program,
            paths,
            usages,
            binary,
            options,
            random: Mixer::of(options.seed),
            work: 0,
            patience: 0,
            clamps: Clamp::all(program),
            clearest: None,
            forks: forks.map(|step| Fork { step, latest: None, plainest: None }).collect(),
            seen: vec![0; program.steps.len()],
            reached: vec![false; binary.slots.len()],
            effects: unreached_effects.len(),
            dead_feedbacks: dead_feedback.len(),
            unreached_effects,
            runs: 0,
        }
    }

    fn effort(&self) -> u64 {
        self.options.effort.max(1).into()
    }

    fn verdict(&self) -> Verdict {
        let is_feedback = |instr: Instr| matches!(instr.op, Opcode::Alpha | Opcode::Depthf);
        let slots = self.binary.slots.iter().zip(&self.reached);
        let idle_feedback = slots.filter(|&(slot, reached)| !reached && slot.action.is_some_and(is_feedback));
        Verdict {
            groups: self.reached.len() - idle_feedback.count().min(self.dead_feedbacks),
            reached: self.reached.iter().filter(|&&reached| reached).count(),
            effects: self.effects,
            effects_reached: self.effects - self.unreached_effects.len(),
            first_unreached_effect: self.unreached_effects.first().map(|&(_, line)| line),
            runs: self.runs,
            conclusive: self.runs > 0,
        }
    }

    fn run_random(&mut self, budget: u64) -> Faulty<()> {
        self.patience = budget * self.teams(QUAD).len().div_ceil(2) as u64 / 2;
        let mut number = 0;
        // Loops may be long for the inputs at hand or for all, so patience grows until some run ends.
        while self.runs == 0 && number < MOST_RANDOM_RUNS && self.work < LONGEST_RUN {
            self.run(Case::new(self.options.seed, number), true)?;
            number += 1;
            if self.runs == 0 {
                self.patience = (self.patience * 3).min(LONGEST_RUN);
            }
        }
        let most = MOST_RANDOM_RUNS * self.effort() as usize;
        while self.runs > 0 && number < most && (self.work < budget || number < FEWEST_STYLES) {
            self.run(Case::new(self.options.seed, number), true)?;
            number += 1;
        }
        Ok(())
    }

    /// The other runs have one quad in each task, which is enough for barriers but not for sharing data.
    fn run_whole_tasks(&mut self, case: Case, wanted: bool) -> Faulty<()> {
        let lanes: usize = self.teams(TASK_SIZE).iter().map(|team| team.count).sum();
        if lanes > QUAD && lanes * self.usages.len() <= LARGEST_WORKGROUP {
            let patience = self.patience * (TASK_SIZE / QUAD) as u64;
            self.run_if(case, TASK_SIZE, patience, |search, run| wanted || search.is_news(run))?;
        }
        Ok(())
    }

    /// Steers the operands of clamps into their range, starting each time from the clearest run so far.
    fn run_clearer(&mut self, budget: u64) -> Faulty<()> {
        let end = self.work + budget;
        for _ in 0..MOST_CLEARER_RUNS.saturating_mul(self.options.effort.max(1)) {
            let Some(witness) = self.clearest.clone().filter(|_| self.work < end) else { break };
            let (task, lane) = (&witness.tasks[0], self.random.below(QUAD));
            let hides = |clamp: &&Clamp| {
                task.visits[clamp.step].1 >> lane & 1 == 1
                    && !clamp.lets_through(task.get(clamp.operand, lane).low())
            };
            let hiding: Vec<Clamp> = self.clamps.iter().filter(hides).copied().collect();
            if hiding.is_empty() {
                break;
            }
            let mut case = witness.case.clone();
            for _ in 0..hiding.len().min(CLAMPS_PER_RUN) {
                // The later a clamp is, the more it hides.
                let clamp = hiding[self.random.below(hiding.len()).max(self.random.below(hiding.len()))];
                let target = clamp.target(&mut self.random);
                self.steering(&witness, task, lane).steer(clamp.operand, target, &mut case);
            }
            self.run(case, true)?;
        }
        Ok(())
    }
}
