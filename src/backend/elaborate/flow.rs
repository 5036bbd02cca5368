//! Blocks, and the copies that carry values between them.
//!
//! Each join has variables that only copies touch, so those copies never depend on each other.

use super::Elaborator;
use crate::ir::{Exit, If, Loop, Region, Statement, Value};
use crate::isa::Condition;
use crate::mir::{Block, Flow, Kind, Op, Operand, Split};

/// An `if` or a loop that has begun and not ended.
pub struct Open {
    before: usize,
    /// The variables for its results, and for a loop's parameters.
    results: Vec<Operand>,
    parameters: Option<Vec<Operand>>,
    /// The blocks that lead to its end.
    leaving: Vec<usize>,
    divergent: bool,
    /// Registers that inactive lanes must keep for their neighbours.
    kept: Vec<Operand>,
    /// The parts before it in its region.
    flow: Vec<Flow>,
}

impl Elaborator<'_> {
    pub(super) fn body(&mut self, body: &Region) -> Vec<Flow> {
        self.begin_block(None, &[]);
        self.statements(body);
        std::mem::take(&mut self.program.flow)
    }

    /// `program.flow` is that of the innermost region while it is built.
    fn begin_block(&mut self, dominator: Option<usize>, predecessors: &[usize]) {
        let (block, divergent) =
            (self.program.blocks.len(), self.open.last().is_some_and(|open| open.divergent));
        self.program.blocks.push(Block { dominator, divergent, ..Block::new(Vec::new()) });
        predecessors.iter().for_each(|&before| self.program.blocks[before].successors.push(block));
        self.program.flow.push(Flow::Block(block));
        (self.indices, self.p0) = Default::default();
    }

    fn statements(&mut self, region: &Region) {
        for statement in &region.statements {
            match statement {
                Statement::Inst(inst) => self.inst(inst),
                Statement::If(branch) => self.branch(branch),
                Statement::Loop(repeat) => self.repeat(repeat),
            }
        }
    }

    fn variables(&mut self, count: usize) -> Vec<Operand> {
        (0..count).map(|_| self.temporary()).collect()
    }

    fn pass(&mut self, values: &[Value], variables: &[Operand]) {
        for (&value, &variable) in values.iter().zip(variables) {
            let source = self.operand(value);
            self.push(Op::copy(variable, source));
        }
    }

    fn receive(&mut self, values: &[Value], variables: &[Operand]) {
        for (&value, &variable) in values.iter().zip(variables) {
            let copy = self.temporary();
            self.push(Op::copy(copy, variable));
            self.define(&[value], &[copy]);
        }
    }

    fn begin(&mut self, results: Vec<Operand>, parameters: Option<Vec<Operand>>, divergent: bool) {
        let (before, flow) = (self.block(), std::mem::take(&mut self.program.flow));
        self.open.push(Open {
            before,
            results,
            parameters,
            leaving: Vec::new(),
            divergent,
            kept: Vec::new(),
            flow,
        });
    }

    fn end(&mut self, part: Flow, results: &[Value]) {
        let Some(open) = self.open.pop() else { return };
        self.program.flow = open.flow;
        self.program.flow.push(part);
        self.begin_block(Some(open.before), &open.leaving);
        if !open.kept.is_empty() {
            self.push(Op::new(Kind::Keep, &open.kept, &[]));
        }
        self.receive(results, &open.results);
    }

    /// A region of the innermost open statement, which `fill` gives its code.
    fn nested(&mut self, exit: Exit, passes: &[Value], fill: impl FnOnce(&mut Self)) -> Vec<Flow> {
        let (innermost, outer_scope) = (self.open.len() - 1, self.scope.len());
        let before = self.open[innermost].before;
        self.begin_block(Some(before), &[before]);
        fill(self);
        let innermost_loop = self.open.iter().rposition(|open| open.parameters.is_some());
        let target = innermost_loop.filter(|_| exit != Exit::Yield).unwrap_or(innermost);
        let (block, open) = (self.block(), &mut self.open[target]);
        let variables = if exit == Exit::Continue {
            self.program.blocks[block].successors.push(open.before + 1);
            open.parameters.clone().unwrap_or_default()
        } else {
            open.leaving.push(block);
            open.results.clone()
        };
        self.pass(passes, &variables);
        self.scope.drain(outer_scope..).for_each(|class| self.held[usize::from(class)] = None);
        match exit {
            Exit::Yield => {}
            Exit::Break => self.program.flow.push(Flow::Break),
            Exit::Continue => self.program.flow.push(Flow::Continue),
        }
        std::mem::take(&mut self.program.flow)
    }

    fn branch(&mut self, branch: &If) {
        self.line = branch.line;
        let results = self.variables(branch.results.len());
        // An arm that only passes values on needs no code, if the other overwrites them.
        let idle = branch.arms.iter().rposition(|arm| arm.statements.is_empty() && arm.exit == Exit::Yield);
        if let Some(arm) = idle {
            self.pass(&branch.arms[arm].passes, &results);
        }
        let condition = self.test(branch.condition);
        let split = if self.uniform.next() == Some(true) { Split::Uniform } else { Split::Divergent };
        self.begin(results, None, split != Split::Uniform);
        let arms = [0, 1].map(|number| {
            let arm = &branch.arms[number];
            let passes = if idle == Some(number) { &[] } else { &arm.passes[..] };
            self.nested(arm.exit, passes, |this| this.statements(arm))
        });
        self.end(Flow::If { condition, arms, split }, &branch.results);
    }

    fn repeat(&mut self, repeat: &Loop) {
        self.line = repeat.line;
        let (parameters, results) =
            (self.variables(repeat.parameters.len()), self.variables(repeat.results.len()));
        self.pass(&repeat.initial, &parameters);
        let (uniform, first) = (self.uniform.next() == Some(true), self.block() + 1);
        self.begin(results, Some(parameters.clone()), !uniform);
        let body = self.nested(repeat.body.exit, &repeat.body.passes, |this| {
            this.receive(&repeat.parameters, &parameters);
            this.statements(&repeat.body);
        });
        let last = self.block();
        self.program.blocks[first..].iter_mut().for_each(|block| block.loops.insert(0, (first, last)));
        self.end(Flow::Loop { body, uniform }, &repeat.results);
    }

    /// One lane that meets the condition makes an `any` true, and one that fails it makes an `all` false.
    pub(super) fn vote(&mut self, all: bool, word: Value, result: Value) {
        let words = [Operand::ZERO, Operand::constant(u32::MAX)];
        let variable = self.temporary();
        self.push(Op::copy(variable, words[usize::from(!all)]));
        let condition = self.test(word);
        self.begin(vec![variable], None, true);
        let unanimous = Op::copy(variable, words[usize::from(all)]);
        let arms = [
            self.nested(Exit::Yield, &[], |_| ()),
            self.nested(Exit::Yield, &[], |this| this.push(unanimous)),
        ];
        let condition = if all { Condition::opposite(condition) } else { condition };
        self.end(Flow::If { condition, arms, split: Split::Vote }, &[result]);
    }

    /// Copies a word that an op reads in the neighbouring lanes too. If it was computed before some of them
    /// became inactive, the copy is made then, and they keep it.
    pub(super) fn copy_for_quad(&mut self, to: Operand, from: Operand) {
        let home = from.vreg().and_then(|vreg| self.homes.get(vreg.index()));
        match self
            .open
            .iter_mut()
            .find(|open| open.divergent && home.is_some_and(|&home| home <= open.before))
        {
            Some(open) => {
                open.kept.push(to);
                self.program.blocks[open.before].code.push(Op { line: self.line, ..Op::copy(to, from) });
            }
            None => self.push(Op::copy(to, from)),
        }
    }
}
