use super::groups;
use crate::isa::Census;

fn paths(text: &str) -> (u32, u32) {
    let census = Census::of(&groups(text));
    (census.shortest_path, census.longest_path)
}

#[test]
fn a_repeat_is_one_group_and_several_cycles() {
    let census = Census::of(&groups("rpt4 r0 = mbyp r4 \n r1 = #5 \n wdf \n nop {end}"));
    assert_eq!((census.bytes, census.groups, census.cycles), (8 + 10 + 4 + 4, 4, 7));
    assert_eq!((census.main_groups, census.bitwise_groups, census.control_groups), (1, 1, 2));
    assert_eq!((census.shortest_path, census.longest_path), (7, 7));
}

#[test]
fn a_conditional_branch_may_skip_and_a_plain_one_must() {
    assert_eq!(paths("br.allinst past \n rpt3 r0 = mbyp r4 \n past: nop {end}"), (2, 5));
    assert_eq!(paths("if(p0) br past \n rpt3 r0 = mbyp r4 \n past: nop {end}"), (2, 5));
    assert_eq!(paths("br past \n rpt3 r0 = mbyp r4 \n past: nop {end}"), (2, 2));
}

#[test]
fn a_loop_counts_once_and_a_path_stops_at_the_end_flag() {
    assert_eq!(paths("top: nop \n if(p0) br top \n nop {end}"), (3, 3));
    assert_eq!(paths("if(p0) br late \n nop {end} \n late: nop \n nop \n nop {end}"), (2, 4));
}
