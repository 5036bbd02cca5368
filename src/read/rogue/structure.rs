//! Turns a reducible flow graph into ifs and loops, with no block copied.
//!
//! A block is placed as soon as every branch into it has been. Lanes on their way to a block that is yet to
//! be placed keep its number in a variable, and skip the blocks in between by testing it. Where the graph is
//! already shaped like ifs and loops no such test is needed, and the variable is dropped as unused.

use std::collections::BTreeMap;

use super::flow::{Graph, Lanes, Onward};
use super::lower::Call;
use super::ops;
use super::syntax::{Instruction, Place};
use super::table::Class;
use crate::error::Result;
use crate::ir::{Effect, Exit};
use crate::numerics::{Op, Relation, TestType};
use crate::read::builder::{Builder, Name};

/// The blocks that lanes may be on their way to, each with how many of its branches have been placed.
type Pending = BTreeMap<usize, usize>;

fn merge(into: &mut Pending, other: Pending) {
    for (block, branches) in other {
        *into.entry(block).or_default() += branches;
    }
}

struct Structurer<'r, 'a> {
    graph: &'r Graph<'r, 'a>,
    builder: &'r mut Builder<'a>,
    /// By block: whether vertex outputs may follow it.
    outputs_follow: Vec<bool>,
    /// The header of each open loop, and where its breaks lead.
    loops: Vec<(usize, Pending)>,
}

fn is_vertex_output(instruction: &Instruction<'_>) -> bool {
    let is_output =
        |place| matches!(place, Place::Registers(registers) if registers.class == Class::VertexOut);
    instruction.row.name.starts_with("uvsw.emit")
        || instruction.operands.first().is_some_and(|operand| is_output(operand.place))
}

pub fn build<'a>(graph: &Graph<'_, 'a>, builder: &mut Builder<'a>) -> Result<()> {
    let mut structurer =
        Structurer { graph, builder, outputs_follow: graph.leads_to(is_vertex_output), loops: Vec::new() };
    structurer.sequence(Pending::from([(0, 1)])).map(drop)
}

impl<'a> Structurer<'_, 'a> {
    fn is_in_loop(&self, block: usize) -> bool {
        self.loops.last().is_none_or(|(header, _)| self.graph.loops[header][block])
    }

    fn is_header(&self, block: usize) -> bool {
        self.loops.last().is_some_and(|&(header, _)| header == block)
    }

    /// Places every block that can be placed here, and gives what is then pending.
    fn sequence(&mut self, mut pending: Pending) -> Result<Pending> {
        loop {
            let is_ready = |&(&block, &branches): &(&usize, &usize)| {
                let is_code = block < self.graph.blocks.len();
                is_code
                    && branches == self.graph.entries[block]
                    && self.is_in_loop(block)
                    && !self.is_header(block)
            };
            let Some((&block, _)) = pending.iter().find(is_ready) else { return Ok(pending) };
            pending.remove(&block);
            if pending.is_empty() {
                pending = self.place(block)?;
                continue;
            }
            self.builder.line = self.graph.blocks[block].instructions[0].line;
            self.open_if_bound(Relation::Eq, block)?;
            let onward = self.place(block).and_then(|onward| self.sequence(onward))?;
            self.builder.close()?;
            merge(&mut pending, onward);
        }
    }

    fn open_if_bound(&mut self, relation: Relation, block: usize) -> Result<()> {
        let args = [self.builder.get(Name::NextBlock), self.builder.constant(block as u32)];
        let condition = self.builder.op(Op::compare(relation, TestType::U32), &args);
        self.builder.open(Some(condition))
    }

    fn place(&mut self, block: usize) -> Result<Pending> {
        if !self.graph.loops.contains_key(&block) {
            return self.block(block);
        }
        self.builder.line = self.graph.blocks[block].instructions[0].line;
        self.builder.open(None)?;
        self.loops.push((block, Pending::new()));
        // What is left came out of an inner loop, bound for this one's header or for a block outside it.
        let mut left = self.block(block).and_then(|onward| self.sequence(onward))?;
        let goes_round = left.remove(&block).is_some();
        if goes_round && !left.is_empty() {
            self.open_if_bound(Relation::Ne, block)?;
            self.builder.jump(Exit::Break)?;
            self.builder.close()?;
        } else if !left.is_empty() {
            self.builder.jump(Exit::Break)?;
        }
        self.builder.close()?;
        merge(&mut left, self.loops.pop().unwrap_or_default().1);
        Ok(left)
    }

    fn jump_to(&self, target: usize) -> Option<Exit> {
        if self.is_header(target) {
            Some(Exit::Continue)
        } else {
            (!self.is_in_loop(target)).then_some(Exit::Break)
        }
    }

    fn branch(&mut self, target: usize) -> Result<Pending> {
        let number = self.builder.constant(target as u32);
        self.builder.set(Name::NextBlock, number);
        let pending = Pending::from([(target, 1)]);
        let Some(exit) = self.jump_to(target) else { return Ok(pending) };
        if let (Exit::Break, Some((_, breaks))) = (exit, self.loops.last_mut()) {
            merge(breaks, pending);
        }
        self.builder.jump(exit).map(|()| Pending::new())
    }

    fn block(&mut self, number: usize) -> Result<Pending> {
        let block = &self.graph.blocks[number];
        // The last instruction may write p0, and its own condition looks at p0 as it was.
        let mut condition = None;
        let last_output = block.instructions.iter().rposition(is_vertex_output);
        for (at, instruction) in block.instructions.iter().enumerate() {
            self.builder.line = instruction.line;
            condition = instruction.condition.map(|(text, wanted)| self.builder.predicate(wanted, text));
            let outputs_follow = self.outputs_follow[number] || last_output.is_some_and(|last| at < last);
            condition.map(|condition| self.builder.open(Some(condition))).transpose()?;
            ops::lower(&mut Call { builder: self.builder, instruction, outputs_follow })?;
            condition.map(|_| self.builder.close_predicated()).transpose()?;
        }
        let (lanes, [mut first, mut second], mut condition) = match (block.onward, condition) {
            (Onward::Either(lanes, targets), Some(condition)) => (lanes, targets, condition),
            (Onward::To(target) | Onward::Either(_, [target, _]), _) => return self.branch(target),
        };
        if lanes == Lanes::IfAny {
            condition = self.builder.effect(Effect::Vote { all: false }, &[condition], 1)[0];
        }
        // `if c { break }` leaves the rest of the loop unnested, and is the form that costs least.
        if self.jump_to(second) == Some(Exit::Break)
            || self.jump_to(second).is_some() && self.jump_to(first).is_none()
        {
            (first, second) = (second, first);
            condition = self.builder.compare_to_zero(Relation::Eq, TestType::U32, condition);
        }
        self.builder.open(Some(condition))?;
        let mut pending = self.branch(first).and_then(|onward| self.sequence(onward))?;
        if self.jump_to(first).is_some() {
            self.builder.close()?;
            return self.branch(second);
        }
        self.builder.otherwise()?;
        merge(&mut pending, self.branch(second).and_then(|onward| self.sequence(onward))?);
        self.builder.close().map(|()| pending)
    }
}
