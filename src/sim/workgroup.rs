//! Runs a binary with no IR beside it.

use super::Faulty;
use super::binary::Binary;
use super::environment::Environment;
use super::lanes::{TASK_SIZE, Team};
use super::machine::Machine;
use super::schedule::{self, Meter};

/// Runs one workgroup for as long as the environment lets it. Gives the number of groups times the lanes that took part
/// in each, or nothing if its tasks wait for each other for good.
pub fn run_workgroup(binary: &Binary, lanes: usize, world: &mut impl Environment) -> Faulty<Option<u64>> {
    let mut tasks: Vec<_> =
        Team::split(lanes, TASK_SIZE).into_iter().map(|team| Machine::new(binary, team)).collect();
    let mut meter = Meter { work: 0, work_limit: u64::MAX, iteration_limit: u32::MAX };
    let ended = schedule::run(&mut tasks, world, &mut meter)?;
    Ok(ended.then(|| tasks.iter().map(|task| task.lane_groups).sum()))
}
