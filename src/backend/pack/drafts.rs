//! The groups that have been tried for a block, as a tree in which each adds an op to its parent.
//!
//! Tactics differ in few of their choices, so most of the groups that one tries were built for another already.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::join::Draft;
use super::{PackedGroup, Packing, group_cost};
use crate::mir::{Op, VReg};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct DraftId(u32);

struct Node {
    draft: Draft,
    /// As in [`PackedGroup`].
    sources: SmallVec<[usize; 4]>,
    cost: OnceCell<u32>,
}

/// An op that is to join a draft.
#[derive(PartialEq, Eq, Hash)]
struct Join {
    draft: DraftId,
    op: u32,
    feeds: bool,
    /// A bit for each of its results that nothing reads after the group.
    ending: u32,
}

pub struct Drafts<'a> {
    ops: &'a [Op],
    packing: &'a Packing<'a>,
    nodes: Vec<Node>,
    /// By op, the draft that has it alone.
    seeds: Vec<Option<DraftId>>,
    /// `None` where no group holds the result.
    joins: FxHashMap<Join, Option<DraftId>>,
}

impl<'a> Drafts<'a> {
    pub fn new(ops: &'a [Op], packing: &'a Packing) -> Self {
        let (nodes, seeds) = (Vec::with_capacity(ops.len()), vec![None; ops.len()]);
        Self { ops, packing, nodes, seeds, joins: FxHashMap::default() }
    }

    fn node(&self, id: DraftId) -> &Node {
        &self.nodes[id.0 as usize]
    }

    fn add(&mut self, draft: Draft, sources: SmallVec<[usize; 4]>) -> DraftId {
        self.nodes.push(Node { draft, sources, cost: OnceCell::new() });
        DraftId(self.nodes.len() as u32 - 1)
    }

    pub fn get(&self, id: DraftId) -> &Draft {
        &self.node(id).draft
    }

    pub fn seed(&mut self, at: usize) -> DraftId {
        let id = self.seeds[at].unwrap_or_else(|| self.add(Draft::of(&self.ops[at]), smallvec![at]));
        *self.seeds[at].insert(id)
    }

    pub fn wait(&mut self, wait: Op) -> DraftId {
        self.add(Draft { ops: vec![wait] }, SmallVec::new())
    }

    /// The draft with one op more, if that is a legal group. The arguments are those of [`Draft::with`].
    pub fn join(
        &mut self,
        id: DraftId,
        at: usize,
        feeds: bool,
        ends_here: impl Fn(VReg) -> bool,
    ) -> Option<DraftId> {
        let (op, Node { draft, sources, .. }) = (&self.ops[at], self.node(id));
        if draft.has_no_room_for(op) {
            return None;
        }
        let ending = op.defs().fold(0, |bits, vreg| bits << 1 | u32::from(feeds && ends_here(vreg)));
        let join = Join { draft: id, op: at as u32, feeds, ending };
        if let Some(&known) = self.joins.get(&join) {
            return known;
        }
        let grown = draft.with(op, feeds, ends_here).filter(|grown| self.packing.fitter.fits(&grown.ops));
        let grown = grown.map(|grown| (grown, std::iter::once(at).chain(sources.iter().copied()).collect()));
        let grown = grown.map(|(grown, sources)| self.add(grown, sources));
        self.joins.insert(join, grown);
        grown
    }

    pub fn cost(&self, id: DraftId) -> u32 {
        *self.node(id).cost.get_or_init(|| group_cost(&self.get(id).ops, self.packing))
    }

    pub fn into_groups(mut self, chosen: &[DraftId]) -> Vec<PackedGroup> {
        let take = |id: &DraftId| {
            let Node { draft, sources, .. } = &mut self.nodes[id.0 as usize];
            PackedGroup { ops: std::mem::take(&mut draft.ops), sources: std::mem::take(sources) }
        };
        chosen.iter().map(take).collect()
    }
}
