//! A finished run of the IR, kept so that later runs can be steered from it.

use std::cmp::Reverse;

use crate::ir::Value;
use crate::numerics::Model;
use crate::sim::inputs::{Case, Style};
use crate::sim::interpret::{Interpreter, outcome};
use crate::sim::lanes::each;
use crate::sim::paths::feedback_condition;
use crate::sim::program::Program;

pub struct Witness<'a> {
    pub case: Case,
    pub tasks: Vec<Interpreter<'a>>,
    pub first_askers: Vec<Option<Value>>,
    pub model: Model,
    pub ended: bool,
    /// What the IR's side took.
    pub work: u64,
    /// How many clamps let their operand through, over the lanes of the first task.
    pub clarity: usize,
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

    /// How likely a wrong result is to show in this run. Zeros, NaNs, clamps and equal inputs all hide one.
    pub fn plainness(&self) -> (bool, usize, Reverse<usize>) {
        (matches!(self.case.style, Style::Tame | Style::Signed), self.clarity, Reverse(self.case.pins.len()))
    }
}
