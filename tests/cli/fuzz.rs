//! `fuzz`.

use crate::support::{Sandbox, assert_has};

#[test]
fn each_program_is_compiled_at_every_level_for_every_core() {
    let summary = Sandbox::new().succeed(&["fuzz", "--count", "3", "--seed", "2"]);
    assert_has(&summary, &["programs: 3, failed: 0\n", "binaries: 120,"]);
}

#[test]
fn levels_and_cores_can_be_picked() {
    let summary = Sandbox::new().succeed(&["fuzz", "--count", "5", "-O0,2", "--core", "gx6250"]);
    assert_has(&summary, &["programs: 5, failed: 0\n", "binaries: 10,"]);
    assert_has(&Sandbox::new().succeed(&["fuzz", "--count", "24", "--once"]), &["binaries: 24,"]);
}

#[test]
fn a_count_of_zero_is_bad_usage() {
    assert_has(&Sandbox::new().run(2, &["fuzz", "--count", "0"]).1, &["--count"]);
}
