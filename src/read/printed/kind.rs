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
    "ld" |parts| Ok(Effect::Load(parts.counted(Opcode::Ld, parts.results)?, parts.memory()));
    "st" |parts| Ok(Effect::Store(parts.counted(Opcode::St, parts.operands.len().saturating_sub(1))?, parts.memory()));
    "st.tiled" |parts|
        Ok(Effect::Store(parts.counted(Opcode::StTiled, parts.operands.len().saturating_sub(2))?, parts.memory()));
    "ld.regbl" |parts| Ok(Effect::Transfer(parts.modifiers.instr(Opcode::LdCounted)?, parts.indexable()?));
    "st.regbl" |parts| Ok(Effect::Transfer(parts.modifiers.instr(Opcode::StCounted)?, parts.indexable()?));
    "idf" |_| Ok(Effect::Flush);
    "atomic" |parts| parts.modifiers.required().map(Effect::Atomic);
    "smp" |parts| parts.sample();
    "fitr" |parts| parts.interpolate(Opcode::Fitr);
    "ditr" |parts| parts.interpolate(Opcode::Ditr);
    "fdsx" |_| Ok(Effect::Derivative(Opcode::Fdsx));
    "fdsy" |_| Ok(Effect::Derivative(Opcode::Fdsy));
    "fdsxf" |_| Ok(Effect::Derivative(Opcode::FdsxFine));
    "fdsyf" |_| Ok(Effect::Derivative(Opcode::FdsyFine));
    "pack" |parts| parts.conversion().map(Effect::Pack);
    "pck" |parts| parts.modifiers.instr(Opcode::Pck).map(Effect::PackProgrammed);
    "unpack" |parts| Ok(Effect::Unpack(parts.conversion()?, parts.modifiers.named(ELEMENTS).unwrap_or(0) as u8));
    "read" |parts| parts.indexable().map(Effect::Read);
    "write" |parts| parts.indexable().map(Effect::Write);
    "touch" |parts| parts.register().map(Effect::Touch);
    "shared" |parts| Ok(Effect::SharedAtomic(SharedOp::Update(parts.modifiers.required()?), parts.indexable()?));
    "shared.cmpxchg" |parts| Ok(Effect::SharedAtomic(SharedOp::CompareExchange, parts.indexable()?));
    "output" |parts| parts.fixed("an address from 0 to 255", digits).map(Effect::VertexOut);
    "alphaf" |_| Ok(Effect::AlphaFeedback);
    "depthf" |_| Ok(Effect::DepthFeedback);
    "alphatst" |_| Ok(Effect::AlphaTest);
    "savmsk" |parts| parts.modifiers.instr(Opcode::Savmsk).map(Effect::Coverage);
    "vote" |parts| Ok(Effect::Vote { all: parts.modifiers.require(&[(0, "any"), (1, "all")])? == 1 });
    "firstlane" |_| Ok(Effect::FirstLane);
    "emitpix" |parts| parts.modifiers.instr(Opcode::Emitpix).map(Effect::EmitPixels);
    "mutex" |parts| parts.modifiers.instr(Opcode::Mutex).map(Effect::Signal);
    "wop" |_| Ok(Effect::Signal(Instr::new(Opcode::Wop)));
    "uvsw.emit" |parts| parts.modifiers.instr(Opcode::UvswEmit).map(Effect::Signal);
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
