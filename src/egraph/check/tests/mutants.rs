//! Measures the tester on small changes to the shipped rules. The solver says which of them are sound.

use rayon::prelude::{IntoParallelRefIterator, ParallelIterator};

use crate::egraph::check::{DEFAULT_SEED, Proof, Solver, test};
use crate::egraph::{Rule, RuleSet, Term};
use crate::numerics::{Op, Role};

/// The term with one change at its root: operands swapped, another modifier or none, a literal off by one.
fn changed_roots(term: &Term) -> Vec<Term> {
    let (op, operands) = match term {
        Term::Variable(_) => return Vec::new(),
        Term::Const(word) => return vec![Term::Const(word.wrapping_add(1))],
        Term::Apply(op, operands) => (*op, operands),
    };
    let mut changed = Vec::new();
    for at in usize::from(op.commutes()) + 1..operands.len() {
        if op.operands()[at - 1] == op.operands()[at] && operands[at - 1] != operands[at] {
            let mut swapped = operands.clone();
            swapped.swap(at - 1, at);
            changed.push(Term::Apply(op, swapped));
        }
    }
    if op.role() == Role::Modifier {
        let is_other =
            |other: &Op| other.role() == Role::Modifier && other.result() == op.result() && *other != op;
        changed
            .extend(Op::all().into_iter().filter(is_other).map(|other| Term::Apply(other, operands.clone())));
        changed.push(operands[0].clone());
    }
    changed
}

fn changed_terms(term: &Term) -> Vec<Term> {
    let mut changed = changed_roots(term);
    if let Term::Apply(op, operands) = term {
        for (at, operand) in operands.iter().enumerate() {
            changed.extend(changed_terms(operand).into_iter().map(|new| {
                let mut operands = operands.clone();
                operands[at] = new;
                Term::Apply(*op, operands)
            }));
        }
    }
    changed
}

fn mutants(rule: &Rule) -> Vec<Rule> {
    let unguarded = (0..rule.guards.len()).map(|at| {
        let mut mutant = rule.clone();
        mutant.guards.remove(at);
        mutant
    });
    let lefts = changed_terms(&rule.left).into_iter().map(|left| Rule { left, ..rule.clone() });
    let rights = changed_terms(&rule.right).into_iter().map(|right| Rule { right, ..rule.clone() });
    unguarded.chain(lefts).chain(rights).collect()
}

#[test]
#[ignore = "needs an SMT solver"]
fn the_tester_refutes_mutants_that_are_not_sound() {
    let mutants: Vec<_> = RuleSet::shipped().rules.iter().flat_map(mutants).collect();
    let survivors = mutants.par_iter().filter(|mutant| test(mutant, DEFAULT_SEED).is_ok());
    let survivors: Vec<_> =
        survivors.map(|mutant| (mutant, Solver::default().prove(mutant).unwrap())).collect();
    // One that the solver cannot decide counts against the tester.
    let missed: Vec<_> = survivors.iter().filter(|(_, proof)| *proof != Proof::Proved).collect();
    for (mutant, proof) in &missed {
        println!("{}: {mutant}", if *proof == Proof::Unknown { "undecided" } else { "missed" });
    }
    let (refuted, sound) = (mutants.len() - survivors.len(), survivors.len() - missed.len());
    println!("{} mutants: {refuted} refuted, {sound} proved sound, {} others", mutants.len(), missed.len());
    assert!(refuted * 100 >= (refuted + missed.len()) * 95);
}
