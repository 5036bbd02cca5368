//! The last part of a request: where in the source each instruction comes from. docs/capturing.md has the format.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::source::{Line, Section, digits, first_word, quoted};
use crate::error::Result;

const SIGNATURE: &str = "rogueopt-origins";
const VERSION: u32 = 1;

/// What an instruction is there for. The order is that of a report.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// A file by its place in [`Origins::files`], and a line from 1.
    Source {
        file: usize,
        line: u32,
    },
    /// The driver has added it, for this purpose.
    Driver(String),
    Unknown,
}

#[derive(Clone, Debug, Default)]
pub struct Origins {
    /// By name, the text of each source file, if the request has it. The main file is the first.
    pub files: IndexMap<String, Option<String>>,
    /// By input line, for instructions, ifs and loops.
    of_lines: BTreeMap<u32, Origin>,
    /// For each group of Mesa's binary, the input line that it comes from.
    pub mesa_lines: Vec<Option<u32>>,
}

/// The line that adds the text of a source file to a request's origins.
pub fn file_record(name: &str, text: &str) -> String {
    format!("file {}\n", serde_json::json!([name, text]))
}

fn json<T: serde::de::DeserializeOwned>(line: Line<'_>, text: &str, what: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|_| line.expected(text, what))
}

/// An instruction's number, and the rest of its line.
fn numbered(line: Line<'_>) -> Option<(usize, &str)> {
    let (number, rest) = first_word(line.code());
    Some((digits(number.strip_suffix(':')?)?, rest))
}

/// The number of the first SSA value in a text.
fn first_value(text: &str) -> Option<&str> {
    text.split_once('%')?.1.split(|c: char| !c.is_ascii_digit()).next()
}

impl Origins {
    /// For an input that names no source: these lines of it stand for themselves.
    pub fn of_input(name: &str, lines: RangeInclusive<u32>) -> Self {
        Self {
            files: [(name.to_owned(), None)].into(),
            of_lines: lines.map(|line| (line, Origin::Source { file: 0, line })).collect(),
            mesa_lines: Vec::new(),
        }
    }

    pub fn of(&self, input_line: u32) -> &Origin {
        self.of_lines.get(&input_line).unwrap_or(&Origin::Unknown)
    }

    /// The input lines that come from this line of the main file.
    pub fn input_lines(&self, line: u32) -> impl DoubleEndedIterator<Item = u32> {
        let wanted = Origin::Source { file: 0, line };
        self.of_lines.iter().filter(move |(_, origin)| **origin == wanted).map(|(&input_line, _)| input_line)
    }

    /// Those of a request, if it has any.
    pub(super) fn read(request: Section<'_>) -> Result<Option<Self>> {
        let parts = request.split(|line| (first_word(line.code()).0 == SIGNATURE).then_some(line));
        let Some(&(signature, part)) = parts.first() else { return Ok(None) };
        let version = first_word(signature.code()).1;
        if digits(version) != Some(VERSION) {
            let message =
                format!("this rogueopt reads version {VERSION} of origins, not {}", quoted(version));
            return Err(signature.error(version, message));
        }
        let ir = request.lines().skip_while(|line| !line.code().starts_with("shader ir"));
        let ir: Vec<Line<'_>> = ir.take_while(|line| !line.code().starts_with("shader binary")).collect();
        let instructions: Vec<u32> =
            ir.iter().filter(|&&line| numbered(line).is_some()).map(|line| line.number).collect();

        let records = part.after_heading().lines().map(|line| (line, first_word(line.code())));
        let (mut origins, mut runs) = (Self::default(), BTreeMap::new());
        for (line, (_, rest)) in records.clone().filter(|(_, (key, _))| *key == "file") {
            let (name, text) = json(line, rest, "a file's name and text, as JSON")?;
            origins.files.entry(name).or_insert(Some(text));
        }
        for (line, (key, rest)) in records {
            let instruction = |word: &str| {
                let number = digits(word).filter(|&number: &usize| number < instructions.len());
                number.ok_or_else(|| line.expected(word, "the number of an instruction"))
            };
            match key {
                "from" => {
                    _ = runs
                        .insert(instruction(first_word(rest).0)?, origins.origin(line, first_word(rest).1)?)
                }
                "groups" => {
                    let input_line =
                        |word| (word != "-").then(|| Ok(instructions[instruction(word)?])).transpose();
                    origins.mesa_lines = rest.split_whitespace().map(input_line).collect::<Result<_>>()?;
                }
                "file" => {}
                _ => return Err(line.expected(key, "`from`, `groups` or `file`")),
            }
        }
        origins.place(&ir, &runs);
        Ok(Some(origins))
    }

    fn origin(&mut self, line: Line<'_>, text: &str) -> Result<Origin> {
        let (kind, rest) = first_word(text);
        let name = || json::<String>(line, rest, "a name, as JSON");
        Ok(match (kind, digits(kind)) {
            ("unknown", _) => Origin::Unknown,
            ("driver", _) => Origin::Driver(name()?),
            (_, Some(number)) => {
                let file = self.files.entry(name()?);
                let origin = Origin::Source { file: file.index(), line: number };
                file.or_default();
                origin
            }
            _ => return Err(line.expected(kind, "a line's number, `driver` or `unknown`")),
        })
    }

    /// An `if` goes with its condition, and a loop with its first `if`, which is usually its test.
    fn place(&mut self, ir: &[Line<'_>], runs: &BTreeMap<usize, Origin>) {
        let (mut of_values, mut open_loops) = (FxHashMap::default(), Vec::new());
        let mut latest = &Origin::Unknown;
        for &line in ir {
            match (numbered(line), first_word(line.code())) {
                (Some((number, instruction)), _) => {
                    latest = runs.range(..=number).next_back().map_or(&Origin::Unknown, |(_, origin)| origin);
                    of_values.entry(first_value(instruction)).or_insert(latest);
                    self.of_lines.insert(line.number, latest.clone());
                }
                (None, ("if", head)) => {
                    let origin =
                        first_value(head).and_then(|value| of_values.get(&Some(value))).unwrap_or(&latest);
                    self.of_lines
                        .extend(open_loops.drain(..).chain([line.number]).map(|at| (at, (*origin).clone())));
                }
                (None, ("loop", _)) => open_loops.push(line.number),
                _ => {}
            }
        }
    }
}
