//! Divides one shader's saving.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::cause::{self, Cause};
use super::example::{Example, Subject};
use super::saving::Saving;
use super::surplus::Surplus;
use crate::compile::{self, Compiled, Options};
use crate::explain::Code;
use crate::isa::Forms;

/// What one cause does for one shader.
pub struct Step {
    /// Its place in the order.
    pub cause: usize,
    pub surplus: Option<Surplus>,
    pub saving: Saving,
    pub example: Option<Example>,
}

pub struct Ledger {
    pub name: String,
    pub mesa_groups: usize,
    pub whole: Saving,
    pub steps: Vec<Step>,
}

struct Bisection<'a> {
    subject: Subject<'a>,
    options: Options,
    causes: &'a [Cause],
    needed: FxHashSet<&'a str>,
    steps: Vec<Step>,
}

impl Ledger {
    /// `result` is what the options give, and `causes` are [`Cause::in_order`] of them.
    pub fn new(subject: Subject<'_>, result: &Compiled, options: &Options, causes: &[Cause]) -> Self {
        Self {
            name: subject.name.to_owned(),
            mesa_groups: subject.mesa.groups.len(),
            whole: Saving::between(&subject.mesa.groups, &result.groups),
            // A shader that fits its temps only once it is optimized has no first result, and all its saving is unnamed.
            steps: steps(subject, result, options, causes).unwrap_or_default(),
        }
    }

    pub fn unnamed(&self) -> Saving {
        let mut rest = self.whole;
        self.steps.iter().for_each(|step| rest -= step.saving);
        rest
    }
}

fn steps(subject: Subject<'_>, result: &Compiled, options: &Options, causes: &[Cause]) -> Option<Vec<Step>> {
    let (naive, insight) =
        compile::naive(subject.shader, &Options { forms: Forms::NONE, ..options.clone() }).ok()?;
    let mut bisection = Bisection {
        subject: Subject { mesa: subject.mesa.aligned_with(&naive), ..subject },
        options: Options { verify: false, ..options.clone() },
        causes,
        needed: cause::needed_rules(&options.rules, &insight),
        steps: Vec::new(),
    };
    let counted = causes.partition_point(Cause::is_counted);
    let (first, mesa) = (bisection.compile_with(counted)?, bisection.subject.mesa.clone());
    let sides = [&mesa, &first].map(|code| (&code.groups, Surplus::of_each(&code.groups)));
    for surplus in Surplus::ALL {
        let Some(cause) = causes.iter().position(|cause| cause.name() == surplus.cause()) else { continue };
        let [before, after] = sides.each_ref().map(|(groups, kinds)| {
            groups
                .iter()
                .zip(kinds)
                .filter_map(move |(group, kind)| (*kind == Some(surplus)).then_some(group))
        });
        bisection.record(cause, Some(surplus), Saving::between(before, after), [&mesa, &first]);
    }
    bisection.divide(counted..causes.len(), &first, &Code::ours(result));
    Some(bisection.steps)
}

impl Bisection<'_> {
    /// With the first so many causes on, unless that does not fit the temps.
    fn compile_with(&self, count: usize) -> Option<Code> {
        let options = cause::without(&self.options, &self.causes[count..], &self.needed);
        let compiled = compile::compile(self.subject.shader, &options).ok()?;
        (!compiled.fell_back).then(|| Code::ours(&compiled))
    }

    /// Divides the difference that a run of causes makes. Few of them matter to any one shader, so a run that changes
    /// nothing is not looked into.
    fn divide(&mut self, run: Range<usize>, before: &Code, after: &Code) {
        let saving = Saving::between(&before.groups, &after.groups);
        if saving == Saving::default() {
            return;
        }
        if run.len() == 1 {
            return self.record(run.start, None, saving, [before, after]);
        }
        // If no step in between compiles, as for want of temps, the saving stays unnamed.
        let middle = run.start.midpoint(run.end);
        let mut cuts = (middle..run.end).chain((run.start + 1..middle).rev());
        if let Some((cut, between)) = cuts.find_map(|cut| Some((cut, self.compile_with(cut)?))) {
            self.divide(run.start..cut, before, &between);
            self.divide(cut..run.end, &between, after);
        }
    }

    fn record(&mut self, cause: usize, surplus: Option<Surplus>, saving: Saving, codes: [&Code; 2]) {
        if saving != Saving::default() {
            let example = self.subject.shortest_example(&self.causes[cause], surplus, codes);
            self.steps.push(Step { cause, surplus, saving, example });
        }
    }
}
