//! The registers that the IR needs in the order in which it is written.

use std::ops::Range;

use crate::ir::{Inst, Kind, Region, Shader, Statement, Value};
use crate::numerics::{Op, Width};
use crate::pressure::{LiveWords, Pressure};

/// By value, the points at which it is live. Each instruction is one point.
pub struct Lifetimes {
    pub of: Vec<Range<u32>>,
    /// A value that only names part of another, or the parts together, lives in their registers.
    parts: Vec<Vec<Value>>,
    widths: Vec<usize>,
    now: u32,
    /// For each open loop, its first point and the older values that it reads.
    loops: Vec<(u32, Vec<Value>)>,
}

/// The most that are live at once.
pub fn live_words(shader: &Shader) -> u32 {
    Lifetimes::new(shader).pressure().peak()
}

impl Lifetimes {
    pub fn new(shader: &Shader) -> Self {
        let values = shader.widths.len();
        let (of, parts, widths) = (vec![0..0; values], vec![Vec::new(); values], vec![0; values]);
        let mut lifetimes = Self { of, parts, widths, now: 0, loops: Vec::new() };
        lifetimes.region(&shader.body);
        lifetimes
    }

    pub fn pressure(&self) -> Pressure {
        let words = self.of.iter().zip(&self.widths);
        Pressure::new(
            self.now + 2,
            words.map(|(range, &width)| (range.clone(), LiveWords::anywhere(width as u32))),
            0,
        )
    }

    fn define(&mut self, values: &[Value], width: usize) {
        self.now += 1;
        for value in values {
            (self.of[value.index()], self.widths[value.index()]) = (self.now..self.now + 1, width);
        }
    }

    fn read(&mut self, values: &[Value]) {
        let parts = values.iter().flat_map(|value| &self.parts[value.index()]);
        for &value in values.iter().chain(parts) {
            let range = &mut self.of[value.index()];
            range.end = self.now + 1;
            if let Some((_, read)) = self.loops.iter_mut().find(|(first, _)| range.start < *first) {
                read.push(value);
            }
        }
    }

    fn inst(&mut self, inst: &Inst) {
        self.read(&inst.args);
        let width = match inst.kind {
            Kind::Pure(Op::Pair | Op::Low | Op::High | Op::FNeg | Op::FAbs) => {
                let owners = inst.args.iter().flat_map(|arg| self.parts[arg.index()].iter().chain([arg]));
                self.parts[inst.results[0].index()] =
                    owners.copied().filter(|owner| self.widths[owner.index()] > 0).take(2).collect();
                0
            }
            Kind::Const(_) | Kind::Input(_) => 0,
            kind => 1 + usize::from(kind.result_width() == Width::Wide),
        };
        self.define(&inst.results, width);
    }

    fn region(&mut self, region: &Region) {
        for statement in &region.statements {
            match statement {
                Statement::Inst(inst) => self.inst(inst),
                Statement::If(branch) => {
                    self.read(&[branch.condition]);
                    // What only the shorter arm reads is not live in the longer.
                    let mut arms = branch.arms.each_ref();
                    arms.sort_by_key(|arm| arm.statements.len());
                    for arm in arms {
                        self.region(arm);
                    }
                    self.define(&branch.results, 1);
                }
                Statement::Loop(repeat) => {
                    self.read(&repeat.initial);
                    self.define(&repeat.parameters, 1);
                    self.loops.push((self.now, Vec::new()));
                    self.region(&repeat.body);
                    let (_, read) = self.loops.pop().unwrap_or_default();
                    self.read(&read);
                    self.define(&repeat.results, 1);
                }
            }
        }
        self.read(&region.passes);
    }
}
