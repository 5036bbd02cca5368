//! The fixed registers that a shader writes, and that therefore cannot be inputs.

use rustc_hash::FxHashSet;

use super::{Effect, Kind, Region};
use crate::isa::Reg;

#[derive(Default)]
pub struct Writes {
    single: FxHashSet<Reg>,
    /// For each bank, the lowest register from which an indexed or counted write starts.
    onward: Vec<Reg>,
}

impl Writes {
    pub fn of(body: &Region) -> Self {
        let mut writes = Self::default();
        body.for_each_inst(&mut |inst| {
            let Kind::Effect(effect) = inst.kind else { return };
            let Some(reg) = effect.written_bank().and(effect.register()) else { return };
            if reg.index.is_none() && !matches!(effect, Effect::Transfer(..)) {
                writes.single.insert(reg);
            } else if let Some(first) = writes.onward.iter_mut().find(|first| first.bank == reg.bank) {
                first.number = first.number.min(reg.number);
            } else {
                writes.onward.push(reg);
            }
        });
        writes
    }

    pub fn may_include(&self, reg: Reg) -> bool {
        let reaches = |first: &Reg| first.bank == reg.bank && first.number <= reg.number;
        self.single.contains(&reg) || self.onward.iter().any(reaches)
    }
}
