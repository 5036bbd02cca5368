//! Takes each loop through many passes, at a raised effort.
//!
//! The number of passes is seldom a simple function of one input. So this sets the inputs behind the loop's exits
//! to ever larger numbers, each alone and all together, and goes on from whatever made the loop longer.

use super::campaign::Campaign;
use super::witness::Witness;
use crate::ir::{Exit, Value};
use crate::sim::Faulty;
use crate::sim::inputs::Pin;
use crate::sim::lanes::QUAD;
use crate::sim::paths::inputs_behind;
use crate::sim::program::Step;
use crate::sim::usage::Usage;

const PASSES_PER_EFFORT: u32 = 2;
const MOST_INPUTS: usize = 16;
/// Each ladder is a first number and a factor: for a bound, a start below zero, and a step.
const LADDERS: [(f64, f64); 3] = [(1.0, 4.0), (-4.0, 4.0), (0.25, 0.25)];
const RUNGS: i32 = 10;

impl Campaign<'_> {
    pub fn run_longer_loops(&mut self, budget: u64) -> Faulty<()> {
        let is_loop =
            |&fork: &usize| matches!(self.program.steps[self.forks[fork].step], Step::EndLoop { .. });
        let loops: Vec<usize> = (0..self.forks.len()).filter(is_loop).filter(|_| self.effort() > 1).collect();
        loops.iter().try_for_each(|&fork| self.lengthen(fork, 4 * budget / loops.len() as u64))
    }

    /// The conditions under which a lane breaks out of the loop that ends at this step.
    pub fn exit_conditions(&self, end: usize) -> Vec<Value> {
        let Step::EndLoop { top } = self.program.steps[end] else { return Vec::new() };
        let breaks =
            |&step: &usize| matches!(self.program.steps[step], Step::Leave { exit: Some(Exit::Break), .. });
        let guards = (top..end)
            .filter(breaks)
            .flat_map(|step| self.paths.to(step).take_while(|guard| guard.step >= top));
        guards.map(|guard| guard.condition).collect()
    }

    fn lengthen(&mut self, fork: usize, budget: u64) -> Faulty<()> {
        let Some(witness) = self.forks[fork].plainest.clone() else { return Ok(()) };
        let (step, end) = (self.forks[fork].step, self.work + budget);
        let passes = |run: &Witness| run.tasks.iter().map(|task| task.most_passes(step)).max().unwrap_or(0);
        let wanted = PASSES_PER_EFFORT.saturating_mul(self.options.effort);

        let inputs =
            inputs_behind(self.program, &witness.first_askers, self.exit_conditions(step).into_iter());
        let askers = inputs.into_iter().filter_map(|value| witness.first_askers[value.index()]);
        let askers: Vec<Value> =
            askers.filter(|asker| self.usages[asker.index()].is_steerable()).take(MOST_INPUTS).collect();
        let bounds: Vec<Value> =
            askers.iter().copied().filter(|asker| self.usages[asker.index()] != Usage::Increment).collect();
        let sets = || askers.chunks(1).chain([&bounds[..]]);

        let (mut best, mut most, mut work) = (witness.case.clone(), passes(&witness), witness.work);
        // A step can be made smaller only once the bound is far enough, hence the second round.
        for ((first, factor), set) in
            [LADDERS; 2].concat().into_iter().flat_map(|ladder| sets().map(move |set| (ladder, set)))
        {
            for rung in 0..RUNGS {
                if most >= wanted || self.work >= end {
                    return Ok(());
                }
                let mut case = best.clone();
                for &asker in set {
                    case.pin(
                        asker,
                        Pin::everywhere(self.usages[asker.index()].bits_of(first * factor.powi(rung))),
                    );
                }
                let work_limit = (64 * work).min(self.work_limit);
                let run = self.run_if(case, QUAD, work_limit, |_, run| passes(run) > most)?;
                if !run.ended {
                    break;
                } else if passes(&run) > most {
                    (most, work, best) = (passes(&run), run.work, run.case);
                }
            }
        }
        Ok(())
    }
}
