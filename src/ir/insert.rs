//! Adds instructions to a shader.

use super::{If, Inst, Kind, Loop, Shader, Statement, Value};
use crate::numerics::{Op, Width};

/// Appends to the statements that replace those of a region.
pub struct Inserter<'a> {
    pub widths: &'a mut Vec<Width>,
    pub statements: Vec<Statement>,
    /// That of the new instructions.
    pub line: u32,
}

impl Shader {
    /// Replaces each statement with whatever `replace` pushes. Inner regions come first.
    pub fn rewrite_statements(&mut self, mut replace: impl FnMut(Statement, &mut Inserter)) {
        self.body.for_each_region_mut(&mut |region| {
            let statements = Vec::with_capacity(region.statements.len());
            let mut out = Inserter { widths: &mut self.widths, statements, line: 0 };
            for statement in region.statements.drain(..) {
                out.line = match &statement {
                    Statement::Inst(Inst { line, .. })
                    | Statement::If(If { line, .. })
                    | Statement::Loop(Loop { line, .. }) => *line,
                };
                replace(statement, &mut out);
            }
            region.statements = out.statements;
        });
    }

    /// Likewise for each instruction. Ifs and loops stay.
    pub fn rewrite_insts(&mut self, mut replace: impl FnMut(Inst, &mut Inserter)) {
        self.rewrite_statements(|statement, out| match statement {
            Statement::Inst(inst) => replace(inst, out),
            other => out.statements.push(other),
        });
    }
}

impl Inserter<'_> {
    pub fn push(&mut self, inst: Inst) {
        self.statements.push(Statement::Inst(inst));
    }

    pub fn new_value(&mut self, width: Width) -> Value {
        self.widths.push(width);
        Value(self.widths.len() as u32 - 1)
    }

    pub fn define(&mut self, kind: Kind, args: &[Value]) -> Value {
        let value = self.new_value(kind.result_width());
        self.push(Inst { kind, args: args.to_vec(), results: vec![value], line: self.line });
        value
    }

    pub fn constant(&mut self, bits: u32) -> Value {
        self.define(Kind::Const(bits), &[])
    }

    pub fn pure(&mut self, op: Op, args: &[Value]) -> Value {
        self.define(Kind::Pure(op), args)
    }
}
