//! One instruction being read: its operands as values, and the ops that only move them.

use smallvec::SmallVec;

use super::state::{Origin, State, Vector};
use super::syntax::{Instruction, MAX_WORDS, Operand, Parts, Place};
use crate::error::{Error, Result};
use crate::ir::Effect;
use crate::isa::{Bank, Reg};
use crate::numerics::Op;
use crate::read::builder::{Builder, Name};
use crate::read::damage::SETTING;
use crate::read::modifiers::{FLOAT, Modifying, check_modifiers};
use crate::read::source::{Section, offset, quoted};
use crate::read::steps::Var;

pub type Words = SmallVec<[Var; 8]>;

pub struct Call<'r, 'a> {
    pub builder: &'r mut Builder<'a>,
    pub state: &'r mut State<'a>,
    pub instruction: Instruction<'a>,
}

impl<'a> Call<'_, 'a> {
    pub fn operand(&self, at: usize) -> Operand<'a> {
        self.instruction.operands[at]
    }

    pub fn operand_count(&self) -> usize {
        self.instruction.operands.len()
    }

    pub fn flag(&mut self, name: &'static str) -> bool {
        self.instruction.modifiers.flag(name)
    }

    /// The repeat count, for the ops that take one.
    pub fn repeat(&mut self) -> usize {
        self.instruction.repeat.take().map_or(1, |(_, count)| count)
    }

    pub fn expected(&self, at: usize, what: impl std::fmt::Display) -> Error {
        self.builder.line.expected(self.operand(at).text, what)
    }

    /// An error about the instruction as a whole.
    pub fn error(&self, message: impl Into<String>) -> Error {
        let line = self.builder.line;
        line.error(line.instruction(line.code()).unwrap_or(line.code()), message)
    }

    /// The operand, which must have no modifier.
    pub fn place(&self, at: usize) -> Result<Place> {
        self.only_modifiers(at, &[])?;
        Ok(self.operand(at).place)
    }

    pub fn only_modifiers(&self, at: usize, allowed: Modifying) -> Result<()> {
        let names = allowed.iter().map(|&(name, _)| name);
        check_modifiers(self.builder.line, "this operand", self.operand(at).modifiers, names)
    }

    pub fn null(&self, at: usize) -> Result<()> {
        (self.place(at)? == Place::Null).then_some(()).ok_or_else(|| self.expected(at, "`_`"))
    }

    /// The backend chooses counters itself.
    pub fn counter(&self, at: usize) -> Result<()> {
        (self.place(at)? == Place::Counter).then_some(()).ok_or_else(|| self.expected(at, "`drc0` or `drc1`"))
    }

    pub fn number(&self, at: usize, least: u32, most: u32) -> Result<u32> {
        match self.place(at)? {
            Place::Integer(number) if (least..=most).contains(&number) => Ok(number),
            _ if least == most => Err(self.expected(at, least)),
            _ => Err(self.expected(at, format!("a number from {least} to {most}"))),
        }
    }

    /// The first of some registers of a bank.
    pub fn register(&self, at: usize, bank: Bank) -> Result<Reg> {
        match self.place(at)? {
            Place::Reg(reg, _) if reg.bank == bank && reg.index.is_none() => Ok(reg),
            _ => Err(self.expected(at, format!("a register such as `{bank}0`"))),
        }
    }

    /// The value of the index register that the operand names, if it names one.
    pub fn index(&mut self, at: usize) -> Option<Var> {
        let Operand { place: Place::Reg(Reg { index: Some(index), .. }, _), text, .. } = self.operand(at)
        else {
            return None;
        };
        Some(self.builder.get_defined(Name::Reg(Reg::new(Bank::Index, index.into())), text))
    }

    fn vector(&self, at: usize, number: u32) -> Result<Vector> {
        let undefined =
            || self.builder.line.error(self.operand(at).text, format!("%{number} is undefined here"));
        self.state.vectors.get(&number).copied().ok_or_else(undefined)
    }

    /// How many words the operand has by itself.
    pub fn length(&self, at: usize) -> Result<usize> {
        Ok(match self.operand(at).place {
            Place::Ssa(number) => self.vector(at, number)?.length,
            Place::Reg(_, Some(count)) => count,
            _ => 1,
        })
    }

    fn too_short(&self, at: usize, count: usize, found: usize) -> Error {
        let text = self.operand(at).text;
        self.builder.line.error(text, format!("expected {count} words, but {} has {found}", quoted(text)))
    }

    /// `count` registers from the operand's first.
    fn registers(&self, at: usize, count: usize) -> Result<SmallVec<[Reg; 4]>> {
        let (line, Operand { place, text, .. }) = (self.builder.line, self.operand(at));
        match place {
            Place::Reg(_, Some(found)) if found < count => Err(self.too_short(at, count, found)),
            Place::Reg(reg, _) => (u32::from(reg.number)..)
                .take(count)
                .map(|number| line.register(text, reg.bank, number))
                .collect(),
            _ => Err(self.expected(at, "a register")),
        }
    }

    /// The operand's first `count` words, whatever its modifiers.
    pub fn unmodified(&mut self, at: usize, count: usize) -> Result<Words> {
        let Operand { place, text, .. } = self.operand(at);
        let word = match place {
            Place::Ssa(number) => {
                let Vector { start, reach, .. } = self.vector(at, number)?;
                let words = self.state.words[start..start + reach].get(..count);
                return words.map(Words::from_slice).ok_or_else(|| self.too_short(at, count, reach));
            }
            Place::Reg(..) => {
                let index = self.index(at);
                return self.read_registers(at, count, index);
            }
            Place::Null | Place::Counter => return Err(self.expected(at, "a value")),
            _ if count > 1 => return Err(self.too_short(at, count, 1)),
            // Mesa declares its variables in the NIR, and one may be read that no path writes.
            Place::Virtual(number) if self.state.origin.nir().is_some() => {
                self.builder.get(Name::Virtual(number))
            }
            Place::Virtual(number) => self.builder.get_defined(Name::Virtual(number), text),
            Place::P0 => self.builder.get_defined(Name::P0, text),
            Place::Integer(bits) | Place::Float(bits) => self.builder.constant(bits),
        };
        Ok(Words::from_slice(&[word]))
    }

    pub fn read_registers(&mut self, at: usize, count: usize, index: Option<Var>) -> Result<Words> {
        let text = self.operand(at).text;
        Ok(self.registers(at, count)?.into_iter().map(|reg| self.builder.read(reg, index, text)).collect())
    }

    fn write_registers(&mut self, at: usize, words: &[Var], index: Option<Var>) -> Result<()> {
        let (text, registers) = (self.operand(at).text, self.registers(at, words.len())?);
        registers
            .into_iter()
            .zip(words)
            .try_for_each(|(reg, &word)| self.builder.write(reg, index, word, text))
    }

    /// Applies those of `kind` that the operand has, and refuses others.
    pub fn modify(&mut self, at: usize, kind: Modifying, value: Var) -> Result<Var> {
        self.only_modifiers(at, kind)?;
        Ok(self.builder.modified(value, self.operand(at).modifiers, kind))
    }

    pub fn words(&mut self, at: usize, count: usize) -> Result<Words> {
        self.only_modifiers(at, &[])?;
        self.unmodified(at, count)
    }

    pub fn scalar(&mut self, at: usize) -> Result<Var> {
        match self.length(at)? {
            1 => Ok(self.unmodified(at, 1)?[0]),
            length => Err(self.expected(at, format!("one word, not a vector of {length}"))),
        }
    }

    pub fn source(&mut self, at: usize, kind: Modifying) -> Result<Var> {
        let word = self.scalar(at)?;
        self.modify(at, kind, word)
    }

    pub fn word(&mut self, at: usize) -> Result<Var> {
        self.source(at, &[])
    }

    pub fn sources(&mut self, operands: std::ops::Range<usize>, kind: Modifying) -> Result<Words> {
        operands.map(|at| self.source(at, kind)).collect()
    }

    fn name_vector(&mut self, at: usize, number: u32, vector: Vector) -> Result<()> {
        if self.state.vectors.insert(number, vector).is_some() {
            let error = self.builder.line.error(self.operand(at).text, format!("%{number} is defined twice"));
            return Err(error.help("a variable such as `$0` may be written many times"));
        }
        Ok(())
    }

    /// Gives a destination its words.
    pub fn define(&mut self, at: usize, words: &[Var]) -> Result<()> {
        match (self.place(at)?, words) {
            (Place::Null, _) => {}
            (Place::Ssa(number), _) => {
                let (start, length) = (self.state.words.len(), words.len());
                self.state.words.extend(words);
                self.name_vector(at, number, Vector { start, length, reach: length })?;
            }
            (Place::Reg(_, Some(count)), _) if count != words.len() => {
                return Err(self.too_short(at, words.len(), count));
            }
            (Place::Reg(..), _) => {
                let index = self.index(at);
                self.write_registers(at, words, index)?;
            }
            (Place::Virtual(number), &[word]) => self.builder.set(Name::Virtual(number), word),
            (Place::P0, &[word]) => {
                self.state.sinc = None;
                self.builder.set(Name::P0, word);
            }
            (Place::Virtual(_) | Place::P0, _) => return Err(self.too_short(at, words.len(), 1)),
            _ => return Err(self.expected(at, "a destination")),
        }
        Ok(())
    }

    pub fn compute(&mut self, at: usize, op: Op, args: &[Var]) -> Result<()> {
        let result = self.builder.op(op, args);
        self.define(at, &[result])
    }

    /// Runs an effect whose results go to the first operand.
    pub fn request(&mut self, effect: Effect, args: &[Var], results: usize) -> Result<()> {
        let results = self.builder.effect(effect, args, results);
        self.define(0, &results)
    }

    pub fn perform(&mut self, effect: Effect, args: &[Var]) -> Result<()> {
        self.builder.effect(effect, args, 0);
        Ok(())
    }

    pub fn copy(&mut self) -> Result<()> {
        let count = match self.repeat() {
            1 if matches!(self.operand(1).place, Place::Ssa(_)) => self.length(1)?,
            count => count,
        };
        if let Place::Reg(reg @ Reg { bank: Bank::PixelOut, index: None, .. }, None) = self.place(0)?
            && self.operand(0).text == self.operand(1).text
            && count == 1
        {
            return self.perform(Effect::Touch(reg), &[]);
        }
        let words = self.unmodified(1, count)?;
        let words = words.into_iter().map(|word| self.modify(1, FLOAT, word)).collect::<Result<Words>>()?;
        self.define(0, &words)
    }

    pub fn copy_indexed(&mut self) -> Result<()> {
        let (count, index) = (self.repeat(), Some(self.word(2)?));
        if self.instruction.modifiers.require(&[(0, "src"), (1, "dest")])? == 0 {
            self.only_modifiers(1, &[])?;
            let words = self.read_registers(1, count, index)?;
            self.define(0, &words)
        } else {
            self.only_modifiers(0, &[])?;
            let words = self.words(1, count)?;
            self.write_registers(0, &words, index)
        }
    }

    pub fn concatenate(&mut self) -> Result<()> {
        let mut words = Words::new();
        for at in 1..self.operand_count() {
            let length = self.length(at)?;
            if length > MAX_WORDS - words.len() {
                return Err(self.error(format!("the vector has more than {MAX_WORDS} words")));
            }
            words.extend(self.words(at, length)?);
        }
        self.define(0, &words)
    }

    pub fn component(&mut self) -> Result<()> {
        let position = self.number(2, 0, self.length(1)?.min(MAX_WORDS) as u32 - 1)? as usize;
        if let (Place::Ssa(name), Place::Ssa(whole)) = (self.place(0)?, self.place(1)?) {
            let Vector { start, length, .. } = self.vector(1, whole)?;
            return self.name_vector(
                0,
                name,
                Vector { start: start + position, length: 1, reach: length - position },
            );
        }
        let word = self.words(1, position + 1)?[position];
        self.define(0, &[word])
    }

    pub fn immediate(&mut self) -> Result<()> {
        let bits = match self.place(1)? {
            Place::Integer(bits) => bits,
            Place::Float(printed) => self.exact_float(printed)?,
            _ => return Err(self.expected(1, "a number")),
        };
        let word = self.builder.constant(bits);
        self.define(0, &[word])
    }

    /// The bits that the NIR has for a float that the log prints with six decimals.
    fn exact_float(&self, printed: u32) -> Result<u32> {
        let (Origin::Log(Some(nir)), Place::Ssa(name)) = (self.state.origin, self.operand(0).place) else {
            return Ok(printed);
        };
        let in_vector = || self.next_vector_with(name).and_then(|(vector, at)| nir.constant(vector, at));
        let exact = nir.constant(name, 0).or(nir.is_undefined(name).then_some(0)).or_else(in_vector);
        let rounds_to_printed = |&exact: &u32| {
            let (shown, meant) = (f32::from_bits(printed), f32::from_bits(exact));
            shown == meant || (shown - meant).abs() <= 1.1e-6 || shown.is_nan() && meant.is_nan()
        };
        if let Some(exact) = exact.filter(rounds_to_printed) {
            return Ok(exact);
        }
        if self.state.options.rounded_floats {
            return Ok(printed);
        }
        let message = format!(
            "the log's NIR does not have this constant as %{name}, so it is damaged or another shader's"
        );
        Err(self
            .builder
            .line
            .error(self.operand(1).text, message)
            .help(format!("{SETTING}, from one thread")))
    }

    /// Mesa loads each word of a vector constant by itself, and then makes the `vec` that the NIR numbers.
    fn next_vector_with(&self, name: u32) -> Option<(u32, usize)> {
        let (whole, line) = (self.state.section.text, self.builder.line);
        let rest = Section { first_line: line.number, text: &whole[offset(whole, line.text)..] };
        let mut lines = rest.lines().take(MAX_WORDS).map_while(|line| Some((line, Parts::parse(line).ok()?)));
        let (line, next) = lines.find(|(_, parts)| parts.mnemonic != "movi32")?;
        let operands = Operand::parse_list(line, next.operands).ok().filter(|_| next.mnemonic == "vec")?;
        let [Operand { place: Place::Ssa(vector), .. }, words @ ..] = &operands[..] else { return None };
        Some((*vector, words.iter().position(|word| word.place == Place::Ssa(name))?))
    }
}
