//! `rogueopt run --bisect`: starts the application again and again, and has each run judged.

use std::ffi::OsStr;
use std::io::{self, IsTerminal};
use std::process::{Command, ExitCode, Stdio};

use super::Launcher;
use crate::cli::{Outcome, output};
use crate::driver::{self, Culprit, Ending, Selection, Signals};
use crate::error::{Error, Result};

pub fn run(launcher: &Launcher<'_>, selection: &Selection, script: Option<&OsStr>) -> Outcome {
    // Whether the run was right, and which shaders it had replaced.
    let trial = |selection: &Selection| -> Result<(bool, Vec<String>)> {
        let mut command = launcher.command();
        if script.is_none() && !io::stdin().is_terminal() {
            // The answers are on our input, and the application is not to eat them.
            command.stdin(Stdio::null());
        }
        let (ending, report) = launcher.launch(&Signals::catch(), selection, &mut command)?;
        let ending = ending.map_err(|error| launcher.args.cannot_start(&error))?;
        // Someone who watches may well close the application with Ctrl-C.
        if ending.was_terminated() || ending.was_interrupted() && script.is_some() {
            return Err(Error::new("the search was interrupted"));
        }
        output::note(&report.to_string());
        let is_right = script.map_or_else(ask, |script| consult(script, ending))?;
        output::note(if is_right { "That run was right." } else { "That run was wrong." });
        let replaced = report.shaders.into_iter().filter(|shader| shader.is_replaced());
        Ok((is_right, replaced.map(|shader| shader.name).collect()))
    };
    let (is_right, names) = trial(selection)?;
    if is_right {
        return Err(
            Error::new("the application is right with rogueopt's code, so there is nothing to find").into()
        );
    }
    let only = |names: &[String]| Selection { only: Some(names.to_vec()), ..selection.clone() };
    let Culprit { name, acts_alone } = driver::bisect(&names, |names| Ok(trial(&only(names))?.0))?;
    let finding =
        if acts_alone { "is enough to go wrong" } else { "goes wrong, but only together with another's" };
    output::note(&format!(
        "rogueopt's code for this shader {finding}.\n\
         `--skip {name}` keeps Mesa's, and `--capture DIR` saves the shader for a bug report."
    ));
    output::print(&format!("{name}\n"))?;
    Ok(ExitCode::SUCCESS)
}

fn ask() -> Result<bool> {
    loop {
        output::note("Was it right? [y/n]");
        let mut answer = String::new();
        if !matches!(io::stdin().read_line(&mut answer), Ok(1..)) {
            return Err(Error::new("no answer came").help("`--bisect SCRIPT` asks a script"));
        }
        match answer.trim().to_lowercase().as_str() {
            "y" | "yes" => return Ok(true),
            "n" | "no" => return Ok(false),
            _ => {}
        }
    }
}

fn consult(script: &OsStr, ending: Ending) -> Result<bool> {
    let status =
        Command::new("sh").arg("-c").arg(script).env("ROGUEOPT_STATUS", ending.code().to_string()).status();
    let status = status.map_err(|error| Error::new(format!("cannot run sh: {error}")))?;
    match status.code() {
        // The shell could not start the script, or a signal has ended it.
        Some(126 | 127) | None => Err(Error::new(format!("the script gave no verdict ({status})"))),
        Some(code) => Ok(code == 0),
    }
}
