//! `rogueopt discover`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use indicatif::{ProgressBar, ProgressStyle};

use super::input::Input;
use super::reading::Reading;
use super::{Diagnostic, Outcome, batch, choice_parser, output, sources, tuning};
use crate::choice::Choice;
use crate::compile::{Level, Options};
use crate::discover::{Harvest, Search, Subject};
use crate::egraph::check::Solver;
use crate::error::{Error, Result};

const EXAMPLES: &str = "\
Examples:
  rogueopt discover logs/ -o found.rules
  rogueopt compare logs/ --rules found.rules                      Use what was found
  rogueopt discover bench/shaders --without select.rules -o -     See what it finds again";

/// Find new rules that make some shaders smaller
///
/// It searches for cheaper code for the expressions that recur in the shaders, proves what it finds with
/// cvc5 or z3, and writes the rules that save something at -O1, the best first. With no solver installed,
/// the rules are only tested, and the file says so. If it keeps no rule, it writes no file.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Mesa logs, IR files, and folders to search for .log, .ir, .pco and .rogue files
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Where the rules go: a file, or - for standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Multiplies the expressions that are searched, and the rules that are tried on the shaders
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1000))]
    effort: u16,
    /// The solver, which must be on the PATH [default: the first that is]
    #[arg(long, value_parser = choice_parser::<Solver>())]
    solver: Option<Solver>,
    /// Take the rules in this folder as known too
    #[arg(long, value_name = "DIR")]
    rules: Option<PathBuf>,
    /// Start without these rules, or these files of rules, such as `neg-neg,bytes.rules`
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    without: Vec<String>,
    #[command(flatten)]
    reading: Reading,
}

impl Args {
    pub fn run(self) -> Outcome {
        let (solver, options) = (self.solver()?, self.options()?);
        let read = |source: &sources::Source| {
            let input = Input::read(&source.path)?;
            Ok((self.reading.all_entries(&input)?, input))
        };
        let files =
            batch::each(&sources::find(&self.paths)?, read).into_iter().collect::<Result<Vec<_>, _>>()?;
        self.check_output()?;

        let entries = files
            .iter()
            .flat_map(|(entries, input)| entries.iter().map(move |entry| (entry, input, entries.len())));
        let entries: Vec<_> = entries.filter(|(entry, ..)| self.reading.picks(entry)).collect();
        self.reading.require_picked(entries.iter().map(|&(entry, ..)| entry))?;
        let subjects = batch::each(&entries, |&(entry, input, siblings)| {
            let blame = |error| input.locate(error).about(entry, siblings);
            let shader = entry.shader.as_ref().map_err(|error| blame(error.clone()))?;
            let options = options.within(entry.context.as_ref());
            Ok(Subject { shader, harvest: Harvest::of(shader, &options).map_err(blame)?, options })
        });
        let subjects = subjects.into_iter().collect::<Result<Vec<_>, _>>()?;

        let style =
            ProgressStyle::with_template("{msg:9} {wide_bar} {pos}/{len}").expect("the template is valid");
        let progress = ProgressBar::new(0).with_style(style);
        let discovery = Search { options: &options, effort: self.effort.into(), solver, progress: &progress }
            .run(&subjects);
        progress.finish_and_clear();
        let discovery = discovery?;

        output::note(&discovery.summary());
        if discovery.rules.is_empty() {
            output::note("wrote no file");
        } else {
            output::write_text(&self.output, &discovery.rule_file())?;
        }
        Ok(ExitCode::SUCCESS)
    }

    /// A mistyped path must not cost the whole search.
    fn check_output(&self) -> Result<()> {
        let refuse = |why| Err(Error::new(format!("cannot write {}: {why}", self.output.display())));
        match Path::new(".").join(&self.output).parent() {
            _ if self.output.is_dir() => refuse("it is a folder"),
            Some(folder) if !folder.is_dir() => refuse("its folder does not exist"),
            _ => output::check(&self.output),
        }
    }

    /// Says at once if there is none, since the search takes long.
    fn solver(&self) -> Result<Option<Solver>> {
        if let Some(solver) = self.solver.filter(|solver| !solver.is_installed()) {
            let help = format!("install it, on Debian or Ubuntu with `apt install {solver}`");
            return Err(Error::new(format!("cannot run the SMT solver {solver}")).help(help));
        }
        let solver = self.solver.or_else(|| Solver::ALL.iter().copied().find(|solver| solver.is_installed()));
        if solver.is_none() {
            let warning = Error::new("found no SMT solver, so the rules will be only tested, not proved");
            Diagnostic::from(warning.help("tests can miss a rare input; install cvc5 or z3 to prove them"))
                .print_warning();
        }
        Ok(solver)
    }

    fn options(&self) -> Result<Options> {
        let rules = tuning::rules(self.rules.as_deref(), &self.without)?;
        // The code is only measured, and many times over, so it is not simulated.
        Ok(Options {
            level: Level::O1,
            core: self.reading.core(),
            verify: false,
            rules,
            ..Options::default()
        })
    }
}
