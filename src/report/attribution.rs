//! An attribution as text: the ranking, and then an example of each cause.

use std::fmt;

use super::explain::line_list;
use super::table::{aligned, cells, inert};
use crate::attribute::{Attribution, Example, Saving};

/// Mesa's groups on the left, and ours on the right.
fn side_by_side(f: &mut fmt::Formatter<'_>, example: &Example) -> fmt::Result {
    let Example { shader, lines, source, mesa, mesa_is_estimate, after, .. } = example;
    let place = match source {
        Some(source) => inert(source),
        None if lines.is_empty() => "its end".to_owned(),
        None => format!("input line {}", line_list(lines.clone())),
    };
    writeln!(f, "  in {}, at {place}", inert(shader))?;
    let title = if *mesa_is_estimate { "Mesa, found by a diff" } else { "Mesa" };
    let width = mesa.iter().map(String::len).fold(title.len(), usize::max);
    writeln!(f, "    {title:width$} | rogueopt")?;
    (0..mesa.len().max(after.len())).try_for_each(|at| {
        let [left, right] = [mesa, after].map(|side| side.get(at).map_or("", String::as_str));
        writeln!(f, "{}", format!("    {left:width$} | {right}").trim_end())
    })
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
        let title = format!("saved against Mesa ({})", self.shaders);
        let mut rows = vec![cells([&title, "kind", "groups", "share", "bytes", "share", "shaders"])];
        rows.extend(
            self.causes
                .iter()
                .map(|share| row(&share.name, share.kind, share.saving, &share.shaders.to_string())),
        );
        rows.extend([row("unnamed", "", self.unnamed, ""), row("all", "", self.whole, "")]);
        write!(f, "\n{}", aligned(&rows))?;
        f.write_str(
            "Each cause is credited with what it adds to those before it, in this order: the short encodings, selection\n\
             rules, the passes on single ops, rewrites, packing, the forms of group, and the search.\n\
             Those that Mesa has in part come first, and are credited with its surplus of moves, branches or tests.\n\
             `--without` takes these names. The steps between Mesa's code and the result are not verified.\n",
        )?;
        let Saving { groups, bytes } = self.unnamed_unsigned;
        writeln!(f, "Where no shader offsets another, {groups} groups and {bytes} bytes are unnamed.")?;
        for share in self.causes.iter().filter(|share| share.saving.groups > 0 || share.saving.bytes > 0) {
            writeln!(f, "\n{}: {}", inert(&share.name), inert(&share.what))?;
            match &share.example {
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
}
