//! No output loses data, however the shell has joined the files.

#![cfg(unix)]

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::support::{Sandbox, assert_has, two_shaders};

const SUM: &str = "fadd %0, vi0, vi1\nuvsw.write %0, 0\n";
const RULE: &str = "(rule my-twice-not (not (not ?x)) ?x)";

fn with_sum() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("sum.pco", SUM);
    sandbox
}

/// The status and the messages of a shell's command line that starts with `rogueopt`.
fn shell(sandbox: &Sandbox, arguments: &str) -> (Option<i32>, String) {
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", &format!("\"$0\" {arguments}"), env!("CARGO_BIN_EXE_rogueopt")]);
    let output = shell.current_dir(sandbox.path(".")).output().unwrap();
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn a_stream_is_added_to() {
    let sandbox = with_sum();
    let listing = sandbox.succeed(&["compile", "sum.pco", "--emit", "asm"]);
    symlink("/dev/stdout", sandbox.path("link")).unwrap();
    for output in ["/dev/stdout >> f", "link >> f", "/dev/stderr 2>> f", "/dev/fd/3 3>> f", "link | cat >> f"]
    {
        sandbox.write("f", "old\n");
        assert_eq!(shell(&sandbox, &format!("compile sum.pco --emit asm -o {output}")).0, Some(0));
        assert_eq!(sandbox.read("f"), format!("old\n{listing}").as_bytes(), "{output}");
    }
    assert_eq!(shell(&sandbox, "compile sum.pco --json -o /dev/null > /dev/null").0, Some(0));
    sandbox.run(2, &["compile", "sum.pco", "--json", "-o", "/dev/stdout"]);
}

#[test]
fn no_input_is_written_over_by_any_name() {
    let sandbox = with_sum();
    let baseline = sandbox.succeed(&["compare", "sum.pco", "--json"]);
    sandbox.write("old.json", &baseline).write("mine/one.rules", RULE);
    symlink("sum.pco", sandbox.path("soft")).unwrap();
    fs::hard_link(sandbox.path("sum.pco"), sandbox.path("hard")).unwrap();
    for arguments in [
        "compile sum.pco -o soft",
        "compile sum.pco -o hard",
        "compile - -o sum.pco < sum.pco",
        "compile /dev/stdin -o hard < soft",
        "compile sum.pco --emit ir >> sum.pco",
        "compile sum.pco -o /dev/fd/3 3>> hard",
        "compile sum.pco --rules mine -o mine/one.rules",
        "compile sum.pco --rules mine/one.rules -o mine/one.rules",
        "compare sum.pco --baseline old.json --html old.json",
    ] {
        let (status, message) = shell(&sandbox, arguments);
        assert_eq!(status, Some(1), "{arguments}");
        assert_has(&message, &["it is the input"]);
    }
    for (name, contents) in
        [("sum.pco", SUM), ("hard", SUM), ("old.json", &baseline), ("mine/one.rules", RULE)]
    {
        assert_eq!(sandbox.read(name), contents.as_bytes());
    }
}

#[test]
fn two_outputs_do_not_share_a_file() {
    let sandbox = with_sum();
    sandbox.write("f", "old").write("two.log", two_shaders());
    for arguments in ["compile sum.pco --json -o f >> f", "compare sum.pco --html f >> f"] {
        assert_has(&shell(&sandbox, arguments).1, &["standard output goes there too"]);
        assert_eq!(sandbox.read("f"), b"old");
    }
    fs::create_dir(sandbox.path("out")).unwrap();
    symlink("vertex.ir", sandbox.path("out/fragment.ir")).unwrap();
    assert_has(&sandbox.fail(&["compile", "two.log", "--emit", "ir", "-o", "out"]), &["also the output"]);
    assert_has(&String::from_utf8_lossy(&sandbox.read("out/vertex.ir")), &["stage vertex"]);
}

#[test]
fn a_file_keeps_its_mode_and_a_dangling_link_stays_a_link() {
    let sandbox = with_sum();
    symlink("real", sandbox.path("link")).unwrap();
    sandbox.succeed(&["compile", "sum.pco", "-o", "link"]);
    for mode in [0o600, 0o775] {
        fs::set_permissions(sandbox.path("real"), Permissions::from_mode(mode)).unwrap();
        sandbox.succeed(&["compile", "sum.pco", "-o", "link"]);
        assert_eq!(sandbox.path("real").metadata().unwrap().permissions().mode() & 0o777, mode);
    }
    assert!(sandbox.path("link").is_symlink());
}
