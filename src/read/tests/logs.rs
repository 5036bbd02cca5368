//! Mesa's logs: the bundled ones and the corpus.

use super::{assert_refused, first, without_lines};
use crate::ir::{Effect, Kind, Memory, Shader, Stage};
use crate::isa::Core;
use crate::read::{Entry, Options, read};
use crate::testing::{bundled_files, corpus_files, samples, shader};

const NIR: &str = "shader ir after pco_postprocess_nir:
shader: MESA_SHADER_COMPUTE
name: tint
workgroup_size: 4, 2, 3
    32    %0 = load_const (0x3dcccccf = 0.100000)
    32x2  %1 = load_const (0x33d6bf95, 0x40490fdb) = (0.000000, 3.141593)
    32    %2 = @load_ubo (%7, %8) (access=none)
";
const IR: &str = "shader ir before passes:
name: \"tint\"
stage: MESA_SHADER_COMPUTE
internal: false
func ENTRY main(void)
{
block B0:
    0000: movi32 %0, 0.100000f;
    0001: movi32 %10, 0.000000f;
    0002: movi32 %11, 3.141593f;
    0003: vec %1, %10, %11;
    0004: ld %2, drc0, 0x1, sh0..1;
    0005: ld %3, drc0, 0x1, sh2..3;
    0006: vec %4, %0, %1, %2, %3;
    0007: st32.writethrough %4, drc0, 0x5, sh2..3, _;
}
";
const BINARY: &str = "shader binary after encoding:
name: \"tint\"
stage: MESA_SHADER_COMPUTE
000000 00 01 02 03 04 05 06 07 08 09 0a 0b 0c 0d 0e 0f
*
000030 aa bb
compute shader: 50 code size, 7 temp count, 9 inst group count
";

/// A whole log of one small shader.
pub fn small_log() -> String {
    [NIR, IR, BINARY].concat()
}

fn kinds(shader: &Shader) -> Vec<Kind> {
    let mut kinds = Vec::new();
    shader.body.for_each_inst(&mut |inst| kinds.push(inst.kind));
    kinds
}

fn entries(log: &str) -> Vec<Entry> {
    read(log, Options::default()).unwrap()
}

#[test]
fn the_nir_gives_exact_floats_the_workgroup_and_what_is_read_only() {
    let shader = shader(&small_log());
    let kinds = kinds(&shader);
    assert_eq!(kinds[..3], [0x3dcc_cccf, 0x33d6_bf95, 0x4049_0fdb].map(Kind::Const));
    let memory =
        |kind: &Kind| if let Kind::Effect(Effect::Load(_, memory)) = kind { Some(*memory) } else { None };
    assert_eq!(kinds.iter().filter_map(memory).collect::<Vec<_>>(), [Memory::ReadOnly, Memory::Global]);
    assert_eq!((&*shader.name, shader.workgroup_size), ("tint", Some(24)));
}

#[test]
fn rounded_floats_are_taken_only_when_asked_for() {
    assert_refused(&IR.replace("shader ir before passes:", "«shader ir before passes:»"), "--rounded-floats");
    assert_refused(&small_log().replace("0.100000f", "«0.200000f»"), "another shader's");
    let rounded = read(IR, Options { rounded_floats: true, ..Options::default() }).unwrap().remove(0).shader;
    let bare = first(IR.split_once('\n').unwrap().1);
    for shader in [rounded, bare] {
        assert_eq!(kinds(&shader.unwrap())[0], Kind::Const(0.1_f32.to_bits()));
    }
}

#[test]
fn a_star_in_the_hex_dump_repeats_the_row_before() {
    let mesa = entries(&small_log()).remove(0).mesa.unwrap();
    assert_eq!(mesa.binary, (0..48).map(|at| at % 16).chain([0xaa, 0xbb]).collect::<Vec<u8>>());
    assert_eq!((mesa.temps, mesa.groups), (Some(7), Some(9)));
    assert_eq!(entries(&small_log().replace(" bb", "")).remove(0).mesa, None);
}

#[test]
fn colour_comments_and_an_applications_output_change_nothing() {
    let chatter = "INFO: 50% loaded; $1 = {\n} /* \"no end\nname: app\n\u{1b}[2Kframe 7...";
    let coloured = small_log().replace("movi32", "\u{1b}[0;32mmovi32\u{1b}[0m");
    let verbose = small_log().replace(";\n", "; /* %0:(f32x1) */ /* note; with, marks */\n");
    let plain = entries(&small_log()).remove(0);
    for log in [coloured, verbose, [chatter, NIR, chatter, IR, chatter, BINARY, chatter].concat()] {
        let [entry] = &entries(&log)[..] else { panic!("{log}") };
        assert_eq!(entry.shader.clone().map(without_lines), plain.shader.clone().map(without_lines), "{log}");
        assert_eq!(entry.mesa, plain.mesa, "{log}");
    }
}

#[test]
fn each_stage_finds_its_own_nir_and_a_bad_shader_stops_no_other() {
    let vertex = |text: &str| text.replace("COMPUTE", "VERTEX").replace("0x3dcccccf", "0x3dccccd0");
    let broken = IR.replace("vec %4", "vex %4");
    let log = [NIR, &vertex(NIR), IR, &vertex(IR), NIR, &broken, BINARY, &small_log()].concat();
    let summary =
        |entry: Entry| (entry.name, entry.shader.ok().map(|shader| (shader.stage, kinds(&shader)[0])));
    let expected = [
        ("tint", Some((Stage::Compute, Kind::Const(0x3dcc_cccf)))),
        ("tint.2", Some((Stage::Vertex, Kind::Const(0x3dcc_ccd0)))),
        ("tint.3", None),
        ("tint.4", Some((Stage::Compute, Kind::Const(0x3dcc_cccf)))),
    ];
    assert_eq!(
        entries(&log).into_iter().map(summary).collect::<Vec<_>>(),
        expected.map(|(name, shader)| (name.into(), shader))
    );
}

#[test]
fn a_log_that_is_cut_anywhere_says_so_or_loses_only_the_binary() {
    let (log, whole) = (small_log(), entries(&small_log()).remove(0));
    let ir_start = NIR.len() + IR.find('\n').unwrap();
    for length in NIR.find('\n').unwrap()..log.len() {
        match first(&log[..length]) {
            Ok(shader) => assert_eq!(Ok(shader), whole.shader),
            Err(error) => {
                let words = if length < ir_start { "has no IR" } else { "cut off" };
                assert!(error.message.contains(words), "{}\n{error}", &log[..length]);
                assert!(length < NIR.len() + IR.len() - 1);
            }
        }
    }
}

#[test]
fn a_log_for_another_core_names_those_that_fit() {
    let ir = "stage: MESA_SHADER_FRAGMENT\n«fitr.pixel %0, drc0, cf0..3, 0x1»;";
    assert_refused(ir, "--core with axe-1-16m, gx6250, gx6650, g6110 or ge7800");
    let entries = read(&ir.replace(['«', '»'], ""), Options { core: Core::Gx6250, ..Options::default() });
    assert!(entries.unwrap()[0].shader.is_ok());
}

#[test]
fn the_bundled_logs_read() {
    let logs = [bundled_files("bench", "log"), bundled_files("tests", "log")].concat();
    assert!(logs.len() >= 12);
    for sample in logs.iter().flat_map(|path| samples(path)) {
        assert!(sample.mesa.is_some_and(|mesa| mesa.groups.is_some()), "{}", sample.name);
    }
}

#[test]
#[ignore = "needs the corpus"]
fn the_corpus_reads_and_its_hex_dumps_are_its_binaries() {
    for path in corpus_files(&["bxs-4-64/straight", "bxs-4-64/branching", "axe-1-16m"], "log") {
        let mesa = samples(&path).remove(0).mesa.unwrap_or_else(|| panic!("{path:?} has no binary"));
        assert_eq!(mesa.binary, std::fs::read(path.with_extension("bin")).unwrap(), "{path:?}");
        assert!(mesa.temps.is_some() && mesa.groups.is_some(), "{path:?}");
    }
}

#[test]
#[ignore = "needs the corpus"]
fn raw_logs_give_every_shader() {
    let logs = corpus_files(&["raw-logs"], "log");
    let with_binaries = |path| samples(path).iter().filter(|sample| sample.mesa.is_some()).count();
    assert_eq!(logs.iter().map(|path| with_binaries(path)).collect::<Vec<_>>(), [1, 1, 2, 1, 45]);
}

#[test]
fn without_nir_or_cache_modes_any_read_of_a_log_may_be_coherent() {
    let samples = "0008: smp.2d.nncoords %5, drc0, sh4..7, sh12..13, sh8..11, _, 1u;
        0009: smp.2d %6, drc0, sh4..7, sh12..13, sh8..11, _, 1u;
        0010: vec %7, %5, %6;
        0011: st32.writethrough %7, drc0, 0x2, sh0..1, _;\n}";
    let log = IR.replace('}', samples);
    let coherent_reads = |text: &str| {
        let options = Options { rounded_floats: true, ..Options::default() };
        let kinds = kinds(&read(text, options).unwrap().remove(0).shader.unwrap());
        let is_coherent = |kind: &Kind| match *kind {
            Kind::Effect(read @ (Effect::Load(..) | Effect::Sample(..))) => Some(read.is_coherent()),
            _ => None,
        };
        kinds.iter().filter_map(is_coherent).collect::<Vec<_>>()
    };
    assert_eq!(coherent_reads(&log), [true, true, true, false]);
    assert_eq!(coherent_reads(&log.replace("ld %3", "ld.bypass %3")), [false, true, false, false]);
    assert_eq!(coherent_reads(&log.replacen("writethrough", "lazywriteback", 1)), [false; 4]);
    assert_eq!(coherent_reads(log.split_once('\n').unwrap().1), [false; 4]);
}
