//! A Bloom filter of ops and constants. Most rules fail at their root's operands, and this shows it without a search.

use std::hash::{BuildHasher, Hash};

use rustc_hash::FxBuildHasher;

use super::facts::Facts;
use super::language::Node;
use super::rule::{Guard, Term};

#[derive(Clone, Copy, Default)]
pub struct Sketch(u64);

impl Sketch {
    const ANY_CONSTANT: Self = Self(1 << 63);

    fn of(item: impl Hash) -> Self {
        Self(1 << (FxBuildHasher.hash_one(item) % 63))
    }

    /// What a pattern can match in a class. In a constant's, that is only the constant.
    pub fn of_class(nodes: &[Node], facts: Facts) -> Self {
        let ops = nodes.iter().filter_map(|node| if let Node::Apply(op, _) = node { Some(op) } else { None });
        facts
            .value()
            .map_or_else(|| ops.map(Self::of).collect(), |bits| Self(Self::of(bits).0 | Self::ANY_CONSTANT.0))
    }

    /// What the roots of some patterns ask for, under these guards.
    pub fn of_terms(terms: &[Term], guards: &[Guard]) -> Self {
        let of_term = |term: &Term| match term {
            Term::Variable(_) if guards.iter().any(|guard| guard.needs_constant(term)) => Self::ANY_CONSTANT,
            Term::Variable(_) => Self::default(),
            Term::Const(bits) => Self::of(bits),
            Term::Apply(op, _) => Self::of(op),
        };
        terms.iter().map(of_term).collect()
    }

    /// False only if something of the other is surely missing.
    pub fn may_have(self, other: Self) -> bool {
        other.0 & !self.0 == 0
    }
}

impl FromIterator<Self> for Sketch {
    fn from_iter<I: IntoIterator<Item = Self>>(sketches: I) -> Self {
        Self(sketches.into_iter().fold(0, |union, sketch| union | sketch.0))
    }
}
