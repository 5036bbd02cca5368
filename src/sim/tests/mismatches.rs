//! Binaries that compute something else, and what is said about them.

use super::Subject;
use crate::ir::Memory;
use crate::isa::Core;

#[test]
fn a_wrong_result_names_its_output_and_the_group_that_began_it() {
    let subject =
        Subject::new("VERTEX", "fadd %0, vi0, vi1 \n fmul %1, %0, vi0 \n frcp %2, %1 \n uvsw.write %2, 3");
    let wrong = "r0 = fadd vi0, vi1 \n r1 = fmul r0, vi1 \n r2 = frcp r1 \n uvsw.write.emit.endtask 3, r2";
    let place =
        "group 3 (`uvsw.write.emit.endtask 3, r2 {pad=2}`), lane 0: a write to vertex output 3 has 0x";
    for part in [place, "line 5 of the IR", "it comes from group 1 (`r1 = fmul r0, vi1"] {
        subject.refuses(wrong, part);
    }
}

#[test]
fn an_unwritten_register_is_named() {
    let subject = Subject::new("VERTEX", "uvsw.write vi0, 0");
    let right = "r0 = mbyp vi0 \n uvsw.write.emit.endtask 0, r0";
    subject.refuses_edit(right, "0, r0", "0, r1", "r1, which is unwritten when group 1 reads it");
    subject.refuses_edit(right, "r0 =", "if(p0) r0 =", "p0, which is unwritten when group 0 reads it");
}

#[test]
fn the_sign_of_a_zero_counts() {
    let subject = Subject::new("VERTEX", "fadd %0, vi0, vi1 \n fneg %1, %0 \n uvsw.write %1, 0");

    let right = "r0 = fadd vi0, vi1 \n r0 = mbyp -r0 \n uvsw.write.emit.endtask 0, r0";
    subject.refuses_edit(right, "fadd vi0, vi1 \n r0 = mbyp -r0", "fmad -vi0, 1.0, -vi1", "0x80000000");
}

#[test]
fn each_core_rounds_its_own_way() {
    let ir = "movi32 %0, 0x3f800000 \n movi32 %1, 0xb0000000 \n fadd %2, %0, %1 \n uvsw.write %2, 0";
    let mut subject = Subject::new("VERTEX", ir);
    subject.accepts("uvsw.write.emit.endtask 0, 1.0");
    subject.options.core = Core::Axe1_16m;
    subject.refuses("uvsw.write.emit.endtask 0, 1.0", "0x3f7fffff");
}

#[test]
fn a_comparison_is_tried_on_a_tie() {
    let subject = Subject::new("VERTEX", "bcmp.f32.l %0, vi0, sh0 \n uvsw.write %0, 0");
    let right =
        "ft0 = mbyp sh0 ; ft1 = mbyp vi0 ; ft2 = pck.zero ; tst.g.f32 ft0, ft1 ; r0 = movc 0xffffffff@s1, ft2
        uvsw.write.emit.endtask 0, r0";
    subject.refuses_edit(right, "tst.g.", "tst.ge.", "vertex output 0");
}

#[test]
fn an_arm_that_one_input_in_billions_takes_is_reached() {
    let ir = "movi32 %0, 0x1234 \n iadd32 %1, sh0, %0, _ \n movi32 %2, 0x7654321 \n bcmp.u32.e %3, %1, %2
        if (%3) { \n uvsw.write sh1, 0 \n }";
    let right = "r0 = #0x76530ed \n ft0 = mbyp sh0 ; p0 = tst.e.u32 ft0, r0@s1 \n if(p0) uvsw.write 0, sh1
        uvsw.emit.endtask";
    Subject::new("VERTEX", ir).refuses_edit(right, "if(p0) uvsw.write 0, sh1", "", "vertex output 0 lacks");
}

#[test]
fn a_fault_behind_a_clamp_that_seldom_opens_is_seen() {
    let ir = "movi32 %0, 0x46000000 \n fadd %1, vi0, %0 \n fadd.sat %2, %1, vi1 \n uvsw.write %2, 0";
    let right = "r0 = #8192.0 \n r0 = fadd vi0, r0 \n r0 = fadd.sat r0, vi1 \n uvsw.write.emit.endtask 0, r0";
    Subject::new("VERTEX", ir).refuses_edit(right, "8192.0", "8193.0", "vertex output 0");
}

#[test]
fn a_load_stays_under_its_condition_and_within_what_the_ir_reads() {
    let ir = "if (vi0) { \n vec %0, sh0, sh1 \n ld %1, drc0, 1u, %0 \n uvsw.write %1, 0 \n }";
    let subject = Subject::new("VERTEX", ir).with_memory(Memory::ReadOnly);
    let right = "p0 = tst.gz.u32 vi0 \n if(p0) r0 = ld.drc0 sh0..1 \n wdf.drc0 \n if(p0) uvsw.write 0, r0
        uvsw.emit.endtask";
    subject.refuses_edit(right, "if(p0) r0", "r0", "which the IR does not read");
    subject.refuses_edit(right, "r0 = ld", "r0..1 = ld", "which the IR does not read");
}

#[test]
fn a_derivative_needs_its_operand_in_the_whole_quad() {
    let ir = "ditr.pixel %0, drc0, cf4..7, 1 \n fmul %1, %0, %0 \n fdsx %2, %1 \n bcmp.f32.g %3, %0, sc0
        if (%3) { \n mov.olchk po0, %2 \n }";
    let right = "FENCE \n r0 = ditr.drc0 cf4 \n FENCE \n wdf.drc0 \n p0 = tst.gz.f32 r0
        r1 = fmul r0, r0 \n r2 = fdsx r1 \n if(p0) po0 = mbyp r2 {olchk}";
    Subject::new("FRAGMENT", ir).refuses_edit(
        right,
        "r1 = fmul",
        "if(p0) r1 = fmul",
        "r1, which is unwritten",
    );
}

#[test]
fn a_binary_that_never_ends_is_refused() {
    Subject::new("COMPUTE", "mov cf4, sh0").refuses("L0: cf4 = mbyp sh0 \n br L0", "reaches no end");
}

#[test]
fn a_shader_that_never_ends_is_inconclusive() {
    let verdict = Subject::new("COMPUTE", "loop { \n mov %0, sh0 \n }").verify("L0: br L0").unwrap();
    assert!(!verdict.conclusive && verdict.runs == 0);
}
