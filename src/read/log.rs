//! Finds the shaders in a log of Mesa's PCO compiler, with the NIR before each and the binary after it.

use rustc_hash::FxHashMap;

use super::source::{Line, Section, digits, offset};
use super::{Entry, Options, Reference, nir::Nir, pco};
use crate::error::{Error, Result};

/// What makes Mesa print all that is needed.
pub const SETTING: &str =
    "capture the log with MESA_SHADER_CACHE_DISABLE=true PCO_DEBUG_PRINT=all,nir,passes,binary,stats";

/// Far more than any core's instruction memory. It bounds what a `*` row may stand for.
const MAX_BINARY: usize = 1 << 22;

#[derive(Clone, Copy, PartialEq)]
pub enum Heading {
    FinalNir,
    Input,
    Binary,
    Other,
}

/// An application's own output may stand before a heading, if it did not end its line.
fn heading(line: Line<'_>) -> Option<Heading> {
    let text = line.text.trim_end().strip_suffix(':')?;
    let known = [
        ("after pco_postprocess_nir", Heading::FinalNir),
        ("shader ir before passes", Heading::Input),
        ("shader binary after encoding", Heading::Binary),
    ];
    let other =
        || (text.contains("shader ir after ") || text.contains("after pco_")).then_some(Heading::Other);
    known.iter().find(|(end, _)| text.ends_with(end)).map(|&(_, heading)| heading).or_else(other)
}

/// Cuts a text at the lines that `heading` knows. Each section starts with that line.
pub fn sections<'a, H>(whole: Section<'a>, heading: impl Fn(Line<'a>) -> Option<H>) -> Vec<(H, Section<'a>)> {
    let mut headings = whole.lines().filter_map(|line| Some((heading(line)?, line))).peekable();
    let mut sections = Vec::new();
    while let Some((heading, line)) = headings.next() {
        let end = headings.peek().map_or(whole.text.len(), |(_, next)| offset(whole.text, next.text));
        let text = &whole.text[offset(whole.text, line.text)..end];
        sections.push((heading, Section { first_line: line.number, text }));
    }
    sections
}

/// Mesa's name and stage for the shader that a section shows.
fn identity(section: Section<'_>) -> (&str, &str) {
    let (mut name, mut stage) = ("", "");
    for line in section.lines().skip(1).take(4) {
        match line.code().split_once(':') {
            Some(("name", value)) => name = value.trim().trim_matches('"'),
            Some(("shader" | "stage", value)) => stage = value.trim(),
            _ => {}
        }
    }
    (name, stage)
}

/// The shaders of a log, or `None` if the text has none of Mesa's headings.
pub fn read(whole: Section<'_>, options: Options) -> Option<Result<Vec<Entry>>> {
    let sections = sections(whole, heading);
    let (_, first) = *sections.first()?;
    let mut found: Vec<Entry> = Vec::new();
    // A pipeline prints the NIR of all its stages before the IR of any.
    let (mut nirs, mut awaiting_binary) = (FxHashMap::default(), FxHashMap::default());
    for (heading, section) in sections {
        match heading {
            Heading::FinalNir => drop(nirs.insert(identity(section), section)),
            Heading::Input => {
                let identity = identity(section);
                awaiting_binary.insert(identity, found.len());
                found.push(shader(section, nirs.remove(&identity), options));
            }
            Heading::Binary => {
                if let Some(at) = awaiting_binary.remove(&identity(section)) {
                    found[at].mesa = reference(section);
                }
            }
            Heading::Other => {}
        }
    }
    Some(if found.is_empty() { Err(no_ir(first)) } else { Ok(found) })
}

fn at_heading(section: Section<'_>, message: &str) -> Error {
    let line = section.lines().next().unwrap_or_default();
    line.error(line.code(), message)
}

fn no_ir(first: Section<'_>) -> Error {
    at_heading(first, "this log has no IR: no section `shader ir before passes:` follows").help(SETTING)
}

fn shader(section: Section<'_>, nir: Option<Section<'_>>, options: Options) -> Entry {
    let after_heading = section.text.split_once('\n').map_or("", |(_, rest)| rest);
    let body = Section { first_line: section.first_line + 1, text: after_heading };
    let mut found = pco::read(body, pco::Origin::Log(nir.map(Nir::new).as_ref()), options);
    if found.shader.is_ok() && nir.is_none() && !options.rounded_floats {
        let message = "the log has no NIR for this shader, and the IR shows floats to six decimals only";
        let help = format!("{SETTING}, or pass --rounded-floats to take the constants as printed");
        found.shader = Err(at_heading(section, message).help(help));
    }
    found
}

/// The hex dump and the statistics after it, unless the dump is damaged or cut short.
fn reference(section: Section<'_>) -> Option<Reference> {
    const ROW: usize = 16;
    let is_detail =
        |line: &Line<'_>| ["name:", "stage:", "internal:"].iter().any(|key| line.code().starts_with(key));
    let (mut binary, mut repeats) = (Vec::new(), false);
    for line in section.lines().skip(1).skip_while(is_detail) {
        let mut words = line.text.split_ascii_whitespace();
        let start = match words.next()? {
            "*" => {
                repeats = true;
                continue;
            }
            word if word.len() == 6 => usize::from_str_radix(word, 16).ok(),
            _ => None,
        };
        let Some(start) = start else { break };
        while repeats && binary.len() < start.min(MAX_BINARY) {
            binary.extend_from_within(binary.len().checked_sub(ROW)?..);
        }
        repeats = false;
        (binary.len() == start).then_some(())?;
        for word in words {
            binary.push(u8::from_str_radix(word, 16).ok().filter(|_| word.len() == 2)?);
        }
    }
    let statistics = section.lines().find_map(|line| line.text.split_once(" shader: ")).map(|(_, list)| list);
    let figure =
        |name: &str| statistics?.split(',').find_map(|item| digits(item.trim().strip_suffix(name)?.trim()));
    let whole = !repeats && figure("code size").is_none_or(|size: u32| size as usize == binary.len());
    let (temps, groups) = (figure("temp count"), figure("inst group count"));
    (whole && !binary.is_empty()).then_some(Reference { binary, temps, groups })
}
