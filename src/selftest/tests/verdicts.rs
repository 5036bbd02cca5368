//! What is blamed for which harm, and what never counts as a pass.

use std::cell::Cell;

use super::{Board, allows, board, selftest, spoil};
use crate::hoist::Hoist;
use crate::isa::{Form, Forms};
use crate::selftest::child::{Code, Run};
use crate::selftest::{Report, Selftest, Subject};

/// Two forms of compute shaders, and two of a fragment shader, of which one needs the other.
const FEW: &str = "phase1-arithmetic,rotate,derivative-beside-work,phase1-derivative";

fn few(harm: impl Fn(&str, Code, &mut Run)) -> Report {
    selftest(&board(), FEW.parse().unwrap(), harm)
}

/// With harm to all code of some kind.
fn few_with(harm: fn(&mut Run), applies: impl Fn(Code) -> bool) -> Report {
    few(|_, code, run| {
        if applies(code) {
            harm(run);
        }
    })
}

/// The results of the four forms, in that order, and of them together.
fn results(report: &Report) -> String {
    let row = |name| report.forms.iter().find(|row| row.name == name).unwrap();
    let rows = FEW.split(',').map(row).chain([&report.together]);
    rows.map(|row| row.result.to_string()).collect::<Vec<_>>().join(", ")
}

#[test]
fn a_sound_board_passes_just_what_was_asked_for() {
    let report = few(|_, _, _| ());
    assert_eq!((report.passed(), report.is_clean()), (FEW.parse().unwrap(), true));
}

#[test]
fn one_wrong_bit_or_a_lost_device_fails_its_form_alone() {
    let lose = |run: &mut Run| run.outcomes = Err("lost".to_owned());
    for harm in [spoil, lose] {
        let report = few_with(harm, |code| allows(code, Form::Rotate));
        assert_eq!(results(&report), "passed, failed, passed, passed, passed");
        assert!(!report.is_clean());
    }
}

#[test]
fn what_follows_a_hang_that_lasts_is_not_blamed() {
    let is_stuck = Cell::new(false);
    let report = few(|_, code, run| {
        is_stuck.set(is_stuck.get() || allows(code, Form::Phase1Derivative));
        if is_stuck.get() {
            run.outcomes = Err("it had not ended".to_owned());
        }
    });
    assert_eq!(results(&report), "passed, inconclusive, passed, failed, inconclusive");
}

#[test]
fn a_form_is_not_tried_without_the_one_that_it_needs() {
    let report = few_with(spoil, |code| allows(code, Form::DerivativeBesideWork));
    assert_eq!(results(&report), "passed, passed, failed, not run, passed");
}

#[test]
fn agreement_is_no_pass_without_our_binary_and_the_form_in_it() {
    let lack_form = |run: &mut Run| run.binary.as_mut().unwrap().forms = Forms::NONE;
    let fall_back = |run: &mut Run| run.binary = Err("it kept Mesa's code".to_owned());
    for harm in [lack_form, fall_back] {
        let report = few_with(harm, |code| allows(code, Form::Rotate));
        assert_eq!(results(&report), "passed, inconclusive, passed, passed, passed");
    }
}

#[test]
fn a_device_that_writes_nothing_passes_nothing() {
    let report = few(|_, _, run| {
        run.outcomes.iter_mut().flatten().for_each(|outcome| outcome.buffers[1].fill(0xdead_beef))
    });
    assert!(!report.has_verdict() && !report.is_clean() && report.probes.is_empty());
}

#[test]
fn a_device_that_does_not_open_is_an_error() {
    let dead =
        Board(|_: &str, _: Code, run: &mut Run| run.outcomes = Err("Vulkan finds no device".to_owned()));
    let error = Selftest::new(&dead, &board()).run(Forms::documented(), Hoist::All, &|_| ()).unwrap_err();
    assert!(error.message.ends_with("Vulkan finds no device"));
}

#[test]
fn a_form_that_fails_only_in_another_shader_is_found_together() {
    let report = few(|shader, code, run| {
        if shader == "derivatives.frag" && allows(code, Form::Rotate) {
            spoil(run);
        }
    });
    assert_eq!(results(&report), "passed, failed, passed, passed, passed");
    assert!(report.to_string().contains("derivatives.frag: 1 of 1024 words are wrong; word 3 of lane 255"));
}

#[test]
fn of_two_forms_that_clash_the_later_fails() {
    let clash = |code| allows(code, Form::Phase1Arithmetic) && allows(code, Form::Rotate);
    let report = few_with(spoil, clash);
    assert_eq!(results(&report), "passed, failed, passed, passed, passed");
}

#[test]
fn no_form_is_blamed_for_code_that_is_wrong_without_it() {
    let report = few(|shader, code, run| {
        if shader == "rotations.comp" && code != Code::Mesa {
            spoil(run);
        }
    });
    assert_eq!(results(&report), "passed, inconclusive, passed, passed, failed");
}

#[test]
fn a_level_of_hoisting_passes_only_in_every_stage_and_with_all_its_parts() {
    let levels = |harm: fn(&mut Run), harmed: &str, level: Hoist| {
        let report = few(|shader, code, run| {
            if shader == harmed && matches!(code, Code::Ours(_, hoist) if hoist == level) {
                harm(run);
            }
        });
        assert_eq!(results(&report), "passed, passed, passed, passed, passed");
        format!("{}: {}, {}", report.passed_hoist(), report.hoisting[0].result, report.hoisting[1].result)
    };
    let lack_preamble = |run: &mut Run| run.binary.as_mut().unwrap().hoist = Hoist::Loads;
    assert_eq!(levels(|_| (), "", Hoist::All), "all: passed, passed");
    assert_eq!(levels(spoil, "uniforms.frag", Hoist::All), "loads: passed, failed");
    assert_eq!(levels(lack_preamble, "uniforms.comp", Hoist::All), "loads: passed, inconclusive");
    assert_eq!(levels(spoil, "uniforms.vert", Hoist::Loads), "none: failed, not run");
}

#[test]
fn draws_never_pass_on_the_virtual_gpu() {
    let report = selftest(&Subject { is_virtual: true, ..board() }, FEW.parse().unwrap(), |_, _, _| ());
    assert_eq!(results(&report), "passed, passed, not run, not run, passed");
    assert!(report.is_clean());
}

#[test]
fn forms_of_which_none_can_be_tried_are_an_error() {
    let virtual_gpu = Subject { is_virtual: true, ..board() };
    for (form, subject, why) in [
        (Form::RareShift, board(), "rogueopt does not emit it"),
        (Form::Phase1Derivative, board(), "which has not passed"),
        (Form::AluBesideOutput, virtual_gpu, "the virtual GPU does not draw"),
    ] {
        let sound = Board(|_: &str, _: Code, _: &mut Run| ());
        let error = Selftest::new(&sound, &subject).run(form.into(), Hoist::All, &|_| ()).unwrap_err();
        assert!(error.message.ends_with(why), "{error}");
    }
}

#[test]
fn our_code_for_the_probes_must_end_and_agree_but_for_the_bits_of_a_nan() {
    let together = |harm: fn(&mut Run)| {
        let report = few(|shader, code, run| {
            if shader == "probes.comp" {
                run.outcomes.as_mut().unwrap()[0].buffers[1][0] = f32::NAN.to_bits();
                if code != Code::Mesa {
                    harm(run);
                }
            }
        });
        report.together.result.to_string()
    };
    assert_eq!(together(|run| run.outcomes = Err("lost".to_owned())), "failed");
    assert_eq!(together(spoil), "failed");
    assert_eq!(together(|run| run.outcomes.as_mut().unwrap()[0].buffers[1][0] = 0), "failed");
    assert_eq!(together(|run| run.outcomes.as_mut().unwrap()[0].buffers[1][0] = u32::MAX), "passed");
    assert_eq!(together(|run| run.binary = Err("it kept Mesa's code".to_owned())), "inconclusive");
}

#[test]
fn a_probe_that_contradicts_the_compiler_is_shown() {
    let report = few(|shader, code, run| {
        if shader == "probes.comp" {
            let sum = if code == Code::Mesa { 0x00c0_0000 } else { 7 };
            run.outcomes.as_mut().unwrap()[0].buffers[1][..2].copy_from_slice(&[sum, 0]);
        }
    });
    assert!(report.to_string().contains(" kept; with our code: 0x00000007; rogueopt assumes: flushed\n"));
}
