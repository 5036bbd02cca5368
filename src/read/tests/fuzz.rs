//! Damaged input must never panic. It is refused at a place in the text, or gives a shader that reads back.

use quickcheck::Gen;

use super::rogue_flow::Graph;
use super::{assert_round_trip, logs, pco, printed, rogue_table};
use crate::egraph::check::Draw;
use crate::error::Error;
use crate::read::{Options, read};
use crate::testing::{fuzz_seeds, shader};

const PIECES: &str = "_ - ( ) [ ] { } , ; = : . .. # // /* */ \" \n \r \t \0 é \u{feff} \u{1b}[0m \u{1b} \u{2028} % $ 0 1 16 17 \
    255 256 2047 65535 65536 4294967295 4294967296 18446744073709551615 -1 0x 1e99 nan %0 %4294967295 $0 R4294967294 \
    R[4294967290..4294967294] r247 sh16383 sh0..18446744073709551615 vi247 vo255 po7 sr239 cf4092 idx1 [idx1] p0 ftt \
    if(p0) if(!p0) rpt4 rpt16 (rpt4) {end} end break continue yield else loop if func *";

fn index(random: &mut Gen, length: usize) -> usize {
    (random.below(256) << 8 | random.below(256)) % length
}

fn pieces(text: &str, by_lines: bool) -> Vec<&str> {
    if by_lines {
        return text.split_inclusive('\n').collect();
    }
    let is_word = |c: char| c.is_alphanumeric() || "%$_".contains(c);
    text.split_inclusive(|c| !is_word(c))
        .flat_map(|piece| {
            let (word, mark) = piece.split_at(piece.trim_end_matches(|c| !is_word(c)).len());
            [word, mark]
        })
        .filter(|piece| !piece.is_empty())
        .collect()
}

/// Drops, adds or replaces a few lines or tokens, taking new ones from `other` too.
fn damaged(text: &str, other: &str, random: &mut Gen) -> String {
    let by_lines = random.one_in(3);
    let (mut own, others) = (pieces(text, by_lines), pieces(other, by_lines));
    let known: Vec<&str> = PIECES.split(' ').collect();
    for _ in 0..=random.below(3) {
        let choices = if by_lines || random.one_in(2) { &others } else { &known };
        let (at, new) = (index(random, own.len()), choices[index(random, choices.len())]);
        match random.below(12) {
            0 => own.truncate(at + 1),
            1..4 if own.len() > 1 => drop(own.remove(at)),
            4..7 => own.insert(at, new),
            _ => own[at] = new,
        }
    }
    own.concat()
}

fn assert_well_placed(error: &Error, text: &str) {
    let span = error.span.unwrap_or_else(|| panic!("{text}\n{error}"));
    let line = text.split('\n').nth(span.line as usize - 1).unwrap_or_else(|| panic!("{text}\n{error}"));
    assert!((span.column + span.length) as usize <= line.chars().count() + 2, "{text}\n{error:?}");
    // These would be faults of a reader, and no input's.
    let is_internal = ["before it is defined", "outside the region", "has no width"]
        .map(|words| error.message.contains(words));
    assert!(!is_internal.contains(&true), "{text}\n{error}");
}

#[test]
fn fuzz_the_readers() {
    let loops = include_str!("../../../tests/shaders/loops.comp.log");
    let bare_loops = loops.split_once("before passes:").unwrap().1.split_once("shader ir after").unwrap().0;
    let graph = |seed| Graph::random(&mut Gen::from_size_and_seed(0, seed)).text("vi0");
    let effects = printed::EXAMPLES.iter().map(|(line, _)| printed::around(line));
    let families: [Vec<String>; 6] = [
        vec![logs::small_log(), format!("before passes\n/* vertex shader */\nblock0:\n{}", graph(0))],
        vec![bare_loops.to_owned()],
        pco::allowed().iter().map(|line| pco::around(line)).collect(),
        rogue_table::allowed().iter().map(|lines| rogue_table::around(lines)).collect(),
        (0..100).map(graph).collect(),
        effects.chain(std::iter::repeat_n(shader(loops).to_string(), 30)).collect(),
    ];
    let mut outcomes = [0, 0];
    for seed in fuzz_seeds(6000) {
        let random = &mut Gen::from_size_and_seed(0, seed);
        let family = &families[random.below(families.len())];
        let [original, other] = [(); 2].map(|()| &family[index(random, family.len())]);
        let text = damaged(original, other, random);
        let options = Options { core: pco::core(&text), rounded_floats: random.one_in(2) };
        let shaders = match read(&text, options) {
            Ok(entries) => entries.into_iter().map(|entry| entry.shader).collect(),
            Err(error) => vec![Err(error)],
        };
        for shader in shaders {
            outcomes[usize::from(shader.is_ok())] += 1;
            shader
                .map_or_else(|error| assert_well_placed(&error, &text), |shader| assert_round_trip(&shader));
        }
    }
    assert!(outcomes.iter().all(|&count| count > 500), "{outcomes:?}");
}
