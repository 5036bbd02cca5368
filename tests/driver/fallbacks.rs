//! Whatever happens to rogueopt, the application finishes, on PCO's code.

use std::process::Command;

use crate::support::{Desk, ROGUEOPT, Run, assert_has, pipelines, succeed};

/// A run in which this script stands in for the compiler.
fn with_compiler(desk: &Desk, script: &str, options: &str) -> Run {
    let mut command = desk.run_command(&format!("{options} -- ./app plain a.spv"));
    desk.finish(command.env("ROGUEOPT_COMPILER", desk.script("compiler", script)))
}

/// An answer that is well formed, and wants more temps than any core has.
pub const GREEDY: &str = r#"echo '{"code": {"binary": [0, 0], "vertex_inputs": 0, "spill_bytes": 0, "figures":
    {"bytes": 2, "groups": 1, "cycles": 1, "main_groups": 1, "bitwise_groups": 0, "control_groups": 0,
     "shortest_path": 1, "longest_path": 1, "temps": 249}}}' | tr -d '\n'; echo; exec cat >/dev/null"#;

#[test]
#[ignore = "needs the driver"]
fn the_executable_is_missing() {
    let desk = Desk::new();
    succeed(Command::new("cp").arg(ROGUEOPT).arg(desk.path("copy")));
    desk.script("remove", "rm copy && exec ./app plain a.spv");
    let run =
        desk.finish(&mut desk.command(&desk.path("copy"), "run --virtual --report report.json ./remove"));
    run.assert_fallback("missing", "No such file");
    assert_has(&run.summary, "replaced 0 of 1 shader\n  Mesa's code for compute-");
}

#[test]
#[ignore = "needs the driver"]
fn the_compiler_refuses() {
    Desk::new().run("--max-temps 1 -- ./app plain a.spv").assert_fallback("refused", "temps");
}

#[test]
#[ignore = "needs the driver"]
fn the_compiler_crashes_or_talks_nonsense() {
    let desk = Desk::new();
    with_compiler(&desk, "ulimit -c 0; kill -SEGV $$", "").assert_fallback("crashed", "SIGSEGV");
    with_compiler(&desk, "printf '{\"code\"'; exit 3", "").assert_fallback("crashed", "exit status: 3");
    with_compiler(&desk, "echo hello; exec cat >/dev/null", "").assert_fallback("crashed", "no answer");
    with_compiler(&desk, GREEDY, "").assert_fallback("not-taken", "did not take");
}

#[test]
#[ignore = "needs the driver"]
fn a_crash_costs_one_shader_and_is_not_remembered() {
    let desk = Desk::new();
    desk.scaling_shader("b", 0.2);
    let compiler = desk.script("compiler", &format!("mkdir crashed && exit 1; exec '{ROGUEOPT}' \"$@\""));
    let run = || desk.finish(desk.run_command("./app plain a.spv b.spv").env("ROGUEOPT_COMPILER", &compiler));
    assert_has(&run().summary, "replaced 1 of 2 shaders");
    assert_has(&run().summary, "replaced 2 of 2 shaders (1 from the cache)");
}

#[test]
#[ignore = "needs the driver"]
fn the_compiler_takes_too_long() {
    with_compiler(&Desk::new(), "exec sleep 1000", "--timeout 0.2")
        .assert_fallback("timeout", "limit of 0.2 s");
}

#[test]
#[ignore = "needs the driver"]
fn the_result_fails_its_check() {
    // The rule is wrong on one word, which no test of the rule finds, and which the shader also names.
    let (hash, desk) = (0x1234_5678_u32, Desk::new());
    let word = hash ^ hash >> 13 ^ hash >> 26;
    desk.write("rare.rules", &format!("(rule rare (eq.s32 (xor ?x (shr ?x 13)) {hash:#x}) 0)"));
    let body =
        format!("uint x = u[i]; u[i] = (x ^ x >> 13) == {hash}u ? 7 : 9; u[i + 1] = x == {word}u ? 3 : 5;");
    desk.shader("a", 32, &body);
    // With no solver on the PATH, the rule is only tested.
    let run =
        desk.finish(desk.run_command("--rules rare.rules -- ./app plain a.spv").env("PATH", "/nonexistent"));
    run.assert_fallback("failed-check", "fails its check");
}

#[test]
#[ignore = "needs the driver"]
fn the_check_barely_reaches_the_code() {
    let desk = Desk::new();
    // No square leaves 3 when it is divided by 4.
    desk.shader(
        "a",
        32,
        "uint x = u[i]; if ((x * x & 3u) == 3u) { for (uint k = 1; k < 9; k++) u[x * k] += x / k; }",
    );
    desk.run("./app plain a.spv").assert_fallback("barely-checked", "the check");
}

#[test]
#[ignore = "needs the driver"]
fn the_result_is_worse() {
    let desk = Desk::new();
    // The naive lowering spends a group on each modifier.
    let steps = "x = abs(x) * -y + abs(y); y = -abs(y) * x;".repeat(8);
    let load = "float x = uintBitsToFloat(u[0]), y = uintBitsToFloat(u[1]);";
    desk.shader("a", 32, &format!("{load} {steps} u[0] = floatBitsToUint(x);"));
    desk.run("-O0 -- ./app plain a.spv").assert_fallback("worse", "worse than Mesa's");
    desk.run("-O0 --keep-worse -- ./app plain a.spv").assert_replaced();
}

#[test]
#[ignore = "needs the driver"]
fn run_itself_is_killed_or_stuck_or_refuses_the_key() {
    let desk = Desk::new();
    let mesa = desk.run("--mesa -- ./app plain a.spv").pipelines;
    assert_ne!(mesa, desk.run("./app plain a.spv").pipelines);
    for script in [
        "kill -KILL $PPID; ./app plain a.spv",
        "kill -STOP $PPID; ROGUEOPT_WAIT_MS=200 ./app plain a.spv; kill -CONT $PPID",
        "ROGUEOPT_KEY=00000000000000000000000000000000 ./app plain a.spv",
    ] {
        let output = desk.run_command("sh -c").arg(script).output().unwrap();
        assert_eq!(pipelines(&output), mesa, "{script}");
    }
}
