//! The library, as another crate sees it. Its documentation has more examples.

use std::path::PathBuf;

use rayon::prelude::{IntoParallelRefIterator, ParallelIterator};
use rogueopt::{Core, Level, Options, Stage};

use crate::support::{Sandbox, two_shaders};

#[test]
fn the_library_gives_what_the_command_gives() {
    let (sandbox, options) = (Sandbox::new(), Options::default());
    let report = sandbox.write("app.log", two_shaders()).json(&["compile", "app.log", "-o", "out", "--json"]);
    let shaders: Vec<_> = rogueopt::read(two_shaders(), &options).unwrap().into_iter().flatten().collect();
    assert_eq!(
        shaders.iter().map(|shader| shader.stage()).collect::<Vec<_>>(),
        [Stage::Vertex, Stage::Fragment]
    );
    for (shader, record) in shaders.iter().zip(report["shaders"].as_array().unwrap()) {
        let (compiled, path) =
            (rogueopt::compile(shader, &options).unwrap(), format!("out/{}.bin", shader.name()));
        assert_eq!(compiled.binary(), sandbox.read(&path));
        assert_eq!(compiled.listing(), sandbox.succeed(&["disasm", &path]));
        assert_eq!(record["temps"], compiled.temps());
        assert_eq!(record["vertex_inputs"], compiled.vertex_inputs());
        assert_eq!(record["cycles"], compiled.statistics().cycles);
        assert!(compiled.verdict().unwrap().conclusive);
    }
}

#[test]
fn a_spill_area_out_of_reach_is_an_error() {
    let options = Options::default().spill_info(u16::MAX);
    let shader = rogueopt::read(two_shaders(), &options).unwrap().remove(0).unwrap();
    assert!(rogueopt::compile(&shader, &options).unwrap_err().message.contains("from sh0 to"));
}

#[test]
#[ignore = "needs the corpus"]
fn our_code_for_the_corpus_survives_disassembly_and_assembly() {
    let corpus =
        PathBuf::from(std::env::var_os("ROGUEOPT_CORPUS").expect("ROGUEOPT_CORPUS names the corpus"));
    for (folder, core) in [("bxs-4-64", Core::Bxs4_64), ("axe-1-16m", Core::Axe1_16m)] {
        let files =
            walkdir::WalkDir::new(corpus.join(folder)).into_iter().map(|entry| entry.unwrap().into_path());
        let logs: Vec<PathBuf> =
            files.filter(|path| path.extension().is_some_and(|extension| extension == "log")).collect();
        assert!(!logs.is_empty());
        logs.par_iter().for_each(|log| {
            let options = Options::default().core(core).verify(false);
            let shader = rogueopt::read(std::fs::read(log).unwrap(), &options).unwrap().remove(0).unwrap();
            for level in [Level::O0, Level::O2] {
                let compiled = rogueopt::compile(&shader, &options.clone().level(level)).unwrap();
                let text = rogueopt::disassemble(compiled.binary()).unwrap();
                assert!(rogueopt::assemble(&text).unwrap() == compiled.binary(), "{log:?} at {level:?}");
            }
        });
    }
}
