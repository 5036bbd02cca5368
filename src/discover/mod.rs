//! The superoptimizer: finds rewrite rules that make given shaders smaller. docs/discover.md describes it.
//!
//! `harvest` cuts the shaders into small expressions. For each, `enumerate` lists terms that agree with it on test
//! vectors, and `price` asks the compiler what they would cost. The cheapest that passes its tests is a rule, which
//! `generalize` frees of its constants and needless guards. `measure` keeps the rules that shrink the real code, and
//! the solver has the last word. Every budget is a count, so the result does not depend on the machine.

mod bank;
mod enumerate;
mod estimate;
mod generalize;
mod goal;
mod harvest;
mod measure;
mod price;
mod rule_file;
#[cfg(test)]
mod tests;
mod vectors;

use std::cmp::Reverse;

use indicatif::ProgressBar;
use rayon::prelude::{IndexedParallelIterator, IntoParallelRefIterator, ParallelIterator};

use crate::compile::Options;
use crate::egraph::check::{self, DEFAULT_SEED, Proof, Solver};
use crate::egraph::{Rule, RuleSet};
use crate::error::Result;
use crate::ir::Shader;
use harvest::Expression;
pub use harvest::Harvest;
pub use measure::Saving;
use measure::Trial;
use price::Pricer;

/// For each unit of effort, the expressions that are searched, and the rules that are tried on the shaders.
const EXPRESSIONS: usize = 2500;
const CANDIDATES: usize = 80;
/// The expressions that are searched side by side. The next ones can use the rules that these give.
const BATCH: usize = 64;

/// A shader to learn from. Its options hold the rules to start with.
pub struct Subject<'a> {
    pub shader: &'a Shader,
    pub options: Options,
    pub harvest: Harvest,
}

pub struct Search<'a> {
    /// The rules, the core and the forms by which expressions are priced.
    pub options: &'a Options,
    pub effort: usize,
    /// Without one, the rules are only tested.
    pub solver: Option<Solver>,
    pub progress: &'a ProgressBar,
}

/// The new rules, and how many things each step let through.
pub struct Discovery {
    /// Those that save most come first.
    pub rules: Vec<(Rule, Saving)>,
    /// Rules that passed their tests and would have saved something, but which the solver could not decide.
    pub unproved: Vec<Rule>,
    pub solver: Option<Solver>,
    pub shaders: usize,
    pub harvested: usize,
    pub searched: usize,
    pub candidates: usize,
    pub tried: usize,
    /// The groups of the shaders without the new rules.
    pub groups: u32,
    /// What the rules save together.
    pub saving: Saving,
}

/// A rule that has passed its tests, and makes its expression cheaper.
struct Candidate {
    general: Rule,
    /// With the expression's own constants and guards, which is easier to prove.
    specific: Rule,
    /// The estimated saving, over all places where the expression occurs.
    promise: u64,
}

impl Search<'_> {
    pub fn run(&self, subjects: &[Subject]) -> Result<Discovery> {
        let mut expressions = harvest::rank(subjects.iter().map(|subject| &subject.harvest));
        let harvested = expressions.len();
        expressions.truncate(EXPRESSIONS * self.effort);
        // A rule for a small expression also serves the larger ones that contain it.
        expressions.sort_by_key(|(expression, _)| expression.ops());

        let mut candidates = self.candidates(&expressions)?;
        let found = candidates.len();
        candidates.sort_by_key(|candidate| Reverse(candidate.promise));
        candidates.truncate(CANDIDATES * self.effort);

        let general = candidates.iter().map(|candidate| candidate.general.clone());
        let mut trial = Trial::new(subjects, &self.options.rules, general.collect(), self.progress);
        // Proofs take longest, so only the rules that earn something get one.
        let useful: Vec<Rule> = trial.prune().into_iter().map(|(rule, _)| rule).collect();
        let (proved, unproved) = self.prove(&useful, &candidates)?;
        let rules = trial.settle(proved);
        Ok(Discovery {
            rules,
            unproved,
            solver: self.solver,
            shaders: subjects.len(),
            harvested,
            searched: expressions.len(),
            candidates: found,
            tried: candidates.len(),
            groups: subjects.iter().map(|subject| subject.harvest.size.groups).sum(),
            saving: trial.saving(),
        })
    }

    /// The rules that make some expression cheaper than the known rules and the earlier candidates do.
    fn candidates(&self, expressions: &[(Expression, usize)]) -> Result<Vec<Candidate>> {
        let (mut known, mut candidates) = (self.options.rules.rules.clone(), Vec::new());
        let pricer = Pricer::new(self.options)?;
        start(self.progress, "searching", expressions.len());
        for batch in expressions.chunks(BATCH) {
            let found = each(self.progress, batch, |(expression, _)| improve(expression, &pricer, &known));
            for ((expression, count), found) in batch.iter().zip(found) {
                let Some([mut general, mut specific]) = found else { continue };
                general.name = free_name(&general, &known, &self.options.rules);
                specific.name.clone_from(&general.name);
                let quotes = pricer.quotes(expression);
                let before = quotes.of(&expression.term, &known);
                known.push(general.clone());
                match before.saturating_sub(quotes.of(&expression.term, &known)) {
                    0 => drop(known.pop()),
                    gain => {
                        let promise = u64::from(gain) * *count as u64;
                        candidates.push(Candidate { general, specific, promise });
                    }
                }
            }
        }
        Ok(candidates)
    }

    /// The rules that may be written, and those that the solver has left open. One that it refutes is dropped.
    fn prove(&self, rules: &[Rule], candidates: &[Candidate]) -> Result<(Vec<Rule>, Vec<Rule>)> {
        let Some(solver) = self.solver else { return Ok((rules.to_vec(), Vec::new())) };
        start(self.progress, "proving", rules.len());
        let verdicts = each(self.progress, rules, |general| -> Result<(Proof, Rule)> {
            let own = candidates.iter().find(|candidate| candidate.general == *general);
            let specific = own.map_or(general, |candidate| &candidate.specific);
            match solver.prove(general)? {
                proof if proof == Proof::Proved || specific == general => Ok((proof, general.clone())),
                _ => Ok((solver.prove(specific)?, specific.clone())),
            }
        });
        let (mut proved, mut open) = (Vec::new(), Vec::new());
        for verdict in verdicts {
            match verdict? {
                (Proof::Proved, rule) => proved.push(rule),
                (Proof::Unknown, rule) => open.push(rule),
                (Proof::Refuted(_), _) => {}
            }
        }
        Ok((proved, open))
    }
}

/// A general and a specific rule for the cheapest term that equals the expression, if that is cheaper than it.
fn improve(expression: &Expression, pricer: &Pricer, known: &[Rule]) -> Option<[Rule; 2]> {
    let quotes = pricer.quotes(expression);
    let before = quotes.of(&expression.term, known);
    if before == 0 {
        return None;
    }
    let terms = enumerate::equivalents(expression).into_iter();
    let mut cheaper: Vec<_> = terms.map(|term| (quotes.of(&term, known), term)).collect();
    cheaper.retain(|(price, _)| price.saturating_add(price::LEAST_GAIN) <= before || *price == 0);
    // Of two terms that cost about the same, the shorter makes the better rule.
    cheaper.sort_by_key(|(price, term)| price + price::LEAST_GAIN / 2 * term.subterms().len() as u32);
    let passes = |rule: &Rule| check::test(rule, DEFAULT_SEED).is_ok();
    let rules = cheaper.into_iter().map(|(_, term)| expression.rule(term));
    let specific = rules.filter(vectors::seems_exact).find(passes)?;
    let general = Some(generalize::generalize(&specific)).filter(passes).unwrap_or_else(|| specific.clone());
    Some([general, specific])
}

/// A name such as `and-of-shl`, after the outer ops of the left side, with a number if it is taken.
fn free_name(rule: &Rule, known: &[Rule], given: &RuleSet) -> String {
    let ops = harvest::ops(&rule.left).take(2).map(|op| op.to_string().trim_start_matches('.').to_owned());
    let stem = ops.collect::<Vec<_>>().join("-of-");
    let names = std::iter::once(stem.clone()).chain((2..).map(|number| format!("{stem}-{number}")));
    // The file must also load beside the built-in rules that were turned off.
    let shipped = RuleSet::shipped();
    let taken = || known.iter().chain(&given.rules).chain(&shipped.rules);
    names.into_iter().find(|name| taken().all(|rule| rule.name != *name)).expect("the numbers never end")
}

fn start(progress: &ProgressBar, step: &'static str, length: usize) {
    progress.reset();
    progress.set_message(step);
    progress.set_length(length as u64);
}

/// Does a job for each item on all cores. The results keep the items' order.
fn each<T: Sync, R: Send>(progress: &ProgressBar, items: &[T], job: impl Fn(&T) -> R + Sync) -> Vec<R> {
    items.par_iter().with_max_len(1).map(&job).inspect(|_| progress.inc(1)).collect()
}
