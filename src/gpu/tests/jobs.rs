//! Control streams, PDS programs, memory, and forms that are broken on purpose.

use super::{
    BUFFER, Board, HALT, Job, OWN_WORD, PAGE, PDS_HEAP, STREAM, TERMINATE, assert_lost, dout, halves,
};
use crate::gpu::defect::Defect;

/// Adds the workgroup's x and one to the lane's word.
fn counting() -> Job {
    let add = "r2 = imadd32 cf0, 1, 1\n r3 = atomic.add.drc0 r0..2\n wdf.drc0";
    Job { lanes: 64, workgroups: 4, ..Job::new(&format!("{OWN_WORD}\n{add}")) }
}

#[test]
fn each_lane_of_each_workgroup_runs_once() {
    let mut board = Board::new();
    board.run(&counting()).unwrap();
    assert_eq!(board.buffer(65), [vec![1 + 2 + 3 + 4; 64], vec![0]].concat());
    let tally = board.gpu.tally();
    assert_eq!((tally.dispatches, tally.lane_groups), (1, 4 * 64 * 5));
}

#[test]
fn a_stream_goes_on_at_its_link_and_may_not_go_round() {
    let mut board = Board::new();
    board.upload(&counting());
    let link = |to| [1 << 30 | halves(to)[1], halves(to)[0]];
    let kernel: Vec<_> = (7..14).map(|at| board.context.memory.load(STREAM + 4 * at).unwrap()).collect();
    board.write(STREAM + 56, &link(STREAM + 0x400));
    board.write(STREAM + 0x400, &[&kernel[..], &[TERMINATE]].concat());
    board.submit().unwrap();
    assert_eq!(board.buffer(1), [20]);

    board.write(STREAM + 0x400 + 28, &link(STREAM));
    assert_lost(board.submit(), &["the control stream", "circle"]);
}

#[test]
fn new_code_at_an_old_address_is_decoded_again() {
    let mut board = Board::new();
    for value in [3, 5] {
        board.run(&Job::storing(&format!("r2 = mbyp {value}"))).unwrap();
        assert_eq!(board.buffer(1), [value]);
    }
}

#[test]
fn a_pds_program_is_held_to_what_its_kernel_allocates() {
    let unknown = 0xe000_0000;
    let branch_to_itself = 0xc << 28 | 1 << 24 | 8 << 19;
    for (address, words, reason) in [
        (0x40, &[dout(0, 2, 2), HALT][..], "constant 4 is past the 4"),
        (0x08, &[super::COMMON | 17], "sh16 is past the 16"),
        (0x8c, &[4 << 13], "vi4 is past the 4"),
        (0x00, &[0, 0], "no memory is mapped at 0x0"),
        (0x40, &[unknown], "0xe0000000 is not modelled"),
        (0x40, &[branch_to_itself], "does not end"),
    ] {
        let mut board = Board::new();
        board.upload(&counting());
        board.write(PDS_HEAP + address, words);
        assert_lost(board.submit(), &["PDS", reason]);
    }
}

#[test]
fn no_flipped_bit_of_a_job_makes_it_panic() {
    let job = Job { workgroups: 1, lanes: 32, ..counting() };
    // A kernel's counts of workgroups are left alone, since large ones are right, and slow.
    let stream = [0, 1, 2, 6, 7, 8, 9, 13, 14].map(|word| STREAM + 4 * word);
    let programs = [0, 0x40, 0x80, 0xc0]
        .into_iter()
        .flat_map(|start| (0..6).map(move |word| PDS_HEAP + start + 4 * word));
    let code = (0..10).map(|word| super::USC_HEAP + 4 * word);
    let mut board = Board::new();
    let mut lost = 0;
    for address in stream.into_iter().chain(programs).chain(code) {
        for bit in 0..32 {
            board.upload(&job);
            board.write(address, &[board.context.memory.load(address).unwrap() ^ 1 << bit]);
            lost += u32::from(board.submit().is_err());
        }
    }
    assert!(lost > 300, "{lost}");
}

#[test]
fn what_is_not_modelled_is_named_once_and_not_run() {
    let sample = "r4..7 = smp.2d.fcnorm.channels4.drc0 sh8..11, r0..1, sh12..15, 0\n wdf.drc0\n r2 = mbyp 1";
    for (assembly, what) in [(sample, "images"), ("r2 = mbyp sr47", "`sr47`")] {
        let mut board = Board::new();
        (0..2).for_each(|_| board.run(&Job::storing(assembly)).unwrap());
        assert_eq!(board.buffer(1), [0]);
        let tally = board.gpu.tally();
        assert_eq!(
            Vec::from_iter(tally.summary()),
            [format!("rogueopt: the virtual GPU did not execute probe, which uses {what}")]
        );
    }
}

#[test]
fn transfers_and_mappings_stay_inside_the_buffers() {
    let mut board = Board::new();
    let memory = &mut board.context.memory;
    assert_lost(memory.fill(BUFFER + 8, PAGE, 0), &["run past their mapping"]);
    assert_lost(memory.copy(BUFFER + 1, STREAM, PAGE), &["run past their mapping"]);
    assert_lost(memory.map(0, PAGE, 5 * PAGE), &["no whole pages"]);
    memory.store(BUFFER, 1).unwrap();
    memory.unmap(BUFFER);
    assert_lost(memory.store(BUFFER, 1), &["no memory is mapped"]);
}

#[test]
fn a_broken_form_harms_only_code_that_has_it() {
    let run = |defect: &str, shift: &str| {
        let mut board = Board::new();
        board.gpu.defect = Some(defect.parse().unwrap());
        board.run(&Job::storing(&format!("r2 = shift.{shift} vi0, 4"))).map(|()| board.buffer(2)[1])
    };
    assert_eq!(run("rotate", "lsl"), Ok(16));
    assert_eq!(run("phase1-fmad", "rol"), Ok(16));
    assert_ne!(run("rotate", "rol").unwrap(), 16);
    assert_lost(run("rotate:lost", "rol").map(drop), &["probe, group 0", "`rotate` is broken on purpose"]);
    assert!("rotate:slow".parse::<Defect>().unwrap_err().contains("wrong, hang, lost"));
}
