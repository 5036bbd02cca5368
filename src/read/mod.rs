//! The readers: Mesa's logs, PCO IR, the older Rogue IR and our own printed IR, told apart by content.

mod builder;
mod damage;
mod foreign;
mod log;
mod modifiers;
mod nir;
mod pco;
mod prefix;
mod printed;
mod prune;
mod request;
mod rogue;
mod source;
mod ssa;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use rustc_hash::FxHashMap;

pub use self::foreign::refuse_utf16;
pub use self::request::{Context, Request};
use self::source::Section;
use crate::error::{Error, Result};
use crate::ir::{Shader, Stage};
use crate::isa::Core;

/// The most bytes of input.
pub const MAX_BYTES: usize = 256 << 20;
/// The most instructions in one shader. The largest real ones have a few tens of thousands.
pub const MAX_INSTRUCTIONS: usize = 250_000;

/// The most lanes in a workgroup.
const MAX_WORKGROUP: u32 = 1024;

/// What a reader must be told, because the input does not say.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// The core that Mesa compiled for.
    pub core: Core,
    /// Takes a log's floats as printed, to six decimals, where no NIR gives their exact bits.
    pub rounded_floats: bool,
}

/// One shader of an input.
#[derive(Clone, Debug)]
pub struct Entry {
    /// Unique within the input, and safe as a file name.
    pub name: String,
    pub shader: Result<Shader>,
    pub mesa: Option<Reference>,
    /// How many groups the older compiler's result has, where a log lists it.
    pub listed_groups: Option<u32>,
    /// What the driver says of the shader, if it comes from a request.
    pub context: Option<Context>,
}

/// Mesa's own result for a shader, as its log shows it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reference {
    pub binary: Vec<u8>,
    /// For each lane.
    pub spill_bytes: Option<u32>,
    pub temps: Option<u32>,
    pub groups: Option<u32>,
}

impl Entry {
    /// Validates the shader, and names it after what the input calls it, or else after its stage.
    fn new(name: &str, stage: Option<Stage>, shader: Result<Shader>, section: Section<'_>) -> Self {
        let shader = shader
            .and_then(|shader| shader.validate().map(|()| shader))
            .map_err(|error| section.locate(error));
        let mut name = file_name(name);
        if name.is_empty() {
            let stage = shader.as_ref().map(|shader| shader.stage).ok().or(stage);
            name = stage.map_or("shader".to_owned(), |stage| stage.to_string());
        }
        Self { name, shader, mesa: None, listed_groups: None, context: None }
    }
}

/// The words of a text, joined by hyphens.
fn file_name(text: &str) -> String {
    const LONGEST: usize = 80;
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    let mut name = words.collect::<Vec<_>>().join("-").to_ascii_lowercase();
    name.truncate(LONGEST);
    name
}

/// Reads every shader of a text. One that is bad does not stop the others.
pub fn read(text: &str, options: Options) -> Result<Vec<Entry>> {
    check_size(text.len())?;
    let text = as_shown(text.strip_prefix('\u{feff}').unwrap_or(text));
    let mut entries = entries(Section { first_line: 1, text: &text }, options)?;
    let mut uses = FxHashMap::<String, usize>::default();
    for entry in &mut entries {
        let count = uses.entry(entry.name.clone()).or_default();
        *count += 1;
        if *count > 1 {
            // No name has a dot of its own.
            entry.name = format!("{}.{count}", entry.name);
        }
        if let Ok(shader) = &mut entry.shader
            && shader.name.is_empty()
        {
            shader.name.clone_from(&entry.name);
        }
    }
    Ok(entries)
}

fn entries(whole: Section<'_>, options: Options) -> Result<Vec<Entry>> {
    foreign::refuse_bare_returns(whole)?;
    let text = prefix::without_quoted_log(whole)?;
    let whole = Section { text: &text, ..whole };
    let from_pco = request::read(whole, options).or_else(|| log::read(whole, options));
    if let Some(entries) = from_pco.or_else(|| rogue::read_log(whole)) {
        return entries;
    }
    let code = whole.without_comments();
    let code = Section { text: &code, ..whole };
    if code.lines().next().is_some_and(printed::is_signature) {
        return Ok(printed::read(code));
    }
    foreign::refuse_source(whole)?;
    foreign::refuse_assignments(code)?;
    if code.lines().next().is_none() {
        Err(whole.error("the input is empty").help(foreign::WHAT_IS_READ))
    } else if code.lines().any(pco::is_telling) {
        Ok(vec![pco::read(whole, pco::Origin::Bare, options)])
    } else if code.lines().any(rogue::is_telling) {
        Ok(vec![rogue::read(whole, false)])
    } else {
        Err(foreign::unknown(code))
    }
}

/// The text of an input file. SPIR-V and other binaries are refused by name.
pub fn text(bytes: &[u8]) -> Result<Cow<'_, str>> {
    check_size(bytes.len())?;
    foreign::refuse_binary(bytes)?;
    // An application's own output in a log may be in any encoding.
    Ok(String::from_utf8_lossy(bytes))
}

fn check_size(bytes: usize) -> Result<()> {
    if bytes > MAX_BYTES {
        return Err(Error::new(format!("the input is larger than {} MiB", MAX_BYTES >> 20)));
    }
    Ok(())
}

/// Without colour codes, and with plain spaces for those of a web page. Columns then count what a terminal shows.
fn as_shown(text: &str) -> Cow<'_, str> {
    if !text.contains('\x1b') && !text.contains('\u{a0}') {
        return Cow::Borrowed(text);
    }
    // Each line is stripped alone, so that none can swallow the next.
    let plain: String =
        text.lines().flat_map(|line| anstream::adapter::strip_str(line).chain(["\n"])).collect();
    Cow::Owned(plain.replace('\u{a0}', " "))
}
