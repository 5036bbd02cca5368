//! One instruction of Rogue IR, parsed and checked against the table.

use smallvec::SmallVec;

use super::table::{BUSES, CLASSES, Class, EXCLUSIVE, Form, REQUIRED, ROWS, Row, Size, Slot};
use crate::error::Result;
use crate::isa::{Bank, Reg};
use crate::read::modifiers::{check_modifiers, split_modifiers};
use crate::read::source::{Line, digits, dotted, first_word, items, longest_name, number, one_of, quoted};

/// The most registers in an array. No op reads or writes more.
const MAX_ARRAY: u32 = 64;

#[derive(Clone, Copy, PartialEq)]
pub struct Registers {
    pub class: Class,
    pub first: u32,
    pub count: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Registers(Registers),
    Number(u32),
    Null,
    P0,
    Bus(usize),
    Counter,
    Label,
}

#[derive(Clone, Copy)]
pub struct Operand<'a> {
    pub text: &'a str,
    pub place: Place,
    /// The end of the text, from the dot of the first modifier.
    pub modifiers: &'a str,
}

pub struct Instruction<'a> {
    pub line: Line<'a>,
    /// The text `if(p0)` or `if(!p0)`, and the value of p0 that it asks for.
    pub condition: Option<(&'a str, bool)>,
    pub repeat: usize,
    pub row: &'static Row,
    pub mnemonic: &'a str,
    pub operands: SmallVec<[Operand<'a>; 4]>,
    /// The shader ends after it.
    pub ends: bool,
}

pub fn find(mnemonic: &str) -> Option<&'static Row> {
    longest_name(mnemonic, |name| ROWS.iter().find(|row| row.name == name))
}

pub fn is_unit(tag: &str) -> bool {
    ROWS.iter().any(|row| row.unit == tag)
}

impl<'a> Instruction<'a> {
    pub fn parse(line: Line<'a>, code: &'a str) -> Result<Self> {
        if let Some(brace) = code.split_whitespace().take(4).find(|word| *word == "{") {
            let help = "give the dump headed `before passes`, which ROGUE_DEBUG=ir_passes prints";
            return Err(line.error(brace, "this IR is already in groups").help(help));
        }
        let code = line.instruction(code)?;
        let (code, has_end_flag) =
            code.strip_suffix("{end}").map_or((code, false), |code| (code.trim_end(), true));
        let (mut unit, mut when, mut repeat) = (None, None, None);
        let (mut word, mut rest) = first_word(code);
        loop {
            match word {
                "if(p0)" | "if(!p0)" | "if(pe)" | "any(pe)" if when.is_none() => when = Some(word),
                _ if word.starts_with("(rpt") && repeat.is_none() => repeat = Some(word),
                _ if word.strip_suffix(':').is_some_and(is_unit) && unit.is_none() => unit = Some(word),
                _ => break,
            }
            (word, rest) = first_word(rest);
        }
        let row = find(word).ok_or_else(|| match word {
            "" => line.expected(word, "an op"),
            _ => line
                .error(word, format!("unknown op {}", quoted(word)))
                .help("docs/rogue-ir.md lists the ops"),
        })?;
        if let Some(tag) = unit.filter(|tag| !tag.starts_with(row.unit)) {
            return Err(line.expected(tag, format!("`{}:` before `{}`", row.unit, row.name)));
        }
        // With no mask ops in this IR every lane is enabled, so the conditions on pe always hold.
        let condition = when.filter(|text| text.contains("p0")).map(|text| (text, text == "if(p0)"));
        let repeat = repeat.map_or(Ok(1), |text| repeat_count(line, text, row))?;
        let mut instruction =
            Self { line, condition, repeat, row, mnemonic: word, operands: SmallVec::new(), ends: false };
        instruction.ends = has_end_flag || row.name == "end" || instruction.has("end");
        instruction.check_op_modifiers()?;

        let found = items(rest).count();
        if found != row.slots().count() {
            let message = format!("expected `{}`, found {found} operands", row.usage());
            return Err(line.error(if rest.is_empty() { word } else { rest }, message));
        }
        instruction.operands = row
            .slots()
            .zip(items(rest))
            .map(|(slot, text)| instruction.operand(slot, text))
            .collect::<Result<_>>()?;
        Ok(instruction)
    }

    fn modifiers(&self) -> &'a str {
        &self.mnemonic[self.row.name.len()..]
    }

    pub fn has(&self, modifier: &str) -> bool {
        dotted(self.modifiers()).any(|word| word == modifier)
    }

    fn check_op_modifiers(&self) -> Result<()> {
        let (line, written) = (self.line, dotted(self.modifiers()));
        check_modifiers(
            line,
            format_args!("`{}`", self.row.name),
            self.modifiers(),
            self.row.all_modifiers(),
        )?;
        for family in EXCLUSIVE {
            let mut members = written.clone().filter(|word| family.contains(word));
            if let (Some(first), Some(second)) = (members.next(), members.next()) {
                let help =
                    format!("give at most one of {}", one_of(family.iter().map(|name| format!(".{name}"))));
                return Err(line.error(second, format!("`.{first}` excludes `.{second}`")).help(help));
            }
        }
        for (name, needed) in
            REQUIRED.iter().filter(|(_, needed)| !needed.iter().any(|modifier| self.has(modifier)))
        {
            if let Some(word) = written.clone().find(|word| word == name) {
                let needed = one_of(needed.iter().map(|modifier| format!("`.{modifier}`")));
                return Err(line.error(word, format!("`.{name}` requires {needed}")));
            }
        }
        Ok(())
    }

    fn operand(&self, slot: &Slot, text: &'a str) -> Result<Operand<'a>> {
        let line = self.line;
        let takes_label = slot.forms.contains(&Form::Label);
        let (name, modifiers) =
            if takes_label || number(text).is_some() { (text, "") } else { split_modifiers(text) };
        let parsed = match name {
            _ if takes_label && is_label(name) => Some((Form::Label, Place::Label)),
            "_" => Some((Form::Io, Place::Null)),
            "p0" => Some((Form::Io, Place::P0)),
            "drc0" | "drc1" => Some((Form::Counter, Place::Counter)),
            _ => match (BUSES.iter().position(|bus| *bus == name), number(name)) {
                (Some(bus), _) => Some((Form::Io, Place::Bus(bus))),
                (_, Some(bits)) => Some((Form::Number, Place::Number(bits))),
                _ => registers(line, name).transpose()?,
            },
        };
        let owner = format_args!("`{}` of `{}`", slot.name, self.row.name);
        let Some((_, place)) = parsed.filter(|(form, _)| slot.forms.contains(form)) else {
            let forms = one_of(slot.forms.iter().map(|form| form.describe()));
            let error = line.expected(text, format!("{forms} as {owner}"));
            return Err(match parsed {
                Some((Form::Number, _)) if slot.forms.contains(&Form::Register) => {
                    error.help("`mov` puts a number in a register")
                }
                _ => error,
            });
        };
        let size = match slot.size {
            Size::Exactly(size) => Some(size),
            Size::Repeated => Some(self.repeat),
            Size::Open => None,
        };
        if let (Some(size), Place::Registers(Registers { count, .. })) = (size, place)
            && size != count
        {
            return Err(
                line.error(text, format!("expected an array of {size} as {owner}, found one of {count}"))
            );
        }
        check_modifiers(line, owner, modifiers, slot.modifiers.iter().copied())?;
        Ok(Operand { text, place, modifiers })
    }
}

fn repeat_count(line: Line<'_>, text: &str, row: &Row) -> Result<usize> {
    let count = text.strip_prefix("(rpt").and_then(|rest| digits(rest.strip_suffix(')')?));
    match count.filter(|count| (1..=4).contains(count)) {
        None => Err(line.expected(text, "`(rpt1)` to `(rpt4)`")),
        Some(2..) if row.slots().all(|slot| slot.size != Size::Repeated) => {
            Err(line.error(text, format!("`{}` cannot repeat", row.name)))
        }
        Some(count) => Ok(count),
    }
}

pub fn is_label(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphabetic() || c == '_' || c == '.')
        && text.chars().all(|c| c.is_alphanumeric() || "_.-".contains(c))
}

/// `r4`, `r[4]` or `r[4..7]`.
fn registers(line: Line<'_>, text: &str) -> Option<Result<(Form, Place)>> {
    let (prefix, numbers) = text.split_at(text.find(|c: char| !c.is_ascii_alphabetic())?);
    let &(_, class, _) = CLASSES.iter().find(|(name, ..)| *name == prefix)?;
    let (form, (first, last)) = match numbers.strip_prefix('[') {
        Some(range) => range
            .strip_suffix(']')
            .map(|range| (Form::Array, range.split_once("..").unwrap_or((range, range))))?,
        None => (Form::Register, (numbers, numbers)),
    };
    let (first, last): (u32, u32) = (digits(first)?, digits(last)?);
    let Some(more) = last.checked_sub(first).filter(|&more| more < MAX_ARRAY) else {
        return Some(Err(
            line.expected(text, format!("an array of 1 to {MAX_ARRAY} registers, lowest first"))
        ));
    };
    let registers = Registers { class, first, count: more as usize + 1 };
    Some(registers.check_range(line, text).map(|()| (form, Place::Registers(registers))))
}

impl Registers {
    pub fn check_range(self, line: Line<'_>, text: &str) -> Result<()> {
        let beyond = |&&(_, class, size): &&(&str, Class, u32)| {
            class == self.class && u64::from(self.first) + self.count as u64 > size.into()
        };
        match CLASSES.iter().find(beyond) {
            Some((prefix, _, size)) => Err(line.error(
                text,
                format!("{} runs past the last of its class, {prefix}{}", quoted(text), size - 1),
            )),
            None => Ok(()),
        }
    }
}

/// `sr` and `sc` are two names for one run of numbers, which the pixel outputs and internals share too.
pub fn hardware_register(bank: Bank, number: u32) -> Reg {
    match bank {
        Bank::Special | Bank::Const => Reg::in_bank_zero(number as u16),
        _ => Reg::new(bank, number as u16),
    }
}
