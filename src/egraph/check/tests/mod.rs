mod meanings;
mod mutants;
mod page;
mod selection;

use rayon::prelude::{IntoParallelRefIterator, ParallelIterator};

use super::{Checker, DEFAULT_SEED, Proof, Solver, test};
use crate::choice::Choice;
use crate::egraph::{Rule, RuleSet, Term};
use crate::numerics::{Op, TestType};

fn rule(text: &str) -> Rule {
    RuleSet::parse("test.rules", text).unwrap().rules.remove(0)
}

fn wrong_rules() -> Vec<Rule> {
    RuleSet::parse("wrong.rules", include_str!("wrong.rules")).unwrap().rules
}

#[test]
fn shipped_rules_pass() {
    assert_eq!(refutations(&RuleSet::shipped_and_laws()), Vec::<String>::new());
}

/// The message and the help for each rule that fails its tests.
fn refutations(set: &RuleSet) -> Vec<String> {
    let report = |(_, proof)| match proof {
        Proof::Refuted(error) => Some(format!("error: {} = help: {} ", error.message, error.help.unwrap())),
        _ => None,
    };
    Checker::TESTS_ONLY.judge_all(set).unwrap().into_iter().filter_map(report).collect()
}

#[test]
fn wrong_rules_are_refuted_whatever_the_seed() {
    for rule in wrong_rules() {
        for seed in 0..5 {
            let verdict = test(&rule, seed);
            assert!(verdict.is_err_and(|error| error.message.contains("is wrong")), "{rule}, seed {seed}");
        }
    }
}

#[test]
fn a_failure_shows_its_place_plain_inputs_and_both_sides() {
    let error = test(&rule("\n(rule times-one (fmul ?x 1.0) ?x)"), DEFAULT_SEED).unwrap_err();
    assert_eq!(error.file.as_deref(), Some("test.rules"));
    assert_eq!(error.to_string(), "line 2: rule `times-one` is wrong");
    let values = "its sides differ here, when rounding to nearest even:
     ?x = 0x00000001  float 1e-45, integer 1
   left = 0x00000000  float 0.0, integer 0
  right = 0x00000001  float 1e-45, integer 1";
    assert_eq!(error.help.unwrap(), values);
}

#[test]
fn a_failure_in_one_rounding_mode_names_it() {
    let error = test(&rule("(rule tiny (fadd 1.0 -1.0e-30) 1.0)"), DEFAULT_SEED).unwrap_err();
    assert_eq!(error.message, "rule `tiny` is wrong when rounding toward zero");
}

#[test]
fn guards_that_contradict_each_other_fail() {
    let error =
        test(&rule("(rule never (not ?x) ?x (is bank ?x) (is literal ?x))"), DEFAULT_SEED).unwrap_err();
    assert_eq!(error.message, "the guards of rule `never` were never met");
}

const RIGHT_RULES: &str = "
    (rule covered (and ?x ?m) ?x (if (eq.u32 (and ?x (not ?m)) 0)))
    (rule opposite (iadd (iadd ?x ?a) ?b) ?x (if (eq.u32 (iadd ?a ?b) 0)) (is literal ?a))
    (rule magic (xor ?a ?b) 0x12345678 (if (eq.u32 (xor ?a 0x12345678) ?b)) (is bank ?b))
    (rule power (imul ?x ?c) (shl ?x (topbit ?c)) (if (eq.u32 (popcount ?c) 1)))
    (rule rotate (or (shl ?x ?a) (shr ?x ?b)) (rol ?x ?a) (if (eq.u32 (iadd ?a ?b) 32)) (if (lt.u32 ?a 32)))
    (rule masks (and (and ?a ?b) ?x) (select ?a (select ?b ?x 0) 0) (is mask ?a) (is mask ?b))
    (rule nan-sign (select ?c (.neg (fmul ?a ?b)) ?x) (select ?c (fmul ?b (.neg ?a)) ?x))
    (rule saturated-pack (pck.u8888.scale (.sat ?x)) (pck.u8888.scale ?x))
    (rule mad-by-one (fmad ?a 1.0 ?b) (fadd ?a ?b))
    (rule mad-minus-zero (fmad ?a ?b -0.0) (fmul ?a ?b))
    (rule double (fmul ?x 2.0) (fadd ?x ?x))";

#[test]
fn no_rule_may_take_the_rest_of_a_short_pack_for_zero() {
    for (format, mask) in [("u8888.scale", "0xff"), ("f16f16", "0xffff")] {
        let unmasked = rule(&format!("(rule unmasked (and (pck.{format} ?x) {mask}) (pck.{format} ?x))"));
        assert!(test(&unmasked, DEFAULT_SEED).is_err(), "{format}");
    }
}

#[test]
fn right_rules_pass_and_narrow_guards_are_met_often() {
    for rule in RuleSet::parse("right.rules", RIGHT_RULES).unwrap().rules {
        let met = test(&rule, DEFAULT_SEED).unwrap();
        assert!(met > 5000, "{rule}: {met}");
    }
}

#[test]
#[ignore = "needs an SMT solver"]
fn both_solvers_refute_wrong_rules() {
    // Chains of float arithmetic on three inputs take a solver minutes.
    let is_quick = |rule: &&Rule| rule.variables.len() < 3 || !involves_floats(rule);
    wrong_rules().par_iter().filter(is_quick).for_each(|rule| {
        for solver in Solver::ALL {
            assert!(matches!(solver.prove(rule), Ok(Proof::Refuted(_))), "{solver}: {rule}");
        }
    });
}

#[test]
#[ignore = "needs an SMT solver"]
fn the_solver_assumes_nothing_of_an_approximation() {
    assert_eq!(Solver::default().prove(&rule("(rule exp (fexp 3.0) 8.0)")), Ok(Proof::Unknown));
}

fn involves_floats(rule: &Rule) -> bool {
    [&rule.left, &rule.right].into_iter().flat_map(Term::subterms).any(|term| match *term {
        Term::Apply(Op::Compare(compare), _) => compare.ty == TestType::F32,
        Term::Apply(op, _) => op.is_float_arithmetic() || matches!(op, Op::Pack(_) | Op::Unpack(..)),
        _ => false,
    })
}

#[test]
#[ignore = "needs an SMT solver"]
fn shipped_rules_are_proved() {
    let checker = Checker { solver: Some(Solver::default()), ..Checker::TESTS_ONLY };
    let mut verdicts = checker.judge_all(&RuleSet::shipped_and_laws()).unwrap();
    verdicts.retain(|(_, proof)| *proof != Proof::Proved);
    assert!(verdicts.is_empty(), "{verdicts:#?}");
}
