//! `asm` and `disasm`.

use crate::support::{Sandbox, assert_has};

pub const PROGRAM: &str = "    r0 = fmul -sh2, vi1 ; r1 = fadd floor(vi0), 0.5
L0:
    r0 = fmad r0, r0, r1 ; p0 = tst.gz.f32 ft0
    if(p0) br L0 {pad=3}
    uvsw.write.emit.endtask 0, r0 {end}
";

pub fn assembled(text: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("a.s", text).succeed(&["asm", "a.s", "-o", "a.bin"]);
    sandbox
}

#[test]
fn disasm_prints_what_asm_read() {
    assert_eq!(assembled(PROGRAM).succeed(&["disasm", "a.bin"]), PROGRAM);
}

#[test]
fn a_listing_with_bytes_assembles_again() {
    let sandbox = assembled(PROGRAM);
    sandbox.succeed(&["disasm", "a.bin", "--bytes", "-o", "b.s"]);
    sandbox.succeed(&["asm", "b.s", "-o", "b.bin"]);
    assert_eq!(sandbox.read("b.bin"), sandbox.read("a.bin"));
    let first = format!("//     0: {:02x} ", sandbox.read("a.bin")[0]);
    assert_has(&String::from_utf8(sandbox.read("b.s")).unwrap(), &[&first]);
}

#[test]
fn text_as_editors_save_it_gives_the_same_bytes() {
    let saved = format!("\u{feff}{}", PROGRAM.replace(' ', "\t").replace('\n', "\r\n\r\n").trim_end());
    assert_eq!(assembled(&saved).read("a.bin"), assembled(PROGRAM).read("a.bin"));
}

#[test]
fn a_dash_is_standard_input_or_output() {
    let sandbox = assembled(PROGRAM);
    let binary = sandbox.read("a.bin");
    sandbox.command(&["asm", "-", "-o", "-"]).write_stdin(PROGRAM).assert().success().stdout(binary.clone());
    sandbox.command(&["disasm", "-"]).write_stdin(binary).assert().success().stdout(PROGRAM);
}

#[test]
fn an_error_shows_its_place_and_leaves_the_old_output() {
    let sandbox = Sandbox::new();
    sandbox.write("a.s", "nop\nr0 = fadd r1, -r2\n").write("a.bin", "old");
    let error = sandbox.fail(&["asm", "a.s", "-o", "a.bin"]);
    assert_has(&error, &["cannot take a negation", "a.s:2:16", "r0 = fadd r1, -r2", "^^"]);
    assert_eq!(sandbox.read("a.bin"), b"old");
}

#[test]
fn an_illegal_group_is_assembled_with_a_warning_and_marked_in_the_listing() {
    let sandbox = Sandbox::new();
    sandbox.write("a.s", "r0 = fadd sr51, r2\nnop {end}\n");
    let (_, warnings) = sandbox.run(0, &["asm", "a.s", "-o", "a.bin"]);
    assert_has(&warnings, &["warning: s0 cannot read sr51", "a.s:1:1", "--align"]);
    assert_has(&sandbox.succeed(&["disasm", "a.bin"]), &["// illegal: s0 cannot read sr51"]);
}

#[test]
fn align_mends_the_padding_of_an_edited_listing() {
    let sandbox = Sandbox::new();
    sandbox.write("a.s", format!("r2 = #5\n{PROGRAM}"));
    assert_eq!(sandbox.run(0, &["asm", "a.s", "--align", "-o", "a.bin"]).1, "");
    assert_eq!(sandbox.read("a.bin").len() % 8, 0);
    assert_has(&sandbox.succeed(&["disasm", "a.bin"]), &["if(p0) br L0"]);
}

#[test]
fn each_kind_of_wrong_file_has_its_own_message() {
    let sandbox = assembled(PROGRAM);
    let binary = sandbox.read("a.bin");
    sandbox.write("cut.bin", &binary[..binary.len() - 1]).write("empty", "");
    assert_has(
        &sandbox.fail(&["disasm", "cut.bin"]),
        &["cut.bin: the binary is cut off", "7 of its 8 bytes"],
    );
    assert_has(&sandbox.fail(&["disasm", "empty"]), &["the binary is empty"]);
    assert_has(&sandbox.fail(&["disasm", "a.s"]), &["this file is text"]);
    assert_has(&sandbox.fail(&["disasm", "absent"]), &["cannot read absent"]);
    assert_has(&sandbox.fail(&["asm", "a.bin", "-o", "b.bin"]), &["a binary file, not assembly text"]);
    assert_has(&sandbox.fail(&["asm", "empty", "-o", "b.bin"]), &["no instructions"]);
}
