//! Turns variables into SSA values.
//!
//! Every variable that an if or loop assigns, and that may be read after it, becomes one of its results.
//! Every named one that a loop assigns becomes a parameter. `prune` then drops those that are not needed.

use super::prune::{self, Phi};
use super::steps::{Nest, Program, Step, Var, Variable};
use crate::error::{Error, Result, Span};
use crate::ir::{Effect, Exit, If, Inst, Kind, Loop, Region, Shader, Statement, Value, Writes};
use crate::isa::Bank;
use crate::numerics::Width;

/// How many values all exits together may pass. A loop's variables times its exits is not linear otherwise.
const MAX_PASSES: usize = 4_000_000;

/// The variables that one kind of exit passes, and the values that each has been given so far.
#[derive(Default)]
struct Target {
    variables: Vec<Var>,
    incoming: Vec<Vec<Value>>,
}

impl Target {
    fn new(variables: Vec<Var>) -> Self {
        Self { incoming: vec![Vec::new(); variables.len()], variables }
    }
}

struct Converter<'a> {
    shader: &'a mut Shader,
    variables: Vec<Variable>,
    assignments: Vec<Var>,
    /// By variable.
    current: Vec<Option<Value>>,
    /// By [`Exit`], for the innermost if and loop.
    targets: [Target; 3],
    phis: Vec<Phi>,
    passes: usize,
}

pub fn convert(program: Program, shader: &mut Shader) -> Result<()> {
    let Program { steps, variables, assignments } = program;
    let current = vec![None; variables.len()];
    let targets = Default::default();
    let mut converter =
        Converter { shader, variables, assignments, current, targets, phis: Vec::new(), passes: 0 };
    let mut body = converter.region(steps, Exit::Yield, 0)?;
    let phis = converter.phis;
    find_inputs(&Writes::of(&body), &mut body);
    shader.body = body;
    prune::prune(shader, &phis);
    Ok(())
}

impl Converter<'_> {
    fn value(&mut self, var: Var, line: u32, statements: &mut Vec<Statement>) -> Value {
        self.current[var.index()].unwrap_or_else(|| {
            let (kind, value) = (self.variables[var.index()].unset, self.shader.new_value(Width::Word));
            statements.push(Statement::Inst(Inst { kind, args: Vec::new(), results: vec![value], line }));
            value
        })
    }

    fn define(&mut self, var: Var, width: Width) -> Value {
        let value = self.shader.new_value(width);
        self.current[var.index()] = Some(value);
        value
    }

    fn region(&mut self, steps: Vec<Step>, mut exit: Exit, line: u32) -> Result<Region> {
        let mut statements = Vec::with_capacity(steps.len());
        for step in steps {
            match step {
                Step::Inst(mut inst) => {
                    for arg in &mut inst.args {
                        *arg = self.value(*arg, inst.line, &mut statements);
                    }
                    for result in &mut inst.results {
                        *result = self.define(*result, inst.kind.result_width());
                    }
                    statements.push(Statement::Inst(inst));
                }
                Step::Copy { to, from, line } => {
                    self.current[to.index()] = Some(self.value(from, line, &mut statements))
                }
                Step::Nest(nest) => self.nest(nest, &mut statements)?,
                Step::Jump(jump) => {
                    exit = jump;
                    break;
                }
            }
        }
        let passes = self.pass(exit, line, &mut statements)?;
        Ok(Region { statements, exit, passes })
    }

    fn pass(&mut self, exit: Exit, line: u32, statements: &mut Vec<Statement>) -> Result<Vec<Value>> {
        let mut target = std::mem::take(&mut self.targets[exit as usize]);
        self.passes += target.variables.len();
        if self.passes > MAX_PASSES {
            let message = format!("the shader's ifs and loops pass on more than {MAX_PASSES} values");
            return Err(Error::new(message).at(Span { line, column: 1, length: 0 }));
        }
        let passes: Vec<Value> =
            target.variables.iter().map(|&var| self.value(var, line, statements)).collect();
        target.incoming.iter_mut().zip(&passes).for_each(|(incoming, &value)| incoming.push(value));
        self.targets[exit as usize] = target;
        Ok(passes)
    }

    fn nest(&mut self, nest: Nest, statements: &mut Vec<Statement>) -> Result<()> {
        let Nest { condition, arms: [first, second], assignments, end, line } = nest;
        let mut assigned = self.assignments[assignments].to_vec();
        assigned.sort_unstable();
        assigned.dedup();
        let chosen = |keep: &dyn Fn(&Variable) -> bool| {
            Target::new(assigned.iter().copied().filter(|var| keep(&self.variables[var.index()])).collect())
        };
        let leaving = chosen(&|variable| variable.is_named || variable.last_read > end);
        let carried = chosen(&|variable| variable.is_named);
        let before: Vec<_> = assigned.iter().map(|&var| (var, self.current[var.index()])).collect();
        let restore =
            |this: &mut Self| before.iter().for_each(|&(var, value)| this.current[var.index()] = value);

        let statement = if let Some(condition) = condition {
            let condition = self.value(condition, line, statements);
            let first_inner = self.next_value();
            let outer = self.swap(Exit::Yield, leaving);
            let first = self.region(first, Exit::Yield, line)?;
            restore(self);
            let arms = [first, self.region(second, Exit::Yield, line)?];
            restore(self);
            let leaving = self.swap(Exit::Yield, outer);
            Statement::If(If { condition, arms, results: self.results(leaving, first_inner), line })
        } else {
            let parameters = carried.variables.clone();
            let outer = [self.swap(Exit::Continue, carried), self.swap(Exit::Break, leaving)];
            let initial = self.pass(Exit::Continue, line, statements)?;
            let first_inner = self.next_value();
            let parameters: Vec<Value> =
                parameters.iter().map(|&var| self.define(var, Width::Word)).collect();
            let body = self.region(first, Exit::Continue, line)?;
            restore(self);
            let [outer_carried, outer_leaving] = outer;
            let (carried, leaving) =
                (self.swap(Exit::Continue, outer_carried), self.swap(Exit::Break, outer_leaving));
            let phis = parameters.iter().zip(carried.incoming);
            self.phis.extend(phis.map(|(&value, incoming)| Phi { value, incoming, first_inner }));
            Statement::Loop(Loop {
                parameters,
                initial,
                body,
                results: self.results(leaving, first_inner),
                line,
            })
        };
        statements.push(statement);
        Ok(())
    }

    fn next_value(&self) -> Value {
        Value(self.shader.widths.len() as u32)
    }

    fn swap(&mut self, exit: Exit, target: Target) -> Target {
        std::mem::replace(&mut self.targets[exit as usize], target)
    }

    /// There are none if no exit leads here.
    fn results(&mut self, target: Target, first_inner: Value) -> Vec<Value> {
        let reached =
            target.variables.into_iter().zip(target.incoming).filter(|(_, incoming)| !incoming.is_empty());
        let define = |(var, incoming)| {
            let value = self.define(var, Width::Word);
            self.phis.push(Phi { value, incoming, first_inner });
            value
        };
        reached.map(define).collect()
    }
}

/// Other lanes run this same shader, so a register that it does not write keeps its value.
fn find_inputs(writes: &Writes, region: &mut Region) {
    for statement in &mut region.statements {
        if let Statement::Inst(inst) = statement
            && let Kind::Effect(Effect::Read(reg)) = inst.kind
        {
            let may_change = match reg.bank {
                Bank::PixelOut => true,
                // Which lanes are valid, the registers that all tasks share, and the timers.
                Bank::Special => matches!(reg.number, 63 | 104..=111 | 160..),
                _ => reg.index.is_some() || writes.may_include(reg),
            };
            if !may_change {
                inst.kind = Kind::Input(reg);
            }
        }
        statement.regions_mut().iter_mut().for_each(|region| find_inputs(writes, region));
    }
}
