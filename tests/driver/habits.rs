//! The hook puts up with what applications do to their own process.

use std::fs;
use std::process::Command;

use crate::support::{Desk, succeed};

#[test]
#[ignore = "needs the driver"]
fn threads_signals_closed_streams_and_lost_rights_make_no_difference() {
    let desk = Desk::new();
    for habit in ["plain", "threads", "children", "timer", "closed", "nobody"] {
        let run = desk.run(&format!("--cache-size 0 -- ./app {habit} a.spv"));
        assert_eq!(run.assert_replaced()["uses"], run.pipelines.len(), "{habit}");
    }
}

#[test]
#[ignore = "needs the driver"]
fn each_thread_gets_the_code_of_its_own_shader() {
    let desk = Desk::new();
    (1..6).for_each(|terms| desk.shader(&format!("s{terms}"), 32, &"u[i] = u[u[i]] * 3 + 1;".repeat(terms)));
    let sizes = |habit: &str| {
        let run = desk.run(&format!("--cache-size 0 -- ./app {habit} s1.spv s2.spv s3.spv s4.spv s5.spv"));
        assert!(run.shaders.iter().all(|shader| shader["compiler"] == "rogueopt"), "{}", run.summary);
        let mut sizes: Vec<u64> =
            run.pipelines.iter().map(|pipeline| pipeline["Code size"].as_u64().unwrap()).collect();
        sizes.sort();
        sizes
    };
    let expected: Vec<u64> = sizes("plain").into_iter().flat_map(|size| [size; 16]).collect();
    assert_eq!(sizes("threads"), expected);
}

#[test]
#[ignore = "needs the driver"]
fn with_no_descriptor_left_a_shader_keeps_mesas_code() {
    let desk = Desk::new();
    let mesa = desk.run("--mesa -- ./app plain a.spv").pipelines;
    assert_eq!(desk.run("./app no-files a.spv").pipelines, mesa);
}

#[test]
#[ignore = "needs the driver"]
fn a_folder_that_cannot_be_written_only_loses_the_cache() {
    let desk = Desk::new();
    desk.write("home/cache", "a file, where the folder should be");
    desk.finish(desk.run_command("./app plain a.spv").env("TMPDIR", "/nonexistent")).assert_replaced();
}

#[test]
#[ignore = "needs the driver, and Debian's locales"]
fn a_decimal_comma_or_a_coloured_terminal_does_not_change_a_request() {
    let desk = Desk::new();
    fs::create_dir(desk.path("locales")).unwrap();
    succeed(Command::new("localedef").args(["-i", "de_DE", "-f", "ISO-8859-1"]).arg(desk.path("locales/de")));
    desk.run("./app plain a.spv").assert_replaced();
    let mut command = desk.run_command("./app locale a.spv");
    command.env("LOCPATH", desk.path("locales")).env("LC_ALL", "de").env("PCO_COLOR", "on");
    assert_eq!(desk.finish(&mut command).assert_replaced()["cached"], true);
}
