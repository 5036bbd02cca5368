//! The IR as a flat list of steps, so that a task can stop at a barrier and go on later.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Effect, Exit, If, Inst, Kind, Region, Shader, Stage, Statement, Value};
use crate::isa::{Bank, Opcode, Reg};

#[derive(Clone, Copy)]
pub enum Step<'a> {
    Inst(&'a Inst),
    /// Starts the first arm. `end` is the step after that arm.
    If {
        condition: Value,
        end: usize,
    },
    Else {
        end: usize,
    },
    EndIf,
    Loop,
    /// Runs the body that starts at `top` for the lanes that continued, or else ends the loop.
    EndLoop {
        top: usize,
    },
    /// Passes values on. With no exit, they are a loop's first parameters, and the lanes go on.
    Leave {
        exit: Option<Exit>,
        passes: &'a [Value],
        to: &'a [Value],
    },
}

/// One way for the result of an `if` or loop, or a loop's parameter, to get its value.
#[derive(Clone, Copy)]
pub struct Feed {
    pub value: Value,
    /// The last condition that a lane passes on its way to the exit, and whether it holds there.
    pub guard: Option<(Value, bool)>,
}

pub struct Program<'a> {
    pub shader: &'a Shader,
    pub steps: Vec<Step<'a>>,
    /// By value, the instruction that gives it.
    pub definitions: Vec<Option<&'a Inst>>,
    pub feeds: FxHashMap<Value, Vec<Feed>>,
    /// The registers that nothing writes, each with the first value that reads it.
    pub inputs: FxHashMap<Reg, Value>,
    /// The banks that are read in other ways.
    pub banks_read: FxHashSet<Bank>,
    /// By value, whether an effect depends on it. A coherent load is no such effect here.
    pub used: Vec<bool>,
    pub has_loops: bool,
    pub writes_workgroup_memory: bool,
    pub has_mutex: bool,
}

/// Where the exits of a region lead.
#[derive(Clone, Copy, Default)]
struct Targets<'a> {
    yields: &'a [Value],
    breaks: &'a [Value],
    continues: &'a [Value],
    guard: Option<(Value, bool)>,
}

impl<'a> Program<'a> {
    pub fn new(shader: &'a Shader) -> Self {
        let mut program = Self {
            shader,
            steps: Vec::new(),
            definitions: vec![None; shader.widths.len()],
            feeds: FxHashMap::default(),
            inputs: FxHashMap::default(),
            banks_read: FxHashSet::default(),
            used: shader
                .values_needed_by(|effect| effect.has_side_effect() && !matches!(effect, Effect::Load(..))),
            has_loops: false,
            writes_workgroup_memory: false,
            has_mutex: false,
        };
        program.statements(&shader.body, Targets::default());
        program
    }

    /// Whether the tasks of a workgroup work together.
    pub fn cooperates(&self) -> bool {
        self.shader.stage == Stage::Compute && (self.has_mutex || self.writes_workgroup_memory)
    }

    /// How many steps the first or second arm of the `if` at this step has. Other steps have no arms.
    pub fn arm_length(&self, step: usize, is_first: bool) -> usize {
        match self.steps[step] {
            Step::If { end, .. } if !is_first => self.arm_length(end, true),
            Step::If { end, .. } | Step::Else { end } => end - step,
            _ => 0,
        }
    }

    pub fn constant(&self, value: Value) -> Option<u32> {
        match self.definitions[value.index()]?.kind {
            Kind::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// Gives the targets with the guard that holds after the statements.
    fn statements(&mut self, region: &'a Region, mut targets: Targets<'a>) -> Targets<'a> {
        for statement in &region.statements {
            match statement {
                Statement::Inst(inst) => self.inst(inst),
                Statement::If(branch) => {
                    self.branch(branch, targets);
                    let goes_on = [0, 1].map(|arm| branch.arms[arm].exit == Exit::Yield);
                    if goes_on[0] != goes_on[1] {
                        targets.guard = Some((branch.condition, goes_on[0]));
                    }
                }
                Statement::Loop(repeat) => {
                    self.has_loops = true;
                    let inner = Targets {
                        breaks: &repeat.results,
                        continues: &repeat.parameters,
                        ..Targets::default()
                    };
                    self.steps.push(Step::Loop);
                    self.leave(None, &repeat.initial, inner);
                    let top = self.steps.len();
                    self.region(&repeat.body, inner);
                    self.steps.push(Step::EndLoop { top });
                }
            }
        }
        targets
    }

    fn region(&mut self, region: &'a Region, targets: Targets<'a>) {
        let targets = self.statements(region, targets);
        self.leave(Some(region.exit), &region.passes, targets);
    }

    fn branch(&mut self, branch: &'a If, outer: Targets<'a>) {
        let condition = branch.condition;
        for (arm, holds) in branch.arms.iter().zip([true, false]) {
            let start = self.steps.len();
            self.steps.push(Step::EndIf);
            self.region(arm, Targets { yields: &branch.results, guard: Some((condition, holds)), ..outer });
            let end = self.steps.len();
            self.steps[start] = if holds { Step::If { condition, end } } else { Step::Else { end } };
        }
        self.steps.push(Step::EndIf);
    }

    fn leave(&mut self, exit: Option<Exit>, passes: &'a [Value], targets: Targets<'a>) {
        let to = match exit {
            Some(Exit::Yield) => targets.yields,
            Some(Exit::Break) => targets.breaks,
            Some(Exit::Continue) | None => targets.continues,
        };
        for (&value, &target) in passes.iter().zip(to) {
            self.feeds.entry(target).or_default().push(Feed { value, guard: targets.guard });
        }
        self.steps.push(Step::Leave { exit, passes, to });
    }

    fn inst(&mut self, inst: &'a Inst) {
        self.steps.push(Step::Inst(inst));
        for result in &inst.results {
            self.definitions[result.index()] = Some(inst);
        }
        match inst.kind {
            Kind::Input(reg) => {
                self.inputs.entry(reg).or_insert(inst.results[0]);
            }
            Kind::Effect(effect) => {
                self.writes_workgroup_memory |= effect.written_bank() == Some(Bank::Coeff);
                match effect {
                    Effect::Signal(instr) => self.has_mutex |= instr.op == Opcode::Mutex,
                    Effect::Read(reg)
                    | Effect::Touch(reg)
                    | Effect::SharedAtomic(_, reg)
                    | Effect::Transfer(_, reg) => {
                        self.banks_read.insert(reg.bank);
                    }
                    _ => {}
                }
            }
            Kind::Const(_) | Kind::Pure(_) => {}
        }
    }
}
