//! Picks the runs of a check: random ones first, then ones steered toward what those left untried.
//!
//! The IR is the cheaper side, so a steered run goes to the binary only if it showed something new. Work is counted
//! in ops times lanes, never by the clock, so that a verdict can be repeated.

mod arms;
mod campaign;
mod comparisons;
mod loops;
mod random;
mod witness;

use self::campaign::Campaign;
use super::binary::Binary;
use super::inputs::Case;
use super::paths::Paths;
use super::prelude::Prelude;
use super::program::Program;
use super::usage::Usage;
use super::{Faulty, Options, Verdict};

/// The random runs get this much work, or enough for [`FEWEST_RUNS`] of one task through straight code.
const RANDOM_WORK: u64 = 100_000;
const FEWEST_RUNS: u64 = 4;

pub fn search(
    program: &Program,
    usages: &[Usage],
    prelude: &Prelude,
    binary: &Binary,
    options: &Options,
) -> Faulty<Verdict> {
    let paths = Paths::new(program);
    let mut campaign = Campaign::new(program, &paths, usages, prelude, binary, options);
    let one_run = 16 * program.steps.len() as u64;
    let is_spot_check = options.effort == 0;
    let budget =
        if is_spot_check { one_run } else { RANDOM_WORK.max(FEWEST_RUNS * one_run) * campaign.effort() };
    campaign.run_random(budget)?;
    if campaign.runs > 0 && !is_spot_check {
        let unit = campaign.work.clamp(budget, 4 * budget);
        if program.cooperates() {
            campaign.run_whole_tasks(Case { coherent: false, ..Case::new(options.seed, 0) }, true)?;
        }
        campaign.run_clearer(budget)?;
        campaign.run_untaken_arms(unit)?;
        campaign.run_while_unreached(unit)?;
        campaign.run_comparisons(budget)?;
        campaign.run_longer_loops(budget)?;
    }
    Ok(campaign.verdict())
}
