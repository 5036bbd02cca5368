//! What an instruction of the printed IR is, from its mnemonic and its fixed operands.

use std::collections::VecDeque;

use crate::choice::Choice;
use crate::error::Result;
use crate::ir::{Effect, Kind, Memory, SharedOp};
use crate::isa::{Bank, Field, Instr, Opcode, Reg};
use crate::numerics::{Conversion, Op};
use crate::read::modifiers::Modifiers;
use crate::read::source::{Line, digits, items, longest_name, number, quoted};

pub struct Parts<'a> {
    line: Line<'a>,
    mnemonic: &'a str,
    modifiers: Modifiers<'a>,
    operands: VecDeque<&'a str>,
    results: usize,
}

pub struct Row {
    pub name: &'static str,
    parse: fn(&mut Parts<'_>) -> Result<Effect>,
}

macro_rules! rows {
    ($($name:literal $parse:expr;)+) => {
        pub const EFFECTS: &[Row] = &[$(Row { name: $name, parse: $parse }),+];
    };
}

rows! {
    "ld" |it| Ok(Effect::Load(it.counted(Opcode::Ld, it.results)?, it.memory()));
    "st" |it| Ok(Effect::Store(it.counted(Opcode::St, it.operands.len().saturating_sub(1))?, it.memory()));
    "st.tiled" |it| Ok(Effect::Store(it.counted(Opcode::StTiled, it.operands.len().saturating_sub(2))?, it.memory()));
    "ld.regbl" |it| Ok(Effect::Transfer(it.modifiers.instr(Opcode::LdCounted)?, it.indexable()?));
    "st.regbl" |it| Ok(Effect::Transfer(it.modifiers.instr(Opcode::StCounted)?, it.indexable()?));
    "idf" |_| Ok(Effect::Flush);
    "atomic" |it| it.modifiers.required().map(Effect::Atomic);
    "smp" |it| it.sample();
    "fitr" |it| it.interpolate(Opcode::Fitr);
    "ditr" |it| it.interpolate(Opcode::Ditr);
    "fdsx" |_| Ok(Effect::Derivative(Opcode::Fdsx));
    "fdsy" |_| Ok(Effect::Derivative(Opcode::Fdsy));
    "fdsxf" |_| Ok(Effect::Derivative(Opcode::FdsxFine));
    "fdsyf" |_| Ok(Effect::Derivative(Opcode::FdsyFine));
    "pack" |it| it.conversion().map(Effect::Pack);
    "pck" |it| it.modifiers.instr(Opcode::Pck).map(Effect::PackProgrammed);
    "unpack" |it| Ok(Effect::Unpack(it.conversion()?, it.modifiers.named(ELEMENTS).unwrap_or(0) as u8));
    "read" |it| it.indexable().map(Effect::Read);
    "write" |it| it.indexable().map(Effect::Write);
    "touch" |it| it.register().map(Effect::Touch);
    "shared" |it| Ok(Effect::SharedAtomic(SharedOp::Update(it.modifiers.required()?), it.indexable()?));
    "shared.cmpxchg" |it| Ok(Effect::SharedAtomic(SharedOp::CompareExchange, it.indexable()?));
    "output" |it| it.fixed("an address from 0 to 255", digits).map(Effect::VertexOut);
    "alphaf" |_| Ok(Effect::AlphaFeedback);
    "depthf" |_| Ok(Effect::DepthFeedback);
    "alphatst" |_| Ok(Effect::AlphaTest);
    "savmsk" |it| it.modifiers.instr(Opcode::Savmsk).map(Effect::Coverage);
    "vote" |it| Ok(Effect::Vote { all: it.modifiers.require(&[(0, "any"), (1, "all")])? == 1 });
    "firstlane" |_| Ok(Effect::FirstLane);
    "emitpix" |it| it.modifiers.instr(Opcode::Emitpix).map(Effect::EmitPixels);
    "mutex" |it| it.modifiers.instr(Opcode::Mutex).map(Effect::Signal);
    "wop" |_| Ok(Effect::Signal(Instr::new(Opcode::Wop)));
    "uvsw.emit" |it| it.modifiers.instr(Opcode::UvswEmit).map(Effect::Signal);
}

const ELEMENTS: &[(u32, &str)] = &[(0, "e0"), (1, "e1"), (2, "e2"), (3, "e3")];

/// The instruction's kind, and the texts of its arguments.
pub fn parse<'a>(
    line: Line<'a>,
    mnemonic: &'a str,
    operands: &'a str,
    results: usize,
) -> Result<(Kind, VecDeque<&'a str>)> {
    let operands = items(operands).collect();
    if let Some(op) = Op::from_name(mnemonic) {
        return Ok((Kind::Pure(op), operands));
    }
    let row = longest_name(mnemonic, |name| EFFECTS.iter().find(|row| row.name == name));
    let modifiers = Modifiers::new(line, mnemonic, row.map_or(mnemonic.len(), |row| row.name.len()));
    let mut parts = Parts { line, mnemonic, modifiers, operands, results };
    let kind = match (mnemonic, row) {
        ("const", _) => Kind::Const(parts.fixed("a 32-bit number", number)?),
        ("input", _) => Kind::Input(parts.register()?),
        (_, Some(row)) => Kind::Effect((row.parse)(&mut parts)?),
        ("", _) => return Err(line.expected(mnemonic, "an op")),
        _ => {
            return Err(line
                .error(mnemonic, format!("unknown op {}", quoted(mnemonic)))
                .help("docs/ir.md lists the ops"));
        }
    };
    parts.modifiers.finish()?;
    Ok((kind, parts.operands))
}

pub fn register(line: Line<'_>, text: &str) -> Result<Reg> {
    let reg = Reg::from_name(text).ok_or_else(|| line.expected(text, "a register such as `sh0`"))?;
    line.register(text, reg.bank, reg.number.into())
}

impl<'a> Parts<'a> {
    fn next(&mut self) -> &'a str {
        self.operands.pop_front().unwrap_or(&self.mnemonic[self.mnemonic.len()..])
    }

    fn fixed<T>(&mut self, what: &str, parse: fn(&str) -> Option<T>) -> Result<T> {
        let text = self.next();
        parse(text).ok_or_else(|| self.line.expected(text, what))
    }

    fn register(&mut self) -> Result<Reg> {
        register(self.line, self.next())
    }

    /// The index of `cf4[%i]` becomes the last argument.
    fn indexable(&mut self) -> Result<Reg> {
        let text = self.next();
        let Some((name, index)) = text.strip_suffix(']').and_then(|text| text.split_once('[')) else {
            return register(self.line, text);
        };
        self.operands.push_back(index.trim());
        Ok(register(self.line, name)?.indexed(0))
    }

    fn counted(&mut self, op: Opcode, words: usize) -> Result<Instr> {
        let instr = self.modifiers.instr(op)?.try_with(Field::Count, words as u32);
        instr.ok_or_else(|| self.line.error(self.mnemonic, format!("expected 1 to 16 words, found {words}")))
    }

    fn memory(&mut self) -> Memory {
        let mut kinds = [Memory::ReadOnly, Memory::Scratch, Memory::Global, Memory::Coherent].into_iter();
        kinds.find(|memory| self.modifiers.flag(memory.name())).unwrap_or(Memory::Global)
    }

    fn conversion(&mut self) -> Result<Conversion> {
        let format = self.modifiers.required()?;
        Ok(Conversion {
            format,
            scale: self.modifiers.flag("scale"),
            toward_zero: self.modifiers.flag("rtz"),
        })
    }

    fn sample(&mut self) -> Result<Effect> {
        let level = self.modifiers.assigned("level").map(|text| register(self.line, text)).transpose()?;
        Ok(Effect::Sample(self.modifiers.instr(Opcode::Smp)?, level, self.memory()))
    }

    fn coefficient(&mut self) -> Result<u16> {
        self.fixed("a register such as `cf0`", |text| digits(text.strip_prefix(Bank::Coeff.name())?))
    }

    fn interpolate(&mut self, op: Opcode) -> Result<Effect> {
        let (instr, coefficients) = (self.counted(op, self.results)?, self.coefficient()?);
        let w = if self.operands.is_empty() { 0 } else { self.coefficient()? };
        Ok(Effect::Interpolate { instr, coefficients, w })
    }
}
