//! Matches a rule against the e-graph.
//!
//! Ops that commute match in both orders, which spares the graph a mirror image of every sum and product.

use egg::Id;

use super::facts::Facts;
use super::language::{Args, Node};
use super::rule::MAX_VARIABLES;
use super::{Guard, Rule, Term};
use crate::numerics::{Op, Rounding};

/// The class of each of a rule's variables.
pub type Bindings = [Id];

/// The e-graph, while it grows or once it is frozen.
pub trait Classes {
    fn nodes(&self, class: Id) -> &[Node];
    fn facts(&self, class: Id) -> Facts;
    fn rounding(&self) -> Rounding;
}

/// The left side of a rewrite or of a selection rule.
#[derive(Clone, Copy)]
pub struct Pattern<'a> {
    pub left: &'a Term,
    pub guards: &'a [Guard],
    pub variables: usize,
    /// Two variables under an op that commutes are matched only as they come.
    pub in_one_order: bool,
}

impl Rule {
    /// A lowering keeps the order of its operands, so matching both orders would only add its commuted copy.
    pub(super) fn pattern(&self) -> Pattern<'_> {
        let (left, guards, variables) = (&self.left, &self.guards[..], self.variables.len());
        Pattern { left, guards, variables, in_one_order: self.required }
    }
}

/// The terms that are still to match, each with its class.
struct Goals<'a> {
    terms: &'a [Term],
    classes: &'a [Id],
    then: Option<&'a Goals<'a>>,
}

/// A backtracking match of one pattern.
struct Matcher<'a, G, F> {
    graph: &'a G,
    pattern: Pattern<'a>,
    bindings: [Id; MAX_VARIABLES],
    /// A bit for each variable that has its class.
    bound: u64,
    steps_left: usize,
    found: &'a mut F,
}

/// A match counts as this many steps, since it must be kept and applied.
const STEPS_PER_MATCH: usize = 16;

/// Reports each way in which the pattern matches a node that has its op and these arguments. One that has no op
/// takes the class itself as its argument. The ways can double with each op of the pattern, so this gives up after
/// `most_steps`. Returns the steps that it took.
pub fn matches(
    graph: &impl Classes,
    pattern: Pattern,
    args: &[Id],
    most_steps: usize,
    found: &mut impl FnMut(&Bindings),
) -> usize {
    let bindings = [Id::default(); MAX_VARIABLES];
    let mut matcher = Matcher { graph, pattern, bindings, bound: 0, steps_left: most_steps, found };
    match pattern.left {
        Term::Apply(op, terms) => matcher.arguments(op.commutes(), terms, args, None),
        leaf => matcher.arguments(false, std::slice::from_ref(leaf), args, None),
    }
    most_steps - matcher.steps_left
}

impl<G: Classes, F: FnMut(&Bindings)> Matcher<'_, G, F> {
    fn arguments(&mut self, commutes: bool, terms: &[Term], classes: &[Id], then: Option<&Goals>) {
        self.solve(Some(&Goals { terms, classes, then }));
        let indifferent =
            self.pattern.in_one_order && matches!(terms, [Term::Variable(_), Term::Variable(_), ..]);
        if commutes && classes[0] != classes[1] && !indifferent {
            let mut exchanged: Args<Id> = classes.iter().copied().collect();
            exchanged.swap(0, 1);
            self.solve(Some(&Goals { terms, classes: &exchanged, then }));
        }
    }

    fn solve(&mut self, goals: Option<&Goals>) {
        let bound = self.bound;
        self.bind_leaves(goals);
        self.bound = bound;
    }

    /// Goes through the goals up to the first op, which is the only kind that leaves a choice.
    fn bind_leaves(&mut self, mut goals: Option<&Goals>) {
        while let Some(&Goals { terms, classes, then }) = goals {
            for (at, (term, &class)) in terms.iter().zip(classes).enumerate() {
                let Some(steps_left) = self.steps_left.checked_sub(1) else { return };
                self.steps_left = steps_left;
                match *term {
                    Term::Variable(number) if self.bound >> number & 1 == 0 => {
                        self.bindings[number] = class;
                        self.bound |= 1 << number;
                    }
                    Term::Variable(number) if self.bindings[number] == class => {}
                    Term::Const(bits) if self.graph.facts(class).value() == Some(bits) => {}
                    // A constant's class holds every term that folded to it. Matching through those gains nothing.
                    Term::Apply(op, ref inner) if self.graph.facts(class).value().is_none() => {
                        let rest = Goals { terms: &terms[at + 1..], classes: &classes[at + 1..], then };
                        return self.each_application(op, inner, class, &rest);
                    }
                    _ => return,
                }
            }
            goals = then;
        }
        if self.pattern.guards.iter().all(|guard| self.shows(guard)) {
            self.steps_left = self.steps_left.saturating_sub(STEPS_PER_MATCH);
            (self.found)(&self.bindings[..self.pattern.variables]);
        }
    }

    fn each_application(&mut self, op: Op, terms: &[Term], class: Id, then: &Goals) {
        for node in self.graph.nodes(class) {
            match node {
                Node::Apply(found, args) if *found == op => {
                    self.arguments(op.commutes(), terms, args, Some(then))
                }
                _ => {}
            }
        }
    }

    fn shows(&self, guard: &Guard) -> bool {
        let facts = facts_of(self.graph, guard.term(), &self.bindings);
        match guard {
            Guard::If(_) => facts.is_not_zero(),
            Guard::Is(fact, _) => facts.shows(*fact),
        }
    }
}

/// What is known of a term of a rule that has matched.
pub fn facts_of(graph: &impl Classes, term: &Term, bindings: &Bindings) -> Facts {
    match term {
        Term::Variable(number) => graph.facts(bindings[*number]),
        Term::Const(bits) => Facts::constant(*bits),
        Term::Apply(op, _) if !op.is_on_words() => Facts::default(),
        Term::Apply(op, args) => {
            let args: Args<Facts> = args.iter().map(|arg| facts_of(graph, arg, bindings)).collect();
            Facts::of(*op, &args, graph.rounding())
        }
    }
}
