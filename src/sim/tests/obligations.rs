//! What a binary owes the driver, although its outputs may be right without it.

use super::{Subject, assert_refused};
use crate::isa::Core;
use crate::sim::Spill;

fn vertex() -> Subject {
    Subject::new("VERTEX", "fadd %0, vi0, vi1 \n uvsw.write %0, 0")
}

const SUM: &str = "r0 = fadd vi0, vi1 \n uvsw.write 0, r0 \n uvsw.emit.endtask";

#[test]
fn inputs_and_outputs_are_where_the_ir_has_them() {
    vertex().refuses_edit(SUM, "vi0", "sh0", "sh0, which group 0 reads and the IR does not");
    vertex().refuses_edit(SUM, "write 0", "write 1", "vertex output 0 lacks a write");
    vertex().refuses_edit(
        SUM,
        "uvsw.emit",
        "sh3 = mbyp r0 \n uvsw.emit",
        "sh3 gets a write that the IR lacks",
    );
}

#[test]
fn only_the_vertex_inputs_that_the_driver_allocates_are_scratch() {
    vertex().accepts(&SUM.replace("r0", "vi3"));
    vertex().refuses(&SUM.replace("r0", "vi4"), "vi4 is past the vertex inputs");
}

#[test]
fn temps_stay_within_the_core() {
    let (mut subject, binary) = (vertex(), SUM.replace("r0", "r128"));
    subject.accepts(&binary);
    subject.options.core = Core::Axe1_16m;
    subject.refuses(&binary, "r128 is past the 128 temps");
}

#[test]
fn temps_stay_within_what_the_driver_allocates() {
    let mut subject = Subject::new(
        "VERTEX",
        "vec %0, sh0, sh1 \n ld %1, drc0, 2u, %0 \n comp %2, %1, 0 \n uvsw.write %2, 0",
    );
    subject.options.temps = Some(4);
    let right = "r2..3 = ld.drc0 sh0..1 \n wdf.drc0 \n uvsw.write.emit.endtask 0, r2";
    subject.refuses_edit(right, "r2..3", "r4..5", "r4 is past the 4 temps of the driver's allocation");
    subject.refuses_edit(right, "r2..3", "r3..4", "r4 is past the");
}

#[test]
fn a_barrier_lowers_the_limit_of_temps() {
    let with_mutex = |id: u32| {
        let mut subject = Subject::new("COMPUTE", &format!("mutex.lock {id}u \n mutex.release {id}u"));
        (subject.options.core, subject.shader.workgroup_size) = (Core::Axe1_16m, Some(128));
        (subject, format!("r23 = mbyp 0 \n mutex.lock {id} \n mutex.release {id}"))
    };
    let (barrier, binary) = with_mutex(1);
    let reason = "r24 is past the 24 temps of a workgroup of 128 lanes with a barrier on axe-1-16m";
    barrier.refuses_edit(&binary, "r23", "r24", reason);
    let (atomic, binary) = with_mutex(0);
    atomic.accepts(&binary.replace("r23", "r24"));
}

#[test]
fn feedback_that_no_lane_gives_stays() {
    let subject = Subject::new("FRAGMENT", "tstz.u32 _, p0, sc1 \n if(p0) depthf.olchk drc0, sh0");
    let feedback = "if(p0) depthf sh0 {olchk}";
    let right = format!("p0 = tst.z.u32 1 \n {feedback} \n wdf.drc0");
    assert!(subject.verify(&right).unwrap().conclusive);
    subject.refuses(&right.replace(feedback, ""), "it lacks the `depthf` that the IR has at line 3");
}

#[test]
fn precision_is_low_only_if_the_ir_asks() {
    vertex().refuses_edit(SUM, "fadd", "fadd.lp", "low precision");
    Subject::new("VERTEX", "fadd.lp %0, vi0, vi1 \n uvsw.write %0, 0")
        .accepts(&SUM.replace("fadd", "fadd.lp"));
}

#[test]
fn a_vertex_shader_emits_after_its_outputs_and_ends_its_task() {
    vertex().refuses_edit(SUM, "uvsw.emit.endtask", "", "lacks `uvsw.emit`");
    vertex().refuses_edit(SUM, ".endtask", "", "lacks `uvsw.endtask`");
    vertex().refuses("r0 = fadd vi0, vi1 \n uvsw.emit.endtask \n uvsw.write 0, r0", "has moved across");
}

#[test]
fn the_last_group_alone_has_the_end_flag_and_is_aligned() {
    assert_refused(vertex().verify_as_written(SUM, true), "lacks the end flag");
    vertex().refuses(&format!("{SUM} {{end}}"), "the end flag comes before the last group");
    assert_refused(vertex().verify_as_written(&format!("{SUM} \n nop {{end}}"), false), "not aligned");
}

#[test]
fn pixel_outputs_have_their_overlap_check() {
    let subject = Subject::new("FRAGMENT", "mov.olchk %0, po1 \n mov.olchk po0, %0");
    let right = "r0 = mbyp po1 {olchk} \n po0 = mbyp r0 {olchk}";
    subject.refuses_edit(right, "po1 {olchk}", "po1", "without olchk");
    subject.refuses_edit(right, "r0 {olchk}", "r0", "without olchk");
}

#[test]
fn a_pixel_output_written_to_itself_stays() {
    let touch = "po0 = mbyp po0 {olchk}";
    Subject::new("FRAGMENT", "mov.olchk po0, po0").refuses_edit(touch, touch, "", "po0 lacks a write");
}

#[test]
fn interpolation_is_the_cores_and_ditr_has_its_fences() {
    let subject = Subject::new("FRAGMENT", "ditrp.pixel %0, drc0, cf4..7, cf0..3, 1 \n mov.olchk po0, %0");
    let right = "FENCE \n r0 = ditr.persp.drc0 cf4, cf0 \n FENCE \n wdf.drc0 \n po0 = mbyp r0 {olchk}";
    subject.accepts(&right.replacen("FENCE", "r1 = mbyp 0", 1));
    subject.accepts(&format!("r0 = mbyp 0 \n {right}"));
    subject.refuses_edit(right, "FENCE", "r0 = mbyp 0", "lacks its fence before it");
    subject.refuses_edit(right, "FENCE", "r1 = mbyp r0", "lacks its fence before it");
    // A repeated pack writes one register, and a repeated move several.
    let into_r3 = right.replace("r0", "r3");
    subject.accepts(&into_r3.replacen("FENCE", "rpt2 r2 = pck.f16f16 r0", 1));
    subject.refuses_edit(&into_r3, "FENCE", "rpt2 r2 = mbyp r0", "lacks its fence before it");
    let in_loop = "top: r0 = ditr.persp.drc0 cf4, cf0 \n FENCE \n wdf.drc0 \n r1 = mbyp r0 \n if(!p0) br top";
    subject.refuses(&format!("{in_loop} \n po0 = mbyp r1 {{olchk}}"), "lacks its fence before it");
    subject.refuses_edit(right, "FENCE \n wdf", "wdf", "lacks its fence after it");
    subject.refuses_edit(
        right,
        "FENCE",
        "r0 = mbyp 0 \n if(p0) br 8 \n if(!p0) br 8",
        "lacks its fence before it",
    );
    subject.refuses_edit(right, "ditr", "fitr", "does not interpolate with fitr");
}

#[test]
fn a_flush_stays_after_its_store() {
    let subject = Subject::new("COMPUTE", "vec %0, sh0, sh1, sh2 \n st32.idf sh2, drc0, 1u, %0, _");
    let [store, flush] = ["st.drc0 sh0..1, sh2 \n wdf.drc0", "idf.drc0 sh0..1 \n wdf.drc0"];
    subject.refuses_edit(&format!("{store} \n {flush}"), flush, "", "lacks `idf`");
    subject.refuses(&format!("{flush} \n {store}"), "has moved across");
}

#[test]
fn workgroup_memory_keeps_the_order_of_its_accesses() {
    let subject = Subject::new("COMPUTE", "mov cf4, vi0 \n mov %0, cf6 \n mov cf6, sh0 \n mov cf7, %0");
    let [first, read, second, last] = ["cf4 = mbyp vi0", "r0 = mbyp cf6", "cf6 = mbyp sh0", "cf7 = mbyp r0"];
    subject.accepts(&[first, read, second, last].join("\n"));
    subject.refuses(&[second, read, first, last].join("\n"), "where the IR has a write to cf4");
    subject.refuses(&[read, first, second, last].join("\n"), "a read of cf6 has moved");
}

#[test]
fn nothing_volatile_leaves_its_mutex() {
    let subject = Subject::new("COMPUTE", "mutex.lock 0u \n mov cf4, sh0 \n mutex.release 0u");
    let [lock, write, release] = ["mutex.lock 0", "cf4 = mbyp sh0", "mutex.release 0"];
    subject.refuses_edit(&[lock, write, release].join("\n"), release, "", "lacks `mutex");
    subject.refuses(&[lock, release, write].join("\n"), "has moved across a mutex");
}

#[test]
fn a_spill_stays_in_the_lanes_own_part_of_the_area() {
    let right = "r0, r1 = imadd64 sh10, sr112, sh8, sh9@s3
        r0, r1 = add64_32 r0, r1, 4
        r2 = fadd vi0, vi1
        st.drc0 r0..1, r2
        wdf.drc0
        r3 = ld.drc0 r0..1
        wdf.drc0
        uvsw.write 0, r3
        uvsw.emit.endtask";
    let mut subject = vertex();
    subject.refuses(right, "which group 0 reads and the IR does not");
    subject.options.spill = Some(Spill { info: 8, bytes: 8 });
    subject.refuses_edit(right, "r1, 4", "r1, 8", "byte 8 of a spill area of 8 bytes");
    subject.refuses_edit(right, "st.drc0 r0..1, r2", "", "spill memory that is unwritten");
    subject.refuses_edit(right, "sr112", "0", "of a spill area");

    let mut reads_the_info = Subject::new("VERTEX", "uvsw.write sh9, 0");
    reads_the_info.options = subject.options;
    reads_the_info.refuses(right, "sh9 cannot describe the spill area");
}
