//! Files that version 0.1.0 wrote or took. They are never written anew.

#[allow(dead_code, reason = "the tests of the commands use the rest")]
#[path = "../cli/support.rs"]
mod support;

use std::fs;

use serde_json::Value;

use crate::support::{Sandbox, assert_has, bundled};

const SHADERS: [&str; 3] = ["sprite.vert", "coverage.frag", "histogram.comp"];

fn released(name: &str) -> String {
    bundled(&format!("tests/released/{name}"))
}

fn text(name: &str) -> String {
    fs::read_to_string(released(name)).unwrap()
}

#[test]
fn ir_text_opens_whole_and_compiles() {
    // A comment gives the line that an instruction was read from.
    let code = |text: &str| -> Vec<String> {
        text.lines().map(|line| line.split("//").next().unwrap().trim().to_owned()).collect()
    };
    for name in SHADERS.map(|shader| format!("{shader}.ir")) {
        let again = Sandbox::new().succeed(&["compile", &released(&name), "--emit", "ir"]);
        assert_eq!(code(&again), code(&text(&name)), "{name}");
        let json = Sandbox::new().json(&["compile", &released(&name), "-O1", "--json"]);
        assert_eq!(json["shaders"][0]["verification"], "passed", "{name}");
    }
}

#[test]
fn assembly_text_opens_whole() {
    let sandbox = Sandbox::new();
    for (shader, bytes) in SHADERS.into_iter().zip([376, 512, 656]) {
        let name = format!("{shader}.s");
        sandbox.succeed(&["asm", &released(&name), "-o", "a.bin"]);
        assert_eq!(sandbox.read("a.bin").len(), bytes, "{name}");
        assert_eq!(rogueopt::disassemble(&sandbox.read("a.bin")).unwrap(), text(&name), "{name}");
    }
}

/// Each field of `old` is in `new`, with a value of the same type.
fn assert_fields(old: &Value, new: &Value, path: &str) {
    assert_eq!(std::mem::discriminant(old), std::mem::discriminant(new), "{path}");
    for (key, field) in old.as_object().into_iter().flatten() {
        let path = format!("{path}.{key}");
        assert_fields(field, new.get(key).unwrap_or_else(|| panic!("{path} is gone")), &path);
    }
    for (at, item) in old.as_array().into_iter().flatten().enumerate() {
        assert_fields(item, &new[at], &format!("{path}[{at}]"));
    }
}

#[test]
fn the_json_keeps_its_version_and_fields() {
    for (command, name) in [("compile", "compile.json"), ("compare", "baseline.json")] {
        let old: Value = serde_json::from_str(&text(name)).unwrap();
        let new = Sandbox::new().json(&[command, &bundled("bench/shaders/sprite.vert.log"), "--json"]);
        assert_eq!(new["version"], old["version"]);
        assert_fields(&old, &new, name);
    }
}

#[test]
fn a_baseline_is_held_against_new_results() {
    let (log, baseline) = (bundled("bench/shaders/sprite.vert.log"), released("baseline.json"));
    // Naive code is larger than what the baseline has.
    let (report, _) = Sandbox::new().run(1, &["compare", &log, "-O0", "--baseline", &baseline]);
    assert_has(&report, &["368"]);
    Sandbox::new().succeed(&["compare", &log, "--baseline", &baseline, "--threshold", "25"]);
}

#[test]
fn a_rule_file_opens_whole() {
    assert_has(&Sandbox::new().succeed(&["check-rules", &released("mine.rules")]), &["7 passed, 0 failed"]);
}
