//! What a binary costs, in all and by source line.
//!
//! All is worked out from the final groups and from the input lines that each comes from, so Mesa's binary is
//! explained in just the way that ours is.

mod align;
mod code;
mod control;
mod lines;
mod live;
#[cfg(test)]
mod tests;
mod work;

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};

pub use self::code::Code;
pub use self::lines::{GroupCost, LineCost};
pub use self::live::unread_writes;
use crate::choice::{Choice, choice};
use crate::ir::{Shader, Stage};
use crate::isa::{self, Census, Core, Field, Group, Instr, Opcode};
use crate::read::Origins;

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

fn by_name<S: Serializer>(choice: &impl Choice, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(choice.name())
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
        let (source_lines, listing) = lines::divide(shader, origins, code, statistics.cycles);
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
