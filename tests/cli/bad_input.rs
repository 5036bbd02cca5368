//! What a user sees when the input is wrong.

use crate::support::{Sandbox, assert_has, two_shaders};

#[test]
fn an_error_shows_its_file_place_and_line() {
    let sandbox = Sandbox::new();
    sandbox.write("a.rogue", "\u{feff}mov R0, vi0\r\nfmul R1, R0, R0.neg\r\nend");
    let message = sandbox.fail(&["verify", "a.rogue"]);
    assert_has(&message, &["a.rogue:2:17", "2 | fmul R1, R0, R0.neg", "^^^", "it takes .abs"]);
}

#[test]
fn each_kind_of_wrong_file_has_its_own_message() {
    let log = two_shaders();
    let before = |marker: &str| &log.as_bytes()[..log.find(marker).unwrap()];
    let files: [(&[u8], &str); 6] = [
        (b"", "the input is empty"),
        (before("shader ir before passes"), "this log has no IR"),
        (before("uvsw.write"), "the log is cut off"),
        (&[0x25, 0x02, 0x87, 0x00], "a binary file"),
        (&[0x03, 0x02, 0x23, 0x07, 0x00], "SPIR-V"),
        (b"#version 450\nvoid main() {}\n", "has a --stage"),
    ];
    for (contents, words) in files {
        assert_has(&Sandbox::new().write("input", contents).fail(&["verify", "input"]), &["input", words]);
    }
}
