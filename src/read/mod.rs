//! The readers: Mesa's logs, PCO IR, the older Rogue IR and our own printed IR, told apart by content.

mod builder;
mod damage;
mod entry;
mod foreign;
mod functions;
mod limits;
mod log;
mod modifiers;
mod nir;
mod origins;
mod pco;
mod prefix;
mod printed;
mod prune;
mod request;
mod rogue;
mod source;
mod ssa;
mod steps;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use rustc_hash::FxHashMap;

pub use self::entry::{Context, Entry, Options, Reference};
pub use self::foreign::refuse_utf16;
pub use self::limits::MAX_BYTES;
use self::limits::check_size;
pub use self::origins::{Origin, Origins, file_record};
pub use self::request::Request;
use self::source::Section;
pub use self::source::float;
use crate::error::Result;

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
        let read = |text: &str| pco::read(Section { text, ..whole }, pco::Origin::Bare, options);
        Ok(match functions::Function::both_in(code) {
            Some(both) => both.map(|function| function.entry(read(&function.ir(code)), None)).into(),
            None => vec![read(whole.text)],
        })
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
    Ok(str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed))
}

/// Without colour codes, and with plain spaces for those of a web page. Columns then count what a terminal shows.
fn as_shown(text: &str) -> Cow<'_, str> {
    let whole = Section { first_line: 1, text };
    if !whole.contains("\x1b") && !whole.contains("\u{a0}") {
        return Cow::Borrowed(text);
    }
    // Each line is stripped alone, so that none can swallow the next.
    let plain: String =
        text.lines().flat_map(|line| anstream::adapter::strip_str(line).chain(["\n"])).collect();
    Cow::Owned(plain.replace('\u{a0}', " "))
}
