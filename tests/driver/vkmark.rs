//! An unmodified application from Debian.

use std::collections::BTreeSet;

use crate::support::{Desk, REPOSITORY, succeed, text};

#[test]
#[ignore = "needs the driver, and apt to fetch vkmark"]
fn every_shader_of_vkmark_is_replaced_on_cores_of_either_rounding() {
    let (desk, vkmark) = (Desk::new(), format!("{REPOSITORY}/bench/vkmark"));
    succeed(&mut desk.command(vkmark.as_ref(), "--help"));
    for core in ["bxs-4-64", "axe-1-16m"] {
        let mut command = desk.run_command(&format!("--core {core}"));
        let output = succeed(command.args([&vkmark, "--size", "64x64", "--benchmark", ":duration=0.01"]));
        assert_eq!(text(&output.stdout).matches("FPS:").count(), 13, "{}", text(&output.stdout));

        let summary = text(&output.stderr);
        assert_eq!(summary.matches("did not execute draws").count(), 1, "{summary}");
        assert!(!summary.contains("lost the device"), "{summary}");

        let shaders = desk.reported();
        for shader in &shaders {
            assert_eq!(shader["compiler"], "rogueopt", "{shader:#}");
            assert!(shader["optimized"]["bytes"].as_u64() <= shader["mesa"]["bytes"].as_u64());
        }
        let distinct = |field: &str| {
            shaders.iter().map(|shader| shader[field].to_string()).collect::<BTreeSet<_>>().len()
        };
        // Some sources have variants, and their names tell them apart.
        assert!(distinct("source") < shaders.len() && distinct("name") == shaders.len());
        assert_eq!(shaders.iter().map(|shader| shader["uses"].as_u64().unwrap()).sum::<u64>(), 26);
    }
}

#[test]
#[ignore = "needs the driver, and apt to fetch vkmark"]
fn vkmark_runs_at_both_levels_of_hoisting_with_few_loads_left() {
    let (desk, vkmark) = (Desk::new(), format!("{REPOSITORY}/bench/vkmark"));
    for (level, has_preambles) in [("loads", false), ("all", true)] {
        let mut command = desk.run_command(&format!("-O1 --hoist {level}"));
        let output = succeed(command.args([&vkmark, "--size", "64x64", "--benchmark", ":duration=0.01"]));
        assert_eq!(text(&output.stdout).matches("FPS:").count(), 13, "{}", text(&output.stdout));

        let (summary, shaders) = (text(&output.stderr), desk.reported());
        assert!(shaders.iter().all(|shader| shader["compiler"] == "rogueopt"), "{summary}");
        let total = |field: &str| {
            shaders.iter().map(|shader| shader.pointer(field).unwrap().as_u64().unwrap()).sum::<u64>()
        };
        let (before, left) = (total("/mesa_loads"), total("/hoisting/loads_left"));
        assert!(10 * left < before && summary.contains(&format!("{before} -> {left} loads")), "{summary}");
        assert_eq!(summary.contains("groups in preambles"), has_preambles, "{summary}");
    }
}
