//! What Mesa's build needs from the system. Each need is probed for, so any distribution will do, and has the name
//! of the package that meets it on Debian and Ubuntu.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::workshop::Workshop;
use crate::error::{Error, Result};

const PROGRAMS: &[(&str, &str)] = &[
    ("cc", "gcc"),
    ("c++", "g++"),
    ("curl", "curl ca-certificates"),
    // Mesa builds without it, but GLSL as an input needs it.
    ("glslangValidator", "glslang-tools"),
    ("ninja", "ninja-build"),
    ("patch", "patch"),
    ("pkg-config", "pkgconf"),
    ("tar", "tar"),
    ("xz", "xz-utils"),
];

/// By their names for pkg-config.
const LIBRARIES: &[(&str, &str)] = &[
    ("libdrm", "libdrm-dev"),
    ("wayland-client", "libwayland-dev"),
    ("x11-xcb", "libx11-xcb-dev"),
    ("xcb-dri3", "libxcb-dri3-dev"),
    ("xcb-present", "libxcb-present-dev"),
    ("xcb-randr", "libxcb-randr0-dev"),
    ("xcb-shm", "libxcb-shm0-dev"),
    ("xcb-sync", "libxcb-sync-dev"),
    ("xcb-xfixes", "libxcb-xfixes0-dev"),
    ("xrandr", "libxrandr-dev"),
    ("xshmfence", "libxshmfence-dev"),
];

/// What was found on the system.
pub struct Tools {
    pub llvm_config: String,
    pub has_meson: bool,
    pub has_old_spirv_tools: bool,
    pub has_wayland_protocols: bool,
}

struct Need {
    what: String,
    packages: String,
}

pub fn require(workshop: &Workshop<'_>, may_install: bool) -> Result<Tools> {
    let mut found = probe(workshop);
    // Without pkg-config, the first probe cannot see which LLVM is in use, so a second round may be needed.
    for _ in 0..2 {
        if let (Err(missing), true) = (&found, may_install) {
            install(workshop, missing)?;
            found = probe(workshop);
        }
    }
    found.map_err(|missing| {
        let names: Vec<&str> = missing.iter().map(|need| &*need.what).collect();
        let command = install_command(&missing).join(" ");
        let help = match workshop.ask("apt-get", &["--version"]) {
            Some(_) => format!("install them as follows, or pass --install-packages:\n{command}"),
            None => {
                format!("install your distribution's packages for them. On Debian, that would be:\n{command}")
            }
        };
        Error::new(format!("Mesa's build needs what this system lacks: {}", names.join(", "))).help(help)
    })
}

fn probe(workshop: &Workshop<'_>) -> Result<Tools, Vec<Need>> {
    let library = |requirement: &str| workshop.ask("pkg-config", &["--exists", requirement]).is_some();
    let python = |code: &str| workshop.ask("python3", &["-c", code]).is_some();
    let mut missing = Vec::new();
    let mut need = |is_met: bool, what: &str, packages: &str| {
        missing.extend((!is_met).then(|| Need { what: what.to_owned(), packages: packages.to_owned() }));
    };
    for (program, packages) in PROGRAMS {
        need(workshop.ask(program, &["--version"]).is_some(), program, packages);
    }
    for (name, packages) in LIBRARIES {
        need(library(name), name, packages);
    }
    // After Debian 13, the library has a package of its own.
    let is_split =
        || workshop.ask("apt-cache", &["show", "spirv-tools-dev"]).is_some_and(|answer| !answer.is_empty());
    if !library("SPIRV-Tools") {
        need(false, "SPIRV-Tools", if is_split() { "spirv-tools-dev" } else { "spirv-tools" });
    }
    let meson = workshop.ask("meson", &["--version"]);
    let has_meson = meson.is_some_and(|version| numbers(&version) >= vec![1, 4])
        && python("import mako, packaging, yaml");
    need(has_meson || python("import ensurepip"), "Python's venv", "python3-venv");

    // Mesa writes some of the driver's shaders in OpenCL C. The translator to SPIR-V fits just one LLVM.
    let translator = workshop.ask("pkg-config", &["--modversion", "LLVMSPIRVLib"]);
    let translator =
        translator.and_then(|version| numbers(&version).first().copied()).filter(|&major| major >= 15);
    let llvm =
        translator.unwrap_or_else(|| usual_llvm(&fs::read_to_string("/etc/os-release").unwrap_or_default()));
    let has_version = |program: &String| {
        workshop.ask(program, &["--version"]).is_some_and(|version| numbers(&version).first() == Some(&llvm))
    };
    let llvm_config = [format!("llvm-config-{llvm}"), "llvm-config".to_owned()].into_iter().find(has_version);
    let llvm_has = |folder: &str, file: &str| {
        let folder = llvm_config.as_ref().and_then(|program| workshop.ask(program, &[folder]));
        folder.is_some_and(|folder| Path::new(&folder).join(file).exists())
    };
    need(llvm_has("--includedir", "llvm/IR"), &format!("LLVM {llvm}"), &format!("llvm-{llvm}-dev"));
    need(llvm_has("--includedir", "clang/Basic"), "Clang's headers", &format!("libclang-{llvm}-dev"));
    need(llvm_has("--libdir", "libclang-cpp.so"), "libclang-cpp", &format!("libclang-cpp{llvm}-dev"));
    need(translator.is_some(), "LLVMSPIRVLib", &format!("libllvmspirvlib-{llvm}-dev"));
    need(library("libclc"), "libclc", &format!("libclc-{llvm} libclc-{llvm}-dev"));

    Ok(Tools {
        llvm_config: llvm_config.filter(|_| missing.is_empty()).ok_or(missing)?,
        has_meson,
        has_old_spirv_tools: !library("SPIRV-Tools >= 2024.1"),
        has_wayland_protocols: library("wayland-protocols >= 1.41"),
    })
}

/// From version 17 on, LLVM needs a SPIRV-Tools of 2024's end, which the older releases do not come with.
fn usual_llvm(os_release: &str) -> u32 {
    let mut codenames = os_release.lines().filter_map(|line| Some(line.split_once("_CODENAME=")?.1));
    if codenames.any(|name| ["bookworm", "noble"].contains(&name.trim_matches('"'))) { 15 } else { 19 }
}

fn numbers(version: &str) -> Vec<u32> {
    version.split('.').map_while(|number| number.parse().ok()).collect()
}

fn apt_get() -> Vec<&'static str> {
    // SAFETY: the call has no preconditions.
    if unsafe { libc::geteuid() } == 0 { vec!["apt-get"] } else { vec!["sudo", "apt-get"] }
}

fn install_command(missing: &[Need]) -> Vec<&str> {
    let mut words: Vec<&str> = apt_get();
    words.extend(["install", "--no-install-recommends"]);
    words.extend(missing.iter().flat_map(|need| need.packages.split(' ')));
    words
}

fn install(workshop: &Workshop<'_>, missing: &[Need]) -> Result<()> {
    if workshop.ask("apt-get", &["--version"]).is_none() {
        return Ok(());
    }
    // These keep the terminal, since sudo may ask for a password.
    let run = |words: &[&str], last: &str| {
        (workshop.say)(&format!("Running {} {last}", words.join(" ")));
        let status = Command::new(words[0]).args(&words[1..]).args([last, "-q"]).status();
        status.map_err(|error| Error::new(format!("cannot run {}: {error}", words[0])))
    };
    // A source that cannot be reached fails the update, though the others may have all that is needed.
    run(&apt_get(), "update")?;
    let status = run(&install_command(missing), "--yes")?;
    if status.success() { Ok(()) } else { Err(Error::new(format!("apt-get failed ({status})"))) }
}

#[cfg(test)]
mod tests {
    use super::usual_llvm;

    #[test]
    fn a_derived_distribution_gets_the_llvm_of_its_base() {
        assert_eq!(usual_llvm("ID=linuxmint\nVERSION_CODENAME=wilma\nUBUNTU_CODENAME=noble\n"), 15);
        assert_eq!(usual_llvm("ID=debian\nVERSION_CODENAME=\"bookworm\"\n"), 15);
        assert_eq!(usual_llvm("ID=debian\nVERSION_CODENAME=trixie\n"), 19);
    }
}
