//! Runs the tasks of a workgroup, each until it has to wait at a mutex.

use super::Faulty;
use super::environment::Environment;
use crate::ir::BARRIER_MUTEX;
use crate::isa::{Field, Instr, MutexOp};

pub enum Pause {
    End,
    Mutex(Instr),
    /// The task has used up the work or the loop iterations that it was allowed.
    Exhausted,
}

pub trait Task<E> {
    fn resume(&mut self, world: &mut E, meter: &mut Meter) -> Faulty<Pause>;
}

/// Counts work, in ops times lanes.
#[derive(Clone, Copy, Default)]
pub struct Meter {
    pub work: u64,
    pub work_limit: u64,
    pub iteration_limit: u32,
}

impl Meter {
    /// Notes that a task goes round a loop, and says whether it may.
    pub fn allows_iteration(&self, world: &mut impl Environment) -> bool {
        world.count_iteration() <= self.iteration_limit && self.work <= self.work_limit
    }
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Ready,
    Locking(usize),
    Asleep(usize),
    Ended,
}

/// Says whether all tasks reached their end.
pub fn run<E: Environment>(tasks: &mut [impl Task<E>], world: &mut E, meter: &mut Meter) -> Faulty<bool> {
    let mut states = vec![State::Ready; tasks.len()];
    let mut holders = [None::<usize>; 16];
    let mut turn = 0;
    loop {
        let can_run = |&task: &usize| match states[task] {
            State::Ready => true,
            State::Locking(mutex) => holders[mutex].is_none(),
            State::Asleep(_) | State::Ended => false,
        };
        let Some(task) = (turn..tasks.len()).chain(0..turn).find(can_run) else {
            return Ok(states.iter().all(|&state| state == State::Ended));
        };
        turn = task;
        if let State::Locking(mutex) = std::mem::replace(&mut states[task], State::Ready) {
            holders[mutex] = Some(task);
        }
        world.begin_turn(holders[BARRIER_MUTEX as usize] == Some(task));
        let instr = match tasks[task].resume(world, meter)? {
            Pause::Mutex(instr) => instr,
            Pause::Exhausted => return Ok(false),
            Pause::End => {
                states[task] = State::Ended;
                continue;
            }
        };
        let mutex = instr.get(Field::MutexId) as usize;
        match instr.choice(Field::Mutex) {
            Some(MutexOp::Lock) => states[task] = State::Locking(mutex),
            Some(MutexOp::Sleep) => states[task] = State::Asleep(mutex),
            Some(MutexOp::Wake) => {
                states
                    .iter_mut()
                    .filter(|state| **state == State::Asleep(mutex))
                    .for_each(|state| *state = State::Ready);
                // The woken tasks go first. Mesa's barrier would hang if this one came round to it again before they had left.
                turn = (task + 1) % tasks.len();
            }
            Some(MutexOp::Release) | None => {}
        }
        holders[mutex].take_if(|holder| *holder == task);
    }
}
