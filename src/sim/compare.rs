//! Holds what a binary did against what the IR did.

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::environment::Environment;
use super::ordering::compare_order;
use super::trace::{Event, Place, Read};
use super::world::World;
use super::{Fault, Faulty};
use crate::ir::Memory;

pub fn compare(ir: &World, binary: &World) -> Faulty<()> {
    compare_events(ir, binary)?;
    compare_scratch_modes(ir, binary)?;
    compare_reads(&ir.trace.reads, &binary.trace.reads)?;
    compare_order(&ir.trace.accesses, &binary.trace.accesses)
}

fn is_scratch(event: &Event, ir: &World) -> bool {
    matches!(event.place, Place::Memory(at) if ir.scratch.contains(&(event.lane, at)))
}

/// What scratch memory holds matters only to later loads, so of its stores only the cache mode is compared.
fn compare_scratch_modes(ir: &World, binary: &World) -> Faulty<()> {
    let mode = |event: &Event| (event.place, event.action);
    let wanted: FxHashSet<_> =
        ir.trace.events.iter().filter(|event| is_scratch(event, ir)).map(mode).collect();
    let is_changed = |event: &&Event| is_scratch(event, ir) && !wanted.contains(&mode(event));
    binary.trace.events.iter().find(is_changed).map_or(Ok(()), |event| {
        let message = format!("it stores to scratch {} with another cache mode than the IR's", event.place);
        Err(Fault::new(message).in_lane(event.lane).in_group(event.site))
    })
}

/// The events by lane and place, without those that cannot be seen.
fn visible<'a>(world: &'a World, ir: &World) -> Vec<&'a Event> {
    let mut events: Vec<_> = world.trace.events.iter().filter(|event| !is_scratch(event, ir)).collect();
    events.sort_by_key(|event| (event.lane, event.place));
    // Of the writes to an output, only the last before each signal counts.
    events.dedup_by(|later, earlier| {
        let is_output = matches!(later.place, Place::Register(..) | Place::VertexOutput(_));
        let replaces = is_output
            && (later.lane, later.place, later.epoch) == (earlier.lane, earlier.place, earlier.epoch);
        if replaces {
            *earlier = *later;
        }
        replaces
    });
    events
}

fn compare_events(ir: &World, binary: &World) -> Faulty<()> {
    let missing = |wanted: &Event| {
        let Event { place, action, site, .. } = wanted;
        Fault::new(format!("{place} lacks {action}, which the IR has at line {site}")).in_lane(wanted.lane)
    };
    let blame = |event: &Event, message: String| Fault::new(message).in_lane(event.lane).in_group(event.site);
    let extra =
        |event: &Event| blame(event, format!("{} gets {} that the IR lacks", event.place, event.action));

    let mut actual = visible(binary, ir).into_iter();
    for wanted in visible(ir, ir) {
        let event = actual.next().ok_or_else(|| missing(wanted))?;
        let Event { place, action, value, site: line, .. } = *wanted;
        let message = match (event.lane, event.place).cmp(&(wanted.lane, place)) {
            std::cmp::Ordering::Less => return Err(extra(event)),
            std::cmp::Ordering::Greater => return Err(missing(wanted)),
            _ if event.action != action => {
                format!("{place} gets {} where the IR has {action} at line {line}", event.action)
            }
            _ if event.epoch != wanted.epoch => format!(
                "{action} to {place} has moved across a mutex, atomic, feedback or emit, from line {line} of the IR"
            ),
            _ if value.allows(event.value) => continue,
            _ if event.value.open != 0 => {
                format!("{action} to {place} depends on {}", binary.origin_of(event.value))
            }
            _ => format!("{action} to {place} has {} where line {line} of the IR has {value}", event.value),
        };
        return Err(blame(event, message).after_stray(binary.stray_behind(event.value)));
    }
    actual.next().map_or(Ok(()), |event| Err(extra(event)))
}

pub fn compare_reads(ir: &[Read], binary: &[Read]) -> Faulty<()> {
    // By lane and address, a bit for each cache mode.
    let mut modes = FxHashMap::<(usize, u64), u32>::with_capacity_and_hasher(ir.len(), FxBuildHasher);
    let word = |read: &Read| if let Place::Memory(at) = read.place { Some((read.lane, at)) } else { None };
    for (read, word) in ir.iter().filter_map(|read| Some((read, word(read)?))) {
        *modes.entry(word).or_default() |= 1 << read.cache;
    }
    for (read, word) in
        binary.iter().filter(|read| read.is_outer).filter_map(|read| Some((read, word(read)?)))
    {
        let blame =
            |why| Fault::new(format!("it loads {}{why}", read.place)).in_lane(read.lane).in_group(read.site);
        match modes.get(&word) {
            None => return Err(blame(", which the IR does not read")),
            Some(modes) if modes >> read.cache & 1 == 0 => {
                return Err(blame(" with another cache mode than the IR's"));
            }
            Some(_) => {}
        }
    }

    // A volatile read may be dropped if it is dead, or added if it is ignored. If it is both, it has moved.
    let volatile = || ir.iter().filter(|read| matches!(read.memory, Some(Memory::Global | Memory::Coherent)));
    if volatile().next().is_none() {
        return Ok(());
    }
    let moment = |read: &Read| (read.lane, read.place, read.epoch);
    let actual: FxHashSet<_> = binary.iter().map(moment).collect();
    let dropped: FxHashSet<_> = volatile()
        .filter(|read| !actual.contains(&moment(read)))
        .map(|read| (read.lane, read.place))
        .collect();
    if dropped.is_empty() {
        return Ok(());
    }
    let wanted: FxHashSet<_> = ir.iter().map(moment).collect();
    let has_moved =
        |read: &&Read| dropped.contains(&(read.lane, read.place)) && !wanted.contains(&moment(read));
    binary.iter().find(has_moved).map_or(Ok(()), |read| {
        let message =
            format!("a read of {} has moved across a mutex, an atomic or a volatile write", read.place);
        Err(Fault::new(message).in_lane(read.lane).in_group(read.site))
    })
}
