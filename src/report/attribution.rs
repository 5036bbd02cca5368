//! An attribution as text: the ranking, and then an example of each cause.

use std::fmt;

use super::explain::line_list;
use super::table::{aligned, cells, inert};
use crate::attribute::{Attribution, Example, Saving, Share};

const METHOD: &str = "\
Each cause is credited with what it adds to those before it: first the encodings, then selection rules, passes on
single ops, rewrites, packing, forms and the search. Those that Mesa has in part are credited with its surplus of
moves, branches or tests. `--without` takes the name of a cause. The code of the examples is not verified.
";

/// Mesa's groups on the left, and ours on the right: with the cause, and then without it.
fn side_by_side(f: &mut fmt::Formatter<'_>, example: &Example) -> fmt::Result {
    let Example { shader, lines, source, mesa, mesa_is_estimate, before, after, .. } = example;
    let place = match source {
        Some(source) => inert(source),
        None if lines.is_empty() => "its end".to_owned(),
        None => format!("input line {}", line_list(lines.clone())),
    };
    writeln!(f, "  in {}, at {place}", inert(shader))?;
    fn titled<'a>(title: &'a str, groups: &'a [String]) -> Vec<String> {
        [format!("{title}:")].into_iter().chain(groups.iter().map(|group| format!("  {group}"))).collect()
    }
    let left = titled(if *mesa_is_estimate { "Mesa, found by a diff" } else { "Mesa" }, mesa);
    let mut right = titled("rogueopt", after);
    if before != mesa {
        right.extend(titled("with only the causes before this one", before));
    }
    let width = left.iter().map(String::len).max().unwrap_or(0);
    (0..left.len().max(right.len())).try_for_each(|at| {
        let [left, right] = [&left, &right].map(|side| side.get(at).map_or("", String::as_str));
        writeln!(f, "{}", format!("    {left:width$} | {right}").trim_end())
    })
}

fn examples(f: &mut fmt::Formatter<'_>, prefix: &str, shares: &[Share]) -> fmt::Result {
    for share in shares.iter().filter(|share| share.saving.groups > 0 || share.saving.bytes > 0) {
        let name = inert(&share.name);
        writeln!(f, "\n{prefix}{name}: {}", inert(&share.what))?;
        match &share.example {
            _ if !share.parts.is_empty() => examples(f, &format!("{name}, "), &share.parts)?,
            Some(example) => side_by_side(f, example)?,
            None => writeln!(
                f,
                "  no short piece shows it; the smallest shader that it changes is {}",
                inert(&share.smallest_shader)
            )?,
        }
    }
    Ok(())
}

impl fmt::Display for Attribution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let percent = |part: i64, whole: i64| {
            if whole == 0 { "-".to_owned() } else { format!("{:.1}%", 100.0 * part as f64 / whole as f64) }
        };
        let row = |name: &str, kind: &str, Saving { groups, bytes }, shaders: &str| {
            let shares = [percent(groups, self.whole.groups), percent(bytes, self.whole.bytes)];
            cells([
                &format!("  {}", inert(name)),
                kind,
                &groups.to_string(),
                &shares[0],
                &bytes.to_string(),
                &shares[1],
                shaders,
            ])
        };
        let share_row = |indent: &str, share: &Share| {
            row(&format!("{indent}{}", share.name), share.kind, share.saving, &share.shaders.to_string())
        };
        let title = format!("saved against Mesa ({})", self.shaders);
        let mut rows = vec![cells([&title, "kind", "groups", "share", "bytes", "share", "shaders"])];
        for share in &self.causes {
            rows.push(share_row("", share));
            rows.extend(share.parts.iter().map(|part| share_row("  ", part)));
        }
        rows.extend([row("unnamed", "", self.unnamed, ""), row("all", "", self.whole, "")]);
        write!(f, "\n{}{METHOD}", aligned(&rows))?;
        let Saving { groups, bytes } = self.unnamed_unsigned;
        writeln!(f, "Where no shader offsets another, {groups} groups and {bytes} bytes are unnamed.")?;
        examples(f, "", &self.causes)
    }
}
