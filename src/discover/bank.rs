//! The small terms from which the search builds: leaves, and one op on leaves, each with its test vector.

use indexmap::IndexSet;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::harvest::{Expression, constants, ops};
use super::vectors::{MODEL, Vectors, Words, apply};
use crate::choice::Choice;
use crate::egraph::Term;
use crate::numerics::float::{ONE, SIGN};
use crate::numerics::{Logic, Op, Relation, TestType};

const MOST_CONSTANTS: usize = 14;
/// Terms with equal vectors are interchangeable, except in what they cost beside other ops. So a few are kept.
const MOST_SPELLINGS: usize = 2;

enum Shape {
    Leaf(Term),
    /// Its operands are leaves, by their places in the bank.
    Apply(Op, SmallVec<[usize; 2]>),
}

pub struct Entry {
    shape: Shape,
    pub words: Words,
    /// No earlier entry has its vector.
    pub is_first: bool,
}

pub struct Bank {
    /// The leaves come first, and the constants last among them.
    pub entries: Vec<Entry>,
    pub leaves: usize,
    first_constant: usize,
    /// The ops that are worth trying for this expression.
    pub ops: Vec<Op>,
}

impl Bank {
    pub fn new(expression: &Expression, vectors: &Vectors) -> Self {
        let term = &expression.term;
        let variables = (0..expression.inputs.len()).map(Term::Variable);
        let parts = term.subterms().into_iter().skip(1).filter(|part| matches!(part, Term::Apply(..)));
        let mut leaves: IndexSet<Term> = variables.clone().chain(parts.cloned()).collect();
        // A negation is mostly free, so it should not use up the one op.
        for negation in [Op::ModNeg, Op::ModINeg].into_iter().filter(|&kind| ops(term).any(|op| op == kind)) {
            leaves.extend(variables.clone().map(|variable| Term::Apply(negation, vec![variable])));
        }
        let first_constant = leaves.len();
        leaves.extend(likely_constants(expression).into_iter().take(MOST_CONSTANTS).map(Term::Const));

        let leaf =
            |term: Term| Entry { words: vectors.words(&term), shape: Shape::Leaf(term), is_first: true };
        let entries: Vec<Entry> = leaves.into_iter().map(leaf).collect();
        let mut bank = Self { leaves: entries.len(), entries, first_constant, ops: likely_ops(term) };
        bank.grow();
        bank
    }

    fn grow(&mut self) {
        let plain = self.entries.iter().filter(|entry| !matches!(entry.shape, Shape::Leaf(Term::Apply(..))));
        let mut spellings: FxHashMap<Words, usize> = plain.map(|leaf| (leaf.words, MOST_SPELLINGS)).collect();
        let mut grown = Vec::new();
        for &op in self.ops.iter().filter(|op| op.operands().len() <= 2) {
            self.for_each_application(op, |places, operands| {
                let words: Words = std::array::from_fn(|lane| apply(op, operands, lane));
                // An op that changes nothing would only take the place of a real spelling.
                if operands.contains(&&words) {
                    return;
                }
                let count = spellings.entry(words).or_insert(0);
                if *count < MOST_SPELLINGS && words.iter().any(|&word| word != words[0]) {
                    grown.push(Entry {
                        shape: Shape::Apply(op, places.into()),
                        words,
                        is_first: *count == 0,
                    });
                    *count += 1;
                }
            });
        }
        self.entries.extend(grown);
    }

    /// Visits each choice of leaves for an op's operands, other than constants alone and mirror images.
    pub fn for_each_application(&self, op: Op, mut visit: impl FnMut(&[usize], &[&Words])) {
        let (arity, commutes) = (op.operands().len(), op.commutes());
        for number in 0..self.leaves.pow(arity as u32) {
            let places =
                [number % self.leaves, number / self.leaves % self.leaves, number / self.leaves.pow(2)];
            let operands = places.map(|place| &self.entries[place].words);
            let places = &places[..arity];
            if places.iter().any(|&place| place < self.first_constant) && !(commutes && places[0] > places[1])
            {
                visit(places, &operands[..arity]);
            }
        }
    }

    pub fn term(&self, place: usize) -> Term {
        match &self.entries[place].shape {
            Shape::Leaf(term) => term.clone(),
            Shape::Apply(op, places) => self.application(*op, places),
        }
    }

    pub fn application(&self, op: Op, places: &[usize]) -> Term {
        Term::Apply(op, places.iter().map(|&place| self.term(place)).collect())
    }
}

fn is_on_floats(op: Op) -> bool {
    let is_sign = matches!(op, Op::ModNeg | Op::ModAbs | Op::FNeg | Op::FAbs | Op::FSign | Op::CopySign);
    let compares = matches!(op, Op::Compare(compare) if compare.ty == TestType::F32);
    let picks = matches!(op, Op::Min(TestType::F32) | Op::Max(TestType::F32));
    is_sign || compares || picks || op.is_float_arithmetic() || matches!(op, Op::Pack(_) | Op::Unpack(..))
}

fn is_shift(op: Op) -> bool {
    matches!(op, Op::Shl | Op::Shr | Op::Sar | Op::UBitField | Op::SBitField)
}

fn is_on_integers(op: Op) -> bool {
    matches!(op, Op::Unpack(..)) || op != Op::Select && !is_on_floats(op)
}

/// The expression's own ops, and the others of their kinds.
fn likely_ops(term: &Term) -> Vec<Op> {
    use Op::*;
    let mut likely: IndexSet<Op> = ops(term).filter(|op| op.operands().len() <= 3 && *op != Select).collect();
    let orders = |ty| [Op::compare(Relation::Lt, ty), Op::compare(Relation::Le, ty), Min(ty), Max(ty)];
    let equalities = |ty| [Relation::Eq, Relation::Ne].map(|relation| Op::compare(relation, ty));
    if ops(term).any(is_on_floats) {
        likely.extend([ModNeg, ModAbs, ModSat, ModFloor, FAdd, FMul, FMad]);
        likely.extend(orders(TestType::F32).into_iter().chain(equalities(TestType::F32)));
    }
    if ops(term).any(is_on_integers) {
        likely.extend([ModINeg, ModIAbs, Not, IAdd, IMul, IMad, Shl, Shr, Sar, Mask, Merge]);
        likely.extend(<self::Logic as Choice>::ALL.iter().map(|&logic| Op::Logic(logic)));
        likely.extend(
            [TestType::U32, TestType::S32].into_iter().flat_map(orders).chain(equalities(TestType::U32)),
        );
    }
    if ops(term).any(|op| matches!(op, Unpack(..))) {
        likely.extend(Op::all().into_iter().filter(|op| matches!(op, Unpack(..))));
    }
    likely.into_iter().collect()
}

/// The expression's own constants, its values at plain inputs, and what its shift counts make of those.
fn likely_constants(expression: &Expression) -> IndexSet<u32> {
    let term = &expression.term;
    let at = |word: u32| term.eval(&vec![word.into(); expression.inputs.len()], MODEL) as u32;
    let own = constants(term);
    let mut likely = own.clone();
    likely.extend([0, at(0)]);
    if ops(term).any(is_on_floats) {
        likely
            .extend([ONE, at(ONE), at(u32::MAX)].into_iter().filter(|&bits| !f32::from_bits(bits).is_nan()));
    }
    if ops(term).any(|op| is_on_integers(op) || matches!(op, Op::Compare(_))) {
        likely.extend([u32::MAX, 1, at(u32::MAX), at(1).wrapping_sub(at(0))]);
    }
    // Multiplying by this takes a lone bit to the sign.
    likely.extend(own.iter().filter(|bits| bits.is_power_of_two()).map(|bit| bit.reverse_bits()));
    if ops(term).any(is_shift) {
        let counts = || own.iter().copied().filter(|count| (1..32).contains(count));
        likely.extend(counts().map(|count| at(u32::MAX) << count));
        if ops(term).filter(|&op| is_shift(op)).count() > 1 {
            let pairs = counts().flat_map(|a| counts().filter(move |&b| b <= a).map(move |b| (a, b)));
            likely.extend(pairs.flat_map(|(a, b)| [a + b, a - b]));
        }
        likely.extend(counts().flat_map(|count| [1 << count, SIGN >> count]));
    }
    likely
}
