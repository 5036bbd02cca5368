//! A rewrite rule, as the loader gives it to the checker and to saturation.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::choice::choice;
use crate::error::{Error, Span};
use crate::isa::constant_register;
use crate::numerics::{Model, Op, Width, float};

/// The matcher keeps a bit for each, and random tests lose their force long before that runs out.
pub const MAX_VARIABLES: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Term {
    /// By its place in [`Rule::variables`].
    Variable(usize),
    Const(u32),
    Apply(Op, Vec<Term>),
}

impl Term {
    /// The term's bits, given those of the variables.
    pub fn eval(&self, variables: &[u64], model: Model) -> u64 {
        match self {
            Self::Variable(index) => variables[*index],
            Self::Const(word) => u64::from(*word),
            Self::Apply(op, operands) => {
                let mut args = [0; 4];
                for (arg, operand) in args.iter_mut().zip(operands) {
                    *arg = operand.eval(variables, model);
                }
                op.eval(&args[..operands.len()], model)
            }
        }
    }

    pub fn width(&self, variables: &[(String, Width)]) -> Width {
        match self {
            Self::Variable(index) => variables[*index].1,
            Self::Const(_) => Width::Word,
            Self::Apply(op, _) => op.result(),
        }
    }

    /// How many ops lie on the longest path from the root to a leaf.
    pub fn depth(&self) -> usize {
        let Self::Apply(_, operands) = self else { return 0 };
        1 + operands.iter().map(Self::depth).max().unwrap_or(0)
    }

    /// The term and all the terms inside it, outermost first.
    pub fn subterms(&self) -> Vec<&Self> {
        let operands = if let Self::Apply(_, operands) = self { &operands[..] } else { &[] };
        std::iter::once(self).chain(operands.iter().flat_map(Self::subterms)).collect()
    }

    /// The term with one of these in each variable's place.
    pub fn substituted(&self, terms: &[Self]) -> Self {
        match self {
            Self::Variable(index) => terms[*index].clone(),
            Self::Const(_) => self.clone(),
            Self::Apply(op, operands) => {
                Self::Apply(*op, operands.iter().map(|operand| operand.substituted(terms)).collect())
            }
        }
    }

    /// The term as a rule file has it, with the names of [`Rule::variables`].
    pub fn text(&self, variables: &[(String, Width)]) -> String {
        match *self {
            Self::Variable(index) => variables[index].0.clone(),
            Self::Const(word) if (-256..=256).contains(&(word as i32)) => (word as i32).to_string(),
            Self::Const(word) => {
                let float = f32::from_bits(word);
                let decimal = format!("{float:?}");
                let is_short = decimal.len() <= 6 && decimal.contains('.') && !decimal.contains('e');
                if is_short || float.is_infinite() { decimal } else { format!("{word:#x}") }
            }
            Self::Apply(op, ref operands) => {
                let operands: Vec<_> = operands.iter().map(|operand| operand.text(variables)).collect();
                format!("({op} {})", operands.join(" "))
            }
        }
    }
}

choice! {
    /// What the e-graph's analysis may know of a word.
    #[derive(Serialize, Deserialize)]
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
        /// At most one bit is set.
        Bit = 8 "bit",
    }
}

impl Fact {
    #[inline]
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
            Self::Bit => word.count_ones() <= 1,
        }
    }
}

/// A rule applies only where the analysis can show its guards.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Guard {
    /// `(if TERM)`: the word is not zero.
    If(Term),
    /// `(is FACT TERM)`.
    Is(Fact, Term),
}

impl Guard {
    pub fn term(&self) -> &Term {
        let (Self::If(term) | Self::Is(_, term)) = self;
        term
    }

    /// Whether the guard holds only if this term is a constant.
    pub fn needs_constant(&self, term: &Term) -> bool {
        matches!(self, Self::Is(Fact::Const | Fact::Bank | Fact::Literal, own) if own == term)
    }

    /// The same guard on another term.
    pub fn map(&self, change: impl FnOnce(&Term) -> Term) -> Self {
        match self {
            Self::If(term) => Self::If(change(term)),
            Self::Is(fact, term) => Self::Is(*fact, change(term)),
        }
    }

    pub fn text(&self, variables: &[(String, Width)]) -> String {
        match self {
            Self::If(term) => format!("(if {})", term.text(variables)),
            Self::Is(fact, term) => format!("(is {fact} {})", term.text(variables)),
        }
    }

    pub fn holds(&self, variables: &[u64], model: Model) -> bool {
        let word = self.term().eval(variables, model) as u32;
        match self {
            Self::If(_) => word != 0,
            Self::Is(fact, _) => fact.holds(word),
        }
    }
}

/// A name, and where a file has it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Name {
    pub text: String,
    pub file: Arc<str>,
    pub span: Span,
}

impl Name {
    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::new(message).at(self.span).in_file(&self.file)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rule {
    pub name: String,
    pub file: Arc<str>,
    /// Where its name stands.
    pub span: Span,
    /// Written as `lower`, not `rule`. No budget ever stops it.
    pub required: bool,
    pub variables: Vec<(String, Width)>,
    pub left: Term,
    pub right: Term,
    pub guards: Vec<Guard>,
}

impl Rule {
    pub fn name(&self) -> Name {
        Name { text: self.name.clone(), file: Arc::clone(&self.file), span: self.span }
    }

    /// An error that points at the rule's name.
    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::new(message).at(self.span).in_file(&self.file)
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = |term: &Term| term.text(&self.variables);
        let keyword = if self.required { "lower" } else { "rule" };
        write!(f, "({keyword} {} {} {}", self.name, text(&self.left), text(&self.right))?;
        self.guards.iter().try_for_each(|guard| write!(f, " {}", guard.text(&self.variables)))?;
        f.write_str(")")
    }
}
