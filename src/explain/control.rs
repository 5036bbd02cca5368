//! Finds input lines for the branches and mask ops, which neither compiler makes from an instruction of its input.

use crate::isa::{self, Alu, BranchKind, Condition, Field, Group, MaskCondition, Opcode, Phase};
use crate::sim::Circuit;

fn reads_p0(group: &Group) -> bool {
    let is_masked_by_p0 = |instr: isa::Instr| {
        instr.op.is_mask_op()
            && matches!(instr.choice(Field::When), Some(MaskCondition::P0 | MaskCondition::NotP0))
    };
    matches!(group.condition, Condition::P0 | Condition::NotP0)
        || group.op(Phase::Control).is_some_and(is_masked_by_p0)
}

/// Whether this is the branch around an arm that no lane runs, which follows the arm's mask op.
fn skips_idle_arm(group: &Group) -> bool {
    group.find(Opcode::Br).is_some_and(|branch| branch.is(Field::Branch, BranchKind::NoneEnabled))
}

/// A loop takes two levels of the mask: one for the lanes that break, and one for those that continue.
fn starts_loop(group: &Group) -> bool {
    group.find(Opcode::Cndst).is_some_and(|start| start.get(Field::Adjust) == 2)
}

/// Each group that has no lines takes those of the test that steers its `if` or its loop.
pub fn fill_lines(groups: &[Group], lines: &mut [Vec<u32>]) {
    let targets = isa::branch_targets(groups);
    // A fence branches on p0 too, but only to the next group.
    let is_decision = |at: &usize| {
        targets[*at] != Some(at + 1) && groups[*at].alu == Alu::Control && reads_p0(&groups[*at])
    };
    let decisions: Vec<usize> = (0..groups.len()).filter(is_decision).collect();
    let decision_from = |first: usize| decisions.get(decisions.partition_point(|&at| at < first)).copied();
    // The group whose lines each one takes.
    let mut leaders: Vec<Option<usize>> = vec![None; groups.len()];
    let (mut test, mut latest, mut open_masks) = (None, None, Vec::new());
    for (at, group) in groups.iter().enumerate() {
        let op = group.op(Phase::Control).map(|instr| instr.op);
        leaders[at] = match (op, targets[at]) {
            _ if !lines[at].is_empty() || group.end => None,
            (Some(_), _)
                if reads_p0(group)
                    && op != Some(Opcode::Cndlt)
                    && targets[at].is_none_or(|target| target > at) =>
            {
                test
            }
            (Some(Opcode::Br), Some(target)) if target <= at => {
                decision_from(target).filter(|&first| first < at).or(test)
            }
            // At the end of a pass, a loop wakes the lanes that continued, and closes its inner mask again.
            (Some(Opcode::Cndst), _) if !starts_loop(group) => at.checked_sub(1),
            (Some(Opcode::Cndst), _) => decision_from(at),
            (Some(Opcode::Cndef | Opcode::Cndend | Opcode::Cndlt), _) => open_masks.last().copied(),
            (Some(Opcode::Br | Opcode::Cndsm), _) if !skips_idle_arm(group) => latest,
            _ => at.checked_sub(1),
        };
        match op {
            Some(Opcode::Cndst) => open_masks.push(at),
            Some(Opcode::Cndend | Opcode::Cndlt) => _ = open_masks.pop(),
            _ => {}
        }
        latest = decision_from(at).filter(|&next| next == at).or(latest);
        test = Some(at).filter(|_| Circuit::new(group).is_ok_and(|circuit| circuit.p0.is_some())).or(test);
    }
    // A loop's start follows a later test, which only the first round gives its lines.
    for _ in 0..2 {
        for (at, leader) in leaders.iter().enumerate() {
            lines[at] = lines[leader.unwrap_or(at)].clone();
        }
    }
}
