//! Packs some ops into a given number of groups, or shows that it cannot be done.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Exhausted, Fuel, Setting};
use crate::backend::order::Order;
use crate::backend::pack::join::Draft;
use crate::backend::pack::{Step, depths};
use crate::isa::Phase;
use crate::mir::{self, Kind, Op, VReg};

/// A bit for each op.
type Set = u64;
type Live = SmallVec<[VReg; 24]>;

/// By the units that the ops need, whatever their order.
pub fn least_groups<'a>(ops: impl Iterator<Item = &'a Op>) -> usize {
    let (mut wholes, mut phases, mut first_phases, mut outputs) = (0, 0_usize, 0, 0);
    for op in ops {
        match op.kind {
            Kind::Whole(_) => wholes += 1,
            Kind::Output(_) => outputs += 1,
            Kind::Alu(instr) => {
                phases += 1;
                first_phases += usize::from(!instr.op.info().phases.contains(&Phase::One));
            }
            _ => {}
        }
    }
    wholes + phases.div_ceil(2).max(first_phases).max(outputs)
}

struct Search<'a> {
    ops: &'a [Op],
    setting: &'a Setting<'a>,
    fuel: &'a mut Fuel,
    depths: Vec<u32>,
    /// For each op, those that are linked to it at least this strongly, by the kind of link.
    followers: Vec<[Set; 3]>,
    /// For sets of remaining ops, the most groups that they are known not to fit.
    failures: FxHashMap<Set, usize>,
}

/// A group that is being filled, from its last op backward.
#[derive(Clone)]
struct Growing {
    draft: Option<Draft>,
    members: Set,
    live: Live,
    /// The registers that it is the last to read.
    ending: Live,
}

pub(super) fn pack_within(
    ops: &[Op],
    groups: usize,
    setting: &Setting,
    fuel: &mut Fuel,
) -> Result<Option<Vec<Step>>, Exhausted> {
    let all = Set::checked_shl(1, ops.len() as u32).ok_or(Exhausted)? - 1;
    let (order, mut followers) = (Order::of(ops), vec![[0; 3]; ops.len()]);
    for (at, links) in order.before.iter().enumerate() {
        links.iter().for_each(|&(earlier, link)| {
            followers[earlier][..=link as usize].iter_mut().for_each(|set| *set |= 1 << at)
        });
    }
    let mut search =
        Search { ops, setting, fuel, depths: depths(ops, &order), followers, failures: FxHashMap::default() };
    search.pack(all, groups, setting.live_out[..].into())
}

impl Search<'_> {
    fn pack(&mut self, remaining: Set, groups: usize, live: Live) -> Result<Option<Vec<Step>>, Exhausted> {
        if remaining == 0 {
            return Ok(Some(Vec::new()));
        }
        let members = || (0..self.ops.len()).filter(|at| remaining >> at & 1 == 1);
        let is_hopeless = members().any(|at| self.depths[at] as usize >= groups)
            || least_groups(members().map(|at| &self.ops[at])) > groups
            || self.failures.get(&remaining).is_some_and(|&failed| groups <= failed);
        if is_hopeless || live.len() > self.setting.room {
            return Ok(None);
        }
        let found =
            self.grow(remaining, groups, &Growing { draft: None, members: 0, live, ending: Live::new() })?;
        self.failures.extend(found.is_none().then_some((remaining, groups)));
        Ok(found)
    }

    /// Tries each larger group, and then this one.
    fn grow(
        &mut self,
        remaining: Set,
        groups: usize,
        group: &Growing,
    ) -> Result<Option<Vec<Step>>, Exhausted> {
        let earliest = (group.members.trailing_zeros() as usize).min(self.ops.len());
        for at in (0..earliest).rev().filter(|at| remaining >> at & 1 == 1) {
            let [all, reading, following] = self.followers[at];
            if all & remaining & !group.members == 0 && following & group.members == 0 {
                self.fuel.burn()?;
                let Some(grown) = self.with(group, at, reading & group.members != 0) else { continue };
                if let Some(steps) = self.grow(remaining, groups, &grown)? {
                    return Ok(Some(steps));
                }
            }
        }
        let Some(draft) = &group.draft else { return Ok(None) };
        let above = self.pack(remaining & !group.members, groups - 1, group.live.clone())?;
        Ok(above.map(|steps| {
            steps.into_iter().chain([Step { ops: draft.ops.clone(), sources: SmallVec::new() }]).collect()
        }))
    }

    fn with(&self, group: &Growing, at: usize, feeds: bool) -> Option<Growing> {
        let (op, packing) = (&self.ops[at], self.setting.packing);
        let draft = match &group.draft {
            None => Draft::of(op),
            Some(draft) if feeds || packing.co_issue && draft.may_suit(op) => draft
                .with(op, feeds, |vreg| group.ending.contains(&vreg))
                .filter(|it| mir::fits(&it.ops, packing.forms))?,
            Some(_) => return None,
        };
        let mut grown = Growing {
            draft: Some(draft),
            members: group.members | 1 << at,
            live: group.live.clone(),
            ending: group.ending.clone(),
        };
        grown.live.retain(|vreg| op.defs().all(|it| it != *vreg));
        for vreg in op.uses() {
            if !grown.live.contains(&vreg) {
                grown.live.push(vreg);
                grown.ending.push(vreg);
            }
        }
        Some(grown)
    }
}
