//! Goes after the arms of `if`s that no run has taken.
//!
//! Every check makes a short try for them. One that would still end with a warning then goes on for much longer,
//! one arm at a time, and stops as soon as it has reached enough.

use std::rc::Rc;

use super::campaign::Campaign;
use super::witness::Witness;
use crate::ir::{Effect, Value};
use crate::sim::Faulty;
use crate::sim::inputs::{Case, Pin, Style};
use crate::sim::lanes::QUAD;
use crate::sim::paths::{Branch, feedback_condition, inputs_behind};
use crate::sim::program::Step;
use crate::sim::steer::TRUE;

/// The short try does at most this many times the work of the random runs.
const SHORT_SHARE: u64 = 12;
/// Many arms cannot be taken at all, so the short try gives up when coverage stalls: after half the work of the
/// random runs, or up to this many times their work if much of the shader is yet to be reached.
const SHORT_STALL_LIMIT: u64 = 30;
const TRIES_PER_ARM: u32 = 16;

/// The most work of the long try, and the most without anything new, in times that of the random runs.
const LONG_SHARE: u64 = 120;
const LONG_STALL_LIMIT: u64 = 40;
const PURSUITS_PER_ARM: u32 = 48;
/// How many times one pursuit steers, besides once for each branch on the way.
const CORRECTIONS: usize = 2;
const SHORTENINGS: usize = 3;
/// Sizes, counts and coordinates that a working application might have.
const PLAIN_NUMBERS: &[u32] = &[0, 1, 1, 2, 2, 3, 4, 8, 16, 32, 64, 128, 256, 1024];

struct Goal {
    fork: usize,
    branch: Branch,
    /// How long the arm is. A comparison has none.
    steps: usize,
    tries: u32,
}

impl<'a> Campaign<'a> {
    fn goals(&self) -> Vec<Goal> {
        let mut goals = Vec::new();
        for (fork, step) in self.forks.iter().map(|fork| fork.step).enumerate() {
            let is_feedback = feedback_condition(self.program, step).is_some();
            for branch in Branch::both(self.program, step).into_iter().flatten() {
                let steps = if is_feedback { 1 } else { self.program.arm_length(step, branch.holds) };
                goals.extend((branch.holds || !is_feedback).then_some(Goal {
                    fork,
                    branch,
                    steps,
                    tries: 0,
                }));
            }
        }
        goals
    }

    /// Whether a run has got as far as the goal's step, and none has gone its way.
    fn is_open(&self, goal: &Goal) -> bool {
        self.seen[goal.branch.step] & goal.branch.outcome() == 0 && self.forks[goal.fork].latest.is_some()
    }

    /// The run to steer from. The latest has come furthest, but may carry wild inputs and stale pins, so tries
    /// alternate between it and the plainest.
    fn start_of(&self, goal: &Goal) -> Option<Rc<Witness<'a>>> {
        let fork = &self.forks[goal.fork];
        if goal.tries % 2 == 1 { fork.plainest.clone() } else { fork.latest.clone() }
    }

    /// Pins inputs for the sake of a branch, and says whether the witness got as far as its step.
    fn steer_into(&mut self, branch: Branch, witness: &Witness, case: &mut Case) -> bool {
        let visitors: Vec<_> = witness.visitors(branch.step).collect();
        if !visitors.is_empty() {
            let (task, lane) = self.random.pick(&visitors);
            self.steering(witness, task, lane).steer(
                branch.condition,
                if branch.holds { TRUE } else { 0 },
                case,
            );
        }
        !visitors.is_empty()
    }

    /// The short try. `unit` is the work of the random runs.
    pub fn run_untaken_arms(&mut self, unit: u64) -> Faulty<()> {
        let (end, mut last_progress) = (self.work + SHORT_SHARE * unit, self.work);
        let mut goals = self.goals();
        goals.retain(|goal| goal.steps > 0);
        while self.work < end {
            let mut open: Vec<&mut Goal> =
                goals.iter_mut().filter(|goal| goal.tries < TRIES_PER_ARM && self.is_open(goal)).collect();
            let at_stake: u64 = open.iter().map(|goal| goal.steps as u64).sum();
            let allowed =
                unit / 2 + unit * SHORT_STALL_LIMIT * at_stake / self.program.steps.len().max(1) as u64;
            open.sort_by_key(|goal| goal.tries);
            let witness = open.first().and_then(|goal| self.start_of(goal));
            let Some(witness) = witness.filter(|_| self.work - last_progress <= allowed) else { break };

            // Many goals at once make quick progress at first. Those that resist are then tried alone.
            let together = if open[0].tries < 2 { 1 + open.len() / 4 } else { 1 };
            let mut case = witness.case.clone();
            for goal in open[..together].iter_mut().rev() {
                goal.tries += u32::from(self.steer_into(goal.branch, &witness, &mut case));
            }
            let runs = self.runs;
            self.run(case, false)?;
            if self.runs > runs {
                last_progress = self.work;
            }
        }
        Ok(())
    }

    /// The long try.
    pub fn run_while_unreached(&mut self, unit: u64) -> Faulty<()> {
        let (end, mut last_progress) = (self.work + LONG_SHARE * unit, self.work);
        let (mut goals, mut overruns) = (self.goals(), 0);
        while self.work < end {
            let verdict = self.verdict();
            // Unrolled loops often end in stores that cannot run, so effects alone get half as long.
            let allowed = LONG_STALL_LIMIT * unit / if verdict.has_enough_groups() { 2 } else { 1 };
            if verdict.warning().is_none() || self.work - last_progress > allowed {
                break;
            }
            let stakes = self.stakes(!verdict.has_enough_groups());
            let stake = |goal: &Goal| stakes[goal.branch.step][usize::from(goal.branch.holds)];
            let most_tries = PURSUITS_PER_ARM.saturating_mul(self.options.effort.max(1));
            let open = goals
                .iter_mut()
                .filter(|goal| goal.tries < most_tries && stake(goal) > 0 && self.is_open(goal));
            let Some(goal) = open.max_by_key(|goal| (stake(goal) << 20) / u64::from(1 + goal.tries).pow(2))
            else {
                break;
            };
            self.pursue(goal, &mut overruns)?;
            goal.tries += 1;
            let now = self.verdict();
            if now.reached + now.effects_reached > verdict.reached + verdict.effects_reached {
                last_progress = self.work;
            }
        }
        Ok(())
    }

    /// By step and outcome, the weight of the code that it guards: effects that never ran, and with `wants_groups`
    /// every step.
    fn stakes(&mut self, wants_groups: bool) -> Vec<[u64; 2]> {
        const EFFECT: u64 = 16;
        let mut stakes = vec![[u64::from(wants_groups); 2]; self.program.steps.len()];
        let mut behind = vec![u64::from(wants_groups); stakes.len()];
        for &(step, _) in &self.unreached_effects {
            behind[step] += EFFECT;
            stakes[step][1] += EFFECT;
        }
        // A guard precedes the steps that it guards, so going backward completes its sum before it is passed on.
        for step in (0..stakes.len()).rev() {
            if let Some(guard) = self.paths.to(step).next() {
                stakes[guard.step][usize::from(guard.holds)] += behind[step];
                behind[guard.step] += behind[step];
            }
        }
        self.work += stakes.len() as u64 / 4;
        stakes
    }

    /// Steering toward one branch often loses another on the way there. So after each run, this steers at the first
    /// place where the run left the path.
    fn pursue(&mut self, goal: &Goal, overruns: &mut u32) -> Faulty<()> {
        let Some(mut run) = self.start_of(goal) else { return Ok(()) };
        if goal.tries % 16 == 5 {
            // The branch may be for lanes past the first quad.
            return self.run_whole_tasks(run.case.clone(), false);
        }
        let path: Vec<Branch> = std::iter::once(goal.branch).chain(self.paths.to(goal.branch.step)).collect();
        if let Some(case) = self.new_start(&path, &run) {
            run = self.run_to_end(case, overruns)?;
        }
        for _ in 0..path.len() + CORRECTIONS {
            let is_missed =
                |branch: &&Branch| run.outcomes(self.program, branch.step) & branch.outcome() == 0;
            let Some(&missed) = path.iter().rev().find(is_missed) else { break };
            let mut case = run.case.clone();
            if !self.steer_into(missed, &run, &mut case) || case == run.case {
                break;
            }
            run = self.run_to_end(case, overruns)?;
        }
        Ok(())
    }

    /// Other inputs to start from, since the witness may be a dead end.
    fn new_start(&mut self, path: &[Branch], witness: &Witness) -> Option<Case> {
        let mut case = witness.case.clone();
        let fresh = Case::new(self.random.word().into(), self.random.below(60));
        let (depth, all_alike) = match self.random.below(8) {
            0 | 1 => return None,
            2 => return Some(fresh),
            3 => return Some(Case { pins: case.pins, ..fresh }),
            kind => (if kind % 2 == 0 { 1 } else { path.len() }, kind < 6),
        };
        // Sizes that match and texels that are equal come about only if several inputs change together.
        let conditions = path[..depth].iter().map(|branch| branch.condition);
        let common = self.random.pick(PLAIN_NUMBERS);
        let asked = inputs_behind(self.program, &witness.first_askers, conditions);
        let mut askers: Vec<Value> =
            asked.iter().filter_map(|value| witness.first_askers[value.index()]).collect();
        // A chain of samples may go on only while each texel is alike, and the later ones have not been asked for yet.
        askers.extend(self.texels().filter(|_| all_alike));
        for asker in askers {
            let usage = self.usages[asker.index()];
            let number = if all_alike { common } else { self.random.pick(PLAIN_NUMBERS) };
            if usage.is_steerable() && (all_alike || self.random.one_in(3)) {
                case.pin(asker, Pin::everywhere(usage.bits_of(number.into())));
            }
        }
        Some(case)
    }

    fn texels(&self) -> impl Iterator<Item = Value> + use<'a> {
        let samples = self.program.steps.iter().filter_map(|step| match *step {
            Step::Inst(inst) if matches!(inst.effect(), Some(Effect::Sample(..))) => Some(inst),
            _ => None,
        });
        samples.flat_map(|inst| inst.results.iter().copied())
    }

    /// A run that finds something new but does not end is tried with small numbers behind the loop that held it up.
    /// It may also be long for all inputs, so it then gets 4 times the work, and each fourth time 16.
    fn run_to_end(&mut self, case: Case, overruns: &mut u32) -> Faulty<Rc<Witness<'a>>> {
        let mut run = self.run(case, false)?;
        if run.ended || !self.adds_coverage(&run) {
            return Ok(run);
        }
        for _ in 0..SHORTENINGS {
            let Some(case) = self.shortened(&run) else { break };
            let shorter = self.run(case, false)?;
            if shorter.ended && !self.adds_coverage(&run) {
                return Ok(shorter);
            } else if !shorter.ended && self.adds_coverage(&shorter) {
                run = shorter;
            }
        }
        *overruns += 1;
        let work_limit = self.work_limit * if overruns.is_multiple_of(4) { 16 } else { 4 };
        let longer = self.run_if(run.case.clone(), QUAD, work_limit, Self::adds_coverage)?;
        Ok(self.keep(longer))
    }

    fn shortened(&mut self, run: &Witness) -> Option<Case> {
        let end = run.tasks.iter().find_map(|task| task.unfinished_loop())?;
        let mut case = Case { style: Style::Tame, ..run.case.clone() };
        for value in inputs_behind(self.program, &run.first_askers, self.exit_conditions(end).into_iter()) {
            let asker = run.first_askers[value.index()]?;
            let usage = self.usages[asker.index()];
            // A pinned input may be what led to the loop.
            if usage.is_steerable()
                && self.random.one_in(if run.case.pins.contains_key(&asker) { 4 } else { 1 })
            {
                case.pin(asker, Pin::everywhere(usage.bits_of(self.random.pick(&[0.0, 1.0, 1.0, 1.0, 2.0]))));
            }
        }
        Some(case)
    }
}
