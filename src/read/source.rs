//! Lines of input, the places of errors in them, and the tokens that all three languages share.

use std::borrow::Cow;
use std::fmt::Display;

use memchr::{memchr_iter, memchr2, memmem};

use crate::error::{Error, Result, Span};
use crate::isa::{Bank, Reg};

/// A run of whole lines.
#[derive(Clone, Copy)]
pub struct Section<'a> {
    pub first_line: u32,
    pub text: &'a str,
}

/// One line. Tokens are slices of its text, so each knows its own place.
#[derive(Clone, Copy, Default)]
pub struct Line<'a> {
    pub number: u32,
    pub text: &'a str,
}

/// How far into `whole` its slice `part` starts.
pub fn offset(whole: &str, part: &str) -> usize {
    part.as_ptr().addr().wrapping_sub(whole.as_ptr().addr())
}

/// Whether a byte is a whole character that is surely no space. Logs are long, so the functions here go by bytes
/// where they can, and leave other characters to the standard library.
fn is_plain(byte: u8) -> bool {
    byte.is_ascii_graphic()
}

/// As [`str::trim_start`].
pub fn trim_start(text: &str) -> &str {
    let text = &text[text.bytes().position(|byte| byte != b' ').unwrap_or(text.len())..];
    if text.bytes().next().is_none_or(is_plain) { text } else { text.trim_start() }
}

/// As [`str::trim`].
pub fn trim(text: &str) -> &str {
    let text = trim_start(text);
    if text.bytes().next_back().is_none_or(is_plain) { text } else { text.trim_end() }
}

/// As [`str::split_once`], for an ASCII character in a short text.
pub fn cut(text: &str, separator: u8) -> Option<(&str, &str)> {
    let at = text.bytes().position(|byte| byte == separator)?;
    Some((&text[..at], &text[at + 1..]))
}

/// As [`str::split`], likewise.
fn pieces(text: Option<&str>, separator: u8) -> impl Iterator<Item = &str> + Clone {
    let mut rest = text;
    std::iter::from_fn(move || {
        let text = rest.take()?;
        let Some((piece, after)) = cut(text, separator) else { return Some(text) };
        rest = Some(after);
        Some(piece)
    })
}

impl<'a> Section<'a> {
    /// The lines that are not blank.
    pub fn lines(self) -> impl Iterator<Item = Line<'a>> + Clone {
        let (mut start, mut number) = (0, self.first_line);
        let mut ends = memchr_iter(b'\n', self.text.as_bytes());
        std::iter::from_fn(move || {
            while let Some(rest) = self.text.get(start..) {
                let end = ends.next();
                let text = end.map_or(rest, |end| &rest[..end - start]);
                let line =
                    Line { number, text: text.strip_suffix('\r').filter(|_| end.is_some()).unwrap_or(text) };
                (start, number) = (start + text.len() + 1, number + 1);
                if text.bytes().next_back().is_some_and(is_plain) || !line.code().is_empty() {
                    return Some(line);
                }
            }
            None
        })
    }

    /// Far quicker than a look at each line.
    pub fn contains(self, text: &str) -> bool {
        memmem::find(self.text.as_bytes(), text.as_bytes()).is_some()
    }

    /// Cuts the text at the lines that `heading` knows. Each part starts with that line.
    pub fn split<H>(self, heading: impl Fn(Line<'a>) -> Option<H>) -> Vec<(H, Self)> {
        let mut headings = self.lines().filter_map(|line| Some((heading(line)?, line))).peekable();
        let mut parts = Vec::new();
        while let Some((heading, line)) = headings.next() {
            let end = headings.peek().map_or(self.text.len(), |(_, next)| offset(self.text, next.text));
            parts.push((
                heading,
                Self { first_line: line.number, text: &self.text[offset(self.text, line.text)..end] },
            ));
        }
        parts
    }

    pub fn after_heading(self) -> Self {
        Self {
            first_line: self.first_line + 1,
            text: self.text.split_once('\n').map_or("", |(_, rest)| rest),
        }
    }

    /// An error at the first line that is not blank.
    pub fn error(self, message: impl Into<String>) -> Error {
        self.lines().next().unwrap_or(Line { number: self.first_line, text: "" }).refuse(message)
    }

    /// The text with spaces in place of `/* */`, `//` and `#` comments, so that no token moves.
    pub fn without_comments(self) -> Cow<'a, str> {
        if memchr2(b'/', b'#', self.text.as_bytes()).is_none() {
            return Cow::Borrowed(self.text);
        }
        let (mut kept, mut rest) = (String::with_capacity(self.text.len()), self.text);
        while let Some(start) = rest.find(['/', '#', '"']) {
            let (before, from) = rest.split_at(start);
            let (length, is_comment) = match from.as_bytes() {
                [b'/', b'*', ..] => (from[2..].find("*/").map(|end| end + 4), true),
                [b'/', b'/', ..] | [b'#', ..] => (Some(from.find('\n').unwrap_or(from.len())), true),
                // A quoted name ends its line, whatever it holds.
                [b'"', ..] => (from.find('\n'), false),
                _ => (Some(1), false),
            };
            // A comment that never ends stays, and is refused where it starts.
            let (token, after) = from.split_at(length.unwrap_or(from.len()));
            kept.push_str(before);
            if is_comment && length.is_some() {
                kept.extend(token.chars().map(|c| if c == '\n' { c } else { ' ' }));
            } else {
                kept.push_str(token);
            }
            rest = after;
        }
        Cow::Owned(kept + rest)
    }

    /// Widens the span of an error from the validator, which knows only the line, to that line's text.
    pub fn locate(self, error: Error) -> Error {
        let whole = error.span.filter(|span| span.length == 0);
        match whole.and_then(|span| self.lines().find(|line| line.number == span.line)) {
            Some(line) => error.at(line.span(line.code())),
            None => error,
        }
    }
}

/// A token for a message: in backticks, without control characters, and cut short if it is long.
pub fn quoted(token: &str) -> String {
    const LONGEST: usize = 40;
    if token.is_empty() {
        return "nothing".to_owned();
    }
    let shown: String = token.chars().take(LONGEST).map(|c| if c.is_control() { ' ' } else { c }).collect();
    format!("`{shown}{}`", if token.chars().nth(LONGEST).is_some() { "…" } else { "" })
}

/// "a, b or c".
pub fn one_of<T: Display>(choices: impl IntoIterator<Item = T>) -> String {
    let choices: Vec<String> = choices.into_iter().map(|choice| choice.to_string()).collect();
    match choices.split_last() {
        None => "none".to_owned(),
        Some((only, [])) => only.clone(),
        Some((last, others)) => format!("{} or {last}", others.join(", ")),
    }
}

/// The first word, and what follows it.
pub fn first_word(text: &str) -> (&str, &str) {
    let plain = text.bytes().position(|byte| !is_plain(byte)).unwrap_or(text.len());
    let end = match text.as_bytes().get(plain) {
        None | Some(b' ') => plain,
        Some(_) => text.find(char::is_whitespace).unwrap_or(text.len()),
    };
    (&text[..end], trim_start(&text[end..]))
}

/// The items between commas. An empty text has none.
pub fn items(text: &str) -> impl Iterator<Item = &str> + Clone {
    pieces(Some(text).filter(|text| !trim_start(text).is_empty()), b',').map(trim)
}

/// The words of `.a.b`.
pub fn dotted(text: &str) -> impl Iterator<Item = &str> + Clone {
    pieces(cut(text, b'.').map(|(_, words)| words), b'.')
}

/// What `find` gives for the longest start of a mnemonic that it knows. A name has at most three words.
pub fn longest_name<T>(mnemonic: &str, find: impl Fn(&str) -> Option<T>) -> Option<T> {
    let ends = pieces(Some(mnemonic), b'.').map(|word| offset(mnemonic, word) + word.len());
    ends.take(3).filter_map(|end| find(&mnemonic[..end])).last()
}

/// Decimal digits alone, with no sign.
pub fn digits<T: std::str::FromStr>(text: &str) -> Option<T> {
    text.parse().ok().filter(|_| !text.starts_with(['+', '-']))
}

/// The bits of a decimal or hexadecimal integer of either sign.
pub fn integer(text: &str) -> Option<u32> {
    let magnitude = text.strip_prefix('-').unwrap_or(text);
    let value = match magnitude.strip_prefix("0x").or(magnitude.strip_prefix("0X")) {
        Some(hex) => u32::from_str_radix(hex, 16).ok().filter(|_| !hex.starts_with('+'))?,
        None => digits(magnitude)?,
    };
    if text.starts_with('-') { (value <= 1 << 31).then_some(value.wrapping_neg()) } else { Some(value) }
}

/// The bits of a float, with or without a final `f`. A number too large for one is no infinity.
pub fn float(text: &str) -> Option<u32> {
    let value: f32 = text.parse().ok().or_else(|| text.strip_suffix('f')?.parse().ok())?;
    (!value.is_infinite() || text.contains("inf")).then_some(value.to_bits())
}

/// The bits of an integer, or of a float if the text has a point, an exponent or a final `f`.
pub fn number(text: &str) -> Option<u32> {
    let whole = text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-' || byte == b'+');
    integer(text).or_else(|| float(text).filter(|_| !whole))
}

impl<'a> Line<'a> {
    pub fn code(self) -> &'a str {
        trim(self.text)
    }

    /// The place of `token`, which is a slice of this line.
    pub fn span(self, token: &str) -> Span {
        let before = self.text.get(..offset(self.text, token)).unwrap_or_default();
        Span {
            line: self.number,
            column: before.chars().count() as u32 + 1,
            length: token.chars().count().max(1) as u32,
        }
    }

    pub fn error(self, token: &str, message: impl Into<String>) -> Error {
        Error::new(message).at(self.span(token))
    }

    /// An error about the whole line.
    pub fn refuse(self, message: impl Into<String>) -> Error {
        self.error(self.code(), message)
    }

    pub fn expected(self, token: &str, what: impl Display) -> Error {
        self.error(token, format!("expected {what}, found {}", quoted(token)))
    }

    /// The code without Mesa's instruction number before it or the semicolon after it.
    pub fn instruction(self, code: &'a str) -> Result<&'a str> {
        let code = match cut(code, b':') {
            Some((number, rest)) if digits::<u64>(number).is_some() => trim_start(rest),
            _ => code,
        };
        match cut(code, b';') {
            None => Ok(code),
            Some((code, "")) => Ok(code.trim_end()),
            Some((_, more)) => Err(self.expected(more.trim_start(), "the end of the line after `;`")),
        }
    }

    /// The register with this number, which `token` names.
    pub fn register(self, token: &str, bank: Bank, number: u32) -> Result<Reg> {
        let reg = u16::try_from(number).map(|number| Reg::new(bank, number)).ok().filter(|reg| reg.exists());
        reg.ok_or_else(|| {
            self.error(token, format!("there is no register {bank}{number}")).help(match bank {
                Bank::Const => "the constants are sc0 to sc31, sc64 to sc95 and sc128 to sc159".to_owned(),
                Bank::Special => {
                    "special registers have the numbers below 240 that no other bank takes".to_owned()
                }
                _ => format!("the last is {bank}{}", bank.size() - 1),
            })
        })
    }
}
