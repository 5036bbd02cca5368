//! Configures and builds the patched tree, and installs the two libraries.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use indicatif::{ProgressBar, ProgressFinish};

use super::packages::Tools;
use super::source::{self, WAYLAND_PROTOCOLS};
use super::workshop::Workshop;
use crate::driver::home::{DRIVER_LIBRARY, Home, Installed, SHIM_LIBRARY, read_json, write_json};
use crate::driver::{failed_to, replace_file};
use crate::error::Result;

/// The driver with every window system: X11, Wayland, and the headless and display ones, which are always there.
const OPTIONS: &[&str] = &[
    "--wrap-mode=nodownload",
    "-Dbuildtype=plain",
    "-Doptimization=2",
    "-Db_ndebug=true",
    "-Dvulkan-drivers=imagination",
    "-Dtools=drm-shim",
    "-Dplatforms=x11,wayland",
    "-Dgallium-drivers=",
    "-Dvideo-codecs=",
    "-Dopengl=false",
    "-Dllvm=enabled",
    "-Dshared-llvm=enabled",
];

/// With Mesa's cache on, a later version might not compile a shader that it has seen, and never offer it.
const DISABLED: &str = "shader-cache display-info egl expat gbm gles1 gles2 glx libunwind lmsensors valgrind xmlconfig zlib zstd";

const PYTHON_PACKAGES: &[&str] =
    &["meson==1.7.2", "mako==1.3.10", "markupsafe==3.0.2", "packaging==25.0", "pyyaml==6.0.2"];

/// Each library, and its folder in the build.
const LIBRARIES: [(&str, &str); 2] =
    [(DRIVER_LIBRARY, "src/imagination/vulkan"), (SHIM_LIBRARY, "src/imagination/drm-shim")];

pub fn build(workshop: &Workshop<'_>, tools: &Tools, jobs: usize) -> Result<()> {
    if !tools.has_meson {
        install_meson(workshop)?;
    }
    let command = |program: &str| {
        let mut command = workshop.command(program);
        command.env("LLVM_CONFIG", &tools.llvm_config).env("NINJA_STATUS", "[%f/%t] ");
        command
    };
    let mut options: Vec<String> = OPTIONS.iter().map(|&option| option.to_owned()).collect();
    options.extend(DISABLED.split(' ').map(|feature| format!("-D{feature}=disabled")));
    if !tools.has_wayland_protocols {
        options.push(format!("--pkg-config-path={}", unpack_wayland_protocols(workshop)?.display()));
    }
    // A build holds absolute paths, so one that has moved is no use.
    let stamp = workshop.path("build/rogueopt-options.json");
    let configuration = (options, tools.llvm_config.clone(), stamp.display().to_string());
    if read_json(&stamp).as_ref() != Some(&configuration) {
        (workshop.say)("Configuring");
        workshop.remove("build")?;
        workshop.run(command("meson").args(["setup", "build", "mesa"]).args(&configuration.0))?;
        write_json(&stamp, &configuration)?;
    }
    (workshop.say)("Building");
    let mut ninja = command("ninja");
    ninja.args(["-C", "build", "-j", &jobs.to_string()]);
    ninja.args(LIBRARIES.map(|(library, folder)| format!("{folder}/{library}")));
    with_progress(workshop, &mut ninja)
}

/// Shows a bar at a terminal, and elsewhere a line for every hundred steps.
fn with_progress(workshop: &Workshop<'_>, ninja: &mut Command) -> Result<()> {
    let bar = ProgressBar::new(0).with_finish(ProgressFinish::AndClear);
    let steps = |line: &str| {
        let (done, all) = line.strip_prefix('[')?.split_once(']')?.0.split_once('/')?;
        done.parse::<u64>().ok().zip(all.parse::<u64>().ok())
    };
    workshop.watch(ninja, |line| {
        let Some((done, all)) = steps(line) else { return };
        bar.set_length(all);
        bar.set_position(done);
        if bar.is_hidden() && done > 0 && done % 100 == 0 {
            (workshop.say)(&format!("  {done} of {all} steps"));
        }
    })
}

/// Debian 12 and Ubuntu 24.04 have a meson that is too old for Mesa.
fn install_meson(workshop: &Workshop<'_>) -> Result<()> {
    (workshop.say)("Installing meson, for this build alone");
    workshop.remove("python")?;
    workshop.run(workshop.command("python3").args(["-m", "venv", "python"]))?;
    let mut pip = workshop.command(workshop.path("python/bin/python3"));
    workshop.run(pip.args(["-m", "pip", "install", "--disable-pip-version-check"]).args(PYTHON_PACKAGES))
}

/// The protocols are XML files, which need no build, so it is enough to tell pkg-config where they are.
fn unpack_wayland_protocols(workshop: &Workshop<'_>) -> Result<PathBuf> {
    let folder = workshop.path("wayland-protocols");
    let description = folder.join("wayland-protocols.pc");
    // With ${pcfiledir} for the folder, a space in its path would reach meson with a backslash.
    let text = format!(
        "pkgdatadir={}\nName: wayland-protocols\nDescription: XML\nVersion: 1.44\n",
        folder.display()
    );
    if !fs::read_to_string(&description).is_ok_and(|present| present == text) {
        let archive = WAYLAND_PROTOCOLS.fetch(workshop)?;
        source::untar(workshop, &archive, &workshop.empty_folder("wayland-protocols")?)?;
        replace_file(&description, text.as_bytes()).map_err(failed_to("write", &description))?;
    }
    Ok(folder)
}

/// Each file is replaced whole, so an application that is running keeps the library that it has mapped.
pub fn install(workshop: &Workshop<'_>, home: &Home, installed: &Installed) -> Result<()> {
    for (library, folder) in LIBRARIES {
        let (from, to) = (workshop.path("build").join(folder).join(library), home.libraries().join(library));
        fs::read(&from).and_then(|bytes| replace_file(&to, &bytes)).map_err(failed_to("install", &to))?;
    }
    let driver = serde_json::json!({ "library_path": format!("./{DRIVER_LIBRARY}"), "api_version": "1.4.0" });
    write_json(&home.manifest(), &serde_json::json!({ "file_format_version": "1.0.0", "ICD": driver }))?;
    write_json(&home.record(), installed)
}
