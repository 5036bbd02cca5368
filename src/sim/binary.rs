//! A binary made ready to run, and the obligations that can be checked without running it.

use std::collections::BTreeSet;

use super::circuit::Circuit;
use super::interface::{Allocation, check_feedback};
use super::{Fault, Faulty, Options, precision};
use crate::ir::{Effect, Kind, Shader, SharedWords, Stage};
use crate::isa::{
    self, Bank, BranchKind, Condition, DataSize, Field, Forms, Group, Instr, Opcode, Phase, Reg,
};

pub struct Slot {
    pub group: Group,
    pub circuit: Circuit,
    /// The backend or control op.
    pub action: Option<Instr>,
    /// The group that a branch goes to.
    pub target: usize,
}

pub struct Binary {
    pub slots: Vec<Slot>,
    /// How many temps and vertex inputs may be used.
    pub temps: u32,
    pub vertex_inputs: u32,
}

/// The target of each branch, and its group.
type Jumps = BTreeSet<(usize, usize)>;

fn ensure(holds: bool, message: impl FnOnce() -> String) -> Faulty<()> {
    if holds { Ok(()) } else { Err(Fault::new(message())) }
}

impl Binary {
    /// Holds the groups to all that they owe this shader.
    pub fn new(shader: &Shader, groups: &[Group], options: &Options) -> Faulty<Self> {
        let allocation = Allocation::new(shader, options);
        let binary = Self::without_ir(groups, allocation.temps, allocation.vertex_inputs.into())?;
        for (at, slot) in (0..).zip(&binary.slots) {
            allocation
                .check(&slot.group)
                .and_then(|()| slot.check(shader, options))
                .map_err(|fault| fault.in_group(at))?;
        }
        check_feedback(shader, groups)?;
        precision::check_kinds(shader, groups)?;
        check_states(shader, groups)?;
        Ok(binary)
    }

    /// Holds the groups only to what any binary must keep, whatever it was compiled from.
    pub fn without_ir(groups: &[Group], temps: u32, vertex_inputs: u32) -> Faulty<Self> {
        let offsets = isa::offsets(groups);
        let mut binary = Self { slots: Vec::with_capacity(groups.len()), temps, vertex_inputs };
        for (at, &group) in groups.iter().enumerate() {
            binary.slots.push(Slot::new(group, at, &offsets).map_err(|fault| fault.in_group(at as u32))?);
        }
        let is_branch = |slot: &Slot| slot.action.is_some_and(|instr| instr.op == Opcode::Br);
        let branches = binary.slots.iter().enumerate().filter(|(_, slot)| is_branch(slot));
        let jumps: Jumps = branches.map(|(from, slot)| (slot.target, from)).collect();
        for at in 0..binary.slots.len() {
            binary.check_place(at, groups, &jumps).map_err(|fault| fault.in_group(at as u32))?;
        }
        Ok(binary)
    }

    fn check_place(&self, at: usize, groups: &[Group], jumps: &Jumps) -> Faulty<()> {
        let group = &groups[at];
        if at + 1 == self.slots.len() {
            ensure(group.end, || "the last group lacks the end flag".into())?;
            ensure(isa::is_end_aligned(groups), || {
                "the last group's offset and size are not aligned to 8 bytes".into()
            })?;
        } else {
            ensure(!group.end, || "the end flag comes before the last group".into())?;
        }
        if group.find(Opcode::Ditr).is_some() {
            ensure(!self.was_in_use(at, jumps), || {
                "ditr lacks its fence before it, and its registers may be in use".into()
            })?;
            ensure(self.is_fence(at + 1), || "ditr lacks its fence after it".into())?;
        }
        Ok(())
    }

    /// Whether some path to a `ditr` touches its registers after the last fence, or with no fence on the way.
    fn was_in_use(&self, ditr: usize, jumps: &Jumps) -> bool {
        let written = self.slots[ditr].group.temps().next().unwrap_or_default();
        let (mut seen, mut pending) = (vec![false; self.slots.len()], vec![ditr]);
        while let Some(at) = pending.pop() {
            let jumps = jumps.range((at, 0)..(at + 1, 0)).map(|&(_, from)| from);
            for before in at.checked_sub(1).into_iter().chain(jumps) {
                let ends_fence = before >= 2 && self.is_fence(before - 2);
                if ends_fence || std::mem::replace(&mut seen[before], true) {
                    continue;
                }
                if self.slots[before]
                    .group
                    .temps()
                    .any(|used| used.start < written.end && written.start < used.end)
                {
                    return true;
                }
                pending.push(before);
            }
        }
        false
    }

    /// Whether these groups rewrite p0, and then branch to the next group on p0 and on !p0.
    fn is_fence(&self, first: usize) -> bool {
        let Some([rewrite, ..]) = self.slots.get(first..first + 3) else { return false };
        let branches_on = |at: usize, condition| {
            let slot = &self.slots[at];
            let is_plain =
                |instr: Instr| instr.op == Opcode::Br && instr.is(Field::Branch, BranchKind::Plain);
            slot.action.is_some_and(is_plain) && slot.target == at + 1 && slot.group.condition == condition
        };
        rewrite.circuit.p0.is_some()
            && matches!(rewrite.group.condition, Condition::Enabled | Condition::All)
            && branches_on(first + 1, Condition::P0)
            && branches_on(first + 2, Condition::NotP0)
    }
}

impl Slot {
    fn new(group: Group, at: usize, offsets: &[usize]) -> Faulty<Self> {
        group.check(Forms::documented()).map_err(|why| Fault::new(format!("it is illegal: {why}")))?;
        let unknown =
            |name| Fault::new(format!("what `{name}` does is not public, so it cannot be simulated"));
        let action = group.op(Phase::Backend).or(group.op(Phase::Control));
        if let Some(instr) = action.filter(|&instr| !is_understood(instr)) {
            return Err(unknown(format!("{instr:?}")));
        }
        let mut target = 0;
        if let Some(branch) = group.find(Opcode::Br) {
            let offset = offsets[at].wrapping_add_signed(branch.get(Field::Offset) as i32 as isize);
            let found = offsets[..offsets.len() - 1].binary_search(&offset);
            target = found.map_err(|_| Fault::new("its branch does not lead to the start of a group"))?;
        }
        Ok(Self {
            circuit: Circuit::new(&group).map_err(|name| unknown(name.into()))?,
            group,
            action,
            target,
        })
    }

    fn check(&self, shader: &Shader, options: &Options) -> Faulty<()> {
        let (group, core) = (&self.group, options.core);
        let op = self.action.map(|instr| instr.op);
        if let Some(op @ (Opcode::Fitr | Opcode::Ditr)) = op {
            // The older compiler's IR has `fitr` on every core, and there it stays.
            let is_same =
                |kind| matches!(kind, Kind::Effect(Effect::Interpolate { instr, .. }) if instr.op == op);
            ensure(op == core.interpolation() || op == Opcode::Fitr && has(shader, is_same), || {
                format!("{core} does not interpolate with {}", op.info().name)
            })?;
        }
        let gives_feedback = |instr: Instr| {
            matches!(instr.op, Opcode::Alpha | Opcode::Depthf) && !instr.has(Field::NoFeedback)
        };
        let touches_pixels = group.registers().any(Reg::needs_overlap_check)
            || op == Some(Opcode::StTiled)
            || self.action.is_some_and(gives_feedback);
        let needs_check = touches_pixels && shader.stage == Stage::Fragment && !shader.skips_overlap_checks;
        ensure(group.overlap_check || !needs_check, || "it touches a pixel output without olchk".into())
    }
}

/// Mesa and the vendor name a sample's state only in shared registers, and nothing says that a copy would serve.
fn check_states(shader: &Shader, groups: &[Group]) -> Faulty<()> {
    let is_shared = |reg: Option<Reg>| reg.is_some_and(|reg| reg.bank == Bank::Shared);
    let has_copy = |group: &Group| {
        group.find(Opcode::Smp).is_some() && !(is_shared(group.sources[0]) && is_shared(group.sources[2]))
    };
    let Some(at) = groups.iter().position(has_copy) else { return Ok(()) };
    let (shared, mut is_computed) = (SharedWords::of(shader), false);
    shader
        .body
        .for_each_inst(&mut |inst| is_computed |= inst.states().any(|state| shared.run(state).is_none()));
    ensure(is_computed, || "its image or sampler state is not in shared registers".into())
        .map_err(|fault| fault.in_group(at as u32))
}

fn has(shader: &Shader, wanted: impl Fn(Kind) -> bool) -> bool {
    let mut found = false;
    shader.body.for_each_inst(&mut |inst| found |= wanted(inst.kind));
    found
}

/// The text of the first group that cannot be simulated, since what its op does is not public.
pub fn unknown_op(groups: &[Group]) -> Option<String> {
    let at = groups.iter().position(|group| group.ops().any(|(_, instr)| !is_understood(instr)))?;
    Some(isa::listing_lines(groups).swap_remove(at).text)
}

fn is_understood(instr: Instr) -> bool {
    match instr.op {
        Opcode::Movmsk | Opcode::Lapc | Opcode::Sbo => false,
        Opcode::Br => !instr.has(Field::Link) && !instr.has(Field::Absolute),
        Opcode::Alpha => instr.has(Field::NoFeedback) == instr.has(Field::WritesP0),
        Opcode::St | Opcode::StTiled | Opcode::StCounted => instr.is(Field::Size, DataSize::Word),
        _ => true,
    }
}
