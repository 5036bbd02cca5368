//! Checks the order of a lane's accesses to memory, which only other workgroups could see.
//!
//! Mesa deletes memory barriers, and relies on program order and a wait after each request. So an access that another
//! workgroup may rely on is *ordered*: a coherent load or sample, a write-through store, or an atomic. A binary has a
//! request for each, in the IR's order, and each ends before the next begins. A plain access stays after the ordered
//! read before it, which may be an acquire, and ends before the ordered write after it, which may be a release.
//!
//! A binary's requests do not say which of the IR's they stand for, so each ordered access is matched with the earliest
//! request that could. If any matching keeps the rules, that one does.

use rustc_hash::FxHashMap;

use super::environment::Burst;
use super::{Fault, Faulty};
use crate::ir::{Effect, Memory};
use crate::isa::{Field, Instr, Opcode, StoreCache};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Target {
    Words {
        address: u64,
        count: usize,
    },
    /// Hashes of the image's state, and of all the operands if they are determined.
    Image {
        state: u64,
        texel: Option<u64>,
    },
}

impl Target {
    pub fn of(burst: Burst) -> Self {
        Self::Words { address: burst.address, count: burst.count }
    }

    /// Each word, or the image as a whole.
    fn parts(self) -> impl Iterator<Item = Self> {
        let count = if let Self::Words { count, .. } = self { count } else { 1 };
        (0..count as u64).map(move |at| match self {
            Self::Words { address, .. } => Self::Words { address: address.wrapping_add(4 * at), count: 1 },
            Self::Image { state, .. } => Self::Image { state, texel: None },
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Ordered,
    Plain,
    /// To memory that nothing else writes.
    Free,
}

impl Role {
    /// A coherent load whose words are not `used` orders nothing, and Mesa drops it.
    pub fn of(effect: Effect, used: bool) -> Self {
        let writes_through = |instr: Instr, cache| instr.is(cache, StoreCache::Through);
        match effect {
            Effect::Load(..) if effect.is_coherent() && !used => Self::Plain,
            _ if effect.is_coherent() => Self::Ordered,
            Effect::Load(_, memory) | Effect::Store(_, memory)
                if matches!(memory, Memory::ReadOnly | Memory::Scratch) =>
            {
                Self::Free
            }
            Effect::Atomic(_) => Self::Ordered,
            Effect::Store(instr, _) | Effect::Transfer(instr, _)
                if writes(instr) && writes_through(instr, Field::StoreCache) =>
            {
                Self::Ordered
            }
            Effect::Sample(instr, ..) if writes(instr) && writes_through(instr, Field::SampleCache) => {
                Self::Ordered
            }
            // Only an image that is addressed by whole texels can be written.
            Effect::Sample(instr, ..)
                if !writes(instr) && !instr.has(Field::TexelCoordinates) && !instr.has(Field::Integer) =>
            {
                Self::Free
            }
            _ => Self::Plain,
        }
    }
}

fn writes(instr: Instr) -> bool {
    matches!(instr.op, Opcode::St | Opcode::StTiled | Opcode::StCounted | Opcode::Atomic)
        || instr.has(Field::Write)
}

/// One request in one lane. Time counts the accesses that have begun.
struct Access {
    lane: usize,
    instr: Instr,
    target: Target,
    /// Only the IR knows this.
    role: Role,
    site: u32,
    begins: usize,
    ends: usize,
}

impl Access {
    fn reads(&self) -> bool {
        !writes(self.instr) || self.instr.op == Opcode::Atomic
    }

    fn stands_for(&self, wanted: &Self) -> bool {
        let is_alike = |field| self.instr.get(field) == wanted.instr.get(field);
        let has_target = match (self.target, wanted.target) {
            (Target::Image { state, .. }, Target::Image { state: other, texel: None }) => state == other,
            (target, other) => target == other,
        };
        has_target
            && self.instr.op == wanted.instr.op
            && [Field::LoadCache, Field::StoreCache, Field::SampleCache, Field::Write]
                .into_iter()
                .all(is_alike)
    }

    fn describe(&self) -> String {
        let kind = match self.instr.op {
            Opcode::Atomic => "atomic",
            _ if writes(self.instr) => "write-through store",
            Opcode::Smp => "coherent sample",
            _ => "coherent load",
        };
        format!("the {kind} at line {}", self.site)
    }

    fn blame(&self, message: String) -> Fault {
        Fault::new(message).in_lane(self.lane).in_group(self.site)
    }
}

#[derive(Default)]
pub struct Accesses {
    all: Vec<Access>,
    /// By counter. Tasks take turns only where none has a request under way.
    pending: [Vec<usize>; 2],
}

impl Accesses {
    /// Notes an access of the IR.
    pub fn add(&mut self, lane: usize, instr: Instr, target: Target, role: Role, site: u32) {
        let begins = self.all.len();
        self.all.push(Access { lane, instr, target, role, site, begins, ends: begins + 1 });
    }

    /// Notes a request of a binary, which goes on until [`Accesses::wait`].
    pub fn begin(&mut self, lane: usize, instr: Instr, target: Target, site: u32) {
        self.pending[instr.get(Field::Counter) as usize].push(self.all.len());
        self.add(lane, instr, target, Role::Plain, site);
    }

    pub fn wait(&mut self, counter: usize) {
        let now = self.all.len();
        self.pending[counter].drain(..).for_each(|access| self.all[access].ends = now);
    }

    fn by_lane(&self) -> Vec<Vec<&Access>> {
        let mut lanes = Vec::new();
        for access in &self.all {
            lanes.resize(lanes.len().max(access.lane + 1), Vec::new());
            lanes[access.lane].push(access);
        }
        lanes
    }
}

pub fn compare_order(ir: &Accesses, binary: &Accesses) -> Faulty<()> {
    if ir.all.iter().all(|access| access.role != Role::Ordered) {
        return Ok(());
    }
    let requests = binary.by_lane();
    ir.by_lane().iter().enumerate().try_for_each(|(lane, wanted)| {
        let requests = requests.get(lane).map_or(&[][..], Vec::as_slice);
        check_plain_accesses(wanted, requests, &match_ordered(wanted, requests)?)
    })
}

/// An ordered access of the IR, and the request that stands for it.
#[derive(Clone, Copy)]
struct Match<'a> {
    wanted: &'a Access,
    request: &'a Access,
}

fn match_ordered<'a>(ir: &[&'a Access], requests: &[&'a Access]) -> Faulty<Vec<Match<'a>>> {
    let (mut matches, mut rest) = (Vec::<Match>::new(), requests.iter());
    for &wanted in ir.iter().filter(|access| access.role == Role::Ordered) {
        let earliest = matches.last().map_or(0, |previous| previous.request.ends);
        match rest.find(|request| request.begins >= earliest && request.stands_for(wanted)) {
            Some(request) => matches.push(Match { wanted, request }),
            None => return Err(unmatched(wanted, requests, &matches)),
        }
    }
    Ok(matches)
}

fn unmatched(wanted: &Access, requests: &[&Access], matches: &[Match]) -> Fault {
    let is_taken =
        |request: &Access| matches.binary_search_by_key(&request.begins, |pair| pair.request.begins).is_ok();
    let too_early = requests.iter().rfind(|request| request.stands_for(wanted) && !is_taken(request));
    match too_early.zip(matches.last()) {
        Some((request, previous)) => request.blame(format!(
            "{} begins before {} has ended",
            wanted.describe(),
            previous.wanted.describe()
        )),
        None => Fault::new(format!("{} has no request of its own", wanted.describe())).in_lane(wanted.lane),
    }
}

/// A compiler may reuse and drop plain loads, so a request is only held between the IR's first and last like it.
fn check_plain_accesses(ir: &[&Access], requests: &[&Access], matches: &[Match]) -> Faulty<()> {
    let key = |access: &Access| {
        let writes = writes(access.instr);
        access.target.parts().map(move |part| (part, writes))
    };
    // When the IR first and last touches each word. A word that it also accesses as `Free` has no bounds.
    let mut spans = FxHashMap::default();
    for access in ir {
        let (first, last) =
            if access.role == Role::Free { (0, usize::MAX) } else { (access.begins, access.begins) };
        for part in key(access) {
            let span = spans.entry(part).or_insert((first, last));
            *span = (span.0.min(first), span.1.max(last));
        }
    }
    let acquires: Vec<&Match> = matches.iter().filter(|pair| pair.wanted.reads()).collect();
    let releases: Vec<&Match> = matches.iter().filter(|pair| writes(pair.wanted.instr)).collect();
    for request in requests {
        for &(first, last) in key(request).filter_map(|part| spans.get(&part)) {
            let acquire = acquires[..acquires.partition_point(|pair| pair.wanted.begins < first)].last();
            if let Some(acquire) = acquire.filter(|pair| request.begins < pair.request.ends) {
                return Err(
                    request.blame(format!("it begins before {} has ended", acquire.wanted.describe()))
                );
            }
            let release = releases.get(releases.partition_point(|pair| pair.wanted.begins <= last));
            if let Some(release) = release.filter(|pair| pair.request.begins < request.ends) {
                return Err(
                    request.blame(format!("it has not ended when {} begins", release.wanted.describe()))
                );
            }
        }
    }
    Ok(())
}
