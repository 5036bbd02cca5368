//! Files as people save them, files that are no shader, and the limits.

use super::logs::small_log;
use super::{assert_refused, first, pco, printed, rogue, without_lines};
use crate::ir::MAX_DEPTH;
use crate::read::limits::MAX_INSTRUCTIONS;
use crate::read::{MAX_BYTES, text};
use crate::testing::shader;

#[test]
fn line_ends_marks_and_spaces_change_nothing() {
    let texts = [
        small_log(),
        pco::around("break"),
        printed::around("if %a {\n  write po0, %b\n} else {\n  touch po0\n}"),
        rogue::storing("again: tst.z.u32 ftt, p0, sh0, _\nif(p0) br again"),
    ];
    for clean in texts {
        for saved in [
            clean.replace('\n', "\r\n"),
            format!("\u{feff}{clean}"),
            format!("\u{feff}{}", clean.replace('\n', "\r\n")),
            clean.replace("    ", "\t").replace(", ", ",\t").replace(" %", "\t%"),
            clean.replace(", ", " ,  ").replace('\n', " \t\n  "),
            clean.replace(", ", ","),
            clean.replace(' ', "\u{a0}"),
            format!("\n \n{}", clean.replace('\n', "\n\n")),
            clean.trim_end().to_owned(),
        ] {
            assert_eq!(first(&saved).map(without_lines), Ok(without_lines(shader(&clean))), "{saved}");
        }
    }
}

#[test]
fn columns_count_characters_and_not_colour_codes() {
    assert_refused("/* é */\tmov R0, «R1»\r\nend\r\n", "undefined");
    let span = first("\u{feff}\u{1b}[32mmov\u{1b}[0m R0, R1\nend").unwrap_err().span.unwrap();
    assert_eq!((span.line, span.column), (1, 9));
}

#[test]
fn a_text_that_is_no_shader_is_named() {
    for (marked, words) in [
        ("«»", "the input is empty"),
        ("«»\n \r\n", "the input is empty"),
        ("«mov R0, 1»\rend\r", "LF or CRLF"),
        ("«// to do»", "the input is empty"),
        ("«Selected GPU 0: PowerVR»\n60 frames\n", "PCO_DEBUG_PRINT"),
        ("«shader ir after pco_opt:»\nname: \"\"\n", "this log has no IR"),
        ("// A shader.\n«#version 450»\nvoid main() {}", "GLSL source"),
        ("«#version 450»", "--stage"),
        ("precision mediump float;\n«void main() {»\n}", "GLSL source"),
        ("; SPIR-V\n  «OpCapability Shader»\n%1 = OpTypeVoid", "SPIR-V assembly"),
        ("«shader: MESA_SHADER_VERTEX»\n@store_output (%1, %2)", "this is NIR"),
        ("«%0 = input vi0»\noutput 0, %0", "`rogueopt-ir 1`"),
        ("«r0 = fmul sh2, vi1 ; r1 = fadd vi0, 0.5»\nuvsw.write 0, r0 {end}", "rogueopt asm"),
    ] {
        assert_refused(marked, words);
    }
}

#[test]
fn bytes_that_are_no_text_are_named() {
    let refusal = |bytes: &[u8]| text(bytes).unwrap_err().message;
    assert!(refusal(&[3, 2, 0x23, 7, 0, 0, 1, 0]).contains("SPIR-V"));
    assert!(refusal(&[0x25, 2, 0x87, 0, 0x40]).contains("binary file"));
    assert!(refusal(&vec![0; MAX_BYTES + 1]).contains("larger than 256 MiB"));
    let with_latin1 = [b"caf\xe9\n", small_log().as_bytes()].concat();
    assert!(first(&text(&with_latin1).unwrap()).is_ok());
}

#[test]
fn nesting_is_limited() {
    let nested = |language, depth| {
        let open = |level| match language {
            0 => "if (sh0) {\n".to_owned(),
            1 => "if sh0 {\n".to_owned(),
            _ => format!("if(p0) br b{level}\n"),
        };
        let close = |level| if language < 2 { "}\n".to_owned() } else { format!("b{level}: wop\n") };
        let start = ["stage: compute", "rogueopt-ir 1\nstage compute", "tst.z.u32 ftt, p0, sh0, _"][language];
        let (opening, closing): (String, String) =
            (0..depth).map(|at| (open(at), close(depth - 1 - at))).unzip();
        let text = format!("{start}\n{opening}wop\n{closing}{}", if language < 2 { "" } else { "end" });
        crate::stack::with_room(|| first(&text).map(drop))
    };
    for language in 0..3 {
        assert!(nested(language, MAX_DEPTH).is_ok());
        for depth in [MAX_DEPTH + 1, 2000] {
            assert!(nested(language, depth).unwrap_err().message.contains("nest more than 1200 deep"));
        }
    }
}

#[test]
fn length_is_limited() {
    let chain = |count, line: &str, last: &str| line.repeat(count - 1) + last;
    for (line, last) in [("fadd $0, sh0, sh1\n", "uvsw.write $0, 0"), ("fadd r0, sh0, sh1\n", "end")] {
        assert!(first(&chain(MAX_INSTRUCTIONS, line, last)).is_ok());
        let error = first(&chain(MAX_INSTRUCTIONS + 9, line, last)).unwrap_err();
        assert_eq!(error.to_string(), "line 250001: the shader has more than 250000 instructions");
    }
    let error = first(&format!("rogueopt-ir 1\nstage compute\n{}", "wop\n".repeat(2_000_001))).unwrap_err();
    assert_eq!(error.to_string(), "line 2000003: the shader has more than 2000000 instructions");
    let blocks: String = (0..5000).map(|number| format!("b{number}: nop\n")).collect();
    assert!(first(&(blocks + "end")).unwrap_err().message.contains("more than 4096 blocks"));
}
