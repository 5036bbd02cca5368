//! Holds the SMT meaning of each op and fact against `numerics`.

use quickcheck::Gen;
use rayon::prelude::{IntoParallelIterator, ParallelIterator};

use crate::choice::Choice;
use crate::egraph::check::Solver;
use crate::egraph::check::draw::{Draw, EDGES};
use crate::egraph::check::meaning::{Detail, Script};
use crate::egraph::check::property::MODELS;
use crate::egraph::check::prover::Answer;
use crate::egraph::{Fact, Guard, Term};
use crate::numerics::float::SIGN;
use crate::numerics::{Model, Op, Width};

/// The op on edge values and random ones, each also with signs flipped and operands exchanged.
fn examples(op: Op) -> Vec<Term> {
    let mut random = Gen::from_size_and_seed(0, 1);
    let rounds = match op {
        // Nothing folds a product of unknown functions, so each example is a search.
        Op::Sine => 4,
        Op::Pack(_) | Op::Unpack(..) | Op::Compare(_) => 48,
        _ => 96,
    };
    let mut examples = Vec::new();
    for round in 0..rounds {
        let [mut a, b, c, d] = [(); 4].map(|()| random.word());
        a = EDGES.get(round).copied().unwrap_or(a);
        for words in [[a, b, c, d], [b ^ SIGN, a, c, d], [a ^ SIGN, a, c, d]] {
            let operands = op.operands().iter().zip(words).map(|(width, word)| match width {
                Width::Word => Term::Const(word),
                Width::Wide => Term::Apply(Op::Pair, vec![Term::Const(word), Term::Const(d)]),
            });
            examples.push(Term::Apply(op, operands.collect()));
        }
    }
    examples
}

fn check(op: Op, model: Model, detail: Detail) {
    let mut script = Script::new(&[], model.rounding, detail);
    let digits = if op.result() == Width::Wide { 16 } else { 8 };
    let equation = |term: &Term| format!("(= {} #x{:0digits$x})", script.term(term), term.eval(&[], model));
    let all = format!("(and {})", examples(op).iter().map(equation).collect::<String>());
    // cvc5 takes minutes over the constant floats that z3 folds.
    let ask = |claim: &str| Solver::Z3.ask(&format!("{}(assert {claim})", script.text()), 0).unwrap();
    assert!(matches!(ask(&all), Answer::Satisfied(_)), "the meaning of {op} excludes what it computes");
    if !script.text().contains("(declare-fun") {
        assert!(matches!(ask(&format!("(not {all})")), Answer::Unsatisfiable), "{op} has other meanings too");
    }
}

#[test]
#[ignore = "needs an SMT solver"]
fn ops_mean_what_they_compute() {
    Op::all().into_par_iter().for_each(|op| {
        check(op, MODELS[0], Detail::Exact);
        if op.is_float_arithmetic() {
            check(op, MODELS[1], Detail::Exact);
            MODELS.into_iter().for_each(|model| check(op, model, Detail::Outline));
        } else if matches!(op, Op::Unpack(..)) {
            check(op, MODELS[0], Detail::Outline);
        }
    });
}

#[test]
#[ignore = "needs an SMT solver"]
fn facts_mean_what_they_test() {
    let mut random = Gen::from_size_and_seed(0, 1);
    for &fact in Fact::ALL {
        let mut script = Script::new(&[], MODELS[0].rounding, Detail::Exact);
        for word in EDGES.into_iter().chain((0..200).map(|_| random.word())) {
            let holds = script.guard(&Guard::Is(fact, Term::Const(word)));
            script.assert(&format!("(= {holds} {})", fact.holds(word)));
        }
        assert!(matches!(Solver::default().ask(&script.text(), 0), Ok(Answer::Satisfied(_))), "{fact}");
    }
}
