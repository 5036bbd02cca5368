//! The statistics of a binary.

use super::{Alu, BranchKind, Condition, Field, Group, Opcode};

/// What a binary costs. A cycle is one issue of a group: no latency is public.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Census {
    /// The encoded size, with padding.
    pub bytes: u32,
    /// Instruction groups, as Mesa's statistics count them.
    pub groups: u32,
    /// Groups, with a repeat of n counted as n.
    pub cycles: u32,
    /// Groups of the main ALU and the backend.
    pub main_groups: u32,
    /// Groups of the bitwise ALU.
    pub bitwise_groups: u32,
    /// Groups of the control unit.
    pub control_groups: u32,
    /// The fewest cycles from start to end, with no branch back taken.
    pub shortest_path: u32,
    /// The most cycles from start to end, with each loop run once.
    pub longest_path: u32,
}

impl Census {
    pub(crate) fn of(groups: &[Group]) -> Self {
        let of_unit = |alu| groups.iter().filter(|group| group.alu == alu).count() as u32;
        let offsets = offsets(groups);
        let (shortest_path, longest_path) = paths(groups, &offsets);
        Self {
            bytes: offsets[groups.len()] as u32,
            groups: groups.len() as u32,
            cycles: groups.iter().map(|group| u32::from(group.repeat)).sum(),
            main_groups: of_unit(Alu::Main),
            bitwise_groups: of_unit(Alu::Bitwise),
            control_groups: of_unit(Alu::Control),
            shortest_path,
            longest_path,
        }
    }
}

/// How many groups load from memory.
pub fn loads(groups: &[Group]) -> u32 {
    groups.iter().filter(|group| group.find(Opcode::Ld).is_some()).count() as u32
}

/// Where each group starts, and then where the last one ends. A group with no encoding takes no room.
pub fn offsets(groups: &[Group]) -> Vec<usize> {
    let ends = groups.iter().scan(0, |offset, group| {
        *offset += group.size().unwrap_or(0);
        Some(*offset)
    });
    std::iter::once(0).chain(ends).collect()
}

/// For each relative branch that lands on a group or on the end, the number of that group.
pub fn branch_targets(groups: &[Group]) -> Vec<Option<usize>> {
    targets(groups, &offsets(groups))
}

fn targets(groups: &[Group], offsets: &[usize]) -> Vec<Option<usize>> {
    let target = |(group, offset): (&Group, &usize)| {
        let branch = group.find(Opcode::Br).filter(|branch| !branch.has(Field::Absolute))?;
        offsets.binary_search(&offset.checked_add_signed(branch.get(Field::Offset) as i32 as isize)?).ok()
    };
    groups.iter().zip(offsets).map(target).collect()
}

fn always_branches(group: &Group) -> bool {
    let plain = group.find(Opcode::Br).is_some_and(|br| br.is(Field::Branch, BranchKind::Plain));
    plain && matches!(group.condition, Condition::Enabled | Condition::All)
}

/// Without its branches back, a program is acyclic, so one pass from the end finds both paths.
fn paths(groups: &[Group], offsets: &[usize]) -> (u32, u32) {
    let mut to_end = vec![(0, 0); groups.len() + 1];
    for (at, target) in targets(groups, offsets).into_iter().enumerate().rev() {
        let group = &groups[at];
        let next = if group.end { (0, 0) } else { to_end[at + 1] };
        let (shortest, longest) = match target.filter(|&target| target > at).map(|target| to_end[target]) {
            Some(taken) if always_branches(group) => taken,
            Some(taken) => (next.0.min(taken.0), next.1.max(taken.1)),
            None => next,
        };
        to_end[at] = (shortest + u32::from(group.repeat), longest + u32::from(group.repeat));
    }
    to_end[0]
}
