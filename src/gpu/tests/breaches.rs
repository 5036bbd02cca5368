//! Code that takes more than the driver has given it, or breaks a hazard rule, beside code that just does not.

use super::{Board, Job, OWN_WORD, assert_lost};

#[track_caller]
fn loses(right: Job, wrong: Job, group: u32, reason: &str) {
    Board::new().run(&right).unwrap();
    assert_lost(Board::new().run(&wrong), &[&format!("probe, group {group} (`"), reason]);
}

#[track_caller]
fn loses_with_edit(right: &str, old: &str, new: &str, group: u32, reason: &str) {
    loses(Job::new(right), Job::new(&right.replace(old, new)), group, reason);
}

#[test]
fn temps_are_those_of_the_launch() {
    loses_with_edit("nop\n r7 = mbyp 1", "r7", "r8", 1, "r8 is past the temps");
    loses_with_edit("idx0 = mbyp 7\n r0[idx0] = mbyp 1", "mbyp 7", "mbyp 8", 1, "r8 is past the temps");
    loses_with_edit("r4..7 = ld.drc0 sh0..1\n wdf.drc0", "r4..7", "r5..8", 0, "r8 is past the temps");
}

#[test]
fn other_registers_are_those_of_the_kernel() {
    for (access, last, next) in
        [("r0 = mbyp REG", "sh15", "sh16"), ("REG = mbyp 1", "cf15", "cf16"), ("r0 = mbyp REG", "vi3", "vi4")]
    {
        loses_with_edit(&access.replace("REG", last), last, next, 0, &format!("{next} is past the"));
    }
    loses_with_edit("idx0 = mbyp 15\n r0 = mbyp cf0[idx0]", "15", "16", 1, "cf16 is past the 16");
}

#[test]
fn a_workgroup_with_a_barrier_must_be_resident_all_at_once() {
    let most = crate::isa::Core::default().max_temps_with_barrier(512);
    let job = |temps| Job { lanes: 512, temps, ..Job::new("nop\n mutex.lock 1\n mutex.release 1") };
    loses(job(most), job(most + 4), 1, &format!("has room for {most}"));
    Board::new().run(&Job { lanes: 512, temps: most + 4, ..Job::new("nop") }).unwrap();
}

#[test]
fn a_lane_keeps_to_its_block_of_the_spill_area() {
    let spill = "r0, r1 = imadd64 sh4, sr112, sh2, sh3@s3
        r0, r1 = imadd64 2, 4, r0, r1@s3
        r2 = mbyp 1
        st.drc0 r0..1, r2
        wdf.drc0";
    let job = |spill_bytes| Job { spill_bytes, ..Job::new(spill) };
    loses(job(12), job(8), 3, "byte 8 of a spill area of 8 bytes");
}

#[test]
fn an_access_is_to_a_whole_word_of_mapped_memory() {
    for access in ["r2 = ld.drc0 r0..1", "st.drc0 r0..1, r2", "r3 = atomic.add.drc0 r0..2"] {
        let code = format!("r2 = #4092\n r0, r1 = imadd64 r2, 1, sh0, sh1@s3\n {access}\n wdf.drc0");
        loses_with_edit(&code, "4092", "4096", 2, "no memory is mapped at 0x8000011000");
        loses_with_edit(&code, "4092", "4090", 2, "not that of a whole word");
    }
}

#[test]
fn the_hazard_rules_hold() {
    let load = format!("{OWN_WORD}\n r2 = ld.drc0 r0..1\n wdf.drc0\n r3 = mbyp r2");
    loses_with_edit(&load, "wdf.drc0", "wdf.drc1", 3, "r2 is read before the wdf");
    loses_with_edit(&load, "wdf.drc0", "r1 = mbyp 0\n wdf.drc0", 2, "r1 is overwritten before the wdf");
    loses_with_edit(&load, "wdf.drc0\n r3 = mbyp r2", "", 2, "still pending at the end");
    loses_with_edit(
        &load,
        "ld.drc0 r0..1",
        "ld.drc0 r4..5",
        1,
        "its address depends on r4, which is unwritten",
    );
}

#[test]
fn a_loop_must_end() {
    let count_down = "r0 = mbyp 8\n L0: r0 = imadd32 r0, 1, -2 ; p0 = tst.gz.u32 ft0\n if(p0) br L0";
    loses_with_edit(count_down, "mbyp 8", "mbyp 7", 2, "has not ended after 10000 groups");
}

#[test]
fn a_task_that_sleeps_must_be_woken() {
    loses_with_edit("mutex.lock 1\n mutex.release 1", "release", "sleep", 1, "waits at a mutex");
}
