//! What boards have shown to be wrong, and what no run on a board could be relied on to show.

use super::Subject;

#[test]
fn low_precision_stays_on_its_own_op() {
    let subject = |second| {
        let ir =
            format!("fadd.lp %0, vi0, vi1 \n {second} %1, vi2, vi3 \n uvsw.write %0, 0 \n uvsw.write %1, 1");
        Subject::new("VERTEX", &ir)
    };
    let binary = |first: &str, second: &str| {
        format!(
            "r0 = {first} vi0, vi1 \n r1 = {second} vi2, vi3 \n uvsw.write 0, r0 \n uvsw.write 1, r1 \n uvsw.emit.endtask"
        )
    };
    subject("fadd").accepts(&binary("fadd.lp", "fadd"));
    subject("fadd").accepts(&binary("fadd", "fadd"));
    subject("fadd").refuses(&binary("fadd", "fadd.lp"), "low precision");
    subject("fadd").refuses(&binary("fadd.lp", "fadd.lp"), "low precision");
    subject("fmul").refuses(&binary("fadd", "fmul.lp"), "low precision");
}

#[test]
fn a_short_pack_leaves_its_other_elements_undefined() {
    for (repeat, format, source, mask) in
        [("", "u8888", "vi0", 0xff), ("rpt3", "u8888", "vi0..2", 0xff_ffff), ("", "f16f16", "vi0", 0xffff)]
    {
        let ir = format!(
            "{repeat} pck.{format} %0, {source} \n movi32 %1, {mask:#x} \n logical.and %2, _, %0, _, %1"
        );
        let mask = format!("r1 = #{mask:#x} \n r0 = logical.and r0, r1");
        let pack =
            format!("{repeat} r0 = pck.{format} vi0 \n {mask} \n uvsw.write 0, r0 \n uvsw.emit.endtask");
        Subject::new("VERTEX", &format!("{ir} \n uvsw.write %2, 0")).refuses_edit(
            &pack,
            &mask,
            "",
            "vertex output 0",
        );
        // Where the IR keeps the undefined bits, any will do.
        Subject::new("VERTEX", &format!("{ir} \n uvsw.write %0, 0")).accepts(&pack);
    }
}

#[test]
fn registers_past_255_are_reached_through_an_index() {
    let reason = "`far-register`";
    let one = Subject::new("VERTEX", "uvsw.write sh256, 0");
    let indexed = "idx0 = #256 \n uvsw.write 0, sh0[idx0] \n uvsw.emit.endtask";
    one.refuses_edit(indexed, "sh0[idx0]", "sh256", reason);
    let repeat = Subject::new("VERTEX", "rpt2 uvsw.write sh255..256, 0");
    let indexed = "idx0 = #255 \n rpt2 uvsw.write 0, sh0[idx0] \n uvsw.emit.endtask";
    repeat.refuses_edit(indexed, "sh0[idx0]", "sh255", reason);
    let load = Subject::new("VERTEX", "ld %0, drc0, 1, sh255..256 \n uvsw.write %0, 0");
    load.refuses("r0 = ld sh255..256 \n wdf \n uvsw.write 0, r0 \n uvsw.emit.endtask", reason);
}

#[test]
fn image_and_sampler_state_stays_in_shared_registers() {
    let subject = Subject::new(
        "VERTEX",
        "smp.1d.replace.pplod %0, drc0, sh0..3, vi0..1, sh4..7, _, 1 \n uvsw.write %0, 0",
    );
    let right = "rpt4 r4 = mbyp sh0 \n rpt4 r8 = mbyp sh4
                 r0 = smp.1d.replace.pplod sh0..3, vi0..1, sh4..7, 0 \n wdf \n uvsw.write 0, r0 \n uvsw.emit.endtask";
    subject.refuses_edit(right, "sh0..3", "r4..7", "state");
    subject.refuses_edit(right, "sh4..7", "r8..11", "state");
}
