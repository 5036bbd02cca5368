use super::groups;
use crate::isa::{Field, Forms, Phase};

fn check(text: &str, forms: Forms) -> Result<(), String> {
    groups(text)[0].check(forms)
}

#[test]
fn attested_forms_pass() {
    for text in [
        "r0 = fmul sh0, r1 ; r2 = fadd sh1, r3",
        "r0 = fmad sh0, r1, cf2 ; r2 = r5@s3",
        "ft0 = fmul r0, r1 ; ft1 = mbyp r2 ; tst.l.f32 ft0, ft1 ; r3 = movc ft0, ft1",
        "ft0, fte = add64_32 r3, r4, 8 ; vi0, vi1 = movc.always ft0, ft0, fte, fte ; st vi0..1, vi2@s4",
        "ft4 = logical.and.mska r2, 0xffffffff, #0xc0 ; r4, p0 = shift.shr ft4, 6",
        "rpt4 po0 = pck.u8888.scale r0",
        "rpt4 r0 = mbyp r1",
    ] {
        assert_eq!(check(text, Forms::attested()), Ok(()), "{text}");
    }
}

#[test]
fn forms_known_only_from_the_manual_are_not_attested() {
    for text in [
        "r0 = fmul r0, r1 ; r2 = fmad r0, r1, 1.0",
        "r0 = fdsx r0 ; r1 = fdsx r1",
        "ft0 = fmul r0, r1 ; w0 = movc.always ft0, ft0 ; uvsw.write 0, w0",
        "ft0 = mbyp r0 ; ft1 = mbyp r1 ; r0 = movc.always ft0, ft0 ; st r4..5@s4, r6@s5",
        "r0 = fmul r0, r1 ; r2 = fmul r2, r3",
        "r0 = fmul sh0, r1 ; r2 = fmul cf2, r3",
        "bits.lsl 0, 3, r1 ; r0 = logical.or ft2, r2",
        "r1 = bits.cbs 0, 0, r1 ; r0 = logical.or ft2, r2",
        "r0 = shift.rol r1, 3",
    ] {
        assert_eq!(check(text, Forms::documented()), Ok(()), "{text}");
        assert!(check(text, Forms::attested()).unwrap_err().ends_with("not attested"), "{text}");
    }
}

#[test]
fn each_rule_refuses_with_its_reason() {
    for (text, reason) in [
        ("r0 = fadd sr51, r1", "s0 cannot read sr51"),
        ("r0 = fadd r0, po1", "s1 cannot read po1"),
        ("i0 = mbyp r0", "internal register"),
        ("sc1 = mbyp r0", "cannot be written"),
        ("r0 = mbyp r1 ; r0 = mbyp r2", "both outputs write r0"),
        ("idx0 = mbyp r1 ; cf0[idx0] = mbyp r2", "idx0 is written in the group"),
        ("r0 = fmad r1, r2, _", "reads s2, which is empty"),
        ("r0 = mbyp r1 ; r2 = _@s5", "is0 selects s5"),
        ("r0 = frcp r1 ; ft1 = mbyp r2", "frcp cannot share"),
        ("r0 = frcp r1 {w1=r2}", "no move can go beside frcp"),
        ("r0 = ld r2..3 ; r5 = r6@s1", "no move can go beside ld"),
        ("ft0 = mbyp r2 ; movc.always ft0, ft0 ; r0 = ld r2..3", "ld cannot share"),
        ("ft0 = mbyp r1 ; r0 = movc ft0, r1", "needs a test"),
        ("ft0 = mbyp r1 ; ft1 = mbyp r2 ; r0 = pck.u32 ft1", "a pack reads ft0 or fte"),
        ("ft0 = mbyp r1 ; p0 = tst.e.u32 ft0, ft1", "ft1 is read, but no op gives it"),
        ("ft0 = mbyp r1 ; r0 = ft2", "ft2 is read"),
        ("r0 = imadd32 r1, r2, r3 ; r4 = fte", "fte holds nothing"),
        ("ft0 = mbyp r0 ; tst.z.u32 ft0 ; depthf r0", "feedback cannot share"),
        ("st r0..1, r3", "in r2, not r3"),
        ("st r0..1, _@s2", "needs an address and data"),
        ("st r0..1, r2..3 ; r3 = r9@s1", "cannot be written in its own group"),
        ("rpt2 r0 = fadd r2, r4", "only a move"),
        ("rpt2 r0 = #1", "only a move"),
        ("rpt2 r0 = mbyp r2 ; r8 = r4@s1", "one destination"),
        ("rpt2 po0 = mbyp r2", "pixel outputs"),
        ("rpt2 r247 = mbyp r2", "past the bank"),
        ("rpt3 r2 = mbyp r0", "overwrites r2"),
        ("r0 = shift.lsl ft1, 1 {nobits}", "needs its first phase"),
        ("if(p0) wdf", "cannot be predicated"),
        ("ignorepe r0 = cndend r0", "adjusts by 1 to 2"),
        ("nop {w0=r0}", "writes no register"),
    ] {
        let verdict = check(text, Forms::documented());
        assert!(verdict.as_ref().is_err_and(|error| error.contains(reason)), "{text}: {verdict:?}");
    }
}

#[test]
fn the_last_op_of_phase_two_must_say_so() {
    let mut group = groups("p0 = tst.z.u32 r0")[0];
    group.set(Phase::Test, group.op(Phase::Test).unwrap().with(Field::EndsPhase2, false));
    assert_eq!(group.check(Forms::documented()), Err("tst needs p2end to be true".into()));
}
