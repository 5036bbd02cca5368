//! Matches the selection rules against a class of the e-graph.
//!
//! A rule's left side binds its variables as any rewrite's does. Then each variable that names an operand class is
//! matched against that class's members in turn, and the rule's code is assembled for each combination.
//!
//! Most values fit few operand classes, and many rules ask for the same ones. So each value is first labelled with the
//! operand classes that its ops allow, and the members that it has in one of them are found only once.

use std::cell::RefCell;
use std::rc::Rc;

use egg::{Id, Language};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::{Derivation, Ops, RESULT, Selector, Tiler, register};
use crate::egraph::machine::{Leaves, Piece, Source};
use crate::egraph::search::{Bindings, Classes, Pattern, facts_of, matches};
use crate::egraph::selection::{Goal, Purpose, Root, Takes};
use crate::egraph::terms::Class;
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

/// What the matching of one tile leaves for that of the others.
pub struct Labels {
    /// By value, the operand classes in which it may have a member that covers something.
    classes: Vec<u64>,
    members: RefCell<FxHashMap<Query, Rc<[Choice]>>>,
}

/// All that the members of an operand class depend on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Query {
    operand_class: usize,
    class: Id,
    is_own: bool,
    may_cover: bool,
}

/// The choices for one variable: a register first if it may be one, and then any others.
#[derive(Default)]
struct Supply {
    register: Option<Id>,
    others: Option<Rc<[Choice]>>,
    /// The number of the choice that the combination in hand has.
    taken: usize,
}

/// A rule's variables, each with one of its choices.
struct Combination<'a> {
    tiler: &'a Tiler<'a>,
    rule: usize,
    bindings: &'a Bindings,
    supplies: &'a [Supply],
}

fn whole(class: &Class) -> Root {
    if class.facts.value().is_some() { Root::Constant } else { Root::Word }
}

impl Labels {
    pub fn new(Selector { terms, grammar, .. }: Selector) -> Self {
        let label = |class: &Class| {
            let roots = class.nodes.iter().filter_map(Language::discriminant).map(Root::Op);
            roots.fold(grammar.classes_at(whole(class)), |classes, root| classes | grammar.classes_at(root))
        };
        Self { classes: terms.classes.iter().map(label).collect(), members: RefCell::default() }
    }
}

impl Supply {
    fn others(&self) -> &[Choice] {
        self.others.as_deref().unwrap_or_default()
    }

    fn len(&self) -> usize {
        usize::from(self.register.is_some()) + self.others().len()
    }

    /// The choice that is taken, unless that is the register.
    fn other(&self) -> Option<&Choice> {
        self.others().get(self.taken.checked_sub(self.register.is_some().into())?)
    }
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
    /// Reports the ops that the rules give for a goal.
    pub(super) fn select(
        &self,
        goal: Goal,
        class: Id,
        results: &[Operand],
        found: &mut dyn FnMut(Ops, &[u16]),
    ) {
        self.derive(goal, class, true, &mut |piece, rules| {
            self.ways(piece, results, &mut |ops| found(ops, &rules))
        });
    }

    /// Reports each rule for the goal that matches the class, with its bindings.
    fn each_match(&self, goal: Goal, class: Id, mut found: impl FnMut(usize, &Bindings)) {
        let (grammar, itself) = (self.selector.grammar, [class]);
        let mut try_rules = |root: Root, args: &[Id]| {
            for number in grammar.rooted_at(goal, root) {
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
            try_rules(whole(&self.selector.terms[class]), &itself);
        }
        self.applications(class).for_each(|(op, args)| try_rules(Root::Op(op), args));
    }

    /// Reports the code of each way to meet a goal for a class. The whole tile is for its *own* class.
    fn derive(&self, goal: Goal, class: Id, is_own: bool, found: &mut dyn FnMut(Piece, Derivation)) {
        self.each_match(goal, class, |rule, bindings| {
            let mut supplies = SmallVec::<[Supply; 4]>::new();
            for (variable, &bound) in bindings.iter().enumerate() {
                let supply = self.supply((rule, variable), bound, is_own && bound == class);
                if supply.len() == 0 {
                    return;
                }
                supplies.push(supply);
            }
            for _ in 0..MOST_COMBINATIONS {
                let leaves = Combination { tiler: self, rule, bindings, supplies: &supplies };
                if let Ok(piece) = self.selector.grammar.rules[rule].code.assemble(&leaves) {
                    let mut rules = Derivation::from_slice(&[rule as u16]);
                    supplies
                        .iter()
                        .filter_map(Supply::other)
                        .for_each(|(_, inner)| rules.extend_from_slice(inner));
                    found(piece, rules);
                }
                // The next combination, with the last variable changing fastest.
                let Some(next) = supplies.iter().rposition(|supply| supply.taken + 1 < supply.len()) else {
                    break;
                };
                supplies[next].taken += 1;
                supplies[next + 1..].iter_mut().for_each(|supply| supply.taken = 0);
            }
        });
    }

    /// The ways to supply a variable of a rule, given the class that it has matched.
    fn supply(&self, (rule, variable): (usize, usize), class: Id, is_own: bool) -> Supply {
        let grammar = self.selector.grammar;
        let (in_register, others) = match grammar.operands[rule][variable] {
            Takes::Register => (true, None),
            Takes::Bits(bits) => {
                let others = self.agreeing(class, bits).into_iter().skip(1);
                (true, Some(others.map(|(class, rules)| (Piece::Word(self.source(class)), rules)).collect()))
            }
            Takes::Class(operand_class) => {
                let query = Query { operand_class, class, is_own, may_cover: self.may_cover(class) };
                (!is_own && grammar.has_register(operand_class), self.members(query))
            }
        };
        Supply { register: in_register.then_some(class), others, taken: 0 }
    }

    fn members(&self, query: Query) -> Option<Rc<[Choice]>> {
        let Query { operand_class, class, is_own, may_cover } = query;
        let Labels { classes, members } = self.labels;
        let above_register = if is_own { 0 } else { self.selector.grammar.classes_above_register() };
        if !(is_own || may_cover) || (classes[usize::from(class)] | above_register) >> operand_class & 1 == 0
        {
            return None;
        }
        let known = members.borrow().get(&query).cloned();
        known.or_else(|| {
            let mut choices = Vec::new();
            self.derive(Goal::Member(operand_class), class, is_own, &mut |piece, rules| {
                choices.push((piece, rules))
            });
            Some(Rc::clone(members.borrow_mut().entry(query).or_insert(choices.into())))
        })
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
        let supply = &self.supplies[number];
        if let Some((piece, _)) = supply.other() {
            return Some(piece.clone());
        }
        let class = supply.register?;
        Some(match self.tiler.selector.grammar.rules[self.rule].variables[number].1 {
            Width::Word => Piece::Word(self.tiler.source(class)),
            Width::Wide => Piece::Wide([false, true].map(|high| Source::new(register(class, high)))),
        })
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
        RESULT
    }
}
