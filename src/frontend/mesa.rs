//! Has our build of Mesa compile a pipeline for a virtual GPU, in a process of its own, and takes its requests.

use std::io::{Seek, Write};
use std::process::{Command, ExitStatus};
use std::sync::{Mutex, PoisonError};
use std::{env, io};

use super::Settings;
use crate::child;
use crate::driver::{Compiler, Device, Home, Selection, Session};
use crate::error::{Error, Result};
use crate::vulkan::Pipeline;

/// The command that creates the pipeline, and the start of a line on which it says why it could not.
pub const COMMAND: &str = "create-pipeline";
pub const REFUSAL: &str = "rogueopt-refusal: ";

pub struct Mesa(Home);

impl Mesa {
    pub fn find() -> Result<Self> {
        let home = Home::find()?;
        let needed = |error: Error| Error {
            message: format!("GLSL and SPIR-V go through Mesa, but {}", error.message),
            ..error
        };
        home.require_driver().map_err(needed)?;
        Ok(Self(home))
    }

    /// One for each shader, with its source lines.
    pub fn requests(&self, pipeline: &Pipeline, settings: &Settings) -> Result<Vec<String>> {
        let requests = Mutex::new(Vec::new());
        let capture = |_: &str, text: &str| {
            requests.lock().unwrap_or_else(PoisonError::into_inner).push(text.to_owned())
        };
        let compiler = Compiler::new(Vec::new(), None, settings.time_limit);
        let selection = Selection { only: Some(Vec::new()), ..Selection::default() };
        let session =
            Session { compiler: &compiler, cache: None, selection: &selection, capture: &capture, gpu: None };
        let (outcome, _) = session.serve(|hook| self.create(pipeline, settings, hook))?;
        match outcome.map_err(|error| Error::new(format!("cannot start Mesa: {error}")))? {
            (Some(status), _) if status.success() => {
                Ok(requests.into_inner().unwrap_or_else(PoisonError::into_inner))
            }
            (Some(status), output) => Err(failure(status, &output)),
            (None, _) => Err(super::too_slow("Mesa", settings.time_limit)),
        }
    }

    fn create(
        &self,
        pipeline: &Pipeline,
        settings: &Settings,
        hook: &[(&str, String)],
    ) -> io::Result<(Option<ExitStatus>, String)> {
        let mut description = tempfile::tempfile()?;
        description.write_all(&serde_json::to_vec(pipeline)?)?;
        description.rewind()?;
        let mut command = Command::new(env::current_exe()?);
        command.arg(COMMAND).stdin(description);
        command.envs(Device::Virtual(settings.core).environment(&self.0, &self.0.manifest()));
        command.envs(hook.iter().cloned()).env("ROGUEOPT_ORIGINS", "1");
        child::run(&mut command, settings.time_limit)
    }
}

/// Why the shader cannot be compiled, if this message of Mesa's says so.
pub fn objection(message: &str) -> Option<String> {
    if let Some((_, rest)) = message.split_once(" SPIR-V capability: ") {
        let name = rest.split_whitespace().next()?.trim_start_matches("SpvCapability");
        return Some(format!("the shader needs the capability {name}, which Mesa's PowerVR driver lacks"));
    }
    // The first line after the heading is a place in Mesa's source.
    let mut lines = message.split_once("SPIR-V parsing FAILED:")?.1.lines().map(str::trim);
    let reason = lines.find(|line| !line.is_empty() && !line.starts_with("In file"))?;
    Some(format!("Mesa cannot read this SPIR-V: {reason}"))
}

fn failure(status: ExitStatus, output: &str) -> Error {
    if let Some((_, refusal)) = output.lines().find_map(|line| line.split_once(REFUSAL)) {
        return Error::new(refusal);
    }
    let last_words =
        output.lines().rfind(|line| !line.trim().is_empty() && !line.starts_with("MESA: warning"));
    let last_words = last_words.map(|line| format!(", after printing: {}", line.trim())).unwrap_or_default();
    Error::new(format!("Mesa crashed on this shader ({status}){last_words}"))
        .help("that is a fault of Mesa's, unless `spirv-val` finds one in the shader; an application would meet it too")
}
