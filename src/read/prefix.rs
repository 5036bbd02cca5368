//! Logs with text before each line: a logger's prefix, or the mark of a comment that quotes them.

use std::borrow::Cow;

use super::source::{Line, Section, quoted};
use super::{log, pco, printed, rogue};
use crate::error::Result;

const COMMENT_MARKS: [&str; 3] = ["#", "//", "*"];

/// Refuses a prefixed log, unless the file has real code beside it. Then the log is a comment, and this removes its
/// headings so that the file is not taken for a log.
pub fn without_quoted_log(whole: Section<'_>) -> Result<Cow<'_, str>> {
    let Some((line, prefix)) = find_prefix(whole) else { return Ok(whole.text.into()) };
    let has_prefix = |line: Line<'_>| line.code().starts_with(prefix);
    let is_code = |line: Line<'_>| {
        !has_prefix(line) && (printed::is_signature(line) || pco::is_telling(line) || rogue::is_telling(line))
    };
    let has_code = || Section { text: &whole.without_comments(), ..whole }.lines().any(is_code);
    if !COMMENT_MARKS.contains(&prefix) || !has_code() {
        let help = "take it off: `journalctl -o cat`, `adb logcat -v raw`, `docker logs` without -t, \
            `docker compose logs --no-log-prefix`, or `cut -c`";
        let message = format!("the log's lines have a prefix, here {}", quoted(prefix));
        return Err(line.error(prefix, message).help(help));
    }
    let lines = whole.text.split_inclusive('\n').map(|text| Line { text, ..line });
    Ok(lines.map(|line| if has_prefix(line) && log::is_heading(line) { "\n" } else { line.text }).collect())
}

/// Text before a heading may be the application's, but then there is none before the lines of the dump.
fn find_prefix(whole: Section<'_>) -> Option<(Line<'_>, &str)> {
    const HEADINGS: [&str; 2] = ["before passes", "after pco_postprocess_nir:"];
    const FIRST_LINES: [&str; 3] = ["stage: MESA_SHADER_", "shader: MESA_SHADER_", "block0:"];
    let before = &whole.text[..HEADINGS.iter().find_map(|heading| whole.text.find(heading))?];
    let start = before.rfind('\n').map_or(0, |at| at + 1);
    if matches!(before[start..].trim(), "" | "shader ir") {
        return None;
    }
    let first_line = whole.first_line + before.matches('\n').count() as u32;
    let dump = Section { first_line, text: &whole.text[start..] };
    let first = dump.lines().skip(1).take(20).find_map(|line| {
        FIRST_LINES.iter().find_map(|mark| Some((line, line.text.split_once(mark)?.0.trim())))
    });
    first.filter(|(_, prefix)| !prefix.is_empty())
}
