//! All that the readers take must compile. A compilation ends by simulating its binary against the IR.

use quickcheck::Gen;

use super::rogue_flow::Graph;
use super::{first, pco, printed, rogue_table};
use crate::compile::{Compiled, Level, Options, compile};
use crate::ir::Shader;
use crate::isa::Core;
use crate::testing::{corpus, shader};

fn checked(shader: &Shader, level: Level, core: Core) -> Result<Compiled, String> {
    match compile(shader, &Options { level, core, verify: true, ..Options::default() }) {
        Ok(compiled) if compiled.verdict.is_some_and(|verdict| verdict.conclusive) => Ok(compiled),
        Ok(_) => Err(format!("inconclusive at {level:?}")),
        Err(error) => Err(format!("at {level:?}: {error}")),
    }
}

/// Each case is a few lines, and the shader around them.
#[track_caller]
fn assert_all_compile(cases: impl IntoIterator<Item = (String, Shader)>) {
    let mut failures = Vec::new();
    for (lines, shader) in cases {
        let outcomes = [Level::O0, Level::O2].map(|level| checked(&shader, level, pco::core(&lines)));
        failures.extend(outcomes.into_iter().filter_map(Result::err).map(|why| format!("{lines}: {why}")));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn all_of_the_rogue_ir_compiles() {
    let case = |lines: String| (lines.clone(), shader(&rogue_table::around(&lines)));
    assert_all_compile(rogue_table::allowed().into_iter().map(case));
}

#[test]
fn all_of_pco_ir_compiles() {
    assert_all_compile(
        pco::allowed().into_iter().map(|line| (line.clone(), pco::read_example(&line).unwrap())),
    );
}

#[test]
fn every_effect_of_the_printed_ir_compiles() {
    let case = |&(line, _): &(&str, _)| {
        let kept = if line.starts_with("%x") { "\nwrite po1, %x" } else { "" };
        (line.to_owned(), shader(&printed::around(&format!("{line}{kept}"))))
    };
    assert_all_compile(printed::EXAMPLES.iter().map(case));
}

#[test]
fn shaders_that_do_nothing_compile() {
    let texts = ["end", "stage: vertex", "rogueopt-ir 1\nstage fragment"];
    assert_all_compile(texts.map(|text| (text.to_owned(), shader(text))));
}

#[test]
fn flow_graphs_compile_for_lanes_that_diverge() {
    let texts = (0..80).map(|seed| Graph::random(&mut Gen::from_size_and_seed(0, seed)).text("vi0"));
    let in_vertices = texts.map(|text| text.replace("st r[0..1], 2, drc0, 2, r[2..3], _", "mov vo0, r0"));
    assert_all_compile(in_vertices.filter_map(|text| Some((text.clone(), first(&text).ok()?))));
}

#[test]
#[ignore = "needs the corpus"]
fn the_older_compilers_shaders_compile_to_no_more_than_its_binaries() {
    for sample in corpus(&["rogue-ir"]) {
        let size = |level| checked(&sample.shader, level, sample.core).unwrap().binary.len();
        let (naive, ours, theirs) = (size(Level::O0), size(Level::O2), sample.mesa.unwrap().binary.len());
        println!("{}: {naive} bytes at -O0, {ours} at -O2, {theirs} from the older compiler", sample.name);
        assert!(ours <= theirs, "{}", sample.name);
    }
}
