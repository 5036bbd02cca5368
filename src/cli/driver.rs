//! `rogueopt driver`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::thread;

use super::tuning::Optimization;
use super::{Outcome, output};
use crate::driver::{self, Cache, Device, Home, Policy, Setup, patches};
use crate::error::Error;

const EXAMPLES: &str = "\
Examples:
  rogueopt driver setup                         Build the driver, or name the packages that are missing
  rogueopt driver setup --install-packages      Install those too
  rogueopt driver setup --source mesa.tar.xz    Build another version of Mesa
  rogueopt driver patch | patch -p1 -d mesa     Patch a checkout of your own

The driver goes into ~/.local/share/rogueopt, or into $ROGUEOPT_HOME.";

/// Build and inspect the Vulkan driver that `run` uses
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Build Mesa's PowerVR driver with rogueopt's patch, apart from the system's Mesa
    Setup {
        /// Mesa 26.1 or 26.2, as a folder or a tarball [default: Debian's 26.1.6]
        #[arg(long, value_name = "DIR|TARBALL")]
        source: Option<PathBuf>,
        /// Install missing build packages with apt-get
        #[arg(long)]
        install_packages: bool,
        /// Run this many compilers at once [default: one for each processor]
        #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
        jobs: Option<u16>,
    },
    /// Say what is installed, and fail unless the driver is ready
    Status,
    /// Print the patch, for a Mesa that you build yourself
    Patch,
    /// Compile the requests that `run` sends
    #[command(hide = true)]
    Worker {
        #[arg(long)]
        keep_worse: bool,
        #[command(flatten)]
        optimization: Optimization,
    },
}

impl Args {
    pub fn run(self) -> Outcome {
        match self.action {
            Action::Setup { source, install_packages, jobs } => {
                let processors = || thread::available_parallelism().map_or(1, usize::from);
                let setup =
                    Setup { source, install_packages, jobs: jobs.map_or_else(processors, usize::from) };
                let home = Home::find()?;
                let (installed, was_built) = setup.run(&home, &output::note)?;
                let state = if was_built { "is ready" } else { "is up to date" };
                output::note(&format!(
                    "The driver {state}: {}, in {}",
                    installed.source,
                    home.driver.display()
                ));
            }
            Action::Status => return status(&Home::find()?),
            Action::Patch => output::print(&patches::whole())?,
            Action::Worker { keep_worse, optimization } => {
                let policy = Policy { options: optimization.options()?, keeps_worse: keep_worse };
                driver::work(&policy).map_err(|error| Error::new(format!("cannot answer: {error}")))?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn status(home: &Home) -> Outcome {
    let installed = home.installed();
    let driver = match &installed {
        Some(installed) if installed.is_current() => format!("ready: {}", installed.source),
        Some(installed) => {
            format!("built for another rogueopt: {}; run `rogueopt driver setup`", installed.source)
        }
        None => "not installed; run `rogueopt driver setup`".to_owned(),
    };
    let device = match Device::find() {
        Ok(device) => device.to_string(),
        Err(error) => format!("{}; {}", error.message, error.help.unwrap_or_default()),
    };
    let (shaders, bytes) = Cache::census(&home.cache);
    let (folder, cache) = (home.driver.display(), home.cache.display());
    output::print(&format!(
        "driver  {driver}\nfolder  {folder}\ndevice  {device}\ncache   {shaders} shaders, {} KiB, in {cache}\n",
        bytes >> 10
    ))?;
    Ok(super::status(installed.is_some_and(|installed| installed.is_current())))
}
