//! What a profile unlocks, and for whom.

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use tempfile::TempDir;

use super::{allows, board, selftest, spoil};
use crate::hoist::Hoist;
use crate::isa::{Form, Forms};
use crate::selftest::child::{Code, Run};
use crate::selftest::{Permit, Profile, Report, Subject};

/// An attested form fails, and one that is not attested passes.
static REPORT: LazyLock<Report> = LazyLock::new(|| {
    selftest(&board(), Forms::attested() | Form::Rotate, |_, code, run| {
        if allows(code, Form::ShortHeader) {
            spoil(run);
        }
    })
});

fn saved(subject: &Subject, report: &Report) -> (TempDir, PathBuf) {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("profiles/board.json");
    Profile::replacing(&path, subject, report).save(&path).unwrap();
    (folder, path)
}

#[track_caller]
fn assert_refused(permit: Permit, forms: Forms, why: &str) {
    let message = permit.warning.unwrap().message;
    assert!(message.contains(why) && message.ends_with("unlocks nothing"), "{message}");
    assert_eq!((permit.forms, permit.hoist), (forms, Hoist::None));
}

#[test]
fn a_profile_gives_just_the_forms_that_passed() {
    let (_folder, path) = saved(&board(), &REPORT);
    let forms = (Forms::attested() | Form::Rotate) - Form::ShortHeader;
    assert_eq!(
        Permit::read(&path, || Ok(board())),
        Permit { forms, hoist: Hoist::All, keeps_mesa: false, warning: None }
    );
    fs::remove_file(&path).unwrap();
    let unproven = Permit { forms: Forms::attested(), hoist: Hoist::None, keeps_mesa: false, warning: None };
    assert_eq!(Permit::read(&path, || unreachable!()), unproven);
}

#[test]
fn a_profile_of_a_virtual_or_another_device_unlocks_nothing() {
    for other in [Subject { is_virtual: true, ..board() }, Subject { device: "other".to_owned(), ..board() }]
    {
        let (_folder, path) = saved(&other, &REPORT);
        assert_refused(Permit::read(&path, || Ok(board())), Forms::attested(), "is for another device");
    }
}

#[test]
fn another_driver_unlocks_nothing_and_gets_no_failed_form_back() {
    let (_folder, path) = saved(&Subject { driver: "old".to_owned(), ..board() }, &REPORT);
    let permit = Permit::read(&path, || Ok(board()));
    assert_refused(permit, Forms::attested() - Form::ShortHeader, "is for another driver, old");
}

#[test]
fn a_damaged_profile_or_one_of_another_version_unlocks_nothing() {
    let (_folder, path) = saved(&board(), &REPORT);
    let whole = fs::read_to_string(&path).unwrap();
    let assert_unlocks_nothing = |bytes: &[u8], why| {
        fs::write(&path, bytes).unwrap();
        assert_refused(Permit::read(&path, || Ok(board())), Forms::attested(), why);
    };
    assert_unlocks_nothing(whole.replace("\"version\": 1", "\"version\": 0").as_bytes(), "has version 0");
    assert_unlocks_nothing(whole.replace("rotate", "documented").as_bytes(), "is damaged");
    for at in 0..whole.len() {
        let mut flipped = whole.clone().into_bytes();
        flipped[at] ^= 1;
        assert_unlocks_nothing(&flipped, "");
        assert_unlocks_nothing(&whole.as_bytes()[..at], "is damaged");
    }
}

/// A self-test of an attested form and of another, with harm to our code for a shader that tries neither.
fn partial(harm: fn(&mut Run)) -> Report {
    selftest(&board(), Forms::from(Form::Rotate) | Form::FreeMove, |shader, code, run| {
        if shader == "loops.comp" && code != Code::Mesa {
            harm(run);
        }
    })
}

fn fall_back(run: &mut Run) {
    run.binary = Err("it kept Mesa's code".to_owned());
}

#[test]
fn only_attested_forms_are_unlocked_unless_together_has_passed() {
    let (_folder, path) = saved(&board(), &partial(fall_back));
    let permit = Permit::read(&path, || Ok(board()));
    assert_eq!((permit.forms, permit.keeps_mesa), (Form::FreeMove.into(), false));
}

#[test]
fn code_that_is_wrong_with_no_form_is_not_used_until_together_passes() {
    let (_folder, path) = saved(&board(), &REPORT);
    let keeps_mesa_after = |harm| {
        Profile::replacing(&path, &board(), &partial(harm)).save(&path).unwrap();
        Permit::read(&path, || Ok(board())).keeps_mesa
    };
    assert_eq!([spoil, fall_back, |_: &mut Run| ()].map(keeps_mesa_after), [true, true, false]);
}
