//! An op's dotted modifiers, taken one kind at a time, so that those left over can be refused.

use std::fmt::Display;

use smallvec::SmallVec;

use super::source::{Line, digits, dotted, one_of, quoted};
use crate::choice::Choice;
use crate::error::{Error, Result};
use crate::isa::{Field, Instr, Opcode, Values};
use crate::numerics::{Op, Relation};

/// The fields that the backend fills in, or that the operands show.
const NOT_MODIFIERS: &[Field] = &[
    Field::Counter,
    Field::AddressSlot,
    Field::DataSlot,
    Field::CountSlot,
    Field::MaskSlot,
    Field::Count,
    Field::Dest,
    Field::Coefficients,
    Field::WCoefficients,
    Field::CoefficientIndex,
    Field::WCoefficientIndex,
];

/// The modifiers that a kind of operand takes, in the order in which they apply.
pub type Modifying = &'static [(&'static str, Op)];
pub const FLOAT: Modifying = &[("flr", Op::ModFloor), ("abs", Op::ModAbs), ("neg", Op::ModNeg)];
pub const INTEGER: Modifying = &[("abs", Op::ModIAbs), ("neg", Op::ModINeg)];

/// The tests of two operands, and of one against zero.
pub const ORDERINGS: &[(u32, &str)] = &[
    (Relation::Eq as u32, "e"),
    (Relation::Ne as u32, "ne"),
    (Relation::Lt as u32, "l"),
    (Relation::Le as u32, "le"),
    (Relation::Gt as u32, "g"),
    (Relation::Ge as u32, "ge"),
];
pub const SIGNS: &[(u32, &str)] =
    &[(Relation::Eq as u32, "z"), (Relation::Gt as u32, "gz"), (Relation::Ge as u32, "gez")];

/// Refuses any word of `.a.b` that is not allowed. `owner` says whose modifiers they are.
pub fn check_modifiers<'n>(
    line: Line<'_>,
    owner: impl Display,
    modifiers: &str,
    allowed: impl Iterator<Item = &'n str> + Clone,
) -> Result<()> {
    match dotted(modifiers).find(|word| allowed.clone().all(|name| name != *word)) {
        Some(word) => Err(refusal(line, owner, word, allowed)),
        None => Ok(()),
    }
}

fn refusal<'n>(
    line: Line<'_>,
    owner: impl Display,
    word: &str,
    allowed: impl Iterator<Item = &'n str> + Clone,
) -> Error {
    let conflict = if allowed.clone().any(|name| name == word) { " beside another of its kind" } else { "" };
    let message = format!("{owner} does not take the modifier {}{conflict}", quoted(word));
    line.error(word, message).help(format!("it takes {}", one_of(allowed.map(|name| format!(".{name}")))))
}

/// An operand's text before its first modifier, and from that modifier's dot on.
pub fn split_modifiers(operand: &str) -> (&str, &str) {
    let starts_modifier = |pair: &[u8]| pair[0] == b'.' && pair[1].is_ascii_alphabetic();
    operand.split_at(operand.as_bytes().windows(2).position(starts_modifier).unwrap_or(operand.len()))
}

pub struct Modifiers<'a> {
    line: Line<'a>,
    /// The op's name.
    owner: &'a str,
    left: SmallVec<[&'a str; 4]>,
    /// What has been asked for, kept only while a modifier is left over that may need an error.
    offered: Vec<&'static str>,
}

impl<'a> Modifiers<'a> {
    /// The modifiers that follow the first `length` bytes of a mnemonic.
    pub fn new(line: Line<'a>, mnemonic: &'a str, length: usize) -> Self {
        let (owner, rest) = mnemonic.split_at(length);
        Self { line, owner, left: dotted(rest).collect(), offered: Vec::new() }
    }

    fn take<T>(&mut self, meaning: impl Fn(&'a str) -> Option<T>) -> Option<T> {
        let (at, found) = self.left.iter().enumerate().find_map(|(at, word)| Some((at, meaning(word)?)))?;
        self.left.remove(at);
        Some(found)
    }

    /// The code of the first modifier that has one of these names.
    pub fn named(&mut self, names: &[(u32, &'static str)]) -> Option<u32> {
        let code = self.take(|word| names.iter().find(|(_, name)| *name == word)).map(|&(code, _)| code);
        if !self.left.is_empty() {
            self.offered.extend(names.iter().map(|&(_, name)| name));
        }
        code
    }

    pub fn flag(&mut self, name: &'static str) -> bool {
        self.named(&[(1, name)]).is_some()
    }

    /// As [`Self::named`], for a kind of modifier that the op cannot do without.
    pub fn require(&mut self, names: &[(u32, &'static str)]) -> Result<u32> {
        self.named(names).ok_or_else(|| self.missing(names))
    }

    pub fn required<C: Choice>(&mut self) -> Result<C> {
        self.required_among(C::NAMES)
    }

    /// As [`Self::required`], where the input has fewer choices or spells them otherwise.
    pub fn required_among<C: Choice>(&mut self, names: &[(u32, &'static str)]) -> Result<C> {
        self.named(names).and_then(C::from_code).ok_or_else(|| self.missing(names))
    }

    fn missing(&self, names: &[(u32, &'static str)]) -> Error {
        let choices = one_of(names.iter().map(|(_, name)| format!(".{name}")));
        self.line.error(self.owner, format!("`{}` needs one of {choices}", self.owner))
    }

    /// The text after `name=`.
    pub fn assigned(&mut self, name: &str) -> Option<&'a str> {
        self.take(|word| word.strip_prefix(name)?.strip_prefix('='))
    }

    /// The machine op, with every field set that a modifier names: `.flag`, `.value` or `.field=number`.
    pub fn instr(&mut self, op: Opcode) -> Result<Instr> {
        self.instr_except(op, &[])
    }

    /// As [`Self::instr`], where the language gives these fields in some other way.
    pub fn instr_except(&mut self, op: Opcode, given: &[Field]) -> Result<Instr> {
        let mut instr = Instr::new(op);
        let fields = op.info().fields.iter().map(|&(_, field)| field);
        for field in fields.filter(|field| !NOT_MODIFIERS.contains(field) && !given.contains(field)) {
            let value = match field.values() {
                Values::Flag => self.flag(field.name()).then_some(1),
                Values::Named(names) => self.named(names),
                _ => {
                    let Some(text) = self.assigned(field.name()) else { continue };
                    let set = digits::<u32>(text).and_then(|number| instr.try_with(field, number));
                    instr = set.ok_or_else(|| {
                        self.line.expected(text, format!("a number that fits `{}`", field.name()))
                    })?;
                    continue;
                }
            };
            if let Some(value) = value {
                let unfit = || {
                    self.line.error(self.owner, format!("`{}` cannot have this {}", self.owner, field.name()))
                };
                instr = instr.try_with(field, value).ok_or_else(unfit)?;
            }
        }
        Ok(instr)
    }

    /// Refuses any modifier that nothing took.
    pub fn finish(&self) -> Result<()> {
        let Some(&word) = self.left.first() else { return Ok(()) };
        Err(refusal(self.line, quoted(self.owner), word, self.offered.iter().copied()))
    }
}
