//! What must hold for a step of the IR to run, and which inputs affect that.

use rustc_hash::FxHashSet;

use super::interpret::outcome;
use super::program::{Program, Step};
use super::word::Word;
use crate::ir::{Effect, Exit, Inst, Kind, Value};
use crate::numerics::{Model, Op, TestType};

/// How many values are visited in looking for the inputs behind a condition.
const WALK_LIMIT: usize = 512;

/// One way for a condition to come out: that of an `if`, of a feedback, or a comparison's result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Branch {
    pub step: usize,
    pub condition: Value,
    pub holds: bool,
}

impl Branch {
    /// As a bit of [`outcome`].
    pub fn outcome(self) -> u8 {
        if self.holds { outcome::TRUE } else { outcome::FALSE }
    }

    /// The ways in which a step can go.
    pub fn both(program: &Program, step: usize) -> Option<[Self; 2]> {
        let condition = match program.steps[step] {
            Step::If { condition, .. } => condition,
            Step::Inst(inst) if matches!(inst.kind, Kind::Pure(Op::Compare(_))) => inst.results[0],
            _ => feedback_condition(program, step)?,
        };
        Some([true, false].map(|holds| Self { step, condition, holds }))
    }
}

/// The word that says in which lanes a feedback takes place.
pub fn feedback_condition(program: &Program, step: usize) -> Option<Value> {
    let Step::Inst(inst) = program.steps[step] else { return None };
    matches!(inst.effect()?, Effect::AlphaFeedback | Effect::DepthFeedback).then(|| inst.args[0])
}

/// The steps of the feedbacks whose condition is false whatever the inputs, as in a shader that always discards.
pub fn dead_feedback(program: &Program, model: Model) -> Vec<usize> {
    let conditions: Vec<(usize, Value)> = (0..program.steps.len())
        .filter_map(|step| Some((step, feedback_condition(program, step)?)))
        .collect();
    if conditions.is_empty() {
        return Vec::new();
    }
    // One pass with every input undetermined, through the ops of which conditions are made.
    let mut words = vec![Word::garbage(0); program.definitions.len()];
    program.shader.body.for_each_inst(&mut |inst| match inst.kind {
        Kind::Const(bits) => words[inst.results[0].index()] = bits.into(),
        Kind::Pure(op @ (Op::Logic(_) | Op::Not | Op::Compare(_) | Op::Select)) => {
            let args: Vec<Word> = inst.args.iter().map(|arg| words[arg.index()]).collect();
            words[inst.results[0].index()] = Word::apply(op, &args, model);
        }
        _ => {}
    });
    let is_false = |condition: Value| words[condition.index()].truth() == Some(false);
    conditions.into_iter().filter_map(|(step, condition)| is_false(condition).then_some(step)).collect()
}

pub struct Paths {
    /// By step, the last branch that a lane takes to get there: an arm around it, or one that passes a `break`.
    guards: Vec<Option<Branch>>,
    /// By value, whether inputs decide it. Constants and the counters that start from them are fixed.
    varies: Vec<bool>,
}

impl Paths {
    pub fn new(program: &Program) -> Self {
        Self { guards: guards(program), varies: varying_values(program) }
    }

    /// The branches that lead to a step, innermost first.
    pub fn to(&self, step: usize) -> impl Iterator<Item = Branch> {
        std::iter::successors(self.guards[step], |guard| self.guards[guard.step])
    }

    pub fn varies(&self, value: Value) -> bool {
        self.varies[value.index()]
    }
}

fn guards(program: &Program) -> Vec<Option<Branch>> {
    let steps = &program.steps;
    let yields = |end: usize| matches!(steps[end - 1], Step::Leave { exit: Some(Exit::Yield), .. });
    let (mut guards, mut guard) = (Vec::with_capacity(steps.len()), None);
    // For each open `if` and loop, the guard of its second arm and of what follows it.
    let mut open: Vec<[Option<Branch>; 2]> = Vec::new();
    for (at, step) in steps.iter().enumerate() {
        guards.push(guard);
        match *step {
            Step::If { condition, end } => {
                let [first, second] = [true, false].map(|holds| Some(Branch { step: at, condition, holds }));
                let after = match (yields(end), yields(end + program.arm_length(at, false))) {
                    (true, false) => first,
                    (false, true) => second,
                    _ => guard,
                };
                open.push([second, after]);
                guard = first;
            }
            Step::Else { .. } => guard = open.last().and_then(|&[second, _]| second),
            Step::Loop => open.push([None, guard]),
            Step::EndIf | Step::EndLoop { .. } => guard = open.pop().and_then(|[_, after]| after),
            Step::Inst(_) | Step::Leave { .. } => {}
        }
    }
    guards
}

fn varying_values(program: &Program) -> Vec<bool> {
    let mut varies = vec![false; program.definitions.len()];
    // A second pass follows the back edges of loops.
    for _ in 0..=usize::from(program.has_loops) {
        for step in &program.steps {
            match *step {
                Step::Inst(inst) => {
                    let is_given = matches!(inst.kind, Kind::Input(_) | Kind::Effect(_));
                    let is_varying = is_given || inst.args.iter().any(|arg| varies[arg.index()]);
                    inst.results.iter().for_each(|result| varies[result.index()] = is_varying);
                }
                Step::Leave { exit, passes, to } => {
                    let is_chosen = matches!(exit, Some(Exit::Yield | Exit::Break));
                    for (value, target) in passes.iter().zip(to) {
                        varies[target.index()] |= is_chosen || varies[value.index()];
                    }
                }
                _ => {}
            }
        }
    }
    varies
}

/// The values that were given an input in some run, and from which the conditions are computed.
pub fn inputs_behind(
    program: &Program,
    first_askers: &[Option<Value>],
    conditions: impl Iterator<Item = Value>,
) -> Vec<Value> {
    let (mut queue, mut inputs): (std::collections::VecDeque<_>, _) = (conditions.collect(), Vec::new());
    let mut visited = FxHashSet::default();
    while let Some(value) = queue.pop_front().filter(|_| visited.len() < WALK_LIMIT) {
        match (first_askers[value.index()], program.definitions[value.index()]) {
            _ if !visited.insert(value) => {}
            (Some(_), _) => inputs.push(value),
            (None, Some(inst)) => queue.extend(&inst.args),
            (None, None) => {
                for feed in program.feeds.get(&value).into_iter().flatten() {
                    queue.push_back(feed.value);
                    queue.extend(feed.guard.map(|(condition, _)| condition));
                }
            }
        }
    }
    inputs
}

/// The type at which an op compares, as a minimum and a maximum do too.
pub fn compared_type(inst: &Inst) -> Option<TestType> {
    match inst.kind {
        Kind::Pure(Op::Compare(compare)) => Some(compare.ty),
        Kind::Pure(Op::Min(ty) | Op::Max(ty)) => Some(ty),
        _ => None,
    }
}
