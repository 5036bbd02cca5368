//! Machine ops as text, for looking at the stages.

use std::fmt;

use super::op::{Kind, Op, Operand, Sign};
use super::program::{Flow, Program, Step};
use crate::isa::Condition;

impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Virtual(vreg) => write!(f, "v{}", vreg.0),
            Self::Fixed(reg) => reg.fmt(f),
            Self::Wire { op, result } => write!(f, "^{op}.{result}"),
            Self::Unused => f.write_str("_"),
        }
    }
}

fn list(operands: &[Operand], signs: &[Sign]) -> String {
    let one = |(at, operand): (usize, &Operand)| {
        let sign = signs.get(at).copied().unwrap_or_default();
        format!("{operand}{}{}", if sign.abs { ".abs" } else { "" }, if sign.neg { ".neg" } else { "" })
    };
    operands.iter().enumerate().map(one).collect::<Vec<_>>().join(", ")
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.condition != Condition::Enabled {
            write!(f, "{} ", self.condition)?;
        }
        if !self.results.is_empty() {
            write!(f, "{} = ", list(&self.results, &[]))?;
        }
        let (name, signs): (String, &[Sign]) = match &self.kind {
            Kind::Copy => ("copy".into(), &[]),
            Kind::Alu(instr) | Kind::Pack(instr) => (format!("({instr:?})"), &[]),
            Kind::Test(compare, signs) => (format!("p0 = {}.{}", compare.relation, compare.ty), signs),
            Kind::Select(compare, signs) => (format!("select.{}.{}", compare.relation, compare.ty), signs),
            Kind::Bytes(bytes) => (format!("bytes.{bytes:04b}"), &[]),
            Kind::Output(address) => (format!("output {address},"), &[]),
            Kind::Whole(template) => {
                (template.group.ops().map(|(_, instr)| format!("({instr:?})")).collect(), &[])
            }
            Kind::Wait => ("wait".into(), &[]),
            Kind::Keep => ("keep".into(), &[]),
        };
        write!(f, "{name} {}", list(&self.args, signs))
    }
}

impl<S: Step> Program<S> {
    fn write_flow(&self, f: &mut fmt::Formatter<'_>, flow: &[Flow], depth: usize) -> fmt::Result {
        let indent = "  ".repeat(depth);
        flow.iter().try_for_each(|part| match part {
            Flow::Block(block) => self.blocks[*block].steps().try_for_each(|ops| {
                writeln!(f, "{indent}{}", ops.iter().map(Op::to_string).collect::<Vec<_>>().join(" | "))
            }),
            Flow::If { condition, arms, split } => {
                writeln!(f, "{indent}{condition} {} {{", format!("{split:?}").to_lowercase())?;
                self.write_flow(f, &arms[0], depth + 1)?;
                writeln!(f, "{indent}}} else {{")?;
                self.write_flow(f, &arms[1], depth + 1)?;
                writeln!(f, "{indent}}}")
            }
            Flow::Loop { body, uniform } => {
                writeln!(f, "{indent}loop{} {{", if *uniform { " uniform" } else { "" })?;
                self.write_flow(f, body, depth + 1)?;
                writeln!(f, "{indent}}}")
            }
            Flow::Break => writeln!(f, "{indent}break"),
            Flow::Continue => writeln!(f, "{indent}continue"),
        })
    }
}

impl<S: Step> fmt::Display for Program<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_flow(f, &self.flow, 0)
    }
}
