//! The page of `compare --html`, in a real browser.

use std::os::unix::fs::MetadataExt;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has, bundled};

const HOSTILE: &str = "<img src=x onerror=alert(1)><!--<script>&amp;\"'";
const HOSTILE_SOURCE: &str = "// </script><script>document.title = 'taken'</script>";

/// Helpers for the scripts below, and a record of all that should not happen.
const PRELUDE: &str = "
    const all = (selector) => [...document.querySelectorAll(selector)];
    const texts = (selector) => all(selector).filter((it) => it.checkVisibility()).map((it) => it.innerText);
    const click = (selector, text) => all(selector).find((it) => it.textContent.includes(text)).click();
    const errors = [];
    onerror = alert = (message) => errors.push(message);";

/// Opens `page.html`, and gives what a script returns there.
fn browse(sandbox: &Sandbox, script: &str) -> Value {
    let page = String::from_utf8(sandbox.read("page.html")).unwrap();
    let page = page.replacen("<style>", &format!("<script>{PRELUDE}</script><style>"), 1);
    // The answer leaves as numbers, which the browser's dump does not escape.
    let probe = format!(
        "<script>onload = () => {{
            const seen = {{ errors, title: document.title, elements: all('img, script').length }};
            try {{ seen.result = (() => {{ {script} }})(); }} catch (error) {{ errors.push(error.stack); }}
            document.body.textContent = `REPORT ${{new TextEncoder().encode(JSON.stringify(seen))}} END`;
        }};</script>"
    );
    sandbox.write("probed.html", page + &probe);
    let mut browser = Command::new("chromium");
    browser.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--dump-dom"]);
    browser.args(["--disable-background-networking", "--disable-component-update", "--disable-sync"]);
    // Chromium's sandbox does not start as root.
    browser.args((sandbox.path("probed.html").metadata().unwrap().uid() == 0).then_some("--no-sandbox"));
    browser.arg(format!("--user-data-dir={}", sandbox.path("profile").display()));
    let output = browser.arg(sandbox.path("probed.html")).output().expect("chromium is on the PATH");
    let dom = String::from_utf8_lossy(&output.stdout);
    let (_, report) = dom.split_once("<body>REPORT ").unwrap_or_else(|| panic!("{output:?}"));
    let bytes: Vec<u8> =
        report.split(' ').next().unwrap().split(',').map(|byte| byte.parse().unwrap()).collect();
    let mut seen: Value = serde_json::from_slice(&bytes).unwrap();
    let result = seen.as_object_mut().unwrap().remove("result");
    // The page has two scripts, and the test adds two.
    assert_eq!(seen, json!({ "errors": [], "title": "rogueopt comparison", "elements": 4 }));
    result.unwrap()
}

/// A request with hostile text in its name and its source, and a plain log.
fn shaders() -> Sandbox {
    let read = |path| std::fs::read_to_string(bundled(path)).unwrap();
    let request = read("tests/requests/glow.frag.log").replace("#version 450", HOSTILE_SOURCE);
    let request = request.replace("falloff.glsl", "<img src=x>.glsl");
    let sandbox = Sandbox::new();
    sandbox
        .write(&format!("logs/{HOSTILE}.log"), request)
        .write("logs/sprite.log", read("bench/shaders/sprite.vert.log"));
    sandbox
}

#[test]
#[ignore = "needs chromium"]
fn picking_a_line_marks_its_groups_on_both_sides() {
    let sandbox = shaders();
    sandbox.succeed(&["compare", "logs", "--html", "page.html"]);
    let seen = browse(
        &sandbox,
        "const marked = () => ['source', 'mesa', 'optimized'].map((id) => texts(`#${id} .marked`).join());
         const [page, chosen] = [document.body.innerText, texts('#chosen')[0]];
         click('#source tr', 'textureLod(');
         const ofLine = marked();
         click('#optimized tr', 'alphaf');
         const ofGroup = marked();
         click('#table tr', 'sprite.log');
         click('#source tr', 'fred.cos.a');
         return { page, chosen, ofLine, ofGroup, ofIr: marked(), notes: texts('#panes')[0] };",
    );
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    assert_has(
        &text(&seen["page"]),
        &[HOSTILE_SOURCE, "<img src=x>.glsl", "No output has run on a GPU", "Terms"],
    );
    assert_has(&text(&seen["chosen"]), &[HOSTILE]);
    for side in [1, 2] {
        assert_has(&text(&seen["ofLine"][side]), &["smp."]);
        assert!(
            !text(&seen["ofLine"][side]).contains("alphaf") && !text(&seen["ofGroup"][side]).contains("smp.")
        );
        assert_has(&text(&seen["ofGroup"][side]), &["alphaf"]);
        assert_eq!(text(&seen["ofIr"][side]).matches("fred").count(), 1);
    }
    assert_has(&text(&seen["ofGroup"][0]), &["pixel output and discard"]);
    assert_has(&text(&seen["notes"]), &["those are estimated"]);
}

#[test]
#[ignore = "needs chromium"]
fn the_page_says_why_the_gate_fails_and_filters_by_it() {
    let sandbox = shaders();
    let mut old = sandbox.json(&["compare", "logs", "--json"]);
    old["shaders"][0]["optimized"]["groups"] = json!(1);
    sandbox.write("old.json", old.to_string());
    sandbox.run(
        1,
        &["compare", "logs", "--baseline", "old.json", "--budget", "vertex.cycles=2", "--html", "page.html"],
    );
    let seen = browse(
        &sandbox,
        "const [filter, subset] = all('#filter, #subset');
         const shown = (words, title) => {
            filter.value = words;
            subset.value = title;
            filter.dispatchEvent(new Event('input'));
            return texts('#table td button');
         };
         return {
            text: texts('#verdict, #baseline, #budget').join(),
            shown: [shown('', 'all shaders'), shown('VERTEX spr', 'all shaders'), shown('<img', 'all shaders'),
                shown('', 'those hurt since the baseline'), shown('<img', 'those over the budget')],
         };",
    );
    let parts = [
        "The comparison fails",
        "past the threshold: 1",
        "over their budget: 1",
        "1 hurt",
        HOSTILE,
        "groups\t1 → ",
    ];
    assert_has(seen["text"].as_str().unwrap(), &parts);
    let hostile = format!("{HOSTILE}.log");
    assert_eq!(seen["shown"], json!([[hostile, "sprite.log"], ["sprite.log"], [hostile], [hostile], []]));
}

#[test]
#[ignore = "needs chromium"]
fn the_chart_has_a_bar_and_an_example_for_each_cause() {
    let sandbox = shaders();
    let report = sandbox.json(&["compare", "logs", "--attribute", "--json", "--html", "page.html"]);
    let causes = report["attribution"]["causes"].as_array().unwrap();
    let seen = browse(
        &sandbox,
        "return all('#attribution tbody tr:not(:has(.part))').map((row) => {
            row.click();
            return [row.querySelector('.bar').offsetWidth, texts('#example')[0]];
         });",
    );
    assert_eq!(seen.as_array().unwrap().len(), causes.len() + 1);
    assert!(seen[0][0].as_u64() > seen[causes.len() / 2][0].as_u64());
    for (at, cause) in causes.iter().enumerate() {
        let shown = [&cause["name"], &cause["example"]["mesa"][0], &cause["example"]["after"][0]];
        assert_has(
            seen[at][1].as_str().unwrap(),
            &Vec::from_iter(shown.into_iter().filter_map(Value::as_str)),
        );
    }
}
