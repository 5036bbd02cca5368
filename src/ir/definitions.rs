//! Leads from a value back to how it is computed.

use super::{Inst, Kind, Shader, Value};
use crate::numerics::Op;

/// By value, the instruction that gives it.
pub struct Definitions<'a>(Vec<Option<&'a Inst>>);

impl<'a> Definitions<'a> {
    pub fn of(shader: &'a Shader) -> Self {
        let mut definitions = vec![None; shader.widths.len()];
        shader.body.for_each_definition(&mut |value, inst| definitions[value.index()] = inst);
        Self(definitions)
    }

    pub fn inst(&self, value: Value) -> Option<&'a Inst> {
        self.0[value.index()]
    }

    pub fn kind(&self, value: Value) -> Option<Kind> {
        self.inst(value).map(|inst| inst.kind)
    }

    pub fn constant(&self, value: Value) -> Option<u32> {
        if let Kind::Const(bits) = self.kind(value)? { Some(bits) } else { None }
    }

    /// The operands, if this op computes the value.
    pub fn operands(&self, op: Op, value: Value) -> Option<&'a [Value]> {
        self.inst(value).filter(|inst| inst.kind == Kind::Pure(op)).map(|inst| &inst.args[..])
    }

    /// Looks through a wide value that is only taken apart and put together again.
    pub fn whole(&self, wide: Value) -> Value {
        let rejoined = || {
            let halves = self.operands(Op::Pair, wide)?;
            let whole = self.operands(Op::Low, halves[0])?;
            (whole == self.operands(Op::High, halves[1])?).then_some(whole[0])
        };
        rejoined().unwrap_or(wide)
    }
}
