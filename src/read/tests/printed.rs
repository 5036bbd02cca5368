//! The IR as `--emit ir` prints it.

use super::{assert_refused, assert_round_trip, first};
use crate::ir::Kind;
use crate::numerics::{Op, Width};
use crate::read::printed::kind::EFFECTS;
use crate::read::source::longest_name;
use crate::read::{Options, read};
use crate::testing::{bundled_files, corpus, samples, shader};

/// An instruction of each effect, and what it does.
#[rustfmt::skip]
pub const EXAMPLES: &[(&str, &str)] = &[
    ("%x, %y = ld.readonly %address", "Loads 1 to 16 words. The memory is `.global`, `.coherent`, the lane's own `.scratch`, or `.readonly`."),
    ("st.writeback.b32 %address, %a, %b", "Stores 1 to 16 words, or without `.b32` or `.b16` their low bytes."),
    ("st.tiled.b32 %address, %a, %mask", "Stores to a tile buffer, under a coverage mask."),
    ("ld.regbl sh8[%index], %address, %count", "Loads a run of registers. A count of 0 means 1024."),
    ("st.regbl.b32 cf8, %address, %count", "Stores a run of registers."),
    ("idf %address", "Waits until earlier stores have reached memory."),
    ("%x = atomic.add %address, %a", "Updates a word of memory, and gives its old value."),
    ("%x = smp.2d sh0, sh1, sh2, sh3, sh4, sh5, sh6, sh7, %a, %b", "Samples, or with `.wrt` writes: image state, sampler state, then the data that the modifiers call for. The image may be `.coherent`. `.level=sh4` names a level for all lanes."),
    ("%x, %y = fitr.persp cf4, cf0", "Interpolates 1 to 16 varyings, from their coefficients and those of W."),
    ("%x = ditr.centroid cf4, cf0", "The same, by the other interpolation op."),
    ("%x = fdsx %a", "The coarse derivative along x."),
    ("%x = fdsy %a", "The coarse derivative along y."),
    ("%x = fdsxf %a", "The fine derivative along x."),
    ("%x = fdsyf %a", "The fine derivative along y."),
    ("%x = pack.u8888.scale %a, %b, 0.0, 1.0", "Packs two to four floats into a word. Any further elements are undefined."),
    ("%x, %y = pck.prog %a, %b, %format", "Packs one to four floats in a format that is known only at run time."),
    ("%x, %y = unpack.f16f16.e0 %a", "Unpacks two to four elements, from the one named."),
    ("%x = read cf8[%index]", "Reads an indexed register, or one that may change."),
    ("write po0, %a", "Writes a pixel output, or a shared or coefficient register. It may be indexed."),
    ("touch po0", "Writes a pixel output to itself, for the sake of the overlap check."),
    ("%x = shared.umax cf8[%index], %a", "Updates a word of workgroup memory, and gives its old value."),
    ("%x = shared.cmpxchg cf8, %a, %b", "Replaces that word by the second value if it equals the first."),
    ("output 4, %a", "Writes a vertex output."),
    ("alphaf %mask, 0, 0, 0", "Alpha feedback, which keeps the fragment, in the lanes where the first word is not zero. The others are discarded."),
    ("depthf %mask, %a", "The same, and gives the kept fragment a depth."),
    ("%x = alphatst %a, %b, 0", "1 if the alpha test passes, else 0."),
    ("%x = savmsk.icm", "A coverage mask, in one word or two."),
    ("%x = vote.any %a", "All ones if the word is not zero in `.any` running lane, or in `.all`; else 0."),
    ("%x = firstlane %a", "The word of the first running lane."),
    ("emitpix.freep %a, %b", "Sends the tile's pixels to memory."),
    ("mutex.lock.id=1", "Takes or gives up a mutex."),
    ("wop", "Waits for the pixels that earlier tasks write."),
    ("uvsw.emit", "Emits a vertex. The last emit is implied."),
];

/// A shader with these lines, in which the names of [`EXAMPLES`] are defined.
pub fn around(lines: &str) -> String {
    let stage = if lines.starts_with("output") || lines.starts_with("uvsw") { "vertex" } else { "fragment" };
    format!(
        "rogueopt-ir 1\nstage {stage}\n%a = input sh0; %b = input sh1; %address = pair sh2, sh3\n\
         %mask = input sh4; %format = input sh5; %index = and sh6, 3; %count = const 2\n{lines}\n"
    )
}

#[test]
fn every_effect_has_an_example_that_reads_back() {
    assert_eq!(EXAMPLES.len(), EFFECTS.len());
    for (row, (example, _)) in EFFECTS.iter().zip(EXAMPLES) {
        let mnemonic = example.rsplit(" = ").next().unwrap().split(' ').next().unwrap();
        let name = longest_name(mnemonic, |name| EFFECTS.iter().find(|row| row.name == name));
        assert_eq!(name.unwrap().name, row.name);
        assert_round_trip(&shader(&around(example)));
    }
}

#[test]
fn every_pure_op_reads_back() {
    for op in Op::all() {
        let name = |width: &Width| if *width == Width::Wide { "%address" } else { "%a" };
        let args: Vec<&str> = op.operands().iter().map(name).collect();
        let shader = shader(&around(&format!("%x = {op} {}", args.join(", "))));
        let mut last = None;
        shader.body.for_each_inst(&mut |inst| last = Some(inst.kind));
        assert_eq!(last, Some(Kind::Pure(op)));
        assert_round_trip(&shader);
    }
}

#[test]
fn constants_read_back_exactly() {
    let tops = (0..=u32::MAX).step_by(1 << 22);
    for bits in tops.flat_map(|top| [top, top + 1, top + 0x33_3333, top.wrapping_sub(1)]) {
        assert_round_trip(&shader(&format!("rogueopt-ir 1\nstage vertex\noutput 0, {bits:#x}")));
    }
}

#[test]
fn the_bundled_shaders_read_back() {
    for path in [bundled_files("bench", "log"), bundled_files("tests", "log")].concat() {
        samples(&path).iter().for_each(|sample| assert_round_trip(&sample.shader));
    }
}

#[test]
#[ignore = "needs the corpus"]
fn the_corpus_reads_back() {
    for sample in corpus(&["bxs-4-64/straight", "bxs-4-64/branching", "axe-1-16m", "raw-logs", "rogue-ir"]) {
        assert_round_trip(&sample.shader);
    }
}

#[test]
fn typed_text_may_have_names_comments_and_bare_operands() {
    let typed = r#"# Adds up to a limit.
        rogueopt-ir 1
        name "a // b; \"c\""
        stage vertex
        %total = loop %sum = 0.0 {   // the only parameter
            %done = ge.f32 %sum, sh0
            if %done {
                break %sum
            }
            %next = fadd %sum, /* step */ vi2
            continue %next
        }
        output 0, %total"#;
    let printed = r#"rogueopt-ir 1
name "a // b; \"c\""
stage vertex
vertex-inputs 3

%0 = const 0
%6 = loop %1 = %0 {
  %2 = input sh0; %3 = ge.f32 %1, %2
  if %3 {
    break %1
  }
  %4 = input vi2; %5 = fadd %1, %4
  continue %5
}
output 0, %6
"#;
    assert_eq!(shader(typed).to_string(), printed);
    assert_round_trip(&shader(typed));
}

#[test]
fn a_file_may_hold_several_shaders() {
    let text = around("write po0, %a") + &around("write po0, %nothing") + &around("output 0, %a");
    let entries = read(&text, Options::default()).unwrap();
    assert_eq!(entries.iter().map(|entry| entry.shader.is_ok()).collect::<Vec<_>>(), [true, false, true]);
}

#[test]
fn mistakes_are_refused_where_they_are() {
    for (lines, words) in [
        ("%x = «fmod» %a, %b", "unknown op `fmod`"),
        ("%x = fadd %a, «%y»", "`%y` is undefined"),
        ("if %a {\n%x = fneg %a\n}\nwrite po0, «%x»", "`%x` is undefined"),
        ("«%a» = fneg %b", "defined twice"),
        ("«%x = fadd %a»", "takes 2 values, not 1"),
        ("«%x = fneg %address»", "found a wide value"),
        ("«%x = ld %a»", "found a word"),
        ("%x = ld.«fast» %address", ".readonly"),
        ("%x = fneg «4294967296»", "a 32-bit number"),
        ("%x = fneg «vi248»", "the last is vi247"),
        ("«%x = fneg r0»", "is no input"),
        ("write sh9, %a\n«%x = fneg sh9»", "`read` it instead"),
        ("«if %a {»", "cut off"),
        ("if %a«»", "`{`"),
        ("«break»", "outside any loop"),
        ("loop {\nbreak\n«wop»\n}", "after `break`"),
        ("«loop {»\nwop\n}", "must end with"),
        ("«%x = if %a {»\nyield %a\n}", "must pass 1 value, not 0"),
        ("wop\n«output 0, %a»", "needs a vertex shader"),
    ] {
        assert_refused(&around(lines), words);
    }
    assert_refused("rogueopt-ir «2»\nstage vertex", "version 1");
    assert_refused("«rogueopt-ir 1»\nwop", "stage vertex");
    assert_refused("rogueopt-ir 1\nstage «geometry»", "vertex, fragment or compute");
    assert!(first("rogueopt-ir 1\nstage compute").is_ok());
}
