//! `rogueopt selftest`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use super::reading::core_parser;
use super::{Diagnostic, Outcome, choice_parser, output, seconds, status};
use crate::driver::{Device, Home};
use crate::error::Error;
use crate::hoist::Hoist;
use crate::isa::{Core, Forms};
use crate::selftest::{Launcher, Profile, Report, Selftest, Subject};

const EXAMPLES: &str = "\
Examples:
  rogueopt selftest                                On a board, after `rogueopt driver setup`
  rogueopt selftest --json > report.json           Make a report to send in
  rogueopt selftest --forms documented,no-rotate   Leave out a form that takes the machine down
  rogueopt selftest --virtual                      On any PC. This unlocks nothing on a real GPU

The exit status is 1 if a test fails or is inconclusive, or if none of the forms can be tried.";

/// Try each form of code on the GPU, and let `run` use just those that work
///
/// A test may hang the GPU, so save your work first.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Test the virtual GPU, which runs only the compute shaders
    #[arg(long = "virtual")]
    is_virtual: bool,
    /// The GPU that --virtual plays [default: bxs-4-64]
    #[arg(long, requires = "is_virtual", ignore_case = true, value_parser = core_parser())]
    core: Option<Core>,
    /// Use the driver of this manifest, which you have built with `rogueopt driver patch`
    #[arg(long, value_name = "FILE")]
    icd: Option<PathBuf>,
    /// Try only these forms. The others stay locked
    #[arg(long, default_value = "documented", value_name = "SET")]
    forms: Forms,
    /// Try hoisting only up to this level: `none`, `loads` or `all`
    #[arg(long, value_name = "LEVEL", default_value = "all", hide_possible_values = true)]
    #[arg(value_parser = choice_parser::<Hoist>())]
    hoist: Hoist,
    /// The longest that one shader may take, from the start of its process
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = seconds)]
    timeout: Duration,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Outcome {
        let device = match self.is_virtual {
            true => Device::Virtual(self.core.unwrap_or_default()),
            false => Device::find()?,
        };
        let home = Home::find()?;
        let subject = Subject::identify(&device, &home, self.icd.as_deref())?;
        let launcher = Launcher { arguments: self.arguments_of_run(), time_limit: self.timeout };
        let announce = |name: &str| output::note(&format!("Trying {name}"));
        let report = Selftest::new(&launcher, &subject).run(self.forms, self.hoist, &announce)?;

        // Neither is to be lost because the other cannot be written.
        let path = Profile::path(&home, &device);
        let profile = Profile::replacing(&path, &subject, &report);
        let saved = report.has_verdict().then(|| profile.save(&path)).transpose();
        if self.json { output::print_json(&report) } else { output::print(&report.to_string()) }?;
        warn_of_probes(&report);
        let command = if self.is_virtual { "run --virtual" } else { "run" };
        let effect = match profile.keeps_mesa() {
            true => "keeps Mesa's code, since ours has failed with no form at all",
            false if !report.passes_together() => {
                "uses just the attested forms that passed, since `together` did not"
            }
            false => &format!("uses just the forms that passed, and `--hoist {}`", report.passed_hoist()),
        };
        output::note(&match saved? {
            Some(()) => format!("Saved {}. `rogueopt {command}` now {effect}.", path.display()),
            None => "Nothing has passed or failed, so no profile was saved.".to_owned(),
        });
        Ok(status(report.is_clean()))
    }

    fn arguments_of_run(&self) -> Vec<OsString> {
        let mut arguments = Vec::from_iter(self.is_virtual.then(|| "--virtual".into()));
        arguments.extend(self.core.map(|core| format!("--core={core}").into()));
        arguments
            .extend(self.icd.iter().map(|path| ["--icd=".as_ref(), path.as_os_str()].into_iter().collect()));
        arguments
    }
}

fn warn_of_probes(report: &Report) {
    let surprises = report.probes.iter().filter(|probe| probe.contradicts_assumption());
    let names: Vec<_> = surprises.map(|probe| probe.name).collect();
    if !names.is_empty() {
        let warning = Error::new(format!("the device is not as rogueopt assumes, in {}", names.join(", ")));
        Diagnostic::from(warning.help("on such values, rogueopt's code may differ from Mesa's"))
            .print_warning();
    }
}
