//! `rogueopt check-rules`.

use std::path::PathBuf;
use std::process::ExitCode;

use indicatif::ProgressBar;

use super::{Diagnostic, Outcome, choice_parser, output};
use crate::egraph::RuleSet;
use crate::egraph::check::{self, Checker, Proof, Solver};

const EXAMPLES: &str = "\
Examples:
  rogueopt check-rules                    Test the built-in rules
  rogueopt check-rules my-rules/          Test the .rules files in a folder
  rogueopt check-rules my-rules/ --prove  Prove them for all inputs too";

/// Test rules on random inputs, or prove them
///
/// A rule must give the same bits on both sides wherever its guards hold, in both rounding modes.
/// Machine code means what the simulator does with its bytes, and is checked in each of its forms.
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
            Some(path) => RuleSet::load(path)?,
            None => RuleSet::shipped_and_laws(),
        };
        let total = set.names().len();
        let progress = ProgressBar::new(total as u64);
        let solver = self.prove.then_some(self.solver);
        let verdicts = Checker { seed: self.seed, solver, progress: &|| progress.inc(1) }.judge_all(&set);
        progress.finish_and_clear();

        let (mut proved, mut refuted, mut unknown) = (0, 0, 0);
        for (name, verdict) in verdicts? {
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
                output::print(&format!("{word:8} {}\n", name.text))?;
            }
        }
        let rules = if total == 1 { "rule" } else { "rules" };
        output::print(&if self.prove {
            format!("{total} {rules}: {proved} proved, {refuted} refuted, {unknown} unknown\n")
        } else {
            format!("{total} {rules}: {} passed, {refuted} failed\n", total - refuted)
        })?;
        Ok(if refuted == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}
