use super::lines::{PARTS, apportion};
use super::*;
use crate::{Options, compile, explain, explain_mesa, read};

/// `rogueopt compile glow.frag --emit log` has made it, in that folder.
const GLOW: &str = include_str!("../../tests/requests/glow.frag.log");

fn glow() -> [Explanation; 2] {
    let options = Options::default().level(crate::Level::O1);
    let shader = read(GLOW, &options).unwrap().remove(0).unwrap();
    assert_eq!(shader.source_text("falloff.glsl"), Some(include_str!("../../tests/requests/falloff.glsl")));
    [explain(&shader, &compile(&shader, &options).unwrap()), explain_mesa(&shader).unwrap()]
}

fn live(assembly: &str) -> Vec<u32> {
    live::live_temps(&isa::assemble(assembly, false).unwrap().groups)
}

#[test]
fn each_op_is_on_its_line_for_both_compilers() {
    for explanation in glow() {
        let places = |op: &str| {
            let group = explanation.listing.iter().find(|group| group.text.contains(op)).unwrap();
            let costs = group.source_lines.iter().map(|&at| &explanation.source_lines[at]);
            costs.map(|cost| (cost.file.as_deref(), cost.line, cost.driver.is_some())).collect::<Vec<_>>()
        };
        assert_eq!(places("fexp"), [(Some("glow.frag"), Some(9), false)]);
        assert_eq!(places("smp"), [(Some("glow.frag"), Some(12), false)]);
        assert_eq!(places("frsq"), [(Some("falloff.glsl"), Some(2), false)]);
        assert_eq!(places("savmsk"), [(None, None, true)]);
        let sum: u32 = explanation.source_lines.iter().map(|cost| cost.cycles).sum();
        assert_eq!(sum, explanation.statistics.cycles);
    }
}

#[test]
fn the_summary_counts_loops_requests_and_uniform_work() {
    for explanation in glow() {
        let [only] = &explanation.loops[..] else { panic!("{:?}", explanation.loops) };
        assert_eq!((only.line, only.samples), (Some(11), 1));
        assert!((10..explanation.statistics.cycles).contains(&only.cycles));
        assert_eq!((explanation.samples, explanation.stores, explanation.varyings), (1, 0, 2));
        let line = |number| explanation.source_lines.iter().find(|cost| cost.line == Some(number)).unwrap();
        assert!(line(9).uniform_cycles >= 3 && line(13).uniform_cycles == 0);
    }
}

#[test]
fn shares_are_rounded_to_the_whole() {
    assert_eq!(apportion(&[PARTS / 3, PARTS / 2, PARTS * 2 + PARTS / 6], 3), [0, 1, 2]);
}

#[test]
fn a_register_is_live_from_its_write_to_its_last_read() {
    let code = "r0 = fmul vi0, vi0\nr1 = fmul vi1, vi1\nr2 = fadd r0, r1\nr0 = fadd r2, r2\nuvsw.write 0, r0\nnop {end}";
    assert_eq!(live(code), [1, 2, 1, 1, 0, 0]);
}

#[test]
fn a_masked_write_does_not_end_the_value_of_inactive_lanes() {
    let code = |mask: &str, unmask: &str| {
        live(&format!(
            "r0 = fmul vi0, vi0\nr1 = fmul vi1, vi1\n{mask}r0 = fadd r1, r1\n{unmask}uvsw.write 0, r0\nnop {{end}}"
        ))
    };
    assert_eq!(code("", "")[1], 1);
    assert_eq!(code("ignorepe r2 = cndst.p0.adjust1 0\n", "ignorepe r2 = cndend.adjust1 r2\n")[1], 2);
}

#[test]
fn a_lane_leaves_nested_loops_with_all_their_masks_closed() {
    let code = "ignorepe r2 = cndst.adjust2 0
        outer: ignorepe r2 = cndsm.p0 r2, 2
        ignorepe r2 = cndst.adjust2 r2
        inner: ignorepe r2 = cndsm.p0 r2, 2
        ignorepe r2 = cndlt.adjust2 r2
        if(p0) br inner
        ignorepe r2 = cndlt.adjust2 r2
        if(p0) br outer
        nop {end}";
    let groups = isa::assemble(code, false).unwrap().groups;
    let (states, _) = live::walk(&groups);
    let counters = |at| states.iter().filter(move |state| state.0 == at).map(|state| state.1);
    assert_eq!(counters(3).max(), Some(4));
    assert_eq!(counters(groups.len() - 1).max(), Some(0));
}

#[test]
fn damaged_origins_are_refused_at_their_line() {
    let damages = [
        ("rogueopt-origins 1", "rogueopt-origins 2", "version 1 of origins"),
        ("\nfrom 0 ", "\nfrom 9999 ", "the number of an instruction"),
        ("\ngroups ", "\ngroups x ", "the number of an instruction"),
        (" driver \"", " driver ", "as JSON"),
        ("\nfile [", "\nfile ", "as JSON"),
    ];
    for (whole, damaged, message) in damages {
        let error = read(GLOW.replacen(whole, damaged, 1), &Options::default()).unwrap_err();
        assert!(error.message.contains(message) && error.span.is_some(), "{error}");
    }
}

#[test]
fn the_diff_finds_the_lines_that_the_driver_gives_mesas_groups() {
    let entry = crate::read::read(GLOW, Default::default()).unwrap().remove(0);
    let code = |origins| Code::of_mesa(entry.mesa.as_ref(), origins).unwrap();
    let (naive, _) = crate::compile::naive(entry.shader.as_ref().unwrap(), &Default::default()).unwrap();
    let (known, estimated) =
        (code(entry.origins.as_ref()).aligned_with(&naive), code(None).aligned_with(&naive));
    assert!(estimated.lines_are_estimated && !known.lines_are_estimated);
    let origins = entry.origins.as_ref().unwrap();
    // A move belongs to no line in particular.
    let is_work = |&at: &usize| {
        !known.lines[at].is_empty() && known.groups[at].ops().any(|(_, instr)| instr.op != Opcode::Mbyp)
    };
    let agrees = |&at: &usize| {
        estimated.lines[at].iter().any(|&line| origins.of(line) == origins.of(known.lines[at][0]))
    };
    let work = (0..known.groups.len()).filter(is_work);
    let (right, all) = (work.clone().filter(agrees).count(), work.count());
    assert!(all > 40 && 10 * right >= 9 * all, "{right} of {all}");
}
