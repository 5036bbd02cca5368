//! `rogueopt compare`.

use std::path::{Path, PathBuf};

use super::front::Front;
use super::input::Input;
use super::sources::{self, Source};
use super::tuning::Tuning;
use super::verify::{disagreement, warn_of_disagreement, warn_of_reach};
use super::{Diagnostic, Outcome, batch, output};
use crate::compile;
use crate::error::{Error, Result};
use crate::read::Entry;
use crate::report::{Baseline, Comparison, Failure, Row};

const EXAMPLES: &str = "\
Examples:
  rogueopt compare bench/shaders
  rogueopt compare app.log --html report.html
  rogueopt compare logs/ --json > old.json
  rogueopt compare logs/ --baseline old.json --threshold 2   Fail if a shader has grown by over 2%";

/// Set naive, Mesa's and optimized code side by side
///
/// The exit status is 1 if a shader fails to compile, or has grown past the threshold since the baseline.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// GLSL, SPIR-V, Mesa logs, IR files, and folders to search for logs and IR, or else for GLSL and SPIR-V
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
    /// Also write a page with charts and listings
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Say what has changed since this output of --json
    #[arg(long, value_name = "OLD.json")]
    baseline: Option<PathBuf>,
    /// By how much a shader's bytes, groups, cycles or temps may grow
    #[arg(long, value_name = "PERCENT", default_value = "0", requires = "baseline", value_parser = percent)]
    threshold: f64,
    #[command(flatten)]
    tuning: Tuning,
    #[command(flatten)]
    front: Front,
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.strip_suffix('%').unwrap_or(text).parse::<f64>().ok();
    number.filter(|number| number.is_finite() && *number >= 0.0).ok_or("expected a percentage of 0 or more")
}

struct Job<'a> {
    name: String,
    input: &'a Input,
    entry: &'a Entry,
    siblings: usize,
}

impl Args {
    pub fn run(self) -> Outcome {
        if self.json && self.html.as_deref().is_some_and(output::is_standard_output) {
            super::refuse_usage("--json and --html cannot share standard output");
        }
        let options = self.tuning.options()?;
        let baseline = self.baseline.as_deref().map(read_baseline).transpose()?;
        let sources = sources::find(&self.paths)?;
        let paths: Vec<&Path> = sources.iter().map(|source| &*source.path).collect();
        let inputs = self.front.read_each(&paths, &self.paths, options.core);
        let files = batch::each(&inputs, |input| {
            let input = input.as_ref().map_err(Diagnostic::clone)?;
            Ok((input, self.tuning.reading.all_entries(input)?))
        });
        self.html.as_deref().map_or(Ok(()), output::check)?;

        let (mut jobs, mut rows, mut failures) = (Vec::new(), Vec::new(), Vec::new());
        let mut fail = |name: &str, diagnostic: &Diagnostic| {
            diagnostic.print_error();
            failures.push(Failure { name: name.to_owned(), error: diagnostic.message() });
        };
        for (source, file) in sources.iter().zip(&files) {
            match file {
                Ok((input, entries)) => jobs.extend(self.jobs(source, input, entries)),
                Err(diagnostic) => fail(&source.name, diagnostic),
            }
        }
        self.tuning.reading.require_picked(jobs.iter().map(|job| job.entry))?;
        for (job, row) in jobs
            .iter()
            .zip(batch::each(&jobs, |job| job.measure(&options.within(job.entry.context.as_ref()))))
        {
            match row {
                Ok(row) => {
                    warn_of_reach(&job.name, row.facts.reach.as_ref().map(|reach| reach.verdict));
                    warn_of_disagreement(&job.name, row.facts.mesa_disagreement.as_deref());
                    rows.push(row);
                }
                Err(diagnostic) => fail(&job.name, &diagnostic.about(job.entry, job.siblings)),
            }
        }

        let mut settings = self.tuning.settings(jobs.iter().map(|job| job.entry));
        settings.extend(self.front.settings());
        let mut comparison = Comparison::new(settings, rows, failures);
        comparison.baseline = baseline.map(|baseline| baseline.changes(&comparison, self.threshold));
        self.report(&comparison)?;
        if comparison.baseline.as_ref().is_some_and(|changes| changes.totals.is_empty()) {
            let error = Error::new("none of these shaders is in the baseline, so nothing was checked");
            return Err(error
                .help("shaders are matched by their paths below the folder that is given")
                .into());
        }
        let regressions = comparison.baseline.map_or(0, |changes| changes.regressions());
        Ok(super::status(comparison.failures.is_empty() && regressions == 0))
    }

    fn jobs<'a>(
        &self,
        source: &Source,
        input: &'a Input,
        entries: &'a [Entry],
    ) -> impl Iterator<Item = Job<'a>> {
        let siblings = entries.len();
        entries.iter().filter(|entry| self.tuning.reading.picks(entry)).map(move |entry| {
            let name =
                if siblings > 1 { format!("{}:{}", source.name, entry.name) } else { source.name.clone() };
            Job { name, input, entry, siblings }
        })
    }

    fn report(&self, comparison: &Comparison) -> Result<()> {
        if self.json {
            output::print_json(comparison)?;
        } else if !self.html.as_deref().is_some_and(output::is_standard_output) {
            output::print(&comparison.to_string())?;
        }
        self.html.as_ref().map_or(Ok(()), |path| output::write_text(path, &comparison.html()))
    }
}

impl Job<'_> {
    fn measure(&self, options: &compile::Options) -> Result<Row, Diagnostic> {
        let shader = self.entry.shader.as_ref().map_err(|error| self.input.locate(error.clone()))?;
        let compiled = compile::compile(shader, options).map_err(|error| self.input.locate(error))?;
        let mut row = Row::new(&self.name, shader, self.entry.mesa.as_ref(), &compiled, options);
        row.facts.mesa_disagreement = disagreement(self.entry, &compiled, options.core);
        Ok(row)
    }
}

fn read_baseline(path: &Path) -> Result<Baseline, Diagnostic> {
    let input = Input::read(path)?;
    crate::read::refuse_utf16(&input.bytes)
        .and_then(|()| Baseline::parse(&input.text()))
        .map_err(|error| input.locate(error))
}
