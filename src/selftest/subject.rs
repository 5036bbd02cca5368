//! The device and the driver that a self-test is of.

use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::driver::{Device, Home, digest_of, failed_to};
use crate::error::{Error, Result};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Subject {
    #[serde(rename = "virtual")]
    pub is_virtual: bool,
    pub device: String,
    pub driver: String,
}

impl Subject {
    /// The driver is that of the manifest, or else the installed one.
    pub fn identify(device: &Device, home: &Home, manifest: Option<&Path>) -> Result<Self> {
        let driver = manifest.map_or_else(|| Ok(home.require_driver()?.identity()), library_identity)?;
        Ok(Self { is_virtual: matches!(device, Device::Virtual(_)), device: device.identity()?, driver })
    }
}

fn library_identity(manifest: &Path) -> Result<String> {
    let read = |path: &Path| fs::read(path).map_err(failed_to("read", path));
    let json: serde_json::Value = serde_json::from_slice(&read(manifest)?).unwrap_or_default();
    let library = json["ICD"]["library_path"].as_str();
    let library =
        library.ok_or_else(|| Error::new(format!("{} names no Vulkan driver", manifest.display())))?;
    let library = manifest.parent().unwrap_or(manifest).join(library);
    Ok(format!("a build of the user's ({:.16})", digest_of([read(&library)?])))
}
