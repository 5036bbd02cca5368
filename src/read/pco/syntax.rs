//! The shape of a PCO instruction: prefixes, mnemonic and operands.

use smallvec::SmallVec;

use crate::choice::Choice;
use crate::error::Result;
use crate::isa::{Bank, Reg};
use crate::read::modifiers::{Modifiers, split_modifiers};
use crate::read::source::{Line, digits, first_word, float, integer, items, number};

/// The most words in a vector: a sample's raw data and coefficients, with room to spare.
pub const MAX_WORDS: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Null,
    Ssa(u32),
    Virtual(u32),
    /// The first register, and how many there are if the text gives a range.
    Reg(Reg, Option<usize>),
    Integer(u32),
    /// As printed, which in a log is rounded.
    Float(u32),
    P0,
    Counter,
}

#[derive(Clone, Copy)]
pub struct Operand<'a> {
    pub text: &'a str,
    pub place: Place,
    /// The end of the text, from the dot of the first modifier.
    pub modifiers: &'a str,
}

pub struct Instruction<'a> {
    /// The text `if(p0)` or `if(!p0)`, and the value of p0 that it asks for.
    pub condition: Option<(&'a str, bool)>,
    /// The text `rptN`, and N.
    pub repeat: Option<(&'a str, usize)>,
    pub modifiers: Modifiers<'a>,
    pub operands: SmallVec<[Operand<'a>; 7]>,
}

/// An instruction's text in its parts, before its op is looked up.
pub struct Parts<'a> {
    pub condition: Option<(&'a str, bool)>,
    pub repeat: Option<(&'a str, usize)>,
    pub mnemonic: &'a str,
    pub operands: &'a str,
}

impl<'a> Parts<'a> {
    pub fn parse(line: Line<'a>) -> Result<Self> {
        let (mut condition, mut repeat) = (None, None);
        let (mut word, mut rest) = first_word(line.instruction(line.code())?);
        loop {
            match (word, word.strip_prefix("rpt")) {
                ("if(p0)" | "if(!p0)", _) if condition.is_none() => {
                    condition = Some((word, word == "if(p0)"))
                }
                (_, Some(count)) if repeat.is_none() => {
                    let count = digits(count).filter(|count| (1..=16).contains(count));
                    repeat = Some((word, count.ok_or_else(|| line.expected(word, "`rpt1` to `rpt16`"))?));
                }
                _ => break,
            }
            (word, rest) = first_word(rest);
        }
        Ok(Self { condition, repeat, mnemonic: word, operands: rest })
    }
}

impl<'a> Operand<'a> {
    /// Stops once there are more than any op takes.
    pub fn parse_list(line: Line<'a>, text: &'a str) -> Result<SmallVec<[Self; 7]>> {
        let mut operands = SmallVec::new();
        for text in items(text).take(MAX_WORDS + 2) {
            operands.push(Self::parse(line, text)?);
        }
        Ok(operands)
    }

    pub fn parse(line: Line<'a>, text: &'a str) -> Result<Self> {
        if let Some(place) = immediate(text) {
            return Ok(Self { text, place, modifiers: "" });
        }
        let (name, modifiers) = split_modifiers(text);
        let place = match name.as_bytes() {
            b"_" => Some(Place::Null),
            b"p0" => Some(Place::P0),
            b"drc0" | b"drc1" | b"drc?" => Some(Place::Counter),
            [b'%', ..] => digits(&name[1..]).map(Place::Ssa),
            [b'$', ..] => digits(&name[1..]).map(Place::Virtual),
            _ => registers(line, name).transpose()?,
        };
        let expected =
            || line.expected(text, "an operand, such as `%1`, `$1`, `sh0`, `vi0..3`, `_` or a 32-bit number");
        Ok(Self { text, place: place.ok_or_else(expected)?, modifiers })
    }
}

fn immediate(text: &str) -> Option<Place> {
    if text.starts_with(['%', '$', '_', 's', 'c']) {
        return None;
    }
    let whole = integer(text.strip_suffix(['u', 'i']).unwrap_or(text));
    whole.map(Place::Integer).or_else(|| number(text).and(float(text)).map(Place::Float))
}

/// `sh4`, `sh4..7` or `sh4[idx0]`.
fn registers(line: Line<'_>, text: &str) -> Option<Result<Place>> {
    let (range, index) = match text.split_once("[idx") {
        // Mesa prints a meaningless range inside the brackets of a vector.
        Some((range, index)) => (
            range,
            Some(digits::<u8>(index.strip_suffix(']')?.split("..").next()?).filter(|&index| index < 2)?),
        ),
        None => (text, None),
    };
    let (bank, numbers) = range.split_at(range.find(|c: char| c.is_ascii_digit())?);
    let bank = Bank::from_name(bank).filter(|&bank| bank != Bank::CoeffAlt)?;
    let (first, count) = match numbers.split_once("..") {
        Some((first, last)) => {
            (digits(first)?, Some(digits::<usize>(last)?.checked_sub(digits(first)?)?.checked_add(1)?))
        }
        None => (digits(numbers)?, None),
    };
    Some(line.register(text, bank, first).map(|reg| Place::Reg(Reg { index, ..reg }, count)))
}
