//! Tests a rule with quickcheck.

use std::cell::RefCell;
use std::rc::Rc;

use quickcheck::{Gen, QuickCheck, TestResult, Testable};

use super::inputs::Inputs;
use super::property::{Counterexample, MODELS, Outcome, outcome};
use crate::egraph::Rule;
use crate::error::Result;

pub const DEFAULT_SEED: u64 = 1;

/// Inputs that meet the guards. Each is tried in both rounding modes.
const CASES: u64 = 16_000;
/// The lemmas of selection rules are many, small and alike.
const LEMMA_CASES: u64 = 5_000;

/// How many inputs met the guards and passed; or, as an error, why the rule cannot be trusted.
pub fn test(rule: &Rule, seed: u64) -> Result<u64> {
    run(rule, seed, CASES)
}

pub fn test_briefly(lemma: &Rule, seed: u64) -> Result<u64> {
    run(lemma, seed, LEMMA_CASES)
}

fn run(rule: &Rule, seed: u64, cases: u64) -> Result<u64> {
    let draws = 3 * cases;
    let found = Rc::new(RefCell::new(None));
    let property =
        Property { rule: rule.clone(), inputs: Inputs::new(rule).into(), found: Rc::clone(&found) };
    let mut runner = QuickCheck::new().rng(Gen::from_size_and_seed(0, seed)).tests(cases).max_tests(draws);
    let passed = runner.quicktest(property).unwrap_or(0);
    match found.take() {
        Some(counterexample) => Err(counterexample.shrink(rule).report(rule)),
        None if passed == 0 => Err(rule
            .error(format!("the guards of rule `{}` were never met", rule.name))
            .help(format!("none of {draws} inputs satisfied them all; do they contradict each other?"))),
        None => Ok(passed),
    }
}

struct Property {
    rule: Rule,
    inputs: RefCell<Inputs>,
    /// quickcheck keeps a failure's inputs only as text.
    found: Rc<RefCell<Option<Counterexample>>>,
}

impl Testable for Property {
    fn result(&self, random: &mut Gen) -> TestResult {
        let mut source = self.inputs.borrow_mut();
        let inputs = source.next(random, MODELS[0]);
        let mut result = TestResult::discard();
        for model in MODELS {
            match outcome(&self.rule, inputs, model) {
                Outcome::GuardFails => {}
                Outcome::Holds => result = TestResult::passed(),
                Outcome::Differs => {
                    self.found.replace(Some(Counterexample { inputs: inputs.to_vec(), model }));
                    return TestResult::failed();
                }
            }
        }
        result
    }
}
