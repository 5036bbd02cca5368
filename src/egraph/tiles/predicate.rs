//! Tiles that keep a Boolean in p0: tests, chains of tests, and moves under a predicate.

use egg::Id;
use smallvec::{SmallVec, smallvec};

use super::{Derivation, Ops, Tests, Tiler, register};
use crate::egraph::selection::Goal;
use crate::isa::Condition;
use crate::mir;
use crate::numerics::{Op, Relation, TestType};
use crate::pass::Pass;

/// A state of p0 that a branch or a predicated op needs: in each lane it tells whether a class is zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Truth {
    pub class: Id,
    /// Whether p0 is set where the class is not zero, or where it is. `None` leaves that open.
    pub sense: Option<bool>,
    /// How many tests may come before the last. A chain is run again wherever p0 was lost, so it stays short.
    room: u8,
}

impl Truth {
    pub fn of(class: Id) -> Self {
        Self { class, sense: None, room: 2 }
    }
}

impl Tiler<'_> {
    fn is_set(&self, class: Id) -> Option<bool> {
        self.selector.terms[class].constant().map(|bits| bits != 0)
    }

    /// The classes that this one compares with zero, and whether it is set where they are.
    fn zero_tests(&self, class: Id) -> impl Iterator<Item = (Id, bool)> {
        self.applications(class).filter_map(|(op, args)| {
            let Op::Compare(compare) = op else { return None };
            let is_equality = matches!(compare.relation, Relation::Eq | Relation::Ne);
            let on_words = matches!(compare.ty, TestType::U32 | TestType::S32);
            (is_equality && on_words && self.is_set(args[1]) == Some(false))
                .then_some((args[0], compare.relation == Relation::Ne))
        })
    }

    /// The rules' ops that set p0 in this sense.
    fn tests<'t>(&self, class: Id, sense: bool, known: &'t mut Tests) -> &'t [(Ops, Derivation)] {
        known.entry((class, sense)).or_insert_with(|| {
            let mut tests = Vec::new();
            self.select(Goal::P0(sense), class, &[], &mut |ops, rules| {
                tests.push((ops, Derivation::from_slice(rules)))
            });
            tests
        })
    }

    pub(super) fn truth(&mut self, truth: Truth, tests: &mut Tests) {
        let Some(sense) = truth.sense else {
            for sense in [Some(true), Some(false)] {
                self.keep(Some(Truth { sense, ..truth }), smallvec![], &[]);
            }
            return;
        };
        for (test, rules) in self.tests(truth.class, sense, tests) {
            self.keep(None, test.clone(), rules);
        }
        for (class, same) in self.zero_tests(truth.class).collect::<SmallVec<[_; 2]>>() {
            self.keep(Some(Truth { class, sense: Some(sense == same), ..truth }), smallvec![], &[]);
        }
        if !self.selector.passes.has(Pass::TestChains) {
            return;
        }
        for (op, args) in self.applications(truth.class) {
            match op {
                Op::OR => {
                    self.chain(truth, args[0], (true, true), args[1], tests);
                    self.chain(truth, args[1], (true, true), args[0], tests);
                }
                Op::Select => {
                    for (arm, known, rest) in [(true, args[1], args[2]), (false, args[2], args[1])] {
                        if let Some(known) = self.is_set(known) {
                            self.chain(truth, args[0], (arm, known), rest, tests);
                        }
                    }
                }
                _ => {}
            }
        }
    }

    /// A short-circuit test, as for `first || rest`. Lanes in which the truth of `first` equals `settling` have
    /// `answer` as their result. The others test `rest` under a predicate, which overwrites p0.
    fn chain(
        &mut self,
        truth: Truth,
        first: Id,
        (settling, answer): (bool, bool),
        rest: Id,
        tests: &mut Tests,
    ) {
        let sense = truth.sense == Some(true);
        let settled_p0 = answer == sense;
        let base = Truth { class: first, sense: Some(settling == settled_p0), ..truth };
        if self.is_set(rest) == Some(!answer) {
            return self.keep(Some(base), smallvec![], &[]);
        }
        let Some(room) = truth.room.checked_sub(1).filter(|_| first != truth.class && rest != truth.class)
        else {
            return;
        };
        let condition = if settled_p0 { Condition::NotP0 } else { Condition::P0 };
        for (class, same) in self.zero_tests(rest).chain([(rest, true)]).collect::<SmallVec<[_; 2]>>() {
            for (test, rules) in self.tests(class, sense == same, tests) {
                self.keep(
                    Some(Truth { room, ..base }),
                    Ops::from_buf([test[0].clone().when(condition)]),
                    rules,
                );
            }
        }
    }

    /// Offers a select as two moves: one arm unconditionally, then the other under p0. Selects on one condition then
    /// share its test, two moves fit in a group, and a move may be coalesced with the op that computes its value.
    pub(super) fn overwrites(&mut self) {
        for (_, args) in self.applications(self.class).filter(|&(op, _)| op == Op::Select) {
            self.overwrite(args);
        }
    }

    fn overwrite(&mut self, args: &[Id]) {
        let [yes, no] =
            [1, 2].map(|at| mir::Op::copy(register(self.class, false), self.source(args[at]).operand));
        // Elaboration may turn the two around. The cost is that of the cheaper way.
        let ops = if no.as_virtual_copy().is_some() {
            [no, yes.when(Condition::P0)]
        } else {
            [yes, no.when(Condition::NotP0)]
        };
        if args[0] != self.class {
            self.keep(Some(Truth::of(args[0])), ops.into_iter().collect(), &[]);
        }
    }
}
