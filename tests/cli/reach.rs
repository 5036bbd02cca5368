//! Every verdict comes with its reach, and a low one with a warning.

use crate::support::{Sandbox, assert_has, bundled};

/// No square has 2 as its low bits, so the arm never runs.
fn gated() -> Sandbox {
    let arm: String = (1..30).map(|at| format!("%v{at} = fmad %v{}, sh{at}, vi2\n", at - 1)).collect();
    let shader = format!(
        "rogueopt-ir 1\nstage vertex\n%s = imul vi0, vi0\n%c = eq.u32 %s, 2\noutput 0, vi1\n\
         if %c {{\noutput 1, vi1\n%v0 = fadd vi1, sh0\n{arm}output 2, %v29\n}}\n"
    );
    let sandbox = Sandbox::new();
    sandbox.write("a.ir", shader);
    sandbox
}

#[test]
fn each_command_shows_a_low_reach_and_warns_of_it() {
    let sandbox = gated();
    let commands: [(&[&str], &str); 5] = [
        (&["compile", "a.ir"], "and 1 of 3 effects"),
        (&["compile", "a.ir", "-o", "a.bin"], ""),
        (&["verify", "a.ir", "a.bin"], "and 1 of 3 effects"),
        (&["explain", "a.ir"], "and 1 of 3 effects"),
        (&["compare", "a.ir"], "1 passed with a warning"),
    ];
    for (command, shown) in commands {
        let (output, errors) = sandbox.run(0, command);
        assert_has(&output, &[shown]);
        assert_has(&errors, &["warning", "reached only", "never ran 2 of 3 effects, the first at line 7"]);
    }
}

#[test]
fn json_has_the_reach_beside_the_verdict() {
    let sandbox = gated();
    let report = sandbox.json(&["compare", "a.ir", "--json"]);
    let (shader, summary) = (&report["shaders"][0], &report["summary"]);
    assert_eq!(shader["verification"], "passed");
    assert!(shader["reach"]["percent"].as_u64().unwrap() < 50 && shader["reach"]["warning"].is_string());
    assert_eq!((&summary["verified"], &summary["low_reach"]), (&1.into(), &1.into()));
    assert!(sandbox.json(&["compile", "a.ir", "--json", "--no-verify"])["shaders"][0]["reach"].is_null());
}

#[test]
fn a_full_reach_gets_no_warning() {
    let sandbox = Sandbox::new();
    let (output, errors) =
        sandbox.write("a.pco", "fadd %0, vi0, vi1\nuvsw.write %0, 0").run(0, &["compile", "a.pco"]);
    assert_has(&output, &["(100%) and 1 of 1 effects"]);
    assert_eq!(errors, "");
}

#[test]
fn only_a_feedback_that_can_never_run_is_left_out() {
    let (sandbox, log) = (Sandbox::new(), bundled("tests/obligations/always-discard.frag.log"));
    for command in ["compile", "verify"] {
        let (output, errors) = sandbox.run(0, &[command, &log]);
        assert_has(&output, &["(100%) and 0 of 0 effects"]);
        assert_eq!(errors, "");
    }
    // That no square is 2 takes more than a look at the bits.
    sandbox.write(
        "a.ir",
        "rogueopt-ir 1\nstage fragment\n%s = imul sh0, sh0\n%c = eq.u32 %s, 2\ndepthf %c, sh1",
    );
    assert_has(&sandbox.run(0, &["compile", "a.ir"]).1, &["never ran the effect at line 5"]);
}
