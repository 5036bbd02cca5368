//! Runs our C under AddressSanitizer. Only our own files are compiled again, and linked with the rest of the build.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::fallbacks::GREEDY;
use crate::support::{DRIVER, Desk, succeed, text};

const LIBRARY: &str = "src/imagination/vulkan/libvulkan_powervr_mesa.so";
const SANITIZERS: &str = "-fsanitize=address,undefined -fno-sanitize-recover=all";

/// Builds the driver in the desk with the build's own commands, in which a warning is now an error.
fn sanitized_manifest(desk: &Desk) -> PathBuf {
    let (build, folder) = (DRIVER.join("build"), desk.path("").display().to_string());
    let shell = |line: String| succeed(Command::new("sh").arg("-c").arg(line).current_dir(&build));
    let commands: Vec<Value> =
        serde_json::from_slice(&fs::read(build.join("compile_commands.json")).unwrap()).unwrap();
    let is_ours = |unit: &&Value| unit["output"].as_str().unwrap().contains("libpowervr_rogueopt.a.p/");
    let mut objects = String::new();
    for (number, unit) in commands.iter().filter(is_ours).enumerate() {
        let object = format!("{folder}{number}.o");
        let command = unit["command"].as_str().unwrap().replace(unit["output"].as_str().unwrap(), &object);
        shell(format!("{command} -g -Werror {SANITIZERS}"));
        objects += &format!(" {object}");
    }
    assert!(!objects.is_empty());
    // Objects that come first keep the linker from taking those of the archive.
    let link = text(&shell(format!("ninja -t commands -s {LIBRARY}")).stdout);
    shell(link.replacen(
        &format!("-o {LIBRARY}"),
        &format!("-o {folder}driver.so {objects} {SANITIZERS}"),
        1,
    ));
    let driver = json!({ "library_path": "./driver.so", "api_version": "1.4.0" });
    desk.write("icd.json", &json!({ "file_format_version": "1.0.0", "ICD": driver }).to_string())
}

#[test]
#[ignore = "needs the driver"]
fn the_hook_is_clean_of_warnings_memory_errors_and_leaks() {
    let desk = Desk::new();
    let manifest = sanitized_manifest(&desk);
    let runtime = text(&succeed(Command::new("cc").arg("-print-file-name=libasan.so")).stdout);
    // The driver stays loaded, so that a leak's frames have names. Mesa's own leaks are not our business.
    desk.script(
        "sanitized",
        &format!(
            "LD_PRELOAD={}:$LD_PRELOAD:$PWD/driver.so ASAN_OPTIONS=log_path=$PWD/findings \
             LSAN_OPTIONS=exitcode=0:malloc_context_size=4:fast_unwind_on_malloc=0 exec ./app \"$@\"",
            runtime.trim()
        ),
    );
    let command = |options: &str, habit: &str| {
        desk.run_command(&format!("--icd {} {options} -- ./sanitized {habit} a.spv", manifest.display()))
    };
    for habit in ["plain", "threads", "timer"] {
        desk.finish(&mut command("", habit)).assert_replaced();
    }
    desk.finish(&mut command("--mesa", "plain")).assert_fallback("not-selected", "--mesa");
    let mut greedy = command("", "plain");
    greedy.env("ROGUEOPT_COMPILER", desk.script("compiler", GREEDY));
    desk.finish(&mut greedy).assert_fallback("not-taken", "did not take");
    assert!(desk.finish(&mut command("", "no-files")).shaders.is_empty());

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
