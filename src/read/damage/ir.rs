//! Holds a dump of PCO IR to the shape in which Mesa prints it:
//!
//! ```text
//! dump  = details, "func … {", body, "}"
//! body  = block, { nest, block }
//! block = "block Bn:", { "nnnn: instruction;" }
//! nest  = "if In (…) {", [body], ["} else {", body], "}" | "loop Ln {", body, "}"
//! ```

use super::{Sequence, damaged, other_function};
use crate::error::{Error, Result};
use crate::read::source::{Line, Section, digits, first_word, quoted};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Detail,
    Function,
    Open,
    Block(u32),
    Instruction(u32),
    If(u32),
    Loop(u32),
    Else,
    Close,
}

impl Kind {
    fn of(line: Line<'_>) -> Option<Self> {
        let (word, rest) = first_word(line.code());
        let number = |letter: char, text: &str| digits(first_word(text).0.strip_prefix(letter)?);
        match word {
            "name:" | "stage:" | "internal:" => Some(Self::Detail),
            "func" if rest.ends_with("(void)") => Some(Self::Function),
            "{" if rest.is_empty() => Some(Self::Open),
            "}" if rest.is_empty() => Some(Self::Close),
            "}" if rest.split_whitespace().eq(["else", "{"]) => Some(Self::Else),
            "block" => number('B', rest.strip_suffix(':')?).map(Self::Block),
            "if" if rest.ends_with('{') => number('I', rest).map(Self::If),
            "loop" if rest.ends_with('{') => number('L', rest).map(Self::Loop),
            _ if word.len() > 4 && rest.ends_with(';') => {
                digits(word.strip_suffix(':')?).map(Self::Instruction)
            }
            _ => None,
        }
    }

    fn may_follow(self, previous: Self) -> bool {
        match previous {
            Self::Detail => matches!(self, Self::Detail | Self::Function),
            Self::Function => self == Self::Open,
            Self::If(_) => matches!(self, Self::Block(_) | Self::Else),
            Self::Open | Self::Loop(_) | Self::Else | Self::Close => matches!(self, Self::Block(_)),
            Self::Block(_) | Self::Instruction(_) => {
                matches!(self, Self::Instruction(_) | Self::If(_) | Self::Loop(_) | Self::Else | Self::Close)
            }
        }
    }
}

/// The instructions of a dump that has no comments left.
pub struct Instructions<'a> {
    pub lines: Vec<Line<'a>>,
    /// The `}` of the function.
    pub end: Line<'a>,
}

pub fn instructions(dump: Section<'_>) -> Result<Instructions<'_>> {
    let [mut instructions, mut blocks, mut ifs, mut loops] =
        ["instruction ", "block B", "if I", "loop L"].map(Sequence::new);
    let (mut found, mut depth) = (Vec::new(), 0);
    let mut previous = (Kind::Detail, Line { number: dump.first_line - 1, text: "" });
    let mut lines = dump.lines().peekable();
    while let Some(line) = lines.next() {
        let kind = match Kind::of(line) {
            Some(kind) if kind.may_follow(previous.0) => kind,
            None if lines.peek().is_none() => return Err(cut_off(line)),
            None => return Err(damaged(line, "this line is cut, or is not all Mesa's")),
            Some(_) => {
                let before = quoted(previous.1.code());
                return Err(damaged(
                    line,
                    format!("Mesa never prints this after {before}, so a line is lost or added"),
                ));
            }
        };
        match kind {
            Kind::Instruction(number) => {
                instructions.advance(number, line)?;
                found.push(line);
            }
            Kind::Block(number) => blocks.advance(number, line)?,
            Kind::If(number) => ifs.advance(number, line)?,
            Kind::Loop(number) => loops.advance(number, line)?,
            Kind::Function if first_word(first_word(line.code()).1).0 != "ENTRY" => {
                return Err(other_function(line));
            }
            Kind::Close if depth == 0 => {
                return check_rest(line, lines).map(|()| Instructions { lines: found, end: line });
            }
            _ => {}
        }
        depth += i32::from(matches!(kind, Kind::If(_) | Kind::Loop(_))) - i32::from(kind == Kind::Close);
        previous = (kind, line);
    }
    Err(cut_off(previous.1))
}

/// The application's output may follow the function, or a dump that has lost its heading, but no more of this one.
fn check_rest<'a>(end: Line<'a>, rest: impl Iterator<Item = Line<'a>>) -> Result<()> {
    for line in rest.take_while(|line| !line.code().starts_with("stage: MESA_SHADER_")) {
        match Kind::of(line) {
            Some(Kind::Function) => return Err(other_function(line)),
            Some(Kind::Block(_) | Kind::Instruction(_) | Kind::If(_) | Kind::Loop(_)) => {
                let cause =
                    format!("this `}}` ends the IR, which goes on at line {}; a `}}` is added", line.number);
                return Err(damaged(end, cause));
            }
            _ => {}
        }
    }
    Ok(())
}

fn cut_off(last: Line<'_>) -> Error {
    last.refuse("the log is cut off here, before the `}` that ends the shader's IR")
}
