//! Binaries that give the right results, unless another workgroup is watching.

use super::Subject;
use crate::testing;

const WAIT: &str = "wdf.drc0";
const SHOW: &str = "uvsw.write 0, r0 \n uvsw.write 1, r1 \n uvsw.emit.endtask";

/// A vertex shader with two buffers, `%p` and `%q`, whose outputs are `%a` and `%b`.
fn subject(body: &str) -> Subject {
    let text = format!(
        "rogueopt-ir 1 \n stage vertex \n %p = pair sh0, sh1 \n %q = pair sh2, sh3 \n {body} \n output 0, %a \n output 1, %b"
    );
    Subject { shader: testing::shader(&text), options: Default::default() }
}

fn binary(groups: &[&str]) -> String {
    format!("{} \n {WAIT} \n {SHOW}", groups.join("\n"))
}

#[test]
fn coherent_loads_keep_their_order_and_each_has_its_wait() {
    for (ir, op) in [("ld.bypass", "ld.bypass"), ("ld.bypass.readonly", "ld.bypass"), ("ld.coherent", "ld")] {
        let subject = subject(&format!("%a = {ir} %p \n %b = {ir} %q"));
        let [flag, data] = [format!("r0 = {op}.drc0 sh0..1"), format!("r1 = {op}.drc0 sh2..3")];
        let reason = "the coherent load at line 6 begins before the coherent load at line 5 has ended";
        subject.accepts(&binary(&[&flag, WAIT, &data]));
        subject.refuses(&binary(&[&flag, &data]), reason);
        subject.refuses(&binary(&[&data, WAIT, &flag]), reason);
    }
}

#[test]
fn coherent_loads_are_neither_merged_nor_reused() {
    let neighbours = subject("%a = ld.bypass %p \n %next = offset.u %p, 4 \n %b = ld.bypass %next");
    neighbours.refuses(&binary(&["r0..1 = ld.bypass.drc0 sh0..1"]), "line 5 has no request of its own");

    let twice = subject("%a = ld.bypass %p \n %b = ld.bypass %p");
    let right = binary(&["r0 = ld.bypass.drc0 sh0..1", WAIT, "r1 = ld.bypass.drc0 sh0..1"]);
    twice.refuses_edit(
        &right,
        "r1 = ld.bypass.drc0 sh0..1",
        "r1 = mbyp r0",
        "line 6 has no request of its own",
    );
}

#[test]
fn a_coherent_sample_ends_before_the_next_access() {
    let state = "sh8, sh9, sh10, sh11, sh12, sh13, sh14, sh15";
    let subject =
        subject(&format!("%a = smp.1d.replace.nncoords.coherent {state}, vi0 \n %b = ld.global %q"));
    let [flag, data] = ["r0 = smp.1d.replace.nncoords.drc0 sh8..11, vi0, sh12..15, 0", "r1 = ld.drc0 sh2..3"];
    subject.accepts(&binary(&[flag, WAIT, data]));
    subject.refuses(&binary(&[flag, data]), "it begins before the coherent sample at line 5 has ended");
}

#[test]
fn a_plain_load_stays_after_an_acquire_unless_nothing_writes_its_memory() {
    let [flag, data] = ["r0 = ld.bypass.drc0 sh0..1", "r1 = ld.drc0 sh2..3"];
    let plain = subject("%a = ld.bypass %p \n %b = ld.global %q");
    plain.accepts(&binary(&[flag, WAIT, data]));
    plain.refuses(&binary(&[data, WAIT, flag]), "it begins before the coherent load at line 5 has ended");
    subject("%a = ld.bypass %p \n %b = ld.readonly %q").accepts(&binary(&[data, flag]));
}

#[test]
fn what_comes_before_a_write_through_store_ends_before_it() {
    let with_data = |mode: &str| {
        let ir = format!(
            "%data = offset.u %p, 4 \n %a = const 0 \n %b = const 0 \n st{mode}.b32 %data, sh4 \n st.b32 %p, sh5"
        );
        let start =
            "r0 = mbyp 0 \n r1 = mbyp 0 \n r3 = mbyp sh1 \n r2, r3 = add64_32 sh0, r3, 4 \n r4 = mbyp sh4";
        (subject(&ir), format!("{start} \n st{mode}.drc0 r2..3, r4"))
    };
    let flag = "r5 = mbyp sh0 \n r6 = mbyp sh1 \n r7 = mbyp sh5 \n st.drc0 r5..6, r7";
    for (mode, reason) in
        [("", "begins before the write-through store at line 8"), (".writeback", "it has not ended")]
    {
        let (subject, data) = with_data(mode);
        subject.accepts(&binary(&[&data, WAIT, flag]));
        subject.refuses(&binary(&[&data, flag]), reason);
    }
}

/// Mesa 26.2.6 keeps its `flush.dma` in some shaders, and drops it in others.
#[test]
fn a_coherent_load_that_nothing_uses_may_be_dropped() {
    let subject = subject("%unused = ld.coherent %q \n %a, %b = ld.global %p");
    subject.accepts(&binary(&["r2 = ld.drc0 sh2..3", WAIT, "r0..1 = ld.drc0 sh0..1"]));
    subject.accepts(&binary(&["r0..1 = ld.drc0 sh0..1"]));
}

#[test]
fn a_load_ends_before_a_mutex() {
    let subject = subject("%a, %b = ld.global %p \n mutex.release");
    let [load, release] = ["r0..1 = ld.drc0 sh0..1", "mutex.release 0"];
    subject.accepts(&binary(&[load, WAIT, release]));
    subject.refuses(&binary(&[load, release]), "a mutex op comes before the wdf");
}
