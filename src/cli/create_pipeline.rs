//! `rogueopt create-pipeline`: the Vulkan application through which the front end has Mesa compile.

use std::process::ExitCode;
use std::{io, process};

use super::{Outcome, output};
use crate::error::{Error, Result};
use crate::frontend::mesa::{REFUSAL, objection};
use crate::vulkan::{Device, Features, Pipeline};

/// Create a Vulkan pipeline, given as JSON on standard input
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self) -> Outcome {
        create().unwrap_or_else(|error| refuse(&error.message));
        Ok(ExitCode::SUCCESS)
    }
}

fn create() -> Result<()> {
    let pipeline = serde_json::from_reader(io::stdin().lock());
    let pipeline: Pipeline = pipeline.map_err(|why| Error::new(format!("this is no pipeline: {why}")))?;
    // Mesa only warns of a feature that it lacks, and may then crash or never end.
    let listener = |message: &str| objection(message).map_or((), |objection| refuse(&objection));
    let features = Features { robust_buffer_access: pipeline.robust_buffer_access, ..Features::default() };
    Device::open_with(features, Some(listener))?.compile(&pipeline)
}

fn refuse(why: &str) -> ! {
    output::note(&format!("{REFUSAL}{why}"));
    process::exit(1)
}
