//! `verify`.

use crate::support::{Sandbox, assert_has, bundled, two_shaders};

/// Writes the sum of two inputs.
pub const SUM: &str = "\
stage: MESA_SHADER_VERTEX
    fadd %0, vi0, vi1
    uvsw.write %0, 0
";

fn sum_and_binary(op: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .write("sum.pco", SUM)
        .write("a.s", format!("r0 = {op} vi1, vi0\nuvsw.write.emit.endtask 0, r0 {{end}}"));
    sandbox.succeed(&["asm", "a.s", "--align", "-o", "a.bin"]);
    sandbox
}

#[test]
fn a_right_binary_passes_with_its_reach() {
    let report = sum_and_binary("fadd").succeed(&["verify", "sum.pco", "a.bin"]);
    assert_has(&report, &["passed", "reached 2 of 2 groups (100%)"]);
}

#[test]
fn a_wrong_binary_fails() {
    assert_has(&sum_and_binary("fmul").fail(&["verify", "sum.pco", "a.bin"]), &["error: a.bin: "]);
}

#[test]
fn with_no_binary_mesas_own_are_checked() {
    let sandbox = sum_and_binary("fadd");
    let report = sandbox.write("app.log", two_shaders()).succeed(&["verify", "app.log"]);
    assert_eq!(report.matches(": passed").count(), 2, "{report}");
    assert_has(&sandbox.fail(&["verify", "sum.pco"]), &["no whole binary of Mesa's"]);
}

#[test]
fn mesas_binary_is_a_witness_of_a_log_with_another_digit() {
    let (sandbox, log) =
        (Sandbox::new(), std::fs::read_to_string(bundled("bench/shaders/sprite.vert.log")).unwrap());
    sandbox
        .write("clean.log", &log)
        .write("edited.log", log.replace("0018: fmul %12, %11, %82", "0018: fmul %12, %11, %11"));
    for command in ["compile", "compare", "explain"] {
        assert_eq!(sandbox.run(0, &[command, "clean.log", "-O1"]).1, "");
        let (_, warnings) = sandbox.run(0, &[command, "edited.log", "-O1"]);
        assert_has(&warnings, &["warning: Mesa's own binary", "damaged or edited"]);
    }
    for command in ["compile", "compare"] {
        let field =
            |log| sandbox.json(&[command, log, "-O1", "--json"])["shaders"][0]["mesa_disagreement"].clone();
        assert!(field("clean.log").is_null() && field("edited.log").is_string(), "{command}");
    }
}

#[test]
fn one_binary_needs_one_shader() {
    let sandbox = sum_and_binary("fadd");
    sandbox.write("app.log", two_shaders());
    assert_has(&sandbox.fail(&["verify", "app.log", "a.bin"]), &["2 shaders and one binary", "--shader"]);
    assert_has(
        &sandbox.fail(&["verify", "app.log", "--shader", "x"]),
        &["no shader `x`", "vertex, fragment"],
    );
}

#[test]
fn swapped_arguments_are_bad_input() {
    let (sandbox, log) = (sum_and_binary("fadd"), bundled("bench/shaders/sprite.vert.log"));
    assert_has(&sandbox.fail(&["verify", &log, "sum.pco"]), &["sum.pco", "this file is text"]);
    assert_has(&sandbox.fail(&["verify", "a.bin", &log]), &["a.bin"]);
}
