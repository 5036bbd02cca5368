//! Colour for a terminal. `output` takes it out again for anything else.

use clap::builder::styling::{AnsiColor, Style};

use crate::compile::Compiled;
use crate::isa::{self, Alu, Group, ListingLine};

const FAINT: Style = Style::new().dimmed();
const LABEL: Style = Style::new().bold();

/// Where a comment starts, unless the group's text is longer.
const COMMENT_COLUMN: usize = 60;

fn unit_style(alu: Alu) -> Style {
    match alu {
        Alu::Main => AnsiColor::Green,
        Alu::Bitwise => AnsiColor::Cyan,
        Alu::Control => AnsiColor::Magenta,
    }
    .on_default()
}

/// Assembly text with each op in its unit's colour, and a comment on the groups that have one.
pub fn listing(groups: &[Group], comment: impl Fn(usize) -> Option<String>) -> String {
    let mut out = String::new();
    for (at, (ListingLine { label, text }, group)) in
        isa::listing_lines(groups).iter().zip(groups).enumerate()
    {
        if let Some(label) = label {
            out += &format!("{LABEL}{label}:{LABEL:#}\n");
        }
        let (ops, attributes) = text.split_at(text.find('{').unwrap_or(text.len()));
        let style = unit_style(group.alu);
        let word = |word: &str| match group.ops().any(|(_, instr)| word.starts_with(instr.op.info().name)) {
            true => format!("{style}{word}{style:#}"),
            false => word.to_owned(),
        };
        let ops = ops.split(' ').map(word).collect::<Vec<_>>().join(" ");
        let gap = COMMENT_COLUMN.saturating_sub(text.len());
        let comment = comment(at).map(|comment| format!("{:gap$} // {comment}", "")).unwrap_or_default();
        out += &format!("    {ops}{FAINT}{attributes}{comment}{FAINT:#}\n");
    }
    out
}

/// The same for a whole result: its uploads as comments, its shader, and its preamble. `comment` gets a group's number.
pub fn program(compiled: &Compiled, comment: impl Fn(usize) -> Option<String>) -> String {
    let uploads = compiled.uploads().iter().map(|upload| format!("{FAINT}// upload {upload}{FAINT:#}\n"));
    let comment = |at| match at == compiled.groups.len() {
        true => Some(
            ["the preamble starts".to_owned()].into_iter().chain(comment(at)).collect::<Vec<_>>().join("; "),
        ),
        false => comment(at),
    };
    uploads.chain([listing(&compiled.all_groups(), comment)]).collect()
}
