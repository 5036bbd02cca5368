//! Builds Mesa's PowerVR driver and its DRM shim with our patch.
//!
//! Every step can be done again. It leaves alone what is already right, and makes anything new under another name
//! first. So an interrupted setup goes on where it stopped, and after an upgrade of rogueopt, ninja rebuilds just
//! the files that have changed. The libraries are copied out of the build at the very end, and until then the
//! previous driver stays whole.

mod build;
mod packages;
mod source;
mod tree;
mod workshop;

use std::path::PathBuf;

use self::workshop::Workshop;
use super::home::{Home, Installed};
use crate::error::{Error, Result};

pub struct Setup {
    /// A folder or a tarball of Mesa, in place of the tested version.
    pub source: Option<PathBuf>,
    pub install_packages: bool,
    /// How many compilers run at once.
    pub jobs: usize,
}

impl Setup {
    /// Returns what is installed, and whether anything had to be done. Each step is announced to `say`.
    pub fn run(&self, home: &Home, say: &dyn Fn(&str)) -> Result<(Installed, bool)> {
        if home.driver.as_os_str().as_encoded_bytes().contains(&b':') {
            let message =
                format!("Vulkan cannot load a driver from {}, which has a colon", home.driver.display());
            return Err(Error::new(message).help("name another folder in ROGUEOPT_HOME"));
        }
        let wanted = source::Wanted::new(self.source.as_deref(), home)?;
        let current =
            || home.installed().filter(|driver| driver.is_current() && driver.source.digest == wanted.digest);
        if let Some(installed) = current() {
            return Ok((installed, false));
        }
        let workshop = Workshop::open(&home.driver, say)?;
        // Another setup may have done the work while this one waited for it.
        if let Some(installed) = current() {
            return Ok((installed, false));
        }
        let tools = packages::require(&workshop, self.install_packages)?;
        let installed = Installed::new(tree::prepare(&workshop, &wanted, &tools)?);
        build::build(&workshop, &tools, self.jobs)?;
        build::install(&workshop, home, &installed)?;
        Ok((installed, true))
    }
}
