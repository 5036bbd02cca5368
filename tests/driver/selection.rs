//! The ways to find the shader behind a wrong picture.

use std::fs::File;

use crate::support::{Desk, Run, assert_has, succeed, text};

const APP: &str = "./app plain a.spv b.spv c.spv";

/// A desk with three shaders, and their names.
fn three() -> (Desk, Vec<String>) {
    let desk = Desk::new();
    desk.shader("b", 32, "u[i] = u[u[i]] * 3 + 1;");
    desk.shader("c", 32, "u[i] = u[u[u[i]] / 7] + u[u[i + 5]];");
    let names = replaced(&desk.run(APP));
    assert_eq!(names.len(), 3);
    (desk, names)
}

fn replaced(run: &Run) -> Vec<String> {
    let ours = run.shaders.iter().filter(|shader| shader["compiler"] == "rogueopt");
    ours.map(|shader| shader["name"].as_str().unwrap().to_owned()).collect()
}

#[test]
#[ignore = "needs the driver"]
fn names_pick_shaders() {
    let (desk, names) = three();
    let with = |options: &str| replaced(&desk.run(&format!("{options} -- {APP}")));
    assert_eq!(with(&format!("--only {},{}", names[0], names[1])), names[..2]);
    assert_eq!(with(&format!("--skip {}", names[0].rsplit_once('-').unwrap().0)), names[1..]);
    assert_eq!(with(&format!("--only compute --skip {}", names[2])), names[..2]);

    desk.run("--mesa -- ./app plain a.spv").assert_fallback("not-selected", "--mesa");
    let run = desk.run("--only comp -- ./app plain a.spv");
    run.assert_fallback("not-selected", "--only");
    assert_has(&run.summary, "no shader is named `comp`");
}

#[test]
#[ignore = "needs the driver"]
fn the_drivers_own_shaders_are_replaced_only_on_request() {
    let desk = Desk::new();
    assert!(desk.run("./app plain").shaders.is_empty());
    let names = replaced(&desk.run("--internal -O1 -- ./app plain"));
    assert!(!names.is_empty() && names.iter().all(|name| name.starts_with("driver-")), "{names:?}");
}

#[test]
#[ignore = "needs the driver"]
fn bisection_asks_a_script_and_ends_at_the_shader() {
    let (desk, names) = three();
    for (shader, name) in desk.reported().iter().zip(&names) {
        // The application "goes wrong" if it gets this shader's new code.
        let size = &shader["optimized"]["bytes"];
        desk.script("wrong", &format!("! {APP} | grep -q '\"Code size\": {size},'"));
        let mut command = desk.rogueopt("run --virtual --bisect");
        let output = succeed(command.args(["exit $ROGUEOPT_STATUS", "--", "./wrong"]));
        assert_eq!(text(&output.stdout), format!("{name}\n"));
    }
    for (script, message) in
        [("true", "nothing to find"), ("false", "with Mesa's code too"), ("./absent", "no verdict")]
    {
        let output = desk.rogueopt(&format!("run --virtual --bisect {script} -- {APP}")).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert_has(&text(&output.stderr), message);
    }
}

#[test]
#[ignore = "needs the driver"]
fn bisection_asks_the_user() {
    let (desk, names) = three();
    // All three, none, the first, the first two, and the second alone.
    let answers = File::open(desk.write("answers", "n\ny\nwhat?\nYes\nno\nn\n")).unwrap();
    let output = succeed(desk.rogueopt(&format!("run --virtual --bisect -- {APP}")).stdin(answers));
    assert!(text(&output.stdout).ends_with(&format!("\n{}\n", names[1])));
    assert_has(&text(&output.stderr), "is enough to go wrong");
}
