//! Binaries that would be right if the hardware did everything at once and in order.

use super::{Subject, assert_refused};
use crate::ir::Memory;
use crate::isa::{Bank, Reg, align_end, assemble, encode};
use crate::sim::verify;

fn copy() -> Subject {
    Subject::new(
        "COMPUTE",
        "vec %0, sh0, sh1 \n ld %1, drc0, 1u, %0 \n vec %2, sh2, sh3 \n st32 %1, drc0, 1u, %2, _",
    )
}

const COPY: &str = "rpt2 r4 = mbyp sh0
    r2 = ld.drc0 r4..5
    rpt2 r0 = mbyp sh2
    wdf.drc0 // the load's
    st.drc1 r0..1, r2
    wdf.drc1";

#[test]
fn a_result_is_read_after_the_wait_on_its_own_counter() {
    for wait in ["", "wdf.drc1"] {
        copy().refuses_edit(COPY, "wdf.drc0", wait, "r2 is read before the wdf");
    }
}

#[test]
fn a_requests_registers_are_left_alone_until_its_wait() {
    for (wait, reg) in [("wdf.drc0", "r2"), ("wdf.drc0", "r5"), ("wdf.drc1", "r0"), ("wdf.drc1", "r2")] {
        let early = format!("{reg} = mbyp 0 \n {wait}");
        copy().refuses_edit(COPY, wait, &early, &format!("{reg} is overwritten before the wdf"));
    }
}

#[test]
fn nothing_is_pending_at_the_end() {
    copy().refuses_edit(COPY, "wdf.drc1", "", "still pending at the end");
}

#[test]
fn a_wait_is_not_predicated() {
    copy().refuses_edit(COPY, "wdf.drc1", "if(p0) wdf.drc1", "wdf cannot be predicated");
}

#[test]
fn seven_requests_may_share_a_wait() {
    let with_loads = |count| {
        let loads: String = (10..).take(count).map(|reg| format!("r{reg} = ld.drc0 r4..5\n")).collect();
        COPY.replace("wdf.drc0", &format!("{loads} wdf.drc0"))
    };
    copy().accepts(&with_loads(6));
    copy().refuses(&with_loads(7), "more than 7 requests");
}

#[test]
fn loads_and_stores_keep_their_cache_modes() {
    copy().refuses_edit(COPY, "ld.", "ld.bypass.", "another cache mode");
    copy().refuses_edit(COPY, "st.", "st.writeback.", "where the IR has `st");
    copy().with_memory(Memory::Scratch).refuses_edit(COPY, "st.", "st.writeback.", "another cache mode");
}

#[test]
fn a_stores_data_follows_its_address() {
    copy().refuses(&COPY.replace("r2", "r3"), "a store's data follows its address");
}

#[test]
fn a_slot_reads_only_its_banks() {
    let mut groups = assemble(&format!("r9 = fadd r0, r1 \n {COPY} \n nop {{end}}"), true).unwrap().groups;
    groups[0].sources[1] = Some(Reg::new(Bank::PixelOut, 0));
    align_end(&mut groups).unwrap();
    let Subject { shader, options } = copy();
    assert_refused(verify(&shader, &encode(&groups).unwrap(), &options), "s1 cannot read po0");
}

#[test]
fn a_load_waits_for_a_store_that_it_may_overlap() {
    let ir = "vec %0, sh0, sh1 \n st32 sh4, drc0, 1u, %0, _ \n vec %1, sh2, sh3 \n ld %2, drc0, 1u, %1";
    let subject = Subject::new("VERTEX", &format!("{ir} \n uvsw.write %2, 0"));
    let [store, load, wait] = ["st.drc0 sh0..1, sh4", "r0 = ld.drc0 sh2..3", "wdf.drc0"];
    let binary = |groups: &[&str]| groups.join("\n") + "\n uvsw.write.emit.endtask 0, r0";
    subject.accepts(&binary(&[store, wait, load, wait]));
    subject.refuses(&binary(&[store, load, wait]), "reads memory before the wdf of a store");
    subject.refuses(&binary(&[load, wait, store, wait]), "vertex output 0");
}

#[test]
fn a_store_waits_for_what_it_may_overlap() {
    let ir =
        "vec %0, sh0, sh1 \n vec %1, sh2, sh3 \n ld %2, drc0, 1u, %0 \n st32.writeback sh4, drc0, 1u, %1, _";
    let subject =
        Subject::new("VERTEX", &format!("{ir} \n st32.writeback sh5, drc0, 1u, %0, _ \n uvsw.write %2, 0"));
    let [load, first, second] =
        ["r0 = ld.drc0 sh0..1", "st.writeback.drc0 sh2..3, sh4", "st.writeback.drc0 sh0..1, sh5"];
    let wait = "wdf.drc0";
    let binary = |groups: &[&str]| groups.join("\n") + "\n wdf.drc0 \n uvsw.write.emit.endtask 0, r0";
    subject.accepts(&binary(&[load, wait, first, wait, second]));
    subject.refuses(&binary(&[load, first, wait, second]), "writes memory before the wdf");
    subject.refuses(&binary(&[load, wait, first, second]), "writes memory before the wdf");
    subject.refuses(&binary(&[load, wait, second, wait, first]), "`st");
}

#[test]
fn a_mutex_waits_for_stores() {
    let subject =
        Subject::new("COMPUTE", "vec %0, sh0, sh1 \n st32 sh2, drc0, 1u, %0, _ \n mutex.release 0u");
    subject.accepts("st.drc0 sh0..1, sh2 \n wdf.drc0 \n mutex.release 0");
    subject.refuses("st.drc0 sh0..1, sh2 \n mutex.release 0 \n wdf.drc0", "a mutex op comes before the wdf");
}

#[test]
fn pixels_are_written_after_the_wait_for_feedback() {
    let subject = Subject::new("FRAGMENT", "depthf.olchk drc0, sh0 \n mov.olchk po0, sh1");
    let [feedback, wait, write] = ["depthf sh0 {olchk}", "wdf.drc0", "po0 = mbyp sh1 {olchk}"];
    subject.refuses_edit(&[feedback, wait, write].join("\n"), "{olchk}", "", "without olchk");
    subject.refuses(&[feedback, write, wait].join("\n"), "before the wdf of an alpha or depth feedback");
    subject.refuses(&[write, feedback, wait].join("\n"), "has moved across");
}

#[test]
fn a_branch_leads_to_a_group_and_all_lanes_agree_on_it() {
    let subject = Subject::new("VERTEX", "uvsw.write vi0, 0");
    let right = "p0 = tst.gz.f32 1.0 \n if(p0) br L0 \n br L0 \n L0: uvsw.write.emit.endtask 0, vi0";
    assert!(subject.verify(right).unwrap().conclusive);
    subject.refuses(&right.replace("1.0", "vi0"), "a p0 that differs between enabled lanes");
    subject.refuses(&right.replace("br L0", "br 2"), "does not lead to the start of a group");
}
