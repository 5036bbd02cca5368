//! Finds the shaders in a log of Mesa's PCO compiler, with the NIR before each and the binary after it.

use memchr::memmem;
use rustc_hash::FxHashMap;

use super::damage::SETTING;
use super::functions::Function;
use super::source::{Line, Section, digits, integer, items};
use super::{Entry, Options, Reference, damage, nir::Nir, pco};
use crate::choice::Choice;
use crate::error::{Error, Result};
use crate::ir::Stage;
use crate::isa;

/// Far more than any core's instruction memory. It bounds what a `*` row may stand for.
const MAX_BINARY: usize = 1 << 22;

/// In the order in which Mesa prints a shader's sections.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Heading {
    FirstNir,
    NirPass,
    FinalNir,
    Input,
    Pass,
    Listing,
    Binary,
}

/// An application's own output may stand before a heading, if it did not end its line.
fn heading(line: Line<'_>) -> Option<Heading> {
    let text = line.code().strip_suffix(':')?;
    let known = [
        ("shader ir before passes", Heading::Input),
        ("shader ir after passes", Heading::Listing),
        ("shader binary after encoding", Heading::Binary),
        ("after pco_preprocess_nir", Heading::FirstNir),
        ("after pco_postprocess_nir", Heading::FinalNir),
        ("shader ir after ", Heading::Pass),
        ("after pco_", Heading::NirPass),
    ];
    known.iter().find(|(words, _)| text.contains(words)).map(|&(_, heading)| heading)
}

pub fn is_heading(line: Line<'_>) -> bool {
    heading(line).is_some()
}

/// Mesa's name and stage for the shader that a section shows.
pub fn identity(section: Section<'_>) -> (&str, Option<Stage>) {
    let (mut name, mut stage) = ("", None);
    for line in section.lines().skip(1).take(4) {
        match line.code().split_once(':') {
            Some(("name", value)) => name = value.trim().trim_matches('"'),
            Some(("shader" | "stage", value)) => {
                stage =
                    Stage::from_name(&value.trim().trim_start_matches("MESA_SHADER_").to_ascii_lowercase())
            }
            _ => {}
        }
    }
    (name, stage)
}

/// The sections of one shader.
struct Trace<'a> {
    first: Section<'a>,
    latest: Heading,
    nir: Option<Section<'a>>,
    ir: Option<Section<'a>>,
    binary: Option<Section<'a>>,
}

/// Sorts sections by shader. The stages of a pipeline take turns, and many shaders may have one name and stage, so a
/// shader starts wherever a heading cannot follow the latest of its name and stage.
fn traces(sections: Vec<(Heading, Section<'_>)>) -> Vec<Trace<'_>> {
    let (mut traces, mut current) = (Vec::<Trace<'_>>::new(), FxHashMap::<_, usize>::default());
    for (heading, section) in sections {
        let identity = identity(section);
        // A section that is cut before its stage may be the end of a whole shader.
        if identity.1.is_none() && matches!(heading, Heading::Pass | Heading::Listing | Heading::Binary) {
            continue;
        }
        let repeats = matches!(heading, Heading::NirPass | Heading::Pass);
        let follows = |&at: &usize| traces[at].latest < heading || traces[at].latest == heading && repeats;
        let at = current.get(&identity).copied().filter(follows).unwrap_or_else(|| {
            traces.push(Trace { first: section, latest: heading, nir: None, ir: None, binary: None });
            traces.len() - 1
        });
        current.insert(identity, at);
        let trace = &mut traces[at];
        trace.latest = heading;
        match heading {
            Heading::FinalNir => trace.nir = Some(section),
            Heading::Input => trace.ir = Some(section),
            Heading::Binary => trace.binary = Some(section),
            _ => {}
        }
    }
    traces.sort_by_key(|trace| trace.ir.unwrap_or(trace.first).first_line);
    traces
}

/// The shaders of a log, or `None` if the text has none of Mesa's headings. One that has lost its IR has an error.
pub fn read(whole: Section<'_>, options: Options) -> Option<Result<Vec<Entry>>> {
    let sections = whole.split(heading);
    let (_, first) = *sections.first()?;
    let traces = traces(sections);
    if traces.iter().all(|trace| trace.ir.is_none()) {
        return Some(Err(no_ir(first)));
    }
    Some(Ok(traces.iter().flat_map(|trace| trace.entries(options)).collect()))
}

fn no_ir(first: Section<'_>) -> Error {
    first.error("this log has no IR: no section `shader ir before passes:` follows").help(SETTING)
}

impl Trace<'_> {
    /// One, or two if the shader has a preamble.
    fn entries(&self, options: Options) -> Vec<Entry> {
        let Some((ir, both)) = self.ir.and_then(|ir| Some((ir, Function::both_in(ir)?))) else {
            return vec![self.entry(options)];
        };
        let mesa = self.binary.and_then(reference);
        let entry = |function: Function| {
            let (ir_text, nir_text) = (function.ir(ir), self.nir.and_then(|nir| function.nir(nir)));
            let nir = self.nir.zip(nir_text.as_deref()).map(|(nir, text)| Section { text, ..nir });
            let alone = Trace { ir: Some(Section { text: &ir_text, ..ir }), nir, binary: None, ..*self };
            function.entry(alone.entry(options), mesa.as_ref())
        };
        both.map(entry).into()
    }

    fn entry(&self, options: Options) -> Entry {
        let Some(ir) = self.ir else {
            let (name, stage) = identity(self.first);
            let message =
                "the log is cut off or damaged: this shader has no section `shader ir before passes:`";
            return Entry::new(
                name,
                stage,
                Err(self.first.error(message).help(damage::RECAPTURE)),
                self.first,
            );
        };
        let (dump, nir) = (ir.after_heading(), self.nir.map(Nir::new));
        let mut entry = pco::read(dump, pco::Origin::Log(nir.as_ref()), options);
        // Damage explains any other error.
        if let Err(error) = damage::check(dump, self.nir) {
            entry.shader = Err(error);
        } else if entry.shader.is_ok() && nir.is_none() && !options.rounded_floats {
            let message = "the log has no NIR for this shader, and the IR shows floats to six decimals only";
            let help = format!("{SETTING}, or pass --rounded-floats to take the constants as printed");
            entry.shader = Err(ir.error(message).help(help));
        }
        Entry { mesa: self.binary.and_then(reference), source_hash: self.nir.and_then(source_hash), ..entry }
    }
}

/// NIR's header has it as eight little-endian words. Those of the driver's own shaders are zero.
fn source_hash(nir: Section<'_>) -> Option<String> {
    let list = nir.lines().take(4).find_map(|line| line.code().strip_prefix("source_blake3: {"))?;
    let words: Vec<u32> = items(list.strip_suffix('}')?).map(integer).collect::<Option<_>>()?;
    let is_hash = words.len() == 8 && words.iter().any(|&word| word != 0);
    is_hash.then(|| words.iter().map(|word| format!("{:08x}", word.swap_bytes())).collect())
}

/// The list of statistics after a binary.
fn statistics(section: Section<'_>) -> Option<&str> {
    const START: &str = " shader: ";
    let start = memmem::find(section.text.as_bytes(), START.as_bytes())? + START.len();
    section.text[start..].lines().next()
}

/// The hex dump and the statistics after it, unless the dump is damaged or cut short.
pub fn reference(section: Section<'_>) -> Option<Reference> {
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
    let statistics = statistics(section).unwrap_or_default();
    let figure = |name| items(statistics).find_map(|item| digits(item.strip_suffix(name)?.trim()));
    let has_end = || isa::decode(&binary).is_ok_and(|groups| groups.last().is_some_and(|last| last.end));
    let whole =
        !repeats && figure("code size").map_or_else(has_end, |size: u32| size as usize == binary.len());
    let (temps, groups) = (figure("temp count"), figure("inst group count"));
    let spill_bytes = figure("spill count").map(|words| words.saturating_mul(4));
    (whole && !binary.is_empty()).then_some(Reference { binary, spill_bytes, temps, groups })
}
