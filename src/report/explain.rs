//! Why the code is what it is, in words.

use std::fmt::Write;

use crate::choice::Choice;
use crate::compile::{Compiled, Insight};
use crate::explain::Unit;
use crate::isa::{Census, Group};

/// `3, 5-8` for those numbers in order. Line 0 is none.
pub fn line_list(lines: impl IntoIterator<Item = u32>) -> String {
    let lines: Vec<u32> = lines.into_iter().filter(|&line| line > 0).collect();
    let run = |run: &[u32]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    lines.chunk_by(|a, b| a + 1 == *b).map(run).collect::<Vec<_>>().join(", ")
}

/// A group's size, its phases, and where it comes from.
pub fn group_note(group: &Group, from: &str) -> String {
    let phases: Vec<&str> = group.ops().map(|(phase, _)| phase.name()).collect();
    let from = if from.is_empty() { String::new() } else { format!("; from {from}") };
    format!("{:2} bytes; {}{from}", group.size().unwrap_or(0), phases.join(" "))
}

/// The cycles of each unit beside its bound, and which unit takes the most.
pub fn limits(compiled: &Compiled, insight: &Insight) -> String {
    let (bound, census) = (insight.bound(), Census::of(&compiled.groups));
    let units = [(Unit::Main, bound.main), (Unit::Bitwise, bound.bitwise), (Unit::Control, bound.control)];
    let units = units.map(|(unit, least)| (unit.title(), unit.cycles(&census), least));
    let mut text = format!("  {:14}{:>7}{:>7}\n", "", "cycles", "bound");
    for (unit, cycles, least) in units.into_iter().chain([("all", census.cycles, bound.cycles())]) {
        _ = writeln!(text, "  {unit:14}{cycles:7}{least:7}");
    }
    let (unit, cycles) = (Unit::busiest(&census).title(), Unit::busiest(&census).cycles(&census));
    _ = writeln!(text, "  The {unit} limits this shader, with {cycles} of its {} cycles.", census.cycles);
    text += "  The bound is for these ops in any packing. Other ops may take fewer cycles.\n";
    if bound.chains > 0 {
        _ = writeln!(text, "  Chains of dependent ops add {} to the main ALU's bound.", bound.chains);
    }
    text
}

pub fn registers(compiled: &Compiled, insight: &Insight) -> String {
    let peak = insight.peak().map(|peak| {
        let (at, sources) = (line_list(peak.lines), line_list(peak.sources));
        format!("  They peak at line {at}, where {} hold values from lines {sources}.\n", peak.registers)
    });
    format!("  The code uses {} temps.\n{}", compiled.temps, peak.unwrap_or_default())
}

pub fn regions(compiled: &Compiled) -> String {
    let mut text = String::new();
    for region in &compiled.regions {
        let before = if region.groups < region.groups_before {
            format!(", down from {}", region.groups_before)
        } else {
            String::new()
        };
        let verdict = if region.proved { "proved optimal" } else { "not proved" };
        _ = writeln!(
            text,
            "  lines {}-{}: {} groups{before}, {verdict}",
            region.lines[0], region.lines[1], region.groups
        );
    }
    if compiled.regions.iter().any(|region| region.proved) {
        text += "  A proof covers one region, with the single ops that the rules offer for its values.\n";
    }
    text
}

/// The verdict on the code, unless its check was skipped.
pub fn check(compiled: &Compiled) -> String {
    compiled.verdict.map(|verdict| format!("  {}\n", verdict.sentence())).unwrap_or_default()
}
