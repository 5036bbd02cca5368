//! Merges loads of neighbouring words, and interpolations of neighbouring varyings, where registers allow.

use rustc_hash::FxHashMap;

use super::Addresses;
use super::lifetimes::Lifetimes;
use crate::ir::{Effect, Exit, Inserter, Inst, Kind, Memory, Region, Shader, Statement, Value};
use crate::isa::{Field, Instr};
use crate::mir::Extent;
use crate::numerics::Width;
use crate::pressure::Pressure;

const MAX_WORDS: i64 = 16;
/// How many earlier bursts of one buffer a load tries to join.
const LOOK_BACK: usize = 16;

/// What must be the same for two requests to merge: all but their offsets and counts.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Family {
    instr: Instr,
    memory: Option<Memory>,
    base: u32,
}

struct Burst {
    family: Family,
    /// In bytes. A varying takes four coefficients, so their numbers count in the same way.
    start: i64,
    /// None for a word that no load has asked for.
    words: Vec<Option<Value>>,
    point: u32,
    /// The first result of the request that becomes the burst.
    leader: Value,
    stretch: u32,
    writes: u32,
}

struct Merger<'a> {
    addresses: &'a Addresses,
    lifetimes: Lifetimes,
    pressure: Pressure,
    limit: u32,
    bursts: Vec<Burst>,
    /// The bursts in scope, oldest first: all of them, and by family.
    scope: Vec<usize>,
    families: FxHashMap<Family, Vec<usize>>,
    /// Numbers the stretches of code that the same lanes run.
    stretches: u32,
    /// Counts the places where memory may have changed.
    writes: u32,
    /// The results of the requests that have joined a burst.
    renamed: FxHashMap<Value, Value>,
}

pub fn merge_bursts(shader: &mut Shader, limit: u32) {
    let (addresses, lifetimes) = (Addresses::new(shader), Lifetimes::new(shader));
    let mut merger = Merger {
        addresses: &addresses,
        pressure: lifetimes.pressure(),
        lifetimes,
        limit,
        bursts: Vec::new(),
        scope: Vec::new(),
        families: FxHashMap::default(),
        stretches: 0,
        writes: 0,
        renamed: FxHashMap::default(),
    };
    merger.region(&shader.body);
    let Merger { bursts, renamed, .. } = merger;
    let by_leader: FxHashMap<Value, Burst> = bursts.into_iter().map(|burst| (burst.leader, burst)).collect();
    shader.rewrite_insts(|mut inst, out| {
        let first = inst.results.first().copied();
        if let Some(burst) = first.and_then(|value| by_leader.get(&value)) {
            inst.results =
                burst.words.iter().map(|word| word.unwrap_or_else(|| out.new_value(Width::Word))).collect();
            move_start(&mut inst, burst.start, &addresses, out);
        }
        if !first.is_some_and(|value| renamed.contains_key(&value)) {
            out.push(inst);
        }
    });
    shader.body.rename_uses(|value| renamed.get(&value).copied().unwrap_or(value));
}

/// The family of a load or an interpolation, and where it starts. A coherent load has none, and so stays apart.
fn locate(inst: &Inst, addresses: &Addresses) -> Option<(Family, i64)> {
    let (instr, memory, base, start) = match inst.effect().filter(|effect| !effect.is_coherent())? {
        Effect::Load(instr, memory) => {
            let Extent { base, start, .. } = addresses.extent(inst.args[0], 0);
            (instr, Some(memory), base, start)
        }
        Effect::Interpolate { instr, coefficients, w } if !instr.has(Field::Half) => {
            (instr, None, w.into(), coefficients.into())
        }
        _ => return None,
    };
    Some((Family { instr: instr.with(Field::Count, 1_u32), memory, base }, start))
}

/// Makes a load or an interpolation read as many words as it has results, from here on.
pub(super) fn move_start(inst: &mut Inst, start: i64, addresses: &Addresses, out: &mut Inserter) {
    let moves = locate(inst, addresses).is_some_and(|(_, old)| old != start);
    match &mut inst.kind {
        Kind::Effect(Effect::Load(instr, _)) => {
            *instr = instr.with(Field::Count, inst.results.len() as u32);
            if moves {
                inst.args[0] = addresses.rebuild(inst.args[0], start, out);
            }
        }
        Kind::Effect(Effect::Interpolate { instr, coefficients, .. }) => {
            (*instr, *coefficients) = (instr.with(Field::Count, inst.results.len() as u32), start as u16);
        }
        _ => {}
    }
}

impl Merger<'_> {
    /// Says whether some lanes may leave the region by a break or a continue.
    fn region(&mut self, region: &Region) -> bool {
        let (outer, mut escapes) = (self.scope.len(), region.exit != Exit::Yield);
        self.stretches += 1;
        let mut stretch = self.stretches;
        for statement in &region.statements {
            if let Statement::Inst(inst) = statement {
                self.writes += u32::from(inst.effect().is_some_and(Effect::has_side_effect));
                self.request(inst, stretch);
            }
            for inner in statement.regions() {
                if self.region(inner) && matches!(statement, Statement::If(_)) {
                    self.stretches += 1;
                    (escapes, stretch) = (true, self.stretches);
                }
            }
        }
        for burst in self.scope.drain(outer..) {
            self.families.entry(self.bursts[burst].family).or_default().pop();
        }
        escapes
    }

    fn request(&mut self, inst: &Inst, stretch: u32) {
        let Some((family, start)) = locate(inst, self.addresses) else { return };
        let known = self.families.entry(family).or_default();
        let recent: Vec<usize> = known.iter().rev().take(LOOK_BACK).copied().collect();
        if !recent.into_iter().any(|burst| self.join(burst, inst, start, stretch)) {
            let (leader, words) = (inst.results[0], inst.results.iter().copied().map(Some).collect());
            let point = self.lifetimes.of[leader.index()].start;
            self.scope.push(self.bursts.len());
            self.families.entry(family).or_default().push(self.bursts.len());
            self.bursts.push(Burst { family, start, words, point, leader, stretch, writes: self.writes });
        }
    }

    fn join(&mut self, burst: usize, inst: &Inst, start: i64, stretch: u32) -> bool {
        let burst = &mut self.bursts[burst];
        let (offset, count, old_count) =
            ((start - burst.start) / 4, inst.results.len() as i64, burst.words.len() as i64);
        let (first, end) = (offset.min(0), old_count.max(offset + count));
        let (grown, same_lanes) = (end - first - old_count, burst.stretch == stretch);
        let allowed = match burst.family.memory {
            None => grown == 0 || same_lanes && grown <= count,
            Some(Memory::ReadOnly) => same_lanes || grown == 0,
            Some(_) => same_lanes && burst.writes == self.writes && grown == count,
        };
        if !allowed || (start - burst.start) % 4 != 0 || end - first > MAX_WORDS {
            return false;
        }

        let lifetimes = &mut self.lifetimes.of;
        let held = |at: i64| usize::try_from(at).ok().and_then(|at| *burst.words.get(at)?);
        let wait = |(at, result): (i64, &Value)| {
            let since = held(at).map_or(burst.point + 1, |word| lifetimes[word.index()].end);
            let life = &lifetimes[result.index()];
            (since.min(life.start)..life.start, u32::from(life.len() > 1))
        };
        let mut wanted: Vec<_> = (offset..).zip(&inst.results).map(wait).collect();
        wanted.push((burst.point..burst.point + 1, grown as u32));
        if !self.pressure.reserve(&wanted, self.limit) {
            return false;
        }

        burst.words.splice(0..0, (first..0).map(|_| None));
        burst.words.resize((end - first) as usize, None);
        burst.start += 4 * first;
        for (word, &result) in burst.words[(offset - first) as usize..].iter_mut().zip(&inst.results) {
            let word = *word.get_or_insert(result);
            lifetimes[word.index()].end = lifetimes[word.index()].end.max(lifetimes[result.index()].end);
            self.renamed.insert(result, word);
        }
        true
    }
}
