//! `compile`: what it writes, where, and under which options.

use std::fs;

use serde_json::Value;

use crate::support::{Sandbox, assert_has, bundled, bundled_logs, two_shaders};
use crate::verify::SUM;

fn app() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("app.log", two_shaders()).write("sum.pco", SUM);
    sandbox
}

/// A figure of the first shader.
fn figure(report: &Value, name: &str) -> u64 {
    report["shaders"][0][name].as_u64().unwrap()
}

#[test]
fn with_no_output_it_prints_a_summary_and_writes_nothing() {
    let sandbox = app();
    let summary = sandbox.succeed(&["compile", "app.log"]);
    assert_has(&summary, &["vertex shader, verification passed", "fragment shader, verification passed"]);
    assert_has(&summary, &["  naive ", "  Mesa ", "  optimized ", "  against Mesa  -", " bitwise, "]);
    assert_has(&sandbox.succeed(&["compile", "sum.pco"]), &["against naive"]);
    assert_eq!(sandbox.list("."), ["app.log", "sum.pco"]);
}

#[test]
fn several_shaders_go_into_a_folder() {
    let sandbox = app();
    assert_eq!(sandbox.run(0, &["compile", "app.log", "-o", "new/out"]), Default::default());
    assert_eq!(sandbox.list("new/out"), ["fragment.bin", "vertex.bin"]);
    assert_eq!(sandbox.succeed(&["verify", "app.log", "new/out"]).matches(": passed").count(), 2);
    sandbox.succeed(&["compile", "sum.pco", "--emit", "asm", "-o", "one/"]);
    assert_eq!(sandbox.list("one"), ["vertex.asm"]);
}

#[test]
fn several_binaries_do_not_go_into_one_place() {
    let sandbox = app();
    for place in ["-", "app.bin"] {
        assert_has(
            &sandbox.fail(&["compile", "app.log", "-o", place]),
            &["2 shaders cannot share", "--shader"],
        );
    }
    assert_has(&sandbox.fail(&["compile", "app.log", "-o", "sum.pco"]), &["cannot make the folder sum.pco"]);
    assert_eq!(sandbox.list("."), ["app.log", "sum.pco"]);
}

#[test]
fn shader_picks_by_name() {
    let sandbox = app();
    sandbox.succeed(&["compile", "app.log", "--shader", "vertex", "-o", "picked.bin"]);
    sandbox.succeed(&["compile", &bundled("bench/shaders/sprite.vert.log"), "-o", "alone.bin"]);
    assert_eq!(sandbox.read("picked.bin"), sandbox.read("alone.bin"));
    sandbox.succeed(&["compile", "app.log", "--shader", "fragment,vertex", "-o", "both"]);
    assert_eq!(sandbox.read("both/vertex.bin"), sandbox.read("alone.bin"));
    assert_has(&sandbox.fail(&["compile", "app.log", "--shader", "sky"]), &["`sky`", "vertex, fragment"]);
}

#[test]
fn a_shader_that_fails_does_not_stop_the_others() {
    let sandbox = app();
    sandbox.write("app.log", two_shaders().replace("uvsw.write", "uvsw.wrote"));
    sandbox.write("out/vertex.bin", "old");
    let (json, errors) = sandbox.run(1, &["compile", "app.log", "-o", "out", "--json"]);
    assert_has(&errors, &["error: shader `vertex`: ", "app.log:", "uvsw.wrote"]);
    let report: Value = serde_json::from_str(&json).unwrap();
    assert_eq!(report["failures"][0]["name"], "vertex");
    assert_eq!(report["shaders"][0]["name"], "fragment");
    assert_eq!(sandbox.read("out/fragment.bin").len() as u64, figure(&report, "bytes"));
    assert_eq!(sandbox.read("out/vertex.bin"), b"old");
}

#[test]
fn a_dash_is_standard_input_or_output() {
    let sandbox = app();
    sandbox.succeed(&["compile", "sum.pco", "-o", "sum.bin"]);
    for args in [["compile", "-", "-o", "-"], ["compile", "-", "--emit", "bin"]] {
        sandbox.command(&args).write_stdin(SUM).assert().success().stdout(sandbox.read("sum.bin"));
    }
    assert_has(&sandbox.run(2, &["compile", "sum.pco", "-o", "-", "--json"]).1, &["name a file with -o"]);
}

#[test]
fn json_describes_the_binary() {
    let sandbox = app();
    let report = sandbox.json(&["compile", "app.log", "--shader", "vertex", "-o", "a.bin", "--json"]);
    let listing = sandbox.succeed(&["disasm", "a.bin"]);
    assert_eq!(figure(&report, "bytes"), sandbox.read("a.bin").len() as u64);
    assert_eq!(figure(&report, "groups"), listing.lines().count() as u64);
    let by_unit = ["main_groups", "bitwise_groups", "control_groups"].map(|unit| figure(&report, unit));
    assert_eq!(by_unit.iter().sum::<u64>(), figure(&report, "groups"));
    let names_temp = |number| listing.split([' ', ',', '\n']).any(|word| word == format!("r{number}"));
    assert!(names_temp(0) && !names_temp(figure(&report, "temps")), "{listing}");
    assert_eq!((figure(&report, "vertex_inputs"), figure(&report, "spill_bytes")), (8, 0));
    assert_eq!(report["shaders"][0]["verification"], "passed");
    let unchecked = sandbox.json(&["compile", "sum.pco", "--no-verify", "--json"]);
    assert_eq!(unchecked["shaders"][0]["verification"], "skipped");
}

#[test]
fn emitted_ir_and_assembly_lead_to_the_same_bytes() {
    let sandbox = app();
    sandbox.succeed(&["compile", "app.log", "-o", "direct"]);
    sandbox.write("app.ir", sandbox.succeed(&["compile", "app.log", "--emit", "ir"]));
    sandbox.succeed(&["compile", "app.ir", "-o", "by-ir"]);
    sandbox.succeed(&["compile", "app.log", "--emit", "asm", "-o", "text"]);
    for name in ["vertex", "fragment"] {
        sandbox.succeed(&["asm", &format!("text/{name}.asm"), "-o", "by-asm.bin"]);
        let direct = sandbox.read(&format!("direct/{name}.bin"));
        assert_eq!(sandbox.read("by-asm.bin"), direct);
        assert_eq!(sandbox.read(&format!("by-ir/{name}.bin")), direct);
    }
}

#[test]
fn stages_go_to_standard_error_and_change_nothing() {
    let sandbox = app();
    let (listing, stages) = sandbox.run(0, &["compile", "sum.pco", "--emit", "asm", "--print-stages"]);
    assert_eq!(listing, sandbox.succeed(&["compile", "sum.pco", "--emit", "asm"]));
    assert_has(&stages, &["// vertex after selection\n", "// vertex after packing\n", "fadd"]);
}

#[test]
fn each_switch_reaches_the_compiler() {
    let (sandbox, log) = (app(), bundled("bench/shaders/skinning.vert.log"));
    let groups = |switch| figure(&sandbox.json(&["compile", &log, "--json", switch]), "groups");
    let best = groups("-O2");
    for switch in ["-O0", "--no-co-issue", "--forms=attested", "--required-rules-only"] {
        assert!(groups(switch) > best, "{switch}");
    }
    assert_has(&sandbox.run(2, &["compile", &log, "-Os"]).1, &["0, 1, 2, 3"]);
}

#[test]
fn too_few_temps_need_a_spill_area() {
    let (sandbox, log) = (app(), bundled("bench/shaders/pbr.frag.log"));
    let tight = ["compile", &log, "--max-temps", "18", "-o", "a.bin"];
    sandbox.write("a.bin", "old");
    assert_has(&sandbox.fail(&tight), &["the shader needs ", "may use 18", "--spill-info"]);
    assert_eq!(sandbox.read("a.bin"), b"old");

    let spilling = [&tight[..], &["--spill-info", "sh200"]].concat();
    let report = sandbox.json(&[&spilling[..], &["--json"]].concat());
    let bytes = figure(&report, "spill_bytes").to_string();
    assert!(figure(&report, "temps") <= 18 && bytes != "0");
    assert_has(&sandbox.run(0, &spilling).1, &[&format!("must provide {bytes} bytes")]);
    sandbox.succeed(&["verify", &log, "a.bin", "--spill-info", "sh200", "--spill-bytes", &bytes]);
    sandbox.fail(&["verify", &log, "a.bin"]);
}

#[test]
fn a_users_rule_is_tested_and_then_used() {
    let roundabout_sum = "\
        logical.xor %0, _, vi0, _, vi1
        logical.and %1, _, vi0, _, vi1
        imadd32 %2, %1, 2, %0, _
        uvsw.write %2, 0";
    let rule = |factor| format!("(rule my-carries (imad (and ?a ?b) {factor} (xor ?a ?b)) (iadd ?a ?b))");
    let sandbox = Sandbox::new();
    sandbox.write("a.pco", roundabout_sum).write("right/a.rules", rule(2)).write("wrong/a.rules", rule(3));
    assert_has(&sandbox.succeed(&["compile", "a.pco", "--emit", "asm"]), &["logical"]);
    assert!(!sandbox.succeed(&["compile", "a.pco", "--emit", "asm", "--rules", "right"]).contains("logical"));
    let error = sandbox.fail(&["compile", "a.pco", "--rules", "wrong", "-o", "a.bin"]);
    assert_has(&error, &["rule `my-carries` is wrong", "wrong/a.rules:1:7"]);
    assert!(!sandbox.path("a.bin").exists());
}

#[test]
fn a_log_as_editors_save_it_gives_the_same_bytes() {
    let (sandbox, log) = (app(), two_shaders());
    sandbox.succeed(&["compile", "app.log", "-o", "clean"]);
    let saved = [
        format!("\u{feff}{}", log.replace('\n', "\r\n")),
        log.replace("    ", "\t").replace('\n', "\n\n").trim_end().to_owned(),
    ];
    for (text, folder) in saved.iter().zip(["windows", "loose"]) {
        sandbox.write("saved.log", text).succeed(&["compile", "saved.log", "-o", folder]);
        for name in ["vertex.bin", "fragment.bin"] {
            assert_eq!(sandbox.read(&format!("{folder}/{name}")), sandbox.read(&format!("clean/{name}")));
        }
    }
}

#[test]
fn every_run_gives_the_same_bytes_and_they_survive_disasm_and_asm() {
    let sandbox = Sandbox::new();
    let logs: Vec<Vec<u8>> = bundled_logs().iter().map(|path| fs::read(path).unwrap()).collect();
    sandbox.write("all.log", logs.concat());
    for level in ["-O0", "-O2"] {
        for threads in ["1", "3"] {
            let mut command = sandbox.command(&["compile", "all.log", level, "--no-verify", "-o", threads]);
            command.env("RAYON_NUM_THREADS", threads).assert().success();
        }
        assert_eq!(sandbox.list("1").len(), logs.len());
        for name in sandbox.list("1") {
            let (path, binary) = (format!("1/{name}"), sandbox.read(&format!("3/{name}")));
            assert_eq!(sandbox.read(&path), binary, "{level} {name}");
            let text = sandbox.succeed(&["disasm", &path]);
            sandbox.command(&["asm", "-", "-o", "-"]).write_stdin(text).assert().stdout(binary).stderr("");
        }
    }
}

#[test]
fn a_folder_is_sent_to_compare() {
    assert_has(&app().fail(&["compile", "."]), &["is a folder", "rogueopt compare"]);
}

#[test]
fn a_request_brings_its_core_its_limit_and_its_spill_area() {
    let header = "rogueopt-request 1\ncore: 36.52.104.182\ntemp-limit: 14\noptimal-temps: 24\nvertex-inputs: 0\n\
                  free-shared: sh203\nspill-info: sh200\n\n";
    let log = std::fs::read_to_string(crate::support::bundled("bench/shaders/lighting.frag.log")).unwrap();
    let sandbox = Sandbox::new();
    sandbox.write("a.log", format!("{header}{log}"));
    let json = sandbox.json(&["compile", "a.log", "-O1", "--max-temps", "100", "--json", "-o", "a.bin"]);
    let shader = &json["shaders"][0];
    assert_eq!(json["settings"]["core"], "bxm-4-64");
    assert!(shader["temps"].as_u64() <= Some(14) && shader["spill_bytes"].as_u64() > Some(0), "{shader}");
    sandbox.succeed(&["verify", "a.log", "a.bin", "--spill-bytes", &shader["spill_bytes"].to_string()]);
    assert_has(
        &sandbox.fail(&["compile", "a.log", "--core", "am62"]),
        &["is for bxm-4-64, not for axe-1-16m"],
    );
}
