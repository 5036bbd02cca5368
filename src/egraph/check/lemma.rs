//! Reduces an equation to simpler ones, each of which implies it.
//!
//! The built-in selection rules have tens of thousands of forms, but most differ only in subterms that both sides
//! share, such as the modifiers on an `fadd`'s operands. With a variable for each of those, they are one equation.

use crate::egraph::{Guard, Rule, Term};
use crate::numerics::Width;

/// Equations that imply the rule, the most general first. Any may be false although the rule holds.
pub fn lemmas(rule: &Rule) -> impl Iterator<Item = Rule> {
    let whole = (&rule.left, &rule.right);
    let sides = [difference(whole), whole];
    let general = sides.into_iter().flat_map(move |sides| [false, true].map(|guarded| (sides, guarded)));
    // A NaN of float arithmetic may differ at the root of a rule, but not in an operand.
    let is_exact = |lemma: &Rule| {
        !lemma
            .left
            .subterms()
            .iter()
            .any(|term| matches!(term, Term::Apply(op, _) if op.is_float_arithmetic()))
    };
    let lemma = move |(sides, guarded): ((&Term, &Term), bool)| {
        Some(generalize(rule, sides, guarded))
            .filter(|lemma| std::ptr::eq(sides.0, whole.0) || is_exact(lemma))
    };
    general.filter_map(lemma)
}

/// The smallest pair of subterms outside which the two sides are the same.
fn difference<'a>(sides: (&'a Term, &'a Term)) -> (&'a Term, &'a Term) {
    let (Term::Apply(op, lefts), Term::Apply(other_op, rights)) = sides else { return sides };
    let mut differing = lefts.iter().zip(rights).filter(|(left, right)| left != right);
    match (differing.next(), differing.next()) {
        (Some(inner), None) if op == other_op => difference(inner),
        _ => sides,
    }
}

/// The equation of two terms, with a variable for each subterm that they share.
fn generalize(rule: &Rule, (left, right): (&Term, &Term), guarded: bool) -> Rule {
    let (on_left, on_right) = (left.subterms(), right.subterms());
    let is_opaque = |term: &Term| match term {
        Term::Variable(_) => true,
        Term::Const(_) => false,
        Term::Apply(..) => on_left.contains(&term) && on_right.contains(&term),
    };
    let mut opaque = Vec::new();
    let [left, right] = [left, right].map(|side| abstracted(side, &is_opaque, &mut opaque));
    let mut guards: Vec<Guard> = Vec::new();
    for guard in rule.guards.iter().filter(|_| guarded) {
        // A guard on anything else is left out, which only makes the claim stronger.
        let mut with_guard = opaque.clone();
        let term = abstracted(guard.term(), &is_opaque, &mut with_guard);
        guards.extend((with_guard.len() == opaque.len()).then(|| guard.map(|_| term.clone())));
    }
    let variable = |(number, term): (usize, &&Term)| -> (String, Width) {
        (format!("?{number}"), term.width(&rule.variables))
    };
    let (name, file, variables) =
        (rule.name.clone(), rule.file.clone(), opaque.iter().enumerate().map(variable).collect());
    Rule { name, file, span: rule.span, required: false, variables, left, right, guards }
}

/// The term with each opaque subterm replaced by its number in a list, which grows as needed.
fn abstracted<'a>(term: &'a Term, is_opaque: &impl Fn(&Term) -> bool, opaque: &mut Vec<&'a Term>) -> Term {
    match term {
        _ if is_opaque(term) => {
            Term::Variable(opaque.iter().position(|known| *known == term).unwrap_or_else(|| {
                opaque.push(term);
                opaque.len() - 1
            }))
        }
        Term::Apply(op, operands) => {
            Term::Apply(*op, operands.iter().map(|operand| abstracted(operand, is_opaque, opaque)).collect())
        }
        _ => term.clone(),
    }
}
