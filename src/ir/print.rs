//! The IR as text, which `read` reads back. docs/ir.md describes it.

use std::fmt::{self, Display, Formatter};

use super::{Effect, Exit, Inst, Kind, Memory, Region, Shader, SharedOp, Statement, Value};
use crate::isa::{Field, Instr, Values};

/// The first line's two words.
pub const SIGNATURE: &str = "rogueopt-ir";
pub const VERSION: u32 = 1;

impl Display for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "%{}", self.0)
    }
}

impl Exit {
    pub fn name(self) -> &'static str {
        match self {
            Self::Yield => "yield",
            Self::Break => "break",
            Self::Continue => "continue",
        }
    }
}

impl Display for Exit {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Memory {
    pub fn name(self) -> &'static str {
        match self {
            Self::ReadOnly => "readonly",
            Self::Scratch => "scratch",
            Self::Global => "global",
            Self::Coherent => "coherent",
        }
    }
}

/// An op and the modifiers that are not zero. A count is left out, since the operands show it.
struct Modified(Instr);

impl Display for Modified {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let info = self.0.op.info();
        f.write_str(info.name)?;
        for &(_, field) in
            info.fields.iter().filter(|&&(_, field)| self.0.has(field) && field != Field::Count)
        {
            let value = self.0.get(field);
            match field.values() {
                Values::Flag => write!(f, ".{}", field.name())?,
                Values::Named(names) => {
                    write!(f, ".{}", names.iter().find(|&&(code, _)| code == value).ok_or(fmt::Error)?.1)?;
                }
                _ => write!(f, ".{}={value}", field.name())?,
            }
        }
        Ok(())
    }
}

/// The mnemonic with its modifiers.
impl Display for Kind {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let effect = match *self {
            Self::Const(_) => return f.write_str("const"),
            Self::Input(_) => return f.write_str("input"),
            Self::Pure(op) => return op.fmt(f),
            Self::Effect(effect) => effect,
        };
        match effect {
            Effect::Load(instr, memory) | Effect::Store(instr, memory) => {
                write!(f, "{}.{}", Modified(instr), memory.name())
            }
            Effect::Sample(instr, level, memory) => {
                Modified(instr).fmt(f)?;
                if memory != Memory::Global {
                    write!(f, ".{}", memory.name())?;
                }
                level.map_or(Ok(()), |level| write!(f, ".level={level}"))
            }
            Effect::Transfer(instr, _)
            | Effect::Interpolate { instr, .. }
            | Effect::PackProgrammed(instr)
            | Effect::Coverage(instr)
            | Effect::EmitPixels(instr)
            | Effect::Signal(instr) => Modified(instr).fmt(f),
            Effect::Flush => f.write_str("idf"),
            Effect::Atomic(op) => write!(f, "atomic.{op}"),
            Effect::Derivative(op) => f.write_str(op.info().name),
            Effect::Pack(conversion) => write!(f, "pack.{conversion}"),
            Effect::Unpack(conversion, first) => write!(f, "unpack.{conversion}.e{first}"),
            Effect::Read(_) => f.write_str("read"),
            Effect::Write(_) => f.write_str("write"),
            Effect::Touch(_) => f.write_str("touch"),
            Effect::SharedAtomic(SharedOp::Update(op), _) => write!(f, "shared.{op}"),
            Effect::SharedAtomic(SharedOp::CompareExchange, _) => f.write_str("shared.cmpxchg"),
            Effect::VertexOut(_) => f.write_str("output"),
            Effect::AlphaFeedback => f.write_str("alphaf"),
            Effect::DepthFeedback => f.write_str("depthf"),
            Effect::AlphaTest => f.write_str("alphatst"),
            Effect::Vote { all } => f.write_str(if all { "vote.all" } else { "vote.any" }),
            Effect::FirstLane => f.write_str("firstlane"),
        }
    }
}

/// Bits in the notation that they were most likely meant in. Each notation is exact.
fn constant(bits: u32) -> String {
    let float = f32::from_bits(bits);
    if (bits as i32).unsigned_abs() <= 0xffff {
        (bits as i32).to_string()
    } else if (1e-9..1e9).contains(&float.abs()) {
        format!("{float:?}")
    } else {
        format!("{bits:#010x}")
    }
}

/// Writes a space before the first item, and a comma before each other.
fn list<T: Display>(f: &mut Formatter<'_>, items: impl IntoIterator<Item = T>) -> fmt::Result {
    let mut items = items.into_iter().enumerate();
    items.try_for_each(|(at, item)| write!(f, "{}{item}", if at == 0 { " " } else { ", " }))
}

fn results(f: &mut Formatter<'_>, values: &[Value]) -> fmt::Result {
    let mut values = values.iter().peekable();
    while let Some(value) = values.next() {
        write!(f, "{value}{}", if values.peek().is_some() { ", " } else { " = " })?;
    }
    Ok(())
}

impl Display for Inst {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        results(f, &self.results)?;
        self.kind.fmt(f)?;
        let mut args = self.args.as_slice();
        let fixed = match self.kind {
            Kind::Const(bits) => Some(constant(bits)),
            Kind::Input(reg) => Some(reg.to_string()),
            Kind::Pure(_) => None,
            Kind::Effect(Effect::VertexOut(address)) => Some(address.to_string()),
            Kind::Effect(Effect::Interpolate { coefficients, w, .. }) => {
                Some(format!("cf{coefficients}, cf{w}"))
            }
            Kind::Effect(effect) => effect.register().map(|reg| match args.split_last() {
                Some((index, others)) if reg.index.is_some() => {
                    args = others;
                    format!("{}{}[{index}]", reg.bank, reg.number)
                }
                _ => reg.to_string(),
            }),
        };
        list(f, fixed.into_iter().chain(args.iter().map(Value::to_string)))
    }
}

/// The input line of an instruction that has one.
fn line_of(statement: &Statement) -> Option<u32> {
    match statement {
        Statement::Inst(inst) if inst.line > 0 => Some(inst.line),
        _ => None,
    }
}

fn region(f: &mut Formatter<'_>, region: &Region, indent: usize) -> fmt::Result {
    // Instructions of one input line stay on one line, because the naive lowering groups by it.
    for run in region.statements.chunk_by(|a, b| line_of(a).is_some() && line_of(a) == line_of(b)) {
        write!(f, "{:indent$}", "")?;
        for (at, it) in run.iter().enumerate() {
            f.write_str(if at == 0 { "" } else { "; " })?;
            statement(f, it, indent)?;
        }
        writeln!(f)?;
    }
    if region.exit != Exit::Yield || !region.passes.is_empty() {
        write!(f, "{:indent$}{}", "", region.exit)?;
        list(f, &region.passes)?;
        writeln!(f)?;
    }
    Ok(())
}

fn statement(f: &mut Formatter<'_>, statement: &Statement, indent: usize) -> fmt::Result {
    match statement {
        Statement::Inst(inst) => return inst.fmt(f),
        Statement::If(branch) => {
            results(f, &branch.results)?;
            writeln!(f, "if {} {{", branch.condition)?;
            region(f, &branch.arms[0], indent + 2)?;
            if branch.arms[1] != Region::default() {
                writeln!(f, "{:indent$}}} else {{", "")?;
                region(f, &branch.arms[1], indent + 2)?;
            }
        }
        Statement::Loop(repeat) => {
            results(f, &repeat.results)?;
            f.write_str("loop")?;
            list(
                f,
                repeat
                    .parameters
                    .iter()
                    .zip(&repeat.initial)
                    .map(|(name, first)| format!("{name} = {first}")),
            )?;
            writeln!(f, " {{")?;
            region(f, &repeat.body, indent + 2)?;
        }
    }
    write!(f, "{:indent$}}}", "")
}

impl Display for Shader {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{SIGNATURE} {VERSION}")?;
        writeln!(f, "name {}", serde_json::Value::from(self.name.as_str()))?;
        writeln!(f, "stage {}", self.stage)?;
        if let Some(size) = self.workgroup_size {
            writeln!(f, "workgroup-size {size}")?;
        }
        if self.vertex_inputs > 0 {
            writeln!(f, "vertex-inputs {}", self.vertex_inputs)?;
        }
        if self.skips_overlap_checks {
            writeln!(f, "skip-overlap-checks")?;
        }
        writeln!(f)?;
        region(f, &self.body, 0)
    }
}
