//! Picks the runs of a check: random ones first, then ones steered toward what those left untried.
//!
//! The IR is the cheaper side, so a steered run goes to the binary only if it showed something new.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::binary::Binary;
use super::clamp::Clamp;
use super::compare::compare;
use super::inputs::{Case, Inputs, Mixer};
use super::interpret::{Interpreter, outcome};
use super::lanes::{QUAD, TASK_SIZE, Team, each};
use super::machine::Machine;
use super::program::{Program, Step};
use super::schedule::{self, Meter};
use super::steer::{Steering, TRUE};
use super::usage::Usage;
use super::world::World;
use super::{Fault, Faulty, Options, Verdict};
use crate::ir::{Effect, Inst, Kind, Stage, Value};
use crate::numerics::{Model, Op};

/// Work is counted in ops times lanes, never by the clock, so that a verdict can be repeated.
/// The random runs get this much, or enough for [`FEWEST_RUNS`] of one task through straight code.
const RANDOM_WORK: u64 = 100_000;
const FEWEST_RUNS: u64 = 4;
/// However long a run is, the tame inputs are followed by signed ones and by edge cases.
const FEWEST_STYLES: usize = 3;
const MOST_RANDOM_RUNS: usize = 20;

/// Steering does at most this many times the work of the random runs.
const STEERING_SHARE: u64 = 12;
/// Many goals cannot be met at all. So steering ends when it has shown nothing new for half as long as the
/// random runs took, or for up to this many times as long if much of the shader is yet to be reached.
const PERSISTENCE: u64 = 30;
const MOST_CLEARER_RUNS: u32 = 12;
/// More clamps than this, steered at once, undo each other.
const CLAMPS_PER_RUN: usize = 4;
const TRIES_PER_ARM: u8 = 16;
const TRIES_PER_COMPARISON: u8 = 2;
/// A run that takes more than this counts as one that never ends.
const LONGEST_RUN: u64 = 1 << 26;
/// The most words that the values of a whole workgroup may take.
const LARGEST_WORKGROUP: usize = 1 << 22;

/// A run of the IR that ended, to steer from.
struct Witness<'a> {
    case: Case,
    tasks: Vec<Interpreter<'a>>,
    first_askers: Vec<Option<Value>>,
    model: Model,
    /// How many clamps let their operand through, over the lanes of the first task.
    clarity: usize,
}

/// An outcome of an `if` or a comparison.
struct Goal {
    step: usize,
    outcome: u8,
    /// How long the arm is. A comparison has none.
    steps: usize,
    tries: u8,
}

struct Search<'a> {
    program: &'a Program<'a>,
    usages: &'a [Usage],
    binary: &'a Binary,
    options: &'a Options,
    random: Mixer,
    work: u64,
    /// The work after which a run of the IR is given up.
    patience: u64,
    goals: Vec<Goal>,
    clamps: Vec<Clamp>,
    /// The run whose clamps hid least.
    clearest: Option<Rc<Witness<'a>>>,
    /// By step, the outcomes in runs on which the two sides agreed.
    seen: Vec<u8>,
    /// By step, the latest run that got there.
    witnesses: Vec<Option<Rc<Witness<'a>>>>,
    reached: Vec<bool>,
    /// The effects that no such run has had, by their steps.
    unreached_effects: Vec<(usize, &'a Inst)>,
    runs: usize,
}

pub fn search(program: &Program, usages: &[Usage], binary: &Binary, options: &Options) -> Faulty<Verdict> {
    let mut search = Search {
        program,
        usages,
        binary,
        options,
        random: Mixer::of(options.seed),
        work: 0,
        patience: 0,
        goals: goals(program),
        clamps: Clamp::all(program),
        clearest: None,
        seen: vec![0; program.steps.len()],
        witnesses: vec![None; program.steps.len()],
        reached: vec![false; binary.slots.len()],
        unreached_effects: effects(program),
        runs: 0,
    };
    let effects = search.unreached_effects.len();
    let one_run = 16 * program.steps.len() as u64;
    let budget = RANDOM_WORK.max(FEWEST_RUNS * one_run) * u64::from(options.effort.max(1));
    search.run_random(budget)?;
    if search.runs > 0 {
        let unit = search.work.clamp(budget, 4 * budget);
        search.run_whole_workgroup()?;
        search.run_clearer(budget)?;
        search.run_steered(true, unit, STEERING_SHARE * unit)?;
        search.run_steered(false, unit, budget)?;
    }
    let reached = search.reached.iter().filter(|&&reached| reached).count();
    Ok(Verdict {
        groups: binary.slots.len(),
        reached,
        effects,
        effects_reached: effects - search.unreached_effects.len(),
        first_unreached_effect: search.unreached_effects.first().map(|(_, inst)| inst.line),
        runs: search.runs,
        conclusive: search.runs > 0,
    })
}

fn effects<'a>(program: &Program<'a>) -> Vec<(usize, &'a Inst)> {
    let visible = |(at, step): (usize, &Step<'a>)| match *step {
        Step::Inst(inst) if inst.effect().is_some_and(Effect::has_side_effect) => Some((at, inst)),
        _ => None,
    };
    program.steps.iter().enumerate().filter_map(visible).collect()
}

fn goals(program: &Program) -> Vec<Goal> {
    let of_step = |(step, kind): (usize, &Step)| {
        let outcomes: &[u8] = match kind {
            Step::If { .. } => &[outcome::TRUE, outcome::FALSE],
            Step::Inst(inst) if matches!(inst.kind, Kind::Pure(Op::Compare(_))) => {
                &[outcome::TRUE, outcome::FALSE, outcome::TIE]
            }
            _ => &[],
        };
        outcomes.iter().map(move |&outcome| Goal {
            step,
            outcome,
            steps: program.arm_length(step, outcome == outcome::TRUE),
            tries: 0,
        })
    };
    program.steps.iter().enumerate().flat_map(of_step).collect()
}

impl<'a> Search<'a> {
    /// The tasks of a run. Lanes that do not work together need only one.
    fn teams(&self, width: usize) -> Vec<Team> {
        let shader = self.program.shader;
        let size = shader.workgroup_size.filter(|_| shader.stage == Stage::Compute);
        let size = size.map_or(TASK_SIZE, |size| size.max(1) as usize);
        Team::split(if self.program.cooperates() { size } else { size.min(TASK_SIZE) }, width)
    }

    fn run_random(&mut self, budget: u64) -> Faulty<()> {
        self.patience = budget * self.teams(QUAD).len().div_ceil(2) as u64 / 2;
        let mut number = 0;
        // Loops may be long for the inputs at hand or for all, so patience grows until some run ends.
        while self.runs == 0 && number < MOST_RANDOM_RUNS && self.work < LONGEST_RUN {
            self.run(Case::new(self.options.seed, number), QUAD, true)?;
            number += 1;
            if self.runs == 0 {
                self.patience = (self.patience * 3).min(LONGEST_RUN);
            }
        }
        let most = MOST_RANDOM_RUNS * self.options.effort.max(1) as usize;
        while self.runs > 0 && number < most && (self.work < budget || number < FEWEST_STYLES) {
            self.run(Case::new(self.options.seed, number), QUAD, true)?;
            number += 1;
        }
        Ok(())
    }

    /// The other runs have one quad in each task, which is enough for barriers but not for sharing data.
    fn run_whole_workgroup(&mut self) -> Faulty<()> {
        let lanes: usize = self.teams(TASK_SIZE).iter().map(|team| team.count).sum();
        if self.program.cooperates() && lanes > QUAD && lanes * self.usages.len() <= LARGEST_WORKGROUP {
            let usual = self.patience;
            self.patience = (usual * (TASK_SIZE / QUAD) as u64).min(LONGEST_RUN);
            self.run(Case { coherent: false, ..Case::new(self.options.seed, 0) }, TASK_SIZE, true)?;
            self.patience = usual;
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
            self.run(case, QUAD, true)?;
        }
        Ok(())
    }

    fn steering<'s>(&'s mut self, witness: &'s Witness, task: &'s Interpreter, lane: usize) -> Steering<'s> {
        let Self { program, usages, .. } = *self;
        Steering {
            program,
            usages,
            model: witness.model,
            task,
            lane,
            first_askers: &witness.first_askers,
            random: &mut self.random,
        }
    }

    /// Steers toward the arms of ifs, or else toward the outcomes of comparisons. `unit` is the work of the random runs.
    fn run_steered(&mut self, arms: bool, unit: u64, budget: u64) -> Faulty<()> {
        let (end, mut last_news) = (self.work + budget, self.work);
        let most_tries = if arms { TRIES_PER_ARM } else { TRIES_PER_COMPARISON };
        while self.work < end {
            let is_open = |goal: &Goal| {
                (goal.steps > 0) == arms
                    && goal.tries < most_tries
                    && self.seen[goal.step] & goal.outcome == 0
            };
            let within_reach =
                |&at: &usize| is_open(&self.goals[at]) && self.witnesses[self.goals[at].step].is_some();
            let mut open: Vec<usize> = (0..self.goals.len()).filter(within_reach).collect();
            let at_stake: u64 = open.iter().map(|&at| self.goals[at].steps as u64).sum();
            if self.work - last_news
                > unit / 2 + unit * PERSISTENCE * at_stake / self.program.steps.len().max(1) as u64
            {
                break;
            }
            open.sort_by_key(|&at| self.goals[at].tries);
            let Some(witness) = open.first().and_then(|&at| self.witnesses[self.goals[at].step].clone())
            else {
                break;
            };

            // Many goals at once make quick progress at first. Those that resist are then tried alone.
            let together = if self.goals[open[0]].tries < 2 { 1 + open.len() / 4 } else { 1 };
            let mut case = witness.case.clone();
            for &at in open[..together].iter().rev() {
                if self.steer(at, &witness, &mut case) {
                    self.goals[at].tries += 1;
                }
            }
            let runs = self.runs;
            self.run(case, QUAD, false)?;
            if self.runs > runs {
                last_news = self.work;
            }
        }
        Ok(())
    }

    /// Pins inputs for the sake of a goal, and says whether the witness got as far as its step.
    fn steer(&mut self, goal: usize, witness: &Witness, case: &mut Case) -> bool {
        let Goal { step, outcome, .. } = self.goals[goal];
        let visitors =
            witness.tasks.iter().flat_map(|task| each(task.visits[step].1).map(move |lane| (task, lane)));
        let visitors: Vec<_> = visitors.collect();
        if visitors.is_empty() {
            return false;
        }
        let (task, lane) = self.random.pick(&visitors);
        let side = self.random.below(2);
        let program = self.program;
        let mut steering = self.steering(witness, task, lane);
        let truth = if outcome == outcome::TRUE { TRUE } else { 0 };
        match program.steps[step] {
            Step::If { condition, .. } => steering.steer(condition, truth, case),
            Step::Inst(inst) if outcome == outcome::TIE => {
                let moved = if program.constant(inst.args[side]).is_some() { 1 - side } else { side };
                steering.steer(inst.args[moved], steering.current(inst.args[1 - moved]), case);
            }
            Step::Inst(inst) => steering.steer(inst.results[0], truth, case),
            _ => {}
        }
        true
    }

    /// Runs the IR, and then the binary if the run is `wanted` anyway or shows a new outcome.
    fn run(&mut self, case: Case, width: usize, wanted: bool) -> Faulty<()> {
        let teams = self.teams(width);
        let mut world = self.world(case);
        let Some(tasks) = self.interpret(&mut world, &teams) else { return Ok(()) };

        let outcomes = |step: usize| tasks.iter().fold(0, |seen, task| seen | task.visits[step].0);
        let is_new =
            self.goals.iter().any(|goal| outcomes(goal.step) & goal.outcome & !self.seen[goal.step] != 0);
        if (wanted || is_new) && self.check(&mut world, &teams)? {
            self.runs += 1;
            self.unreached_effects.retain(|&(step, _)| tasks.iter().all(|task| task.visits[step].1 == 0));
            self.goals.iter().for_each(|goal| self.seen[goal.step] |= outcomes(goal.step));
        }
        if width == QUAD {
            let Inputs { case, first_askers, .. } = world.inputs;
            let task = &tasks[0];
            let clear_lanes = |clamp: &Clamp| {
                each(task.visits[clamp.step].1)
                    .filter(|&lane| clamp.lets_through(task.get(clamp.operand, lane).low()))
                    .count()
            };
            let clarity = self.clamps.iter().map(clear_lanes).sum();
            let witness = Rc::new(Witness { case, tasks, first_askers, model: world.model, clarity });
            if self.clearest.as_ref().is_none_or(|best| best.clarity <= clarity) {
                self.clearest = Some(witness.clone());
            }
            for goal in &self.goals {
                if witness.tasks.iter().any(|task| task.visits[goal.step].1 != 0) {
                    self.witnesses[goal.step] = Some(witness.clone());
                }
            }
        }
        Ok(())
    }

    fn world(&self, case: Case) -> World<'a> {
        World::new(self.program, self.options, Inputs::new(case, self.usages))
    }

    /// Gives the IR's tasks, if they ended.
    fn interpret(&mut self, world: &mut World, teams: &[Team]) -> Option<Vec<Interpreter<'a>>> {
        teams.iter().for_each(|&team| world.draw_inputs(team));
        let mut tasks: Vec<_> = teams.iter().map(|&team| Interpreter::new(self.program, team)).collect();
        let mut meter = Meter { work: 0, work_limit: self.patience, iteration_limit: u32::MAX };
        // The IR's only fault is an address that happens to lie near the spill area.
        let ended = schedule::run(&mut tasks, world, &mut meter).unwrap_or(false);
        self.work += meter.work + (self.usages.len() * teams.len()) as u64;
        ended.then_some(tasks)
    }

    /// Says whether the binary agrees with the IR. On a run that the IR leaves open, it need not.
    fn check(&mut self, ir: &mut World<'a>, teams: &[Team]) -> Faulty<bool> {
        match self.simulate(ir, teams) {
            Ok(()) => Ok(true),
            Err(_) if ir.is_undefined || ir.mixes_buffers() => Ok(false),
            Err(fault) => {
                let mut again = self.world(ir.inputs.case.clone());
                again.ir_words = Some(FxHashSet::default());
                self.interpret(&mut again, teams);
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
