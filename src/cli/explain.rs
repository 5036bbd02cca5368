//! `rogueopt explain`.

use std::path::PathBuf;

use clap::builder::styling::Style;
use serde::Serialize;

use super::front::Front;
use super::input::Input;
use super::results::Results;
use super::tuning::Tuning;
use super::verify::{disagreement, warn_of_disagreement, warn_of_reach};
use super::{Diagnostic, Outcome, batch, output, paint, sources};
use crate::compile::{self, Compiled, Insight, Options};
use crate::error::{Error, Result};
use crate::explain::{Code, Explanation};
use crate::read::Entry;
use crate::report::rules::{self, Counts};
use crate::report::{self, cost, explain};

const EXAMPLES: &str = "\
Examples:
  rogueopt explain shader.frag                                 Show what each line costs
  rogueopt explain sky.vert sky.frag -D CLOUDS --blend --core am62
  rogueopt explain shader.frag --mesa --listing                The same for Mesa's code, and list that
  rogueopt explain shader.log -O3                              Also say which regions are optimal
  rogueopt explain shader.log --dot 412 | dot -Tsvg > value.svg
  rogueopt explain shaders/ --counts --rules my-rules/         Count what each rule does in a folder";

const HEADING: Style = Style::new().bold();

/// Say what a shader costs, line by line, and why its code is what it is
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// GLSL, SPIR-V, a Mesa log or an IR file, or - for standard input. A vertex and a fragment shader are one pipeline
    #[arg(required = true, num_args = 1..=2, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Explain Mesa's code instead
    #[arg(long)]
    mesa: bool,
    /// Also list the code, and the rules and limits behind it [default: only if there are no source lines]
    #[arg(long)]
    listing: bool,
    /// Print JSON instead
    #[arg(long)]
    json: bool,
    /// Draw the e-graph around the value on this line, for Graphviz
    #[arg(long, value_name = "LINE", conflicts_with_all = ["mesa", "listing", "json"])]
    dot: Option<u32>,
    /// Only count how often each rule matched and was chosen. The input may then be a folder
    #[arg(long, conflicts_with_all = ["dot", "mesa", "listing", "json"])]
    counts: bool,
    #[command(flatten)]
    tuning: Tuning,
    #[command(flatten)]
    front: Front,
}

#[derive(Serialize)]
struct Record {
    name: String,
    #[serde(flatten)]
    explanation: Explanation,
}

/// A heading and its text.
type Section = (String, String);

impl Args {
    pub fn run(self) -> Outcome {
        if self.counts {
            return self.count();
        }
        let options = self.tuning.options()?;
        let input = self.front.read(&self.inputs, options.core)?;
        let entries = self.tuning.reading.entries(&input)?;
        if let Some(line) = self.dot {
            return draw(&input, &entries, &options, line);
        }
        let settings = self.tuning.settings(&entries).into_iter().chain(self.front.settings()).collect();
        let mut results = Results::new(settings);
        for entry in &entries {
            match self.explain(&input, entry, &options.within(entry.context.as_ref())) {
                Ok((explanation, _)) if self.json => {
                    results.shaders.push(Record { name: entry.name.clone(), explanation })
                }
                Ok((_, sections)) => {
                    let shown = sections.iter().filter(|(_, text)| !text.is_empty());
                    output::print(
                        &shown
                            .map(|(heading, text)| format!("{HEADING}{heading}{HEADING:#}\n{text}\n"))
                            .collect::<String>(),
                    )?;
                }
                Err(error) => results.fail(entry, entries.len(), input.locate(error)),
            }
        }
        results.finish(self.json)
    }

    fn explain(
        &self,
        input: &Input,
        entry: &Entry,
        options: &Options,
    ) -> Result<(Explanation, Vec<Section>)> {
        let (shader, origins) = (entry.shader.as_ref().map_err(Error::clone)?, entry.origins.as_ref());
        let of_mesa = Code::of_mesa(entry.mesa.as_ref(), origins);
        let ours = (!self.mesa).then(|| compile::explain(shader, options)).transpose()?;
        let (code, other) = match &ours {
            Some((compiled, _)) => {
                warn_of_reach(&entry.name, compiled.verdict);
                warn_of_disagreement(&entry.name, disagreement(entry, compiled, options.core).as_deref());
                (Code::ours(compiled), of_mesa.ok())
            }
            None => (of_mesa?, None),
        };
        let explain = |code: &Code| Explanation::new(shader, origins, options.core, code);
        let mut explanation = explain(&code);
        if self.json {
            explanation.listing.retain(|_| self.listing);
            return Ok((explanation, Vec::new()));
        }

        let (name, other) = (report::inert(&entry.name), other.as_ref().map(explain));
        let columns: Vec<&Explanation> = [&explanation].into_iter().chain(&other).collect();
        let mut sections = vec![(
            format!("Summary of {name}, a {} shader for {}", shader.stage, options.core),
            cost::summary(&columns),
        )];
        let source = origins.filter(|_| explanation.source_lines.iter().any(|cost| cost.line.is_some()));
        sections.extend(origins.into_iter().flat_map(|origins| cost::source(&explanation, origins)));
        if origins.is_some_and(|origins| origins.files.is_empty()) {
            output::note(&format!(
                "note: `{name}` has no source lines; compile it with debug information, as by glslang's -g"
            ));
        }
        if self.listing || source.is_none() {
            let (compiled, count) = (ours.as_ref().map(|(compiled, _)| compiled), code.groups.len());
            let note = |at: usize| {
                Some(match (compiled.and_then(Compiled::preamble).zip(at.checked_sub(count)), source) {
                    (Some((preamble, at)), Some(_)) => explain::group_note(&preamble.groups[at], ""),
                    (Some((preamble, at)), None) => explain::group_note(
                        &preamble.groups[at],
                        &explain::line_list(preamble.lines[at].clone()),
                    ),
                    (None, Some(origins)) => explain::group_note(
                        &code.groups[at],
                        &cost::origin_note(&explanation, origins, &explanation.listing[at]),
                    ),
                    (None, None) => {
                        explain::group_note(&code.groups[at], &explain::line_list(code.lines[at].clone()))
                    }
                })
            };
            let listing = compiled.map_or_else(
                || paint::listing(&code.groups, note),
                |compiled| paint::program(compiled, note),
            );
            sections.push((format!("Code of {name}"), listing));
            sections.extend(ours.iter().flat_map(|(compiled, insight)| {
                reasons(compiled, insight, options, &input.text(), source.is_some())
            }));
        }
        sections.extend(ours.map(|(compiled, _)| ("Verification".to_owned(), explain::check(&compiled))));
        Ok((explanation, sections))
    }

    fn count(&self) -> Outcome {
        let files = self.inputs.iter().map(|path| sources::files(path)).collect::<Result<Vec<_>>>()?.concat();
        let options = self.tuning.options()?;
        let of_file = |path: &PathBuf| {
            let (input, mut counts) =
                (self.front.read(std::slice::from_ref(path), options.core)?, Counts::default());
            let entries = self.tuning.reading.entries(&input)?;
            for entry in &entries {
                let options = options.within(entry.context.as_ref());
                let explained = entry.shader.clone().and_then(|shader| compile::explain(&shader, &options));
                let (_, insight) =
                    explained.map_err(|error| input.locate(error).about(entry, entries.len()))?;
                counts = counts.plus(Counts::of(&insight, &options.rules));
            }
            Ok(counts)
        };
        let (mut total, mut is_whole) = (Counts::default(), true);
        for counts in batch::each(&files, of_file) {
            is_whole &= counts.is_ok();
            total = total.plus(counts.inspect_err(Diagnostic::print_error).unwrap_or_default());
        }
        output::print(&total.table(&options.rules, true))?;
        Ok(super::status(is_whole))
    }
}

/// The line is one of the source if the shader has that, and else one of the input.
fn draw(input: &Input, entries: &[Entry], options: &Options, line: u32) -> Outcome {
    let [entry] = entries else {
        let names: Vec<&str> = entries.iter().map(|entry| &*entry.name).collect();
        let error = Error::new("--dot draws a value of one shader");
        return Err(error.help(format!("pick one of {} with --shader", names.join(", "))).into());
    };
    let options = options.within(entry.context.as_ref());
    let picture = entry.shader.clone().and_then(|shader| {
        let (_, insight) = compile::explain(&shader, &options)?;
        let draw = |line| report::dot(&insight, &options.rules, line);
        let Some(origins) = entry.origins.as_ref().filter(|origins| !origins.files.is_empty()) else {
            return draw(line);
        };
        let last_value = origins.input_lines(line).rev().find_map(|line| draw(line).ok());
        last_value.ok_or_else(|| Error::new(format!("line {line} computes no value that the shader needs")))
    });
    output::print(&picture.map_err(|error| input.locate(error))?)?;
    Ok(super::status(true))
}

fn reasons(
    compiled: &Compiled,
    insight: &Insight,
    options: &Options,
    input: &str,
    has_source: bool,
) -> [Section; 5] {
    let sections = [
        (
            "Rules, by the input line where each set of them first applies; @N is a value of line N",
            rules::derivations(insight, &options.rules, input),
        ),
        (
            "Values that each rule matched, and for which it was chosen",
            Counts::of(insight, &options.rules).table(&options.rules, false),
        ),
        ("Limits", explain::limits(compiled, insight)),
        // The source shows the live registers itself.
        ("Registers", if has_source { String::new() } else { explain::registers(compiled, insight) }),
        ("Exact search", explain::regions(compiled)),
    ];
    sections.map(|(heading, text)| (heading.to_owned(), text))
}
