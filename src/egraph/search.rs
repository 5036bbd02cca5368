//! Matches a rule against the e-graph.
//!
//! Ops that commute match in both orders, which spares the graph a mirror image of every sum and product.

use egg::Id;
use smallvec::{SmallVec, smallvec};

use super::facts::Facts;
use super::language::{Graph, Node};
use super::{Guard, Rule, Term};
use crate::numerics::Width;

/// The class of each of a rule's variables.
pub type Bindings = SmallVec<[Id; 6]>;

/// The terms that are still to match, each with its class.
struct Goals<'a> {
    terms: &'a [Term],
    classes: &'a [Id],
    then: Option<&'a Goals<'a>>,
}

struct Search<'a, F> {
    graph: &'a Graph,
    rule: &'a Rule,
    bindings: Bindings,
    /// A bit for each variable that has its class.
    bound: u64,
    steps_left: usize,
    found: &'a mut F,
}

/// A match counts as this many steps, since it must be kept and applied.
const STEPS_PER_MATCH: usize = 16;

/// Reports each way in which the rule applies to a node that has the op of its left side and these arguments.
/// The ways can double with each op of the rule, so it gives up after `most_steps`. Returns the steps that it took.
pub fn matches(
    graph: &Graph,
    rule: &Rule,
    args: &[Id],
    most_steps: usize,
    found: &mut impl FnMut(&Bindings),
) -> usize {
    let Term::Apply(op, terms) = &rule.left else { return 0 };
    let bindings = smallvec![Id::default(); rule.variables.len()];
    let mut search = Search { graph, rule, bindings, bound: 0, steps_left: most_steps, found };
    search.arguments(op.commutes(), terms, args, None);
    most_steps - search.steps_left
}

impl<F: FnMut(&Bindings)> Search<'_, F> {
    fn arguments(&mut self, commutes: bool, terms: &[Term], classes: &[Id], then: Option<&Goals>) {
        self.solve(Some(&Goals { terms, classes, then }));
        // A rule that takes its operands as they come would only make the mirror image.
        let indifferent = self.rule.required && matches!(terms, [Term::Variable(_), Term::Variable(_), ..]);
        if commutes && classes[0] != classes[1] && !indifferent {
            let mut exchanged: SmallVec<[Id; 4]> = classes.into();
            exchanged.swap(0, 1);
            self.solve(Some(&Goals { terms, classes: &exchanged, then }));
        }
    }

    fn solve(&mut self, goals: Option<&Goals>) {
        let Some(steps_left) = self.steps_left.checked_sub(1) else { return };
        self.steps_left = steps_left;
        let Some(goals) = goals else {
            if self.rule.guards.iter().all(|guard| self.shows(guard)) {
                self.steps_left = steps_left.saturating_sub(STEPS_PER_MATCH);
                (self.found)(&self.bindings);
            }
            return;
        };
        let ([term, terms @ ..], [class, classes @ ..]) = (goals.terms, goals.classes) else {
            return self.solve(goals.then);
        };
        let rest = Goals { terms, classes, then: goals.then };
        match *term {
            Term::Variable(number) if self.bound >> number & 1 == 0 => {
                self.bindings[number] = *class;
                self.bound ^= 1 << number;
                self.solve(Some(&rest));
                self.bound ^= 1 << number;
            }
            Term::Variable(number) if self.bindings[number] == *class => self.solve(Some(&rest)),
            Term::Const(bits) if self.graph[*class].data.facts.value() == Some(bits) => {
                self.solve(Some(&rest))
            }
            // A constant's class gathers every term that folded to it, and none of them says anything new.
            Term::Apply(op, ref terms) if self.graph[*class].data.facts.value().is_none() => {
                for node in &self.graph[*class].nodes {
                    match node {
                        Node::Apply(it, args) if *it == op => {
                            self.arguments(op.commutes(), terms, args, Some(&rest))
                        }
                        _ => {}
                    }
                }
            }
            _ => {}
        }
    }

    fn shows(&self, guard: &Guard) -> bool {
        match guard {
            Guard::If(term) => self.facts(term).is_not_zero(),
            Guard::Is(fact, term) => self.facts(term).shows(*fact),
        }
    }

    fn facts(&self, term: &Term) -> Facts {
        match term {
            Term::Variable(number) => self.graph[self.bindings[*number]].data.facts,
            Term::Const(bits) => Facts::constant(*bits),
            Term::Apply(op, _) if op.result() == Width::Wide || op.operands().contains(&Width::Wide) => {
                Facts::default()
            }
            Term::Apply(op, args) => {
                let args: SmallVec<[Facts; 4]> = args.iter().map(|arg| self.facts(arg)).collect();
                Facts::of(*op, &args, self.graph.analysis.rounding)
            }
        }
    }
}
