//! One run: the IR, then perhaps the binary, and what the search keeps of it.

use std::cmp::Reverse;
use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::{LONGEST_RUN, Search};
use crate::ir::{Stage, Value};
use crate::numerics::Model;
use crate::sim::clamp::Clamp;
use crate::sim::compare::compare;
use crate::sim::inputs::{Case, Inputs, Style};
use crate::sim::interpret::{Interpreter, outcome};
use crate::sim::lanes::{QUAD, TASK_SIZE, Team, each};
use crate::sim::machine::Machine;
use crate::sim::paths::feedback_condition;
use crate::sim::program::Program;
use crate::sim::schedule::{self, Meter};
use crate::sim::steer::Steering;
use crate::sim::world::World;
use crate::sim::{Fault, Faulty};

/// A run of the IR, to steer from.
pub struct Witness<'a> {
    pub case: Case,
    pub tasks: Vec<Interpreter<'a>>,
    pub first_askers: Vec<Option<Value>>,
    pub model: Model,
    pub ended: bool,
    /// What the IR's side took.
    pub work: u64,
    /// How many clamps let their operand through, over the lanes of the first task.
    clarity: usize,
}

impl<'a> Witness<'a> {
    /// The lanes that were at a step last, each with its task.
    pub fn visitors(&self, step: usize) -> impl Iterator<Item = (&Interpreter<'a>, usize)> {
        self.tasks.iter().flat_map(move |task| each(task.visits[step].1).map(move |lane| (task, lane)))
    }

    pub fn visits(&self, step: usize) -> bool {
        self.visitors(step).next().is_some()
    }

    /// How the condition at a step came out, as a set of [`outcome`]s.
    pub fn outcomes(&self, program: &Program, step: usize) -> u8 {
        let Some(condition) = feedback_condition(program, step) else {
            return self.tasks.iter().fold(0, |seen, task| seen | task.visits[step].0);
        };
        let takes_place = self.visitors(step).any(|(task, lane)| task.get(condition, lane).bits != 0);
        if takes_place { outcome::TRUE } else { 0 }
    }

    /// Zeros, NaNs, clamps and inputs that are pinned alike all hide differences.
    fn plainness(&self) -> (bool, usize, Reverse<usize>) {
        (matches!(self.case.style, Style::Tame | Style::Signed), self.clarity, Reverse(self.case.pins.len()))
    }
}

impl<'a> Search<'a> {
    /// The tasks of a run. Lanes that do not work together need only one.
    pub(super) fn teams(&self, width: usize) -> Vec<Team> {
        let shader = self.program.shader;
        let size = shader.workgroup_size.filter(|_| shader.stage == Stage::Compute);
        let size = size.map_or(TASK_SIZE, |size| size.max(1) as usize);
        Team::split(if self.program.cooperates() { size } else { size.min(TASK_SIZE) }, width)
    }

    pub(super) fn steering<'s>(
        &'s mut self,
        witness: &'s Witness,
        task: &'s Interpreter,
        lane: usize,
    ) -> Steering<'s> {
        let Self { program, paths, usages, .. } = *self;
        let (model, first_askers) = (witness.model, &witness.first_askers);
        Steering { program, paths, usages, model, task, lane, first_askers, random: &mut self.random }
    }

    /// Whether some condition came out as it has in no run that agreed.
    pub(super) fn is_news(&self, run: &Witness) -> bool {
        self.forks.iter().any(|fork| run.outcomes(self.program, fork.step) & !self.seen[fork.step] != 0)
    }

    /// Runs the IR, and then the binary if the run is `wanted` anyway or shows a new outcome. Later runs may be
    /// steered from this one.
    pub(super) fn run(&mut self, case: Case, wanted: bool) -> Faulty<Rc<Witness<'a>>> {
        let run = self.run_if(case, QUAD, self.patience, |search, run| wanted || search.is_news(run))?;
        Ok(self.keep(run))
    }

    pub(super) fn keep(&mut self, run: Witness<'a>) -> Rc<Witness<'a>> {
        let run = Rc::new(run);
        if !run.ended {
            return run;
        }
        if self.clearest.as_ref().is_none_or(|best| best.clarity <= run.clarity) {
            self.clearest = Some(run.clone());
        }
        for fork in self.forks.iter_mut().filter(|fork| run.visits(fork.step)) {
            fork.latest = Some(run.clone());
            if fork.plainest.as_ref().is_none_or(|best| best.plainness() <= run.plainness()) {
                fork.plainest = Some(run.clone());
            }
        }
        run
    }

    /// Runs the IR with `width` lanes in each task, and then the binary if the IR ended and the run is worth it.
    pub(super) fn run_if(
        &mut self,
        case: Case,
        width: usize,
        patience: u64,
        is_worth: impl FnOnce(&Self, &Witness<'a>) -> bool,
    ) -> Faulty<Witness<'a>> {
        let (teams, before) = (self.teams(width), self.work);
        let mut world = self.world(case.clone());
        let (tasks, ended) = self.interpret(&mut world, &teams, patience);
        let clear_lanes = |clamp: &Clamp| {
            each(tasks[0].visits[clamp.step].1)
                .filter(|&lane| clamp.lets_through(tasks[0].get(clamp.operand, lane).low()))
                .count()
        };
        let clarity = self.clamps.iter().map(clear_lanes).sum();
        let (first_askers, work) = (world.inputs.first_askers.clone(), self.work - before);
        let run = Witness { case, tasks, first_askers, model: world.model, ended, work, clarity };

        if ended && is_worth(self, &run) && self.check(&mut world, &teams)? {
            self.runs += 1;
            let program = self.program;
            self.forks.iter().for_each(|fork| self.seen[fork.step] |= run.outcomes(program, fork.step));
            self.unreached_effects.retain(|&(step, _)| match feedback_condition(program, step) {
                Some(_) => self.seen[step] == 0,
                None => !run.visits(step),
            });
        }
        Ok(run)
    }

    fn world(&self, case: Case) -> World<'a> {
        World::new(self.program, self.options, Inputs::new(case, self.usages))
    }

    /// Gives the IR's tasks, and whether they ended.
    fn interpret(
        &mut self,
        world: &mut World,
        teams: &[Team],
        patience: u64,
    ) -> (Vec<Interpreter<'a>>, bool) {
        teams.iter().for_each(|&team| world.draw_inputs(team));
        let mut tasks: Vec<_> = teams.iter().map(|&team| Interpreter::new(self.program, team)).collect();
        let mut meter = Meter { work: 0, work_limit: patience.min(LONGEST_RUN), iteration_limit: u32::MAX };
        // The IR's only fault is an address that happens to lie near the spill area.
        let ended = schedule::run(&mut tasks, world, &mut meter).unwrap_or(false);
        self.work += meter.work + (self.usages.len() * teams.len()) as u64;
        (tasks, ended)
    }

    /// Says whether the binary agrees with the IR. On a run that the IR leaves open, it need not.
    fn check(&mut self, ir: &mut World<'a>, teams: &[Team]) -> Faulty<bool> {
        match self.simulate(ir, teams) {
            Ok(()) => Ok(true),
            Err(_) if ir.is_undefined || ir.mixes_buffers() => Ok(false),
            Err(fault) => {
                let mut again = self.world(ir.inputs.case.clone());
                again.ir_words = Some(FxHashSet::default());
                self.interpret(&mut again, teams, LONGEST_RUN);
                Err(self.simulate(&mut again, teams).err().unwrap_or(fault))
            }
        }
    }

    /// Runs the binary on the inputs that the IR got, and compares the two.
    fn simulate(&mut self, ir: &mut World<'a>, teams: &[Team]) -> Faulty<()> {
        let stand_in = Inputs::new(Case::new(0, 0), &[]);
        let mut world = World::new(self.program, self.options, std::mem::replace(&mut ir.inputs, stand_in));
        world.ir_words = ir.ir_words.take();
        let mut tasks: Vec<_> = teams.iter().map(|&team| Machine::new(self.binary, team)).collect();
        let iteration_limit = ir.iterations.saturating_mul(4).saturating_add(256);
        let mut meter = Meter { work: 0, work_limit: u64::MAX, iteration_limit };
        let outcome =
            schedule::run(&mut tasks, &mut world, &mut meter).and_then(|ended| match ended {
                true => compare(ir, &world),
                false => Err(Fault::new("it reaches no end on inputs for which the IR does")
                    .in_group(world.trace.site)),
            });
        self.work += meter.work;
        ir.inputs = world.inputs;
        outcome?;
        for task in tasks {
            self.reached.iter_mut().zip(task.reached).for_each(|(all, reached)| *all |= reached);
        }
        Ok(())
    }
}
