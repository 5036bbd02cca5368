//! Assembly text: one group a line, exact to the bit. `docs/assembly.md` gives the syntax.

mod attribute;
mod bind;
mod operand;
mod parse;
mod print;
mod signature;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

pub use print::{ListingLine, listing, listing_lines};
pub use signature::mnemonic_text;

use super::decode::MAX_BINARY_MEBIBYTES;
use super::{Field, Forms, Group, Instr, Phase, align_end, offsets};
use crate::error::{Error, Result, Span};

/// Assembled groups, and where each stands in the text.
#[derive(Debug)]
pub struct Assembly {
    pub groups: Vec<Group>,
    pub spans: Vec<Span>,
}

/// Reads an op's name and suffixes, such as `fadd.sat`, which stand at this place in some text.
pub fn parse_mnemonic(text: &str, span: Span) -> Result<Instr> {
    bind::mnemonic(parse::Token { text, span })
}

/// Reads assembly text. Every group has an encoding, but need not be legal.
///
/// With `align`, the last two groups get the padding that the hardware needs, whatever the text says.
pub fn assemble(text: &str, align: bool) -> Result<Assembly> {
    let (mut groups, mut spans, mut size) = (Vec::new(), Vec::new(), 0);
    let (mut labels, mut branches) = (HashMap::new(), Vec::new());
    for (text, number) in text.trim_start_matches('\u{feff}').lines().zip(1..) {
        let line = parse::parse_line(text, number)?;
        if let Some(label) = line.label
            && labels.insert(label.text, groups.len()).is_some()
        {
            return Err(label.error(format!("the label `{}` is defined twice", label.text)));
        }
        if !line.clauses.is_empty() {
            let bind::Bound { group, target } = bind::bind(&line)?;
            let refusal = |message| Error::new(message).at(line.span);
            // The check knows more of why there is no encoding.
            size += group
                .size()
                .map_err(|why| refusal(group.check(Forms::documented()).err().unwrap_or(why.into())))?;
            if size > MAX_BINARY_MEBIBYTES << 20 {
                return Err(refusal(format!("a binary may hold {MAX_BINARY_MEBIBYTES} MiB at most")));
            }
            branches.extend(target.map(|target| (groups.len(), target)));
            groups.push(group);
            spans.push(line.span);
        }
    }
    if groups.is_empty() {
        return Err(Error::new("the text has no instructions"));
    }
    if align {
        groups.iter_mut().rev().take(2).for_each(|group| group.encoding.padding = 0);
        align_end(&mut groups)?;
    }
    let offsets = offsets(&groups);
    for (at, label) in branches {
        let target =
            labels.get(label.text).ok_or_else(|| label.error(format!("no label `{}`", label.text)))?;
        if let Some(branch) = groups[at].op(Phase::Control) {
            let origin = if branch.has(Field::Absolute) { 0 } else { offsets[at] };
            groups[at].set(
                Phase::Control,
                branch.with(Field::Offset, offsets[*target].wrapping_sub(origin) as u32),
            );
        }
    }
    Ok(Assembly { groups, spans })
}
