//! `rogueopt submit`: a Vulkan application for our own tests, to be run under `rogueopt run` or on any other driver.

use std::io;

use super::{Outcome, output, status};
use crate::error::Error;
use crate::vulkan::{self, Device, Features, Job};

/// Run Vulkan jobs, given as JSON on standard input
///
/// Prints the device's name, and then a line for each job as it ends: {"Ok": its outcome} or {"Err": why}.
#[derive(clap::Args)]
pub struct Args {
    /// Enable robustBufferAccess
    #[arg(long)]
    robust: bool,
    /// Enable nullDescriptor
    #[arg(long)]
    null_descriptors: bool,
}

impl Args {
    pub fn run(self) -> Outcome {
        let device = Device::open(Features {
            robust_buffer_access: self.robust,
            null_descriptor: self.null_descriptors,
        })?;
        print(&device.name())?;
        let mut all_ran = true;
        for job in serde_json::Deserializer::from_reader(io::stdin().lock()).into_iter::<Job>() {
            let job = job.map_err(|why| Error::new(format!("this is no job: {why}")))?;
            let outcome: Result<vulkan::Outcome, String> = device.run(&job).map_err(|error| error.message);
            all_ran &= outcome.is_ok();
            print(&outcome)?;
        }
        Ok(status(all_ran))
    }
}

fn print(value: &impl serde::Serialize) -> Result<(), Error> {
    let line = serde_json::to_string(value).map_err(|why| Error::new(why.to_string()))?;
    output::print(&(line + "\n"))
}
