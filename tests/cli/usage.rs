//! What all commands share: help, exit statuses, colour, and how they write.

use std::fs::{self, File};
use std::process::Stdio;

use crate::assembly::{PROGRAM, assembled};
use crate::support::{Sandbox, assert_has};
use crate::verify::SUM;

/// Each way to write to standard output, in the folder of [`with_sum`].
const PRINTERS: [&[&str]; 9] = [
    &["compile", "sum.pco"],
    &["compile", "sum.pco", "--json"],
    &["compile", "sum.pco", "-o", "-"],
    &["compare", "sum.pco"],
    &["compare", "sum.pco", "--json"],
    &["compare", "sum.pco", "--html", "-"],
    &["disasm", "a.bin"],
    &["asm", "a.s", "-o", "-"],
    &["completions", "bash"],
];

/// Each way to write a file: the command, its input, and the option that names the file.
const WRITERS: [[&str; 3]; 4] = [
    ["compile", "sum.pco", "-o"],
    ["compare", "sum.pco", "--html"],
    ["disasm", "a.bin", "-o"],
    ["asm", "a.s", "-o"],
];

fn with_sum() -> Sandbox {
    let sandbox = assembled(PROGRAM);
    sandbox.write("sum.pco", SUM);
    sandbox
}

pub fn commands(sandbox: &Sandbox) -> Vec<String> {
    let help = sandbox.succeed(&["--help"]);
    let lines =
        help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = lines.filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help");
    let names: Vec<String> = names.map(str::to_owned).collect();
    assert!(names.contains(&"disasm".to_owned()), "{help}");
    names
}

#[test]
fn every_command_has_examples_and_completions() {
    let sandbox = Sandbox::new();
    let scripts = ["bash", "zsh", "fish"].map(|shell| sandbox.succeed(&["completions", shell]));
    for command in commands(&sandbox) {
        assert_has(&sandbox.succeed(&[&command, "--help"]), &["Examples:", &format!("rogueopt {command}")]);
        scripts.iter().for_each(|script| assert_has(script, &[&command, "axe-1-16m"]));
    }
}

#[test]
fn a_core_goes_by_its_name_its_bvnc_or_its_chip() {
    let sandbox = Sandbox::new();
    sandbox.write("a.pco", "fadd %0, sh0, sh1;\nmov po0, %0;\n");
    for name in ["AXE-1-16M", "33.15.11.3", "am62"] {
        let json = sandbox.json(&["compile", "a.pco", "--json", "--core", name]);
        assert_eq!(json["settings"]["core"], "axe-1-16m");
    }
}

#[test]
fn bad_usage_has_status_two() {
    let sandbox = Sandbox::new();
    assert_has(&sandbox.run(2, &[]).1, &["Usage:"]);
    assert_has(&sandbox.run(2, &["asm", "a.s"]).1, &["--output"]);
    assert_has(&sandbox.run(2, &["verify", "a.log", "--core", "mali"]).1, &["bxs-4-64", "ge8300"]);
    assert_has(&sandbox.run(2, &["verify", "a.log", "--spill-info", "r4"]).1, &["a shared register"]);
}

#[test]
fn colour_is_for_terminals_and_yields_to_no_color() {
    let sandbox = with_sum();
    for args in [&["disasm", "a.bin"][..], &["compile", "sum.pco", "--emit", "asm"], &["compile", "a.bin"]] {
        let is_coloured = |variables: &[(&str, &str)]| {
            let output = sandbox.process(args).envs(variables.iter().copied()).output().unwrap();
            [output.stdout, output.stderr].concat().contains(&0x1b)
        };
        assert!(!is_coloured(&[]));
        assert!(is_coloured(&[("CLICOLOR_FORCE", "1")]));
        assert!(!is_coloured(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]));
    }
    sandbox.command(&["disasm", "a.bin", "-o", "b.s"]).env("CLICOLOR_FORCE", "1").assert().success();
    assert_eq!(sandbox.read("b.s"), PROGRAM.as_bytes());
}

#[test]
fn a_closed_pipe_is_quiet() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let sandbox = with_sum();
    for args in PRINTERS {
        let output = sandbox.process(args).stdout(Stdio::from(writer.try_clone().unwrap())).output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(0), vec![]), "{args:?}");
    }
}

#[test]
fn a_failed_write_is_an_error_and_leaves_nothing() {
    let sandbox = with_sum();
    fs::create_dir(sandbox.path("folder")).unwrap();
    for path in ["folder", "absent/"] {
        assert_has(&sandbox.fail(&["asm", "a.s", "-o", path]), &["cannot write", path]);
    }
    for [command, input, option] in WRITERS {
        for path in ["absent/b.bin", "a.bin/b.bin"] {
            assert_has(&sandbox.fail(&[command, input, option, path]), &["cannot write", path]);
        }
    }
    assert_eq!(sandbox.list("."), ["a.bin", "a.s", "folder", "sum.pco"]);
}

#[cfg(unix)]
#[test]
fn a_write_that_fails_halfway_leaves_the_old_file() {
    let sandbox = with_sum();
    sandbox.write("page.html", "old");
    // Files may grow to one block. With the signal ignored, a longer write fails.
    let script = r#"trap '' XFSZ; ulimit -f 1; exec "$0" compare sum.pco --html page.html"#;
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", script, env!("CARGO_BIN_EXE_rogueopt")]).current_dir(sandbox.path("."));
    let output = shell.output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_has(&String::from_utf8_lossy(&output.stderr), &["cannot write page.html"]);
    assert_eq!(sandbox.read("page.html"), b"old");
    assert_eq!(sandbox.list("."), ["a.bin", "a.s", "page.html", "sum.pco"]);
}

#[test]
fn an_output_never_replaces_its_input() {
    let sandbox = with_sum();
    for [command, input, option] in WRITERS {
        let before = sandbox.read(input);
        assert_has(&sandbox.fail(&[command, input, option, &format!("./{input}")]), &["it is the input"]);
        assert_eq!(sandbox.read(input), before);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    let sandbox = with_sum();
    for args in PRINTERS {
        let full = File::options().write(true).open("/dev/full").unwrap();
        let output = sandbox.process(args).stdout(full).output().unwrap();
        assert_eq!(output.status.code(), Some(1), "{args:?}");
        assert_has(&String::from_utf8_lossy(&output.stderr), &["cannot write to standard output"]);
    }
}

#[cfg(unix)]
#[test]
fn output_goes_through_a_link_and_is_an_ordinary_file() {
    let sandbox = assembled(PROGRAM);
    sandbox.write("real.bin", "old");
    std::os::unix::fs::symlink("real.bin", sandbox.path("link.bin")).unwrap();
    sandbox.succeed(&["asm", "a.s", "-o", "link.bin"]);
    assert_eq!(sandbox.read("real.bin"), sandbox.read("a.bin"));
    let permissions = |name| sandbox.path(name).metadata().unwrap().permissions();
    assert_eq!(permissions("a.bin"), permissions("a.s"));
}

#[test]
fn input_past_a_limit_is_refused() {
    let sandbox = Sandbox::new();
    File::create(sandbox.path("huge.log")).unwrap().set_len((256 << 20) + 1).unwrap();
    File::create(sandbox.path("huge.bin")).unwrap().set_len((4 << 20) + 1).unwrap();
    assert_has(&sandbox.fail(&["verify", "huge.log"]), &["256 MiB at most"]);
    assert_has(&sandbox.fail(&["disasm", "huge.bin"]), &["4 MiB at most"]);
}
