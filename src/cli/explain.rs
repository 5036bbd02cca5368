//! `rogueopt explain`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::styling::Style;

use super::input::Input;
use super::tuning::Tuning;
use super::verify::{disagreement, warn_of_disagreement, warn_of_reach};
use super::{Diagnostic, Outcome, batch, output, paint, sources};
use crate::compile::{self, Compiled, Insight, Options};
use crate::error::Error;
use crate::report::rules::{self, Counts};
use crate::report::{self, explain};

const EXAMPLES: &str = "\
Examples:
  rogueopt explain shader.log
  rogueopt explain shader.log -O3                              Also say which regions are optimal
  rogueopt explain shader.log --dot 412 | dot -Tsvg > value.svg
  rogueopt explain shaders/ --counts --rules my-rules/         Count what each rule does in a folder";

const HEADING: Style = Style::new().bold();

/// Say why a shader's code is what it is
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A Mesa log or an IR file, or - for standard input
    input: PathBuf,
    /// Draw the e-graph around the value on this input line, for Graphviz
    #[arg(long, value_name = "LINE")]
    dot: Option<u32>,
    /// Only count how often each rule matched and was chosen. The input may then be a folder
    #[arg(long, conflicts_with = "dot")]
    counts: bool,
    #[command(flatten)]
    tuning: Tuning,
}

impl Args {
    pub fn run(self) -> Outcome {
        if self.counts {
            return self.count();
        }
        let (options, input) = (self.tuning.options()?, Input::read(&self.input)?);
        let entries = self.tuning.reading.entries(&input)?;
        if self.dot.is_some() && entries.len() > 1 {
            let names: Vec<&str> = entries.iter().map(|entry| &*entry.name).collect();
            let error = Error::new("--dot draws a value of one shader");
            return Err(error.help(format!("pick one of {} with --shader", names.join(", "))).into());
        }
        let mut status = ExitCode::SUCCESS;
        for entry in &entries {
            let options = options.within(entry.context.as_ref());
            let explained = entry.shader.clone().and_then(|shader| compile::explain(&shader, &options));
            let text = explained.and_then(|(compiled, insight)| match self.dot {
                Some(line) => report::dot(&insight, &options.rules, line),
                None => {
                    warn_of_reach(&entry.name, compiled.verdict);
                    warn_of_disagreement(
                        &entry.name,
                        disagreement(entry, &compiled, options.core).as_deref(),
                    );
                    Ok(sections(&report::inert(&entry.name), &compiled, &insight, &options, &input.text()))
                }
            });
            match text {
                Ok(text) => output::print(&text)?,
                Err(error) => {
                    input.locate(error).about(entry, entries.len()).print_error();
                    status = ExitCode::FAILURE;
                }
            }
        }
        Ok(status)
    }

    fn count(&self) -> Outcome {
        let (options, files) = (self.tuning.options()?, sources::files(&self.input)?);
        let of_file = |path: &PathBuf| {
            let (input, mut counts) = (Input::read(path)?, Counts::default());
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

fn sections(name: &str, compiled: &Compiled, insight: &Insight, options: &Options, source: &str) -> String {
    let sections = [
        (&*format!("Code of {name}"), paint::program(compiled, |at| Some(explain::group_note(compiled, at)))),
        (
            "Rules, by input line; @N is a value of line N",
            rules::derivations(insight, &options.rules, source),
        ),
        (
            "Values that each rule matched, and for which it was chosen",
            Counts::of(insight, &options.rules).table(&options.rules, false),
        ),
        ("Limits", explain::limits(compiled, insight)),
        ("Registers", explain::registers(compiled, insight)),
        ("Exact search", explain::regions(compiled)),
        ("Verification", explain::check(compiled)),
    ];
    let shown = sections.iter().filter(|(_, text)| !text.is_empty());
    shown.map(|(heading, text)| format!("{HEADING}{heading}{HEADING:#}\n{text}\n")).collect()
}
