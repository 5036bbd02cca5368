//! Widens a rule that was found for one expression: drops the guards that it does not need, and turns its constants
//! into variables.
//!
//! Each constant of the right side then becomes a formula on those of the left. Formulas that give the right value
//! for this one expression are guesses, and tests choose among them. A guess starts out under every simple guard
//! that the original constants meet, and keeps those that it fails without.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashSet;

use super::harvest::{compared, constants, map_leaves, ops};
use super::vectors::{MODEL, seems_exact};
use crate::egraph::{Fact, Guard, Rule, Term};
use crate::numerics::float::ONE;
use crate::numerics::{Op, Relation, TestType, Width};

const NAMES: [&str; 4] = ["?k", "?l", "?m", "?n"];
/// For one constant, and for all those of a right side together.
const MOST_FORMULAS: usize = 8;
const MOST_GUESSES: usize = 48;
/// The bounds on an input that are tried in place of the one that the shader had, widest first.
const BOUNDS: [u32; 4] = [1 << 31, 1 << 16, 1 << 8, 32];

pub fn generalize(specific: &Rule) -> Rule {
    let rule = widen_bounds(drop_guards(specific.clone(), 0));
    let own: Vec<u32> = constants(&rule.left).into_iter().take(NAMES.len()).collect();
    let mut subsets: Vec<usize> = (1..1 << own.len()).collect();
    subsets.sort_by_key(|subset| subset.count_zeros());
    let freed = |subset: usize| -> Vec<u32> {
        own.iter().enumerate().filter(|(at, _)| subset >> at & 1 == 1).map(|(_, &bits)| bits).collect()
    };
    subsets.into_iter().find_map(|subset| free_constants(&rule, &freed(subset))).unwrap_or(rule)
}

/// Drops each guard from the `first` on that the rule can do without.
fn drop_guards(mut rule: Rule, mut first: usize) -> Rule {
    while first < rule.guards.len() {
        let guard = rule.guards.remove(first);
        if !seems_exact(&rule) {
            rule.guards.insert(first, guard);
            first += 1;
        }
    }
    rule
}

fn widen_bounds(mut rule: Rule) -> Rule {
    for at in 0..rule.guards.len() {
        let Guard::If(Term::Apply(op, operands)) = rule.guards[at].clone() else { continue };
        let [input, Term::Const(bound)] = &operands[..] else { continue };
        let with_bound = |bound: u32| {
            let mut wider = rule.clone();
            wider.guards[at] = compared(Relation::Lt, input.clone(), Term::Const(bound));
            wider
        };
        let wider = BOUNDS
            .into_iter()
            .filter(|wider| wider > bound && op == Op::compare(Relation::Lt, TestType::U32));
        rule = wider.map(with_bound).find(seems_exact).unwrap_or(rule);
    }
    rule
}

/// The rule with a variable for each of these constants, if some guess at it passes.
fn free_constants(specific: &Rule, freed: &[u32]) -> Option<Rule> {
    let (mut rule, first) = (specific.clone(), specific.variables.len());
    let variables: Vec<Term> = (first..first + freed.len()).map(Term::Variable).collect();
    let values: Vec<u64> =
        std::iter::repeat_n(0, first).chain(freed.iter().map(|&bits| bits.into())).collect();
    rule.variables.extend(NAMES[..freed.len()].iter().map(|&name| (name.into(), Width::Word)));
    rule.left = replace(&rule.left, &freed.iter().copied().zip(variables.iter().cloned()).collect());
    rule.guards.extend(variables.iter().map(|variable| Guard::Is(Fact::Const, variable.clone())));
    let needed = rule.guards.len();
    rule.guards.extend(simple_guards(&variables).into_iter().filter(|guard| guard.holds(&values, MODEL)));

    let wanted = constants(&specific.right);
    let formulas = formulas(&rule.left, &variables, &values, &wanted);
    let guesses: usize = formulas.iter().map(Vec::len).product();
    (0..guesses.min(MOST_GUESSES)).find_map(|mut number| {
        let pick = |(&bits, formulas): (&u32, &Vec<Term>)| {
            let formula = formulas[number % formulas.len()].clone();
            number /= formulas.len();
            (bits, formula)
        };
        rule.right = replace(&specific.right, &wanted.iter().zip(&formulas).map(pick).collect());
        let general = seems_exact(&rule).then(|| drop_guards(rule.clone(), needed))?;
        (first..values.len()).all(|at| can_vary(&general.guards[needed..], &values, at)).then_some(general)
    })
}

/// Whether the guards allow a variable some other value. If not, the constant says the same more plainly.
fn can_vary(guards: &[Guard], values: &[u64], at: usize) -> bool {
    let value = values[at] as u32;
    let others = [value.wrapping_add(1), value.wrapping_sub(1), value << 1, value >> 1, ONE];
    others.into_iter().filter(|&other| other != value).any(|other| {
        let mut values = values.to_vec();
        values[at] = other.into();
        guards.iter().all(|guard| guard.holds(&values, MODEL))
    })
}

fn replace(term: &Term, replacements: &IndexMap<u32, Term>) -> Term {
    map_leaves(term, &mut |leaf| match leaf {
        Term::Const(bits) => replacements.get(bits).unwrap_or(leaf).clone(),
        variable => variable.clone(),
    })
}

/// The narrowest come first, so that those are the first to be dropped.
fn simple_guards(variables: &[Term]) -> Vec<Guard> {
    let mut guards = Vec::new();
    for (at, a) in variables.iter().enumerate() {
        for b in &variables[..at] {
            let both = |op| Term::Apply(op, vec![b.clone(), a.clone()]);
            let shared = [a.clone(), b.clone(), Term::Const(0)];
            guards.extend(shared.map(|bits| compared(Relation::Eq, both(Op::AND), bits)));
            guards.extend([(a, b), (b, a)].map(|(x, y)| compared(Relation::Le, x.clone(), y.clone())));
            guards.push(compared(Relation::Lt, both(Op::IAdd), Term::Const(32)));
        }
    }
    for a in variables {
        guards.extend([Guard::Is(Fact::Bit, a.clone()), Guard::If(a.clone())]);
        guards.push(compared(Relation::Lt, a.clone(), Term::Const(32)));
        guards.extend([Fact::Unit, Fact::Number].map(|fact| Guard::Is(fact, a.clone())));
    }
    guards
}

/// For each wanted constant, terms of at most two ops that give it when the variables have these values.
fn formulas(left: &Term, variables: &[Term], values: &[u64], wanted: &IndexSet<u32>) -> Vec<Vec<Term>> {
    use Op::*;
    let usual = [ModINeg, Not, Reverse, IAdd, IMul, Op::AND, Op::OR, Shl, Shr, Mask];
    let ops: IndexSet<Op> = ops(left).filter(|op| op.operands().len() <= 2).chain(usual).collect();
    let literals = constants(left).into_iter().chain([1, u32::MAX]).map(Term::Const);
    let leaves: Vec<Term> =
        variables.iter().cloned().chain(literals).collect::<IndexSet<_>>().into_iter().collect();
    let around = |inner: &Term, visit: &mut dyn FnMut(Term)| {
        for &op in &ops {
            if op.operands().len() == 1 {
                visit(Term::Apply(op, vec![inner.clone()]));
                continue;
            }
            for leaf in &leaves {
                visit(Term::Apply(op, vec![inner.clone(), leaf.clone()]));
                if !op.commutes() {
                    visit(Term::Apply(op, vec![leaf.clone(), inner.clone()]));
                }
            }
        }
    };
    // Formulas that also agree at some other values are taken to be the same.
    let probes: Vec<Vec<u64>> = [3, 0x3fc0_0005, 0x4120_0f0b]
        .map(|step: u64| (1..).zip(values).map(|(at, value)| (value + at * step) & 0xffff_ffff).collect())
        .into();
    let (mut found, mut seen) = (vec![Vec::new(); wanted.len()], FxHashSet::default());
    let mut offer = |formula: Term| {
        let bits = formula.eval(values, MODEL) as u32;
        if let Some(list) = wanted.get_index_of(&bits).map(|at| &mut found[at])
            && list.len() < MOST_FORMULAS
            && seen.insert((bits, probes.iter().map(|probe| formula.eval(probe, MODEL)).collect::<Vec<_>>()))
        {
            list.push(formula);
        }
    };
    let mut one_op = Vec::new();
    variables.iter().for_each(|variable| around(variable, &mut |term| one_op.push(term)));
    let plain = variables.iter().cloned().chain(wanted.iter().map(|&bits| Term::Const(bits)));
    plain.chain(one_op.iter().cloned()).for_each(&mut offer);
    one_op.iter().for_each(|inner| around(inner, &mut offer));
    found
}
