//! Runs the work before a store in the store's own group, as the vendor's compiler does.
//!
//! The store then names its registers in s3 and s4, and leaves s0..s2 to phase 0. It reads them after the group has
//! written its results, so that work may be the sum that gives its address.

use crate::isa::{Bank, Field, Forms, Group, Instr, Opcode, Phase, Slot};

/// The one group that does what these two do in turn, if there is one.
pub fn fused(work: &Group, store: &Group, forms: Forms) -> Option<Group> {
    let request = store.find(Opcode::St)?;
    let is_direct =
        |group: &Group| group.registers().all(|reg| reg.index.is_none() && reg.bank != Bank::Index);
    let is_phase_zero_alone = work.ops().count() == 1 && work.op(Phase::Zero).is_some() && work.repeat == 1;
    let is_plain = is_phase_zero_alone && !work.atomic && work.condition == store.condition;
    (is_plain && is_direct(work) && is_direct(store)).then_some(())?;

    let mut group = *work;
    // The high word of a wide addend comes through whichever slot is free.
    if let [Some(addend), None, None] = work.sources[3..] {
        (group.sources[5], group.route.free_slot) = (Some(addend), 5);
    } else if work.sources[3..] != [None; 3] {
        return None;
    }
    (group.sources[3], group.sources[4]) = (store.sources[3], store.sources[0]);
    group.set(Phase::Backend, request.with(Field::DataSlot, Slot::S4));
    // A backend op beside phase 0 needs an op in phase 2 as well.
    let idle_move = Instr::new(Opcode::Movc).with(Field::Unconditional, true).with(Field::EndsPhase2, true);
    group.set(Phase::Move, idle_move.with(Field::MoveW0, work.route.outputs[0]));
    group.lengthen_for(forms);
    group.check(forms).is_ok().then_some(group)
}
