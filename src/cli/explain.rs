//! `rogueopt explain`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::styling::Style;

use super::input::Input;
use super::tuning::Tuning;
use super::verify::warn_of_reach;
use super::{Outcome, output, paint};
use crate::compile::{self, Compiled, Insight, Options};
use crate::error::Error;
use crate::report::{self, explain};

const EXAMPLES: &str = "\
Examples:
  rogueopt explain shader.log
  rogueopt explain shader.log -O3                              Also say which regions are optimal
  rogueopt explain shader.log --dot 412 | dot -Tsvg > value.svg";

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
    #[command(flatten)]
    tuning: Tuning,
}

impl Args {
    pub fn run(self) -> Outcome {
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
                Some(line) => report::dot(&insight, line),
                None => {
                    warn_of_reach(&entry.name, compiled.verdict);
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
}

fn sections(name: &str, compiled: &Compiled, insight: &Insight, options: &Options, source: &str) -> String {
    let sections = [
        (
            &*format!("Code of {name}"),
            paint::listing(&compiled.groups, |at| Some(explain::group_note(compiled, at))),
        ),
        ("Rules, by input line; @N is a value of line N", explain::derivations(insight, options, source)),
        ("Limits", explain::limits(compiled, insight)),
        ("Registers", explain::registers(compiled, insight)),
        ("Exact search", explain::regions(compiled)),
        ("Verification", explain::check(compiled)),
    ];
    let shown = sections.iter().filter(|(_, text)| !text.is_empty());
    shown.map(|(heading, text)| format!("{HEADING}{heading}{HEADING:#}\n{text}\n")).collect()
}
