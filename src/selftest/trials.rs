//! Tries the forms one at a time and then together, and says whose fault a failure is.

use std::collections::HashMap;

use super::child::{Code, Run, Runner};
use super::job::{difference, results};
use super::report::{Measure, Report, Row, Trial, Verdict};
use super::shaders::Shader;
use super::suite::{HOISTING, TESTS, Test, shaders_together};
use super::{Subject, probes};
use crate::choice::Choice;
use crate::error::{Error, Result};
use crate::hoist::Hoist;
use crate::ir::Stage;
use crate::isa::Forms;
use crate::vulkan::Outcome;

/// For each job of a trial, the root of how often it repeats its work. The large ones fill the GPU, and are timed.
const REAL_SIDES: &[u32] = &[1, 32, 32, 32];
const VIRTUAL_SIDES: &[u32] = &[1];

pub struct Selftest<'a> {
    runner: &'a dyn Runner,
    subject: &'a Subject,
    /// What PCO's code gave for each shader, or why that is of no use.
    references: HashMap<&'static str, Result<(Vec<u32>, Measure), String>>,
}

impl<'a> Selftest<'a> {
    pub fn new(runner: &'a dyn Runner, subject: &'a Subject) -> Self {
        Self { runner, subject, references: HashMap::new() }
    }

    /// Tries these forms, and hoisting up to this level. `announce` gets each name first, in case that test takes
    /// the machine down.
    pub fn run(mut self, wanted: Forms, hoist: Hoist, announce: &dyn Fn(&str)) -> Result<Report> {
        let Run { device, binary, outcomes } = probes::run(self.runner, Code::Mesa)?;
        // If PCO's code does not run, no verdict would be about a form.
        let (mesa, outcomes) = outcomes.and_then(|outcomes| Ok((binary?, outcomes))).map_err(|why| {
            Error::new(format!("the device does not run a shader with Mesa's own code: {why}"))
        })?;

        let (mut rows, mut passed) = (Vec::new(), Forms::NONE);
        for test in TESTS {
            let name = test.form.name();
            // A shader that is only compiled needs nothing of the device.
            let executes = test.shaders.iter().any(|shader| self.executes(shader));
            let row = match (test.needs() - passed).iter().next().filter(|_| executes) {
                _ if !wanted.contains(test.form) => Row::not_run(name, "--forms leaves it out"),
                Some(need) => Row::not_run(name, format!("it needs `{need}`, which has not passed")),
                None => {
                    announce(name);
                    self.try_form(test)?
                }
            };
            if row.result == Verdict::Passed {
                passed = passed | test.form;
            }
            rows.push(row);
        }
        require_a_trial(wanted, &rows)?;
        announce(Row::TOGETHER);
        let mut together = self.try_together(&shaders_together(), passed, &mut rows)?;
        // PCO's code runs again first, so that ours is not blamed for a GPU that has not recovered.
        let reference = probes::run(self.runner, Code::Mesa)?;
        let ours = probes::run(self.runner, Code::Ours(Forms::NONE, Hoist::None))?;
        let probes = probes::findings(mesa.core, &outcomes, &ours);
        together.add(probes::trial(reference, ours));
        let mut report =
            Report::new(self.subject, device.unwrap_or_default(), mesa.core, rows, together, probes);
        for (level, below) in [(Hoist::Loads, Hoist::None), (Hoist::All, Hoist::Loads)] {
            let name = Row::name_of(level);
            let row = if level > hoist {
                Row::not_run(name, "--hoist leaves it out")
            } else if !report.passes_together() {
                Row::not_run(name, "it needs `together`, which has not passed")
            } else if report.passed_hoist() < below {
                Row::not_run(name, format!("it needs `{}`, which has not passed", Row::name_of(below)))
            } else {
                announce(name);
                self.try_hoisting(level, report.passed())?
            };
            report.hoisting.push(row);
        }
        Ok(report)
    }

    /// Uses the forms that have passed, as `run` will.
    fn try_hoisting(&mut self, level: Hoist, forms: Forms) -> Result<Row> {
        let mut trials = Vec::new();
        for shader in HOISTING {
            if self.executes(shader) {
                trials.push(self.trial_with(shader, forms, level)?);
            }
        }
        Ok(Row::of(Row::name_of(level), trials))
    }

    fn try_form(&mut self, test: &Test) -> Result<Row> {
        let mut trials = Vec::new();
        for shader in test.shaders {
            let mut trial = self.trial(shader, test.needs() | test.form)?;
            if trial.optimized.is_some() && !trial.forms.contains(test.form) {
                trial = trial.judged(Verdict::Inconclusive, "the code does not have the form");
            } else if trial.result == Verdict::Failed
                && self.trial(shader, test.needs())?.result == Verdict::Failed
            {
                trial = trial.judged(Verdict::Inconclusive, "it fails without the form too");
            }
            trials.push(trial);
        }
        Ok(Row::of(test.form.name(), trials))
    }

    /// Runs every shader with all the forms that have passed, and fails more of their rows until that works.
    /// So this row itself fails only if our code is wrong with no form at all.
    fn try_together(&mut self, shaders: &[&Shader], passed: Forms, rows: &mut [Row]) -> Result<Row> {
        let mut trials = Vec::new();
        for shader in shaders {
            if !self.executes(shader) {
                continue;
            }
            let trial = self.trial(shader, passed)?;
            if trial.result == Verdict::Failed {
                let (culprits, evidence) = self.blame(shader, trial)?;
                if culprits.is_empty() {
                    return Ok(Row::of(Row::TOGETHER, vec![evidence]));
                }
                for row in rows.iter_mut().filter(|row| culprits.iter().any(|form| form.name() == row.name)) {
                    row.add(evidence.clone());
                }
                return self.try_together(shaders, passed - culprits, rows);
            }
            trials.push(trial);
        }
        Ok(Row::of(Row::TOGETHER, trials))
    }

    /// Adds the forms of a failed trial one by one, from none, and blames the one with which the failure is back.
    /// If it does not come back, they are all to blame.
    fn blame(&mut self, shader: &Shader, failed: Trial) -> Result<(Forms, Trial)> {
        let mut allowed = Forms::NONE;
        for added in [Forms::NONE].into_iter().chain(failed.forms.iter().map(Forms::from)) {
            allowed = allowed | added;
            let trial = self.trial(shader, allowed)?;
            if trial.result == Verdict::Failed {
                return Ok((added, trial));
            }
        }
        Ok((failed.forms, failed))
    }

    fn trial(&mut self, shader: &Shader, allowed: Forms) -> Result<Trial> {
        self.trial_with(shader, allowed, Hoist::None)
    }

    /// Holds our code for a shader against PCO's.
    fn trial_with(&mut self, shader: &Shader, allowed: Forms, hoist: Hoist) -> Result<Trial> {
        let mut trial = Trial::new(shader.name);
        let reference = match self.executes(shader).then(|| self.reference(shader)).transpose()?.transpose() {
            Ok(reference) => reference,
            Err(why) => return Ok(trial.judged(Verdict::Inconclusive, format!("with Mesa's code, {why}"))),
        };
        let run = self.run_shader(shader, Code::Ours(allowed, hoist))?;
        let binary = match run.binary {
            Ok(binary) => binary,
            Err(why) => return Ok(trial.judged(Verdict::Inconclusive, run.outcomes.err().unwrap_or(why))),
        };
        (trial.forms, trial.optimized) = (binary.forms, Some(Measure::of(binary, &[])));
        let Some((right, mesa)) = reference else {
            return Ok(trial.judged(Verdict::NotRun, "the virtual GPU does not draw"));
        };
        trial.mesa = Some(mesa);
        Ok(match run.outcomes.and_then(|outcomes| agree(&outcomes, &right).map(|()| outcomes)) {
            Ok(_) if binary.hoist < hoist => {
                trial.judged(Verdict::Inconclusive, "the code lacks an upload or its preamble")
            }
            Ok(outcomes) => Trial { optimized: Some(Measure::of(binary, &outcomes)), ..trial },
            Err(why) => {
                // The GPU may not recover, so PCO's code is to run again before anything else can fail.
                self.references.clear();
                trial.judged(Verdict::Failed, why)
            }
        })
    }

    fn reference(&mut self, shader: &Shader) -> Result<Result<(Vec<u32>, Measure), String>> {
        if !self.references.contains_key(shader.name) {
            let Run { binary, outcomes, .. } = self.run_shader(shader, Code::Mesa)?;
            let reference = outcomes.and_then(|outcomes| {
                let first = outcomes.first().map_or(&[][..], results);
                shader.mistake(first).map_or_else(|| agree(&outcomes, first), Err)?;
                Ok((first.to_vec(), Measure::of(binary?, &outcomes)))
            });
            self.references.insert(shader.name, reference);
        }
        Ok(self.references[shader.name].clone())
    }

    fn executes(&self, shader: &Shader) -> bool {
        !self.subject.is_virtual || shader.stage() == Stage::Compute
    }

    fn run_shader(&self, shader: &Shader, code: Code) -> Result<Run> {
        let sides = if self.subject.is_virtual { VIRTUAL_SIDES } else { REAL_SIDES };
        let jobs: Vec<_> = sides.iter().map(|&side| shader.job(side)).collect();
        self.runner.run(&jobs, shader.stage(), code)
    }
}

/// A self-test that tries none of the forms that were asked for must not look like a pass, or replace a profile.
fn require_a_trial(wanted: Forms, rows: &[Row]) -> Result<()> {
    let Some(form) = wanted.iter().next().filter(|_| rows.iter().all(|row| row.result == Verdict::NotRun))
    else {
        return Ok(());
    };
    let reason = rows.iter().find(|row| row.name == form.name()).and_then(|row| row.reason.as_deref());
    let reason = reason.unwrap_or("rogueopt does not emit it");
    Err(Error::new(format!("none of the forms can be tried; `{form}`: {reason}")))
}

fn agree(outcomes: &[Outcome], right: &[u32]) -> Result<(), String> {
    outcomes.iter().find_map(|outcome| difference(results(outcome), right)).map_or(Ok(()), Err)
}
