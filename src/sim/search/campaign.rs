//! Makes one run at a time, of the IR and then perhaps of the binary, and keeps track of what the runs have covered.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::witness::Witness;
use crate::ir::{Effect, Stage};
use crate::isa::{Instr, Opcode};
use crate::numerics::Model;
use crate::sim::binary::Binary;
use crate::sim::clamp::Clamp;
use crate::sim::compare::compare;
use crate::sim::inputs::{Case, Inputs, Mixer};
use crate::sim::interpret::Interpreter;
use crate::sim::lanes::{QUAD, TASK_SIZE, Team, each};
use crate::sim::machine::Machine;
use crate::sim::paths::{Paths, compared_type, dead_feedback, feedback_condition};
use crate::sim::prelude::Prelude;
use crate::sim::program::{Program, Step};
use crate::sim::schedule::{self, Meter};
use crate::sim::steer::Steering;
use crate::sim::usage::Usage;
use crate::sim::world::World;
use crate::sim::{Fault, Faulty, Options, Verdict};

/// A run that takes more than this counts as one that never ends.
pub const LONGEST_RUN: u64 = 1 << 26;

/// The state of one check: the work done, the runs kept, and what they have covered.
pub struct Campaign<'a> {
    pub program: &'a Program<'a>,
    pub paths: &'a Paths,
    pub usages: &'a [Usage],
    prelude: &'a Prelude,
    pub binary: &'a Binary,
    pub options: &'a Options,
    pub random: Mixer,
    pub work: u64,
    /// The work after which a run of the IR is given up.
    pub work_limit: u64,
    pub clamps: Vec<Clamp>,
    /// The run whose clamps hid least.
    pub clearest: Option<Rc<Witness<'a>>>,
    /// The steps at which a run can be steered.
    pub forks: Vec<Fork<'a>>,
    /// By step, the outcomes in runs on which the two sides agreed.
    pub seen: Vec<u8>,
    /// By group, whether such a run had it.
    reached: Vec<bool>,
    effects: usize,
    /// How many feedbacks no input can make take place. The binary must have them all the same.
    dead_feedbacks: usize,
    /// The step and the line of each effect that no such run has had.
    pub unreached_effects: Vec<(usize, u32)>,
    pub runs: usize,
}

/// An `if`, a feedback, a comparison or a loop, and runs that got there.
pub struct Fork<'a> {
    pub step: usize,
    pub latest: Option<Rc<Witness<'a>>>,
    /// The one in which a wrong outcome is likeliest to show.
    pub plainest: Option<Rc<Witness<'a>>>,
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

impl<'a> Campaign<'a> {
    pub fn new(
        program: &'a Program<'a>,
        paths: &'a Paths,
        usages: &'a [Usage],
        prelude: &'a Prelude,
        binary: &'a Binary,
        options: &'a Options,
    ) -> Self {
        let is_fork = |&step: &usize| match program.steps[step] {
            Step::If { .. } | Step::EndLoop { .. } => true,
            Step::Inst(inst) => compared_type(inst).is_some() || feedback_condition(program, step).is_some(),
            _ => false,
        };
        let forks = (0..program.steps.len()).filter(is_fork);
        let dead_feedback = dead_feedback(program, Model::new(options.core.rounding()));
        let unreached_effects = effects(program, &dead_feedback);
        Self {
            program,
            paths,
            usages,
            prelude,
            binary,
            options,
            random: Mixer::of(options.seed),
            work: 0,
            work_limit: 0,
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

    pub fn effort(&self) -> u64 {
        self.options.effort.max(1).into()
    }

    pub fn verdict(&self) -> Verdict {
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

    /// The tasks of a run. Lanes that do not work together need only one.
    pub fn teams(&self, width: usize) -> Vec<Team> {
        let shader = self.program.shader;
        let size = shader.workgroup_size.filter(|_| shader.stage == Stage::Compute);
        let size = size.map_or(TASK_SIZE, |size| size.max(1) as usize);
        Team::split(if self.program.cooperates() { size } else { size.min(TASK_SIZE) }, width)
    }

    pub fn steering<'s>(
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
    pub fn adds_coverage(&self, run: &Witness) -> bool {
        self.forks.iter().any(|fork| run.outcomes(self.program, fork.step) & !self.seen[fork.step] != 0)
    }

    /// Runs the IR, and then the binary if the run is `wanted` anyway or shows a new outcome. Later runs may be
    /// steered from this one.
    pub fn run(&mut self, case: Case, wanted: bool) -> Faulty<Rc<Witness<'a>>> {
        let run =
            self.run_if(case, QUAD, self.work_limit, |campaign, run| wanted || campaign.adds_coverage(run))?;
        Ok(self.keep(run))
    }

    pub fn keep(&mut self, run: Witness<'a>) -> Rc<Witness<'a>> {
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
    pub fn run_if(
        &mut self,
        case: Case,
        width: usize,
        work_limit: u64,
        is_worth: impl FnOnce(&Self, &Witness<'a>) -> bool,
    ) -> Faulty<Witness<'a>> {
        let (teams, before) = (self.teams(width), self.work);
        let mut world = self.world(case.clone());
        let (tasks, ended) = self.interpret(&mut world, &teams, work_limit);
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
        work_limit: u64,
    ) -> (Vec<Interpreter<'a>>, bool) {
        teams.iter().for_each(|&team| world.draw_inputs(team));
        let mut tasks: Vec<_> = teams.iter().map(|&team| Interpreter::new(self.program, team)).collect();
        let mut meter = Meter { work: 0, work_limit: work_limit.min(LONGEST_RUN), iteration_limit: u32::MAX };
        // The IR's only fault is an address that happens to lie near the spill area.
        let ended = schedule::run(&mut tasks, world, &mut meter).unwrap_or(false);
        self.work += meter.work + (self.usages.len() * teams.len()) as u64;
        (tasks, ended)
    }

    /// Says whether the binary agrees with the IR. On a run that the IR leaves open, it need not.
    fn check(&mut self, ir: &mut World<'a>, teams: &[Team]) -> Faulty<bool> {
        match self.simulate(ir, teams) {
            Ok(()) => Ok(true),
            Err(_) if ir.is_undefined || ir.mixes_buffers() || self.prelude.is_trespassed(ir) => Ok(false),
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
        world.trace.reserve_like(&ir.trace);
        let mut tasks: Vec<_> = teams.iter().map(|&team| Machine::new(self.binary, team)).collect();
        let iteration_limit = ir.iterations.saturating_mul(4).saturating_add(256);
        let mut meter = Meter { work: 0, work_limit: u64::MAX, iteration_limit };
        let prepared = self.prelude.run(&mut world, &ir.trace);
        let outcome =
            prepared.and_then(|()| schedule::run(&mut tasks, &mut world, &mut meter)).and_then(|ended| {
                match ended {
                    true => compare(ir, &world),
                    false => Err(Fault::new("it reaches no end on inputs for which the IR does")
                        .in_group(world.trace.site)),
                }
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
