//! Lowers `if`s and loops to predicates, branches and execution masks.
//!
//! Under masks each lane has a counter, and is active while that is zero. An `if` adds one to the counters of the
//! lanes that skip it, and a break sets a lane's to the number of masks between it and the loop's end.

use std::ops::RangeInclusive;

use crate::isa::{Alu, BranchKind, Condition, Field, Instr, MaskCondition, Opcode};
use crate::mir::{Access, Flow, Kind, Op, Packed, Split};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Item {
    Block(usize, Condition),
    /// A mask op on the counter with this number. One that starts the counter does not read it.
    Mask {
        instr: Instr,
        counter: usize,
        starts: bool,
    },
    /// Turns off the active lanes that meet the condition, with this in their counters.
    Deactivate {
        count: u32,
        counter: usize,
        condition: Condition,
    },
    Branch {
        kind: BranchKind,
        condition: Condition,
        label: usize,
    },
    Label(usize),
}

#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub items: Vec<Item>,
    /// The blocks during which each counter needs a register. Mask ops write it in inactive lanes too.
    pub counters: Vec<RangeInclusive<usize>>,
    pub labels: usize,
}

/// The most cycles that an arm may take and still be run, to no effect, when no lane wants it. A longer one gets a
/// branch around it.
#[derive(Clone, Copy, Debug)]
pub struct Branching {
    /// Where all lanes agree, the branch is taken whenever one lane skips the arm.
    pub uniform: u32,
    pub divergent: u32,
}

enum OpenLoop {
    Uniform {
        top: usize,
        end: usize,
    },
    /// The masks that were open in its body's outermost part, and how far its own raises the counters.
    Masked {
        masks: u32,
        adjust: u32,
    },
}

struct Lowerer<'a> {
    program: &'a Packed,
    layout: Layout,
    /// `None` is the naive lowering, which branches around every arm.
    branching: Option<Branching>,
    /// By label, how many branches lead there.
    arrivals: Vec<u32>,
    masks: u32,
    loops: Vec<OpenLoop>,
    /// Whether at least one lane is known to be active here.
    has_active_lane: bool,
}

pub fn lay_out(program: &Packed, branching: Option<Branching>) -> Layout {
    let mut lowerer = Lowerer {
        program,
        layout: Layout::default(),
        branching,
        arrivals: Vec::new(),
        masks: 0,
        loops: Vec::new(),
        has_active_lane: true,
    };
    lowerer.flow(&program.flow, Condition::Enabled);
    lowerer.layout
}

/// The first and the last block of some flow.
fn span(flow: &[Flow]) -> RangeInclusive<usize> {
    let mut blocks =
        flow.iter().filter_map(|part| if let Flow::Block(block) = part { Some(*block) } else { None });
    let first = blocks.next().unwrap_or(0);
    first..=blocks.next_back().unwrap_or(first)
}

fn exits(flow: &[Flow]) -> bool {
    matches!(flow.last(), Some(Flow::Break | Flow::Continue))
}

/// Whether an `if` in the flow, outside any inner loop, has an arm with this end.
fn has_arm(flow: &[Flow], ending: &impl Fn(&Flow) -> bool) -> bool {
    let ends_so = |arm: &Vec<Flow>| arm.last().is_some_and(ending) || has_arm(arm, ending);
    flow.iter().any(|part| matches!(part, Flow::If { arms, .. } if arms.iter().any(ends_so)))
}

fn mask_op(op: Opcode, condition: Condition, adjust: u32) -> Instr {
    let when = match condition {
        Condition::P0 => MaskCondition::P0,
        Condition::NotP0 => MaskCondition::NotP0,
        _ => MaskCondition::Always,
    };
    Instr::new(op).with(Field::When, when).with(Field::Adjust, adjust)
}

pub fn deactivate_op(condition: Condition) -> Instr {
    mask_op(Opcode::Cndsm, condition, 0)
}

impl<'a> Lowerer<'a> {
    fn ops(&self, flow: &[Flow]) -> impl Iterator<Item = &'a Op> + use<'a> {
        self.program.blocks[span(flow)].iter().flat_map(|block| block.steps().flatten())
    }

    fn is_idle(&self, arm: &[Flow]) -> bool {
        arm.len() == 1 && self.ops(arm).all(|op| op.kind == Kind::Keep)
    }

    fn is_long(&self, flow: &[Flow], split: Split) -> bool {
        let steps = self.program.blocks[span(flow)].iter().flat_map(|block| block.steps());
        let cycles: u32 = steps.map(|step| step[0].cycles()).sum();
        self.branching
            .is_none_or(|most| cycles > if split == Split::Uniform { most.uniform } else { most.divergent })
    }

    /// What such an op does when no lane runs is not known.
    fn needs_a_lane(&self, flow: &[Flow]) -> bool {
        self.ops(flow)
            .any(|op| op.has_instr(|instr| matches!(instr.op, Opcode::Mutex | Opcode::Wop | Opcode::Emitpix)))
    }

    fn can_predicate(&self, arm: &[Flow], split: Split) -> bool {
        let obeys = |op: &Op| {
            let is_collective = op.has_instr(|instr| {
                instr.op.info().phases[0].alu() == Alu::Control || instr.op == Opcode::Setl
            });
            !op.is_predicated() && !op.writes_p0() && !is_collective
        };
        span(arm).count() == 1
            && !self.is_long(arm, split)
            && !self.needs_a_lane(arm)
            && self.ops(arm).all(obeys)
    }

    fn label(&mut self) -> usize {
        self.layout.labels += 1;
        self.arrivals.push(0);
        self.layout.labels - 1
    }

    fn place(&mut self, label: usize) {
        let items = &mut self.layout.items;
        if matches!(items[..], [.., Item::Branch { label: to, .. }] if to == label) {
            self.arrivals[label] -= 1;
            items.pop();
        }
        // A conditional branch over a plain one is that one under the opposite condition.
        if let [
            ..,
            Item::Branch { kind: BranchKind::Plain, condition, label: over },
            Item::Branch { kind: BranchKind::Plain, condition: Condition::Enabled, label: to },
        ] = &mut items[..]
            && *over == label
            && *condition != Condition::Enabled
        {
            (*condition, *over) = (condition.opposite(), *to);
            self.arrivals[label] -= 1;
            items.pop();
        }
        if self.arrivals[label] > 0 {
            items.push(Item::Label(label));
        }
    }

    fn branch(&mut self, kind: BranchKind, condition: Condition, label: usize) {
        self.arrivals[label] += 1;
        self.layout.items.push(Item::Branch { kind, condition, label });
    }

    fn mask(&mut self, instr: Instr) {
        let starts = self.masks == 0;
        self.layout.items.push(Item::Mask { instr, counter: self.layout.counters.len() - 1, starts });
    }

    fn open_mask(&mut self, blocks: RangeInclusive<usize>, condition: Condition, adjust: u32) {
        self.layout.counters.extend((self.masks == 0).then_some(blocks));
        self.mask(mask_op(Opcode::Cndst, condition, adjust));
        self.masks += 1;
    }

    fn close_mask(&mut self, adjust: u32) {
        let end = |adjust| mask_op(Opcode::Cndend, Condition::Enabled, adjust);
        match self.layout.items.last_mut() {
            Some(Item::Mask { instr, .. }) if *instr == end(1) && adjust == 1 && self.branching.is_some() => {
                *instr = end(2)
            }
            _ => self.mask(end(adjust)),
        }
        self.masks -= 1;
    }

    fn flow(&mut self, flow: &[Flow], condition: Condition) {
        for part in flow {
            match part {
                Flow::Block(_) if self.is_idle(std::slice::from_ref(part)) => {}
                Flow::Block(block) => self.layout.items.push(Item::Block(*block, condition)),
                Flow::If { condition, arms, split } => self.choice(*condition, arms, *split),
                Flow::Loop { body, uniform: true } => self.uniform_loop(body),
                Flow::Loop { body, .. } => self.masked_loop(body),
                Flow::Break | Flow::Continue => self.leave(matches!(part, Flow::Break), condition),
            }
        }
    }

    fn leave(&mut self, breaks: bool, condition: Condition) {
        match self.loops.last() {
            Some(&OpenLoop::Uniform { top, end }) => {
                self.branch(BranchKind::Plain, condition, if breaks { end } else { top })
            }
            Some(&OpenLoop::Masked { masks, adjust }) => {
                let count = self.masks - masks + if breaks { adjust } else { 1 };
                self.layout.items.push(Item::Deactivate {
                    count,
                    counter: self.layout.counters.len() - 1,
                    condition,
                });
                self.has_active_lane = false;
            }
            None => {}
        }
    }

    fn choice(&mut self, condition: Condition, arms: &[Vec<Flow>; 2], split: Split) {
        let blocks = *span(&arms[0]).start()..=*span(&arms[1]).end();
        let mut rest = vec![(condition, &arms[0][..]), (condition.opposite(), &arms[1][..])];
        rest.retain(|(_, arm)| split == Split::Vote || !self.is_idle(arm));
        // The second arm may go first if no other lane can tell.
        let is_private = |arm| self.ops(arm).all(|op| op.access == Access::None);
        if matches!(rest[..], [first, second] if !self.can_predicate(first.1, split) && is_private(second.1))
            && split != Split::Vote
        {
            rest.reverse();
        }
        while let Some(&(condition, arm)) =
            rest.first().filter(|(_, arm)| split != Split::Vote && self.can_predicate(arm, split))
        {
            self.flow(arm, condition);
            rest.remove(0);
            if exits(arm) {
                if let Some((_, other)) = rest.first() {
                    self.flow(other, Condition::Enabled);
                }
                return;
            }
        }
        match split {
            _ if rest.is_empty() => {}
            Split::Uniform => self.uniform_arms(&rest),
            _ => self.masked_arms(blocks, &rest, split),
        }
    }

    fn uniform_arms(&mut self, arms: &[(Condition, &[Flow])]) {
        let (second, end) = (self.label(), self.label());
        self.branch(BranchKind::Plain, arms[0].0.opposite(), second);
        self.flow(arms[0].1, Condition::Enabled);
        if arms.len() > 1 && !exits(arms[0].1) {
            self.branch(BranchKind::Plain, Condition::Enabled, end);
        }
        self.place(second);
        if let Some((_, arm)) = arms.get(1) {
            self.flow(arm, Condition::Enabled);
        }
        self.place(end);
    }

    fn masked_arms(&mut self, blocks: RangeInclusive<usize>, arms: &[(Condition, &[Flow])], split: Split) {
        let (had_active_lane, carried) = (self.has_active_lane, self.label());
        self.open_mask(blocks, arms[0].0, 1);
        if split == Split::Vote {
            self.branch(BranchKind::AnyEnabled, Condition::Enabled, carried);
        }
        for (number, (_, arm)) in arms.iter().enumerate() {
            if number == 1 {
                self.mask(mask_op(Opcode::Cndef, Condition::Enabled, 1));
            }
            let end = self.label();
            self.has_active_lane =
                split != Split::Vote && (self.is_long(arm, split) || self.needs_a_lane(arm));
            if self.has_active_lane {
                self.branch(BranchKind::NoneEnabled, Condition::Enabled, end);
            }
            self.flow(arm, Condition::Enabled);
            self.place(end);
        }
        self.place(carried);
        self.close_mask(1);
        let is_exit = |part: &Flow| matches!(part, Flow::Break | Flow::Continue);
        self.has_active_lane =
            had_active_lane && !arms.iter().any(|(_, arm)| exits(arm) || has_arm(arm, &is_exit));
    }

    fn uniform_loop(&mut self, body: &[Flow]) {
        let (top, end) = (self.label(), self.label());
        self.layout.items.push(Item::Label(top));
        self.loops.push(OpenLoop::Uniform { top, end });
        self.flow(body, Condition::Enabled);
        self.loops.pop();
        self.place(end);
    }

    fn masked_loop(&mut self, body: &[Flow]) {
        let continues = has_arm(body, &|part| matches!(part, Flow::Continue));
        let (had_active_lane, adjust, top, end) =
            (self.has_active_lane, 1 + u32::from(continues), self.label(), self.label());
        self.open_mask(span(body), Condition::Enabled, adjust);
        if !had_active_lane && self.needs_a_lane(body) {
            self.branch(BranchKind::NoneEnabled, Condition::Enabled, end);
            self.has_active_lane = true;
        }
        self.layout.items.push(Item::Label(top));
        self.loops.push(OpenLoop::Masked { masks: self.masks, adjust });
        self.flow(if let [parts @ .., Flow::Continue] = body { parts } else { body }, Condition::Enabled);
        self.loops.pop();
        if continues {
            self.mask(mask_op(Opcode::Cndend, Condition::Enabled, 1));
            self.mask(mask_op(Opcode::Cndst, Condition::Enabled, 1));
        }
        self.branch(BranchKind::AnyEnabled, Condition::Enabled, top);
        self.place(end);
        self.close_mask(adjust);
        self.has_active_lane = had_active_lane;
    }
}
