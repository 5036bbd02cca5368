//! What a compiler may change, and Mesa's does not.

use super::Subject;
use crate::ir::Memory;

const EMIT: &str = "uvsw.emit.endtask";

#[test]
fn outputs_come_in_any_order_and_only_the_last_write_counts() {
    let subject = Subject::new("VERTEX", "uvsw.write vi2, 0 \n uvsw.write vi0, 0 \n uvsw.write vi1, 1");
    subject.accepts(&format!("uvsw.write 1, vi1 \n uvsw.write 0, vi0 \n {EMIT}"));
    subject.accepts(&format!("rpt2 uvsw.write 0, vi0 \n {EMIT}"));
}

/// The words at offsets 0 and 12, of which the first is loaded twice.
fn three_loads() -> Subject {
    let ir = "vec %0, sh0, sh1 \n ld %1, drc0, 2u, %0 \n comp %2, %1, 0 \n movi32 %3, 12u
        add64_32 %4, %5, sh0, sh1, %3, _ \n vec %6, %4, %5 \n ld %7, drc0, 1u, %6 \n ld %8, drc0, 1u, %0
        uvsw.write %2, 0 \n uvsw.write %7, 1 \n uvsw.write %8, 2";
    Subject::new("VERTEX", ir).with_memory(Memory::ReadOnly)
}

#[test]
fn loads_merge_across_a_gap_and_are_reused() {
    let outputs = format!("wdf.drc0 \n uvsw.write 0, r0 \n uvsw.write 1, r3 \n uvsw.write 2, r0 \n {EMIT}");
    three_loads().accepts(&format!("r0..3 = ld.drc0 sh0..1 \n {outputs}"));
}

#[test]
fn loads_change_places_and_drop_dead_words() {
    three_loads().accepts(&format!(
        "r6 = mbyp sh1 \n r4, r5 = add64_32 sh0, r6, 12 \n r3 = ld.drc1 r4..5 \n r0 = ld.drc0 sh0..1 \n wdf.drc0
        uvsw.write 2, r0 \n uvsw.write 0, r0 \n wdf.drc1 \n uvsw.write 1, r3 \n {EMIT}"
    ));
}

#[test]
fn a_counted_load_and_a_later_load_see_the_same_word() {
    let ir = "vec %0, sh0, sh1 \n movi32 %1, 1u \n ld.regbl sh8, drc0, %1, %0 \n ld %2, drc0, 1u, %0 \n uvsw.write %2, 0";
    Subject::new("VERTEX", ir).accepts(&format!(
        "r1 = mbyp 1 \n sh8 = ld.regbl.drc0 sh0..1, r1 \n wdf.drc0 \n r0 = ld.drc0 sh0..1 \n wdf.drc0
        uvsw.write 0, r0 \n {EMIT}"
    ));
}

#[test]
fn scratch_stores_merge_or_vanish() {
    let ir = "imadd64 %0, %1, sh2, sr112, sh0, sh1, _ \n vec %2, %0, %1 \n st32 vi0, drc0, 1u, %2, _ \n movi32 %3, 4u
        add64_32 %4, %5, %0, %1, %3, _ \n vec %6, %4, %5 \n st32 vi1, drc0, 1u, %6, _ \n ld %7, drc0, 1u, %2
        uvsw.write %7, 0";
    let subject = Subject::new("VERTEX", ir).with_memory(Memory::Scratch);
    subject.accepts(&format!("uvsw.write 0, vi0 \n {EMIT}"));
    subject.accepts(&format!(
        "r0, r1 = imadd64 sh2, sr112, sh0, sh1@s3 \n rpt2 r2 = mbyp vi0 \n st.drc0 r0..1, r2..3 \n wdf.drc0
        r0 = ld.drc0 r0..1 \n wdf.drc0 \n uvsw.write 0, r0 \n {EMIT}"
    ));
}

#[test]
fn varyings_share_a_ditr_or_a_fence() {
    let ir = "ditrp.pixel %0, drc0, cf4..7, cf0..3, 1 \n ditrp.pixel %1, drc0, cf8..11, cf0..3, 1
        mov.olchk po0, %0 \n mov.olchk po1, %1";
    let (subject, outputs) =
        (Subject::new("FRAGMENT", ir), "FENCE \n wdf.drc0 \n po1 = mbyp r1 ; po0 = r0@s1 {olchk}");
    subject.accepts(&format!("FENCE \n r0..1 = ditr.persp.drc0 cf4, cf0 \n {outputs}"));
    subject.accepts(&format!(
        "FENCE \n r1 = ditr.persp.drc0 cf8, cf0 \n FENCE \n r0 = ditr.persp.drc0 cf4, cf0 \n {outputs}"
    ));
}

#[test]
fn a_sample_drops_dead_channels() {
    let ir = "vec %0, vi0, vi1 \n smp.2d.fcnorm %1, drc0, sh0..3, %0, sh4..7, _, 4u \n comp %2, %1, 1 \n mov.olchk po0, %2";
    let right =
        "r0..1 = smp.2d.fcnorm.channels2.drc0 sh0..3, vi0..1, sh4..7, 0 \n wdf.drc0 \n po0 = mbyp r1 {olchk}";
    Subject::new("FRAGMENT", ir).refuses_edit(right, "mbyp r1", "mbyp r0", "a write to po0");
}

fn choice_on(condition: &str) -> Subject {
    let ir = "{ \n fadd $0, vi1, vi2 \n } else { \n fmul $0, vi1, vi2 \n } \n uvsw.write $0, 0";
    Subject::new("VERTEX", &format!("if ({condition}) {ir}"))
}

#[test]
fn an_if_is_masked_predicated_or_flattened() {
    for choice in [
        "ignorepe r9 = cndst.p0.adjust1 0 \n r0 = fadd vi1, vi2 \n ignorepe r9 = cndef.adjust1 r9
        r0 = fmul vi1, vi2 \n ignorepe r9 = cndend.adjust1 r9",
        "r0 = fmul vi1, vi2 \n if(p0) r0 = fadd vi1, vi2",
        "ft0 = fadd vi1, vi2 ; ft1 = fmul vi1, vi2 ; tst.gz.u32 vi0@s2 ; r0 = movc ft0, ft1",
    ] {
        choice_on("vi0").accepts(&format!("p0 = tst.gz.u32 vi0 \n {choice} \n uvsw.write 0, r0 \n {EMIT}"));
    }
}

#[test]
fn an_if_that_all_lanes_agree_on_is_a_branch() {
    choice_on("sh0").accepts(&format!(
        "p0 = tst.z.u32 sh0 \n r0 = fmul vi1, vi2 \n if(p0) br L0 \n r0 = fadd vi1, vi2 \n L0: uvsw.write 0, r0 \n {EMIT}"
    ));
}

#[test]
fn both_phases_and_the_backend_share_a_group() {
    let ir = "fmad %0, vi0, vi1, vi2 \n fmad %1, vi1, vi2, vi0 \n uvsw.write %0, 0 \n uvsw.write %1, 1";
    Subject::new("VERTEX", ir).accepts(
        "ft0 = fmad vi0, vi1, vi2 ; ft1 = fmad vi1, vi2, vi0 ; w0, vi0 = movc.always ft0, ft0, ft1, ft1 ; uvsw.write 0, w0
        uvsw.write.emit.endtask 1, vi0",
    );
}

#[test]
fn a_store_takes_the_address_that_its_group_computes() {
    let ir = "add64_32 %0, %1, sh0, sh1, sh2, _ \n vec %2, %0, %1 \n st32 sh3, drc0, 1u, %2, _";
    Subject::new("COMPUTE", ir).accepts(
        "r1 = mbyp sh1 ; r2 = sh3@s3
        ft0, fte = add64_32 sh0, r1, sh2 ; r0, r1 = movc.always ft0, ft0, fte, fte ; st.drc0 r0..1, r2@s4 \n wdf.drc0",
    );
}

/// r9 is never written, so p0 starts as garbage.
#[test]
fn a_predicate_of_garbage_does_no_harm_where_both_ways_agree() {
    let subject = Subject::new("VERTEX", "uvsw.write vi0, 0");
    let moved =
        format!("p0 = tst.z.u32 r9 \n r0 = mbyp vi0 \n if(p0) r0 = mbyp vi0 \n uvsw.write 0, r0 \n {EMIT}");
    subject.refuses_edit(&moved, "if(p0) r0 = mbyp vi0", "if(p0) r0 = mbyp 1", "r9");
    let chained =
        format!("p0 = tst.z.u32 r9 \n if(p0) p0 = tst.z.u32 1 \n if(!p0) uvsw.write 0, vi0 \n {EMIT}");
    subject.refuses_edit(&chained, "tst.z.u32 1", "tst.z.u32 0", "r9");
}
