//! Collects a program that assigns to variables. `ssa` then turns it into a shader.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::limits::{MAX_INSTRUCTIONS, check_depth, check_length};
use super::modifiers::Modifying;
use super::source::{Line, dotted, quoted};
use super::ssa;
use super::steps::{Nest, Program, Step, Var, Variable};
use crate::error::{Error, Result};
use crate::ir::{Effect, Exit, Inst, Kind, Shader, Stage, Value};
use crate::isa::{Bank, Reg, constant_value};
use crate::numerics::{Op, Relation, TestType};

/// Something that the input may assign many times.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Name {
    /// PCO's `$N`, or the Rogue IR's `RN`.
    Virtual(u32),
    /// A register that the driver does not see again.
    Reg(Reg),
    /// A word that is not zero where p0 is set.
    P0,
    Link,
    /// One of the Rogue IR's internal buses, by its place in their list.
    Bus(usize),
    /// All ones where the last 64-bit addition carried.
    Carry,
    /// The number of the block that a lane is on its way to.
    NextBlock,
}

/// An if or loop whose end is yet to come.
struct Open<'a> {
    outer: Vec<Step>,
    condition: Option<Var>,
    first_arm: Option<Vec<Step>>,
    first_assignment: usize,
    line: Line<'a>,
}

/// A read that came before any assignment. In a loop, a later assignment may still reach it.
struct EarlyRead<'a> {
    name: Name,
    line: Line<'a>,
    token: &'a str,
    in_loop: bool,
}

#[derive(Default)]
pub struct Builder<'a> {
    /// The line that instructions and errors belong to.
    pub line: Line<'a>,
    program: Program,
    open: Vec<Open<'a>>,
    ended: u32,
    instructions: usize,
    names: FxHashMap<Name, Var>,
    early_reads: Vec<EarlyRead<'a>>,
    vertex_inputs: u16,
    implied_stage: Option<Stage>,
}

impl<'a> Builder<'a> {
    /// Moves on to the next instruction or control line.
    pub fn start(&mut self, line: Line<'a>) -> Result<()> {
        self.line = line;
        self.instructions += 1;
        check_length(self.instructions, MAX_INSTRUCTIONS, line)
    }

    fn variable(&mut self, unset: Kind, is_named: bool) -> Var {
        self.program.variables.push(Variable { unset, is_named, is_assigned: false, last_read: 0 });
        Value(self.program.variables.len() as u32 - 1)
    }

    fn named(&mut self, name: Name) -> Var {
        if let Some(&var) = self.names.get(&name) {
            return var;
        }
        let unset = match name {
            Name::Reg(reg) if reg.bank == Bank::VertexIn => {
                self.vertex_inputs = self.vertex_inputs.max(reg.number + 1);
                Kind::Input(reg)
            }
            _ => Kind::Const(0),
        };
        let var = self.variable(unset, true);
        self.names.insert(name, var);
        var
    }

    fn is_assigned(&self, name: Name) -> bool {
        self.program.variables[self.names[&name].index()].is_assigned
    }

    fn is_in_loop(&self) -> bool {
        self.open.iter().any(|open| open.condition.is_none())
    }

    fn note_read(&mut self, var: Var) {
        self.program.variables[var.index()].last_read = self.ended;
    }

    fn note_assignment(&mut self, var: Var) {
        self.program.variables[var.index()].is_assigned = true;
        self.program.assignments.push(var);
    }

    fn copy(&mut self, to: Var, from: Var) {
        self.note_read(from);
        self.note_assignment(to);
        self.program.steps.push(Step::Copy { to, from, line: self.line.number });
    }

    fn inst(&mut self, kind: Kind, args: &[Var], results: usize) -> Range<u32> {
        args.iter().for_each(|&arg| self.note_read(arg));
        let first = self.program.variables.len() as u32;
        let results: Vec<Var> = (0..results).map(|_| self.variable(Kind::Const(0), false)).collect();
        results.iter().for_each(|&result| self.note_assignment(result));
        self.program.steps.push(Step::Inst(Inst {
            kind,
            args: args.to_vec(),
            results,
            line: self.line.number,
        }));
        first..self.program.variables.len() as u32
    }

    pub fn constant(&mut self, bits: u32) -> Var {
        Value(self.inst(Kind::Const(bits), &[], 1).start)
    }

    pub fn op(&mut self, op: Op, args: &[Var]) -> Var {
        Value(self.inst(Kind::Pure(op), args, 1).start)
    }

    pub fn effect(&mut self, effect: Effect, args: &[Var], results: usize) -> Vec<Var> {
        self.implied_stage = self.implied_stage.or(effect.stage());
        self.inst(Kind::Effect(effect), args, results).map(Value).collect()
    }

    /// Applies the modifiers of this kind that are among those written, as in `.abs.neg`.
    pub fn modified(&mut self, value: Var, written: &str, kind: Modifying) -> Var {
        let present = kind.iter().filter(|(name, _)| dotted(written).any(|word| word == *name));
        present.fold(value, |value, &(_, op)| self.op(op, &[value]))
    }

    /// All ones where the word stands in this relation to zero.
    pub fn compare_to_zero(&mut self, relation: Relation, ty: TestType, word: Var) -> Var {
        let zero = self.constant(0);
        self.op(Op::compare(relation, ty), &[word, zero])
    }

    /// `set` where the condition is not zero, and zero elsewhere.
    pub fn set_on(&mut self, condition: Var, set: u32) -> Var {
        let (set, zero) = (self.constant(set), self.constant(0));
        self.op(Op::Select, &[condition, set, zero])
    }

    /// The name's present value, which is zero if nothing has assigned it.
    pub fn get(&mut self, name: Name) -> Var {
        let (from, to) = (self.named(name), self.variable(Kind::Const(0), false));
        self.copy(to, from);
        to
    }

    /// As [`Self::get`], but it is an error at `token` if no assignment can come before it.
    pub fn get_defined(&mut self, name: Name, token: &'a str) -> Var {
        let value = self.get(name);
        if !self.is_assigned(name) {
            self.early_reads.push(EarlyRead { name, line: self.line, token, in_loop: self.is_in_loop() });
        }
        value
    }

    pub fn set(&mut self, name: Name, from: Var) {
        let to = self.named(name);
        self.copy(to, from);
    }

    /// Reads the register that `token` names, or the one that lies `index` registers past it.
    pub fn read(&mut self, reg: Reg, index: Option<Var>, token: &'a str) -> Var {
        match (reg.bank, index) {
            (_, Some(index)) => self.effect(Effect::Read(reg.indexed(0)), &[index], 1)[0],
            (Bank::Const, _) => self.constant(constant_value(reg.number).unwrap_or_default()),
            (Bank::VertexIn, _) => self.get(Name::Reg(reg)),
            (Bank::Temp | Bank::Internal | Bank::Index, _) => self.get_defined(Name::Reg(reg), token),
            // Most of these become inputs, once all the writes are known.
            _ => self.effect(Effect::Read(reg), &[], 1)[0],
        }
    }

    pub fn write(&mut self, reg: Reg, index: Option<Var>, word: Var, token: &str) -> Result<()> {
        match (reg.bank, index) {
            (Bank::Const | Bank::Special, _) => {
                return Err(self.line.error(token, format!("{} cannot be written", quoted(token))));
            }
            (_, Some(index)) => drop(self.effect(Effect::Write(reg.indexed(0)), &[word, index], 0)),
            (Bank::Temp | Bank::VertexIn | Bank::Internal | Bank::Index, _) => self.set(Name::Reg(reg), word),
            _ => drop(self.effect(Effect::Write(reg), &[word], 0)),
        }
        Ok(())
    }

    /// Starts an if, or with no condition a loop.
    pub fn open(&mut self, condition: Option<Var>) -> Result<()> {
        check_depth(self.open.len(), self.line)?;
        if let Some(condition) = condition {
            self.note_read(condition);
        }
        let outer = std::mem::take(&mut self.program.steps);
        let first_assignment = self.program.assignments.len();
        self.open.push(Open { outer, condition, first_arm: None, first_assignment, line: self.line });
        Ok(())
    }

    /// The line of the innermost if or loop that has not ended.
    pub fn innermost(&self) -> Option<Line<'a>> {
        self.open.last().map(|open| open.line)
    }

    pub fn otherwise(&mut self) -> Result<()> {
        match self.open.last_mut() {
            Some(Open { condition: Some(_), first_arm: first @ None, .. }) => {
                *first = Some(std::mem::take(&mut self.program.steps));
                Ok(())
            }
            _ => Err(self.line.refuse("this `else` belongs to no `if`")),
        }
    }

    pub fn close(&mut self) -> Result<()> {
        let open = self.open.pop().ok_or_else(|| self.line.refuse("this `}` closes nothing"))?;
        let last = std::mem::replace(&mut self.program.steps, open.outer);
        let arms = match open.first_arm {
            Some(first) => [first, last],
            None => [last, Vec::new()],
        };
        let assignments = open.first_assignment..self.program.assignments.len();
        let nest =
            Nest { condition: open.condition, arms, assignments, end: self.ended, line: open.line.number };
        self.program.steps.push(Step::Nest(nest));
        self.ended += 1;
        Ok(())
    }

    pub fn jump(&mut self, exit: Exit) -> Result<()> {
        if !self.is_in_loop() {
            return Err(self.line.refuse(format!("`{exit}` is outside any loop")));
        }
        self.program.steps.push(Step::Jump(exit));
        Ok(())
    }

    /// Ends the if that holds one predicated op. If the op only computes, selects take the if's place.
    pub fn close_predicated(&mut self) -> Result<()> {
        let only_computes = self.program.steps.iter().all(|step| match step {
            Step::Inst(Inst { kind: Kind::Effect(Effect::Read(reg)), .. }) => reg.index.is_none(),
            Step::Inst(inst) => !matches!(inst.kind, Kind::Effect(_)),
            Step::Copy { .. } => true,
            Step::Jump(_) | Step::Nest(_) => false,
        });
        let Some(Open { outer, condition: Some(condition), .. }) = self.open.pop_if(|_| only_computes) else {
            return self.close();
        };
        for step in std::mem::replace(&mut self.program.steps, outer) {
            match step {
                Step::Copy { to, from, .. } if self.program.variables[to.index()].is_named => {
                    let chosen = self.op(Op::Select, &[condition, from, to]);
                    self.copy(to, chosen);
                }
                step => self.program.steps.push(step),
            }
        }
        Ok(())
    }

    /// A word that is not zero where p0 is as `wanted`.
    pub fn predicate(&mut self, wanted: bool, token: &'a str) -> Var {
        let p0 = self.get_defined(Name::P0, token);
        if wanted { p0 } else { self.compare_to_zero(Relation::Eq, TestType::U32, p0) }
    }

    fn undefined(&self) -> Option<Error> {
        let &EarlyRead { name, line, token, .. } =
            self.early_reads.iter().find(|read| !read.in_loop || !self.is_assigned(read.name))?;
        let what = match name {
            Name::P0 => "`p0`".to_owned(),
            Name::Carry => "the carry of an `add64`".to_owned(),
            _ if token.contains("..") => format!("a register of {}", quoted(token)),
            _ => quoted(token),
        };
        Some(line.error(token, format!("{what} is undefined: nothing writes it before this")))
    }

    /// Without a stage, the shader has the one that its instructions need, or else is a compute shader.
    pub fn finish(self, stage: Option<Stage>) -> Result<Shader> {
        if let Some(error) = self.undefined() {
            return Err(error);
        }
        let mut shader = Shader::new("", stage.or(self.implied_stage).unwrap_or(Stage::Compute));
        shader.vertex_inputs = self.vertex_inputs;
        ssa::convert(self.program, &mut shader)?;
        Ok(shader)
    }
}
