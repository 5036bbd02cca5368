//! `verify` refuses the binary of a shader's faulty twin, where chance alone would not show the fault.

use crate::support::{Sandbox, assert_has};

const VERTEX: &str = "rogueopt-ir 1\nstage vertex\n";

/// Accepts the shader's own binary, and refuses that of the twin. Gives the verdict on the first.
#[track_caller]
fn tells_apart(right: &str, wrong: &str, effort: &str) -> String {
    assert_ne!(right, wrong);
    let sandbox = Sandbox::new();
    sandbox.write("right.ir", right).write("wrong.ir", wrong);
    for name in ["right", "wrong"] {
        sandbox.succeed(&[
            "compile",
            &format!("{name}.ir"),
            "-O0",
            "--no-verify",
            "-o",
            &format!("{name}.bin"),
        ]);
    }
    let refusal = sandbox.command(&["verify", "right.ir", "wrong.bin", "--effort", effort]).output().unwrap();
    assert!(String::from_utf8_lossy(&refusal.stderr).contains("error"), "passed:\n{wrong}");
    sandbox.succeed(&["verify", "right.ir", "right.bin", "--effort", effort])
}

/// Comparisons, and near relatives that differ from them on few operands. Each sets `%c` from `%a` and `%b`.
const RELATIVES: &[[&str; 2]] = &[
    ["%c = lt.f32 %a, %b", "%d = ge.f32 %a, %b\n%c = not %d"],
    ["%c = ge.f32 %a, 0.25", "%d = lt.f32 %a, 0.25\n%c = not %d"],
    ["%c = ne.f32 %a, %b", "%d = lt.f32 %a, %b\n%e = lt.f32 %b, %a\n%c = or %d, %e"],
    ["%c = lt.f32 %a, %b", "%c = ge.f32 %b, %a"],
    ["%c = eq.f32 %a, %b", "%c = eq.u32 %a, %b"],
    ["%c = ge.f32 %a, %b", "%n = fneg %b\n%d = fadd %a, %n\n%c = ge.f32 %d, 0"],
    ["%c = lt.s32 %a, %b", "%c = lt.u32 %a, %b"],
    ["%c = lt.u32 %a, 1000", "%c = lt.u32 %a, 999"],
    ["%c = lt.u32 %a, 1000", "%c = lt.u32 %a, 1001"],
];

#[test]
fn a_comparison_is_told_from_its_relatives() {
    for [right, wrong] in RELATIVES {
        for [a, b] in [["vi0", "vi1"], ["sh0", "sh1"]] {
            let shader = |test| {
                format!(
                    "{VERTEX}%a = input {a}\n%b = input {b}\n{test}\n%r = select %c, vi2, vi3\noutput 0, %r\n"
                )
            };
            tells_apart(&shader(right), &shader(wrong), "1");
        }
    }
}

#[test]
fn each_of_many_comparisons_meets_a_nan() {
    let shader = |faulty: Option<usize>| {
        let one = |at: usize| {
            let test = match faulty == Some(at) {
                true => format!("%d = ge.f32 %a{at}, vi1\n%c{at} = not %d"),
                false => format!("%c{at} = lt.f32 %a{at}, vi1"),
            };
            format!(
                "%a{at} = fmul sh{at}, vi0\n{test}\n%r{at} = select %c{at}, vi2, vi3\noutput {at}, %r{at}\n"
            )
        };
        VERTEX.to_owned() + &(0..100).map(one).collect::<String>()
    };
    for faulty in [0, 41, 99] {
        tells_apart(&shader(None), &shader(Some(faulty)), "1");
    }
}

#[test]
fn effort_finds_a_fault_in_the_hundredth_pass() {
    let bounds = ["%n = input sh0", "%n = shr sh0, 7", "%n = min.s32 sh0, sh1", "%n = pck.s32.rtz sh0"];
    for bound in bounds {
        let shader = |limit| {
            format!(
                "{VERTEX}{bound}\n%m = min.s32 %n, {limit}\n%r = loop %i = 0, %x = vi0 {{\n%d = ge.s32 %i, %m\n\
                 if %d {{\nbreak %x\n}}\n%y = imad %x, 3, %i\n%j = iadd %i, 1\ncontinue %j, %y\n}}\noutput 0, %r\n"
            )
        };
        tells_apart(&shader("0x7fffffff"), &shader("99"), "100");
    }
}

#[test]
fn stores_inside_loops_that_stride_by_the_number_of_workgroups_are_reached() {
    let shader = |value| {
        format!(
            "rogueopt-ir 1\nstage compute\nworkgroup-size 64\n%rows = imul sh4, sh5\n\
             loop %y = cf0 {{\n%d = ge.u32 %y, %rows\nif %d {{\nbreak\n}}\n\
             loop %x = cf1 {{\n%w = shr sh6, 9\n%e = ge.u32 %x, %w\nif %e {{\nbreak\n}}\n\
             %base = pair sh0, sh1\n%at = shl vi0, 2\n%p = offset.s %base, %at\nst.b32.global %p, {value}\n\
             %u = iadd %x, cf3\ncontinue %u\n}}\n%v = iadd %y, cf2\ncontinue %v\n}}\n"
        )
    };
    assert_has(&tells_apart(&shader("sh7"), &shader("sh8"), "1"), &["(100%) and 1 of 1 effects"]);
}

#[test]
fn an_endless_loop_with_effects_is_inconclusive() {
    let sandbox = Sandbox::new();
    let shader =
        "rogueopt-ir 1\nstage compute\nworkgroup-size 1024\nloop {\n%x = shared.add cf8, 1\ncontinue\n}\n";
    assert_has(&sandbox.write("a.ir", shader).run(0, &["compile", "a.ir"]).1, &["inconclusive"]);
}
