//! A damaged log gives the clean result or an error, and loses no shader in silence.

use quickcheck::Gen;

use super::logs::small_log;
use super::{assert_refused, first, without_lines};
use crate::egraph::check::Draw;
use crate::ir::Shader;
use crate::read::{Options, read, text};
use crate::testing::fuzz_seeds;

const LOGS: [&str; 8] = [
    include_str!("../../../bench/shaders/sprite.vert.log"),
    include_str!("../../../bench/shaders/particles.comp.log"),
    include_str!("../../../bench/shaders/tonemap.frag.log"),
    include_str!("../../../tests/shaders/loops.comp.log"),
    include_str!("../../../tests/shaders/histogram.comp.log"),
    include_str!("../../../tests/shaders/coverage.frag.log"),
    include_str!("../../../tests/shaders/rounding.comp.log"),
    include_str!("../../../tests/shaders/addresses.comp.log"),
];

const CHATTER: [&str; 10] = [
    "}",
    "{",
    "} else {",
    "FPS: 59.9",
    "12: done;",
    "/* load",
    "# frame 3",
    "\"ok\": true,",
    "block 7:",
    "break",
];

const PREAMBLE: &str = "func PREAMBLE preamble(void)\n{\nblock B0:\n    0000: mov sh8, sh0;\n}\n";

fn index(random: &mut Gen, length: usize) -> usize {
    random.noise() as usize % length
}

/// One accident, at a line that is often next to a heading or a brace, where the least is redundant.
fn damage(log: &str, random: &mut Gen) -> String {
    let lines: Vec<&str> = log.split_inclusive('\n').collect();
    let is_edge = |&at: &usize| lines[at].trim_end().ends_with(['{', '}', ':']) && !lines[at].contains(": {");
    let edges: Vec<usize> = (0..lines.len()).filter(is_edge).collect();
    let at = match random.one_in(2) {
        true => index(random, lines.len()),
        false => (edges[index(random, edges.len())] + random.below(5)).saturating_sub(2).min(lines.len() - 1),
    };
    let (before, line, after) = (lines[..at].concat(), lines[at], lines[at + 1..].concat());
    let (start, end) = line.split_at(index(random, line.len()));
    let chatter = random.pick(&CHATTER);
    match random.below(10) {
        0 => before + &after,
        1 => before + &lines[(at + 2 + random.below(6)).min(lines.len())..].concat(),
        2 => [&before, line, line, &after].concat(),
        3 => [&before, start, "\n", &after].concat(),
        4 => [&before, start, &after].concat(),
        5 => [&before, line.trim_end(), &after].concat(),
        6 => [&before, chatter, "\n", line, &after].concat(),
        7 => [&before, start, chatter, "\n", end, &after].concat(),
        8 => [&before, start, chatter, end, &after].concat(),
        _ => [&before, end, &after].concat(),
    }
}

/// What each shader means, or `None` for an error.
fn shaders(log: &str) -> Vec<Option<String>> {
    // Damage may hide from the reader that a load is read-only, or an input that nothing reads. Neither does harm.
    let meaning = |shader: Shader| {
        let shader = Shader { name: String::new(), vertex_inputs: 0, ..without_lines(shader) };
        shader.to_string().replace(".readonly", ".global")
    };
    let entries = read(log, Options::default());
    entries.map_or(vec![None], |entries| {
        entries.into_iter().map(|entry| entry.shader.ok().map(meaning)).collect()
    })
}

#[test]
fn fuzz_with_damaged_logs() {
    let clean = LOGS.map(|log| shaders(log).remove(0).unwrap());
    let mut outcomes = [0, 0];
    for seed in fuzz_seeds(2000) {
        let random = &mut Gen::from_size_and_seed(0, seed);
        let [victim, neighbour] = [(); 2].map(|()| random.below(LOGS.len()));
        let damaged = damage(LOGS[victim], random);
        let (log, order) = match random.one_in(2) {
            true => (damaged + "\n" + LOGS[neighbour], [victim, neighbour]),
            false => (LOGS[neighbour].to_owned() + &damaged, [neighbour, victim]),
        };
        let found = shaders(&log);
        let good: Vec<&String> = found.iter().flatten().collect();
        let is_refused = good.len() < found.len();
        let is_right = good == order.map(|at| &clean[at]) || is_refused && good == [&clean[neighbour]];
        assert!(
            is_right,
            "seed {seed}: {} shaders of {} are read, and not as they were",
            good.len(),
            found.len()
        );
        outcomes[usize::from(is_refused)] += 1;
    }
    assert!(outcomes.iter().all(|&count| count > 300), "{outcomes:?}");
}

#[test]
fn a_shader_that_is_cut_anywhere_is_whole_or_an_error() {
    let (first, second) = (small_log(), LOGS[6]);
    let clean = shaders(&(first.clone() + second));
    // Less than a heading is not to be told from the application's output.
    for length in (second.find('\n').unwrap()..second.len()).step_by(7) {
        let found = shaders(&(first.clone() + &second[..length]));
        let is_refused = found.len() > 1 && found[0] == clean[0] && found[1..].iter().all(Option::is_none);
        assert!(found == clean || is_refused, "{}", &second[..length]);
    }
}

#[test]
fn each_kind_of_damage_is_named() {
    let log = small_log().replace("(access=none)\n", "(access=none)\n    @store_ssbo (%2)\n");
    let store = "    0007: st32.writethrough %4, drc0, 0x5, sh2..3, _;\n";
    for (clean, damaged, words) in [
        (
            "0004: ld %2, drc0, 0x1, sh0..1;\n    0005: ld %3, drc0, 0x1, sh2..3;",
            "«0005: wop;»",
            "instruction 4 is lost",
        ),
        ("    0006", "«0005: wop;»\n0006", "instruction 5 comes twice"),
        ("    0006", "«}»\n0006", "a `}` is added"),
        ("    0006", "«60 FPS»\n0006", "not all Mesa's"),
        ("    0006", "«block B1:»\n0006", "a line is lost or added"),
        (&format!("{store}}}"), "«}»", "its last instructions are lost"),
        ("32x2  %1", "«32 %4 = undefined»\n32x2  %1", "the NIR's %1 is lost"),
        ("32    %2 = @load_ubo (%7, %8) (access=none)", "«32 %2 = @load_ubo (%7, %8)»", "is cut"),
        (
            "32    %2 = @load_ubo (%7, %8) (access=none)",
            "«32 %2 = @load_ubo (access=coFPSherent)»",
            "qualifier",
        ),
        ("0000: movi32 %0, 0.100000f;", "«0000: movi32 %0, 7u;»", "the NIR has 0x3dcccccf"),
        ("func ENTRY", &format!("«{}{PREAMBLE}func ENTRY", PREAMBLE.replacen('\n', "»\n", 1)), "at most a"),
        ("_;\n}\n", &format!("_;\n}}\n«{}", PREAMBLE.replacen('\n', "»\n", 1)), "at most a"),
    ] {
        assert_refused(&log.replacen(clean, damaged, 1), words);
    }
    let cut_constant = small_log().replace("0x33d6bf95", "0x33d6\nbf95").replace("0.000000f", "«0.000000f»");
    assert_refused(&cut_constant, "does not have this constant");
}

#[test]
fn a_prefix_is_named() {
    let rogue = "before passes\n/* fragment shader */\nblock0:\n\t0: ctrl: end;\n";
    for prefix in [
        "Dec 27 05:18:22 am62 app[812]:",
        "I/stdout  ( 812):",
        "2026-01-02T03:04:05.678Z",
        "app-1  |",
        "#9 0.41",
        "#",
        "//",
        "*",
    ] {
        for log in [&small_log(), rogue] {
            let prefixed: String = log.lines().map(|line| format!("{prefix} {line}\n")).collect();
            let error = read(&prefixed, Options::default()).unwrap_err();
            assert_eq!(error.message, format!("the log's lines have a prefix, here `{prefix}`"));
        }
    }
}

#[test]
fn a_comment_beside_real_code_may_quote_a_log() {
    for code in
        ["fadd %0, vi0, vi1\nuvsw.write %0, 0\n", "rogueopt-ir 1\nstage vertex\noutput 0, vi0\n", LOGS[0]]
    {
        for (open, mark, close) in [("", "#", ""), ("", "//", ""), ("/*\n", " *", " */\n")] {
            let quotation: String = small_log().lines().map(|line| format!("{mark} {line}\n")).collect();
            let found = shaders(&[open, &quotation, close, code].concat());
            assert!(found == shaders(code) && found[0].is_some(), "{mark} before {code:.40}");
        }
    }
}

#[test]
fn utf_16_is_named() {
    for start in ["\u{feff}", ""] {
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            let bytes: Vec<u8> = format!("{start}{}", small_log()).encode_utf16().flat_map(order).collect();
            assert!(text(&bytes).unwrap_err().message.contains("UTF-16"));
        }
    }
}

#[test]
fn the_older_compilers_dumps_are_held_to_their_numbers() {
    let log = |lines: &str| {
        format!("before passes\n/* fragment shader */\nblock0:\n0: alu: mov po0, 1;\n{lines}\n")
    };
    assert_refused(&log("«2: ctrl: end;»"), "instruction 1 is lost");
    assert_refused(&log("«1: alu: mov po1, 0x12»\n2: ctrl: end;"), "is cut");
    assert_refused(&log("«wop»\n1: ctrl: end;"), "not all Mesa's");
    let whole = log("1: ctrl: end;") + &log("1: ctrl: end;").replace("before", "after");
    let second_without_input = whole.clone() + &whole.replacen("before passes", "", 1);
    assert_eq!(shaders(&second_without_input).iter().map(Option::is_some).collect::<Vec<_>>(), [true, false]);
}

#[test]
fn a_lost_or_cut_declaration_is_named() {
    for (log, start) in [
        (include_str!("../../../tests/obligations/short-attribute.vert.log"), "decl_var shader_in"),
        (include_str!("../../../tests/obligations/acquire-nowait-image.comp.log"), "decl_var image"),
        (include_str!("../../../tests/shaders/images.comp.log"), "decl_var image"),
    ] {
        let log = &log[log.rfind("after pco_postprocess_nir:").unwrap()..];
        let lines: Vec<&str> = log.lines().filter(|line| line.starts_with(start)).collect();
        assert!(first(log).is_ok() && !lines.is_empty());
        for (line, kept) in lines.into_iter().flat_map(|line| [(line, 0), (line, 35)]) {
            let error = first(&log.replacen(line, &line[..kept], 1)).unwrap_err();
            assert!(error.message.contains("has lost the `decl_var`"), "{line}: {error}");
        }
    }
}

#[test]
fn an_array_declares_each_of_its_images() {
    let array = "num_images: 6\ndecl_var image INTERP_MODE_NONE restrict none image2D[2][3] all (~0, 0, 0)";
    let log = small_log().replace("4, 2, 3", &format!("4, 2, 3\n{array}"));
    assert!(first(&log).is_ok());
    assert_refused(&log.replace("num_images: 6", "«num_images: 7»"), "the `decl_var` of an image");
}
