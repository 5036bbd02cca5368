//! Divides the saving against Mesa among named causes.
//!
//! A shader is first compiled with every cause off, which gives code much like Mesa's. The causes are then turned on
//! one after another, and each is credited with the difference that it makes. So the parts add up to the whole, but for
//! the difference between Mesa's code and that first result, which has no name.

mod cause;
mod example;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::ops::{AddAssign, Range};

use rustc_hash::FxHashSet;
use serde::Serialize;

pub use cause::{Cause, HOIST};
pub use example::Example;

use crate::compile::{self, Compiled, Objective, Options};
use crate::error::Result;
use crate::explain::Code;
use crate::ir::Shader;
use crate::isa::{Census, Forms, Group};

/// Less code. It is negative where the code grows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Saving {
    pub groups: i64,
    pub bytes: i64,
}

impl Saving {
    fn between(before: &[Group], after: &[Group]) -> Self {
        let [before, after] = [before, after].map(Census::of);
        Self {
            groups: i64::from(before.groups) - i64::from(after.groups),
            bytes: i64::from(before.bytes) - i64::from(after.bytes),
        }
    }
}

impl AddAssign for Saving {
    fn add_assign(&mut self, other: Self) {
        self.groups += other.groups;
        self.bytes += other.bytes;
    }
}

/// What one cause does for one shader.
struct Step {
    /// Its place in the order.
    cause: usize,
    saving: Saving,
    example: Option<Example>,
}

/// One shader's saving, divided.
pub struct Ledger {
    whole: Saving,
    unnamed: Saving,
    steps: Vec<Step>,
}

struct Bisection<'a> {
    name: &'a str,
    shader: &'a Shader,
    options: Options,
    causes: &'a [Cause],
    needed: FxHashSet<&'a str>,
    mesa: Code,
    steps: Vec<Step>,
}

impl Ledger {
    /// `result` is what the options give, and `causes` are [`Cause::in_order`] of them.
    pub fn new(
        name: &str,
        shader: &Shader,
        mesa: Code,
        result: &Compiled,
        options: &Options,
        causes: &[Cause],
    ) -> Self {
        let whole = Saving::between(&mesa.groups, &result.groups);
        let divide = || -> Result<Self> {
            let (naive, insight) =
                compile::naive(shader, &Options { forms: Forms::NONE, ..options.clone() })?;
            let mut bisection = Bisection {
                name,
                shader,
                options: Options { verify: false, ..options.clone() },
                causes,
                needed: cause::needed_rules(&options.rules, &insight),
                mesa: mesa.aligned_with(&naive),
                steps: Vec::new(),
            };
            let first = bisection.compile_with(0)?;
            bisection.credit(0..causes.len(), &first, result);
            Ok(Self {
                whole,
                unnamed: Saving::between(&bisection.mesa.groups, &first.groups),
                steps: bisection.steps,
            })
        };
        // A shader that fits its temps only once it is optimized has no first result to count from.
        divide().unwrap_or(Self { whole, unnamed: whole, steps: Vec::new() })
    }
}

impl Bisection<'_> {
    /// With the first so many causes on.
    fn compile_with(&self, count: usize) -> Result<Compiled> {
        compile::compile(self.shader, &cause::without(&self.options, &self.causes[count..], &self.needed))
    }

    /// Divides the difference that a run of causes makes. Few of them matter to any one shader, so a run that changes
    /// nothing is not looked into.
    fn credit(&mut self, run: Range<usize>, before: &Compiled, after: &Compiled) {
        let saving = Saving::between(&before.groups, &after.groups);
        if saving == Saving::default() {
            return;
        }
        // A step that does not compile, as for want of temps, goes together with the next.
        let middle = run.start.midpoint(run.end).max(run.start + 1);
        let mut cuts = (middle..run.end).chain((run.start + 1..middle).rev());
        if let Some((cut, between)) = cuts.find_map(|cut| Some((cut, self.compile_with(cut).ok()?))) {
            self.credit(run.start..cut, before, &between);
            self.credit(cut..run.end, &between, after);
        } else {
            let cause = run.end - 1;
            let example =
                Example::shortest(self.name, self.shader, &self.causes[cause], &self.mesa, [before, after]);
            self.steps.push(Step { cause, saving, example });
        }
    }
}

/// What one cause saves over all the shaders.
#[derive(Debug, Serialize)]
pub struct Share {
    pub name: String,
    pub kind: &'static str,
    pub what: String,
    #[serde(flatten)]
    pub saving: Saving,
    /// Those whose code it changes.
    pub shaders: usize,
    pub example: Option<Example>,
}

#[derive(Debug, Default, Serialize)]
pub struct Attribution {
    pub shaders: usize,
    /// Mesa's code less ours.
    pub whole: Saving,
    /// Mesa's code less ours with every cause off.
    pub unnamed: Saving,
    /// The same, where no shader's difference offsets another's.
    pub unnamed_unsigned: Saving,
    /// Those that change some shader, the greatest first.
    pub causes: Vec<Share>,
}

impl Attribution {
    pub fn new(ledgers: Vec<Ledger>, causes: &[Cause], objective: Objective) -> Self {
        let share = |cause: &Cause| Share {
            name: cause.name().to_owned(),
            kind: cause.kind(),
            what: cause.what().to_owned(),
            saving: Saving::default(),
            shaders: 0,
            example: None,
        };
        let mut sum =
            Self { shaders: ledgers.len(), causes: causes.iter().map(share).collect(), ..Self::default() };
        for Ledger { whole, unnamed, steps } in ledgers {
            sum.whole += whole;
            sum.unnamed += unnamed;
            sum.unnamed_unsigned += Saving { groups: unnamed.groups.abs(), bytes: unnamed.bytes.abs() };
            for Step { cause, saving, example } in steps {
                let share = &mut sum.causes[cause];
                share.saving += saving;
                share.shaders += 1;
                share.example = share.example.take().into_iter().chain(example).min_by_key(Example::rank);
            }
        }
        sum.causes.retain(|share| share.shaders > 0);
        sum.causes.sort_by_key(|Share { saving: Saving { groups, bytes }, .. }| {
            Reverse(if objective == Objective::Size { (*bytes, *groups) } else { (*groups, *bytes) })
        });
        sum
    }
}
