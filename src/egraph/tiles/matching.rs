//! Matches the selection rules against a class of the e-graph.
//!
//! A rule's left side binds its variables as any rewrite's does. Then each variable that names an operand class is
//! matched against that class's members in turn, and the rule's code is assembled for each combination.

use egg::Id;
use smallvec::{SmallVec, smallvec};

use super::{Derivation, Ops, Tiler, register};
use crate::egraph::machine::{Leaves, Piece, Source};
use crate::egraph::search::{Bindings, Classes, Pattern, facts_of, matches};
use crate::egraph::selection::{Goal, Purpose, Takes};
use crate::egraph::{Facts, Node, Term};
use crate::isa::constant_register;
use crate::mir::Operand;
use crate::numerics::{Op, Rounding, Width};

/// The built-in rules stay far below these, so they only keep a user's rule from taking for ever.
const MOST_STEPS: usize = 4096;
const MOST_COMBINATIONS: usize = 4096;
/// How many ops the `agree` rules may skip for an operand of which only some bits are demanded.
const MOST_SKIPPED: usize = 4;

/// One way to supply a variable, and the rules that it takes.
type Choice = (Piece, Derivation);

/// A rule's variables, each with one of its choices.
struct Combination<'a> {
    tiler: &'a Tiler<'a>,
    bindings: &'a Bindings,
    choices: &'a [Choice],
    taken: &'a [usize],
}

impl Classes for Tiler<'_> {
    fn nodes(&self, class: Id) -> &[Node] {
        self.coverable(class)
    }

    fn facts(&self, class: Id) -> Facts {
        self.selector.terms[class].facts
    }

    fn rounding(&self) -> Rounding {
        self.selector.target.rounding
    }
}

impl Tiler<'_> {
    /// The ops that the rules give for a goal.
    pub(super) fn select(&self, goal: Goal, class: Id, results: &[Operand]) -> Vec<(Ops, Derivation)> {
        let mut found = Vec::new();
        self.derive(goal, class, class, &mut |piece, rules| {
            self.ways(piece, results, &mut |ops| found.push((ops, rules.clone())));
        });
        found
    }

    /// Reports each rule for the goal that matches the class, with its bindings.
    fn each_match(&self, goal: Goal, class: Id, mut found: impl FnMut(usize, &Bindings)) {
        let (grammar, itself) = (self.selector.grammar, [class]);
        let mut try_rules = |root: Option<Op>, args: &[Id]| {
            for &number in grammar.rooted_at(goal, root) {
                let rule = &grammar.rules[number];
                // The router commutes operands itself, so two of the same operand class need only one order.
                let are_alike = matches!((&rule.left, &grammar.operands[number][..]), (Term::Apply(_, terms), [a, b, ..])
                    if a == b && matches!(terms[..], [Term::Variable(0), Term::Variable(1), ..]));
                let pattern = Pattern {
                    left: &rule.left,
                    guards: &rule.guards,
                    variables: rule.variables.len(),
                    in_one_order: are_alike && rule.guards.is_empty() && goal != Goal::Agreement,
                };
                matches(self, pattern, args, MOST_STEPS, &mut |bindings| found(number, bindings));
            }
        };
        // A left side that is only a variable matches words, not wide values.
        if !self.is_wide(class) {
            try_rules(None, &itself);
        }
        self.applications(class).for_each(|(op, args)| try_rules(Some(op), args));
    }

    /// Reports the code of each way to meet a goal for a class. `own` is the class that the whole tile is for.
    fn derive(&self, goal: Goal, class: Id, own: Id, found: &mut dyn FnMut(Piece, Derivation)) {
        self.each_match(goal, class, |number, bindings| {
            // The choices of all variables, one after another.
            let mut choices: Vec<Choice> = Vec::new();
            let mut starts = SmallVec::<[usize; 8]>::new();
            for (variable, &bound) in bindings.iter().enumerate() {
                starts.push(choices.len());
                self.supply((number, variable), bound, own, &mut |piece, rules| choices.push((piece, rules)));
                if choices.len() == starts[variable] {
                    return;
                }
            }
            let mut taken = starts.clone();
            starts.push(choices.len());
            for _ in 0..MOST_COMBINATIONS {
                let leaves = Combination { tiler: self, bindings, choices: &choices, taken: &taken };
                if let Ok(piece) = self.selector.grammar.rules[number].code.assemble(&leaves) {
                    let mut rules: Derivation = smallvec![number as u16];
                    taken.iter().for_each(|&choice| rules.extend_from_slice(&choices[choice].1));
                    found(piece, rules);
                }
                // The next combination, with the last variable changing fastest.
                let Some(next) = (0..taken.len()).rfind(|&at| taken[at] + 1 < starts[at + 1]) else { break };
                taken[next] += 1;
                taken[next + 1..].copy_from_slice(&starts[next + 1..bindings.len()]);
            }
        });
    }

    /// Reports the ways to supply a variable of a rule, given the class that it has matched.
    fn supply(
        &self,
        (rule, variable): (usize, usize),
        class: Id,
        own: Id,
        found: &mut dyn FnMut(Piece, Derivation),
    ) {
        let grammar = self.selector.grammar;
        let in_register = |class| match grammar.rules[rule].variables[variable].1 {
            Width::Word => Piece::Word(self.source(class)),
            Width::Wide => Piece::Wide([false, true].map(|high| Source::new(register(class, high)))),
        };
        match grammar.operands[rule][variable] {
            Takes::Register => found(in_register(class), smallvec![]),
            Takes::Bits(bits) => {
                self.agreeing(class, bits)
                    .into_iter()
                    .for_each(|(class, rules)| found(in_register(class), rules));
            }
            Takes::Class(members) => {
                if class != own && grammar.has_register(members) {
                    found(in_register(class), smallvec![]);
                }
                if class == own || self.may_cover(class) {
                    self.derive(Goal::Member(members), class, own, found);
                }
            }
        }
    }

    /// The class, and others that the `agree` rules show to be equal to it in these bits.
    fn agreeing(&self, class: Id, read: u32) -> SmallVec<[(Id, Derivation); 4]> {
        let mut classes: SmallVec<[(Id, Derivation); 4]> = smallvec![(class, smallvec![])];
        for next in 0..MOST_SKIPPED {
            let Some((class, earlier)) = classes.get(next).cloned() else { break };
            self.each_match(Goal::Agreement, class, |number, bindings| {
                let Purpose::Agree { variable, bits } = &self.selector.grammar.rules[number].purpose else {
                    return;
                };
                let passed = [facts_of(self, bits, bindings), Facts::constant(read)];
                let other = bindings[*variable];
                if Facts::of(Op::AND, &passed, self.rounding()).value() == Some(read)
                    && classes.iter().all(|(known, _)| *known != other)
                {
                    classes.push((other, earlier.iter().copied().chain([number as u16]).collect()));
                }
            });
        }
        classes
    }
}

impl Leaves for Combination<'_> {
    fn variable(&self, number: usize) -> Option<Piece> {
        Some(self.choices[self.taken[number]].0.clone())
    }

    /// A constant that the bank holds, or that the shader has anyway.
    fn register(&self, term: &Term) -> Option<Piece> {
        let bits = self.immediate(term)?;
        let in_shader = || Some(self.tiler.source(*self.tiler.selector.terms.constants.get(&bits)?));
        constant_register(bits)
            .map(|reg| Source::new(Operand::Fixed(reg)))
            .or_else(in_shader)
            .map(Piece::Word)
    }

    fn immediate(&self, term: &Term) -> Option<u32> {
        if let Term::Const(bits) = term {
            Some(*bits)
        } else {
            facts_of(self.tiler, term, self.bindings).value()
        }
    }

    fn result(&self) -> Operand {
        register(self.tiler.class, false)
    }
}
