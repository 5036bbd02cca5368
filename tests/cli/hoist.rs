//! `--hoist`, from `compile` to `verify`.

use crate::support::{Sandbox, assert_has, bundled};

#[test]
fn a_hoisted_binary_verifies_with_its_json_and_assembles_from_its_listing() {
    let (sandbox, log) = (Sandbox::new(), bundled("bench/shaders/shadows.frag.log"));
    let compile = |more: &[&str]| {
        sandbox.succeed(&[&["compile", &log, "-O1", "--hoist=all", "--free-shared=sh100"], more].concat())
    };
    let json = compile(&["-o", "out.bin", "--json"]);
    assert_has(
        &json,
        &["\"free_shared\": 100", "\"free_shared_is_estimate\": false", "\"kind\": \"buffer\""],
    );
    sandbox
        .write("out.json", &json)
        .write("wrong.json", json.replacen("\"offset\": 128", "\"offset\": 132", 1));
    assert_has(&sandbox.succeed(&["verify", &log, "out.bin", "--hoisting", "out.json"]), &["passed"]);
    assert_has(&sandbox.fail(&["verify", &log, "out.bin", "--hoisting", "wrong.json"]), &["out.bin: group"]);
    assert_has(
        &sandbox.fail(&["verify", &log, "out.bin", "--hoisting", &log]),
        &["not the JSON of `compile`"],
    );
    sandbox.fail(&["verify", &log, "out.bin"]);

    let listing = compile(&["--emit", "asm"]);
    assert_has(&listing, &["// upload sh100..", "// the preamble starts"]);
    sandbox.write("out.s", listing).succeed(&["asm", "out.s", "-o", "again.bin"]);
    assert!(sandbox.read("again.bin") == sandbox.read("out.bin"));
}

#[test]
fn an_estimate_of_the_free_registers_is_called_one() {
    let (sandbox, log) = (Sandbox::new(), bundled("bench/shaders/particles.comp.log"));
    let run = |command: &str, more: &[&str]| {
        let (output, messages) = sandbox.run(0, &[&[command, &log, "-O1", "--hoist=all"], more].concat());
        output + &messages
    };
    assert_has(&run("compile", &[]), &["preamble, once", "(an estimate)"]);
    assert_has(&run("compile", &["-o", "out.bin"]), &["(an estimate)"]);
    assert_has(&run("compare", &[]), &["with preambles and literals", "an estimate for 1 of"]);
    assert_has(&run("explain", &[]), &["the preamble starts"]);
    assert_has(&sandbox.run(2, &["compile", &log, "--free-shared=sh64"]).1, &["--hoist"]);
    assert!(!run("compile", &["--free-shared=sh64"]).contains("estimate"));
}
