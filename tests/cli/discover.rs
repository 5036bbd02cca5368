//! `discover`.

use crate::support::{Sandbox, assert_has};

/// It needs `multiply-add`.
const SHADER: &str = "rogueopt-ir 1
stage vertex
%0 = input vi0; %1 = input vi1; %2 = input vi2
%3 = imul %0, %1; %4 = iadd %3, %2
output 0, %4
";
const SEARCH: [&str; 6] = ["discover", "shaders", "--without", "multiply-add", "-o", "found.rules"];

fn with_shader() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("shaders/a.ir", SHADER);
    sandbox
}

/// Standard error of a run that finds no solver.
fn without_solver(sandbox: &Sandbox, status: i32, args: &[&str]) -> String {
    let run = sandbox.command(args).env("PATH", sandbox.path("")).assert().code(status);
    String::from_utf8(run.get_output().stderr.clone()).unwrap()
}

#[test]
fn without_a_solver_the_file_loads_and_nothing_is_called_proved() {
    let sandbox = with_shader();
    let messages = without_solver(&sandbox, 0, &SEARCH);
    let file = String::from_utf8(sandbox.read("found.rules")).unwrap();
    assert_has(&messages, &["found no SMT solver", "kept 1 rule, only tested, not proved"]);
    assert_has(&file, &["only tested, not proved", "; Saves 1 group and ", "(imad "]);
    assert!(!(messages + &file).replace("not proved", "").contains("proved"));
    assert_eq!(sandbox.succeed(&["check-rules", "found.rules"]), "1 rule: 1 passed, 0 failed\n");

    let refusal = without_solver(&sandbox, 1, &[&SEARCH[..], &["--solver", "z3"]].concat());
    assert_has(&refusal, &["cannot run the SMT solver z3", "apt install z3"]);
}

#[test]
#[ignore = "needs an SMT solver"]
fn what_is_found_is_proved_and_gives_the_code_of_the_rule_that_it_replaces() {
    let sandbox = with_shader();
    assert_has(&sandbox.run(0, &SEARCH).1, &["kept 1 rule, proved by "]);
    let listing =
        |more: &[&str]| sandbox.succeed(&[&["compile", "shaders/a.ir", "--emit", "asm"], more].concat());
    let lines = |more: &[&str]| listing(more).lines().count();
    assert_eq!(lines(&["--without", "multiply-add", "--rules", "found.rules"]), lines(&[]));
    assert!(lines(&["--without", "multiply-add"]) > lines(&[]));
}

#[test]
fn a_search_that_keeps_no_rule_says_so_and_leaves_the_file_alone() {
    let sandbox = with_shader();
    sandbox.write("found.rules", "; mine");
    let messages = without_solver(&sandbox, 0, &["discover", "shaders", "-o", "found.rules"]);
    assert_has(&messages, &["kept none", "wrote no file"]);
    assert_eq!(sandbox.read("found.rules"), b"; mine");
}

#[test]
fn bad_input_is_refused_before_the_search() {
    let sandbox = with_shader();
    sandbox.write("bad.ir", SHADER.replace("imul", "times"));
    let cases: [(&[&str], &str); 5] = [
        (&["shaders", "bad.ir", "-o", "found.rules"], "bad.ir"),
        (&["shaders", "-o", "shaders/a.ir"], "it is the input"),
        (&["shaders", "-o", "absent/found.rules"], "cannot write absent/found.rules"),
        (&["shaders", "-o", "found.rules", "--without", "absent"], "no rule or file of rules is named"),
        (&["shaders", "-o", "found.rules", "--shader", "absent"], "no input has a shader `absent`"),
    ];
    for (args, message) in cases {
        let errors = sandbox.fail(&[&["discover"], args].concat());
        assert_has(&errors, &[message]);
        assert!(!errors.contains("searched"), "{errors}");
    }
    assert_eq!(sandbox.list(""), ["bad.ir", "shaders"]);
}
