//! Reads the terms and guards of one rule, and checks their names, arities and widths.

use std::sync::Arc;

use crate::choice::Choice;
use crate::egraph::rule::{MAX_VARIABLES, Name};
use crate::egraph::selection::Takes;
use crate::egraph::syntax::{Node, Shape};
use crate::egraph::{Fact, Guard, Term};
use crate::error::{Error, Result};
use crate::numerics::{Op, Width};

/// Ops, variables and literals in a rule, its guards included.
const MAX_RULE_SIZE: usize = 256;

#[derive(Default)]
pub struct Scope<'a> {
    pub variables: Vec<(String, Width)>,
    /// In a selection rule, what each variable stands for.
    pub operands: Vec<Takes<Name>>,
    /// The file of a selection rule. In a rewrite, a colon is part of a variable's name.
    file: Option<&'a Arc<str>>,
    /// Past the left side, which alone brings in variables.
    closed: bool,
    size: usize,
}

impl<'a> Scope<'a> {
    pub fn with_operands(file: &'a Arc<str>) -> Self {
        Self { file: Some(file), ..Self::default() }
    }

    pub fn has_operands(&self) -> bool {
        self.operands.iter().any(|takes| *takes != Takes::Register)
    }

    pub fn close(&mut self) {
        self.closed = true;
    }

    pub fn count(&mut self, node: &Node) -> Result<()> {
        self.size += 1;
        if self.size > MAX_RULE_SIZE {
            return Err(node.error(format!("a rule may hold {MAX_RULE_SIZE} ops and operands at most")));
        }
        Ok(())
    }

    pub fn term(&mut self, node: &Node, width: Width) -> Result<Term> {
        self.count(node)?;
        let (term, found) = match &node.shape {
            Shape::Atom(name) if name.starts_with('?') => {
                let number =
                    if self.closed { self.whole(node, name)? } else { self.bind(node, name, width)? };
                (Term::Variable(number), self.variables[number].1)
            }
            Shape::Atom(text) => (Term::Const(literal(node, text)?), Width::Word),
            Shape::List(items) => {
                let (op, operands) = application(node, items)?;
                let mut terms = Vec::with_capacity(operands.len());
                for (operand, &width) in operands.iter().zip(op.operands()) {
                    terms.push(self.term(operand, width)?);
                }
                (Term::Apply(op, terms), op.result())
            }
        };
        match (width, found) {
            (Width::Word, Width::Wide) => {
                Err(node.error("expected a word, found a wide value").help("`low` and `high` give its words"))
            }
            (Width::Wide, Width::Word) => {
                Err(node.error("expected a wide value, found a word").help("`(pair LOW HIGH)` makes one"))
            }
            _ => Ok(term),
        }
    }

    fn find(&self, name: &str) -> Option<usize> {
        self.variables.iter().position(|(known, _)| known == name)
    }

    /// The number of a variable that the left side has brought in.
    pub fn known(&self, node: &Node, name: &str) -> Result<usize> {
        self.find(name).ok_or_else(|| node.error(format!("`{name}` is not on the left side")))
    }

    /// As [`Scope::known`], where all the variable's bits count.
    fn whole(&self, node: &Node, name: &str) -> Result<usize> {
        let number = self.known(node, name)?;
        match self.operands.get(number) {
            Some(Takes::Bits(_)) => {
                Err(node.error(format!("only some bits of `{name}` are read, so no term can use it")))
            }
            _ => Ok(number),
        }
    }

    fn bind(&mut self, node: &Node, text: &str, width: Width) -> Result<usize> {
        let (name, takes) = match self.file.zip(text.split_once(':')) {
            None => (text, Takes::Register),
            Some((_, (name, bits)))
                if bits.starts_with(|first: char| first.is_ascii_digit()) && width == Width::Word =>
            {
                (name, Takes::Bits(literal(node, bits)?))
            }
            Some((file, (name, class))) => {
                (name, Takes::Class(Name { text: class.into(), file: Arc::clone(file), span: node.span }))
            }
        };
        match self.find(name) {
            Some(number) if takes == Takes::Register => Ok(number),
            Some(_) => Err(node.error(format!("only the first `{name}` can say what it stands for"))),
            None if name == "?" => Err(node.error("expected a variable's name after `?`")),
            None if self.variables.len() == MAX_VARIABLES => {
                Err(node.error(format!("a rule may have {MAX_VARIABLES} variables at most")))
            }
            None => {
                self.variables.push((name.into(), width));
                self.operands.extend(self.file.and(Some(takes)));
                Ok(self.variables.len() - 1)
            }
        }
    }

    pub fn guard(&mut self, node: &Node) -> Result<Guard> {
        const SHAPE: &str = "a guard, `(if TERM)` or `(is FACT TERM)`";
        match node.list(SHAPE)? {
            [keyword, term] if keyword.is("if") => Ok(Guard::If(self.term(term, Width::Word)?)),
            [keyword, fact, term] if keyword.is("is") => {
                let name = fact.atom("a fact")?;
                let known = Fact::from_name(name).ok_or_else(|| {
                    let names: Vec<_> = Fact::ALL.iter().map(|fact| fact.name()).collect();
                    fact.error(format!("unknown fact `{name}`"))
                        .help(format!("the facts are {}", names.join(", ")))
                })?;
                Ok(Guard::Is(known, self.term(term, Width::Word)?))
            }
            _ => Err(node.error(format!("expected {SHAPE}"))),
        }
    }
}

pub fn application<'a>(node: &Node, items: &'a [Node]) -> Result<(Op, &'a [Node])> {
    let (head, operands) = items.split_first().ok_or_else(|| node.error("expected an op after `(`"))?;
    let name = head.atom("an op")?;
    let op = Op::from_name(name).ok_or_else(|| unknown_op(head, name))?;
    match op.operands().len() {
        wanted if wanted == operands.len() => Ok((op, operands)),
        1 => Err(head.error(format!("`{op}` takes 1 operand, not {}", operands.len()))),
        wanted => Err(head.error(format!("`{op}` takes {wanted} operands, not {}", operands.len()))),
    }
}

fn unknown_op(node: &Node, name: &str) -> Error {
    let family = |name: &str| name.split('.').find(|part| !part.is_empty()).map(str::to_owned);
    let names = Op::all().into_iter().map(|op| op.to_string());
    let similar: Vec<_> = names.filter(|known| family(known) == family(name)).take(6).collect();
    node.error(format!("unknown op `{name}`")).help(if similar.is_empty() {
        "rules/README.md lists the ops".into()
    } else {
        format!("ops of that family include {}", similar.join(", "))
    })
}

pub fn literal(node: &Node, text: &str) -> Result<u32> {
    let (negative, digits) = text.strip_prefix('-').map_or((false, text), |digits| (true, digits));
    let (radix, digits) = digits.strip_prefix("0x").map_or((10, digits), |digits| (16, digits));
    if radix == 10
        && (digits == "inf" || digits.starts_with(|c: char| c.is_ascii_digit()) && digits.contains('.'))
    {
        let float = text.parse::<f32>().ok().filter(|float| float.is_finite() || digits == "inf");
        return float.map(f32::to_bits).ok_or_else(|| node.error(format!("`{text}` is no 32-bit float")));
    }
    if digits.is_empty() || !digits.chars().all(|digit| digit.is_digit(radix)) {
        return Err(node.error(format!("expected `?variable`, a number or `(OP ...)`, found `{text}`")));
    }
    match u32::from_str_radix(digits, radix) {
        Ok(magnitude) if !negative => Ok(magnitude),
        Ok(magnitude) if magnitude <= 1 << 31 => Ok(magnitude.wrapping_neg()),
        _ => Err(node.error(format!("`{text}` does not fit 32 bits"))),
    }
}
