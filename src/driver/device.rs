//! The GPU that an application gets, and the variables that lead it there.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::{env, fmt};

use super::failed_to;
use super::home::{Home, SHIM_LIBRARY};
use crate::error::{Error, Result};
use crate::isa::Core;

const OPEN_DRIVER: &str = "powervr";
const VENDOR_DRIVERS: [&str; 2] = ["pvrsrvkm", "pvr"];
const VIRTUAL: &str = "`rogueopt run --virtual` needs no GPU";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Device {
    /// A GPU with the open kernel driver, by its render node.
    Real(PathBuf),
    /// Mesa's DRM shim, which plays this core.
    Virtual(Core),
}

impl Device {
    /// Finds this machine's GPU.
    pub fn find() -> Result<Self> {
        Self::find_under(Path::new("/"))
    }

    fn find_under(root: &Path) -> Result<Self> {
        let entries = fs::read_dir(root.join("sys/class/drm")).into_iter().flatten().flatten();
        let node_and_driver = |entry: fs::DirEntry| {
            let node = entry.file_name().into_string().ok().filter(|name| name.starts_with("renderD"))?;
            let driver = fs::read_link(entry.path().join("device/driver")).ok()?;
            Some((node, driver.file_name()?.to_str()?.to_owned()))
        };
        let nodes: Vec<(String, String)> = entries.filter_map(node_and_driver).collect();
        if let Some((node, _)) = nodes.iter().find(|(_, driver)| driver == OPEN_DRIVER) {
            let node = root.join("dev/dri").join(node);
            return match File::options().read(true).write(true).open(&node) {
                Ok(_) => Ok(Self::Real(node)),
                Err(error) => Err(Error::new(format!("cannot open the GPU at {}: {error}", node.display()))
                    .help(format!("the group `render` usually gives access; {VIRTUAL}"))),
            };
        }
        let is_loaded = |module: &str| root.join("sys/module").join(module).exists();
        let has_vendor_node = nodes.iter().any(|(_, driver)| VENDOR_DRIVERS.contains(&driver.as_str()));
        Err(if has_vendor_node || is_loaded(VENDOR_DRIVERS[0]) {
            Error::new("the PowerVR GPU has the vendor's kernel driver, pvrsrvkm, in place of the open one")
                .help(format!("Mesa needs a kernel with the module `{OPEN_DRIVER}`; {VIRTUAL}"))
        } else if is_loaded(OPEN_DRIVER) {
            Error::new(format!("there is no PowerVR device, though the kernel has loaded `{OPEN_DRIVER}`"))
                .help(format!("`dmesg` says whether the GPU's firmware is missing; {VIRTUAL}"))
        } else {
            Error::new("there is no PowerVR device").help(VIRTUAL)
        })
    }

    /// Tells this kind of device from others. For a real one, that is what the kernel calls the GPU and the board.
    pub fn identity(&self) -> Result<String> {
        self.identity_under(Path::new("/"))
    }

    fn identity_under(&self, root: &Path) -> Result<String> {
        let Self::Real(node) = self else { return Ok(self.to_string()) };
        let gpu =
            root.join("sys/class/drm").join(node.file_name().unwrap_or_default()).join("device/modalias");
        let gpu = fs::read_to_string(&gpu).map_err(failed_to("read", &gpu))?;
        // A machine may have no device tree.
        let board =
            fs::read_to_string(root.join("sys/firmware/devicetree/base/compatible")).unwrap_or_default();
        Ok(board.split_terminator('\0').chain([gpu.trim()]).collect::<Vec<_>>().join(" "))
    }

    /// What an application needs in its environment to use this device, through the driver of this manifest.
    pub fn environment(&self, home: &Home, manifest: &Path) -> Vec<(&'static str, OsString)> {
        let mut variables = vec![
            ("VK_DRIVER_FILES", manifest.into()),
            // Loaders before 1.3.207 know only this name.
            ("VK_ICD_FILENAMES", manifest.into()),
            // Mesa hides every core that has not passed Vulkan's conformance tests.
            ("PVR_I_WANT_A_BROKEN_VULKAN_DRIVER", "1".into()),
        ];
        // A shader that comes from Mesa's own cache would not be offered. Our build has none, and the variable would
        // only slow down the system's Mesa, which the application may use too.
        if manifest != home.manifest() {
            variables.push(("MESA_SHADER_CACHE_DISABLE", "true".into()));
        }
        let Self::Virtual(core) = self else { return variables };
        let shim = home.libraries().join(SHIM_LIBRARY);
        // LD_PRELOAD splits at spaces, and LD_LIBRARY_PATH does not.
        if shim.as_os_str().as_encoded_bytes().contains(&b' ') {
            variables.push(appended("LD_LIBRARY_PATH", home.libraries().into()));
            variables.push(appended("LD_PRELOAD", SHIM_LIBRARY.into()));
        } else {
            variables.push(appended("LD_PRELOAD", shim.into()));
        }
        variables.extend([
            ("PVR_SHIM_DEVICE_BVNC", core.bvncs()[0].into()),
            // The shim's buffers cannot be shared with a display server.
            ("MESA_VK_WSI_DEBUG", "sw".into()),
            ("MESA_VK_IGNORE_CONFORMANCE_WARNING", "true".into()),
            ("PVR_IGNORE_FINISHME_WARNINGS", "1".into()),
        ]);
        variables
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Real(node) => write!(f, "{}", node.display()),
            Self::Virtual(core) => write!(f, "virtual {core}"),
        }
    }
}

/// A list of paths from our own environment, with one more.
fn appended(name: &'static str, item: OsString) -> (&'static str, OsString) {
    let before = env::var_os(name).filter(|list| !list.is_empty());
    (name, before.into_iter().chain([item]).collect::<Vec<_>>().join(":".as_ref()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What is found on a machine whose render nodes have these drivers, and which has these other files.
    fn find(drivers: &[&str], files: &[&str]) -> Result<String, String> {
        let root = tempfile::tempdir().unwrap();
        for (driver, minor) in drivers.iter().zip(128..) {
            let device = root.path().join(format!("sys/class/drm/renderD{minor}/device"));
            fs::create_dir_all(&device).unwrap();
            std::os::unix::fs::symlink(format!("../../bus/platform/drivers/{driver}"), device.join("driver"))
                .unwrap();
        }
        files.iter().for_each(|file| crate::driver::replace_file(&root.path().join(file), b"").unwrap());
        match Device::find_under(root.path()) {
            Ok(device) => Ok(format!("{device:?}")),
            Err(error) => {
                assert!(error.help.unwrap().contains("--virtual"));
                Err(error.message)
            }
        }
    }

    #[test]
    fn a_board_is_known_by_its_gpu_and_its_device_tree() {
        let root = tempfile::tempdir().unwrap();
        let write =
            |file, text: &str| crate::driver::replace_file(&root.path().join(file), text.as_bytes()).unwrap();
        let identity = || Device::Real("/dev/dri/renderD128".into()).identity_under(root.path());
        assert!(identity().is_err());
        write("sys/class/drm/renderD128/device/modalias", "of:NgpuCimg,img-axe\n");
        write("sys/firmware/devicetree/base/compatible", "beagle,am625-beagleplay\0ti,am625\0");
        assert_eq!(identity().unwrap(), "beagle,am625-beagleplay ti,am625 of:NgpuCimg,img-axe");
    }

    #[test]
    fn only_the_open_kernel_driver_will_do() {
        assert!(find(&["vgem", "powervr"], &["dev/dri/renderD129"]).unwrap().contains("renderD129"));
        assert!(find(&["powervr"], &[]).unwrap_err().starts_with("cannot open the GPU"));
        assert!(find(&["pvrsrvkm"], &[]).unwrap_err().contains("the vendor's kernel driver"));
        assert!(
            find(&[], &["sys/module/pvrsrvkm/version"]).unwrap_err().contains("the vendor's kernel driver")
        );
        assert!(
            find(&[], &["sys/module/powervr/version"]).unwrap_err().contains("though the kernel has loaded")
        );
        assert_eq!(find(&["i915"], &["dev/dri/renderD128"]).unwrap_err(), "there is no PowerVR device");
    }
}
