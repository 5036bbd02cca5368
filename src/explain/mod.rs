//! What a binary costs, in all and by source line.
//!
//! All is worked out from the final groups and from the input lines that each comes from, so Mesa's binary is
//! explained in just the way that ours is.

mod align;
mod control;
mod live;
#[cfg(test)]
mod tests;
mod work;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::{Serialize, Serializer};

pub use self::live::unread_writes;
use crate::choice::{Choice, choice};
use crate::compile::Compiled;
use crate::error::{Error, Result};
use crate::ir::{Shader, Stage};
use crate::isa::{self, Alu, Census, Core, Field, Group, Instr, Opcode};
use crate::read::{Origin, Origins, Reference};

choice! {
    /// Whose code is meant.
    #[derive(Serialize)]
    #[serde(rename_all = "lowercase")]
    #[non_exhaustive]
    pub enum Compiler {
        /// This one.
        Rogueopt = 0 "rogueopt",
        /// Mesa's own backend, PCO.
        Mesa = 1 "mesa",
    }
}

choice! {
    /// A unit that runs groups.
    #[non_exhaustive]
    pub enum Unit {
        /// The main ALU, with the backend that loads, stores and samples.
        Main = 0 "main",
        /// The bitwise ALU.
        Bitwise = 1 "bitwise",
        /// The control unit, for branches, masks and waits.
        Control = 2 "control",
    }
}

/// What one compiler's code for a shader costs. A cycle is one issue of a group, with no latency, and each loop and
/// each arm of an `if` counts once.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The shader's stage.
    #[serde(serialize_with = "by_name")]
    pub stage: Stage,
    /// The GPU.
    #[serde(serialize_with = "by_name")]
    pub core: Core,
    /// Whose code this is.
    pub compiler: Compiler,
    /// Its bytes, groups and cycles.
    #[serde(flatten)]
    pub statistics: Census,
    /// Its temporary registers. Absent for Mesa if the log has no statistics.
    pub temps: Option<u32>,
    /// How many tasks fit the core at once with those temps.
    pub resident_tasks: Option<u32>,
    /// The unit that takes the most cycles.
    #[serde(serialize_with = "by_name")]
    pub limiting_unit: Unit,
    /// Its loads from memory, of any length, with those of spills.
    pub loads: u32,
    /// Its stores to memory and to images, and its atomics there.
    pub stores: u32,
    /// Its texture samples and image reads.
    pub samples: u32,
    /// The words that a fragment shader takes from the vertex shader, or that a vertex shader writes.
    pub varyings: u32,
    /// The spill memory that a lane needs.
    pub spill_bytes: u32,
    /// The cycles that load or compute from uniforms and constants alone.
    pub uniform_cycles: u32,
    /// In the order of the code.
    pub loops: Vec<LoopCost>,
    /// First those of the source, then what the driver has added, then what has no line. Their cycles add up to the whole.
    pub source_lines: Vec<LineCost>,
    /// One for each group.
    pub listing: Vec<GroupCost>,
}

/// A loop that is left in the code.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LoopCost {
    /// The source file of its test, if that is known.
    pub file: Option<String>,
    /// The line there.
    pub line: Option<u32>,
    /// Those of one pass, with each inner loop run once.
    pub cycles: u32,
    /// The loads in one pass.
    pub loads: u32,
    /// The samples in one pass.
    pub samples: u32,
}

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
    /// Those that it has work of, by their places in [`Explanation::source_lines`].
    pub source_lines: Vec<usize>,
}

fn by_name<S: Serializer>(choice: &impl Choice, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(choice.name())
}

/// A binary of either compiler.
#[derive(Clone, Debug)]
pub struct Code {
    compiler: Compiler,
    pub groups: Vec<Group>,
    /// For each group, the input lines that it comes from.
    pub lines: Vec<Vec<u32>>,
    /// Whether those were found by [`Code::aligned_with`].
    pub lines_are_estimated: bool,
    temps: Option<u32>,
    spill_bytes: u32,
}

impl Code {
    pub fn ours(compiled: &Compiled) -> Self {
        let (groups, lines) = (compiled.groups.clone(), compiled.lines.clone());
        Self {
            compiler: Compiler::Rogueopt,
            groups,
            lines,
            lines_are_estimated: false,
            temps: Some(compiled.temps),
            spill_bytes: compiled.spill_bytes,
        }
    }

    pub fn of_mesa(mesa: Option<&Reference>, origins: Option<&Origins>) -> Result<Self> {
        let absent =
            || Error::new("the input has no binary of Mesa's").help("GLSL, SPIR-V and a whole log have one");
        let mesa = mesa.ok_or_else(absent)?;
        let groups = isa::decode(&mesa.binary)?;
        let lines = match origins.map(|origins| &origins.mesa_lines) {
            Some(lines) if lines.len() == groups.len() => {
                lines.iter().map(|line| Vec::from_iter(*line)).collect()
            }
            _ => vec![Vec::new(); groups.len()],
        };
        Ok(Self {
            compiler: Compiler::Mesa,
            groups,
            lines,
            lines_are_estimated: false,
            temps: mesa.temps,
            spill_bytes: mesa.spill_bytes.unwrap_or(0),
        })
    }

    /// A stock driver's log does not say where Mesa's groups come from. This estimates it from the naive lowering.
    pub fn aligned_with(self, naive: &Compiled) -> Self {
        if self.lines.iter().any(|lines| !lines.is_empty()) {
            return self;
        }
        Self { lines: align::lines_of(&self.groups, naive), lines_are_estimated: true, ..self }
    }

    /// [`Code::lines`], where each branch and mask op has those of its test.
    pub fn lines_with_control(&self) -> Vec<Vec<u32>> {
        let mut lines = self.lines.clone();
        control::fill_lines(&self.groups, &mut lines);
        lines
    }
}

/// A cycle in parts, so that the lines of a group can share it evenly.
const PARTS: u64 = 720;

/// What has gathered for one origin. Cycles are in [`PARTS`].
#[derive(Default)]
struct Tally {
    cycles: u64,
    uniform: u64,
    live: u32,
}

/// Rounds shares to whole cycles that add up to `total`. The largest remainders go up.
fn apportion(shares: &[u64], total: u32) -> Vec<u32> {
    let mut whole: Vec<u32> = shares.iter().map(|share| (share / PARTS) as u32).collect();
    let mut order: Vec<usize> = (0..shares.len()).collect();
    order.sort_by_key(|&at| Reverse(shares[at] % PARTS));
    let left = total.saturating_sub(whole.iter().sum());
    order.into_iter().take(left as usize).for_each(|at| whole[at] += 1);
    whole
}

fn count(groups: &[Group], is_meant: fn(Instr) -> bool) -> u32 {
    groups.iter().filter(|group| group.ops().any(|(_, instr)| is_meant(instr))).count() as u32
}

fn is_sample(instr: Instr) -> bool {
    instr.op == Opcode::Smp && !instr.has(Field::Write)
}

fn is_store(instr: Instr) -> bool {
    instr.op.is_store() || instr.op == Opcode::Atomic || instr.op == Opcode::Smp && instr.has(Field::Write)
}

impl Unit {
    pub(crate) fn cycles(self, census: &Census) -> u32 {
        match self {
            Self::Main => census.cycles - census.bitwise_groups - census.control_groups,
            Self::Bitwise => census.bitwise_groups,
            Self::Control => census.control_groups,
        }
    }

    pub(crate) fn busiest(census: &Census) -> Self {
        Self::ALL.iter().copied().rev().max_by_key(|unit| unit.cycles(census)).unwrap_or(Self::Main)
    }

    pub(crate) fn title(self) -> &'static str {
        match self {
            Self::Main => "main ALU",
            Self::Bitwise => "bitwise ALU",
            Self::Control => "control unit",
        }
    }
}

impl Explanation {
    pub(crate) fn new(shader: &Shader, origins: Option<&Origins>, core: Core, code: &Code) -> Self {
        let (groups, statistics) = (&code.groups, Census::of(&code.groups));
        let (source_lines, listing) = divide(shader, origins, code, statistics.cycles);
        Self {
            stage: shader.stage,
            core,
            compiler: code.compiler,
            statistics,
            temps: code.temps,
            resident_tasks: code.temps.map(|temps| core.resident_tasks(temps)),
            limiting_unit: Unit::busiest(&statistics),
            loads: isa::loads(groups),
            stores: count(groups, is_store),
            samples: count(groups, is_sample),
            varyings: work::varyings(shader),
            spill_bytes: code.spill_bytes,
            uniform_cycles: source_lines.iter().map(|line| line.uniform_cycles).sum(),
            loops: loops(groups, &source_lines, &listing),
            source_lines,
            listing,
        }
    }
}

/// Divides the cycles of each group among the origins of its input lines.
fn divide(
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

/// A loop runs from a group to the last branch back to it.
fn loops(groups: &[Group], source_lines: &[LineCost], listing: &[GroupCost]) -> Vec<LoopCost> {
    let branches = isa::branch_targets(groups).into_iter().enumerate();
    let ends: BTreeMap<usize, usize> =
        branches.filter_map(|(at, target)| Some((target.filter(|&top| top <= at)?, at))).collect();
    let cost = |(top, end): (usize, usize)| {
        let (body, test) =
            (&groups[top..=end], listing[end].source_lines.first().map(|&at| &source_lines[at]));
        LoopCost {
            file: test.and_then(|test| test.file.clone()),
            line: test.and_then(|test| test.line),
            cycles: body.iter().map(|group| u32::from(group.repeat)).sum(),
            loads: isa::loads(body),
            samples: count(body, is_sample),
        }
    };
    ends.into_iter().map(cost).collect()
}
