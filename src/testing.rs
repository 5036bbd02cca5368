//! Helpers that the unit tests share.

use std::path::{Path, PathBuf};

use quickcheck::Gen;

use crate::choice::Choice;
use crate::egraph::check::Draw;
use crate::ir::Shader;
use crate::isa::Core;
use crate::read::{self, Reference};

/// The files with this extension in these folders of the corpus, in order. There is at least one.
pub fn corpus_files(folders: &[&str], extension: &str) -> Vec<PathBuf> {
    let corpus =
        PathBuf::from(std::env::var_os("ROGUEOPT_CORPUS").expect("ROGUEOPT_CORPUS names the corpus"));
    let entries =
        folders.iter().flat_map(|folder| corpus.join(folder).read_dir().expect("the corpus is there"));
    let paths = entries.map(|entry| entry.unwrap().path());
    let mut files: Vec<PathBuf> =
        paths.filter(|path| path.extension().is_some_and(|found| found == extension)).collect();
    files.sort();
    assert!(!files.is_empty(), "no .{extension} file in {folders:?}");
    files
}

/// A shader from a log.
pub struct Sample {
    /// The file's stem, then the shader's name if the file has several.
    pub name: String,
    pub core: Core,
    pub shader: Shader,
    pub mesa: Option<Reference>,
}

/// Every shader of a file, all of which must read. The core is the one that its folder names, if any.
pub fn samples(path: &Path) -> Vec<Sample> {
    let folder = path.parent().and_then(Path::file_name).unwrap().to_string_lossy();
    let core = Core::from_name(&folder).unwrap_or_default();
    let options = read::Options { core, rounded_floats: path.ends_with("no-nir.log") };
    let entries = read::read(&std::fs::read_to_string(path).unwrap(), options).unwrap();
    let (stem, several) = (path.file_stem().unwrap().to_string_lossy(), entries.len() > 1);
    let sample = |entry: read::Entry| {
        let name = if several { format!("{stem}:{}", entry.name) } else { stem.to_string() };
        let shader = entry.shader.unwrap_or_else(|error| panic!("{name}: {error}"));
        // The older compiler prints no binary, so the corpus keeps it beside the log.
        let beside = || std::fs::read(path.with_extension("bin")).ok().filter(|_| folder == "rogue-ir");
        let mesa = entry.mesa.or_else(|| Some(Reference { binary: beside()?, ..Reference::default() }));
        Sample { name, core, shader, mesa }
    };
    entries.into_iter().map(sample).collect()
}

/// The shaders of the logs in these folders of the corpus.
pub fn corpus(folders: &[&str]) -> impl Iterator<Item = Sample> + use<> {
    corpus_files(folders, "log").into_iter().flat_map(|path| samples(&path))
}

/// The files with this extension under a folder of the repository, in order.
pub fn bundled_files(folder: impl AsRef<Path>, extension: &str) -> Vec<PathBuf> {
    let entries = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder).read_dir().unwrap();
    let mut files = Vec::new();
    for path in entries.map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            files.extend(bundled_files(path, extension));
        } else if path.extension().is_some_and(|found| found == extension) {
            files.push(path);
        }
    }
    files.sort();
    files
}

/// The one shader of a text in any input language.
#[track_caller]
pub fn shader(text: &str) -> Shader {
    let mut entries = read::read(text, read::Options::default()).unwrap();
    assert_eq!(entries.len(), 1);
    entries.remove(0).shader.unwrap()
}

/// A fuzzer's seeds: the first `count`, or as many as fit in `ROGUEOPT_FUZZ_SECONDS`.
pub fn fuzz_seeds(count: u64) -> impl Iterator<Item = u64> {
    let seconds = std::env::var("ROGUEOPT_FUZZ_SECONDS")
        .ok()
        .map(|seconds| seconds.parse::<u64>().expect("whole seconds"));
    let start = std::time::Instant::now();
    (0..).take_while(move |&seed| {
        let goes_on = seconds.map_or(seed < count, |seconds| start.elapsed().as_secs() < seconds);
        if !goes_on {
            println!("tried {seed} seeds");
        }
        goes_on
    })
}

/// Checks that what follows `heading` in a page of the repository is `generated`.
/// With `ROGUEOPT_BLESS=1`, rewrites it instead.
#[track_caller]
pub fn assert_page_ends_with(page: &str, heading: &str, generated: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(page);
    let text = std::fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
    let (start, end) = text.split_once(heading).expect("the page has the heading");
    if std::env::var_os("ROGUEOPT_BLESS").is_some() {
        std::fs::write(path, [start, heading, generated].concat()).unwrap();
    } else {
        assert!(end == generated, "{page} is out of date; ROGUEOPT_BLESS=1 cargo test rewrites it");
    }
}

/// A random vertex shader of a few ALU ops, which often read each other. One in three has them in a loop.
pub fn small_shader(seed: u64) -> Shader {
    const OPS: [&[&str]; 3] = [
        &["fneg", "fabs", "ffloor", "fsat", "frcp", "not", "popcount"],
        &["fadd", "fmul", "fmul", "iadd", "imul", "and", "shl", "max.f32", "min.u32", "lt.f32", "eq.u32"],
        &["fmad", "imad", "select", "select"],
    ];
    const LEAVES: [&str; 12] =
        ["vi0", "vi1", "vi2", "sh2", "sh200", "0", "100", "255", "0xff00", "2.0", "5.0", "0.3"];
    let random = &mut Gen::from_size_and_seed(0, seed);
    let loops = random.one_in(3);
    let mut values: Vec<String> = if loops { vec!["%p".into(), "%q".into()] } else { vec!["vi0".into()] };
    let recent = |random: &mut Gen, values: &[String]| {
        values[values.len() - 1 - random.below(values.len().min(4))].clone()
    };
    let mut body = String::new();
    for number in 0..4 + random.below(10) {
        let arity = random.pick(&[1, 2, 2, 2, 3]);
        let mut operand =
            |_| if random.one_in(3) { random.pick(&LEAVES).into() } else { recent(random, &values) };
        let operands = (0..arity).map(&mut operand).collect::<Vec<_>>().join(", ");
        body += &format!("%v{number} = {} {operands}\n", random.pick(OPS[arity - 1]));
        values.push(format!("%v{number}"));
    }
    let mut results = vec![values[values.len() - 1].clone(), recent(random, &values)];
    if loops {
        let passed = results.join(", ");
        body = format!(
            "%x, %y = loop %p = vi0, %q = vi1, %n = 0 {{\n{body}%done = eq.u32 %n, 2
             if %done {{\nbreak {passed}\n}}\n%next = iadd %n, 1\ncontinue {passed}, %next\n}}\n"
        );
        results = vec!["%x".into(), "%y".into()];
    } else {
        results.push(values[random.below(values.len())].clone());
    }
    let outputs: String =
        results.iter().enumerate().map(|(at, value)| format!("output {at}, {value}\n")).collect();
    shader(&format!("rogueopt-ir 1\nstage vertex\n{body}{outputs}"))
}
