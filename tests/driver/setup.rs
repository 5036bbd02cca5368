//! `rogueopt driver`, short of building Mesa, which CI does before these tests.

use std::fs;
use std::process::Command;

use crate::support::{DRIVER, Desk, assert_has, succeed, text};

fn failure(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    text(&output.stdout) + &text(&output.stderr)
}

#[test]
fn without_a_driver_status_and_run_name_the_setup() {
    let desk = Desk::bare();
    for words in ["driver status", "run --virtual true"] {
        assert_has(&failure(&mut desk.rogueopt(words)), "`rogueopt driver setup`");
    }
    assert!(!desk.path("home").exists());
}

#[test]
fn missing_packages_are_named_and_not_installed() {
    let desk = Desk::bare();
    fs::create_dir(desk.path("bin")).unwrap();
    desk.script("bin/apt-get", r#"echo "$@" >> "$ROGUEOPT_HOME/calls""#);
    desk.script("bin/sudo", r#"exec "$@""#);
    let setup = |words| failure(desk.rogueopt(words).env("PATH", desk.path("bin")));
    let calls = || fs::read_to_string(desk.path("home/calls")).unwrap();

    let message = setup("driver setup");
    for part in
        ["ninja", "LLVM", "apt-get install --no-install-recommends gcc", "ninja-build", "--install-packages"]
    {
        assert_has(&message, part);
    }
    assert!(!calls().contains("install"));
    setup("driver setup --install-packages");
    assert_has(&calls(), "update -q\ninstall --no-install-recommends gcc");
}

#[test]
#[ignore = "needs Mesa's build packages"]
fn a_source_that_the_patch_does_not_fit_is_refused_plainly() {
    let desk = Desk::bare();
    desk.write("mesa/VERSION", "25.0.7\n");
    let setup = |source: &str| failure(&mut desk.rogueopt(&format!("driver setup --source {source}")));
    assert_has(&setup("mesa"), "is not Mesa's source");
    assert_has(&setup("absent"), "cannot read absent");

    desk.write("mesa/src/imagination/meson.build", "");
    succeed(&mut desk.command("tar".as_ref(), "czf mesa.tar.gz mesa"));
    for source in ["mesa", "mesa.tar.gz"] {
        assert_has(&setup(source), "rogueopt's patch does not fit Mesa 25.0.7");
    }
    assert_eq!(fs::read_dir(desk.path("mesa")).unwrap().count(), 2);
}

#[test]
#[ignore = "needs the driver"]
fn a_second_setup_does_nothing() {
    let desk = Desk::new();
    let output = succeed(desk.rogueopt("driver setup").env("PATH", "/nonexistent"));
    assert!(text(&output.stderr).starts_with("The driver is up to date: Mesa 26."));
}

#[test]
#[ignore = "needs the driver"]
fn a_driver_with_another_patch_is_not_used() {
    let desk = Desk::bare();
    fs::create_dir_all(desk.path("home/driver")).unwrap();
    succeed(desk.command("cp".as_ref(), "-r -t home/driver").arg(DRIVER.join("lib")));
    succeed(&mut desk.rogueopt("run --virtual true"));
    let record = fs::read_to_string(desk.path("home/driver/lib/installed.json")).unwrap();
    desk.write("home/driver/lib/installed.json", &record.replace("\"patches\": \"", "\"patches\": \"0"));
    assert_has(&failure(&mut desk.rogueopt("run --virtual true")), "built for another rogueopt");
}

#[test]
#[ignore = "needs the driver"]
fn the_printed_patch_makes_the_tree_that_setup_builds() {
    let desk = Desk::bare();
    succeed(desk.command("cp".as_ref(), "-r -T").arg(DRIVER.join("originals")).arg("mesa"));
    desk.write("all.patch", &text(&succeed(&mut desk.rogueopt("driver patch")).stdout));
    succeed(
        &mut desk.command("patch".as_ref(), "-p1 --fuzz=0 --no-backup-if-mismatch -d mesa -i ../all.patch"),
    );
    let files = walkdir::WalkDir::new(desk.path("mesa/src/imagination")).into_iter().flatten();
    let files: Vec<_> = files.map(|entry| entry.into_path()).filter(|path| path.is_file()).collect();
    assert!(files.iter().any(|path| path.ends_with("rogueopt/rogueopt.c")));
    for path in files {
        let built = DRIVER.join("mesa").join(path.strip_prefix(desk.path("mesa")).unwrap());
        assert!(fs::read(&path).unwrap() == fs::read(built).unwrap(), "{}", path.display());
    }
}
