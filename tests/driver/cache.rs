//! The second start needs no compiler.

use std::fs;
use std::process::Stdio;

use crate::support::{Desk, ROGUEOPT};

fn is_cached(desk: &Desk, options: &str) -> bool {
    desk.run(&format!("{options} -- ./app plain a.spv")).assert_replaced()["cached"] == true
}

#[test]
#[ignore = "needs the driver"]
fn an_entry_is_for_one_request_one_set_of_options_and_one_build() {
    let desk = Desk::new();
    desk.write("my.rules", "(rule twice-not (not (not ?x)) ?x)");
    for options in ["", "-O1", "--no-verify", "--forms documented", "--core am62", "--rules my.rules"] {
        assert_eq!([is_cached(&desk, options), is_cached(&desk, options)], [false, true], "{options}");
    }
    desk.write("my.rules", "(rule four-nots (not (not (not (not ?x)))) ?x)");
    assert!(!is_cached(&desk, "--rules my.rules"));
    assert!(!is_cached(&desk, "--cache-size 0"));

    let other_build = desk.script("compiler", "exit 1");
    let run = desk.finish(desk.run_command("./app plain a.spv").env("ROGUEOPT_COMPILER", other_build));
    run.assert_fallback("crashed", "exit status: 1");
}

#[test]
#[ignore = "needs the driver"]
fn processes_share_the_cache_and_mend_a_damaged_entry() {
    let desk = Desk::new();
    let start = || {
        desk.rogueopt("run --virtual ./app plain a.spv").stdout(Stdio::null()).stderr(Stdio::null()).spawn()
    };
    for mut run in [start(), start(), start(), start()].map(Result::unwrap) {
        assert!(run.wait().unwrap().success());
    }
    assert!(is_cached(&desk, ""));

    let entries: Vec<_> = fs::read_dir(desk.path("home/cache/shaders")).unwrap().flatten().collect();
    let [entry] = &entries[..] else { panic!("{entries:?}") };
    let text = fs::read_to_string(entry.path()).unwrap();
    fs::write(entry.path(), text.replacen("\"binary\":[", "\"binary\":[1,1,", 1)).unwrap();
    assert_eq!([is_cached(&desk, ""), is_cached(&desk, "")], [false, true]);
}

#[test]
#[ignore = "needs the driver"]
fn a_slow_shader_is_waited_for_once_and_compiled_in_the_background() {
    let desk = Desk::new();
    let held = format!("until [ -e go ]; do sleep 0.02; done; exec '{ROGUEOPT}' \"$@\"");
    let compiler = desk.script("compiler", &held);
    let run = |limit: &str, then: &str| {
        let mut command = desk.run_command(&format!("--timeout {limit} sh -c"));
        desk.finish(command.arg(format!("./app plain a.spv; {then}")).env("ROGUEOPT_COMPILER", &compiler))
    };
    // The two timeouts are entries, and the answer is the third.
    let linger = "touch go; for _ in $(seq 6000); do [ $(ls home/cache/shaders | wc -l) = 3 ] && break; sleep 0.05; done";
    for (limit, then, is_cached) in
        [("0.1", "", false), ("0.1", "", true), ("0.2", "", false), ("0.2", linger, true)]
    {
        let run = run(limit, then);
        run.assert_fallback("timeout", &format!("limit of {limit} s"));
        assert_eq!(run.shaders[0]["cached"], is_cached);
    }
    assert_eq!(run("0.2", "").assert_replaced()["cached"], true);
}
