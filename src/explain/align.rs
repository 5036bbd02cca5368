//! Estimates the input line of each of Mesa's groups.
//!
//! Mesa keeps the order of its input and gives each op a group, and so does the naive lowering, which knows its lines.
//! The two listings differ in little but registers and copies, so a diff of their ops pairs them.

use similar::{Algorithm, capture_diff_slices};

use super::live::unread_writes;
use crate::compile::Compiled;
use crate::isa::{Alu, Field, Group, Opcode, Phase};

/// How many groups on a copy's reader is looked for.
const READER_DISTANCE: usize = 64;

/// The op that a group is there for, and its immediate. A copy or a lone modifier has none.
fn purpose(group: &Group) -> Option<(Opcode, u32)> {
    let mut ops = group.ops().map(|(_, instr)| instr);
    let instr = match group.alu {
        Alu::Bitwise => group.find(Opcode::BitsImmediate).or(ops.next_back()),
        _ => group
            .op(Phase::Backend)
            .or(group.find(Opcode::Tst))
            .or(ops.find(|instr| instr.op != Opcode::Mbyp)),
    }?;
    Some(match instr.op {
        Opcode::BitsImmediate => (instr.op, instr.get(Field::Immediate)),
        Opcode::UvswWriteEnd => (Opcode::UvswWrite, 0),
        op => (op, 0),
    })
}

/// The groups that have a purpose: their places, and those purposes.
fn purposes(groups: &[Group]) -> (Vec<usize>, Vec<(u32, u32)>) {
    let known = groups.iter().enumerate().filter_map(|(at, group)| Some((at, purpose(group)?)));
    known.map(|(at, (op, immediate))| (at, (op as u32, immediate))).unzip()
}

pub fn lines_of(mesa: &[Group], naive: &Compiled) -> Vec<Vec<u32>> {
    let ((our_places, ours), (mesa_places, mesas)) = (purposes(&naive.groups), purposes(mesa));
    let mut lines: Vec<Option<Vec<u32>>> = vec![None; mesa.len()];
    for hunk in capture_diff_slices(Algorithm::Myers, &ours, &mesas) {
        // Where the ops differ, the same work is done in another way, so it is spread evenly.
        let (our_part, mesa_part) = (&our_places[hunk.old_range()], &mesa_places[hunk.new_range()]);
        for (at, &place) in mesa_part.iter().enumerate() {
            let partner = our_part.get(at * our_part.len() / mesa_part.len());
            lines[place] = partner.map(|&partner| naive.lines[partner].clone());
        }
    }
    // What is left is mostly a copy or a constant. It goes with its first reader, or else with the next group.
    let is_unread = unread_writes(mesa);
    for at in (0..lines.len()).rev() {
        if lines[at].is_none() && mesa[at].alu != Alu::Control {
            let mut later = (at + 1..lines.len()).take(if is_unread[at] { 0 } else { READER_DISTANCE });
            let reads_it = |&other: &usize| {
                mesa[at].dests[0].is_some() && mesa[other].sources.contains(&mesa[at].dests[0])
            };
            lines[at] = lines.get(later.find(reads_it).unwrap_or(at + 1)).cloned().flatten();
        }
    }
    lines.into_iter().map(Option::unwrap_or_default).collect()
}
