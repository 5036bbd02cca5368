//! Which ops of a block must stay before which others.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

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
    /// For each op, the earlier ones that it must not pass.
    pub before: Vec<SmallVec<[(usize, Link); 4]>>,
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

#[derive(Default)]
struct History {
    /// The last writer of each resource, and the readers since.
    touches: FxHashMap<Resource, (Option<usize>, SmallVec<[usize; 4]>)>,
    /// With no extent for one that stands for all before it.
    private: Vec<(usize, bool, Option<Extent>)>,
    links: SmallVec<[(usize, Link); 4]>,
}

impl Dependences {
    pub fn of(ops: &[Op]) -> Self {
        let mut history = History::default();
        history.touches.reserve(ops.len());
        let before: Vec<_> = ops.iter().enumerate().map(|(at, op)| history.add(at, op)).collect();
        let mut followers = vec![0; ops.len()];
        before.iter().flatten().for_each(|&(earlier, _)| followers[earlier] += 1);
        Self { before, followers }
    }

    /// Each link, with its earlier and its later op, in the order of the later ones.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (usize, usize, Link)> {
        let ops = self.before.iter().enumerate();
        ops.flat_map(|(later, links)| links.iter().map(move |&(earlier, link)| (earlier, later, link)))
    }
}

impl History {
    fn add(&mut self, at: usize, op: &Op) -> SmallVec<[(usize, Link); 4]> {
        op.uses().for_each(|vreg| self.read(at, Resource::Register(vreg), Link::Reads));
        let indices = op.args.iter().chain(&op.results).filter_map(|operand| operand.fixed()?.index);
        for resource in indices.map(Resource::Index).chain(op.is_predicated().then_some(Resource::P0)) {
            self.read(at, resource, Link::Follows);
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
        let mut links = std::mem::take(&mut self.links);
        links.sort_unstable_by(|a, b| b.cmp(a));
        links.dedup_by_key(|link| link.0);
        links.retain(|link| link.0 != at);
        links
    }

    fn read(&mut self, at: usize, resource: Resource, link: Link) {
        let (writer, readers) = self.touches.entry(resource).or_default();
        self.links.extend(writer.map(|writer| (writer, link)));
        readers.push(at);
    }

    fn write(&mut self, at: usize, resource: Resource) {
        let (writer, readers) = self.touches.entry(resource).or_default();
        // The link to the last writer is implied if anything has read since.
        self.links
            .extend(writer.replace(at).filter(|_| readers.is_empty()).map(|last| (last, Link::Follows)));
        // Nothing shows that a group reads these before it writes them.
        let is_shared = matches!(resource, Resource::World | Resource::Index(_));
        let link = if is_shared { Link::Follows } else { Link::Overwrites };
        self.links.extend(readers.drain(..).map(|reader| (reader, link)));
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
