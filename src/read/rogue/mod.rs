//! The IR of Mesa's older Rogue compiler, as Mesa 23.2 dumps it or as typed. docs/rogue-ir.md describes it.

mod effects;
mod flow;
mod lower;
mod ops;
mod structure;
mod syntax;
pub mod table;

use rustc_hash::FxHashSet;

use self::flow::{Graph, Label};
use self::syntax::{Instruction, Place, Registers, find, is_label, is_unit};
use self::table::Class;
use super::Entry;
use super::builder::Builder;
use super::damage::{self, Sequence};
use super::limits::{MAX_INSTRUCTIONS, check_length};
use super::source::{Line, Section, digits, first_word};
use crate::choice::Choice;
use crate::error::Result;
use crate::ir::{Shader, Stage};

/// The stage and name in a line such as `/* vertex shader - sky */`.
fn header(line: Line<'_>) -> Option<(Option<Stage>, &str)> {
    let inside = line.code().strip_prefix("/*")?.strip_suffix("*/")?;
    match first_word(inside.trim()) {
        ("USC", rest) => Some((None, rest.strip_prefix("program")?)),
        (stage, rest) => Some((Some(Stage::from_name(stage)?), rest.strip_prefix("shader")?)),
    }
}

/// Whether the line starts as an instruction of this IR does, or is a dump's first label.
pub fn is_telling(line: Line<'_>) -> bool {
    let is_prefix = |word: &&str| word.ends_with([':', ')']);
    let mut words = line.text.split_whitespace().skip_while(is_prefix);
    let mnemonic = words.next().unwrap_or_default();
    let is_whole = line.text.contains([',', ';', '{']) || words.nth(1).is_none();
    line.code() == "block0:" || is_whole && find(mnemonic.trim_end_matches(';')).is_some()
}

/// The shaders of a log of every pass, or `None` if the text is no such log.
pub fn read_log(whole: Section<'_>) -> Option<Result<Vec<Entry>>> {
    let is_pass = |code: &str| code.starts_with("rogue_") && is_label(code) || code == "after passes";
    let heading = |line: Line<'_>| {
        (line.code() == "before passes").then_some(true).or(is_pass(line.code()).then_some(false))
    };
    let mut dumps = whole.split(heading);
    let has_header = |dump: &Section<'_>| dump.lines().nth(1).and_then(header).is_some();
    dumps.iter().find(|(_, dump)| has_header(dump))?;
    dumps.retain(|(is_input, dump)| *is_input || has_header(dump));
    let mut entries = Vec::new();
    if dumps.iter().all(|(is_input, _)| !is_input) {
        // Any dump before grouping will do, if a log has been cut down to it.
        entries.push(read(dumps[0].1.after_heading(), true));
    } else {
        let mut is_between_shaders = true;
        for &(is_input, dump) in &dumps {
            let heading = dump.lines().next().unwrap_or_default();
            if is_input && has_header(&dump) {
                let entry = read(dump.after_heading(), true);
                entries
                    .push(Entry { shader: check_numbers(dump.after_heading()).and(entry.shader), ..entry });
            } else if is_input || is_between_shaders {
                let error = damage::damaged(heading, "this shader has no whole dump headed `before passes`");
                entries.push(Entry::new("", None, Err(error), dump));
            }
            is_between_shaders = heading.code() == "after passes";
        }
    }
    if let ([entry], Some((_, result))) = (entries.as_mut_slice(), dumps.last()) {
        let groups = result.lines().filter(|line| line.code().ends_with('}')).count() as u32;
        entry.listed_groups = (groups > 0).then_some(groups);
    }
    Some(Ok(entries))
}

/// Mesa numbers a dump's instructions from zero, and ends each with `;`. What follows the last may be anything.
fn check_numbers(dump: Section<'_>) -> Result<()> {
    let code = dump.without_comments();
    let lines = Section { text: &code, ..dump }.lines();
    let (mut numbers, mut stray) = (Sequence::new("instruction "), None);
    for line in lines {
        let (first, rest) = first_word(line.code());
        match first.strip_suffix(':').map(digits::<u32>) {
            Some(Some(number)) => {
                if let Some(line) = stray.or((!rest.ends_with(';')).then_some(line)) {
                    return Err(damage::damaged(line, "this line is cut, or is not all Mesa's"));
                }
                numbers.advance(number, line)?;
            }
            Some(None) if rest.is_empty() => {}
            _ => stray = stray.or(Some(line)),
        }
    }
    Ok(())
}

pub fn read(section: Section<'_>, in_log: bool) -> Entry {
    let leading_comments = section.lines().take_while(|line| line.code().starts_with(['/', '#']));
    let (stage, name) = leading_comments.filter_map(header).next().unwrap_or_default();
    let text = section.without_comments();
    let code = Section { text: &text, ..section };
    let shader = parse(code, in_log).and_then(|(instructions, labels)| match instructions.is_empty() {
        true => Err(section.error("the shader is cut off: it has no instruction")),
        false => build(&instructions, &labels, stage),
    });
    Entry::new(name, stage, shader, code)
}

fn parse(code: Section<'_>, in_log: bool) -> Result<(Vec<Instruction<'_>>, Vec<Label<'_>>)> {
    let (mut instructions, mut labels) = (Vec::<Instruction<'_>>::new(), Vec::new());
    for line in code.lines() {
        let (first, rest) = first_word(line.code());
        let tag = first.strip_suffix(':');
        let label = tag.filter(|name| is_label(name) && (rest.is_empty() || !is_unit(name)));
        // In a log, the application's own output may follow.
        let is_dumped = tag.is_some_and(|tag| digits::<u32>(tag).is_some() || rest.is_empty());
        let has_ended = labels.last().is_none_or(|label: &Label<'_>| label.position < instructions.len());
        if in_log && !is_dumped && has_ended && instructions.last().is_some_and(|last| last.ends) {
            break;
        }
        labels.extend(label.map(|name| Label { line, name, position: instructions.len() }));
        let code = if label.is_some() { rest } else { line.code() };
        if !code.is_empty() {
            instructions.push(Instruction::parse(line, code)?);
        }
        check_length(instructions.len().max(labels.len()), MAX_INSTRUCTIONS, line)?;
    }
    Ok((instructions, labels))
}

/// The IR has no phis, so blocks may each write an `R` register, but none may write one whole twice.
fn check_single_writes(block: &[Instruction<'_>]) -> Result<()> {
    let mut written = FxHashSet::default();
    let writes_whole =
        |instruction: &&Instruction<'_>| instruction.condition.is_none() && instruction.row.name != "movc";
    for instruction in block.iter().filter(writes_whole) {
        for operand in &instruction.operands[..instruction.row.destinations.len()] {
            if let Place::Registers(Registers { class: Class::Ssa, first, count }) = operand.place
                && let Some(number) = (first..).take(count).find(|&number| !written.insert(number))
            {
                let error =
                    instruction.line.error(operand.text, format!("R{number} is defined twice in one block"));
                return Err(error.help("a temporary such as `r0` may be written many times"));
            }
        }
    }
    Ok(())
}

fn build<'a>(instructions: &[Instruction<'a>], labels: &[Label<'a>], stage: Option<Stage>) -> Result<Shader> {
    let graph = Graph::new(instructions, labels)?;
    graph.blocks.iter().try_for_each(|block| check_single_writes(block.instructions))?;
    let ends_task = instructions.iter().find(|instruction| instruction.row.name.starts_with("uvsw"));
    if let (Some(instruction), Some(stage @ (Stage::Fragment | Stage::Compute))) = (ends_task, stage) {
        let message =
            format!("`{}` needs a vertex shader, and this is a {stage} shader", instruction.row.name);
        return Err(instruction.line.error(instruction.mnemonic, message));
    }
    let mut builder = Builder::default();
    structure::build(&graph, &mut builder)?;
    builder.finish(stage.or(ends_task.map(|_| Stage::Vertex)))
}
