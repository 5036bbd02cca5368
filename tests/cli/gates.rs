//! `compare` on an application's log: as a gate in CI, and with `--attribute`.

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has, bundled};
use crate::verify::SUM;

/// A log of these bundled fragment shaders.
fn log(names: &[&str]) -> String {
    let log = |name| std::fs::read_to_string(bundled(&format!("bench/shaders/{name}.frag.log"))).unwrap();
    names.iter().map(log).collect()
}

const COMPARE: [&str; 4] = ["compare", "app.log", "-O1", "--no-verify"];

fn with<'a>(options: &[&'a str]) -> Vec<&'a str> {
    [&COMPARE, options].concat()
}

fn with_baseline(names: &[&str]) -> (Sandbox, Value) {
    let sandbox = Sandbox::new();
    let baseline = sandbox.write("app.log", log(names)).json(&with(&["--json"]));
    sandbox.write("old.json", baseline.to_string());
    (sandbox, baseline)
}

#[test]
fn the_order_of_shaders_and_their_duplicates_change_nothing() {
    let (sandbox, old) = with_baseline(&["video", "panel"]);
    sandbox.write("app.log", log(&["panel", "panel", "video", "panel"]));
    let now = sandbox.json(&with(&["--baseline", "old.json", "--json"]));
    for list in ["helped", "hurt", "added", "removed"] {
        assert_eq!(now["baseline"][list], json!([]), "{list}");
    }
    assert_eq!(now["shaders"][0]["duplicates"], json!(["app.log:fragment.2", "app.log:fragment.4"]));
    assert_eq!(now["summary"]["against_mesa"], old["summary"]["against_mesa"]);
    assert_has(&sandbox.succeed(&COMPARE), &["against Mesa (2)", "count once: 2"]);
    assert_has(&sandbox.succeed(&with(&["--shader", "fragment.2"])), &["app.log:fragment.2 "]);
}

#[test]
fn a_baseline_without_hashes_is_matched_by_names() {
    let (sandbox, mut old) = with_baseline(&["video", "panel"]);
    let mut twice = old["shaders"][1].clone();
    twice["name"] = json!("app.log:fragment.3");
    old["shaders"].as_array_mut().unwrap().push(twice);
    for shader in old["shaders"].as_array_mut().unwrap() {
        shader.as_object_mut().unwrap().remove("identity").unwrap();
    }
    sandbox.write("old.json", old.to_string()).write("app.log", log(&["video", "panel", "panel"]));
    let changes = sandbox.succeed(&with(&["--baseline", "old.json"]));
    assert_has(&changes, &["against the baseline (2)"]);
    assert!(!changes.contains("removed"), "{changes}");
}

#[test]
fn a_log_and_a_request_give_the_same_hash() {
    let request = std::fs::read_to_string(bundled("tests/requests/glow.frag.log")).unwrap();
    let log = &request
        [request.find("after pco_postprocess_nir").unwrap()..request.find("rogueopt-origins").unwrap()];
    let row = &Sandbox::new().write("app.log", log).json(&with(&["--json"]))["shaders"][0];
    assert_has(&request, &[&format!("\nsource: {}\n", row["identity"]["source"].as_str().unwrap())]);
}

#[test]
fn growth_of_mesas_code_fails_only_its_own_gate() {
    let (sandbox, mut old) = with_baseline(&["video"]);
    old["shaders"][0]["mesa"]["cycles"] = json!(10);
    sandbox.write("old.json", old.to_string());
    assert_has(&sandbox.succeed(&with(&["--baseline", "old.json"])), &["which only --mesa judges: 1"]);
    let (report, _) = sandbox.run(1, &with(&["--baseline", "old.json", "--mesa"]));
    assert_has(&report, &["for Mesa's code", "hurt: app.log: cycles 10 -> "]);
}

#[test]
fn a_budget_holds_either_compiler() {
    let (sandbox, old) = with_baseline(&["video"]);
    let ours = old["shaders"][0]["optimized"]["cycles"].as_u64().unwrap();
    let [enough, too_few] =
        [ours, ours - 1].map(|cycles| format!("--budget=temps=200,fragment.cycles={cycles}"));
    sandbox.succeed(&with(&[&enough]));
    assert_has(
        &sandbox.run(1, &with(&[&too_few])).0,
        &[&format!("over budget: app.log: cycles {ours}, limit")],
    );
    assert_has(&sandbox.run(1, &with(&[&enough, "--mesa"])).0, &["of Mesa's over the budget"]);
    assert_has(&sandbox.run(2, &with(&["--budget", "speed=1"])).1, &["bytes, groups, cycles, temps"]);
    sandbox.run(2, &with(&["--mesa"]));
}

#[test]
fn an_input_without_mesas_code_passes_no_gate_on_it() {
    let sandbox = Sandbox::new();
    sandbox.write("app.log", SUM);
    assert_has(&sandbox.fail(&with(&["--mesa", "--budget", "cycles=100"])), &["no binary of Mesa's"]);
    assert_has(&sandbox.fail(&with(&["--attribute"])), &["no input has a binary of Mesa's"]);
}

#[test]
fn the_causes_add_up_and_without_takes_their_names() {
    let (sandbox, old) = with_baseline(&["video"]);
    let attribution = &sandbox.json(&with(&["--attribute", "--json"]))["attribution"];
    let causes = attribution["causes"].as_array().unwrap();
    for metric in ["groups", "bytes"] {
        let figure = |of: &Value| of[metric].as_i64().unwrap();
        let saving = figure(&old["shaders"][0]["mesa"]) - figure(&old["shaders"][0]["optimized"]);
        assert_eq!(causes.iter().map(figure).sum::<i64>() + figure(&attribution["unnamed"]), saving);
    }
    let names: Vec<&str> = causes.iter().map(|cause| cause["name"].as_str().unwrap()).collect();
    let groups = |name: &str| {
        let result = sandbox.json(&["compile", "app.log", "-O1", "--json", "--without", name]);
        assert_eq!(result["shaders"][0]["verification"], "passed");
        result["shaders"][0]["groups"].as_u64()
    };
    assert!(groups(names[0]) > old["shaders"][0]["optimized"]["groups"].as_u64());
    assert!(groups(&names.join(",")) > groups(names[0]));
    assert_has(&sandbox.succeed(&with(&["--attribute"])), &["saved against Mesa (1)", " | rogueopt"]);
}
