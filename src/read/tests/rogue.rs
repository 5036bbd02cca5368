//! The Rogue IR: what its ops compute, how it may be written, and the older compiler's own dumps.

use super::{RESULTS, assert_refused, first, results, without_lines};
use crate::ir::Stage;
use crate::read::{Options, read};
use crate::sim;
use crate::testing::{corpus_files, samples, shader};

/// A shader that runs these lines and stores `r0` and `r1`.
pub fn storing(lines: &str) -> String {
    format!(
        "mov r0, 0\nmov r1, 0\n{lines}\nmov r2, {RESULTS}\nmov r3, 0\nst r[0..1], 2, drc0, 2, r[2..3], _\nend\n"
    )
}

/// Lines are separated by ` | `.
#[track_caller]
fn assert_gives(lines: &str, shared: &[u32], expected: [u32; 2]) {
    let found: [u32; 2] = results(&shader(&storing(&lines.replace(" | ", "\n"))), shared);
    assert!(found == expected, "{lines} gives {found:#x?}, not {expected:#x?}");
}

#[test]
fn float_ops_and_their_modifiers() {
    let shared = [-2.5_f32, 4.0, 0.75].map(f32::to_bits);
    for (line, expected) in [
        ("mov r0, sh0", -2.5_f32),
        ("mov r0, 1.5", 1.5),
        ("mov r0, sc64", 1.0),
        ("mov r0, sr64", 1.0),
        ("mbyp r0, sh1.abs.neg", -4.0),
        ("fabs r0, sh0", 2.5),
        ("fneg r0, sh1", -4.0),
        ("fnabs r0, sh0", -2.5),
        ("fnabs r0, sh1", -4.0),
        ("fadd r0, sh0.flr.abs.neg, sh0.abs", -0.5),
        ("fadd r0, sh0.neg.abs.flr, sh0.abs", -0.5),
        ("fadd.sat r0, sh0, sh1", 1.0),
        ("fmul.lp r0, sh0.neg, sh1", 10.0),
        ("fmad r0, sh0.abs, sh1.neg, sh2.flr", -10.0),
        ("fmin r0, sh0, sh1", -2.5),
        ("fmax r0, sh0, sh1", 4.0),
    ] {
        assert_gives(line, &shared, [expected.to_bits(), 0]);
    }
    let floats = [0.0_f32, 1.0, 0.25, 2.0].map(f32::to_bits);
    assert_gives("(rpt4) pck.u8888.scale r0, sh[0..3]", &floats, [0xff40_ff00, 0]);
    assert_gives("(rpt3) pck.u8888.scale.roundzero r0, sh[0..2]", &floats, [0x003f_ff00, 0]);
    assert_gives("(rpt4) pck.u8888 r0, sh[0..3]", &floats, [0x0200_0100, 0]);
}

#[test]
fn tests_look_at_the_element_of_their_type() {
    let shared = [0x80ff_0100, 0x0001_80ff];
    for (test, a, b, holds) in [
        ("z.u8", "sh0.e0", "_", true),
        ("z.u8", "sh0.e1", "_", false),
        ("z.u32", "sh0", "_", false),
        ("gz.u8", "sh0.e3", "_", true),
        ("gz.s8", "sh0.e3", "_", false),
        ("gez.s16", "sh0.e0", "_", true),
        ("gez.s16", "sh0.e1", "_", false),
        ("g.u32", "sh0", "sh1", true),
        ("g.s32", "sh0", "sh1", false),
        ("ge.u16", "sh0.e1", "sh1.e1", true),
        ("l.f32", "sh0", "sh1", true),
        ("le.s16", "sh0.e0", "sh1.e0", false),
        ("e.u16", "sh0.e1", "sh1.e0", true),
        ("e.u8", "sh0.e1", "sh1.e2", true),
        ("ne.u8", "sh0.e3", "sh1.e1", false),
    ] {
        let lines = format!("tst.{test} ftt, p0, {a}, {b} | cmov r0, p0, sc1, sc0 | if(!p0) mov r1, 1");
        assert_gives(&lines, &shared, [holds.into(), (!holds).into()]);
    }
}

#[test]
fn conditional_and_masked_moves() {
    let shared = [0x1111_1111, 0x2222_2222];
    let (yes, no) = ("tst.z.u32 ftt, _, sc0, _", "tst.z.u32 ftt, _, sc1, _");
    for (lines, expected) in [
        ("movc r0, _, _, sh0, _".to_owned(), [0x1111_1111, 0]),
        ("movc r0, r1, _, sh0, sh1".to_owned(), [0x1111_1111, 0x2222_2222]),
        ("movc r0.e0.e2, _, _, sh0, sh1".to_owned(), [0x2211_2211, 0]),
        ("movc R0.e3, _, _, sh0, _ | movc R0.e1, _, _, sh1, _ | mov r0, R0".to_owned(), [0x1100_2200, 0]),
        (format!("{yes} | movc r0, _, ftt, sh0, sh1"), [0x1111_1111, 0]),
        (format!("{no} | movc r0, _, ftt, sh0, sh1"), [0x2222_2222, 0]),
        (format!("{yes} | movc r0.e0, r1, ftt, sh0, sh1"), [0x11, 0x2222_2222]),
        (format!("{no} | mov r1, 7 | movc r0, r1, ftt, sh0, sh1"), [0, 7]),
        ("mbyp ft0, sh1 | movc r0, _, _, ft0, _".to_owned(), [0x2222_2222, 0]),
        ("byp r0, r1, sh0, 5".to_owned(), [0x1111_1111, 5]),
        ("byp ft0, r0, s0, 4294967295".to_owned(), [u32::MAX, 0]),
    ] {
        assert_gives(&lines, &shared, expected);
    }
}

#[test]
fn wide_additions_carry() {
    let edges = [0, 1, u64::from(u32::MAX), 1 << 63, (1 << 63) - 1, u64::MAX, 0xfedc_ba98_7654_3210];
    let words = |wide: u64| [wide as u32, (wide >> 32) as u32];
    for (a, b) in edges.into_iter().flat_map(|a| edges.map(|b| (a, b))) {
        let shared = [words(a), words(b)].concat();
        let check = |lines, expected| assert_gives(lines, &shared, words(expected));
        check("add64 r0, r1, _, sh0, sh1, sh2, sh3, _", a.wrapping_add(b));
        check("add64 r0, r1, _, sh0, sh1, 5, _, _", a.wrapping_add(5));
        check("add64 r0, r1, _, sh0, sh1, sh2.neg, sh3.neg, _", a.wrapping_sub(b));
        check("add64 r0, r1, _, sh0.abs, sh1, sh2, sh3, _", (a as i64).unsigned_abs().wrapping_add(b));
        let carry = u64::from(a.overflowing_add(b).1);
        check(
            "add64 r4, _, p0, sh0, sh1, sh2, sh3, _ | add64 r0, r1, _, sh0, sh1, 0, 0, p0",
            a.wrapping_add(carry),
        );
        check("add64 r4, _, _, sh0, sh1, sh2, sh3, _ | tst.c.u32 ftt, p0, _, _ | if(p0) mov r0, 1", carry);
    }
}

const DUMP: &str = "/* fragment shader - Sky Box */
block0:
\t0: backend: fitrp.pixel R2, drc0, cf[4..7], cf[0..3], 1; /* load_input_fs */
\t1: ctrl: wdf drc0;
\t2: alu: mov R[2147483688], R2;
\t3: alu: mov R[2147483689], 0x3f800000;
\t4: alu: (rpt2) pck.u8888.scale R6, R[2147483688..2147483689];
\t5: alu: mov po0, R6 {end}; /* store_output_fs */
";

#[test]
fn typed_text_reads_as_its_dump_does() {
    let typed = "# No numbers, tags or semicolons.
        start: fitrp.pixel R0, drc0, cf[4..7], cf[0..3], 1   // no wait either
        mov R1, 1.0
        (rpt2) pck.u8888.scale po0, R[0..1]
        end";
    let mut dumped = without_lines(shader(DUMP));
    assert_eq!(std::mem::replace(&mut dumped.name, "fragment".into()), "sky-box");
    assert_eq!(dumped, without_lines(shader(typed)));
}

#[test]
fn a_log_gives_the_first_dump_of_each_shader() {
    let grouped = "after passes\n/* fragment shader */\nblock0:\n\t0: { control ctrl: nop.end; }\n";
    let log =
        format!("starting up: 3 GPUs\nbefore passes\n{DUMP}frame 1, 60 fps;\nrogue_dce\n{DUMP}{grouped}");
    let entries = read(&log.repeat(2), Options::default()).unwrap();
    assert_eq!(entries.iter().map(|entry| &entry.name).collect::<Vec<_>>(), ["sky-box", "sky-box.2"]);
    assert_eq!(without_lines(entries[0].shader.clone().unwrap()), without_lines(shader(DUMP)));
    assert_refused(&grouped.replace('{', "«{»"), "already in groups");
}

#[test]
fn the_stage_follows_from_the_header_or_the_ops() {
    for (text, stage) in [
        ("/* vertex shader */\nend", Stage::Vertex),
        ("/* vertex shader: the sky */\nend", Stage::Vertex),
        ("mov vo0, vi0\nend", Stage::Vertex),
        ("uvsw.endtask {end}", Stage::Vertex),
        ("mov po0, sh0\nend", Stage::Fragment),
        ("/* USC program */\nwop\nend", Stage::Compute),
    ] {
        assert_eq!(shader(text).stage, stage, "{text}");
    }
    assert_refused("/* fragment shader */\n«uvsw.emit»\nend", "needs a vertex shader");
    assert_refused("mov vo0, vi0\n«mov po0, vi0»\nend", "needs a fragment shader");
}

#[test]
fn mistakes_are_refused_where_they_are() {
    for (lines, words) in [
        ("«fdiv» R0, sh0, sh1", "unknown op `fdiv`"),
        ("«ctrl:» mov R0, 1", "`alu:` before `mov`"),
        ("fmul R0, sh0, «2.0»", "`mov` puts a number"),
        ("fadd R0, sh0, «R9»", "`R9` is undefined"),
        ("mov R0, «R1»\nmov R1, 1", "`R1` is undefined"),
        ("mov R0, 1\n(rpt2) pck.u8888 R2, «R[0..1]»", "a register of `R[0..1]` is undefined"),
        ("«if(p0)» mov R0, 1", "`p0` is undefined"),
        ("«tst.c.u32» ftt, p0, _, _", "carry"),
        ("mov R0, 1\nmov «R0», 2", "defined twice"),
        ("mov «sc3», 1", "cannot be written"),
        ("mov R0, «vo0»", "can be read"),
        ("fneg «vo0», sh0", "only `mov` and `uvsw.write`"),
        ("uvsw.write «r0», sh0", "a vertex output"),
        ("mov R0, «R[3..1]»", "lowest first"),
        ("mov R0, «4294967296»", "a number"),
        ("mov R0, 1; «mov R1, 2»", "the end of the line"),
        ("«(rpt5)» pck.u8888 R0, sh[0..4]", "`(rpt1)` to `(rpt4)`"),
        ("«tst».z ftt, p0, sh0, _", "needs one of .f32"),
        ("«tst».u32 ftt, p0, sh0, _", "needs one of .z"),
        ("tst.e.u32 ftt, p0, sh0, «_»", "a value to test"),
        ("tst.z.u16 ftt, p0, «sh0.e2», _", "up to `.e1`"),
        ("tst.z.u8 ftt, p0, «sh0.e0.e1», _", "one element"),
        ("tst.z.u32 «ft0», p0, sh0, _", "`ftt`"),
        ("cmov R0, «_», sh0, sh1", "a condition"),
        ("ld «R[0..1]», drc0, 3, sh[0..1]", "an array of 3"),
        ("ld R0, drc0, «17», sh[0..1]", "from 1 to 16"),
        ("st «r247», 2, drc0, 2, sh[0..1], _", "r247"),
        ("fitr.pixel R[0..1], drc0, «cf[4..7]», 2", "an array of 8"),
        ("fitr.pixel R0, drc0, «cf[2..5]», 1", "a multiple of 4"),
        ("fitr.pixel R0, drc0, «sh[4..7]», 1", "coefficients"),
        ("smp2d R0, drc0, sh[0..3], «r0», sh[4..7], _, 1", "an array of 2"),
        ("«uvsw.endtask»\nmov vo0, sh0", "outputs may follow"),
    ] {
        assert_refused(&storing(lines), words);
    }
    assert_refused("mov R0, 1\n«mov po0, R0»\n", "cut off");
}

#[test]
#[ignore = "needs the corpus"]
fn the_older_compilers_binaries_do_what_each_of_its_dumps_says() {
    let logs = corpus_files(&["rogue-ir"], "log");
    assert_eq!(logs.len(), 7);
    for path in logs {
        let (text, sample) = (std::fs::read_to_string(&path).unwrap(), samples(&path).remove(0));
        let binary = sample.mesa.unwrap().binary;
        let dumps = text.split("\nrogue_").skip(1).filter(|dump| !dump.contains('{'));
        let later =
            dumps.map(|dump| first(&format!("rogue_{dump}")).unwrap_or_else(|error| panic!("{dump}{error}")));
        for shader in [sample.shader].into_iter().chain(later) {
            let verdict = sim::verify(&shader, &binary, &sim::Options::default());
            assert!(
                verdict.as_ref().is_ok_and(|verdict| verdict.reached == verdict.groups),
                "{path:?}: {verdict:?}"
            );
        }
    }
}
