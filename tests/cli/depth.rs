//! Shaders that nest as deep as the limit allows.

use rogueopt::{Level, Options};

use crate::support::{Sandbox, assert_has};

const LIMIT: usize = 1200;

/// A switch as Mesa lowers it: each case lies in the `else` of the one before.
fn switch(cases: usize) -> String {
    let case = |at| format!("bcmp.u32.e %{at}, vi0, {at}\nif (%{at}) {{\nuvsw.write vi1, 0\n}} else {{\n");
    (0..cases).map(case).collect::<String>() + "uvsw.write vi2, 0\n" + &"}\n".repeat(cases)
}

#[test]
fn the_library_needs_little_of_its_callers_stack() {
    let work = || {
        let options = Options::default().level(Level::O1).verify(false);
        let shader = rogueopt::read(switch(LIMIT), &options).unwrap().remove(0).unwrap().clone();
        assert_eq!(shader.to_string().matches("else").count(), LIMIT);
        assert_has(&format!("{shader:?}"), &["Vertex"]);
        let compiled = rogueopt::compile(&shader, &options).unwrap();
        assert!(rogueopt::verify(&shader, compiled.binary(), &options).unwrap().conclusive);
    };
    std::thread::Builder::new().stack_size(64 << 10).spawn(work).unwrap().join().unwrap();
}

#[test]
fn worker_threads_reach_the_limit_and_one_more_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("at.pco", switch(LIMIT)).write("past.pco", switch(LIMIT + 1));
    let (table, errors) = sandbox.run(1, &["compare", "at.pco", "past.pco", "-O0", "--no-verify"]);
    assert_has(&table, &["at.pco"]);
    assert_has(&errors, &["past.pco", "nest more than 1200 deep"]);
    assert!(!errors.contains("at.pco"), "{errors}");
}

#[test]
#[cfg(target_os = "linux")]
fn without_room_for_a_large_stack_only_deep_shaders_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("shallow.pco", switch(3)).write("deep.pco", switch(LIMIT));
    for command in ["compile shallow.pco", "compile deep.pco", "compare shallow.pco deep.pco"] {
        let script = format!("ulimit -v 100000 && exec \"$0\" {command}");
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_rogueopt")]).current_dir(sandbox.path(""));
        let output = shell.env("RAYON_NUM_THREADS", "2").output().unwrap();
        let (report, errors) =
            (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        assert_eq!(output.status.code(), Some(command.contains("deep").into()), "{command}: {errors}");
        assert_eq!(report.contains("passed"), command.contains("shallow"), "{command}: {report}");
        assert_eq!(
            errors.contains("nest more than 128 deep"),
            command.contains("deep"),
            "{command}: {errors}"
        );
    }
}
