//! The fences around each `ditr`, which drain the pipeline.
//!
//! One always follows, to order the `wdf`. One goes before only if the destination may have been in use since the last
//! fence. That is the newest Mesa's rule, except that Mesa looks back in the order of the code and so misses loops.

use super::stream::{Entry, Stream, TempSet};
use crate::isa::{BranchKind, Condition, Field, Group, Instr, Opcode, Phase, Reg, TestOp};
use crate::numerics::TestType;

/// With `always`, each run of `ditr`s has a fence before it, as in released versions of Mesa.
pub fn with_fences(stream: Stream, always: bool) -> Stream {
    let Stream { entries, labels } = &stream;
    if !entries.iter().any(is_ditr) {
        return stream;
    }
    let mut jumps = vec![Vec::new(); entries.len() + 1];
    for (at, entry) in entries.iter().enumerate() {
        entry.target.into_iter().for_each(|label| jumps[labels[label]].push(at));
    }
    let needs_fence = |at: usize| {
        let follows_fence = at > 0 && is_ditr(&entries[at - 1]) && jumps[at].is_empty();
        is_ditr(&entries[at]) && !follows_fence && (always || was_in_use(entries, &jumps, at))
    };
    let needs_fence: Vec<bool> = (0..entries.len()).map(needs_fence).collect();

    let old_labels = labels.len();
    let (mut fenced, mut places) = (Stream { entries: Vec::new(), labels: stream.labels }, Vec::new());
    for (entry, needs_fence) in stream.entries.into_iter().zip(needs_fence) {
        places.push(fenced.entries.len());
        let lines = is_ditr(&entry).then(|| entry.lines.clone());
        if needs_fence {
            push_fence(&mut fenced, &entry.lines);
        }
        fenced.entries.push(entry);
        lines.into_iter().for_each(|lines| push_fence(&mut fenced, &lines));
    }
    places.push(fenced.entries.len());
    fenced.labels[..old_labels].iter_mut().for_each(|label| *label = places[*label]);
    fenced
}

fn is_ditr(entry: &Entry) -> bool {
    entry.group.find(Opcode::Ditr).is_some()
}

/// Walks back along every path, as far as an earlier `ditr`. `jumps` has the branches that lead to each entry.
fn was_in_use(entries: &[Entry], jumps: &[Vec<usize>], ditr: usize) -> bool {
    let (mut seen, mut pending) = (vec![false; entries.len()], vec![ditr]);
    while let Some(at) = pending.pop() {
        for before in at.checked_sub(1).into_iter().chain(jumps[at].iter().copied()) {
            if is_ditr(&entries[before]) || std::mem::replace(&mut seen[before], true) {
                continue;
            } else if entries[before].temps.meets(entries[ditr].temps) {
                return true;
            }
            pending.push(before);
        }
    }
    false
}

/// Rewrites p0 with its own value, through the carry, and then branches to the next group either way.
fn push_fence(stream: &mut Stream, lines: &[u32]) {
    let mut group = Group::of(Instr::new(Opcode::Imadd32).with(Field::CarryIn, true));
    let test = Instr::new(Opcode::Tst).with(Field::Test, TestOp::AboveZero).with(Field::Type, TestType::U32);
    group.set(Phase::Test, test.with(Field::WritesP0, true).with(Field::EndsPhase2, true));
    group.sources[..3].fill(Some(Reg::ZERO));
    stream.entries.push(Entry { group, lines: lines.to_vec(), temps: TempSet::default(), target: None });
    for condition in [Condition::P0, Condition::NotP0] {
        let branch = Entry::branch(BranchKind::Plain, condition, stream.labels.len());
        stream.entries.push(Entry { lines: lines.to_vec(), ..branch });
        stream.labels.push(stream.entries.len());
    }
}
