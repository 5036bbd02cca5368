//! How many temps hold a value at each group of a binary.
//!
//! A write spares inactive lanes, so liveness follows one lane's own path. A *state* is a group together with
//! the lane's mask counter, and only the states in which the lane is active read and write its registers.

use std::collections::VecDeque;
use std::mem::replace;

use indexmap::IndexSet;

use crate::isa::{self, Bank, BranchKind, Condition, Field, Group, Instr, MaskCondition, Opcode, Phase, Reg};
use crate::sim::{Circuit, Gate};

/// Far more states than a shader has. It bounds the walk through a binary whose masks do not pair.
const MAX_STATES: usize = 1 << 21;

/// A set of temps.
#[derive(Clone, Copy, Default, PartialEq)]
struct Temps([u128; 2]);

impl Temps {
    fn insert(&mut self, first: Option<Reg>, count: usize) {
        let Some(first) = first.filter(|reg| reg.bank == Bank::Temp) else { return };
        for number in (usize::from(first.number)..256).take(count) {
            self.0[number / 128] |= 1 << (number % 128);
        }
    }

    fn combine(self, other: Self, op: fn(u128, u128) -> u128) -> Self {
        Self([0, 1].map(|half| op(self.0[half], other.0[half])))
    }

    fn union(self, other: Self) -> Self {
        self.combine(other, |ours, theirs| ours | theirs)
    }

    fn intersection(self, other: Self) -> Self {
        self.combine(other, |ours, theirs| ours & theirs)
    }

    fn len(self) -> u32 {
        self.0.iter().map(|half| half.count_ones()).sum()
    }
}

#[derive(Clone, Copy, Default)]
struct Access {
    reads: Temps,
    writes: Temps,
    /// Those writes that take place whatever p0 is.
    kills: Temps,
}

impl Access {
    fn of(group: &Group) -> Self {
        let mut access = Self::default();
        let circuit = Circuit::new(group).unwrap_or_default();
        for node in circuit.nodes.iter().filter(|node| node.is_live) {
            access.reads.insert(if let Gate::Read(reg) = node.gate { Some(reg) } else { None }, 1);
        }
        circuit.writes.iter().for_each(|&(reg, _)| access.writes.insert(Some(reg), 1));
        match group.op(Phase::Backend).or(group.op(Phase::Control)) {
            Some(instr) if instr.op.is_request() => access.add_request(group, instr),
            Some(instr) if instr.op.is_mask_op() => {
                group.sources.iter().for_each(|&reg| access.reads.insert(reg, 1))
            }
            _ => {}
        }
        if matches!(group.condition, Condition::Enabled | Condition::All) {
            access.kills = access.writes;
        }
        access
    }

    fn add_request(&mut self, group: &Group, instr: Instr) {
        let count = instr.get(Field::Count) as usize;
        let named = |field| {
            instr.takes(field).then(|| group.sources.get(instr.get(field) as usize).copied()?).flatten()
        };
        self.reads.insert(named(Field::AddressSlot), if instr.op == Opcode::Atomic { 3 } else { 2 });
        self.reads.insert(named(Field::CountSlot), 1);
        self.reads.insert(named(Field::MaskSlot), 1);
        match instr.op {
            Opcode::Ld | Opcode::Fitr => self.writes.insert(group.sources[3], count),
            Opcode::Ditr => self.writes.insert(Some(Reg::temp(instr.get(Field::Dest) as u16)), count),
            Opcode::St | Opcode::StTiled => self.reads.insert(named(Field::DataSlot), count),
            Opcode::Atomic => self.writes.insert(named(Field::DataSlot), 1),
            Opcode::Smp => {
                [4, instr.sample_inputs(), 4]
                    .iter()
                    .zip(group.sources)
                    .for_each(|(&words, reg)| self.reads.insert(reg, words));
                self.writes.insert(group.sources[4], instr.sample_outputs());
            }
            _ => {}
        }
    }
}

/// The counters that a lane may have after a mask op; for a loop's test, if some lane goes on. 0 is active.
fn counters_after(group: &Group, instr: Instr, counter: u32) -> Vec<u32> {
    let adjust = instr.get(Field::Adjust);
    let when = instr.choice(Field::When).unwrap_or(MaskCondition::Never);
    let is_asked = instr.op != Opcode::Cndend && counter == u32::from(instr.op == Opcode::Cndef);
    let if_met = match instr.op {
        // The count is a constant, or the previous group has loaded it. If loaded, any large count will do.
        Opcode::Cndsm => group.sources[2]
            .filter(|reg| reg.bank == Bank::Const)
            .and_then(|reg| isa::constant_value(reg.number))
            .unwrap_or(32),
        _ => 0,
    };
    let otherwise: &[u32] = match instr.op {
        Opcode::Cndst => &[counter.saturating_add(adjust)],
        Opcode::Cndend => &[counter.saturating_sub(adjust)],
        Opcode::Cndef | Opcode::Cndlt if counter == 0 => &[adjust],
        _ => &[counter],
    };
    let met = (is_asked && when != MaskCondition::Never).then_some(if_met);
    let is_certain = is_asked && when == MaskCondition::Always;
    met.into_iter().chain(otherwise.iter().copied().filter(|_| !is_certain)).collect()
}

/// The states that may follow one.
fn successors(groups: &[Group], targets: &[Option<usize>], (at, counter): (usize, u32)) -> Vec<(usize, u32)> {
    let group = &groups[at];
    let next_target = targets.get(at + 1).copied().flatten();
    let mut next = match (group.op(Phase::Control), targets[at], next_target) {
        // A loop's test decides the branch after it too. Taken apart, they would let an inactive lane leave with the
        // loop's masks still open, and its counter would grow with each pass of an outer loop.
        (Some(test), _, Some(top)) if test.op == Opcode::Cndlt => {
            let going_on = counters_after(group, test, counter).into_iter().map(|counter| (top, counter));
            let leaving = (at + 2, counter.saturating_sub(test.get(Field::Adjust)));
            let through_branch = |(to, counter)| (if counter == 0 { at + 1 } else { to }, counter);
            going_on.chain([leaving]).map(through_branch).collect()
        }
        (Some(instr), ..) if instr.op.is_mask_op() => {
            counters_after(group, instr, counter).into_iter().map(|counter| (at + 1, counter)).collect()
        }
        (Some(branch), Some(target), _) => {
            let is_unconditional = matches!(group.condition, Condition::Enabled | Condition::All);
            match branch.choice(Field::Branch) {
                Some(BranchKind::Plain) if is_unconditional => vec![(target, counter)],
                Some(BranchKind::AnyEnabled) if counter == 0 => vec![(target, counter)],
                Some(BranchKind::NoneEnabled) if counter == 0 => vec![(at + 1, counter)],
                _ => vec![(at + 1, counter), (target, counter)],
            }
        }
        _ => vec![(at + 1, counter)],
    };
    // A counter counts the open masks, so no true one is larger than this.
    next.retain(|&(at, counter)| at < groups.len() && counter as usize <= 2 * groups.len().min(512));
    next
}

/// For each group, the temps that it writes or that hold a value for a later one, in a lane that runs it.
pub fn live_temps(groups: &[Group]) -> Vec<u32> {
    liveness(groups).into_iter().map(|(held, writes)| held.union(writes).len()).collect()
}

/// For each group, whether it writes temps and no later group reads any of them.
pub fn unread_writes(groups: &[Group]) -> Vec<bool> {
    let is_unread = |(held, writes): (Temps, Temps)| writes.len() > 0 && held.intersection(writes).len() == 0;
    liveness(groups).into_iter().map(is_unread).collect()
}

/// The states that a lane can reach, and for each the places of those that may follow it.
pub(super) fn walk(groups: &[Group]) -> (IndexSet<(usize, u32)>, Vec<Vec<usize>>) {
    let targets = isa::branch_targets(groups);
    let mut states: IndexSet<(usize, u32)> = groups.first().map(|_| (0, 0)).into_iter().collect();
    let mut edges: Vec<Vec<usize>> = Vec::new();
    while let Some(&state) = states.get_index(edges.len()) {
        let next = if states.len() < MAX_STATES { successors(groups, &targets, state) } else { Vec::new() };
        edges.push(next.into_iter().map(|state| states.insert_full(state).0).collect());
    }
    (states, edges)
}

/// For each group, the temps that hold a value for a later one, and those that it writes.
fn liveness(groups: &[Group]) -> Vec<(Temps, Temps)> {
    let (states, edges) = walk(groups);
    let accesses: Vec<Access> = groups.iter().map(Access::of).collect();
    let access = |state: usize| {
        let (at, counter) = states[state];
        if counter == 0 || groups[at].condition == Condition::All { accesses[at] } else { Access::default() }
    };
    let mut reversed = vec![Vec::new(); edges.len()];
    for (state, next) in edges.iter().enumerate() {
        next.iter().for_each(|&next| reversed[next].push(state));
    }

    // Two predicated writes may define a register between them, so one counts only where it may have been written.
    let written = propagate(&edges, 0..edges.len(), |state, before| before.union(access(state).writes));
    let needed = propagate(&reversed, (0..edges.len()).rev(), |state, after| {
        let Access { reads, kills, .. } = access(state);
        after.combine(kills, |needed, kills| needed & !kills).union(reads)
    });
    let mut live = vec![Default::default(); groups.len()];
    for (state, &(at, _)) in states.iter().enumerate().filter(|(_, (_, counter))| *counter == 0) {
        let writes = accesses[at].writes;
        live[at] = (needed[state].intersection(written[state].union(writes)), writes);
    }
    live
}

/// Solves a data-flow problem with a worklist. Gives for each state the union of what flows into it.
fn propagate(
    edges: &[Vec<usize>],
    order: impl Iterator<Item = usize>,
    transfer: impl Fn(usize, Temps) -> Temps,
) -> Vec<Temps> {
    let (mut inputs, mut is_pending) = (vec![Temps::default(); edges.len()], vec![true; edges.len()]);
    let mut pending: VecDeque<usize> = order.collect();
    while let Some(state) = pending.pop_front() {
        is_pending[state] = false;
        let output = transfer(state, inputs[state]);
        for &next in &edges[state] {
            let merged = inputs[next].union(output);
            if replace(&mut inputs[next], merged) != merged && !replace(&mut is_pending[next], true) {
                pending.push_back(next);
            }
        }
    }
    inputs
}
