//! Proves a rule for all inputs, by asking an SMT solver for inputs on which it fails.

use std::io::{Seek, Write};
use std::process::Command;

use super::meaning::{Detail, Script};
use super::property::{Counterexample, MODELS, Outcome, outcome};
use crate::choice::{Choice, choice};
use crate::egraph::Rule;
use crate::error::{Error, Result};
use crate::numerics::{Model, Width};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Proof {
    Proved,
    /// With a counterexample that `numerics` confirms.
    Refuted(Error),
    /// The solver gave up, or the rule leans on the value of an approximated op.
    Unknown,
}

pub(super) enum Answer {
    Unsatisfiable,
    Satisfied(Vec<u64>),
    Unknown,
}

choice! {
    #[derive(Default)]
    pub enum Solver { #[default] Cvc5 = 0 "cvc5", Z3 = 1 "z3" }
}

impl Solver {
    /// A query's limit is in the solver's own count of steps, so that a verdict does not depend on the
    /// machine's speed. Some work is not counted, hence the ten minutes.
    fn arguments(self) -> &'static [&'static str] {
        match self {
            Self::Cvc5 => &["--lang=smt2", "--produce-models", "--rlimit-per=2000000", "--tlimit-per=600000"],
            Self::Z3 => &["-in", "rlimit=60000000", "-T:600"],
        }
    }

    pub fn is_installed(self) -> bool {
        Command::new(self.name()).arg("--version").output().is_ok()
    }

    /// Fails only if the solver cannot be run.
    pub fn prove(self, rule: &Rule) -> Result<Proof> {
        let mut verdict = Proof::Proved;
        let mut asked = Vec::new();
        'models: for model in MODELS {
            for detail in [Detail::Outline, Detail::Exact] {
                // Most rules give the same query whatever the rounding and the detail.
                let query = negation(rule, model, detail);
                let proved = match asked.iter().find(|(earlier, _)| *earlier == query) {
                    Some(&(_, proved)) => proved,
                    None => match self.ask(&query, rule.variables.len())? {
                        Answer::Satisfied(inputs) if outcome(rule, &inputs, model) == Outcome::Differs => {
                            return Ok(Proof::Refuted(
                                Counterexample { inputs, model }.shrink(rule).report(rule),
                            ));
                        }
                        answer => matches!(answer, Answer::Unsatisfiable),
                    },
                };
                asked.push((query, proved));
                if proved {
                    continue 'models;
                }
            }
            verdict = Proof::Unknown;
        }
        Ok(verdict)
    }

    /// Checks a script's assertions, and if they can hold, gives the values of its variables.
    pub(super) fn ask(self, script: &str, variables: usize) -> Result<Answer> {
        let values: String = (0..variables).map(|at| format!("(get-value (v{at}))")).collect();
        let run = || {
            let mut input = tempfile::tempfile()?;
            write!(input, "(set-logic ALL)\n{script}(check-sat){values}\n")?;
            input.rewind()?;
            Command::new(self.name()).args(self.arguments()).stdin(input).output()
        };
        let output = run().map_err(|error| {
            Error::new(format!("cannot run the SMT solver {self}: {error}")).help(format!(
                "install it, on Debian or Ubuntu with `apt install {self}`; --solver picks another"
            ))
        })?;
        let output = String::from_utf8_lossy(&output.stdout);
        let numbers = output.split([' ', ')']).filter_map(|word| match word.split_at_checked(2)? {
            ("#b", digits) => u64::from_str_radix(digits, 2).ok(),
            ("#x", digits) => u64::from_str_radix(digits, 16).ok(),
            _ => None,
        });
        match (output.lines().next(), numbers.collect::<Vec<_>>()) {
            (Some("unsat"), _) => Ok(Answer::Unsatisfiable),
            (Some("sat"), numbers) if numbers.len() == variables => Ok(Answer::Satisfied(numbers)),
            (Some("unknown" | "timeout"), _) => Ok(Answer::Unknown),
            (line, _) => Err(Error::new(format!("{self} gave no verdict: {}", line.unwrap_or("no output")))),
        }
    }
}

/// The script that can be satisfied exactly if the rule is wrong.
fn negation(rule: &Rule, model: Model, detail: Detail) -> String {
    let mut script = Script::new(&rule.variables, model.rounding, detail);
    for guard in &rule.guards {
        let holds = script.guard(guard);
        script.assert(&holds);
    }
    let (left, right) = (script.term(&rule.left), script.term(&rule.right));
    script.assert(&format!("(distinct {left} {right})"));
    if rule.left.width(&rule.variables) == Width::Word {
        let is_arithmetic = script.is_arithmetic(&rule.left);
        script.assert(&format!("(not (and {is_arithmetic} (is-nan {left}) (is-nan {right})))"));
    }
    script.text()
}
