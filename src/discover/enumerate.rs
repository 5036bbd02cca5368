//! Lists terms that agree with an expression on test vectors.
//!
//! The search meets in the middle. From below, the bank holds every op on the leaves. From above, an outer op is
//! chosen, which turns the goal into one for its operand: under `(and _ m)`, only the bits of `m` still count. Few
//! choices leave a goal that can be met, so this reaches the long chains that one group of the bitwise ALU holds.

use std::collections::VecDeque;

use indexmap::IndexSet;

use super::bank::Bank;
use super::estimate::{GROUP, estimate};
use super::goal::Goal;
use super::harvest::{Expression, ops};
use super::vectors::{LANES, Lanes, MODEL, Vectors, apply, lanes_where};
use crate::egraph::check::{Outcome, outcome};
use crate::egraph::{Rule, Term};
use crate::numerics::{Logic, Op, Relation, TestType, float};

const MOST_GOALS: usize = 240;
/// The most ops that may be chosen from above.
const MOST_OUTER_OPS: usize = 3;
/// How many terms may be tried on the larger pool of inputs, and how many are handed on.
const MOST_GUESSES: usize = 600;
const MOST_RESULTS: usize = 10;
/// How many of the bank's terms are tried as the arms of a select.
const MOST_ARMS: usize = 8;

/// An op, and all its operands but the first.
type Frame = (Op, Vec<Term>);

struct Enumeration {
    bank: Bank,
    vectors: Vectors,
    /// Its right side is the latest guess.
    rule: Rule,
    guesses: usize,
    found: IndexSet<Term>,
}

/// The terms that pass, those that look cheapest first.
pub fn equivalents(expression: &Expression) -> Vec<Term> {
    let rule = expression.rule(expression.term.clone());
    let Some(vectors) = Vectors::new(&rule) else { return Vec::new() };
    // The lanes in which any NaN will do are left to the pool.
    let any_nan = expression.rule(Term::Const(float::NAN | 0x5a5a5));
    let counts = lanes_where(|lane| outcome(&any_nan, vectors.lane(lane), MODEL) != Outcome::Holds);
    let goal = Goal::exactly(vectors.words(&expression.term), counts);
    let bank = Bank::new(expression, &vectors);

    let mut search = Enumeration { bank, vectors, rule, guesses: 0, found: IndexSet::new() };
    if !search.try_bank(&goal, &[]) {
        search.try_two_ops(&goal);
        search.descend(goal);
    }
    let ceiling = estimate(&expression.term) + GROUP;
    let mut found = Vec::from_iter(search.found);
    found.retain(|term| *term != expression.term && estimate(term) <= ceiling);
    found.sort_by_cached_key(estimate);
    found.truncate(MOST_RESULTS);
    found
}

impl Enumeration {
    /// Puts a term into its frames, and keeps the whole if it passes on the pool too.
    fn guess(&mut self, term: Term, frames: &[Frame]) -> bool {
        self.guesses += 1;
        let wrap = |inner: Term, (op, others): &Frame| Term::Apply(*op, [&[inner], &others[..]].concat());
        self.rule.right = frames.iter().rfold(term, wrap);
        let passes = self.guesses <= MOST_GUESSES && self.vectors.confirm(&self.rule);
        self.found.extend(passes.then(|| self.rule.right.clone()));
        passes
    }

    /// Says whether a leaf meets the goal, so that nothing larger is worth a look.
    fn try_bank(&mut self, goal: &Goal, frames: &[Frame]) -> bool {
        for place in 0..self.bank.entries.len() {
            let words = &self.bank.entries[place].words;
            if goal.is_met(|lane| words[lane]) {
                let term = self.bank.term(place);
                let is_plain = !matches!(term, Term::Apply(..));
                if self.guess(term, frames) && is_plain {
                    return true;
                }
            }
        }
        false
    }

    /// Tries the ops that cannot be undone, on the bank's terms.
    fn try_two_ops(&mut self, goal: &Goal) {
        let (bank, mut guesses) = (&self.bank, Vec::new());
        let is_mask = goal.lanes_met(&[0; LANES]) | goal.lanes_met(&[!0; LANES]) == !0;
        let own: Vec<Op> = ops(&self.rule.left).collect();
        let is_likely = |op: Op| match op {
            Op::Compare(compare) => is_mask && (own.contains(&op) || compare.relation == Relation::Lt),
            _ => !is_mask && (own.contains(&op) || op == Op::IAdd && own.contains(&Op::IMad)),
        };
        for &op in &bank.ops {
            let mut visit = |places: &[usize], operands: &[&_]| {
                if goal.is_met(|lane| apply(op, operands, lane)) && guesses.len() < MOST_GUESSES / 2 {
                    guesses.push(bank.application(op, places));
                }
            };
            let inner = bank.entries.iter().enumerate().skip(bank.leaves).filter(|(_, entry)| entry.is_first);
            match op.operands().len() {
                1 => inner.for_each(|(place, entry)| visit(&[place], &[&entry.words])),
                2 if is_likely(op) && !OUTER_OPS.contains(&op) => {
                    for (place, entry) in inner {
                        for (at, leaf) in bank.entries[..bank.leaves].iter().enumerate() {
                            visit(&[place, at], &[&entry.words, &leaf.words]);
                            if !op.commutes() {
                                visit(&[at, place], &[&leaf.words, &entry.words]);
                            }
                        }
                    }
                }
                2 => {}
                _ => bank.for_each_application(op, visit),
            }
        }
        guesses.into_iter().for_each(|term| _ = self.guess(term, &[]));
    }

    /// Chooses outer ops, breadth first.
    fn descend(&mut self, goal: Goal) {
        let mut queue = VecDeque::from_iter(
            self.choices(&goal, true).into_iter().map(|(frame, goal)| (vec![frame], goal)),
        );
        for _ in 0..MOST_GOALS {
            let Some((frames, goal)) = queue.pop_front() else { return };
            if !self.try_bank(&goal, &frames) && frames.len() < MOST_OUTER_OPS && queue.len() < MOST_GOALS {
                for (frame, goal) in self.choices(&goal, false) {
                    queue.push_back(([&frames[..], &[frame]].concat(), goal));
                }
            }
        }
    }

    /// The outer ops under which the goal can still be met, each with the goal for its first operand.
    fn choices(&self, goal: &Goal, is_root: bool) -> Vec<(Frame, Goal)> {
        let (bank, mut choices) = (&self.bank, Vec::new());
        for op in OUTER_OPS.into_iter().filter(|op| bank.ops.contains(op)) {
            for (place, leaf) in bank.entries[..bank.leaves].iter().enumerate() {
                let is_count = || leaf.words.iter().any(|&word| word != leaf.words[0]) || leaf.words[0] < 32;
                if matches!(op, Op::Logic(_)) || is_count() {
                    choices.extend(
                        goal.through(op, &leaf.words).map(|goal| ((op, vec![bank.term(place)]), goal)),
                    );
                }
            }
        }
        if is_root || ops(&self.rule.left).any(|op| op == Op::Select) {
            choices.extend(self.selects(goal, if is_root { bank.entries.len() } else { bank.leaves }));
        }
        choices
    }

    /// Two terms that meet the goal between them leave only a condition to find.
    fn selects(&self, goal: &Goal, reach: usize) -> Vec<(Frame, Goal)> {
        let entries = self.bank.entries[..reach].iter().enumerate().filter(|(_, entry)| entry.is_first);
        let mut arms: Vec<(usize, Lanes)> =
            entries.map(|(at, entry)| (at, goal.lanes_met(&entry.words))).collect();
        arms.retain(|&(_, lanes)| lanes != 0 && lanes != !0);
        // Of the larger terms, those that meet most lanes are the likeliest.
        let leaves = arms.partition_point(|&(place, _)| place < self.bank.leaves);
        arms[leaves..].sort_by_key(|(_, lanes)| lanes.count_zeros());
        arms.truncate(leaves + MOST_ARMS);

        let pairs = arms.iter().flat_map(|yes| arms.iter().map(move |no| (*yes, *no)));
        let mut pairs: Vec<_> = pairs.filter(|((_, yes), (_, no))| yes | no == !0).collect();
        pairs.sort_by_key(|((yes, _), (no, _))| *yes.max(no));
        let select = |((yes, yes_lanes), (no, no_lanes)): ((usize, Lanes), (usize, Lanes))| {
            let with_zero = |relation| (Op::compare(relation, TestType::U32), vec![Term::Const(0)]);
            let frame = match [yes, no].map(|place| self.bank.term(place)) {
                [Term::Const(u32::MAX), Term::Const(0)] => with_zero(Relation::Ne),
                [Term::Const(0), Term::Const(u32::MAX)] => with_zero(Relation::Eq),
                arms => (Op::Select, arms.to_vec()),
            };
            (frame, Goal::truth(!no_lanes, !yes_lanes))
        };
        pairs.into_iter().take(MOST_ARMS).map(select).collect()
    }
}

/// The ops that [`Goal::through`] can undo.
const OUTER_OPS: [Op; 4] = [Op::Logic(Logic::And), Op::Logic(Logic::Or), Op::Shr, Op::Shl];
