//! `check-rules`.

use crate::support::{Sandbox, assert_has};

const RIGHT: &str = "(rule twice-not (not (not ?x)) ?x)\n";
const WRONG: &str = "; The count wraps.\n(rule two-shifts (shl (shl ?x ?a) ?b) (shl ?x (iadd ?a ?b)))\n";

#[test]
fn a_rule_file_in_utf_16_is_named() {
    let sandbox = Sandbox::new();
    for start in ["\u{feff}", ""] {
        let bytes: Vec<u8> = format!("{start}{RIGHT}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let errors = sandbox.write("mine/a.rules", bytes).fail(&["check-rules", "mine"]);
        assert_has(&errors, &["a.rules", "this text is in UTF-16"]);
    }
}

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

/// No test is likely to find the one word on which this fails.
const XORSHIFT: &str = "(rule rare (eq.u32 (xor ?x (shr ?x 13)) 0x12345678) 0)";
const SUM: &str = "rogueopt-ir 1\nstage vertex\n%a = iadd vi0, sh0\noutput 0, %a\n";

#[test]
fn compiling_without_a_solver_warns_that_rules_are_only_tested() {
    let sandbox = Sandbox::new();
    sandbox.write("a.rules", XORSHIFT).write("a.ir", SUM);
    let mut command = sandbox.command(&["compile", "a.ir", "--rules", "a.rules"]);
    let run = command.env("PATH", sandbox.path("")).assert().code(0);
    assert_has(&String::from_utf8_lossy(&run.get_output().stderr), &["warning", "only tested", "cvc5 or z3"]);
}

#[test]
#[cfg(unix)]
fn a_solver_that_gives_no_answer_proves_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("a.rules", RIGHT).write("a.ir", SUM);
    std::os::unix::fs::symlink("/bin/true", sandbox.path("z3")).unwrap();
    let mut command = sandbox.command(&["compile", "a.ir", "--rules", "a.rules"]);
    let run = command.env("PATH", sandbox.path("")).assert().code(0);
    let errors = String::from_utf8_lossy(&run.get_output().stderr);
    assert_has(&errors, &["rule `twice-not` is only tested", "z3 gave no verdict"]);
}

#[test]
#[ignore = "needs an SMT solver"]
fn compiling_proves_the_rules_that_it_is_given() {
    let sandbox = Sandbox::new();
    sandbox.write("wrong.rules", XORSHIFT).write("a.ir", SUM);
    let errors = sandbox.fail(&["compile", "a.ir", "--rules", "wrong.rules"]);
    assert_has(&errors, &["rule `rare` is wrong", "when rounding to nearest even"]);

    sandbox.write("open.rules", format!("{RIGHT}(rule model (fexp 3.0) 8.0)"));
    let options = rogueopt::Options::default().load_rules(sandbox.path("open.rules")).unwrap();
    let [warning] = options.rule_warnings() else { panic!("{:?}", options.rule_warnings()) };
    assert_has(&warning.message, &["rule `model` is only tested"]);
}

#[test]
fn sound_rules_that_match_or_grow_without_end_stay_within_the_budget() {
    let sum = ('b'..='p').fold("?a".to_owned(), |sum, name| format!("(iadd {sum} ?{name})"));
    let rules = format!(
        "(rule long {sum} (not (not {sum})))
         (lower growing (iadd ?a ?b) (iadd (iadd ?a 1) (iadd ?b -1)))"
    );
    let chain: String = (1..40).map(|at| format!("%v{at} = iadd %v{}, {}\n", at - 1, at % 7 + 1)).collect();
    let shader = format!("rogueopt-ir 1\nstage vertex\n%v0 = iadd vi0, sh0\n{chain}output 0, %v39\n");
    let sandbox = Sandbox::new();
    sandbox.write("a.rules", rules).write("a.ir", shader);
    let mut command = sandbox.command(&["compile", "a.ir", "--rules", "a.rules"]);
    let run = command.env("PATH", sandbox.path("")).assert().code(0);
    assert_has(&String::from_utf8_lossy(&run.get_output().stdout), &["verification passed"]);
}

const NEG_OF_ABS: &str = "rogueopt-ir 1\nstage fragment\n%size = fabs sh0\n%x = fneg %size\nwrite po0, %x\n";

#[test]
fn without_a_folding_rule_its_fold_is_gone() {
    let sandbox = Sandbox::new();
    sandbox.write("a.ir", NEG_OF_ABS);
    let listing = |flags: &[&str]| sandbox.succeed(&[&["compile", "a.ir", "--emit", "asm"], flags].concat());
    assert_has(&listing(&[]), &["po0 = mbyp -|sh0|"]);
    for flags in [&["--without", "fold-abs"][..], &["-O0"]] {
        assert_has(&listing(flags), &["r0 = mbyp |sh0|", " = mbyp -r0"]);
    }
    assert_has(
        &sandbox.fail(&["compile", "a.ir", "--without", "fold-abs,flod-neg"]),
        &["is named `flod-neg`"],
    );
    assert_has(
        &sandbox.fail(&["compile", "a.ir", "--without", "emit-moves.rules"]),
        &["give no machine code"],
    );
}

#[test]
fn a_new_selection_rule_is_used_counted_and_fuzzed() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "in/a.ir",
        "rogueopt-ir 1\nstage fragment\n%bits = xor sh0, sh1\n%up = shl %bits, 16\n%x = sar %up, 16\nwrite po0, %x\n",
    );
    sandbox.write("a.rules", "(emit extend-half (sar (shl ?x:logic 16) 16) (shift.asr_pwb ?x 0))");
    assert_has(
        &sandbox.succeed(&["compile", "in/a.ir", "--emit", "asm", "--rules", "a.rules"]),
        &["shift.asr_pwb"],
    );
    let counts = sandbox.succeed(&["explain", "in", "--counts", "--rules", "a.rules"]);
    let row = |name: &str| {
        counts
            .lines()
            .map(|line| line.split_whitespace().take(3).collect::<Vec<_>>())
            .find(|row| row[2] == name)
    };
    assert_eq!(
        [row("extend-half").unwrap(), row("frcp").unwrap()],
        [["1", "1", "extend-half"], ["0", "0", "frcp"]]
    );
    assert_has(&sandbox.succeed(&["fuzz", "--count", "8", "--once", "--rules", "a.rules"]), &["failed: 0"]);
}

#[test]
fn a_rule_that_leaves_no_op_is_credited_to_the_line_that_it_removed() {
    let sandbox = Sandbox::new();
    let shader = "%a = fadd vi0, vi1\n%once = xor %a, vi2\n%twice = xor %once, vi2\n%b = frcp %a\noutput 0, %twice\noutput 1, %b";
    sandbox.write("a.ir", format!("rogueopt-ir 1\nstage vertex\n{shader}\n"));
    sandbox.write("a.rules", "(rule cancel (xor (xor ?a ?b) ?b) ?a)");
    let text = sandbox.succeed(&["explain", "a.ir", "--rules", "a.rules"]);
    assert_has(&text, &["%twice = xor %once, vi2\n         @3  by cancel\n"]);
}
