//! Whether rules are exact: [`test`] tries inputs, and [`Solver::prove`] covers them all.
//!
//! A rule is exact if both sides give the same bits wherever its guards hold, in both rounding modes.
//! Only where the left side is a NaN made by float arithmetic may the right side be another NaN.
//! The right side of a selection rule is what the simulator makes of its code; see `selection`.

mod draw;
mod execution;
mod forms;
mod inputs;
mod lemma;
mod meaning;
mod property;
mod prover;
mod selection;
mod tester;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::sync::Arc;

use rayon::prelude::{IntoParallelRefIterator, ParallelIterator};

use super::rule::Name;
use super::selection::Grammar;
use super::{Rule, RuleSet};
use crate::choice::Choice;
use crate::error::{Error, Result};
use crate::numerics::Op;
pub use draw::Draw;
pub use inputs::Inputs;
pub use property::{MODELS, Outcome, outcome};
pub use prover::{Proof, Solver};
pub use tester::{DEFAULT_SEED, test};

/// Tests rules, and with a solver proves those that pass.
#[derive(Clone, Copy)]
pub struct Checker<'a> {
    pub seed: u64,
    pub solver: Option<Solver>,
    /// Called once for each rule.
    pub progress: &'a (dyn Fn() + Sync),
}

impl Checker<'_> {
    pub const TESTS_ONLY: Self = Self { seed: DEFAULT_SEED, solver: None, progress: &|| {} };

    /// The verdict on each rule, in the order of [`RuleSet::names`]. Selection rules may use and extend the
    /// built-in classes, and are checked wherever they meet a built-in rule that they do not share a name with.
    pub fn judge_all(&self, set: &RuleSet) -> Result<Vec<(Name, Proof)>> {
        let mut selection = RuleSet::shipped().selection.clone();
        selection
            .rules
            .retain(|shipped| set.selection.rules.iter().all(|own| own.name.text != shipped.name.text));
        let first = selection.rules.len();
        selection.rules.extend_from_slice(&set.selection.rules);
        selection.classes.extend_from_slice(&set.selection.classes);
        Grammar::new(&selection)?;

        let rewrites = set.rules.par_iter().map(|rule| self.judge(rule)).inspect(|_| (self.progress)());
        let mut proofs = rewrites.collect::<Result<Vec<_>>>()?;
        if !set.selection.rules.is_empty() || !set.selection.classes.is_empty() {
            proofs.extend(self.judge_selection(&selection, first, set.selection.classes.len())?);
        }
        Ok(set.names().into_iter().zip(proofs).collect())
    }

    /// Tests alone can only refute a rule or leave it unknown.
    fn judge(&self, rule: &Rule) -> Result<Proof> {
        self.judge_after(test(rule, self.seed), rule)
    }

    fn judge_lemma(&self, lemma: &Rule) -> Result<Proof> {
        self.judge_after(tester::test_briefly(lemma, self.seed), lemma)
    }

    fn judge_after(&self, tested: Result<u64>, rule: &Rule) -> Result<Proof> {
        match (tested, self.solver) {
            (Err(error), _) => Ok(Proof::Refuted(error)),
            (Ok(_), Some(solver)) => solver.prove(rule),
            (Ok(_), None) => Ok(Proof::Unknown),
        }
    }
}

impl RuleSet {
    /// The shipped rules, and as further rules what the matcher takes for granted: that each op commutes that says so.
    pub fn shipped_and_laws() -> Self {
        let law = |op: Op| {
            let rest = if op.operands().len() == 3 { " ?c" } else { "" };
            format!("(rule commute-{op} ({op} ?a ?b{rest}) ({op} ?b ?a{rest}))")
        };
        let laws: String = Op::all().into_iter().filter(|op| op.commutes()).map(law).collect();
        let mut set = Self::clone(&Self::shipped());
        set.append(Self::parse("Op::commutes", &laws).expect("the laws are well-formed"));
        set
    }

    /// The shipped rules and those at a path, as [`RuleSet::load`] finds them. Each must pass its tests, and is then
    /// proved. The warnings are about those that are only tested.
    pub fn shipped_with(path: &Path) -> Result<(Arc<Self>, Vec<Error>)> {
        Self::configured(Some(path), &[])
    }

    /// As [`RuleSet::shipped_with`], less the rules that have one of these names or are in a file of that name.
    pub fn configured(path: Option<&Path>, without: &[String]) -> Result<(Arc<Self>, Vec<Error>)> {
        if path.is_none() && without.is_empty() {
            return Ok((Self::shipped(), Vec::new()));
        }
        let mut added = path.map(Self::load).transpose()?.unwrap_or_default();
        // The shipped lowerings cover every op, so no other rule has a reason to be free of the budget.
        added.rules.iter_mut().for_each(|rule| rule.required = false);
        let mut all = Self::clone(&Self::shipped());
        all.append(added.clone());
        all.remove(without)?;
        all.check_names()?;
        let warnings = path.map_or(Ok(Vec::new()), |path| added.doubts(path))?;
        Ok((Arc::new(all), warnings))
    }

    /// A warning for each rule that is not proved, and an error for the first that is wrong.
    fn doubts(&self, path: &Path) -> Result<Vec<Error>> {
        let open = |verdicts: Vec<(Name, Proof)>| -> Result<Vec<Name>> {
            let is_open = |(name, proof)| match proof {
                Proof::Proved => None,
                Proof::Unknown => Some(Ok(name)),
                Proof::Refuted(counterexample) => Some(Err(counterexample)),
            };
            verdicts.into_iter().filter_map(is_open).collect()
        };
        let tested = open(Checker::TESTS_ONLY.judge_all(self)?)?;
        let Some(&solver) = Solver::ALL.iter().find(|solver| !tested.is_empty() && solver.is_installed())
        else {
            let warning = Error::new(format!("the rules in {} are only tested, not proved", path.display()));
            let warning = warning.help("tests can miss a rare input; install cvc5 or z3 to prove them");
            return Ok(if tested.is_empty() { Vec::new() } else { vec![warning] });
        };
        let (names, reason) = match (Checker { solver: Some(solver), ..Checker::TESTS_ONLY }).judge_all(self)
        {
            Ok(verdicts) => (open(verdicts)?, format!("{solver} could not decide it")),
            Err(failure) => (tested, failure.message),
        };
        let warning =
            |name: Name| name.error(format!("rule `{}` is only tested, not proved: {reason}", name.text));
        Ok(names.into_iter().map(warning).collect())
    }
}
