//! Chooses the words of buffers that the driver copies into shared registers.
//!
//! A condition around a load does not matter: the driver never copies from past a buffer's end, and the lanes that
//! would not have loaded a word do not read its register.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Room, input, replace_values, state_words, weight_inside};
use crate::ir::{Definitions, Inst, Region, Shader, Statement, Upload, Value};

/// One upload is left for the literals.
const MOST_RUNS: usize = Upload::MOST - 1;
/// A gap this short is copied too, to spare a DMA. The padding of a `vec3` or a `vec2` makes such gaps.
const FREE_GAP: u32 = 2;
/// Larger offsets are negative, or beyond any buffer.
const OFFSET_LIMIT: u32 = 1 << 30;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Word {
    descriptor: u16,
    /// In words from the buffer's start.
    index: u32,
}

/// The words that one DMA copies.
#[derive(Clone, Copy)]
struct Run {
    first: Word,
    length: u32,
}

/// The loads that want the same words.
#[derive(Default)]
struct Demand {
    weight: u32,
    results: Vec<(Value, Word)>,
}

struct Survey<'a> {
    definitions: Definitions<'a>,
    needed: Vec<bool>,
    states: FxHashSet<Value>,
    demands: BTreeMap<Vec<Word>, Demand>,
}

/// Replaces as many loads as there is room for, those that save most for each register first.
pub fn upload_loads(shader: &mut Shader, room: &mut Room) -> Vec<Upload> {
    let (definitions, needed) = (Definitions::of(shader), shader.needed_values());
    let mut survey = Survey { definitions, needed, states: state_words(shader), demands: BTreeMap::new() };
    survey.region(&shader.body, 1);
    let mut demands = Vec::from_iter(survey.demands);
    demands.sort_by_key(|(words, demand)| Reverse((u64::from(demand.weight) << 8) / words.len() as u64));

    let (mut chosen, mut runs, mut results) = (BTreeSet::new(), Vec::new(), Vec::new());
    for (words, demand) in demands {
        let wider: BTreeSet<Word> = chosen.iter().copied().chain(words).collect();
        if let Some(fitting) = cover(&wider, room.registers.len()) {
            (chosen, runs) = (wider, fitting);
            results.extend(demand.results);
        }
    }

    let starts: BTreeMap<Word, u16> =
        runs.iter().map(|run| (run.first, room.take(run.length as usize))).collect();
    let register_of = |word: Word| {
        let (first, register) = starts.range(..=word).next_back().expect("the runs cover each chosen word");
        register + (word.index - first.index) as u16
    };
    let registers: FxHashMap<Value, u16> =
        results.into_iter().map(|(value, word)| (value, register_of(word))).collect();
    replace_values(shader, |value, out| Some(input(*registers.get(&value)?, out)));
    let upload = |Run { first, length }: Run| Upload::Buffer {
        register: starts[&first],
        descriptor: first.descriptor,
        offset: 4 * first.index,
        words: length as u16,
    };
    runs.into_iter().map(upload).collect()
}

/// At most [`MOST_RUNS`] runs that hold the words in at most `registers`. The shortest gaps are closed first.
fn cover(words: &BTreeSet<Word>, registers: usize) -> Option<Vec<Run>> {
    let words = Vec::from_iter(words.iter().copied());
    let gap = |at: usize| {
        let (before, after) = (words[at - 1], words[at]);
        (before.descriptor == after.descriptor).then(|| after.index - before.index - 1)
    };
    let mut gaps: Vec<(u32, usize)> = (1..words.len()).filter_map(|at| Some((gap(at)?, at))).collect();
    gaps.sort_unstable();
    let (mut starts_run, mut count, mut size) = (vec![true; words.len()], words.len(), words.len());
    for (length, at) in gaps {
        if count > MOST_RUNS || length == 0 || length <= FREE_GAP && size + length as usize <= registers {
            (starts_run[at], count, size) = (false, count - 1, size + length as usize);
        }
    }
    let mut runs: Vec<Run> = Vec::new();
    for (word, is_first) in words.into_iter().zip(starts_run) {
        match runs.last_mut() {
            Some(run) if !is_first => run.length = word.index - run.first.index + 1,
            _ => runs.push(Run { first: word, length: 1 }),
        }
    }
    (count <= MOST_RUNS && size <= registers).then_some(runs)
}

impl Survey<'_> {
    fn region(&mut self, region: &Region, weight: u32) {
        for statement in &region.statements {
            if let Statement::Inst(inst) = statement
                && let Some(results) = self.words_of(inst)
            {
                let demand = self.demands.entry(results.iter().map(|&(_, word)| word).collect()).or_default();
                demand.weight = demand.weight.saturating_add(weight);
                demand.results.extend(results);
            }
            statement.regions().iter().for_each(|inner| self.region(inner, weight_inside(statement, weight)));
        }
    }

    /// The results that are needed, if this is a load that uploads can replace.
    fn words_of(&self, inst: &Inst) -> Option<Vec<(Value, Word)>> {
        let access = self.definitions.read_only_load(inst)?;
        let offset = self.definitions.constant(access.offset)?;
        let words = (offset / 4..).map(|index| Word { descriptor: access.descriptor, index });
        let results: Vec<_> =
            inst.results.iter().copied().zip(words).filter(|(value, _)| self.needed[value.index()]).collect();
        let is_state = inst.results.iter().any(|value| self.states.contains(value));
        (offset % 4 == 0 && offset < OFFSET_LIMIT && !results.is_empty() && !is_state).then_some(results)
    }
}
