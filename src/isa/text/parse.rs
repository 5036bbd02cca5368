//! The syntax of a line of assembly, with no knowledge of ops.

use crate::choice::Choice;
use crate::error::{Error, Result, Span};
use crate::isa::{Condition, Reg};

/// A piece of a line. An empty one stands for the line's end.
#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub text: &'a str,
    pub span: Span,
}

impl Token<'_> {
    pub fn error(self, message: impl Into<String>) -> Error {
        Error::new(message).at(self.span)
    }

    pub fn unexpected(self, expected: &str) -> Error {
        match self.text {
            "" => self.error(format!("expected {expected}, found the end of the line")),
            text => self.error(format!("expected {expected}, found `{}`", text.escape_debug())),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value<'a> {
    Null,
    /// The first register, and how many there are if the text gives a range.
    Registers(Reg, Option<usize>),
    Number(u32),
    Immediate(u32),
    /// A bus or a label.
    Name(&'a str),
}

#[derive(Clone, Copy, Debug)]
pub struct Operand<'a> {
    pub value: Value<'a>,
    /// Negation, absolute value and floor.
    pub modifiers: [bool; 3],
    /// The slot or output after `@`.
    pub port: Option<Token<'a>>,
    pub token: Token<'a>,
}

/// An op with its results and operands, or with no op, a value that goes straight to a register.
#[derive(Debug)]
pub struct Clause<'a> {
    pub results: Vec<Operand<'a>>,
    pub op: Option<Token<'a>>,
    pub operands: Vec<Operand<'a>>,
}

#[derive(Debug)]
pub struct Line<'a> {
    pub label: Option<Token<'a>>,
    pub condition: Condition,
    pub repeat: u8,
    pub clauses: Vec<Clause<'a>>,
    /// Names, with the values after their `=`.
    pub attributes: Vec<(Token<'a>, Option<Operand<'a>>)>,
    /// The whole group.
    pub span: Span,
}

/// The longest line that a listing can have is under a quarter of this.
const MAX_LINE: usize = 4096;

pub fn parse_line(text: &str, line: u32) -> Result<Line<'_>> {
    let code = text.split_once("//").map_or(text, |(code, _)| code).trim_end();
    if code.len() > MAX_LINE {
        let span = Span { line, column: 1, length: 1 };
        return Err(Error::new(format!("the line is longer than {MAX_LINE} bytes")).at(span));
    }
    Parser { tokens: tokens(code, line), at: 0 }.line()
}

/// Words and single marks, and then the empty token.
fn tokens(code: &str, line: u32) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let (mut rest, mut column) = (code, 1);
    while let Some(first) = rest.chars().next() {
        let mut previous = ' ';
        let ends_word = |c: char| {
            let in_exponent = first.is_ascii_digit() && previous == 'e' && matches!(c, '-' | '+');
            previous = c;
            !(c.is_ascii_alphanumeric() || matches!(c, '_' | '.') || in_exponent)
        };
        let text;
        (text, rest) = rest.split_at(rest.find(ends_word).unwrap_or(rest.len()).max(first.len_utf8()));
        let length = text.chars().count() as u32;
        if !first.is_whitespace() {
            tokens.push(Token { text, span: Span { line, column, length } });
        }
        column += length;
    }
    tokens.push(Token { text: "", span: Span { line, column, length: 1 } });
    tokens
}

/// The bits of `12`, `12u`, `0xc`, `1.5`, `1.5f` or the half-precision `1.5h`.
fn number(text: &str, negative: bool) -> Option<u32> {
    let sign = if negative { -1.0 } else { 1.0 };
    let integer = match text.strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16).ok()?,
        None if text.ends_with('h') => {
            let half = half::f16::from_f64(f64::from(sign) * text.strip_suffix('h')?.parse::<f64>().ok()?);
            return half.is_finite().then(|| half.to_bits().into());
        }
        None if text.contains(['.', 'e', 'f']) => {
            let float = sign * text.strip_suffix('f').unwrap_or(text).parse::<f32>().ok()?;
            return float.is_finite().then(|| float.to_bits());
        }
        None => text.strip_suffix('u').unwrap_or(text).parse().ok()?,
    };
    if negative { 0_i32.checked_sub_unsigned(integer).map(i32::cast_unsigned) } else { Some(integer) }
}

fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
}

struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    at: usize,
}

impl<'a> Parser<'a> {
    fn peek(&self, ahead: usize) -> Token<'a> {
        self.tokens[(self.at + ahead).min(self.tokens.len() - 1)]
    }

    fn take(&mut self) -> Token<'a> {
        let token = self.peek(0);
        self.at += 1;
        token
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.peek(0).text == text;
        self.at += usize::from(found);
        found
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.peek(0).unexpected(&format!("`{text}`"))) }
    }

    fn line(&mut self) -> Result<Line<'a>> {
        let label = if self.peek(1).text == ":" { Some(self.label()?) } else { None };
        let (first, end) = (self.peek(0).span, self.tokens[self.tokens.len() - 1].span);
        let span = Span { length: end.column - first.column, ..first };
        let is_blank = self.peek(0).text.is_empty();
        let (condition, repeat) = (self.condition()?, self.repeat()?);
        let mut line = Line { label, condition, repeat, clauses: Vec::new(), attributes: Vec::new(), span };
        while !is_blank && (line.clauses.is_empty() || self.eat(";")) {
            line.clauses.push(self.clause()?);
        }
        if self.eat("{") {
            while !self.eat("}") {
                let name = self.take();
                if !is_name(name.text) {
                    return Err(name.unexpected("an attribute or `}`"));
                }
                line.attributes.push((name, if self.eat("=") { Some(self.operand()?) } else { None }));
            }
        }
        match self.take() {
            Token { text: "", .. } => Ok(line),
            token => Err(token.unexpected("`,`, `;`, `{` or the end of the line")),
        }
    }

    fn label(&mut self) -> Result<Token<'a>> {
        let label = self.operand()?;
        self.expect(":")?;
        match label.value {
            Value::Name(_) => Ok(label.token),
            _ => Err(label.token.unexpected("a label that is neither a register nor a number")),
        }
    }

    fn condition(&mut self) -> Result<Condition> {
        if !self.eat("if") {
            return Ok(if self.eat(Condition::All.name()) { Condition::All } else { Condition::Enabled });
        }
        self.expect("(")?;
        let condition = if self.eat("!") { Condition::NotP0 } else { Condition::P0 };
        self.expect("p0")?;
        self.expect(")")?;
        Ok(condition)
    }

    fn repeat(&mut self) -> Result<u8> {
        let Some(count) = self.peek(0).text.strip_prefix("rpt") else { return Ok(1) };
        let token = self.take();
        count
            .parse()
            .ok()
            .filter(|count| (1..=4).contains(count))
            .ok_or_else(|| token.unexpected("`rpt1` to `rpt4`"))
    }

    fn clause(&mut self) -> Result<Clause<'a>> {
        let rest = self.tokens.iter().skip(self.at).map(|token| token.text);
        let mut results = Vec::new();
        if rest.take_while(|text| !matches!(*text, ";" | "{")).any(|text| text == "=") {
            results = self.operands()?;
            self.expect("=")?;
        }
        let next = self.peek(0);
        let is_register = Reg::from_name(next.text.split("..").next().unwrap_or_default()).is_some();
        let is_value =
            !is_name(next.text) || is_register || matches!(next.text, "_" | "ft0" | "ft1" | "ft2" | "fte");
        if is_value && results.is_empty() {
            return Err(next.unexpected("an op"));
        }
        let op = (!is_value).then(|| self.take());
        let is_bare = op.is_some() && matches!(self.peek(0).text, "" | ";" | "{");
        Ok(Clause { results, op, operands: if is_bare { Vec::new() } else { self.operands()? } })
    }

    fn operands(&mut self) -> Result<Vec<Operand<'a>>> {
        let mut operands = vec![self.operand()?];
        while self.eat(",") {
            operands.push(self.operand()?);
        }
        Ok(operands)
    }

    fn operand(&mut self) -> Result<Operand<'a>> {
        let (negate, absolute) = (self.eat("-"), self.eat("|"));
        let floor = self.peek(1).text == "(" && self.eat("floor") && self.eat("(");
        let (value, token) = self.value()?;
        let port = self.eat("@").then(|| self.take());
        for (opened, close) in [(floor, ")"), (absolute, "|")] {
            if opened {
                self.expect(close)?;
            }
        }
        Ok(Operand { value, modifiers: [negate, absolute, floor], port, token })
    }

    fn value(&mut self) -> Result<(Value<'a>, Token<'a>)> {
        let is_immediate = self.eat("#");
        let negative = is_immediate && self.eat("-");
        let token = self.take();
        let bits = || {
            let digits = Some(token.text).filter(|text| text.starts_with(|c: char| c.is_ascii_digit()));
            digits
                .and_then(|digits| number(digits, negative))
                .ok_or_else(|| token.unexpected("a number that fits 32 bits"))
        };
        let value = match token.text {
            _ if is_immediate => Value::Immediate(bits()?),
            text if text.starts_with(|c: char| c.is_ascii_digit()) => Value::Number(bits()?),
            "_" => Value::Null,
            text if is_name(text) => self.registers(token)?.unwrap_or(Value::Name(text)),
            _ => return Err(token.unexpected("an operand")),
        };
        Ok((value, token))
    }

    fn registers(&mut self, token: Token<'a>) -> Result<Option<Value<'a>>> {
        let (first, last) = token.text.split_once("..").map_or((token.text, None), |(a, b)| (a, Some(b)));
        let Some(mut register) = Reg::from_name(first) else { return Ok(None) };
        let length = |last: &str| last.parse::<u16>().ok()?.checked_sub(register.number).map(usize::from);
        let length = last.map(|last| length(last).ok_or_else(|| token.unexpected("a range such as `r4..7`")));
        let length = length.transpose()?.map(|more| more + 1);
        if self.eat("[") {
            register = match self.take() {
                Token { text: "idx0", .. } => register.indexed(0),
                Token { text: "idx1", .. } => register.indexed(1),
                token => return Err(token.unexpected("`idx0` or `idx1`")),
            };
            self.expect("]")?;
        }
        Ok(Some(Value::Registers(register, length)))
    }
}
