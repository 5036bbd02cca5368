//! `rogueopt run`.

mod bisect;
mod profile;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::OnceLock;
use std::time::Duration;
use std::{fs, io};

use super::reading::core_parser;
use super::tuning::Optimization;
use super::{Diagnostic, Outcome, files, output, seconds};
use crate::driver::{Cache, Compiler, Device, Ending, Home, Report, Selection, Session, Signals};
use crate::error::{Error, Result};
use crate::gpu::{Gpu, Tally};
use crate::isa::Core;

const EXAMPLES: &str = "\
Examples:
  rogueopt run -- ./app                                On a board, after `rogueopt driver setup`
  rogueopt run --virtual --core am62 -- ./app          On any PC
  rogueopt run --report run.json --capture shaders -- ./app
  rogueopt run --bisect -- ./app                       Find the shader behind a wrong picture

The exit status is the application's.";

/// Run a Vulkan application with rogueopt's code for its shaders
///
/// A shader keeps Mesa's code if rogueopt fails on it, takes too long, or does no better.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("forms", |forms| forms.default_value(None).help(FORMS)))]
#[command(mut_arg("hoist", |hoist| hoist.help(HOIST)))]
pub struct Args {
    /// The application and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
    /// Use a virtual GPU, which runs compute shaders and draws nothing
    #[arg(long = "virtual")]
    is_virtual: bool,
    /// The GPU that --virtual plays. Its BVNC or its chip, such as am62, will do too [default: bxs-4-64]
    #[arg(long, requires = "is_virtual", ignore_case = true, value_parser = core_parser())]
    core: Option<Core>,
    /// Use the driver of this manifest, which you have built with `rogueopt driver patch`
    #[arg(long, value_name = "FILE")]
    icd: Option<PathBuf>,
    /// Write what became of each shader, as JSON
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Save each shader as DIR/NAME.log, for compile, compare and explain
    #[arg(long, value_name = "DIR")]
    capture: Option<PathBuf>,
    /// The longest that the application waits while one shader compiles
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = seconds)]
    timeout: Duration,
    /// The most that the cache holds. With 0, it is neither read nor written
    #[arg(long, value_name = "MIB", default_value_t = 64)]
    cache_size: u32,

    /// Keep Mesa's code throughout
    #[arg(long, help_heading = SHADERS, conflicts_with_all = ["only", "skip", "bisect"])]
    mesa: bool,
    /// Replace only these shaders. A name's start, up to a hyphen, will do
    #[arg(long, help_heading = SHADERS, value_name = "NAME", value_delimiter = ',')]
    only: Option<Vec<String>>,
    /// Keep Mesa's code for these shaders
    #[arg(long, help_heading = SHADERS, value_name = "NAME", value_delimiter = ',')]
    skip: Vec<String>,
    /// Replace the driver's own shaders too
    #[arg(long, help_heading = SHADERS)]
    internal: bool,
    /// Use rogueopt's code even where it is worse than Mesa's
    #[arg(long, help_heading = SHADERS)]
    keep_worse: bool,
    /// Halve the shaders until a wrong one is left. After each run, ask, or see whether SCRIPT succeeds
    #[arg(long, help_heading = SHADERS, value_name = "SCRIPT", conflicts_with_all = ["report", "capture"])]
    bisect: Option<Option<OsString>>,

    #[command(flatten)]
    optimization: Optimization,
}

const SHADERS: &str = "Which shaders";
const FORMS: &str = "`documented`, `attested` or `mesa`, and then any forms to add or drop \
    [default: those that have passed `selftest` on the device, or else attested]";

const HOIST: &str = "Do uniform work once: `none`, `loads` or `all` \
    [default: the highest level that has passed `selftest` on the device, or else none]";

/// All that stays the same from one start of the application to the next.
struct Launcher<'a> {
    args: &'a Args,
    environment: Vec<(&'static str, OsString)>,
    compiler: Compiler,
    cache: Option<Cache>,
}

impl Args {
    pub fn run(mut self) -> Outcome {
        self.follow_profile()?;
        let launcher = self.launcher()?;
        let only = if self.mesa { Some(Vec::new()) } else { self.only.clone() };
        let selection = Selection { only, skip: self.skip.clone(), internal: self.internal };
        if let Some(script) = &self.bisect {
            return bisect::run(&launcher, &selection, script.as_deref());
        }
        self.prepare_outputs()?;

        let signals = Signals::catch();
        let (ending, report) = launcher.launch(&signals, &selection, &mut launcher.command())?;
        let ending = match ending {
            Ok(ending) => ending,
            Err(error) => {
                // These are a shell's statuses.
                let status = if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 };
                Diagnostic::from(self.cannot_start(&error)).print_error();
                return Ok(ExitCode::from(status));
            }
        };
        let names: Vec<&str> = report.shaders.iter().map(|shader| &*shader.name).collect();
        for pattern in selection.unused(&names) {
            Diagnostic::from(Error::new(format!("no shader is named `{pattern}`"))).print_warning();
        }
        if let Some(Err(error)) = self.report.as_ref().map(|path| output::write_json(path, &report)) {
            Diagnostic::from(error).print_error();
        }
        output::note(&report.to_string());
        report.virtual_gpu.iter().flat_map(Tally::summary).for_each(|line| output::note(&line));
        Ok(ending.imitate())
    }

    fn device(&self) -> Result<Device> {
        if self.is_virtual { Ok(Device::Virtual(self.core.unwrap_or_default())) } else { Device::find() }
    }

    fn launcher(&self) -> Result<Launcher<'_>> {
        let device = self.device()?;
        let home = Home::find()?;
        if self.is_virtual || self.icd.is_none() {
            home.require_driver()?;
        }
        let find = |path: &PathBuf| {
            path.canonicalize()
                .map_err(|error| Error::new(format!("cannot read {}: {error}", path.display())))
        };
        let manifest = self.icd.as_ref().map_or_else(|| Ok(home.manifest()), find)?;
        // A wrong rule is to stop the run here, and not to crash each worker.
        self.optimization.options()?;
        let mut arguments = vec!["driver".into(), "worker".into()];
        arguments.extend(self.keep_worse.then(|| "--keep-worse".into()));
        arguments.extend(self.optimization.arguments());
        let compiler = Compiler::new(arguments, self.optimization.rules.as_deref(), self.timeout);
        let limit = u64::from(self.cache_size) << 20;
        let cache = (limit > 0).then(|| Cache::new(&home.cache, limit, compiler.digest()));
        Ok(Launcher { args: self, environment: device.environment(&home, &manifest), compiler, cache })
    }

    /// Finds out before the application runs whether the results have a place.
    fn prepare_outputs(&self) -> Result<()> {
        for word in &self.command {
            files::record_input(word.as_ref(), &word.to_string_lossy());
        }
        let unwritable = |path: &Path, error| Error::new(format!("cannot write {}: {error}", path.display()));
        let try_folder = |folder: &Path| tempfile::tempfile_in(Path::new(".").join(folder)).map(drop);
        if let Some(folder) = &self.capture {
            let made = fs::create_dir_all(folder).and_then(|()| try_folder(folder));
            made.map_err(|error| unwritable(folder, error))?;
        }
        let Some(path) = &self.report else { return Ok(()) };
        if path.is_dir() {
            return Err(unwritable(path, io::ErrorKind::IsADirectory.into()));
        } else if !path.exists() && !output::is_standard_output(path) {
            try_folder(path.parent().unwrap_or(path)).map_err(|error| unwritable(path, error))?;
        }
        output::check(path)
    }

    fn cannot_start(&self, error: &io::Error) -> Error {
        Error::new(format!("cannot run {}: {error}", self.command[0].display()))
    }
}

impl Launcher<'_> {
    fn command(&self) -> Command {
        let mut command = Command::new(&self.args.command[0]);
        command.args(&self.args.command[1..]).envs(self.environment.iter().cloned());
        command
    }

    /// Runs the application once. The inner error means that it did not start.
    fn launch(
        &self,
        signals: &Signals,
        selection: &Selection,
        command: &mut Command,
    ) -> Result<(io::Result<Ending>, Report)> {
        // Nothing is printed while the application runs.
        let first_failure = OnceLock::new();
        let capture = |name: &str, request: &str| {
            let Some(folder) = &self.args.capture else { return };
            if let Err(error) = output::write_text(&folder.join(format!("{name}.log")), request) {
                first_failure.set(error).ok();
            }
        };
        let gpu = self.args.is_virtual.then(|| Gpu::new(self.args.core.unwrap_or_default())).transpose()?;
        let (compiler, cache) = (&self.compiler, self.cache.as_ref());
        let session = Session { compiler, cache, selection, capture: &capture, gpu: gpu.as_ref() };
        let (ending, shaders) =
            session.serve(|hook| signals.supervise(command.envs(hook.iter().cloned())))?;
        if let Some(error) = first_failure.into_inner() {
            Diagnostic::from(error).print_error();
        }
        Ok((
            ending,
            Report::new(self.args.optimization.settings(), shaders, gpu.map(|gpu| gpu.tally().clone())),
        ))
    }
}
