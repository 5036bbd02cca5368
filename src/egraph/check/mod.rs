//! Whether rules are exact: [`test`] tries inputs, and [`Solver::prove`] covers them all.
//!
//! A rule is exact if both sides give the same bits wherever its guards hold, in both rounding modes.
//! Only where the left side is a NaN made by float arithmetic may the right side be another NaN.

mod draw;
mod inputs;
mod meaning;
mod property;
mod prover;
mod tester;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::sync::Arc;

use rayon::prelude::{IntoParallelRefIterator, ParallelIterator};

use super::{Rule, RuleSet};
use crate::choice::Choice;
use crate::error::{Error, Result};
pub use draw::Draw;
pub use inputs::Inputs;
pub use prover::{Proof, Solver};
pub use tester::{DEFAULT_SEED, test};

impl RuleSet {
    /// The shipped rules and those at a path, as [`RuleSet::load`] finds them. Each must pass its tests, and is then
    /// proved. The warnings are about those that are only tested.
    pub fn shipped_with(path: &Path) -> Result<(Arc<Self>, Vec<Error>)> {
        let mut added = Self::load(path)?;
        // The shipped lowerings cover every op, so no other rule has a reason to be free of the budget.
        added.rules.iter_mut().for_each(|rule| rule.required = false);
        if let Some(error) = added.rules.par_iter().find_map_first(|rule| test(rule, DEFAULT_SEED).err()) {
            return Err(error);
        }
        let mut all = Self::clone(&Self::shipped());
        all.extend(added.clone())?;
        let warnings = match Solver::ALL.iter().find(|solver| solver.is_installed()) {
            Some(&solver) => {
                let doubts: Vec<_> = added.rules.par_iter().map(|rule| doubt(solver, rule)).collect();
                doubts.into_iter().filter_map(Result::transpose).collect::<Result<_>>()?
            }
            None => {
                let message = format!("the rules in {} are only tested, not proved", path.display());
                vec![
                    Error::new(message).help("tests can miss a rare input; install cvc5 or z3 to prove them"),
                ]
            }
        };
        Ok((Arc::new(all), warnings))
    }
}

/// A warning if the solver leaves the rule open, and an error if it refutes it.
fn doubt(solver: Solver, rule: &Rule) -> Result<Option<Error>> {
    let reason = match solver.prove(rule) {
        Ok(Proof::Proved) => return Ok(None),
        Ok(Proof::Refuted(counterexample)) => return Err(counterexample),
        Ok(Proof::Unknown) => format!("{solver} could not decide it"),
        Err(failure) => failure.message,
    };
    Ok(Some(rule.error(format!("rule `{}` is only tested, not proved: {reason}", rule.name))))
}
