//! A rewrite rule, as the loader gives it to the checker and to saturation.

use crate::choice::choice;
use crate::isa::constant_register;
use crate::numerics::{Op, Width, float};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    /// By its place in [`Rule::variables`].
    Variable(usize),
    Const(u32),
    Apply(Op, Vec<Term>),
}

choice! {
    /// What the e-graph's analysis may know of a word.
    pub enum Fact {
        Const = 0 "const",
        /// A constant that the constant bank holds.
        Bank = 1 "bank",
        /// A constant that it does not hold.
        Literal = 2 "literal",
        /// Zero or all ones.
        Mask = 3 "mask",
        /// No denormal, as every result of float arithmetic.
        Flushed = 4 "flushed",
        /// No NaN.
        Number = 5 "number",
        /// A float that saturation leaves as it is.
        Unit = 6 "unit",
        NotMinusZero = 7 "not-minus-zero",
    }
}

impl Fact {
    pub fn holds(self, word: u32) -> bool {
        match self {
            Self::Const => true,
            Self::Bank => constant_register(word).is_some(),
            Self::Literal => constant_register(word).is_none(),
            Self::Mask => word == 0 || word == u32::MAX,
            Self::Flushed => float::flush(word) == word,
            Self::Number => !float::is_nan(word),
            Self::Unit => float::saturate(word) == word,
            Self::NotMinusZero => word != float::SIGN,
        }
    }
}

/// A rule applies only where the analysis can show its guards.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Guard {
    /// `(if TERM)`: the word is not zero.
    If(Term),
    /// `(is FACT TERM)`.
    Is(Fact, Term),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    pub name: String,
    pub file: String,
    pub line: u32,
    /// Written as `lower`, not `rule`. No budget ever stops it.
    pub required: bool,
    pub variables: Vec<(String, Width)>,
    pub left: Term,
    pub right: Term,
    pub guards: Vec<Guard>,
}
