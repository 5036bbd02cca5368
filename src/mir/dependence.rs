//! Which ops of a block must stay before which others.

use rustc_hash::FxHashMap;

use super::lists::Lists;
use super::op::{Access, Extent, Op, VReg};
use crate::isa::{Bank, Reg};

/// From the weakest to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Link {
    /// An anti-dependence: the later op overwrites what the earlier reads, so they may share a group.
    Overwrites,
    /// A true dependence: the later op reads the earlier's result. They share a group only if a bus carries it.
    Reads,
    /// The later op must be in a later group.
    Follows,
}

pub struct Dependences {
    /// For each op, the earlier ones that it must not pass, last first.
    pub before: Lists<(usize, Link)>,
    /// For each op, how many list it there.
    pub followers: Vec<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Resource {
    Register(VReg),
    P0,
    Index(u8),
    Output(u8),
    /// All that other lanes and the driver can see.
    World,
}

/// Past this many, an access to a lane's own memory is simply ordered against all before it.
const PRIVATE_LIMIT: usize = 48;

/// The last write of a resource, and the last read since, in [`History::reads`].
#[derive(Clone, Copy, Default)]
struct Touches {
    writer: Option<u32>,
    last_read: Option<u32>,
}

#[derive(Default)]
struct History {
    touches: FxHashMap<Resource, Touches>,
    /// Each reader, and the read of the same value before its own.
    reads: Vec<(usize, Option<u32>)>,
    /// With no extent for one that stands for all before it.
    private: Vec<(usize, bool, Option<Extent>)>,
    /// Those of the op in hand.
    links: Vec<(usize, Link)>,
}

impl Dependences {
    pub fn of(ops: &[Op]) -> Self {
        let (mut history, mut before) = (History::default(), Lists::with_capacity(ops.len()));
        history.touches.reserve(2 * ops.len());
        history.reads.reserve(2 * ops.len());
        for (at, op) in ops.iter().enumerate() {
            history.add(at, op);
            before.push(history.links.drain(..).filter(|&(earlier, _)| earlier != at));
        }
        let mut followers = vec![0; ops.len()];
        before.items().iter().for_each(|&(earlier, _)| followers[earlier] += 1);
        Self { before, followers }
    }

    /// Each link, with its earlier and its later op, in the order of the later ones.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (usize, usize, Link)> {
        let ops = self.before.iter().enumerate();
        ops.flat_map(|(later, links)| links.iter().map(move |&(earlier, link)| (earlier, later, link)))
    }
}

impl History {
    fn add(&mut self, at: usize, op: &Op) {
        op.uses().for_each(|vreg| self.read(at, Resource::Register(vreg), Link::Reads));
        for operands in [&op.args[..], &op.results] {
            let indices = operands.iter().filter_map(|operand| operand.fixed()?.index);
            indices.for_each(|index| self.read(at, Resource::Index(index), Link::Follows));
        }
        if op.is_predicated() {
            self.read(at, Resource::P0, Link::Follows);
        }
        self.access(at, op.access);
        for result in &op.results {
            match (result.vreg(), result.fixed()) {
                (Some(vreg), _) => self.write(at, Resource::Register(vreg)),
                (_, Some(Reg { bank: Bank::Index, number, .. })) => {
                    self.write(at, Resource::Index(number as u8))
                }
                _ => {}
            }
        }
        if op.writes_p0() {
            self.write(at, Resource::P0);
        }
        self.links.sort_unstable_by(|a, b| b.cmp(a));
        self.links.dedup_by_key(|link| link.0);
    }

    fn read(&mut self, at: usize, resource: Resource, link: Link) {
        let Touches { writer, last_read } = self.touches.entry(resource).or_default();
        if let Some(writer) = *writer {
            self.links.push((writer as usize, link));
        }
        self.reads.push((at, last_read.replace(self.reads.len() as u32)));
    }

    fn write(&mut self, at: usize, resource: Resource) {
        let written = Touches { writer: Some(at as u32), last_read: None };
        let Some(Touches { writer, mut last_read }) = self.touches.insert(resource, written) else { return };
        // The link to the last writer is implied if anything has read since.
        self.links.extend(writer.filter(|_| last_read.is_none()).map(|last| (last as usize, Link::Follows)));
        // Nothing shows that a group reads these before it writes them.
        let is_shared = matches!(resource, Resource::World | Resource::Index(_));
        let link = if is_shared { Link::Follows } else { Link::Overwrites };
        while let Some((reader, earlier)) = last_read.map(|read| self.reads[read as usize]) {
            self.links.push((reader, link));
            last_read = earlier;
        }
    }

    fn access(&mut self, at: usize, access: Access) {
        match access {
            Access::None => return,
            Access::Observe => {}
            Access::Effect | Access::Coherent => return self.write(at, Resource::World),
            Access::Outputs { first, count } => {
                (0..count).for_each(|step| self.write(at, Resource::Output(first + step)));
            }
            Access::Private { writes, extent } => {
                let extent = (self.private.len() < PRIVATE_LIMIT).then_some(extent);
                let writes = writes || extent.is_none();
                let apart =
                    |other: Option<Extent>| other.zip(extent).is_some_and(|(a, b)| a.is_apart_from(b));
                let conflicts =
                    self.private.iter().filter(|&&(_, wrote, other)| (writes || wrote) && !apart(other));
                self.links.extend(conflicts.map(|&(earlier, ..)| (earlier, Link::Follows)));
                self.private.retain(|_| extent.is_some());
                self.private.push((at, writes, extent));
            }
        }
        self.read(at, Resource::World, Link::Follows);
    }
}
