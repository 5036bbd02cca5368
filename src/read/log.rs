//! Finds the shaders in a log of Mesa's PCO compiler, with the NIR before each and the binary after it.

use rustc_hash::FxHashMap;

use super::source::{Line, Section, digits};
use super::{Entry, Options, Reference, nir::Nir, pco};
use crate::error::{Error, Result};

/// What makes Mesa print all that is needed.
pub const SETTING: &str =
    "capture the log with MESA_SHADER_CACHE_DISABLE=true PCO_DEBUG_PRINT=all,nir,passes,binary,stats";

/// Far more than any core's instruction memory. It bounds what a `*` row may stand for.
const MAX_BINARY: usize = 1 << 22;

#[derive(Clone, Copy, PartialEq)]
enum Heading {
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
    let sections = whole.split(heading);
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

fn no_ir(first: Section<'_>) -> Error {
    first.error("this log has no IR: no section `shader ir before passes:` follows").help(SETTING)
}

fn shader(section: Section<'_>, nir: Option<Section<'_>>, options: Options) -> Entry {
    let mut found = pco::read(section.after_heading(), pco::Origin::Log(nir.map(Nir::new).as_ref()), options);
    if found.shader.is_ok() && nir.is_none() && !options.rounded_floats {
        let message = "the log has no NIR for this shader, and the IR shows floats to six decimals only";
        let help = format!("{SETTING}, or pass --rounded-floats to take the constants as printed");
        found.shader = Err(section.error(message).help(help));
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
