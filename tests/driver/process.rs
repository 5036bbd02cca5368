//! The application's streams, status and signals pass through `run`.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use crate::support::{Desk, ROGUEOPT, assert_has, succeed, text};

#[test]
#[ignore = "needs the driver"]
fn streams_arguments_and_status_are_the_applications() {
    let desk = Desk::new();
    let mut command = desk.rogueopt("run --virtual sh -c");
    command.args([r#"cat; printf '%s|' "$@"; printf oops >&2; exit 42"#, "sh", "--mesa", "a b", "$x"]);
    let output = command.stdin(fs::File::open(desk.write("input", "in|")).unwrap()).output().unwrap();
    assert_eq!((output.status.code(), &*text(&output.stdout)), (Some(42), "in|--mesa|a b|$x|"));
    assert_eq!(text(&output.stderr), "oopsrogueopt: no shader reached the PowerVR driver\n");
}

#[test]
#[ignore = "needs the driver"]
fn run_dies_of_the_applications_signal_and_still_reports() {
    let desk = Desk::new();
    for (name, number) in [("SEGV", 11), ("KILL", 9), ("PIPE", 13)] {
        let script = format!("ulimit -c 0; ./app plain a.spv; kill -{name} $$");
        let output = desk.run_command("sh -c").arg(script).output().unwrap();
        assert_eq!((output.status.signal(), output.status.core_dumped()), (Some(number), false));
        assert_eq!(desk.reported()[0]["compiler"], "rogueopt");
    }
}

#[test]
#[ignore = "needs the driver"]
fn a_signal_to_run_reaches_the_application() {
    let desk = Desk::new();
    for signal in ["TERM", "HUP", "USR1", "WINCH"] {
        let script = format!("trap 'exit 7' {signal}; echo ready; for _ in $(seq 3000); do sleep 0.02; done");
        // A shell cannot trap a signal that it inherits as ignored, as under `nohup`.
        let mut command = desk.command("env".as_ref(), "--default-signal");
        command.args([ROGUEOPT, "run", "--virtual", "sh", "-c"]);
        let mut run = command.arg(script).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        BufReader::new(run.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
        succeed(Command::new("sh").args(["-c", &format!("kill -{signal} {}", run.id())]));
        assert_eq!(run.wait().unwrap().code(), Some(7), "{signal}");
    }
}

#[test]
#[ignore = "needs the driver"]
fn the_application_inherits_ignored_and_blocked_signals() {
    let desk = Desk::new();
    let settings = |ignored: &str, wrapper: &[&str]| {
        let mut command =
            desk.command("env".as_ref(), &format!("--ignore-signal={ignored} --block-signal=USR2"));
        let sets = succeed(command.args(wrapper).args(["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]));
        // The C library keeps the signals from 32 on for itself.
        let set = |line: &str| u64::from_str_radix(&line[8..], 16).unwrap() & 0x7fff_ffff;
        text(&sets.stdout).lines().map(set).collect::<Vec<_>>()
    };
    for ignored in ["HUP,CHLD", "PIPE"] {
        assert_eq!(settings(ignored, &[ROGUEOPT, "run", "--virtual"]), settings(ignored, &[]), "{ignored}");
    }
}

#[test]
#[ignore = "needs the driver"]
fn mesas_cache_is_turned_off_only_for_another_build_of_the_driver() {
    const NAME: &str = "MESA_SHADER_CACHE_DISABLE";
    let desk = Desk::new();
    desk.write("icd.json", "{}");
    let value = |words| text(&desk.run_command(words).arg(NAME).env_remove(NAME).output().unwrap().stdout);
    assert_eq!(["printenv", "--icd icd.json printenv"].map(value), ["", "true\n"]);
}

#[test]
#[ignore = "needs the driver"]
fn run_works_with_its_own_streams_closed() {
    let desk = Desk::new();
    let script =
        r#""$0" run --virtual --report report.json sh -c './app plain a.spv >/dev/null' <&- >&- 2>&-"#;
    succeed(desk.command("sh".as_ref(), "-c").args([script, ROGUEOPT]));
    assert_eq!(desk.reported()[0]["compiler"], "rogueopt");
}

#[test]
#[ignore = "needs the driver"]
fn an_application_that_ends_does_not_wait_for_the_compiler() {
    let desk = Desk::new();
    let compiler = desk.script("compiler", "touch started; exec sleep 100000");
    let script = "./app plain a.spv & until [ -e started ]; do sleep 0.02; done; kill $!";
    succeed(desk.run_command("--timeout 86400 sh -c").arg(script).env("ROGUEOPT_COMPILER", compiler));
    assert_has(desk.reported()[0]["reason"].as_str().unwrap(), "the application ended");
}

#[test]
#[ignore = "needs the driver"]
fn what_cannot_work_is_refused_before_the_application_starts() {
    let desk = Desk::new();
    desk.script("start", "touch started");
    for (words, status, message) in [
        ("./absent", 127, "cannot run ./absent"),
        ("./a.spv", 126, "cannot run ./a.spv"),
        ("--report no/report.json ./start", 1, "cannot write no/report.json"),
        ("--report home ./start", 1, "cannot write home"),
        ("--report start ./start", 1, "it is the input"),
        ("--capture a.spv ./start", 1, "cannot write a.spv"),
        ("--rules absent ./start", 1, "cannot read absent"),
    ] {
        let output = desk.rogueopt(&format!("run --virtual {words}")).output().unwrap();
        assert_eq!(output.status.code(), Some(status), "{words}");
        assert_has(&text(&output.stderr), message);
    }
    assert!(!desk.path("started").exists());
}

#[test]
#[ignore = "needs the driver, and script from util-linux"]
fn ctrl_c_at_a_terminal_reaches_the_application_once() {
    let desk = Desk::new();
    desk.script("count", "trap 'echo caught' INT; (echo ready; exec sleep 1000); sleep 0.3; exit 7");
    let mut command = desk.command("env".as_ref(), "--default-signal script -q -e /dev/null -c");
    command.arg(format!("exec '{ROGUEOPT}' run --virtual ./count")).env("SHELL", "/bin/sh");
    let mut terminal = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut screen, mut shown) = (BufReader::new(terminal.stdout.take().unwrap()), String::new());
    screen.read_line(&mut shown).unwrap();
    terminal.stdin.as_ref().unwrap().write_all(b"\x03").unwrap();
    screen.read_to_string(&mut shown).unwrap();
    assert_eq!((terminal.wait().unwrap().code(), shown.matches("caught").count()), (Some(7), 1), "{shown}");
}
