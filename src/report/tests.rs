use serde_json::{Value, json};

use super::{
    Baseline, Budget, Comparison, Facts, Failure, Figures, Identity, Limit, Row, Settings, Verification,
};
use crate::explain::Compiler;
use crate::isa::Census;

fn figures(bytes: u32) -> Figures {
    Figures { census: Census { bytes, groups: 10, cycles: 10, ..Census::default() }, temps: Some(0) }
}

fn row(name: &str, mesa: Option<u32>, optimized: u32) -> Row {
    Row {
        facts: Facts {
            name: name.to_owned(),
            stage: "vertex",
            vertex_inputs: 0,
            spill_bytes: 0,
            resident_tasks: 64,
            hoisting: None,
            cycle_bound: 8,
            regions: Vec::new(),
            compile_ms: 1.0,
            verification: Verification::Passed,
            reach: None,
            mesa_disagreement: None,
        },
        naive: Some(figures(1000)),
        mesa: mesa.map(figures),
        optimized: figures(optimized),
        identity: None,
        duplicates: Vec::new(),
        view: None,
    }
}

fn comparison(rows: Vec<Row>) -> Comparison {
    Comparison::new(Settings::new(), rows, Vec::new())
}

fn baseline(rows: Vec<Row>) -> Baseline {
    Baseline::parse(&serde_json::to_string(&comparison(rows)).unwrap()).unwrap()
}

#[test]
fn the_mean_is_geometric_and_covers_only_shaders_that_mesa_compiled() {
    let rows = vec![row("a", Some(800), 100), row("b", Some(100), 200), row("c", None, 50)];
    let summary = comparison(rows).summary;
    let bytes = &summary.against_mesa[0];
    assert_eq!((bytes.shaders, bytes.before, bytes.after, bytes.helped, bytes.hurt), (2, 900, 300, 1, 1));
    assert!((bytes.ratio - 0.5).abs() < 1e-12);
    assert_eq!(summary.against_naive[0].shaders, 3);
    assert_eq!(summary.against_mesa[3].ratio, 1.0, "no temps on either side");
    assert!((summary.cycles_over_bound.unwrap() - 1.25).abs() < 1e-12);
}

#[test]
fn a_baseline_tells_helped_hurt_added_and_removed() {
    let old = baseline(["up", "down", "same", "gone", "broken"].map(|name| row(name, None, 100)).to_vec());
    let mut now = comparison(vec![
        row("up", None, 110),
        row("down", None, 90),
        row("same", None, 100),
        row("new", None, 1),
    ]);
    now.failures.push(Failure { name: "broken".to_owned(), error: String::new() });
    let changes = serde_json::to_value(old.changes(&now, Compiler::Rogueopt, 5.0)).unwrap();
    let change = |name, after, past| json!([{"name": name, "baseline_name": name, "matched_by": "name", "metric": "bytes", "before": 100, "after": after, "past_threshold": past}]);
    assert_eq!(changes["helped"], change("down", 90, false));
    assert_eq!(changes["hurt"], change("up", 110, true));
    assert_eq!((&changes["added"], &changes["removed"]), (&json!(["new"]), &json!(["gone"])));
}

#[test]
fn growth_equal_to_the_threshold_is_not_past_it() {
    let (old, now) = (baseline(vec![row("a", None, 100)]), comparison(vec![row("a", None, 110)]));
    assert_eq!(
        [0.0, 9.9, 10.0].map(|threshold| old.changes(&now, Compiler::Rogueopt, threshold).regressions()),
        [1, 1, 0]
    );
}

#[test]
fn a_baseline_of_another_version_or_shape_is_refused() {
    let message = |text| Baseline::parse(text).unwrap_err().message;
    assert!(message(r#"{"version": 2}"#).contains("version 2"));
    assert!(message(r#"{"version": 1, "settings": {}}"#).contains("missing field `shaders`"));
    assert!(message("").contains("no baseline"));
}

#[test]
fn names_stay_text() {
    let name = "</script><!--\n\u{1b}[2J{data}";
    let comparison = comparison(vec![row(name, None, 1)]);
    let page = comparison.html();
    let (_, data) = page.split_once(r#"type="application/json">"#).unwrap();
    let data: Value = serde_json::from_str(data.split('<').next().unwrap()).unwrap();
    assert_eq!(data["comparison"]["shaders"][0]["name"], name);
    assert!(comparison.to_string().contains("</script><!--\u{fffd}\u{fffd}[2J{data}"));
}

/// A vertex shader with these hashes.
fn hashed(name: &str, source: &str, variant: &str, bytes: u32) -> Row {
    let identity = Some(Identity { source: source.repeat(64), variant: variant.to_owned() });
    Row { identity, ..row(name, Some(bytes), bytes) }
}

/// Each change as `OLD>NEW`, then what was added and removed.
fn differences(old: Vec<Row>, now: Vec<Row>) -> Vec<String> {
    let changes = baseline(old).changes(&comparison(now), Compiler::Rogueopt, 0.0);
    let changed = changes
        .hurt
        .iter()
        .chain(&changes.helped)
        .map(|change| format!("{}>{}", change.baseline_name, change.name));
    let added = changes.added.iter().map(|name| format!("+{name}"));
    changed.chain(added).chain(changes.removed.iter().map(|name| format!("-{name}"))).collect()
}

#[test]
fn shaders_are_matched_by_their_hashes_before_their_names() {
    let old =
        || vec![hashed("l:v", "a", "1", 10), hashed("l:v.2", "a", "2", 20), hashed("l:v.3", "b", "3", 30)];
    let shuffled =
        vec![hashed("l:v", "b", "3", 30), hashed("l:v.2", "a", "1", 10), hashed("l:v.3", "a", "2", 20)];
    assert_eq!(differences(old(), shuffled), [""; 0]);
    let other_state = vec![hashed("l:v", "b", "4", 31), hashed("l:v.2", "a", "2", 20)];
    assert_eq!(differences(old(), other_state), ["l:v.3>l:v", "-l:v"]);
    let edited =
        vec![hashed("l:v", "a", "1", 10), hashed("l:v.2", "a", "2", 20), hashed("l:v.3", "c", "5", 35)];
    assert_eq!(differences(old(), edited), ["l:v.3>l:v.3"]);
    let edited_and_moved =
        vec![hashed("l:v", "c", "5", 35), hashed("l:v.2", "a", "2", 20), hashed("l:v.3", "a", "1", 10)];
    assert_eq!(differences(old(), edited_and_moved), ["l:v.3>l:v"]);
}

#[test]
fn shaders_with_new_hashes_and_the_same_ir_may_change_places() {
    let old = vec![hashed("l:v", "a", "1", 10), hashed("l:v.2", "b", "2", 20)];
    assert_eq!(differences(old, vec![hashed("l:v", "c", "2", 20), hashed("l:v.2", "d", "1", 10)]), [""; 0]);
}

#[test]
fn a_duplicate_is_held_to_the_baseline_when_it_becomes_another_shader_or_the_reverse() {
    let twice = |source, variant, bytes| Row {
        duplicates: vec!["l:v.2".to_owned()],
        ..hashed("l:v", source, variant, bytes)
    };
    for source in ["a", "b"] {
        let apart = || vec![hashed("l:v", "a", "1", 10), hashed("l:v.2", source, "2", 20)];
        assert_eq!(differences(vec![twice("a", "1", 10)], apart()), ["l:v>l:v.2"]);
        assert_eq!(differences(apart(), vec![twice(source, "2", 20)]), ["l:v>l:v"]);
    }
}

#[test]
fn a_figure_that_one_side_lacks_is_named() {
    let changes = baseline(vec![row("a", None, 1)]).changes(
        &comparison(vec![row("a", Some(1), 1)]),
        Compiler::Mesa,
        0.0,
    );
    assert_eq!(changes.unchecked, ["a: bytes", "a: groups", "a: cycles", "a: temps"]);
}

#[test]
fn an_edited_capture_is_matched_unless_that_would_be_a_guess() {
    let captured =
        |source: &str, bytes| hashed(&format!("vertex-{}-0.log", source.repeat(8)), source, source, bytes);
    let edit = differences(vec![captured("a", 10)], vec![captured("b", 11)]);
    assert_eq!(edit, ["vertex-aaaaaaaa-0.log>vertex-bbbbbbbb-0.log"]);
    assert_eq!(differences(vec![captured("a", 10)], vec![captured("b", 11), captured("c", 12)]).len(), 3);
    let files = differences(vec![hashed("sky.log", "a", "1", 10)], vec![hashed("sea.log", "b", "0", 11)]);
    assert_eq!(files, ["+sea.log", "-sky.log"]);
}

#[test]
fn a_shader_that_two_files_have_counts_once() {
    let rows = vec![hashed("x", "a", "1", 10), hashed("y", "a", "1", 10), hashed("z", "a", "2", 20)];
    let bytes = &comparison(rows).summary.against_mesa[0];
    assert_eq!((bytes.shaders, bytes.after), (2, 30));
}

#[test]
fn a_budget_is_by_stage_and_a_missing_figure_is_not_within_it() {
    let over = |limits: &str, compiler| {
        let limits: Vec<Limit> = limits.split(',').map(|limit| limit.parse().unwrap()).collect();
        let rows = [row("small", Some(101), 100), row("large", None, 101)];
        Vec::from_iter(Budget::check(&limits, &rows, compiler).over.into_iter().map(|excess| excess.figure))
    };
    assert_eq!(over("bytes=100", Compiler::Rogueopt), [Some(101)]);
    assert_eq!(over("bytes=100", Compiler::Mesa), [Some(101), None]);
    assert_eq!(over("vertex.bytes = 101, bytes=1,fragment.bytes=1", Compiler::Rogueopt), []);
    for wrong in ["cycles", "cycles=-1", "cycle=1", "geometry.cycles=1", "=1"] {
        assert!(wrong.parse::<Limit>().is_err(), "{wrong}");
    }
}
