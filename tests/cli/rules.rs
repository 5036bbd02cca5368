//! `check-rules`.

use crate::support::{Sandbox, assert_has};

const RIGHT: &str = "(rule twice-not (not (not ?x)) ?x)\n";
const WRONG: &str = "; The count wraps.\n(rule two-shifts (shl (shl ?x ?a) ?b) (shl ?x (iadd ?a ?b)))\n";

#[test]
fn the_built_in_rules_pass() {
    assert_has(&Sandbox::new().succeed(&["check-rules"]), &[" passed, 0 failed\n"]);
}

#[test]
fn a_wrong_rule_is_shown_with_a_counterexample() {
    let sandbox = Sandbox::new();
    sandbox.write("mine/a.rules", RIGHT).write("mine/b.rules", WRONG).write("mine/notes.txt", "(");
    let (summary, errors) = sandbox.run(1, &["check-rules", "mine"]);
    assert_eq!(summary, "2 rules: 1 passed, 1 failed\n");
    assert_has(
        &errors,
        &["rule `two-shifts` is wrong", "mine/b.rules:2:7", "?x = 0x", "left = 0x", "right = 0x"],
    );
    assert_eq!(sandbox.succeed(&["check-rules", "mine/a.rules"]), "1 rule: 1 passed, 0 failed\n");
}

#[test]
fn bad_input_is_refused_with_its_place() {
    let sandbox = Sandbox::new();
    sandbox.write("typo/a.rules", "\r\n(rule a\r\n\t(min ?x ?x) ?x)").write("empty/a.rules", "; nothing yet");
    sandbox
        .write("twice/a.rules", RIGHT)
        .write("twice/b.rules", RIGHT)
        .write("binary.rules", [0x87, 0, 0xff]);
    let cases: [(&str, &[&str]); 5] = [
        ("typo", &["unknown op `min`", "typo/a.rules:3:3", "(min ?x ?x) ?x)", "min.f32"]),
        ("empty", &["found no rule in empty"]),
        ("twice", &["the rule at twice/a.rules:1 is named `twice-not` too", "twice/b.rules:1:7"]),
        ("binary.rules", &["found a control character"]),
        ("missing", &["cannot read missing"]),
    ];
    for (path, parts) in cases {
        assert_has(&sandbox.fail(&["check-rules", path]), parts);
    }
}

#[test]
fn without_a_solver_the_message_says_what_to_install() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.write("a.rules", RIGHT).command(&["check-rules", "a.rules", "--prove"]);
    let run = command.env("PATH", sandbox.path("")).assert().code(1);
    assert_has(
        &String::from_utf8_lossy(&run.get_output().stderr),
        &["cannot run the SMT solver", "apt install"],
    );
}

#[test]
#[ignore = "needs an SMT solver"]
fn each_rule_is_proved_refuted_or_unknown() {
    // No test is likely to find the one word on which this fails.
    let rare = "(rule rare (eq.u32 (imul ?x 0x9e3779b1) 0x12345678) 0)";
    let sandbox = Sandbox::new();
    sandbox.write("a.rules", format!("{RIGHT}{rare}(rule model (fexp 3.0) 8.0)"));
    let (verdicts, errors) = sandbox.run(1, &["check-rules", "a.rules", "--prove"]);
    assert_eq!(
        verdicts,
        "proved   twice-not\nrefuted  rare\nunknown  model\n3 rules: 1 proved, 1 refuted, 1 unknown\n"
    );
    assert_has(&errors, &["rule `rare` is wrong", "left = 0xffffffff"]);
}
