//! Checks the parts of a NIR that the reader relies on, and holds the IR against it. The two number their values alike.

use super::ir::Instructions;
use super::{Sequence, damaged, variables};
use crate::error::Result;
use crate::read::nir::{QUALIFIERS, constant, definition};
use crate::read::source::{Line, Section, cut, digits, first_word, integer, items, quoted};

/// The starts of the NIR statements that give no value, and that each become at least one instruction that gives none.
const EFFECTS: [&str; 12] = [
    "@store_",
    "@dma_st",
    "@dummy_load_store",
    "@emitpix",
    "@frag_store",
    "@isp_feedback",
    "@mutex",
    "@smp_write",
    "@uvsw_write",
    "@wop",
    "break",
    "continue",
];

struct Value<'a> {
    line: Line<'a>,
    /// What follows `%N = `.
    definition: &'a str,
    /// How many effects come before it.
    effects: usize,
}

pub fn check(nir: Section<'_>, ir: &Instructions<'_>) -> Result<()> {
    check_workgroup(nir)?;
    variables::check(nir)?;
    let (mut numbers, mut values, mut effects) = (Sequence::new("the NIR's %"), Vec::new(), Vec::new());
    for line in nir.lines() {
        if let Some((number, definition)) = definition(line) {
            numbers.advance(number, line)?;
            values.push(Value { line, definition, effects: effects.len() });
        } else if is_effect(line) {
            effects.push(line);
        }
    }
    // No later number shows that the last value is lost, but its user does.
    let after_last = &effects[values.last().map_or(0, |last| last.effects)..];
    if let Some(&user) = after_last.iter().find(|line| mentions(**line, values.len())) {
        return Err(damaged(user, format!("the NIR's %{} is lost", values.len())));
    }
    for &line in &ir.lines {
        let (op, operands) = parts(line);
        let result = || values.get(digits::<usize>(items(operands).next()?.strip_prefix('%')?)?);
        match op {
            "ld" | "smp" => result().map_or(Ok(()), check_access)?,
            "movi32" => result().map_or(Ok(()), |value| check_integer(line, operands, value))?,
            _ => {}
        }
    }
    check_end(&values, effects.len(), ir)
}

fn is_effect(line: Line<'_>) -> bool {
    let code = line.code();
    EFFECTS.iter().any(|&start| if start.starts_with('@') { code.starts_with(start) } else { code == start })
}

fn mentions(line: Line<'_>, value: usize) -> bool {
    let number = |rest: &str| digits(&rest[..rest.bytes().take_while(u8::is_ascii_digit).count()]);
    let signs = line.text.bytes().enumerate().filter(|&(_, byte)| byte == b'%');
    signs.map(|(at, _)| number(&line.text[at + 1..])).any(|number| number == Some(value))
}

/// An instruction's op without its modifiers, and its operands.
fn parts(line: Line<'_>) -> (&str, &str) {
    let (mut word, mut rest) = first_word(first_word(line.code().trim_end_matches(';')).1);
    while word.starts_with("if(") || word.starts_with("rpt") {
        (word, rest) = first_word(rest);
    }
    (cut(word, b'.').map_or(word, |(op, _)| op), rest)
}

fn check_workgroup(nir: Section<'_>) -> Result<()> {
    let Some(stage) = nir.lines().take(5).find(|line| line.code().ends_with("MESA_SHADER_COMPUTE")) else {
        return Ok(());
    };
    let is_whole = |line: Line<'_>| {
        let (key, axes) = first_word(line.code());
        key == "workgroup_size:" && items(axes).map(|axis| digits::<u32>(axis).is_some()).eq([true; 3])
    };
    nir.lines()
        .any(is_whole)
        .then_some(())
        .ok_or_else(|| damaged(stage, "this NIR has lost its `workgroup_size`"))
}

/// A load that lost its `coherent` would be free to move.
fn check_access(&Value { line, definition, .. }: &Value<'_>) -> Result<()> {
    let code = definition.split("//").next().unwrap_or(definition).trim_end();
    let qualifiers = code.split_once("access=").and_then(|(_, rest)| rest.split([',', ')']).next());
    let needs_access = ["@load_ssbo", "@load_ubo", "@load_global"].iter().any(|name| code.starts_with(name));
    let is_closed = code.ends_with(')') && code.matches('(').count() == code.matches(')').count();
    if !code.starts_with('@') || !is_closed || needs_access && qualifiers.is_none() {
        return Err(damaged(line, "this line is cut, or is not all Mesa's"));
    }
    match qualifiers.into_iter().flat_map(|list| list.split('|')).find(|word| !QUALIFIERS.contains(word)) {
        Some(word) => {
            Err(damaged(line, format!("{} is no access qualifier that rogueopt knows", quoted(word))))
        }
        None => Ok(()),
    }
}

/// Floats are printed rounded, so the reader takes those from the NIR, and compares them there.
fn check_integer(line: Line<'_>, operands: &str, value: &Value<'_>) -> Result<()> {
    let printed = items(operands).nth(1).and_then(|text| integer(text.trim_end_matches(['u', 'i'])));
    match printed.zip(constant(value.definition, 0)) {
        Some((printed, exact)) if printed != exact => Err(damaged(
            line,
            format!("the NIR has {exact:#x} for this constant, at line {}", value.line.number),
        )),
        _ => Ok(()),
    }
}

/// No later number shows that the last instructions are lost. But a shader ends with effects, and after the last
/// value that both have, the IR must have as many as the NIR.
fn check_end(values: &[Value<'_>], effects: usize, ir: &Instructions<'_>) -> Result<()> {
    // These only name something, or may do so, and then have no instruction.
    let is_computed =
        |value: &Value<'_>| !["@load_", "@decl_"].iter().any(|start| value.definition.starts_with(start));
    let is_effect = |line: &&Line<'_>| {
        let (op, operands) = parts(**line);
        let takes_value = ["st", "uvsw", "emitpix"].iter().any(|start| op.starts_with(start));
        takes_value || !operands.starts_with('%') && op != "tstz"
    };
    let (start, wanted) = match values.iter().rposition(is_computed) {
        Some(last) => {
            (ir.lines.iter().position(|&line| mentions(line, last)), effects - values[last].effects)
        }
        None => (Some(0), effects),
    };
    if start.is_some_and(|start| ir.lines[start..].iter().filter(is_effect).count() >= wanted) {
        return Ok(());
    }
    Err(damaged(ir.end, "the IR ends before its NIR does, so its last instructions are lost"))
}
