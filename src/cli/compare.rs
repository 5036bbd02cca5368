//! `rogueopt compare`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::front::Front;
use super::input::Input;
use super::sources::{self, Source};
use super::tuning::Tuning;
use super::verify::{disagreement, warn_of_disagreement, warn_of_reach};
use super::{Diagnostic, Outcome, batch, output};
use crate::attribute::{Attribution, Cause, Ledger, Subject};
use crate::compile::{self, Level};
use crate::error::{Error, Result};
use crate::explain::{Code, Compiler};
use crate::read::Entry;
use crate::report::{Baseline, Budget, Comparison, Failure, Identity, Limit, NOTHING_CHECKED, Row, View};

const EXAMPLES: &str = "\
Examples:
  rogueopt compare bench/shaders
  rogueopt compare app.log --html report.html
  rogueopt compare logs/ --json > old.json
  rogueopt compare logs/ --baseline old.json --threshold 2   Fail if a shader has grown by over 2%
  rogueopt compare shaders/ --mesa --budget cycles=300       Fail if Mesa's code for one takes longer
  rogueopt compare logs/ --attribute                         Rank the causes of the saving";

/// Set naive, Mesa's and optimized code side by side
///
/// The exit status is 1 if a shader fails to compile, has grown past the threshold since the baseline, or is over the budget.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, group = clap::ArgGroup::new("gate").multiple(true))]
pub struct Args {
    /// GLSL, SPIR-V, Mesa logs, IR files, and folders to search for logs and IR, or else for GLSL and SPIR-V
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
    /// Also write a page with charts, and each source beside its listings
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Say what has changed since this output of --json
    #[arg(long, value_name = "OLD.json", group = "gate")]
    baseline: Option<PathBuf>,
    /// By how much a shader's bytes, groups, cycles or temps may grow
    #[arg(long, value_name = "PERCENT", default_value = "0", requires = "baseline", value_parser = percent)]
    threshold: f64,
    /// The most bytes, groups, cycles or temps that a shader may have, such as `temps=32,fragment.cycles=120`
    #[arg(long, value_name = "[STAGE.]FIGURE=N", value_delimiter = ',', group = "gate")]
    budget: Vec<Limit>,
    /// Hold Mesa's code to the baseline and the budget, instead of rogueopt's
    #[arg(long, requires = "gate")]
    mesa: bool,
    /// Divide the saving against Mesa among passes, forms and rules, with an example of each
    #[arg(long)]
    attribute: bool,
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
    identity: Option<Identity>,
    duplicates: Vec<String>,
}

impl Args {
    pub fn run(self) -> Outcome {
        if self.json && self.html.as_deref().is_some_and(output::is_standard_output) {
            super::refuse_usage("--json and --html cannot share standard output");
        }
        let options = self.tuning.options()?;
        if self.attribute && options.level == Level::O0 {
            super::refuse_usage("--attribute needs a level above -O0, which has no passes");
        }
        let baseline = self.baseline.as_deref().map(read_baseline).transpose()?;
        let sources = sources::find(&self.paths)?;
        let paths: Vec<&Path> = sources.iter().map(|source| &*source.path).collect();
        let inputs = self.front.read_each(&paths, &self.paths, options.core);
        let files = batch::each(&inputs, |input| {
            let input = input.as_ref().map_err(Diagnostic::clone)?;
            Ok((input, self.tuning.reading.all_entries(input)?))
        });
        self.html.as_deref().map_or(Ok(()), output::check)?;

        let (mut jobs, mut failures) = (Vec::new(), Vec::new());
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
        self.tuning.reading.require_picked(files.iter().flatten().flat_map(|(_, entries)| entries))?;
        let causes = self.attribute.then(|| Cause::in_order(&options));
        if causes.is_some() && !jobs.is_empty() && jobs.iter().all(|job| job.entry.mesa.is_none()) {
            let error = Error::new(
                "--attribute divides the saving against Mesa, and no input has a binary of Mesa's",
            );
            return Err(error.help("GLSL, SPIR-V and a whole log have one").into());
        }
        let results = batch::each(&jobs, |job| {
            let options = options.within(job.entry.context.as_ref());
            self.measure(job, &options, causes.as_deref()).map_err(|error| job.input.locate(error))
        });
        let (mut rows, mut ledgers) = (Vec::new(), Vec::new());
        for (job, result) in jobs.iter().zip(results) {
            match result {
                Ok((row, ledger)) => {
                    warn_of_reach(&job.name, row.facts.reach.as_ref().map(|reach| reach.verdict));
                    warn_of_disagreement(&job.name, row.facts.mesa_disagreement.as_deref());
                    rows.push(row);
                    ledgers.push(ledger);
                }
                Err(diagnostic) => fail(&job.name, &diagnostic.about(job.entry, job.siblings)),
            }
        }

        let mut settings = self.tuning.settings(jobs.iter().map(|job| job.entry));
        settings.extend(self.front.settings());
        let mut comparison = Comparison::new(settings, rows, failures);
        let counted = ledgers.into_iter().zip(Row::are_first(&comparison.shaders));
        let ledgers = counted.filter_map(|(ledger, is_first)| ledger.filter(|_| is_first)).collect();
        comparison.attribution = causes.map(|causes| Attribution::new(ledgers, &causes, options.objective));
        self.judge(comparison, baseline.as_ref())
    }

    /// One for each distinct shader of a file.
    fn jobs<'a>(&self, source: &Source, input: &'a Input, entries: &'a [Entry]) -> Vec<Job<'a>> {
        let (siblings, reading) = (entries.len(), &self.tuning.reading);
        let (mut jobs, mut places) = (Vec::<Job<'a>>::new(), HashMap::new());
        for entry in entries.iter().filter(|entry| reading.picks(entry)) {
            let name =
                if siblings > 1 { format!("{}:{}", source.name, entry.name) } else { source.name.clone() };
            let identity = Identity::of(entry, reading.core_of(entry));
            let key = identity.clone().map(|identity| (identity, &entry.context, &entry.mesa));
            let place = key.map(|key| *places.entry(key).or_insert(jobs.len()));
            match place.and_then(|place| jobs.get_mut(place)) {
                Some(first) => first.duplicates.push(name),
                None => jobs.push(Job { name, input, entry, siblings, identity, duplicates: Vec::new() }),
            }
        }
        jobs
    }

    fn measure(
        &self,
        job: &Job<'_>,
        options: &compile::Options,
        causes: Option<&[Cause]>,
    ) -> Result<(Row, Option<Ledger>)> {
        let Job { name, input, entry, .. } = job;
        let shader = entry.shader.as_ref().map_err(Error::clone)?;
        let mesas = || Code::of_mesa(entry.mesa.as_ref(), entry.origins.as_ref());
        // A gate must not pass for want of figures.
        self.mesa.then(mesas).transpose()?;
        let compiled = compile::compile(shader, options)?;
        let naive = compile::naive(shader, options).ok().map(|(naive, _)| naive);
        let input_line = |number: u32| input.line(number as usize - 1);
        let mut row = Row {
            identity: job.identity.clone(),
            duplicates: job.duplicates.clone(),
            view: self
                .html
                .is_some()
                .then(|| View::new(entry, shader, options.core, naive.as_ref(), &compiled, input_line)),
            ..Row::new(name, shader, entry.mesa.as_ref(), naive.as_ref(), &compiled)
        };
        row.facts.mesa_disagreement = disagreement(entry, &compiled, options.core);
        let ledger = causes.and_then(|causes| {
            let subject = Subject { name, shader, origins: entry.origins.as_ref(), mesa: mesas().ok()? };
            Some(Ledger::new(subject, &compiled, options, causes))
        });
        Ok((row, ledger))
    }

    /// Holds the results against the baseline and the budget, and reports all.
    fn judge(&self, mut comparison: Comparison, baseline: Option<&Baseline>) -> Outcome {
        let compiler = if self.mesa { Compiler::Mesa } else { Compiler::Rogueopt };
        comparison.baseline =
            baseline.map(|baseline| baseline.changes(&comparison, compiler, self.threshold));
        comparison.budget =
            (!self.budget.is_empty()).then(|| Budget::check(&self.budget, &comparison.shaders, compiler));
        self.report(&comparison)?;
        for limit in
            self.budget.iter().filter(|limit| !comparison.shaders.iter().any(|row| limit.applies_to(row)))
        {
            Diagnostic::from(Error::new(format!("the budget `{limit}` applies to no shader")))
                .print_warning();
        }
        if comparison.misses_its_baseline() {
            let help = "shaders are matched by their source's hash, or else by their paths below the folder that is given";
            return Err(Error::new(NOTHING_CHECKED).help(help).into());
        }
        Ok(super::status(comparison.objections().is_empty()))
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

fn read_baseline(path: &Path) -> Result<Baseline, Diagnostic> {
    let input = Input::read(path)?;
    crate::read::refuse_utf16(&input.bytes)
        .and_then(|()| Baseline::parse(&input.text()))
        .map_err(|error| input.locate(error))
}
