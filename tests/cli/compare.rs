//! `compare`: the table, the baseline and the page.

use serde_json::Value;

use crate::support::{Sandbox, assert_has, bundled, two_shaders};
use crate::verify::SUM;

fn logs() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("logs/app.log", two_shaders()).write("logs/more/sum.pco", SUM).write("logs/notes.txt", "");
    sandbox
}

fn names(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|item| item["name"].as_str().unwrap()).collect()
}

#[test]
fn the_table_has_a_line_for_each_shader_and_ends_with_totals() {
    let table = logs().succeed(&["compare", "logs"]);
    assert_has(&table, &["\napp.log:vertex ", "\napp.log:fragment ", "\nmore/sum.pco "]);
    assert_has(
        &table,
        &["against naive (3)", "against Mesa (2)", "geomean", "3 verified, 0 inconclusive, 0 failed"],
    );
}

#[test]
fn the_figures_are_mesas_and_those_of_compile() {
    let (sandbox, path) = (Sandbox::new(), bundled("bench/shaders/sprite.vert.log"));
    let row = &sandbox.json(&["compare", &path, "--json"])["shaders"][0];
    let log = std::fs::read_to_string(&path).unwrap();
    for (metric, words) in [("bytes", "code size"), ("groups", "inst group count"), ("temps", "temp count")] {
        assert_has(&log, &[&format!(" {} {words}", row["mesa"][metric])]);
        for (level, column) in [("-O0", "naive"), ("-O2", "optimized")] {
            let compiled = sandbox.json(&["compile", &path, level, "--json"]);
            assert_eq!(row[column][metric], compiled["shaders"][0][metric]);
        }
    }
    assert!(row["cycle_bound"].as_u64().unwrap() <= row["optimized"]["cycles"].as_u64().unwrap());
}

#[test]
fn a_bad_file_is_reported_and_the_rest_are_measured() {
    let sandbox = logs();
    let (json, errors) = sandbox.write("logs/empty.log", "").run(1, &["compare", "logs", "absent", "--json"]);
    assert_has(&errors, &["empty.log", "the input is empty", "cannot read absent"]);
    let report: Value = serde_json::from_str(&json).unwrap();
    assert_eq!(names(&report["failures"]), ["empty.log", "absent"]);
    assert_eq!(names(&report["shaders"]).len(), 3);
    assert_has(&sandbox.write("bare/a.txt", "").fail(&["compare", "bare"]), &["found no shader in bare"]);
}

#[test]
fn shaders_are_picked_and_named_without_clashes() {
    let sandbox = logs();
    let picked = sandbox.json(&["compare", "logs", "--shader", "fragment", "--json"]);
    assert_eq!(names(&picked["shaders"]), ["app.log:fragment"]);
    assert_has(&sandbox.fail(&["compare", "logs", "--shader", "sky"]), &["no input has a shader `sky`"]);
    sandbox.write("a/sum.pco", SUM).write("b/sum.pco", SUM);
    let both = sandbox.json(&["compare", "a", "b", "a/sum.pco", "--json"]);
    assert_eq!(names(&both["shaders"]), ["a/sum.pco", "b/sum.pco"]);
}

#[test]
fn the_older_compilers_binary_is_found_beside_its_log_but_ours_is_not_taken_for_it() {
    let log = "\
before passes
/* fragment shader */
block0:
    0: alu: mov po0, 0x12345678;
    1: ctrl: end;
after passes
/* fragment shader */
block0:
    0: { bitwise p0bm: byp ft0, ft1, s0, 305419896; /* mov */ w0=sr32 }
    1: { control ctrl: nop.end; /* end */ }
";
    let sandbox = Sandbox::new();
    let mesa = || sandbox.json(&["compare", "old.log", "--json"])["shaders"][0]["mesa"]["groups"].as_u64();
    sandbox.write("old.log", log).write("old.s", "po0 = #0x12345678 {olchk}\nnop {end}");
    assert_eq!(mesa(), None);
    sandbox.succeed(&["compile", "old.log", "-o", "old.bin"]);
    assert_eq!(mesa(), None);
    sandbox.succeed(&["asm", "old.s", "--align", "-o", "old.bin"]);
    assert_eq!(mesa(), Some(2));
    sandbox.succeed(&["verify", "old.log"]);
}

#[test]
fn a_baseline_fails_only_past_the_threshold() {
    let sandbox = logs();
    sandbox.write("old.json", sandbox.succeed(&["compare", "logs", "--json"]));
    let against = ["compare", "logs", "--baseline", "old.json"];
    assert_has(&sandbox.succeed(&against), &["against the baseline (3)", "more than 0%: 0\n"]);

    let longer = SUM.replace("uvsw.write %0", "frcp %1, %0\nfrsq %2, %1\nuvsw.write %2");
    sandbox.write("logs/more/sum.pco", longer).write("logs/new.pco", SUM);
    std::fs::remove_file(sandbox.path("logs/app.log")).unwrap();
    let (changes, _) = sandbox.run(1, &against);
    assert_has(&changes, &["hurt: more/sum.pco: groups ", "past the threshold"]);
    assert_has(&changes, &["added: new.pco", "removed: app.log:vertex"]);
    sandbox.succeed(&[&against[..], &["--threshold", "1000%"]].concat());
}

#[test]
fn a_baseline_with_other_settings_says_so() {
    let sandbox = logs();
    sandbox.write("old.json", sandbox.succeed(&["compare", "logs", "-O0", "--json"]));
    let changes = sandbox.succeed(&["compare", "logs", "--baseline", "old.json", "--threshold", "900"]);
    assert_has(&changes, &["helped: app.log:vertex: bytes ", "other settings: level"]);
}

#[test]
fn a_baseline_that_matches_no_shader_is_no_pass() {
    let sandbox = logs();
    sandbox.write("old.json", sandbox.succeed(&["compare", "logs", "--json"]));
    assert_has(&sandbox.fail(&["compare", "logs/more", "--baseline", "old.json"]), &["nothing was checked"]);
}

#[test]
fn a_wrong_baseline_or_threshold_is_refused() {
    let sandbox = logs();
    sandbox.write("compile.json", sandbox.succeed(&["compile", "logs/more/sum.pco", "--json"]));
    for baseline in ["compile.json", "logs/app.log"] {
        assert_has(&sandbox.fail(&["compare", "logs", "--baseline", baseline]), &["no baseline", baseline]);
    }
    sandbox.run(2, &["compare", "logs", "--threshold", "5"]);
    sandbox.run(2, &["compare", "logs", "--baseline", "compile.json", "--threshold", "NaN"]);
}

#[cfg(unix)]
#[test]
fn the_page_stands_alone_and_names_stay_text() {
    let name = "<\u{1b}[2J</script><img src=x onerror=alert(1)>\n{data}&amp;\u{7f}.pco";
    let sandbox = Sandbox::new();
    sandbox.write(&format!("logs/{name}"), SUM).write("logs/<!--<script>.log", "<b>");
    let (table, _) = sandbox.run(1, &["compare", "logs", "--html", "page.html"]);
    assert!(!table.contains('\u{1b}') && !table.contains("\n{data}"), "{table}");

    let page = String::from_utf8(sandbox.read("page.html")).unwrap();
    assert_eq!(page.matches("</script>").count(), 2);
    assert!(["<img", "<!--", "<b>", "://"].iter().all(|markup| !page.contains(markup)), "{page}");
    let (_, data) = page.split_once(r#"type="application/json">"#).unwrap();
    let data: Value = serde_json::from_str(data.split_once("</script>").unwrap().0).unwrap();
    assert_eq!(names(&data["comparison"]["shaders"]), [name]);
    assert_eq!(names(&data["comparison"]["failures"]), ["<!--<script>.log"]);
    assert_has(&data["views"][0]["listings"][1].to_string(), &["fadd", "uvsw.write"]);
}
