//! `rogueopt compile`.

use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf, is_separator};

use serde::Serialize;

use super::front::Front;
use super::input::Input;
use super::output::is_standard_output;
use super::results::Results;
use super::tuning::Tuning;
use super::verify::{disagreement, warn_of_disagreement, warn_of_reach};
use super::{Diagnostic, Outcome, batch, choice_parser, output, paint};
use crate::choice::{Choice, choice};
use crate::compile::{self, Compiled};
use crate::error::{Error, Result};
use crate::ir::Shader;
use crate::read::Entry;
use crate::report::{Facts, Figures, Row};

const EXAMPLES: &str = "\
Examples:
  rogueopt compile shader.log                        Print the naive, Mesa's and the optimized size
  rogueopt compile sky.vert sky.frag --blend         The same for a pipeline in GLSL
  rogueopt compile shader.log -o shader.bin --json   Write the code, and print what a driver needs
  rogueopt compile shader.log --emit asm             List the code
  rogueopt compile app.log --core axe-1-16m -o out   Write out/NAME.bin for each of many shaders
  rogueopt compile big.log --max-temps 32 --spill-info sh200 -o big.bin";

choice! {
    /// The names are also the extensions of files in a folder.
    enum Emit { Binary = 0 "bin", Assembly = 1 "asm", Ir = 2 "ir", Log = 3 "log" }
}

/// Compile GLSL, SPIR-V, or the shaders of a Mesa log or an IR file
///
/// With none of -o, --emit and --json, this prints a summary and writes nothing.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// GLSL, SPIR-V, a Mesa log or an IR file, or - for standard input. A vertex and a fragment shader are one pipeline
    #[arg(required = true, num_args = 1..=2, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Where the result goes: a file, - for standard output, or for several shaders a folder
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Machine code, its listing, the input as SSA, or the log that Mesa makes of GLSL or SPIR-V [default: bin]
    #[arg(long, value_parser = choice_parser::<Emit>())]
    emit: Option<Emit>,
    /// Print sizes, registers and times as JSON
    #[arg(long)]
    json: bool,
    /// Print the program after each stage, on standard error
    #[arg(long)]
    print_stages: bool,
    #[command(flatten)]
    tuning: Tuning,
    #[command(flatten)]
    front: Front,
}

enum Destination<'a> {
    Nowhere,
    /// A file, or standard output.
    One(&'a Path),
    Folder(&'a Path),
}

#[derive(Serialize)]
struct Record {
    #[serde(flatten)]
    facts: Facts,
    #[serde(flatten)]
    figures: Figures,
}

struct Product<'a> {
    shader: &'a Shader,
    request: &'a str,
    /// Absent if only the input's IR is wanted.
    compiled: Option<Compiled>,
    summary: Option<Row>,
    /// Why the log may not be what Mesa printed.
    doubt: Option<String>,
}

impl Args {
    pub fn run(self) -> Outcome {
        if self.json && matches!(self.destination(1), Destination::One(path) if is_standard_output(path)) {
            super::refuse_usage("--json needs standard output for itself, so name a file with -o");
        }
        let options = compile::Options { print_stages: self.print_stages, ..self.tuning.options()? };
        if let Some(folder) = self.inputs.iter().find(|path| path.is_dir()) {
            let error = Error::new(format!("{} is a folder, and compile takes one file", folder.display()));
            return Err(error.help("`rogueopt compare` measures the shaders in a folder").into());
        }
        let input = self.front.read(&self.inputs, options.core)?;
        if self.emit() == Emit::Log && input.requests.is_empty() {
            return Err(
                input.locate(Error::new("--emit log is for GLSL and SPIR-V, and this is Mesa's IR already"))
            );
        }
        let entries = self.tuning.reading.entries(&input)?;
        self.prepare(entries.len())?;
        let products = batch::each(&entries, |entry| {
            self.make(&input, entry, &options.within(entry.context.as_ref()), entries.len())
                .map_err(|error| input.locate(error))
        });

        let settings = self.tuning.settings(&entries).into_iter().chain(self.front.settings()).collect();
        let mut results = Results::new(settings);
        for (entry, product) in entries.iter().zip(products) {
            match product.and_then(|product| self.deliver(&entry.name, product, entries.len())) {
                Ok(record) => results.shaders.extend(record),
                Err(diagnostic) => results.fail(entry, entries.len(), diagnostic),
            }
        }
        results.finish(self.json)
    }

    pub fn checks_rules(&self) -> bool {
        self.tuning.optimization.rules.is_some()
    }

    fn emit(&self) -> Emit {
        self.emit.unwrap_or(Emit::Binary)
    }

    fn destination(&self, shaders: usize) -> Destination<'_> {
        let is_folder =
            |path: &Path| shaders > 1 || path.is_dir() || path.to_string_lossy().ends_with(is_separator);
        match self.output.as_deref().or(self.emit.map(|_| Path::new("-"))) {
            Some(path) if !is_standard_output(path) && is_folder(path) => Destination::Folder(path),
            Some(path) => Destination::One(path),
            None => Destination::Nowhere,
        }
    }

    /// Finds out before the work is done whether its results have a place.
    fn prepare(&self, shaders: usize) -> Result<()> {
        let looks_like_file = |path: &Path| {
            !path.is_dir() && path.extension().is_some_and(|extension| extension == self.emit().name())
        };
        let crowded = |place: &dyn Display| {
            let error = Error::new(format!("{shaders} shaders cannot share {place}"));
            Err(error.help("name a folder with -o, or pick a shader with --shader"))
        };
        match self.destination(shaders) {
            Destination::Folder(file) if shaders > 1 && looks_like_file(file) => crowded(&file.display()),
            Destination::Folder(folder) => fs::create_dir_all(folder)
                .map_err(|error| Error::new(format!("cannot make the folder {}: {error}", folder.display()))),
            Destination::One(_) if shaders > 1 && self.emit() == Emit::Binary => crowded(&"standard output"),
            Destination::One(path) => output::check(path),
            Destination::Nowhere => Ok(()),
        }
    }

    fn make<'a>(
        &self,
        input: &'a Input,
        entry: &'a Entry,
        options: &compile::Options,
        shaders: usize,
    ) -> Result<Product<'a>> {
        let shader = entry.shader.as_ref().map_err(Error::clone)?;
        let compiles = !matches!(self.emit(), Emit::Ir | Emit::Log) || self.json || self.print_stages;
        let (compiled, insight) = compiles.then(|| compile::explain(shader, options)).transpose()?.unzip();
        // After its only shader the process ends, which frees this far more quickly.
        std::mem::forget(insight.filter(|_| shaders == 1));
        let summarizes = self.output.is_none() && self.emit.is_none() && !self.json;
        let summary = compiled.as_ref().filter(|_| summarizes);
        let summary = summary.map(|compiled| {
            let naive = compile::naive(shader, options).ok().map(|(naive, _)| naive);
            Row::new(&entry.name, shader, entry.mesa.as_ref(), naive.as_ref(), compiled)
        });
        let doubt = compiled.as_ref().and_then(|compiled| disagreement(entry, compiled, options.core));
        let request = input.requests.iter().find(|request| request.name == entry.name);
        Ok(Product { shader, request: request.map_or("", |request| &request.text), compiled, summary, doubt })
    }

    fn deliver(
        &self,
        name: &str,
        product: Product<'_>,
        shaders: usize,
    ) -> Result<Option<Record>, Diagnostic> {
        for (stage, text) in product.compiled.iter().flat_map(|compiled| &compiled.stages) {
            output::note(&format!("// {name} after {stage}\n{text}"));
        }
        match self.destination(shaders) {
            Destination::Nowhere => {
                output::print(&product.summary.as_ref().map(Row::to_string).unwrap_or_default())?
            }
            Destination::One(path) => self.write(path, &product, (shaders > 1).then_some(name))?,
            Destination::Folder(folder) => {
                self.write(&folder.join(format!("{name}.{}", self.emit().name())), &product, None)?
            }
        }
        let Some(compiled) = &product.compiled else { return Ok(None) };
        let facts = Facts { mesa_disagreement: product.doubt, ..Facts::new(name, product.shader, compiled) };
        warn_of_reach(name, compiled.verdict);
        warn_of_disagreement(name, facts.mesa_disagreement.as_deref());
        if compiled.fell_back {
            output::note(&format!("note: `{name}` fits its temps only as at -O0"));
        }
        if facts.spill_bytes > 0 && !self.json {
            let bytes = facts.spill_bytes;
            output::note(&format!(
                "note: `{name}` spills, so the driver must provide {bytes} bytes for each lane"
            ));
        }
        if let Some(hoisting) = facts.hoisting.as_ref().filter(|_| !self.json && product.summary.is_none()) {
            output::note(&format!("note: `{name}` has {hoisting}\n      --json tells the driver what to do"));
        }
        Ok(Some(Record { facts, figures: Figures::new(&compiled.groups, Some(compiled.temps)) }))
    }

    fn write(&self, path: &Path, product: &Product<'_>, title: Option<&str>) -> Result<()> {
        let text = match (self.emit(), &product.compiled) {
            (Emit::Binary, Some(compiled)) => return output::write_binary(path, &compiled.binary),
            (Emit::Log, _) => return output::write_text(path, product.request),
            (Emit::Assembly, Some(compiled)) => paint::program(compiled, |_| None),
            _ => product.shader.to_string(),
        };
        output::write_text(path, &(title.map(|name| format!("// {name}\n")).unwrap_or_default() + &text))
    }
}
