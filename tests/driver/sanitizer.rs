//! Runs our C under AddressSanitizer. Only our own files are compiled again, and linked with the rest of the build.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::fallbacks::GREEDY;
use crate::support::{DRIVER, Desk, ROGUEOPT, succeed, text};

const LIBRARY: &str = "src/imagination/vulkan/libvulkan_powervr_mesa.so";
const SHIM: &str = "src/imagination/drm-shim/libpowervr_noop_drm_shim.so";
const SANITIZERS: &str = "-fsanitize=address,undefined -fno-sanitize-recover=all";

/// Builds a library in the desk with the build's own commands, in which a warning is now an error. `archive` has our
/// part of it.
fn sanitize(desk: &Desk, library: &str, archive: &str, name: &str) {
    let (build, folder) = (DRIVER.join("build"), desk.path("").display().to_string());
    let shell = |line: String| succeed(Command::new("sh").arg("-c").arg(line).current_dir(&build));
    let commands: Vec<Value> =
        serde_json::from_slice(&fs::read(build.join("compile_commands.json")).unwrap()).unwrap();
    let is_ours = |unit: &&Value| unit["output"].as_str().unwrap().contains(&format!("{archive}.p/"));
    let mut objects = String::new();
    for (number, unit) in commands.iter().filter(is_ours).enumerate() {
        let object = format!("{folder}{name}{number}.o");
        let command = unit["command"].as_str().unwrap().replace(unit["output"].as_str().unwrap(), &object);
        shell(format!("{command} -g -Werror {SANITIZERS}"));
        objects += &format!(" {object}");
    }
    assert!(!objects.is_empty());
    // Objects that come first keep the linker from taking those of the archive.
    let link = text(&shell(format!("ninja -t commands -s {library}")).stdout);
    shell(link.replacen(&format!("-o {library}"), &format!("-o {folder}{name} {objects} {SANITIZERS}"), 1));
}

fn sanitized_manifest(desk: &Desk) -> PathBuf {
    sanitize(desk, LIBRARY, "libpowervr_rogueopt.a", "driver.so");
    let driver = json!({ "library_path": "./driver.so", "api_version": "1.4.0" });
    desk.write("icd.json", &json!({ "file_format_version": "1.0.0", "ICD": driver }).to_string())
}

#[test]
#[ignore = "needs the driver"]
fn the_hook_and_the_shim_are_clean_of_warnings_memory_errors_and_leaks() {
    let desk = Desk::new();
    let manifest = sanitized_manifest(&desk);
    sanitize(&desk, SHIM, "libpowervr_rogueopt_shim.a", "shim.so");
    let runtime = text(&succeed(Command::new("cc").arg("-print-file-name=libasan.so")).stdout);
    // The driver stays loaded, so that a leak's frames have names. Mesa's own leaks are not our business.
    desk.script(
        "sanitized",
        &format!(
            "LD_PRELOAD={}:$PWD/shim.so:$PWD/driver.so ASAN_OPTIONS=log_path=$PWD/findings \
             LSAN_OPTIONS=exitcode=0:malloc_context_size=4:fast_unwind_on_malloc=0 exec \"$@\"",
            runtime.trim()
        ),
    );
    let command = |options: &str, habit: &str| {
        desk.run_command(&format!(
            "--icd {} {options} -- ./sanitized ./app {habit} a.spv",
            manifest.display()
        ))
    };
    for habit in ["plain", "threads", "timer"] {
        desk.finish(&mut command("", habit)).assert_replaced();
    }
    desk.finish(&mut command("--mesa", "plain")).assert_fallback("not-selected", "--mesa");
    let mut greedy = command("", "plain");
    greedy.env("ROGUEOPT_COMPILER", desk.script("compiler", GREEDY));
    desk.finish(&mut greedy).assert_fallback("not-taken", "did not take");
    assert!(desk.finish(&mut command("", "no-files")).shaders.is_empty());
    let mut application = desk.run_command(&format!("--icd {} -- ./sanitized", manifest.display()));
    crate::gpu::exercise_the_shim(&desk, application.args([ROGUEOPT, "submit"]));

    for file in fs::read_dir(desk.path("")).unwrap().flatten() {
        if file.file_name().to_string_lossy().starts_with("findings") {
            let findings = fs::read_to_string(file.path()).unwrap();
            assert!(
                !findings.contains("ERROR: AddressSanitizer") && !findings.contains("imagination/rogueopt/"),
                "{findings}"
            );
        }
    }
}
