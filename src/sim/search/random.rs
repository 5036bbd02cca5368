//! The runs that every check starts with: random inputs, whole tasks, and inputs that clamps do not hide.

use super::campaign::{Campaign, LONGEST_RUN};
use crate::sim::Faulty;
use crate::sim::clamp::Clamp;
use crate::sim::inputs::Case;
use crate::sim::lanes::{QUAD, TASK_SIZE};

/// However long a run is, the tame inputs are followed by signed ones and by edge cases.
const FEWEST_STYLES: usize = 3;
const MOST_RANDOM_RUNS: usize = 20;

const MOST_CLEARER_RUNS: u32 = 12;
/// More clamps than this, steered at once, undo each other.
const CLAMPS_PER_RUN: usize = 4;
/// The most words that the values of a whole workgroup may take.
const LARGEST_WORKGROUP: usize = 1 << 22;

impl Campaign<'_> {
    pub fn run_random(&mut self, budget: u64) -> Faulty<()> {
        self.work_limit = budget * self.teams(QUAD).len().div_ceil(2) as u64 / 2;
        let mut number = 0;
        // Loops may be long for the inputs at hand or for all, so the limit grows until some run ends.
        while self.runs == 0 && number < MOST_RANDOM_RUNS && self.work < LONGEST_RUN {
            self.run(Case::new(self.options.seed, number), true)?;
            number += 1;
            if self.runs == 0 {
                self.work_limit = (self.work_limit * 3).min(LONGEST_RUN);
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
    pub fn run_whole_tasks(&mut self, case: Case, wanted: bool) -> Faulty<()> {
        let lanes: usize = self.teams(TASK_SIZE).iter().map(|team| team.count).sum();
        if lanes > QUAD && lanes * self.usages.len() <= LARGEST_WORKGROUP {
            let work_limit = self.work_limit * (TASK_SIZE / QUAD) as u64;
            self.run_if(case, TASK_SIZE, work_limit, |campaign, run| wanted || campaign.adds_coverage(run))?;
        }
        Ok(())
    }

    /// Steers the operands of clamps into their range, starting each time from the clearest run so far.
    pub fn run_clearer(&mut self, budget: u64) -> Faulty<()> {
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
