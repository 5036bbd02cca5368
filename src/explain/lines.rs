//! Divides a binary's cycles among the source lines that they come from.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::{Code, control, live, work};
use crate::ir::Shader;
use crate::isa::{self, Alu, Group};
use crate::read::{Origin, Origins};

/// The share of one source line, of one thing that the driver has added, or of all that has no line.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LineCost {
    /// The source file.
    pub file: Option<String>,
    /// The line there, from 1.
    pub line: Option<u32>,
    /// What the driver has added this for, such as `blending`.
    pub driver: Option<String>,
    /// A group with work of several lines is divided among them, and the sums are rounded.
    pub cycles: u32,
    /// Those of them that are uniform work.
    pub uniform_cycles: u32,
    /// The most temps that are live at any of its groups.
    pub live_registers: u32,
}

/// One group of the code.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct GroupCost {
    /// The label before it, if a branch goes there.
    pub label: Option<String>,
    /// Its assembly text.
    pub text: String,
    /// More than 1 if it repeats.
    pub cycles: u32,
    /// The temps that it writes, or that hold a value for a later group.
    pub live_registers: u32,
    /// Those that it has work of, by their places in [`Explanation::source_lines`](super::Explanation::source_lines).
    pub source_lines: Vec<usize>,
}

/// A cycle in parts, so that the lines of a group can share it evenly.
pub(super) const PARTS: u64 = 720;

/// What has gathered for one origin. Cycles are in [`PARTS`].
#[derive(Default)]
struct Tally {
    cycles: u64,
    uniform: u64,
    live: u32,
}

/// Rounds shares to whole cycles that add up to `total`. The largest remainders go up.
pub(super) fn apportion(shares: &[u64], total: u32) -> Vec<u32> {
    let mut whole: Vec<u32> = shares.iter().map(|share| (share / PARTS) as u32).collect();
    let mut order: Vec<usize> = (0..shares.len()).collect();
    order.sort_by_key(|&at| Reverse(shares[at] % PARTS));
    let left = total.saturating_sub(whole.iter().sum());
    order.into_iter().take(left as usize).for_each(|at| whole[at] += 1);
    whole
}

/// Divides the cycles of each group among the origins of its input lines.
pub fn divide(
    shader: &Shader,
    origins: Option<&Origins>,
    code: &Code,
    total: u32,
) -> (Vec<LineCost>, Vec<GroupCost>) {
    let mut lines = code.lines.clone();
    // Mesa loses the line of a `break`, whose groups then go with its test.
    let is_known = |line: &u32| origins.is_none_or(|origins| *origins.of(*line) != Origin::Unknown);
    let control = lines.iter_mut().zip(&code.groups).filter(|(_, group)| group.alu == Alu::Control);
    control.for_each(|(lines, _)| lines.retain(is_known));
    control::fill_lines(&code.groups, &mut lines);
    let (live, uniform) = (live::live_temps(&code.groups), work::uniform_lines(shader));
    let ending = Origin::Driver("end of the shader".to_owned());
    let origin = |line: u32, group: &Group| match origins {
        Some(_) if line == 0 && group.end => &ending,
        Some(origins) => origins.of(line),
        None => &Origin::Unknown,
    };
    // Line 0 is none.
    lines.iter_mut().filter(|lines| lines.is_empty()).for_each(|lines| lines.push(0));
    let mut tallies = BTreeMap::<&Origin, Tally>::new();
    for (at, group) in code.groups.iter().enumerate() {
        for &line in &lines[at] {
            let share = PARTS * u64::from(group.repeat) / lines[at].len() as u64;
            let tally = tallies.entry(origin(line, group)).or_default();
            tally.cycles += share;
            tally.uniform +=
                if uniform.contains(&line) && code.lines[at].contains(&line) { share } else { 0 };
            tally.live = tally.live.max(live[at]);
        }
    }
    let cycles = apportion(&tallies.values().map(|tally| tally.cycles).collect::<Vec<_>>(), total);
    let line_cost = |((origin, tally), cycles): ((&&Origin, &Tally), u32)| {
        let (file, line, driver) = match origin {
            &&Origin::Source { file, line } => (
                origins.and_then(|origins| origins.files.get_index(file)).map(|(name, _)| name.clone()),
                Some(line),
                None,
            ),
            Origin::Driver(purpose) => (None, None, Some(purpose.clone())),
            Origin::Unknown => (None, None, None),
        };
        let uniform_cycles = cycles.min(((tally.uniform + PARTS / 2) / PARTS) as u32);
        LineCost { file, line, driver, cycles, uniform_cycles, live_registers: tally.live }
    };
    let order: Vec<&Origin> = tallies.keys().copied().collect();
    let group_cost = |(at, isa::ListingLine { label, text }): (usize, isa::ListingLine)| {
        let group = &code.groups[at];
        let places = lines[at].iter().filter_map(|&line| order.binary_search(&origin(line, group)).ok());
        let source_lines = places.collect::<std::collections::BTreeSet<_>>().into_iter().collect();
        GroupCost { label, text, cycles: group.repeat.into(), live_registers: live[at], source_lines }
    };
    let listing = isa::listing_lines(&code.groups).into_iter().enumerate().map(group_cost).collect();
    (tallies.iter().zip(cycles).map(line_cost).collect(), listing)
}
