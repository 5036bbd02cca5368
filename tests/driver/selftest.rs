//! `rogueopt selftest` on the virtual GPU, and what `run` makes of its profile.

use std::fs::{self, File};

use serde_json::{Value, json};

use crate::support::{Desk, REPOSITORY, ROGUEOPT, assert_has, succeed, text};

const BREAK: &str = "ROGUEOPT_VIRTUAL_BREAK";

/// Gives the exit status and the report.
fn selftest(desk: &Desk, defect: &str, words: &str) -> (Option<i32>, Value) {
    let limit = if words.contains("--timeout") { "" } else { "--timeout 300" };
    let mut command = desk.rogueopt(&format!("selftest --virtual --json {limit} {words}"));
    let output = command.env(BREAK, defect).output().unwrap();
    let report =
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{}", text(&output.stderr)));
    (output.status.code(), report)
}

fn rows<'a>(report: &'a Value, result: &str) -> Vec<&'a Value> {
    report["forms"].as_array().unwrap().iter().filter(|row| row["result"] == result).collect()
}

fn name(row: &Value) -> &str {
    row["name"].as_str().unwrap()
}

fn names<'a>(report: &'a Value, result: &str) -> Vec<&'a str> {
    rows(report, result).into_iter().map(name).collect()
}

/// What an application with one of the self-test's compute shaders prints, on inputs of its own.
fn application(desk: &Desk, shader: &str, defect: &str, words: &str) -> String {
    let spirv = fs::read(format!("{REPOSITORY}/src/selftest/shaders/spirv/{shader}.spv")).unwrap();
    let spirv: Vec<u32> = spirv.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    let inputs: Vec<u32> = (0..2048).map(|at| ((at * 37 % 101) as f32 / 7.0 - 7.1).to_bits()).collect();
    let bindings = [0, 1].map(|buffer| json!({"kind": "storage", "buffer": buffer}));
    let dispatch =
        json!({"shader": 0, "bindings": bindings, "push_constants": [0], "workgroups": {"count": [2, 1, 1]}});
    let job =
        json!({"shaders": [spirv], "buffers": [inputs, vec![0; 256]], "commands": [{"dispatch": dispatch}]});
    let mut command = desk.run_command(&format!("--keep-worse {words} --"));
    command.args([ROGUEOPT, "submit"]).stdin(File::open(desk.write("job.json", &job.to_string())).unwrap());
    let printed = text(&command.env(BREAK, defect).output().unwrap().stdout);
    printed.split("\"seconds\"").next().unwrap().to_owned()
}

/// The forms that a `run` allows, and what it prints.
fn forms_of_run(desk: &Desk, words: &str) -> (String, String) {
    let output = succeed(&mut desk.run_command(&format!("{words} -- true")));
    let report: Value = serde_json::from_slice(&fs::read(desk.path("report.json")).unwrap()).unwrap();
    (report["settings"]["forms"].as_str().unwrap().to_owned(), text(&output.stderr))
}

fn hoist_of_run(desk: &Desk, words: &str) -> Value {
    forms_of_run(desk, words);
    serde_json::from_slice::<Value>(&fs::read(desk.path("report.json")).unwrap()).unwrap()["settings"]["hoist"].take()
}

#[test]
#[ignore = "needs the driver"]
fn each_form_is_in_its_shaders_and_each_compute_form_is_named_and_avoided_when_broken() {
    let desk = Desk::new();
    let (status, sound) = selftest(&desk, "", "");
    assert_eq!((status, &sound["together"]["result"]), (Some(0), &json!("passed")), "{sound:#}");
    for row in sound["forms"].as_array().unwrap() {
        let trials = row["trials"].as_array().unwrap();
        assert!(!trials.is_empty(), "{row}");
        for trial in trials {
            let is_compute = trial["shader"].as_str().unwrap().ends_with(".comp");
            assert_eq!(row["result"], if is_compute { "passed" } else { "not run" }, "{row}");
            let forms = trial["forms"].as_array().unwrap();
            assert!(forms.contains(&row["name"]) && (forms.len() == 1 || !is_compute), "{row}");
        }
    }
    assert_eq!(forms_of_run(&desk, "").0, names(&sound, "passed").join(","));
    assert!(sound["hoisting"].as_array().unwrap().iter().all(|row| row["result"] == "passed"), "{sound:#}");
    assert_eq!((hoist_of_run(&desk, ""), hoist_of_run(&desk, "--hoist none")), (json!("all"), Value::Null));
    let probes = sound["probes"].as_array().unwrap();
    assert!(probes.iter().any(|probe| probe["name"] == "multiply-add" && probe["mesa"] == "fused"));
    for probe in probes {
        assert!(probe["assumed"].is_null() || probe["assumed"] == probe["mesa"], "{probe}");
        assert_eq!(probe["optimized"], probe["mesa"]);
    }

    // No form is in another's code, so one other form beside the broken one will do, and saves most of the time.
    let passed = rows(&sound, "passed");
    for (row, other) in passed.iter().zip(passed.iter().cycle().skip(1)) {
        let (form, other, shader) = (name(row), name(other), row["trials"][0]["shader"].as_str().unwrap());
        let (status, report) = selftest(&desk, form, &format!("--hoist none --forms {form},{other}"));
        let found = (status, names(&report, "failed"), names(&report, "passed"));
        assert_eq!(found, (Some(1), vec![form], vec![other]), "{report:#}");

        let right = application(&desk, shader, "", "--mesa");
        assert_has(&right, "\"Ok\"");
        assert!(application(&desk, shader, form, "") == right, "{form}");
        assert_eq!(desk.reported()[0]["compiler"], "rogueopt");
        assert!(application(&desk, shader, form, &format!("--hoist none --forms {form}")) != right, "{form}");
    }
}

#[test]
#[ignore = "needs the driver"]
fn a_hang_and_a_lost_device_are_results() {
    let desk = Desk::new();
    for (defect, reason) in [("rotate:hang", "had not ended after 10 s"), ("rotate:lost", "DEVICE_LOST")] {
        let (_, report) = selftest(&desk, defect, "--timeout 10 --forms rotate,bitwise-move");
        assert_eq!(
            (names(&report, "failed"), names(&report, "passed")),
            (vec!["rotate"], vec!["bitwise-move"])
        );
        assert_has(rows(&report, "failed")[0]["reason"].as_str().unwrap(), reason);
    }
}

#[test]
#[ignore = "needs the driver"]
fn a_profile_serves_its_own_core_until_it_is_damaged_and_yields_to_the_option() {
    let desk = Desk::new();
    let (status, report) = selftest(&desk, "", "--core am62 --forms rotate --hoist loads");
    assert_eq!((status, report["core"].as_str()), (Some(0), Some("axe-1-16m")));
    assert_eq!(forms_of_run(&desk, "--core am62").0, "rotate");
    assert_eq!(forms_of_run(&desk, "--core am62 --forms attested").0, "attested");
    assert_eq!(forms_of_run(&desk, "").0, "attested");
    assert_eq!((hoist_of_run(&desk, "--core am62"), hoist_of_run(&desk, "")), (json!("loads"), Value::Null));

    let [own, other] =
        ["axe-1-16m", "bxs-4-64"].map(|core| desk.path(&format!("home/profiles/virtual-{core}.json")));
    fs::copy(&own, other).unwrap();
    fs::write(&own, fs::read_to_string(&own).unwrap().replace("rotate", "documented")).unwrap();
    for (words, why) in [("", "is for another device, virtual axe-1-16m"), ("--core am62", "is damaged")] {
        let (forms, printed) = forms_of_run(&desk, words);
        assert_eq!(forms, "attested");
        assert_has(&printed, &format!("{why}, so it unlocks nothing"));
    }
}

#[test]
#[ignore = "needs the driver"]
fn a_fallback_to_mesas_code_passes_nothing_and_saves_nothing() {
    let desk = Desk::new();
    let mut command = desk.rogueopt("selftest --virtual --timeout 300 --forms rotate");
    let output = command.env("ROGUEOPT_COMPILER", desk.path("absent")).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_has(&text(&output.stdout), "inconclusive  rotations.comp: it kept Mesa's code: cannot start");
    assert!(!desk.path("home/profiles").exists());
}
