//! Where the driver and the cache live, and what is installed there.

use std::path::{Path, PathBuf};
use std::{env, fmt, fs};

use serde::{Deserialize, Serialize};

use super::{digest_of, failed_to, patches, replace_file};
use crate::error::{Error, Result};

pub const DRIVER_LIBRARY: &str = "libvulkan_powervr_mesa.so";
pub const SHIM_LIBRARY: &str = "libpowervr_noop_drm_shim.so";

const RECORD_VERSION: u32 = 1;

#[derive(Clone, Debug)]
pub struct Home {
    /// Holds Mesa's source, its build, and the installed libraries.
    pub driver: PathBuf,
    pub cache: PathBuf,
}

/// The record of a finished setup. It is written last, so its presence means that the libraries are whole.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Installed {
    version: u32,
    pub source: Source,
    /// The digest of our patches and C files.
    patches: String,
    architecture: String,
}

/// A version of Mesa, and where it came from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Source {
    pub mesa: String,
    /// What `--source` named, if anything.
    pub given: Option<String>,
    pub digest: String,
}

impl Home {
    pub fn find() -> Result<Self> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        if let Some(root) = variable("ROGUEOPT_HOME") {
            let root = std::path::absolute(&root).map_err(failed_to("find", &root))?;
            return Ok(Self { driver: root.join("driver"), cache: root.join("cache") });
        }
        let standard = |name, default| {
            let folder = variable(name).filter(|path| path.is_absolute());
            let folder = folder.or_else(|| Some(env::home_dir()?.join(default)));
            let error = Error::new("there is no home folder").help("name a folder in ROGUEOPT_HOME");
            folder.map(|folder| folder.join("rogueopt")).ok_or(error)
        };
        Ok(Self {
            driver: standard("XDG_DATA_HOME", ".local/share")?.join("driver"),
            cache: standard("XDG_CACHE_HOME", ".cache")?,
        })
    }

    /// The folder of the installed libraries.
    pub fn libraries(&self) -> PathBuf {
        self.driver.join("lib")
    }

    /// The file that names the driver to the Vulkan loader.
    pub fn manifest(&self) -> PathBuf {
        self.libraries().join("powervr_icd.json")
    }

    /// The folder of the profiles that `selftest` saves.
    pub fn profiles(&self) -> PathBuf {
        self.driver.with_file_name("profiles")
    }

    pub(super) fn record(&self) -> PathBuf {
        self.libraries().join("installed.json")
    }

    pub fn installed(&self) -> Option<Installed> {
        let installed: Installed = read_json(&self.record())?;
        let has = |library| self.libraries().join(library).is_file();
        let is_whole = has(DRIVER_LIBRARY) && has(SHIM_LIBRARY) && self.manifest().is_file();
        (installed.version == RECORD_VERSION && is_whole).then_some(installed)
    }

    /// Fails unless there is a driver that was built for this executable.
    pub fn require_driver(&self) -> Result<Installed> {
        let place = self.driver.display();
        match self.installed() {
            Some(installed) if installed.is_current() => Ok(installed),
            Some(_) => Err(Error::new(format!("the driver in {place} was built for another rogueopt"))
                .help("`rogueopt driver setup` rebuilds what has changed")),
            None => Err(Error::new(format!("there is no driver in {place}"))
                .help("`rogueopt driver setup` builds it")),
        }
    }
}

impl Installed {
    /// The record of a build that this executable makes.
    pub(super) fn new(source: Source) -> Self {
        let architecture = env::consts::ARCH.to_owned();
        Self { version: RECORD_VERSION, source, patches: patches::digest(), architecture }
    }

    /// Tells this driver from one with other sources.
    pub fn identity(&self) -> String {
        format!("Mesa {} ({:.16})", self.source.mesa, digest_of([&self.source.digest, &self.patches]))
    }

    pub fn is_current(&self) -> bool {
        *self == Self::new(self.source.clone())
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Mesa {}", self.mesa)?;
        self.given.iter().try_for_each(|path| write!(f, " from {path}"))
    }
}

pub(super) fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    let json = serde_json::to_vec_pretty(value).map_err(|error| Error::new(error.to_string()))?;
    replace_file(path, &json).map_err(failed_to("write", path))
}
