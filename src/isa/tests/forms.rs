use std::fmt::Write;

use super::groups;
use crate::choice::Choice;
use crate::isa::{Form, Forms, forms_by_group};
use crate::testing::assert_page_ends_with;

/// For each row, code that has it.
const EXAMPLES: &[(&str, &str)] = &[
    ("short-header", "r0 = fadd r1, r2"),
    ("short-immediate", "r0 = #0x1234"),
    ("phase1-arithmetic", "r0 = fmul sh0, r1 ; r2 = fadd sh1, r3"),
    ("phase1-move", "r0 = fmul r0, r1 ; r2 = mbyp r3"),
    ("free-move", "r0 = fmad sh0, r1, cf2 ; r2 = r5@s3"),
    ("arithmetic-with-test", "ft0 = fadd r0, r1 ; p0 = tst.gz.f32 ft0"),
    ("store-beside-alu", "ft0 = mbyp r3 ; r4 = movc.always ft0, ft0 ; st vi0..1, vi2@s4"),
    ("immediate-operand", "r0 = logical.and.mska r2, 0xffffffff, #0x123456"),
    ("logic-then-shift", "ft4 = logical.xor r2, r3 ; r4 = shift.shr ft4, 6"),
    ("bitwise-test", "r4, p0 = shift.shr r1, 6"),
    ("batched-requests", "r0 = ld r2..3\nr1 = ld r4..5\nwdf"),
    ("work-before-wait", "r0 = ld r2..3\nr1 = mbyp r4\nwdf"),
    ("phase1-fmad", "r0 = fmul r0, r1 ; r2 = fmad r0, r1, 1.0"),
    ("shift-then-logic", "bits.lsl 0, 3, r1 ; r0 = logical.or ft2, r2"),
    ("many-reads", "r0 = fmul r0, r1 ; r2 = fmul r2, r3"),
    ("many-reads", "r0 = fmul vi0, r1 ; r2 = fmul vi2, r3"),
    ("shared-with-coefficient", "r0 = fmul sh0, r1 ; r2 = fmul cf2, r3"),
    ("derivative-beside-work", "r0 = fdsx r0 ; r1 = fmul r1, r2"),
    ("derivative-beside-work", "r0 = fdsx r0 ; r2 = r5@s3"),
    ("phase1-derivative", "r0 = fdsx r0 ; r1 = fdsx r1"),
    ("pack-beside-work", "ft0 = fmul r0, r1 ; r0 = pck.u32 ft0"),
    ("alu-beside-output", "ft0 = fmul r0, r1 ; w0 = movc.always ft0, ft0 ; uvsw.write 0, w0"),
    (
        "phase1-beside-backend",
        "ft0 = mbyp r0 ; ft1 = mbyp r1 ; r0 = movc.always ft0, ft0 ; st r4..5@s4, r6@s5",
    ),
    ("upper-element-test", "p0 = tst.z.u8.elem1 r0"),
    ("bitwise-chain", "r1 = bits.cbs 0, 0, r1 ; r0 = logical.or ft2, r2"),
    ("bitwise-move", "r1 = bits.nocount 0, 0, r1 ; r0 = logical.or ft2, r2"),
    ("rotate", "r0 = shift.rol r1, 3"),
    ("rare-shift", "r0 = shift.asr_pwb r1, 3"),
    ("complex-beside-phase1", "r0 = frcp r1 ; ft1 = mbyp r2"),
    ("far-register", "r0 = fadd sh256, r1"),
    ("far-register", "rpt4 r0 = mbyp sh253"),
    ("far-register", "rpt2 cf255 = mbyp r0"),
    ("far-register", "r0 = ld sh255..256"),
    ("far-register", "r0 = logical.or r2, cf300"),
    ("general-mask", "r0 = bits.msk 4, 8, _"),
    ("general-mask", "r0 = logical.or.mska vi0, 0, 1"),
    ("general-mask", "bits.msk 1, 1, vi0 ; r0 = logical.or.mska ft2, 0, ft1"),
    ("computed-index", "idx0 = shift.shr r1, 2"),
    ("computed-index", "idx1 = logical.and r1, r2"),
    ("computed-index", "idx1 = fadd r1, r2"),
];

fn forms_of(text: &str) -> Forms {
    forms_by_group(&groups(text)).into_iter().collect()
}

#[test]
fn each_row_is_found_in_its_example() {
    for (name, text) in EXAMPLES {
        assert!(forms_of(text).contains(Form::from_name(name).unwrap()), "{name}: {}", forms_of(text));
    }
    for form in Form::ALL {
        assert!(EXAMPLES.iter().any(|(name, _)| *name == form.name()), "{form} has no example");
    }
}

#[test]
fn what_mesa_emits_has_no_row() {
    for text in [
        "r0 = fmad r1, r2, r3 {long}",
        "r0 = #0x12345678",
        "idx0 = #0x12345678",
        "idx0 = mbyp r1 {long}",
        "idx0 = imadd32 r1, r2, 0 {long}",
        "bits.msk 1, 1, vi0 ; ft4 = logical.or.mska.mskb ft2, 0, ft1 ; r0 = shift.shr ft4, 1",
        "rpt4 r0 = mbyp sh252",
        "rpt4 po0 = pck.u8888.scale r0",
        "r0 = ld r2..3 {long}\nwdf\nr1 = ld r4..5 {long}\nwdf\nr1 = mbyp r0 {long}",
    ] {
        assert_eq!(forms_of(text), Forms::NONE, "{text}");
    }
}

#[test]
fn a_list_of_forms_reads_back() {
    let mixed = (Forms::attested() | Form::Phase1Fmad) - Form::ShortHeader;
    assert_eq!("attested, phase1-fmad,no-short-header".parse(), Ok(mixed));
    for forms in [mixed, Forms::NONE, Forms::attested(), Forms::documented()] {
        assert_eq!(forms.to_string().parse(), Ok(forms));
    }
    assert!("complex-beside-phase1".parse::<Forms>().unwrap_err().contains("wrong results"));
    assert!("atested".parse::<Forms>().unwrap_err().starts_with("`atested` is not"));
}

#[test]
fn the_hardware_page_has_the_table() {
    let mut table = "\n| Form | What it is | Evidence | Source |\n|---|---|---|---|\n".to_owned();
    for form in Form::ALL {
        let row = form.row();
        let unused = if row.is_emitted { "" } else { " (never emitted)" };
        writeln!(table, "| `{form}` | {}{unused} | {} | {} |", row.what, row.evidence, row.source).unwrap();
    }
    assert_page_ends_with("docs/hardware.md", "## The table of forms\n", &table);
}
