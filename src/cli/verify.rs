//! `rogueopt verify`.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::input::Input;
use super::reading::{Reading, spill_register};
use super::{Diagnostic, Outcome, batch, output};
use crate::compile::Compiled;
use crate::error::Error;
use crate::isa::Core;
use crate::read::Entry;
use crate::report::{Hoisting, inert};
use crate::sim::{self, Spill, Verdict};

const EXAMPLES: &str = "\
Examples:
  rogueopt verify shader.log shader.bin
  rogueopt verify app.log binaries/      Check each NAME.bin that compile wrote
  rogueopt verify shader.log shader.bin --hoisting shader.json
  rogueopt verify app.log                Check Mesa's own binaries, from the log";

/// Simulate a binary against the IR that it was made from
///
/// Both run on the same random inputs, and must agree. A check in which no run ends is
/// inconclusive, and fails.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A Mesa log or an IR file, or - for standard input
    input: PathBuf,
    /// The machine code, or a folder with NAME.bin for each shader [default: Mesa's, from the log]
    binary: Option<PathBuf>,
    /// Chooses the random inputs
    #[arg(long, default_value_t = sim::Options::default().seed)]
    seed: u64,
    /// Multiplies the number of runs, and takes loops through more passes
    #[arg(long, value_name = "N", default_value_t = sim::Options::default().effort)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=1000))]
    effort: u32,
    /// The first shared register that describes the spill area
    #[arg(long, value_name = "shN", value_parser = spill_register, requires = "spill_bytes")]
    spill_info: Option<u16>,
    /// How much spill memory a lane has, as compile reported
    #[arg(long, value_name = "N")]
    spill_bytes: Option<u32>,
    /// For a binary that was compiled with --hoist: what `compile --json` printed for it
    #[arg(long, value_name = "FILE", requires = "binary")]
    hoisting: Option<PathBuf>,
    #[command(flatten)]
    reading: Reading,
}

/// What `verify` reads of the JSON of `compile`.
#[derive(Deserialize)]
struct Compilation {
    shaders: Vec<Record>,
}

#[derive(Deserialize)]
struct Record {
    name: String,
    hoisting: Option<Hoisting>,
}

impl Compilation {
    fn read(path: &Path) -> Result<Self, Diagnostic> {
        let input = Input::read(path)?;
        serde_json::from_str(input.text().trim_start_matches('\u{feff}'))
            .map_err(|why| input.locate(Error::new(format!("this is not the JSON of `compile`: {why}"))))
    }

    fn hoisting_of(&self, name: &str) -> Result<sim::Hoisting, Error> {
        let record = self.shaders.iter().find(|record| record.name == name);
        let record =
            record.ok_or_else(|| Error::new(format!("the JSON of --hoisting has no shader `{name}`")))?;
        Ok(record.hoisting.as_ref().map(Hoisting::for_check).unwrap_or_default())
    }
}

impl Args {
    pub fn run(self) -> Outcome {
        let input = Input::read(&self.input)?;
        let entries = self.reading.entries(&input)?;
        if entries.len() > 1 && self.binary.as_ref().is_some_and(|path| !path.is_dir()) {
            let names: Vec<&str> = entries.iter().map(|entry| &*entry.name).collect();
            let error = Error::new(format!("there are {} shaders and one binary", names.len()));
            return Err(input.locate(error.help(format!("pick one with --shader: {}", names.join(", ")))));
        }
        let compilation = self.hoisting.as_deref().map(Compilation::read).transpose()?;
        let check = |entry: &Entry| {
            let hoisting = compilation.as_ref().map(|json| json.hoisting_of(&entry.name)).transpose()?;
            self.check(&input, entry, &hoisting.unwrap_or_default())
        };
        let mut passed = true;
        for (entry, verdict) in entries.iter().zip(batch::each(&entries, check)) {
            passed &= verdict.as_ref().is_ok_and(|verdict| verdict.conclusive);
            match verdict {
                Ok(verdict) => {
                    output::print(&format!("{}: {}\n", entry.name, verdict.sentence()))?;
                    warn_of_reach(&entry.name, verdict.conclusive.then_some(verdict));
                }
                Err(diagnostic) => diagnostic.about(entry, entries.len()).print_error(),
            }
        }
        Ok(super::status(passed))
    }

    fn binary(&self, input: &Input, entry: &Entry) -> Result<Input, Diagnostic> {
        match (&self.binary, &entry.mesa) {
            (Some(folder), _) if folder.is_dir() => {
                Ok(Input::read(&folder.join(format!("{}.bin", entry.name)))?)
            }
            (Some(path), _) => Ok(Input::read(path)?),
            (None, Some(mesa)) => Ok(Input::new(input.name.clone(), mesa.binary.clone())),
            (None, None) => {
                let help = "name a binary, or capture the log with `binary` in PCO_DEBUG_PRINT";
                Err(input.locate(Error::new("there is no whole binary of Mesa's here").help(help)))
            }
        }
    }

    fn check(&self, input: &Input, entry: &Entry, hoisting: &sim::Hoisting) -> Result<Verdict, Diagnostic> {
        let shader = entry.shader.as_ref().map_err(|error| input.locate(error.clone()))?;
        let binary = self.binary(input, entry)?;
        binary.groups()?;
        let spill_info = entry.context.as_ref().map_or(self.spill_info, |context| context.spill_info);
        if self.spill_bytes.is_some() && spill_info.is_none() {
            super::refuse_usage(
                "--spill-bytes needs --spill-info, unless the input is a request that has one",
            );
        }
        let spill = spill_info.zip(self.spill_bytes).map(|(info, bytes)| Spill { info, bytes });
        let options = sim::Options {
            core: self.reading.core_of(entry),
            spill,
            temps: None,
            seed: self.seed,
            effort: self.effort,
        };
        // A line is one of the IR's. All else is about the binary.
        let locate = |error: Error| if error.span.is_some() { input } else { &binary }.locate(error);
        let is_mesas_without_area = self.binary.is_none() && spill.is_none();
        let advise = |error: Error| match entry.mesa.as_ref().and_then(|mesa| mesa.spill_bytes) {
            Some(bytes @ 1..) if is_mesas_without_area => error.help(spill_advice(bytes)),
            _ => error,
        };
        sim::verify_hoisted(shader, &binary.bytes, hoisting, &options).map_err(|error| locate(advise(error)))
    }
}

fn spill_advice(bytes: u32) -> String {
    format!("Mesa's binary spills, so give --spill-bytes {bytes}, and unless this is a request, --spill-info")
}

/// Calls Mesa's binary as a witness of the IR, for damage that leaves each line of a log well formed.
///
/// A few runs are enough for that. A binary that spills cannot be run, since a log does not name the spill area.
pub fn disagreement(entry: &Entry, compiled: &Compiled, core: Core) -> Option<String> {
    let passed = compiled.verdict.is_some_and(|verdict| verdict.conclusive);
    let mesa = entry.mesa.as_ref().filter(|mesa| passed && mesa.spill_bytes == Some(0))?;
    let options = sim::Options { core, effort: 0, ..sim::Options::default() };
    Some(sim::verify(entry.shader.as_ref().ok()?, &mesa.binary, &options).err()?.to_string())
}

pub fn warn_of_disagreement(name: &str, disagreement: Option<&str>) {
    let Some(disagreement) = disagreement else { return };
    let message = format!(
        "Mesa's own binary for `{}` does not do what the IR in the log says: {disagreement}",
        inert(name)
    );
    let help = "the log is damaged or edited, --core is not the one that Mesa compiled for, or Mesa has a fault; \
        the result follows the IR";
    Diagnostic::from(Error::new(message).help(help)).print_warning();
}

/// Warns if the check of a shader has shown less than "passed" suggests.
pub fn warn_of_reach(name: &str, verdict: Option<Verdict>) {
    let Some((verdict, warning)) = verdict.and_then(|verdict| Some((verdict, verdict.warning()?))) else {
        return;
    };
    let mut warning = Error::new(format!("the check of `{}` {warning}", inert(name)));
    if verdict.conclusive {
        warning = warning.help("code that never ran is untested; `rogueopt verify --effort 20` tries longer");
    }
    Diagnostic::from(warning).print_warning();
}
