//! Runs jobs as `rogueopt run -- rogueopt submit`, within a time limit, and gathers what that tells.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::time::Duration;
use std::{env, io};

use serde::Deserialize;

use crate::child::{spawn, wait};
use crate::choice::Choice;
use crate::error::{Error, Result};
use crate::hoist::Hoist;
use crate::ir::{Stage, Upload};
use crate::isa::{Core, Form, Forms};
use crate::report::Hoisting;
use crate::vulkan::{Job, Outcome};

/// How long `run` gets to end its application and write its report.
const GRACE: Duration = Duration::from_secs(5);

/// Whose code a shader gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    Mesa,
    /// With these forms allowed, and this much hoisted.
    Ours(Forms, Hoist),
}

/// The code that the driver really used.
#[derive(Clone, Copy, Debug)]
pub struct Binary {
    pub core: Core,
    pub groups: u32,
    /// Those that its bytes have.
    pub forms: Forms,
    /// The highest level of which it has all the parts.
    pub hoist: Hoist,
}

pub struct Run {
    /// Vulkan's name for the device, if that opened.
    pub device: Option<String>,
    /// Or else why the shader did not get the code that was asked for.
    pub binary: Result<Binary, String>,
    /// One for each job, or else why there is not.
    pub outcomes: Result<Vec<Outcome>, String>,
}

pub trait Runner {
    /// Only the shader of this stage gets the code. Any other keeps PCO's.
    fn run(&self, jobs: &[Job], stage: Stage, code: Code) -> Result<Run>;
}

pub struct Launcher {
    /// The options of `run` that choose the device and the driver.
    pub arguments: Vec<OsString>,
    pub time_limit: Duration,
}

/// What we read of the report of `run`.
#[derive(Default, Deserialize)]
struct Report {
    shaders: Vec<Record>,
}

#[derive(Deserialize)]
struct Record {
    stage: Option<String>,
    core: Option<String>,
    compiler: String,
    reason: Option<String>,
    mesa: Option<Figures>,
    optimized: Option<Figures>,
    forms: Option<Vec<String>>,
    hoisting: Option<Hoisting>,
}

#[derive(Clone, Copy, Deserialize)]
struct Figures {
    groups: u32,
}

impl Runner for Launcher {
    fn run(&self, jobs: &[Job], stage: Stage, code: Code) -> Result<Run> {
        let run = tempfile::tempdir().and_then(|folder| self.run_in(folder.path(), jobs, stage, code));
        run.map_err(|error| Error::new(format!("cannot start a test: {error}")))
    }
}

impl Launcher {
    fn run_in(&self, folder: &Path, jobs: &[Job], stage: Stage, code: Code) -> io::Result<Run> {
        let [input, output, messages, report] =
            ["jobs", "out", "err", "report"].map(|name| folder.join(name));
        fs::write(&input, jobs.iter().map(serde_json::to_string).collect::<Result<String, _>>()?)?;
        let executable = env::current_exe()?;
        let mut command = Command::new(&executable);
        command.arg("run").args(&self.arguments).arg("--report").arg(&report);
        command.args(["--cache-size=0", &format!("--timeout={}", self.time_limit.as_secs_f64())]);
        match code {
            Code::Mesa => command.args(["--mesa", "--forms=mesa", "--hoist=none"]),
            Code::Ours(forms, hoist) => command.args([
                "--keep-worse",
                "--only",
                stage.name(),
                &format!("--forms={forms}"),
                &format!("--hoist={hoist}"),
            ]),
        };
        command.arg("--").arg(&executable).arg("submit");
        command.stdin(File::open(input)?).stdout(File::create(&output)?).stderr(File::create(&messages)?);
        let status = self.finish(&mut spawn(&mut command)?)?;

        let read = |path| fs::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let (output, messages) = (read(&output)?, read(&messages)?);
        let report: Option<Report> = read(&report).ok().and_then(|text| serde_json::from_str(&text).ok());
        // A driver's debugging output may stand between the lines.
        let outcomes: Result<Vec<Outcome>, String> =
            output.lines().filter_map(|line| serde_json::from_str::<Result<_, _>>(line).ok()).collect();
        let outcomes = outcomes.and_then(|outcomes| match status {
            None => Err(format!("it had not ended after {} s", self.time_limit.as_secs_f64())),
            Some(status) if status.success() && outcomes.len() == jobs.len() => Ok(outcomes),
            Some(status) => {
                let error = messages.lines().find_map(|line| line.strip_prefix("error: "));
                Err(error.map_or_else(|| format!("its process ended with {status}"), str::to_owned))
            }
        });
        let device = output.lines().find_map(|line| serde_json::from_str(line).ok());
        Ok(Run { device, binary: report.unwrap_or_default().binary(stage, code), outcomes })
    }

    /// Gives nothing if the time ran out.
    fn finish(&self, child: &mut Child) -> io::Result<Option<ExitStatus>> {
        let status = wait(child, self.time_limit)?;
        if status.is_none() {
            // SAFETY: the child has not been reaped, so its id is still its own. It passes the signal on.
            unsafe { libc::kill(child.id() as libc::pid_t, libc::SIGTERM) };
            if wait(child, GRACE)?.is_none() {
                child.kill()?;
                wait(child, GRACE)?;
            }
        }
        Ok(status)
    }
}

impl Report {
    fn binary(&self, stage: Stage, code: Code) -> Result<Binary, String> {
        let records: Vec<_> =
            self.shaders.iter().filter(|record| record.stage.as_deref() == Some(stage.name())).collect();
        let [record] = records[..] else {
            return Err(format!("the driver reported {} {stage} shaders, not one", records.len()));
        };
        let (figures, forms) = match (code, &*record.compiler) {
            (Code::Mesa, "mesa") => (record.mesa, Forms::NONE),
            (Code::Ours(..), "rogueopt") => (
                record.optimized,
                record.forms.iter().flatten().filter_map(|name| Form::from_name(name)).collect(),
            ),
            _ => {
                return Err(format!("it kept Mesa's code: {}", record.reason.as_deref().unwrap_or_default()));
            }
        };
        let known = record.core.as_deref().and_then(Core::find).zip(figures);
        let (core, Figures { groups }) = known.ok_or("rogueopt cannot read the driver's request")?;
        Ok(Binary { core, groups, forms, hoist: record.hoisting.as_ref().map_or(Hoist::None, level_shown) })
    }
}

fn level_shown(hoisting: &Hoisting) -> Hoist {
    let has = |literals| {
        hoisting.uploads.iter().any(|upload| matches!(upload, Upload::Literals { .. }) == literals)
    };
    match hoisting.preamble {
        _ if !has(true) || !has(false) => Hoist::None,
        None => Hoist::Loads,
        Some(_) => Hoist::All,
    }
}
