//! The runs of registers that a group reads and writes, beyond the first of each that it names.

use std::ops::Range;

use super::{Bank, Field, Group, Opcode, Phase, Reg};

impl Group {
    pub(super) fn names_far_register(&self) -> bool {
        let is_far =
            |reg: Option<Reg>, count| reg.is_some_and(|reg| reg.index.is_none() && reg.is_far(count));
        self.dests.iter().any(|&dest| is_far(dest, self.registers_written()))
            || (0..6).any(|slot| is_far(self.sources[slot], self.registers_from(slot)))
    }

    /// How many consecutive registers an output writes. The repeats of a pack merge into one.
    fn registers_written(&self) -> usize {
        let merges = self.op(Phase::Pack).is_some_and(|pack| !pack.has(Field::Programmable));
        if merges { 1 } else { self.repeat.into() }
    }

    /// The runs of temps that the group may read or write. An index may reach any of them.
    pub fn temps(&self) -> impl Iterator<Item = Range<usize>> + '_ {
        let run = |reg: Reg, count: usize| {
            let first = usize::from(reg.number);
            (reg.bank == Bank::Temp)
                .then(|| if reg.index.is_some() { 0..usize::MAX } else { first..first + count })
        };
        let count_of = |op| self.find(op).map(|instr| instr.get(Field::Count) as usize);
        let in_slot = move |slot: usize| match count_of(Opcode::Fitr) {
            Some(count) if slot == 3 => count,
            _ => self.registers_from(slot),
        };
        let interpolated = self.find(Opcode::Ditr).map(|ditr| Reg::temp(ditr.get(Field::Dest) as u16));
        let sources = (0..6).filter_map(move |slot| run(self.sources[slot]?, in_slot(slot)));
        let dests = self.dests.iter().filter_map(move |&dest| run(dest?, self.registers_written()));
        interpolated
            .and_then(|first| run(first, count_of(Opcode::Ditr)?))
            .into_iter()
            .chain(sources)
            .chain(dests)
    }

    /// How many consecutive registers a slot names. An interpolation and a counted burst count as one, since Mesa
    /// runs those past 255 from a direct start.
    fn registers_from(&self, slot: usize) -> usize {
        let Some(request) = self.op(Phase::Backend).filter(|instr| instr.op.is_request()) else {
            let is_format = self.op(Phase::Pack).is_some_and(|pack| pack.has(Field::Programmable))
                && slot == usize::from(self.route.free_slot);
            return if is_format || self.find(Opcode::Unpck).is_some() { 1 } else { self.repeat.into() };
        };
        let holds = |field| request.takes(field) && request.get(field) as usize == slot;
        match request.op {
            Opcode::Smp => [4, request.sample_inputs(), 4, 2, request.sample_outputs(), 1][slot],
            Opcode::Atomic if holds(Field::AddressSlot) => 3,
            _ if holds(Field::AddressSlot) => 2,
            Opcode::Ld if slot == 3 => request.get(Field::Count) as usize,
            Opcode::St | Opcode::StTiled if holds(Field::DataSlot) => request.get(Field::Count) as usize,
            _ => 1,
        }
    }
}
