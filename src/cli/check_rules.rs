//! `rogueopt check-rules`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use indicatif::ProgressBar;
use rayon::prelude::{IntoParallelRefIterator, ParallelIterator};

use super::{Diagnostic, Outcome, choice_parser, output};
use crate::egraph::check::{self, Proof, Solver};
use crate::egraph::{Rule, RuleSet};
use crate::error::Result;

const EXAMPLES: &str = "\
Examples:
  rogueopt check-rules                    Test the built-in rules
  rogueopt check-rules my-rules/          Test the .rules files in a folder
  rogueopt check-rules my-rules/ --prove  Prove them for all inputs too";

/// Test rewrite rules on random inputs, or prove them
///
/// A rule must give the same bits on both sides wherever its guards hold, in both rounding modes.
/// The exit status is 1 if a rule is wrong or its guards are never met. One that the solver cannot
/// decide is listed as unknown, and is no failure.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A folder of .rules files, or one such file [default: the built-in rules]
    #[arg(value_name = "DIR")]
    rules: Option<PathBuf>,
    /// Also prove each rule with an SMT solver
    #[arg(long)]
    prove: bool,
    /// The solver, which must be on the PATH
    #[arg(long, default_value_t, requires = "prove", value_parser = choice_parser::<Solver>())]
    solver: Solver,
    /// Chooses the random inputs
    #[arg(long, default_value_t = check::DEFAULT_SEED)]
    seed: u64,
}

impl Args {
    pub fn run(self) -> Outcome {
        let set = match &self.rules {
            Some(path) => Arc::new(RuleSet::load(path)?),
            None => RuleSet::shipped(),
        };
        let progress = ProgressBar::new(set.rules.len() as u64);
        let verdicts = set.rules.par_iter().map(|rule| self.judge(rule)).inspect(|_| progress.inc(1));
        let verdicts = verdicts.collect::<Result<Vec<_>>>();
        progress.finish_and_clear();

        let (mut proved, mut refuted, mut unknown) = (0, 0, 0);
        for (rule, verdict) in set.rules.iter().zip(verdicts?) {
            let (word, count) = match verdict {
                Proof::Proved => ("proved", &mut proved),
                Proof::Unknown => ("unknown", &mut unknown),
                Proof::Refuted(error) => {
                    Diagnostic::from(error).print_error();
                    ("refuted", &mut refuted)
                }
            };
            *count += 1;
            if self.prove {
                output::print(&format!("{word:8} {}\n", rule.name))?;
            }
        }
        let total = set.rules.len();
        let rules = if total == 1 { "rule" } else { "rules" };
        output::print(&if self.prove {
            format!("{total} {rules}: {proved} proved, {refuted} refuted, {unknown} unknown\n")
        } else {
            format!("{total} {rules}: {unknown} passed, {refuted} failed\n")
        })?;
        Ok(if refuted == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    /// Tests alone can only refute a rule or leave it unknown.
    fn judge(&self, rule: &Rule) -> Result<Proof> {
        match check::test(rule, self.seed) {
            Err(error) => Ok(Proof::Refuted(error)),
            Ok(_) if self.prove => self.solver.prove(rule),
            Ok(_) => Ok(Proof::Unknown),
        }
    }
}
